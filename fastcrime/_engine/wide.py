"""Search wide tables, and any table under a Minkowski power that the spatial tree lacks.

Repeated rows and repeated queries are merged first, which is most of the work on dummies. Blocks of queries then meet
all the distinct points: through single-precision matrix products, if the metric is Euclidean. Once enough queries have
come to repay it, the points go into a binary tree, which takes over unless its boxes rule out too little, as among many
continuous columns. The kernel measures the candidates exactly in any case, so the choice changes only the speed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats, Integers
from fastcrime._engine.backend import compiled
from fastcrime._engine.blas import serial_blas
from fastcrime._engine.distinct import merge_rows
from fastcrime._engine.fallback import Uncovered
from fastcrime._engine.memory import empty_aligned
from fastcrime._engine.neighborhoods import Index
from fastcrime._engine.partition import CoordinateRangeError, check_range
from fastcrime._engine.search import Found
from fastcrime._engine.threads import for_chunks, for_steps

POWERS = 0.1, 1000  # Outside these, ordinary distances overflow.

# Products are used within these limits, where single precision neither overflows nor loses most of its digits:
_MAX_NORM = 1e30
_MAX_PRODUCT_DIMS = 1 << 15

# Conventions that affect speed only:
_LEAF_POINTS = 32  # The most that the search kernel takes.
_MIN_BLOCK_DIMS = 9  # In fewer, the tree is always used.
_TREE_COST = {True: 10, False: 3}  # Of a comparison there, relative to a product's (True) and to a scan's.
_BUILD_COST = {True: 1000, False: 100}  # So many queries in blocks take longer than building the tree.
_CALL_COST = 32  # Reading all the points takes as long as this many queries in a block.
_RECENTRED = 8  # The fewest queries that repay new factors.
_PROBES = 8  # Queries that try the tree first.
_BLOCK_QUERIES = 256
# A query may hold a sixteenth of the points as spare candidates, within these. If it needs more, it leaves its block.
_SPARE_CANDIDATES = 200, 3000
_HELD_CANDIDATES = 1 << 20  # By one thread.
_BLOCK_VALUES = 1 << 17  # What stays in cache.
_STEP_VALUES = 10**8  # Coordinates read between two chances of Ctrl-C.

_NO_TREE = np.empty((1, 3), np.int64), np.empty((1, 1))
_NOT_SIFTED = np.empty((0, 0), np.int64), np.empty(0, np.int64)


@dataclass(frozen=True)
class WideRows:
    """A table's distinct points, and which rows each stands for.

    Attributes
    ----------
    points : (n_points, n_dims rounded up to a multiple of 4) float64
    links : (n_points, 2) int64
        Each point's (first position, -rows), or (position, 1) if it has one row.
    rows : (n_rows,) int64
        The row of the input at each position. A point's rows ascend.
    n_dims : int
    """

    points: Floats
    links: Integers
    rows: Integers
    n_dims: int


def merge_wide_rows(table: Floats, threads: int) -> WideRows:
    """Copy the distinct points of `table`, which is C-contiguous and not empty."""
    distinct, _, point_of = merge_rows(table)
    n, n_dims = distinct.shape
    points = empty_aligned(n, -(-n_dims // 4) * 4)

    def copy(_: int, start: int, stop: int) -> None:
        points[start:stop, :n_dims], points[start:stop, n_dims:] = distinct[start:stop], 0
        check_range(np.array([points[start:stop].min(), points[start:stop].max()]))

    for_chunks(copy, n, chunk=max(1, _BLOCK_VALUES // n_dims), threads=threads)
    sizes, rows = np.bincount(point_of), np.empty_like(point_of)
    links = np.column_stack([sizes.cumsum() - sizes, np.where(sizes > 1, -sizes, 1)])
    compiled("wide_tree").sort_rows(point_of, links[:, 0].copy(), rows)
    return WideRows(points, links, rows, n_dims)


def _split(distinct: Floats) -> tuple[Integers, Integers]:
    n, n_dims = distinct.shape
    order, nodes = np.arange(n, dtype=np.int64), np.empty((2 * n, 3), np.int64)
    nodes[0], n_nodes, n_pending = (0, n, 0), 1, 1
    arrays = np.zeros(n, np.int64), np.empty(n, np.int64), np.empty(2 * n_dims), order, nodes
    while n_pending:
        n_nodes, n_pending = compiled("wide_tree").split_nodes(
            distinct, _LEAF_POINTS, n_nodes, n_pending, _STEP_VALUES // 10, *arrays
        )
    return order, nodes[:n_nodes].copy()


class _Factors(NamedTuple):
    """The points about a `centre` in single precision, each followed by its squared length; and their `groups`.

    They are in a random `order`, in which the first few give each query a fair bound.
    """

    centre: Floats
    points: NDArray[np.float32]
    order: Integers
    groups: Integers


@dataclass
class WideIndex(Index):
    """`WideRows` under the Minkowski power `p`. `demand` is the work asked for so far, in queries of a block."""

    tree: WideRows
    p: float
    demand: int = 0
    factors: _Factors | None = None  # About the middle of the points, once a search has needed them.

    def __reduce__(self) -> tuple[Any, ...]:
        return WideIndex, (self.tree, self.p)  # Without what is built on demand.

    def points(self) -> Floats:
        tree = self.tree
        point_of = np.empty_like(tree.rows)
        point_of[tree.rows] = np.repeat(np.arange(len(tree.points)), np.abs(tree.links[:, 1]))
        return tree.points[point_of, : tree.n_dims]

    def visit(self, k: int, queries: Floats | None, threads: int, read: Callable[[Found], None]) -> None:
        asked = self.tree if queries is None else merge_wide_rows(queries, threads)
        search = _Search(self, k + (queries is None), asked, threads, read)
        chosen = _split(asked.points)[0]  # Near queries are then adjacent.
        self.demand += max(len(chosen), _CALL_COST)
        if search.prefers_blocks():
            chosen = search.by_products(chosen) if self.p == 2 else search.in_blocks(chosen, None)
        search.walk(chosen)

    def within(self, *_: Any, **__: Any) -> NoReturn:
        raise Uncovered(f"the input has {self.tree.n_dims} dimensions, and p is {self.p:g}")

    @cached_property
    def groups(self) -> Integers:
        """Each point's group, as the module ``neighborhoods`` names it, and how many rows it has."""
        first, size = self.tree.links.T
        return np.column_stack([np.where(size > 0, first, -1 - np.arange(len(size))), np.abs(size)])

    @cached_property
    def branched(self) -> tuple[NDArray[Any], ...]:
        """The points and their groups in the order of a binary tree, then its nodes and their boxes."""
        order, nodes = _split(self.tree.points)
        points = self.tree.points.take(order, axis=0)
        boxes, chunk = np.empty((len(nodes), 2 * points.shape[1])), max(1, _BLOCK_VALUES // points.shape[1])
        for stop in range(len(nodes), 0, -chunk):
            compiled("wide_tree").bound_nodes(points, nodes, max(0, stop - chunk), stop, boxes)
        return points, self.groups.take(order, axis=0), nodes, boxes

    def factors_about(self, centre: Floats, threads: int) -> _Factors | None:
        """What queries near `centre` are multiplied by, unless the points are too long or too far apart."""
        points, n_dims = self.tree.points, self.tree.n_dims
        if n_dims > _MAX_PRODUCT_DIMS:
            return None
        factors = empty_aligned(len(points), n_dims + 1, dtype=np.float32)
        order, fits = np.random.default_rng(0).permutation(len(points)), True

        def factor(_: int, start: int, stop: int) -> None:
            nonlocal fits
            if fits and not compiled("wide").factor(
                points, centre, order[start:stop], _MAX_NORM, factors[start:stop]
            ):
                fits = False

        for_chunks(factor, len(points), chunk=4 * _BLOCK_VALUES // n_dims, threads=threads)
        return _Factors(centre[:n_dims], factors, order, self.groups.take(order, axis=0)) if fits else None


class _Search:
    """One call: the neighbourhoods of `k` rows for the distinct queries in `asked`, each chosen by its number."""

    def __init__(
        self, index: WideIndex, k: int, asked: WideRows, threads: int, read: Callable[[Found], None]
    ) -> None:
        tree, p = index.tree, index.p
        self.index, self.tree, self.p, self.k = index, tree, p, k
        self.asked, self.threads, self.read = asked, threads, read
        spare = min(max(len(tree.points) // 16, _SPARE_CANDIDATES[0]), _SPARE_CANDIDATES[1])
        self.room = min(2 * k + spare, len(tree.points) + _LEAF_POINTS)
        # Of a comparison, in coordinates read. A power that is not whole needs `pow`.
        self.cost = tree.points.shape[1] * (1 if p in (1, 2, np.inf) else 50 if p % 1 else 4)
        self.scratch: dict[int, tuple[Floats, Integers, Floats, Integers]] = {}

    def prefers_blocks(self) -> bool:
        """Whether it is too soon for the tree, or a few of the queries take longer there than in a block."""
        if self.tree.n_dims < _MIN_BLOCK_DIMS:
            return False
        if self.index.demand < _BUILD_COST[self.p == 2]:
            return True
        n_queries = len(self.asked.points)
        probes = np.arange(0, n_queries, max(_PROBES, -(-n_queries // _PROBES)), dtype=np.int64)
        budget = len(probes) * (
            len(self.tree.points) // _TREE_COST[self.p == 2] + 2 * (self.k + _LEAF_POINTS)
        )
        return len(self._find(0, probes, _NOT_SIFTED, budget).spans) < len(probes)

    def walk(self, chosen: Integers) -> None:
        """Find the neighbourhoods of the `chosen` queries in the tree."""
        if len(chosen):
            self._job(branched=True)  # Built once, before the threads ask for it.

        def step(worker: int, start: int, stop: int) -> int:
            return start + self._deliver(worker, chosen[start:stop], _NOT_SIFTED)

        chunk = min(max(4, len(chosen) // (4 * self.threads)), 4 * _BLOCK_QUERIES)
        for_steps(step, len(chosen), chunk=chunk, threads=self.threads)

    def by_products(self, chosen: Integers) -> Integers:
        """As `in_blocks`, moving the centre to the queries that fail for being far from it, as in another cluster."""
        if self.index.factors is None:
            sample = self.tree.points[:: -(-len(self.tree.points) // 64)]
            middle = np.median(sample, axis=0)  # An outlier would move the mean.
            self.index.factors = self.index.factors_about(middle, self.threads)
        chosen, solved = self.in_blocks(chosen, self.index.factors), _RECENTRED
        while min(len(chosen), solved) >= _RECENTRED:
            factors = self.index.factors_about(self.asked.points[chosen[len(chosen) // 2]], self.threads)
            failed = chosen if factors is None else self.in_blocks(chosen, factors)
            chosen, solved = failed, len(chosen) - len(failed)
        return chosen

    def in_blocks(self, chosen: Integers, factors: _Factors | None) -> Integers:
        """Find neighbourhoods through products, or else scans. Return the queries that had too many candidates."""
        n_queries = len(chosen)
        failed = np.empty(n_queries, bool)

        def task(worker: int, start: int, stop: int) -> None:
            n, block = stop - start, chosen[start:stop]
            sifted, counts = np.empty((n, self.room), np.int64), np.zeros(n, np.int64)
            state = np.empty((n, 2)), np.empty((n, self.k + 20)), np.empty((n, self.room)), sifted, counts
            if factors is None:
                compiled("wide").scan(self._job(branched=False), block, *state)
            else:
                self._sift(factors, self.asked.points[block, : self.tree.n_dims], state)
                sifted = factors.order.take(sifted[:, : max(1, counts.max())], mode="clip")
            failed[start:stop] = counts < 0
            left = np.flatnonzero(counts > 0)
            while len(left):
                candidates = sifted[left, : counts.max()], counts[left]
                left = left[self._deliver(worker, block[left], candidates) :]

        in_time = (5 if factors is None else 50) * _STEP_VALUES // (len(self.tree.points) * self.cost)
        chunk = min(_BLOCK_QUERIES, in_time, _HELD_CANDIDATES // self.room, -(-n_queries // self.threads))
        with serial_blas():
            for_chunks(task, n_queries, chunk=max(1, chunk), threads=self.threads)
        return chosen[failed]

    def _sift(self, factors: _Factors, queries: Floats, state: tuple[NDArray[Any], ...]) -> None:
        (n, n_dims), queries = queries.shape, queries - factors.centre
        norms = np.einsum("ij,ij->i", queries, queries)
        too_far = norms > _MAX_NORM
        queries[too_far], norms[too_far], state[-1][too_far] = 0, 0, -1
        terms = np.ones((n, n_dims + 1), np.float32)
        terms[:, :-1] = -2 * queries
        # A product of q and p is off by under (n_dims + 8) * 2**-24 * (|q| + |p|)**2, in any order of summation,
        # and |p| is at most |q| plus their distance. Twice that is allowed.
        error = (n_dims + 8) * 2.0**-23
        step = _BLOCK_VALUES // n
        room = np.empty(n * step, np.float32)
        for first in range(0, len(factors.points), step):
            live = np.flatnonzero(state[-1] >= 0)
            if not len(live):
                return
            part, block = slice(live[0], live[-1] + 1), factors.points[first : first + step]
            products = room[: len(terms[part]) * len(block)].reshape(-1, len(block))
            np.matmul(terms[part], block.T, out=products)
            compiled("wide").sift(
                products, first, factors.groups, self.k, error, norms[part], *(one[part] for one in state)
            )

    def _job(self, *, branched: bool) -> tuple[Any, ...]:
        index = self.index.branched if branched else (self.tree.points, self.index.groups, *_NO_TREE)
        return *index, self.p, self.k, self.asked.points, self.asked.links

    def _deliver(self, worker: int, chosen: Integers, sifted: tuple[Integers, Integers]) -> int:
        whole_tree = 5 * len(self.tree.points)  # Enough for any one query.
        found = self._find(worker, chosen, sifted, max(_STEP_VALUES // self.cost, whole_tree))
        if not len(found.spans):
            raise CoordinateRangeError(f"Distances raised to the power {self.p:g} overflow.")
        self.read(found)
        return len(found.spans)

    def _find(self, worker: int, chosen: Integers, sifted: tuple[Integers, Integers], budget: int) -> Found:
        if worker not in self.scratch:
            n_nodes = 2 * len(self.tree.points)  # At most.
            size = len(self.tree.points) + min(len(self.asked.points) * self.room, _HELD_CANDIDATES)
            pending = np.empty(n_nodes + self.k + 20), np.empty(n_nodes, np.int64)
            self.scratch[worker] = *pending, np.empty(size), np.empty(size, np.int64)
        work, pending_nodes, distances, groups = self.scratch[worker]
        spans = np.empty((len(chosen), 4), np.int64)
        job = self._job(branched=sifted is _NOT_SIFTED)
        n = compiled("wide").find_neighborhoods(
            job, chosen, *sifted, budget, work, pending_nodes, spans, distances, groups
        )
        return Found(self.asked.rows, spans[:n], distances, groups)
