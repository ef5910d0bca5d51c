"""The nearest of a set of centroids, exactly. Twin of ``compiled/centroid.pyx``, which explains it.

Indices in the hot loops are unsigned, which spares Numba's test for a negative index.
"""

import numpy as np
from numpy import uint64 as unsigned
from numpy.typing import NDArray

from fastcrime_ext.jit.options import inlined, kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]

QUAD = 4
LONGEST_LIST = 64
BLOCK = 256
SAME_ROOT = 1 + 1e-15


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
    candidates: Ints,
    table: Ints,
    lists: Ints,
) -> None:
    """Point each cell of `table` at its list in `lists`: a length, then at least four centroids."""
    squares = np.zeros((64, 4), np.int64)
    squares[0, 3] = candidates.shape[1]
    used, top = 0, 1
    while top > 0 and budget > 0:
        top -= 1
        level, column, row, count = squares[top, 0], squares[top, 1], squares[top, 2], squares[top, 3]
        budget -= count
        side = table.shape[0] >> level
        x, y = west + (column + 0.5 * side) * cell, south + (row + 0.5 * side) * cell
        reach = (0.5 * side + 1e-6) * cell + 1e-14 * (abs(x) + abs(y))
        count = _survivors(centroids, candidates[level], count, x, y, reach, manhattan, candidates[level + 1])
        if count > QUAD and side > 1:
            for at in range(4):
                squares[top, 0] = level + 1
                squares[top, 1] = column + (at & 1) * (side >> 1)
                squares[top, 2] = row + (at >> 1) * (side >> 1)
                squares[top, 3] = count
                top += 1
        elif count <= LONGEST_LIST and used + 1 + max(count, QUAD) <= lists.shape[0]:
            for i in range(row, row + side):
                for j in range(column, column + side):
                    table[unsigned(i), unsigned(j)] = used
            lists[used] = count
            for at in range(max(count, QUAD)):
                lists[used + 1 + at] = candidates[level + 1, min(at, count - 1)]
            used += 1 + max(count, QUAD)


@inlined
def _look_up(
    points: Floats,
    centroids: Floats,
    west: float,
    south: float,
    per_cell: float,
    table: Ints,
    lists: Ints,
    manhattan: bool,
    start: int,
    stop: int,
    distance: Floats,
    index: NDArray[np.int64],
) -> int:
    side, missed = table.shape[0], 0
    for query in range(unsigned(start), unsigned(stop)):
        x, y = points[query, 0], points[query, 1]
        column, row = (x - west) * per_cell, (y - south) * per_cell
        first = -1
        if column >= 0 and column < side and row >= 0 and row < side:
            first = table[np.uint32(row), np.uint32(column)]
        if first < 0:
            index[query] = -1
            missed += 1
            continue
        a = _apart(x, y, centroids, lists[unsigned(first + 1)], manhattan)
        b = _apart(x, y, centroids, lists[unsigned(first + 2)], manhattan)
        c = _apart(x, y, centroids, lists[unsigned(first + 3)], manhattan)
        d = _apart(x, y, centroids, lists[unsigned(first + 4)], manhattan)
        least = min(min(a, b), min(c, d))
        near = least * SAME_ROOT
        past_one = a > near
        past_two = past_one & (b > near)
        best = past_one + past_two + (past_two & (c > near))
        doubt = _apart(x, y, centroids, lists[unsigned(first + 1 + best)], manhattan) != least
        for at in range(QUAD, lists[unsigned(first)]):
            apart = _apart(x, y, centroids, lists[unsigned(first + 1 + at)], manhattan)
            doubt |= (apart < least) & (least <= apart * SAME_ROOT)
            if apart < least:
                least, best = apart, at
        distance[query] = _distance(least, manhattan)
        index[query] = -1 if doubt else lists[unsigned(first + 1 + best)]
        missed += doubt
    return missed


@kernel
def look_up(
    points: Floats,
    centroids: Floats,
    west: float,
    south: float,
    cell: float,
    table: Ints,
    lists: Ints,
    manhattan: bool,
    start: int,
    stop: int,
    distance: Floats,
    index: NDArray[np.int64],
) -> int:
    """Answer the points in listed cells. Count the others, with NaN and near ties, and give them index -1."""
    if manhattan:
        return _look_up(
            points, centroids, west, south, 1 / cell, table, lists, True, start, stop, distance, index
        )
    return _look_up(
        points, centroids, west, south, 1 / cell, table, lists, False, start, stop, distance, index
    )


@kernel
def scan(
    points: Floats,
    columns: Floats,
    manhattan: bool,
    start: int,
    stop: int,
    distance: Floats,
    index: NDArray[np.int64],
) -> None:
    """Try every centroid. `columns` holds them by axis; it and `points` have an even number of axes."""
    sums = np.empty(BLOCK)
    for query in range(start, stop):
        least, best = np.inf, 0
        for first in range(0, columns.shape[1], BLOCK):
            count = min(BLOCK, columns.shape[1] - first)
            for at in range(count):
                sums[at] = 0
            for axis in range(0, columns.shape[0], 2):
                x, y = points[query, axis], points[query, axis + 1]
                for at in range(count):
                    row = unsigned(first + at)
                    sums[at] = (
                        sums[at]
                        + _term(x - columns[axis, row], manhattan)
                        + _term(y - columns[axis + 1, row], manhattan)
                    )
            for at in range(count):
                if sums[at] < least:
                    if _distance(sums[at], manhattan) < _distance(least, manhattan):
                        best = first + at
                    least = sums[at]
        distance[query] = _distance(least, manhattan)
        index[query] = best
