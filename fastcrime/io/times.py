"""Local times from date columns: the order of day and month, the time of day, and the time zone."""

from collections.abc import Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
import pyarrow as pa

from fastcrime.errors import InputError
from fastcrime.io.columns import Columns, listed, matches, patterns
from fastcrime.io.coordinates import Places, zone_at
from fastcrime.io.dates import NO_OFFSET, Dates, month_number, read_clock, read_dates
from fastcrime.io.incidents import PRECISIONS, Precision
from fastcrime.io.time_columns import TimeColumns, unreadable_dates
from fastcrime.io.values import distinct, name_key, numbers, sample, spread

_ORDER_OPTIONS = "--day-first or --month-first (day_first=True or False)"


@dataclass(frozen=True)
class DateColumn:
    """The dates of one layout, read as far as they can be without the rest of the source."""

    columns: Columns
    where: TimeColumns
    dates: Dates
    source: str

    @classmethod
    def read(cls, columns: Columns, where: TimeColumns, source: str) -> "DateColumn":
        parts = [columns.table[name] for name in where.date]
        if len(parts) == 1:
            return cls(columns, where, read_dates(parts[0]), source)
        dates = Dates.blank(len(columns.table))
        dates.day[:], dates.month_only[:] = 1, len(parts) == 2
        for field, part in zip((dates.year, dates.month, dates.day), parts, strict=False):
            values = numbers(part, mark="thousands")
            if field is dates.month:
                words, codes = distinct(part)
                values = np.fmax(values, spread(map(month_number, map(str, words.to_pylist())), codes))
            field[:] = np.where((values > 0) & (values < 9999), values, 0)
        return cls(columns, where, dates, source)

    def value(self, row: int) -> str:
        return " ".join(str(self.columns.table[name][row].as_py()) for name in self.where.date)

    def cite(self, rows: np.ndarray) -> str:
        return f"{self.value(int(np.argmax(rows)))!r} in {self.source}"


@dataclass(frozen=True)
class Times:
    """Local wall-clock times, and the columns that they came from."""

    time: np.ndarray
    precision: Precision | None
    names: list[str]
    zone: str | None = None
    no_clock: np.ndarray | None = None  # rows that stand at 00:00 for want of a time of day


def check_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"--time-zone {name} is not known. Give a name such as America/Chicago.") from None


def _only_as(dates: Dates, day_first: bool) -> np.ndarray:
    """The rows that are dates in this order and not in the other."""
    day, month = (dates.month, dates.day) if day_first else (dates.day, dates.month)
    return dates.open_order & (day > 12) & (day <= 31) & (month <= 12) & (month >= 1)


def settle_order(parts: Sequence[DateColumn], day_first: bool | None) -> tuple[bool, list[str]]:
    """Whether the day comes first in the whole source, and a note on how that is known."""
    parts = [part for part in parts if np.any(part.dates.open_order & (part.dates.month != part.dates.day))]
    if not parts:
        return False, []
    rows = {order: sum(_only_as(part.dates, order).sum() for part in parts) for order in (True, False)}
    proof = {
        order: next(part.cite(found) for part in parts if (found := _only_as(part.dates, order)).any())
        for order in (True, False)
        if rows[order]
    }
    if day_first is not None:
        if rows[not day_first] > 0.02 * rows[day_first]:
            remedy = "Save all dates in one order." if rows[day_first] else "Leave the option out."
            option = "--day-first" if day_first else "--month-first"
            raise InputError(f"{option} does not fit {proof[not day_first]}. {remedy}")
        return day_first, []
    if len(proof) == 2:
        raise InputError(
            f"The dates are in two orders: {proof[True]} has the day first and {proof[False]} the month. "
            f"Save them all in one order; or, if a few are mistyped, pass {_ORDER_OPTIONS}."
        )
    for part in parts:
        _refuse_year_first(part)
    order, reason = next(((o, f"{proof[o]} shows") for o in proof), None) or _order_from_context(parts)
    return order, [f"Dates have the {'day' if order else 'month'} first, as {reason}."]


def _refuse_year_first(part: DateColumn) -> None:
    """24-03-05 to 24-03-28 are days of one month, not the 24th of March in many years."""
    rows = part.dates.open_order & part.dates.short_year & (part.dates.year > 0)
    first, last = part.dates.month[rows], part.dates.year[rows] % 100
    if (
        rows.any()
        and first.min() > 12
        and 1 <= last.min() <= last.max() <= 31
        and np.ptp(first) < np.ptp(last)
    ):
        raise InputError(
            f"In {part.cite(rows)} the year may come first or last. Save the dates with four-digit years, "
            "or pass --day-first if the day comes first."
        )


