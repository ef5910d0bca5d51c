"""The page of a forecast by street segment."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fastcrime.io import Incidents
from fastcrime.io.values import TEXT
from fastcrime.messages.wording import counted, period_name
from fastcrime.report import charts, colours, maps
from fastcrime.report.about import about_the_data, on_projection, spread_over_districts, start_page
from fastcrime.report.blocks import table, with_interval
from fastcrime.report.colours import Scale
from fastcrime.report.page import Page

if TYPE_CHECKING:
    from fastcrime.streets import Snapshots, StreetForecast, StreetGraph

BASELINE, BAND_EDGES = "past-share", (1 / 3, 2 / 3)
RAW, CALIBRATED = "raw", "calibrated"
SUREST_SHARE = 0.8  # A convention: the coverage at which all models' errors are compared.
LABELS = {
    "boosted": "Boosted trees",
    "logistic": "Logistic regression",
    "forest": "Random forest",
    "svm": "SVM",
    "dysat": "DySAT",
    "evolvegcn": "EvolveGCN-H",
    BASELINE: "Past share",
}
# The study's green, blue and red are one colour to many readers. These differ in lightness as well as hue.
BAND_SCALE = Scale(
    ("low: under 33%", "uncertain", "high: 67% or more"), ("#c9d1d9", "#3d94d1", "#8f2200"), BAND_EDGES
)
_QUOTED_SHARE, _LISTED = 0.05, 20  # Conventions.
_CLASS_COLUMNS = {"precision": "Precision", "recall": "Recall", "f1": "F1"}


def streets_page(result: "StreetForecast", incidents: Incidents, *notes: str) -> Page:
    """The report on `result`, which was made from `incidents`. `notes` join the assumptions."""
    snapshots = result.inputs.snapshots
    chosen, baseline = result.models[result.model], result.models[BASELINE]
    page = start_page(result, "Street forecast", _headline(result), incidents)
    page.figures(
        (
            "Average precision",
            *_beside(chosen.test.average_precision, baseline.test.average_precision, ".3f"),
        ),
        ("F1", *_beside(chosen.test.f1, baseline.test.f1, ".3f")),
        (
            f"Hit rate at {_QUOTED_SHARE:.0%} of length",
            *_beside(chosen.hit_rates[_QUOTED_SHARE], baseline.hit_rates[_QUOTED_SHARE], ".1%"),
        ),
        ("Segments", len(snapshots.graph), f"{snapshots.graph.length_m.sum() / 1000:,.0f} km"),
    )
    _forecast(page, result, incidents)
    _backtest(page, result)
    _certainty(page, result)
    _training(page, result)
    method = (
        "Each incident counts once, on its nearest segment. On a junction it goes to the longest that meets there.",
        f"The inputs are: {'; '.join(result.inputs.names)}.",
    )
    about_the_data(
        page, incidents, *_notes(result), *method, *notes, on_projection(snapshots.graph.projection)
    )
    return page


def summary(result: "StreetForecast") -> str:
    """What the command prints."""
    scores = [
        f"  {name:<11} F1 {each.test.f1:.3f}, average precision {each.test.average_precision:.3f}"
        for name, each in result.models.items()
    ]
    return "\n".join([_headline(result), *scores, *_notes(result)])


def _notes(result: "StreetForecast") -> list[str]:
    snapshots, graph = result.inputs.snapshots, result.inputs.snapshots.graph
    return [_on_graph(graph), *graph.notes, _on_tally(snapshots), *snapshots.notes, *result.notes]


def _on_graph(graph: "StreetGraph") -> str:
    parts = "all connected" if graph.n_parts == 1 else f"in {graph.n_parts:,} disconnected parts, all kept"
    return f"The streets make {counted(len(graph), 'segment')} and {counted(graph.n_links, 'link')}, {parts}."


def _on_tally(snapshots: "Snapshots") -> str:
    tally = snapshots.tally
    causes = {
        "without a usable place": tally.unlocated,
        f"more than {snapshots.within_m:g} m from a street": tally.too_far,
        "on streets outside the boundary": tally.outside_boundary,
        f"in no whole {snapshots.unit}": tally.outside_periods,
        "rows that add no incident": tally.merged,
    }
    lost = "; ".join(f"{rows:,} {cause}" for cause, rows in causes.items() if rows)
    return f"Counted {counted(tally.counted, 'incident')}. Left out: {lost or 'none'}."


def _beside(value: float, baseline: float, format: str) -> tuple[str, str]:
    ours, theirs = ("none" if np.isnan(each) else f"{each:{format}}" for each in (value, baseline))
    return ours, f"past share: {theirs}"


def _headline(result: "StreetForecast") -> str:
    snapshots, chosen = result.inputs.snapshots, result.models[result.model]
    expected = (
        f"About {chosen.probability.sum():,.0f} of {len(snapshots.graph):,} segments can expect an incident "
        f"{'on' if snapshots.unit == 'day' else 'in'} {period_name(result.period)}."
    )
    if result.model == BASELINE:
        return expected
    gain = result.gains[result.model]
    if np.isnan(gain.low):
        return f"{expected} The test is too small to say whether the model beats each segment's past share."
    verdict = {"better": "better than", "similar": "about as well as", "worse": "worse than"}[gain.verdict]
    return f"{expected} In the test, the model ranked segments {verdict} their past share did."


def _forecast(page: Page, result: "StreetForecast", incidents: Incidents) -> None:
    snapshots, segments = result.inputs.snapshots, result.segments()
    unit, flagged, bands = snapshots.unit, segments[segments["flagged"]], segments["band"].value_counts()
    page.section(
        f"Forecast for {period_name(result.period)}",
        f"Each segment has a probability of at least one incident in the {unit} (model: {LABELS[result.model]}). "
        f"It is high for {bands.get('high', 0):,} and uncertain for {bands.get('uncertain', 0):,}. A segment is "
        f"flagged if it reaches {result.models[result.model].threshold:.1%}, the threshold that worked best on "
        f"earlier {unit}s. That flags {counted(len(flagged), 'segment')}, with "
        f"{flagged['length_m'].sum() / segments['length_m'].sum():.1%} of the street length.",
    )
    columns = {"rank": "Rank", "segment": "Segment", "name": "Street", "probability": "Probability"}
    columns |= {"past_share": f"Past {unit}s with an incident", "past_offences": "Past offences"}
    rows = pd.DataFrame(segments[list(columns)]).rename(columns=columns)
    rows = rows if segments["name"].any() else rows.drop(columns="Street")
    formats = {"Probability": ".1%", columns["past_share"]: ".0%", "Segment": "d"}
    hover = rows.filter(["Street", "Segment", "Probability", "Past offences"])
    page.add(
        maps.layered(
            maps.lines(
                "Probability",
                segments.geometry,
                values=segments["probability"],
                scale=BAND_SCALE,
                hover=hover,
                formats=formats,
            ),
            maps.lines(
                "Flagged", flagged.geometry, colour=colours.INK, width=2.5, visible=not bands.get("high")
            ),
            title="Where",
        )
    )
    rows = rows.assign(
        Metres=segments["length_m"], Latitude=segments["latitude"], Longitude=segments["longitude"]
    )
    formats |= {"Metres": ",.0f", "Latitude": ".5f", "Longitude": ".5f"}
    ranked = rows.sort_values(["Rank", "Past offences"], ascending=[True, False]).head(_LISTED)
    caption = "segments.csv ranks them all."
    if unlisted := (rows["Rank"] <= ranked["Rank"].max()).sum() - len(ranked):
        caption += f" Not shown here: {unlisted:,} more with the last rank and no more past offences."
    page.add(table(ranked, "The likeliest segments", formats=formats, caption=caption))
    placed = snapshots.segment >= 0
    page.add(
        spread_over_districts(
            incidents.subset(placed), snapshots.segment[placed], flagged["segment"], unit="segments"
        )
    )


def _backtest(page: Page, result: "StreetForecast") -> None:
    snapshots, split, unit = result.inputs.snapshots, result.inputs.split, result.inputs.snapshots.unit
    page.section(
        "Backtest",
        f"Training: {snapshots.span(split.training)}. Validation, which sets the stopping point, calibration "
        f"and threshold: {snapshots.span(split.validation)}. Test: {snapshots.span(split.test)}, each "
        f"{unit} predicted from those before it. In the test, {snapshots.labels(split.test).mean():.1%} of the "
        f"segments had an incident in a {unit}, which is the average precision of a guess. The untuned F1 flags a "
        "segment where the model's own output, before calibration, is above one half.",
    )
    scores, ours = result.scores.rename(index=LABELS).rename_axis("Model"), [LABELS[result.model]]
    quiet = {f"quiet_{name}": heading for name, heading in _CLASS_COLUMNS.items()}
    classes = {
        "Segments with an incident": _CLASS_COLUMNS | {"threshold": "Threshold", "untuned_f1": "Untuned F1"},
        "Segments without": quiet,
    }
    formats = dict.fromkeys(
        [*_CLASS_COLUMNS.values(), "Threshold", "Untuned F1", "Average precision", "Brier score"], ".3f"
    )
    gains = {
        LABELS[name]: with_interval(gain.estimate, gain.low, gain.high)
        for name, gain in result.gains.items()
        if np.isfinite(gain.estimate)
    }
    overall = pd.DataFrame({"Average precision": scores["average_precision"], "Brier score": scores["brier"]})
    overall.insert(1, "Gain over past share", pd.Series(gains, dtype=TEXT))
    caption = (
        f"The past share is the share of earlier {unit}s in which a segment had an incident. The gain has a 95% "
        f"interval, from leaving out test {unit}s in turn. A lower Brier score is better."
    )
    page.add(table(overall, "Ranking and probabilities", formats=formats, highlight=ours, caption=caption))
    for title, names in classes.items():
        page.add(table(scores[list(names)].rename(columns=names), title, formats=formats, highlight=ours))
    _curves(page, result)


def _curves(page: Page, result: "StreetForecast") -> None:
    hits = pd.DataFrame({LABELS[name]: each.hit_rates for name, each in result.models.items()})
    groups = result.models[result.model].reliability
    said = groups["predicted"].to_numpy()
    calibration = pd.DataFrame({LABELS[result.model]: groups["observed"].to_numpy(), "Perfect": said}, said)
    page.add(
        charts.line(
            hits,
            "Hit rate by street length",
            x_label="Share of the street length, riskiest per metre first",
            y_label="Share of offences",
            format=".1%",
            x_format=".1%",
            dashed=[LABELS[BASELINE]],
        ),
        charts.line(
            calibration,
            "Calibration of the probabilities",
            x_label="Probability given",
            y_label="Share with an incident",
            format=".0%",
            x_format=".0%",
            dashed=["Perfect"],
        ),
    )


def _certainty(page: Page, result: "StreetForecast") -> None:
    page.section(
        "Uncertain segments",
        "A prediction in the test is low under 33%, high from 67% up, and uncertain in between. Low and high ones "
        "are confident. Any model can leave fewer segments uncertain by overstating its case, so also compare how "
        f"often the confident ones were wrong. The last column takes the {SUREST_SHARE:.0%} of each model's "
        "predictions that lie farthest from 50%, which overstating does not change.",
    )
    headings = {
        "uncertain": "Uncertain",
        "high": "High",
        "high_wrong": "High, but no incident",
        "low_wrong": "Low, but an incident",
        "confident_wrong": "Confident, but wrong",
        "surest_wrong": f"Wrong in the surest {SUREST_SHARE:.0%}",
    }
    outputs = {
        CALIBRATED: ("Calibrated probabilities", "The map uses probabilities of this kind."),
        RAW: ("Raw output", "Training with class weights makes these too high. An SVM gives no probability."),
    }
    shares = result.certainty.rename(index=LABELS, columns=headings)
    for output, (title, caption) in outputs.items():
        rows, formats = shares.xs(output, level="output").rename_axis("Model"), dict.fromkeys(shares, ".1%")
        page.add(table(rows, title, formats=formats, highlight=[LABELS[result.model]], caption=caption))


def _training(page: Page, result: "StreetForecast") -> None:
    networks = {
        LABELS[name]: (m.curves, m.best_epoch) for name, m in result.models.items() if m.curves is not None
    }
    if networks:
        page.section(
            "Training the networks",
            "The loss is weighted by class. F1 flags a segment where the raw output is above one half. The "
            "training curves are measured while the network learns, with any dropout on.",
        )
    for label, (curves, best) in networks.items():
        page.add(
            *(
                charts.line(
                    pd.DataFrame({"Training": curves[column], "Validation": curves[f"validation_{column}"]}),
                    f"{label}: {title} by epoch",
                    x_label="Epoch",
                    format=".3f",
                    from_zero=False,
                    caption=f"The network of epoch {best} makes the predictions." if column == "loss" else "",
                )
                for column, title in (("loss", "loss"), ("f1", "F1"))
            )
        )
