"""The drop-in for scikit-learn's `NearestNeighbors`."""

from math import inf
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.neighbors import NearestNeighbors as SklearnNearestNeighbors
from sklearn.utils.validation import validate_data

from fastcrime._engine.fallback import Uncovered, check_settings, is_between, log_route
from fastcrime.neighbors.base import TreeSearch


class NearestNeighbors(TreeSearch, SklearnNearestNeighbors):
    """Exact nearest neighbours, with the parameters and attributes of scikit-learn's class.

    Dense input of up to 15 dimensions, under the Manhattan, Euclidean or Chebyshev metric, runs on fastcrime's
    tree, whatever `algorithm` and `leaf_size` say. Tied neighbours come in row order, and ``n_jobs=None`` uses
    every core. Other input, and radius queries, run on scikit-learn.

    Examples
    --------
    >>> search = NearestNeighbors(n_neighbors=2, metric="manhattan").fit([[0, 0], [0, 0], [0, 0], [4, 1]])
    >>> search.kneighbors([[3, 1]])
    (array([[1., 4.]]), array([[3, 0]]))
    """

    _namesake = SklearnNearestNeighbors

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_neighbors=n_neighbors,
            radius=radius,
            algorithm=algorithm,
            leaf_size=leaf_size,
            metric=metric,
            p=p,
            metric_params=metric_params,
            n_jobs=n_jobs,
        )

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Index `X`, of shape (n_samples, n_features). `y` is ignored."""
        try:
            metric = self._start_fit(X)
            check_settings(self, radius=self.radius is None or is_between(self.radius, 0, inf))
            self._build(validate_data(self, X, ensure_all_finite=False), metric)
        except Uncovered as reason:
            log_route(self, "fit", str(reason))
            return super().fit(X)
        log_route(self, "fit", None)
        return self

    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Find the fitted rows within `radius` of each query, with scikit-learn's code."""
        if self._index is None:
            return super().radius_neighbors(X, radius, return_distance, sort_results)
        reason = Uncovered("the kernels have no radius query")
        return self._on_sklearn("radius_neighbors", reason, X, radius, return_distance, sort_results)
