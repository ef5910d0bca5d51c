"""Times of day in a column of their own, such as 906, 21.05 or 9:06 pm."""

import re

import numpy as np
import pyarrow as pa

from fastcrime.io.recognise.dates import UNTIL
from fastcrime.io.values import distinct, is_text, numbers, spread

_TIME_OF_DAY = re.compile(
    r"(?:[^:]{4,30}\d(?:t|,?\s+)(?=\d\d?:))?(\d\d?)(?:[:.,h]?(\d\d)(?:[:.](\d\d)(?:[.,]\d+)?)?)?\s?"
    r"(?:([ap])\.?\s?m?\.?|h|hrs?|uhr|z)?",
    re.IGNORECASE,
)
_DAY_S = 86_400
_NAMED = {"noon": _DAY_S / 2, "midday": _DAY_S / 2, "midnight": 0}


def read_clock(column: pa.ChunkedArray, *, hours: bool) -> np.ndarray:
    """Seconds since midnight, or NaN. `hours` says that a small number is an hour, not 00:09."""
    found, codes = distinct(column)
    words = found.cast(pa.string()).to_pylist()
    values = numbers(pa.chunked_array([found]), mark="thousands")
    known = values[~np.isnan(values)]
    if len(known) < 0.9 * len(words) or not len(known):
        return spread(map(_time_of_day, words), codes)
    others = [_time_of_day(w) if np.isnan(value) else None for w, value in zip(words, values, strict=True)]
    if np.any(known % 1) and np.ptp(np.floor(known)) == 0 and known[0] > 24:  # on a dummy day, such as 1462
        values, known = values % 1, known % 1
    # 09.30 is a time of day, and 0.395833 a workbook's fraction of one.
    if np.any(known % 1) and known.max() > 1 and np.mean(known <= 24) > 0.9:
        return spread(np.fmax(_with_a_point(values, words), np.array(others, np.float64)), codes)
    if known.max() < 1 or (known.max() == 1 and np.any(known % 1)):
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
    return spread(np.where(valid, seconds, np.array(others, np.float64)), codes)


def _time_of_day(word: str) -> float | None:
    if not (match := _TIME_OF_DAY.fullmatch(word)):
        return span[0] if (span := _span(word)) else _NAMED.get(word.lower())
    hour, minute, second = (int(part or 0) for part in match.groups()[:3])
    if word.isdigit() and len(word) <= 2:  # among 09:06 and 1328, a bare 10 could be 00:10 or 10:00
        return None
    if match[4] and hour <= 12:
        hour = hour % 12 + 12 * (match[4].lower() == "p")
    seconds = hour * 3600 + minute * 60 + second
    return seconds if minute < 60 and second < 60 and seconds <= _DAY_S else None


def read_clock_spans(column: pa.ChunkedArray) -> np.ndarray:
    """The seconds from the start to the end of a span such as 21:05-22:30; NaN for any other value."""
    if not is_text(column):
        return np.full(len(column), np.nan)
    words, codes = distinct(column)
    spans = map(_span, words.to_pylist())
    return spread(((span[1] - span[0]) % _DAY_S if span else None for span in spans), codes)


def _span(word: str) -> list[float] | None:
    if len(word) < 7 or len(halves := UNTIL.split(word)) != 2:
        return None
    times = [time for time in map(_time_of_day, halves) if time is not None]
    return times if len(times) == 2 else None


def _with_a_point(values: np.ndarray, words: list[str]) -> np.ndarray:
    """Seconds from hours with minutes behind a point, or with a fraction.

    Saved as a number, 21.50 becomes 21.5. So it is half past only if the column has values that are no minutes.
    """
    hours, hundredths = np.floor(values), np.round(values % 1 * 100, 4)
    known = hundredths[hundredths > 0]
    padded = any(re.search(r"[.,]\d0$", word) for word in words)
    quarters = np.all(known % 25 == 0) and len(known) > 3 and not padded
    fractions = quarters or np.mean((known >= 60) | (known % 1 > 0)) > 0.1
    minutes = np.where(hundredths < 60, hundredths, np.nan)
    seconds = np.round(values * 3600 if fractions else hours * 3600 + minutes * 60)
    return np.where((seconds >= 0) & (seconds <= _DAY_S), seconds, np.nan)
