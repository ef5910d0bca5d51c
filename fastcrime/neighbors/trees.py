"""The drop-ins for scikit-learn's `BallTree` and `KDTree`.

They derive from their namesakes, so that they pass for them, but never fill the inherited arrays: that would take
far longer than our own index does. Whatever is left to scikit-learn is done by a twin, built when first needed.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import cached_property, partial, wraps
from inspect import isdatadescriptor
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import DistanceMetric
from sklearn.neighbors import BallTree as SklearnBallTree
from sklearn.neighbors import KDTree as SklearnKDTree
from sklearn.utils import check_array

from fastcrime._engine.arguments import check_dims
from fastcrime._engine.drop_in import DropIn
from fastcrime._engine.fallback import Uncovered, is_count, log_route
from fastcrime._engine.index import build_index
from fastcrime._engine.partition import CoordinateRangeError
from fastcrime._engine.threads import thread_count
from fastcrime._engine.tree import METRICS

_METRIC_NAMES = {type(DistanceMetric.get_metric(name)): name for name in (*METRICS, "haversine")}


class _Tree(DropIn):
    """Goes before scikit-learn's class among the bases of a tree."""

    valid_metrics: list[str]

    def __init__(
        self,
        data: ArrayLike,
        leaf_size: int = 40,
        metric: Any = "minkowski",
        sample_weight: ArrayLike | None = None,
        **kwargs: Any,
    ) -> None:
        vars(self).pop("_twin", None)
        self._arguments = _as_rows(data), leaf_size, metric, sample_weight
        self._metric_params = kwargs
        self._start(DistanceMetric.get_metric(metric, **kwargs))
        if (
            self._search is None
            or sample_weight is not None
            or not (is_count(leaf_size) and leaf_size < 2**31)
        ):
            self._twin = self._sklearn_tree()  # Now, so that it raises what is to be raised.

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in dir(vars(cls).get("_namesake")):
            if name.startswith("_") or hasattr(_Tree, name):
                continue
            if callable(theirs := getattr(cls._namesake, name)):
                setattr(cls, name, _twins_method(theirs))
            elif isdatadescriptor(theirs):
                setattr(cls, name, _twins_attribute(name))

    @property
    def data(self) -> NDArray[np.float64]:
        """The rows that the tree was built from."""
        return self._arguments[0]

    def query(
        self,
        X: ArrayLike,
        k: int = 1,
        return_distance: bool = True,
        dualtree: bool = False,
        breadth_first: bool = False,
        sort_results: bool = True,
    ) -> Any:
        """Find the `k` nearest rows, ordered by distance and then by row number.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
        k : int
        return_distance : bool
        dualtree, breadth_first, sort_results : bool
            No effect on the kernels.

        Returns
        -------
        distances : ndarray of shape (n_queries, k)
            Only with `return_distance`.
        rows : ndarray of shape (n_queries, k)
        """
        try:
            queries, threads = self._covered(X)
            if not is_count(k) or k > len(self.data):
                raise Uncovered(f"k is {k!r}")
            found = self._search.nearest(int(k), queries, threads, distances=return_distance)
        except (Uncovered, CoordinateRangeError) as reason:
            log_route(self, "query", str(reason))
            return self._twin.query(X, k, return_distance, dualtree, breadth_first, sort_results)
        log_route(self, "query", None)
        return found if return_distance else found[1]

    def query_radius(
        self,
        X: ArrayLike,
        r: ArrayLike,
        return_distance: bool = False,
        count_only: bool = False,
        sort_results: bool = False,
    ) -> Any:
        """Find the rows within a distance `r`, the edge included.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
        r : float or array-like of shape (n_queries,)
        return_distance, count_only : bool
        sort_results : bool
            Order by distance and then by row number. It needs `return_distance`.

        Returns
        -------
        counts : ndarray of shape (n_queries,)
            With `count_only`, and then nothing else.
        rows : ndarray of shape (n_queries,), of arrays
        distances : ndarray of shape (n_queries,), of arrays
            Only with `return_distance`.
        """
        try:
            queries, threads = self._covered(X)
            radii = np.ascontiguousarray(r, np.float64)
            if radii.shape not in ((1,), (len(queries),)):
                raise Uncovered(f"r has the shape {radii.shape}")
            if count_only if return_distance else sort_results:
                raise Uncovered("the options contradict each other")
            search = self._search.by_radius
            if count_only:
                answer = search.count(queries, radii, threads)
            else:
                found = search.lists(queries, radii, threads, distances=return_distance, sort=sort_results)
                rows = found.split(found.rows)
                answer = (rows, found.split(found.distances)) if return_distance else rows
        except (Uncovered, CoordinateRangeError) as reason:
            log_route(self, "query_radius", str(reason))
            return self._twin.query_radius(X, r, return_distance, count_only, sort_results)
        log_route(self, "query_radius", None)
        return answer

    def __reduce__(self) -> tuple[Any, ...]:
        if type(self) is not self._drop_in:  # Its constructor may take anything.
            return self._namesake.__reduce__(self)
        return partial(self._drop_in, **self._metric_params), self._arguments

    def __getstate__(self) -> tuple[Any, ...]:
        return self._twin.__getstate__()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        twin = self._twin = self._namesake.__new__(self._namesake)
        twin.__setstate__(state)
        metric = next(part for part in state if isinstance(part, DistanceMetric))
        self._arguments, self._metric_params = (twin.get_arrays()[0], 40, metric, None), {}
        self._start(metric)

    def __copy__(self) -> Self:
        copy = type(self).__new__(type(self))
        vars(copy).update(vars(self))
        return copy

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        rebuild, arguments, *state = deepcopy(self.__reduce__(), memo)
        copy = rebuild(*arguments)
        if state:
            copy.__setstate__(*state)
        return copy

    @cached_property
    def _twin(self) -> Any:
        return self._sklearn_tree()

    def _sklearn_tree(self) -> Any:
        return self._namesake(*self._arguments, **self._metric_params)

    def _start(self, metric: DistanceMetric) -> None:
        """Index the rows, or note why the kernels cannot."""
        name = _METRIC_NAMES.get(type(metric))
        self._search: Any = None
        try:
            if name not in self.valid_metrics:
                raise Uncovered(f"the metric is {self._arguments[2]!r} with {self._metric_params!r}")
            check_dims(self.data.shape[1], name)
            self._search = build_index(self.data, name, 2, thread_count(None))
        except (Uncovered, CoordinateRangeError) as reason:
            self._reason = str(reason)

    def _covered(self, X: ArrayLike) -> tuple[NDArray[np.float64], int]:
        """Give the queries as the kernels take them, and the number of threads to use."""
        if self._search is None:
            raise Uncovered(self._reason)
        queries = _as_rows(X)
        if queries.shape[1] != self.data.shape[1]:
            raise Uncovered(f"the query has {queries.shape[1]} dimensions")
        return queries, 1 if len(queries) == 1 else thread_count(None)


