"""Put points in spatial order: the first step of building a tree, and of searching one."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.memory import empty_aligned
from fastcrime._engine.threads import for_chunks

MAX_DIMS = 15  # Below the kernels' fixed arrays of 16 coordinates.
MAX_COORDINATE = 1e150  # Squared distances must not overflow.
PADDING = 3  # So that four coordinates can be loaded from any position.

# Conventions that affect speed only:
_PARALLEL_ROWS = 1 << 16  # A longer input is first split by all threads together.
_MAX_TASK_ROWS = 1 << 17  # So is a longer run within it.
_CHUNK_ROWS = 1 << 15  # Short runs are joined into tasks of up to this many rows.
_CELL_ROWS = 1 << 12  # What a parallel round aims to leave in a cell.
_MAX_PARALLEL_BITS = 10  # More cells than this are more places to write to than the cache holds.


class CoordinateRangeError(ValueError):
    """A coordinate is NaN, infinite or too large to square."""


@dataclass(frozen=True)
class Partition:
    """Points in spatial order, in leaves.

    Attributes
    ----------
    columns : (n_dims, n + PADDING) float64
        Coordinates by position.
    rows : (n,) int64
        The row of the input at each position.
    starts : (n_leaves + 1,) int64
        The first position of each leaf, and then n.
    depth : (n + 1,) uint16
        For each gap around the positions, the level of the split there, or 0 inside a leaf.
    boxes : (n_leaves, n_dims, 2) float64
        Each leaf's lowest and highest coordinates, if they were asked for.
    """

    columns: NDArray[np.float64]
    rows: NDArray[np.int64]
    starts: NDArray[np.int64]
    depth: NDArray[np.uint16]
    boxes: NDArray[np.float64]


class _Layout(NamedTuple):
    """The arrays of a `Partition` that its rounds rewrite."""

    columns: NDArray[np.float64]
    rows: NDArray[np.int64]
    depth: NDArray[np.uint16]


def check_range(coordinates: NDArray[np.float64]) -> None:
    """Raise `CoordinateRangeError` unless the kernels can take all of a few `coordinates`."""
    for x in coordinates.ravel().tolist():
        if not abs(x) <= MAX_COORDINATE:
            raise CoordinateRangeError(f"Coordinates must be finite and within ±{MAX_COORDINATE:g}.")


def partition(
    kernel: Any, points: NDArray[np.float64], leaf_rows: int, threads: int, *, boxed: bool = False
) -> Partition:
    """Sort `points` into leaves with `kernel`, a build of the module ``partition``.

    `points` is C-contiguous, with at least one row and 1 to `MAX_DIMS` columns. A leaf holds at most
    `leaf_rows` points, unless they are all equal.
    """
    n, n_dims = points.shape
    columns, rows = empty_aligned(n_dims, n + PADDING), empty_aligned(n, dtype=np.int64)
    depth = empty_aligned(n + 1 + PADDING, dtype=np.uint16)
    columns[:, n:], depth[:], depth[0], depth[n] = 0, 0, 1, 1
    layout = _Layout(columns, rows, depth)

    box = _bounds(kernel, points, threads)
    if n > _PARALLEL_ROWS:
        tasks = _split_in_parallel(kernel, points, box, leaf_rows, threads, layout)
    else:
        columns[:, :n], rows[:], tasks = points.T, np.arange(n), [(0, n)]

    room = min(tasks[0][1] - tasks[0][0], _MAX_TASK_ROWS)  # A longer task is one repeated point.
    scratch: dict[int, tuple[NDArray[Any], ...]] = {}
    leaves: dict[int, tuple[NDArray[Any], NDArray[Any]]] = {}

    def refine(worker: int, task: int, _: int) -> None:
        if worker not in scratch:
            spare = np.empty(room, np.uint16), np.empty(room, np.int32), np.empty(room, np.int64)
            scratch[worker] = *spare, np.empty(room, np.int64), np.empty((boxed * room, n_dims, 2))
        n_leaves = kernel.refine(*layout, leaf_rows, *tasks[task], *scratch[worker])
        starts, boxes = scratch[worker][-2:]
        leaves[tasks[task][0]] = starts[:n_leaves].copy(), boxes[:n_leaves].copy()

    for_chunks(refine, len(tasks), chunk=1, threads=threads)
    starts, boxes = zip(*(leaves[start] for start in sorted(leaves)), strict=True)
    all_boxes = np.concatenate(boxes, out=empty_aligned(sum(map(len, boxes)), n_dims, 2))
    return Partition(columns, rows, np.concatenate([*starts, [n]]), depth[: n + 1], all_boxes)


def _split_in_parallel(
    kernel: Any,
    points: NDArray[np.float64],
    box: NDArray[np.float64],
    leaf_rows: int,
    threads: int,
    layout: _Layout,
) -> list[tuple[int, int]]:
    """Fill `layout`, and split it until every long run is one repeated point. Return the runs as tasks."""
    long, joined = [(0, len(points))], min(len(points) // (8 * threads), _CHUNK_ROWS)
    tasks: list[tuple[int, int]] = []
    while long:
        start, stop = long.pop()
        earlier = None  # Set for a run that an earlier round has already moved.
        if stop - start < len(layout.rows):
            points, earlier = layout.columns[:, start:stop].T.copy(), layout.rows[start:stop].copy()
            box = _bounds(kernel, points, threads)
        edges = _sort_by_cell(kernel, points, box, leaf_rows, threads, start, layout)
        if earlier is not None:
            layout.rows[start:stop] = earlier[layout.rows[start:stop]]
        for a, b in pairwise(edges):
            if b - a > _MAX_TASK_ROWS and np.ptp(layout.columns[:, a:b], axis=1).any():
                long.append((a, b))
            elif tasks and tasks[-1][1] == a and b - tasks[-1][0] <= joined:
                tasks[-1] = tasks[-1][0], b
            else:
                tasks.append((a, b))
    # The longest first, so that the threads end together.
    return sorted(tasks, key=lambda task: task[0] - task[1])


def _bounds(kernel: Any, points: NDArray[np.float64], threads: int) -> NDArray[np.float64]:
    chunk = 2 * _PARALLEL_ROWS
    boxes = np.empty((-(-len(points) // chunk), 2, points.shape[1]))

    def measure(_: int, start: int, stop: int) -> None:
        box = boxes[start // chunk]
        if not kernel.bound_points(points[start:stop], box):
            box[:] = np.nan
        check_range(box)

    for_chunks(measure, len(points), chunk=chunk, threads=threads)
    return boxes[0] if len(boxes) == 1 else np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])


def _sort_by_cell(
    kernel: Any,
    points: NDArray[np.float64],
    box: NDArray[np.float64],
    leaf_rows: int,
    threads: int,
    first: int,
    layout: _Layout,
) -> list[int]:
    """Write `points` into `layout` from position `first`, and return the edges of the runs that they form."""
    n = len(points)
    bits = min((n // _CELL_ROWS).bit_length(), _MAX_PARALLEL_BITS) if (box[0] < box[1]).any() else 0
    chunk = min(max(-(-n // (2 * threads)), _CHUNK_ROWS // 2), 1 << 20)
    cells, counts = empty_aligned(n, dtype=np.uint16), np.empty((-(-n // chunk), 1 << bits), np.int64)

    def count(_: int, start: int, stop: int) -> None:
        kernel.count_cells(points[start:stop], box, bits, cells[start:stop], counts[start // chunk])

    for_chunks(count, n, chunk=chunk, threads=threads)
    offsets = np.concatenate([[0], counts.sum(axis=0).cumsum()])
    targets = first + offsets[:-1] + counts.cumsum(axis=0) - counts

    def place(_: int, start: int, stop: int) -> None:
        kernel.place_points(points, cells, start, stop, targets[start // chunk], layout.columns, layout.rows)

    for_chunks(place, n, chunk=chunk, threads=threads)
    kernel.mark_splits(offsets, bits, leaf_rows, layout.depth[first : first + n + 1])
    edges = first + offsets
    return sorted(set(edges[layout.depth[edges] > 0].tolist()))
