"""The page of `fastcrime study halifax`."""

from typing import TYPE_CHECKING

import pandas as pd

from fastcrime.io import Incidents
from fastcrime.report import Page, charts, maps, start_page, table
from fastcrime.report.blocks import show, with_interval
from fastcrime.report.score_tables import BASELINE, MEASURES, plain_table, points

if TYPE_CHECKING:
    from fastcrime.studies import HalifaxStudy

BASE, PLACE, HOTSPOT = "base", "+ place type", "+ hotspot distance"
BOTH, CONTROL, ENSEMBLE = "+ both", "+ random points", "Ensemble"
HOTSPOT_BY_LABEL, CONTROL_BY_LABEL = "+ hotspot distance by label", "+ random points by label"
ALL_LABELS = "all labels"
MODELS = "Logistic regression", "Random forest", "SVM", ENSEMBLE  # In the order of the ensemble's members.
_MEASURES = {key: MEASURES[key] for key in ("accuracy", "auc")}
_LEVEL = 0.05  # The conventional significance level.


def headline(result: "HalifaxStudy") -> str:
    placed = result.place_matches is not None
    inputs, added = (BOTH, "place type and hotspot distance") if placed else (HOTSPOT, "hotspot distance")
    base, full = (result.scores.loc[each, :].loc[ENSEMBLE] for each in (BASE, inputs))
    n_folds = len(result.folds.index.unique("fold"))
    return (
        f"In {n_folds} random folds, {added} took the ensemble's AUC from "
        f"{base['auc']:.3f} to {full['auc']:.3f}, and its accuracy from {base['accuracy']:.1%} to "
        f"{full['accuracy']:.1%}. The commonest label holds {result.scores['accuracy'][BASELINE, BASELINE]:.1%} of the "
        f"{result.rows:,} offences."
    )


def draw(result: "HalifaxStudy", incidents: Incidents) -> Page:
    """Draw the scores with and without each feature, both t-tests, and the hotspots."""
    placed = result.place_matches is not None
    page = start_page(result, "The Halifax study", headline(result), incidents)
    page.findings(
        _finding(result, PLACE, BASE, "Place type") if placed else "",
        _finding(result, HOTSPOT, BASE, "Hotspot distance"),
        _finding(result, CONTROL, BASE, "The distance to as many random points"),
        _finding(result, HOTSPOT, CONTROL, "Putting hotspots in place of the random points"),
        _finding(result, HOTSPOT_BY_LABEL, BASE, "A distance for each label, which the study does not have,"),
        _finding(
            result,
            HOTSPOT_BY_LABEL,
            CONTROL_BY_LABEL,
            "Putting each label's hotspots in place of random points",
        ),
    )
    page.section(
        "Scores in random folds",
        "The study prescribes random folds, so these models also learned from later incidents than they were tested "
        "on. The base inputs are place, hour, weekday and month, as far as the files give them. Each fold finds its "
        "own hotspots. The study's distance is to the nearest hotspot of all incidents; 'by label' adds a distance "
        "for each label's hotspots instead. AUC is the mean of each label's against the rest, so a rare label "
        "makes it noisy.",
    )
    _add_scores(page, result.scores)
    page.note(
        "The logistic regression is multinomial, with C = 1. The forest has 50 trees, each grown on a bootstrap "
        "sample of half as many rows, with at least 10 rows in a leaf and the square root of the inputs tried at a "
        "split. The SVM approximates its Gaussian kernel through 150 landmark rows and is solved in the primal, "
        "so its time grows in step with the rows. Of more than 200,000 training rows it takes a sample. The ensemble "
        "is the mean of the three models' probabilities.",
        title="The models",
    )
    if result.later is not None:
        page.section(
            "Scores on later incidents", "Not in the study: the same models, tested as they would be used."
        )
        _add_scores(page, result.later)
    _labels(page, result)
    _features(page, result)
    _tests(page, result)
    return page