def _order_from_context(parts: Sequence[DateColumn]) -> tuple[bool, str]:
    found: dict[bool, str] = {}
    for part in parts:
        dates, rows = part.dates, part.dates.open_order
        for order in (True, False):
            # A spreadsheet turns the month 2017-06 into its first day, in either order.
            if _names_month(part) and np.all((dates.month if order else dates.day)[rows] == 1):
                found[order] = f"the first days of months in {part.where.date[0]!r} show"
        for name in part.where.others:
            others = read_dates(sample(part.columns.table[name], 20_000))
            found |= {o: f"the column {name!r} shows" for o in (True, False) if _only_as(others, o).any()}
    if len(found) == 1:
        return found.popitem()
    habits = {part.columns.publisher.day_first for part in parts}
    if len(habits) == 1 and (habit := habits.pop()) is not None:
        return habit, f"exports from {parts[0].columns.publisher.name} do"
    dates = parts[0].dates
    raise InputError(
        f"No date shows whether the day or the month comes first in "
        f"{parts[0].cite(dates.open_order & (dates.month != dates.day))}. Pass {_ORDER_OPTIONS}."
    )


def _names_month(part: DateColumn) -> bool:
    return len(part.where.date) == 1 and matches(part.where.date[0], patterns("time")["month"])


def local_times(part: DateColumn, day_first: bool, places: Places, time_zone: str | None) -> Times:
    """Finish the dates of one layout."""
    time = part.dates.written(day_first)
    known = ~np.isnat(time)
    _check_unread(part, known)
    if not known.any():
        return Times(time, None, part.where.date)
    clock = _clock_seconds(part)
    time, zone = _to_local(part, time, clock, places, time_zone)
    names, days = part.where.date, time.astype("datetime64[D]")
    at_midnight = (time == days)[known]
    stamped, no_clock = _is_stamp(time[known]), None
    # A few stray times among bare dates do not stop the clock column from being the one that counts.
    if clock is not None and (stamped or at_midnight.mean() > 0.9 or "clock" in part.columns.given):
        names = names + part.where.clock
        unknown = np.isnan(clock)
        own = unknown & (time != days) & (not stamped)
        time = np.where(own, time, days + np.where(unknown, 0, clock).astype("timedelta64[s]"))
        no_clock = unknown & known & ~own
        if missing := no_clock.sum():
            part.columns.notes.append(
                f"{missing:,} row(s) have no time of day in {part.where.clock[0]!r}; they stand at 00:00."
            )
        at_midnight = (time == days)[known]
    elif clock is not None and (shift := _zone_shift(time, clock)) is not None:
        part.columns.notes.append(
            f"{names[0]!r} is in another time zone than {part.where.clock[0]!r}, and was moved to agree with it."
        )
        time = time + shift
    elif (
        stamped
        and known.sum() >= 50
        and np.ptp(days[known]) > np.timedelta64(7, "D")
        and not at_midnight.any()
    ):
        part.columns.notes.append(
            f"{names[0]!r} has the same time of day throughout, so only its days count."
        )
        time, at_midnight = days.astype(time.dtype), ~at_midnight
    return Times(time, _precision(part, days[known], known, at_midnight), names, zone, no_clock)


