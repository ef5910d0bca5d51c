"""The nearest of a set of centroids, exactly. Twin of ``compiled/centroid.pyx``, which explains it.

Indices in the hot loops are unsigned, which spares Numba's test for a negative index.
"""

from typing import Any

import numpy as np
from numpy import uint64 as unsigned
from numpy.typing import NDArray

from fastcrime_ext.jit.lanes import (
    lanes_abs,
    lanes_add,
    lanes_all,
    lanes_at_most,
    lanes_first,
    lanes_least,
    lanes_load,
    lanes_min,
    lanes_mul,
    lanes_store,
    lanes_sub,
    lowest_bit,
    on_stack,
    pointer,
    prefetch,
)
from fastcrime_ext.jit.options import helper, inlined, kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]

QUAD = 4
LENGTH_BITS = 4
DEALT_LEVEL = 3
BATCH = 512
AHEAD = 32
GROUP = 16
SAME_ROOT = 1 + 1e-15
UNDERFLOW = 1e-150

local_entries, local_sums = on_stack(np.int32, BATCH + AHEAD), on_stack(np.float64, QUAD << LENGTH_BITS)


@inlined
def _term(difference: float, manhattan: bool) -> float:
    return abs(difference) if manhattan else difference * difference


@inlined
def _apart(x: float, y: float, centroids: Floats, centroid: int, manhattan: bool) -> float:
    row = np.uint32(centroid)
    return _term(x - centroids[row, 0], manhattan) + _term(y - centroids[row, 1], manhattan)


@inlined
def _distance(apart: float, manhattan: bool) -> float:
    return apart if manhattan else np.sqrt(apart)


@inlined
def _survivors(
    centroids: Floats,
    candidates: Ints,
    count: int,
    x: float,
    y: float,
    reach: float,
    manhattan: bool,
    kept: Ints,
) -> int:
    least, leader = np.inf, 0
    for at in range(count):
        apart = _apart(x, y, centroids, candidates[at], manhattan)
        if apart < least:
            least, leader = apart, candidates[at]
    leader_x, leader_y = centroids[leader, 0], centroids[leader, 1]
    slack = 1e-300 + 1e-12 * (
        _term(abs(x - leader_x) + reach, manhattan) + _term(abs(y - leader_y) + reach, manhattan)
    )
    n_kept = 0
    for at in range(count):
        other = np.uint32(candidates[at])
        corner_x = x + (reach if centroids[other, 0] > leader_x else -reach)
        corner_y = y + (reach if centroids[other, 1] > leader_y else -reach)
        kept[unsigned(n_kept)] = other
        apart = _apart(corner_x, corner_y, centroids, other, manhattan)
        n_kept += (
            apart <= _term(corner_x - leader_x, manhattan) + _term(corner_y - leader_y, manhattan) + slack
        )
    return n_kept


@kernel
def build_lists(
    centroids: Floats,
    west: float,
    south: float,
    cell: float,
    manhattan: bool,
    budget: int,
    part: int,
    parts: int,
    candidates: Ints,
    table: Ints,
    lists: Ints,
    quads: Floats,
) -> None:
    """Give each cell of `table` its candidates: their first row in `lists`, above LENGTH_BITS of further rows."""
    squares = np.zeros((64, 4), np.int64)
    squares[0, 3] = candidates.shape[1]
    top, used = 1, lists.shape[0] // parts * part
    end, dealt_side = used + lists.shape[0] // parts, max(1, table.shape[0] >> DEALT_LEVEL)
    while top > 0:
        top -= 1
        level, column, row, count = squares[top, 0], squares[top, 1], squares[top, 2], squares[top, 3]
        side = table.shape[0] >> level
        if side == dealt_side and row // side % parts != part:
            continue
        budget -= count
        x, y = west + (column + 0.5 * side) * cell, south + (row + 0.5 * side) * cell
        reach = (0.5 * side + 1e-6) * cell + 1e-14 * (abs(x) + abs(y))
        count = _survivors(centroids, candidates[level], count, x, y, reach, manhattan, candidates[level + 1])
        if side > dealt_side or (count > QUAD and side > 1 and budget > 0):
            for at in range(4):
                squares[top, 0] = level + 1
                squares[top, 1] = column + (at & 1) * (side >> 1)
                squares[top, 2] = row + (at >> 1) * (side >> 1)
                squares[top, 3] = count
                top += 1
            continue
        first, length = -1, (count + QUAD - 1) // QUAD
        if length <= 1 << LENGTH_BITS and used + length <= end:
            first = used << LENGTH_BITS | length - 1
            for at in range(length * QUAD):
                centroid, i, j = candidates[level + 1, min(at, count - 1)], used + at // QUAD, at % QUAD
                lists[i, j] = centroid
                quads[i, j] = centroids[centroid, 0] if at < count else np.inf
                quads[i, QUAD + j] = centroids[centroid, 1]
            used += length
        for i in range(row, row + side):
            for j in range(column, column + side):
                table[unsigned(i), unsigned(j)] = first


