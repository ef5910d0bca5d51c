import copy
import logging
import pickle

import hdbscan
import numpy as np
import pytest
from hdbscan import _hdbscan_tree, flat
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import cophenet, is_valid_linkage
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

import fastcrime
from fastcrime.cluster.hdbscan_package import HDBSCAN
from tests.cluster.test_hdbscan import blobs
from tests.reference.clouds import clouds

X = blobs(0)
GAPS = np.where(np.arange(len(X))[:, None] % 37 == [0, 1], [np.nan, np.inf], X)


@pytest.mark.parametrize("metric", ["euclidean", "l1", "chebyshev", "haversine"])
@pytest.mark.parametrize("min_samples", [None, 3, 10**6])
def test_the_hierarchy_is_the_packages(metric, min_samples):
    options = {
        "min_cluster_size": 12,
        "min_samples": min_samples,
        "metric": metric,
        "algorithm": "prims_balltree",
    }
    ours, theirs = (
        kind(gen_min_span_tree=True, **options).fit(X / 50) for kind in (HDBSCAN, hdbscan.HDBSCAN)
    )
    heights = [cophenet(model.single_linkage_tree_.to_numpy()) for model in (ours, theirs)]
    assert_allclose(*heights, rtol=1e-12)
    assert_allclose(*(model.minimum_spanning_tree_.to_numpy()[:, 2] for model in (ours, theirs)), rtol=1e-12)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) > 0.95
    assert adjusted_rand_score(ours.dbscan_clustering(0.02), theirs.dbscan_clustering(0.02)) == 1


@pytest.mark.parametrize(
    "options",
    [{}, {"cluster_selection_method": "leaf"}, {"cluster_selection_epsilon": 2}, {"max_cluster_size": 40}],
)
def test_without_ties_every_attribute_is_the_packages(options):
    # With one neighbour, each core distance is that of a single edge.
    options = {"min_cluster_size": 9, "min_samples": 1, "algorithm": "prims_kdtree", **options}
    ours, theirs = (kind(prediction_data=True, **options).fit(X) for kind in (HDBSCAN, hdbscan.HDBSCAN))
    number = np.full(ours.labels_.max() + 2, -1)
    number[ours.labels_] = theirs.labels_
    assert_array_equal(number[ours.labels_], theirs.labels_)
    assert_allclose(ours.probabilities_, theirs.probabilities_)
    assert_allclose(ours.outlier_scores_, theirs.outlier_scores_, atol=1e-12)
    assert_allclose(ours.cluster_persistence_, theirs.cluster_persistence_[number[:-1]], rtol=1e-6)
    for found, label in zip(ours.exemplars_, number, strict=False):
        assert_array_equal(np.unique(found, axis=0), np.unique(theirs.exemplars_[label], axis=0))
    (labels, strength), expected = (hdbscan.approximate_predict(model, X + 0.1) for model in (ours, theirs))
    assert_array_equal(number[labels], expected[0])
    assert_allclose(strength, expected[1])
    shares = [hdbscan.all_points_membership_vectors(model) for model in (ours, theirs)]
    assert_allclose(shares[0], shares[1][:, number[:-1]], atol=1e-9)


@given(
    clouds(sizes=(2, 17, 70, 400), kinds=("smooth", "lattice", "tenths", "stacks", "identical")),
    st.sampled_from([2, 5, 20]),
    st.sampled_from(["eom", "leaf"]),
)
def test_the_package_reads_our_labels_from_our_condensed_tree(cloud, size, method):
    model = HDBSCAN(size, 2, cluster_selection_method=method).fit(cloud)
    tree, n = model.condensed_tree_.to_numpy(), len(cloud)
    clusters = tree[tree["child"] >= n]
    assert sorted(tree["child"]) == [*range(n), *range(n + 1, n + 1 + len(clusters))]
    assert set(np.unique(clusters["parent"], return_counts=True)[1]) <= {2}
    assert_array_equal(
        np.bincount(tree["parent"], tree["child_size"])[clusters["child"]], clusters["child_size"]
    )
    labels, strength, _ = _hdbscan_tree.get_clusters(tree, _hdbscan_tree.compute_stability(tree), method)
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.probabilities_, strength)


