"""Dates with their times, from text or numbers to their fields.

With its digits turned to zeros, a column of a million dates has only a few *shapes*, such as
"00/00/0000 00:00:00 PM". A pattern is matched once for each shape to learn where the fields lie, and
NumPy then reads those places in all rows of that shape. So any mix of spellings is read at one speed.
Which of two small numbers is the day is left open here: the whole source decides that.
"""

import re
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastcrime._engine.threads import for_chunks, thread_count
from fastcrime.io.recognise.six_digits import SERIALS, find_six_digits, with_century
from fastcrime.io.values import (
    CODED,
    ROWS_IN_CACHE,
    distinct,
    is_filled,
    is_text,
    looked_up,
    name_key,
    numbers,
    sample,
    text_buffers,
)

# English, French, Spanish, Portuguese, German, Italian and Dutch.
_MONTH_NAMES = (
    "january janvier enero janeiro januar gennaio januari",
    "february fevrier febrero fevereiro februar febbraio februari",
    "march mars marzo marco marz maart",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juin junio junho juni giugno",
    "july juillet julio julho juli luglio",
    "august aout agosto augustus",
    "september septembre septiembre setembro settembre",
    "october octobre octubre outubro oktober ottobre",
    "november novembre noviembre novembro",
    "december decembre diciembre dezembro dezember dicembre",
)
_NAME = r"(?P<name>[^\W\d_]{3,10})\.?"
_YEAR = r"(?P<year>0000|00)"
_PACKED = r"(?P<packed>0{7,8})"  # Saved as a number, 03252024 loses its zero.
_GAP = r"(?:\sde\s|[-/.,\s]{0,2})"
_HOUR = (
    r"(?P<hour>00?)(?:[:.h]?(?P<minute>00)(?:[:.]?(?P<second>00)(?:[.,]0+)?)?)?"
    r"\s{0,2}(?:(?P<half>[ap])(?:\.?\s?m\.?)?|h|hrs|uhr)?"
)
_OPEN_ORDER = r"(?P<first>00?)[-/.\s]\s?(?P<other>00?)[-/.\s]\s?" + _YEAR
_CLOCK = (
    r"(?:(?:t|[\s,:@_-]{1,3}|\sat\s)"
    + _HOUR
    + r"\s?(?P<zone>(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>00)(?::?(?P<zone_minute>00))?)?)"
    r"(?:\s?(?:[a-z]{1,3}[sd]t|cet|utc))?"
    r"(?:\s\([a-z ]+\))?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s)?"
_SHAPES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        *(
            _WEEKDAY + date + _CLOCK
            for date in (
                r"(?P<year>0000)[-/.\s](?P<month>00?)[-/.\s](?P<day>00?)",
                _OPEN_ORDER,
                r"(?P<day>00?)(?:st|nd|rd|th|er)?" + _GAP + _NAME + _GAP + _YEAR,
                _NAME + _GAP + r"(?P<day>00?)(?:st|nd|rd|th)?[-/,\s]{1,2}" + _YEAR,
                r"(?P<year>0000)" + _GAP + _NAME + _GAP + r"(?P<day>00?)",
                _PACKED,
            )
        ),
        _WEEKDAY + _NAME + _GAP + r"(?P<day>00?)" + _CLOCK + r"\s(?P<year>0000)",
        r"(?=00?:)" + _HOUR + r",?\s" + _OPEN_ORDER,
        _PACKED + r"(?P<hour>00)(?P<minute>00)(?P<second>00)?",
        r"(?P<year>0000)[-/m](?P<month>00?)",
        r"(?P<year>0000)(?P<month>00)",
        r"(?P<month>00?)[-/](?P<year>0000)",
        _NAME + _GAP + _YEAR,
        r"(?P<year>0000)" + _GAP + _NAME,
    )
]
_FROM = re.compile(r"(?:(?:between|from|vom|von|zwischen|entre|del?|du|dal|van|tussen)\s)?", re.IGNORECASE)
UNTIL = re.compile(
    r"\s?[-/~\u2013\u2014]\s?|\s(?:to|and|until|thru|through|bis(?: zum)?|und|al?|au|et?|y|hasta|até|tot|en)\s",
    re.IGNORECASE,
)
# One end of a span may leave out what the other says: 17.-18.03.2024, or 25/03/2024 21:05 - 22:30.
_FIRST_DAY = re.compile(r"(?P<day>00?)(?:\.(?P<month>00?))?\.|(?P<bare>00?)")
_LAST_HOUR = re.compile(r"(?=00?[:.h]00|0000$|00?\s?[ap])" + _HOUR, re.IGNORECASE)
NO_OFFSET = np.iinfo(np.int16).min
_DAY_S = 86_400
_MONTH_STARTS = np.arange("1900-01", "2200-02", dtype="datetime64[M]").astype("datetime64[D]").view(np.int64)


