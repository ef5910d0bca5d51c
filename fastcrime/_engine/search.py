"""Drive the neighbour search: order the queries, share them out, and give each thread its scratch space."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.backend import compiled, kernels
from fastcrime._engine.memory import empty_aligned
from fastcrime._engine.partition import check_range, partition
from fastcrime._engine.threads import for_chunks
from fastcrime._engine.tree import METRICS, Tree

# The queries' columns and rows in spatial order, and whether they are the tree's own.
_Placed = tuple[NDArray[np.float64], NDArray[np.int64], bool]

TIES = ("shared", "first", "all")

_QUERY_LEAF_ROWS = 48  # Queries are put in spatial order down to groups of this size; a convention.
_FEW_ROWS = [np.arange(n, dtype=np.int64) for n in range(_QUERY_LEAF_ROWS + 1)]
_NO_TALLIES = np.empty(0, np.int64), np.empty(0, np.int64)


class Positions(Protocol):
    """Where a tree keeps the rows, and which slots are repeated points, both as in `Tree`."""

    @property
    def rows(self) -> NDArray[np.int64]: ...

    @property
    def links(self) -> NDArray[np.int64]: ...


AnyTree = TypeVar("AnyTree", bound=Positions)


class Found(NamedTuple):
    """Some queries' neighbourhoods, as the kernels of the module ``neighborhoods`` describe them."""

    query_rows: NDArray[np.int64]
    spans: NDArray[np.int64]
    distances: NDArray[np.float64]
    groups: NDArray[np.int64]


