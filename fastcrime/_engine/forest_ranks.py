"""The training rows of a tree or a forest, as packed ranks that all its trees share."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, issparse

from fastcrime._engine.backend import compiled
from fastcrime._engine.distinct import merge_rows
from fastcrime._engine.fallback import Uncovered
from fastcrime._engine.threads import for_chunks

NOT_FINITE = "the input has missing or infinite values"
LARGEST = 1e50  # Of a target, a weight or its inverse: no square of a sum then overflows or vanishes.
SAMPLE_ROWS = 2**13  # Tell whether rows repeat; a convention.

_REPEATS_WORTH_MERGING = 0.1  # Pairs of equal rows, a row; a convention.
_MOST_ROWS = 2**30  # The kernel numbers nodes in 32 bits.
_LARGEST_WHOLE_TARGET = 2**27  # Times a sample's whole weight, it is still exact.
_MOST_LEVELS_KEPT = 2**13  # A column with more has its values read from the input, to save a copy.
_RANK_BYTES = 4  # About what a value of a continuous column takes.
_ANY = 2**32 - 1  # The levels and the reach of a column that is not ranked.
_CELLS_A_CHUNK = 2**16  # Worth a thread: about half a millisecond of ranking.
_RARE = 8  # A dummy is set, and a thin sparse column is stored, in under one row of so many; a convention.
_SPARSEST = 256  # Cells a stored value, at which a bit a cell takes four times the memory of the input.


class Column(NamedTuple):
    """A row's rank is ``words[row] >> shift & mask``. `values` are the distinct ones in order, unless `by_row`.

    A column without `words` is not ranked, and is searched by its values. Two ranks that differ by more than `reach`
    are never within the tolerance.
    """

    words: Any
    shift: int
    mask: int
    values: NDArray[np.float32]
    by_row: bool
    n_levels: int
    reach: int


class TrainingRows:
    """`X` is float32, dense or CSC. `y` has a regressor's targets, or the numbers of the classes.

    No cut parts values within `tolerance`.

    Attributes
    ----------
    targets : float64
        The distinct values of `y`; or `y` itself, if most differ.
    labels : (n_rows,) uint32 or None
        Each row's place in `targets`, unless that is its own number.
    firsts : (n_rows,) uint32 or None
        For each row, the first that has its inputs and its target, unless rows seldom repeat.
    dummies : csr_array or None
        The dummies that each row has set, if tallying them pays.
    dummy_numbers : (n_columns,) int
        Each column's place in `dummies`, or -1.
    is_thin : bool
        Whether `X` is so sparse that only with `dummies` do we beat scikit-learn, which skips the zeros.
    """

    def __init__(self, X: Any, y: NDArray[Any], tolerance: float, *, classes: bool) -> None:
        n, n_columns = X.shape
        if n > _MOST_ROWS:
            raise Uncovered(f"the input has over {_MOST_ROWS:,} rows")
        self.targets, self.labels = _number_targets(y, classes)
        if not -LARGEST < self.targets.min() <= self.targets.max() < LARGEST:
            raise Uncovered("a target is too large or not a number")
        self.is_thin = issparse(X) and n * n_columns > _RARE * X.nnz
        if self.is_thin and (n * n_columns > _SPARSEST * X.nnz or not _is_mostly_dummies(X)):
            raise Uncovered("the input is very sparse, or sparse and not of dummies")
        self.X, self.n_rows, self.tolerance = X, n, tolerance
        self.columns: list[Any] = [None] * n_columns
        self.firsts: NDArray[np.uint32] | None = None
        self.dummies: Any = None
        self.dummy_numbers = np.full(n_columns, -1)
        self._rows_set: dict[int, NDArray[np.int32]] = {}
        self._words: list[NDArray[np.uint64]] = []
        self._bits_used = 64
        self._packing = threading.Lock()

    def rank(self, max_features: int, spare_bytes: float, threads: int, poll: Callable[[], None]) -> None:
        """Fill in the attributes. Continuous columns stay unranked if their ranks would not fit in `spare_bytes`.

        `poll` is called now and then, and stops the work by raising.
        """
        n, n_columns = self.X.shape
        unranked = self._too_large_to_rank(spare_bytes, poll)
        for j in unranked:
            self.columns[j] = Column(None, 0, 0, self.X[:, j], True, _ANY, _ANY if self.tolerance else 0)
        rank_one = self._rank_sparse if issparse(self.X) else self._rank_dense
        spaces: dict[int, tuple[NDArray[Any], ...]] = {}

        def rank_columns(worker: int, start: int, stop: int) -> None:
            poll()
            if worker not in spaces:
                spaces[worker] = np.empty(2 * n, np.uint64), np.empty(n, np.uint32), np.empty(n, np.float32)
            for j in range(start, stop):
                if self.columns[j] is None:
                    rank_one(j, spaces[worker])

        cells = 1 + self.X.nnz // n_columns if issparse(self.X) else n
        for_chunks(rank_columns, n_columns, chunk=1 + _CELLS_A_CHUNK // cells, threads=threads)
        spaces.clear()
        if not unranked:
            self._find_repeats(poll)
        self._list_dummies(max_features)

    def _too_large_to_rank(self, spare_bytes: float, poll: Callable[[], None]) -> list[int]:
        """List the continuous columns, unless their ranks fit."""
        n, n_columns = self.X.shape
        if issparse(self.X) or not self.X.flags.aligned or _RANK_BYTES * n * n_columns <= spare_bytes:
            return []
        continuous = []
        for j in range(n_columns):
            poll()
            if _is_continuous(self.X[:, j]):
                continuous.append(j)
        if _RANK_BYTES * n * len(continuous) <= spare_bytes:
            return []
        if not -np.inf < self.X.min() <= self.X.max() < np.inf:
            raise Uncovered(NOT_FINITE)
        return continuous

    def _rank_dense(self, j: int, space: tuple[NDArray[Any], ...]) -> None:
        values = np.require(self.X[:, j], requirements="A")
        column, ranks = self._new_column(values, space)
        with self._packing:
            compiled("forest").pack(ranks, column.shift, column.words)
        if column.n_levels > _MOST_LEVELS_KEPT:
            column = column._replace(values=values, by_row=True)
        elif self._is_dummy(column, ranks):
            self._rows_set[j] = np.flatnonzero(ranks != 0).astype(np.int32)
        self.columns[j] = column

    def _rank_sparse(self, j: int, space: tuple[NDArray[Any], ...]) -> None:
        stored = slice(*self.X.indptr[j : j + 2])
        rows, values = self.X.indices[stored], self.X.data[stored]
        has_zeros = len(rows) < self.n_rows
        column, ranks = self._new_column(np.append(values, np.zeros(int(has_zeros), np.float32)), space)
        of_zero, ranks = ranks[-1] * np.uint64(has_zeros), ranks[: len(rows)]
        with self._packing:
            if of_zero:
                column.words[:] |= of_zero << np.uint64(column.shift)
            column.words[rows] ^= (ranks.astype(np.uint64) ^ of_zero) << np.uint64(column.shift)
        if not of_zero and self._is_dummy(column, ranks):
            self._rows_set[j] = rows[ranks != 0]
        self.columns[j] = column

    def _new_column(self, values: NDArray[np.float32], space: tuple[NDArray[Any], ...]) -> tuple[Column, Any]:
        """Rank `values`, and find room for the ranks in the words."""
        _, ranks, levels = space
        n_levels, reach = compiled("forest").rank_column(values, self.tolerance, *space)
        if not -np.inf < levels[0] <= levels[n_levels - 1] < np.inf:
            raise Uncovered(NOT_FINITE)
        bits = max(1, (n_levels - 1).bit_length())
        with self._packing:
            if self._bits_used + bits > 64:
                self._words.append(np.zeros(self.n_rows, np.uint64))
                self._bits_used = 0
            words, shift = self._words[-1], self._bits_used
            self._bits_used += bits
        column = Column(words, shift, (1 << bits) - 1, levels[:n_levels].copy(), False, n_levels, reach)
        return column, ranks[: len(values)]

    def _is_dummy(self, column: Column, ranks: NDArray[np.uint32]) -> bool:
        has_one_cut = column.n_levels == 2 and not column.reach
        return has_one_cut and _RARE * int(np.count_nonzero(ranks)) < self.n_rows

    def _find_repeats(self, poll: Callable[[], None]) -> None:
        """Unless a sample shows that few rows have a twin: the chance that it holds both is its share of the rows."""
        n = self.n_rows
        if n > 4 * SAMPLE_ROWS:
            sample = np.random.default_rng(0).choice(n, SAMPLE_ROWS, replace=False)
            repeats = np.count_nonzero(self._firsts_among(sample, poll) != np.arange(SAMPLE_ROWS))
            if repeats / SAMPLE_ROWS < _REPEATS_WORTH_MERGING * SAMPLE_ROWS / n:
                return
        self.firsts = self._firsts_among(slice(None), poll).astype(np.uint32)

    def _firsts_among(self, rows: Any, poll: Callable[[], None]) -> NDArray[np.int64]:
        """Split the rows of each target by one word after another, which takes little memory however many there are."""
        group: NDArray[Any] = (self.targets if self.labels is None else self.labels)[rows]
        keys = np.empty((len(group), 3))
        for words in self._words:
            poll()
            keys[:, 0], keys[:, 1:] = group, words[rows].view(np.uint32).reshape(-1, 2)
            first_row, group = merge_rows(keys)[1:]
            if len(first_row) == len(group):
                break
        return first_row[group]

    def _list_dummies(self, max_features: int) -> None:
        """A tally costs a step for each dummy that a row has set, and saves one for each that a node draws."""
        rows_set, self._rows_set = self._rows_set, {}
        (n, n_columns), starts = self.X.shape, np.cumsum([0, *map(len, rows_set.values())])
        drawn = min(max_features, n_columns) * len(rows_set) / n_columns
        if not 0 < starts[-1] <= 2 * n * drawn or not _are_small_and_whole(self.targets):
            return
        by_dummy = np.ones(starts[-1], bool), np.concatenate(list(rows_set.values())), starts
        dummies = self.dummies = csc_array(by_dummy, (n, len(rows_set))).tocsr()
        dummies.indptr, dummies.indices = dummies.indptr.astype(np.int64), dummies.indices.astype(np.int32)
        self.dummy_numbers[list(rows_set)] = np.arange(len(rows_set))


def _number_targets(y: NDArray[Any], classes: bool) -> tuple[NDArray[np.float64], NDArray[np.uint32] | None]:
    """Give the `targets` and the `labels` of `TrainingRows`. A short table of targets stays in the cache."""
    if classes:
        return np.arange(int(y.max()) + 1.0), np.ascontiguousarray(y, np.uint32)
    y = np.require(y, np.float64, ["C", "A"])
    if _is_continuous(y):
        return y, None
    targets, _, labels = merge_rows(y[:, None])
    return targets.ravel(), labels.astype(np.uint32)


def _is_continuous(values: NDArray[Any]) -> bool:
    """Tell whether most of a sample of `values` differ."""
    sample = values[:: -(-len(values) // SAMPLE_ROWS)]
    return 2 * len(np.unique(sample)) > len(sample)


def _are_small_and_whole(values: NDArray[np.float64]) -> bool:
    return bool(np.abs(values).max() <= _LARGEST_WHOLE_TARGET and (values == np.rint(values)).all())


def _is_mostly_dummies(X: Any) -> bool:
    """Tell whether nearly all the thin columns of a CSC matrix store one positive value."""
    stored = np.diff(X.indptr)
    least, most = (end.reduceat(X.data, X.indptr[:-1][stored > 0]) for end in (np.minimum, np.maximum))
    others = ((least != most) | (least <= 0)) & (_RARE * stored[stored > 0] < X.shape[0])
    return bool(_RARE * others.sum() <= X.shape[1])