def _as_rows(X: ArrayLike) -> NDArray[np.float64]:
    """Do as `check_array`, which takes longer than a query, but leave what is not finite to the kernels."""
    rows = np.asarray(X)
    if rows.ndim != 2 or not rows.size or rows.dtype.kind not in "biuf" or isinstance(X, np.matrix):
        rows = check_array(X, dtype=np.float64)
    rows = np.ascontiguousarray(rows, np.float64)
    return rows if rows.flags.aligned else rows.copy()


def _twins_method(theirs: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(theirs)
    def method(self: _Tree, *args: Any, **kwargs: Any) -> Any:
        log_route(self, theirs.__name__, "the kernels have only query and query_radius")
        return theirs(self._twin, *args, **kwargs)

    return method


def _twins_attribute(name: str) -> property:
    return property(lambda self: getattr(self._twin, name), lambda self, to: setattr(self._twin, name, to))


class BallTree(_Tree, SklearnBallTree):
    """A tree for neighbour queries, with the arguments and methods of scikit-learn's `BallTree`.

    `query` and `query_radius` run on fastcrime's kernels, on every core, for up to 15 dimensions under the
    Euclidean, Manhattan, Chebyshev or haversine metric. Other methods and metrics run on scikit-learn.

    Examples
    --------
    >>> stations = np.radians([[41.8781, -87.6298], [41.7508, -87.6441]])
    >>> radians, nearest = BallTree(stations, metric="haversine").query(np.radians([[41.76, -87.64]]))
    >>> nearest.item(), round(radians.item() * 6_371_000)
    (1, 1078)
    """

    _namesake = SklearnBallTree


class KDTree(_Tree, SklearnKDTree):
    """As `BallTree`, for scikit-learn's `KDTree`, which has no haversine metric.

    Examples
    --------
    >>> KDTree([[0, 0], [300, 400], [900, 0]]).query_radius([[0, 0]], 500, count_only=True).tolist()
    [2]
    """

    _namesake = SklearnKDTree
