"""The page of `fastcrime study louisville`."""

from typing import TYPE_CHECKING

import pandas as pd

from fastcrime.io import Incidents
from fastcrime.report import Page, charts, start_page, table
from fastcrime.report.blocks import with_interval
from fastcrime.report.score_tables import BASELINE, on_intervals, plain_table, points, score_table

if TYPE_CHECKING:
    from fastcrime.studies import LouisvilleStudy

BAYES, LOGISTIC, PERCEPTRON, EMBEDDING = "Naive Bayes", "Logistic regression", "MLP", "Entity embeddings"
SELECTED, DERIVED, LEAKING = "selected", "with derived features", "with label-derived features (leakage)"
TRAINING, VALIDATION, NATURAL, BALANCED = "training", "validation", "natural test", "balanced test"
NO_DROPOUT = "MLP without dropout"
LEAST_V = 0.10  # The study's.


def headline(result: "LouisvilleStudy") -> str:
    accuracy = result.scores["accuracy"]
    balanced, natural = (
        f"{accuracy[test, result.main, result.best]:.1%} {words} (baseline {accuracy[test, result.main, BASELINE]:.1%})"
        for test, words in (
            (BALANCED, "of later offences in a balanced test"),
            (NATURAL, "at the types' real shares"),
        )
    )
    return f"{result.best} named the type of {balanced}, and of {natural}."


def draw(result: "LouisvilleStudy", incidents: Incidents) -> Page:
    """Draw the scores with and without leakage, the errors, the features and the training."""
    accuracy = result.scores["accuracy"]
    page = start_page(result, "The Louisville study", headline(result), incidents)
    if leaked := ", ".join(_leaking(result)):
        page.warning(
            f"The features made from the type itself ({leaked}) lift the balanced accuracy to "
            f"{accuracy[BALANCED, LEAKING, result.best]:.1%}. That is no prediction: they cannot be known before the "
            "type is. Only the tables marked as leakage use them.",
            title="Leakage",
        )
    _scores(page, result)
    _errors(page, result)
    _features(page, result)
    _training(page, result)
    return page


def _leaking(result: "LouisvilleStudy") -> list[str]:
    return [name for name in result.features.get(LEAKING, ()) if name not in result.features[result.main]]


def _scores(page: Page, result: "LouisvilleStudy") -> None:
    openings = {
        BALANCED: "As in the study, every type is equally common, in training and in the test. The test is later.",
        NATURAL: "The types have their real shares. Models that learned from equal shares are weighted by those of the "
        "training period; the unweighted accuracy is what they score without that.",
    }
    scores = result.scores.groupby(["test", "features"], sort=False)
    for test, opening in openings.items():
        page.section(f"The {test}", opening)
        for name, columns in result.features.items():
            rows = scores.get_group((test, name)).droplevel(["test", "features"])
            title = "Selected features alone" if name == SELECTED else name.capitalize()
            best = [result.best] if name == result.main else []
            page.add(
                score_table(rows, title, best, f"Features: {', '.join(columns)}." if test == BALANCED else "")
            )
    page.section(
        "Do embeddings help?",
        f"Without leakage. {on_intervals(result.interval_units)} Another seed may give other differences.",
    )
    accuracy, loss = (result.leads.xs(measure, level="measure") for measure in ("accuracy", "log_loss"))
    rows = pd.DataFrame(index=accuracy.index).assign(
        points_of_accuracy=[points(*ends) for ends in accuracy.itertuples(index=False)],
        log_loss_saved=[with_interval(*ends) for ends in loss.itertuples(index=False)],
    )
    page.add(plain_table(rows, "The embedding network's lead over each model"))
    page.section(
        "Do the coding and dropout matter?", "Each row is one run, so a small difference may be chance."
    )
    page.add(
        score_table(result.codings, "The MLP on the balanced test, by coding"),
        score_table(result.dropout, "The same, with and without dropout"),
    )


def _errors(page: Page, result: "LouisvilleStudy") -> None:
    page.section(
        "By type", f"On the balanced test, without leakage. {result.best} had the least validation loss."
    )
    f1, auc = (
        result.by_class[measure].unstack("model", sort=False).rename_axis("Type") for measure in ("f1", "auc")
    )
    page.add(
        table(f1, "F1", formats=dict.fromkeys(f1, ".2f")),
        table(auc, "AUC", formats=dict.fromkeys(auc, ".3f")),
    )
    curves = result.roc.assign(**{"by chance": result.roc.index})
    page.add(
        charts.line(
            curves,
            f"{result.best}: ROC curves",
            x_label="False positive rate",
            y_label="True positive rate",
            format=".0%",
            x_format=".0%",
            dashed=["by chance"],
            height=380,
        ),
        charts.confusion_matrix(result.confusion, f"{result.best}: confusion matrix"),
    )


def _features(page: Page, result: "LouisvilleStudy") -> None:
    page.section(
        "Types and features", f"Selected by Cramér's V with the type: {', '.join(result.features[SELECTED])}."
    )
    caption = (
        f"On the balanced training rows. Features above {LEAST_V:.2f} against the type are kept. As in the study, V "
        "is not corrected for bias, so on few rows a column with many values looks stronger than it is."
    )
    leaking = _leaking(result)
    screens = {"Cramér's V": result.association, "Cramér's V: derived features": result.derived_association}
    for title, matrix in screens.items():
        if len(matrix) > 1:
            names = {name: name.replace("_", " ") for name in matrix}
            names |= {name: f"{names[name]} (leakage)" for name in leaking if name in names}
            cells = matrix.rename(index=names, columns=names).rename_axis(None)
            page.add(charts.heat_map(cells, title, format=".2f", limits=(0, 1), caption=caption))
    dropped = result.columns.loc[~result.columns["used"], ["reason"]]
    page.add(
        plain_table(result.classes, "The types, in the training period before under-sampling"),
        plain_table(dropped, "Columns that were not offered") if len(dropped) else None,
    )


def _training(page: Page, result: "LouisvilleStudy") -> None:
    page.section(
        "Training the networks",
        "Each keeps the epoch with the least validation loss. The training figures are with any dropout, which makes "
        "them look worse. Without dropout the MLP runs every epoch: where its validation loss rises, it overfits.",
    )
    for model in (PERCEPTRON, NO_DROPOUT, EMBEDDING):
        history, blocks = result.curves.loc[model], []
        for measure, spec in (("loss", ".3f"), ("accuracy", ".1%")):
            lines = history[[measure, f"validation_{measure}"]].set_axis(["training", "validation"], axis=1)
            title = f"{model}: {measure}"
            blocks.append(
                charts.line(lines, title, x_label="Epoch", format=spec, from_zero=False, height=240)
            )
        page.add(*blocks)
    if len(search := result.search):
        page.add(
            plain_table(
                search.assign(hidden=[", ".join(map(str, units)) for units in search["hidden"]]),
                "The search over settings",
                formats={"Loss": ".4f", "Learning rate": ".2g", "Dropout": ".1f"},
                highlight=search["loss"].groupby("model").idxmin().tolist(),
                caption="By Optuna, on a quarter of the training and validation rows (at least 5,000) and half the "
                "epochs, which favours settings that learn fast. Each first trial has the study's settings.",
            )
        )
    page.add(plain_table(result.periods, "Parts"))
