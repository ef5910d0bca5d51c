"""Naive Bayes for features that are counts or one-hot columns."""

from typing import Any

from numpy.typing import NDArray
from sklearn.naive_bayes import MultinomialNB as SklearnMultinomialNB

from fastcrime._engine import bayes
from fastcrime._engine.arrays import Floats
from fastcrime._engine.bayes import Output
from fastcrime._engine.fallback import log_route
from fastcrime._engine.threads import thread_count
from fastcrime.naive_bayes.base import CountingNB
from fastcrime.naive_bayes.inputs import check_dense, checked_query, refuse_negative, refuse_not_finite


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

    _namesake = SklearnMultinomialNB
    _kind = "MultinomialNB"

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

    def _check_input_covered(self, X: Any) -> None:
        check_dense(X)

    def _count_rows(
        self, X: NDArray[Any], labels: NDArray[Any], n_classes: int, weights: Floats | None
    ) -> tuple[Floats, tuple[Floats, ...]]:
        sums = bayes.sum_features(X, labels, n_classes, weights, thread_count(self.n_jobs))
        if sums is None:
            refuse_not_finite(X, self)
            refuse_negative(X, self._kind, truncated=False)
            raise ValueError("The sums of X are too large for float64. Scale X down.")
        return sums[0], (sums[1],)

    def _tables(self) -> tuple[Floats, ...]:
        return (self.feature_count_,)

    def _set_feature_counts(self, tables: tuple[Floats, ...], totals: Floats) -> None:
        (counts,) = tables
        self.feature_log_prob_ = bayes.log_shares(counts, self._smoothing(counts.shape[1]))
        self.feature_count_, self.n_features_in_ = counts, counts.shape[1]

    def _predict_as(self, X: Any, output: Output) -> NDArray[Any]:
        amounts = checked_query(X, self)
        log_route(self, output, None)
        scorer = bayes.amount_scorer(amounts, self.feature_log_prob_, self.class_log_prior_)
        result, finite = bayes.predict(
            scorer, amounts.shape, self.classes_, output, thread_count(self.n_jobs)
        )
        if not finite:
            refuse_not_finite(amounts, self)
        return result