@helper
def _terms(x: Any, block: Any, at: int, manhattan: bool) -> Any:
    difference = lanes_sub(x, lanes_load(block, at))
    return lanes_abs(difference) if manhattan else lanes_mul(difference, difference)


@helper
def _sums(x: float, y: float, quads: Any, row: int, manhattan: bool) -> Any:
    at = 2 * QUAD * row
    return lanes_add(
        _terms(lanes_all(x), quads, at, manhattan), _terms(lanes_all(y), quads, at + QUAD, manhattan)
    )


@helper
def _best_of_list(
    x: float, y: float, quads: Any, row: int, more: int, manhattan: bool, sums: Any
) -> tuple[float, int]:
    lowest = first = _sums(x, y, quads, row, manhattan)
    for at in range(more):
        further = _sums(x, y, quads, row + 1 + at, manhattan)
        lanes_store(sums, QUAD * (1 + at), further)
        lowest = lanes_min(lowest, further)
    lowest = lanes_least(lowest)
    least, near = _distance(lanes_first(lowest), manhattan), lanes_mul(lowest, lanes_all(SAME_ROOT))
    close = lanes_at_most(first, near)
    for at in range(more):
        close |= lanes_at_most(lanes_load(sums, QUAD * (1 + at)), near) << QUAD * (1 + at)
    if close & (close - 1):
        lanes_store(sums, 0, first)
        while _distance(sums[lowest_bit(close)], manhattan) != least:
            close &= close - 1
    return least, lowest_bit(close)


@helper
def _entry(table: Any, cell: int, quads: Any) -> int:
    entry = -1 if cell < 0 else table[cell]
    prefetch(quads, 2 * QUAD * (entry >> LENGTH_BITS))
    return entry


@helper
def _look_up(
    points: Any,
    west: float,
    south: float,
    per_cell: float,
    table: Any,
    side: int,
    lists: Any,
    quads: Any,
    manhattan: bool,
    size: int,
    distance: Any,
    index: Any,
) -> int:
    entries, sums, missed = local_entries(), local_sums(), 0
    for query in range(size):
        column, row = (points[2 * query] - west) * per_cell, (points[2 * query + 1] - south) * per_cell
        inside = (column >= 0) & (column < side) & (row >= 0) & (row < side)
        entries[query] = np.int32(row if inside else 0.0) * side + np.int32(column if inside else -1.0)
    for query in range(AHEAD):
        entries[size + query] = -1
        entries[query] = _entry(table, entries[query], quads)
    for query in range(size):
        prefetch(points, 2 * (query + BATCH))
        entries[query + AHEAD] = _entry(table, entries[query + AHEAD], quads)
        x, y, entry = points[2 * query], points[2 * query + 1], entries[query]
        if entry < 0:
            index[query] = -1
            missed += 1
            continue
        first, more = entry >> LENGTH_BITS, entry & (1 << LENGTH_BITS) - 1
        distance[query], best = _best_of_list(x, y, quads, first, more, manhattan, sums)
        index[query] = lists[QUAD * first + best]
    return missed


@kernel
def look_up(
    points: Floats,
    west: float,
    south: float,
    cell: float,
    table: Ints,
    lists: Ints,
    quads: Floats,
    manhattan: bool,
    start: int,
    stop: int,
    distance: Floats,
    index: NDArray[np.int64],
) -> int:
    """Answer the points in listed cells. Count the others, NaN included, and give them index -1."""
    tree, missed = (west, south, 1 / cell, pointer(table), len(table), pointer(lists), pointer(quads)), 0
    for first in range(start, stop, BATCH):
        answers = pointer(distance[first:]), pointer(index[first:])
        missed += _look_up(pointer(points[first:]), *tree, manhattan, min(BATCH, stop - first), *answers)
    return missed


@helper
def _within(values: Any, start: int, stop: int, largest: float) -> bool:
    usable = 0
    for at in range(start, stop):
        usable += abs(values[at]) <= largest
    return usable == stop - start


