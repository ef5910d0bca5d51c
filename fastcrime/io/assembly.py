"""The layouts of a source as one table in the order of its files, with the account of how it was read."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from fastcrime.errors import Note
from fastcrime.io.files.sources import File
from fastcrime.io.gather import in_threads, stack
from fastcrime.io.incidents import LABELS, LATER_TIMES, NO_CLOCK, OUR_COLUMNS, Precision
from fastcrime.io.parts import Located, Part, own_name
from fastcrime.io.quality import FileRead, PassedOver, Placeholder, Quality
from fastcrime.io.recognise.addresses import address_notes
from fastcrime.io.recognise.columns import matches, patterns
from fastcrime.io.recognise.roles import restating_columns
from fastcrime.io.recognise.times import coarsest
from fastcrime.io.values import labels, name_key, typed

# What a row has in a column that only other layouts give.
_WHEN_ABSENT: dict[str, Any] = {"count": np.int64(1), NO_CLOCK: np.int8(0)}
_WHEN_ABSENT |= dict.fromkeys(LATER_TIMES, np.datetime64("NaT", "us"))


@dataclass(frozen=True)
class Draft:
    """The table and its account, before rows are compared with each other."""

    table: pd.DataFrame
    quality: Quality
    precision: Precision | None
    shared: list[str]  # the columns that all layouts have
    incident: list[str] | None  # the column of incident numbers, if the user or publisher names it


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
    if len(parts) == 1:
        return parts[0]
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


def _in_file_order(rows: pd.DataFrame, parts: list[Part]) -> pd.DataFrame:
    """A frame whose rows follow the layouts, with its rows following the files."""
    positions = [position for part in parts for position in part.layout.positions]
    if positions == sorted(positions):
        return rows
    sizes = [len(sheet.table) for part in parts for sheet in part.layout.sheets]
    return rows.take(np.argsort(np.repeat(positions, sizes), kind="stable")).reset_index(drop=True)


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
        *address_notes([part.addresses for part in parts]),
    ]
    placeholders = sum((place.placeholders for place in places), Counter[str]())
    if placeholders:
        points = ", ".join(point for point, _ in placeholders.most_common(3))
        text = f'{placeholders.total():,} row(s) have coordinates that mean "no place", such as {points}.'
        notes.append(Note(text, "no_place"))
    others = [name for name in table if name not in OUR_COLUMNS]
    restating = {name_key(own_name(name)) for part in parts for name in restating_columns(part.columns)}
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
