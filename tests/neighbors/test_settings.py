"""Haversine, wide tables, any power, the regressor and radius queries, beside scikit-learn."""

import logging
import pickle
from itertools import permutations

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn.neighbors as sk
from numpy.testing import assert_allclose, assert_array_equal

from fastcrime import to_sklearn
from fastcrime.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

RNG = np.random.default_rng(0)
TABLE, OUTPUTS = RNG.normal(size=(340, 20)), RNG.normal(size=(300, 2))
PLACES = np.radians([41.8, -87.6] + 0.1 * TABLE[:, :2])
CASES = {
    "narrow": (TABLE[:, :3], {}),
    "haversine": (PLACES, {"metric": "haversine"}),
    "wide": (TABLE, {}),
    "wide, Manhattan": (TABLE, {"metric": "l1"}),
    "brute": (TABLE[:, :12], {"algorithm": "brute"}),
    "p = 10": (TABLE[:, :3], {"p": 10}),
    "wide, p = 1.5": (TABLE, {"p": 1.5}),
}


@pytest.fixture
def on_kernels(caplog):
    with caplog.at_level(logging.INFO, "fastcrime"):
        yield
    assert not caplog.get_records("call")


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("case", CASES)
def test_agrees_with_sklearn_where_nothing_ties(on_kernels, case, weights):
    table, settings = CASES[case]
    for drop_in, y, method in (
        (KNeighborsClassifier, OUTPUTS.round(), "predict_proba"),
        (KNeighborsRegressor, OUTPUTS, "predict"),
    ):
        ours, theirs = (
            kind(weights=weights, **settings).fit(table[40:], y) for kind in (drop_in, drop_in._namesake)
        )
        for queries in (table[:40], table[:1], None):
            found, expected = (np.hstack(getattr(model, method)(queries)) for model in (ours, theirs))
            assert_allclose(found, expected, rtol=0, atol=1e-10)
            assert_allclose(ours.kneighbors(queries)[0], theirs.kneighbors(queries)[0], rtol=0, atol=1e-12)
            assert_array_equal(ours.kneighbors(queries, 9, False), theirs.kneighbors(queries, 9, False))
        assert ours.effective_metric_ == theirs.effective_metric_
        assert ours.effective_metric_params_ == theirs.effective_metric_params_


@pytest.mark.parametrize("case", CASES)
def test_a_model_can_be_saved_mapped_and_converted(case, tmp_path):
    table, settings = CASES[case]
    points = table[40:].copy()
    model = KNeighborsRegressor(**settings).fit(points, OUTPUTS)
    expected, points[:] = model.predict(table), 0
    joblib.dump(model, tmp_path / "model")
    assert_array_equal(joblib.load(tmp_path / "model", mmap_mode="r").predict(table), expected)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(table), expected)
    assert_allclose(to_sklearn(model).predict(table), expected, rtol=0, atol=1e-14)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("n_dims", [1, 16])
def test_the_regressor_gives_the_mean_over_all_row_orders(weights, n_dims):
    line = np.eye(n_dims)[:1]
    points, queries = np.c_[[0.0, 2, 2, -2]] * line, np.c_[[0, 0.5, 1, 2, -1]] * line
    first = KNeighborsRegressor(2, weights=weights, ties="first")
    answers = [
        first.fit(points[rows], OUTPUTS[rows]).predict(queries) for rows in map(list, permutations(range(4)))
    ]
    shared = KNeighborsRegressor(2, weights=weights).fit(points, OUTPUTS[:4])
    assert_allclose(shared.predict(queries), np.mean(answers, axis=0), rtol=0, atol=1e-14)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(
    "y",
    [
        OUTPUTS[:, :1],
        OUTPUTS[:, 0].astype(np.float32),
        OUTPUTS[:, 0] > 0,
        np.arange(300, dtype=np.uint8),
        OUTPUTS[:, 0].tolist(),
        OUTPUTS[:, 0].astype(object),
        OUTPUTS[:, 0] * 1e300,
        pd.DataFrame(OUTPUTS),
    ],
)
def test_the_regressor_gives_sklearns_shapes_and_types(y, weights):
    ours = KNeighborsRegressor(weights=weights).fit(TABLE[40:, :3], y)
    expected = sk.KNeighborsRegressor(weights=weights).fit(TABLE[40:, :3], y).predict(TABLE[:40, :3])
    for found in (model.predict(TABLE[:40, :3]) for model in (ours, to_sklearn(ours))):
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        assert_allclose(found.astype(float), expected.astype(float), rtol=1e-5)


