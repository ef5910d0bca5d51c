"""The drop-in for scikit-learn's `KNeighborsClassifier`."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.neighbors import KNeighborsClassifier as SklearnKNeighborsClassifier
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcrime._engine.fallback import Uncovered, check_settings, log_route
from fastcrime._engine.labels import encode_labels
from fastcrime._engine.partition import CoordinateRangeError
from fastcrime._engine.search import TIES, Voters, count_votes
from fastcrime._engine.threads import thread_count
from fastcrime.errors import InputError
from fastcrime.neighbors.base import TreeSearch


class KNeighborsClassifier(TreeSearch, SklearnKNeighborsClassifier):
    """Vote among the exact nearest neighbours, with the parameters and attributes of scikit-learn's class.

    Dense input of up to 15 dimensions, under the Manhattan, Euclidean or Chebyshev metric, runs on fastcrime's
    tree, whatever `algorithm` and `leaf_size` say. ``n_jobs=None`` uses every core. Other input, and callable
    `weights`, run on scikit-learn. A tied vote goes to the first sorted class.

    Parameters
    ----------
    ties : {"shared", "first", "all"}
        Who votes when several rows lie at the k-th distance. ``"shared"``: they share the remaining places
        equally, which is the mean over every choice among them, and does not depend on row order. ``"first"``:
        the lowest row numbers, up to k voters, which is biased where rows are sorted by class. ``"all"``: each
        has a whole vote. What runs on scikit-learn follows its own choice among tied rows, or with ``"all"``
        is an error.

    Examples
    --------
    >>> places, types = [[0]] + [[1]] * 10, ["fraud"] + ["arson"] * 4 + ["theft"] * 6
    >>> for ties in ("shared", "first", "all"):
    ...     print(ties, KNeighborsClassifier(3, ties=ties).fit(places, types).predict_proba([[0]]).round(2))
    shared [[0.27 0.33 0.4 ]]
    first [[0.67 0.33 0.  ]]
    all [[0.36 0.09 0.55]]
    """

    _namesake = SklearnKNeighborsClassifier
    _bypasses = ("kneighbors", "predict_proba")
    _sklearn_serves: ClassVar = {"ties": ("shared", "first")}

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str | Callable[..., Any] | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        ties: str = "shared",
    ) -> None:
        super().__init__(
            n_neighbors,
            weights=weights,
            algorithm=algorithm,
            leaf_size=leaf_size,
            p=p,
            metric=metric,
            metric_params=metric_params,
            n_jobs=n_jobs,
        )
        self.ties = ties

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Index `X`, of shape (n_samples, n_features), with one class a row or a column of classes an output."""
        try:
            metric = self._start_fit(X)
            self._check_vote_settings()
            points, targets = validate_data(self, X, y, multi_output=True, ensure_all_finite=False)
            threads = thread_count(self.n_jobs)
            if not isinstance(targets, np.ndarray):
                raise Uncovered("y is sparse")
            outputs = [encode_labels(column, threads) for column in targets.reshape(len(targets), -1).T]
            index = self._build(points, metric)
        except Uncovered as reason:
            self._refuse_all_ties(reason)
            log_route(self, "fit", str(reason))
            return super().fit(X, y)
        self.outputs_2d_ = len(outputs) > 1
        if targets.ndim > 1 and not self.outputs_2d_:
            column_or_1d(targets, warn=True)
        self._voters = [Voters.of_rows(index, codes, len(classes), threads) for classes, codes in outputs]
        self.classes_ = [classes for classes, _ in outputs] if self.outputs_2d_ else outputs[0][0]
        log_route(self, "fit", None)
        return self

    def predict(self, X: ArrayLike | None) -> NDArray[Any]:
        """Predict each query's class; with ``X=None``, each fitted row's from the other rows."""
        return self._vote("predict", X)

    def predict_proba(self, X: ArrayLike | None) -> Any:
        """Give each class's share of the vote, shaped (n_queries, n_classes), or a list of those by output."""
        return self._vote("predict_proba", X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.ties != "all"
        return tags

    def _vote(self, method: str, X: Any) -> Any:
        if self._index is None:
            check_is_fitted(self)
            self._refuse_all_ties(Uncovered("scikit-learn fitted this model"))
            return getattr(super(), method)(X)
        shares = method == "predict_proba"
        try:
            self._check_vote_settings()
            k, queries = self._checked_query(X, None)
            rules = {"by_distance": self.weights == "distance", "ties": self.ties, "shares": shares}
            threads = self._threads_for(queries)
            results = [count_votes(one, self._metric, k, queries, threads, **rules) for one in self._voters]
        except (Uncovered, CoordinateRangeError) as reason:
            self._refuse_all_ties(reason)
            return self._on_sklearn(method, reason, X)
        log_route(self, method, None)
        if shares:
            return results if self.outputs_2d_ else results[0]
        return self._decode(results)

    def _decode(self, codes: list[NDArray[Any]]) -> NDArray[Any]:
        if not self.outputs_2d_:
            return self.classes_[codes[0]]
        return np.column_stack(
            [classes[column] for classes, column in zip(self.classes_, codes, strict=True)]
        )

    def _check_vote_settings(self) -> None:
        check_settings(self, ties=self.ties in TIES, weights=self.weights in (None, "uniform", "distance"))

    def _refuse_all_ties(self, reason: Exception) -> None:
        if self.ties not in TIES:
            raise InputError(f"`ties` must be 'shared', 'first' or 'all', not {self.ties!r}.")
        if self.ties == "all":
            raise InputError(
                f"`ties='all'` cannot be used here: {str(reason).rstrip('.')}. It needs fastcrime's kernels, which "
                "take dense, finite input (no NaN or inf) of up to 15 dimensions, under the Manhattan, Euclidean "
                "or Chebyshev metric."
            ) from reason

    def _fitted_rows(self) -> tuple[Any, ...]:
        if self._index is None:
            return ()
        codes = [one.labels() for one in self._voters]  # `classes_`, which is saved as it is, names them.
        return *super()._fitted_rows(), np.column_stack(codes) if self.outputs_2d_ else codes[0]

    def _fit_sklearn(self, points: NDArray[Any]) -> SklearnKNeighborsClassifier:
        return self._unfitted_sklearn().fit(points, self._decode([one.labels() for one in self._voters]))
