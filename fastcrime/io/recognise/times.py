"""Local times from a date column and its clock, and how exact they are."""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from fastcrime.errors import InputError
from fastcrime.io.incidents import NO_CLOCK, PRECISIONS, Precision
from fastcrime.io.recognise.columns import matches, patterns
from fastcrime.io.recognise.coordinates import Coordinates
from fastcrime.io.recognise.dates import read_clock
from fastcrime.io.recognise.time_columns import DateColumn, unreadable_dates
from fastcrime.io.recognise.zones import to_local, unmarked_shift
from fastcrime.io.values import distinct, numbers, spread


@dataclass(frozen=True)
class Times:
    """Local wall-clock times, and the columns that they came from."""

    time: np.ndarray
    precision: Precision | None
    names: list[str]
    no_clock: np.ndarray  # rows that stand at 00:00 for want of a time of day
    zone: str | None = None
    shifted: bool = False  # to agree with a column of local hours


def local_times(part: DateColumn, day_first: bool, places: Coordinates, time_zone: str | None) -> Times:
    """Finish the dates of one layout."""
    time = part.dates.written(day_first)
    known = ~np.isnat(time)
    _check_unread(part, known)
    no_clock = np.zeros(len(time), bool)
    if not known.any():
        return Times(time, None, part.where.date, no_clock)
    clock, note = _clock_seconds(part), part.columns.note
    time, zone = to_local(part, time, clock, places, time_zone)
    names, days, shift = part.where.date, time.astype("datetime64[D]"), None
    at_midnight = (time == days)[known]
    constant = _has_constant_hour(time[known])
    # A few stray times among bare dates do not stop the clock column from being the one that counts.
    if clock is not None and (constant or at_midnight.mean() > 0.9 or "clock" in part.columns.given):
        names = names + part.where.clock
        unknown = np.isnan(clock)
        own = unknown & (time != days) & (not constant)
        time = np.where(own, time, days + np.where(unknown, 0, clock).astype("timedelta64[s]"))
        no_clock = unknown & known & ~own
        if missing := no_clock.sum():
            text = f"{missing:,} row(s) have no time of day in {part.where.clock[0]!r}; they stand at 00:00."
            note(text, "no_clock")
        at_midnight = (time == days)[known]
    elif clock is not None and (shift := unmarked_shift(part, time, clock, places, time_zone)) is not None:
        text = f"{names[0]!r} is in another time zone than {part.where.clock[0]!r}, and was moved to agree with it."
        note(text, "time_zone")
        time = time + shift
    elif constant and known.sum() >= 50 and np.ptp(days[known]).astype(int) > 7 and not at_midnight.any():
        note(f"{names[0]!r} has the same time of day throughout, so only its days count.", "constant_clock")
        time, at_midnight = days.astype(time.dtype), ~at_midnight
    if NO_CLOCK in part.columns.table.column_names:  # as write_incidents saves it
        names, no_clock = [*names, NO_CLOCK], no_clock | (numbers(part.columns.table[NO_CLOCK]) == 1)
    precision = _precision(part, days[known], known, at_midnight)
    return Times(time, precision, names, no_clock, zone, shift is not None)


def later_times(
    part: DateColumn, start: Times, day_first: bool, places: Coordinates, time_zone: str | None
) -> dict[str, Times]:
    """The end and the report of each incident, in the order of day and month and the zone of its `start`."""
    columns, found = copy(part.columns), {}
    columns.notes = []  # The account is that of `time`.
    for role, where in part.where.later.items():
        try:
            dates = DateColumn.read(columns, where, part.source)
            found[role] = times = local_times(dates, day_first, places, start.zone or time_zone)
        except InputError:
            if role in columns.given:
                raise
            continue
        if where.date == part.where.date:  # 22:00 to 06:00 ends on the next day.
            times.time[times.time < start.time] += np.timedelta64(1, "D")
            times.time[times.no_clock] = np.datetime64("NaT")
    return found


def _has_constant_hour(time: np.ndarray) -> bool:
    """Whether these are bare dates at one full hour (or two, with daylight saving), as local midnight is in UTC."""
    seconds = time.view(np.int64) % 86_400
    return bool(seconds.max() <= 12 * 3600 and np.ptp(seconds) <= 3600 and not np.any(seconds % 3600))


def _precision(part: DateColumn, days: np.ndarray, known: np.ndarray, at_midnight: np.ndarray) -> Precision:
    if part.dates.month_only[known].mean() > 0.05:
        return "month"
    if not at_midnight.all():
        return "minute" if at_midnight.mean() < 0.99 else "day"
    firsts = np.all(days == days.astype("datetime64[M]"))
    return "month" if firsts and (part.names_month or (len(days) >= 20 and np.ptp(days))) else "day"


def coarsest(precisions: Sequence[Precision | None]) -> Precision | None:
    return min(filter(None, precisions), key=PRECISIONS.index, default=None)


def _check_unread(part: DateColumn, known: np.ndarray) -> None:
    if not part.where.date:
        return
    unread = ~known & part.columns.table[part.where.date[0]].is_valid().to_numpy()
    if unread.sum() > known.sum():
        raise unreadable_dates(part.source, part.where.date[0], part.value(int(np.argmax(unread))))
    if unread.any():
        # Notes are passed on, so of what the cell holds only a date is quoted, without its clock time.
        day = re.match(r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b", str(part.value(int(np.argmax(unread)))))
        example = f", such as {day[0]!r} in {part.source}" if day else ""
        text = f"{unread.sum():,} row(s) have no time: {part.where.date[0]!r} is not a real date{example}."
        part.columns.note(text, "unread_time")


def _clock_seconds(part: DateColumn) -> np.ndarray | None:
    if not part.where.clock or part.dates.month_only.any():
        return None
    table, (first, *minutes) = part.columns.table, part.where.clock
    seconds = read_clock(table[first], hours=bool(minutes) or matches(first, patterns("time")["hour"]))
    if part.where.half:
        words, codes = distinct(table[part.where.half].cast(pa.string()))
        later = spread(({"a": 0, "p": 1}.get(word[0].lower()) for word in words.to_pylist()), codes)
        as_written = np.isnan(later) | (seconds >= 13 * 3600)
        seconds = np.where(as_written, seconds, seconds % 43_200 + later * 43_200)
    if minutes:
        minute = numbers(table[minutes[0]])
        seconds = seconds + 60 * np.where((minute >= 0) & (minute < 60), minute, 0)
    return seconds


def hidden_hour_types(table: pd.DataFrame) -> list[str]:
    """Types that are always at midnight, too often for chance, in a source that has times of day."""
    time = table["time"].to_numpy()
    dated = ~np.isnat(time) & table["type"].notna().to_numpy()
    midnight = time.view(np.int64) % (86_400 * 10**6) == 0
    types, codes = table["type"].cat.categories, table["type"].cat.codes.to_numpy()
    rows = np.bincount(codes[dated], minlength=len(types))
    always = (rows > 0) & (np.bincount(codes[dated & midnight], minlength=len(types)) == rows)
    located = np.bincount(codes[dated & table["longitude"].notna().to_numpy()], minlength=len(types))
    return list(types[always & (rows >= np.where(located, 20, 3))])
