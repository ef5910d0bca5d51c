"""The page of `fastcrime classify`."""

from typing import TYPE_CHECKING

import pandas as pd

from fastcrime.io import Incidents
from fastcrime.messages.notes import has_code
from fastcrime.report import Page, about_the_data, charts, table
from fastcrime.report.about import on_projection, start_page
from fastcrime.report.blocks import Block, show, with_interval
from fastcrime.report.score_tables import BASELINE, MEASURES, on_intervals

if TYPE_CHECKING:
    from fastcrime.classify import Classification

_HEADINGS = {key: MEASURES[key] for key in ("accuracy", "macro_f1", "log_loss", "auc")}
TITLES = {
    BASELINE: "Commonest class (baseline)",
    "boosted": "Boosted neighbour shares",
    "knn": "Nearest neighbours",
    "bayes": "Naive Bayes",
    "logistic": "Logistic regression",
    "multinomial": "Multinomial Naive Bayes",
    "forest": "Random forest",
    "svm": "Support vector machine",
    "ensemble": "Ensemble of logistic regression, forest and SVM",
    "mlp": "Multilayer perceptron",
    "embedding": "Entity-embedding network",
}


def summary(result: "Classification") -> str:
    """What the command prints."""
    on_source = result.selection.incidents.quality.notes
    notes: list[str] = [note for note in on_source if has_code([note], "synthetic")]
    notes += [headline(result), *score_lines(result.scores), *result.notes]
    return "\n".join(filter(None, [*notes, result.saved_model.notice if result.saved_model else None]))


def headline(result: "Classification") -> str:
    """One sentence on the best model, which claims no more than the interval allows."""
    best, baseline = result.scores.loc[result.best], result.scores.loc[BASELINE]
    better, worse = best["log_loss_gain_low"] > 0, best["log_loss_gain_high"] < 0
    verdict = "beat" if better else "are worse than" if worse else "are not clearly better than"
    return (
        f"{TITLES[result.best]} named the type of {best['accuracy']:.1%} of "
        f"{result.periods.loc['test', 'offences']:,} later offences, against {baseline['accuracy']:.1%} for "
        f"the commonest class; its probabilities {verdict} the baseline's."
    )


def score_lines(scores: pd.DataFrame) -> list[str]:
    """The scores as lines for a terminal."""
    lines = [f"  {'':12}" + "".join(f"{heading:>10}" for heading, _ in _HEADINGS.values())]
    for name, row in scores.iterrows():
        lines.append(
            f"  {name:12}" + "".join(f"{show(row[key], spec):>10}" for key, (_, spec) in _HEADINGS.items())
        )
    return lines


def model_table(scores: pd.DataFrame, title: str, best: str, caption: str) -> Block:
    """The scores, with each model's gains over the baseline and their intervals."""
    rows = scores[list(_HEADINGS)].rename(columns={key: heading for key, (heading, _) in _HEADINGS.items()})
    for key, heading, spec in (
        ("accuracy", "Accuracy gained", "+.1%"),
        ("log_loss", "Log loss saved", "+.3f"),
    ):
        gains = scores[[f"{key}_gain", f"{key}_gain_low", f"{key}_gain_high"]].drop(BASELINE).itertuples()
        rows[heading] = pd.Series(
            {name: with_interval(gain, low, high, spec) for name, gain, low, high in gains}
        )
    rows = rows.rename(index=TITLES).rename_axis("Model")
    return table(rows, title, formats=dict(_HEADINGS.values()), highlight=[TITLES[best]], caption=caption)


def classify_page(result: "Classification", incidents: Incidents) -> Page:
    """Draw the scores, the errors, the inputs and the method."""
    page = start_page(result, "Crime type", headline(result), incidents)
    best, baseline = result.scores.loc[result.best], result.scores.loc[BASELINE]
    page.figures(
        *(
            (heading, show(best[key], spec), f"baseline: {show(baseline[key], spec)}")
            for key, (heading, spec) in _HEADINGS.items()
        )
    )
    _scores(page, result)
    _errors(page, result)
    _inputs(page, result)
    _method(page, result)
    plane = result.model and result.model.encoding.plane
    distances = [on_projection(plane.projection)] if plane else []
    about_the_data(page, incidents, *result.notes, *distances)
    return page