@dataclass(frozen=True)
class Dates:
    """The fields of a column of dates, an entry a row. A row that is no date has year 0."""

    year: np.ndarray
    month: np.ndarray
    day: np.ndarray
    second: np.ndarray  # of the day
    offset_minutes: np.ndarray  # from UTC, or NO_OFFSET
    open_order: np.ndarray  # month and day are as written, and may have to change places
    short_year: np.ndarray
    month_only: np.ndarray
    six_digits: np.ndarray  # as in 250324, where the year may also come first
    span: np.ndarray  # The cell gives an end too.

    @classmethod
    def blank(cls, n: int) -> "Dates":
        year, month, day = np.zeros((3, n), np.int16)
        return cls(
            year, month, day, np.zeros(n, np.int32), np.full(n, NO_OFFSET, np.int16), *np.zeros((5, n), bool)
        )

    def written(self, day_first: bool) -> np.ndarray:
        """The times as written, as datetime64[s]; NaT for impossible dates and for placeholder dates."""
        time = np.empty(len(self.year), "datetime64[s]")

        def convert(_: int, start: int, stop: int) -> None:
            rows = slice(start, stop)
            year, month, day = self.year[rows], self.month[rows], self.day[rows]
            if day_first:
                month, day = np.where(self.open_order[rows], (day, month), (month, day))
            valid = (year >= 1900) & (year < 2200) & (month >= 1) & (month <= 12) & (day >= 1)
            index = (((year - 1900) * 12 + month - 1) * valid).astype(np.intp)
            days = _MONTH_STARTS.take(index) + (day - 1)
            seconds = days * _DAY_S + self.second[rows]
            valid &= (days < _MONTH_STARTS[1:].take(index)) & (days != _MONTH_STARTS[0]) & (seconds != 0)
            time[rows] = seconds.view(time.dtype)
            time[rows][~valid] = np.datetime64("NaT", "s")

        for_chunks(convert, len(time), chunk=ROWS_IN_CACHE, threads=thread_count(None))
        return time


def seconds_of_day(time: np.ndarray) -> np.ndarray:
    """The seconds since midnight of each time."""
    seconds = time.astype("datetime64[s]", copy=False).view(np.int64)
    whole = seconds // _DAY_S  # NumPy divides several times faster than it takes a remainder.
    whole *= _DAY_S
    return np.subtract(seconds, whole, out=whole)


@lru_cache(maxsize=256)
def month_number(name: str) -> int | None:
    key = name_key(name)
    found = [i for i, names in enumerate(_MONTH_NAMES, 1) if any(n.startswith(key) for n in names.split())]
    return found[0] if len(key) >= 3 and len(found) == 1 else None


def read_dates(column: pa.ChunkedArray) -> Dates:
    """Read text, workbook serial numbers, or seconds or milliseconds since 1970."""
    dates = _read(column)
    if short := find_six_digits(column):
        rows = short.rows
        dates.month[rows], dates.day[rows], dates.year[rows] = short.first, short.other, short.year
        dates.second[rows], dates.month_only[rows] = 0, False
        dates.open_order[rows] = dates.short_year[rows] = dates.six_digits[rows] = True
    return dates


def read_span_ends(column: pa.ChunkedArray) -> Dates:
    """The column as `read_dates` reads it, but with the end of each span in place of its start."""
    return _read(column, ends=True)


