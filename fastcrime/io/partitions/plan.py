"""The reader's steps for a source that is never in memory at once: a partition for each table.

1. Every file gives a sample. The reader reads the samples as it would the source, which settles the tables
   that hold incidents, the roles of their columns, the order of day and month, and the time zone.
2. Every table is read by those decisions, and summarised. That settles the result's columns and spellings.
3. A table is read again when its rows are needed.

The reader also judges from the rows at hand, such as whether 9 in a clock column is 09:00 or 00:09. So a
table is read among *control rows*, from the samples of all tables like it. They give a short table its context.
If they come out otherwise than they did in the sample, a long table has outweighed them, and is read in halves.
This needs no knowledge of what the judgements are.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, chain, combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastcrime.errors import InputError, Note
from fastcrime.io.assembly import assemble, in_order, stack_values
from fastcrime.io.files.sheets import Sheet
from fastcrime.io.files.sources import File, PathLike, find_files
from fastcrime.io.gather import is_copy, load, named_alike, stack, with_all_pages
from fastcrime.io.incidents import Incidents
from fastcrime.io.partitions.sampling import SheetSample, copied_rows
from fastcrime.io.partitions.text_summary import ColumnType, TextSummary
from fastcrime.io.parts import Located, Part, ReadOptions, locate, recognise
from fastcrime.io.quality import FileRead, PassedOver, Quality
from fastcrime.io.reader import check_rows, may_be_saved
from fastcrime.io.repeats.cancellations import net_counts, offence_keys
from fastcrime.io.saved import read_saved
from fastcrime.io.values import evenly

# Conventions. A share found in n rows has a standard error of at most 0.5 / sqrt(n): 0.2% and 0.7%.
SAMPLE_ROWS = 100_000
CONTROL_ROWS = 5_000

Values = dict[str, np.ndarray]
# map_reduce(work, items, add) does the work on each item, anywhere, and gives add(*results) in their order.
MapReduce = Callable[[Callable[[Any], Any], Sequence[Any], Callable[..., Any]], Any]


@dataclass(frozen=True)
class Partitions:
    """A source whose rows from `edges[n]` up to `edges[n + 1]` are given by `read(n)`."""

    sample: Incidents  # with the account of the whole source
    dtypes: Mapping[str, str]
    edges: list[int]
    read: Callable[[int], pd.DataFrame]


@dataclass(frozen=True)
class _Controls:
    """Sampled rows of one layout, with their `numbers` in the source and the `values` that they were given."""

    part: Part
    numbers: np.ndarray
    values: Values
    time_columns: list[str]
    options: ReadOptions
    day_first: bool

    @classmethod
    def of(cls, found: Located, numbers: np.ndarray, options: ReadOptions) -> "_Controls":
        """A few of the layout's sampled rows; all of them, if a few are judged otherwise."""
        local = found.times.local
        utc = options.utc if local.utc is None else local.utc
        options = replace(options, time_zone=options.time_zone or local.zone, utc=utc)
        values, layout = found.values(), found.part.layout

        def at_most(rows: int) -> "_Controls":
            kept = evenly(len(numbers), rows)
            part = found.part.with_rows(replace(layout.sheets[0], table=copied_rows(layout.table, kept)))
            return cls(part, numbers[kept], _take(values, kept), found.times.names, options, found.day_first)

        few, nothing = at_most(CONTROL_ROWS), replace(layout.sheets[0], table=_no_rows(layout.table))
        return few if few._confirmed(nothing, 0) else at_most(len(numbers))

    def around(self, sheet: Sheet, start: int) -> tuple[Part, slice]:
        """A sheet that begins at row `start` of the source among the other control rows, and where it lies."""
        controls, rows = self.part.layout.table, len(sheet.table)
        before, after = np.searchsorted(self.numbers, [start, start + rows]).tolist()
        table = stack([controls[:before], sheet.table, controls[after:]])
        return self.part.with_rows(replace(sheet, table=table)), slice(before, before + rows)

    def read(self, sheet: Sheet, start: int) -> Values:
        if values := self._confirmed(sheet, start):
            return values
        rows = len(sheet.table)
        # The halving ends where the rows are too few to be the cause by their weight; 1% is a convention.
        if rows <= max(1, len(self.numbers) // 100):
            return _take(*self._values(sheet, start))
        halves = slice(0, rows // 2), slice(rows // 2, rows)
        return stack_values(
            [self.read(replace(sheet, table=sheet.table[h]), start + h.start) for h in halves]
        )

    def _values(self, sheet: Sheet, start: int) -> tuple[Values, slice]:
        part, own = self.around(sheet, start)
        [located], _ = locate([part], self.options, self.day_first)
        return located.values(), own

    def _confirmed(self, sheet: Sheet, start: int) -> Values | None:
        """The sheet's values, if the control rows keep theirs beside it."""
        try:
            values, own = self._values(sheet, start)
        except InputError:
            return None
        inside = self.numbers[(self.numbers >= start) & (self.numbers < start + len(sheet.table))]
        rows = np.r_[: own.start, inside - start + own.start, own.stop : len(values["time"])]
        pairs = (np.split(column, 2) for column in stack_values([self.values, _take(values, rows)]).values())
        return _take(values, own) if all(np.array_equal(a, b, equal_nan=True) for a, b in pairs) else None


@dataclass(frozen=True)
class _Plan:
    """For each partition, its sheet (without rows) and the control rows of its layout."""

    tables: list[tuple[Sheet, _Controls]]
    edges: list[int]
    text_columns: pa.Table  # of the whole source, without rows

    def _load(self, number: int) -> tuple[Values, pa.Table, slice]:
        (known, controls), (start, stop) = self.tables[number], self.edges[number : number + 2]
        sheet = _reload(known, stop - start, controls.options)
        part, own = controls.around(sheet, start)
        text = stack([self.text_columns, part.text(controls.time_columns)])
        return controls.read(sheet, start), text, own

    def summarise(self, number: int) -> tuple[Values, TextSummary]:
        """The table's columns of values, empty but for any one row with a negative count, and its text."""
        values, text, own = self._load(number)
        negative = np.flatnonzero(values.get("count", np.zeros(0)) < 0)
        return _take(values, negative[:1]), TextSummary.of(text, own)

    def read(self, value_columns: Values, types: Mapping[str, ColumnType], number: int) -> pd.DataFrame:
        values, text, own = self._load(number)
        data = stack_values([value_columns, values])
        data |= {name: kind.convert(text[name], own) for name, kind in types.items()}
        index = pd.RangeIndex(*self.edges[number : number + 2])
        return pd.DataFrame({name: data[name] for name in in_order(data)}, index, copy=False)


def plan_partitions(paths: list[PathLike], options: ReadOptions, map_reduce: MapReduce) -> Partitions:
    """Go through the files twice, and decide all that their partitions must agree on."""
    files, passed = find_files(paths)
    absolute = [replace(file, path=file.path.absolute()) for file in files]  # Workers have their own folder.
    if may_be_saved(files, options) and (saved := map_reduce(_saved, [absolute[0].path], _joined)):
        sample = replace(saved[0].sample, quality=replace(saved[0].sample.quality, sources=(files[0].path,)))
        return replace(saved[0], sample=sample)
    samples, unread = _sample_files(absolute, options, map_reduce)
    copies = _copies(list(samples.values()), options, map_reduce)
    sheets = with_all_pages([sample.sheet for sample in samples.values()], options.allow_cut)
    parts, passed = recognise(sheets, passed + unread, options, lambda a, b: {a.name, b.name} in copies)
    on_files = [note for sheet in sheets for note in sheet.notes] + [
        n for p in parts for n in p.columns.notes
    ]
    located, notes = locate(parts, options)
    incidents = check_rows(assemble(located, notes, files, passed), merge_overlaps=False, whole=False)
    read = tuple(FileRead(file.name, samples[file.name].rows) for file in incidents.quality.files)
    incidents = replace(incidents, quality=_whole_account(incidents.quality, read, [*on_files, *notes]))

    edges = [0, *accumulate(file.rows for file in read)]
    position = {file.name: number for number, file in enumerate(read)}
    tables: dict[int, tuple[Sheet, _Controls]] = {}
    for found in located:
        members = {position[sheet.name]: sheet for sheet in found.part.layout.sheets}
        numbers = np.concatenate([edges[n] + samples[sheet.name].numbers for n, sheet in members.items()])
        controls = _Controls.of(found, numbers, options)
        tables |= {n: (replace(sheet, table=_no_rows(sheet.table)), controls) for n, sheet in members.items()}
    text_columns = stack([_no_rows(found.part.text(found.times.names)) for found in located])
    plan = _Plan([tables[number] for number in sorted(tables)], edges, text_columns)
    values, text = map_reduce(plan.summarise, list(tables), _add_summaries)
    types = {name: text.column_type(name) for name in text_columns.column_names if name != "time"}
    dtypes = {n: str(v.dtype) for n, v in values.items()} | {n: kind.dtype for n, kind in types.items()}
    dtypes = {name: dtypes[name] for name in in_order(dtypes)}
    whole = Partitions(incidents, dtypes, edges, partial(plan.read, _take(values, slice(0)), types))
    if not len(values["time"]):
        return whole
    sampled = np.concatenate(
        [start + samples[file.name].numbers for start, file in zip(edges, read, strict=False)]
    )
    return _with_cancellations(whole, sampled, map_reduce)


def _with_cancellations(source: Partitions, sampled: np.ndarray, map_reduce: MapReduce) -> Partitions:
    """Go through the files twice more: for the negative counts, and for the rows that they cancel."""
    numbers = range(len(source.edges) - 1)
    negative = pd.concat(map_reduce(partial(_keys_among, source.read, None), numbers, _joined))
    rows = pd.concat(map_reduce(partial(_keys_among, source.read, negative["key"]), numbers, _joined))
    net, note = net_counts(rows, source.dtypes)
    table = _with_counts(source.sample.table.set_axis(sampled), net).reset_index(drop=True)
    quality = replace(source.sample.quality, notes=(*source.sample.quality.notes, note))
    sample = replace(source.sample, table=table, quality=quality)
    read = source.read
    return replace(source, sample=sample, read=lambda number: _with_counts(read(number), net))


def _keys_among(
    read: Callable[[int], pd.DataFrame], keys: pd.Series | None, number: int
) -> list[pd.DataFrame]:
    rows = offence_keys(read(number))
    return [rows[rows["count"] < 0 if keys is None else rows["key"].isin(keys)]]


def _with_counts(table: pd.DataFrame, net: pd.Series) -> pd.DataFrame:
    return table.assign(count=net.reindex(table.index).fillna(table["count"]).astype(np.int64))


def _sample_files(
    files: list[File], options: ReadOptions, map_reduce: MapReduce
) -> tuple[dict[str, SheetSample], list[PassedOver]]:
    """A sample of each table by its name, in proportion to its rows, and what could not be read."""
    # The sizes are not known yet. Twice an even share, and at least 50 rows, are conventions.
    each = max(50, 2 * SAMPLE_ROWS // len(files))
    found = map_reduce(partial(_sample_file, each, options), files, _joined)
    samples = [item for item in found if isinstance(item, SheetSample)]
    share = SAMPLE_ROWS / max(1, sum(sample.rows for sample in samples))
    thinned = {sample.sheet.name: sample.thinned(int(sample.rows * share) + 1) for sample in samples}
    return thinned, [item for item in found if isinstance(item, PassedOver)]


def _sample_file(size: int, options: ReadOptions, file: File) -> list[SheetSample | PassedOver]:
    sheets, passed = load([file], options.allow_cut)
    # With the order given, a few rows against it are let pass by their share, which picked rows would distort.
    return [
        *(SheetSample.of(sheet, size, settle_order=options.day_first is None) for sheet in sheets),
        *passed,
    ]


def _copies(samples: list[SheetSample], options: ReadOptions, map_reduce: MapReduce) -> list[set[str]]:
    """The names of each two tables that are one in two formats. Samples cannot tell, if rows are reordered."""
    pairs = [
        (a, b)
        for a, b in combinations(samples, 2)
        if a.rows == b.rows and named_alike(a.sheet.file, b.sheet.file)
    ]
    return map_reduce(partial(_names_if_copies, options), pairs, _joined) if pairs else []


def _names_if_copies(options: ReadOptions, pair: Sequence[SheetSample]) -> list[set[str]]:
    one, other = (_reload(sample.sheet, sample.rows, options) for sample in pair)
    return [{one.name, other.name}] if is_copy(one, other) else []


def _reload(known: Sheet, rows: int, options: ReadOptions) -> Sheet:
    assert known.file is not None
    for sheet in load([known.file], options.allow_cut)[0]:
        if (sheet.name, len(sheet.table), sheet.table.column_names) == (
            known.name,
            rows,
            known.table.column_names,
        ):
            return sheet
    raise InputError(
        f"{known.name} has changed since it was first read. Call read_incidents again.", "changed"
    )


def _whole_account(quality: Quality, files: tuple[FileRead, ...], certain: list[Note]) -> Quality:
    """The sample's account as that of `files`. No count of sampled rows may pass for one of the source."""
    if quality.files == files:
        return quality
    notes = [
        note
        if note in certain
        else Note(f"In a sample of {quality.rows:,} rows: {note}", note.code, note.parameter)
        for note in quality.notes
    ]
    return replace(
        quality,
        files=files,
        notes=tuple(notes),
        placeholders=(),
        overlaps=(),
        incident_count=None,
        superseded_rows=0,
    )


def _saved(path: Path) -> list[Partitions]:
    """What `write_incidents` saved as one partition; nothing for any other file."""
    if (saved := read_saved(path)) is None:
        return []
    dtypes = {name: str(dtype) for name, dtype in saved.table.dtypes.items()}
    sample = saved.subset(evenly(len(saved), SAMPLE_ROWS))
    return [Partitions(sample, dtypes, [0, len(saved)], lambda _: pd.read_parquet(path))]


def _add_summaries(*parts: tuple[Values, TextSummary]) -> tuple[Values, TextSummary]:
    values, text = zip(*parts, strict=True)
    return stack_values(values), TextSummary.total(*text)


def _joined(*lists: list[Any]) -> list[Any]:
    return list(chain.from_iterable(lists))


def _take(values: Values, rows: np.ndarray | slice) -> Values:
    return {name: column[rows] for name, column in values.items()}


def _no_rows(table: pa.Table) -> pa.Table:
    return table.schema.empty_table()
