"""Three ways to rank street segments, and what each would have caught of later incidents."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats, Indices
from fastcrime.density import SnappedPoints, density_grid, street_density
from fastcrime.density.streets import BANDWIDTH_M
from fastcrime.geo import Grid
from fastcrime.hotspots.equal_periods import EqualPeriods
from fastcrime.hotspots.places import BACKTEST_PERIODS, PlaceFinder
from fastcrime.metrics import Difference, surveillance_curve
from fastcrime.progress import track
from fastcrime.selection.calendar import Period

METHODS = "street_density", "planar_density", "past_counts"
COVERAGES = 0.01, 0.05  # Of the street length; conventions of the literature on crime at places.
BANDWIDTHS_M = 300.0, 500.0, 200.0, 100.0, 50.0  # Of equally good ones, the first is taken.
_CHOOSING_PERIODS = 3  # The quarter before the backtest: a convention.
_LEAST_CHOOSING = 100  # Offences. With fewer, chance would choose the bandwidth.
_LEAST_TESTED = 50  # Offences. With fewer, most periods catch none, and an interval on that misleads.
_CELL_M, _MOST_CELLS = 25.0, 8_000_000  # Of the planar map: fine enough not to be its handicap.


@dataclass(frozen=True, eq=False)
class Rankings:
    """Scores for each segment, from the offences at each of some places.

    Those lie on the streets as `points`, each on a `segment` or on -1, and on the plane at `metres`. Only the
    `studied` segments count as street length.
    """

    points: SnappedPoints
    segment: Indices
    metres: Floats
    studied: NDArray[np.bool_]

    def counts(self, offences: Floats) -> Floats:
        """The offences on each segment."""
        return np.bincount(self.segment + 1, offences, len(self.studied) + 1)[1:].astype(np.float64)

    def along_streets(self, offences: Floats, bandwidth_m: float) -> Floats:
        """The mean of their equal-split density."""
        return street_density(self.points, bandwidth_m=bandwidth_m, weights=offences, piece_m=1e7).per_m

    def on_the_plane(self, offences: Floats, bandwidth_m: float) -> Floats:
        """The mean of their planar density, by a Gaussian that has the spread of the kernel along streets."""
        grid, cell, pieces = self._samples
        used = self._northward[offences[self._northward] > 0]
        density = density_grid(
            self.metres[used], grid.x, grid.y, bandwidth=bandwidth_m / 5**0.5, weights=offences[used]
        )
        return np.add.reduceat(np.append(density, 0)[cell], pieces.cumsum() - pieces) / pieces

    def caught(self, scores: Floats, later: Floats, coverages: Sequence[float] = COVERAGES) -> Floats:
        """The share of the `later` counts on each share of the length, highest scores first. Ties are averaged."""
        length_m = self.points.network.length_m[self.studied]
        return np.interp(
            coverages, *surveillance_curve(later[self.studied], scores[self.studied], sizes=length_m)
        )

    @cached_property
    def _northward(self) -> Indices:
        """The places that are on a street, from south to north: in that order, their cells stay in the cache."""
        on_streets = np.flatnonzero(self.segment >= 0)
        return on_streets[np.lexsort(self.metres[on_streets].T)]

    @cached_property
    def _samples(self) -> tuple[Grid, NDArray[np.int64], Indices]:
        """A grid, its cells under evenly spaced points of each segment in turn, and how many each has."""
        network = self.points.network
        pieces = np.where(self.studied, np.ceil(network.length_m / _CELL_M), 1).astype(np.intp)
        middles = network.middles(pieces)
        covered = middles[self.studied.repeat(pieces)]
        cell_m = max(_CELL_M, np.sqrt(np.ptp(covered, axis=0).prod() / _MOST_CELLS))
        grid = Grid.covering(covered, cell_m, margin_m=cell_m)
        return grid, grid.cell_of(middles), pieces


@dataclass(frozen=True, eq=False)
class StreetBacktest:
    """What the top streets, ranked as they would have been beforehand, caught in each of the latest periods.

    Attributes
    ----------
    periods : EqualPeriods
    offences : int
        On the streets, in all of them.
    length_km : float
    planar_bandwidth_m : float
        Chosen like that along streets. The Gaussian's standard deviation is this over the square root of 5.
    table : pandas.DataFrame
        For each `method` and `coverage`: the share `caught`; and the `gain` of street density over the method, with
        its 95% interval from `low` to `high`, and a `verdict`.
    """

    periods: EqualPeriods
    offences: int
    length_km: float
    planar_bandwidth_m: float
    table: pd.DataFrame

    def metrics(self) -> dict[str, Any]:
        """The figures, as in metrics.json."""
        return vars(self) | {"periods": [*map(str, self.periods.periods)]}


def backtest_streets(
    finders: list[PlaceFinder], rankings: Rankings, bandwidth_m: float | None
) -> tuple[StreetBacktest | None, float, bool]:
    """The backtest; the bandwidth; and whether that was chosen, which is done before the periods of the test."""
    periods = EqualPeriods.of(finders[0].selection)
    first = len(periods) - min(BACKTEST_PERIODS, len(periods) // 2)

    def known_and_later(later: Period) -> tuple[Floats, Floats]:
        known, then = np.hstack([finder.split(later) for finder in finders])
        return known, rankings.counts(then)

    street_m = planar_m = bandwidth_m or BANDWIDTH_M
    chosen = False
    if bandwidth_m is None and (
        before := periods.periods[first - min(_CHOOSING_PERIODS, first // 2) : first]
    ):
        known, later = known_and_later(Period(before[0].days.append([one.days for one in before[1:]])))
        if chosen := bool(min(later.sum(), known.sum()) >= _LEAST_CHOOSING):
            street_m, planar_m = (
                _best_bandwidth(rankings, scores, known, later)
                for scores in (rankings.along_streets, rankings.on_the_plane)
            )
    caught, offences, tested = [], [], []
    length_m = rankings.points.network.length_m
    for number in track(range(first, len(periods)), "Testing the ranking of streets"):
        known, later = known_and_later(periods.periods[number])
        if later.any() and (counts := rankings.counts(known)).any():
            scores = (
                rankings.along_streets(known, street_m),
                rankings.on_the_plane(known, planar_m),
                counts / length_m,
            )
            caught.append([rankings.caught(one, later) for one in scores])
            offences.append(later.sum())
            tested.append(number)
    if sum(offences) < _LEAST_TESTED:
        return None, street_m, chosen
    length_km = float(length_m[rankings.studied].sum() / 1000)
    table = _compared(np.array(caught), np.array(offences))
    return (
        StreetBacktest(periods.take(tested), int(sum(offences)), length_km, planar_m, table),
        street_m,
        chosen,
    )


def _best_bandwidth(
    rankings: Rankings, scores: Callable[[Floats, float], Floats], known: Floats, later: Floats
) -> float:
    coverages = np.linspace(*COVERAGES, 5).tolist()
    return max(
        BANDWIDTHS_M, key=lambda metres: rankings.caught(scores(known, metres), later, coverages).mean()
    )


def _compared(caught: Floats, offences: Floats) -> pd.DataFrame:
    """`caught` has the shape (periods, methods, coverages)."""
    rows = []
    for method, theirs in zip(METHODS, caught.swapaxes(0, 1), strict=True):
        for coverage, own, ours in zip(COVERAGES, theirs.T, caught[:, 0].T, strict=True):
            row = {"method": method, "coverage": coverage, "caught": np.average(own, weights=offences)}
            if method != METHODS[0]:
                gain = Difference.of(ours - own, offences)
                row |= {"gain": gain.estimate, "low": gain.low, "high": gain.high, "verdict": gain.verdict}
            rows.append(row)
    return pd.DataFrame(rows)