def _read(column: pa.ChunkedArray, ends: bool = False) -> Dates:
    if not is_text(column):
        return _from_numbers(numbers(column))
    if column.type == CODED:
        words, codes = distinct(column)
        dates = _read(pa.chunked_array([words, pa.nulls(1, pa.string())]), ends)
        return Dates(*(looked_up(field, codes) for field in vars(dates).values()))
    if _counts_milliseconds(column):
        return _from_numbers(numbers(column))
    dates = Dates.blank(len(column))

    def read(_: int, start: int, stop: int) -> None:
        _read_text(column[start:stop].combine_chunks().fill_null(""), dates, start, ends)

    for_chunks(read, len(column), chunk=ROWS_IN_CACHE, threads=thread_count(None))
    unread = (dates.year == 0) & is_filled(column)
    if unread.any():
        for name, field in vars(_from_numbers(numbers(column.filter(unread)))).items():
            getattr(dates, name)[unread] = field
    return dates


def _counts_milliseconds(column: pa.ChunkedArray) -> bool:
    """Whether these are numbers of 12 or 13 digits, most of which spell no date as 250320242105 does."""
    words = sample(column).combine_chunks()
    if (
        not len(words)
        or np.mean(pc.match_substring_regex(words, r"^\d{12,13}$").to_numpy(zero_copy_only=False)) < 0.9
    ):
        return False
    spelled = Dates.blank(len(words))
    _read_text(words, spelled, 0)
    return bool(np.mean(np.isnat(spelled.written(True)) & np.isnat(spelled.written(False))) > 0.5)


def _from_numbers(values: np.ndarray) -> Dates:
    dates = Dates.blank(len(values))
    typical = 0 if np.isnan(values).all() else np.nanmedian(values)
    if SERIALS[0] < typical < SERIALS[1]:
        seconds, offset = (values - 25_569) * _DAY_S, NO_OFFSET  # 25,569 is 1 January 1970.
    elif 3e8 < typical < 2e9:  # 1979 to 2033
        seconds, offset = values, 0
    elif 3.2e11 < typical < 4e12:  # 1980 to 2096
        seconds, offset = values / 1000, 0
    else:
        whole = np.where((values == np.floor(values)) & (np.abs(values) < 1e15), values, 0).astype(np.int64)
        _read_text(pa.array(whole).cast(pa.string()), dates, 0)
        return dates
    known = np.abs(seconds) < 1e10
    seconds = np.where(known, np.round(seconds), 0).astype(np.int64)
    times = pd.DatetimeIndex(seconds.view("datetime64[s]"))
    dates.year[:], dates.month[:], dates.day[:] = np.where(known, times.year, 0), times.month, times.day
    dates.second[:], dates.offset_minutes[:] = seconds % _DAY_S, offset
    return dates


def _read_text(text: pa.Array, dates: Dates, start: int, ends: bool = False) -> None:
    if not len(text):
        return
    starts, raw = text_buffers(text)
    digits = raw - np.uint8(ord("0"))
    digits *= digits < 10
    zeroed = pa.StringArray.from_buffers(len(text), pa.py_buffer(starts), pa.py_buffer(raw - digits))
    shapes = pc.dictionary_encode(zeroed)
    codes = shapes.indices.to_numpy()
    order = np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(codes))[:-1])
    for shape, rows in zip(shapes.dictionary.to_pylist(), groups, strict=True):
        if match := _match(shape):
            _read_shape(match, raw, starts[rows].astype(np.intp), dates, rows + start)
        elif span := _match_span(shape):
            _read_span(span, raw, starts[rows].astype(np.intp), dates, rows + start, ends)


@lru_cache(maxsize=1024)
def _match(shape: str, start: int = 0, stop: int | None = None) -> re.Match[str] | None:
    stop = len(shape) if stop is None else stop
    for match in filter(None, (p.fullmatch(shape, start, stop) for p in _SHAPES if stop - start < 64)):
        found = match.groupdict()
        # 25/03/2024 21:05-22:30 is a span: an offset follows seconds or a T.
        if re.search(r"\s00?:00\s?-00:00$", match[0]):
            continue
        if "name" not in found or month_number(found["name"]):
            return match
    return None


