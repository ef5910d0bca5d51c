import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastcrime._engine import wide
from fastcrime._engine.index import build_index
from fastcrime._engine.neighborhoods import Targets
from fastcrime._engine.partition import CoordinateRangeError
from fastcrime._engine.search import TIES, Voters
from fastcrime._engine.tree import METRICS
from tests.engine.test_search import ks, split
from tests.reference import search as reference
from tests.reference.clouds import KINDS, clouds

RNG = np.random.default_rng(0)
MODERATE = tuple(kind for kind in KINDS if kind != "all magnitudes")


def index_of(points, metric, threads=1):
    name, p = (metric, 2) if isinstance(metric, str) else ("minkowski", metric)
    return build_index(np.ascontiguousarray(points), name, p, threads)


def check(points, metric, k, queries, *, distance_error=0, weight_error=1e-12, **rules):
    """Compare lists, votes and means with the reference."""
    index, rng = index_of(points, metric, 2), np.random.default_rng(k)
    if isinstance(index, wide.WideIndex) and k % 2:
        index.demand = 10**6  # As after many queries, when the tree is tried.
    distances, rows = index.nearest(k, queries, 2)
    expected = reference.list_neighbors(points, metric, k, queries)
    assert_allclose(distances, expected[0], rtol=0, atol=distance_error)
    assert_array_equal(rows, expected[1])
    assert_array_equal(index.points(), points)

    labels, outputs = rng.integers(0, 4, len(points)), rng.normal(size=(len(points), 2))
    voters = [Voters.of_rows(index.tree, labels, 4, 1)]
    [shares] = index.votes(voters, k, queries, 2, shares=True, **rules)
    means = index.means(Targets.of_rows(index.tree, outputs), k, queries, 2, **rules)
    expected = reference.average(points, np.c_[np.eye(4)[labels], outputs], metric, k, queries, **rules)
    assert_allclose(np.c_[shares, means], expected, rtol=0, atol=weight_error)
    [winners] = index.votes(voters, k, queries, 1, shares=False, **rules)
    assert_array_equal(shares[np.arange(len(shares)), winners], shares.max(axis=1))


def dummies(n, levels=(12, 7, 9)):
    return np.hstack([np.eye(size)[RNG.integers(size, size=n)] for size in levels])


rules = st.fixed_dictionaries({"by_distance": st.booleans(), "ties": st.sampled_from(TIES)})


@settings(max_examples=120)
@given(
    clouds((2, 17, 70, 330), (1, 2, 3, 16, 17, 23)),
    st.sampled_from(sorted(METRICS)),
    ks,
    st.booleans(),
    rules,
)
def test_any_width_equals_the_reference(cloud, metric, k, own, rules):
    points, queries, k = split(cloud, k, own)
    check(points, metric, k, queries, **rules)


@settings(max_examples=60)
@given(
    clouds((2, 17, 90), (1, 2, 3, 5, 17), MODERATE),
    st.sampled_from([0.5, 1.5, 3, 3.25, 10, 101]),
    ks,
    st.booleans(),
    rules,
)
def test_any_power_equals_the_reference(cloud, p, k, own, rules):
    points, queries, k = split(cloud, k, own)
    check(points, p, k, queries, **rules)


@pytest.mark.parametrize("p", [0.5, 0.9])
def test_unequal_powers_whose_subnormal_roots_are_equal_tie(p):
    points = np.random.default_rng(0).integers(0, 9, (90, 2)) * 5e-324
    check(points[:67], p, 10, points[67:], by_distance=False, ties="shared")


TABLES = {
    "continuous": lambda: RNG.normal(size=(1500, 20)),
    "far from zero": lambda: 1e9 + RNG.normal(size=(1500, 20)),
    "dummies": lambda: dummies(1500),
    "scaled dummies": lambda: dummies(1500) / RNG.uniform(0.2, 0.4, 28),
    "closer than single precision": lambda: dummies(1500, (4, 13)) + 1e-9 * RNG.normal(size=(1500, 17)),
    "two distant clusters": lambda: RNG.normal(size=(1500, 20)) + 1e5 * RNG.integers(2, size=(1500, 1)),
    "a distant query": lambda: np.vstack([np.full(20, 1e20), RNG.normal(size=(1500, 20))]),
    "a distant row": lambda: np.vstack([RNG.normal(size=(1500, 20)), np.full(20, 1e20)]),
    "tiny": lambda: 1e-22 * RNG.normal(size=(1500, 20)),
}


@pytest.fixture
def in_blocks(monkeypatch):
    monkeypatch.setattr(wide._Search, "prefers_blocks", lambda _: True)
    monkeypatch.setattr(wide, "_BLOCK_VALUES", 4096)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(("metric", "k"), [("euclidean", 4), ("euclidean", 300), ("manhattan", 4)])
def test_blocks_equal_the_reference(in_blocks, table, metric, k):
    cloud = TABLES[table]()
    check(cloud[25:], metric, k, cloud[:30], by_distance=k == 4, ties="shared")


@pytest.mark.parametrize("metric", ["chebyshev", 1.5, 10])
def test_scans_under_other_powers_equal_the_reference(in_blocks, metric):
    cloud = np.c_[dummies(600, (4, 5)), RNG.integers(30, size=600) / 10]
    check(cloud[15:], metric, 9, cloud[:20], by_distance=True, ties="shared")


