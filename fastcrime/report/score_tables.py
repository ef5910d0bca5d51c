"""The tables that the pages of crime type and of the studies share."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from fastcrime.report.blocks import UNKNOWN, Block, table, with_interval

BASELINE = "baseline"

MEASURES = {
    "accuracy": ("Accuracy", ".1%"),
    "accuracy_unweighted": ("Accuracy, unweighted", ".1%"),
    "macro_f1": ("Macro F1", ".3f"),
    "log_loss": ("Log loss", ".3f"),
    "precision": ("Precision", ".0%"),
    "recall": ("Recall", ".0%"),
    "f1": ("F1", ".2f"),
    "auc": ("AUC", ".3f"),
}


def on_intervals(units: str) -> str:
    """The caption of a table with intervals."""
    return (
        f"In brackets, 95% intervals for the gain over a year. They take whole {units} as independent, and are "
        "widened for any seasons that the test does not cover."
    )


def points(gain: float, low: float, high: float) -> str:
    """A difference in accuracy and its interval, in percentage points."""
    return with_interval(100 * gain, 100 * low, 100 * high, "+.1f")


def score_table(
    scores: pd.DataFrame, title: str, highlight: Collection[Any] = (), caption: str = ""
) -> Block:
    """Whichever of the usual measures the frame holds, and each model's gain over the baseline."""
    shown = {
        key: heading for key, (heading, _) in MEASURES.items() if key in scores and scores[key].notna().any()
    }
    rows = scores.filter(["offences", *shown]).rename(columns=shown | {"offences": "Offences"})
    if "accuracy_gain" in scores:
        gains = scores[["accuracy_gain", "accuracy_gain_low", "accuracy_gain_high"]].itertuples()
        rows["Points over the baseline"] = [
            UNKNOWN if name == BASELINE else points(*gain) for name, *gain in gains
        ]
        rows = rows.rename(index={BASELINE: "Commonest type (baseline)"})
    rows = rows.rename_axis([str(name).capitalize() for name in rows.index.names])
    return table(rows, title, formats=dict(MEASURES.values()), highlight=highlight, caption=caption)


def plain_table(frame: pd.DataFrame, title: str, **options: Any) -> Block:
    """A frame under its own names, written as words."""

    def words(name: object) -> str:
        return str(name).replace("_", " ").capitalize()

    rows = frame.rename(columns=words).rename_axis([name and words(name) for name in frame.index.names])
    return table(rows, title, **options)
