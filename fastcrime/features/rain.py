"""Whether it rained on the day of an incident."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.features.frames import time_column
from fastcrime.features.stateless import Stateless


class Rain(Stateless):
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

    def transform(self, X: Any) -> pd.DataFrame:
        """Give the column ``rain``."""
        day = time_column(X).dt.tz_localize(None).dt.normalize()
        mm = self.days["precipitation_mm"].reindex(day).to_numpy()
        rain = np.where(np.isnan(mm), -1, mm > self.above_mm).astype(np.int8)
        return pd.DataFrame({"rain": rain}, index=getattr(X, "index", None))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output column."""
        return np.array(["rain"], dtype=object)