@pytest.mark.parametrize(
    ("table", "multiplied"), [(RNG.normal(size=(3000, 30)), True), (dummies(9000), False)]
)
def test_products_are_used_only_where_the_tree_rules_out_little(table, multiplied):
    index = index_of(table, "euclidean")
    index.demand = 10**6
    index.nearest(3, table[:50] + 0.01, 1)
    assert (index.factors is not None) == multiplied


def test_the_tree_waits_until_enough_queries_have_come():
    table = dummies(2000)
    index = index_of(table, "euclidean")
    first = index.nearest(3, table[:20], 1)
    assert "branched" not in vars(index)
    for _ in range(40):
        assert_array_equal(index.nearest(3, table[:20], 1), first)
    assert "branched" in vars(index)


def test_products_serve_each_of_some_distant_clusters():
    cloud = RNG.normal(size=(3000, 20)) + 1e5 * RNG.integers(3, size=(3000, 1))
    index = index_of(cloud[90:], "euclidean")
    assert_array_equal(
        index.nearest(4, cloud[:90], 2), reference.list_neighbors(cloud[90:], "euclidean", 4, cloud[:90])
    )
    assert "branched" not in vars(index)


@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("own", [False, True])
def test_nearly_all_rows_tie(ties, own):
    table = dummies(330, (6, 9, 10)) * RNG.choice([0.5, 1], (330, 1), p=[0.02, 0.98])
    check(table[30:], "chebyshev", 9, None if own else table[:30], by_distance=True, ties=ties)


def test_more_ties_than_one_call_of_a_kernel_holds():
    table = dummies(700, (6, 9, 30))
    check(table[300:], "chebyshev", 3, table[:700], by_distance=False, ties="shared")
    line = np.column_stack([RNG.random(3000), np.zeros(3000)])
    check(line, "chebyshev", 2, np.add(line[:20], [0, 9]), by_distance=False, ties="shared")


@pytest.mark.parametrize("blocks", [False, True])
def test_powers_that_overflow_are_refused(monkeypatch, blocks):
    monkeypatch.setattr(wide._Search, "prefers_blocks", lambda _: blocks)
    with pytest.raises(CoordinateRangeError, match="power 100 overflow"):
        index_of(np.array([[0.0], [1e9]]), 100).nearest(2, np.zeros((1, 1)), 1)


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize(("spread", "k"), [(1, 5), (1, 290), (1e-3, 20)])
def test_haversine_equals_the_reference(spread, k, ties, own):
    places = RNG.uniform(-1, 1, (200, 2)) * [np.pi / 2, np.pi] * spread
    places = places[np.minimum(RNG.integers(260, size=340), 199)]
    queries = None if own else places[:50]
    check(
        places[40:],
        "haversine",
        k,
        queries,
        distance_error=1e-13,
        weight_error=1e-9,
        by_distance=k > 5,
        ties=ties,
    )


@pytest.mark.parametrize("spread", [1e-2, 1e-6, 1e-9])
@pytest.mark.parametrize("ties", TIES)
def test_haversine_ranks_and_measures_near_the_antipode(spread, ties):
    here, antipode = np.array([0.73, -1.53]), np.array([-0.73, np.pi - 1.53])
    places = (antipode + spread * RNG.normal(size=(150, 2)))[RNG.integers(150, size=300)]
    queries = np.vstack([here + spread * RNG.normal(size=(20, 2)), [[0, 0]]])
    distances = index_of(places, "haversine").nearest(7, queries, 1)[0]
    assert_allclose(
        distances, reference.list_neighbors(places, "haversine", 7, queries)[0], rtol=0, atol=1e-13
    )
    if spread > 1e-9:  # Closer than that, rounding decides the order.
        rules = {"distance_error": 1e-13, "by_distance": False, "ties": ties}
        check(places, "haversine", 7, queries, **rules)
        check(np.vstack([here, places[:9]]), "haversine", 3, None, **rules)


@pytest.mark.parametrize("by_distance", [False, True])
@pytest.mark.parametrize("metric", ["euclidean", "haversine", 3])
@pytest.mark.parametrize(
    "table", [RNG.integers(9, size=(3000, 2)) / 9, dummies(3000)], ids=["narrow", "wide"]
)
def test_shared_ties_do_not_depend_on_row_order_or_threads(table, metric, by_distance):
    table = table[:, :2] if metric == "haversine" else table
    labels, outputs = RNG.integers(4, size=len(table)), RNG.lognormal(size=(len(table), 1))

    def answers(rows, threads):
        index, rules = index_of(table[rows], metric, threads), {"by_distance": by_distance, "ties": "shared"}
        voters = [Voters.of_rows(index.tree, labels[rows], 4, threads)]
        means = index.means(Targets.of_rows(index.tree, outputs[rows]), 50, None, threads, **rules)
        return np.c_[index.votes(voters, 50, None, threads, shares=True, **rules)[0], means]

    order = RNG.permutation(len(table))
    assert_array_equal(answers(order, 3), answers(slice(None), 1)[order])


def test_a_huge_output_leaves_no_trace_in_its_own_prediction():
    index, outputs = index_of(np.zeros((101, 2)), "euclidean"), np.r_[1e20, np.arange(100.0)][:, None]
    assert (
        index.means(Targets.of_rows(index.tree, outputs), 5, None, 1, by_distance=False, ties="shared")[0]
        == 49.5
    )
