"""The calendar of days: which are whole, still filling, or missing. A missing day is not free of crime."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fastcrime.errors import Note
from fastcrime.io import Incidents
from fastcrime.io.coverage import Coverage
from fastcrime.messages.wording import day_name, days_in_words, from_to
from fastcrime.selection import recording

WHOLE, FILLING, MISSING = "whole", "filling", "missing"

# With few rows, recording probably began before the first one and ran on after the last. The margin is the time in
# which 7 rows are expected (chance leaves that empty once in 1,000 times), and at most half of a 28-day period.
_MARGIN_ROWS, _MARGIN_DAYS = 7, 14
_MOST_AGENCIES = 100  # The largest are judged apart. England, Wales and Northern Ireland have 45.
_MINOR_SHARE = 0.1  # A convention: agencies with under a tenth of the rows do not make a day whole.
_NEGLIGIBLE_SHARE = 0.01  # A day that lacks agencies with this share of the rows is still complete.


@dataclass(frozen=True)
class Period:
    """Some days, in order, and not always in one run."""

    days: pd.DatetimeIndex

    def __str__(self) -> str:
        return from_to(day_name(self.days[0]), day_name(self.days[-1]))

    @property
    def months(self) -> tuple[pd.Period, ...]:
        """The months that it touches."""
        return tuple(self.days.to_period("M").unique())

    @property
    def is_whole_months(self) -> bool:
        """Whether it holds every day of its months."""
        return len(self.days) == sum(month.days_in_month for month in self.months)

    def holds(self, times: pd.Series) -> NDArray[np.bool_]:
        """Which of `times` fall on these days."""
        moments, days = times.to_numpy(), self.days.to_numpy().astype("datetime64[D]")
        found = (moments >= days[0]) & (moments < days[-1] + np.timedelta64(1, "D"))
        if len(days) <= (self.days[-1] - self.days[0]).days:  # Some days in between are left out.
            found[found] = np.isin(moments[found].astype(days.dtype).view(np.int64), days.view(np.int64))
        return found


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
    agencies : mapping of str to RecordingCalendar
        Where the files name several, those with enough rows to be judged by themselves.

    Examples
    --------
    >>> time = pd.date_range("2024-03-01", "2024-03-31").delete(range(9, 25)).repeat(5)
    >>> len(RecordingCalendar.of(Incidents.from_table(pd.DataFrame({"time": time}))).whole)
    15
    """

    days: pd.DataFrame
    margin_days: int = 0
    agencies: Mapping[str, "RecordingCalendar"] = field(default_factory=dict)

    @classmethod
    def of(cls, incidents: Incidents) -> "RecordingCalendar":
        """Judge the days of these incidents."""
        table, by_day = incidents.table, incidents.precision != "month"
        seasonal = _is_a_choice_of_types(table)
        rows = max(incidents.quality.rows, len(incidents))
        overall = cls._of(table["time"], incidents.coverage, by_day, seasonal, rows)
        if (column := incidents.quality.agency_column) not in table or overall.days.empty:
            return overall
        sizes = table[column].value_counts().head(_MOST_AGENCIES)
        busy = sizes.index[sizes >= recording.SURE_ROWS * len(overall.days) / 30]
        if (sizes > 0).sum() < 2 or busy.empty:
            return overall
        agencies = {}
        for name in busy:
            time = table["time"][table[column] == name].dropna()
            agencies[name] = cls._of(
                time, Coverage.of(time, whole_months=not by_day), by_day, seasonal, len(time)
            )
        # A large agency that is absent must not take the others' days with it, nor a small one stand for all.
        recording_rows = sum(
            overall.days.index.isin(own.recorded) * sizes[name] for name, own in agencies.items()
        )
        present = recording_rows > _MINOR_SHARE * sizes[list(agencies)].sum()
        status = overall.days["status"].replace(WHOLE, MISSING).mask(present, WHOLE)
        return cls(overall.days.assign(status=status), overall.margin_days, agencies)

    @classmethod
    def _of(
        cls, time: pd.Series, coverage: Coverage, by_day: bool, seasonal: bool, total: int
    ) -> "RecordingCalendar":
        first, last = coverage.first_day, coverage.last_day
        if first is None or last is None:
            return cls(pd.DataFrame({"rows": 0, "status": WHOLE}, pd.DatetimeIndex([], "D", dtype="M8[us]")))
        span = pd.date_range(first, last + pd.Timedelta(days=recording.WEEK * by_day), unit="us", name="day")
        rows = daily_counts(time, span)
        rows = rows[: max([last, *span[rows > 0][-1:]])]
        rate = rows.astype(float) if by_day else rows.groupby(rows.index.to_period("M")).transform("mean")
        starts, ends = (by_day | edge for edge in (rows.index.is_month_start, rows.index.is_month_end))
        stop = len(rows) - recording.stray_days(rate.to_numpy(), starts)
        start = recording.stray_days(rate.to_numpy()[:stop][::-1], ends[:stop][::-1])
        rows, rate = rows.iloc[start:stop], rate.iloc[start:stop]
        starts, ends = starts[start:stop], ends[start:stop]

        covered = rows.index.to_period("M").isin(pd.PeriodIndex(coverage.months, freq="M"))
        lost = ~covered | (rows.index > last)
        lost[len(rows) - recording.unfinished_days(rate.to_numpy(), starts, may_fade=not seasonal) :] = True
        # An export by date of report starts thin: its first days hold only what was reported late.
        lost[: recording.unfinished_days(rate.to_numpy()[::-1], ends[::-1], may_fade=False)] = True
        if not seasonal:
            lost[~lost] = recording.gaps(rate[~lost]) & by_day
            lost[~lost] = recording.thin_months(rate[~lost])
        at_the_end = np.logical_and.accumulate(lost[::-1])[::-1]
        status = np.select([at_the_end, lost], [FILLING, MISSING], WHOLE)
        margin = min(_MARGIN_ROWS * len(rows) // max(total, 1), _MARGIN_DAYS) if by_day else 0
        return cls(pd.DataFrame({"rows": rows, "status": status}), margin)

    @cached_property
    def complete(self) -> pd.DatetimeIndex:
        """The whole days that no agency lacks, leaving aside minor ones and those absent for most of the time."""
        lacking = np.zeros(len(self.whole))
        for own in self.agencies.values():
            if (absent := ~self.whole.isin(own.recorded)).mean() <= 0.5:
                lacking += absent * own.days["rows"].mean()
        return self.whole[lacking <= _NEGLIGIBLE_SHARE * self.days["rows"].mean()]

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
        """Sentences on the days that are still filling, and on those that an agency lacks."""
        filling = days_in_words(self.days_that_are(FILLING))
        text = f"Left out of counts over time as unfinished, with far fewer rows than usual: {filling}."
        notes = [Note(text, "still_filling")] if filling else []
        for name, own in self.agencies.items():
            if lacking := days_in_words(self.whole.difference(own.recorded)):
                text = f"{name} has no data for {lacking}. Both periods of a comparison leave it out then."
                notes.append(Note(text, "missing_agency"))
        return notes

    def days_that_are(self, status: str) -> pd.DatetimeIndex:
        """The days with this status."""
        return self.days.index[self.days["status"] == status]

    def falls_on(self, status: str, times: ArrayLike) -> NDArray[np.bool_]:
        """Which of these times fall on a day with this status."""
        return np.append(self.days["status"] == status, False)[day_numbers(times, self.days.index)]

    def whole_periods(self, frequency: str, among: pd.DatetimeIndex | None = None) -> pd.PeriodIndex:
        """The days ("D"), weeks ("W"), months ("M") or years ("Y") that lack no day.

        The margins may make up a quarter of a period at most. With `among`, other whole days count as lacking.
        """
        periods = self.whole.to_period(frequency).value_counts().sort_index()
        length = (periods.index.end_time - periods.index.start_time).days + 1
        recorded = self.recorded if among is None else self.recorded.difference(self.whole.difference(among))
        recorded = recorded.to_period(frequency).value_counts().reindex(periods.index)
        return periods.index[(recorded == length) & (periods >= 0.75 * length)].rename(None)


def daily_counts(times: ArrayLike, days: pd.DatetimeIndex) -> pd.Series:
    """How many of these times fall on each of these successive days."""
    return pd.Series(np.bincount(day_numbers(times, days) + 1, minlength=len(days) + 1)[1:], days)


def day_numbers(times: ArrayLike, days: pd.DatetimeIndex) -> NDArray[np.int64]:
    """The position of each time among these successive days, or -1."""
    if days.empty:
        return np.full(np.shape(times), -1)
    slot = np.asarray(times, "M8[us]").view(np.int64) // (86_400 * 10**6) - days[0].value // (86_400 * 10**9)
    return np.where((slot >= 0) & (slot < len(days)), slot, -1)


def _is_a_choice_of_types(table: pd.DataFrame) -> bool:
    """One type, such as gambling, may just be out of season. A subset keeps the source's categories."""
    return "type" in table and 0 < 2 * table["type"].nunique() <= len(table["type"].cat.categories)
