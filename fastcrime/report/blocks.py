"""The unit that a page is built from, and the plainest one: a table.

Text from the data reaches a page in two ways only: through the template, which escapes it, and as
values in a Bokeh data source, which tooltips show as text. It never becomes a Bokeh title, legend,
tick or tooltip template, where `$$`, `@` and tags have meanings.
"""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from fastcrime.io.values import TEXT
from fastcrime.messages.wording import day_name

Format = str | Callable[[Any], str] | None
UNKNOWN = "\N{EN DASH}"


@dataclass(frozen=True)
class Block:
    """One thing on a page. `kind` names the template's macro, which is given `content`."""

    kind: str
    content: Mapping[str, Any]
    title: str = ""
    caption: str = ""
    plot: Any = None
    legend: tuple["Key", ...] = ()


@dataclass(frozen=True)
class Key:
    """A legend: labels with their colours. With a `layer`, it also switches that map layer."""

    swatches: Mapping[str, str] = field(default_factory=dict)
    title: str = ""
    layer: str = ""
    visible: bool = True


def show(value: Any, format: Format = None) -> str:
    """A value as a reader wants it. `format` is a specification such as ".1%", or a function.

    Examples
    --------
    >>> show(12345), show(0.012345), show(0.5, ".0%"), show(pd.Period("2024-03")), show(-0.001, "+.0%")
    ('12,345', '0.0123', '50%', 'Mar 2024', '+0%')
    """
    if isinstance(value, str):
        return value
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return UNKNOWN
    if callable(format):
        return format(value)
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if format:
        text = f"{value:{format}}"
        return f"{0.0:{format}}" if text[0] == "-" and not text.strip("-0.%") else text
    if isinstance(value, pd.Period):
        return value.strftime("%b %Y") if value.freqstr == "M" else str(value)
    if isinstance(value, date):
        return day_name(value)
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real) and math.isfinite(number := float(value)):
        if number.is_integer() or abs(number) >= 100:
            return f"{number:,.0f}"
        return f"{number:.{min(2 - math.floor(math.log10(abs(number))), 12)}f}"
    return str(value)


def with_interval(value: float, low: float, high: float, format: str = "+.3f") -> str:
    """An estimate, with its interval in brackets if it has one.

    Examples
    --------
    >>> with_interval(0.02, -0.01, 0.05, "+.0%"), with_interval(0.02, math.nan, math.nan)
    ('+2% (-1% to +5%)', '+0.020')
    """
    interval = "" if pd.isna(low) else f" ({show(low, format)} to {show(high, format)})"
    return show(value, format) + interval


def usual_ranges(rows: pd.DataFrame, prefix: str = "") -> pd.Series:
    """The usual range of each row of a comparison, as in "80 to 1,200"."""
    low, high = (rows[f"{prefix}usual_{end}"].map("{:,}".format).astype(TEXT) for end in ("low", "high"))
    return low + " to " + high


def table(
    rows: pd.DataFrame,
    title: str = "",
    *,
    formats: Mapping[str, Format] | None = None,
    highlight: Collection[Any] = (),
    caption: str = "",
    limit: int = 200,
) -> Block:
    """A table of the first `limit` rows.

    Parameters
    ----------
    rows : pandas.DataFrame
        Its column names are the headings. Its index is shown if it has a name.
    formats : mapping, optional
        For a column, a specification such as ".1%" or a function from a value to text.
    highlight : collection, optional
        Index labels of the rows to stress.

    Examples
    --------
    >>> table(pd.DataFrame({"Share": [0.25]}), formats={"Share": ".0%"}).content["rows"]
    [(False, ['25%'])]
    """
    if len(rows) > limit:
        caption = f"The first {limit:,} of {len(rows):,} rows. {caption}"
    rows = rows.head(limit)
    stressed = rows.index.isin(list(highlight)).tolist()
    rows = rows.reset_index(allow_duplicates=True) if any(rows.index.names) else rows
    specifications = [(formats or {}).get(name) for name in rows]
    cells = [list(map(show, row, specifications)) for row in rows.itertuples(index=False, name=None)]
    content = {
        "headings": [show(name) for name in rows],
        "numeric": [pd.api.types.is_numeric_dtype(dtype) for dtype in rows.dtypes],
        "rows": list(zip(stressed, cells, strict=False)),
    }
    return Block("table", content, title, caption)