def _zone_shift(time: np.ndarray, clock: np.ndarray) -> np.ndarray | None:
    """What to add to times that are in UTC without saying so, as a column of local hours shows."""
    seconds = time.view(np.int64) % 86_400
    both = ~np.isnat(time) & ~np.isnan(clock)
    hours = (np.where(both, clock, 0).astype(np.int64) // 3600 - seconds // 3600 + 11) % 24 - 11
    rows = np.bincount(hours[both] + 11, minlength=24)
    usual = np.argmax(rows) - 11
    fits = both & (np.abs(hours - usual) <= 1)  # with daylight saving
    if abs(usual) < 3 or fits.sum() < max(20, 0.98 * both.sum()) or len(np.unique(seconds[fits] // 3600)) < 8:
        return None
    return np.where(fits, hours, usual).astype("timedelta64[h]")


def _is_stamp(time: np.ndarray) -> bool:
    """Whether these are bare dates at one full hour (or two, with daylight saving), as local midnight is in UTC."""
    seconds = time.view(np.int64) % 86_400
    return bool(seconds.max() <= 12 * 3600 and np.ptp(seconds) <= 3600 and not np.any(seconds % 3600))


def _precision(part: DateColumn, days: np.ndarray, known: np.ndarray, at_midnight: np.ndarray) -> Precision:
    if part.dates.month_only[known].mean() > 0.05:
        return "month"
    if not at_midnight.all():
        return "minute" if at_midnight.mean() < 0.99 else "day"
    firsts = np.all(days == days.astype("datetime64[M]"))
    return "month" if firsts and (_names_month(part) or (len(days) >= 20 and np.ptp(days))) else "day"


def coarsest(precisions: Sequence[Precision | None]) -> Precision | None:
    return min(filter(None, precisions), key=PRECISIONS.index, default=None)


def _check_unread(part: DateColumn, known: np.ndarray) -> None:
    if not part.where.date:
        return
    unread = ~known & part.columns.table[part.where.date[0]].is_valid().to_numpy()
    if unread.sum() > known.sum():
        raise unreadable_dates(part.source, part.where.date[0], part.value(int(np.argmax(unread))))
    if unread.any():
        part.columns.notes.append(
            f"{unread.sum():,} row(s) have no time: it is not a real date, such as {part.cite(unread)}."
        )


def _clock_seconds(part: DateColumn) -> np.ndarray | None:
    if not part.where.clock or part.dates.month_only.any():
        return None
    table, (first, *minutes) = part.columns.table, part.where.clock
    seconds = read_clock(table[first], hours=bool(minutes) or matches(first, patterns("time")["hour"]))
    if part.where.half:
        words, codes = distinct(table[part.where.half].cast(pa.string()))
        later = spread(({"a": 0, "p": 1}.get(word[0].lower()) for word in words.to_pylist()), codes)
        seconds = np.where(
            np.isnan(later) | (seconds >= 13 * 3600), seconds, seconds % 43_200 + later * 43_200
        )
    if minutes:
        minute = numbers(table[minutes[0]])
        seconds = seconds + 60 * np.where((minute >= 0) & (minute < 60), minute, 0)
    return seconds


def _to_local(
    part: DateColumn, time: np.ndarray, clock: np.ndarray | None, places: Places, zone: str | None
) -> tuple[np.ndarray, str | None]:
    dates, name, notes = part.dates, part.where.date[0], part.columns.notes
    offsets = dates.offset_minutes
    if name_key(name).endswith(("utc", "gmt")):
        offsets = np.where(offsets == NO_OFFSET, 0, offsets)
    rows = (offsets != NO_OFFSET) & ~np.isnat(time)
    if not rows.any():
        return time, None
    if np.mean(dates.second[rows] == 0) > 0.99:
        notes.append(f"{name!r} holds bare dates, written as midnight; they were not moved to another zone.")
        return time, None
    if (
        zone is None
        and clock is not None
        and np.mean(clock[rows] // 3600 == dates.second[rows] // 3600) > 0.95
    ):
        notes.append(f"{name!r} agrees with {listed(part.where.clock)}, so it is taken as local time.")
        return time, None
    given, zone = zone, zone or zone_at(places.longitude, places.latitude)
    if zone is None and offsets[rows].any():
        return time, None
    if zone is None:
        raise InputError(
            f"{part.cite(rows)} is in UTC, and there are no coordinates to find the local zone from. "
            "Give it with --time-zone (time_zone=), such as --time-zone America/Chicago."
        )
    instants = pd.DatetimeIndex(time[rows] - offsets[rows].astype("timedelta64[m]"), tz="UTC")
    local = instants.tz_convert(zone).tz_localize(None).to_numpy()
    if given is None and not offsets[rows].any() and _local_already(time[rows], local):
        notes.append(
            f"{name!r} is marked as UTC, but is taken as local time: as written, its quiet hours are before "
            f"dawn, and converted they are not. --time-zone {zone} converts it."
        )
        return time, None
    time[rows] = local
    notes.append(f"Times in {name!r} were converted to local time in {zone}.")
    return time, zone


def _local_already(written: np.ndarray, converted: np.ndarray) -> bool:
    """Whether the lull before dawn shows that a portal has marked local times as UTC, as ArcGIS often does.

    Only in the Americas: there the lull would move to the evening, when no kind of crime has one.
    """
    behind = int((written[0] - converted[0]) // np.timedelta64(1, "h"))
    hourly = np.bincount(written.astype("datetime64[h]").view(np.int64) % 24, minlength=24)
    spells = np.sum([np.roll(hourly, -hour) for hour in range(4)], axis=0)  # four hours from each hour on
    start = int(np.argmin(spells))
    if not (4 <= behind <= 8 and 2 <= start <= 4):
        return False
    lull, dawn = spells[start], spells[3 + behind]
    return bool(dawn - lull > max(0.3 * dawn, 3 * np.sqrt(dawn + lull)))
