"""Every kind of column gives the same table."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcrime.association import contingency, cramers_v_matrix
from tests.reference import contingency as reference

TEXT = ["shop", None, "bar", "shop", "park", None, "bar"]
NUMBERS = [3, None, 1, 3, 2, None, 1]
OTHER = [0, 0, 1, 1, 1, 0, 1]


def dictionary(places, levels):
    return pa.DictionaryArray.from_arrays(pa.array(places, pa.uint8()), pa.array(levels))


WITH_MISSING = {
    "list": TEXT,
    "list with NaN and NA": ["shop", np.nan, "bar", "shop", "park", pd.NA, "bar"],
    "list of huge integers": [number and 2**60 + number for number in NUMBERS],
    "objects": np.array(TEXT, dtype=object),
    "floats": np.array(NUMBERS, dtype=float),
    "half floats": np.array(NUMBERS, dtype=np.float16),
    "masked": np.ma.masked_equal([3, 0, 1, 3, 2, 0, 1], 0),
    "masked huge integers": np.ma.masked_equal(2**60 + np.array([3, 0, 1, 3, 2, 0, 1]), 2**60),
    "dates": np.array(NUMBERS, dtype="datetime64[D]"),
    "pandas text": pd.Series(TEXT, index=range(7, 0, -1)),
    "pandas Python text": pd.Series(TEXT, dtype="string[python]"),
    "pandas nullable": pd.Series(NUMBERS, dtype="Int64"),
    "pandas NaN and NA": pd.arrays.FloatingArray(np.array(NUMBERS, dtype=float), np.arange(7) == 1),
    "pandas Arrow": pd.Series(NUMBERS, dtype="int16[pyarrow]"),
    "pandas zoned times": pd.to_datetime(NUMBERS, unit="D", utc=True),
    "categorical": pd.Categorical(TEXT, categories=["attic", "bar", "park", "shop"]),
    "Arrow text": pa.array(["cut off", *TEXT])[1:],
    "Arrow text views": pa.array(TEXT, pa.string_view()),
    "Arrow huge integers": pa.array([number and 2**60 + number for number in NUMBERS]),
    "Arrow NaN and null": pa.array([3.0, np.nan, 1.0, 3.0, 2.0, None, 1.0]),
    "Arrow chunks": pa.chunked_array([pa.array(part).dictionary_encode() for part in (TEXT[:3], TEXT[3:])]),
    "Arrow null level": dictionary([0, 1, 2, 0, 3, None, 2], ["shop", None, "bar", "park"]),
    "Arrow level twice": dictionary([0, None, 1, 2, 3, None, 1], ["shop", "bar", "shop", "park"]),
    "Polars text": pl.Series(TEXT),
    "Polars integers": pl.Series(NUMBERS),
    "Polars categorical": pl.Series(TEXT, dtype=pl.Categorical),
    "Polars enum": pl.Series(TEXT, dtype=pl.Enum(["shop", "bar", "attic", "park"])),
}


@pytest.mark.parametrize("kind", WITH_MISSING)
def test_columns_with_missing_values(kind):
    table = contingency(WITH_MISSING[kind], OTHER)
    assert_array_equal(table, reference.contingency(TEXT, OTHER))
    assert table.index.isna().tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "u8", ">i8", "f4", "U4", "S4", "T"]
)
def test_arrays_of_any_type_and_stride(dtype):
    x = np.array([-128, 127, 0, 5, 0, 127, 5] * 2).astype(dtype)[::-2]
    x.flags.writeable = False
    table = contingency(x, OTHER)
    assert_array_equal(table, reference.contingency(x.tolist(), OTHER))
    assert table.index.tolist() == sorted(set(x.tolist()))


@pytest.mark.parametrize("make", [list, lambda rows: np.ma.masked_equal([[a or 0, b] for a, b in rows], 0)])
def test_rows_keep_huge_integers_apart_beside_missing_ones(make):
    rows = list(zip(WITH_MISSING["list of huge integers"], np.add(OTHER, 1), strict=True))
    assert_array_equal(cramers_v_matrix(make(rows)), cramers_v_matrix(pd.DataFrame({0: NUMBERS, 1: OTHER})))


def test_a_categorical_keeps_its_order_and_a_series_its_name():
    day = pd.Series(pd.Categorical(["Fri", "Mon"], categories=["Mon", "Tue", "Fri"]), name="day")
    table = contingency(day, pd.Series([1, "a"], name="code"))
    assert (table.index.name, table.index.tolist()) == ("day", ["Mon", "Fri"])
    assert (table.columns.name, table.columns.tolist()) == ("code", [1, "a"])


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_tables_of_each_library(make):
    columns = {
        "premise": TEXT,
        "beat": NUMBERS,
        "arrest": [bool(value) for value in OTHER],
        "empty": [None] * 7,
    }
    matrix = cramers_v_matrix(make(columns))
    rows = list(zip(*columns.values(), strict=True))
    assert matrix.index.tolist() == matrix.columns.tolist() == list(columns)
    assert_allclose(matrix, reference.cramers_v_matrix(np.array(rows, dtype=object)))
    assert_allclose(matrix, cramers_v_matrix(rows))
