"""The driver of the tree builder.

Nothing here knows scikit-learn's classes. A tree is its array of nodes and its array of values.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from fastcrime._engine.backend import compiled
from fastcrime._engine.fallback import Uncovered
from fastcrime._engine.forest_ranks import LARGEST, TrainingRows

CRITERIA = {"gini": 0, "entropy": 1, "log_loss": 1, "squared_error": 2}
_SPLIT = [("left_child", np.intp), ("right_child", np.intp), ("feature", np.intp), ("threshold", np.float64)]
_SUMMARY = [
    ("impurity", np.float64),
    ("n_node_samples", np.intp),
    ("weighted_n_node_samples", np.float64),
    ("missing_go_to_left", np.uint8),
]
# The layouts of a node that the kernels know: scikit-learn's up to 1.9, and from 1.10.
NODE_LAYOUTS = (
    np.dtype([*_SPLIT, *_SUMMARY], align=True),
    np.dtype([*_SPLIT, ("left_cat_bitset", np.uint32, 8), *_SUMMARY, ("split_kind", np.int8)], align=True),
)

TreeArrays = tuple[NDArray[np.void], NDArray[np.float64]]


class Limits(NamedTuple):
    """scikit-learn's settings of those names, with shares of the rows and columns turned into counts."""

    max_depth: int
    max_features: int
    min_samples_split: int
    min_samples_leaf: int
    min_weight_fraction_leaf: float
    min_impurity_decrease: float


class Grower:
    """Grows trees on the same rows, from any number of threads at once."""

    def __init__(self, rows: TrainingRows, criterion: str, limits: Limits, poll: Callable[[], None]) -> None:
        self.rows, self.limits = rows, limits
        self._criterion, self._poll = CRITERIA[criterion], poll
        self._idle: list[Any] = []
        self._x_log_x = np.zeros(0)

    def checked_weights(self, weights: NDArray[Any] | None) -> NDArray[np.float64]:
        weights = np.ones(self.rows.n_rows, np.uint8) if weights is None else weights
        if self.rows.is_thin and (
            self.rows.dummies is None or (weights.dtype.kind == "f" and (weights % 1).any())
        ):
            raise Uncovered("the input is sparse, and its dummies cannot be tallied in whole numbers")
        least, most = weights.min(), weights.max()
        if least < 0 or not 0 < most < LARGEST:
            raise Uncovered("the weights are negative, too large or all zero")
        if weights.dtype.kind == "f" and weights.min(where=weights > 0, initial=1) < 1 / LARGEST:
            raise Uncovered("a weight is all but zero")
        return np.require(weights, np.float64, ["C", "A"])

    def grow(
        self, weights: NDArray[np.float64], seed: int, allocate: Callable[[int, int], TreeArrays]
    ) -> None:
        """Grow a tree into the arrays that ``allocate(n_nodes, depth)`` gives."""
        with self._builder() as builder:
            whole_total = builder.sample(weights)
            n_nodes, depth = builder.grow(self.limits, seed, self._entropy_terms(whole_total))
            builder.write(depth, *allocate(n_nodes, depth))

    @contextmanager
    def _builder(self) -> Iterator[Any]:
        try:
            builder = self._idle.pop()
        except IndexError:
            builder = compiled("forest").Builder(self.rows, self._criterion, self._poll)
        yield builder
        self._idle.append(builder)

    def _entropy_terms(self, total: int) -> NDArray[np.float64] | None:
        """x log2 x for each whole weight up to `total`, unless that table would outweigh the rows."""
        if self._criterion != CRITERIA["entropy"] or not 0 < total <= 4 * self.rows.n_rows:
            return None
        terms = self._x_log_x
        if len(terms) <= total:
            whole = np.arange(total + 1.0)
            terms = self._x_log_x = xlogy(whole, whole) / np.log(2)
        return terms