@helper
def _sum_groups(
    points: Any,
    query: int,
    axes: int,
    block: Any,
    skipped: int,
    n_groups: int,
    manhattan: bool,
    sums: Any,
    lows: Any,
) -> float:
    lowest = lanes_all(np.inf)
    for group in range(n_groups):
        x, at = lanes_all(points[query * axes]), (skipped + group) * axes * GROUP
        a, b = _terms(x, block, at, manhattan), _terms(x, block, at + 4, manhattan)
        c, d = _terms(x, block, at + 8, manhattan), _terms(x, block, at + 12, manhattan)
        for axis in range(1, axes):
            x, at = lanes_all(points[query * axes + axis]), at + GROUP
            a = lanes_add(a, _terms(x, block, at, manhattan))
            b = lanes_add(b, _terms(x, block, at + 4, manhattan))
            c = lanes_add(c, _terms(x, block, at + 8, manhattan))
            d = lanes_add(d, _terms(x, block, at + 12, manhattan))
        lanes_store(sums, GROUP * group, a)
        lanes_store(sums, GROUP * group + 4, b)
        lanes_store(sums, GROUP * group + 8, c)
        lanes_store(sums, GROUP * group + 12, d)
        low = lanes_min(lanes_min(a, b), lanes_min(c, d))
        lanes_store(lows, 4 * group, low)
        lowest = lanes_min(lowest, low)
    return lanes_first(lanes_least(lowest))


@helper
def _first_at(
    lowest: float, sums: Any, lows: Any, rows: Any, skipped: int, n_groups: int, manhattan: bool
) -> int:
    near, best = lanes_all(lowest * SAME_ROOT), 2**31
    for group in range(n_groups):
        if lanes_at_most(lanes_load(lows, 4 * group), near):
            close = 0
            for at in range(0, GROUP, 4):
                close |= lanes_at_most(lanes_load(sums, GROUP * group + at), near) << at
            while close:
                at = GROUP * group + lowest_bit(close)
                if sums[at] == lowest or _distance(sums[at], manhattan) == _distance(lowest, manhattan):
                    best = min(rows[GROUP * skipped + at], best)
                close &= close - 1
    return best


@helper
def _slab(x: float, west: float, per_slab: float, slabs: int) -> int:
    return int(min(max((x - west) * per_slab, 0.0), slabs - 1.0))


@helper
def _pack(
    centroids: Any, count: int, axes: int, slabs: int, rows: Any, starts: Any, block: Any
) -> tuple[float, float]:
    west, east, per_slab = centroids[0], centroids[0], 0.0
    if slabs == 1:
        for row in range(count):
            rows[row] = row
    else:
        for row in range(count):
            west, east = min(centroids[row * axes], west), max(centroids[row * axes], east)
        per_slab = slabs / (east - west + UNDERFLOW)
        for slab in range(slabs + 1):
            starts[slab] = 0
        for row in range(count):
            starts[_slab(centroids[row * axes], west, per_slab, slabs)] += 1
        for slab in range(slabs):
            starts[slab + 1] += starts[slab]
        for row in range(count):
            slab = _slab(centroids[row * axes], west, per_slab, slabs)
            starts[slab] -= 1
            rows[starts[slab]] = row
    for at in range((count + GROUP - 1) // GROUP * GROUP):
        rows[at] = rows[min(at, count - 1)]
        for axis in range(axes):
            block[(at // GROUP * axes + axis) * GROUP + at % GROUP] = centroids[rows[at] * axes + axis]
    return west, per_slab


@kernel
def scan(
    points: Floats,
    centroids: Floats,
    manhattan: bool,
    largest: float,
    slabs: int,
    start: int,
    stop: int,
    scratch: Floats,
    places: Ints,
    distance: Floats,
    index: NDArray[np.int64],
) -> bool:
    """Try the centroids, a block at a time. Return False if a coordinate is NaN or beyond `largest`."""
    (m, axes), size = centroids.shape, places.shape[1] - 1
    sums, lows, block = pointer(scratch), pointer(scratch[size:]), pointer(scratch[2 * size :])
    given, rows, starts = pointer(points), pointer(places[0]), pointer(places[1])
    if not _within(given, start * axes, stop * axes, largest) & _within(
        pointer(centroids), 0, m * axes, largest
    ):
        return False
    for first in range(0, m, size):
        count = min(size, m - first)
        west, per_slab = _pack(pointer(centroids[first:]), count, axes, slabs, rows, starts, block)
        for query in range(start, stop):
            low, high = 0, (count + GROUP - 1) // GROUP
            if slabs > 1:
                x = given[query * axes]
                low = min(starts[_slab(x, west, per_slab, slabs)] // GROUP, high - 1)
                lowest = _sum_groups(given, query, axes, block, low, np.int64(1), manhattan, sums, lows)
                reach = _distance(lowest, manhattan) * (1 + 1e-12) + UNDERFLOW
                low = starts[_slab(x - reach, west, per_slab, slabs)] // GROUP
                high = (starts[_slab(x + reach, west, per_slab, slabs) + 1] + GROUP - 1) // GROUP
            lowest = _sum_groups(given, query, axes, block, low, high - low, manhattan, sums, lows)
            if first == 0 or _distance(lowest, manhattan) < distance[query]:
                distance[query] = _distance(lowest, manhattan)
                index[query] = first + _first_at(lowest, sums, lows, rows, low, high - low, manhattan)
    return True
