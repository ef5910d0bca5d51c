"""Twin of ``compiled/partition.pyx``, which explains the method."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcrime_ext.jit.lanes import (
    lanes_add,
    lanes_all,
    lanes_load,
    lanes_max,
    lanes_min,
    lanes_store,
    local_doubles,
    pointer,
    prefetch,
)
from fastcrime_ext.jit.options import helper, kernel
from fastcrime_ext.jit.space import ONE, THREE, ZERO, extent

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Shorts = NDArray[np.uint16]

MAX_BITS = 12
BLOCK = 512
MAGNIFY = 1e100


class Run(NamedTuple):
    points: Floats
    first: int
    n: int
    n_dims: int
    point_step: int
    axis_step: int


@kernel
def bound_points(points: Floats, box: Floats) -> bool:
    """Write the lowest and highest coordinates of at least one point to `box`; False if there is a NaN."""
    (n, d), flat, result = points.shape, pointer(points), local_doubles()
    unordered = False
    for axis in range(0, d, 4):
        low, high, total = lanes_all(np.inf), lanes_all(-np.inf), lanes_all(0.0)
        for at in range(n - 3):
            here = lanes_load(flat, at * d + axis)
            low, high, total = lanes_min(low, here), lanes_max(high, here), lanes_add(total, here)
        lanes_store(result, 0, low)
        lanes_store(result, 4, high)
        lanes_store(result, 8, total)
        for lane in range(min(4, d - axis)):
            for at in range(max(0, n - 3), n):
                result[lane] = min(points[at, axis + lane], result[lane])
                result[4 + lane] = max(points[at, axis + lane], result[4 + lane])
                result[8 + lane] += points[at, axis + lane]
            box[0, axis + lane], box[1, axis + lane] = result[lane], result[4 + lane]
            unordered |= result[8 + lane] != result[8 + lane]
    return not unordered


@kernel
def _tally(
    run: Run, slices: Floats, ranges: Integers, spread: Shorts, cells: Shorts, counts: Integers
) -> None:
    # A call of its own, which keeps the arrays alive under their pointers.
    table, out_cells, out_counts = pointer(spread), pointer(cells), pointer(counts)
    cells[: run.n] = 0
    for start in range(0, run.n, BLOCK):
        stop = min(start + BLOCK, run.n)
        for axis in range(run.n_dims):
            first, last, low, scale = ranges[axis, 0], ranges[axis, 1], slices[2 * axis], slices[2 * axis + 1]
            for i in range(start, stop if last else start):
                x = run.points[run.first + axis * run.axis_step + i * run.point_step]
                out_cells[i] |= table[first + min(int((x - low) * MAGNIFY * scale), last)]
        for i in range(start, stop):
            out_counts[out_cells[i]] += 1


@kernel
def _count(run: Run, box: Floats, bits: int, cells: Shorts, counts: Integers) -> None:
    d, slices = run.n_dims, local_doubles()
    ranges, spread = np.empty((d + MAX_BITS, 2), np.int64), np.empty((1 << bits) + d, np.uint16)
    halved = ranges[d:, 0]
    for axis in range(d):
        slices[2 * axis], slices[2 * axis + 1] = box[0, axis], (box[1, axis] - box[0, axis]) * MAGNIFY
    for bit in range(bits - 1, -1, -1):
        longest = 0
        for axis in range(1, d):
            if slices[2 * axis + 1] > slices[2 * longest + 1]:
                longest = axis
        halved[bit] = longest
        slices[2 * longest + 1] *= 0.5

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
        slices[2 * axis + 1] = 1 / slices[2 * axis + 1] if last else 0.0

    counts[: 1 << bits] = 0
    _tally(run, slices, ranges, spread, cells, counts)


@kernel
def count_cells(points: Floats, box: Floats, bits: int, cells: Shorts, counts: Integers) -> None:
    """Find each point's cell and count the points of all 2**bits cells. `box` holds the points."""
    n, d = points.shape
    _count(Run(pointer(points), ZERO, n, d, d, ONE), box, bits, cells, counts)


@helper
def _place(
    d: int,
    points: Floats,
    cells: Shorts,
    start: int,
    stop: int,
    offsets: Integers,
    columns: Floats,
    stride: int,
    rows: Integers,
) -> None:
    for row in range(start, stop):
        at = offsets[cells[row]]
        offsets[cells[row]] = at + 1
        rows[at] = row
        for axis in range(d):
            columns[axis * stride + at] = points[row * d + axis]
            prefetch(columns, axis * stride + at + 8)
        prefetch(rows, at + 8)


@kernel
def place_points(
    points: Floats, cells: Shorts, start: int, stop: int, offsets: Integers, columns: Floats, rows: Integers
) -> None:
    """Write each point of the range, and its row number, at its cell's offset, and advance that offset."""
    d, stride = columns.shape
    arguments = (
        pointer(points),
        pointer(cells),
        start,
        stop,
        pointer(offsets),
        pointer(columns),
        stride,
        pointer(rows),
    )
    if d == 3:
        _place(THREE, *arguments)
    else:
        _place(d, *arguments)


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


@helper
def _permute(values: Integers, first: int, targets: Integers, n: int, spare: Integers) -> None:
    for i in range(n):
        spare[targets[i]] = values[first + i]
    for i in range(n):
        values[first + i] = spare[i]


@kernel
def refine(
    columns: Floats,
    rows: Integers,
    depth: Shorts,
    leaf_rows: int,
    start: int,
    end: int,
    cells: Shorts,
    scratch: Integers,
) -> None:
    """Run rounds until every run from `start` to `end`, which are marked, is a leaf or one repeated point."""
    (d, stride), values, marks = columns.shape, pointer(columns), pointer(depth)
    box, offsets = np.empty((2, d)), np.empty((1 << MAX_BITS) + 1, np.int64)
    counts, cell_of, targets, spare = offsets[1:], pointer(cells), pointer(scratch[0]), pointer(scratch[1])
    while start < end:
        stop = start + 1
        while marks[stop] == 0:
            stop += 1
        n, spread_out = stop - start, False
        for axis in range(d if n > leaf_rows else 0):
            box[0, axis], box[1, axis] = extent(values, axis * stride + start, axis * stride + stop)
            spread_out |= box[0, axis] < box[1, axis]
        if not spread_out:
            start = stop
            continue

        bits = THREE
        while bits < MAX_BITS and (leaf_rows << bits) < 8 * n:
            bits += 1
        _count(Run(values, start, n, d, ONE, stride), box, bits, cells, counts)
        total = offsets[0] = 0
        for cell in range(1 << bits):
            counts[cell], total = total, total + counts[cell]
        for i in range(n):
            targets[i] = total = counts[cell_of[i]]
            counts[cell_of[i]] = total + 1
        for axis in range(d):
            _permute(pointer(columns.view(np.int64)), axis * stride + start, targets, n, spare)
        _permute(pointer(rows), start, targets, n, spare)
        mark_splits(offsets, bits, leaf_rows, depth[start:])
