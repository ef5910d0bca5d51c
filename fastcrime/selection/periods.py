"""Which days to compare with which. A day that the source lacks is left out of both periods."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastcrime.errors import Note
from fastcrime.messages.wording import days_in_words
from fastcrime.selection.calendar import Period
from fastcrime.selection.filters import Criteria
from fastcrime.selection.rows import Selection

RECENT_DAYS = 28  # Four whole weeks, as in CompStat.


@dataclass(frozen=True)
class Pairing:
    """A period, and the earlier one that lies `back` before it. `key` is a short name for columns."""

    key: str
    name: str
    current: Period
    earlier: Period
    back: pd.DateOffset | pd.Timedelta


def pair_periods(
    selection: Selection, keys: Collection[str] = ("recent", "seasonal", "year")
) -> tuple[list[Pairing], list[Note]]:
    """The comparisons with these `keys` that the source allows, and a sentence for each thing left out."""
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
    recent, first, before = _recent(selection, last)
    # Whole weeks, so that both periods hold the same weekdays.
    year_before = year if by_month else pd.Timedelta(weeks=52)
    short = not by_month and last - before < first - pd.Timedelta(days=1)
    earlier_name = "same weekdays" if short else recent.removeprefix("last ")
    wanted_pairs = [("recent", f"{recent} against the {earlier_name} before", first, before)]
    if (last - first).days + 1 < 364:  # A longer one is compared with other years already.
        wanted_pairs.append(("seasonal", f"{recent} against a year earlier", first, year_before))
    wanted_pairs.append(("year", "year to date against last year", last.replace(month=1, day=1), year))
    pairings = []
    for key, name, start, back in (pair for pair in wanted_pairs if pair[0] in keys):
        wanted = pd.date_range(start, last)
        wanted_before = pd.date_range(
            start - back, last - back + pd.offsets.MonthEnd(0) if by_month else last - back
        )
        current = wanted[wanted.isin(covered) & (wanted - back).isin(covered)]
        earlier = wanted_before[wanted_before.isin(covered) & (wanted_before + back).isin(covered)]
        lacking = days_in_words(wanted.union(wanted_before).difference(covered))
        least_days = min(len(wanted) / 2, RECENT_DAYS)
        if min(len(current), len(earlier)) < least_days:
            notes.append(Note(f"No comparison of the {name}: the source lacks {lacking}.", "no_comparison"))
            continue
        shared = [
            current.isin(own.recorded) & (current - back).isin(own.recorded)
            for own in calendar.agencies.values()
        ]
        if shared and np.any(shared, axis=0).sum() < least_days:
            notes.append(Note(f"No comparison of the {name}: no agency has data for both.", "no_comparison"))
            continue
        if lacking:
            text = f"For the {name}, the source lacks {lacking}: both periods leave out those days."
            notes.append(Note(text, "missing_day"))
        pairings.append(Pairing(key, name, Period(current), Period(earlier), back))
    return pairings, notes


def _recent(
    selection: Selection, last: pd.Timestamp
) -> tuple[str, pd.Timestamp, pd.DateOffset | pd.Timedelta]:
    """The name and first day of the current period, which ends on `last`, and how far back the earlier lies."""
    by_month, criteria = selection.incidents.precision == "month", selection.criteria
    if criteria.last is None:
        criteria = Criteria(last=(1, "month") if by_month else (RECENT_DAYS, "day"))
    (number, unit), first = criteria.length(by_month), criteria.first_day(last, by_month)
    name, days = criteria.last_in_words(by_month), (last - first).days + 1
    if by_month:
        return name, first, pd.DateOffset(months=number * (12 if unit == "year" else 1))
    # In a short period, one more weekend would pass for a rise.
    return name, first, pd.Timedelta(days=days + -days % 7 if days < RECENT_DAYS else days)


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
