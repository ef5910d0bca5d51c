"""Twin of ``compiled/partition.pyx``, which explains the method."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcrime_ext.jit.lanes import (
    as_integers,
    greater,
    lanes_add,
    lanes_all,
    lanes_load,
    lanes_max,
    lanes_min,
    lanes_store,
    lesser,
    local_doubles,
    local_integers,
    lowest_bit,
    on_stack,
    part,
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

_local_cells, _local_grid = on_stack(np.uint16, 1 << MAX_BITS), on_stack(np.int32, BLOCK)
_local_offsets = on_stack(np.int64, (1 << MAX_BITS) + 1)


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
    (n, d), flat, ends, result = points.shape, pointer(points), pointer(box), local_doubles()
    unordered = False
    for axis in range(0, d, 4):
        low, high, total = lanes_all(np.inf), lanes_all(-np.inf), lanes_all(0.0)
        for at in range(n - 3):
            here = lanes_load(flat, at * d + axis)
            low, high, total = lanes_min(low, here), lanes_max(high, here), lanes_add(total, here)
        lanes_store(result, 0, low)
        lanes_store(result, 4, high)
        lanes_store(result, 8, total)
        for lane in range(lesser(4, d - axis)):
            for at in range(greater(0, n - 3), n):
                x = flat[at * d + axis + lane]
                result[lane], result[4 + lane] = lesser(x, result[lane]), greater(x, result[4 + lane])
                result[8 + lane] += x
            ends[axis + lane], ends[d + axis + lane] = result[lane], result[4 + lane]
            unordered |= result[8 + lane] != result[8 + lane]
    return not unordered


@helper
def _count(run: Run, box: Floats, bits: int, cells: Shorts, counts: Integers) -> None:
    d, side, halved, shift = run.n_dims, local_doubles(), local_integers(), local_integers()
    cell_of, grid, used, start = _local_cells(), _local_grid(), ZERO, ZERO
    for axis in range(d):
        side[axis] = (box[d + axis] - box[axis]) * MAGNIFY
    for step in range(bits):
        longest = ZERO
        for axis in range(d):
            longest = axis if side[axis] > side[longest] else longest
        halved[bits - 1 - step] = longest
        side[longest] *= 0.5

    cell_of[0] = shift[0] = 0
    for axis in range(d):
        for bit in range(bits):
            if halved[bit] == axis:
                for i in range(1 << used):
                    cell_of[(1 << used) + i] = cell_of[i] | (1 << bit)
                used += 1
        shift[axis + 1] = used

    for i in range(1 << bits):
        counts[i] = 0
    while start < run.n:
        size = lesser(BLOCK, run.n - start)
        for i in range(size):
            grid[i] = 0
        for axis in range(d):
            first = run.first + start * run.point_step + axis * run.axis_step
            low, scale, place = box[axis], (1 - 1e-12) / side[axis], shift[axis] & 15
            for i in range(size if shift[axis + 1] > place else 0):
                grid[i] |= np.int32((run.points[first + i * run.point_step] - low) * MAGNIFY * scale) << place
        for i in range(size):
            cells[start + i] = cell = cell_of[grid[i]]
            counts[cell] += 1
        start += size


@kernel
def count_cells(points: Floats, box: Floats, bits: int, cells: Shorts, counts: Integers) -> None:
    """Find each point's cell and count the points of all 2**bits cells. `box` holds the points."""
    n, d = points.shape
    _count(Run(pointer(points), ZERO, n, d, d, ONE), pointer(box), bits, pointer(cells), pointer(counts))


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


@helper
def _mark(starts: Integers, bits: int, leaf_rows: int, depth: Shorts) -> None:
    n_cells = 1 << bits
    base = greater(depth[0], depth[starts[n_cells]])
    for level in range(1, bits + 1):
        cell = half = n_cells >> level
        while cell < n_cells:
            left, middle, right = starts[cell - half], starts[cell], starts[cell + half]
            if right - left > leaf_rows and left < middle < right:
                depth[middle] = base + level
            cell += 2 * half


@kernel
def mark_splits(offsets: Integers, bits: int, leaf_rows: int, depth: Shorts) -> None:
    """Mark the halvings that split more than `leaf_rows` rows. `depth` spans the run and both its ends."""
    _mark(pointer(offsets), bits, leaf_rows, pointer(depth))


@helper
def _permute(values: Integers, sources: NDArray[np.int32], n: int, spare: Integers) -> None:
    for i in range(n):
        spare[i] = values[i]
    for i in range(n):
        values[i] = spare[sources[i]]


@helper
def _next_mark(depth: Shorts, at: int) -> int:
    while True:
        four = np.int64(depth[at]) | np.int64(depth[at + 1]) << 16
        four |= np.int64(depth[at + 2]) << 32 | np.int64(depth[at + 3]) << 48
        if four:
            return at + (lowest_bit(four) >> 4)
        at += 4


@kernel
def refine(
    columns: Floats,
    rows: Integers,
    depth: Shorts,
    leaf_rows: int,
    start: int,
    end: int,
    cells: Shorts,
    sources: NDArray[np.int32],
    spare: Integers,
    starts: Integers,
    boxes: Floats,
) -> int:
    """Run rounds until every run from `start` to `end`, which are marked, is a leaf or one repeated point."""
    (d, stride), values, marks, ends = columns.shape, pointer(columns), pointer(depth), pointer(boxes)
    box, offsets, cell_of, source_of = local_doubles(), _local_offsets(), pointer(cells), pointer(sources)
    counts, boxed, n_leaves = part(offsets, 1, 1 << MAX_BITS), len(boxes) > 0, ZERO
    while start < end:
        stop = _next_mark(marks, start + 1)
        n, spread_out = stop - start, False
        for axis in range(d if boxed | (n > leaf_rows) else 0):
            box[axis], box[d + axis] = extent(values, axis * stride + start, axis * stride + stop)
            spread_out |= box[axis] < box[d + axis]
        if n <= leaf_rows or not spread_out:
            for axis in range(d if boxed else 0):
                at = 2 * (n_leaves * d + axis)
                ends[at], ends[at + 1] = box[axis], box[d + axis]
            pointer(starts)[n_leaves] = start
            start, n_leaves = stop, n_leaves + 1
            continue

        bits = THREE
        while bits < MAX_BITS and (greater(leaf_rows, 4) << bits) < 16 * n:
            bits += 1
        _count(Run(values, start, n, d, ONE, stride), box, bits, cell_of, counts)
        total = offsets[0] = 0
        for cell in range(1 << bits):
            counts[cell], total = total, total + counts[cell]
        for i in range(n):
            total = counts[cell_of[i]]
            counts[cell_of[i]], source_of[total] = total + 1, i
        for axis in range(d):
            _permute(as_integers(part(values, axis * stride + start, n)), source_of, n, pointer(spare))
        _permute(part(pointer(rows), start, n), source_of, n, pointer(spare))
        _mark(offsets, bits, leaf_rows, part(marks, start, n + 1))
    return n_leaves
