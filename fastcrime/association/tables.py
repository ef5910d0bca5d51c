"""Labelled contingency tables."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from fastcrime._engine.codes import Coded, as_column, encode_columns
from fastcrime._engine.contingency import Table, map_tables
from fastcrime._engine.threads import thread_count
from fastcrime.errors import InputError

MAX_CELLS = 50_000_000  # 400 MB of counts; a convention.


def count_two(x: Any, y: Any) -> tuple[Table, Coded, Coded]:
    """Check and encode two columns, and count their table."""
    x, y = as_column(x, "x"), as_column(y, "y")
    if len(x) != len(y):
        raise InputError(f"`x` and `y` must have the same length, not {len(x):,} and {len(y):,}.")
    if not len(x):
        raise InputError("`x` and `y` are empty: there is nothing to count.", "empty")
    rows, columns = encode_columns([x, y], thread_count(None))
    return map_tables(lambda table: table, [rows, columns], [(0, 1)], 1)[0, 1], rows, columns


def contingency(x: Any, y: Any) -> pd.DataFrame:
    """Count the rows that have each pair of values.

    Parameters
    ----------
    x, y : array-like of shape (n_rows,)
        Codes, text, categoricals or any other labels, from NumPy, pandas, Polars or Arrow.
        They are paired by position.

    Returns
    -------
    pandas.DataFrame of int64
        A row for each value that occurs in `x` and a column for each in `y`, sorted (a pandas
        categorical keeps its own order). Missing values are one level, which comes last.

    Examples
    --------
    >>> contingency(["bar", "bar", "street"], ["assault", "theft", "theft"])
            assault  theft
    bar           1      1
    street        0      1
    """
    table, rows, columns = count_two(x, y)
    index, header = _occurring(rows, table.sum(axis=1)), _occurring(columns, table.sum(axis=0))
    if len(index) * len(header) > MAX_CELLS:
        raise InputError(
            f"`x` has {len(index):,} distinct values and `y` has {len(header):,}: their table would have more "
            f"than {MAX_CELLS:,} cells. Group the values first, or call cramers_v, which needs no table.",
            "over_limit",
        )
    sparse = isinstance(table, coo_array)
    counts = (csr_array(table) if sparse else table)[index][:, header]
    return pd.DataFrame(
        counts.toarray() if sparse else counts,
        index=rows.labels()[index].rename(getattr(x, "name", None)),
        columns=columns.labels()[header].rename(getattr(y, "name", None)),
        copy=False,
    )


def _occurring(column: Coded, totals: np.ndarray) -> np.ndarray:
    """The codes that occur, in the order of their levels, and missing last."""
    codes = np.flatnonzero(totals)
    if column.ordered:
        return codes
    present = codes[codes < len(column.levels)]
    return np.concatenate([present[level_order(column.labels()[present])], codes[len(present) :]])


def level_order(levels: pd.Index) -> np.ndarray:
    """The order that sorts `levels`, as text if they mix numbers and text."""
    try:
        return levels.argsort()
    except TypeError:
        return levels.astype(str).argsort()
