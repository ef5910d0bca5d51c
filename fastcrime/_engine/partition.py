"""Put rows in spatial order: the first step of building a tree, and of searching one."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.threads import for_chunks

MAX_DIMS = 15
MAX_COORDINATE = 1e150  # Squared distances must not overflow.

_SHARED_ROWS = 1 << 17  # A longer run is split by all threads together; a shorter one by one thread.
_SHARED_BITS = 12
_TASK_ROWS = 1 << 15


class CoordinateRangeError(ValueError):
    """A coordinate is NaN, infinite or too large to square."""


def check_range(coordinates: NDArray[np.float64]) -> None:
    """Raise `CoordinateRangeError` unless the kernels can take all of a few `coordinates`."""
    if not all(abs(x) <= MAX_COORDINATE for x in coordinates.ravel().tolist()):
        raise CoordinateRangeError(f"Coordinates must be finite and within ±{MAX_COORDINATE:g}.")


def partition(
    kernel: Any, points: NDArray[np.float64], leaf_rows: int, threads: int
) -> tuple[NDArray[np.int64], NDArray[np.uint16]]:
    """Sort the rows of `points` into leaves with `kernel`, a build of the module ``partition``.

    `points` is C-contiguous, with at least one row and 1 to `MAX_DIMS` columns. Returns the rows in order
    and, for each of the n + 1 gaps around them, the depth of the split there (0 inside a leaf). A leaf holds
    at most `leaf_rows` rows, unless they are all one point.
    """
    n = len(points)
    rows = np.arange(n, dtype=np.int64)
    depth = np.zeros(n + 1, np.uint16)
    depth[0] = depth[n] = 1

    box = _bounds(kernel, points, rows, threads)
    edges = [0, n]
    runs = [(0, n)] if n > _SHARED_ROWS else []
    while runs:
        start, stop = runs.pop()
        if stop - start < n:
            box = _bounds(kernel, points, rows[start:stop], threads)
        if (box[0] < box[1]).any():
            offsets = _sort_by_cell(kernel, points, rows[start:stop], box, threads)
            kernel.mark_splits(offsets, _SHARED_BITS, leaf_rows, depth[start : stop + 1])
            marked = np.unique(start + offsets[depth[start + offsets] > 0]).tolist()
            runs += [(a, b) for a, b in pairwise(marked) if b - a > _SHARED_ROWS]
            edges += marked

    tasks = [0]
    for edge in sorted(edges):
        if edge - tasks[-1] >= _TASK_ROWS or tasks[-1] < edge == n:
            tasks.append(edge)

    def refine(_: int, task: int, __: int) -> None:
        start, stop = tasks[task : task + 2]
        cells, placed = np.empty(stop - start, np.uint16), np.empty(stop - start, np.int64)
        kernel.refine(points, leaf_rows, rows[start:stop], depth[start : stop + 1], cells, placed)

    for_chunks(refine, len(tasks) - 1, chunk=1, threads=threads)
    return rows, depth


def _bounds(
    kernel: Any, points: NDArray[np.float64], rows: NDArray[np.int64], threads: int
) -> NDArray[np.float64]:
    boxes = np.empty((-(-len(rows) // _SHARED_ROWS), 2, points.shape[1]))

    def measure(_: int, start: int, stop: int) -> None:
        box = boxes[start // _SHARED_ROWS]
        if not kernel.bound_rows(points, rows[start:stop], box):
            box[:] = np.nan
        check_range(box)

    for_chunks(measure, len(rows), chunk=_SHARED_ROWS, threads=threads)
    return boxes[0] if len(boxes) == 1 else np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])


def _sort_by_cell(
    kernel: Any, points: NDArray[np.float64], rows: NDArray[np.int64], box: NDArray[np.float64], threads: int
) -> NDArray[np.int64]:
    """Sort `rows` in place, and return where each cell starts."""
    chunk = _SHARED_ROWS // 2
    cells, unsorted = np.empty(len(rows), np.uint16), np.empty_like(rows)
    counts = np.empty((-(-len(rows) // chunk), 1 << _SHARED_BITS), np.int64)

    def count(_: int, start: int, stop: int) -> None:
        unsorted[start:stop] = rows[start:stop]
        kernel.count_cells(
            points, rows[start:stop], box, _SHARED_BITS, cells[start:stop], counts[start // chunk]
        )

    for_chunks(count, len(rows), chunk=chunk, threads=threads)
    offsets = np.concatenate([[0], counts.sum(axis=0).cumsum()])
    targets = offsets[:-1] + counts.cumsum(axis=0) - counts

    def place(_: int, start: int, stop: int) -> None:
        kernel.place_rows(unsorted[start:stop], cells[start:stop], targets[start // chunk], rows)

    for_chunks(place, len(rows), chunk=chunk, threads=threads)
    return offsets
