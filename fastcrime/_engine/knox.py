"""Driver of the Knox kernel: order the events, shuffle their dates in batches, share out the pairs."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.arrays import Integers
from fastcrime._engine.backend import compiled
from fastcrime._engine.threads import for_chunks
from fastcrime.errors import InputError
from fastcrime.progress import track

Dates = NDArray[np.int16]

MAX_DAYS = 2**15 - 1  # The kernel holds a day in 16 bits.
LANES, LAGS_AT_ONCE = 16, 4  # As in the kernel.
MAX_ORDERS = 128  # Of the dates, in one call of the kernel; a convention.
MAX_COMPARISONS = 2e12  # A convention, against calls that would seem to hang.
BATCH_DATES = 2**26  # 128 MB of shuffled dates at once; a convention.
CHUNK_PAIRS = 2**17  # Pairs compared by one task; a convention.


@dataclass(frozen=True)
class BandCounts:
    """Pairs of events by band of distance and of time.

    Attributes
    ----------
    near : (distance bands,)
    soon : (time bands,)
    both : (distance bands, time bands, orders)
        Order 0 is the dates as they are; the others are shuffles.
    """

    near: Integers
    soon: Integers
    both: Integers


def count_pairs(
    points: NDArray[np.float64],
    days: Integers,
    metres: NDArray[np.float64],
    lags: Integers,
    permutations: int,
    seed: int,
    threads: int,
) -> BandCounts:
    """Count pairs of finite `points`; `metres` and `lags` are the rising upper ends of the bands."""
    events, spans = _sort_by_square(points, _compress_gaps(days, int(lags[-1])), float(metres[-1]))
    short_days = events[:, 2].astype(np.int16)
    cuts = _chunks(spans, permutations)
    kernel, squared = compiled("knox").count_pairs, _squared(metres)
    short_lags = np.resize(lags.astype(np.int16), (-(-len(lags) // LAGS_AT_ONCE), LAGS_AT_ONCE))

    def count(dates: Dates, orders: int) -> tuple[Integers, Integers]:
        shape = len(metres), short_lags.size, len(dates) * LANES
        near, close = np.zeros((threads, len(metres) + 16), np.int64), np.zeros((threads, *shape), np.int64)

        def task(worker: int, chunk: int, _: int) -> None:
            outputs = near[worker], close[worker]
            kernel(events, spans, squared, dates, short_lags, cuts[chunk], cuts[chunk + 1], *outputs)

        for_chunks(task, len(cuts) - 1, chunk=1, threads=threads)
        return near.sum(axis=0)[: len(metres)], close.sum(axis=0)[:, : len(lags), :orders]

    batches = [
        count(*batch) for batch in track(_batches(short_days, permutations, seed, threads), "Shuffling dates")
    ]
    both = np.diff(np.concatenate([close for _, close in batches], axis=2), axis=1, prepend=0)
    return BandCounts(batches[0][0], np.diff(_pairs_within(short_days, lags), prepend=0), both)


@dataclass(frozen=True)
class Links:
    """Chains of events, each within a distance and a lag of another.

    Attributes
    ----------
    chain : (events,)
        A number that the events of one chain share.
    roles : (events,)
        1 for a link to a later day, plus 2 for one to an earlier.
    active : (members, 4)
        A row for each event of an active chain under each order of the dates: the order (0 is the true one), the
        event, its chain's size, and 1 for one event of each chain.
    orders : int
    """

    chain: Integers
    roles: NDArray[np.uint8]
    active: Integers
    orders: int


def link_events(
    points: NDArray[np.float64],
    ages: Integers,
    metres: float,
    lag: int,
    permutations: int,
    seed: int,
    threads: int,
) -> Links:
    """Chain finite `points`, whose `ages` are up to `MAX_DAYS`. A chain is active if one age is under `lag`."""
    events, spans = _sort_by_square(points, MAX_DAYS - ages, metres)
    cuts, kernel, given = _chunks(spans, permutations), compiled("knox"), np.empty(len(ages), np.int64)
    given[np.lexsort((events[:, 2], *events[:, :2].T))] = np.lexsort((-ages, *points.T))
    chain, roles, active = np.empty(len(ages), np.int64), np.empty(len(ages), np.uint8), {}
    squared = _squared(np.array([metres], np.float64))[0]

    def link(dates: Dates, done: int, _: int, block: int, __: int) -> None:
        parent, first = np.arange(dates[block].size, dtype=np.int64), done + block * LANES
        sizes, role = np.zeros_like(parent), np.zeros(len(parent), np.uint8)
        for start, stop in itertools.pairwise(cuts):
            kernel.link_pairs(events, spans, squared, dates[block], lag, start, stop, parent, role)
        kernel.size_chains(dates[block], MAX_DAYS - lag + 1, parent, sizes)
        items = np.flatnonzero((sizes >= 2)[parent])
        columns = first + items % LANES, given[items // LANES], sizes[parent[items]], parent[items] == items
        active[first] = np.column_stack(columns)
        if first == 0:
            chain[given], roles[given] = parent[::LANES] // LANES, role[::LANES]

    orders = 0
    for dates, size in _batches(events[:, 2].astype(np.int16), permutations, seed, threads):
        for_chunks(partial(link, dates, orders), len(dates), chunk=1, threads=threads)
        orders += size
    members = np.concatenate([active[first] for first in sorted(active)])
    return Links(chain, roles, members[members[:, 0] < orders], orders)


def _squared(metres: NDArray[np.float64]) -> NDArray[np.float64]:
    """The greatest numbers whose rounded roots are at most `metres`, so that the kernel need take no root."""
    squared = metres.clip(max=1e153) ** 2
    for _ in range(3):
        above = np.nextafter(squared, np.inf)
        squared = np.where(np.sqrt(above) <= metres, above, squared)
    return squared


def _chunks(spans: Integers, permutations: int) -> Integers:
    """Cut the events into runs of about equal work, or refuse too much."""
    work = (spans[:, 1] - spans[:, 0] + spans[:, 3] - spans[:, 2] + 1).cumsum()
    if float(work[-1]) * max(permutations + 1, 32) > MAX_COMPARISONS:
        raise InputError(
            f"{work[-1]:,} nearby pairs under {permutations:,} `permutations` pass the limit of "
            f"{MAX_COMPARISONS:.0e} comparisons. Take one type or a shorter period, or narrow the distance.",
            "over_limit",
        )
    return np.unique([0, *work.searchsorted(np.arange(CHUNK_PAIRS, work[-1], CHUNK_PAIRS)), len(spans)])


def _compress_gaps(days: Integers, longest_lag: int) -> Integers:
    """Shorten the gaps that no band can span, so that a stray date does not overflow 16 bits."""
    if np.ptp(days) <= MAX_DAYS:
        return days - days.min()
    dates, index = np.unique(days, return_inverse=True)
    dates = np.minimum(np.diff(dates, prepend=dates[0]), longest_lag + 1).cumsum()
    if dates[-1] > MAX_DAYS:
        raise InputError(
            f"`times` spans over {MAX_DAYS:,} days. Give dates, or numbers of days.", "over_limit"
        )
    return dates[index]


def _sort_by_square(
    points: NDArray[np.float64], days: Integers, reach: float
) -> tuple[NDArray[np.float64], Integers]:
    """Sort the events (x, y, day) by square, and give each the two spans of later events that can be near.

    Events are sorted within a square too, so the shuffles and p-values are the same in any order of the rows.
    """
    x, y = points[:, 0] - points[:, 0].min(), points[:, 1] - points[:, 1].min()
    side = 1.001 * max(reach, max(x.max(), y.max()) / 2**30) or 1.0
    column, row = (x / side).astype(np.int64), (y / side).astype(np.int64)
    width = column.max() + 2
    squares = row * width + column
    order = squares.argsort()
    events = np.column_stack([points[:, 0], points[:, 1], days]).take(order, axis=0)
    spans = np.empty((len(order), 4), np.int64)
    compiled("knox").arrange(squares[order], width, events, spans)
    return events, spans


def _batches(days: Dates, permutations: int, seed: int, threads: int) -> Iterator[tuple[Dates, int]]:
    """Yield dates in the kernel's layout, and the number of orders that they hold.

    The first order is the true one and the rest are shuffles; or every order, if there are few enough.
    """
    size = int(np.clip(BATCH_DATES // len(days) // LANES * LANES, LANES, MAX_ORDERS))
    if len(days) < 10 and math.factorial(len(days)) <= permutations + 1:
        every = np.array(list(itertools.permutations(days)), np.int16)
        for orders in np.split(every, range(size, len(every), size)):
            padded = np.pad(orders, [(0, -len(orders) % LANES), (0, 0)])
            yield padded.reshape(-1, LANES, len(days)).transpose(0, 2, 1).copy(), len(orders)
        return
    seeds = np.random.default_rng(seed).integers(2**64, size=permutations + 1, dtype=np.uint64)
    for first in range(0, len(seeds), size):
        dates = _shuffled(days, seeds[first : first + size], threads)
        if first == 0:
            dates[0, :, 0] = days
        yield dates, min(size, len(seeds) - first)


def _shuffled(days: Dates, seeds: NDArray[np.uint64], threads: int) -> Dates:
    dates = np.empty((-(-len(seeds) // LANES), len(days), LANES), np.int16)
    dates[len(seeds) // LANES :] = 0

    def task(_: int, start: int, stop: int) -> None:
        compiled("knox").shuffle(days, seeds[start:stop], dates[start // LANES])

    for_chunks(task, len(seeds), chunk=LANES, threads=threads if len(days) > 2048 else 1)
    return dates


def _pairs_within(days: Dates, lags: Integers) -> Integers:
    events = np.bincount(days)
    so_far = events.cumsum()
    later = (so_far[np.minimum(np.arange(len(events)) + lag, len(events) - 1)] - so_far for lag in lags)
    return np.array([events @ others for others in later]) + events @ (events - 1) // 2
