"""Dates of six digits, such as 032524, told apart from months and from a workbook's serial numbers.

Saved as a number, 032524 loses its zero, and 32524 is also the serial number of 16 January 1989. No one value
can settle that, but a column does: the wrong reading scatters neighbouring days over years.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastcrime.io.values import numbers, sample

SERIALS = 25_000, 70_000  # the years 1968 to 2091
_SPELLING = r"^\d{2,3}[^\d.]?\d{3}([.,]0+)?$"  # A spreadsheet may add a thousands mark.
_SERIAL_OF_2000 = 36_526
_LEAST_DISTINCT = 5  # to compare spreads; a convention


@dataclass(frozen=True)
class SixDigits:
    """The `rows` that hold such dates, and their numbers as written."""

    rows: np.ndarray
    first: np.ndarray
    other: np.ndarray
    year: np.ndarray
    may_be_serial: bool


def find_six_digits(column: pa.ChunkedArray) -> SixDigits | None:
    """The column's dates, unless it holds something else."""
    words = sample(column)
    if not len(words) or np.mean(pc.match_substring_regex(words, _SPELLING).to_numpy()) < 0.8:
        return None
    values = numbers(column)
    rows = (values >= 10_000) & (values < 1_000_000) & (values == np.floor(values))
    whole = values[rows].astype(np.int32)
    found, counts = np.unique(whole, return_counts=True)
    months = (found >= 197_000) & (found < 204_000) & (found % 100 >= 1) & (found % 100 <= 12)
    if not len(found) or np.average(months, weights=counts) > 0.9:
        return None
    first, other, year = _fields(found)
    spreads = [
        _interdecile_range((year * 365 + month * 30 + day)[valid])
        for month, day in ((first, other), (other, first))
        for valid in [(month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (year < 2040)]
        if np.average(valid, weights=counts) >= 0.8
    ]
    if not spreads:
        return None
    padded = pc.any(pc.starts_with(words, "0")).as_py()
    if padded or not SERIALS[0] < np.median(whole) < SERIALS[1]:
        return SixDigits(rows, *_fields(whole), may_be_serial=False)
    few = len(found) < _LEAST_DISTINCT and found[-1] < 100_000
    if min(spreads) > _interdecile_range(found) and not (few and found[0] < _SERIAL_OF_2000):
        return None
    return SixDigits(rows, *_fields(whole), may_be_serial=few)


def with_century(year: np.ndarray) -> np.ndarray:
    """Years of two digits as 1970 to 2069."""
    return year + np.where(year < 70, 2000, 1900)


def _fields(whole: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return whole // 10_000, whole // 100 % 100, with_century(whole % 100)


def _interdecile_range(days: np.ndarray) -> float:
    return float(np.ptp(np.quantile(days, [0.1, 0.9])))
