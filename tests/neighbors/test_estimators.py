import logging
import pickle
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import sklearn.neighbors as sk
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastcrime import to_sklearn
from fastcrime.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from tests.reference.clouds import clouds

RNG = np.random.default_rng(0)
X, Y, QUERIES = (
    RNG.normal(size=(300, 3)),
    RNG.choice(["arson", "fraud", "theft"], 300),
    RNG.normal(size=(40, 3)),
)


@parametrize_with_checks(
    [
        KNeighborsClassifier(),
        KNeighborsClassifier(weights="distance"),
        KNeighborsRegressor(),
        NearestNeighbors(),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@given(
    clouds(sizes=(40, 300), kinds=("smooth", "sorted")),
    st.sampled_from([{"p": 1}, {"p": 2}, {"p": np.inf}, {"metric": "cityblock"}, {"metric": "l2"}]),
    st.sampled_from(["uniform", "distance"]),
    st.integers(1, 12),
)
def test_agrees_with_sklearn_where_nothing_ties(cloud, metric, weights, k):
    labels = np.random.default_rng(k).integers(3, 7, len(cloud) - 10)
    ours = KNeighborsClassifier(k, weights=weights, **metric).fit(cloud[10:], labels)
    theirs = sk.KNeighborsClassifier(k, weights=weights, algorithm="kd_tree", **metric).fit(
        cloud[10:], labels
    )
    for queries in (cloud[:10], None):
        assert_array_equal(ours.kneighbors(queries)[0], theirs.kneighbors(queries)[0])
        assert_array_equal(ours.kneighbors(queries)[1], theirs.kneighbors(queries)[1])
        assert_array_equal(ours.predict(queries), theirs.predict(queries))
        assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries), atol=1e-12, rtol=0)
    for name in ("effective_metric_", "effective_metric_params_", "n_samples_fit_", "outputs_2d_"):
        assert getattr(ours, name) == getattr(theirs, name)


def test_copies_come_in_row_order(backend):
    assert NearestNeighbors(n_neighbors=3).fit(np.zeros((100, 1))).kneighbors([[0]])[1].tolist() == [
        [0, 1, 2]
    ]


def test_a_tied_vote_goes_to_the_first_sorted_class(backend):
    assert KNeighborsClassifier(2).fit([[0], [3]], ["theft", "arson"]).predict([[1]]) == ["arson"]


def test_a_row_is_never_its_own_neighbor(backend):
    distances, rows = NearestNeighbors(n_neighbors=1).fit([[0], [0], [0], [9]]).kneighbors()
    assert distances.ravel().tolist() == [0, 0, 0, 9]
    assert rows.ravel().tolist() == [1, 0, 0, 0]


def test_all_ties_vote(backend):
    model = KNeighborsClassifier(5, ties="all").fit(np.ones((100, 1)), ["arson"] * 5 + ["theft"] * 95)
    assert model.predict([[1]]) == ["theft"]
    assert model.predict_proba([[1]]).tolist() == [[0.05, 0.95]]


@pytest.mark.parametrize("copies", [1, 1000])
def test_tied_rows_share_the_remaining_places(backend, copies):
    types = ["arson"] * 4 * copies + ["theft"] * 6 * copies + ["fraud"]
    model = KNeighborsClassifier(3).fit([[1]] * 10 * copies + [[0]], types)
    assert model.predict_proba([[0]]).tolist() == [[4 / 15, 1 / 3, 2 / 5]]
    assert model.predict([[0]]) == ["theft"]
    assert model.set_params(ties="first").predict_proba([[0]]).tolist() == [[2 / 3, 1 / 3, 0]]


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_shared_ties_give_the_mean_over_all_row_orders_for_each_output(backend, weights):
    points, queries = np.array([[0.0], [2], [2], [-2], [3]]), [[0], [0.5], [1], [2], [2.5], [-1]]
    labels = np.array([[0, 1], [1, 1], [2, 0], [2, 1], [1, 0]])
    for k in (1, 2, 3):
        first = KNeighborsClassifier(k, weights=weights, ties="first")
        answers = [
            np.hstack(first.fit(points[rows], labels[rows]).predict_proba(queries))
            for rows in map(list, permutations(range(5)))
        ]
        shared = KNeighborsClassifier(k, weights=weights).fit(points, labels)
        assert_allclose(np.hstack(shared.predict_proba(queries)), np.mean(answers, axis=0), atol=1e-14)
        winners = [shares.argmax(axis=1) for shares in shared.predict_proba(queries)]
        assert_array_equal(shared.predict(queries), np.column_stack(winners))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(("near", "far"), ["ab", "ba"])
def test_rounding_does_not_decide_a_tied_vote_of_shared_places(backend, weights, near, far):
    # The row at 1 has the votes of `lead` places at 2, and the others make up for exactly that.
    lead = 2 if weights == "distance" else 1
    for places in range(lead + 1, 12):
        labels = [near] + [near] * 3 * (places - lead) + [far] * 3 * (places + lead)
        model = KNeighborsClassifier(1 + places, weights=weights).fit([[1]] + [[2]] * 6 * places, labels)
        assert model.predict_proba([[0]]).tolist() == [[0.5, 0.5]]
        assert model.predict([[0]]) == ["a"]


