import _thread
import logging
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import neighbors as sk
from sklearn.metrics.pairwise import haversine_distances
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastcrime
from fastcrime._engine import kernel_density as engine
from fastcrime._engine.kernel_density import KERNELS
from fastcrime.neighbors import KernelDensity
from tests.reference.clouds import clouds
from tests.reference.distance_sums import log_mean_kernel
from tests.reference.search import pairwise

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 2))[RNG.integers(400, size=900)]
WEIGHTS = RNG.integers(3, size=len(X)) * RNG.random(len(X))
CITY = RNG.normal(0, 3_000, (6_000, 2)).round()[RNG.integers(6_000, size=9_000)]
GRID = RNG.uniform(-30_000, 30_000, (60, 2)) * RNG.random((60, 1))


def exact(model, distances, weights=None):
    centre = np.zeros((1, model.n_features_in_))
    peak = sk.KernelDensity(kernel=model.kernel, bandwidth=model.bandwidth_).fit(centre).score_samples(centre)
    weights = np.ones(distances.shape[1]) if weights is None else weights
    return peak + log_mean_kernel(distances, weights, model.kernel, model.bandwidth_)


def assert_exact(found, expected):
    assert_allclose(found, expected, rtol=1e-14, atol=1e-9)


@parametrize_with_checks([KernelDensity()])
def test_estimator_checks(estimator, check):
    check(estimator)


@settings(max_examples=120)
@given(
    clouds(),
    st.sampled_from(KERNELS),
    st.sampled_from(["euclidean", "euclidean", "manhattan", "chebyshev"]),
    st.sampled_from([1e-5, 0.1, 1, 2, 50]),
    st.sampled_from([None, 1, 300]),
)
def test_log_densities_are_exact(cloud, kernel, metric, bandwidth, decades):
    rng = np.random.default_rng(0)
    weights = None if decades is None else 10 ** (-decades * rng.random(len(cloud)))
    queries = np.vstack([cloud[:9], cloud[:30] + rng.normal(size=cloud[:30].shape), cloud[:3] + 1e3])
    model = KernelDensity(kernel=kernel, metric=metric, bandwidth=bandwidth).fit(cloud, sample_weight=weights)
    assert_exact(model.score_samples(queries), exact(model, pairwise(queries, cloud, metric), weights))


@pytest.mark.parametrize("bandwidth", [30, 300, 5_000])
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_city_and_its_tails_in_metres_and_on_the_sphere(kernel, bandwidth):
    model = KernelDensity(kernel=kernel, bandwidth=bandwidth).fit(CITY)
    assert_exact(model.score_samples(GRID), exact(model, pairwise(GRID, CITY, "euclidean")))
    places, queries = (np.radians([41.8, -87.7]) + metres / 6_371_000 for metres in (CITY[:2_000], GRID))
    model = KernelDensity(kernel=kernel, bandwidth=bandwidth / 6_371_000, metric="haversine").fit(places)
    assert_exact(model.score_samples(queries), exact(model, haversine_distances(queries, places)))


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_whole_sphere(kernel):
    model = KernelDensity(kernel=kernel, bandwidth=0.3, metric="haversine").fit(2 * X, sample_weight=WEIGHTS)
    queries = RNG.uniform(-7, 7, (50, 2))
    assert_exact(model.score_samples(queries), exact(model, haversine_distances(queries, 2 * X), WEIGHTS))


@pytest.mark.parametrize(
    ("rtol", "atol"), [(1e-12, 0), (1e-4, 0), (0.1, 0), (5, 0), (0, 1e-11), (1e-3, 1e-9)]
)
@pytest.mark.parametrize("kernel", ["gaussian", "exponential", "linear"])
def test_a_tolerance_is_used_and_kept(kernel, rtol, atol):
    model = KernelDensity(kernel=kernel, bandwidth=2_000, rtol=rtol, atol=atol).fit(CITY)
    found = model.score_samples(GRID)
    assert_allclose(
        np.exp(found), np.exp(exact(model, pairwise(GRID, CITY, "euclidean"))), rtol or 1e-9, atol
    )
    if rtol >= 0.1 or atol >= 1e-9:
        assert not np.array_equal(found, model.set_params(rtol=0, atol=0).score_samples(GRID))


def test_a_row_at_the_edge_or_without_weight_adds_nothing():
    for kernel in KERNELS[2:]:
        model = KernelDensity(kernel=kernel, bandwidth=35).fit([[0, 0], [21, 28]], sample_weight=[1, 0])
        assert model.score_samples([[21, 28]]).tolist() == [-np.inf]


