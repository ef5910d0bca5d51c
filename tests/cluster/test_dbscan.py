import logging
import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array, issparse
from sklearn import cluster as sklearn

from fastcrime import set_backend
from fastcrime.cluster import DBSCAN, dbscan
from tests.reference import radius as reference
from tests.reference.clouds import clouds, places
from tests.reference.errors import assert_same_error

RNG = np.random.default_rng(0)
BLOBS = (RNG.normal(size=(3000, 2)) + RNG.integers(0, 6, (3000, 2)) * 5).round(1) + 100
WEIGHTS = {
    "none": lambda rng, n: None,
    "whole": lambda rng, n: rng.integers(0, 4, n) + (np.arange(n) == 0),
    "smooth": lambda rng, n: 2 * rng.random(n),
    "signed": lambda rng, n: rng.integers(-1, 3, n) + 0.5,
}


def assert_as_sklearn(X, weights=None, **parameters):
    ours, theirs = (kind(**parameters).fit(X, sample_weight=weights) for kind in (DBSCAN, sklearn.DBSCAN))
    assert vars(ours).keys() == vars(theirs).keys()
    for name in ("labels_", "core_sample_indices_", "components_"):
        if not issparse(getattr(theirs, name)):
            assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)
    return ours


def assert_as_reference(points, metric, rank, min_samples, weighting):
    """`eps` is a distance that occurs, so that rows lie on the edge."""
    distances = np.sort(reference.within(points[:1], points, metric, 0)[1][0])
    eps = distances[min(rank, len(points) - 1)] or 1e-30
    weights = WEIGHTS[weighting](np.random.default_rng(rank), len(points))
    model = DBSCAN(eps, min_samples=min_samples, metric=metric, algorithm="ball_tree", n_jobs=2)
    model.fit(points, sample_weight=weights)
    cores, labels = reference.dbscan(points, metric, eps, min_samples, weights)
    assert_array_equal(model.core_sample_indices_, cores)
    assert_array_equal(model.labels_, labels)


choices = (
    st.sampled_from([0, 1, 3, 8, 40, 300]),
    st.sampled_from([1, 2, 4, 9, 45, 200]),
    st.sampled_from(sorted(WEIGHTS)),
)


@settings(max_examples=150)
@given(
    clouds(sizes=(1, 17, 70, 400, 700)), st.sampled_from(["euclidean", "manhattan", "chebyshev"]), *choices
)
def test_labels_equal_the_reference(points, metric, rank, min_samples, weighting):
    assert_as_reference(points, metric, rank, min_samples, weighting)


@given(places(), *choices)
def test_so_they_do_on_the_sphere(points, rank, min_samples, weighting):
    assert_as_reference(points, "haversine", rank, min_samples, weighting)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "haversine"])
@pytest.mark.parametrize(("eps", "min_samples"), [(0.1, 1), (0.3, 4), (0.5, 8), (2, 70), (40, 5), (0.1, 999)])
def test_attributes_equal_sklearns(metric, eps, min_samples, caplog):
    X, eps = (np.radians(BLOBS - 70), np.radians(eps)) if metric == "haversine" else (BLOBS, eps)
    with caplog.at_level(logging.DEBUG, "fastcrime"):
        assert_as_sklearn(
            X[: 600 if min_samples == 5 else None], eps=eps, min_samples=min_samples, metric=metric
        )
    assert caplog.messages == ["DBSCAN.fit ran on fastcrime's kernels"]


def test_a_border_row_goes_to_the_first_cluster_not_the_nearest():
    X = np.array([[10]] + [[17]] + [[20]] * 9 + [[6]] + [[0]] * 9)
    assert assert_as_sklearn(X, eps=7, min_samples=5).labels_[[0, 1, 11]].tolist() == [0, 0, 1]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("values", [[0.1], [0.1, 0.2, 0.7], [-0.1, 0.1, 0.3]])
def test_weights_that_sum_to_min_samples_round_as_in_sklearn(values, dtype):
    weights = np.random.default_rng(1).choice(values, len(BLOBS)).astype(dtype)
    assert_as_sklearn(BLOBS, weights, eps=1, min_samples=3)


