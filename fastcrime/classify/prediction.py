"""Apply a model to new incidents, and say how far they are like those that it learned from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from fastcrime._engine.blas import serial_blas
from fastcrime.classify import scores as measures
from fastcrime.classify.context import RAIN
from fastcrime.classify.encoding import input_groups
from fastcrime.classify.labels import Classes
from fastcrime.classify.model import TypeModel
from fastcrime.classify.split import LEAST_TEST_ROWS
from fastcrime.errors import Note
from fastcrime.io import Incidents
from fastcrime.io.context.credit import credit_notes
from fastcrime.io.context.weather import Weather
from fastcrime.report import Page, Result, print_charts
from fastcrime.report.predict import predict_page, summary
from fastcrime.selection import Data, Filters, Selection, select_period

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ECHOED = "time", "longitude", "latitude", "address", "type"


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Result):
    """What `predict` gives.

    Attributes
    ----------
    model : TypeModel
    table : pandas.DataFrame
        A row for each incident, under its own index: its time, place and recorded type where known, `predicted`, and
        ``p_<class>`` for each class.
    shares : pandas.DataFrame
        For each class: the share of offences `predicted` as it, the `expected` share, and that `learned`.
    known : pandas.Series
        For each input, the share of the rows that have a value which the model knows.
    scores, scores_without_other : pandas.DataFrame
        As in `Classification`, on the `scored_rows` that have a type and are later than all that the
        model learned from. Empty if there are fewer than ten.
    cautions : tuple of Note

    Examples
    --------
    >>> from fastcrime.classify import classify
    >>> from fastcrime.datasets import synthetic_city
    >>> model = classify(synthetic_city(2000), models=["bayes"]).model
    >>> predict(model, synthetic_city(50, start="2024-01-01", days=30)).scored_rows
    50
    """

    command = "predict"

    selection: Selection
    model: TypeModel
    table: pd.DataFrame
    shares: pd.DataFrame
    known: pd.Series
    scores: pd.DataFrame
    scores_without_other: pd.DataFrame
    scored_rows: int
    cautions: tuple[Note, ...]

    def _findings(self) -> str:
        return summary(self)

    @property
    def credits(self) -> list[str]:
        return list(map(str, credit_notes(self.model.places)))

    def _warnings(self) -> tuple[Note, ...]:
        return self.cautions

    def _page(self) -> Page:
        return predict_page(self, self.model, self.selection.counted)

    def _draw(self, ax: "Axes") -> None:
        print_charts.bars(
            ax, self.shares["predicted"], "Share of the offences predicted as each type", format=".0%"
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"predictions": self.table}

    def metrics(self) -> dict[str, Any]:
        model = self.model
        return super().metrics() | {
            "model": {"name": model.name, "first_day": model.first_day, "last_day": model.last_day},
            "classes": model.classes,
            "rows": len(self.table),
            "shares": self.shares,
            "inputs_known": self.known,
            "scored_rows": self.scored_rows,
            "scores": self.scores.to_dict("index"),
            "scores_without_other": self.scores_without_other.to_dict("index"),
            "notes": [*self.cautions, *self.selection.incidents.quality.notes],
        }


@serial_blas()
def predict(
    model: TypeModel, incidents: Data, *, weather: Weather | None = None, **filters: Unpack[Filters]
) -> Prediction:
    """Give every row a type, whatever it lacks, and score the model where the true type is there.

    Examples
    --------
    >>> from fastcrime.classify import classify
    >>> from fastcrime.datasets import synthetic_city
    >>> model = classify(synthetic_city(2000), models=["bayes"]).model
    >>> len(predict(model, synthetic_city(50, unlocated=0.5)).table)
    50
    """
    selection = select_period(incidents, **filters)
    incidents = selection.counted
    frame = model.encode(incidents, weather)
    firsts = {name: frame[names[0]] for name, names in input_groups(frame).items()}
    present = {name: it.notna() if name == "coordinates" else it >= 0 for name, it in firsts.items()}
    known = pd.Series({name: rows.mean() for name, rows in present.items()}, name="share_known")
    probabilities = model.predict_encoded(frame)
    table = pd.concat([incidents.table.filter(_ECHOED), model.tabulate(probabilities)], axis=1)
    table.index = selection.index[selection.chosen]

    weights = incidents.weights
    offences = max(weights.sum(), 1)
    chosen = np.bincount(probabilities.argmax(axis=1), weights, len(model.classes))
    shares = {
        "predicted": chosen / offences,
        "expected": weights @ probabilities / offences,
        "learned": model.prior,
    }

    later = (frame["time"] > pd.Timestamp(model.last_day)).to_numpy()
    scored = later & selection.having("count", "type", "day")[selection.chosen]  # As in the model's own test.
    if model.encoding.plane:
        scored &= selection.having("place")[selection.chosen] & frame["x"].notna().to_numpy()
    scored &= scored.sum() >= LEAST_TEST_ROWS
    return Prediction(
        selection,
        model,
        table,
        pd.DataFrame(shares, pd.Index(model.classes, name="class")),
        known,
        *_scores(model, incidents, scored, probabilities),
        int(scored.sum()),
        _cautions(model, incidents, frame, known),
    )


def _scores(
    model: TypeModel, incidents: Incidents, rows: np.ndarray, probabilities: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if not rows.any():
        return pd.DataFrame(), pd.DataFrame()
    label = Classes(model.classes[:-1]).kinds(incidents.table["type"][rows])
    given = {model.name: probabilities[rows]}, model.prior, measures.Truth.of(incidents, rows, label)
    return measures.compare(*given), measures.compare_without_other(*given)


def _cautions(
    model: TypeModel, incidents: Incidents, frame: pd.DataFrame, known: pd.Series
) -> tuple[Note, ...]:
    texts = {}
    if not known.any():
        texts["no_known_input"] = (
            f"No row has a known value of any of the model's inputs ({', '.join(known.index)}), so the "
            "predictions say nothing. Check that the files are of the model's city, or use `columns`."
        )
    elif lacking := known.index[known == 0].tolist():
        remedy = " Give `weather` for these days." if RAIN in lacking else ""
        texts["unknown_input"] = (
            f"No row has a value that the model knows for {', '.join(lacking)}, so the predictions are "
            f"weaker than in the model's test.{remedy}"
        )
    if model.encoding.plane and (far := (incidents.located & frame["x"].isna()).sum()):
        texts["outside_area"] = (
            f"Rows more than 25 km outside the area that the model learned from: {far:,}. Their coordinates "
            "were not used. A model of one city says little about another."
        )
    if seen := frame["time"].between(pd.Timestamp(model.first_day), pd.Timestamp(model.last_day)).sum():
        texts["training_period"] = (
            f"Rows from the period that the model learned from: {seen:,}. They are predicted, but are no "
            "test of it."
        )
    return tuple(Note(text, code) for code, text in texts.items())
