"""Which columns say when an incident happened."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

import numpy as np

from fastcrime.errors import InputError
from fastcrime.io.incidents import LATER_TIMES
from fastcrime.io.recognise.clocks import read_clock
from fastcrime.io.recognise.columns import Columns, matches, matching, patterns, rank
from fastcrime.io.recognise.dates import Dates, month_number, read_dates
from fastcrime.io.recognise.six_digits import find_six_digits
from fastcrime.io.values import distinct, is_number, name_key, numbers, spread

_OCCURRED, _PLAIN, _REPORTED, _ENDED, _CLEARED, _UNRELATED = range(6)


@dataclass(frozen=True)
class TimeColumns:
    """Where the time is: `date` is one column, or year, month and perhaps day."""

    date: list[str] = field(default_factory=list)
    clock: list[str] = field(default_factory=list)  # a time of day or an hour, and perhaps minutes
    half: str | None = None  # AM or PM
    others: list[str] = field(default_factory=list)  # of dates: they too show the order of day and month
    later: dict[str, "TimeColumns"] = field(default_factory=dict)  # for `time_end` and `reported`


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
            column = cls(columns, where, read_dates(parts[0]), source)
            if column.dates.six_digits.any() and (short := find_six_digits(parts[0])) and short.may_be_serial:
                raise InputError(
                    f"{column.cite(short.rows)} may be a date that has lost its leading zero, or a workbook's "
                    f"serial number, and {where.date[0]!r} has too few days to show which. Write the dates "
                    "such as 2024-03-09.",
                    "ambiguous_date",
                )
            return column
        dates = Dates.blank(len(columns.table))
        dates.day[:], dates.month_only[:] = 1, len(parts) == 2
        for into, part in zip((dates.year, dates.month, dates.day), parts, strict=False):
            values = numbers(part, mark="thousands")
            if into is dates.month:
                words, codes = distinct(part)
                values = np.fmax(values, spread(map(month_number, map(str, words.to_pylist())), codes))
            into[:] = np.where((values > 0) & (values < 9999), values, 0)
        return cls(columns, where, dates, source)

    @property
    def names_month(self) -> bool:
        return len(self.where.date) == 1 and matches(self.where.date[0], patterns("time")["month"])

    def value(self, row: int) -> str:
        return " ".join(str(self.columns.table[name][row].as_py()) for name in self.where.date)

    def cite(self, rows: np.ndarray) -> str:
        return f"{self.value(int(np.argmax(rows)))!r} in {self.source}"


def _moment(name: str) -> int:
    """Which moment of an incident a column records; an analyst prefers the lowest."""
    kinds = (
        ("never", _UNRELATED),
        ("cleared", _CLEARED),
        ("end", _ENDED),
        ("reported", _REPORTED),
        ("occurred", _OCCURRED),
    )
    return next((moment for kind, moment in kinds if matches(name, patterns("time")[kind])), _PLAIN)


def find_time_columns(columns: Columns, source: str) -> TimeColumns:
    """Choose when the incident happened or began over when it was reported or ended."""
    scores = {name: score for name in columns.free() if (score := _date_score(columns, name))}
    options = _split_dates(columns)
    options.update({(name,): score for name, score in scores.items() if _moment(name) != _UNRELATED})
    ranked = sorted(options, key=options.__getitem__)
    date, clock = _given(columns, "time")
    clock = columns.given.get("clock") if clock is None else clock
    if date is None:
        ranked = _earliest_first(columns, ranked, options)
        date = list(ranked[0]) if ranked else []
        if not date:
            _refuse_unread(columns, source)
        columns.note_choice("time", date, [option[0] for option in ranked[1:] if len(option) == 1])
    if not date:
        return TimeColumns()
    columns.taken.update(date)
    half = next(iter(matching(columns.free(), patterns("time")["half"])), None)
    clock = _find_clock(columns, date) if clock is None else clock
    start = TimeColumns(date, clock, half, [name for name in scores if name not in date])
    by_day = [list(option) for option in ranked if not options[option][1] and list(option) != date]
    later = {role: _find_later(columns, role, start, by_day) for role in LATER_TIMES}
    return replace(start, later={role: found for role, found in later.items() if found})


def _earliest_first(
    columns: Columns, ranked: list[tuple[str, ...]], scores: dict[tuple[str, ...], tuple[int, ...]]
) -> list[tuple[str, ...]]:
    """Where no name says when the incident began, the dates do: whatever else is recorded comes after."""
    if not ranked or ranked[0] == ("time",) or matches(ranked[0][0], patterns("time")["began"]):
        return ranked
    first = ranked[0]
    for other in ranked[1:]:
        if scores[other][:2] <= scores[first][:2] and _precedes(columns, other, first):
            first = other
    return [first, *(other for other in ranked if other != first)]


def _readings(columns: Columns, names: Sequence[str]) -> list[np.ndarray]:
    """A few rows of these columns as times, a row a column, in whichever order of day and month reads the most."""
    dates = list(map(read_dates, columns.rows(names)))
    orders = [np.array([column.written(day_first) for column in dates]) for day_first in (False, True)]
    fewest = min(np.isnat(times).sum() for times in orders)
    return [times for times in orders if np.isnat(times).sum() == fewest]


def _precedes(columns: Columns, one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether the first dates are an earlier moment of the same incidents, and not the start of their week."""

    def earlier(times: np.ndarray) -> bool:
        times = times[:, ~np.isnat(times).any(axis=0)]
        days = times.astype("datetime64[D]")
        if not times.size or 2 * len(np.unique(days[0])) < len(np.unique(days[1])):
            return False
        first, second = days if (times == days).all(axis=1).any() else times
        soon = np.median(second - first) < np.timedelta64(365, "D")
        return bool(soon and np.mean(first < second) > 0.5 and np.mean(first > second) < 0.1)

    return len(one) == len(other) == 1 and all(map(earlier, _readings(columns, [*one, *other])))