def _labels(page: Page, result: "HalifaxStudy") -> None:
    page.section("The labels")
    page.add(plain_table(result.labels, "What each label holds"))
    ensemble = result.by_label.xs(ENSEMBLE, level="model")
    for column, heading, spec in (("auc", "AUC", ".3f"), ("label_accuracy", "accuracy", ".1%")):
        rows = ensemble[column].unstack(sort=False)
        if column == "label_accuracy":
            rows.loc["Commonest label (baseline)"] = result.by_label.xs(BASELINE)[column].to_numpy()
        title = f"The ensemble's {heading} for each label against the rest"
        page.add(table(rows.rename_axis("Inputs"), title, formats=dict.fromkeys(rows, spec)))


def _features(page: Page, result: "HalifaxStudy") -> None:
    page.section("The two features")
    if result.place_matches is not None:
        page.add(charts.bar(result.place_matches, "How offences were linked to a place", format=".1%"))
    spots = result.hotspots
    layer = maps.circles("Hotspots", spots["longitude"], spots["latitude"], values=spots["label"].to_numpy())
    page.add(
        maps.layered(layer, title="Hotspots", caption=f"The {len(spots):,} centroids of the first fold.")
    )


def _finding(result: "HalifaxStudy", inputs: str, against: str, subject: str) -> str:
    tests = result.tests.sort_index().loc[inputs, against, ENSEMBLE]
    auc, accuracy = (tests.loc[measure, ["difference", "low", "high"]] for measure in ("auc", "accuracy"))
    clear = [word for word in ("accuracy", "AUC") if tests.loc[word.lower(), "corrected_p"] < _LEVEL]
    verdicts = "Chance can explain both.", f"Only the change in {''.join(clear)} is clear.", "Both are clear."
    return (
        f"{subject} changed the ensemble's AUC by {with_interval(*auc)} and its accuracy by "
        f"{points(*accuracy)} points. {verdicts[len(clear)]}"
    )


def _add_scores(page: Page, scores: pd.DataFrame) -> None:
    for measure, (heading, spec) in _MEASURES.items():
        rows = scores[measure].drop(BASELINE).unstack(sort=False).rename_axis("Inputs")
        caption = f"Always the commonest label: {show(scores.loc[(BASELINE, BASELINE), measure], spec)}."
        page.add(table(rows, heading, formats=dict.fromkeys(MODELS, spec), caption=caption))


def _tests(page: Page, result: "HalifaxStudy") -> None:
    page.section(
        "Paired t-tests",
        "Folds share most of their training rows, so the plain test finds differences too readily. Nadeau and "
        "Bengio's correction allows for that, and gives the 95% intervals. No p-value allows for the number of tests.",
    )
    gains = result.tests.xs((BASE, "auc"), level=("against", "measure"))
    value, low, high = (gains[name].unstack(sort=False) for name in ("difference", "low", "high"))
    page.add(charts.bar(value, "AUC gained over the base inputs", format="+.3f", interval=(low, high)))
    for measure, (heading, _) in _MEASURES.items():
        tests = result.tests.xs(measure, level="measure")
        ranges = tests[["difference", "low", "high"]].itertuples(index=False)
        texts = [points(*ends) if measure == "accuracy" else with_interval(*ends) for ends in ranges]
        rows = tests[["t", "p", "corrected_t", "corrected_p"]].copy()
        rows.insert(0, "points" if measure == "accuracy" else "difference", texts)
        rows = rows.rename(columns={"t": "plain_t", "p": "plain_p"})
        formats = {"Plain t": ".2f", "Corrected t": ".2f", "Plain p": _p_value, "Corrected p": _p_value}
        clear = tests.index[tests["corrected_p"] < _LEVEL]
        caption = "Shaded: corrected p below 0.05."
        page.add(plain_table(rows, heading, formats=formats, highlight=clear, caption=caption))


def _p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
