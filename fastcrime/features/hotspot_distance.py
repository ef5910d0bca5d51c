"""Metres to the nearest hotspot."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from fastcrime._engine.arrays import Floats
from fastcrime.cluster import HDBSCAN
from fastcrime.errors import InputError
from fastcrime.features.frames import named_column
from fastcrime.geo import Projection, placeholders
from fastcrime.neighbors import nearest_centroid

FLOOR_M = 50.0  # A convention: about half a city block.
MAX_MIN_SAMPLES = 25  # A convention, which keeps HDBSCAN's neighbour search short.


@dataclass(eq=False, repr=False)
class HotspotDistance(TransformerMixin, BaseEstimator):
    """Cluster incidents in `fit`; give the metres to the nearest cluster's centroid in `transform`.

    `X` is a frame with the columns ``latitude`` and ``longitude``, such as ``Incidents.table`` (its other
    columns are ignored), or an array of metres. A row without a place is left out of `fit` and gives NaN.
    So that every row has a distance, a class in which no cluster is found has one centroid: its median.

    Parameters
    ----------
    clusterer : estimator, optional
        Anything with ``fit_predict``, which is given metres; negative labels are noise. By default
        `fastcrime.cluster.HDBSCAN` with leaf selection, which gives every peak of the density a cluster.
    per_class : bool
        Cluster each class of `y` apart, and give a column for each.
    min_cluster_size : int, optional
        By default a fifth of the square root of the rows, and at least 5.
    floor_m : float
        Shorter distances count as this, so that repeated addresses do not each become a hotspot.
    max_samples : int, optional
        Cluster at most this many rows (of each class), evenly spread. For slow clusterers.
    coordinates : {"auto", "metres", "degrees"}
        What an array holds; degrees are latitude, then longitude. "auto" takes metres, but refuses an
        array that looks like degrees.
    n_jobs : int, optional

    Attributes
    ----------
    centroids_ : ndarray of shape (m, d)
        In metres. Each is the mean of its cluster, weighted by membership if the clusterer gives that.
    centroid_column_ : ndarray of shape (m,)
        The output column that each centroid belongs to.
    centre_ : ndarray of shape (2,) or (0,)
        Longitude and latitude of the projection's centre; empty if `X` was in metres.
    placeholders_ : ndarray of shape (p, d)
        Points, in metres, left out because they probably stand for "place unknown".
    classes_ : ndarray
        With `per_class`, the class of each column.

    Examples
    --------
    >>> metres = np.repeat([0.0, 1.0, 2.0, 1000.0, 1001.0], 3).reshape(-1, 1)
    >>> hotspots = HotspotDistance(min_cluster_size=3).fit(metres)
    >>> len(hotspots.centroids_), hotspots.transform([[101.0]]).round().tolist()
    (2, [[100.0]])
    """

    clusterer: Any = None
    _: KW_ONLY
    per_class: bool = False
    min_cluster_size: int | None = None
    floor_m: float = FLOOR_M
    max_samples: int | None = None
    coordinates: str = "auto"
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the hotspots of these incidents. `y`, their classes, is needed only with `per_class`."""
        self._check_settings()
        points = self._metres(X, reset=True)
        usable = ~np.isnan(points.sum(axis=1))
        if not usable.any():
            raise InputError("No row of `X` has a place, so there are no hotspots to find.", "no_rows")
        placeholder = placeholders(points)
        self.placeholders_ = np.unique(points[placeholder], axis=0)
        usable &= ~placeholder
        groups = [usable]
        if self.per_class:
            if y is None:
                raise InputError("`per_class` requires y to be passed, but the target y is None.")
            y = column_or_1d(y)
            check_consistent_length(points, y)
            codes, classes = pd.factorize(y, sort=True)
            if len(classes) == 0:
                raise InputError("`y` holds no class: every value is missing.")
            self.classes_ = np.array(classes.tolist())
            groups = [usable & (codes == code) for code in range(len(self.classes_))]
        # A class that is never located takes the middle of all rows.
        found = [
            self._centroids(points[rows]) if rows.any() else np.median(points[usable], axis=0, keepdims=True)
            for rows in groups
        ]
        self.centroids_ = np.concatenate(found)
        self.centroid_column_ = np.repeat(np.arange(len(found)), [len(centres) for centres in found])
        return self

    def transform(self, X: Any) -> Floats:
        """Give the metres to the nearest centroid: one column, or one for each class."""
        check_is_fitted(self)
        points = self._metres(X, reset=False)
        located = ~np.isnan(points @ np.ones(points.shape[1]))
        distances = np.full((self.centroid_column_[-1] + 1, len(points)), np.nan)
        if located.any():
            points = points if located.all() else points.compress(located, axis=0)
            for column, distance in enumerate(distances):
                centres = self.centroids_[self.centroid_column_ == column]
                distance[located] = nearest_centroid(points, centres, n_jobs=self.n_jobs)[0]
        return distances.T

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns."""
        check_is_fitted(self)
        suffixes = [f"_{name}" for name in self.classes_] if self.per_class else [""]
        return np.array([f"hotspot_distance_m{suffix}" for suffix in suffixes], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = bool(self.per_class)
        return tags

    def _check_settings(self) -> None:
        if self.coordinates not in ("auto", "metres", "degrees"):
            raise InputError(f"`coordinates` is 'auto', 'metres' or 'degrees', not {self.coordinates!r}.")
        if not 0 <= self.floor_m < np.inf:
            raise InputError(f"`floor_m` must be 0 or a positive number of metres, not {self.floor_m!r}.")
        for name in ("min_cluster_size", "max_samples"):
            if (value := getattr(self, name)) is not None and value < 2:
                raise InputError(f"`{name}` must be None or at least 2, not {value!r}.")

    def _metres(self, X: Any, *, reset: bool) -> Floats:
        latitude, longitude = named_column(X, "latitude"), named_column(X, "longitude")
        named = latitude is not None and longitude is not None
        in_degrees = named or self.coordinates == "degrees"
        if not reset and in_degrees != bool(len(self.centre_)):
            fitted_on = "metres" if in_degrees else "the columns latitude and longitude"
            raise InputError(f"This HotspotDistance was fitted on {fitted_on}, so `X` must hold the same.")
        if not named:
            X = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
            if not in_degrees:
                if reset and self.coordinates == "auto":
                    _refuse_degrees(X)
                self.centre_: Floats = np.empty(0) if reset else self.centre_
                return X
            if X.shape[1] != 2:
                raise InputError(f"`X` must have two columns, latitude and longitude, not {X.shape[1]}.")
            latitude, longitude = X.T
        if reset:
            projection = Projection.around(longitude, latitude)
            self.centre_ = np.array([projection.longitude, projection.latitude])
        return Projection(*self.centre_.tolist()).to_metres(longitude, latitude)

    def _centroids(self, points: Floats) -> Floats:
        if self.max_samples is not None and len(points) > self.max_samples:
            points = points[np.linspace(0, len(points) - 1, self.max_samples).astype(np.intp)]
        size = self.min_cluster_size or default_cluster_size(len(points))
        middle = np.median(points, axis=0, keepdims=True)
        if self.clusterer is None:
            if len(points) < 2 * size:
                return middle
            # The usual selection, by excess of mass, takes a whole built-up area as one cluster.
            clusterer = hotspot_clusterer(size, self.floor_m, self.n_jobs)
            clusterer.set_params(cluster_selection_method="leaf")
        else:
            clusterer = clone(self.clusterer, safe=False)
        labels = np.asarray(clusterer.fit_predict(points))
        weights = np.where(labels >= 0, getattr(clusterer, "probabilities_", 1.0), 0.0)
        labels = labels.clip(0)
        totals = np.bincount(labels, weights)
        sums = np.column_stack([np.bincount(labels, weights * axis) for axis in points.T])
        return sums[totals > 0] / totals[totals > 0, np.newaxis] if totals.any() else middle


def default_cluster_size(rows: int) -> int:
    """The fewest incidents that make a hotspot, among this many. The formula is a convention."""
    return max(5, round(rows**0.5 / 5))


def hotspot_clusterer(min_cluster_size: int, floor_m: float = FLOOR_M, n_jobs: int | None = None) -> HDBSCAN:
    """HDBSCAN as set for incidents in metres."""
    samples = min(min_cluster_size, MAX_MIN_SAMPLES)
    return HDBSCAN(min_cluster_size, samples, min_distance=floor_m, n_jobs=n_jobs, copy=True)


def _refuse_degrees(X: Floats) -> None:
    if X.shape[1] != 2 or np.isnan(X).all(axis=0).any():
        return
    low, middle, high = np.nanquantile(X[:: 1 + len(X) // 1000], [0.1, 0.5, 0.9], axis=0)
    nearer, farther = np.sort(np.abs(middle))
    if nearer <= 90 and 10 < farther <= 180 and (high - low).max() < 5:
        raise InputError(
            "X looks like degrees, not metres. Pass a frame with the columns latitude and longitude, or "
            "set `coordinates='degrees'` (latitude first) or `coordinates='metres'`."
        )
