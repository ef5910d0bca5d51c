"""Samples of the tables of a source: enough rows for the reader's decisions about the whole of it."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fastcrime.io.files.sheets import Sheet
from fastcrime.io.recognise.dates import read_dates
from fastcrime.io.values import CODED, evenly, is_number, sample


@dataclass(frozen=True)
class SheetSample:
    """A sheet that holds only the rows `numbers` of its table, which has `rows` in all."""

    sheet: Sheet
    numbers: np.ndarray
    rows: int
    required: np.ndarray  # the rows that no smaller sample may lose

    @classmethod
    def of(cls, sheet: Sheet, size: int, *, settle_order: bool) -> "SheetSample":
        """Evenly spread rows and, to `settle_order`, those that show the order of day and month."""
        rows = len(sheet.table)
        required = _rows_showing_order(sheet.table) if settle_order else []
        return cls(sheet, np.arange(rows), rows, np.array(required, np.int64)).thinned(size)

    def thinned(self, size: int) -> "SheetSample":
        kept = np.union1d(evenly(len(self.numbers), size), np.searchsorted(self.numbers, self.required))
        sheet = replace(self.sheet, table=copied_rows(self.sheet.table, kept))
        return replace(self, sheet=sheet, numbers=self.numbers[kept])


def copied_rows(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """These rows, without the unused values that a coded column would carry along."""
    columns = table.take(rows).columns
    return pa.table(
        [c.cast(pa.string()).dictionary_encode() if c.type == CODED else c for c in columns],
        table.column_names,
    )


def _rows_showing_order(table: pa.Table) -> list[int]:
    """In each column of dates, the first row that fits only day first, only month first, and either.

    One such row among millions settles the order or shows a conflict, and an even sample would miss it.
    """
    rows = []
    for dates in map(read_dates, filter(_may_hold_dates, table.columns)):
        if dates.open_order.any():
            one, other = dates.written(True), dates.written(False)
            known = ~np.isnat(one), ~np.isnat(other)
            kinds = known[0] & ~known[1], known[1] & ~known[0], known[0] & known[1] & (one != other)
            rows += [int(kind.argmax()) for kind in kinds if kind.any()]
    return rows


def _may_hold_dates(column: pa.ChunkedArray) -> bool:
    words = sample(column)
    if not len(words):
        return False
    dates = read_dates(words)
    # Almost any number could count days or seconds, but few spell a date as 25032024 does.
    found = dates.open_order if all(map(is_number, words.to_pylist())) else dates.year > 0
    return float(np.mean(found)) > 0.3  # A convention, below the half that recognising a date column takes.
