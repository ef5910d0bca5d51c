"""Places of one size: the discs that hold the most offences, taken greedily so that none overlaps another."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from fastcrime._engine.arrays import Floats

RADIUS_M = 200.0  # Five minutes' walk across.
LEAST_RADIUS_M, MOST_RADIUS_M = 100.0, 5_000.0  # Publishers blur places to about a block.
# Centres lie on a grid of a quarter of the radius. A finer one moves a disc's edge by less than that blurring.
STEPS = 4
_WIDEST_DEFAULT_M = 1_600.0  # A radius beyond which a place is a whole district; a convention.
_SURELY_ENOUGH = 1_000  # Events, of which two lie close together in any real file.
_ROW = 2**31  # A grid point's key is its row times this, plus its column.


class DiscSearch:
    """The discs that could be centred near these `places`, which are distinct and in metres.

    Only grid points near a place are held, so the cost follows the places and not the land between them.
    """

    def __init__(self, places: Floats, radius_m: float) -> None:
        self.places, self.radius_m, self.step_m = places, radius_m, radius_m / STEPS
        column, row = (places / self.step_m).round().astype(np.int64).T + _ROW // 2
        self._occupied, self._point = np.unique(row * _ROW + column, return_inverse=True)
        around = [north * _ROW + east for north in (-2, 0, 2) for east in (-2, 0, 2)]
        near = np.add.outer(around, self._occupied)
        centres = np.sort(near, axis=None, kind="stable")
        self._centres = centres[np.diff(centres, prepend=-1) > 0]
        self._near = self._centres.searchsorted(near)
        self._disc, self._core = (_runs(self._occupied, self._centres, steps) for steps in (STEPS, STEPS / 2))

    def best(self, offences: Floats, least: float, at_least: int, most: int) -> Floats:
        """The centres of up to `most` discs with `least` offences, and of lesser ones to make up `at_least`."""
        at_points = np.bincount(self._point, offences, len(self._occupied))
        before, free = np.append(0, at_points.cumsum()), np.zeros(len(self._centres), bool)
        free[self._near[:, at_points > 0]] = True  # In a backtest, later incidents must not suggest a centre.
        disc, core = (
            (before[runs[:, 1]] - before[runs[:, 0]]).sum(axis=0) for runs in (self._disc, self._core)
        )
        # Of discs that hold the same, the one with the most at its middle moves least from week to week.
        score = disc + core / (disc + 1)
        order = np.flatnonzero(free & (disc >= 2))
        order = order[np.argsort(-score[order], kind="stable")]
        taken: list[int] = []
        for centre in order.tolist():
            if free[centre]:
                if len(taken) == most or (disc[centre] < least and len(taken) >= at_least):
                    break
                taken.append(centre)
                for start, stop in _runs(self._centres, self._centres[centre], 2 * STEPS - 1e-9):
                    free[start:stop] = False
        row, column = np.divmod(self._centres[taken], _ROW)
        return (np.column_stack([column, row]) - _ROW // 2) * self.step_m

    def holding(self, centres: Floats, among: NDArray[np.bool_] | slice = slice(None)) -> NDArray[np.intp]:
        """The disc that each of these places lies in, or the number of discs."""
        places = self.places[among]
        if not len(centres):
            return np.zeros(len(places), np.intp)
        return KDTree(centres).query(places, distance_upper_bound=self.radius_m)[1]


def suitable_radius(events: list[Floats]) -> float:
    """`RADIUS_M`, doubled up to three times until some disc holds two of the `events`, which are each city's points."""
    radius_m = RADIUS_M
    if sum(map(len, events)) > _SURELY_ENOUGH:
        return radius_m
    while radius_m < _WIDEST_DEFAULT_M and not any(
        len(DiscSearch(points, radius_m).best(np.ones(len(points)), np.inf, 1, 1)) for points in events
    ):
        radius_m *= 2
    return radius_m


def _runs(keys: NDArray[np.int64], centres: NDArray[np.int64], steps: float) -> NDArray[np.intp]:
    """For each row of a disc of so many `steps`, where it starts and stops among the sorted `keys`."""
    north = np.arange(-int(steps), int(steps) + 1)
    half = np.sqrt(steps**2 - north**2).astype(np.int64)
    return keys.searchsorted(
        np.add.outer(np.column_stack([north * _ROW - half, north * _ROW + half + 1]), centres)
    )
