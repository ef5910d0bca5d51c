"""Driver of the nearest-centroid kernels.

Many points on a plane go through a quadtree of candidate lists. What that does not answer goes through the
neighbour tree, or a scan where a tree would not pay; among many columns, a matrix product spares most of the
scan. All give the same answer, so the thresholds that choose among them are conventions that
affect speed only.
"""

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats
from fastcrime._engine.backend import kernels
from fastcrime._engine.blas import serial_blas
from fastcrime._engine.distinct import merge_rows
from fastcrime._engine.memory import empty_aligned
from fastcrime._engine.partition import MAX_COORDINATE
from fastcrime._engine.search import list_neighbors
from fastcrime._engine.threads import for_chunks
from fastcrime._engine.tree import build_tree
from fastcrime.errors import InputError

Nearest = tuple[Floats, NDArray[np.int64]]

MIN_QUADTREE_POINTS = 8192
MIN_POINTS_PER_CENTROID = 8
MAX_LEVELS = 10  # 1,024 by 1,024 cells: a table of 4 MB.
MAX_QUADS = 1 << 21
CELLS_PER_CENTROID = 128
QUADS_PER_CENTROID = 16  # Beside one for each cell. Cells that find no room are left to the search.
MIN_PARALLEL_LEVELS = 8
MAX_BUILD_THREADS = 8  # The kernel shares eight rows of squares among the threads.
MAX_TREE_DIMS = 10
MAX_SLAB_CENTROIDS = 4096  # Centroids on a plane for which a scan by slabs beats a tree.
MIN_PRODUCT_DIMS, MIN_PRODUCT_CENTROIDS, MIN_PRODUCT_POINTS = 24, 128, 512
MAX_PRODUCT_NORM = 1e15  # Its square fits single precision.
GROUP = 16  # As in the kernel.
BLOCK_VALUES = 2048  # Centroids are scanned in blocks that fill half of a 32 KB L1 cache.


def nearest(points: Floats, centroids: Floats, *, manhattan: bool, threads: int) -> Nearest:
    """Find each point's nearest centroid. Both arrays are C-ordered; their values are checked here."""
    enough = max(MIN_QUADTREE_POINTS, MIN_POINTS_PER_CENTROID * len(centroids))
    if points.shape[1] > 2 or len(points) < enough:
        return _by_search(points, centroids, manhattan, threads)
    return _by_quadtree(_on_plane(points), _on_plane(centroids), manhattan, threads)


def check_coordinates(values: Floats, name: str) -> None:
    """Refuse NaN, infinity and values whose squares overflow."""
    if not -MAX_COORDINATE <= values.min() <= values.max() <= MAX_COORDINATE:
        bad = values[~(np.abs(values) <= MAX_COORDINATE)][0]
        raise InputError(
            f"`{name}` holds {'NaN' if np.isnan(bad) else bad}. Leave out the rows whose coordinates are "
            f"NaN, infinite or beyond {MAX_COORDINATE:g}."
        )


def _on_plane(values: Floats) -> Floats:
    """Give a line a second axis of zeros, which changes no distance."""
    plane = np.column_stack([values, np.zeros(len(values))]) if values.shape[1] == 1 else values.view()
    plane.flags.writeable = False  # As some inputs are, so that Numba compiles for one kind only.
    return plane


