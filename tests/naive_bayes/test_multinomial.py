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


@pytest.mark.parametrize(
    ("form", "reason"), [(csr_array, "is sparse"), (np.asarray, "many values other than 0")]
)
def test_what_scikit_learn_does_better_goes_to_it(form, reason, caplog):
    X, y = amounts(200, 0.9)
    with caplog.at_level(logging.INFO, "fastcrime"):
        found = MultinomialNB().fit(form(X), y).predict_proba(form(X))
    assert_allclose(found, SklearnMultinomialNB().fit(X, y).predict_proba(X), rtol=0, atol=1e-12)
    assert reason in caplog.messages[-1]


def test_sparse_and_dense_batches_mix():
    X, y = amounts(20, 0.3)
    fitted = MultinomialNB().partial_fit(X[:100], y[:100], range(11)).partial_fit(csr_array(X[100:]), y[100:])
    assert_allclose(fitted.feature_count_, SklearnMultinomialNB().fit(X, y).feature_count_)
    with pytest.raises(ValueError, match=r"labels \[11\]"):
        fitted.partial_fit(csr_array(X), y + 1)
