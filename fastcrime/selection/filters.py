"""The filters that every job takes, from what a user types to the rows that pass and the words for a title."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.arrays import Mask
from fastcrime.errors import InputError
from fastcrime.io import Incidents
from fastcrime.io.arguments import DateLike
from fastcrime.io.matching import column_named, values_matching
from fastcrime.io.values import value_key
from fastcrime.messages.wording import WEEKDAYS, counted, listed

MINUTES_A_DAY = 24 * 60
_DAYS_IN = {"day": 1, "week": 7, "month": 30.44, "year": 365.25}
_MOST_YEARS = 100  # Longer than any police archive.
_CLOCK = r"(\d\d?)(?:[:.h]?(\d\d))?\s*(?:([ap])\.?m\.?|h)?"
_TO = r"\s*(?:-|\N{EN DASH}|\bto\b)\s*"
_RUNS_OF_DAYS = {"weekend": "sat-sun", "weekends": "sat-sun", "weekdays": "mon-fri"}


class Filters(TypedDict, total=False):
    """The keywords that a job hands on to `select`."""

    since: DateLike | None
    until: DateLike | None
    last: str | int | timedelta | None
    hours: str | tuple[int, int] | None
    weekdays: str | Iterable[str | int] | None
    where: Mapping[str, Any] | None


@dataclass(frozen=True)
class Criteria:
    """The filters other than dates, types and the boundary, as they were understood.

    Attributes
    ----------
    last : (int, str) or None
        A number of days, weeks, months or years.
    hours : (int, int) or None
        Minutes after midnight: the first that passes, and the first that does not.
    weekdays : tuple of int
        Monday is 0. Empty if none was chosen.
    where : mapping
        For each column, the values or patterns of which a row needs one.

    Examples
    --------
    >>> Criteria.of(hours="10pm-6am", weekdays="fri,sat", where={"District": 7}).words
    ['22:00 to 06:00', 'Fridays and Saturdays', 'District 7']
    """

    last: tuple[int, str] | None = None
    hours: tuple[int, int] | None = None
    weekdays: tuple[int, ...] = ()
    where: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, last: Any = None, hours: Any = None, weekdays: Any = None, where: Any = None) -> "Criteria":
        """Read the arguments of `select`."""
        return cls(
            None if last is None else _length(last),
            None if hours is None else _hours(hours),
            () if weekdays is None else _weekdays(weekdays),
            {} if where is None else _conditions(where),
        )

    def over(self, earlier: "Criteria") -> "Criteria":
        """These, and those of `earlier` that are not given again."""
        given = self.last or earlier.last, self.hours or earlier.hours, self.weekdays or earlier.weekdays
        return Criteria(*given, {**earlier.where, **self.where})

    @property
    def words(self) -> list[str]:
        """A phrase for each filter that applies to every period."""
        words = (
            ["{:02}:{:02} to {:02}:{:02}".format(*divmod(self.hours[0], 60), *divmod(self.hours[1], 60))]
            if self.hours
            else []
        )
        if self.weekdays:
            words.append(listed([f"{WEEKDAYS[day]}s" for day in self.weekdays], 7))
        return words + [f"{name} {' or '.join(map(str, values))}" for name, values in self.where.items()]

    def on_days(self, days: pd.DatetimeIndex) -> Mask:
        """Which of these days are on the chosen weekdays."""
        return np.isin(days.day_of_week, self.weekdays or range(7))

    def at_minutes(self, minutes: NDArray[np.integer]) -> Mask:
        """Which of these minutes after midnight are in the chosen hours."""
        start, stop = self.hours or (0, 0)
        return (minutes - start) % MINUTES_A_DAY < ((stop - start) % MINUTES_A_DAY or MINUTES_A_DAY)

    def failing(self, incidents: Incidents) -> dict[str, Mask]:
        """The rows that each filter leaves out, by reason code."""
        none, time = np.zeros(len(incidents), bool), incidents.table["time"]
        rows = {"other_value": none, "other_weekday": none, "other_hour": none}
        for name, wanted in self.where.items():
            column = incidents.table[column_named(incidents.table, incidents.quality.columns, name, "where")]
            rows["other_value"] = rows["other_value"] | ~_holding(column, wanted, name)
        if self.weekdays:
            incidents.require("`weekdays`", time="day")
            rows["other_weekday"] = ~self.on_days(pd.DatetimeIndex(time))
        if self.hours:
            incidents.require("`hours`", time="minute")
            rows["other_hour"] = ~(incidents.timed & self.at_minutes(minutes_of_day(time)))
        return rows

    def first_day(self, last_day: pd.Timestamp, by_month: bool) -> pd.Timestamp:
        """Where the period begins that `last` names, if it ends on `last_day`."""
        number, unit = self.length(by_month)
        return last_day + pd.Timedelta(days=1) - pd.DateOffset(**{f"{unit}s": number})

    def last_in_words(self, by_month: bool) -> str:
        """As in "last 90 days" or "last month"."""
        number, unit = self.length(by_month)
        return f"last {counted(number, unit).removeprefix('1 ')}"

    def length(self, by_month: bool) -> tuple[int, str]:
        """`last`, in whole months where the source gives no days."""
        assert self.last is not None
        number, unit = self.last
        if not by_month or unit in ("month", "year"):
            return number, unit
        if number * _DAYS_IN[unit] < 28:
            text = (
                f"`last` asks for {counted(number, unit)}, and this source gives only months. Use `last=1m`."
            )
            raise InputError(text, "missing_column")
        return round(number * _DAYS_IN[unit] / _DAYS_IN["month"]), "month"


def minutes_of_day(time: pd.Series) -> NDArray[np.int64]:
    """The minutes after midnight. That of a missing time means nothing."""
    return time.to_numpy().astype("M8[m]").view(np.int64) % MINUTES_A_DAY


def _holding(column: pd.Series, wanted: tuple[Any, ...], name: str) -> Mask:
    """Which rows have one of these values. An empty one stands for a blank cell."""
    given = [value for value in wanted if value is not None and value_key(value)]
    rows = column.isin(values_matching(column, given, name, "where") if given else [])
    return (rows | (column.isna() & (len(given) < len(wanted)))).to_numpy(bool)


def _length(last: Any) -> tuple[int, str]:
    text = f"{last / timedelta(days=1):g}" if isinstance(last, timedelta) else str(last)
    found = re.fullmatch(r"(\d+)\s*([a-z]*)", text.strip().lower())
    unit = next((unit for unit in _DAYS_IN if found and f"{unit}s".startswith(found[2])), None)
    if not (found and unit and 0 < int(found[1]) <= _MOST_YEARS * _DAYS_IN["year"] / _DAYS_IN[unit]):
        raise InputError(
            f"`last={last!r}` is not a length of time from a day to {_MOST_YEARS} years. "
            "Write it as 90d, 8w, 6m or 1y."
        )
    return int(found[1]), unit


def _hours(hours: Any) -> tuple[int, int]:
    text = "-".join(map(str, hours)) if isinstance(hours, tuple | list) else str(hours)
    ends = [_minute(part) for part in re.split(_TO, text.strip().lower())]
    if len(ends) == 1:
        ends.append(ends[0] + 60 if 0 <= ends[0] <= MINUTES_A_DAY - 60 else -1)
    if len(ends) != 2 or min(ends) < 0 or ends[0] == ends[1]:
        raise InputError(
            f"`hours={hours!r}` is not a span of the day. Write its start and its end, as in 22-06 or 07:30-16:00."
        )
    return ends[0], ends[1]


def _minute(text: str) -> int:
    """The minutes after midnight of a time of day, or -1."""
    if not (found := re.fullmatch(_CLOCK, text)):
        return -1
    hour, minute = int(found[1]), int(found[2] or 0)
    if found[3] and hour <= 12:
        hour = hour % 12 + 12 * (found[3] == "p")
    return hour * 60 + minute if minute < 60 and hour * 60 + minute <= MINUTES_A_DAY else -1


def _weekdays(weekdays: Any) -> tuple[int, ...]:
    def number(word: str) -> int:
        days = [at for at, name in enumerate(WEEKDAYS) if word and f"{name}s".lower().startswith(word)]
        if len(days) != 1:
            raise InputError(f"`weekdays` has {word!r}, which is not one day. Write fri,sat or mon-fri.")
        return days[0]

    items = weekdays if isinstance(weekdays, Iterable) and not isinstance(weekdays, str) else [weekdays]
    # Programs count Monday as 0. Typed, a number could as well count from 1, or from Sunday.
    text = ",".join(WEEKDAYS[it] if it in range(7) else str(it) for it in items).lower()
    days: list[int] = []
    for run in re.split(r"[,;\s]+", re.sub(_TO, "-", text).strip(",; ")):
        first, _, last = _RUNS_OF_DAYS.get(run, run).partition("-")
        start, stop = number(first), number(last or first)
        days += [(start + step) % 7 for step in range((stop - start) % 7 + 1)]
    return tuple(dict.fromkeys(days))


def _conditions(where: Any) -> dict[str, tuple[Any, ...]]:
    """Read a mapping, or texts such as "District=7". Those that name one column are alternatives."""
    if not isinstance(where, Mapping):
        texts = [where] if isinstance(where, str) else list(where)
        if faulty := [text for text in texts if not re.match(r"\s*[^=\s][^=]*=", str(text))]:
            raise InputError(f"`where` has {faulty[0]!r}. Give a column and a value, as in District=7.")
        pairs = [tuple(part.strip() for part in text.split("=", 1)) for text in texts]
    else:
        pairs = [
            (name, value)
            for name, values in where.items()
            for value in (values if pd.api.types.is_list_like(values) else [values])
        ]
        if empty := [name for name in where if name not in dict(pairs)]:
            raise InputError(f"`where` gives no value for {empty[0]!r}.")
    spelled: dict[str, str] = {}
    found: dict[str, tuple[Any, ...]] = {}
    for name, value in pairs:
        name = spelled.setdefault(str(name).casefold(), str(name))
        found[name] = (*found.get(name, ()), value)
    return found
