"""Naive Bayes for features that are present or absent."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.naive_bayes import BernoulliNB as SklearnBernoulliNB

from fastcrime._engine import bayes, presence
from fastcrime._engine.arrays import Floats
from fastcrime._engine.bayes import Output
from fastcrime._engine.fallback import is_between, log_route
from fastcrime._engine.optional import is_from
from fastcrime._engine.threads import thread_count
from fastcrime.naive_bayes.base import CountingNB
from fastcrime.naive_bayes.inputs import check_dense, checked_numbers, checked_query, refuse_not_finite


class BernoulliNB(CountingNB, SklearnBernoulliNB):
    """Naive Bayes for dummies and other yes-or-no columns: a drop-in for scikit-learn's.

    `alpha`, `force_alpha`, `binarize`, `fit_prior` and `class_prior` are scikit-learn's,
    as are the fitted attributes.

    Parameters
    ----------
    n_jobs : int, optional
        Threads. The default is every usable core.

    Examples
    --------
    >>> at_night = [[True], [True], [False]]
    >>> BernoulliNB().fit(at_night, ["arson", "arson", "theft"]).predict([[False]]).tolist()
    ['theft']
    """

    _namesake = SklearnBernoulliNB
    _kind = "BernoulliNB"

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            alpha=alpha,
            force_alpha=force_alpha,
            binarize=binarize,
            fit_prior=fit_prior,
            class_prior=class_prior,
        )
        self.n_jobs = n_jobs

    def _parameters_are_valid(self) -> bool:
        return super()._parameters_are_valid() and (
            self.binarize is None or is_between(self.binarize, 0, np.inf)
        )

    def _check_input_covered(self, X: Any) -> None:
        check_dense(X)

    def _read(self, X: Any) -> Any:
        if self.binarize is None:
            return super()._read(X)
        threads = thread_count(self.n_jobs)
        marks: presence.Packed | NDArray[np.uint8] | None
        if _has_plain_columns(X):
            marks = presence.columns_above(
                [column.to_numpy() for _, column in X.items()], self.binarize, threads
            )
        else:
            marks = presence.rows_above(checked_numbers(X, self), self.binarize, threads)
        if marks is None:
            refuse_not_finite(checked_numbers(X, self), self)
        assert marks is not None
        return marks

    def _count_rows(
        self, X: Any, labels: NDArray[Any], n_classes: int, weights: Floats | None
    ) -> tuple[Floats, tuple[Floats, ...]]:
        count = X.count if isinstance(X, presence.Packed) else partial(bayes.sum_features, X)
        sums = count(labels, n_classes, weights, thread_count(self.n_jobs))
        if sums is not None:
            return sums[0], (sums[1],)
        refuse_not_finite(X, self)
        # Without `binarize`, scikit-learn adds up any other numbers, negative ones too.
        totals, counts = np.zeros(n_classes), np.zeros((n_classes, X.shape[1]))
        weights = np.ones(len(X)) if weights is None else weights
        np.add.at(totals, labels, weights)
        np.add.at(counts, labels, X * weights[:, None])
        return totals, (counts,)

    def _tables(self) -> tuple[Floats, ...]:
        return (self.feature_count_,)

    def _set_feature_counts(self, tables: tuple[Floats, ...], totals: Floats) -> None:
        (counts,) = tables
        alpha = self._smoothing(counts.shape[1])
        self.feature_log_prob_ = np.log(counts + alpha) - np.log(totals + 2 * alpha)[:, None]
        self.feature_count_, self.n_features_in_ = counts, counts.shape[1]

    def _predict_as(self, X: Any, output: Output) -> NDArray[Any]:
        rows: Any = checked_query(X, self)
        with np.errstate(divide="ignore", invalid="ignore"):
            log_absent = np.log(1 - np.exp(self.feature_log_prob_))
            log_odds = self.feature_log_prob_ - log_absent
        if not np.isfinite(log_odds).all():
            log_route(self, output, "a feature has a probability of 0 or 1 in a class")
            return getattr(SklearnBernoulliNB, output)(self, X)
        log_route(self, output, None)
        log_prior = self.class_log_prior_ + log_absent.sum(axis=1)
        if isinstance(rows, presence.Packed):
            scorer, shape = rows.scorer(log_odds, log_prior), rows.codes.shape
        else:
            scorer, shape = bayes.amount_scorer(rows, log_odds, log_prior), rows.shape
        result, finite = bayes.predict(scorer, shape, self.classes_, output, thread_count(self.n_jobs))
        if not finite:
            refuse_not_finite(rows, self)
        return result


def _has_plain_columns(X: Any) -> bool:
    return (
        is_from("pandas", X, "DataFrame")
        and presence.is_tall(X)
        and all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in X.dtypes)
    )
