import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.svm import SVC, LinearSVC

from fastcrime.classify.classical import KernelSVM, squared_hinge


@pytest.mark.parametrize(("noise", "C"), [(1.0, 1.0), (0.0, 100.0), (5.0, 0.01)])
def test_the_primal_solver_finds_liblinears_solution(noise, C):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 6))
    sign = np.sign(X[:, 0] - X[:, 1] + noise * rng.normal(size=400))
    theirs = LinearSVC(C=C, fit_intercept=False, dual=False, tol=1e-12, max_iter=10_000).fit(X, sign).coef_
    np.testing.assert_allclose(squared_hinge(X, sign[:, np.newaxis], C).T, theirs, atol=1e-4)


def test_the_approximation_agrees_with_an_exact_kernel_svm():
    X, y = make_circles(1500, noise=0.15, factor=0.5, random_state=0)
    ours = KernelSVM().fit(X[:1000], y[:1000])
    assert (ours.predict(X[1000:]) == SVC().fit(X[:1000], y[:1000]).predict(X[1000:])).mean() > 0.98
    stated = ours.predict_proba(X[1000:]).max(axis=1).mean()
    assert stated == pytest.approx(ours.score(X[1000:], y[1000:]), abs=0.03)


def test_a_sample_keeps_every_class_and_sparse_input_works():
    X, y = sparse.random_array((900, 4), density=0.5, random_state=0), ["theft"] * 899 + ["arson"]
    svm = KernelSVM(max_rows=100).fit(X, y)
    assert svm.n_rows_ <= 102
    np.testing.assert_allclose(svm.predict_proba(X).sum(axis=1), 1)
    assert svm.predict_proba(X).shape == (900, 2)
