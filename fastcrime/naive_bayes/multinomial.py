"""Naive Bayes for features that are counts or one-hot columns."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.naive_bayes import MultinomialNB as SklearnMultinomialNB
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcrime._engine import bayes
from fastcrime._engine.bayes import BLOCK, Floats, Output
from fastcrime._engine.fallback import log_route
from fastcrime._engine.threads import thread_count
from fastcrime.naive_bayes.base import CountingNB, log_shares
from fastcrime.naive_bayes.inputs import checked_features, refuse_negative, refuse_not_finite

_SPARSE = "the input is sparse"


class MultinomialNB(CountingNB, SklearnMultinomialNB):
    """Naive Bayes for counts or one-hot columns: a drop-in for scikit-learn's.

    `alpha`, `force_alpha`, `fit_prior` and `class_prior` are scikit-learn's,
    as are the fitted attributes.

    Parameters
    ----------
    n_jobs : int, optional
        Threads. The default is every usable core.

    Examples
    --------
    >>> MultinomialNB().fit([[3, 0], [0, 2]], ["arson", "theft"]).predict([[0, 1]]).tolist()
    ['theft']
    """

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.n_jobs = n_jobs

    def _goes_to_sklearn(self, X: Any, method: str) -> bool:
        if sparse := _is_sparse(X):
            log_route(self, method, _SPARSE)
        return sparse

    def _count_rows(
        self, X: NDArray[Any], labels: NDArray[Any], n_classes: int, weights: Floats | None
    ) -> tuple[Floats, tuple[Floats, ...]]:
        sums = bayes.sum_features(X, labels, n_classes, weights, thread_count(self.n_jobs))
        if sums is None:
            refuse_not_finite(X, self)
            refuse_negative(X, "MultinomialNB", truncated=False)
            raise ValueError("The sums of X are too large for float64. Scale X down.")
        return sums[0], (sums[1],)

    def _tables(self) -> tuple[Floats, ...]:
        return (self.feature_count_,)

    def _learn_features(self, tables: tuple[Floats, ...]) -> None:
        (counts,) = tables
        self.feature_log_prob_ = log_shares(counts, self._smoothing(counts.shape[1]))
        self.feature_count_, self.n_features_in_ = counts, counts.shape[1]

    def _answer(self, X: Any, output: Output) -> NDArray[Any]:
        check_is_fitted(self, "classes_")
        amounts = X if _is_sparse(X) else checked_features(X, self)
        reason = _SPARSE if _is_sparse(X) else self._why_blas_is_faster(amounts)
        log_route(self, output, reason)
        if reason is not None:
            if output == "predict_proba":  # scikit-learn's would call our method again.
                return np.exp(SklearnMultinomialNB.predict_log_proba(self, X))
            return getattr(SklearnMultinomialNB, output)(self, X)
        validate_data(self, X if hasattr(X, "shape") else amounts, reset=False, skip_check_array=True)
        scorer = bayes.amount_scorer(amounts, self.feature_log_prob_, self.class_log_prior_)
        result, finite = bayes.predict(
            scorer, amounts.shape, self.classes_, output, thread_count(self.n_jobs)
        )
        if not finite:
            refuse_not_finite(amounts, self)
        return result

    def _why_blas_is_faster(self, X: NDArray[Any]) -> str | None:
        """The kernel wins by skipping zeros and conversions. Its time follows the other values."""
        n_rows, n_features = X.shape
        sample = X[:: n_rows // 16 | 1]
        additions = np.count_nonzero(sample) / len(sample) * -(-len(self.classes_) // BLOCK)
        if additions > 64 + n_features / 4:
            reason = "rows have many values other than 0"
        elif n_features > max(256, 16 * n_rows):
            reason = "there are few rows and many features"
        elif n_features > 32 and X.dtype == np.float64 and X.flags.f_contiguous and n_rows > 1:
            reason = "wide rows are stored by column"
        else:
            return None
        # Unsmoothed, a log probability can be -inf, and a matrix product makes NaN of 0 times that.
        return reason if np.min(self.alpha) > 0 else None


def _is_sparse(X: Any) -> bool:
    if isinstance(X, pd.DataFrame):
        return all(isinstance(kind, pd.SparseDtype) for kind in X.dtypes)
    return issparse(X)
