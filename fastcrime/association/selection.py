"""Feature selection by Cramér's V against the label."""

import warnings
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from fastcrime._engine.codes import Coded, as_column, column_names, encode, encode_table
from fastcrime._engine.contingency import Table, map_tables
from fastcrime._engine.optional import is_from
from fastcrime._engine.threads import thread_count
from fastcrime.association.cramer import v_of_table
from fastcrime.errors import IdentifierWarning, InputError

_FEW_LEVELS = 10  # A convention: in a tiny file, an ordinary column also has few rows for each level.


class SelectByCramersV(SelectorMixin, BaseEstimator):
    """Keep the categorical columns whose Cramér's V against the label is above a threshold.

    A column of nearly all distinct values, such as a case number, has a V near 1 against anything.
    It is never kept, and an `IdentifierWarning` names it.

    Parameters
    ----------
    threshold : float, default 0.10
    bias_correction : bool, default True
        Take off what chance alone gives. Without it, noise with 100 levels in 5,000 rows scores 0.14.
    n_jobs : int, optional
        Threads. The default is every usable core.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Each column's V; NaN where it is undefined, as for a constant column.
    identifier_like_ : ndarray of str
        The names of the columns that were set aside: those with more than ten distinct values and at
        most two filled rows for each, and those with no value twice.
    support_ : ndarray of bool, shape (n_features,)
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> table = pd.DataFrame({"premise": ["bar", "bar", "shop", "shop"] * 9, "shift": [1, 2] * 18})
    >>> SelectByCramersV().fit_transform(table, ["assault", "assault", "theft", "theft"] * 9).columns.tolist()
    ['premise']
    """

    scores_: NDArray[np.float64]
    support_: NDArray[np.bool_]

    def __init__(
        self, threshold: float = 0.10, *, bias_correction: bool = True, n_jobs: int | None = None
    ) -> None:
        self.threshold = threshold
        self.bias_correction = bias_correction
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Score each column of `X` (an array, or a pandas, Polars or Arrow table) against the labels `y`."""
        if not isinstance(self.threshold, Real) or not 0 <= self.threshold <= 1:
            raise InputError(f"`threshold` must be a number from 0 to 1, not {self.threshold!r}.")
        threads = thread_count(self.n_jobs)
        if (given_names := column_names(X)) is None:
            X = check_array(X, dtype=object if isinstance(X, list | tuple) else None, ensure_all_finite=False)
        validate_data(self, X, y, skip_check_array=True)
        labels = as_column(column_or_1d(y, warn=True) if len(getattr(y, "shape", ())) == 2 else y, "y")
        columns = encode_table(X, threads)
        if len(labels) != X.shape[0]:
            raise InputError(f"`X` has {X.shape[0]:,} rows, but `y` has {len(labels):,}.")

        def summarise(table: Table) -> tuple[float, NDArray[np.int64]]:
            return v_of_table(table, bias_correction=self.bias_correction), table.sum(axis=1)

        pairs = [(i, len(columns)) for i in range(len(columns))]
        found = map_tables(summarise, [*columns, encode(labels, threads)], pairs, threads)
        identifiers = np.array([_is_identifier(columns[i], found[i, j][1]) for i, j in pairs])
        names = given_names or [f"x{i}" for i in range(len(columns))]
        # scikit-learn 1.6 does not see the names of a Polars frame.
        self._fitted_names: list[Any] | None = given_names
        self.scores_ = np.array([found[pair][0] for pair in pairs])
        self.identifier_like_ = np.array([str(name) for name in names], dtype=object)[identifiers]
        self.support_ = (self.scores_ > self.threshold) & ~identifiers
        if identifiers.any():
            text = f"Not selected, as nearly every value is distinct: {', '.join(map(repr, self.identifier_like_))}."
            warnings.warn(text, IdentifierWarning, stacklevel=2)
        return self

    def transform(self, X: Any) -> Any:
        """Keep the selected columns. A table stays a table of its own kind, with its types."""
        if (names := column_names(X)) is None:
            return super().transform(np.array(X, dtype=object) if _has_text(X) else X)
        check_is_fitted(self)
        validate_data(self, X, reset=False, skip_check_array=True)
        if self._fitted_names not in (None, names):
            raise InputError(f"`X` needs the columns {self._fitted_names}, in the same order, not {names}.")
        kept = np.flatnonzero(self.support_).tolist()
        if isinstance(X, pd.DataFrame):
            return X.iloc[:, kept]
        return X.select(kept) if is_from("pyarrow", X, "Table", "RecordBatch") else X[:, kept]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _has_text(rows: Any) -> bool:
    """Whether `rows` is a list whose numbers NumPy would turn into text."""
    return isinstance(rows, list | tuple) and np.asarray(rows).dtype.kind == "U"


def _is_identifier(column: Coded, totals: NDArray[np.int64]) -> bool:
    filled = totals[: len(column.levels)]  # Blanks must not hide an identifier that only some rows have.
    n_levels = np.count_nonzero(filled)
    return bool(2 < n_levels == totals.sum() or (n_levels > _FEW_LEVELS and filled.sum() <= 2 * n_levels))
