"""The calendar of days: which are whole, still filling, or missing. A missing day is not free of crime."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fastcrime.errors import Note
from fastcrime.io import Incidents
from fastcrime.messages.wording import days_in_words

WHOLE, FILLING, MISSING = "whole", "filling", "missing"

# Where 20 rows are expected, chance gives none once in 500 million times, and under 10 once in 200.
_SURE_ROWS = 20
# A week holds every weekday, so no weekly rhythm can explain an empty one, or a longer run of low days.
_WEEK = 7
# A month has lost rows if it has under a third of its neighbours' rate. Chance does that to 60 rows less
# than once in 100 million times.
_THIN_SHARE, _THIN_ROWS = 1 / 3, 60
# Recording may run on past the first or last row for as long as 7 rows take, which chance leaves empty once
# in 1,000 times, but for no more than half of a 28-day period.
_MARGIN_ROWS, _MARGIN_DAYS = 7, 14


@dataclass(frozen=True, eq=False)
class RecordingCalendar:
    """The days of a source, judged from its rows of every type.

    Attributes
    ----------
    days : pandas.DataFrame
        For each day from the first to the last: its `rows`, and its `status`: "whole", "filling" (reports
        are still coming in) or "missing". Where only months are known, a month's rows are on its first day.
    margin_days : int
        How long a source with few rows may have been recording before its first row, and after its last.

    Examples
    --------
    >>> time = pd.date_range("2024-03-01", "2024-03-31").delete(range(9, 25)).repeat(5)
    >>> len(RecordingCalendar.of(Incidents.from_table(pd.DataFrame({"time": time}))).whole)
    15
    """

    days: pd.DataFrame
    margin_days: int = 0

    @classmethod
    def of(cls, incidents: Incidents) -> "RecordingCalendar":
        """Judge the days of these incidents."""
        first, last, by_day = incidents.first_day, incidents.last_day, incidents.precision != "month"
        if first is None or last is None:
            return cls(pd.DataFrame({"rows": 0, "status": WHOLE}, pd.DatetimeIndex([], "D", dtype="M8[us]")))
        span = pd.date_range(first, last + pd.Timedelta(days=_WEEK * by_day), unit="us", name="day")
        slot = _slots(incidents.table["time"], span)
        rows = pd.Series(np.bincount(slot + 1, minlength=len(span) + 1)[1:], span)
        rows = rows[: max([last, *span[rows > 0][-1:]])]
        lost = ~rows.index.to_period("M").isin(incidents.covered_months()) | (rows.index > last)
        if not _is_a_choice_of_types(incidents.table):
            if by_day:
                lost[~lost] = _gaps(rows[~lost])
            lost[~lost] = _thin_months(rows[~lost])
        if by_day:
            lost[~lost] = _unfinished(rows[~lost])
        at_the_end = np.logical_and.accumulate(lost[::-1])[::-1]
        status = np.select([at_the_end, lost], [FILLING, MISSING], WHOLE)
        margin = _MARGIN_ROWS * len(rows) // max(incidents.quality.rows, len(incidents), 1)
        margin = min(margin, _MARGIN_DAYS) if by_day else 0
        return cls(pd.DataFrame({"rows": rows, "status": status}), margin)

    @cached_property
    def whole(self) -> pd.DatetimeIndex:
        """The days whose counts can be relied on."""
        return self.days_that_are(WHOLE)

    @cached_property
    def recorded(self) -> pd.DatetimeIndex:
        """The whole days, and the margins beyond the two ends."""
        days = self.days.index
        if days.empty:
            return days
        margin = pd.Timedelta(days=self.margin_days)
        wider = pd.date_range(days[0] - margin, days[-1] + margin, unit="us", name="day")
        return wider[(self.days["status"].reindex(wider).ffill().bfill() == WHOLE).to_numpy()]

    @property
    def notes(self) -> list[Note]:
        """A sentence on the days that are still filling, if there are any."""
        filling = days_in_words(self.days_that_are(FILLING))
        text = f"Left out of counts over time as unfinished, with far fewer rows than usual: {filling}."
        return [Note(text, "still_filling")] if filling else []

    def days_that_are(self, status: str) -> pd.DatetimeIndex:
        """The days with this status."""
        return self.days.index[self.days["status"] == status]

    def falls_on(self, status: str, times: ArrayLike) -> NDArray[np.bool_]:
        """Which of these times fall on a day with this status."""
        return np.append(self.days["status"] == status, False)[_slots(times, self.days.index)]

    def whole_periods(self, frequency: str) -> pd.PeriodIndex:
        """The days ("D"), weeks ("W"), months ("M") or years ("Y") that lack no day.

        The margins may make up a quarter of a period at most.
        """
        periods = self.whole.to_period(frequency).value_counts().sort_index()
        length = (periods.index.end_time - periods.index.start_time).days + 1
        recorded = self.recorded.to_period(frequency).value_counts().reindex(periods.index)
        return periods.index[(recorded == length) & (periods >= 0.75 * length)].rename(None)


def _slots(times: ArrayLike, days: pd.DatetimeIndex) -> NDArray[np.int64]:
    """The position of each time among these successive days, or -1."""
    if days.empty:
        return np.full(np.shape(times), -1)
    slot = np.asarray(times, "M8[us]").view(np.int64) // (86_400 * 10**6) - days[0].value // (86_400 * 10**9)
    return np.where((slot >= 0) & (slot < len(days)), slot, -1)


def _is_a_choice_of_types(table: pd.DataFrame) -> bool:
    """One type, such as gambling, may just be out of season. A subset keeps the source's categories."""
    return "type" in table and 0 < 2 * table["type"].nunique() <= len(table["type"].cat.categories)


def _usual(rows: pd.Series) -> pd.Series:
    """The median rows of each day's weekday; with under three weeks, of all days."""
    return rows.groupby(rows.index.day_of_week * (len(rows) >= 3 * _WEEK)).transform("median")


def _gaps(rows: pd.Series) -> NDArray[np.bool_]:
    empty = rows == 0
    length = empty.groupby((~empty).cumsum()).transform("sum")
    long = (length >= _WEEK) & (length * rows.mean() >= _SURE_ROWS)
    return (empty & (long | (_usual(rows) >= _SURE_ROWS))).to_numpy()


def _thin_months(rows: pd.Series) -> NDArray[np.bool_]:
    """The days of months that only a few rows reach, such as late reports."""
    month = rows.index.to_period("M")
    months = rows.groupby(month).agg(["mean", "size"])
    # A little above the median of seven months, so that three thin ones in a row do not set the standard.
    usual = months["mean"].rolling(7, center=True, min_periods=1).quantile(0.65, interpolation="higher")
    thin = (months["mean"] < _THIN_SHARE * usual) & (usual * months["size"] >= _THIN_ROWS)
    return thin[month].to_numpy()


def _unfinished(rows: pd.Series) -> NDArray[np.bool_]:
    """Up to a week of last days that each have under half of their usual rows."""
    recent = rows.tail(8 * _WEEK)
    low = (2 * recent < _usual(recent)) & (recent.median() >= _SURE_ROWS)
    days = int(low[::-1].cummin().sum())
    return np.arange(len(rows)) >= len(rows) - (days if days <= _WEEK else 0)
