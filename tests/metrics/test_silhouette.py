import inspect
import logging
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import haversine_distances

import fastcrime
from fastcrime._engine import silhouette as engine
from fastcrime.metrics import silhouette_samples, silhouette_score
from tests.reference import distance_sums as reference
from tests.reference.clouds import KINDS, clouds
from tests.reference.search import pairwise

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 2))[RNG.integers(200, size=400)]
NORMAL = tuple(kind for kind in KINDS if kind != "subnormal")  # A subnormal mean has almost no digits.
LABELS = (X @ [2, 1]).round().astype(int)


@settings(max_examples=60)
@given(
    clouds(sizes=(3, 9, 17, 70, 300), dims=(1, 2, 2, 3, 4, 20), kinds=NORMAL),
    st.sampled_from(["euclidean", "euclidean", "manhattan", "chebyshev"]),
    st.sampled_from([2, 3, 12, 40]),
    st.booleans(),
)
def test_silhouettes_are_those_of_the_definition(cloud, metric, n_clusters, compact):
    rank = cloud[:, 0].argsort().argsort() if compact else np.arange(len(cloud))
    labels = rank * min(n_clusters, len(cloud) - 1) // len(cloud)
    expected = reference.silhouettes(pairwise(cloud, cloud, metric), labels)
    assert_allclose(silhouette_samples(cloud, labels, metric=metric), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("radians", [1e-4, 0.03, 2])
def test_haversine(radians):
    places = X * radians + [0.7, -1.5]
    expected = reference.silhouettes(haversine_distances(places), LABELS)
    assert_allclose(silhouette_samples(places, LABELS, metric="haversine"), expected, rtol=0, atol=1e-10)


def test_threads_and_backend_change_no_bit(monkeypatch):
    in_one_task = silhouette_samples(X, LABELS)
    monkeypatch.setattr(engine, "_STEP_VALUES", 1)
    monkeypatch.setattr(engine, "_MAX_TASKS", 5)
    expected = silhouette_samples(X, LABELS, n_jobs=1)
    assert_allclose(expected, in_one_task, rtol=0, atol=1e-14)
    with fastcrime.set_backend("numba"):
        assert_array_equal(silhouette_samples(X, LABELS, n_jobs=3), expected)


@pytest.mark.parametrize(
    ("rows", "labels", "options", "route"),
    [
        (pd.DataFrame(X), pd.Series(LABELS.astype(str)), {}, "fastcrime's kernels"),
        (X.astype(np.float32), LABELS.tolist(), {}, "fastcrime's kernels"),
        (X > 0, LABELS / 2, {"metric": "minkowski", "p": 1}, "fastcrime's kernels"),
        (np.tile(X > 0, 100), LABELS, {}, "fastcrime's kernels"),
        (RNG.random((400, 100)), LABELS, {}, "scikit-learn: the input has 100 dimensions"),
        (csr_array(X), LABELS, {"metric": "l1"}, "fastcrime's kernels"),
        (csr_array(np.tile(X, 40)), LABELS, {}, "scikit-learn: the input is sparse"),
        (X, LABELS, {"metric": "cosine"}, "scikit-learn: metric is 'cosine'"),
        (X, LABELS, {"squared": True}, "scikit-learn: the metric has the settings {'squared': True}"),
    ],
)
def test_answers_and_samples_are_scikit_learns(rows, labels, options, route, caplog):
    theirs = sklearn.metrics.silhouette_samples(rows, labels, **options)
    close = 1e-4 if theirs.dtype == np.float32 else 1e-7  # Its matrix product leaves repeats 1e-8 apart.
    drawn = {"sample_size": 150, **options}
    with caplog.at_level(logging.DEBUG, "fastcrime"):
        assert_allclose(silhouette_samples(rows, labels, **options), theirs, atol=close, strict=True)
        score = silhouette_score(rows, labels, random_state=np.random.RandomState(3), **drawn)
    assert isinstance(score, float)
    assert score == pytest.approx(
        sklearn.metrics.silhouette_score(rows, labels, random_state=3, **drawn), abs=close
    )
    assert caplog.messages == [f"silhouette_{name} ran on {route}" for name in ("samples", "score")]


@pytest.mark.parametrize(
    ("rows", "labels", "options"),
    [
        *((X, labels, {}) for labels in (0 * LABELS, range(400), LABELS[1:], None, X, LABELS + np.nan)),
        *((rows, LABELS, {}) for rows in (X[:, 0], X + np.nan, X.astype(str), "X", X[:0])),
        *((X, LABELS, {name: -1}) for name in ("metric", "sample_size", "random_state", "unknown")),
        (X[:, :1], LABELS, {"metric": "haversine"}),
        (X, LABELS, {"sample_size": 1}),
        (csr_array(X), LABELS, {"metric": "chebyshev"}),
    ],
)
def test_errors_are_scikit_learns(rows, labels, options):
    raised = []
    for score in (silhouette_score, sklearn.metrics.silhouette_score):
        with pytest.raises((ValueError, TypeError)) as error:
            score(rows, labels, **options)
        raised.append((error.type, str(error.value)[:40]))
    assert raised[0] == raised[1]


@pytest.mark.parametrize("ours", [silhouette_samples, silhouette_score])
def test_it_passes_for_the_function(ours):
    theirs = getattr(sklearn.metrics, ours.__name__)
    ours_takes, theirs_takes = (
        [(each.name, each.kind, each.default) for each in inspect.signature(function).parameters.values()]
        for function in (ours, theirs)
    )
    assert ours_takes == theirs_takes
    assert pickle.loads(pickle.dumps(ours)) is ours
