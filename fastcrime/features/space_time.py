"""Degrees and dates as metres, so that one distance can weigh both."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastcrime.errors import InputError
from fastcrime.features.frames import degrees_and_days
from fastcrime.geo import Projection


class SpaceTime(TransformerMixin, BaseEstimator):
    """Turn latitude, longitude and time into metres east, north and later.

    `X` is a frame with the columns ``latitude``, ``longitude`` and ``time``, such as ``Incidents.table``
    (its other columns are ignored), or an array of those three in that order. Time is a date or a number
    of days. A missing value gives NaN.

    Parameters
    ----------
    metres_per_day : float
        How far apart two incidents at one place and a day apart count as being. With 0, only place counts.

    Attributes
    ----------
    centre_ : ndarray of shape (2,)
        Longitude and latitude of the projection's centre.
    first_day_ : float
        The day at 0 metres: the earliest seen in `fit`. Dates are counted from 1970-01-01.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame(
    ...     {"latitude": 60.0, "longitude": [0.0, 0.01], "time": pd.to_datetime(["2024-01-01", "2024-01-04"])}
    ... )
    >>> abs(SpaceTime(metres_per_day=10).fit_transform(table)).round().tolist()
    [[0.0, 0.0, 0.0], [558.0, 0.0, 30.0]]
    """

    def __init__(self, metres_per_day: float = 10.0) -> None:
        self.metres_per_day = metres_per_day

    def fit(self, X: Any, y: Any = None) -> Self:
        """Centre the projection on these incidents, and note their first day."""
        self._check_scale()
        latitude, longitude, day = degrees_and_days(X)
        projection = Projection.around(longitude, latitude)
        self.centre_ = np.array([projection.longitude, projection.latitude])
        self.first_day_ = 0.0 if np.isnan(day).all() else float(np.floor(np.nanmin(day)))
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Give metres east, north and later, of shape (n, 3)."""
        check_is_fitted(self)
        self._check_scale()
        latitude, longitude, day = degrees_and_days(X)
        later = (day - self.first_day_) * self.metres_per_day if self.metres_per_day else np.zeros(len(day))
        return np.column_stack([Projection(*self.centre_.tolist()).to_metres(longitude, latitude), later])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns."""
        return np.array(["east_m", "north_m", "later_m"], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_scale(self) -> None:
        if not 0 <= self.metres_per_day < np.inf:
            raise InputError(f"`metres_per_day` must be 0 or a positive number, not {self.metres_per_day!r}.")