def _on_a_dummy_day(columns: Columns, name: str) -> bool:
    """Whether these are times of day, with the date that a workbook or database gives to those."""
    if columns.share(name, r"\d(t|,?\s+)\d\d?:") < 0.5:
        return False
    dates = read_dates(columns.sample(name))
    if np.all(np.isin(dates.year, (0, 1, 1753, 1899, 1900, 1903, 1904, 1970))):
        return True
    # A spreadsheet may give them the day on which it saved them.
    one_day = len({*zip(dates.year, dates.month, dates.day, strict=True)}) == 1
    others = (read_dates(columns.sample(other)) for other in matching(columns.table.column_names, ".*date.*"))
    named = matches(name, patterns("time")["clock"]) and "date" not in name_key(name)
    return one_day and named and any(len({*zip(d.month, d.day, strict=True)}) > 2 for d in others)


def _given(columns: Columns, role: str) -> tuple[list[str] | None, list[str] | None]:
    """The date and the clock among the columns that the user named for a moment; None where there is none."""
    names = columns.given.get(role)
    if names and len(names) == 2 and _date_score(columns, names[0]):
        return names[:1], names[1:]
    if names and len(names) == 1 and not _date_score(columns, names[0]) and _is_clock(columns, names[0]):
        return None, names
    return (names[:3], names[3:] or None) if names else (names, None)


def _find_later(
    columns: Columns, role: str, start: TimeColumns, options: list[list[str]]
) -> TimeColumns | None:
    """The columns that give the end of the incident or its report. An end may be just a time of day."""
    moment = _ENDED if role == "time_end" else _REPORTED
    date, clock = _given(columns, role)
    if date == []:
        return None
    if role not in columns.given:
        if _moment(start.date[0]) >= _REPORTED:
            return None
        fitting = [option for option in options if _moment(option[0]) == moment]
        if moment == _REPORTED:
            told = patterns("time")["told"]
            fitting = sorted((o for o in fitting if matches(o[0], told)), key=lambda o: rank(o[0], told) or 0)
        date = next((o for o in fitting if not _precedes(columns, o, start.date)), None)
    if clock is None:
        clock = _find_clock(columns, date or start.date, moment, start.clock)
    if date:
        return TimeColumns(date, clock)
    return TimeColumns(start.date, clock) if clock and start.clock and moment == _ENDED else None


def _date_score(columns: Columns, name: str) -> tuple[int, ...] | None:
    """How good a column of dates is (lower is better), or None if it holds something else."""
    words = columns.sample(name)
    if columns.share(name, r"\d.{3}|.{3}\d") < 0.5:
        return None
    named = matches(name, patterns("time")["dated"])
    if not named and is_number(words[0].as_py()):
        return None
    if _on_a_dummy_day(columns, name):
        return None
    dates = read_dates(words)
    # Under a name such as "incident_time" or "occurred_zip", these are dates only for want of better.
    doubtful = "dat" not in name_key(name) and columns.share(name, r"^\d{5,6}$") > 0.5
    if doubtful and dates.six_digits.any() and matches(name, patterns("time")["clock"]):
        return None  # 101524 is a quarter past ten.
    valid = ~np.isnat(dates.written(True)) | ~np.isnat(dates.written(False))
    months = bool(dates.month_only[valid].all())
    # Case numbers such as 2019-04 or 12-3-45 can pass for dates, but seldom all of them.
    if valid.mean() < (0.5 if named else 0.9):
        return None
    moment = -1 if name == "time" else _moment(name)
    last_resort = columns.filled(name) < 0.5 or (doubtful and not months)
    return last_resort, months, moment, 0, not dates.second.any(), not named


