"""Drive the radius walk: count or list the rows within a radius of each query.

A row at exactly the radius is decided as in the leaves of scikit-learn's trees. A negative radius, or NaN, holds
no row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcrime._engine.arrays import Floats
from fastcrime._engine.backend import compiled
from fastcrime._engine.distinct import merge_rows
from fastcrime._engine.partition import check_range, partition
from fastcrime._engine.sphere import to_vectors
from fastcrime._engine.threads import for_steps
from fastcrime._engine.tree import LEAF_ROWS, METRICS, Tree, build_tree

# Conventions that affect speed only:
_QUERY_LEAF_ROWS = 32  # Queries are put in spatial order down to groups of this size.
_MIN_MERGED_ROWS = 1024  # Among fewer queries, repeats are not looked for.
_MAX_CHUNK_ROWS = 2048

_FEW_ROWS = np.arange(_QUERY_LEAF_ROWS, dtype=np.int64)
_NO_WEIGHTS = np.empty(0)


class Neighborhoods(NamedTuple):
    """One list of rows a query, end to end, as in a CSR matrix.

    Attributes
    ----------
    starts : (n_queries + 1,) int64
    rows : (n_found,) int64
    distances : (n_found,) float64
        Empty if they were not asked for.
    """

    starts: NDArray[np.int64]
    rows: NDArray[np.int64]
    distances: Floats

    def split(self, values: NDArray[Any]) -> NDArray[np.object_]:
        """Cut `rows` or `distances` into one array a query, as scikit-learn returns them."""
        parts = (values[start:stop] for start, stop in pairwise(self.starts.tolist()))
        return np.fromiter(parts, object, len(self.starts) - 1)


@dataclass(frozen=True)
class RadiusSearch:
    """A tree, and how to measure in it.

    Attributes
    ----------
    tree : Tree
    metric : str
        One of `METRICS`, or "haversine".
    places : (n, 2) float64, optional
        For "haversine", the C-contiguous rows whose unit vectors the tree holds. Queries are such places too.
    """

    tree: Tree
    metric: str
    places: Floats | None = None

    @classmethod
    def of_points(cls, points: Floats, metric: str, threads: int, leaf_rows: int = LEAF_ROWS) -> Self:
        """Build the tree of `points`, which are as `partition` takes them."""
        places = points if metric == "haversine" else None
        held = points if places is None else to_vectors(places, threads)
        return cls(build_tree(held, threads, leaf_rows=leaf_rows, load=compiled), metric, places)

    @property
    def space(self) -> tuple[Any, ...]:
        """The search as kernels take it."""
        return *self.tree.arrays, METRICS[self.metric if self.places is None else "euclidean"], self.places

    @cached_property
    def spans(self) -> tuple[Floats, NDArray[np.int64]]:
        """How many positions are under each slot, and the first of them."""
        return self._total_slots(_NO_WEIGHTS)

    def place_weights(self, by_row: Floats) -> tuple[Floats, Floats]:
        """Give the rows' weights by position, padded like the tree's columns, and their sum under each slot."""
        weights = np.empty(self.tree.columns.shape[1])
        weights[len(by_row) :] = 0
        by_row.take(self.tree.rows, out=weights[: len(by_row)], mode="clip")  # The default mode copies `out`.
        return weights, self._total_slots(weights)[0]

    def scratch(self) -> NDArray[np.int64]:
        """Make room for the lists of one walk."""
        return np.empty((3, len(self.tree.links) + 1), np.int64)

    def count(self, queries: Floats | None, radius: ArrayLike, threads: int) -> NDArray[np.int64]:
        """Count the rows within `radius`, which is one number or one a query.

        `queries` is C-contiguous and not empty; without it, each row's others are counted.
        """
        radii = np.ascontiguousarray(radius, np.float64)
        if queries is None:
            return self._count(self._placed(None, radii, threads), threads) - (radii >= 0)
        if len(radii) == 1 and len(queries) >= _MIN_MERGED_ROWS:
            points, _, point_of = merge_rows(queries)
            return self._count(self._placed(points, radii, threads), threads).take(point_of)
        return self._count(self._placed(queries, radii, threads), threads)

    def lists(
        self, queries: Floats | None, radius: ArrayLike, threads: int, *, distances: bool, sort: bool = False
    ) -> Neighborhoods:
        """List what `count` counts: with `sort` by distance and then row, else in the tree's order."""
        radii = np.ascontiguousarray(radius, np.float64)
        placed = self._placed(queries, radii, threads)
        counts = self._count(placed, threads)
        if queries is None:
            counts -= radii >= 0
        starts = np.zeros(len(counts) + 1, np.int64)
        np.add.accumulate(counts, out=starts[1:])
        n = starts[-1]
        found = Neighborhoods(starts, np.empty(n, np.int64), np.empty(n if distances or sort else 0))
        if n:
            self._walk(compiled("radius").list_rows, placed, threads, *self.spans, queries is None, *found)
        if n and sort:
            _sort(found, int(counts.max()), threads)
        return found

    def _total_slots(self, weights: Floats) -> tuple[Floats, NDArray[np.int64]]:
        totals, firsts = np.empty(len(self.tree.links)), np.empty(len(self.tree.links), np.int64)
        compiled("radius").total_slots(self.tree.links, weights, totals, firsts)
        return totals, firsts

    def _placed(self, queries: Floats | None, radii: Floats, threads: int) -> tuple[Any, ...]:
        """Put the queries in spatial order, as kernels take them."""
        if queries is None:
            return self.tree.columns, self.tree.rows, self.places, radii
        places = None if self.places is None else queries
        points = queries if places is None else to_vectors(places, threads)
        if len(points) <= _QUERY_LEAF_ROWS:
            check_range(points)
            return points.T.copy(), _FEW_ROWS[: len(points)], places, radii
        placed = partition(compiled("partition"), points, _QUERY_LEAF_ROWS, threads)
        return placed.columns, placed.rows, places, radii

    def _count(self, placed: tuple[Any, ...], threads: int) -> NDArray[np.int64]:
        counts = np.empty(len(placed[1]), np.int64)
        self._walk(compiled("radius").count_rows, placed, threads, self.spans[0], counts)
        return counts

    def _walk(self, kernel: Callable[..., int], placed: tuple[Any, ...], threads: int, *rest: Any) -> None:
        def step(_: int, start: int, stop: int) -> int:
            return kernel(self.space, placed, start, stop, self.scratch(), *rest)

        _share(step, len(placed[1]), threads)


def _sort(found: Neighborhoods, longest: int, threads: int) -> None:
    def step(_: int, start: int, stop: int) -> int:
        scratch = np.empty((2, 2 * longest), np.int64)
        return compiled("radius").sort_lists(found.starts, start, stop, scratch, found.rows, found.distances)

    _share(step, len(found.starts) - 1, threads)


def _share(step: Callable[[int, int, int], int], n_queries: int, threads: int) -> None:
    if n_queries == 1:  # Planning would take longer than the search.
        step(0, 0, 1)
    else:
        chunk = min(max(n_queries // (4 * threads), _QUERY_LEAF_ROWS), _MAX_CHUNK_ROWS)
        for_steps(step, n_queries, chunk=chunk, threads=threads)
