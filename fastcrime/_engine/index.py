"""Choose and build the index for some rows and a metric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcrime._engine.arrays import Floats
from fastcrime._engine.neighborhoods import Index
from fastcrime._engine.partition import MAX_DIMS
from fastcrime._engine.radius import Neighborhoods, RadiusSearch
from fastcrime._engine.search import Found, Voters, count_votes, find_neighborhoods, list_neighbors
from fastcrime._engine.sphere import CHORD_ERROR, FAR_CHORD, angle_of, angles_between, to_vectors
from fastcrime._engine.tree import METRICS, Tree, build_tree
from fastcrime._engine.wide import WideIndex, merge_wide_rows

_POWERS = {"manhattan": 1.0, "euclidean": 2.0, "chebyshev": np.inf}


def build_index(points: Floats, metric: str, p: float, threads: int, *, max_dims: int = MAX_DIMS) -> Index:
    """Index a copy of `points`, which is C-contiguous and not empty.

    `metric` is one of `METRICS`; or "haversine", for two columns; or "minkowski", with a power `p` within
    `wide.POWERS`. More than `max_dims` columns are searched as a wide table.
    """
    if metric == "haversine":
        return SphereIndex(build_tree(to_vectors(points, threads), threads), points.copy())
    if metric in METRICS and points.shape[1] <= max_dims:
        return PlaneIndex(build_tree(points, threads), metric)
    return WideIndex(merge_wide_rows(points, threads), float(_POWERS.get(metric, p)))


@dataclass(frozen=True)
class PlaneIndex(Index):
    """The spatial tree, under one of `METRICS`. Lists and votes are made inside the search, on either backend."""

    tree: Tree
    metric: str

    def points(self) -> Floats:
        return self.tree.points()

    def visit(self, k: int, queries: Floats | None, threads: int, read: Callable[[Found], None]) -> None:
        find_neighborhoods(self.tree, self.metric, k, queries, threads, read)

    def within(
        self, queries: Floats | None, radius: ArrayLike, threads: int, *, distances: bool, sort: bool
    ) -> Neighborhoods:
        return self.by_radius.lists(queries, radius, threads, distances=distances, sort=sort)

    def nearest(
        self, k: int, queries: Floats | None, threads: int, *, distances: bool = True
    ) -> tuple[Floats, NDArray[np.int64]]:
        return list_neighbors(self.tree, self.metric, k, queries, threads, distances=distances)

    def votes(
        self, voters: Sequence[Voters[Any]], k: int, queries: Floats | None, threads: int, **rules: Any
    ) -> list[NDArray[Any]]:
        return [count_votes(one, self.metric, k, queries, threads, **rules) for one in voters]

    @cached_property
    def by_radius(self) -> RadiusSearch:
        """The radius search of the same tree."""
        return RadiusSearch(self.tree, self.metric)


@dataclass(frozen=True)
class SphereIndex(Index):
    """The spatial tree of the unit vectors of `places`, under the haversine metric."""

    tree: Tree
    places: Floats

    def points(self) -> Floats:
        return self.places.copy()

    def visit(self, k: int, queries: Floats | None, threads: int, read: Callable[[Found], None]) -> None:
        def read_angles(found: Found) -> None:
            spans, chords = found.spans, found.distances
            if chords.max() > FAR_CHORD:
                reach = np.maximum.reduceat(chords, spans[:, 0])
                far = reach > FAR_CHORD
                for span, chord in zip(spans[far], reach[far], strict=True):
                    place = (self.places if queries is None else queries)[found.query_rows[span[2]]]
                    angles, groups = self._near_antipode(place, chord, k + (queries is None))
                    read(Found(found.query_rows, np.array([[0, len(groups), *span[2:]]]), angles, groups))
                spans = spans[~far]
            if len(spans):
                read(found._replace(spans=spans, distances=angle_of(chords)))

        vectors = None if queries is None else to_vectors(queries, threads)
        find_neighborhoods(self.tree, "euclidean", k, vectors, threads, read_angles)

    def within(
        self, queries: Floats | None, radius: ArrayLike, threads: int, *, distances: bool, sort: bool
    ) -> Neighborhoods:
        return self.by_radius.lists(queries, radius, threads, distances=distances, sort=sort)

    def nearest(
        self, k: int, queries: Floats | None, threads: int, *, distances: bool = True
    ) -> tuple[Floats, NDArray[np.int64]]:
        vectors = None if queries is None else to_vectors(queries, threads)
        chords, rows = list_neighbors(self.tree, "euclidean", k, vectors, threads)
        if chords[:, -1].max() > FAR_CHORD:
            return super().nearest(k, queries, threads, distances=distances)
        return angle_of(chords if distances else chords[:0]), rows

    @cached_property
    def by_radius(self) -> RadiusSearch:
        """The radius search of the same tree."""
        return RadiusSearch(self.tree, "haversine", self.places)

    @cached_property
    def _by_chord(self) -> tuple[RadiusSearch, NDArray[np.int64]]:
        """A radius search among the vectors, and each row's position."""
        return RadiusSearch(self.tree, "euclidean"), np.argsort(self.tree.rows)

    def _near_antipode(self, place: Floats, chord: float, k: int) -> tuple[Floats, NDArray[np.int64]]:
        """Find a neighbourhood that reaches so far, to `chord`, that chords can neither rank nor measure it."""
        (search, position_of), vector = self._by_chord, to_vectors(place[None])
        positions = position_of[search.lists(vector, chord + 2 * CHORD_ERROR, 1, distances=False).rows]
        angles = angles_between(self.tree.columns[:, positions].T, vector)
        kept = angles <= np.partition(angles, k - 1)[k - 1]
        return angles[kept], positions[kept]
