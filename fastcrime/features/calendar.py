"""The parts of a date that repeat."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.errors import InputError
from fastcrime.features.frames import time_column
from fastcrime.features.stateless import Stateless

_FIELDS = {"hour": "hour", "weekday": "day_of_week", "day": "day", "month": "month"}
PARTS = tuple(_FIELDS)


class Calendar(Stateless):
    """Split the ``time`` column of a frame into calendar parts. It learns nothing.

    The minute is not offered: it shows how a report was written, not what happened.

    Parameters
    ----------
    parts : sequence of str
        Any of "hour" (0 to 23), "weekday" (0 is Monday), "day" (1 to 31) and "month" (1 to 12).
        An unknown time gives -1.

    Examples
    --------
    >>> Calendar().transform(pd.DataFrame({"time": pd.to_datetime(["2024-03-09 23:40", None])}))
       hour  weekday  day  month
    0    23        5    9      3
    1    -1       -1   -1     -1
    """

    def __init__(self, parts: Sequence[str] = PARTS) -> None:
        self.parts = parts

    def transform(self, X: Any) -> pd.DataFrame:
        """Give a column of small integers for each part."""
        if unknown := [part for part in self.parts if part not in PARTS]:
            raise InputError(f"`parts` must be among {', '.join(PARTS)}, not {unknown[0]!r}.")
        time = time_column(X)
        parts = {part: getattr(time.dt, _FIELDS[part]).fillna(-1).astype(np.int8) for part in self.parts}
        return pd.DataFrame(parts, index=time.index)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the output columns."""
        return np.array(self.parts, dtype=object)
