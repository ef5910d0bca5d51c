"""Cramér's V for all pairs of twelve columns."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from benchmarks.case import Case, Rival
from benchmarks.inputs import categories, codes_of
from benchmarks.limits import Limit, limit


def as_codes(rows: int | None) -> np.ndarray:
    return codes_of(categories(rows))


def as_text(rows: int | None) -> pd.DataFrame:
    """The types that pandas reads from the files, and no missing values, which dython would merge."""
    table = categories(rows).dropna()
    return table.astype(dict.fromkeys(table.select_dtypes("category"), str))


def as_categoricals(rows: int | None) -> pd.DataFrame:
    return as_text(rows).astype("category")


def ours(table: Any) -> Any:
    from fastcrime.association import cramers_v_matrix

    return cramers_v_matrix(table)


def with_scipy(codes: np.ndarray) -> np.ndarray:
    from scipy.stats.contingency import association, crosstab

    matrix = np.eye(codes.shape[1])
    for i, j in combinations(range(codes.shape[1]), 2):
        matrix[i, j] = matrix[j, i] = association(crosstab(codes[:, i], codes[:, j]).count)
    return matrix


def with_bincount(codes: np.ndarray) -> np.ndarray:
    sizes = codes.max(axis=0) + 1
    matrix = np.eye(codes.shape[1])
    for i, j in combinations(range(codes.shape[1]), 2):
        cells = codes[:, i] * sizes[j] + codes[:, j]
        table = np.bincount(cells, minlength=sizes[i] * sizes[j]).reshape(sizes[i], sizes[j])
        phi2 = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
        matrix[i, j] = matrix[j, i] = np.sqrt(max(phi2, 0) / max(min(table.shape) - 1, 1))
    return matrix


def with_bincount_on_categoricals(table: pd.DataFrame) -> np.ndarray:
    return with_bincount(np.array([table[name].cat.codes for name in table], np.int64).T)


def with_dython(table: pd.DataFrame) -> pd.DataFrame:
    from dython.nominal import associations

    return associations(table, nominal_columns="all", cramers_v_bias_correction=False, compute_only=True)[
        "corr"
    ]


def agree(first: Any, second: Any) -> None:
    defined = ~np.isnan(np.asarray(first))  # For a constant column, each library has its own convention.
    assert defined.mean() > 0.5
    assert_allclose(np.asarray(first)[defined], np.asarray(second)[defined], atol=1e-9)


def agree_but_for_yates(first: pd.DataFrame, second: pd.DataFrame) -> None:
    """dython applies the continuity correction to the one pair of yes-or-no columns."""
    if "Arrest" in first:
        second = second.copy()
        second.loc["Arrest", "Domestic"] = second.loc["Domestic", "Arrest"] = first.loc["Arrest", "Domestic"]
    agree(first, second)


def least(table: Any) -> Limit:
    """Read the table, and add once for each value: pairs can share a count, but no value can be skipped."""
    size = table.nbytes if isinstance(table, np.ndarray) else table.memory_usage(index=False).sum()
    return limit(moved_bytes=size, operations=table.size)


CASES = [
    Case(
        "Cramér's V matrix, Chicago as codes",
        as_codes,
        ours,
        agree,
        (Rival("SciPy", with_scipy, 120), Rival("NumPy bincount", with_bincount, 8)),
        limit=least,
    ),
    Case(
        "Cramér's V matrix, Chicago as a frame with text",
        as_text,
        ours,
        agree_but_for_yates,
        (Rival("dython", with_dython, 15),),
        limit=least,
    ),
    Case(
        "Cramér's V matrix, Chicago as categoricals",
        as_categoricals,
        ours,
        agree,
        (Rival("NumPy bincount on their codes", with_bincount_on_categoricals),),
        limit=least,
    ),
    Case(
        "Cramér's V matrix, 200 rows",
        lambda _: codes_of(categories(None).sample(200, random_state=0)),
        ours,
        agree,
        (Rival("SciPy", with_scipy, 1), Rival("NumPy bincount", with_bincount, 1)),
        tracked_rows=(200,),
        threaded=False,
    ),
]
