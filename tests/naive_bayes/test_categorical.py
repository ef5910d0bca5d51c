import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import CategoricalNB as SklearnCategoricalNB

from fastcrime.errors import InputError
from fastcrime.naive_bayes import CategoricalNB
from tests.reference.bayes import categorical_proba

X, Y = [[0], [0], [1]], ["a", "a", "b"]


def test_an_unknown_code_is_named(backend):
    fitted = CategoricalNB().fit(pd.DataFrame(X, columns=["beat"]), Y)
    with pytest.raises(IndexError, match=r"Feature 0 \('beat'\) has the code 2"):
        fitted.predict(pd.DataFrame({"beat": [0, 2]}))


def test_min_categories_makes_room():
    assert_allclose(CategoricalNB(min_categories=3).fit(X, Y).predict_proba([[2]]), [[8 / 13, 5 / 13]])


@pytest.mark.parametrize("code", [2, -1, 256, 2**32, -(2**63), 2**64 - 1, 1e300, -1.0])
def test_an_ignored_code_gives_the_prior(backend, code):
    assert_allclose(
        CategoricalNB(handle_unknown="ignore").fit(X, Y).predict_proba([[code]]), [[2 / 3, 1 / 3]]
    )


@pytest.mark.parametrize("size", [5, 6_000])
def test_an_ignored_code_leaves_the_other_features(backend, size):
    rng = np.random.default_rng(0)
    rows, labels = rng.integers(0, [3, size], (500, 2)), rng.integers(0, 3, 500)
    queries = np.vstack([rows[:5], rng.integers(-2, [5, 2 * size], (30, 2))])
    assert_allclose(
        CategoricalNB(handle_unknown="ignore").fit(rows, labels).predict_proba(queries),
        categorical_proba(rows, labels, np.ones(500), 1, queries),
    )


@pytest.mark.parametrize("code", [40, 1_000])
@pytest.mark.parametrize("weight", [None, 0.0])
def test_a_rare_high_code_is_a_category(backend, code, weight):
    rows, labels = np.arange(10_000).reshape(-1, 2) % 7, np.arange(5_000) % 2
    rows[1, 0] = code
    weights = None if weight is None else np.where(rows[:, 0] == code, weight, 1)
    ours, theirs = (kind().fit(rows, labels, weights) for kind in (CategoricalNB, SklearnCategoricalNB))
    assert ours.n_categories_.tolist() == [code + 1, 7]
    assert_array_equal(ours.predict_joint_log_proba(rows), theirs.predict_joint_log_proba(rows))


def test_fractions_are_cut_off_as_in_scikit_learn(backend):
    assert CategoricalNB().fit([[-0.5], [0.9], [1.9]], Y).category_count_[0].tolist() == [[2, 0], [0, 1]]


@pytest.mark.parametrize("code", [10**9, 2**63 - 1, 2**64 - 1, 1e300])
@pytest.mark.parametrize("n_rows", [2, 5_000])
def test_a_huge_code_is_refused(code, n_rows):
    rows = np.zeros((n_rows, 2), np.asarray(code).dtype)
    rows[0, 1] = code
    with pytest.raises(InputError, match=r"Feature 1 has the code.*OrdinalEncoder"):
        CategoricalNB().fit(rows, np.arange(n_rows) % 2)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"min_categories": 10**12}, "more than 50,000,000 counts"),
        ({"min_categories": 0}, "'min_categories' parameter"),
        ({"min_categories": [2.5]}, "integral type"),
        ({"min_categories": [2, 3]}, "should have shape"),
        ({"alpha": [1.0]}, "'alpha' parameter"),
        ({"handle_unknown": "skip"}, "handle_unknown.*'skip'"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        CategoricalNB(**parameters).fit(X, Y)


def test_tables_set_by_hand_cannot_crash_the_kernel():
    fitted = CategoricalNB().fit([[0, 1], [1, 0]], [0, 1])
    fitted.feature_log_prob_.pop()
    with pytest.raises(ValueError, match="feature_log_prob_ has 1"):
        fitted.predict([[0, 1]])
