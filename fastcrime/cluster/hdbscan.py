"""The drop-in for scikit-learn's `HDBSCAN`."""

from dataclasses import replace
from inspect import signature
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array, issparse
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import HDBSCAN as SklearnHDBSCAN
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcrime._engine import hierarchy
from fastcrime._engine.arguments import covered_metric, is_n_jobs
from fastcrime._engine.drop_in import DropIn
from fastcrime._engine.fallback import Uncovered, check_settings, is_between, is_count, log_route
from fastcrime._engine.partition import CoordinateRangeError
from fastcrime._engine.spanning import SpanningTree, spanning_tree
from fastcrime._engine.threads import side_by_side, thread_count
from fastcrime._engine.tree import ALGORITHMS
from fastcrime.cluster.centers import centroids, medoids
from fastcrime.errors import InputError

NOISE, INFINITE, MISSING = -1, -2, -3

_Finite = slice | NDArray[np.bool_]  # The rows without NaN or infinity; a slice if that is all.

_PARALLEL_ROWS = 10_000  # A convention.
_SKLEARN_PARAMETERS = signature(SklearnHDBSCAN).parameters
_DEFAULT_COPY = _SKLEARN_PARAMETERS["copy"].default  # It differs between scikit-learn's releases.


class HDBSCAN(DropIn, SklearnHDBSCAN):
    """Hierarchical density-based clustering, with the parameters and attributes of scikit-learn's class.

    Dense input of up to 15 dimensions, under the Euclidean, Manhattan, Chebyshev or haversine metric, runs on
    fastcrime's kernels in memory linear in the rows; other input runs on scikit-learn. The partition does not
    depend on the order of the rows. Clusters are numbered by their first row. ``n_jobs=None`` uses every core.

    Parameters
    ----------
    min_distance : float
        Distances below this count as this, so that rows repeated at one address are not infinitely dense.

    Attributes
    ----------
    core_distances_ : ndarray of shape (n_samples,)
        The distance to each row's `min_samples`-th nearest, itself included; NaN for a row that is not finite.
    spanning_tree_ : ndarray of shape (n_finite_samples - 1, 3)
        Two rows and their mutual reachability distance, for each edge of a minimum spanning tree.

    Examples
    --------
    >>> metres = [[0], [1], [2], [6], [7], [8], [100], [101], [102]]
    >>> HDBSCAN(min_cluster_size=3).fit_predict(metres).tolist()
    [0, 0, 0, 1, 1, 1, 2, 2, 2]
    >>> HDBSCAN(min_cluster_size=3, min_distance=10).fit_predict(metres).tolist()
    [0, 0, 0, 0, 0, 0, 1, 1, 1]
    """

    _namesake = SklearnHDBSCAN
    _sklearn_serves: ClassVar = {"min_distance": (0.0,)}

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool | str = _DEFAULT_COPY,
        *,
        min_distance: float = 0.0,
    ) -> None:
        arguments = locals()
        super().__init__(**{name: arguments[name] for name in _SKLEARN_PARAMETERS if name in arguments})
        self.min_distance = min_distance

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Cluster `X`, of shape (n_samples, n_features). A row with NaN gets the label -3, one with infinity -2."""
        if not is_between(self.min_distance, 0, np.inf):
            raise InputError(f"`min_distance` must be a number of at least 0, not {self.min_distance!r}.")
        for name in ("core_distances_", "spanning_tree_", "centroids_", "medoids_"):
            self.__dict__.pop(name, None)
        try:
            self._check_covered()
            metric = self._covered_metric()
            if issparse(X):
                raise Uncovered("the input is sparse")
            points = validate_data(self, X, ensure_all_finite=False, dtype=np.float64, order="C")
            finite = slice(None) if np.isfinite(points).all() else np.isfinite(points).all(axis=1)
            tree = self._span(points[finite], metric)
        except (Uncovered, CoordinateRangeError) as reason:
            self._check_sklearn_serves(reason)
            log_route(self, "fit", str(reason))
            return super().fit(X)

        # Neither task can use a second thread, so they run side by side.
        side_by_side(
            lambda: self._store_clusters(points, finite, tree, metric),
            lambda: self._store_tree(finite, tree),
            self.n_jobs if len(points) > _PARALLEL_ROWS else 1,
        )
        log_route(self, "fit", None)
        return self

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> NDArray[np.intp]:
        """Label the rows as DBSCAN would at the radius `cut_distance`, without border points."""
        check_is_fitted(self)
        if not hasattr(self, "spanning_tree_"):
            return super().dbscan_clustering(cut_distance, min_cluster_size)
        n = len(self.labels_)
        ends = self.spanning_tree_[self.spanning_tree_[:, 2] < cut_distance, :2].astype(np.intp)
        _, group = connected_components(coo_array((np.ones(len(ends)), ends.T), shape=(n, n)), directed=False)
        group[(np.bincount(group)[group] < min_cluster_size) | (self.labels_ < NOISE)] = NOISE
        return np.where(self.labels_ < NOISE, self.labels_, _numbered(group, np.arange(n)))

    def _covered_metric(self) -> str:
        metric = covered_metric(self.metric, 2, self.algorithm)
        check_settings(
            self,
            metric_params=self.metric_params in (None, {}),
            min_cluster_size=is_count(self.min_cluster_size, 2),
            min_samples=self.min_samples is None or is_count(self.min_samples),
            cluster_selection_epsilon=is_between(self.cluster_selection_epsilon, 0, np.inf),
            max_cluster_size=self.max_cluster_size is None or is_count(self.max_cluster_size),
            # scikit-learn's brute force scales core distances by alpha too, and chords do not scale as arcs do.
            alpha=is_between(self.alpha, 1e-3, 1e3)
            and (self.alpha == 1 or (metric != "haversine" and self.algorithm != "brute")),
            algorithm=self.algorithm in ALGORITHMS,
            leaf_size=is_count(self.leaf_size),
            n_jobs=is_n_jobs(self.n_jobs),
            cluster_selection_method=self.cluster_selection_method in ("eom", "leaf"),
            allow_single_cluster=isinstance(self.allow_single_cluster, bool | np.bool_),
            store_centers=self.store_centers in (None, "centroid", "medoid", "both"),
            copy=isinstance(self.copy, bool | np.bool_) or self.copy == _DEFAULT_COPY,
        )
        return metric

    def _span(self, points: NDArray[np.float64], metric: str) -> SpanningTree:
        n = len(points)
        min_samples = int(self.min_samples or self.min_cluster_size)
        if n == 1:
            raise ValueError("n_samples=1 while HDBSCAN requires more than one sample")
        if min_samples > n:
            raise ValueError(f"min_samples ({min_samples}) must be at most the number of samples in X ({n})")
        tree = spanning_tree(points, metric, min_samples, float(self.alpha), thread_count(self.n_jobs))
        if not self.min_distance:
            return tree
        core, lengths = np.maximum(tree.core, self.min_distance), np.maximum(tree.lengths, self.min_distance)
        return replace(tree, core=core, lengths=lengths)

    def _label(self, tree: SpanningTree) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        clusters = hierarchy.condense(tree, int(self.min_cluster_size))
        epsilon = self.cluster_selection_epsilon
        chosen, _ = hierarchy.choose(
            clusters, self.cluster_selection_method, self.max_cluster_size, epsilon, self.allow_single_cluster
        )
        cluster, strength = hierarchy.memberships(clusters, chosen, epsilon)
        return _numbered(cluster, tree.first_row), strength

    def _store_clusters(
        self, points: NDArray[np.float64], finite: _Finite, tree: SpanningTree, metric: str
    ) -> None:
        labels, strength = self._label(tree)
        self.labels_ = _by_row(labels, tree, finite, INFINITE)
        self.probabilities_ = _by_row(strength, tree, finite, 0)
        if not isinstance(finite, slice):
            missing = np.isnan(points).any(axis=1)
            self.labels_[missing], self.probabilities_[missing] = MISSING, np.nan
        if self.store_centers:
            distinct = points[finite][tree.first_row], labels, strength * tree.weight
            if self.store_centers != "medoid":
                self.centroids_ = centroids(*distinct)
            if self.store_centers != "centroid":
                self.medoids_ = medoids(*distinct, metric)

    def _store_tree(self, finite: _Finite, tree: SpanningTree) -> None:
        self.core_distances_ = _by_row(tree.core, tree, finite, np.nan)
        self.spanning_tree_ = tree.edges_of_rows()
        if not isinstance(finite, slice):
            self.spanning_tree_[:, :2] = np.flatnonzero(finite)[self.spanning_tree_[:, :2].astype(np.intp)]


def _by_row(values: NDArray[Any], tree: SpanningTree, finite: _Finite, otherwise: float) -> NDArray[Any]:
    """Give each finite row the value of its distinct point."""
    if isinstance(finite, slice):
        return values.take(tree.point_of)
    rows = np.full(len(finite), otherwise, values.dtype)
    rows[finite] = values.take(tree.point_of)
    return rows


def _numbered(groups: NDArray[Any], rows: NDArray[Any]) -> NDArray[np.intp]:
    """Number the groups from 0 in the order of their lowest row. Noise stays noise."""
    unseen = np.iinfo(np.int64).max
    lowest = np.full(groups.max() + 2, unseen)
    np.minimum.at(lowest, groups, rows)
    lowest[NOISE] = unseen
    numbers = np.where(lowest < unseen, lowest.argsort().argsort(), NOISE)
    return numbers[groups]
