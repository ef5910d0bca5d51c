"""Which days to compare with which. A day that the source lacks is left out of both periods."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.errors import Note
from fastcrime.messages.wording import day_name, days_in_words, from_to
from fastcrime.selection.rows import Selection

RECENT_DAYS = 28  # Four whole weeks, as in CompStat.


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

    def holds(self, times: pd.Series) -> NDArray[np.bool_]:
        """Which of `times` fall on these days."""
        moments, days = times.to_numpy(), self.days.to_numpy().astype("datetime64[D]")
        found = (moments >= days[0]) & (moments < days[-1] + np.timedelta64(1, "D"))
        if len(days) <= (self.days[-1] - self.days[0]).days:  # Some days in between are left out.
            found[found] = np.isin(moments[found].astype(days.dtype).view(np.int64), days.view(np.int64))
        return found


@dataclass(frozen=True)
class Pairing:
    """A period, and the earlier one that lies `back` before it. `key` is a short name for columns."""

    key: str
    name: str
    current: Period
    earlier: Period
    back: pd.DateOffset | pd.Timedelta

    @property
    def exposure(self) -> float:
        """The length of the current period over that of the earlier."""
        return len(self.current.days) / len(self.earlier.days)


def pair_periods(selection: Selection) -> tuple[list[Pairing], list[Note]]:
    """The comparisons of the latest days that the source allows, and a sentence for each thing left out."""
    calendar = selection.calendar
    covered, notes = calendar.recorded, calendar.notes
    if calendar.whole.empty:
        cause = (
            "The source covers no whole day in these dates"
            if selection.incidents.precision
            else "No row has a date"
        )
        return [], [Note(f"{cause}, so no periods are compared.", "no_comparison")]
    last, year = calendar.whole[-1], pd.DateOffset(years=1)
    by_month = selection.incidents.precision == "month"
    if by_month:
        recent, first, before, year_before = "last month", last.replace(day=1), pd.DateOffset(months=1), year
    else:
        recent, first = f"last {RECENT_DAYS} days", last - pd.Timedelta(days=RECENT_DAYS - 1)
        # Whole weeks, so that both periods hold the same weekdays.
        before, year_before = pd.Timedelta(days=RECENT_DAYS), pd.Timedelta(weeks=52)
    pairings = []
    for key, name, start, back in (
        ("recent", f"{recent} against the {recent.removeprefix('last ')} before", first, before),
        ("seasonal", f"{recent} against a year earlier", first, year_before),
        ("year", "year to date against last year", last.replace(month=1, day=1), year),
    ):
        wanted = pd.date_range(start, last)
        wanted_before = pd.date_range(
            start - back, last - back + pd.offsets.MonthEnd(0) if by_month else last - back
        )
        current = wanted[wanted.isin(covered) & (wanted - back).isin(covered)]
        earlier = wanted_before[wanted_before.isin(covered) & (wanted_before + back).isin(covered)]
        lacking = days_in_words(wanted.union(wanted_before).difference(covered))
        least = min(len(wanted), 2 * RECENT_DAYS)
        if 2 * min(len(current), len(earlier)) < least:
            notes.append(Note(f"No comparison of the {name}: the source lacks {lacking}.", "no_comparison"))
            continue
        shared = [
            current.isin(own.recorded) & (current - back).isin(own.recorded)
            for own in calendar.agencies.values()
        ]
        if shared and 2 * np.any(shared, axis=0).sum() < least:
            notes.append(Note(f"No comparison of the {name}: no agency has data for both.", "no_comparison"))
            continue
        if lacking:
            text = f"For the {name}, the source lacks {lacking}: both periods leave out those days."
            notes.append(Note(text, "missing_day"))
        pairings.append(Pairing(key, name, Period(current), Period(earlier), back))
    return pairings, notes


def pair_months(whole: pd.PeriodIndex) -> Pairing | None:
    """Up to twelve of these whole months against the same a year before, or else the last against the one before."""
    if len(whole) < 2:
        return None
    recent = whole[(whole > whole[-1] - 12) & (whole - 12).isin(whole)]
    both = (recent, recent - 12) if whole[-1] in recent else (whole[-1:], whole[-2:-1])
    days = pd.date_range(whole[0].start_time, whole[-1].end_time)
    current, earlier = (Period(days[days.to_period("M").isin(months)]) for months in both)
    return Pairing(
        "months", "latest whole months", current, earlier, pd.DateOffset(months=(both[0][0] - both[1][0]).n)
    )
