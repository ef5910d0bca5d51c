"""Windows of time for testing on what came later, and a splitter over them for scikit-learn."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcrime.errors import InputError
from fastcrime.io.arguments import days_named

__all__ = ["RollingTimeSplit", "Window", "rolling_windows"]

Unit = Literal["day", "month"]

_UNITS = {"day": "datetime64[D]", "month": "datetime64[M]"}


@dataclass(frozen=True, order=True)
class Window:
    """The days from `start` up to, but not including, `stop`. Both are ``datetime64[D]``."""

    start: np.datetime64
    stop: np.datetime64

    @property
    def days(self) -> int:
        """Its length."""
        return int((self.stop - self.start).astype(np.int64))

    @property
    def last_day(self) -> np.datetime64:
        """The last day that it includes."""
        return self.stop - np.timedelta64(1, "D")

    def holds(self, times: ArrayLike) -> NDArray[np.bool_]:
        """Which of these ``datetime64`` times lie in the window. NaT does not."""
        times = np.asarray(times)
        return (times >= self.start) & (times < self.stop)


def rolling_windows(
    first_day: Any, last_day: Any, length: int, *, unit: Unit = "day", anchor: Any = None
) -> list[Window]:
    """List the whole windows that fit end to end from `first_day` to `last_day`, both included.

    Parameters
    ----------
    first_day, last_day : date
        A ``date``, ``Timestamp``, ``datetime64`` or ISO string.
    length : int
        Of a window, in units.
    unit : {"day", "month"}
        Months are calendar months.
    anchor : date, optional
        A day on which one window starts (with months: the month). By default the last window ends as
        late as it can. A part window at either end is left out.

    Examples
    --------
    >>> [str(window.start) for window in rolling_windows("2024-01-15", "2024-04-09", 1, unit="month")]
    ['2024-02-01', '2024-03-01']
    """
    if unit not in _UNITS:
        raise InputError(f"`unit` must be 'day' or 'month', not {unit!r}.")
    if not isinstance(length, Integral) or length < 1:
        raise InputError(f"`length` must be a whole number of {unit}s, 1 or more, not {length!r}.")

    def number(day: Any, parameter: str, later_by: int = 0) -> int:
        moved = np.datetime64(days_named(day, parameter)[0]) + np.timedelta64(later_by, "D")
        return int(moved.astype(_UNITS[unit]).astype(np.int64))

    first, stop = number(first_day, "first_day", -1) + 1, number(last_day, "last_day", 1)
    first += ((stop if anchor is None else number(anchor, "anchor")) - first) % length
    edges = np.arange(first, stop + 1, length).astype(_UNITS[unit]).astype("datetime64[D]")
    return [Window(*pair) for pair in pairwise(edges)]


@dataclass(frozen=True)
class RollingTimeSplit:
    """Test on successive windows of time, and train each time on all that came before.

    Unlike ``TimeSeriesSplit`` it cuts by date, so rows may be in any order and those of one day stay
    together. Times come from `groups`, or else from the column ``time`` of `X`. A row without a time is
    in neither part, and a window without rows is passed over.

    Parameters
    ----------
    n_splits : int or None, default 5
        The most windows: the latest, or the first from `test_from`. None is all.
    length : int, default 28
        Of a window, in units.
    unit : {"day", "month"}
    test_from : date, optional
        The start of the first window.
    gap_days : int, default 0
        Days left out before each window, as when records arrive late.

    Examples
    --------
    >>> times = np.array(["2024-01-03", "2024-01-01", "2024-01-02"], dtype="datetime64[D]")
    >>> for train, test in RollingTimeSplit(2, length=1).split(times, groups=times):
    ...     print(train, test)
    [1] [2]
    [1 2] [0]
    """

    n_splits: int | None = 5
    _: KW_ONLY
    length: int = 28
    unit: Unit = "day"
    test_from: Any = None
    gap_days: int = 0

    def __post_init__(self) -> None:
        if self.n_splits is not None and self.n_splits < 1:
            raise InputError(f"`n_splits` must be 1 or more, or None, not {self.n_splits!r}.")
        if self.gap_days < 0:
            raise InputError(f"`gap_days` must be 0 or more, not {self.gap_days!r}.")

    def get_metadata_routing(self) -> Any:
        """Ask scikit-learn for `groups`. A base class would do it, at the price of a second's import."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[NDArray, NDArray]]:
        """Yield the row numbers to train on and to test on, for each window."""
        days, gap = _days(X, groups), np.timedelta64(self.gap_days, "D")
        for window in self._windows(days):
            yield np.flatnonzero(days < window.start - gap), np.flatnonzero(window.holds(days))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Count the windows that these rows give."""
        return len(self._windows(_days(X, groups)))

    def _windows(self, days: NDArray[np.datetime64]) -> list[Window]:
        known = np.unique(days[~np.isnat(days)])
        first, last = known[0] + np.timedelta64(self.gap_days + 1, "D"), known[-1]
        months = known.astype("datetime64[M]")
        if self.unit == "month" and (known == months).all():  # Each date stands for its whole month.
            last = months[-1] + np.timedelta64(1, "M") - np.timedelta64(1, "D")
        anchor = None if self.test_from is None else days_named(self.test_from, "test_from")[0]
        windows = rolling_windows(first, last, self.length, unit=self.unit, anchor=anchor)
        windows = [window for window in windows if window.holds(known).any()]
        if self.test_from is None:
            windows = windows[-(self.n_splits or 0) :]
        else:
            start = np.datetime64(anchor).astype(_UNITS[self.unit])
            windows = [window for window in windows if window.start >= start][: self.n_splits]
        if not windows:
            since = "" if self.test_from is None else f" from {self.test_from}"
            raise InputError(
                f"The times run from {known[0]} to {known[-1]}, which leaves no whole window of "
                f"{self.length} {self.unit}s{since} with earlier rows to train on.",
                "too_little_history",
            )
        return windows


def _days(X: Any, groups: Any) -> NDArray[np.datetime64]:
    if groups is None and "time" not in getattr(X, "columns", ()):
        raise InputError("Give the times as `groups`, or in a column of X named 'time'.", "missing_column")
    times = np.asarray(X["time"] if groups is None else groups)
    if times.dtype.kind not in "MOU" or times.ndim != 1:
        raise InputError(f"Times must be one date for each row, not {times.dtype} of shape {times.shape}.")
    if X is not None and (rows := X.shape[0] if hasattr(X, "shape") else len(X)) != len(times):
        raise InputError(f"There are {len(times):,} times for {rows:,} rows.")
    days = times.astype("datetime64[D]")
    if np.isnat(days).all():
        raise InputError("No row has a time.", "no_rows")
    return days
