"""Drive the silhouette's sums: merge repeats, and group the points that have the same clusters near them."""

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats
from fastcrime._engine.backend import compiled
from fastcrime._engine.distinct import merge_rows
from fastcrime._engine.fallback import Uncovered
from fastcrime._engine.partition import MAX_DIMS, check_range, partition
from fastcrime._engine.sphere import to_vectors
from fastcrime._engine.threads import for_steps
from fastcrime._engine.tree import METRICS

_GROUP = 8  # Points measured together, as in the kernel.
_STEP_VALUES = 1 << 22  # The most coordinates that the groups of a call read, unless one does; a convention.
_MAX_TASKS = 32  # Each has a sum for every point.
_MAX_EUCLIDEAN_DIMS = 64  # Measured: beyond it, scikit-learn's matrix products catch up, unless rows repeat.
_CENTROID_ERROR = 1e-9  # Relative: the most that adding up ten million coordinates can round by.


def silhouettes(rows: Floats, labels: NDArray[np.integer], metric: str, threads: int) -> Floats:
    """Give each finite row's silhouette, under one of `METRICS` or "haversine".

    `labels` number two or more clusters from 0, without a gap.
    """
    merged = merge_rows(np.ascontiguousarray(np.column_stack([rows, labels])))
    points, labels = rows.take(merged.first_row, axis=0), labels.take(merged.first_row).astype(np.int64)
    n_dims = rows.shape[1]
    too_wide = metric == "euclidean" and n_dims * (len(points) / len(rows)) ** 2 > _MAX_EUCLIDEAN_DIMS
    if too_wide or (metric == "haversine" and n_dims != 2):
        raise Uncovered(f"the input has {n_dims} dimensions")
    if metric == "haversine":
        points = to_vectors(points, threads)
    check_range(largest := np.abs(points).max(keepdims=True))
    order = np.arange(len(points))
    if points.shape[1] <= MAX_DIMS:
        order = partition(compiled("partition"), points, _GROUP, threads).rows
    order = order[labels[order].argsort(kind="stable")]
    points, labels = points.take(order, axis=0), labels[order]
    weights = np.bincount(merged.point_of)[order].astype(float)

    slack = _CENTROID_ERROR * points.shape[1] * largest.item()
    inside, outside = _distances(points, labels, weights, slack, metric, threads)
    others = np.bincount(labels, weights)[labels] - 1
    inside /= np.maximum(others, 1)
    larger = np.maximum(inside, outside)
    found = np.zeros(len(points))  # Also for a row that is alone in its cluster, by convention.
    found[order] = np.divide(outside - inside, larger, out=found.copy(), where=(others > 0) & (larger > 0))
    return found.take(merged.point_of)


def _distances(
    points: Floats, labels: NDArray[np.int64], weights: Floats, slack: float, metric: str, threads: int
) -> tuple[Floats, Floats]:
    """For `points` sorted by label, the sum of the distances in their cluster and the least mean to another."""
    n, sizes = len(points), np.bincount(labels, weights)
    starts = np.searchsorted(labels, np.arange(len(sizes) + 1))
    centroids = np.add.reduceat(points * weights[:, None], starts[:-1]) / sizes[:, None]
    on_sphere = metric == "haversine"
    space = slack, METRICS["euclidean" if on_sphere else metric], on_sphere
    clusters = points, weights, labels, starts, sizes, centroids

    # The groups are dealt out in turn to tasks that do not depend on the threads, so neither does any sum's order.
    firsts = np.flatnonzero((np.arange(n) - starts[labels]) % _GROUP == 0)
    batch = max(1, _STEP_VALUES // points.size)
    n_tasks = min(-(-len(firsts) // batch), _MAX_TASKS)
    length = -(-len(firsts) // n_tasks)
    inside, outside = np.zeros((n_tasks, n)), np.empty(n)
    kernel = compiled("distance_sums").cluster_distances

    def step(_: int, start: int, stop: int) -> int:
        task, done = divmod(start, length)
        scratch = np.empty(_GROUP * (points.shape[1] + len(sizes)))
        kernel(*clusters, *space, firsts[task::n_tasks][done : done + batch], scratch, inside[task], outside)
        return min(start + batch, stop)

    for_steps(step, n_tasks * length, chunk=length, threads=threads)
    return inside.sum(axis=0), outside
