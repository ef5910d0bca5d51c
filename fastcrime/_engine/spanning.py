"""Merge repeated points, find their core distances, and drive Borůvka's rounds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.backend import compiled
from fastcrime._engine.partition import PADDING, partition
from fastcrime._engine.search import kth_distances
from fastcrime._engine.threads import for_chunks
from fastcrime._engine.tree import METRICS, Tree, build_tree

_LEAF_ROWS = 32  # A convention, for speed only.


@dataclass(frozen=True)
class SpanningTree:
    """A minimum spanning tree of the distinct points under mutual reachability.

    Attributes
    ----------
    point_of : (n_rows,) int64
        The distinct point of each row. Points are numbered by where they are, whatever the order of the rows.
    first_row, weight : (n_points,) int64
        Each point's first row, and how many it has.
    core : (n_points,) float64
        The distance to the `min_samples`-th nearest row, its own rows included.
    ends : (n_points - 1, 2) int64
    lengths : (n_points - 1,) float64
    """

    point_of: NDArray[np.int64]
    first_row: NDArray[np.int64]
    weight: NDArray[np.int64]
    core: NDArray[np.float64]
    ends: NDArray[np.int64]
    lengths: NDArray[np.float64]


def spanning_tree(
    points: NDArray[np.float64], metric: str, min_samples: int, alpha: float, threads: int
) -> SpanningTree:
    """Span `points`, an edge being the largest of its ends' core distances and its distance over `alpha`."""
    placed = partition(compiled("partition"), points, 1, threads)
    rows, starts = placed.rows, placed.starts()
    weight, first_row = np.diff(starts), rows[starts[:-1]]
    point_of = np.empty(len(rows), np.int64)
    point_of[rows] = np.repeat(np.arange(len(weight)), weight)

    distinct = points.take(first_row, axis=0)
    core = kth_distances(
        build_tree(points, threads, load=compiled), metric, min_samples, distinct.T.copy(), threads
    )

    tree = build_tree(distinct, threads, leaf_rows=_LEAF_ROWS, load=compiled)
    power = 2 if metric == "euclidean" else 1
    ends, lengths = _boruvka(tree, metric, (core[tree.rows] * alpha) ** power, threads)
    ends = tree.rows[ends]
    # Scaling there and back may round; an edge as long as a core distance must tie with it exactly.
    longer_core = np.maximum(core[ends[:, 0]], core[ends[:, 1]])
    lengths = np.where(lengths > (longer_core * alpha) ** power, lengths ** (1 / power) / alpha, 0)
    return SpanningTree(point_of, first_row, weight, core, ends, np.maximum(lengths, longer_core))


def _boruvka(
    tree: Tree, metric: str, core: NDArray[np.float64], threads: int
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    kernel, n = compiled("spanning"), len(core)
    reach, nearest = core.copy(), np.full(n, -1, np.int64)
    core, component = np.append(core, [np.inf] * PADDING), np.arange(float(n + PADDING))
    slot_core, slot_component = np.empty((2, len(tree.links)))
    kernel.summarise(tree.links, core, False, slot_core)
    forest = tree.arrays, METRICS[metric], core, slot_core, component, slot_component

    ends, lengths = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    bounds, scratch = np.full(n, np.inf), np.empty((2, n), np.int64)
    bounds_by_worker: dict[int, NDArray[np.float64]] = {}
    count, largest = n, 0

    def search(worker: int, start: int, stop: int) -> None:
        if worker not in bounds_by_worker:
            bounds_by_worker[worker] = bounds[:count].copy()
        pending = np.empty(4 * tree.height), np.empty(4 * tree.height, np.int64)
        kernel.find_edges(*forest, start, stop, bounds_by_worker[worker], *pending, reach, nearest)

    while count > 1:
        kernel.summarise(tree.links, component, True, slot_component)
        bounds[largest] = 0  # It would cost the most, and the others come to it anyway.
        bounds_by_worker.clear()
        for_chunks(search, n, chunk=max(64, 8192 >> max(0, len(tree.columns) - 3)), threads=threads)
        by_component = bounds[:count], *scratch[:, :count]
        count, largest = kernel.join(largest, reach, nearest, component, *by_component, ends, lengths)
    return ends, lengths
