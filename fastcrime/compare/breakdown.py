"""The rows of the table: which area and which type or group each incident counts under."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.arrays import Indices
from fastcrime.io.context.groups import TypeGroups
from fastcrime.io.recognise.subjects import area_label
from fastcrime.io.values import value_key
from fastcrime.selection import Selection
from fastcrime.selection.areas import NOT_GIVEN, Areas
from fastcrime.selection.change import ALL


@dataclass(frozen=True)
class Breakdown:
    """Names, and for each row of the selection the position of its own.

    Types that were not chosen follow those that were, and are not named.
    """

    names: list[str]
    number: Indices

    @property
    def size(self) -> int:
        return int(self.number.max(initial=len(self.names) - 1)) + 1


def by_area(selection: Selection, areas: Areas | None) -> Breakdown | None:
    """The areas, then any chosen rows outside them all, and last any whose area is not known."""
    if areas is None:
        return None
    names, number = areas.with_rest(selection)
    return Breakdown(list(map(_not_all, names)), number)


def by_type(selection: Selection, groups: TypeGroups | None) -> Breakdown | None:
    """The groups in their own order, then the other types, commonest first."""
    table = selection.incidents.table
    if "type" not in table or table["type"].isna().all():
        return None
    code, values = pd.factorize(table["type"], use_na_sentinel=False)
    chosen = np.bincount(code, ~selection.faults["other_type"], len(values)) > 0
    offences = np.bincount(code, selection.events.offences_by_type * selection.chosen, len(values))
    group_of = groups.group_of if groups else {}
    spelled = {value_key(group): group for group in group_of.values()}

    def label(kind: Any) -> str:
        if pd.isna(kind):
            return NOT_GIVEN
        return _not_all(group_of.get(kind) or spelled.get(value_key(kind)) or area_label(kind))

    labels = [label(kind) for kind in values]
    present = pd.Series(offences[chosen], np.array(labels, object)[chosen]).groupby(level=0).sum()
    first = [name for name in map(_not_all, spelled.values()) if name in present]
    rest = present.drop(first).sort_values(ascending=False, kind="stable").index
    names = [*first, *sorted(rest, key=NOT_GIVEN.__eq__)]
    number = np.where(chosen, pd.Index(names).get_indexer(labels), len(names) + (~chosen).cumsum() - 1)
    return Breakdown(names, number[code])


def counted_once_a_group(selection: Selection, groups: Breakdown) -> Selection:
    """The same selection, in which an incident with several types of one group counts once under it."""
    events = selection.events
    rows = np.flatnonzero((np.bincount(events.number)[events.number] > 1) & selection.matched)

    def once(amounts: NDArray[np.int64]) -> NDArray[np.int64]:
        parts = pd.DataFrame({"event": events.number[rows], "group": groups.number[rows]}, rows)
        # Of equals, the row that stands for the incident in the total.
        order = np.lexsort([-events.offences[rows], -amounts[rows]])
        kept = amounts.copy()
        kept[rows[order][parts.iloc[order].duplicated().to_numpy()]] = 0
        return kept

    merged = {name: once(getattr(events, name)) for name in ("offences_by_type", "evidence_by_type")}
    return replace(selection, events=replace(events, **merged))  # type: ignore[arg-type]


def _not_all(name: str) -> str:
    return f"{name} (as named)" if name == ALL else name
