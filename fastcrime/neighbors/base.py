"""What the neighbour estimators share: deciding where a call runs, and `kneighbors`.

A call runs on the kernels only if everything about it is plainly valid and covered. All else goes to
scikit-learn's code, which either does the work or raises its usual error, so no check is written twice.
"""

from inspect import signature
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.neighbors import BallTree, KDTree
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import validate_data

from fastcrime._engine.arguments import is_n_jobs
from fastcrime._engine.drop_in import DropIn
from fastcrime._engine.fallback import Uncovered, check_settings, is_between, is_count, log_route
from fastcrime._engine.index import PlaneIndex, build_index
from fastcrime._engine.neighborhoods import Index
from fastcrime._engine.partition import MAX_DIMS, CoordinateRangeError
from fastcrime._engine.threads import thread_count
from fastcrime._engine.tree import ALGORITHMS, Tree, metric_name
from fastcrime._engine.wide import POWERS

_MAX_BRUTE_DIMS = 8  # A convention: above this, brute force that was asked for may beat the spatial tree.

# scikit-learn's own functions, such as `kneighbors_graph`, read these from an estimator that they are given.
_READ_BY_SKLEARN = ("_fit_X", "_fit_method", "_tree", "_y")


class TreeSearch(DropIn):
    """Mixed in ahead of a scikit-learn neighbour estimator, to run it on our indexes."""

    n_neighbors: int
    algorithm: str
    leaf_size: int
    metric: Any
    p: float
    metric_params: dict[str, Any] | None
    n_jobs: int | None

    _built_from_rows = ("_index", "_twins", "_voters", "_targets")
    _index: Index | None = None  # None before a fit, or if scikit-learn did the fitting.

    def kneighbors(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the nearest fitted rows, ordered by distance and then by row number.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features), optional
            Without it, each fitted row's neighbours other than itself.
        n_neighbors : int, optional
            The estimator's own by default.
        return_distance : bool

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only with `return_distance`.
        rows : ndarray of shape (n_queries, n_neighbors)
        """
        if self._index is None:
            return super().kneighbors(X, n_neighbors, return_distance)  # type: ignore[misc]
        try:
            k, queries = self._checked_query(X, n_neighbors)
            found = self._index.nearest(k, queries, self._threads_for(queries), distances=return_distance)
        except (Uncovered, CoordinateRangeError) as reason:
            return self._on_sklearn("kneighbors", reason, X, n_neighbors, return_distance)
        log_route(self, "kneighbors", None)
        return found if return_distance else found[1]

    def __getattr__(self, name: str) -> Any:
        if name in _READ_BY_SKLEARN and self._index is not None:
            return getattr(self._twin(), name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_twins": []} if self._index is not None else dict(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(state.get("_index"), Tree):  # As version 0.1 saved it.
            state = {**state, "_index": PlaneIndex(state["_index"], state["_metric"])}
        super().__setstate__(state)  # type: ignore[misc]

    def _fitted_rows(self) -> tuple[Any, ...]:
        return () if self._index is None else (self._index.points().astype(self._input_dtype, copy=False),)

    def _unfitted_sklearn(self) -> Any:
        return self._namesake(**{name: getattr(self, name) for name in signature(self._namesake).parameters})

    def _fit_sklearn(self) -> Any:
        return self._unfitted_sklearn().fit(*self._fitted_rows())

    def _refit_on_sklearn(self) -> Any:
        plain = self._fit_sklearn()
        if hasattr(self, "feature_names_in_"):
            plain.feature_names_in_ = self.feature_names_in_
        return plain

    def _twin(self) -> Any:
        """The same model in scikit-learn, fitted when first needed."""
        if not self._twins:
            self._twins.append(self._refit_on_sklearn())
        return self._twins[0].set_params(**self._unfitted_sklearn().get_params(deep=False))

    def _on_sklearn(self, method: str, reason: Exception, X: Any, *args: Any) -> Any:
        log_route(self, method, str(reason))
        return getattr(self._twin(), method)(X, *args)

    def _start_fit(self, X: Any) -> str:
        """Forget any earlier fit, and name the kernels' metric if they cover the settings and `X`."""
        for name in (*self._built_from_rows, *_READ_BY_SKLEARN):
            vars(self).pop(name, None)
        self._check_covered()
        if issparse(X):
            raise Uncovered("the input is sparse")
        if isinstance(X, BaseEstimator | KDTree | BallTree):
            raise Uncovered("the input is another estimator or tree")
        metric = self._covered_metric()
        if metric is None or not (self.metric_params is None or self.metric_params == {}):
            raise Uncovered(f"the metric is {self.metric!r} with p={self.p!r} and {self.metric_params!r}")
        check_settings(
            self,
            n_neighbors=self.n_neighbors is None or is_count(self.n_neighbors),
            leaf_size=is_count(self.leaf_size),
            algorithm=self.algorithm in ALGORITHMS,
            p=self.p is None or (isinstance(self.p, Real) and float(self.p) > 0),
            n_jobs=is_n_jobs(self.n_jobs),
        )
        return metric

    def _covered_metric(self) -> str | None:
        if not isinstance(self.metric, str):
            return None
        if self.metric == "haversine":
            return None if self.algorithm == "kd_tree" else self.metric
        any_power = self.metric == "minkowski" and is_between(self.p, *POWERS)
        return metric_name(self.metric, self.p) or (self.metric if any_power else None)

    def _build(self, X: NDArray[Any], metric: str) -> Index:
        """Index the validated `X`."""
        if metric == "haversine" and X.shape[1] != 2:
            raise Uncovered(f"the metric is 'haversine', and the input has {X.shape[1]} dimensions")
        points, threads = np.ascontiguousarray(X, dtype=np.float64), thread_count(self.n_jobs)
        max_dims = _MAX_BRUTE_DIMS if self.algorithm == "brute" else MAX_DIMS
        try:
            index = build_index(points, metric, self.p, threads, max_dims=max_dims)
        except CoordinateRangeError as error:
            assert_all_finite(X, estimator_name=type(self).__name__, input_name="X")
            raise Uncovered(str(error)) from error
        if metric == "minkowski" and self.p < 1:
            self._unfitted_sklearn().fit(X[:1], [0])  # For its warning, or error, that this is no metric.
        self._index, self._input_dtype = index, X.dtype
        self._twins: list[Any] = []
        self.n_samples_fit_ = len(X)
        self.effective_metric_ = metric if self.metric == "minkowski" else self.metric
        self.effective_metric_params_ = {"p": self.p, "w": None} if metric == "minkowski" else {}
        return index

    def _threads_for(self, queries: NDArray[np.float64] | None) -> int:
        alone = self.n_jobs is None and queries is not None and len(queries) == 1
        return 1 if alone else thread_count(self.n_jobs)

    def _is_plain(self, X: Any) -> bool:
        """Whether `validate_data`, which takes far longer than one query, would pass `X` unchanged."""
        return (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.shape[1:] == (self.n_features_in_,)
            and len(X) > 0
            and "feature_names_in_" not in self.__dict__
        )

    def _checked_queries(self, X: Any) -> NDArray[np.float64] | None:
        if X is not None and not self._is_plain(X):
            if issparse(X):
                raise Uncovered("the query is sparse")
            X = validate_data(self, X, reset=False, ensure_all_finite=False)
        return None if X is None else np.ascontiguousarray(X, dtype=np.float64)

    def _checked_query(self, X: Any, n_neighbors: int | None) -> tuple[int, NDArray[np.float64] | None]:
        self._check_covered()
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if not is_count(k):
            raise Uncovered(f"n_neighbors is {k!r}")
        X = self._checked_queries(X)
        n = self.n_samples_fit_
        if k + (X is None) > n:
            raise ValueError(
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, but n_neighbors = {k}, "
                f"n_samples_fit = {n}, n_samples = {n if X is None else len(X)}"
            )
        return int(k), X
