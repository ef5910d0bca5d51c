"""A control for hotspot distance."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from fastcrime.features.hotspot_distance import HotspotDistance


class RandomPointDistance(TransformerMixin, BaseEstimator):
    """Give the metres to the nearest of as many random points as there are hotspots.

    The distance to any set of points tells a model something about place. What the hotspots gain beyond
    this control is what clustering is worth. The points are the places of incidents drawn at random from
    those in `fit`, whatever their class, so that none lies in a lake or outside the city.

    Parameters
    ----------
    hotspots : HotspotDistance, optional
        It decides how many points and columns there are, and what `X` may be.
    random_state : int, RandomState or None

    Attributes
    ----------
    points_ : HotspotDistance
        Fitted, with the random points as its ``centroids_``.

    Examples
    --------
    >>> metres = np.repeat([0.0, 1.0, 2.0, 1000.0, 1001.0], 3).reshape(-1, 1)
    >>> RandomPointDistance(HotspotDistance(min_cluster_size=3)).fit(metres).points_.centroids_.shape
    (2, 1)
    """

    def __init__(self, hotspots: HotspotDistance | None = None, *, random_state: Any = 0) -> None:
        self.hotspots = hotspots
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Count the hotspots of these incidents, and draw the points."""
        self.points_ = clone(self.hotspots or HotspotDistance()).fit(X, y)
        places = self.points_._metres(X, reset=False)
        places, wanted = places[~np.isnan(places.sum(axis=1))], len(self.points_.centroids_)
        drawn = check_random_state(self.random_state).choice(
            len(places), wanted, replace=wanted > len(places)
        )
        self.points_.centroids_ = places[drawn]
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Give the metres to the nearest point."""
        check_is_fitted(self)
        return self.points_.transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns."""
        check_is_fitted(self)
        names = self.points_.get_feature_names_out()
        return np.array([name.replace("hotspot", "random_point", 1) for name in names], dtype=object)
