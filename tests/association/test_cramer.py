import pickle
import tracemalloc
from functools import reduce
from itertools import combinations
from operator import add

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats.contingency import association, crosstab

import fastcrime
from fastcrime._engine import contingency as engine
from fastcrime.association import PairCounts, contingency, cramers_v, cramers_v_matrix
from fastcrime.errors import InputError
from tests.reference import contingency as reference


def related_columns(seed, n_rows, sizes):
    """Columns that each follow a hidden cause in half of the rows."""
    rng = np.random.default_rng(seed)
    cause = rng.random(n_rows)
    return np.column_stack(
        [(np.where(rng.random(n_rows) < 0.5, cause, rng.random(n_rows)) * size).astype(int) for size in sizes]
    )


@settings(max_examples=25)
@given(
    st.integers(0, 1000),
    st.sampled_from([1, 2, 7, 50, 403, 1500]),
    st.lists(st.sampled_from([1, 2, 2, 3, 3, 5, 30]), min_size=1, max_size=6),
    st.sampled_from([0, -1, 250, 2012, 2**62]),
    st.booleans(),
)
def test_the_matrix_is_the_textbook_one(backend, seed, n_rows, sizes, offset, corrected):
    table = related_columns(seed, n_rows, sizes) + offset
    expected = reference.cramers_v_matrix(table, corrected)
    assert_allclose(cramers_v_matrix(table, bias_correction=corrected) ** 2, expected**2, atol=1e-12)
    assert_array_equal(
        contingency(table[:, 0], table[:, -1]), reference.contingency(table[:, 0], table[:, -1])
    )


def test_every_way_of_counting_agrees_with_scipy(backend, monkeypatch):
    monkeypatch.setattr(engine, "_CALL_ROWS", 9_001)
    table = related_columns(0, 20_003, [2, 3, 4, 5, 40, 256, 257, 900])
    matrix = cramers_v_matrix(table)
    for i, j in combinations(range(table.shape[1]), 2):
        counts = crosstab(table[:, i], table[:, j]).count
        assert_array_equal(contingency(table[:, i], table[:, j]), counts)
        assert matrix[i, j] == matrix[j, i] == pytest.approx(association(counts), abs=1e-12)


def test_a_joint_table_may_fill_all_its_cells(backend):
    table = related_columns(0, 1 << 20, [1, 256, 128, 2]).astype(np.uint8)
    assert cramers_v_matrix(table)[1, 2] == cramers_v(table[:, 1], table[:, 2])


def test_backend_threads_and_layout_change_no_bit():
    table = related_columns(1, 150_001, [2, 2, 7, 12, 24, 31, 140, 300])
    table.flags.writeable = False
    expected = cramers_v_matrix(table, n_jobs=1)
    with fastcrime.set_backend("numba"):
        assert_array_equal(cramers_v_matrix(table, n_jobs=3), expected)
    assert_array_equal(cramers_v_matrix(np.asfortranarray(table), n_jobs=2), expected)
    assert_array_equal(cramers_v_matrix(table.repeat(2, axis=1)[:, ::2], n_jobs=2), expected)


@pytest.mark.parametrize("rare", [-1, 256, 2**40, np.iinfo(np.int64).min])
def test_a_rare_code_does_not_wrap_onto_another(backend, rare):
    x = np.arange(5_000) % 2 * 255
    x[1] = rare
    assert contingency(x, np.zeros(5_000)).iloc[:, 0].to_dict() == {0: 2_500, 255: 2_499, rare: 1}


def test_there_is_no_continuity_correction():
    x, y = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], [8, 2, 2, 8], axis=0).T
    assert contingency(x, y).to_numpy().tolist() == [[8, 2], [2, 8]]
    assert cramers_v(x, y) == pytest.approx(0.6)
    assert cramers_v(x, x) == 1


def test_independent_columns_give_exactly_zero():
    assert cramers_v(np.arange(3 * 7 * 11) % 7, np.arange(3 * 7 * 11) % 3) == 0


def test_missing_is_a_level_of_its_own():
    assert cramers_v([0, 0, 1, 1, *[np.nan] * 4], list("ababcccc")) == pytest.approx(0.5**0.5)


def test_a_constant_column_and_unused_levels_spoil_nothing():
    kind = pd.Categorical(list("aabb"), categories=list("zabc"))
    matrix = cramers_v_matrix(pd.DataFrame({"city": 1, "kind": kind, "copy": kind, "hour": [1, 2, 3, 3]}))
    assert matrix["city"].isna().all()
    assert_allclose(matrix.iloc[1:, 1:], 1)


def test_a_million_distinct_values_need_no_table():
    x = np.arange(1_000_000)
    y = x[::-1] * 7
    tracemalloc.start()
    try:
        assert cramers_v(x, y) == pytest.approx(1)
        assert tracemalloc.get_traced_memory()[1] < 200 * len(x)
    finally:
        tracemalloc.stop()
    with pytest.raises(InputError, match="1,000,000 distinct values"):
        contingency(x, y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cramers_v([], []), "empty"),
        (lambda: cramers_v([1, 2], [1]), "same length, not 2 and 1"),
        (lambda: cramers_v([[1, 2]], [1]), r"`x` must be one column.*\(1, 2\)"),
        (lambda: contingency([1], "theft"), "`y` must be one column"),
        (lambda: cramers_v_matrix([1, 2]), "rows and columns"),
        (lambda: cramers_v_matrix(pd.DataFrame({"a": []})), "empty"),
        (lambda: PairCounts.of([[1, 2]]) + PairCounts.of([[1]]), "same columns"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("corrected", [False, True])
def test_counts_of_parts_add_up_to_the_whole(corrected):
    table = pd.DataFrame(related_columns(2, 600, [1, 3, 9, 400]), columns=list("abcd")).sort_values("c")
    table["e"] = np.where(table["b"] == 0, None, table["c"].astype(str))
    parts = [table[:1], table[1:300].astype({"b": float}), table[300:].astype("category")]
    counts = reduce(add, [pickle.loads(pickle.dumps(PairCounts.of(part))) for part in parts])
    whole = cramers_v_matrix(table, bias_correction=corrected)
    pd.testing.assert_frame_equal(counts.cramers_v(bias_correction=corrected), whole, atol=1e-12, rtol=0)
