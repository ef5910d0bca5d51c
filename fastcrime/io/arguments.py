"""Arguments that a user types, in Python or on the command line: dates, and lists of models."""

import re
from calendar import monthrange
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date, datetime
from typing import TypeAlias

import numpy as np
import pandas as pd

from fastcrime.errors import InputError

DateLike: TypeAlias = str | int | date | np.datetime64 | pd.Period

_SPELLINGS = {
    "year": ("%Y",),
    "month": ("%Y %m", "%m %Y", "%b %Y", "%B %Y"),
    "day": ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %m %Y", "%m %d %Y"),
}


def days_named(value: DateLike, parameter: str | None = None) -> tuple[date, date]:
    """The first and last day of the year, month or day that `value` names. A time of day is ignored.

    Examples
    --------
    >>> [str(day) for day in days_named("Feb 2024")]
    ['2024-02-01', '2024-02-29']
    """
    if isinstance(value, pd.Period):
        return value.start_time.date(), value.end_time.date()
    words = re.sub(r"T\d\d.*| \d\d?:\d\d.*", "", str(value))
    words = re.sub(r"[-/.,\s]+", " ", words).strip()
    words = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", words)
    found = set()
    for period, spellings in _SPELLINGS.items():
        for spelling in spellings:
            with suppress(ValueError):
                found.add((period, datetime.strptime(words, spelling).date()))
    if len(found) != 1:
        named = f"`{parameter}={value!r}`" if parameter else repr(value)
        fault = "could be day first or month first" if found else "is not a date"
        code = "ambiguous_date" if found else "invalid_value"
        raise InputError(f"{named} {fault}. Write it as 2024-03-25, 2024-03 or 2024.", code)
    period, first = found.pop()
    month = 12 if period == "year" else first.month
    return first, first if period == "day" else date(first.year, month, monthrange(first.year, month)[1])


def models_named(models: str | Iterable[str], known: Collection[str]) -> list[str]:
    """The distinct names in a list, or in text with commas between them, in any letter case."""
    text = models if isinstance(models, str) else ",".join(models)
    names = list(dict.fromkeys(text.lower().replace("_", "-").replace(",", " ").split()))
    if unknown := [name for name in names or [text] if name not in known]:
        raise InputError(f"`models` has no model {unknown[0]!r}. Choose from {', '.join(known)}.")
    return names
