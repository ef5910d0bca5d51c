"""Categories as numbers: one-hot, sum and backward-difference coding."""

import re
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastcrime.errors import InputError
from fastcrime.features.categories import codes_of, levels_of
from fastcrime.features.frames import as_fitted

SCHEMES = ("one-hot", "sum", "backward-difference")


class ContrastCoding(TransformerMixin, BaseEstimator):
    """Give each column of categories a block of numbers. A missing, new or left-out value gives zeros.

    Levels are in their natural order: numbers by size, then text.

    Parameters
    ----------
    scheme : {"one-hot", "sum", "backward-difference"}
        One-hot has a column for each level. The others have one fewer: a linear model's coefficient is
        then a level's distance from the mean of all levels, or from the level before it.
    max_levels : int
        Only the commonest values of a column are levels.
    sparse_output : bool
        Give a sparse matrix. Backward differences have no zeros, so they gain nothing by it.

    Attributes
    ----------
    levels_ : dict of str to list of str

    Examples
    --------
    >>> ContrastCoding("sum").fit_transform(pd.DataFrame({"hour": [9, 10, 23]})).tolist()
    [[1.0, 0.0], [0.0, 1.0], [-1.0, -1.0]]
    """

    def __init__(
        self, scheme: str = "one-hot", *, max_levels: int = 500, sparse_output: bool = False
    ) -> None:
        self.scheme = scheme
        self.max_levels = max_levels
        self.sparse_output = sparse_output

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the levels of each column."""
        if self.scheme not in SCHEMES:
            raise InputError(f"`scheme` must be one of {', '.join(SCHEMES)}, not {self.scheme!r}.")
        if self.max_levels < 1:
            raise InputError(f"`max_levels` must be at least 1, not {self.max_levels!r}.")
        self.levels_ = {
            name: sorted(levels_of(column)[: self.max_levels], key=_natural)
            for name, column in pd.DataFrame(X).items()
        }
        return self

    def transform(self, X: Any) -> Any:
        """Give the blocks side by side, as float32."""
        check_is_fitted(self)
        table = as_fitted(X, self.levels_)
        blocks = []
        for name, levels in self.levels_.items():
            rows = np.pad(contrasts(self.scheme, len(levels)), ((1, 0), (0, 0)))
            blocks.append(
                (sparse.csr_array(rows) if self.sparse_output else rows)[codes_of(table[name], levels) + 1]
            )
        return sparse.hstack(blocks, format="csr") if self.sparse_output else np.hstack(blocks)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name each output column after the level that its coefficient speaks of."""
        check_is_fitted(self)
        named = {"sum": slice(-1), "backward-difference": slice(1, None)}.get(self.scheme, slice(None))
        names = [f"{name}={level}" for name, levels in self.levels_.items() for level in levels[named]]
        return np.array(names, dtype=object)


def contrasts(scheme: str, n_levels: int) -> NDArray[np.float32]:
    """The numbers for each level, a row a level."""
    matrix = np.eye(n_levels, dtype=np.float32)
    if scheme == "sum":
        return matrix[:, :-1] - matrix[:, -1:]
    if scheme == "backward-difference":
        # Each column steps up by 1 from one level to the next, and has the mean 0.
        level, step = np.arange(n_levels)[:, np.newaxis], np.arange(1, n_levels)
        return (step / max(n_levels, 1) - (level < step)).astype(np.float32)
    return matrix


def _natural(level: str) -> tuple[float, str]:
    return float(level) if re.fullmatch(r"-?\d+(\.\d+)?", level) else np.inf, level
