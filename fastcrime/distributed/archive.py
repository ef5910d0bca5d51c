"""Many files as one Dask data frame, with a partition for each."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from fastcrime.distributed.counting import folded
from fastcrime.distributed.plan import LayoutPlan, Plan
from fastcrime.distributed.survey import DTYPES, Glance, Survey, add_words, commonest_spellings, spread_rows
from fastcrime.errors import InputError, require
from fastcrime.geo import Projection
from fastcrime.io import Incidents, Quality
from fastcrime.io.files.layers import parse_crs
from fastcrime.io.files.sources import File, PathLike, find_files
from fastcrime.io.gather import column_keys, load, named_alike, sift
from fastcrime.io.incidents import LABELS, Precision
from fastcrime.io.quality import FileRead, PassedOver
from fastcrime.io.reader import Part, account, assemble, locate, recognise
from fastcrime.io.recognise.columns import Choices
from fastcrime.io.recognise.date_order import settle_order
from fastcrime.io.recognise.dates import NO_OFFSET
from fastcrime.io.recognise.time_columns import DateColumn, TimeColumns
from fastcrime.io.recognise.times import Times, coarsest
from fastcrime.io.recognise.zones import check_zone

SAMPLE_ROWS = 100_000
COMPANY_ROWS = 2_000


@dataclass(frozen=True, eq=False, repr=False)
class Archive:
    """Incidents as a Dask data frame, with an account of how they are read.

    Attributes
    ----------
    table : dask.dataframe.DataFrame
        The columns of ``Incidents.table``, indexed by row number. Each partition has the categories that
        occur in it, spelled as in every other.
    quality : Quality
        The files, their columns and what was assumed. Overlaps and placeholders are not looked for.
    precision : {"month", "day", "minute"} or None
    sample : pandas.DataFrame
        Up to about 100,000 rows, from every file.
    """

    table: Any
    quality: Quality
    precision: Precision | None
    sample: pd.DataFrame

    def __repr__(self) -> str:
        return f"<Archive: {self.quality.rows:,} rows in {self.table.npartitions:,} partitions>"

    @property
    def projection(self) -> Projection:
        """One plane in metres for all partitions, centred on the sample."""
        return Projection.around(self.sample["longitude"], self.sample["latitude"])


def read_incidents(
    source: PathLike | Iterable[PathLike],
    *,
    columns: Choices | None = None,
    crs: Any = None,
    day_first: bool | None = None,
    time_zone: str | None = None,
    allow_cut: bool = False,
) -> Archive:
    """Read files as `fastcrime.read_incidents` does, without ever holding them in one process.

    The call goes through every file once, to decide for all of them which columns mean what, the order of
    day and month, the time zone, and the spelling of each category. The rows are read when they are needed.

    The keywords are those of `fastcrime.read_incidents`.

    Parameters
    ----------
    source : path or list of paths
        Files, folders, zip archives or patterns, which every worker must see under the same path.

    Examples
    --------
    >>> folder = getfixture("tmp_path")
    >>> _ = (folder / "a.csv").write_text("Date,Offence\\n03/04/2024,THEFT\\n")
    >>> _ = (folder / "b.csv").write_text("Date,Offence\\n25/04/2024,Theft\\n26/04/2024,Theft\\n")
    >>> read_incidents(folder).table[["time", "type"]].compute()
            time   type
    0 2024-04-03  Theft
    1 2024-04-25  Theft
    2 2024-04-26  Theft
    """
    frames, dask = require("dask.dataframe", extra="dask"), require("dask", extra="dask")
    choices, crs = columns or {}, None if crs is None else parse_crs(crs)
    if time_zone is not None:
        check_zone(time_zone)
    files, passed = _files(source)
    each = max(50, 2 * SAMPLE_ROWS // len(files))
    surveys = dask.persist(*(dask.delayed(Survey.of)(file, each, allow_cut) for file in map(_opaque, files)))
    glances: dict[str, Glance] = {}
    for found, unread in dask.compute(*map(dask.delayed(attrgetter("glances", "passed")), surveys)):
        glances |= {glance.sheet.name: glance for glance in found}
        passed += unread
    for copy in _copies(list(glances.values()), allow_cut):
        passed.append(copy)
        del glances[copy.name]

    share = SAMPLE_ROWS / max(1, sum(glance.rows for glance in glances.values()))
    # With the order given, a few rows against it are let pass by their share, which witnesses would distort.
    sheets = [g.thinned(int(g.rows * share) + 1, with_witnesses=day_first is None) for g in glances.values()]
    parts = recognise(sheets, [], passed, choices, allow_cut)
    assumed = [note for part in parts for note in part.columns.notes]
    places, times, notes = locate(parts, crs, day_first, time_zone)
    dates = [DateColumn.read(part.columns, part.when, part.layout.name) for part in parts]
    order = settle_order(dates, None)[0] if day_first is None else day_first
    sample = Incidents.from_table(assemble(parts, places, times)[0]).table
    layouts = [_layout(*found, list(sample), time_zone) for found in zip(parts, dates, times, strict=True)]
    layout_of = {sheet.name: number for number, part in enumerate(parts) for sheet in part.layout.sheets}
    kept = [glance for name, glance in glances.items() if name in layout_of]
    keys = {name: _keys(layouts[number]) for name, number in layout_of.items()}
    dtypes = _dtypes(sample, layouts, kept, keys)
    spellings = _spellings(surveys, keys, dtypes)

    plan = Plan(layouts, dtypes, spellings, crs, order, allow_cut)
    quality = replace(
        account(parts, places, times, sample, notes),
        sources=tuple(dict.fromkeys(file.path for file in files)),
        files=tuple(FileRead(glance.sheet.name, glance.rows) for glance in kept),
        passed_over=tuple(passed),
        notes=tuple(dict.fromkeys([*(note for g in kept for note in g.sheet.notes), *assumed, *notes])),
        placeholders=(),
    )
    table = _frame(frames, plan, kept, layout_of)
    return Archive(table, quality, coarsest([time.precision for time in times]), sample)


def _files(source: Any) -> tuple[list[File], list[PassedOver]]:
    paths = [source] if isinstance(source, str | os.PathLike) or hasattr(source, "columns") else list(source)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("The source must be paths. For a table in memory, use dask.dataframe.from_pandas.")
    files, passed = find_files(paths)
    # Workers have a working folder of their own.
    return [replace(file, path=file.path.absolute()) for file in files], passed


def _opaque(value: Any) -> Any:
    """A value as one node of a graph, which Dask does not take apart."""
    return require("dask", extra="dask").delayed(value, traverse=False)


def _copies(glances: Sequence[Glance], allow_cut: bool) -> list[PassedOver]:
    """The tables that repeat another in a second format. Samples cannot tell, if the rows are reordered."""
    dask = require("dask", extra="dask")
    alike: dict[int, dict[File, None]] = defaultdict(dict)
    for glance in glances:
        assert glance.sheet.file is not None
        alike[glance.rows][glance.sheet.file] = None
    pairs = [pair for files in alike.values() for pair in combinations(files, 2) if named_alike(*pair)]
    found = dask.compute(*(dask.delayed(_sifted)(_opaque(pair), allow_cut) for pair in pairs))
    return list({copy.name: copy for copies in found for copy in copies}.values())


def _sifted(files: Sequence[File], allow_cut: bool) -> list[PassedOver]:
    return sift(load(files, allow_cut)[0], any_content=True)[1]


def _layout(
    part: Part, dates: DateColumn, time: Times, result: list[str], time_zone: str | None
) -> LayoutPlan:
    table, roles = part.layout.table, part.roles
    # Another layout may spell the name differently, and the first spelling stands.
    spelled, own = dict(zip(column_keys(result), result, strict=True)), part.labelled(time)
    labelled = {spelled[key]: names for key, names in zip(column_keys(own), own.values(), strict=True)}
    count = roles["count"][0] if "count" in roles else None
    company = spread_rows(table, COMPANY_ROWS)
    clocked = any(name in time.names for name in part.when.clock)
    # A clock that does not give the time may still show whether the times are in UTC.
    when = (
        part.when
        if clocked or time.shifted or (dates.dates.offset_minutes != NO_OFFSET).any()
        else TimeColumns(part.when.date)
    )
    given = part.columns.given | ({"clock": when.clock} if clocked else {})
    return LayoutPlan(company, given, when, part.where, count, labelled, time_zone or time.zone)


def _keys(layout: LayoutPlan) -> dict[str, str]:
    """For each column of the result that is one column of these tables, the key of that."""
    names = layout.company.column_names
    key = dict(zip(names, column_keys(names), strict=True))
    return {ours: key[theirs[0]] for ours, theirs in layout.labelled.items() if len(theirs) == 1}


def _dtypes(
    sample: pd.DataFrame, layouts: list[LayoutPlan], glances: list[Glance], keys: dict[str, dict[str, str]]
) -> dict[str, str]:
    dtypes = {name: str(dtype) for name, dtype in sample.dtypes.items()}
    for name in {name for layout in layouts for name in layout.labelled} - set(LABELS):
        # Where a file lacks the column, its blanks rule out whole numbers.
        found = (glance.dtypes.get(keys[glance.sheet.name].get(name, ""), "float64") for glance in glances)
        dtypes[name] = max(found, key=DTYPES.index)
    return dtypes


def _spellings(
    surveys: Sequence[Any], keys: dict[str, dict[str, str]], dtypes: dict[str, str]
) -> dict[str, dict[str, str]]:
    dask = require("dask", extra="dask")
    wanted = _opaque(
        {
            sheet: {n: key for n, key in found.items() if dtypes[n] == "category"}
            for sheet, found in keys.items()
        }
    )
    words = folded([dask.delayed(Survey.spellings)(survey, wanted) for survey in surveys], add_words)
    return {name: commonest_spellings(rows) for name, rows in words.items()}


def _frame(frames: Any, plan: Plan, glances: list[Glance], layout_of: dict[str, int]) -> Any:
    dask, shared = require("dask", extra="dask"), _opaque(plan)
    edges = np.cumsum([0, *(glance.rows for glance in glances)]).tolist()
    partitions = [
        dask.delayed(Plan.read)(
            shared, _opaque(g.sheet.file), g.sheet.name, layout_of[g.sheet.name], start, stop
        )
        for g, start, stop in zip(glances, edges, edges[1:], strict=False)
    ]
    unknown = pd.CategoricalDtype(pd.Index([frames.utils.UNKNOWN_CATEGORIES], dtype="str"))
    meta = pd.DataFrame(
        {n: pd.Series(dtype=unknown if d == "category" else d) for n, d in plan.dtypes.items()}
    )
    # Dask would otherwise turn text, and the categories of text, into a type of its own choosing.
    with dask.config.set({"dataframe.convert-string": False}):
        return frames.from_delayed(partitions, meta, (*edges[:-1], edges[-1] - 1), verify_meta=False)
