"""The drop-in for scikit-learn's `KernelDensity`."""

from functools import cache
from inspect import signature
from math import inf, log
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.neighbors import KDTree
from sklearn.neighbors import KernelDensity as SklearnKernelDensity
from sklearn.utils.validation import validate_data

from fastcrime._engine.arguments import check_dims, covered_metric, covered_weights
from fastcrime._engine.arrays import Floats
from fastcrime._engine.drop_in import DropIn
from fastcrime._engine.fallback import Uncovered, check_settings, is_between, is_count, log_route
from fastcrime._engine.kernel_density import KERNELS, WeightedPoints, log_sums, weigh_points
from fastcrime._engine.partition import CoordinateRangeError
from fastcrime._engine.threads import thread_count

_SKLEARN_PARAMETERS = signature(SklearnKernelDensity).parameters
_EXACT_RTOL = 8e-10  # What `rtol=0` means. It leaves room for rounding under the 1e-9 that is promised.
_BANDWIDTHS = 1e-100, 1e100  # Their squares and inverses are far from overflow.


class KernelDensity(DropIn, SklearnKernelDensity):
    """Kernel density estimation, with the parameters and attributes of scikit-learn's class.

    Log densities are within 1e-9 of the plain sum over all rows, however far out the query is, unless `rtol` or
    `atol` allows more. Input of up to 15 dimensions, under the Euclidean, Manhattan, Chebyshev or haversine
    metric, runs on fastcrime's kernels; other input runs on scikit-learn.

    Parameters
    ----------
    n_jobs : int, optional
        Threads. The default is every usable core.

    Attributes
    ----------
    tree_ : sklearn.neighbors.KDTree or BallTree
        Built when it is first read: the kernels have a tree of their own.

    Examples
    --------
    >>> model = KernelDensity(bandwidth=300).fit([[0, 0], [0, 0], [400, 300]])
    >>> model.score_samples([[0, 0], [30_000, 0]]).round(2).tolist()
    [-13.53, -4882.4]
    """

    _namesake = SklearnKernelDensity
    _built_from_rows = ("_index", "_rows", "_trees")
    _index: WeightedPoints | None = None  # None before a fit, or if scikit-learn did the fitting.

    def __init__(
        self,
        *,
        bandwidth: float | str = 1.0,
        algorithm: str = "auto",
        kernel: str = "gaussian",
        metric: str = "euclidean",
        atol: float = 0,
        rtol: float = 0,
        breadth_first: bool = True,
        leaf_size: int = 40,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        given = locals()
        super().__init__(**{name: given[name] for name in _SKLEARN_PARAMETERS if name in given})
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to `X`, of shape (n_samples, n_features), with optional weights of at least 0."""
        try:
            self._check_scoring_covered()
            metric = self._covered_metric()
            rows = validate_data(self, X, order="C", dtype=np.float64, copy=True)
            n, n_dims = rows.shape
            check_dims(n_dims, metric)
            weights = None if sample_weight is None else _covered_weights(sample_weight, n)
            index = weigh_points(rows, weights, metric, thread_count(self.n_jobs))
        except (Uncovered, CoordinateRangeError) as reason:
            log_route(self, "fit", str(reason))
        else:
            effective_n = {"scott": n, "silverman": n * (n_dims + 2) / 4}.get(self.bandwidth)
            self.bandwidth_ = effective_n ** (-1 / (n_dims + 4)) if effective_n else self.bandwidth
            self._index, self._rows = index, (rows, None, weights)
            self._trees: dict[str, Any] = {}
            self.__dict__.pop("tree_", None)
            log_route(self, "fit", None)
            return self
        return super().fit(X, y, sample_weight)

    def score_samples(self, X: ArrayLike) -> Floats:
        """Give the logarithm of the density at each row of `X`: -inf beyond the edge of every kernel."""
        if self._index is not None:
            try:
                self._check_scoring_covered()
                check_settings(self, bandwidth_=is_between(self.bandwidth_, *_BANDWIDTHS))
                queries = validate_data(self, X, order="C", dtype=np.float64, reset=False)
                found = self._log_densities(self._index, queries, float(self.bandwidth_))
            except (Uncovered, CoordinateRangeError) as reason:
                log_route(self, "score_samples", str(reason))
            else:
                log_route(self, "score_samples", None)
                return found
        return super().score_samples(X)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Floats:
        """Draw rows from the density: those that scikit-learn draws. Only for the Gaussian and tophat kernels."""
        if self._index is None:
            return super().sample(n_samples, random_state)
        if "one leaf" not in self._trees:  # Drawing reads only the tree's rows, and this needs no sorting.
            rows, _, weights = self._rows
            self._trees["one leaf"] = KDTree(rows, leaf_size=len(rows), sample_weight=weights)
        plain = self._unfitted_sklearn()
        plain.tree_, plain.bandwidth_ = self._trees["one leaf"], self.bandwidth_
        return plain.sample(n_samples, random_state)

    def __getattr__(self, name: str) -> Any:
        if name != "tree_" or self._index is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if "whole" not in self._trees:
            self._trees["whole"] = self._refit_on_sklearn().tree_
        return self._trees["whole"]

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "tree_":  # scikit-learn's `fit`, or the user, has replaced the model.
            for built in self._built_from_rows:
                self.__dict__.pop(built, None)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_trees": {}} if self._index is not None else dict(vars(self))

    def _fitted_rows(self) -> tuple[Any, ...]:
        return () if self._index is None else self._rows

    def _unfitted_sklearn(self) -> Any:
        return SklearnKernelDensity(**{name: getattr(self, name) for name in _SKLEARN_PARAMETERS})

    def _refit_on_sklearn(self) -> Any:
        plain = self._unfitted_sklearn().fit(*self._rows)
        vars(plain).update({name: value for name, value in vars(self).items() if name.endswith("_")})
        return plain

    def _check_scoring_covered(self) -> None:
        self._check_covered()
        check_settings(
            self,
            kernel=isinstance(self.kernel, str) and self.kernel in KERNELS,
            atol=is_between(self.atol, 0, inf),
            rtol=is_between(self.rtol, 0, inf),
            breadth_first=isinstance(self.breadth_first, bool | np.bool_),
        )

    def _covered_metric(self) -> str:
        options = {} if self.metric_params is None else self.metric_params
        known = {"p"} if self.metric == "minkowski" else set()
        check_settings(self, metric_params=isinstance(options, dict) and options.keys() <= known)
        rule = isinstance(self.bandwidth, str) and self.bandwidth in ("scott", "silverman")
        check_settings(
            self,
            bandwidth=rule or is_between(self.bandwidth, *_BANDWIDTHS),
            algorithm=self.algorithm in ("auto", "kd_tree", "ball_tree"),
            leaf_size=is_count(self.leaf_size),
        )
        return covered_metric(self.metric, options.get("p", 2), self.algorithm)

    def _log_densities(self, index: WeightedPoints, queries: Floats, bandwidth: float) -> Floats:
        n_dims = queries.shape[1]
        log_peak = _log_peak(self.kernel, n_dims) - n_dims * log(bandwidth)
        return log_peak + log_sums(
            index,
            queries,
            self.kernel,
            bandwidth,
            thread_count(self.n_jobs),
            rtol=float(self.rtol) or _EXACT_RTOL,
            log_atol=log(self.atol) - log_peak if self.atol and np.isfinite(log_peak) else -inf,
        )


@cache
def _log_peak(kernel: str, n_dims: int) -> float:
    """The log density at the centre of a kernel of bandwidth 1. It is asked for, so that it is always the same."""
    centre = np.zeros((1, n_dims))
    return float(SklearnKernelDensity(kernel=kernel).fit(centre).score_samples(centre)[0])


def _covered_weights(sample_weight: Any, n_rows: int) -> Floats:
    weights = covered_weights(sample_weight, n_rows, dtype=np.float64, order="C", copy=True)
    if not 0 <= weights.min() <= weights.max() < inf:
        raise Uncovered("a sample_weight is negative or not finite")
    return weights
