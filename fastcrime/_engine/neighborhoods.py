"""Lists, votes and means of the nearest rows, for any index that can find neighbourhoods.

A neighbourhood is all that lies within a query's k-th distance. An index hands them over a chunk at a time, so
memory does not grow with k or with ties, and the rules for ties are written once.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcrime._engine.arrays import Floats
from fastcrime._engine.backend import compiled
from fastcrime._engine.radius import Neighborhoods
from fastcrime._engine.search import Found, Positions, Voters


@dataclass(frozen=True)
class Targets:
    """A regressor's outputs, a row each: `values` by position, and the two-part `sums` of the repeated points."""

    values: Floats
    sums: Floats

    @classmethod
    def of_rows(cls, tree: Positions, outputs: NDArray[Any]) -> Self:
        """Place the (n_rows, n_outputs) `outputs` of the rows that `tree` was built from."""
        values = np.ascontiguousarray(outputs.take(tree.rows, axis=0).T, np.float64)
        sums = np.zeros((len(values), len(tree.links), 2))
        for output in zip(values, sums, strict=True):
            compiled("neighborhoods").sum_stacks(tree.links, *output)
        return cls(values, sums.reshape(len(values), -1))

    def outputs(self, tree: Positions) -> Floats:
        """Rebuild the rows' outputs."""
        outputs = np.empty(self.values.shape[::-1])
        outputs[tree.rows] = self.values.T
        return outputs


class Index(ABC):
    """Fitted rows, ready to be searched under one metric.

    `queries` is C-contiguous and not empty; without it, each fitted row is a query, and not its own neighbour. There
    are at least `k` rows to find. Coordinates that the kernels cannot take raise `CoordinateRangeError`.
    """

    tree: Any  # Its `Positions`.

    @abstractmethod
    def points(self) -> Floats:
        """Rebuild the fitted rows."""

    @abstractmethod
    def visit(self, k: int, queries: Floats | None, threads: int, read: Callable[[Found], None]) -> None:
        """Give every query's neighbourhood to `read`, from any thread. One of k + 1 rows holds a query's own."""

    @abstractmethod
    def within(
        self, queries: Floats | None, radius: ArrayLike, threads: int, *, distances: bool, sort: bool
    ) -> Neighborhoods:
        """List the rows within `radius`, as `RadiusSearch.lists` does, or raise `Uncovered`."""

    def nearest(
        self, k: int, queries: Floats | None, threads: int, *, distances: bool = True
    ) -> tuple[Floats, NDArray[np.int64]]:
        """Find the distances (if wanted) and rows of the `k` nearest, by distance and then row."""
        n = self.count_of(queries)
        outputs = np.empty((n if distances else 0, k)), np.empty((n, k), np.int64)
        self._reduce(k, queries, threads, lambda kernels, *job: kernels.list_neighbors(*job, *outputs))
        return outputs

    def votes(
        self,
        voters: Sequence[Voters[Any]],
        k: int,
        queries: Floats | None,
        threads: int,
        *,
        by_distance: bool,
        ties: str,
        shares: bool,
    ) -> list[NDArray[Any]]:
        """Do for each output's `voters` what `search.count_votes` does."""
        n = self.count_of(queries)
        outputs = [(np.zeros((n if shares else 0, one.n_classes)), np.empty(n, np.int64)) for one in voters]
        ballots = [one.ballot(k, by_distance=by_distance, ties=ties) for one in voters]

        def count(kernels: Any, *job: Any) -> None:
            for ballot, output in zip(ballots, outputs, strict=True):
                kernels.count_votes(*job, *ballot(), *output)

        self._reduce(k, queries, threads, count)
        return [output[0] if shares else output[1] for output in outputs]

    def means(
        self, targets: Targets, k: int, queries: Floats | None, threads: int, *, by_distance: bool, ties: str
    ) -> Floats:
        """Find each query's mean of each output, with the weights that its neighbours' votes would have."""
        means = np.empty((self.count_of(queries), len(targets.values)))
        rules = targets.values, targets.sums, by_distance, ties == "shared", ties == "first"
        self._reduce(k, queries, threads, lambda kernels, *job: kernels.average(*job, *rules, means))
        return means

    def count_of(self, queries: Floats | None) -> int:
        """Say how many queries there are."""
        return len(self.tree.rows if queries is None else queries)

    def _reduce(self, k: int, queries: Floats | None, threads: int, reduce: Callable[..., None]) -> None:
        def read(found: Found) -> None:
            job = self.tree.rows, self.tree.links, k, found.query_rows, queries is None
            room = max(k, int((found.spans[:, 1] - found.spans[:, 0]).max())) + 4
            scratch = np.empty((3, room)), np.empty((5, room), np.int64)
            reduce(compiled("neighborhoods"), job, (found.spans, found.distances, found.groups), *scratch)

        self.visit(k, queries, threads, read)
