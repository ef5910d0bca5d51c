"""Random under-sampling, for the training rows alone."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import _safe_indexing, check_consistent_length, check_random_state, column_or_1d, indexable
from sklearn.utils.validation import check_is_fitted


def balanced_rows(y: ArrayLike, *, most: int | None = None, random_state: Any = 0) -> NDArray[np.intp]:
    """Draw as many rows of each class as the rarest has, and at `most` so many in all. They keep their order.

    Examples
    --------
    >>> y = np.array(["theft"] * 5 + ["arson"] * 2)
    >>> y[balanced_rows(y)].tolist()
    ['theft', 'theft', 'arson', 'arson']
    """
    _, label, counts = np.unique(y, return_inverse=True, return_counts=True)
    each = counts.min() if most is None else min(counts.min(), max(1, most // len(counts)))
    random = check_random_state(random_state)
    drawn = [random.choice(np.flatnonzero(label == c), each, replace=False) for c in range(len(counts))]
    return np.sort(np.concatenate(drawn))


def with_shares(probabilities: NDArray[np.float64], shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """By Bayes' rule, turn probabilities learned from equal classes into those for classes of these shares."""
    weighted = probabilities * shares
    return weighted / weighted.sum(axis=1, keepdims=True)


class UnderSampled(ClassifierMixin, BaseEstimator):
    """Fit a classifier or pipeline on equally many rows of each class. Rows to predict are never sampled.

    Parameters
    ----------
    estimator : classifier with ``predict_proba``
    restore_shares : bool
        Weight the probabilities by the classes' shares before sampling, so that they hold for real
        incidents. Without it they hold for a balanced test.
    random_state : int, RandomState or None

    Attributes
    ----------
    estimator_ : classifier
    classes_, shares_ : ndarray

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> model = UnderSampled(DummyClassifier(), restore_shares=False).fit([[0]] * 4, [0, 0, 0, 1])
    >>> model.predict_proba([[0]]).tolist(), model.shares_.tolist()
    ([[0.5, 0.5]], [0.75, 0.25])
    """

    def __init__(self, estimator: Any, *, restore_shares: bool = True, random_state: Any = 0) -> None:
        self.estimator = estimator
        self.restore_shares = restore_shares
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Draw the rows, and fit a copy of the estimator on them."""
        y = column_or_1d(y)
        check_consistent_length(X, y)
        self.classes_, counts = np.unique(y, return_counts=True)
        self.shares_ = counts / len(y)
        rows = balanced_rows(y, random_state=self.random_state)
        self.estimator_ = clone(self.estimator).fit(_safe_indexing(indexable(X)[0], rows), y[rows])
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give each row a probability for each of `classes_`."""
        check_is_fitted(self)
        probabilities = self.estimator_.predict_proba(X)
        return with_shares(probabilities, self.shares_) if self.restore_shares else probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row its likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
