"""From a source to its layouts: the sheets that hold incidents, joined where their columns agree."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa

from fastcrime._engine.threads import thread_count
from fastcrime.errors import InputError, Note
from fastcrime.io.files.formats import read_sheets, sheet_passed_over
from fastcrime.io.files.json_tables import unnested
from fastcrime.io.files.pages import check_pages
from fastcrime.io.files.sheets import Sheet
from fastcrime.io.files.sources import File
from fastcrime.io.quality import PassedOver
from fastcrime.io.recognise.subtotals import without_subtotals
from fastcrime.io.values import concatenated, name_key, typed
from fastcrime.progress import track

T = TypeVar("T")
R = TypeVar("R")

# Each thread holds one unpacked file, so more would cost memory for little gain; 4 is a convention.
_MOST_THREADS = 4
_ALIKE = 0.75  # The share of a workbook's columns that a sheet must have to be read; a convention.


@dataclass(frozen=True)
class Layout:
    """Sheets with the same columns, as one table; `positions` are their places among all the sheets."""

    table: pa.Table
    sheets: list[Sheet]
    positions: list[int]

    @property
    def name(self) -> str:
        more = len(self.sheets) - 1
        return self.sheets[0].name + (f" (or {more} more like it)" if more else "")


def in_threads(work: Callable[[T], R], items: Sequence[T], description: str) -> list[R]:
    """Do work that releases the GIL on each item, keeping their order."""
    pool = ThreadPoolExecutor(min(thread_count(None), _MOST_THREADS))
    try:
        return [future.result() for future in track([pool.submit(work, item) for item in items], description)]
    finally:
        pool.shutdown(cancel_futures=True)


def at_once(jobs: Sequence[Callable[[], Any]], description: str) -> list[Any]:
    return in_threads(operator.call, jobs, description)


def load(
    files: Sequence[File], allow_cut: bool, *, unnest: bool = True
) -> tuple[list[Sheet], list[PassedOver]]:
    """Read the files. Of a workbook, only the sheets that are like its largest, which has notes on the others."""

    def read(file: File) -> list[Sheet] | PassedOver:
        try:
            found = read_sheets(file, allow_cut=allow_cut)
            return [without_subtotals(unnested(sheet) if unnest else sheet) for sheet in found]
        except InputError:
            # Notes and metadata lie beside the data under these names; a broken table is never skipped.
            name = file.basename.lower()
            if not file.named and re.match(r"read.?me|licen[cs]e|notes?\b|metadata", name):
                return PassedOver(file.name, "not a table")
            raise

    sheets, passed = [], []
    for found in in_threads(read, files, "Reading files"):
        if isinstance(found, PassedOver):
            passed.append(found)
            continue
        main = max(found, key=lambda sheet: len(sheet.table) * sheet.table.num_columns)
        reason = f"its columns are not those of {main.name}"
        alike = [len(_keys(sheet) & _keys(main)) >= _ALIKE * len(_keys(main)) for sheet in found]
        others = [sheet for sheet, kept in zip(found, alike, strict=True) if not kept]
        passed += [PassedOver(sheet.name, reason) for sheet in others]
        notes = [sheet_passed_over(s.name, len(s.table), reason) for s in others if len(s.table)]
        sheets += [_noted(sheet, notes) if sheet is main else sheet for sheet in compress(found, alike)]
    return sheets, passed


def with_all_pages(sheets: Sequence[Sheet], allow_cut: bool) -> list[Sheet]:
    """The sheets of a whole source, with a note or a refusal where they are not all the pages of a reply."""
    replies: list[list[int]] = []
    for at, sheet in enumerate(sheets):
        if sheet.paging:
            # JSON leaves out a column that is blank throughout a page, and an empty last page has none.
            keys = _keys(sheet)
            same = (r for r in replies if 2 * len(keys & _keys(sheets[r[0]])) >= len(keys))
            if reply := next(same, None):
                reply.append(at)
            else:
                replies.append([at])
    noted = list(sheets)
    for reply in replies:
        pages = [(sheets[at].name, paging) for at in reply if (paging := sheets[at].paging)]
        if note := check_pages(pages, allow_cut):
            noted[reply[0]] = _noted(sheets[reply[0]], [note])
    return noted


def _noted(sheet: Sheet, notes: Sequence[Note]) -> Sheet:
    return replace(sheet, notes=(*sheet.notes, *notes))


def _keys(sheet: Sheet) -> frozenset[str]:
    return frozenset(column_keys(sheet.table.column_names))


def column_keys(names: Iterable[str]) -> list[str]:
    """A key for each column that is the same in every file; "Date" and "DATE_" in one file stay apart."""
    keys: list[str] = []
    for name in names:
        key = name_key(name)
        while key in keys:
            key += "'"
        keys.append(key)
    return keys


def named_alike(one: File | None, other: File | None) -> bool:
    """Whether two files that were found side by side have the names of one table in two formats."""
    if one is None or other is None:
        return False
    (stem, _, ending), (longer, _, another) = sorted(f.basename.lower().partition(".") for f in (one, other))
    if ending == another or (one.named and other.named):
        return False
    return bool(re.match(rf"{re.escape(stem)}($|[\W_]+[a-z])", longer))


def is_copy(one: Sheet, other: Sheet) -> bool:
    """Whether two sheets are one table in two formats."""
    if len(one.table) != len(other.table) or not named_alike(one.file, other.file):
        return False
    a, b = _contents(one), _contents(other)
    return len(a & b) > min(len(a), len(b)) / 2


def _contents(sheet: Sheet) -> set[frozenset[tuple[object, int]]]:
    """What each column holds, whatever its name and the order of the rows."""
    return {frozenset(pd.Series(typed(column)).value_counts().items()) for column in sheet.table.columns}


def layouts(sheets: Sequence[Sheet]) -> list[Layout]:
    groups: dict[tuple[frozenset[str], str], list[int]] = {}
    for position, sheet in enumerate(sheets):
        groups.setdefault((_keys(sheet), str(sheet.crs)), []).append(position)
    members = [[sheets[position] for position in positions] for positions in groups.values()]
    return [Layout(stack([s.table for s in m]), m, p) for m, p in zip(members, groups.values(), strict=True)]


def stack(tables: Sequence[pa.Table]) -> pa.Table:
    """One table below another, under the first spelling of each name; blank where one lacks a column."""
    keyed = [dict(zip(column_keys(t.column_names), t.column_names, strict=True)) for t in tables]
    names: dict[str, str] = {}
    for spellings in keyed:
        names |= {key: name for key, name in spellings.items() if key not in names}
    columns = []
    for key in names:
        parts = [
            t[k[key]] if key in k else pa.chunked_array([pa.nulls(len(t))])
            for t, k in zip(tables, keyed, strict=True)
        ]
        columns.append(concatenated(parts))
    return pa.table(columns, list(names.values()))
