"""Driver of the Knox kernel: order the events, shuffle their dates in batches, share out the pairs."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.backend import compiled
from fastcrime._engine.threads import for_chunks
from fastcrime.errors import InputError
from fastcrime.progress import track

Counts = NDArray[np.int64]

MAX_DAYS = 2**15 - 1
MAX_ORDERS = 128
MAX_COMPARISONS = 2e12
BATCH_DATES = 2**26
CHUNK_PAIRS = 2**16


@dataclass(frozen=True)
class PairCounts:
    """Pairs of events by band of distance and of time.

    Attributes
    ----------
    near : (distance bands,)
    soon : (time bands,)
    both : (distance bands, time bands, orders)
        Order 0 is the dates as they are; the others are shuffles.
    """

    near: Counts
    soon: Counts
    both: Counts


def count_pairs(
    points: NDArray[np.float64],
    days: Counts,
    metres: NDArray[np.float64],
    lags: Counts,
    permutations: int,
    seed: int,
    threads: int,
) -> PairCounts:
    """Count pairs of finite `points`; `metres` and `lags` are the rising upper ends of the bands."""
    days = _closed_up(days, int(lags[-1]))
    order, spans = _spans(points, days, float(metres[-1]))
    points, days = points[order], days[order]
    work = (spans[:, 1] - spans[:, 0] + spans[:, 3] - spans[:, 2] + 1).cumsum()
    if float(work[-1]) * max(permutations + 1, 32) > MAX_COMPARISONS:
        raise InputError(
            f"{work[-1]:,} nearby pairs under {permutations:,} permutations pass the limit of "
            f"{MAX_COMPARISONS:.0e} comparisons. Take one type or a shorter period, or narrow the distance."
        )
    cuts = np.unique([0, *work.searchsorted(np.arange(CHUNK_PAIRS, work[-1], CHUNK_PAIRS)), len(points)])
    kernel, short_lags = compiled("knox").count_pairs, lags.astype(np.int16)

    def count(orders: NDArray[np.int16]) -> tuple[Counts, Counts]:
        # Whole vectors only: a ragged end would be compared one date at a time.
        dates = np.zeros((len(points), -(-len(orders) // 16) * 16), np.int16)
        for first in range(0, len(points), 2048):
            dates[first : first + 2048, : len(orders)] = orders[:, first : first + 2048].T
        shape = len(metres), len(lags), dates.shape[1]
        near, close = np.zeros((threads, len(metres) + 16), np.int64), np.zeros((threads, *shape), np.int64)

        def task(worker: int, chunk: int, _: int) -> None:
            outputs = np.zeros(shape, np.uint16), near[worker], close[worker]
            kernel(points, spans, metres, dates, short_lags, cuts[chunk], cuts[chunk + 1], *outputs)

        for_chunks(task, len(cuts) - 1, chunk=1, threads=threads)
        return near.sum(axis=0)[: len(metres)], close.sum(axis=0)[..., : len(orders)]

    batches = [
        count(orders) for orders in track(_orders(days, permutations, seed, threads), "Shuffling dates")
    ]
    both = np.diff(np.concatenate([close for _, close in batches], axis=2), axis=1, prepend=0)
    return PairCounts(batches[0][0], np.diff(_pairs_within(days, lags), prepend=0), both)


def _closed_up(days: Counts, longest_lag: int) -> Counts:
    """Shorten the gaps that no band can span, so that a stray date does not overflow 16 bits."""
    dates, index = np.unique(days, return_inverse=True)
    dates = np.minimum(np.diff(dates, prepend=dates[0]), longest_lag + 1).cumsum()
    if dates[-1] > MAX_DAYS:
        raise InputError(f"The times run over more than {MAX_DAYS:,} days. Give dates, or numbers of days.")
    return dates[index]


def _spans(points: NDArray[np.float64], days: Counts, reach: float) -> tuple[Counts, Counts]:
    """Sort events by square, and give each the later events of its own and the four next squares."""
    x, y = points[:, 0] - points[:, 0].min(), points[:, 1] - points[:, 1].min()
    side = 1.001 * max(reach, max(x.max(), y.max()) / 2**30) or 1.0
    column, row = (x / side).astype(np.int64), (y / side).astype(np.int64)
    width = column.max() + 2
    square = row * width + column
    # The further keys make the shuffles, and so the p-values, the same in any order of the rows.
    order = np.lexsort((days, y, x, square))
    square = square[order]
    ends = [square.searchsorted(square + ahead) for ahead in (2, width - 1, width + 2)]
    return order, np.column_stack([np.arange(1, len(square) + 1), *ends])


def _orders(days: Counts, permutations: int, seed: int, threads: int) -> Iterator[NDArray[np.int16]]:
    """Yield batches of rows of dates: as they are, then shuffled; in every order, if there are few enough."""
    size = int(np.clip(BATCH_DATES // len(days) // 16 * 16, 16, MAX_ORDERS))
    if len(days) < 10 and math.factorial(len(days)) <= permutations + 1:
        every = np.array(list(itertools.permutations(days)), np.int16)
        yield from np.split(every, range(size, len(every), size))
        return
    seeds = np.random.default_rng(seed).integers(2**64, size=permutations + 1, dtype=np.uint64)
    for first in range(0, permutations + 1, size):
        orders = _shuffled(days, seeds[first : first + size], threads)
        if first == 0:
            orders[0] = days
        yield orders


def _shuffled(days: Counts, seeds: NDArray[np.uint64], threads: int) -> NDArray[np.int16]:
    shuffle, orders = compiled("knox").shuffle, np.tile(days.astype(np.int16), (len(seeds), 1))
    chunk = 1 + 2**17 // len(days)
    for_chunks(
        lambda _, start, stop: shuffle(seeds, start, stop, orders), len(seeds), chunk=chunk, threads=threads
    )
    return orders


def _pairs_within(days: Counts, lags: Counts) -> Counts:
    events = np.bincount(days)
    so_far = events.cumsum()
    later = (so_far[np.minimum(np.arange(len(events)) + lag, len(events) - 1)] - so_far for lag in lags)
    return np.array([events @ others for others in later]) + events @ (events - 1) // 2