@dataclass(frozen=True)
class Voters(Generic[AnyTree]):
    """The class at each of a tree's positions, as codes below `n_classes`. Neighbours share a cache line."""

    tree: AnyTree
    classes: NDArray[np.int32]
    n_classes: int

    @classmethod
    def of_rows(cls, tree: AnyTree, labels: NDArray[np.integer], n_classes: int, threads: int) -> Self:
        """Place the `labels` of the rows that `tree` was built from."""
        classes = empty_aligned(len(labels), dtype=np.int32)

        def place(_: int, start: int, stop: int) -> None:
            classes[start:stop] = labels.take(tree.rows[start:stop])

        for_chunks(place, len(labels), chunk=1 << 16, threads=threads)
        return cls(tree, classes, n_classes)

    def labels(self) -> NDArray[np.int32]:
        """Rebuild the rows' labels."""
        labels = np.empty_like(self.classes)
        labels[self.tree.rows] = self.classes
        return labels

    def ballot(self, k: int, *, by_distance: bool, ties: str) -> Callable[[], tuple[Any, ...]]:
        """Prepare a vote. Each call of the result gives a voting kernel's arguments, with scratch space of its own."""
        rules = (
            self.classes,
            by_distance,
            ties == "shared",
            *(_NO_TALLIES if ties == "first" else self.tallies),
        )
        return lambda: (*rules, np.zeros(self.n_classes), np.empty(max(k, self.n_classes) + 1, np.int32))

    @cached_property
    def tallies(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Where each slot's (class, count) pairs start, and the pairs, so that a repeated point votes by class."""
        first, size = self.tree.links.T
        slots = np.flatnonzero(size < 0)
        sizes = -size[slots]
        positions = np.arange(sizes.sum()) + np.repeat(first[slots] - (sizes.cumsum() - sizes), sizes)
        keys = np.repeat(slots, sizes) * self.n_classes + self.classes[positions]
        keys, counts = np.unique(keys, return_counts=True)
        starts = np.searchsorted(keys // self.n_classes, np.arange(len(size) + 1))
        return starts, np.column_stack([keys % self.n_classes, counts]).ravel()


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
    placed = _in_order(tree, queries, threads)
    _search(kernels("search").list_neighbors, tree, metric, k, placed, threads, lambda: outputs)
    return outputs


def kth_distances(
    tree: Tree, metric: str, k: int, columns: NDArray[np.float64], threads: int
) -> NDArray[np.float64]:
    """Find the distance to the `k`-th nearest row, for queries in spatial order with a row of `columns` an axis."""
    n = columns.shape[1]
    radii = np.empty(n)
    placed = columns, np.arange(n, dtype=np.int64), False
    _search(compiled("search").kth_distances, tree, metric, k, placed, threads, lambda: (radii,))
    return radii


def find_neighborhoods(
    tree: Tree,
    metric: str,
    k: int,
    queries: NDArray[np.float64] | None,
    threads: int,
    read: Callable[[Found], None],
) -> None:
    """Give `read` all that is within each query's `k`-th distance; with no `queries`, each row's (k + 1)-th."""
    placed = _in_order(tree, queries, threads)

    def find(job: tuple[Any, ...], start: int, stop: int, work: Any, places: Any) -> int:
        size = 2 * k * (stop - start) + work.shape[1]
        outputs = np.empty((stop - start, 4), np.int64), np.empty(size), np.empty(size, np.int64)
        while start < stop and (n := kernel(job, start, stop, work, places, *outputs)):
            spans, distances, groups = outputs
            used, start = spans[n - 1, 1], int(spans[n - 1, 3])
            read(Found(placed[1], spans[:n], distances[:used], groups[:used]))
        return start

    kernel = compiled("search").find_neighborhoods
    _search(find, tree, metric, k, placed, threads, tuple)


def count_votes(
    voters: Voters[Tree],
    metric: str,
    k: int,
    queries: NDArray[np.float64] | None,
    threads: int,
    *,
    by_distance: bool,
    ties: str,
    shares: bool,
) -> NDArray[Any]:
    """Find each query's winning class, or with `shares` each class's share of its votes. `ties` is in `TIES`."""
    tree, n_classes = voters.tree, voters.n_classes
    n = len(tree.rows if queries is None else queries)
    outputs = np.zeros((n if shares else 0, n_classes)), empty_aligned(n, dtype=np.int64)
    placed = _in_order(tree, queries, threads)
    ballot = voters.ballot(k, by_distance=by_distance, ties=ties)

    def arguments() -> tuple[Any, ...]:
        return *ballot(), *outputs, np.zeros(n_classes, np.int64)

    _search(kernels("search").count_votes, tree, metric, k, placed, threads, arguments)
    return outputs[0] if shares else outputs[1]


def _in_order(tree: Tree, queries: NDArray[np.float64] | None, threads: int) -> _Placed:
    if queries is None:
        return tree.columns, tree.rows, True
    if len(queries) <= _QUERY_LEAF_ROWS:
        check_range(queries)
        return np.ascontiguousarray(queries.T), _FEW_ROWS[len(queries)], False
    placed = partition(kernels("partition"), queries, _QUERY_LEAF_ROWS, threads)
    return placed.columns, placed.rows, False


def _search(
    kernel: Callable[..., int],
    tree: Tree,
    metric: str,
    k: int,
    placed: _Placed,
    threads: int,
    arguments: Callable[[], tuple[Any, ...]],
) -> None:
    job, n_queries = (*tree.arrays, METRICS[metric], k, *placed), len(placed[1])
    capacity = 8 * k + 3 * tree.height + 128 * len(tree.columns) + 200
    if n_queries == 1:  # Planning would take longer than the search.
        _run(kernel, job, capacity, arguments, 0, 0, 1)
        return
    # A query costs about k, doubled for each further dimension, until it is a scan of all the rows.
    cost = min((k + 10) << max(0, len(tree.columns) - 3), len(tree.rows))
    task = partial(_run, kernel, job, capacity, arguments)
    chunk = min(max(n_queries // 24, 512), 100_000 // cost)  # Each starts slowly, with no radius to go by.
    for_chunks(task, n_queries, chunk=max(1, chunk), threads=threads)


def _run(
    kernel: Callable[..., int],
    job: tuple[Any, ...],
    capacity: int,
    arguments: Callable[[], tuple[Any, ...]],
    _: int,
    start: int,
    stop: int,
) -> None:
    while start < stop:
        start = kernel(
            job, start, stop, np.empty((5, capacity)), np.empty((5, capacity), np.int64), *arguments()
        )
        capacity *= 4
