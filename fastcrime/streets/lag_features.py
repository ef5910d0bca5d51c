"""Each segment's and its neighbours' past, as inputs for the period that follows.

Most segments have few incidents, so every rate is shrunk, as a posterior mean would be, and given as a
logarithm. Recent rates are relative to the long run. A linear model of these is nearly as good as trees.
"""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from fastcrime.io.values import TEXT
from fastcrime.streets.snapshots import Snapshots, count_events

Columns = dict[str, NDArray[np.float32]]

# Conventions, as are the numbers below. In periods: the latest, the recent, the medium and the long run.
_HALF_LIVES = {
    "day": (3, 21, 120, 1500),
    "week": (2, 9, 36, 220),
    "month": (1, 3, 9, 50),
    "year": (0.5, 1, 2, 8),
}
_SEASON = {"day": 7, "week": 52, "month": 12}
_SPANS = ("latest", "recent", "medium")
_NEARBY, _TYPES = 24, 6  # The nearest segments, and the commonest types, that give inputs.
_PRIOR = 0.3  # The pseudo-count added to every segment.
_DAMPING = 0.7  # The power of a period's count: a burst of incidents says less than as many spread over time.


class LagFeatures:
    """Exponentially weighted sums. Only the names of the commonest types are learned, from `n_training` snapshots."""

    def __init__(self, snapshots: Snapshots, n_training: int) -> None:
        events, shape = snapshots.events, snapshots.counts.shape
        self.snapshots = snapshots
        self.decay = (0.5 ** (1 / np.array(_HALF_LIVES[snapshots.unit]))).astype(np.float32)
        self.around = {"adjacent": _means(snapshots.graph.adjacency), "nearby": _means(_nearby(snapshots))}
        in_order = events.sort_values("snapshot", kind="stable")
        self.signals = {
            "offences": snapshots.counts,
            "days": count_events(events.drop_duplicates(["segment", "day"]), 1, shape),
            "spots": count_events(in_order.drop_duplicates("spot"), 1, shape),
        }
        if "type" in events:
            types = events.loc[events["snapshot"] < n_training, "type"].astype(TEXT).value_counts()
            commonest = types.sort_index().sort_values(ascending=False, kind="stable").index[:_TYPES]
            for name in commonest if len(types) > 1 else ():
                chosen = events[events["type"] == name]
                self.signals[f"share of {name}"] = count_events(chosen, chosen["offences"], shape)
        self.city = _city(snapshots)

    def after(self, wanted: Collection[int]) -> Iterator[Columns]:
        """For each of these snapshots in rising order, columns that rest on it and on earlier ones alone."""
        n_segments, decay = len(self.snapshots.graph), self.decay
        positive, damped = np.zeros((2, len(decay), n_segments), np.float32)
        totals = np.zeros((len(self.signals), n_segments), np.float32)
        seen = np.zeros(len(decay), np.float32)
        for snapshot in range(max(wanted) + 1):
            segments, counts = _row(self.snapshots.counts, snapshot)
            positive *= decay[:, None]
            damped *= decay[:, None]
            totals *= decay[-1]
            seen = seen * decay + 1
            positive[:, segments] += counts > 0
            damped[:, segments] += counts**_DAMPING
            for total, signal in zip(totals, self.signals.values(), strict=True):
                segments, counts = _row(signal, snapshot)
                total[segments] += counts
            if snapshot in wanted:
                columns = self._own(positive, damped, seen) | self._composition(totals, seen[-1])
                city = {
                    name: np.full(n_segments, row[snapshot], np.float32) for name, row in self.city.items()
                }
                yield columns | self._neighbours(positive, seen) | city

    def _own(self, positive: np.ndarray, damped: np.ndarray, seen: np.ndarray) -> Columns:
        rate = (damped[-1] + _PRIOR) / seen[-1]
        columns = {"long-run rate": np.log(rate), "scarcity": 1 / np.sqrt(positive[-1] + 1)}
        for at, span in enumerate(_SPANS):
            columns[f"{span} change"] = np.log((damped[at] + 1) / (seen[at] * rate + 1))
        for at, span in ((2, "medium"), (3, "long-run")):
            columns[f"{span} odds"] = np.log((positive[at] + _PRIOR) / (seen[at] - positive[at] + _PRIOR))
        return columns

    def _composition(self, totals: np.ndarray, seen: np.float32) -> Columns:
        offences, days, spots, *types = totals
        columns = {
            "days with incidents": np.log((days + _PRIOR) / seen),
            "distinct spots": np.log(spots + 0.5),
        }
        shares = (total / (offences + 0.5) for total in types)
        return columns | dict(zip(list(self.signals)[3:], shares, strict=True))

    def _neighbours(self, positive: np.ndarray, seen: np.ndarray) -> Columns:
        columns = {}
        for name, means in self.around.items():
            long_run, recent = means @ positive[-1], means @ positive[1]
            columns[f"{name} share"] = np.log((long_run + _PRIOR / 3) / seen[-1])
            columns[f"{name} change"] = np.log((recent + _PRIOR) / (long_run * seen[1] / seen[-1] + _PRIOR))
        # The less a segment's own record says, the more its surroundings do.
        columns["nearby share if scarce"] = columns["nearby share"] / np.sqrt(positive[-1] + 1)
        return columns


def _row(matrix: csr_array, row: int) -> tuple[np.ndarray, np.ndarray]:
    entries = slice(*matrix.indptr[row : row + 2])
    return matrix.indices[entries], matrix.data[entries]


def _means(links: csr_array) -> csr_array:
    return csr_array(links / np.maximum(links.sum(axis=1), 1)[:, None], dtype=np.float32)


def _nearby(snapshots: Snapshots) -> csr_array:
    """Links to the segments with the nearest middles, which reach the parallel street that no junction does."""
    middles = snapshots.graph.middles
    n, k = len(middles), min(_NEARBY, len(middles) - 1)
    nearest = KDTree(middles).query(middles, range(1, k + 2))[1][:, 1:]
    return csr_array((np.ones(n * k), nearest.ravel(), np.arange(n + 1) * k), shape=(n, n))


def _city(snapshots: Snapshots) -> dict[str, NDArray[np.float64]]:
    """How the whole area stood against its recent level, and what the same season brought before."""
    level = pd.Series(np.log((snapshots.counts > 0).sum(axis=1) + 10.0))
    usual = level.ewm(halflife=_HALF_LIVES[snapshots.unit][1]).mean()
    columns = {"citywide change": (level - usual).to_numpy()}
    if cycle := _SEASON.get(snapshots.unit):
        place, residual = snapshots.timeline.asi8 % cycle, (level - usual.shift()).to_numpy()
        total, times, season = np.zeros(cycle), np.ones(cycle), np.zeros(len(level))
        for snapshot in range(1, len(level)):
            total[place[snapshot]] += residual[snapshot]
            times[place[snapshot]] += 1
            season[snapshot] = total[place[snapshot + 1]] / times[place[snapshot + 1]]
        columns["citywide season"] = season
    return columns
