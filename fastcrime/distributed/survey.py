"""A first look at one file: the little of it that the decisions about the whole source need."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastcrime.io.files.sheets import Sheet
from fastcrime.io.files.sources import File
from fastcrime.io.gather import column_keys, load
from fastcrime.io.quality import PassedOver
from fastcrime.io.recognise.dates import read_dates
from fastcrime.io.values import (
    CODED,
    distinct,
    is_free_text,
    is_number,
    kept_spellings,
    numbers_if_all,
    sample,
    tallied,
    value_key,
)

# A column of the whole source has the latest of these types that it has in any file.
DTYPES = ("int64", "float64", "category", "str")
MOST_SPELLINGS = 100_000  # Of one column in one file.

Words = dict[str, pd.Series]  # By column: how many rows have each spelling.


@dataclass(frozen=True)
class Glance:
    """One table of a file: evenly spread rows of it, the rows that show its date order, and its types."""

    sheet: Sheet
    witnesses: pa.Table
    rows: int
    dtypes: dict[str, str]

    def thinned(self, rows: int, *, with_witnesses: bool) -> Sheet:
        table = spread_rows(self.sheet.table, rows)
        with_witnesses &= len(table) < self.rows
        return replace(
            self.sheet, table=pa.concat_tables([table, self.witnesses]) if with_witnesses else table
        )


@dataclass(frozen=True)
class Survey:
    """The tables of a file, with the spellings in each by the table's name."""

    glances: list[Glance]
    passed: list[PassedOver]
    words: dict[str, Words]

    @classmethod
    def of(cls, file: File, sample_rows: int, allow_cut: bool) -> "Survey":
        sheets, passed = load([file], allow_cut)
        glances, words = [], {}
        for sheet in sheets:
            table = sheet.table
            columns = dict(zip(column_keys(table.column_names), table.columns, strict=True))
            dtypes = {key: _dtype(column) for key, column in columns.items()}
            dated = [key for key, column in columns.items() if _holds_dates(column)]
            witnesses = _copied(table, _witnesses(columns[key] for key in dated))
            few = replace(sheet, table=spread_rows(table, sample_rows))
            glances.append(Glance(few, witnesses, len(table), dtypes))
            counted = {
                key: _spellings(columns[key]) for key in columns.keys() - dated if dtypes[key] != "str"
            }
            words[sheet.name] = {key: rows for key, rows in counted.items() if rows is not None}
        return cls(glances, passed, words)

    def spellings(self, columns: Mapping[str, Mapping[str, str]]) -> Words:
        """The spellings by our name for each column. `columns` gives, for each table, the keys of those."""
        return add_words(
            *(
                {name: words[key] for name, key in columns[sheet].items() if key in words}
                for sheet, words in self.words.items()
                if sheet in columns
            )
        )


def spread_rows(table: pa.Table, rows: int) -> pa.Table:
    """At most so many rows, evenly spread."""
    return _copied(table, np.linspace(0, len(table) - 1, min(rows, len(table))).astype(np.int64))


def _copied(table: pa.Table, rows: np.ndarray) -> pa.Table:
    # A coded column would carry its whole dictionary along.
    return pa.table(
        [c.cast(pa.string()).dictionary_encode() if c.type == CODED else c for c in table.take(rows).columns],
        table.column_names,
    )


def _dtype(column: pa.ChunkedArray) -> str:
    """The type that the reader would give the column, without the cost of making its categories."""
    if (values := numbers_if_all(column)) is not None:
        return "float64" if values.dtype.kind == "f" else "int64"
    return "str" if is_free_text(column) else "category"


def _witnesses(dated: Iterable[pa.ChunkedArray]) -> np.ndarray:
    """In each column of dates, a row that can only have the day first, only the month first, and either.

    One such row among millions settles the order or shows a conflict, and a sample would miss it.
    """
    rows = set()
    for dates in map(read_dates, dated):
        one, other = dates.written(True), dates.written(False)
        known = ~np.isnat(one), ~np.isnat(other)
        kinds = known[0] & ~known[1], known[1] & ~known[0], known[0] & known[1] & (one != other)
        rows |= {int(kind.argmax()) for kind in kinds if kind.any()}
    return np.array(sorted(rows), np.int64)


def _holds_dates(column: pa.ChunkedArray) -> bool:
    words = sample(column)
    if not len(words):
        return False
    dates = read_dates(words)
    # Almost any number could count days or seconds, but few spell a date as 25032024 does.
    found = dates.open_order if all(map(is_number, words.to_pylist())) else dates.year > 0
    return float(np.mean(found)) > 0.3


def _spellings(column: pa.ChunkedArray) -> pd.Series | None:
    found, codes = distinct(column)
    if len(found) > MOST_SPELLINGS:
        return None
    rows = tallied(codes, len(found))
    return pd.Series(rows, pd.Index(found.cast(pa.string()), dtype="str"))[rows > 0]


def add_words(*parts: Words) -> Words:
    """Add up counts of spellings."""
    return {
        name: pd.concat([part[name] for part in parts if name in part]).groupby(level=0).sum()
        for name in set().union(*parts)
    }


def commonest_spellings(rows: pd.Series) -> dict[str, str]:
    """For each value that is spelled in several ways, its key and the spelling that the reader would keep."""
    words = pa.array(rows.index.tolist(), pa.string())
    kept = kept_spellings(words, rows.to_numpy())
    return {value_key(word): word for word in kept.filter(pc.not_equal(kept, words)).to_pylist()}
