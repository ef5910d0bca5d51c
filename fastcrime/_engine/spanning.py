"""Merge repeated points, find their core distances, and drive Borůvka's rounds."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.arguments import check_dims
from fastcrime._engine.backend import compiled
from fastcrime._engine.fallback import Uncovered
from fastcrime._engine.memory import empty_aligned
from fastcrime._engine.partition import PADDING, partition
from fastcrime._engine.search import kth_distances
from fastcrime._engine.sphere import FAR_CHORD, angle_of, angles_between, to_vectors
from fastcrime._engine.threads import for_chunks
from fastcrime._engine.tree import METRICS, Tree, build_tree

_LEAF_ROWS = 32  # The most that the kernel takes.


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

    def edges_of_rows(self) -> NDArray[np.float64]:
        """Span all the rows: two of them and their distance, for each edge. A repeat hangs from its first row."""
        first = self.first_row[self.point_of]
        repeats = np.flatnonzero(first != np.arange(len(first)))
        edges = np.empty((len(first) - 1, 3))
        between, within = edges[: len(self.ends)], edges[len(self.ends) :]
        between[:, :2], between[:, 2] = self.first_row[self.ends], self.lengths
        within[:, 0], within[:, 1], within[:, 2] = first[repeats], repeats, self.core[self.point_of[repeats]]
        return edges


def spanning_tree(
    points: NDArray[np.float64], metric: str, min_samples: int, alpha: float, threads: int
) -> SpanningTree:
    """Span `points`, an edge being the largest of its ends' core distances and its distance over `alpha`.

    `metric` is one of `METRICS` or, with an `alpha` of 1, "haversine".
    """
    check_dims(points.shape[1], metric)
    if len(points) >= 2**32:
        raise Uncovered("the input has over four billion rows")
    if metric == "haversine":
        return _span_sphere(to_vectors(points, threads), min_samples, threads)
    placed = partition(compiled("partition"), points, 1, threads)
    rows, starts = placed.rows, placed.starts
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
    ends = tree.rows.take(ends)
    # Scaling there and back may round; an edge as long as a core distance must tie with it exactly.
    longer_core = np.maximum(*core.take(ends).T)
    lengths = np.where(lengths > (longer_core * alpha) ** power, lengths ** (1 / power) / alpha, 0)
    return SpanningTree(point_of, first_row, weight, core, ends, np.maximum(lengths, longer_core))


def _span_sphere(vectors: NDArray[np.float64], min_samples: int, threads: int) -> SpanningTree:
    """Chords are in the same order as angles, but say little of those near π, which are measured again."""
    tree = spanning_tree(vectors, "euclidean", min_samples, 1.0, threads)
    core, lengths, distinct = angle_of(tree.core), angle_of(tree.lengths), vectors[tree.first_row]
    far = tree.core > FAR_CHORD
    if far.any():  # The k-th nearest to a point is the k-th farthest from its antipode.
        rows, k = build_tree(vectors, threads, load=compiled), len(vectors) + 1 - min_samples
        core[far] = np.pi - angle_of(kth_distances(rows, "euclidean", k, -distinct[far].T.copy(), threads))
    first, second = tree.ends[far := tree.lengths > FAR_CHORD].T
    lengths[far] = np.max(
        [angles_between(distinct[first], distinct[second]), core[first], core[second]], axis=0
    )
    return replace(tree, core=core, lengths=lengths)


def _boruvka(
    tree: Tree, metric: str, core: NDArray[np.float64], threads: int
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    kernel, n = compiled("spanning"), len(core)
    reach, bounds, lengths = empty_aligned(3, n)
    nearest, sizes, parent, source = empty_aligned(4, n, dtype=np.int64)
    reach[:], bounds[:], nearest[:], sizes[:] = core, np.inf, -1, 1
    core, component = np.append(core, [np.inf] * PADDING), np.arange(float(n + PADDING))
    slot_core, slot_component = np.empty((2, len(tree.links)))
    kernel.summarise(tree.links, core, False, slot_core)
    forest = tree.arrays, METRICS[metric], core, slot_core, component, slot_component

    ends = empty_aligned(n - 1, 2, dtype=np.int64)
    bounds_by_worker: dict[int, NDArray[np.float64]] = {}
    starts = np.append(np.sort(tree.links[tree.links[:, 1] > 0, 0]), n)
    count = n

    def search(worker: int, start: int, stop: int) -> None:
        if worker not in bounds_by_worker:
            bounds_by_worker[worker] = np.empty(count)
        pending = np.empty(4 * tree.height), np.empty(4 * tree.height, np.int64)
        leaves = starts[start : stop + 1]
        kernel.find_edges(*forest, leaves, bounds, bounds_by_worker[worker], *pending, reach, nearest)

    while count > 1:
        kernel.summarise(tree.links, component, True, slot_component)
        largest = sizes[:count].argmax()
        bounds[largest] = 0  # It would cost the most, and the others come to it anyway.
        bounds_by_worker.clear()
        for_chunks(
            search, len(starts) - 1, chunk=max(4, 256 >> max(0, len(tree.columns) - 3)), threads=threads
        )
        by_component = bounds[:count], sizes[:count], parent[:count], source[:count]
        count = kernel.join(largest, reach, nearest, component, *by_component, ends, lengths)
    return ends, lengths[:-1]
