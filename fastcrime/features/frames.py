"""How transformers find their columns in `X`."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.errors import InputError

COLUMNS = ("latitude", "longitude", "time")
SPELLINGS = {
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "lng", "long"),
    "time": ("time", "date", "day"),
}


def named_column(X: Any, role: str) -> Any:
    """The column of a pandas or Polars frame that holds `role`, whatever its letter case; else None."""
    names = {str(name).strip().lower(): name for name in reversed(list(getattr(X, "columns", ())))}
    return next((X[names[spelling]] for spelling in SPELLINGS[role] if spelling in names), None)


def as_fitted(X: Any, names: Iterable[Hashable]) -> pd.DataFrame:
    """`X` as a frame, which must have the columns that `fit` saw."""
    table = pd.DataFrame(X)
    if absent := [name for name in names if name not in table]:
        raise InputError(f"`X` has no column {absent[0]!r}, which it had in fit.", "missing_column")
    return table


def time_column(X: Any) -> pd.Series:
    """The dates in the column ``time``."""
    column = named_column(X, "time")
    time = column if isinstance(column, pd.Series) else pd.Series(np.asarray(column).ravel())
    if time.dtype.kind != "M":
        raise InputError("`X` needs a column 'time' of dates, as read_incidents gives.", "missing_column")
    return time


def degrees_and_days(X: Any) -> tuple[NDArray[np.float64], ...]:
    """Latitude, longitude and days since 1970, from columns of those names or in that order."""
    columns = [named_column(X, role) for role in COLUMNS]
    missing = [role for role, column in zip(COLUMNS, columns, strict=True) if column is None]
    if missing and any(isinstance(name, str) for name in getattr(X, "columns", ())):
        raise InputError(f"`X` has no column {' or '.join(missing)}, which is needed.", "missing_column")
    if missing:
        if np.ndim(X) != 2 or np.shape(X)[1] != 3:
            raise InputError(f"`X` needs the three columns {', '.join(COLUMNS)}, not shape {np.shape(X)}.")
        columns = [column for _, column in pd.DataFrame(X).items()]
    latitude, longitude, time = columns
    return np.asarray(latitude, dtype=np.float64), np.asarray(longitude, dtype=np.float64), _days(time)


def _days(column: Any) -> NDArray[np.float64]:
    time = (column if isinstance(column, pd.Series) else pd.Series(np.asarray(column))).infer_objects()
    if pd.api.types.is_numeric_dtype(time):
        if np.isinf(days := time.to_numpy(np.float64, na_value=np.nan)).any():
            raise InputError("A time in `X` is infinity: give dates, or finite numbers of days.")
        return days
    try:
        dates = time if time.dtype.kind == "M" else pd.to_datetime(time, format="ISO8601")
    except ValueError:
        raise InputError(
            "A time in `X` is not a date such as 2024-03-09. read_incidents reads other spellings."
        ) from None
    return (dates.dt.tz_localize(None).to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D")
