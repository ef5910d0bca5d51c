"""What `evaluate` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fastcrime.errors import Note
from fastcrime.evaluate.textbook import Displacement
from fastcrime.report import Page, Result
from fastcrime.report import evaluate_findings as findings
from fastcrime.report.evaluate import draw_series, evaluate_page
from fastcrime.report.writers import as_layer
from fastcrime.selection import Selection
from fastcrime.selection.calendar import Period

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

_FIGURES = (
    "effect", "low", "high", "verdict", "treated", "control", "matched", "buffer_m", "effects", "counts",
    "textbook", "placebo_runs", "independent_runs", "notes",
)  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """What an operation did. An effect is in offences over the whole operation, and negative for fewer.

    Attributes
    ----------
    treated, control : str
        The areas, in words.
    matched : pandas.Index
        The names of the matched controls, if they have any.
    history, during : Period
        The days that were used, before the operation and in it.
    buffer_m : float
        0 if there is no buffer.
    effects : pandas.DataFrame
        For the "treated" area, any "buffer", and their "net" sum: the `observed` offences, those `expected` without
        the operation, the `effect` with its 95% interval from `low` to `high`, the relative `change`, and the
        `verdict`: "down", "up" or "no clear change".
    counts : pandas.DataFrame
        Each area's offences `during` the operation, and in as long a time `before` it.
    textbook : Displacement
        The Poisson test of `counts`. It finds too many effects, and is given for comparison only.
    series : pandas.DataFrame
        By four weeks or by month: the offences, those expected from the controls, and the `weight` in the baseline.
    placebo_runs : int
    independent_runs : float
        Their effective number, since they overlap. It gives the interval's degrees of freedom.
    shapes : dict of str to shapely geometry
        The areas that were given as polygons, and their buffer.
    notes : tuple of Note
    """

    command = "evaluate"

    selection: Selection
    treated: str
    control: str
    matched: pd.Index
    history: Period
    during: Period
    buffer_m: float
    effects: pd.DataFrame
    counts: pd.DataFrame
    textbook: Displacement
    series: pd.DataFrame
    placebo_runs: int
    independent_runs: float
    shapes: dict[str, Any]
    notes: tuple[Note, ...]

    @property
    def effect(self) -> float:
        """The weighted displacement difference: the effect on the treated area plus that on its buffer."""
        return float(self.effects.loc["net", "effect"])

    @property
    def low(self) -> float:
        """The lower end of its 95% interval."""
        return float(self.effects.loc["net", "low"])

    @property
    def high(self) -> float:
        """The upper end."""
        return float(self.effects.loc["net", "high"])

    @property
    def verdict(self) -> str:
        """Whether that interval lies below zero ("down"), above it ("up"), or neither ("no clear change")."""
        return str(self.effects.loc["net", "verdict"])

    def _findings(self) -> str:
        return findings.summary(self)

    def _warnings(self) -> list[Note]:
        return findings.warnings(self)

    def _page(self) -> Page:
        return evaluate_page(self)

    def _draw(self, ax: "Axes") -> None:
        draw_series(ax, self, "treated")

    def _fill(self, body: "SubFigure") -> None:
        for at, area in enumerate(self.effects.index[:-1]):
            draw_series(body.add_subplot(2, 1, at + 1), self, area)

    def metrics(self) -> dict[str, Any]:
        dates = {
            "history_from": self.history.days[0],
            "start": self.during.days[0],
            "end": self.during.days[-1],
        }
        return (
            {name: getattr(self, name) for name in _FIGURES}
            | {name: day.date() for name, day in dates.items()}
            | super().metrics()
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "effects": self.effects.reset_index(),
            "counts": self.counts.reset_index(),
            "series": self.series,
        }

    def layers(self) -> dict[str, "GeoDataFrame"]:
        if not self.shapes:
            return {}
        table = self.effects.reindex(list(self.shapes)).reset_index()
        return {"operation": as_layer(table, np.array([*self.shapes.values()], object))}
