"""The drop-ins for scikit-learn's `DBSCAN` and `dbscan`."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.cluster import DBSCAN as SklearnDBSCAN
from sklearn.cluster import dbscan as sklearn_dbscan
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import validate_data

from fastcrime._engine.arguments import check_dims, covered_metric, covered_weights, is_n_jobs
from fastcrime._engine.dbscan import cluster
from fastcrime._engine.drop_in import DropIn
from fastcrime._engine.drop_in_function import DropInFunction
from fastcrime._engine.fallback import (
    Uncovered,
    check_settings,
    is_array_like,
    is_between,
    is_count,
    log_call,
    log_route,
)
from fastcrime._engine.partition import CoordinateRangeError
from fastcrime._engine.threads import thread_count
from fastcrime._engine.tree import ALGORITHMS

_MAX_BRUTE_ROWS = 11  # Up to this many rows, scikit-learn's "auto" is brute force.
_MAX_WEIGHT = 1e25  # So that no sum overflows, even in float32.
_MAX_LISTED_ROWS = 1 << 24  # That scikit-learn is asked to list at once: 128 MB.


class DBSCAN(DropIn, SklearnDBSCAN):
    """Density-based clustering, with the parameters, attributes and labels of scikit-learn's class.

    Dense input of up to 15 dimensions, under the Euclidean, Manhattan, Chebyshev or haversine metric, runs on
    fastcrime's kernels, in memory linear in the rows whatever `eps` is; other input runs on scikit-learn.
    ``n_jobs=None`` uses every core.

    Examples
    --------
    >>> metres = [[0], [40], [80], [80], [500], [900], [900], [950]]
    >>> DBSCAN(eps=50, min_samples=3, metric="manhattan").fit_predict(metres).tolist()
    [0, 0, 0, 0, -1, 1, 1, 1]
    """

    _namesake = SklearnDBSCAN

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            eps=eps,
            min_samples=min_samples,
            metric=metric,
            metric_params=metric_params,
            algorithm=algorithm,
            leaf_size=leaf_size,
            p=p,
            n_jobs=n_jobs,
        )

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster `X`, of shape (n_samples, n_features). A row counts `sample_weight` times towards `min_samples`."""
        try:
            self._fit_on_kernels(X, sample_weight)
        except (Uncovered, CoordinateRangeError) as reason:
            log_route(self, "fit", str(reason))
            return super().fit(X, y, sample_weight)
        log_route(self, "fit", None)
        return self

    def _fit_on_kernels(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        self._check_covered()
        metric = self._covered_metric()
        rows = self._covered_rows(X, metric)
        weights = None if sample_weight is None else _covered_weights(sample_weight, len(rows))
        is_core, self.labels_ = cluster(
            np.require(rows, np.float64, ["C", "A"]),
            metric,
            float(self.eps),
            float(self.min_samples),
            weights,
            thread_count(self.n_jobs),
            partial(self._are_core_in_sklearn, rows, weights),
        )
        cores = self.core_sample_indices_ = np.flatnonzero(is_core)
        self.components_ = rows.take(cores, axis=0) if len(cores) else np.empty((0, rows.shape[1]))

    def _covered_metric(self) -> str:
        check_settings(
            self,
            metric_params=self.metric_params in (None, {}),
            eps=is_between(self.eps, 0, np.inf) and self.eps > 0,
            min_samples=is_count(self.min_samples) and self.min_samples < 2**53,
            algorithm=self.algorithm in ALGORITHMS,
            leaf_size=is_count(self.leaf_size),
            p=self.p is None or (is_between(self.p, 0, np.inf) and self.p > 0),
            n_jobs=is_n_jobs(self.n_jobs),
        )
        return covered_metric(self.metric, self.p, self.algorithm)

    def _covered_rows(self, X: ArrayLike, metric: str) -> NDArray[Any]:
        rows = validate_data(self, X, accept_sparse="csr")
        if issparse(rows):
            raise Uncovered("the input is sparse")
        n, n_dims = rows.shape
        check_dims(n_dims, metric)
        by_brute_force = self.algorithm == "brute" or (self.algorithm == "auto" and n <= _MAX_BRUTE_ROWS)
        wraps_around = metric == "haversine" and self.eps > np.pi
        if by_brute_force and (metric == "euclidean" or rows.dtype == np.float32 or wraps_around):
            raise Uncovered(
                "its brute force, asked for or used on under 12 rows, has its own rounding at eps"
            )
        return rows

    def _are_core_in_sklearn(
        self, rows: NDArray[Any], weights: Any, unsure: NDArray[np.int64]
    ) -> NDArray[np.bool_]:
        """Sum the weights around a few rows in the order of scikit-learn's tree, and so with its rounding."""
        search = NearestNeighbors(
            radius=self.eps, algorithm=self.algorithm, leaf_size=self.leaf_size, metric=self.metric, p=self.p
        ).fit(rows)
        chunk = max(1, _MAX_LISTED_ROWS // len(rows))
        sums = [
            weights[near].sum()
            for start in range(0, len(unsure), chunk)
            for near in search.radius_neighbors(rows[unsure[start : start + chunk]], return_distance=False)
        ]
        return np.array(sums) >= self.min_samples


@DropInFunction
def dbscan(
    X: ArrayLike,
    eps: float = 0.5,
    *,
    min_samples: int = 5,
    metric: Any = "minkowski",
    metric_params: dict[str, Any] | None = None,
    algorithm: str = "auto",
    leaf_size: int = 30,
    p: float | None = 2,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
    **unknown: Any,
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Give the core rows and the labels of `DBSCAN`, as scikit-learn's function does.

    Examples
    --------
    >>> core_rows, labels = dbscan([[0], [40], [80], [500]], 50, min_samples=3, p=1)
    >>> core_rows.tolist(), labels.tolist()
    ([1], [0, 0, 0, -1])
    """
    settings: dict[str, Any] = {
        "min_samples": min_samples,
        "metric": metric,
        "metric_params": metric_params,
        "algorithm": algorithm,
        "leaf_size": leaf_size,
        "p": p,
        "n_jobs": n_jobs,
    }
    model = DBSCAN(eps, **settings)
    try:
        if unknown:
            raise Uncovered(f"fastcrime does not know the parameter {min(unknown)}")
        if not is_array_like(X) or not (sample_weight is None or is_array_like(sample_weight)):
            raise Uncovered("the input is no array")
        model._fit_on_kernels(X, sample_weight)
    except (Uncovered, CoordinateRangeError) as reason:
        log_call("dbscan", str(reason))
        return sklearn_dbscan(X, eps, sample_weight=sample_weight, **settings, **unknown)
    log_call("dbscan", None)
    return model.core_sample_indices_, model.labels_


def _covered_weights(sample_weight: Any, n_rows: int) -> NDArray[np.floating]:
    weights = covered_weights(sample_weight, n_rows, dtype=[np.float64, np.float32])
    if not (largest := float(np.abs(weights).max())) < _MAX_WEIGHT:
        raise Uncovered(f"the largest sample_weight is {largest}")
    return weights