def _split_dates(columns: Columns) -> dict[tuple[str, ...], tuple[int, ...]]:
    options: dict[tuple[str, ...], tuple[int, ...]] = {}
    for year in _parts(columns, "year", 1900, 2200):
        month = _of_same_moment(year, _parts(columns, "month", 1, 12))
        if month and _moment(year) != _UNRELATED:
            day = _of_same_moment(year, _parts(columns, "day", 1, 31))
            # Numbers that stop at 7 over many rows are days of the week.
            if day and len(columns.sample(day)) > 40 and np.nanmax(numbers(columns.table[day])) <= 7:
                day = None
            names = (year, month, day) if day else (year, month)
            options[names] = columns.filled(year) < 0.5, not day, _moment(year), 1
    return options


def _parts(columns: Columns, part: str, least: int, most: int) -> list[str]:
    found = []
    for name in matching(columns.free(), patterns("time")[part]):
        if len(words := columns.sample(name)):
            values = numbers(words, mark="thousands")
            good = (values >= least) & (values <= most)
            if part == "month":
                good |= [month_number(word) is not None for word in words.to_pylist()]
            if good.mean() > 0.8:
                found.append(name)
    return found


def _of_same_moment(name: str, candidates: list[str]) -> str | None:
    """The candidate that records the same moment as `name`."""
    moment = _moment(name)
    fitting = [
        c for c in candidates if _moment(c) in (moment, _PLAIN) or (moment == _PLAIN and _moment(c) < _ENDED)
    ]

    def distance(candidate: str) -> tuple[bool, int, float]:
        similarity = SequenceMatcher(None, name_key(name), name_key(candidate)).ratio()
        return _moment(candidate) != moment, _moment(candidate), -similarity

    return min(fitting, key=distance, default=None)


def _is_clock(columns: Columns, name: str) -> bool:
    words = columns.sample(name)
    if not len(words) or np.mean(valid := ~np.isnan(read_clock(words, hours=True))) <= 0.5:
        return False
    # Six in ten of any numbers end in possible minutes.
    different = dict(zip(words.to_pylist(), valid, strict=True))
    return len(different) < 20 or columns.share(name, r"^\d+$") < 0.9 or np.mean([*different.values()]) > 0.8


def _repeats_the_day(columns: Columns, name: str, date: Sequence[str]) -> bool:
    """Whether the numbers are the date again, as a workbook's serial numbers."""
    if columns.share(name, r"^\d\d\W?\d{3}(\.0+)?$") < 0.9 or len(date) > 1:
        return False
    serials, written = columns.rows([name, *date])
    days, dates = (
        np.datetime64("1899-12-30") + numbers(serials, mark="thousands").astype("timedelta64[D]"),
        read_dates(written),
    )
    same = (days == dates.written(day_first).astype("datetime64[D]") for day_first in (False, True))
    return any(rows.sum() > (len(serials) - serials.null_count) / 2 for rows in same)


def _find_clock(
    columns: Columns, dates: Sequence[str], moment: int | None = None, apart_from: Sequence[str] = ()
) -> list[str]:
    """The time of day that goes with these `dates`; given a `moment`, only under a name for it."""
    date = dates[0]
    clocks = [
        name
        for name in columns.free()
        if name not in apart_from
        and (moment is None or _moment(name) == moment)
        and (
            matches(name, patterns("time")["clock"])
            or columns.share(name, r"^\d\d?:\d\d(:\d\d)?( ?[ap]m)?$") > 0.9
        )
        # A column of whole dates and times belongs to another moment.
        and (
            columns.share(name, r"^\d+[-/]\d+[-/]|\d{4}(t|,?\s+)\d\d?:") < 0.5
            or _on_a_dummy_day(columns, name)
        )
        and _is_clock(columns, name)
        and not _repeats_the_day(columns, name, dates)
    ]
    if moment is not None and _moment(date) != moment:
        date = next(iter(clocks), date)
    exact = [name for name in clocks if columns.share(name, r"\d[:.h]?\d\d") > 0.5]
    if clock := _of_same_moment(date, exact):
        return [clock]
    if hour := _of_same_moment(date, clocks):
        minute = _of_same_moment(hour, _parts(columns, "minute", 0, 59))
        return [hour, minute] if minute else [hour]
    return []


def _refuse_unread(columns: Columns, source: str) -> None:
    for name in matching(columns.free(), patterns("time")["surely"]):
        if columns.filled(name):
            raise unreadable_dates(source, name, columns.sample(name)[0].as_py())


def unreadable_dates(source: str, name: str, value: object) -> InputError:
    return InputError(
        f"{source}: {name!r} should hold dates, but {str(value)[:60]!r} cannot be read as one. Write dates "
        "such as 2024-03-09 14:30, name another column with `columns={'time': NAME}`, or pass "
        "`columns={'time': None}` to read the rows without times.",
        "malformed",
    )
