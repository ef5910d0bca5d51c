"""The kernels, through the estimators: scikit-learn's trees to the bit, or as good within rounding."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from fastcrime._engine import sklearn_trees
from fastcrime._engine.forest_ranks import NOT_FINITE
from fastcrime.ensemble import RandomForestClassifier, RandomForestRegressor
from fastcrime.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.ensemble.twins import answer, assert_same_trees, fit_both, table
from tests.reference import splits

FORESTS = [RandomForestClassifier, RandomForestRegressor]
LIMITS = {
    "max_depth": st.integers(1, 9),
    "max_features": st.sampled_from([1, 3, 20, 0.5, "sqrt", "log2"]),
    "min_samples_split": st.sampled_from([3, 11, 0.05]),
    "min_samples_leaf": st.sampled_from([2, 7, 0.03]),
    "min_weight_fraction_leaf": st.sampled_from([0.01, 0.125, 0.5]),
    "min_impurity_decrease": st.sampled_from([1e-4, 0.01]),
    "ccp_alpha": st.just(0.002),
}


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.filterwarnings("ignore:The number of unique classes")
@given(
    n=st.sampled_from([1, 2, 5, 49, 300, 1500]),
    seed=st.integers(0, 10**6),
    n_classes=st.sampled_from([1, 2, 5, 40]),
    heaviest=st.sampled_from([None, 3, 10**7]),
    limits=st.fixed_dictionaries({}, optional=LIMITS),
)
def test_a_tree_is_sklearns(criterion, n, seed, n_classes, heaviest, limits):
    kind = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    weights = heaviest and np.append(1, np.random.default_rng(seed).integers(heaviest, size=n - 1))
    data = *table(n, seed, n_classes), weights
    assert_same_trees(*fit_both(kind, *data, criterion=criterion, random_state=seed, **limits))


@pytest.fixture
def no_spare_memory(monkeypatch):
    monkeypatch.setattr(sklearn_trees, "_SPARE_BYTES", 0)
    monkeypatch.setattr(sklearn_trees, "_SPARE_BYTES_A_NODE", 0)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("limits", [{}, {"min_samples_leaf": 4, "max_features": 3}])
def test_unranked_columns_give_the_same_tree(criterion, limits, no_spare_memory, reasons):
    X, y = table(700)
    X = np.column_stack([X, X[:, 7] * 1e-6, X[:, 7] * 1e35, np.where(X[:, 2] > 1, X[:, 7], -0.0 * X[:, 7])])
    kind = DecisionTreeRegressor if criterion == "squared_error" else DecisionTreeClassifier
    y = y + np.rint(999 * X[:, 7]) if criterion == "squared_error" else y
    assert_same_trees(*fit_both(kind, X, y, criterion=criterion, **limits))
    X[5, 7] = np.nan
    assert_same_trees(*fit_both(kind, X, y, criterion=criterion, max_depth=1))
    assert reasons == [None, NOT_FINITE]


def test_a_shallow_tree_keeps_no_ranks_of_a_large_continuous_table(no_spare_memory, reasons):
    X = np.random.default_rng(0).random((4_000, 100), np.float32)
    model = DecisionTreeClassifier(max_depth=1).fit(X[:9], X[:9, 0] > 0.5)
    tracemalloc.start()
    model.fit(X, X[:, 0] > 0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert set(reasons) == {None}


def test_repeated_rows_whose_targets_mostly_differ():
    X, y = table(700)
    assert_same_trees(
        *fit_both(DecisionTreeRegressor, X[:, :4], y + np.rint(999 * X[:, 7]), min_samples_leaf=3)
    )


def test_rows_with_one_fractional_target_are_not_split():
    X, _ = table(300)
    assert DecisionTreeRegressor().fit(X, X[:, 2] / 3 + 100).get_n_leaves() == 7


@pytest.mark.parametrize("kind", FORESTS)
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, csr_array])
def test_a_forest_on_many_levels_is_sklearns(kind, form, reasons):
    X, y = table(12_000)
    X = form(X.astype(np.float32))
    ours, theirs = fit_both(kind, X, y, n_estimators=2, max_features=3)
    assert_same_trees(ours, theirs)
    for rows in (X, X[:1], X[:40]):
        assert_array_equal(answer(ours, rows), answer(theirs, rows))
    assert set(reasons) == {None}


def test_wide_repeated_dummies(reasons):
    rng = np.random.default_rng(0)
    X, y = (rng.random((150, 140)) < 0.1)[rng.integers(150, size=33_000)], rng.integers(3, size=33_000)
    X[:, :64] = X[0, :64]  # So that only the later words of ranks tell rows apart.
    ours, theirs = fit_both(RandomForestClassifier, X[:3000], y[:3000], n_estimators=2, min_samples_leaf=3)
    assert_same_trees(ours, theirs)
    assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))
    assert set(reasons) == {None}


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("limits", [{}, {"min_samples_leaf": 4}, {"min_weight_fraction_leaf": 0.01}])
def test_rare_dummies_beside_other_columns(criterion, form, limits, reasons):
    X, y = table(700, n_classes=9)
    dummies = [X[:, [j]].astype(int) % 40 == np.arange(40) for j in (3, 4)]
    X = form(np.hstack([*dummies, X[:, [1, 7]], -1.0 * dummies[0][:, :2], 1 + dummies[1][:, :1]]))
    kind = RandomForestRegressor if criterion == "squared_error" else RandomForestClassifier
    assert_same_trees(*fit_both(kind, X, y, n_estimators=3, criterion=criterion, max_features=20, **limits))
    assert reasons == [None]


def test_extreme_values_are_parted_and_predicted_alike(reasons):
    edge = np.finfo(np.float32)
    values = np.float32([-1e35, -1, -edge.smallest_subnormal, -0.0, 0, edge.tiny, 2, 2 + 2**-22, 1e35])
    X = np.random.default_rng(0).choice(values, (200, 2))
    ours, theirs = fit_both(RandomForestClassifier, X[:100], np.arange(100) % 3, n_estimators=3)
    assert_same_trees(ours, theirs)
    assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))
    assert set(reasons) == {None}


def test_a_tree_as_deep_as_it_has_rows():
    ours, theirs = fit_both(DecisionTreeClassifier, np.arange(400.0)[:, None], np.arange(400) % 2)
    assert_same_trees(ours, theirs)
    assert ours.get_depth() == 399


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("spread", [0, 1, 8])
def test_with_fractions_every_split_is_the_best_within_rounding(criterion, spread, reasons):
    rng = np.random.default_rng(spread)
    X, y = table(90)
    X, weights = np.delete(X, [4, 5, 6, 8], axis=1).astype(np.float32), rng.lognormal(0, spread, len(y))
    kind = DecisionTreeClassifier
    if criterion == "squared_error":
        kind, y = DecisionTreeRegressor, y + rng.normal(size=len(y))
    model = kind(criterion=criterion, random_state=0).fit(X, y, weights)
    tree, paths = model.tree_, model.decision_path(X).toarray().astype(bool).T
    assert reasons == [None]
    for node, rows in enumerate(paths):
        held = y[rows], weights[rows]
        assert tree.n_node_samples[node] == rows.sum()
        assert_allclose(tree.weighted_n_node_samples[node], weights[rows].sum())
        assert_allclose(tree.impurity[node], splits.impurity(criterion, *held), atol=1e-12)
        if tree.feature[node] >= 0:
            found = splits.loss(criterion, *held, X[rows, tree.feature[node]] <= tree.threshold[node])
            assert found <= splits.least_loss(criterion, X[rows], *held) + 1e-12 * weights[rows].sum()
    assert model.score(X, y, weights) > 0.5


def test_trees_in_another_order_of_nodes_predict_alike(reasons):
    X, y = table(500)
    ours, theirs = fit_both(RandomForestRegressor, X, y, n_estimators=2, max_leaf_nodes=30)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert reasons == ["max_leaf_nodes is 30", None]


def test_chicagos_forest_is_sklearns(data, reasons):
    import pandas as pd

    rows = pd.read_csv(min((data / "chicago" / "crimes").iterdir()), nrows=30_000).dropna(subset="Latitude")
    X = rows[["Latitude", "Longitude", "District", "Domestic"]].fillna(0)
    ours, theirs = fit_both(RandomForestClassifier, X, rows["Primary Type"], n_estimators=3)
    assert_same_trees(ours, theirs)
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    assert set(reasons) == {None}
