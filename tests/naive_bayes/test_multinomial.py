import logging

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.naive_bayes import MultinomialNB as SklearnMultinomialNB

from fastcrime.naive_bayes import MultinomialNB


def amounts(n_features, density):
    rng = np.random.default_rng(n_features)
    return rng.random((300, n_features)) * (rng.random((300, n_features)) < density), rng.integers(0, 11, 300)


@pytest.mark.parametrize("n_features", [63, 64, 65, 200])
def test_rows_that_are_mostly_zero(backend, n_features):
    X, y = amounts(n_features, 0.1)
    alpha = np.linspace(0.1, 2, n_features)
    ours, theirs = (kind(alpha=alpha).fit(X, y) for kind in (MultinomialNB, SklearnMultinomialNB))
    assert_allclose(ours.predict_proba(X - X[::-1]), theirs.predict_proba(X - X[::-1]), rtol=0, atol=1e-12)


def test_sparse_input_goes_to_scikit_learn(caplog):
    X, y = amounts(200, 0.9)
    with caplog.at_level(logging.INFO, "fastcrime"):
        found = MultinomialNB().fit(csr_array(X), y).predict_proba(csr_array(X))
    assert_allclose(found, SklearnMultinomialNB().fit(X, y).predict_proba(X), rtol=0, atol=1e-12)
    assert "is sparse" in caplog.messages[-1]


@pytest.mark.parametrize(
    ("density", "form"), [(0.9, np.array), (0.1, np.asfortranarray), (0.1, lambda X: X[:1].copy())]
)
def test_rows_that_suit_a_matrix_product(density, form):
    X, y = amounts(300, density)
    ours, theirs, rows = MultinomialNB().fit(X, y), SklearnMultinomialNB().fit(X, y), form(X)
    assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), rtol=0, atol=1e-12)
    assert ours.predict(rows).tolist() == theirs.predict(rows).tolist()
    for bad, message in ((np.nan, "NaN"), (np.inf, "infinity")):
        rows[-1, 7] = bad
        with pytest.raises(ValueError, match=message):
            ours.predict(rows)


def test_without_smoothing_a_zero_in_a_wide_row_adds_nothing():
    X = np.eye(2, 300)
    assert MultinomialNB(alpha=0).fit(X, [0, 1]).predict_proba(X).tolist() == [[1, 0], [0, 1]]


def test_sparse_and_dense_batches_mix():
    X, y = amounts(20, 0.3)
    fitted = MultinomialNB().partial_fit(X[:100], y[:100], range(11)).partial_fit(csr_array(X[100:]), y[100:])
    assert_allclose(fitted.feature_count_, SklearnMultinomialNB().fit(X, y).feature_count_)
    with pytest.raises(ValueError, match=r"labels \[11\]"):
        fitted.partial_fit(csr_array(X), y + 1)
