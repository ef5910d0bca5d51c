"""The steps that the models share: rows to counts, counts to a model, scores to predictions."""

import warnings
from abc import abstractmethod
from copy import deepcopy
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import unique_labels

from fastcrime._engine.arrays import Floats
from fastcrime._engine.bayes import Output, log_shares, readable
from fastcrime._engine.drop_in import DropIn
from fastcrime._engine.fallback import Uncovered, is_array_like, log_route
from fastcrime._engine.threads import thread_count
from fastcrime.errors import InputError
from fastcrime.naive_bayes.counts import ClassCounts
from fastcrime.naive_bayes.inputs import check_columns, checked_labels, checked_numbers, checked_weights

_SMALLEST_ALPHA = 1e-10  # scikit-learn's.


def _check_known_labels(labels: NDArray[Any], classes: NDArray[Any]) -> None:
    if unknown := set(labels.tolist()) - set(classes.tolist()):
        raise ValueError(f"y has the labels {sorted(unknown)}, which are not in classes {classes.tolist()}.")


class CountingNB(DropIn, BaseEstimator):
    """Goes before scikit-learn's class among the bases, and replaces its public methods."""

    _bypasses = ("predict_log_proba",)
    _kind: str
    alpha: Any
    class_prior: Any
    n_jobs: int | None = None  # For pickles of scikit-learn's own models, loaded while it is patched.

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the rows `X` (n_rows, n_features) with labels `y` and optional weights (n_rows,)."""
        if self._goes_to_sklearn(X, "fit"):
            return super().fit(X, y, sample_weight)
        self._set_fitted(self._count_batch(X, y, sample_weight, "fit"))
        check_columns(X, self, reset=True)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch. The first call needs all `classes`. A refused batch leaves the model as it was."""
        first = not hasattr(self, "classes_")
        if first and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        known = self.classes_ if classes is None else unique_labels(classes)
        repeats = classes is not None and len(classes) > len(known)
        if first and repeats:
            raise ValueError(f"classes must name each class once, not {classes!r}.")
        if not first and (repeats or not np.array_equal(known, self.classes_)):
            raise ValueError(
                f"`classes={classes!r}` is not the same as on last call to partial_fit, "
                f"was: {self.classes_!r}"
            )
        if self._goes_to_sklearn(X, "partial_fit"):
            _check_known_labels(unique_labels(y), known)
            return super().partial_fit(X, y, classes, sample_weight)
        batch = self._count_batch(X, y, sample_weight, "partial_fit")
        _check_known_labels(batch.classes, known)
        check_columns(X, self, reset=first)
        if first:
            so_far = ClassCounts(
                known, np.zeros(len(known)), (np.zeros((len(known), 0)),) * len(batch.tables)
            )
        else:
            so_far = ClassCounts(self.classes_, self.class_count_, self._tables())
        self._set_fitted(so_far + ClassCounts(batch.classes.astype(known.dtype), batch.totals, batch.tables))
        return self

    def count(self, X: Any, y: Any, sample_weight: Any = None) -> ClassCounts:
        """Count a dense batch for `fit_counts`, without changing the model."""
        return self._count_batch(X, y, sample_weight, "count")

    def fit_counts(self, counts: ClassCounts) -> Self:
        """Fit to a result of `count`, or to a sum of them."""
        self._check_parameters()
        if counts.kind not in (None, self._kind):
            raise InputError(f"A {self._kind} cannot be fitted to the `counts` of a {counts.kind}.")
        self._set_fitted(deepcopy(counts))
        self.__dict__.pop("feature_names_in_", None)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's class. A tie goes to the first in `classes_`."""
        return self._predict(X, "predict")

    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability, as (n_rows, n_classes)."""
        return self._predict(X, "predict_proba")

    def predict_log_proba(self, X: Any) -> Floats:
        """Give the logarithm of each class's probability, as (n_rows, n_classes)."""
        return self._predict(X, "predict_log_proba")

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """Give log P(row, class), as (n_rows, n_classes)."""
        return self._predict(X, "predict_joint_log_proba")

    def _count_batch(self, X: Any, y: Any, sample_weight: Any, method: str) -> ClassCounts:
        self._check_parameters()
        if y is None:
            raise ValueError(
                f"This {type(self).__name__} estimator requires y to be passed, but the target y is None."
            )
        log_route(self, method, None)
        X = self._read(X)
        threads = thread_count(self.n_jobs)
        classes, labels = checked_labels(y, X.shape[0], threads)
        weights = checked_weights(sample_weight, X.shape[0])
        if weights is not None and method != "count" and not weights.any():
            raise ValueError("Sample weights must contain at least one non-zero number.")
        return ClassCounts(classes, *self._count_rows(X, labels, len(classes), weights), self._kind)

    def _read(self, X: Any) -> NDArray[Any]:
        """Give the table that the kernels count or score."""
        return readable(checked_numbers(X, self))

    def _predict(self, X: Any, output: Output) -> NDArray[Any]:
        if self._goes_to_sklearn(X, output):
            return getattr(super(), output)(X)
        return self._predict_as(X, output)

    def _goes_to_sklearn(self, X: Any, method: str) -> bool:
        try:
            self._check_covered()
            self._check_input_covered(X)
        except Uncovered as reason:
            self._check_sklearn_serves(reason)
            log_route(self, method, str(reason))
            return True
        return False

    def _check_input_covered(self, X: Any) -> None:
        """Raise `Uncovered` for input that scikit-learn takes and the kernels do not."""

    def _check_parameters(self) -> None:
        if not self._parameters_are_valid():
            # scikit-learn checks its parameters first, and has its own exception type and wording.
            super().fit(None, None)

    def _parameters_are_valid(self) -> bool:
        return (
            (0 <= float(self.alpha) < np.inf if isinstance(self.alpha, Real) else is_array_like(self.alpha))
            and isinstance(self.fit_prior, bool | np.bool_)
            and isinstance(self.force_alpha, bool | np.bool_)
            and (self.class_prior is None or is_array_like(self.class_prior))
        )

    def _smoothing(self, n_features: int) -> Any:
        alpha = np.asarray(self.alpha, dtype=np.float64)
        if alpha.ndim and alpha.shape != (n_features,):
            raise ValueError(
                "When alpha is an array, it should contains `n_features`. "
                f"Got {len(alpha)} elements instead of {n_features}."
            )
        if not alpha.min() >= 0:
            raise ValueError("All values in alpha must be greater than 0.")
        if self.force_alpha or alpha.min() >= _SMALLEST_ALPHA:
            return alpha
        warnings.warn(
            f"alpha too small will result in numeric errors, setting alpha = {_SMALLEST_ALPHA:.1e}. "
            "Use `force_alpha=True` to keep alpha unchanged.",
            stacklevel=2,
        )
        return np.maximum(alpha, _SMALLEST_ALPHA)

    def _set_fitted(self, counts: ClassCounts) -> None:
        n_classes = len(counts.classes)
        if self.class_prior is not None and len(self.class_prior) != n_classes:
            raise ValueError("Number of priors must match number of classes.")
        self._set_feature_counts(counts.tables, counts.totals)
        self.classes_: NDArray[Any] = counts.classes
        self.class_count_ = counts.totals
        if self.class_prior is not None:
            self.class_log_prior_ = np.log(np.asarray(self.class_prior, dtype=np.float64))
        elif self.fit_prior:
            self.class_log_prior_ = log_shares(counts.totals[None], 0.0)[0]
        else:
            self.class_log_prior_ = np.full(n_classes, -np.log(n_classes))

    @abstractmethod
    def _count_rows(
        self, X: NDArray[Any], labels: NDArray[Any], n_classes: int, weights: Floats | None
    ) -> tuple[Floats, tuple[Floats, ...]]:
        """Count the totals and tables of `ClassCounts`."""

    @abstractmethod
    def _tables(self) -> tuple[Floats, ...]:
        """The tables counted so far."""

    @abstractmethod
    def _set_feature_counts(self, tables: tuple[Floats, ...], totals: Floats) -> None:
        """Set the fitted attributes that describe the features, all or none."""

    @abstractmethod
    def _predict_as(self, X: Any, output: Output) -> NDArray[Any]:
        """Do the work of the method named `output`."""
