"""Cramér's V: of a table of counts, of two columns, and of all pairs of columns."""

import math
from collections.abc import Callable, Hashable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.codes import column_names, encode_table
from fastcrime._engine.contingency import Pair, Table, map_tables, phi_squared
from fastcrime._engine.threads import thread_count
from fastcrime.association.tables import count_two


def v_of_table(table: Table, *, bias_correction: bool) -> float:
    """Cramér's V of a dense or sparse table of counts, whose empty rows and columns do not count."""
    phi2, n, r, c = phi_squared(table)
    if min(r, c) < 2 or (bias_correction and max(r, c) == n):
        return math.nan
    freedom: float = min(r, c) - 1
    if bias_correction:
        phi2 = max(0.0, phi2 - (r - 1) * (c - 1) / (n - 1))
        freedom = min((r - 1) * (n - r), (c - 1) * (n - c)) / (n - 1)
    return min(1.0, math.sqrt(phi2 / freedom))


def cramers_v(x: Any, y: Any, *, bias_correction: bool = False) -> float:
    """Measure the association of two categorical columns, from 0 (none) to 1.

    Missing values are a level of their own, only levels that occur count, and there is no
    continuity correction.

    Parameters
    ----------
    x, y : array-like of shape (n_rows,)
        Codes, text, categoricals or any other labels, from NumPy, pandas, Polars or Arrow.
    bias_correction : bool, default False
        Take off what chance alone gives (Bergsma's correction), which is much where levels have few rows.

    Returns
    -------
    float
        NaN if a column is constant or, with the correction, if all its values are distinct.

    Examples
    --------
    >>> round(cramers_v([0] * 10 + [1] * 10, ["a"] * 8 + ["b"] * 10 + ["a"] * 2), 6)
    0.6
    """
    return v_of_table(count_two(x, y)[0], bias_correction=bias_correction)


def cramers_v_matrix(
    table: Any, *, bias_correction: bool = False, n_jobs: int | None = None
) -> pd.DataFrame | NDArray[np.float64]:
    """Compute `cramers_v` for all pairs of columns.

    Parameters
    ----------
    table : array-like of shape (n_rows, n_columns), or a pandas, Polars or Arrow table
    bias_correction : bool, default False
        As in `cramers_v`.
    n_jobs : int, optional
        Threads. The default is every usable core.

    Returns
    -------
    pandas.DataFrame or ndarray of shape (n_columns, n_columns)
        A frame if the columns have names. A column whose V is undefined has NaN, on the diagonal too.

    Examples
    --------
    >>> cramers_v_matrix(pd.DataFrame({"type": list("aabb"), "beat": [7, 7, 9, 9], "hour": [1, 2, 1, 2]}))
          type  beat  hour
    type   1.0   1.0   0.0
    beat   1.0   1.0   0.0
    hour   0.0   0.0   1.0
    """
    threads = thread_count(n_jobs)
    columns = encode_table(table, threads)
    pairs = combinations(range(len(columns)), 2)
    values = map_tables(partial(v_of_table, bias_correction=bias_correction), columns, pairs, threads)
    return as_matrix(
        values, len(columns), lambda i: columns[i].totals(), column_names(table), bias_correction
    )


def as_matrix(
    values: dict[Pair, float],
    n_columns: int,
    totals_of: Callable[[int], NDArray[np.int64]],
    names: list[Hashable] | None,
    bias_correction: bool,
) -> pd.DataFrame | NDArray[np.float64]:
    """Lay out the V of each pair. `totals_of` gives a column's rows at each level."""
    matrix = np.full((n_columns, n_columns), np.nan)
    for (i, j), value in values.items():
        matrix[i, j] = matrix[j, i] = value
    # A V with any other column proves that a column's own is defined; otherwise it takes a count.
    unchecked = np.flatnonzero(np.isnan(matrix).all(axis=1))
    np.fill_diagonal(matrix, 1.0)
    for i in unchecked.tolist():
        totals = totals_of(i)
        if np.count_nonzero(totals) == 1 or (bias_correction and totals.max() == 1):
            matrix[i, i] = np.nan
    if names is None:
        return matrix
    labels = pd.Index(names, tupleize_cols=False)
    return pd.DataFrame(matrix, index=labels, columns=labels.view(), copy=False)
