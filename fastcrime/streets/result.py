"""What a street forecast returns."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.errors import Note
from fastcrime.messages.wording import period_name
from fastcrime.metrics import Difference
from fastcrime.report import Page, Result
from fastcrime.report.print_charts import set_title
from fastcrime.report.print_map import PrintMap
from fastcrime.report.streets import BAND_EDGES, BAND_SCALE, streets_page, summary
from fastcrime.report.writers import as_layer
from fastcrime.selection import Selection
from fastcrime.streets.inputs import Inputs
from fastcrime.streets.scores import BinaryScores, Certainty

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from matplotlib.axes import Axes

BANDS = "low", "uncertain", "high"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One model's backtest and forecast.

    Attributes
    ----------
    threshold : float
        The probability from which a segment is flagged: the one with the best F1 in validation.
    validation, test : BinaryScores
    untuned_f1 : float
        In the test, at the study's threshold: 0.5 of the raw output, with its class weights and no calibration.
    certainty : mapping of str to Certainty
        In the test, of the "raw" output (which an SVM lacks) and of the "calibrated" probabilities.
    pseudo_values : ndarray
        Jackknife values of the test's average precision, for intervals.
    hit_rates : pandas.Series
        The share of test offences on the riskiest streets, by share of the street length.
    reliability : pandas.DataFrame
        Probabilities beside what came true in the test.
    tested : ndarray of shape (test periods, segments)
        Probabilities, calibrated on the validation periods.
    probability : ndarray of shape (segments,)
        For the next period, calibrated on the validation and test periods.
    curves : pandas.DataFrame or None
        A network's loss and F1 by epoch.
    best_epoch : int or None
    """

    threshold: float
    validation: BinaryScores
    test: BinaryScores
    untuned_f1: float
    certainty: Mapping[str, Certainty]
    pseudo_values: NDArray[np.float64]
    hit_rates: pd.Series
    reliability: pd.DataFrame
    tested: NDArray[np.float32]
    probability: NDArray[np.float64]
    curves: pd.DataFrame | None
    best_epoch: int | None


@dataclass(frozen=True, eq=False, repr=False)
class StreetForecast(Result):
    """Models compared on later periods, and their probabilities for the next.

    Attributes
    ----------
    inputs : Inputs
        With its `snapshots`, their `graph`, and the `split`.
    models : mapping of str to Evaluation
        In the order asked for, with the past share among them. The first gives the forecast.
    gains : mapping of str to Difference
        Each other model's average precision less the past share's, with a 95% interval.
    notes : tuple of Note
    """

    command = "streets"

    selection: Selection
    inputs: Inputs
    models: Mapping[str, Evaluation]
    gains: Mapping[str, Difference]
    notes: tuple[Note, ...]

    @property
    def model(self) -> str:
        """The model that gives the forecast."""
        return next(iter(self.models))

    @property
    def period(self) -> pd.Period:
        """The period that is forecast: the one after the last whole one."""
        return self.inputs.snapshots.timeline[-1]

    @property
    def scores(self) -> pd.DataFrame:
        """The test scores, a row for each model."""
        rows = {
            name: asdict(each.test) | {"threshold": each.threshold, "untuned_f1": each.untuned_f1}
            for name, each in self.models.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")

    @property
    def certainty(self) -> pd.DataFrame:
        """How many test predictions were uncertain, and how often the others failed, by `model` and `output`."""
        rows = {
            (name, output): asdict(shares)
            for name, each in self.models.items()
            for output, shares in each.certainty.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["model", "output"])

    def _findings(self) -> str:
        return summary(self)

    def _warnings(self) -> list[Note]:
        return list(self.inputs.snapshots.warnings)

    def _page(self) -> Page:
        return streets_page(self, self.selection.counted)

    def _draw(self, ax: "Axes") -> None:
        lines = self._segments.geometry.to_numpy()
        drawn = PrintMap(ax, lines, credits=self.credits)
        drawn.lines("Chance of an incident", lines, self._segments["probability"], BAND_SCALE, width=0.7)
        set_title(ax, f"Forecast for {period_name(self.period)}")

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"segments": self._segments.drop(columns="geometry").sort_values("rank", kind="stable")}

    def layers(self) -> dict[str, "GeoDataFrame"]:
        return {"segments": self.segments()}

    def metrics(self) -> dict[str, Any]:
        snapshots = self.inputs.snapshots
        graph = snapshots.graph
        return super().metrics() | {
            "model": self.model,
            "forecast_period": self.period,
            "period": snapshots.unit,
            "segments": len(graph),
            "links": graph.n_links,
            "disconnected_parts": graph.n_parts,
            "length_km": graph.length_m.sum() / 1000,
            "projection": graph.projection.crs,
            "within_m": snapshots.within_m,
            "incidents": snapshots.tally,
            "split": {name: snapshots.periods[part] for name, part in vars(self.inputs.split).items()},
            "inputs": self.inputs.names,
            "models": {
                name: asdict(each.test)
                | {
                    "threshold": each.threshold,
                    "untuned_f1": each.untuned_f1,
                    "certainty": each.certainty,
                    "gain_over_past_share": self.gains.get(name),
                    "validation": each.validation,
                    "hit_rate_by_length": each.hit_rates,
                    "reliability": each.reliability,
                    "best_epoch": each.best_epoch,
                    "epochs": each.curves,
                }
                for name, each in self.models.items()
            },
            "notes": [*graph.notes, *snapshots.notes, *self.notes],
        }

    def segments(self) -> "GeoDataFrame":
        """The forecast in WGS84, a row for each segment in the graph's order. Ties share a rank."""
        return self._segments.copy()

    @cached_property
    def _segments(self) -> "GeoDataFrame":
        snapshots, chosen = self.inputs.snapshots, self.models[self.model]
        graph, probability = snapshots.graph, chosen.probability
        longitude, latitude = graph.projection.to_degrees(graph.middles)
        columns = {
            "segment": np.arange(len(graph)),
            "name": graph.names,
            "period": str(self.period),
            "probability": probability,
            "rank": pd.Series(probability).rank(ascending=False, method="min").astype(int),
            "band": np.array(BANDS)[np.searchsorted(BAND_EDGES, probability, side="right")],
            "flagged": probability >= chosen.threshold,
            "past_offences": snapshots.counts.sum(axis=0),
            "past_share": (snapshots.counts > 0).sum(axis=0) / len(snapshots.periods),
            "length_m": graph.length_m.round(1),
            "longitude": longitude.round(6),
            "latitude": latitude.round(6),
        }
        others = {f"p_{name}": each.probability for name, each in self.models.items() if each is not chosen}
        return as_layer(pd.DataFrame(columns | others), graph.projection.geometry_to_degrees(graph.lines))
