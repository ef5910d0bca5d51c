import hdbscan
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster as sk
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import haversine_distances
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastcrime import read_incidents
from fastcrime._engine.backend import compiled
from fastcrime.cluster import HDBSCAN
from fastcrime.geo import Projection
from tests.reference import hierarchy as reference
from tests.reference.clouds import KINDS, clouds
from tests.reference.search import pairwise

metrics = st.sampled_from(["euclidean", "manhattan", "chebyshev"])
NINE = np.array([0, 1, 2, 6, 7, 8, 100, 101, 102.0])[:, None]


def renumbered(labels):
    return np.where(labels < 0, labels, pd.factorize(np.where(labels < 0, np.nan, labels))[0])


def blobs(seed, n=400):
    rng = np.random.default_rng(seed)
    return (
        rng.normal(size=(n, 2)) * rng.choice([0.3, 1, 4], (n, 1))
        + rng.uniform(0, 30, (6, 2))[np.arange(n) % 6]
    )


@parametrize_with_checks([HDBSCAN(copy=False)])
def test_estimator_checks(estimator, check):
    check(estimator)


@settings(max_examples=150)
@given(clouds(), metrics, st.sampled_from([1, 2, 5, 70, 300]), st.sampled_from([1.0, 1.0, 1.3]))
def test_core_distances_and_spanning_tree_are_exact(cloud, metric, min_samples, alpha):
    min_samples = min(min_samples, len(cloud))
    model = HDBSCAN(min_samples=min_samples, metric=metric, alpha=alpha, n_jobs=2).fit(cloud)
    core, reach = reference.reachability(pairwise(cloud, cloud, metric), min_samples, alpha)
    assert_array_equal(model.core_distances_, core)
    left, right, lengths = model.spanning_tree_.T
    close = {"rtol": 0, "atol": 0} if alpha == 1 else {"rtol": 1e-15, "atol": 1e-150}
    assert_allclose(np.sort(lengths), reference.spanning_lengths(reach), **close)
    assert_allclose(lengths, reach[left.astype(int), right.astype(int)], **close)
    assert set(model.dbscan_clustering(np.inf, 1)) == {0}


@given(
    clouds(sizes=(17, 70), kinds=("smooth", "lattice", "tenths", "stacks")),
    st.integers(2, 8),
    st.integers(1, 9),
)
def test_tied_edges_give_the_level_sets(cloud, size, min_samples):
    _, reach = reference.reachability(pairwise(cloud, cloud, "manhattan"), min_samples)
    model = HDBSCAN(size, min_samples, metric="manhattan", cluster_selection_method="leaf")
    assert_array_equal(model.fit_predict(cloud), renumbered(reference.leaf_clusters(reach, size)))


@settings(max_examples=100)
@given(
    st.integers(0, 1000),
    st.fixed_dictionaries(
        {
            "min_cluster_size": st.sampled_from([2, 5, 20, 150]),
            "metric": metrics,
            "cluster_selection_method": st.sampled_from(["eom", "leaf"]),
            "allow_single_cluster": st.booleans(),
            "max_cluster_size": st.sampled_from([None, 50]),
        }
    ),
)
def test_equals_sklearn_where_nothing_ties(seed, options):
    points, options = blobs(seed), options | {"min_samples": 1, "store_centers": "centroid", "copy": True}
    ours = HDBSCAN(**options).fit(points)
    try:
        theirs = sk.HDBSCAN(**options).fit(points)
    except KeyError:  # scikit-learn fails if a single cluster is allowed, but over `max_cluster_size`.
        reject()
    assert_array_equal(ours.labels_, renumbered(theirs.labels_))
    assert_allclose(ours.probabilities_, theirs.probabilities_, atol=1e-12)
    assert_allclose(
        ours.centroids_, theirs.centroids_[pd.unique(theirs.labels_[theirs.labels_ >= 0])], atol=1e-12
    )
    assert_array_equal(ours.dbscan_clustering(0.5, 4), renumbered(theirs.dbscan_clustering(0.5, 4)))


@given(st.integers(0, 1000), st.sampled_from([0.3, 1.0, 3.0]), st.sampled_from(["eom", "leaf"]))
def test_epsilon_equals_the_hdbscan_package(seed, epsilon, method):
    points, options = blobs(seed), {"cluster_selection_epsilon": epsilon, "cluster_selection_method": method}
    # Two samples here are one there; a first neighbour's distance never exceeds an edge, so nothing ties.
    theirs = hdbscan.HDBSCAN(8, 1, algorithm="generic", **options).fit(points)
    assert_array_equal(HDBSCAN(8, 2, **options).fit_predict(points), renumbered(theirs.labels_))


def test_spanning_weight_equals_the_hdbscan_package():
    points = blobs(0, 3000).round(1)
    theirs = hdbscan.HDBSCAN(30, 9, algorithm="generic", metric="manhattan", gen_min_span_tree=True).fit(
        points
    )
    ours = HDBSCAN(30, 10, metric="manhattan").fit(points)
    assert ours.spanning_tree_[:, 2].sum() == pytest.approx(
        theirs.minimum_spanning_tree_.to_numpy()[:, 2].sum(), 1e-12
    )


