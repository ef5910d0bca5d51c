"""Drive the neighbour search: order the queries, share them out, and give each thread its scratch space."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.backend import compiled, kernels
from fastcrime._engine.partition import check_range, partition
from fastcrime._engine.threads import for_chunks
from fastcrime._engine.tree import METRICS, Tree

_QUERY_LEAF_ROWS = 16
_NO_TALLIES = np.empty(0, np.int64), np.empty((0, 2), np.int64)


@dataclass(frozen=True)
class Voters:
    """The class of each of a tree's rows, as codes below `n_classes`."""

    tree: Tree
    labels: NDArray[np.int32]
    n_classes: int

    @cached_property
    def tallies(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Where each slot's (class, count) pairs start, and the pairs: a stack votes in one step a class."""
        first, size = self.tree.links.T
        slots = np.flatnonzero(size < 0)
        sizes = -size[slots]
        positions = np.arange(sizes.sum()) + np.repeat(first[slots] - (sizes.cumsum() - sizes), sizes)
        keys = np.repeat(slots, sizes) * self.n_classes + self.labels[self.tree.rows[positions]]
        keys, counts = np.unique(keys, return_counts=True)
        starts = np.searchsorted(keys // self.n_classes, np.arange(len(size) + 1))
        return starts, np.column_stack([keys % self.n_classes, counts])


def list_neighbors(
    tree: Tree,
    metric: str,
    k: int,
    queries: NDArray[np.float64] | None,
    threads: int,
    *,
    distances: bool = True,
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Find the distances (if wanted) and rows of the `k` nearest; with no `queries`, of each row's others."""
    n = len(tree.rows if queries is None else queries)
    outputs = np.empty((n if distances else 0, k)), np.empty((n, k), np.int64)
    _search(kernels("search").list_neighbors, tree, metric, k, queries, threads, lambda: outputs)
    return outputs


def kth_distances(
    tree: Tree, metric: str, k: int, queries: NDArray[np.float64], threads: int
) -> NDArray[np.float64]:
    """Find the distance to the `k`-th nearest row, for `queries` that are already in spatial order."""
    radii = np.empty(len(queries))
    _search(
        compiled("search").kth_distances, tree, metric, k, queries, threads, lambda: (radii,), ordered=True
    )
    return radii


def count_votes(
    voters: Voters,
    metric: str,
    k: int,
    queries: NDArray[np.float64] | None,
    threads: int,
    *,
    by_distance: bool,
    all_ties: bool,
    shares: bool,
) -> NDArray[Any]:
    """Find each query's winning class, or with `shares` each class's share of its votes."""
    n, n_classes = len(voters.labels if queries is None else queries), voters.n_classes
    outputs = np.zeros((n if shares else 0, n_classes)), np.empty(n, np.int64)
    ballot = voters.labels, by_distance, *(voters.tallies if all_ties else _NO_TALLIES)

    def arguments() -> tuple[Any, ...]:
        return *ballot, np.zeros(n_classes), np.empty(n_classes + 1, np.int32), *outputs

    _search(kernels("search").count_votes, voters.tree, metric, k, queries, threads, arguments)
    return outputs[0] if shares else outputs[1]


def _search(
    kernel: Callable[..., int],
    tree: Tree,
    metric: str,
    k: int,
    queries: NDArray[np.float64] | None,
    threads: int,
    arguments: Callable[[], tuple[Any, ...]],
    *,
    ordered: bool = False,
) -> None:
    skip_own = queries is None
    if queries is None:
        queries, order = tree.points(), tree.rows
    elif ordered:
        order = np.arange(len(queries), dtype=np.int64)
    elif len(queries) <= _QUERY_LEAF_ROWS:
        check_range(queries)
        order = np.arange(len(queries), dtype=np.int64)
    else:
        order, _ = partition(kernels("partition"), queries, _QUERY_LEAF_ROWS, threads)
    inputs = tree.arrays, METRICS[metric], k, queries, order, skip_own

    def task(_: int, start: int, stop: int) -> None:
        room = 8 * k + 3 * tree.height + 500
        while start < stop:
            scratch = np.empty((7, room)), np.empty((3, room), np.int64)
            start = kernel(*inputs, start, stop, *scratch, *arguments())
            room *= 4

    # A query costs about k, doubled for each further dimension, until it is a scan of all the rows.
    cost = min((k + 10) << max(0, len(tree.columns) - 3), len(tree.rows))
    for_chunks(task, len(order), chunk=max(1, min(4096, 100_000 // cost)), threads=threads)