@pytest.mark.parametrize(
    "X",
    [
        BLOBS.astype(np.float32),
        BLOBS.astype(int),
        np.asfortranarray(BLOBS),
        pd.DataFrame(BLOBS, columns=["x", "y"]),
    ],
    ids=["float32", "int", "by column", "frame"],
)
def test_any_layout_of_the_input(X):
    assert_as_sklearn(X, 2, eps=0.4, min_samples=12)


@pytest.mark.parametrize(
    ("X", "parameters", "reason"),
    [
        (csr_array(BLOBS[:99]), {}, "sparse"),
        (pd.DataFrame(BLOBS[:99]).astype(pd.SparseDtype(float, 0)), {}, "sparse"),
        (BLOBS[:99], {"metric": "cosine"}, "metric is 'cosine'"),
        (BLOBS[:99], {"metric": "minkowski", "p": 3}, "metric is 'minkowski'"),
        (BLOBS[:99], {"algorithm": "brute"}, "brute force"),
        (BLOBS[:11], {}, "brute force"),
        (BLOBS[:80].reshape(10, 16), {}, "16 dimensions"),
        (BLOBS[:99] * 1e150, {}, "Coordinates"),
        (
            np.c_[np.zeros(70), np.arange(70) * 5e-324] + np.array([np.pi / 2, 0]),
            {"metric": "haversine"},
            "one place",
        ),
    ],
)
def test_what_is_not_covered_runs_on_sklearn(X, parameters, reason, caplog):
    with caplog.at_level(logging.INFO, "fastcrime"):
        assert_as_sklearn(X, eps=2, min_samples=3, **parameters)
    assert reason in caplog.text


@pytest.mark.parametrize(
    "change",
    [
        *({"eps": eps} for eps in (0, -1, np.inf, np.nan, "1")),
        *({"X": X} for X in (None, "text", [], [1, 2], [[np.nan, 1]] * 20, [[1j, 1]] * 20)),
        *({"sample_weight": weights} for weights in ([1], [np.nan] * 20, np.ones((20, 1)), "text")),
        {"min_samples": 0},
        {"min_samples": 2.0},
        {"p": 0},
        {"p": np.inf},
        {"n_jobs": 0},
        {"leaf_size": 0},
        {"metric": "nearness"},
        {"metric": "haversine", "algorithm": "kd_tree"},
        {"metric": "haversine", "X": np.zeros((20, 3))},
        {"radius": 1},
    ],
    ids=lambda change: "-".join(change),
)
def test_bad_input_raises_what_sklearn_raises(change):
    def fitting(kind):
        return lambda X, sample_weight=None, **rest: kind(**rest).fit(X, sample_weight=sample_weight)

    for pair in (dbscan, sklearn.dbscan), (fitting(DBSCAN), fitting(sklearn.DBSCAN)):
        assert_same_error(*(partial(run, **{"X": BLOBS[:20]} | change) for run in pair))


def test_the_function_threads_backends_and_pickles_change_nothing():
    X = np.random.default_rng(2).random((40_000, 2)).round(3)
    expected = sklearn.dbscan(X, 0.006)
    for backend, n_jobs in ("cython", 1), ("numba", 3):
        with set_backend(backend):
            for found, wanted in zip(dbscan(X, 0.006, n_jobs=n_jobs), expected, strict=True):
                assert_array_equal(found, wanted)
    assert_array_equal(pickle.loads(pickle.dumps(DBSCAN(0.006).fit(X))).labels_, expected[1])


def test_work_that_takes_many_steps():
    assert_as_sklearn(
        np.random.default_rng(3).normal(size=(2400, 15)), eps=2.6, min_samples=2, algorithm="ball_tree"
    )


@pytest.mark.parametrize("eps", [1e-9, 0.01, 10])
def test_memory_does_not_grow_with_eps(eps):
    X = np.random.default_rng(4).random((20_000, 2))
    DBSCAN().fit(X[:20])
    tracemalloc.start()
    DBSCAN(eps).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150 * len(X)


@pytest.mark.parametrize("metric", ["euclidean", "haversine"])
def test_chicago_as_sklearn(data, metric):
    table = pd.read_csv(sorted((data / "chicago/crimes").iterdir())[-1], nrows=20_000)
    degrees = table[["Latitude", "Longitude"]].dropna().to_numpy()
    X, eps = (degrees.round(3), 0.002) if metric == "euclidean" else (np.radians(degrees), 250 / 6_371_000)
    assert assert_as_sklearn(X, eps=eps, min_samples=12, metric=metric).labels_.max() > 50
