"""Controls that match an area's earlier counts and trend, and the placebo areas that the method is tried on."""

import numpy as np

from fastcrime._engine.arrays import Floats, Indices

# These were chosen on Chicago's operations of January 2013 to June 2014.
# Controls hold 10 times the area's offences, and so add a tenth to its noise, or else two thirds of all others.
_TIMES_THE_AREA, _MOST_OF_THE_REST = 10, 2 / 3
_TREND_WEIGHT = 0.5  # Beside the count, whose differences are less often noise.
_RECENT_BLOCKS = 6  # The trend is the share of an area's history that lies in these last blocks.
_POISSON_UP_TO = 500  # Beyond so many offences, a trend's noise is no longer mostly Poisson.
_PLACEBOS, _MOST_PLACEBOS = 60, 200  # Areas of several units overlap, so it takes more of them.
_SEPARATE_PLACEBOS = 10  # Of several pieces. More would have to be made of quieter places.
_MOST_NEIGHBOURS = 2_000_000  # Looked up in all; a bound on time and memory.


class Matcher:
    """Finds controls among units, by their `history`: counts of shape (units, blocks) before an operation."""

    def __init__(self, history: Floats) -> None:
        self.totals, self.recent = history.sum(axis=1), min(_RECENT_BLOCKS, history.shape[1] // 2)
        self.share = (history[:, -self.recent :].sum() + 0.5) / (history.sum() + 1)
        traits, weights = self._traits(history, 1), self.totals + 1e-9
        spread = np.average((traits.T - np.average(traits, 1, weights)) ** 2, 0, weights) ** 0.5
        self.scale = np.array([[1], [_TREND_WEIGHT]]) / spread.clip(1e-9)[:, np.newaxis]
        self.traits = traits * self.scale

    def _traits(self, history: Floats, size: int) -> Floats:
        total = history.sum(axis=1)
        excess = history[:, -self.recent :].sum(axis=1) - self.share * total
        return np.array(
            [np.log((total + 1) / size), excess / np.sqrt((total + 1) * (1 + total / _POISSON_UP_TO))]
        )

    def controls(self, history: Floats, size: int, own: Indices) -> Indices:
        """The units most like an area of so many units with this `history`, other than its `own`."""
        apart = ((self.traits - self._traits(history[np.newaxis], size) * self.scale) ** 2).sum(axis=0)
        apart[own] = np.inf
        order = np.argsort(apart, kind="stable")[: len(apart) - len(own)]
        held = self.totals[order].cumsum()
        return order[
            : held.searchsorted(min(_TIMES_THE_AREA * history.sum(), _MOST_OF_THE_REST * held[-1])) + 1
        ]


def placebo_areas(totals: Floats, centres: Floats, size: int, pieces: int, like: float) -> Indices:
    """The units of each placebo area, in a row: so many `pieces` of `size` neighbours, with about `like` offences.

    They leave two thirds of the units to be controls, so a small city has smaller ones, or none.
    """
    from scipy.spatial import KDTree

    if not (size := min(size, len(totals) // 3)):
        return np.empty((0, 1), np.intp)
    if size == 1:
        groups = np.arange(len(totals))[:, np.newaxis]
    else:
        seeds = centres[:: len(totals) * size // _MOST_NEIGHBOURS + 1]
        groups = np.unique(np.sort(KDTree(centres).query(seeds, size)[1]), axis=0)
    unlike = np.abs(np.log((totals[groups].sum(axis=1) + 1) / (like / pieces + 1)))
    wanted = np.clip(20 * size, _PLACEBOS, _MOST_PLACEBOS)
    groups = groups[np.argsort(unlike, kind="stable")[: max(wanted, _SEPARATE_PLACEBOS * pieces)]]
    if (pieces := min(pieces, len(groups), len(totals) // (3 * size))) == 1:
        return groups
    rng = np.random.default_rng(0)
    return np.array([rng.choice(groups, pieces, replace=False).ravel() for _ in range(wanted)])


def stand_in_controls(totals: Floats, centres: Floats, areas: Indices, times: float) -> list[Indices]:
    """For each placebo area, a control like the user's: units together elsewhere, with so many `times` its count."""
    found = []
    for own, seed in zip(areas, np.roll(areas[:, 0], len(areas) // 2), strict=True):
        order = np.argsort(((centres - centres[seed]) ** 2).sum(axis=1), kind="stable")
        order = order[~np.isin(order, own)]
        found.append(order[: np.abs(totals[order].cumsum() - times * totals[own].sum()).argmin() + 1])
    return found