def test_threads_backend_and_company_change_no_bit(monkeypatch):
    monkeypatch.setattr(engine, "_MAX_CHUNK_VALUES", 1)
    one = KernelDensity(bandwidth=300, n_jobs=1).fit(CITY)
    with fastcrime.set_backend("numba"):
        other = KernelDensity(bandwidth=300, n_jobs=3).fit(CITY).score_samples(GRID.repeat(2, axis=0))
    assert_array_equal(other[::2], [one.score_samples([query])[0] for query in GRID])


@pytest.mark.parametrize("bandwidth", ["scott", "silverman", 2])
@pytest.mark.parametrize("kernel", ["gaussian", "tophat"])
def test_the_rest_is_scikit_learns(kernel, bandwidth):
    frame = pd.DataFrame(X, columns=["x", "y"])
    ours, theirs = (
        kind(kernel=kernel, bandwidth=bandwidth).fit(frame, sample_weight=WEIGHTS + 1)
        for kind in (KernelDensity, sk.KernelDensity)
    )
    for model in (ours, pickle.loads(pickle.dumps(ours)), fastcrime.to_sklearn(ours)):
        assert model.bandwidth_ == theirs.bandwidth_
        assert model.score(frame) == pytest.approx(theirs.score(frame), rel=1e-9)
        assert_array_equal(model.sample(20, random_state=1), theirs.sample(20, random_state=1))
        assert_array_equal(model.tree_.get_arrays()[1], theirs.tree_.get_arrays()[1])
    assert b"fastcrime" not in pickle.dumps(fastcrime.to_sklearn(ours))


def test_the_model_outlives_a_failed_fit_and_follows_a_new_tree():
    ours, theirs = (kind().fit(X) for kind in (KernelDensity, sk.KernelDensity))
    with pytest.raises(ValueError, match="NaN"):
        ours.fit(X + np.nan)
    assert_allclose(ours.score_samples(X[:9]), theirs.score_samples(X[:9]))
    ours.tree_ = theirs.tree_ = sk.KDTree(X[:50])
    assert_array_equal(ours.score_samples(X[:9]), theirs.score_samples(X[:9]))
    assert len(ours.fit(X).tree_.data) == len(X)


def test_a_search_finds_scikit_learns_bandwidth():
    grid = {"bandwidth": [0.2, 0.4, 1]}
    ours, theirs = (GridSearchCV(kind(), grid, cv=3).fit(X) for kind in (KernelDensity, sk.KernelDensity))
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"metric": "canberra"}, X),
        ({}, np.tile(X, 8)),
        ({"metric": "minkowski", "metric_params": {"p": 3}}, X),
    ],
)
def test_what_goes_to_scikit_learn(options, rows, caplog):
    with caplog.at_level(logging.INFO, "fastcrime"):
        model = KernelDensity().fit(X).set_params(**options).fit(rows)
    assert "KernelDensity.fit ran on scikit-learn" in caplog.text
    assert_array_equal(
        model.score_samples(rows[:9]), sk.KernelDensity(**options).fit(rows).score_samples(rows[:9])
    )


@pytest.mark.parametrize(
    ("options", "rows", "weights", "queries"),
    [
        *(({name: -1}, X, None, X) for name in sk.KernelDensity().get_params()),
        ({"metric": "haversine", "algorithm": "kd_tree"}, X, None, X),
        ({"metric": "haversine"}, X[:, :1], None, X),
        *(({}, X, weights, X) for weights in (-WEIGHTS, WEIGHTS[1:], X, WEIGHTS + np.nan)),
        *(({}, rows, None, X) for rows in (X[:0], X[:, 0], X + np.nan, csr_array(X))),
        *(({}, X, None, queries) for queries in (X[:0], X[:, :1], X + np.inf)),
    ],
)
def test_errors_are_scikit_learns(options, rows, weights, queries):
    raised = []
    for kind in (KernelDensity, sk.KernelDensity):
        with pytest.raises((ValueError, TypeError)) as error:
            kind(**options).fit(rows, sample_weight=weights).score_samples(queries)
        raised.append((error.type, str(error.value)[:25]))
    assert raised[0] == raised[1]


def test_ctrl_c_lands_between_chunks(monkeypatch):
    model, calls = KernelDensity(n_jobs=1).fit(X), []
    monkeypatch.setattr(engine, "_MAX_CHUNK_VALUES", 1_000)
    interrupt = lambda *_: (calls.append(1), _thread.interrupt_main())  # noqa: E731
    monkeypatch.setattr(engine.compiled("distance_sums"), "log_densities", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.score_samples(X)
    assert len(calls) == 1
