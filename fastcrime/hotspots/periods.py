"""Which days to compare with which. A day that the source lacks is left out of both periods."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.covered import covered_days, rows_on
from fastcrime.io import Incidents
from fastcrime.messages.wording import day_name, from_to

RECENT_DAYS = 28
# A source this busy has no day without a row, and no day with half its usual rows, unless some are missing.
BUSY_DAY_ROWS = 20
MOST_UNFINISHED_DAYS = 7


@dataclass(frozen=True)
class Period:
    """Some days, in order, and not always in one run."""

    days: pd.DatetimeIndex

    def __str__(self) -> str:
        return from_to(day_name(self.days[0]), day_name(self.days[-1]))

    def holds(self, times: pd.Series) -> NDArray[np.bool_]:
        """Which of `times` fall on these days."""
        moments, days = times.to_numpy(), self.days.to_numpy().astype("datetime64[D]")
        found = (moments >= days[0]) & (moments < days[-1] + np.timedelta64(1, "D"))
        if len(days) <= (self.days[-1] - self.days[0]).days:  # Some days in between are left out.
            found[found] = np.isin(moments[found].astype(days.dtype).view(np.int64), days.view(np.int64))
        return found


@dataclass(frozen=True)
class Pairing:
    """A period, and the earlier one to set it against. `key` is a short name for columns and files."""

    key: str
    name: str
    current: Period
    earlier: Period


def pair_periods(incidents: Incidents) -> tuple[list[Pairing], list[str]]:
    """The comparisons that the source allows, and a sentence for each thing left out."""
    covered, notes = _days_to_compare(incidents)
    if covered.empty:
        return [], ["The source covers no whole day in these dates, so nothing is compared."]
    last, year = covered[-1], pd.DateOffset(years=1)
    by_month = incidents.precision == "month"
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
        lacking = _in_words(wanted.union(wanted_before).difference(covered))
        if 2 * min(len(current), len(earlier)) < min(len(wanted), 2 * RECENT_DAYS):
            notes.append(f"No comparison of the {name}: the source lacks {lacking}.")
            continue
        if lacking:
            notes.append(f"For the {name}, the source lacks {lacking}: both periods leave out those days.")
        pairings.append(Pairing(key, name, Period(current), Period(earlier)))
    return pairings, notes


def _days_to_compare(incidents: Incidents) -> tuple[pd.DatetimeIndex, list[str]]:
    days = covered_days(incidents)
    if days.empty or incidents.precision == "month":
        return days, []
    rows = rows_on(days, incidents).to_numpy()
    if np.median(rows) < BUSY_DAY_ROWS:
        # A thin source begins some while before its first row: up to three of its mean gaps.
        lead = min(3 * len(days) // max(incidents.quality.rows, 1), RECENT_DAYS // 2)
        return pd.date_range(end=days[0], periods=lead + 1).union(days), []
    whole = np.flatnonzero(rows >= np.median(rows[-2 * RECENT_DAYS :]) / 2)[-1]
    if not 0 < len(days) - 1 - whole <= MOST_UNFINISHED_DAYS:
        return days[rows > 0], []
    note = f"Left out as unfinished, with under half of a usual day's rows: {_in_words(days[whole + 1 :])}."
    return days[: whole + 1][rows[: whole + 1] > 0], [note]


def _in_words(days: pd.DatetimeIndex) -> str:
    if days.empty:
        return ""
    breaks = np.flatnonzero(np.diff(days) > np.timedelta64(1, "D")) + 1
    runs = [days[rows] for rows in np.split(np.arange(len(days)), breaks)]
    words = [str(Period(run)) for run in runs[:3]]
    return ", ".join(words) + (f" and {sum(map(len, runs[3:]))} more days" if runs[3:] else "")
