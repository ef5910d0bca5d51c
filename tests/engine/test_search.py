import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree

import fastcrime
from fastcrime._engine.search import TIES, Voters, count_votes, list_neighbors
from fastcrime._engine.tree import METRICS, build_tree
from tests.reference import search as reference
from tests.reference.clouds import clouds

metrics = st.sampled_from(sorted(METRICS))
ks = st.sampled_from([1, 2, 3, 5, 10, 16, 17, 32, 33, 70, 256, 257, 300])


def split(cloud, k, own):
    points, queries = (cloud, None) if own else (cloud[len(cloud) // 5 + 1 :], cloud[: len(cloud) // 4 + 1])
    return points, queries, min(k, len(points) - own)


def affordable(backend, metric, n_dims):
    """Numba compiles for seconds for each metric in 2, 3 or other dimensions, so it meets each of those once."""
    return metric if backend == "cython" else {2: "chebyshev", 3: "manhattan"}.get(n_dims, "euclidean")


def widened(cloud):
    """The same distances in four or more dimensions, which Numba compiles for together."""
    return np.pad(cloud, ((0, 0), (0, max(0, 4 - cloud.shape[1]))))


@settings(max_examples=200)
@given(clouds(), metrics, ks, st.booleans(), st.sampled_from([1, 7, 60]))
def test_neighbors_equal_the_reference(backend, cloud, metric, k, own, leaf_rows):
    points, queries, k = split(cloud, k, own)
    metric = affordable(backend, metric, cloud.shape[1])
    distances, rows = list_neighbors(build_tree(points, 1, leaf_rows=leaf_rows), metric, k, queries, 2)
    expected = reference.list_neighbors(points, metric, k, queries)
    assert_array_equal(distances, expected[0])
    assert_array_equal(rows, expected[1])


@settings(max_examples=300)
@given(clouds(), metrics, ks, st.booleans(), st.booleans(), st.sampled_from(TIES))
def test_votes_equal_the_reference(backend, cloud, metric, k, own, by_distance, ties):
    points, queries, k = split(cloud if backend == "cython" else widened(cloud), k, own)
    metric = affordable(backend, metric, points.shape[1])
    labels = np.random.default_rng(k).integers(0, 4, len(points), dtype=np.int32)
    voters = Voters.of_rows(build_tree(points, 1), labels, labels.max() + 1, 2)
    rules = {"by_distance": by_distance, "ties": ties}
    shares = count_votes(voters, metric, k, queries, 2, shares=True, **rules)
    expected = reference.count_votes(points, labels, metric, k, queries, **rules)
    assume(np.isfinite(expected).all())  # At distances near 1e-308, the sum of the weights overflows.
    assert_allclose(shares, expected, atol=1e-12, rtol=0)
    winners = count_votes(voters, metric, k, queries, 1, shares=False, **rules)
    assert_array_equal(shares[np.arange(len(shares)), winners], shares.max(axis=1))
    if not by_distance:
        assert_array_equal(winners, shares.argmax(axis=1))


@settings(max_examples=150)
@given(clouds(sizes=(17, 400, 700)).map(widened), ks, st.booleans(), st.booleans())
def test_shared_votes_are_the_same_to_the_bit_in_any_row_order_backend_and_threads(
    cloud, k, own, by_distance
):
    points, queries, k = split(cloud, k, own)
    rng = np.random.default_rng(k)
    labels, order = rng.integers(0, 4, len(points), dtype=np.int32), rng.permutation(len(points))

    def shares(rows, threads):
        voters = Voters.of_rows(build_tree(points[rows], threads), labels[rows], 4, threads)
        rules = {"by_distance": by_distance, "ties": "shared", "shares": True}
        return count_votes(voters, "euclidean", k, queries, threads, **rules)

    expected = shares(slice(None), 1)[order if own else slice(None)]
    assert_array_equal(shares(order, 3), expected)
    with fastcrime.set_backend("numba"):
        assert_array_equal(shares(order, 2), expected)


def test_a_large_tree_is_the_same_on_any_backend_and_threads():
    rng, metric = np.random.default_rng(0), "manhattan"
    points = rng.normal(size=(300_000, 3)).round(2)
    points[:140_000] = 0.5
    points[-1] = 1e9  # Squeezes all the rest into one cell of the first round.
    queries = rng.normal(size=(9000, 3)).round(1)
    distances, rows = list_neighbors(build_tree(points, 1), metric, 10, queries, 1)
    assert_allclose(distances[:500], cKDTree(points[139_990:]).query(queries[:500], 10, p=1)[0], rtol=1e-15)
    with fastcrime.set_backend("numba"):
        twin = list_neighbors(build_tree(points, 3), metric, 10, queries, 3)
    assert_array_equal(twin[0], distances)
    assert_array_equal(twin[1], rows)


@pytest.mark.parametrize("metric", sorted(METRICS))
@pytest.mark.parametrize(("n_dims", "k", "leaf_rows"), [(2, 5, 60), (3, 10, 7), (3, 20, 60), (4, 3, 1)])
def test_queries_that_share_leaves_equal_the_reference(backend, metric, n_dims, k, leaf_rows):
    """Towns of very different densities, with repeated addresses, and as many queries as rows."""
    rng, metric = np.random.default_rng(k), affordable(backend, metric, n_dims)
    cloud = rng.normal(size=(1200, n_dims)) * rng.choice([0.02, 0.2, 1], (1200, 1))
    cloud = cloud.round(2)[np.minimum(rng.integers(1260, size=1600), 1199)]
    points, labels = cloud[:800], rng.integers(0, 4, 800, dtype=np.int32)
    voters = Voters.of_rows(build_tree(points, 1, leaf_rows=leaf_rows), labels, 4, 1)
    for queries in (cloud[800:], None):
        distances, rows = reference.list_neighbors(points, metric, k, queries)
        assert_array_equal(list_neighbors(voters.tree, metric, k, queries, 1), (distances, rows))
        with fastcrime.set_backend(backend if n_dims == 4 else "cython"):
            winners = count_votes(
                voters, metric, k, queries, 1, by_distance=False, ties="first", shares=False
            )
        assert_array_equal(winners, np.eye(4)[labels[rows]].sum(axis=1).argmax(axis=1))


def test_a_huge_stack_makes_a_shallow_tree(backend):
    tree = build_tree(np.vstack([np.zeros((200_000, 2)), [[5.0, 5.0]]]), 2)
    distances, rows = list_neighbors(tree, "chebyshev", 3, np.array([[0.0, 1.0], [5.0, 4.0]]), 2)
    assert tree.height == 1
    assert rows.tolist() == [[0, 1, 2], [200_000, 0, 1]]
    assert distances.tolist() == [[1, 1, 1], [1, 5, 5]]


def test_more_ties_than_the_first_scratch_space_holds(backend):
    points = np.column_stack([np.random.default_rng(0).random(5000), np.zeros(5000)])
    _, rows = list_neighbors(build_tree(points, 1), "chebyshev", 2, np.array([[0.5, 0.0], [0.5, 9.0]]), 1)
    assert rows[1].tolist() == [0, 1]