def test_great_circle_equals_sklearn_across_the_antimeridian():
    points = np.radians(blobs(1) / 10 + [60, 178.5])
    points[:, 1] = (points[:, 1] + np.pi) % (2 * np.pi) - np.pi
    options = {
        "min_cluster_size": 15,
        "min_samples": 2,
        "metric": "haversine",
        "store_centers": "medoid",
        "copy": True,
    }
    ours, theirs = HDBSCAN(**options).fit(points), sk.HDBSCAN(**options).fit(points)
    assert_allclose(
        ours.core_distances_, reference.reachability(haversine_distances(points), 2)[0], atol=1e-15
    )
    assert_array_equal(ours.labels_, renumbered(theirs.labels_))
    assert sorted(map(tuple, ours.medoids_)) == sorted(map(tuple, theirs.medoids_))


@pytest.mark.parametrize("kind", ["smooth", "tenths", "stacks"])
def test_row_order_and_threads_do_not_matter(kind):
    rng = np.random.default_rng(0)
    points, order = KINDS[kind](rng, (30_000, 3)).round(1), rng.permutation(30_000)
    one, other = HDBSCAN(20, 7, n_jobs=1).fit(points), HDBSCAN(20, 7, n_jobs=3).fit(points[order])
    assert one.labels_.max() > 0
    assert_array_equal(renumbered(one.labels_[order]), other.labels_)
    assert_array_equal(one.probabilities_[order], other.probabilities_)


def test_any_number_of_edges_that_differ_by_rounding_are_sorted():
    for n in range(1, 100):
        lengths = np.abs(np.diff(KINDS["tenths"](np.random.default_rng(n), n + 1)))
        order = np.empty(n, np.int64)
        compiled("condense").sort_edges(lengths.view(np.uint64), np.empty((2, n), np.uint64), order)
        assert_array_equal(lengths[order], np.sort(lengths))


def test_a_point_midway_joins_neither_side():
    points = np.array([0, 1, 2, 6, 10, 11, 12.0])[:, None]
    for rows in (points, points[::-1]):
        assert HDBSCAN(3, 1).fit_predict(rows).tolist() == [0, 0, 0, -1, 1, 1, 1]


def test_min_samples_counts_the_point_itself():
    assert HDBSCAN(3, 3).fit_predict(NINE).tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]


def test_epsilon_merges_near_clusters():
    assert HDBSCAN(3, 2, cluster_selection_epsilon=5).fit_predict(NINE).tolist() == [0] * 6 + [1] * 3


def test_rows_that_are_not_finite():
    model = HDBSCAN(3, 3, store_centers="both").fit(np.vstack([[[np.nan]], NINE, [[np.inf]]]))
    assert (
        model.labels_.tolist()
        == model.dbscan_clustering(3, 3).tolist()
        == [-3, 0, 0, 0, 1, 1, 1, 2, 2, 2, -2]
    )
    assert_array_equal(model.probabilities_[[0, -1]], [np.nan, 0])
    assert model.centroids_.tolist() == model.medoids_.tolist() == [[1], [7], [101]]


def test_a_floor_keeps_stacks_from_being_clusters():
    points = np.repeat([0, 1, 2, 1000, 1001.0], 3)[:, None]
    assert HDBSCAN(3).fit_predict(points).max() == 4
    assert HDBSCAN(3, min_distance=25).fit_predict(points).tolist() == [0] * 9 + [1] * 6


def test_all_noise_has_no_centers():
    model = HDBSCAN(store_centers="both").fit(np.ones((50, 2)))
    assert set(model.labels_) == {-1}
    assert model.centroids_.shape == model.medoids_.shape == (0, 2)


def test_other_metrics_run_on_sklearn():
    options = {"metric": "cosine", "copy": True}
    ours, theirs = HDBSCAN(**options).fit(blobs(0)), sk.HDBSCAN(**options).fit(blobs(0))
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.dbscan_clustering(0.001), theirs.dbscan_clustering(0.001))
    with pytest.raises(ValueError, match="`min_distance` needs"):
        HDBSCAN(**options, min_distance=1).fit(blobs(0))


@pytest.mark.parametrize(
    "options", [{"min_cluster_size": 1}, {"min_samples": 10}, {"alpha": 0}, {"min_distance": -1}]
)
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        HDBSCAN(**options).fit(NINE)


def test_agrees_with_sklearn_on_chicago(data):
    incidents = read_incidents(data / "chicago/crimes/chicago-2012.csv.gz")
    degrees = incidents.table.loc[incidents.located, ["longitude", "latitude"]].to_numpy()[:30_000].T
    points = Projection.around(*degrees).to_metres(*degrees)
    ours, theirs = HDBSCAN(100, 25).fit(points), sk.HDBSCAN(100, 25, copy=True).fit(points)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) >= 0.99


def test_threads_do_not_choose_among_equal_edges():
    points = KINDS["smooth"](np.random.default_rng(0), (40_000, 2))
    assert_array_equal(*(HDBSCAN(25, n_jobs=n_jobs).fit(points).spanning_tree_ for n_jobs in (1, 3)))


@pytest.mark.parametrize("min_samples", [1, 3])
def test_haversine_is_exact_near_the_antipode(min_samples):
    places = [[0, 0], [0, 1e-9], [0, np.pi - 3e-9], [0, np.pi - 5e-9]]
    model = HDBSCAN(2, min_samples, metric="haversine").fit(places)
    longitudes = np.array(places)[:, 1]
    core, reach = reference.reachability(abs(longitudes - longitudes[:, None]), min_samples)
    assert_allclose(model.core_distances_, core, rtol=0, atol=1e-12)
    left, right, lengths = model.spanning_tree_.T
    assert_allclose(lengths, reach[left.astype(int), right.astype(int)], rtol=0, atol=1e-12)
