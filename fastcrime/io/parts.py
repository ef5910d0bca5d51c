"""Which layouts of a source hold incidents, and where and when each of their rows is."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from fastcrime.errors import InputError, Note
from fastcrime.io.files.layers import parse_crs
from fastcrime.io.files.sheets import GEOMETRY, Sheet
from fastcrime.io.gather import Layout, at_once, is_copy, layouts
from fastcrime.io.incidents import LABELS, LATER_TIMES, NO_CLOCK, OUR_COLUMNS
from fastcrime.io.quality import PassedOver
from fastcrime.io.recognise.addresses import Addresses
from fastcrime.io.recognise.columns import Choices, Columns, check_choices, listed
from fastcrime.io.recognise.coordinates import Coordinates, find_place_columns, read_coordinates
from fastcrime.io.recognise.date_order import settle_order
from fastcrime.io.recognise.publishers import publisher_of
from fastcrime.io.recognise.roles import find_roles, joined, read_counts
from fastcrime.io.recognise.time_columns import DateColumn, TimeColumns, find_time_columns
from fastcrime.io.recognise.times import Times, coarsest, later_times, local_times
from fastcrime.io.recognise.zones import Zone, check_zone
from fastcrime.io.values import name_key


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

    @cached_property
    def addresses(self) -> Addresses:
        names = self.roles.get("address")
        return Addresses.of(joined(self.layout.table, names) if names else pa.chunked_array([], pa.null()))

    def text(self, time_columns: list[str]) -> pa.Table:
        """The labels, and the columns without a role. A blank `time` holds the length if there are none."""
        table = self.layout.table
        used = {*time_columns, *self.where, *GEOMETRY, *chain.from_iterable(self.roles.values())}
        used |= {role for role, found in self.when.later.items() if found.date == [role]}
        labelled = {
            role: self.addresses.column if role == "address" else joined(table, self.roles[role])
            for role in LABELS
            if role in self.roles
        }
        rest = {own_name(name): table[name] for name in table.column_names if name not in used}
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


def recognise(
    sheets: list[Sheet],
    passed: list[PassedOver],
    options: ReadOptions,
    same_rows: Callable[[Sheet, Sheet], bool] = is_copy,
) -> tuple[list[Part], list[PassedOver]]:
    """The layouts that hold incidents, and `passed` with what else is left out."""
    choices = options.choices
    sheets, others = _sift(sheets, same_rows, any_content="type" in choices)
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


def _sift(
    sheets: list[Sheet], same_rows: Callable[[Sheet, Sheet], bool], *, any_content: bool
) -> tuple[list[Sheet], list[PassedOver]]:
    """Leave out what is known not to be incidents, and second copies in another format."""
    kept: list[Sheet] = []
    passed = []
    for sheet in sheets:
        holds = None if any_content else publisher_of(sheet.table.column_names).holds
        twin = next((i for i, other in enumerate(kept) if same_rows(sheet, other)), None)
        if holds:
            passed.append(PassedOver(sheet.name, f"it holds {holds}, not incidents"))
        elif twin is None:
            kept.append(sheet)
        else:
            if sheet.crs is not None and kept[twin].crs is None:
                sheet, kept[twin] = kept[twin], sheet
            passed.append(PassedOver(sheet.name, f"a copy of {kept[twin].name} in another format"))
    return kept, passed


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
    jobs: list[Callable[[], Any]] = [partial(_places, part, options.crs) for part in parts]
    jobs += [partial(DateColumn.read, part.columns, part.when, part.layout.name) for part in parts]
    done = at_once(jobs, "Reading places and times")
    places, dates = done[: len(parts)], done[len(parts) :]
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


def _places(part: Part, crs: Any) -> Coordinates:
    name, stated = part.layout.name, part.layout.sheets[0].crs
    places = read_coordinates(part.columns, part.where, crs=crs, stated_crs=stated, source=name)
    return part.addresses.without_made_up_points(places)


def own_name(name: str) -> str:
    """The name of one of the file's other columns, kept apart from ours."""
    return f"{name} (file)" if name_key(name) in OUR_COLUMNS or name in LATER_TIMES else name