@pytest.mark.parametrize("ties", ["shared", "first"])
def test_ties_follow_sklearn_on_a_fallback_and_after_conversion(ties):
    points, queries = X.round(), QUERIES.round()
    model = KNeighborsClassifier(ties=ties).fit(points, Y)
    theirs = sk.KNeighborsClassifier().fit(points, Y)
    assert not np.allclose(model.predict_proba(queries), theirs.predict_proba(queries))
    assert_array_equal(to_sklearn(model).predict_proba(queries), theirs.predict_proba(queries))
    far = np.vstack([queries, [[1e151, 0, 0]]])
    assert_array_equal(model.predict_proba(far), theirs.predict_proba(far))


def test_epoch_seconds_lose_no_digits(backend):
    points = np.array([[41.5, -87.5, 1.7e9], [41.5 + 2**-10, -87.5, 1.7e9], [41.5, -87.5, 1.7e9 + 1]])
    assert NearestNeighbors(n_neighbors=3, p=1).fit(points).kneighbors(points[:1])[0].tolist() == [
        [0, 2**-10, 1]
    ]


def test_only_neighbors_at_no_distance_vote(backend):
    model = KNeighborsClassifier(5, weights="distance").fit([[0], [0], [1e-9], [1e-9], [1e-9]], list("abccc"))
    assert model.predict_proba([[0]]).tolist() == [[0.5, 0.5, 0]]


@pytest.mark.parametrize("ties", ["shared", "first", "all"])
@pytest.mark.parametrize(
    ("points", "queries", "k", "message"),
    [
        ([[0.0], [np.nan]], [[0.0]], 1, "NaN"),
        ([[0.0], [np.inf]], [[0.0]], 1, "infinity"),
        ([[0.0], [1.0]], [[np.nan]], 1, "NaN"),
        ([[0.0], [1.0]], [[-np.inf]], 1, "inf"),
        (np.empty((0, 1)), [[0.0]], 1, "0 sample"),
        ([[0.0], [1.0]], np.empty((0, 1)), 1, "0 sample"),
        ([0.0, 1.0], [[0.0]], 1, "2D array"),
        ([[0.0], [1.0]], [[0.0, 1.0]], 1, "2 features"),
        ([[0.0], [1.0]], [[0.0]], 10**15, "n_neighbors <= n_samples_fit"),
        ([[0.0], [1.0]], [[0.0]], 0, "n_neighbors"),
    ],
)
def test_bad_input_is_refused(points, queries, k, message, ties):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(k, ties=ties).fit(points, [0, 1][: len(points)]).predict(queries)


@pytest.mark.parametrize(
    ("settings", "points", "reason"),
    [
        ({"metric": "cosine"}, X, "cosine"),
        ({"p": 3, "metric_params": {"w": [1, 2, 3]}}, X, "'w'"),
        ({"weights": lambda distances: 1 + distances}, X, "weights"),
        ({}, csr_array(X), "sparse"),
        ({}, np.tile(X, 6) * 1e151, "within"),
        ({"p": 1}, X * 1e200, "within"),
    ],
)
def test_what_is_not_covered_runs_on_sklearn(settings, points, reason, caplog):
    with caplog.at_level(logging.INFO, "fastcrime"):
        model = KNeighborsClassifier(**settings).fit(points, Y)
    assert reason in caplog.text
    expected = sk.KNeighborsClassifier(**settings).fit(points, Y).predict_proba(points)
    assert_array_equal(model.predict_proba(points), expected)
    assert_array_equal(to_sklearn(model).predict_proba(points), expected)
    with pytest.raises(ValueError, match="`ties='all'` cannot be used"):
        KNeighborsClassifier(**settings, ties="all").fit(points, Y)


def test_a_refit_forgets_the_other_route():
    model = NearestNeighbors().fit(csr_array(X)).fit(X[:50])
    assert sk.kneighbors_graph(model, 2, include_self=True).shape == (50, 50)
    assert model.fit(csr_array(X[:20])).kneighbors()[1].shape == (20, 5)


def test_graphs_and_radius_queries_match_sklearn():
    ours, theirs = NearestNeighbors(radius=0.7).fit(X), sk.NearestNeighbors(radius=0.7).fit(X)
    for method in ("kneighbors_graph", "radius_neighbors_graph"):
        for queries in (QUERIES, None):
            graphs = [getattr(model, method)(queries, mode="distance").toarray() for model in (ours, theirs)]
            assert_array_equal(*graphs)


@pytest.mark.parametrize(
    "labels",
    [
        Y,
        Y.astype(object),
        pd.Categorical(Y),
        Y == "theft",
        RNG.choice([-4.0, 9.0], 300),
        np.arange(300) % 7 * 3,
    ],
)
def test_many_labels_of_any_type_are_coded_as_in_sklearn(labels):
    points, labels = RNG.normal(size=(3000, 2)), labels.take(np.arange(3000) % 300)
    ours, theirs = KNeighborsClassifier().fit(points, labels), sk.KNeighborsClassifier().fit(points, labels)
    assert_array_equal(ours.classes_, theirs.classes_, strict=True)
    assert_array_equal(ours.predict(points), theirs.predict(points), strict=True)


def test_the_model_does_not_share_or_change_its_input():
    points = np.asfortranarray(X)[::2]
    model = KNeighborsClassifier().fit(points, Y[::2])
    assert_array_equal(points, X[::2])
    before = model.predict(QUERIES)
    points[:] = 0
    assert_array_equal(model.predict(QUERIES), before)


def test_a_pickle_of_version_0_1_predicts_as_before():
    model = KNeighborsClassifier(p=1).fit(X, Y)
    expected = model.predict_proba(QUERIES)
    vars(model).update(_index=model._index.tree, _metric="manhattan")
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(QUERIES), expected)