def test_a_split_at_exactly_epsilon_leaves_no_cluster_empty():
    line = np.c_[[0, 1, 2, 4, 5, 6, 10, 11, 12, 100, 101, 102]]
    model = HDBSCAN(3, 1, cluster_selection_epsilon=4, cluster_selection_method="leaf").fit(line)
    assert model.labels_.tolist() == [0] * 9 + [1] * 3
    assert len(model.cluster_persistence_) == 2


def test_rows_that_are_not_finite_are_noise():
    finite = np.isfinite(GAPS).all(axis=1)
    model, clean = HDBSCAN(12).fit(GAPS), HDBSCAN(12).fit(GAPS[finite])
    assert_array_equal(model.labels_[finite], clean.labels_)
    assert_array_equal(model.outlier_scores_[finite], clean.outlier_scores_)
    assert (set(model.labels_[~finite]), set(model.outlier_scores_[~finite])) == ({-1}, {1})
    assert is_valid_linkage(model.single_linkage_tree_.to_numpy())
    assert_array_equal(model.dbscan_clustering(1)[finite] < 0, clean.dbscan_clustering(1) < 0)


def test_a_flat_clustering_of_our_model_predicts_its_own_labels():
    model = flat.HDBSCAN_flat(X, n_clusters=4, clusterer=HDBSCAN().fit(X))
    assert_array_equal(
        model.prediction_data_.cluster_tree, model._condensed_tree[model._condensed_tree["child"] > len(X)]
    )
    assert (flat.approximate_predict_flat(model, X)[0] == model.labels_).mean() > 0.95


def test_copies_and_later_fits():
    model = HDBSCAN(12, gen_min_span_tree=True).fit(X)
    plain = fastcrime.to_sklearn(model)
    assert (type(plain), b"fastcrime" in pickle.dumps(plain)) == (hdbscan.HDBSCAN, False)
    for other in (plain, copy.deepcopy(model), pickle.loads(pickle.dumps(model)), clone(model).fit(X)):
        assert_array_equal(other.outlier_scores_, model.outlier_scores_)
        assert other.relative_validity_ == model.relative_validity_
    assert len(model.fit(X[:100]).outlier_scores_) == 100
    assert len(model.fit(csr_array(X[:50])).outlier_scores_) == 50
    assert not hasattr(HDBSCAN().fit(X), "minimum_spanning_tree_")
    assert not hasattr(pickle.loads(pickle.dumps(HDBSCAN())), "condensed_tree_")


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "canberra"},
        {"alpha": 2.0},
        {"branch_detection_data": True},
        {"metric": "seuclidean", "V": np.ones(2)},
    ],
)
def test_what_goes_to_the_package(options, caplog):
    with caplog.at_level(logging.INFO, "fastcrime"):
        assert_array_equal(HDBSCAN(**options).fit_predict(X), hdbscan.HDBSCAN(**options).fit_predict(X))
    assert "HDBSCAN.fit ran on hdbscan: " in caplog.text


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        *(({name: -1}, X) for name in ("min_samples", "metric", "algorithm", "leaf_size", "alpha", "memory")),
        *(({"min_cluster_size": size}, X) for size in (1, 5.0)),
        ({"cluster_selection_epsilon": np.float64(1)}, X),
        ({"cluster_selection_method": "all"}, X),
        ({"metric": "haversine"}, X[:, :1]),
        *(({}, rows) for rows in (X[:0], X[:1], X[:, 0], X + np.nan)),
    ],
)
def test_errors_are_the_packages(options, rows):
    raised = []
    for kind in (HDBSCAN, hdbscan.HDBSCAN):
        with pytest.raises((ValueError, TypeError, AttributeError)) as error:
            kind(**options).fit(rows)
        raised.append((error.type, str(error.value)))
    assert raised[0] == raised[1]
