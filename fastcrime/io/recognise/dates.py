"""Dates and times of day, from text or numbers to their fields.

With its digits turned to zeros, a column of a million dates has only a few *shapes*, such as
"00/00/0000 00:00:00 PM". A pattern is matched once for each shape to learn where the fields lie, and
NumPy then reads those places in all rows of that shape. So any mix of spellings is read at one speed.
Which of two small numbers is the day is left open here: the whole source decides that.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastcrime._engine.threads import for_chunks, thread_count
from fastcrime.io.recognise.six_digits import SERIALS, find_six_digits, with_century
from fastcrime.io.values import CODED, distinct, is_text, name_key, numbers, spread, text_buffers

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
    # The name of the zone, or the end of a span: an incident counts from its start.
    r"(?:\s\([a-z ]+\)|\s(?:-|to)\s0[0/:.\sapm-]+)?)?"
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
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_TIME_OF_DAY = re.compile(
    r"(?:\d+[-/]\d+[-/]\d+[t\s])?(\d\d?)(?:[:.h]?(\d\d)(?:[:.](\d\d)(?:[.,]\d+)?)?)?\s?"
    r"(?:([ap])\.?\s?m?\.?|h|hrs?|z)?(?:\s?-\s?\1:?59)?",
    re.IGNORECASE,
)
NO_OFFSET = np.iinfo(np.int16).min
_DAY_S = 86_400
_ROWS_IN_CACHE = 50_000  # about 1 MB of text, which a processor's cache holds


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

    @classmethod
    def blank(cls, n: int) -> "Dates":
        year, month, day = np.zeros((3, n), np.int16)
        return cls(
            year, month, day, np.zeros(n, np.int32), np.full(n, NO_OFFSET, np.int16), *np.zeros((4, n), bool)
        )

    def written(self, day_first: bool) -> np.ndarray:
        """The times as written, as datetime64[s]; NaT for impossible dates and for placeholder dates."""
        swap = self.open_order & day_first
        month, day = np.where(swap, self.day, self.month), np.where(swap, self.month, self.day)
        starts = np.arange("1900-01", "2200-02", dtype="datetime64[M]").astype("datetime64[D]").view(np.int64)
        valid = (self.year >= 1900) & (self.year < 2200) & (month >= 1) & (month <= 12) & (day >= 1)
        index = np.where(valid, (self.year - 1900) * 12 + month - 1, 0)
        valid &= day <= np.diff(starts)[index]
        days = starts[index] + (day - 1)
        seconds = days * _DAY_S + self.second
        valid &= (days != starts[0]) & (seconds != 0)
        return np.where(valid, seconds.view("datetime64[s]"), np.datetime64("NaT"))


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


def _read(column: pa.ChunkedArray) -> Dates:
    if not is_text(column):
        return _from_numbers(numbers(column))
    if column.type == CODED:
        words, codes = distinct(column)
        dates = _read(pa.chunked_array([words, pa.nulls(1, pa.string())]))
        return Dates(*(field.take(codes) for field in vars(dates).values()))
    dates = Dates.blank(len(column))

    def read(_: int, start: int, stop: int) -> None:
        _read_text(column[start:stop].combine_chunks().fill_null(""), dates, start)

    for_chunks(read, len(column), chunk=_ROWS_IN_CACHE, threads=thread_count(None))
    unread = (dates.year == 0) & column.is_valid().to_numpy()
    if unread.any():
        for name, field in vars(_from_numbers(numbers(column.filter(unread)))).items():
            getattr(dates, name)[unread] = field
    return dates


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


def _read_text(text: pa.Array, dates: Dates, start: int) -> None:
    if not len(text):
        return
    starts, raw = text_buffers(text)
    digitless = pa.py_buffer(raw.tobytes().translate(_ZEROS))
    zeroed = pa.StringArray.from_buffers(len(text), pa.py_buffer(starts), digitless)
    shapes = pc.dictionary_encode(zeroed)
    codes = shapes.indices.to_numpy()
    order = np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(codes))[:-1])
    for shape, rows in zip(shapes.dictionary.to_pylist(), groups, strict=True):
        if match := _match(shape):
            _read_shape(match, raw, starts[rows].astype(np.intp), dates, rows + start)


@lru_cache(maxsize=1024)
def _match(shape: str) -> re.Match[str] | None:
    matches = filter(None, (pattern.fullmatch(shape) for pattern in _SHAPES)) if len(shape) < 64 else ()
    return next((m for m in matches if "name" not in m.re.groupindex or month_number(m["name"])), None)


def _read_shape(
    match: re.Match[str], raw: np.ndarray, at: np.ndarray, dates: Dates, rows: np.ndarray
) -> None:
    found = {name: text for name, text in match.groupdict().items() if text}

    def number(field: str) -> np.ndarray:
        value = np.zeros(len(at), np.int32)
        if field in found:
            first = len(match.string[: match.start(field)].encode())
            for place in range(first, first + len(found[field])):
                value *= 10
                value += raw[place:].take(at) & 15
        return value

    year, hour, minute, second = map(number, ("year", "hour", "minute", "second"))
    if "packed" in found:
        head, tail = np.divmod(number("packed"), 10_000)
        last = tail >= 1900  # no month and day look like a year
        year, both = np.where(last, tail, head), np.where(last, head, tail)
        (dates.month[rows], dates.day[rows]), dates.open_order[rows] = np.divmod(both, 100), last
    elif len(found["year"]) == 2:
        year = with_century(year)
        dates.short_year[rows] = True
    if "half" in found:
        hour = np.where(hour > 12, hour, hour % 12 + 12 * (found["half"].lower() == "p"))
    seconds = hour * 3600 + minute * 60 + second
    dates.year[rows] = np.where((seconds <= _DAY_S) & (minute < 60) & (second <= 60), year, 0)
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


def read_clock(column: pa.ChunkedArray, *, hours: bool) -> np.ndarray:
    """Seconds since midnight, or NaN. `hours` says that a small number is an hour, not 00:09."""
    found, codes = distinct(column)
    words = found.cast(pa.string()).to_pylist()
    values = numbers(pa.chunked_array([found]), mark="thousands")
    known = values[~np.isnan(values)]
    # 09.30 is a time of day, and 0.395833 a workbook's fraction of one.
    dotted = len(known) and all(re.fullmatch(r"\d\d?\.\d\d", word) for word in words)
    if len(known) < 0.9 * len(words) or not len(known) or (dotted and known.max() >= 1):
        return spread(map(_time_of_day, words), codes)
    if known.max() < 1:
        return spread(np.where(values >= 0, np.round(values * _DAY_S), np.nan), codes)
    padded = any(re.fullmatch(r"0\d{2,}", word) for word in words)
    # A few values such as 99 or 9999 stand for "unknown".
    small = np.mean(known > 99) < 0.08 and np.mean(known > 24) <= 0.5
    if small and not padded and (hours or len(known) > 1):
        hour, minute, second = values, values * 0, values * 0
    elif np.mean(known > 2400) <= 0.5:
        hour, minute, second = values // 100, values % 100, values * 0
    else:
        hour, minute, second = values // 10_000, values // 100 % 100, values % 100
    seconds = hour * 3600 + minute * 60 + second
    valid = (values >= 0) & (values == np.floor(values)) & (minute < 60) & (second < 60) & (seconds <= _DAY_S)
    others = [_time_of_day(w) if np.isnan(value) else None for w, value in zip(words, values, strict=True)]
    return spread(np.where(valid, seconds, np.array(others, np.float64)), codes)


def _time_of_day(word: str) -> float | None:
    if not (match := _TIME_OF_DAY.fullmatch(word)):
        return {"noon": _DAY_S / 2, "midday": _DAY_S / 2, "midnight": 0}.get(word.lower())
    hour, minute, second = (int(part or 0) for part in match.groups()[:3])
    if word.isdigit() and len(word) <= 2:  # among 09:06 and 1328, a bare 10 could be 00:10 or 10:00
        return None
    if match[4] and hour <= 12:
        hour = hour % 12 + 12 * (match[4].lower() == "p")
    seconds = hour * 3600 + minute * 60 + second
    return seconds if minute < 60 and second < 60 and seconds <= _DAY_S else None
