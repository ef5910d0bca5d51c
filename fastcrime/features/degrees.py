"""The UK study's space: degrees and days, unscaled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcrime.features.frames import degrees_and_days
from fastcrime.features.stateless import Stateless


class DegreesAndDays(Stateless):
    """Give latitude, longitude and whole days since 1970 from what `SpaceTime` takes. It learns nothing.

    In this space one day is as far as 111 km, so a whole city is nearer than yesterday. Use it to
    reproduce the study, and `SpaceTime` to predict.

    Examples
    --------
    >>> DegreesAndDays().transform([[54.6, -5.9, "1970-01-03 18:00"]]).tolist()
    [[54.6, -5.9, 2.0]]
    """

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Give an array of shape (n, 3)."""
        latitude, longitude, day = degrees_and_days(X)
        return np.column_stack([latitude, longitude, np.floor(day)])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns."""
        return np.array(["latitude", "longitude", "day"], dtype=object)
