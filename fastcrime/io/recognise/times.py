"""Local times from a date column and its clock, and how exact they are."""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from fastcrime.errors import InputError
from fastcrime.io.incidents import NO_CLOCK, PRECISIONS, Precision
from fastcrime.io.recognise.clocks import read_clock, read_clock_spans
from fastcrime.io.recognise.columns import matches, patterns
from fastcrime.io.recognise.dates import NO_OFFSET, read_span_ends, seconds_of_day
from fastcrime.io.recognise.time_columns import DateColumn, unreadable_dates
from fastcrime.io.recognise.zones import Local, Zone, agrees, days_behind_one_hour, offsets_of, to_local
from fastcrime.io.values import distinct, evenly, is_filled, looked_up, numbers, spread, tallied

# No real time of day takes such a share of the rows, even among times rounded to the hour; a convention.
_BARE_SHARE = 0.25
_FIRST_LOOK_ROWS = 5_000


@dataclass(frozen=True)
class Times:
    """Local wall-clock times, and the columns that they came from."""

    local: Local
    precision: Precision | None
    names: list[str]
    no_clock: np.ndarray  # rows that stand at 00:00 for want of a time of day

    @property
    def time(self) -> np.ndarray:
        return self.local.time


def local_times(part: DateColumn, day_first: bool, zone: Zone) -> Times:
    """Finish the dates of one layout."""
    written, names = part.dates.written(day_first), part.where.date
    known = ~np.isnat(written)
    _check_unread(part, known)
    no_clock = np.zeros(len(written), bool)
    if not known.any():
        return Times(Local(written), None, names, no_clock)
    clock, note = _clock_seconds(part), part.columns.note
    offsets = offsets_of(part)
    marked = (offsets != NO_OFFSET).any()
    if marked and offsets[offsets != NO_OFFSET].any():
        # A database that holds dates as midnight UTC prints them in its own zone: 19:00-05 on the day before.
        in_utc = written - np.where(offsets == NO_OFFSET, 0, offsets).astype("timedelta64[m]")
        rows = _bare_dates(in_utc, known)
        written = np.where(rows & (rows.sum() >= 3), in_utc, written)
    days = days_behind_one_hour(part, written, clock, zone)
    bare = known if days else _bare_dates(written, known)
    # A few times among bare dates do not stop the clock column from being the one that counts.
    by_clock = clock is not None and (bare.sum() > known.sum() / 2 or "clock" in part.columns.given)
    if clock is not None and bare.sum() > known.sum() / 2 and not (days or marked):
        time, no_clock = _with_clock(written, known, clock, bare)
        local = to_local(part, time, known & ~no_clock, None, zone)
    else:
        local = days or to_local(part, written, known & ~bare, clock, zone)
        timed = known & ~bare
        if clock is not None and (by_clock or (bare.any() and agrees(local.time, clock, timed))):
            time, no_clock = _with_clock(local.time, known if by_clock else bare, clock, bare)
            local, by_clock = replace(local, time=time), True
        elif days:
            note(
                f"{names[0]!r} has the same time of day throughout, so only its days count.", "constant_clock"
            )
        elif bare.any() and (marked or local.zone):
            text = f"{names[0]!r} holds bare dates, written as midnight; they were not moved to another zone."
            note(text, "bare_dates")
            no_clock = bare & (timed.sum() > 0.01 * known.sum())
    if by_clock:
        names = names + part.where.clock
        if missing := no_clock.sum():
            text = f"{missing:,} row(s) have no time of day in {part.where.clock[0]!r}; they stand at 00:00."
            note(text, "no_clock")
    if NO_CLOCK in part.columns.table.column_names:  # as write_incidents saves it
        names, no_clock = [*names, NO_CLOCK], no_clock | (numbers(part.columns.table[NO_CLOCK]) == 1)
    return Times(local, _precision(part, local.time, known), names, no_clock)


