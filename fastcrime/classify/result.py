"""What `classify` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from fastcrime.classify.calibration import PowerCalibration
from fastcrime.classify.encoding import plain_name
from fastcrime.classify.inputs import Screening
from fastcrime.classify.learner import Settings
from fastcrime.classify.model import TypeModel
from fastcrime.errors import Note
from fastcrime.io.files.writing import Writer
from fastcrime.report import Page, Result, print_charts
from fastcrime.report.blocks import show
from fastcrime.report.classify import classify_page, summary
from fastcrime.report.score_tables import BASELINE
from fastcrime.selection import Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Choice:
    """What the validation rows chose for one kind of model, and its log loss on them."""

    settings: Settings
    calibration: PowerCalibration
    log_loss: float

    def __str__(self) -> str:
        def words(value: Any) -> str:
            return ", ".join(map(plain_name, value)) or "none" if isinstance(value, list) else show(value)

        return "; ".join(f"{name.replace('_', ' ')}: {words(value)}" for name, value in self.settings.items())


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Result):
    """What `classify` found. All scores are from the test rows, and count a row by its offences.

    Attributes
    ----------
    model : TypeModel or None
        The best model that can be saved, refitted on everything. If there is none, "knn" if it was chosen,
        which predicts but is saved only with `keep_incidents`; or else None.
    best : str
        The model with the least log loss on the validation rows.
    scores : pandas.DataFrame
        For the baseline (the training rows' shares) and each model: accuracy, macro F1, log loss, AUC,
        calibration error, and the gains in accuracy and log loss over the baseline with 95% intervals.
    scores_without_other : pandas.DataFrame
        The same on the rows of the commonest types, with the probabilities rescaled over those.
    probabilities : pandas.DataFrame
        The best model's, for each test row. The index is that of the incidents' table.
    confusion, by_class, reliability, importance : pandas.DataFrame
        Of the best model.
    periods : pandas.DataFrame
        The dates, rows and offences of the training, validation and test parts.
    interval_units : str
        What the intervals treat as independent, such as "sixths of the test period".
    choices : dict of str to Choice
    screening : Screening
    notes : tuple of Note

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> from fastcrime.classify import classify
    >>> classify(synthetic_city(2000), models=["knn", "bayes"]).scores.index.tolist()
    ['baseline', 'knn', 'bayes']
    """

    selection: Selection
    model: TypeModel | None
    best: str
    scores: pd.DataFrame
    scores_without_other: pd.DataFrame
    probabilities: pd.DataFrame
    confusion: pd.DataFrame
    by_class: pd.DataFrame
    reliability: pd.DataFrame
    importance: pd.DataFrame
    periods: pd.DataFrame
    interval_units: str
    choices: dict[str, Choice]
    screening: Screening
    notes: tuple[Note, ...]

    @property
    def command(self) -> str:  # type: ignore[override]
        """The command that gives this result: "demo" for the synthetic city."""
        return "demo" if self.selection.incidents.quality.has("synthetic") else "classify"

    @property
    def saved_model(self) -> TypeModel | None:
        """The model that `save` writes, if any."""
        return self.model if self.model and self.model.may_be_saved else None

    def _findings(self) -> str:
        return summary(self)

    def _warnings(self) -> tuple[Note, ...]:
        return self.screening.cautions

    def _page(self) -> Page:
        return classify_page(self, self.selection.counted)

    def _draw(self, ax: "Axes") -> None:
        title = "Share of later offences given the right type"
        print_charts.bars(ax, self.scores["accuracy"], title, format=".1%", grey=[BASELINE])

    def _exported_tables(self) -> dict[str, pd.DataFrame]:
        return {
            "scores": self.scores.rename_axis("model").reset_index(),
            "by_class": self.by_class.rename_axis("class").reset_index(),
            "importance": self.importance.rename_axis("input").reset_index(),
        }

    def metrics(self) -> dict[str, Any]:
        return super().metrics() | {
            "classes": self.by_class.index,
            "best": self.best,
            "saved": self.saved_model and self.saved_model.name,
            "periods": self.periods.to_dict("index"),
            "scores": self.scores.to_dict("index"),
            "scores_without_other": self.scores_without_other.to_dict("index"),
            "interval_units": self.interval_units,
            "validation": self.choices,
            "by_class": self.by_class,
            "confusion": self.confusion.to_numpy(),
            "reliability": self.reliability,
            "importance": self.importance,
            "columns": self.screening.verdicts,
            "notes": [*self.screening.cautions, *self.notes, *self.selection.incidents.quality.notes],
        }

    def _other_files(self) -> dict[str, Writer]:
        return {"model.fastcrime": self.saved_model.save} if self.saved_model else {}
