"""Rows that add up other rows, as reports and pivot tables have them. Counted, they would double the offences."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastcrime.errors import Note
from fastcrime.io.files.sheets import Sheet
from fastcrime.io.recognise.columns import matching, patterns
from fastcrime.io.values import distinct, is_free_text, is_number, is_text, numbers, sample

_TOTAL = r"(grand |sub[- ]?)?(totals?|totaal|totale|totalt)|sum|summe|gesamt|insgesamt"
# Not "All other offenses", which is a type like any other.
_ALL = r"all( (recorded |police )?(crime|offen[cs]e|incident|type|categor|area|district)\w*)?"
_LABEL = rf"(?i)^({_TOTAL})\b|\b({_TOTAL}):?$|^{_ALL}$"
_BARE_LABEL = re.compile(rf"({_TOTAL}):?", re.IGNORECASE)
_ALSO_COUNTS = "total|number|n|value|frequency"
# Up to so many rows, the sums of every column are tried; beyond, only those of a count. A convention.
_SMALL_ROWS = 2_000
_MOST = 0.9  # of the rows with the same blanks must add up, for those to be sums; a convention


def without_subtotals(sheet: Sheet) -> Sheet:
    """The sheet without its subtotals and totals, labelled or not, and with a note of them."""
    table = sheet.table
    if len(table) < 3 or table.num_columns < 2 or not (found := _subtotals(table)).any():
        return sheet
    first = table.slice(int(found.argmax()), 1).to_pylist()[0].values()
    cells = ", ".join(
        f"{cell:g}" if isinstance(cell, float) else str(cell) for cell in first if cell is not None
    )
    text = (
        f"{sheet.name}: {found.sum():,} row(s) that add up other rows were left out, starting {cells[:60]!r}."
    )
    return replace(sheet, table=table.filter(~found), notes=(*sheet.notes, Note(text, "not_data")))


def _subtotals(table: pa.Table) -> np.ndarray:
    counts = matching(table.column_names, [*patterns("count")["named"], _ALSO_COUNTS])
    if counts or len(table) <= _SMALL_ROWS:
        return _among(table, counts)
    # Without a count, a total leaves most columns blank, and few rows need a closer look.
    found, gaps = np.zeros(len(table), bool), [column for column in table.columns if column.null_count]
    if 2 * len(gaps) >= table.num_columns:
        blanks = sum(column.is_null().to_numpy().view(np.uint8).astype(np.int16) for column in gaps)
        rows = np.flatnonzero(blanks >= max(table.num_columns / 2, table.num_columns - 3))
        found[rows] = [_only_sums(table, row) for row in rows] if len(rows) < len(table) / 2 else False
    return found


def _among(table: pa.Table, counts: list[str]) -> np.ndarray:
    worded = [name for name in table.column_names if _is_worded(table[name])]
    if not worded:
        return np.zeros(len(table), bool)
    blank = np.column_stack([table[name].is_null().to_numpy() for name in worded])
    found = np.zeros(len(table), bool)
    labels = [rows for name in worded if (rows := _has_label(table[name])).any() and not rows.all()]
    labelled = np.logical_or.reduce([found, *labels])
    found[labelled] = [_only_sums(table, row) for row in np.flatnonzero(labelled)]
    # A gap in a row, such as a missing type, is a mark of a subtotal only beside a count.
    marked = labelled | (blank.any(axis=1) if counts else blank.all(axis=1))
    if not marked.any():
        return found
    marks = pd.DataFrame(np.packbits(np.column_stack([blank, labelled])[marked], axis=1))
    places = np.flatnonzero(marked)
    groups: list[np.ndarray] = [places[alike] for alike in marks.groupby(list(marks)).indices.values()]
    for name in counts or [name for name in table.column_names if name not in worded]:
        values = np.nan_to_num(numbers(table[name], mark="thousands"))
        if (values < 0).any() and not counts:
            continue
        for rows in labels if counts else ():
            if _outweigh(values[rows], values[~labelled]):
                found |= rows
        # A sum of two rows or more is at least twice the least of them.
        least = 2 * values[values > 0].min(initial=np.inf)
        # Sums are set against single rows alone: not against finer sums, which go first, or those with more gaps.
        large = [rows for rows in groups if values[rows].mean() >= least]
        for rows in sorted(large, key=lambda rows: values[rows].mean()):
            gaps = blank[rows[0]]
            sums = found | labelled | (blank[:, gaps].all(axis=1) & gaps.any())
            found[_sums_of_neighbours(values, rows[~found[rows]], ~sums)] = True
    return found


def _is_worded(column: pa.ChunkedArray) -> bool:
    cells = sample(column, 20).to_pylist() if is_text(column) else []
    return 2 * sum(map(is_number, cells)) < len(cells)


def _has_label(column: pa.ChunkedArray) -> np.ndarray:
    # Free text, such as incident numbers, is slow to search.
    if len(column) > _SMALL_ROWS and is_free_text(column):
        return np.zeros(len(column), bool)
    words, codes = distinct(column)
    return np.append(pc.match_substring_regex(words, _LABEL).to_numpy(zero_copy_only=False), False)[codes]


def _only_sums(table: pa.Table, row: int | np.integer) -> bool:
    """Whether a row is the word "total" and whole numbers; or, among mostly blank cells, a label with that word."""
    cells = [str(cell) for column in table.columns if (cell := column[row].as_py()) is not None]
    words = [cell for cell in cells if not re.fullmatch(r"\d+(\.0|([,. ]\d{3})*)", cell)]
    if len(words) != 1 or not re.search(_LABEL, words[0]):
        return False
    return 2 * len(cells) <= table.num_columns or (
        len(cells) < table.num_columns and bool(_BARE_LABEL.fullmatch(words[0]))
    )


def _outweigh(totals: np.ndarray, others: np.ndarray) -> bool:
    """Whether rows labelled as totals are so, wherever they stand. A shop called Total has the counts of any row."""
    return bool(
        len(totals) and len(others) and totals.sum() >= others.sum() / 2 and totals.mean() > others.mean()
    )


def _sums_of_neighbours(values: np.ndarray, rows: np.ndarray, single: np.ndarray) -> np.ndarray:
    """Those `rows` that are each the sum of the `single` rows back to the last of them, on to the next, or of all."""
    own = values[rows]
    if not len(rows) or not single.any() or own.mean() <= values[single].mean():
        return rows[:0]
    edges = np.r_[0, rows, len(values)]
    sums, sizes = (np.diff(np.r_[0, np.cumsum(part)][edges]) for part in (values * single, single))
    for side in (slice(None, -1), slice(1, None)):
        whole = np.isclose(own, sums.sum(), rtol=1e-9)
        fits = np.isclose(own, sums[side], rtol=1e-9) | whole
        if fits.mean() >= _MOST and np.where(whole, sizes.sum(), sizes[side])[fits].mean() >= 2:
            return rows[fits]
    return rows[:0]
