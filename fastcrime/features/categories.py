"""Categories as integer codes that survive another spelling of the file."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastcrime.features.frames import as_fitted
from fastcrime.io import value_keys
from fastcrime.io.values import TEXT


class CategoryCodes(TransformerMixin, BaseEstimator):
    """Number the values of each column of a frame, the commonest first. Missing and new values give -1.

    Letter case and padding do not matter, and 25, 25.0 and "025" are one value.

    Attributes
    ----------
    levels_ : dict of str to list of str
        For each column, the value of each code.

    Examples
    --------
    >>> codes = CategoryCodes().fit(pd.DataFrame({"premise": ["Bar", "Street", "Street"]}))
    >>> codes.transform(pd.DataFrame({"premise": ["BAR ", "street", "Ferry", None]}))["premise"].tolist()
    [1, 0, -1, -1]
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the values of each column."""
        self.levels_ = {name: levels_of(column) for name, column in pd.DataFrame(X).items()}
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """Give a column of codes for each column seen in `fit`."""
        check_is_fitted(self)
        table = as_fitted(X, self.levels_)
        codes = {name: codes_of(table[name], levels) for name, levels in self.levels_.items()}
        return pd.DataFrame(codes, index=table.index)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns."""
        check_is_fitted(self)
        return np.array(list(self.levels_), dtype=object)


def levels_of(column: pd.Series, least_rows: int = 1) -> list[str]:
    """The keys of a column's values: the commonest first, and equally common ones in alphabetical order."""
    codes, keys = _keyed(column)
    rows = pd.Series(np.bincount(codes + 1, minlength=len(keys) + 1)[1:]).groupby(keys).sum()
    return rows[rows >= least_rows].sort_values(ascending=False, kind="stable").index.tolist()


def codes_of(column: pd.Series, levels: list[str]) -> NDArray[np.int32]:
    """Each value's position in `levels`, or -1."""
    codes, keys = _keyed(column)
    return np.append(pd.Index(levels, dtype=TEXT).get_indexer(keys), -1).astype(np.int32)[codes]


def _keyed(column: pd.Series) -> tuple[NDArray[np.intp], pd.Index]:
    codes, values = pd.factorize(column)
    return codes, pd.Index(value_keys(np.asarray(values, dtype=object)), dtype=TEXT)
