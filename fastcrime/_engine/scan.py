"""Driver of the space-time scan: order the events, draw the shuffles in batches, share out the centres."""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats, Integers
from fastcrime._engine.backend import compiled
from fastcrime._engine.threads import for_chunks

MAX_WINDOWS = MAX_RADII = 32  # As in the kernel.
BATCH_SHUFFLES = 1_024  # Their counts of 8 bits fill a first-level cache of 32 kB.
BATCH_DRAWS = 2**24  # 100 MB at most, with the scratch for drawing them; a convention.
CHUNK_STEPS = 2**21  # Events counted by one task, in a few milliseconds; a convention.
_SQUARES = 2  # Squares to the greatest radius. Finer ones hold fewer needless events, in more spans.
_SURVEY = 16  # Every 16th centre goes first, so that the maxima are soon high enough to prune by.


class Cylinders:
    """Discs of the rising `radii` around `centres`, times nested windows of time, on finite `points`.

    `windows` gives the shortest window that holds each event, or `MAX_WINDOWS` for none. Events swap dates only
    within their `strata`, which count from 0. A cylinder with under `least` events has a ratio of 0.

    Attributes
    ----------
    best : ndarray of shape (centres, radii, 4)
        Each disc's greatest log-likelihood ratio, with that window and its observed and expected events. Zeros
        for a disc that has no excess, or holds only what a smaller one does.
    """

    def __init__(
        self,
        points: Floats,
        windows: Integers,
        strata: Integers,
        centres: Floats,
        radii: Floats,
        least: int,
        threads: int,
    ) -> None:
        order, self._spans = _sort_by_square(points, strata, centres, float(radii[-1]))
        self.points, self.windows, self.strata = points[order], windows[order], strata[order]
        sizes = np.bincount(
            strata * (MAX_WINDOWS + 1) + windows, minlength=(strata.max() + 1) * (MAX_WINDOWS + 1)
        )
        within = sizes.reshape(-1, MAX_WINDOWS + 1).cumsum(axis=1)
        self._shares = within[:, :-1] / within[:, -1:].clip(1)
        self._centres, self._squared_radii, self._least = centres, radii**2, least
        self._threads, self._following = threads, np.empty((threads, len(points)), np.int64)
        self.best, self._most_expected = np.zeros((len(centres), len(radii), 4)), np.zeros(len(centres))
        discs, outputs = self._discs(slice(None)), (self.best, self._most_expected)

        def task(worker: int, start: int, stop: int) -> None:
            compiled("scan").best_windows(
                *discs, self.windows, start, stop, self._following[worker], *outputs
            )

        for_chunks(task, len(centres), chunk=256, threads=threads)

    def maxima(self, shuffles: int, seed: int) -> Floats:
        """The greatest ratio of any cylinder, under each shuffle of the dates."""
        maxima, done = np.zeros(shuffles), 0
        bits = np.select([self._most_expected <= 2**6, self._most_expected <= 2**14], [8, 16], 32)
        for size, lists, draws in self.batches(shuffles, seed):
            for width in np.unique(bits[self._most_expected > 0]).tolist():
                rows = np.flatnonzero((bits == width) & (self._most_expected > 0))
                rows = np.append(rows[::_SURVEY], np.delete(rows, np.s_[::_SURVEY]))
                self._raise(maxima[done : done + size], rows, width, lists, draws)
            done += size
        return np.where(maxima > 1e-9, maxima, 0)

    def batches(self, shuffles: int, seed: int) -> Iterator[tuple[int, Integers, NDArray[np.uint16]]]:
        """Yield a number of shuffles, and for each of `points` its range of draws: 32 * shuffle + window."""
        members = np.split(self.strata.argsort(kind="stable"), np.bincount(self.strata).cumsum()[:-1])
        recent = [np.sort(windows[windows < MAX_WINDOWS]) for windows in map(self.windows.take, members)]
        before, rng = np.cumsum([0, *map(len, recent)]), np.random.default_rng(seed)
        most = int(np.clip(BATCH_DRAWS // max(before[-1], 1), 1, BATCH_SHUFFLES))

        def batch(size: int) -> tuple[int, Integers, NDArray[np.uint16]]:
            lists, draws = np.zeros((len(self.points), 2), np.int64), np.empty(size * before[-1], np.uint16)
            seeds = rng.integers(2**64, size=len(members), dtype=np.uint64)

            def task(_: int, at: int, __: int) -> None:
                outputs = members[at], np.empty(size * len(recent[at]), np.int32), lists, draws
                compiled("scan").draw(recent[at], seeds[at], size, size * before[at], *outputs)

            for_chunks(task, len(members), chunk=1, threads=self._threads)
            return size, lists, draws

        return (batch(min(most, shuffles - done)) for done in range(0, shuffles, most))

    def _discs(self, rows: slice | NDArray[np.intp]) -> tuple[Any, ...]:
        events = self.points, self.strata, self._shares
        return *events, self._centres[rows], self._spans[rows], self._squared_radii, self._least

    def _raise(
        self, maxima: Floats, rows: NDArray[np.intp], bits: int, lists: Integers, draws: NDArray[np.uint16]
    ) -> None:
        steps = _aligned(MAX_WINDOWS * bits // 2).reshape(MAX_WINDOWS, -1)
        steps[:] = np.triu(np.ones((MAX_WINDOWS, MAX_WINDOWS), f"<u{bits // 8}")).view("<u8")
        inputs, lock = (*self._discs(rows), lists, draws, steps), threading.Lock()
        work = (self._most_expected[rows] + 1).cumsum() * len(maxima)
        cuts = np.unique([0, *work.searchsorted(np.arange(CHUNK_STEPS, work[-1], CHUNK_STEPS)), len(rows)])

        def task(worker: int, chunk: int, _: int) -> None:
            scratch = (
                self._following[worker],
                np.empty(len(self.points) + 1),
                _aligned(len(maxima) * bits // 2),
            )
            with lock:
                own = maxima.copy()
            compiled("scan").raise_maxima(*inputs, cuts[chunk], cuts[chunk + 1], *scratch, own)
            with lock:
                np.maximum(maxima, own, out=maxima)

        for_chunks(task, len(cuts) - 1, chunk=1, threads=self._threads)


def _aligned(words: int) -> NDArray[np.uint64]:
    """An array that starts a cache line, so that no vector of counts straddles two."""
    spare = np.empty(words + 8, np.uint64)
    return spare[-spare.ctypes.data % 64 // 8 :][:words]


def _sort_by_square(
    points: Floats, strata: Integers, centres: Floats, reach: float
) -> tuple[NDArray[np.intp], Integers]:
    """An order of the events, and for each centre the spans of them that can be within `reach`.

    Events are sorted within a square too, so the shuffles are the same in any order of the rows.
    """
    both = np.concatenate([points, centres])
    both -= both[:, 0].min(), both[:, 1].min()
    side = 1.001 * max(reach / _SQUARES, both.max() / 2**30) or 1.0
    column, row = (both / side).astype(np.int64).T
    width = column.max() + _SQUARES + 1
    squares, middles = np.split(row * width + column, [len(points)])
    order = np.lexsort((strata, points[:, 1], points[:, 0], squares))
    ends = np.add.outer(np.arange(-_SQUARES, _SQUARES + 1) * width, [-_SQUARES, _SQUARES + 1]).ravel()
    return order, np.ascontiguousarray(squares[order].searchsorted(np.add.outer(ends, middles)).T)