def _by_quadtree(points: Floats, centroids: Floats, manhattan: bool, threads: int) -> Nearest:
    check_coordinates(centroids, "centroids")
    distinct = merge_rows(centroids).first_row
    lists = _build_quadtree(points, centroids, distinct, manhattan, threads)
    distance, index = np.empty(len(points)), np.empty(len(points), np.int64)
    look_up, missed = kernels("centroid").look_up, []

    def task(_: int, start: int, stop: int) -> None:
        if look_up(points, *lists, manhattan, start, stop, distance, index):
            missed.append(start + np.flatnonzero(index[start:stop] < 0))

    # Threads that first write to one huge page of the results wait for each other, so chunks are long.
    chunk = min(max(-(-len(points) // (4 * threads)), 1 << 15), 1 << 18)
    for_chunks(task, len(points), chunk=chunk, threads=threads)
    if missed:
        rows = np.concatenate(missed)
        distance[rows], found = _by_search(points[rows], centroids.take(distinct, 0), manhattan, threads)
        index[rows] = distinct[found]
    return distance, index


def _build_quadtree(
    points: Floats, centroids: Floats, distinct: NDArray[np.int64], manhattan: bool, threads: int
) -> tuple[float, float, float, NDArray[np.int32], NDArray[np.int32], Floats]:
    """Give the west and south edges of the table, the width of a cell, the table, its lists and their quads."""
    # The square is laid over the bulk of a sample. What it misses, NaN included, takes the other route.
    sample = np.sort(points[:: len(points) // 1024], axis=0)
    check_coordinates(sample, "points")
    low, high = sample[4], sample[-5]
    width = 1.25 * float((high - low).max()) or 1e-9 * (1 + float(np.abs(low).max()))
    west, south = ((low + high) / 2 - width / 2).tolist()
    levels = min(MAX_LEVELS, int(min(len(points) // 4, CELLS_PER_CENTROID * len(distinct))).bit_length() // 2)
    frame = west, south, max(width / 2**levels, 1e-300)

    table = np.empty((2**levels, 2**levels), np.int32)
    lists = np.empty((min(table.size + QUADS_PER_CENTROID * len(distinct), MAX_QUADS), 4), np.int32)
    quads = empty_aligned(len(lists), 8)
    build, budget = kernels("centroid").build_lists, min(32 * len(points), 1 << 26)
    parts = min(threads, MAX_BUILD_THREADS) if levels >= MIN_PARALLEL_LEVELS else 1

    def task(_: int, part: int, __: int) -> None:
        candidates = np.empty((levels + 2, len(distinct)), np.int32)
        candidates[0] = distinct
        build(centroids, *frame, manhattan, budget, part, parts, candidates, table, lists, quads)

    for_chunks(task, parts, chunk=1, threads=threads)
    return *frame, table, lists, quads


def _by_search(points: Floats, centroids: Floats, manhattan: bool, threads: int) -> Nearest:
    (n, axes), m = points.shape, len(centroids)
    if axes >= MIN_PRODUCT_DIMS and m >= MIN_PRODUCT_CENTROIDS and n >= MIN_PRODUCT_POINTS and not manhattan:
        return _by_product(points, centroids, threads)
    by_slabs = axes <= 2 and m <= MAX_SLAB_CENTROIDS and n <= MIN_POINTS_PER_CENTROID * MAX_SLAB_CENTROIDS
    # A tree prunes once there are many centroids for the axes, and pays once there are many queries.
    if by_slabs or axes > MAX_TREE_DIMS or max(n - 128, 0) * (m - 512 - 8 * 2**axes) < 1 << 18:
        return _by_scan(points, centroids, manhattan, threads)
    check_coordinates(centroids, "centroids")
    check_coordinates(points, "points")
    metric = "manhattan" if manhattan else "euclidean"
    distances, rows = list_neighbors(build_tree(centroids, threads), metric, 1, points, threads)
    return distances[:, 0], rows[:, 0]


def _by_product(points: Floats, centroids: Floats, threads: int) -> Nearest:
    """Rank the centroids in single precision, and scan for the points whose first two are too close to call."""
    check_coordinates(centroids, "centroids")
    (n, axes), centre = points.shape, centroids.mean(axis=0)
    about = centroids - centre
    squares = np.einsum("ij,ij->i", about, about)
    if (radius := np.sqrt(squares.max())) > MAX_PRODUCT_NORM:
        return _by_scan(points, centroids, False, threads)
    factors = np.vstack([-2 * about.T, squares], dtype=np.float32)
    distance, index, sure = np.empty(n), np.empty(n, np.int64), np.empty(n, bool)

    def task(_: int, start: int, stop: int) -> None:
        terms, each = np.ones((stop - start, axes + 1), np.float32), np.arange(stop - start)
        with np.errstate(all="ignore"):  # The scan reports bad coordinates.
            moved = np.subtract(points[start:stop], centre, out=terms[:, :-1])
            span = np.sqrt(np.einsum("ij,ij->i", moved, moved)) + radius
            scores = terms @ factors
            best = index[start:stop] = scores.argmin(axis=1)
            first, scores[each, best] = scores[each, best], np.inf
            lead = scores[each, scores.argmin(axis=1)] - first
            # A score is off by under (axes + 8) * 2**-24 * span**2, underflow apart. Twice that is allowed for each.
            sure[start:stop] = (lead > (axes + 8) * (2.0**-22 * span**2 + 1e-30)) & (span < MAX_PRODUCT_NORM)
            gaps = np.square(points[start:stop] - centroids.take(best, axis=0))
            distance[start:stop] = np.sqrt(gaps.cumsum(axis=1, out=gaps)[:, -1])  # In the scan's order.

    with serial_blas():
        for_chunks(task, n, chunk=max(16, (1 << 18) // (len(centroids) + 4 * axes)), threads=threads)
    if len(rows := np.flatnonzero(~sure)):
        distance[rows], index[rows] = _by_scan(points[rows], centroids, False, threads)
    return distance, index


def _by_scan(points: Floats, centroids: Floats, manhattan: bool, threads: int) -> Nearest:
    (n, axes), scan = points.shape, kernels("centroid").scan
    distance, index = np.empty(n), np.empty(n, np.int64)
    if by_slabs := axes <= 2 and n >= 32 and len(centroids) > 128:
        groups = -(-min(len(centroids), MAX_SLAB_CENTROIDS) // GROUP)
    else:
        groups = 1 + BLOCK_VALUES // (GROUP * axes)
    settings = manhattan, MAX_COORDINATE, 4 * groups if by_slabs else 1

    def task(_: int, start: int, stop: int) -> None:
        scratch, places = np.empty(groups * GROUP * (axes + 2)), np.empty((2, groups * GROUP + 1), np.int32)
        if not scan(points, centroids, *settings, start, stop, scratch, places, distance, index):
            check_coordinates(centroids, "centroids")
            check_coordinates(points, "points")

    # A point's cost; below 3 << 20 in all, the work is over before a thread starts.
    cost = 256 + (512 + centroids.size // 8 if by_slabs else centroids.size)
    if n * cost < 3 << 20:
        task(0, 0, n)
    else:
        for_chunks(task, n, chunk=128 + (1 << 20) // cost, threads=threads)
    return distance, index
