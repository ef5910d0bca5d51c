"""From a spanning tree to HDBSCAN's clusters: condense, select, label."""

from dataclasses import dataclass
from math import fsum

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.backend import compiled
from fastcrime._engine.memory import empty_aligned
from fastcrime._engine.spanning import SpanningTree


@dataclass(frozen=True)
class Hierarchy:
    """The condensed tree. Children come before parents, so the root is last. A density is 1 / distance.

    `last_cluster` and `exit_density` give the last cluster that holds each distinct point, and until when.
    The other arrays have one entry a cluster.
    """

    last_cluster: NDArray[np.int64]
    exit_density: NDArray[np.float64]
    parent: NDArray[np.int64]
    size: NDArray[np.int64]
    birth: NDArray[np.float64]
    death: NDArray[np.float64]
    stability: NDArray[np.float64]


def condense(tree: SpanningTree, min_cluster_size: int) -> Hierarchy:
    """Find the clusters of at least `min_cluster_size` rows at every density."""
    n, (ends, density) = len(tree.weight), _sorted_edges(tree)
    min_size = min(min_cluster_size, len(tree.point_of))  # The root is a cluster, however small.
    max_clusters = 2 * (len(tree.point_of) // min_size)
    by_point = empty_aligned(n, 4, dtype=np.int64), empty_aligned(n, dtype=np.int64), empty_aligned(n)
    integers, floats = np.empty((3, max_clusters), np.int64), np.empty((3, max_clusters))
    count = compiled("condense").condense(ends, density, min_size, tree.weight, *by_point, integers, floats)
    return Hierarchy(*by_point[1:], *integers[:2, :count], *floats[:, :count])


def _sorted_edges(tree: SpanningTree) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Give the edges' ends and densities, the densest first. A repeated point has a loop, at its core distance."""
    repeated = np.flatnonzero(tree.weight > 1)
    lengths = np.abs(np.concatenate([tree.lengths, tree.core[repeated]]))  # -0.0 would sort last.
    n = len(lengths)
    order = empty_aligned(n, dtype=np.int64)
    compiled("condense").sort_edges(lengths.view(np.uint64), empty_aligned(2, n, dtype=np.uint64), order)
    ends = np.concatenate([tree.ends, np.column_stack([repeated, repeated])]).take(order, axis=0)
    with np.errstate(divide="ignore", over="ignore"):
        return ends, 1 / lengths.take(order)


def choose(
    hierarchy: Hierarchy, method: str, max_size: int | None, epsilon: float, allow_root: bool
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Choose clusters by `method`, "eom" or "leaf". Also give the stability that each counts for under it."""
    if method == "eom":
        chosen, stability = _excess_of_mass(hierarchy, max_size, allow_root)
    else:
        chosen, stability = _leaves(hierarchy), hierarchy.stability
    return _merge_within(hierarchy, chosen, epsilon, allow_root) if epsilon else chosen, stability


def _excess_of_mass(
    hierarchy: Hierarchy, max_size: int | None, allow_root: bool
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Choose the clusters of greatest total stability, and give that total within each cluster."""
    root = len(hierarchy.parent) - 1
    sizes = hierarchy.size.copy()
    # A chosen root labels only the rows that last until it splits.
    sizes[root] = sizes[hierarchy.parent == root].sum()
    allowed = sizes <= (np.inf if max_size is None else max_size)
    allowed[root] &= allow_root

    below: list[list[float]] = [[] for _ in range(root + 1)]
    chosen, totals = [], []
    for cluster, (parent, own, fits) in enumerate(
        zip(hierarchy.parent.tolist(), hierarchy.stability.tolist(), allowed.tolist(), strict=True)
    ):
        children = fsum(below[cluster])  # Exact, so the order of tied children cannot matter.
        chosen.append(fits and own >= children)
        totals.append(own if chosen[-1] else children)
        below[parent].append(totals[-1])
    return _topmost(hierarchy, np.array(chosen)) == np.arange(root + 1), np.array(totals)


def _leaves(hierarchy: Hierarchy) -> NDArray[np.bool_]:
    """Choose the clusters that never split, other than the root."""
    chosen = np.ones(len(hierarchy.parent), bool)
    chosen[hierarchy.parent] = False  # The root's parent, -1, is the root.
    return chosen


def _merge_within(
    hierarchy: Hierarchy, chosen: NDArray[np.bool_], epsilon: float, allow_root: bool
) -> NDArray[np.bool_]:
    """Replace each chosen cluster that split off below the distance `epsilon` by an ancestor that did not."""
    root, parents = len(chosen) - 1, hierarchy.parent.tolist()
    with np.errstate(divide="ignore"):
        split_at = 1 / hierarchy.birth
    target = list(range(root + 1))
    for cluster in range(root - 1, -1, -1):
        parent = parents[cluster]
        if parent != root or allow_root:
            target[cluster] = parent if split_at[parent] > epsilon else target[parent]
    early = chosen & (split_at < epsilon)
    merged = chosen & ~early
    merged[np.array(target)[early]] = True
    return _topmost(hierarchy, merged) == np.arange(
        root + 1
    )  # One that split off at `epsilon` may lie in another.


def memberships(
    hierarchy: Hierarchy, chosen: NDArray[np.bool_], epsilon: float
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Give each point its chosen cluster, or -1, and the strength of its membership."""
    cluster = _topmost(hierarchy, chosen)[hierarchy.last_cluster]
    if chosen[-1]:
        cluster[hierarchy.exit_density < (1 / epsilon if epsilon else hierarchy.death[-1])] = -1
    peak = hierarchy.death[cluster]
    strength = np.divide(
        hierarchy.exit_density, peak, out=np.ones(len(peak)), where=hierarchy.exit_density < peak
    )
    strength[cluster < 0] = 0
    return cluster, strength


def _topmost(hierarchy: Hierarchy, chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
    """For each cluster, the highest chosen one among itself and its ancestors, or -1."""
    top, parents = np.where(chosen, np.arange(len(chosen)), -1).tolist(), hierarchy.parent.tolist()
    for cluster in range(len(top) - 2, -1, -1):
        top[cluster] = max(top[cluster], top[parents[cluster]])
    return np.array(top, np.int64)