def _scores(page: Page, result: "Classification") -> None:
    page.section(
        "Scores on later incidents",
        f"No model saw an incident from {show(result.periods.loc['test', 'first_day'])} or later. Log loss "
        "scores the probabilities, and less is better. AUC is the mean of each class's against the rest.",
    )
    caption = on_intervals(result.interval_units)
    page.add(model_table(result.scores, "All classes", result.best, caption))
    if len(result.scores_without_other):
        caption = "Rows of the class 'other' are left out, and the probabilities are rescaled over the rest."
        page.add(model_table(result.scores_without_other, "The commonest types alone", result.best, caption))


def _errors(page: Page, result: "Classification") -> None:
    page.section(f"{TITLES[result.best]}: where it is right and wrong")
    page.add(charts.confusion_matrix(result.confusion, "Confusion matrix"))
    classes = result.by_class.rename_axis("Class").set_axis(
        ["Offences", "Precision", "Recall", "F1", "AUC"], axis=1
    )
    bins = result.reliability
    page.add(
        table(classes, "By class", formats={"Precision": ".0%", "Recall": ".0%", "F1": ".2f", "AUC": ".2f"}),
        table(
            bins.set_axis(["Stated", "Observed", "Offences"], axis=1),
            "Can the probabilities be taken as they are?",
            formats={"Stated": ".1%", "Observed": ".1%"},
            caption="The probability of the predicted class, by tenths. The two differ by "
            f"{100 * result.scores.loc[result.best, 'calibration_error']:.1f} points on average.",
        ),
    )


def _inputs(page: Page, result: "Classification") -> None:
    weights = result.importance
    clear = weights.index[weights["low"] > 0][:3].tolist()
    finding = f"The model relies most on: {', '.join(clear)}." if clear else "No input clearly helped."
    page.section("Which inputs mattered", finding)
    page.add(
        charts.bar(
            weights["log_loss_rise"],
            "Rise in log loss when an input is withheld",
            format="+.3f",
            interval=(weights["low"], weights["high"]),
            caption="On the test rows, with 95% intervals. Inputs that stand in for each other, as address "
            "and coordinates do, each look small alone. This shows what is used, not what causes crime.",
        )
    )
    verdicts = result.screening.verdicts
    used = ("no: " + verdicts["reason"]).mask(verdicts["used"], "yes")
    rows = pd.DataFrame({"Cramér's V": verdicts["cramers_v"], "An input?": used})
    page.add(
        table(
            rows.rename_axis("Column"),
            "The file's columns",
            formats={"Cramér's V": ".2f"},
            highlight=verdicts.index[verdicts["used"]],
            caption="Only place, time to the hour, premise and areas are inputs unless `use` adds a column. "
            "Add none that is filled in after the type is known.",
        )
    )
    page.add(
        charts.heat_map(
            result.screening.association,
            "Cramér's V between the type and the columns",
            format=".2f",
            limits=(0, 1),
            caption="On the training rows, corrected for bias. 0 is no association, and 1 a perfect one.",
        )
    )


def _method(page: Page, result: "Classification") -> None:
    page.section(
        "How the model was chosen",
        "The validation rows are part of the training rows. They chose every setting, the calibration and "
        "the best model; the test rows chose nothing.",
    )
    periods = result.periods.rename_axis("Part").set_axis(["From", "To", "Rows", "Offences"], axis=1)
    choices = pd.DataFrame(
        [(TITLES[name], choice.log_loss, str(choice)) for name, choice in result.choices.items()],
        columns=["Model", "Log loss", "Settings"],
    ).set_index("Model")
    page.add(
        table(periods, "Parts"),
        table(
            choices, "On the validation rows", formats={"Log loss": ".3f"}, highlight=[TITLES[result.best]]
        ),
    )
    if model := result.saved_model:
        page.note(
            f"model.fastcrime is {TITLES[model.name]}, refitted on all rows.",
            model.notice or "It holds no single incident: only weights, and counts over five events or more.",
            title="The saved model",
        )
