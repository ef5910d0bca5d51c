"""The types and spellings of a source's text columns, from summaries of its tables that add up."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastcrime.io.gather import stack
from fastcrime.io.incidents import LABELS
from fastcrime.io.partitions.sampling import copied_rows
from fastcrime.io.values import (
    HEAD_ROWS,
    TEXT,
    category_index,
    concatenated,
    distinct,
    is_free_text,
    kept_spellings,
    labels,
    numbers_if_all,
    tallied,
    value_keys,
)

MOST_SPELLINGS = 100_000  # Counted in one column of one table: a convention, to bound the memory.


@dataclass(frozen=True)
class ColumnType:
    """The type of a column in the whole source, and the spelling to keep of each value that has several."""

    dtype: str
    spellings: Mapping[str, str]

    def convert(self, column: pa.ChunkedArray, rows: slice) -> Any:
        """These rows in that type. The others help to show what the mark in 1,234 is."""
        if self.dtype == "str":
            return pd.array(column[rows].cast(pa.large_string()), dtype=TEXT)
        if self.dtype != "category":
            return np.asarray(numbers_if_all(column))[rows].astype(self.dtype)
        values = labels(column[rows])
        if self.spellings:
            words = list(map(self.spellings.get, value_keys(values.categories), values.categories))
            values = values.rename_categories(category_index(words))
            values = values.reorder_categories(values.categories.sort_values())
        return values


@dataclass(frozen=True)
class TextSummary:
    """What `typed` and `labels` need to know of some rows.

    Attributes
    ----------
    head : pyarrow.Table
        The first rows.
    largest : mapping
        For each column of numbers, the largest in each table; null for a table with blanks or decimals.
    spellings : mapping
        By column, how many rows have each spelling.
    """

    head: pa.Table
    largest: Mapping[str, pa.ChunkedArray]
    spellings: Mapping[str, pd.Series]

    @classmethod
    def of(cls, text: pa.Table, rows: slice) -> "TextSummary":
        largest, spellings = {}, {}
        for name, column in zip(text.column_names, text.columns, strict=True):
            if name not in LABELS and (values := numbers_if_all(column)) is not None:
                most = values[[np.abs(values).argmax()]]
                largest[name] = pa.chunked_array(
                    [pa.nulls(1, pa.int64()) if most.dtype.kind == "f" else most]
                )
            found, codes = distinct(column[rows])
            used = np.flatnonzero(counts := tallied(codes, len(found)))
            used = used if len(used) <= MOST_SPELLINGS else used[:0]
            words = pd.Index(pd.array(found.take(used).cast(pa.string()), dtype=TEXT))
            spellings[name] = pd.Series(counts[used], words)
        return cls(_head(text[rows]), largest, spellings)

    @classmethod
    def total(cls, *parts: "TextSummary") -> "TextSummary":
        """The summary of all these rows, in this order."""
        head = _head(stack([part.head for part in parts]))
        numeric = [name for name in head.column_names if all(name in part.largest for part in parts)]
        return cls(
            head,
            {name: concatenated([part.largest[name] for part in parts]) for name in numeric},
            {
                name: pd.concat([part.spellings[name] for part in parts]).groupby(level=0, sort=False).sum()
                for name in head.column_names
            },
        )

    def column_type(self, name: str) -> ColumnType:
        if name in self.largest and (values := numbers_if_all(self.largest[name])) is not None:
            return ColumnType(str(values.dtype), {})
        if name not in LABELS and is_free_text(self.head[name]):
            return ColumnType("str", {})
        words = pa.array(self.spellings[name].index.tolist(), pa.string())
        kept = kept_spellings(words, self.spellings[name].to_numpy())
        changed = kept.filter(pc.not_equal(kept, words)).to_pylist()
        return ColumnType("category", dict(zip(value_keys(changed), changed, strict=True)))


def _head(table: pa.Table) -> pa.Table:
    return copied_rows(table, np.arange(min(len(table), HEAD_ROWS)))
