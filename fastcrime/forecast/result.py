"""What `forecast` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from fastcrime.errors import Note
from fastcrime.forecast.backtesting import Backtest
from fastcrime.forecast.models import PastCounts
from fastcrime.forecast.study import Study
from fastcrime.forecast.topic_trials import TopicTrial
from fastcrime.io.context.streets import StreetLines
from fastcrime.metrics import Difference
from fastcrime.report import Page, Result
from fastcrime.report.forecast import forecast_page, headline, on_backtest, on_forecast, summary
from fastcrime.report.forecast_sheet import sheet_of
from fastcrime.report.writers import as_layer
from fastcrime.selection import Selection
from fastcrime.selection.areas import Areas

if TYPE_CHECKING:
    import geopandas
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BASELINE = PastCounts()


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Result):
    """A backtest, and the forecast of the model that did best in it.

    Attributes
    ----------
    cells : pandas.DataFrame
        A row for each cell, highest first, indexed by its number in ``study.latest.area``: ``rank`` (shared
        by ties), ``longitude`` and ``latitude`` of the centre, ``expected``, its 90% interval from ``low``
        to ``high``, ``past_year`` (the incidents of the last 365 days), and from the blend the main ``reason``.
        Where the files give them, also an ``address`` with five events or more, a ``crossing`` and a ``beat``.
    reasons : pandas.DataFrame or None
        From the blend, each cell's expected incidents split by reason.
    total_interval : tuple of int
        A 90% interval for the whole area, from its counts over time. It reaches to a given model's own total.
    interval_coverage : float
        The share of the backtest's counts that such intervals hold, in the top 5% of cells.
    model : str
        The one with the lowest Poisson deviance, which made the forecast.
    contender : str
        The model that is set against past counts. It is named beforehand, so no luck in choosing flatters it.
    gain : fastcrime.metrics.Difference
        The contender's hit rate in the top 5% of cells, less that of past counts.
    backtest : Backtest
    study : Study
    topics : tuple of TopicTrial
        Empty without posts.
    notes : tuple of Note
    beats : fastcrime.selection.areas.Areas or None
    streets : fastcrime.io.context.streets.StreetLines or None
    """

    command = "forecast"
    baseline = BASELINE.name

    selection: Selection
    cells: pd.DataFrame
    reasons: pd.DataFrame | None
    total_interval: tuple[int, int]
    interval_coverage: float
    model: str
    contender: str
    gain: Difference
    backtest: Backtest
    study: Study
    topics: tuple[TopicTrial, ...]
    notes: tuple[Note, ...]
    beats: Areas | None
    streets: StreetLines | None

    def _findings(self) -> str:
        return summary(self)

    def _page(self) -> Page:
        return forecast_page(self, self.selection.incidents)

    def _draw(self, ax: "Axes") -> None:
        sheet_of(self).draw(ax)

    def _sheet(self) -> "Figure":
        figure, body = self._new_sheet(headline(self), [on_forecast(self), on_backtest(self)])
        sheet_of(self).fill(body)
        return figure

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"forecast": self.cells}

    def layers(self) -> dict[str, "geopandas.GeoDataFrame"]:
        return {"forecast": self.cell_layer()}

    def metrics(self) -> dict[str, Any]:
        study, done = self.study, self.backtest
        return super().metrics() | {
            "types": study.types,
            "projection": study.history.area.projection.crs,
            "cell_m": study.history.area.grid.cell_m,
            "forecast": {
                "model": self.model,
                "first_day": str(study.ahead.start),
                "last_day": str(study.ahead.last_day),
                "cells": len(self.cells),
                "expected": self.cells["expected"].sum(),
                "interval": self.total_interval,
                "reasons": None if self.reasons is None else self.reasons.sum(),
            },
            "backtest": {
                "cells": len(study.history.area),
                "windows": len(done.windows),
                "first_day": str(done.windows[0].start),
                "last_day": str(done.windows[-1].last_day),
                "incidents": done.incidents.sum(),
                "scores": done.scores,
                "contender": self.contender,
                "verdict": self.gain.verdict,
                "gain_over_past_counts": self.gains(),
                "interval_coverage": self.interval_coverage,
                "calibration": done.calibration(self.model),
                "by_window": done.by_window,
            },
            "topics": {
                trial.type: {
                    "incidents": trial.incidents,
                    "density_auc": trial.density_auc,
                    "gain": trial.gain,
                    "gain_over_shuffled": trial.gain_over_shuffled,
                    "level": trial.level,
                    "verdict": trial.verdict,
                    "sentiment_gain": trial.sentiment_gain,
                    "weightiest": trial.topics,
                }
                for trial in self.topics
            },
            "notes": self.notes,
        }

    def gains(self) -> pd.DataFrame:
        """How far each model's hit rates and AUC lie above those of past counts: estimate, low and high."""
        models = self.backtest.scores.index.drop(BASELINE.name)
        pairs = pd.MultiIndex.from_product(
            [models, ["hit_rate_1%", "hit_rate_5%", "auc"]], names=["model", "score"]
        )
        return pd.DataFrame(
            [self.backtest.gain(model, BASELINE.name, score) for model, score in pairs], pairs
        )

    def cell_layer(self) -> "geopandas.GeoDataFrame":
        """`cells` as squares, in degrees."""
        area = self.study.latest.area
        squares = area.projection.geometry_to_degrees(area.grid.polygons(area.cells[self.cells.index]))
        return as_layer(self.cells.drop(columns=["longitude", "latitude"]), squares)
