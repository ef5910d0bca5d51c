"""Groups of offences, from a table of two columns: a type, and the group that it counts in."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeAlias

import pandas as pd

from fastcrime.errors import InputError, Note
from fastcrime.io.files.sources import PathLike
from fastcrime.io.recognise.columns import listed, matches
from fastcrime.io.recognise.subjects import area_label
from fastcrime.io.tables import lacking_options, read_table
from fastcrime.io.values import value_key

GroupSource: TypeAlias = "PathLike | Mapping[str, str]"

_GROUP = ".*(group|grupo|gruppe|categor|class|bucket|famil).*"


@dataclass(frozen=True)
class TypeGroups:
    """The `group_of` each type of a source that has one, in the file's order, and `notes` on the others."""

    group_of: dict[Any, str]
    notes: tuple[Note, ...]


@lacking_options("allow_cut")
def read_groups(source: GroupSource, types: Iterable[Any]) -> TypeGroups:
    """Match a table of groups to the `types` of a source, in any letter case.

    The columns may come in either order, with or without a header.

    Examples
    --------
    >>> read_groups({"assault": "Violent", "robbery": "Violent"}, ["ROBBERY", "THEFT", "ASSAULT"]).group_of
    {'ASSAULT': 'Violent', 'ROBBERY': 'Violent'}
    """
    known = {value_key(name): name for name in types}
    if isinstance(source, Mapping):
        name, pairs = "`groups`", list(source.items())
    else:
        name = os.path.basename(source)  # noqa: PTH119 (it may be a pattern)
        pairs = _pairs(read_table(source), known, name)
    spellings: dict[str, str] = {}
    group_of: dict[Any, str] = {}
    absent = []
    for kind, group in pairs:
        if pd.api.types.is_list_like(group):
            raise InputError(
                f"`groups` must give each type its group, as in {{'Robbery': 'Violent'}}, not {group}."
            )
        if pd.isna(kind) or pd.isna(group):
            continue
        group = spellings.setdefault(value_key(group), area_label(group))
        if (key := value_key(kind)) not in known:
            absent.append(area_label(kind))
        elif group_of.setdefault(known[key], group) != group:
            both = f"{group_of[known[key]]!r} and {group!r}"
            raise InputError(
                f"{name} puts {known[key]!r} in two groups: {both}. Keep one.", parameter="groups"
            )
    if not group_of:
        raise InputError(
            f"{name} gives a group to none of the incidents' types, which are {listed(known.values(), 8)}. "
            "If another column holds the types that it lists, use `columns={'type': NAME}`.",
            "unknown_type",
            "groups",
        )
    rest = [kind for kind in known.values() if kind not in group_of]
    return TypeGroups(group_of, tuple(_notes(name, absent, rest)))


def _pairs(table: pd.DataFrame, known: Mapping[str, Any], name: str) -> list[tuple[Any, Any]]:
    """Each type with its group. The column of types is the one that holds the most of those `known`."""
    table = table.dropna(axis=1, how="all")

    def standing(column: str) -> tuple[int, bool]:
        return len(known.keys() & map(value_key, [column, *table[column].dropna()])), not matches(
            column, _GROUP
        )

    kind = max(table, key=standing)
    others = [column for column in table if column != kind]
    if len(others) > 1:
        others = [column for column in others if matches(column, _GROUP)]
    if len(others) != 1:
        raise InputError(
            f"{name} must have two columns, a type and its group. It has {listed(table.columns)}.",
            "missing_column",
            "groups",
        )
    headless = [(kind, others[0])] if value_key(kind) in known else []
    return [*headless, *zip(table[kind], table[others[0]], strict=True)]


def _notes(name: str, absent: list[str], rest: list[Any]) -> Iterable[Note]:
    free = {value_key(kind): kind for kind in rest}
    near = {kind: get_close_matches(value_key(kind), free, 1, 0.8) for kind in absent}
    if slips := [f"{kind!r} for {free[keys[0]]!r}" for kind, keys in near.items() if keys]:
        text = (
            f"{name} may have {'; '.join(slips[:5])}. A type joins its group only as the incidents spell it."
        )
        yield Note(text, "misspelt_type", "groups")
    if absent:
        yield Note(f"Types in {name} that no incident has: {listed(absent, 8)}.", "absent_type", "groups")
    if rest:
        yield Note(f"Types in no group keep their own rows: {listed(rest, 8)}.", "ungrouped_type", "groups")