@pytest.mark.parametrize(
    ("settings", "points", "y", "queries"),
    [
        ({"metric": "haversine"}, TABLE[:9, :3], OUTPUTS[:9], TABLE[:1, :3]),
        ({"metric": "haversine", "algorithm": "kd_tree"}, PLACES[:9], OUTPUTS[:9], PLACES),
        ({"metric": "haversine"}, PLACES[:9] * [1, np.inf], OUTPUTS[:9], PLACES),
        ({"metric": "haversine"}, PLACES[:9], OUTPUTS[:9], PLACES * [np.nan, 1]),
        ({"p": 0.5, "algorithm": "ball_tree"}, PLACES[:9], OUTPUTS[:9], PLACES),
        ({"p": 0}, PLACES[:9], OUTPUTS[:9], PLACES),
        ({"p": None}, PLACES[:9], OUTPUTS[:9], PLACES),
        ({}, np.where(TABLE[:9] > 2, np.nan, TABLE[:9]), OUTPUTS[:9], TABLE),
        ({}, TABLE[:9], OUTPUTS[:9], np.where(TABLE > 3, np.inf, TABLE)),
        ({}, TABLE[:9], OUTPUTS[:9], TABLE[:, 1:]),
        ({}, TABLE[:4], OUTPUTS[:4], TABLE),
        ({}, TABLE[:9], OUTPUTS[:9] * np.nan, TABLE),
        ({}, TABLE[:9], OUTPUTS[:8], TABLE),
        ({}, TABLE[:9], None, TABLE),
        ({}, TABLE[:9], list("abcdefghi"), TABLE),
    ],
)
def test_bad_input_raises_what_sklearn_raises(settings, points, y, queries):
    raised = []
    for kind in (KNeighborsRegressor, sk.KNeighborsRegressor):
        with pytest.raises((ValueError, TypeError)) as caught:
            kind(**settings).fit(points, y).predict(queries)
        raised.append((caught.type, str(caught.value)))
    assert raised[0] == raised[1]


def test_a_power_below_one_warns_as_in_sklearn(on_kernels):
    with pytest.warns(UserWarning, match="not distance metrics"):
        model = NearestNeighbors(n_neighbors=1, p=0.5).fit([[0, 0], [9, 9]])
    assert model.kneighbors([[1, 4]])[0] == 9


def test_powers_that_overflow_go_to_sklearn(caplog):
    with caplog.at_level(logging.INFO, "fastcrime"):
        NearestNeighbors(n_neighbors=2, p=100).fit([[0], [1e9]]).kneighbors([[0]])
    assert "power 100 overflow" in caplog.text


def test_dummies_share_their_ties_whatever_the_order_of_rows(on_kernels):
    table = pd.get_dummies(pd.DataFrame(RNG.integers(9, size=(2000, 2))).astype(str))
    types = np.sort(RNG.integers(3, size=2000))
    shares = KNeighborsClassifier(3).fit(table, types).predict_proba(table)
    at_point = pd.get_dummies(types).groupby(table.groupby(list(table)).ngroup()).transform("mean")
    assert_allclose(shares, at_point)


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "haversine"])
def test_radius_queries_find_sklearns_rows_edges_included(on_kernels, metric, own):
    points = RNG.integers(12, size=(300, 2)) / 16
    queries = None if own else points[:40]
    ours = NearestNeighbors(metric=metric, radius=5 / 16).fit(points)
    theirs = sk.NearestNeighbors(metric=metric, radius=5 / 16, algorithm="ball_tree", leaf_size=300).fit(
        points
    )
    for radius in (None, 0, np.inf if metric != "haversine" else 3):
        graphs = [model.radius_neighbors_graph(queries, radius).toarray() for model in (ours, theirs)]
        assert_array_equal(*graphs)
    found, expected = (model.radius_neighbors(queries, sort_results=True) for model in (ours, theirs))
    assert_allclose(np.concatenate(found[0]), np.concatenate(expected[0]), rtol=0, atol=1e-12)
    for distances, rows in zip(*found, strict=True):
        assert_array_equal(np.lexsort([rows, distances]), np.arange(len(rows)))


def test_each_query_may_have_its_own_radius(on_kernels):
    rows = NearestNeighbors().fit([[0], [1], [2]]).radius_neighbors([[0], [0], [9]], [0, 1, 2], False)
    assert [sorted(found) for found in rows] == [[0], [0, 1], []]


@pytest.mark.parametrize("case", ["wide", "p = 10"])
def test_other_radius_queries_run_on_sklearn(case, caplog):
    table, settings = CASES[case]
    ours, theirs = (kind(radius=4, **settings).fit(table) for kind in (NearestNeighbors, sk.NearestNeighbors))
    with caplog.at_level(logging.INFO, "fastcrime"):
        assert_array_equal(ours.radius_neighbors_graph().toarray(), theirs.radius_neighbors_graph().toarray())
    assert "dimensions, and p is" in caplog.text
