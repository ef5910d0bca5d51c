"""Whether it rained on the day of an incident."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from fastcrime.errors import InputError
from fastcrime.features.space_time import named_column


class Rain(TransformerMixin, BaseEstimator):
    """Turn the ``time`` column of a frame into 1 for a wet day, 0 for a dry one and -1 if unknown.

    It learns nothing. Melted snow counts as rain, as in NOAA's precipitation.

    Parameters
    ----------
    days : pandas.DataFrame
        ``precipitation_mm`` by date, such as ``read_weather(path).days``.
    above_mm : float
        A day is wet with more precipitation than this.

    Examples
    --------
    >>> days = pd.DataFrame({"precipitation_mm": [4.3, 0.0]}, pd.date_range("2024-03-09", periods=2))
    >>> incidents = pd.DataFrame({"time": pd.date_range("2024-03-09 23:40", periods=3)})
    >>> Rain(days).transform(incidents)["rain"].tolist()
    [1, 0, -1]
    """

    def __init__(self, days: pd.DataFrame, above_mm: float = 0.0) -> None:
        self.days = days
        self.above_mm = above_mm

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Do nothing: the weather is given."""
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """Give the column ``rain``."""
        time = np.asarray(named_column(X, "time"))
        if time.dtype.kind != "M":
            raise InputError("X needs a column 'time' of dates, as read_incidents gives.")
        mm = self.days["precipitation_mm"].reindex(pd.DatetimeIndex(time).normalize()).to_numpy()
        rain = np.where(np.isnan(mm), -1, mm > self.above_mm).astype(np.int8)
        return pd.DataFrame({"rain": rain}, index=getattr(X, "index", None))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output column."""
        return np.array(["rain"], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
