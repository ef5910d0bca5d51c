"""Driver of the nearest-centroid kernels.

Many points on a plane go through a table of short lists. Whatever that does not answer goes through the
neighbour tree, or a plain scan where a tree would not pay. All three give the same answer.
"""

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.backend import kernels
from fastcrime._engine.search import list_neighbors
from fastcrime._engine.threads import for_chunks
from fastcrime._engine.tree import build_tree
from fastcrime.errors import InputError

Floats = NDArray[np.float64]
Nearest = tuple[Floats, NDArray[np.int64]]

LARGEST_COORDINATE = 1e150  # Its square is still finite.
LEAST_LISTED_POINTS = 2048
POINTS_PER_LISTED_CENTROID = 8
MOST_LEVELS = 10
MOST_TREE_AXES = 10


def nearest(points: Floats, centroids: Floats, *, manhattan: bool, threads: int) -> Nearest:
    """Find each point's nearest centroid. Both arrays are C-ordered; their values are checked here."""
    check_coordinates(centroids, "centroids")
    enough = max(LEAST_LISTED_POINTS, POINTS_PER_LISTED_CENTROID * len(centroids))
    if points.shape[1] > 2 or len(points) < enough:
        return _by_search(points, centroids, manhattan, threads)
    return _by_lists(_even_axes(points), _even_axes(centroids), manhattan, threads)


def check_coordinates(values: Floats, name: str) -> None:
    """Refuse NaN, infinity and values whose squares overflow."""
    if not -LARGEST_COORDINATE < values.min() <= values.max() < LARGEST_COORDINATE:
        bad = values[~(np.abs(values) < LARGEST_COORDINATE)][0]
        raise InputError(
            f"{name} holds {'NaN' if np.isnan(bad) else bad}. Leave out the rows whose coordinates are "
            f"NaN, infinite or beyond {LARGEST_COORDINATE:g}."
        )


def _by_lists(points: Floats, centroids: Floats, manhattan: bool, threads: int) -> Nearest:
    # The square is laid over the bulk of a sample. What it misses, NaN included, takes the other route.
    sample = np.sort(points[:: len(points) // 1024], axis=0)
    check_coordinates(sample, "points")
    low, high = sample[4], sample[-5]
    width = 1.25 * float((high - low).max()) or 1e-9 * (1 + float(np.abs(low).max()))
    west, south = ((low + high) / 2 - width / 2).tolist()
    levels = min(MOST_LEVELS, int(min(len(points) // 4, 512 * len(centroids))).bit_length() // 2)
    cell = max(width / 2**levels, 1e-300)

    distinct = np.sort(np.unique(centroids.view(np.complex128)[:, 0], return_index=True)[1])
    candidates = np.empty((levels + 2, len(distinct)), np.int32)
    candidates[0] = distinct
    table = np.full((2**levels, 2**levels), -1, np.int32)
    lists = np.empty(16 * table.size, np.int32)
    kernel = kernels("centroid")
    budget = min(32 * len(points), 1 << 26)
    kernel.build_lists(centroids, west, south, cell, manhattan, budget, candidates, table, lists)

    distance, index = np.empty(len(points)), np.empty(len(points), np.int64)
    missed = []

    def task(_: int, start: int, stop: int) -> None:
        if kernel.look_up(
            points, centroids, west, south, cell, table, lists, manhattan, start, stop, distance, index
        ):
            missed.append(start + np.flatnonzero(index[start:stop] < 0))

    for_chunks(task, len(points), chunk=1 << 17, threads=threads)
    if missed:
        rows = np.concatenate(missed)
        distance[rows], found = _by_search(points[rows], centroids[distinct], manhattan, threads)
        index[rows] = distinct[found]
    return distance, index


def _by_search(points: Floats, centroids: Floats, manhattan: bool, threads: int) -> Nearest:
    check_coordinates(points, "points")
    (n, axes), m = points.shape, len(centroids)
    # A tree prunes once there are many centroids for the axes, and pays once there are many queries.
    if axes <= MOST_TREE_AXES and m > 64 + 2**axes and n > 32 and n * m > 1 << 18:
        metric = "manhattan" if manhattan else "euclidean"
        distances, rows = list_neighbors(build_tree(centroids, threads), metric, 1, points, threads)
        return distances[:, 0], rows[:, 0]
    points, columns = _even_axes(points), np.ascontiguousarray(_even_axes(centroids).T)
    distance, index = np.empty(len(points)), np.empty(len(points), np.int64)
    scan = kernels("centroid").scan
    for_chunks(
        lambda _, start, stop: scan(points, columns, manhattan, start, stop, distance, index),
        len(points),
        chunk=1 + (1 << 21) // (columns.size + 16),
        threads=threads,
    )
    return distance, index


def _even_axes(values: Floats) -> Floats:
    """Add an axis of zeros, which changes no distance, where the kernels need one to make a pair."""
    return np.column_stack([values, np.zeros(len(values))]) if values.shape[1] % 2 else values
