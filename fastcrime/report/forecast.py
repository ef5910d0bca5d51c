"""The page of `fastcrime forecast`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastcrime.messages.wording import counted, from_to
from fastcrime.report import charts, maps
from fastcrime.report.about import about_the_data, on_projection, spread_over_districts, start_page
from fastcrime.report.blocks import Block, show, table, with_interval
from fastcrime.report.colours import Scale
from fastcrime.report.forecast_sheet import expected_text, sheet_of
from fastcrime.report.page import Page
from fastcrime.report.place_names import around, noun

if TYPE_CHECKING:
    from fastcrime.forecast import Forecast, StudyArea, TopicTrial
    from fastcrime.io import Incidents
    from fastcrime.metrics import Difference
    from fastcrime.model_selection import Window

RANKED_CELLS, MOST_DRAWN, MAPPED_TRIALS = 25, 30_000, 4  # Conventions that keep the page short and light.

_SCORES = {
    "hit_rate_1%": ("Caught in top 1%", ".1%"),
    "hit_rate_5%": ("Caught in top 5%", ".1%"),
    "pai_1%": ("PAI 1%", ".1f"),
    "pai_5%": ("PAI 5%", ".1f"),
    "pei_1%": ("PEI 1%", ".2f"),
    "pei_5%": ("PEI 5%", ".2f"),
    "auc": ("Area under curve", ".3f"),
    "deviance": ("Deviance", ".4f"),
}
_CELLS = {
    "rank": "Rank",
    "address": "Address",
    "beat": "Beat",
    "latitude": "Latitude",
    "longitude": "Longitude",
    "expected": "Expected",
    "range": "90% range",
    "past_year": "Past year",
    "reason": "Main reason",
}


def forecast_page(result: "Forecast", incidents: "Incidents") -> Page:
    """Lay out a forecast of these `incidents`, with its backtest.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> from fastcrime.forecast import forecast
    >>> city = synthetic_city(2_000, days=140)
    >>> forecast_page(forecast(city, cell_m=500), city).title
    'Forecast'
    """
    study, caught = result.study, result.backtest.scores["hit_rate_5%"]
    page = start_page(result, "Forecast", headline(result), incidents)
    page.text(on_forecast(result), on_backtest(result))
    page.add(sheet_of(result).block())
    page.figures(
        ("Expected incidents", round(result.cells["expected"].sum()), _days(study.ahead)),
        ("90% range", "{:,} to {:,}".format(*result.total_interval), "for the whole area"),
        (
            "Caught in the top 5% of cells",
            f"{caught[result.contender]:.1%}",
            f"{result.baseline}: {caught[result.baseline]:.1%}",
        ),
        (
            "Cells",
            len(result.cells),
            f"of {study.latest.area.grid.cell_m:g} m, {study.latest.area.km2:,.0f} km²",
        ),
    )
    _where(page, result, incidents)
    _backtest(page, result)
    if result.topics:
        _topics(page, result)
    about_the_data(page, incidents, *result.notes, on_projection(study.history.area.projection))
    return page


def summary(result: "Forecast") -> str:
    """What the command prints."""
    lines = headline(result), on_backtest(result), on_forecast(result), *map(on_topics, result.topics)
    return "\n".join([*lines, *result.notes])


def headline(result: "Forecast") -> str:
    """How much crime to expect, and where most."""
    first, total = result.cells.iloc[0], round(result.cells["expected"].sum())
    when = f"{'from' if result.study.ahead.start < result.study.ahead.last_day else 'on'} {_days(result.study.ahead)}"
    return (
        f"Expect about {total:,} {noun(result.selection, total)} {when}. "
        f"The likeliest place{around(first, exact=True)} can expect {expected_text(first['expected'])}."
    )


def on_forecast(result: "Forecast") -> str:
    """A sentence on what is expected, and by which model."""
    low, high = result.total_interval
    return (
        f"For {_days(result.study.ahead)}, the most accurate model on past windows ({result.model}) expects "
        f"{show(result.cells['expected'].sum())} incidents (90% range {low:,} to {high:,})."
    )


def on_topics(trial: "TopicTrial") -> str:
    """What topics did for one type, and what sentiment added."""

    def change(gain: "Difference", level: float = 0.95) -> str:
        return f"{show(gain.estimate, '+.4f')} ({_interval(gain, 1, '+.4f', level)})"

    sentences = [
        f"With topics, the forecast of {trial.type} is {trial.verdict}. Density alone has an area under the curve "
        f"of {trial.density_auc:.3f}, and topics change that by {change(trial.gain, trial.level)}."
    ]
    if trial.gain_over_shuffled is not None:
        cause = "words matter" if trial.verdict == "better" else "gain may owe nothing to the words"
        sentences.append(
            f"Against shuffled topics the change is {change(trial.gain_over_shuffled, trial.level)}, so the {cause}."
        )
    if trial.sentiment_gain is not None:
        sentences.append(f"Sentiment adds a further {change(trial.sentiment_gain)}.")
    return " ".join(sentences)


def on_backtest(result: "Forecast") -> str:
    """What such forecasts caught in the past, against the plain baseline."""
    caught, gain = result.backtest.scores["hit_rate_5%"], result.gain
    outcome = {"better": "beat", "similar": "did not clearly beat", "worse": "did worse than"}[gain.verdict]
    return (
        f"The {result.contender} model {outcome} {result.baseline}: its top 5% of cells caught "
        f"{caught[result.contender]:.1%} of later incidents, against {caught[result.baseline]:.1%} "
        f"({show(100 * gain.estimate, '+.2f')} points; {_interval(gain, 100, '+.2f')})."
    )


def _interval(gain: "Difference", times: float, format: str, level: float = 0.95) -> str:
    if np.isnan(gain.low):
        return "one window gives no interval"
    return (
        f"{100 * level:.3g}% interval {show(gain.low * times, format)} to {show(gain.high * times, format)}"
    )


def _days(window: "Window") -> str:
    return from_to(*(show(pd.Timestamp(day)) for day in (window.start, window.last_day)))


def _where(page: Page, result: "Forecast", incidents: "Incidents") -> None:
    study, area = result.study, result.study.latest.area
    cells = result.cells.head(MOST_DRAWN)
    cells = cells.assign(range=cells["low"].astype(str) + " to " + cells["high"].astype(str))
    cells = cells.filter(list(_CELLS)).rename(columns=_CELLS)
    formats = {"Latitude": ".5f", "Longitude": ".5f"}
    hover = (
        cells.drop(columns=[*formats, "Address"], errors="ignore")
        .set_axis(area.cells[cells.index])
        .round({"Expected": 4})
    )
    layers = [_heat("Expected incidents", area, cells["Expected"], hover=hover)]
    if study.boundary is not None:
        layers.append(maps.outline("Study area", study.boundary))
    first = cells.head(RANKED_CELLS)
    layers += [
        *maps.beats(result.beats),
        maps.numbers("Numbers", first["Longitude"], first["Latitude"], first["Rank"]),
    ]
    page.section("Where")
    drawn = f"The highest {MOST_DRAWN:,} of {len(area):,} cells are drawn." if len(area) > MOST_DRAWN else ""
    page.add(maps.layered(*layers, title=f"Expected incidents, {_days(study.ahead)}", caption=drawn))
    caption = (
        f"In the backtest such ranges held {result.interval_coverage:.0%} of the counts in the top 5% of cells. "
        "Counts are whole numbers, so the ranges often hold more than 90%. forecast.csv has every cell."
    )
    page.add(
        table(first.dropna(axis="columns", how="all"), "The highest cells", formats=formats, caption=caption)
    )
    top = result.cells.index[result.cells["rank"] <= np.ceil(0.05 * len(area))]
    # Only the columns that the chart needs, as the table may have millions of rows.
    needed = ["longitude", "latitude", "count", *incidents.quality.area_columns]
    slim = replace(incidents, table=incidents.table.filter(needed))
    districts = spread_over_districts(slim.subset(study.chosen), study.cell[study.chosen], top)
    page.add(_reasons(result, top), districts)


def _heat(name: str, area: "StudyArea", expected: pd.Series, **style: Any) -> maps.Layer:
    highest = expected.nlargest(MOST_DRAWN).reindex(range(len(area)))
    return maps.cells(name, area.grid, area.projection, area.on_grid(highest), **style)


def _reasons(result: "Forecast", top: pd.Index) -> Block | None:
    if result.reasons is None:
        return None
    parts = result.reasons.loc[top].sum().sort_values(ascending=False)
    caption = "The forecast is a sum of these parts. They are what predicted well, not causes."
    return charts.bar(parts / parts.sum(), "Why the top 5% of cells are high", format=".0%", caption=caption)


def _backtest(page: Page, result: "Forecast") -> None:
    done = result.backtest
    first, last = (show(pd.Timestamp(day)) for day in (done.windows[0].start, done.windows[-1].last_day))
    page.section(
        "Backtest",
        f"Each model forecast {counted(len(done.windows), 'window')} from {first} to {last}, knowing only what came "
        f"before each. They held {counted(int(done.incidents.sum()), 'incident')} in {done.observed.shape[1]:,} cells.",
    )
    scores = done.scores[list(_SCORES)].set_axis([name for name, _ in _SCORES.values()], axis=1)
    caption = (
        "PAI is the share caught over the share of area; chance is 1. PEI is the share caught over the most that "
        "hindsight could catch. Deviance judges the expected counts themselves, and lower is better."
    )
    page.add(
        table(
            scores.rename_axis("Model"),
            "Scores",
            formats=dict(_SCORES.values()),
            highlight=[result.model],
            caption=caption,
        )
    )
    if len(gains := result.gains()):
        page.add(*(_gain_bars(gains, score, result.baseline) for score in ("hit_rate_1%", "hit_rate_5%")))
    curves = done.curves()
    axes: dict[str, Any] = {
        "x_label": "Area watched",
        "y_label": "Incidents caught",
        "format": ".1%",
        "x_format": ".1%",
    }
    page.add(
        charts.line(curves, "Surveillance curves", dashed=[result.baseline], **axes),
        charts.line(curves.loc[:0.1], "The first tenth of the area", dashed=[result.baseline], **axes),
    )
    totals = done.by_window.loc[result.model, ["expected", "incidents"]].set_axis(
        ["expected", "observed"], axis=1
    )
    groups = done.calibration(result.model)
    calibration = pd.DataFrame({"expected": groups.expected, "observed": groups.observed})
    calibration.index += 1
    page.add(
        charts.line(
            totals, f"Incidents in each window: {result.model}", x_label="Window from", dashed=["observed"]
        ),
        charts.line(
            calibration,
            f"Calibration: {result.model}",
            x_label="Group of cells",
            dashed=["observed"],
            caption="From the quietest cells to the busiest, in groups that expect about as much each.",
        ),
    )


def _gain_bars(gains: pd.DataFrame, score: str, baseline: str) -> Block:
    points = gains.xs(score, level="score") * 100
    return charts.bar(
        points["estimate"],
        f"{_SCORES[score][0]}: points above {baseline}",
        format="+.1f",
        interval=(points["low"], points["high"]),
        caption="Whiskers are 95% intervals, from leaving out windows in turn.",
    )


def _auc_change(gain: "Difference | None") -> str | None:
    return None if gain is None else with_interval(gain.estimate, gain.low, gain.high, "+.4f")


def _topics(page: Page, result: "Forecast") -> None:
    page.section(
        "Topics of posts",
        "This tests whether the topics of earlier posts in each 1000 m square improve on density alone. The score "
        "is the area under the surveillance curve. To count as better, topics must also beat the same model with "
        "its topics shuffled among the squares. If several types are tested, each interval is widened so that all "
        "hold together at 95%.",
    )
    page.findings(on_topics(result.topics[0]))
    rows = pd.DataFrame(
        {
            "Type": trial.type,
            "Incidents": round(trial.incidents),
            "Density alone": trial.density_auc,
            "Gain": _auc_change(trial.gain),
            "Gain over shuffled topics": _auc_change(trial.gain_over_shuffled),
            "With topics": trial.verdict,
        }
        for trial in result.topics
    )
    page.add(table(rows.dropna(axis="columns", how="all"), "Gain or loss", formats={"Density alone": ".3f"}))
    words = pd.concat([trial.topics.assign(type=trial.type) for trial in result.topics])
    words = words[["type", "words", "weight"]].rename(columns=str.capitalize)
    caption = (
        "A weight is the change in log odds for one standard deviation of a topic's share, in the last window. "
        "Where topics did not help, the weights are near zero and these words mean little."
    )
    page.add(table(words, "The topics with the largest weights", formats={"Weight": "+.3f"}, caption=caption))
    area, when = result.study.history.area, _days(result.backtest.windows[-1])
    main, *others = result.topics
    for trial in [main, *sorted(others, key=lambda trial: -trial.gain.estimate)][:MAPPED_TRIALS]:
        scale = Scale.sequential(trial.density)
        pair = {"density alone": pd.Series(trial.density), "density and topics": pd.Series(trial.with_topics)}
        page.add(
            *(
                maps.layered(
                    _heat("Expected", area, values, scale=scale),
                    title=f"{trial.type}: {name}",
                    height=460,
                    caption=when,
                )
                for name, values in pair.items()
            )
        )