def _bare_dates(time: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The rows at 00:00, if they are too many to have happened then."""
    rows = known & (seconds_of_day(time) == 0)
    share = rows.sum() / known.sum()
    return rows & (share > 0.5 or (share > _BARE_SHARE and rows.sum() >= 3))


def _with_clock(
    time: np.ndarray, rows: np.ndarray, clock: np.ndarray, bare: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The times with those of the clock column in these `rows`, and the rows that are left without one."""
    given, days = rows & ~np.isnan(clock), time.astype("datetime64[D]")
    no_clock = rows & ~given & (bare | (time == days))
    return np.where(given, days + np.where(given, clock, 0).astype("timedelta64[s]"), time), no_clock


def later_times(part: DateColumn, start: Times, day_first: bool, zone: Zone) -> dict[str, Times]:
    """The end and the report of each incident, in the order of day and month and the zone of its `start`."""
    columns, note, found = copy(part.columns), part.columns.note, {}
    columns.notes = []  # The account is that of `time`.
    part = replace(part, columns=columns)
    for role, where in part.where.later.items():
        try:
            found[role] = times = _following(
                DateColumn.read(columns, where, part.source), part, start, day_first, zone
            )
        except InputError:
            if role in columns.given:
                raise
            continue
        if where.date == part.where.date:  # 22:00 to 06:00 ends on the next day.
            times.time[times.time < start.time] += np.timedelta64(1, "D")
            times.time[times.no_clock] = np.datetime64("NaT", "s")
    if (
        "time_end" not in (*found, *columns.given)
        and (ends := _span_ends(part, start, day_first)) is not None
    ):
        found["time_end"] = replace(start, local=Local(ends))
    if (end := found.get("time_end")) and (early := _settle_ends(start, end)):
        note(f"{early:,} row(s) end before they begin, so only their from time counts.", "end_before_start")
    return found


def _settle_ends(start: Times, end: Times) -> int:
    """Run a bare end date to the close of its day, drop the ends before their starts, and count those."""
    day = start.time.astype("datetime64[D]")
    bare = (end.no_clock | (end.precision != "minute")) & (end.time == end.time.astype("datetime64[D]"))
    bare &= ~start.no_clock & (start.precision == "minute")
    early = int((end.time < np.where(bare, day, start.time)).sum())
    # On the day of the start, a bare end date only says that the incident took no longer.
    end.time[bare & (end.time > day)] += np.timedelta64(86_399, "s")
    end.time[end.time < start.time] = np.datetime64("NaT", "s")
    return early


def _following(later: DateColumn, part: DateColumn, start: Times, day_first: bool, zone: Zone) -> Times:
    """A later moment. If it is written as the `start` is, what was found for that holds for it too."""
    marked, start_marked = ((offsets_of(column) != NO_OFFSET).any() for column in (later, part))
    apart = bool(later.where.clock) and not later.dates.second.any()
    alike = marked == start_marked and part.dates.second.any() and not apart
    moved = start.local.zone is not None
    if not part.dates.second.any():  # Bare dates show nothing of the zone.
        utc = moved if apart and not marked else zone.utc
    elif alike and (moved or start.precision == "minute"):
        utc = moved
    else:
        utc = None
    times = local_times(later, day_first, Zone(zone.places, start.local.zone or zone.given, utc))
    if alike and start.local.shift is not None and times.precision == "minute":
        return replace(times, local=Local(times.time + start.local.shift))
    return times


def _span_ends(part: DateColumn, start: Times, day_first: bool) -> np.ndarray | None:
    """The ends of the spans that the date column or its clock has in one cell."""
    table = part.columns.table
    if part.dates.span.any():
        length = read_span_ends(table[part.where.date[0]]).written(day_first) - part.dates.written(day_first)
        return np.where(part.dates.span, start.time + length, np.datetime64("NaT", "s"))
    if part.where.clock and not np.isnan(seconds := read_clock_spans(table[part.where.clock[0]])).all():
        return start.time + seconds.astype("timedelta64[s]")
    return None


def _precision(part: DateColumn, time: np.ndarray, known: np.ndarray) -> Precision:
    if np.count_nonzero(part.dates.month_only & known) > 0.05 * known.sum():
        return "month"
    if not (at_midnight := (seconds_of_day(time) == 0)[known]).all():
        return "minute" if at_midnight.mean() < 0.99 else "day"
    time = time[known]
    firsts = np.all(time == time.astype("datetime64[M]"))
    return "month" if firsts and (part.names_month or (len(time) >= 20 and np.ptp(time))) else "day"


def coarsest(precisions: Sequence[Precision | None]) -> Precision | None:
    return min(filter(None, precisions), key=PRECISIONS.index, default=None)


def _check_unread(part: DateColumn, known: np.ndarray) -> None:
    if not part.where.date:
        return
    unread = ~known & is_filled(part.columns.table[part.where.date[0]])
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
    types, codes = table["type"].cat.categories, table["type"].cat.codes.to_numpy()
    time, possible = table["time"].to_numpy(), np.append(np.ones(len(types), bool), False)
    rows = evenly(len(table), _FIRST_LOOK_ROWS)
    for _ in range(2):  # A sample rules out the common types, and then all rows of the others are tried.
        possible[codes[rows][~np.isnat(time[rows]) & (seconds_of_day(time[rows]) != 0)]] = False
        rows = np.flatnonzero(looked_up(possible, codes) & ~np.isnat(time))
    located = tallied(codes[rows][table["longitude"].iloc[rows].notna().to_numpy()], len(types))
    return list(types[tallied(codes[rows], len(types)) >= np.where(located, 20, 3)])
