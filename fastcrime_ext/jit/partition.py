"""Twin of ``compiled/partition.pyx``, which explains the method."""

import numpy as np
from numpy.typing import NDArray

from fastcrime_ext.jit.lanes import pointer, prefetch
from fastcrime_ext.jit.options import helper, inlined, kernel

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Shorts = NDArray[np.uint16]

MAX_BITS = 12
MAGNIFY = 1e100


@kernel
def bound_rows(points: Floats, rows: Integers, box: Floats) -> bool:
    """Write the lowest and highest coordinates of at least one row to `box`; False if there is a NaN."""
    d, flat = points.shape[1], pointer(points)
    unordered = False
    # Three axes a pass, which stay in registers; the last axis stands in for missing ones.
    for a in range(0, d, 3):
        b, c = min(a + 1, d - 1), min(a + 2, d - 1)
        low_a = low_b = low_c = np.inf
        high_a = high_b = high_c = -np.inf
        for i in range(len(rows)):
            prefetch(flat, rows[min(i + 32, len(rows) - 1)] * d + 1)
            x, y, z = flat[rows[i] * d + a], flat[rows[i] * d + b], flat[rows[i] * d + c]
            low_a, low_b, low_c = _lower(x, low_a), _lower(y, low_b), _lower(z, low_c)
            high_a, high_b, high_c = _higher(x, high_a), _higher(y, high_b), _higher(z, high_c)
            unordered |= (x != x) | (y != y) | (z != z)
        box[0, a], box[0, b], box[0, c] = low_a, low_b, low_c
        box[1, a], box[1, b], box[1, c] = high_a, high_b, high_c
    return not unordered


@helper
def _lower(a: float, b: float) -> float:
    return a if a < b else b


@helper
def _higher(a: float, b: float) -> float:
    return a if a > b else b


@inlined
def _tally(
    d: int,
    points: Floats,
    rows: Integers,
    slices: Floats,
    ranges: Integers,
    spread: Shorts,
    cells: Shorts,
    counts: Integers,
) -> None:
    flat, low_and_scale, first_and_last = pointer(points), pointer(slices), pointer(ranges)
    table = pointer(spread)
    for i in range(len(rows)):
        cell = 0
        for axis in range(d):
            offset = (flat[rows[i] * d + axis] - low_and_scale[2 * axis]) * MAGNIFY
            piece = min(int(offset * low_and_scale[2 * axis + 1]), first_and_last[2 * axis + 1])
            cell |= table[first_and_last[2 * axis] + piece]
        cells[i] = cell
        counts[cell] += 1


@kernel
def count_cells(
    points: Floats, rows: Integers, box: Floats, bits: int, cells: Shorts, counts: Integers
) -> None:
    """Find each row's cell and count the rows of all 2**bits cells. `box` holds the rows and is no point."""
    d = points.shape[1]
    slices, ranges = np.empty((d, 2)), np.empty((d + MAX_BITS, 2), np.int64)
    spread, halved = np.empty((1 << bits) + d, np.uint16), ranges[d:, 0]
    for axis in range(d):
        slices[axis, 0], slices[axis, 1] = box[0, axis], (box[1, axis] - box[0, axis]) * MAGNIFY
    for bit in range(bits - 1, -1, -1):
        longest = 0
        for axis in range(1, d):
            if slices[axis, 1] > slices[longest, 1]:
                longest = axis
        halved[bit] = longest
        slices[longest, 1] *= 0.5

    used = 0
    for axis in range(d):
        spread[used] = last = 0
        for bit in range(bits):
            if halved[bit] == axis:
                for i in range(last + 1):
                    spread[used + last + 1 + i] = spread[used + i] | (1 << bit)
                last = 2 * last + 1
        ranges[axis, 0], ranges[axis, 1] = used, last
        used += last + 1
        slices[axis, 1] = 1 / slices[axis, 1] if last else 0.0

    counts[: 1 << bits] = 0
    if d == 2:
        _tally(2, points, rows, slices, ranges, spread, cells, counts)
    elif d == 3:
        _tally(3, points, rows, slices, ranges, spread, cells, counts)
    else:
        _tally(d, points, rows, slices, ranges, spread, cells, counts)


@kernel
def place_rows(rows: Integers, cells: Shorts, offsets: Integers, placed: Integers) -> None:
    """Write each row at its cell's offset, and advance that offset."""
    target = pointer(placed)
    for i in range(len(rows)):
        at = offsets[cells[i]]
        offsets[cells[i]] = at + 1
        target[at] = rows[i]


@kernel
def mark_splits(offsets: Integers, bits: int, leaf_rows: int, depth: Shorts) -> None:
    """Mark the halvings that split more than `leaf_rows` rows. `depth` spans the run and both its ends."""
    n_cells, starts = 1 << bits, pointer(offsets)
    base = max(depth[0], depth[starts[n_cells]])
    for level in range(1, bits + 1):
        cell = half = n_cells >> level
        while cell < n_cells:
            left, middle, right = starts[cell - half], starts[cell], starts[cell + half]
            if right - left > leaf_rows and left < middle < right:
                depth[middle] = base + level
            cell += 2 * half


@kernel
def refine(
    points: Floats, leaf_rows: int, rows: Integers, depth: Shorts, cells: Shorts, placed: Integers
) -> None:
    """Run rounds until every run is a leaf or a stack. Both ends of `depth` are marked, and only read."""
    d, marks = points.shape[1], pointer(depth)
    box, offsets = np.empty((2, d)), np.empty((1 << MAX_BITS) + 1, np.int64)
    counts = offsets[1:]
    start = 0
    while start < len(rows):
        stop = start + 1
        while marks[stop] == 0:
            stop += 1
        if stop - start <= leaf_rows:
            start = stop
            continue
        run = rows[start:stop]
        bound_rows(points, run, box)
        spread_out = False
        for axis in range(d):
            spread_out |= box[0, axis] < box[1, axis]
        if not spread_out:
            start = stop
            continue

        bits = 3
        while bits < MAX_BITS and (leaf_rows << bits) < 8 * len(run):
            bits += 1
        count_cells(points, run, box, bits, cells, counts)
        total = offsets[0] = 0
        for cell in range(1 << bits):
            counts[cell], total = total, total + counts[cell]
        place_rows(run, cells, counts, placed)
        for i in range(len(run)):
            run[i] = placed[i]
        mark_splits(offsets, bits, leaf_rows, depth[start:])
