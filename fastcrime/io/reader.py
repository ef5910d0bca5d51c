"""From a source to its incidents.

Files become sheets, sheets with the same columns become a layout, and each layout has its columns
recognised once. The order of day and month, spellings and overlaps are then settled for the whole source.
`partitions` takes the same steps for a source that is never in memory at once.
"""

import operator
import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastcrime.errors import InputError, Note
from fastcrime.io import repeats
from fastcrime.io.cancellations import net_counts, offence_keys
from fastcrime.io.files.json_tables import unnested
from fastcrime.io.files.layers import parse_crs
from fastcrime.io.files.sheets import GEOMETRY, Sheet, frame_sheet
from fastcrime.io.files.sources import File, find_files
from fastcrime.io.gather import Layout, in_threads, is_copy, layouts, load, sift, stack, with_all_pages
from fastcrime.io.incidents import LABELS, LATER_TIMES, NO_CLOCK, OUR_COLUMNS, Incidents, Precision
from fastcrime.io.numbers import read_numbers, with_superseded
from fastcrime.io.quality import FileRead, PassedOver, Placeholder, Quality
from fastcrime.io.recognise.columns import Choices, Columns, check_choices, listed, matches, patterns
from fastcrime.io.recognise.coordinates import Coordinates, find_place_columns, read_coordinates
from fastcrime.io.recognise.date_order import settle_order
from fastcrime.io.recognise.roles import find_roles, joined, read_counts, restating_columns
from fastcrime.io.recognise.time_columns import DateColumn, TimeColumns, find_time_columns
from fastcrime.io.recognise.times import Times, coarsest, hidden_hour_types, later_times, local_times
from fastcrime.io.recognise.zones import Zone, check_zone
from fastcrime.io.saved import read_saved
from fastcrime.io.values import labels, name_key, typed