@lru_cache(maxsize=1024)
def _match_span(shape: str) -> tuple[re.Match[str], re.Match[str]] | None:
    """The start and the end, of which one may be short."""
    if len(shape) > 100 or not (opening := _FROM.match(shape)):
        return None
    for until in UNTIL.finditer(shape):
        first, last = _match(shape, opening.end(), until.start()), _match(shape, until.end())
        if first and not last and first.groupdict().get("hour"):
            last = _LAST_HOUR.fullmatch(shape, until.end())
        elif last and not first and (short := _FIRST_DAY.fullmatch(shape, opening.end(), until.start())):
            first = short if last.groupdict().get("name" if short["bare"] else "first") else None
        if first and last:
            return first, last
    return None


def _read_span(
    span: tuple[re.Match[str], ...],
    raw: np.ndarray,
    at: np.ndarray,
    dates: Dates,
    rows: np.ndarray,
    ends: bool,
) -> None:
    first, last = span
    whole = last if first.re is _FIRST_DAY or (ends and last.re is not _LAST_HOUR) else first
    _read_shape(whole, raw, at, dates, rows)
    dates.span[rows] = True
    if ends and last.re is _LAST_HOUR:
        seconds = _clock_seconds(last, raw, at)
        dates.second[rows] = seconds + _DAY_S * (seconds < dates.second[rows])
    elif not ends and first.re is _FIRST_DAY:
        # Only dates with the day first are shortened so. Their fields are as written.
        day, month = (dates.day, dates.month) if first["bare"] else (dates.month, dates.day)
        first_day, last_month = _number(first, "bare" if first["bare"] else "day", raw, at), month[rows]
        earlier = (last_month - 1 - (first_day > day[rows])) % 12 + 1
        day[rows], month[rows] = first_day, _number(first, "month", raw, at) if first["month"] else earlier
        dates.year[rows] -= month[rows] > last_month
        dates.second[rows] = 0


def _number(match: re.Match[str], field: str, raw: np.ndarray, at: np.ndarray) -> np.ndarray:
    """A field of the rows that begin `at` these bytes; 0 if their shape lacks it."""
    value = np.zeros(len(at), np.int32)
    if digits := match.groupdict().get(field):
        first = len(match.string[: match.start(field)].encode())
        for place in range(first, first + len(digits)):
            value *= 10
            value += raw[place:].take(at) & 15
    return value


def _clock_seconds(match: re.Match[str], raw: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Over a day's seconds where the time is impossible."""
    hour, minute, second = (_number(match, field, raw, at) for field in ("hour", "minute", "second"))
    if half := match.groupdict().get("half"):
        hour = np.where(hour > 12, hour, hour % 12 + 12 * (half.lower() == "p"))
    return np.where((minute < 60) & (second <= 60), hour * 3600 + minute * 60 + second, _DAY_S + 1)


def _read_shape(
    match: re.Match[str], raw: np.ndarray, at: np.ndarray, dates: Dates, rows: np.ndarray
) -> None:
    found = {name: text for name, text in match.groupdict().items() if text}
    number = partial(_number, match, raw=raw, at=at)
    year, seconds = number("year"), _clock_seconds(match, raw, at)
    if "packed" in found:
        head, tail = np.divmod(number("packed"), 10_000)
        last = tail >= 1900  # no month and day look like a year
        year, both = np.where(last, tail, head), np.where(last, head, tail)
        (dates.month[rows], dates.day[rows]), dates.open_order[rows] = np.divmod(both, 100), last
    elif len(found["year"]) == 2:
        year = with_century(year)
        dates.short_year[rows] = True
    dates.year[rows] = np.where(seconds <= _DAY_S, year, 0)
    dates.second[rows] = seconds
    if "first" in found:
        dates.month[rows], dates.day[rows], dates.open_order[rows] = number("first"), number("other"), True
    elif "packed" not in found:
        dates.month[rows] = month_number(found["name"]) if "name" in found else number("month")
        dates.day[rows] = number("day") if "day" in found else 1
        dates.month_only[rows] = "day" not in found
    if "zone" in found:
        sign = -1 if found.get("sign") == "-" else 1
        dates.offset_minutes[rows] = sign * (number("zone_hour") * 60 + number("zone_minute"))
