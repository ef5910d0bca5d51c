"""Naive Bayes for features that are category codes."""

from numbers import Integral, Real
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.naive_bayes import CategoricalNB as SklearnCategoricalNB

from fastcrime._engine import bayes
from fastcrime._engine.arrays import Floats
from fastcrime._engine.bayes import Output
from fastcrime._engine.codes import sample_of
from fastcrime._engine.fallback import is_array_like, log_route
from fastcrime._engine.threads import thread_count
from fastcrime.errors import InputError
from fastcrime.naive_bayes.base import CountingNB
from fastcrime.naive_bayes.inputs import checked_query, refuse_negative, refuse_not_finite

MAX_CELLS = 50_000_000  # 400 MB of counts; a convention.


class CategoricalNB(CountingNB, SklearnCategoricalNB):
    """Naive Bayes for category codes 0, 1, 2, ...: a drop-in for scikit-learn's.

    `alpha`, `force_alpha`, `fit_prior`, `class_prior` and `min_categories` are scikit-learn's,
    as are the fitted attributes.

    Parameters
    ----------
    handle_unknown : {"error", "ignore"}, default "error"
        What predicting does with a code that is negative or above those fitted: raise, or judge that
        row by its other features.
    n_jobs : int, optional
        Threads. The default is every usable core.

    Examples
    --------
    >>> model = CategoricalNB(handle_unknown="ignore").fit([[0], [0], [1]], ["arson", "arson", "theft"])
    >>> model.predict_proba([[1], [7]]).round(3)
    array([[0.429, 0.571],
           [0.667, 0.333]])
    """

    _namesake = SklearnCategoricalNB
    _sklearn_serves: ClassVar = {"handle_unknown": ("error",)}
    _kind = "CategoricalNB"
    handle_unknown = "error"  # A default of the class, like that of `n_jobs`.

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
        handle_unknown: Literal["error", "ignore"] = "error",
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            alpha=alpha,
            force_alpha=force_alpha,
            fit_prior=fit_prior,
            class_prior=class_prior,
            min_categories=min_categories,
        )
        self.handle_unknown = handle_unknown
        self.n_jobs = n_jobs

    def _parameters_are_valid(self) -> bool:
        if self.handle_unknown not in ("error", "ignore"):
            raise InputError(f"`handle_unknown` must be 'error' or 'ignore', not {self.handle_unknown!r}.")
        least = self.min_categories
        return (
            super()._parameters_are_valid()
            and isinstance(self.alpha, Real)
            and (least is None or (int(least) >= 1 if isinstance(least, Integral) else is_array_like(least)))
        )

    def _count_rows(
        self, X: NDArray[Any], labels: NDArray[Any], n_classes: int, weights: Floats | None
    ) -> tuple[Floats, tuple[Floats, ...]]:
        threads = thread_count(self.n_jobs)
        tables = None
        # Tables with room to spare, sized from a sample, save the pass that finds the highest codes.
        # With weights that pass is needed: a row of weight 0 leaves no count, yet its codes are known.
        if weights is None and len(sample := sample_of(X)) < len(X):
            seen = sample.max(axis=0).astype(np.float64)
            padded = np.minimum(8 * seen + 16, 2 * seen + 256)  # Rare categories tend to be numbered last.
            if seen.min() >= 0 and padded.sum() < min(X.size / 8, MAX_CELLS) / n_classes:
                tables = bayes.count_categories(X, labels, n_classes, None, padded.astype(np.int64), threads)
        if tables is not None:
            tables = [table[:, : np.flatnonzero(table.any(axis=0))[-1] + 1] for table in tables]
        else:
            tables = bayes.count_categories(X, labels, n_classes, weights, self._sizes(X, n_classes), threads)
        assert tables is not None
        return tables[0].sum(axis=1), tuple(tables)

    def _sizes(self, X: NDArray[Any], n_classes: int) -> NDArray[np.int64]:
        highest = bayes.highest_by_column(X)
        if not X.min() > -1 or not np.isfinite(highest).all():
            refuse_not_finite(X, self)
            refuse_negative(X, self._kind, truncated=True)
        sizes = np.trunc(highest.astype(np.float64)) + 1
        if n_classes * sizes.sum() > MAX_CELLS:
            feature = int(sizes.argmax())
            raise InputError(
                f"Feature {feature} has the code {highest[feature]} in `X`: with {n_classes} classes the "
                f"model would hold more than {MAX_CELLS:,} counts. Number its categories 0, 1, 2, ..., "
                "for example with OrdinalEncoder.",
                "over_limit",
            )
        return sizes.astype(np.int64)

    def _tables(self) -> tuple[Floats, ...]:
        return tuple(self.category_count_)

    def _set_feature_counts(self, tables: tuple[Floats, ...], totals: Floats) -> None:
        sizes = self._at_least_min_categories(np.array([table.shape[1] for table in tables]), len(tables[0]))
        alpha = self._smoothing(len(tables))
        counts = [
            np.ascontiguousarray(table)
            if table.shape[1] == size
            else np.pad(table, [(0, 0), (0, size - table.shape[1])])
            for table, size in zip(tables, sizes, strict=True)
        ]
        self.feature_log_prob_ = bayes.log_shares_of_each(counts, alpha, thread_count(self.n_jobs))
        self.category_count_, self.n_categories_, self.n_features_in_ = counts, sizes, len(tables)

    def _at_least_min_categories(self, sizes: NDArray[np.int64], n_classes: int) -> NDArray[np.int64]:
        if self.min_categories is None:
            return sizes
        least = np.asarray(self.min_categories)
        if least.dtype.kind != "i":
            raise ValueError(f"'min_categories' should have integral type. Got {least.dtype} instead.")
        if least.shape not in ((), (1,), sizes.shape):
            raise ValueError(
                f"'min_categories' should have shape {sizes.shape} when an array-like is provided. "
                f"Got {least.shape} instead."
            )
        sizes = np.maximum(sizes, least)
        if n_classes * sizes.sum(dtype=np.float64) > MAX_CELLS:
            raise InputError(
                f"With `min_categories={self.min_categories!r}` the model would hold more than "
                f"{MAX_CELLS:,} counts. Give the number of categories that each feature can have.",
                "over_limit",
            )
        return sizes

    def _predict_as(self, X: Any, output: Output) -> NDArray[Any]:
        codes = checked_query(X, self)
        log_route(self, output, None)
        scorer = bayes.category_scorer(codes, self.feature_log_prob_, self.class_log_prior_)
        result, all_known = bayes.predict(
            scorer, codes.shape, self.classes_, output, thread_count(self.n_jobs)
        )
        if not all_known:
            refuse_not_finite(codes, self)
            if self.handle_unknown != "ignore":
                self._refuse_unknown(codes)
        return result

    def _refuse_unknown(self, codes: NDArray[Any]) -> None:
        refuse_negative(codes, self._kind, truncated=True)
        highest = codes.max(axis=0)
        for feature, table in enumerate(self.feature_log_prob_):
            if highest[feature] >= table.shape[1]:
                name = f" ({self.feature_names_in_[feature]!r})" if hasattr(self, "feature_names_in_") else ""
                raise IndexError(
                    f"Feature {feature}{name} has the code {int(highest[feature])}, but the model knows only "
                    f"0 to {table.shape[1] - 1}. Set min_categories, or handle_unknown='ignore'."
                )