# What a row has in a column that only other layouts give.
_WHEN_ABSENT: dict[str, Any] = {"count": np.int64(1), NO_CLOCK: np.int8(0)}
_WHEN_ABSENT |= dict.fromkeys(LATER_TIMES, np.datetime64("NaT", "us"))


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_incidents` that say how to read a table."""

    choices: Choices
    crs: Any
    day_first: bool | None
    time_zone: str | None
    allow_cut: bool
    utc: bool | None = None

    def __post_init__(self) -> None:
        if self.crs is not None:
            object.__setattr__(self, "crs", parse_crs(self.crs))
        if self.time_zone is not None:
            check_zone(self.time_zone)


@dataclass(frozen=True)
class Part:
    """A layout whose columns have been recognised."""

    layout: Layout
    columns: Columns
    when: TimeColumns
    where: list[str]
    roles: dict[str, list[str]]

    def with_rows(self, sheet: Sheet) -> "Part":
        """Other rows of the same columns, which keep their roles."""
        columns = copy(self.columns)
        columns.table, columns.notes = sheet.table, []
        return replace(self, layout=Layout(sheet.table, [sheet], [0]), columns=columns)

    def text(self, time_columns: list[str]) -> pa.Table:
        """The labels, and the columns without a role. A blank `time` holds the length if there are none."""
        table = self.layout.table
        used = {*time_columns, *self.where, *GEOMETRY, *chain.from_iterable(self.roles.values())}
        used |= {role for role, found in self.when.later.items() if found.date == [role]}
        labelled = {role: joined(table, self.roles[role]) for role in LABELS if role in self.roles}
        rest = {_own_name(name): table[name] for name in table.column_names if name not in used}
        return pa.table({"time": pa.nulls(len(table))} | labelled | rest)


@dataclass(frozen=True)
class Located:
    """A layout whose places and times have been read, with the day first or not."""

    part: Part
    places: Coordinates
    times: Times
    later: dict[str, Times]
    day_first: bool

    def values(self) -> dict[str, np.ndarray]:
        """The columns of the result that are worked out, rather than kept as text."""
        part, time = self.part, self.times.time.astype("datetime64[us]")
        values = {"time": time, "longitude": self.places.longitude, "latitude": self.places.latitude}
        if "count" in part.roles:
            values["count"] = read_counts(part.columns, part.roles["count"][0], part.layout.name)
        values |= {role: times.time.astype("datetime64[us]") for role, times in self.later.items()}
        if self.times.no_clock.any():
            values[NO_CLOCK] = self.times.no_clock.astype(np.int8)
        return values


@dataclass(frozen=True)
class Draft:
    """The table and its account, before rows are compared with each other."""

    table: pd.DataFrame
    quality: Quality
    precision: Precision | None
    shared: list[str]  # the columns that all layouts have
    incident: list[str] | None  # the column of incident numbers, if the user or publisher names it


def read_incidents(
    source: Any,
    *,
    columns: Choices | None = None,
    crs: Any = None,
    day_first: bool | None = None,
    time_zone: str | None = None,
    utc: bool | None = None,
    merge_overlaps: bool = False,
    allow_cut: bool = False,
) -> Incidents:
    """Read police exports as they were downloaded. No row is dropped or merged unless you ask.

    Parameters
    ----------
    source : path, list of paths or data frame
        Files (CSV and its relatives, workbooks, Parquet, JSON, GeoJSON, GeoPackage, shapefiles; packed
        or not), folders, zip archives or patterns; or a pandas, GeoPandas, Polars or Arrow table.
    columns : dict, optional
        The file's column for any of "time", "clock" (the time of day, if it stands apart), "time_end",
        "reported", "longitude", "latitude", "point", "type", "address", "premise", "count" and "incident".
        A list joins columns, such as year, month and day, or a date and its time of day. None says that
        there is no such column. The rest are recognised.
    crs : str, optional
        The projection of coordinates that are not degrees, such as "EPSG:26910".
    day_first : bool, optional
        Whether 03/04/2024 is the 3rd of April. Needed only if nothing in the source shows it.
    time_zone : str, optional
        The zone to convert UTC times to, such as "America/Chicago". By default, that of the coordinates.
    utc : bool, optional
        True converts the times from UTC, though they have no such mark. False keeps them as written, whatever
        their mark. Needed only if the hours of the incidents contradict the file.
    merge_overlaps : bool, default False
        Keep once the rows that several files have.
    allow_cut : bool, default False
        Read the whole rows of a file that is cut short, instead of refusing it.

    Returns
    -------
    Incidents

    Raises
    ------
    InputError
        If a file is broken or ambiguous. The message names the cause and the remedy.

    Examples
    --------
    >>> frame = pd.DataFrame(
    ...     {
    ...         "Date Occurred": ["25/04/2024", "03/05/2024"],
    ...         "Time": [906, 2315],
    ...         "Offence": ["Theft", "THEFT "],
    ...         "Position": ["(51.45, -2.59)", "(0, 0)"],
    ...     }
    ... )
    >>> read_incidents(frame).table
                     time  longitude  latitude   type
    0 2024-04-25 09:06:00      -2.59     51.45  THEFT
    1 2024-05-03 23:15:00        NaN       NaN  THEFT
    """
    if isinstance(source, Incidents):
        return source
    options = ReadOptions(columns or {}, crs, day_first, time_zone, allow_cut, utc)
    frames, files, passed = _inputs(source)
    if not frames and may_be_saved(files, options) and (saved := read_saved(files[0].path)) is not None:
        return saved
    sheets, unread = load(files, allow_cut)
    parts, passed = recognise(
        [*map(unnested, frames), *with_all_pages(sheets, allow_cut)], passed + unread, options
    )
    draft = assemble(*locate(parts, options), files, passed)
    del frames, sheets, parts  # The text is the larger part of the memory.
    incidents = check_rows(draft, merge_overlaps)
    if isinstance(source, pd.DataFrame):
        # A named index is a column now.
        incidents.table.index = source.index.set_names([None] * source.index.nlevels)
    return incidents


def may_be_saved(files: list[File], options: ReadOptions) -> bool:
    """Whether to try `read_saved` first."""
    return len(files) == 1 and files[0].suffix == ".parquet" and not options.choices


def _at_once(jobs: list[Callable[[], Any]], description: str) -> list[Any]:
    return in_threads(operator.call, jobs, description)


def _inputs(source: Any) -> tuple[list[Sheet], list[File], list[PassedOver]]:
    def is_frame(item: Any) -> bool:
        return hasattr(item, "__arrow_c_stream__") or hasattr(item, "collect")

    single = isinstance(source, str | bytes | os.PathLike) or is_frame(source) or hasattr(source, "read")
    items = [source] if single or not hasattr(source, "__iter__") else list(source)
    paths = [item for item in items if isinstance(item, str | os.PathLike)]
    frames = [item for item in items if is_frame(item)]
    if len(paths) + len(frames) < len(items) or isinstance(source, dict | pd.Series):
        raise InputError(
            f"The source must be paths or a data frame, not {type(source).__name__}.",
            "invalid_value",
            "source",
        )
    names = ["data frame"] if len(frames) == 1 else [f"data frame {i + 1}" for i in range(len(frames))]
    files, passed = find_files(paths) if paths or not frames else ([], [])
    return list(map(frame_sheet, frames, names)), files, passed


def recognise(
    sheets: list[Sheet],
    passed: list[PassedOver],
    options: ReadOptions,
    same_rows: Callable[[Sheet, Sheet], bool] = is_copy,
) -> tuple[list[Part], list[PassedOver]]:
    """The layouts that hold incidents, and `passed` with what else is left out."""
    choices = options.choices
    sheets, others = sift(sheets, same_rows, any_content="type" in choices)
    passed = passed + others
    if not sheets:
        raise InputError(f"No incidents to read. {passed[-1].name}: {passed[-1].reason}.", "no_rows")
    if not any(len(sheet.table) for sheet in sheets):
        raise InputError(
            f"{sheets[0].name} is empty: it has no rows below line 1, or is not a table.", "empty"
        )
    passed += [PassedOver(sheet.name, "it has no rows") for sheet in sheets if not len(sheet.table)]
    found = layouts([sheet for sheet in sheets if len(sheet.table)])
    check_choices(
        choices, list(dict.fromkeys(name for layout in found for name in layout.table.column_names))
    )
    parts = []
    for layout in found:
        file = layout.sheets[0].file
        columns = Columns(
            layout.table, choices, from_json=bool(file and file.suffix.startswith((".json", ".ndjson")))
        )
        where = find_place_columns(columns)
        when = find_time_columns(columns, layout.name)
        parts.append(Part(layout, columns, when, where, find_roles(columns)))
    return _of_incidents(parts, passed), passed


def _of_incidents(parts: list[Part], passed: list[PassedOver]) -> list[Part]:
    """Leave out the code lists, weather and places that lie in a folder beside the incidents."""
    best = max(parts, key=_likeness)
    usual = set(map(name_key, best.layout.table.column_names))
    kept = []
    for part in parts:
        names = part.layout.table.column_names
        alike = _likeness(part) == _likeness(best) or usual.issuperset(map(name_key, names))
        named = any(sheet.file is None or sheet.file.named for sheet in part.layout.sheets)
        if _likeness(part) and (alike or named):
            kept.append(part)
        elif _likeness(best) and not named:
            passed += [PassedOver(sheet.name, "not a table of incidents") for sheet in part.layout.sheets]
        else:
            raise InputError(
                f"{part.layout.name} is not a table of incidents: no date, coordinates or crime type was "
                f"found among its columns ({listed((name[:40] for name in names), 12)}). "
                "If they are there, name them, as in `columns={'time': NAME}`.",
                "missing_column",
            )
    return kept


def _likeness(part: Part) -> int:
    """How much a layout is like incidents, from 0 to 4."""
    labelled, placed = "type" in part.roles, bool(part.where)
    if part.when.date and (labelled or placed):
        return 4 if labelled or part.roles.keys() & {"address", "premise"} else 3
    return 2 if labelled or placed else 1 if part.when.date else 0


def locate(
    parts: list[Part], options: ReadOptions, settled_order: bool | None = None
) -> tuple[list[Located], list[Note]]:
    """Where and when each row is. Give `settled_order` if these rows are not the whole source."""
    crs = options.crs
    jobs: list[Callable[[], Any]] = []
    for part in parts:
        name, stated = part.layout.name, part.layout.sheets[0].crs
        jobs.append(
            partial(read_coordinates, part.columns, part.where, crs=crs, stated_crs=stated, source=name)
        )
        jobs.append(partial(DateColumn.read, part.columns, part.when, name))
    done = _at_once(jobs, "Reading places and times")
    places, dates = done[::2], done[1::2]
    order, notes = settle_order(dates, options.day_first) if settled_order is None else (settled_order, [])
    zones = [Zone(p, options.time_zone, options.utc, judge_cycle=settled_order is None) for p in places]
    times = [local_times(d, order, zone) for d, zone in zip(dates, zones, strict=True)]
    if len({t.precision for t in times} - {None}) > 1:
        precision = coarsest([t.precision for t in times])
        name = next(p.layout.name for p, t in zip(parts, times, strict=True) if t.precision == precision)
        text = f"{name} gives only the {precision}, so the whole source counts as that exact."
        notes.append(Note(text, "mixed_precision"))
    later = [later_times(d, t, order, zone) for d, t, zone in zip(dates, times, zones, strict=True)]
    return [Located(*found, order) for found in zip(parts, places, times, later, strict=True)], notes


def assemble(located: list[Located], notes: list[Note], files: list[File], passed: list[PassedOver]) -> Draft:
    """One table in the order of the files, with its account."""
    parts = [found.part for found in located]
    tables = [found.part.text(found.times.names) for found in located]
    values = stack_values([found.values() for found in located])
    text = stack(tables).drop_columns("time")
    converted = in_threads(
        lambda name: (labels if name in LABELS else typed)(text[name]), text.column_names, "Reading columns"
    )
    data = values | dict(zip(text.column_names, converted, strict=True))
    table = _in_file_order(pd.DataFrame({name: data[name] for name in in_order(data)}, copy=False), parts)
    everywhere = set.intersection(*(set(map(name_key, table.column_names)) for table in tables))
    compared = values.keys() - {NO_CLOCK, *LATER_TIMES}
    shared = [name for name in table if name in compared or name_key(name) in everywhere]
    sources = tuple(dict.fromkeys(file.path for file in files))
    quality = replace(_account(located, table, notes), sources=sources, passed_over=tuple(passed))
    incident = next((p.columns.given["incident"] for p in parts if "incident" in p.columns.given), None)
    return Draft(table, quality, coarsest([found.times.precision for found in located]), shared, incident)


def stack_values(parts: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The values of several layouts end to end, with every column that any of them has."""
    return {
        name: np.concatenate(
            [p[name] if name in p else np.full(len(p["time"]), _WHEN_ABSENT[name]) for p in parts]
        )
        for name in dict.fromkeys(chain.from_iterable(parts))
    }


def in_order(names: Collection[str]) -> list[str]:
    """Our columns, then the file's, then `no_clock`."""
    ours = [name for name in (*OUR_COLUMNS, *LATER_TIMES) if name in names]
    return ours + sorted((name for name in names if name not in ours), key=NO_CLOCK.__eq__)


def check_rows(draft: Draft, merge_overlaps: bool, *, whole: bool = True) -> Incidents:
    """Look for overlapping files, cancelled offences, rows of one incident or record, and hidden hours.

    Rows that are not the `whole` source cannot show what a negative count cancels.
    """
    table, precision = draft.table, draft.precision
    again, quality = _with_overlaps(table, draft.quality, draft.shared, merge_overlaps)
    file = np.repeat(np.arange(len(quality.files)), [file.rows for file in quality.files])
    if quality.merged_rows:
        table, file = table.drop(index=again).reset_index(drop=True), np.delete(file, again)
    cancelled: list[Note] = []
    if whole and "count" in table and table["count"].min() < 0:
        net, *cancelled = net_counts(offence_keys(table), table.columns)
        table.loc[net.index, "count"] = net
    (quality, superseded), hidden, incidents = _at_once(
        [
            partial(read_numbers, table, quality, file, draft.incident, precision == "month"),
            lambda: hidden_hour_types(table) if precision == "minute" and "type" in table else [],
            partial(Incidents.from_table, table, precision=precision),
        ],
        "Checking rows",
    )
    incidents = with_superseded(incidents, superseded)
    if hidden:
        text = f"The time of day is hidden for {listed(hidden)}: every such row is at 00:00."
        notes = (*quality.notes, Note(text, "hidden_hour"))
        quality = replace(quality, hidden_hour_types=tuple(hidden), notes=notes)
    pa.default_memory_pool().release_unused()
    return replace(incidents, quality=replace(quality, notes=(*quality.notes, *cancelled)))


def _in_file_order(rows: pd.DataFrame, parts: list[Part]) -> pd.DataFrame:
    """A frame whose rows follow the layouts, with its rows following the files."""
    positions = [position for part in parts for position in part.layout.positions]
    if positions == sorted(positions):
        return rows
    sizes = [len(sheet.table) for part in parts for sheet in part.layout.sheets]
    return rows.take(np.argsort(np.repeat(positions, sizes), kind="stable")).reset_index(drop=True)


def _own_name(name: str) -> str:
    """The name of one of the file's other columns, kept apart from ours."""
    return f"{name} (file)" if name_key(name) in OUR_COLUMNS or name in LATER_TIMES else name


def _account(located: list[Located], table: pd.DataFrame, notes: list[Note]) -> Quality:
    parts, places, times = zip(*((found.part, found.places, found.times) for found in located), strict=True)
    sheets = dict(
        sorted(p for part in parts for p in zip(part.layout.positions, part.layout.sheets, strict=True))
    )
    made_from: dict[str, tuple[str, ...]] = {}
    for part, time, later in zip(parts, times, (found.later for found in located), strict=True):
        found = {"time": time.names, "longitude": part.where[:1], "latitude": part.where[-1:]} | part.roles
        found |= {role: times.names for role, times in later.items() if times.names != time.names}
        for role, names in found.items():
            made_from[role] = tuple(dict.fromkeys([*made_from.get(role, ()), *names]))
    notes = [
        *(note for sheet in sheets.values() for note in sheet.notes),
        *(note for part in parts for note in part.columns.notes),
        *notes,
    ]
    placeholders = sum((place.placeholders for place in places), Counter[str]())
    if placeholders:
        points = ", ".join(point for point, _ in placeholders.most_common(3))
        text = f'{placeholders.total():,} row(s) have coordinates that mean "no place", such as {points}.'
        notes.append(Note(text, "no_place"))
    others = [name for name in table if name not in OUR_COLUMNS]
    restating = {name_key(_own_name(name)) for part in parts for name in restating_columns(part.columns)}
    return Quality(
        files=tuple(FileRead(sheet.name, len(sheet.table)) for sheet in sheets.values()),
        publisher=_distinct([part.columns.publisher.name for part in parts]),
        columns={role: names for role, names in made_from.items() if names},
        crs=_distinct([place.crs for place in places]),
        time_zone=_distinct([time.local.zone for time in times]),
        notes=tuple(dict.fromkeys(notes)),
        placeholders=tuple(Placeholder(*entry) for entry in placeholders.most_common(20)),
        area_columns=tuple(
            name for name in others if matches(name, patterns("other")["area"]) and table[name].notna().any()
        ),
        restating_columns=tuple(name for name in others if name_key(name) in restating),
    )


def _distinct(names: Sequence[str | None]) -> str | None:
    return ", ".join(dict.fromkeys(filter(None, names))) or None


def _with_overlaps(
    table: pd.DataFrame, quality: Quality, shared: list[str], merge: bool
) -> tuple[np.ndarray, Quality]:
    """The rows that an earlier file has too, and the account with them in it."""
    overlaps, rows = repeats.find_overlaps(table, quality.files, shared)
    if not overlaps:
        return rows, quality
    most = max(overlaps, key=lambda overlap: overlap.rows)
    note = Note(
        f"The files overlap: {len(rows):,} row(s) are also in an earlier file, {most.rows:,} of them in both "
        f"{most.earlier} and {most.later}. "
        + (
            "They were kept once."
            if merge
            else "Those without a number count twice, unless `merge_overlaps=True`."
        ),
        "overlap",
        "merge_overlaps",
    )
    merged = len(rows) if merge else 0
    return rows, replace(quality, overlaps=tuple(overlaps), merged_rows=merged, notes=(*quality.notes, note))
