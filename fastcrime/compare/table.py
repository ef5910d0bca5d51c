"""One period's table: the total, the types, the areas, and every area by every type.

Each of the four controls its own false discoveries, so the first three have the verdicts of every other job.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fastcrime.compare.breakdown import Breakdown
from fastcrime.selection.areas import NOT_GIVEN
from fastcrime.selection.change import ALL
from fastcrime.selection.period_counts import PeriodCounts, TableCounts

# 6 against 0 is the first split that the exact test can find. Rows with fewer would only dilute the others.
_LEAST_TESTED = 6


@dataclass(frozen=True)
class Tables:
    """The counts of the four tables. Those that the source cannot give are None."""

    total: TableCounts
    types: TableCounts | None
    areas: TableCounts | None
    cells: TableCounts | None

    @classmethod
    def of(cls, counts: PeriodCounts, types: Breakdown | None, areas: Breakdown | None) -> "Tables":
        cells = None
        if types and areas and len(types.names) > 1:
            cells = counts.of_cells(areas.number, areas.size, types.number, len(types.names))
        return cls(
            counts.of_total(),
            counts.of_types(types.number, types.size) if types else None,
            counts.of_areas(areas.number, areas.size) if areas else None,
            cells,
        )


def judged(counts: PeriodCounts, tables: Tables, types: list[str], areas: list[str]) -> pd.DataFrame:
    """A row for the total, for each type, for each area, and for each type in each area."""
    parts = [counts.judge_total(tables.total)[0].assign(area=ALL, type=ALL)]
    if tables.types:
        parts.append(counts.judge(tables.types).head(len(types)).assign(area=ALL, type=types))
        if len(counts.selection.types) == 1:  # It is then judged as it is among the other types.
            parts[0] = parts[1].assign(type=ALL)
    if tables.areas:
        unknown = areas[-1] == NOT_GIVEN
        parts.append(
            counts.judge_areas(tables.areas, len(areas), last_unknown=unknown).assign(area=areas, type=ALL)
        )
        if cells := tables.cells:
            cells = replace(cells, tested=cells.shown.sum(axis=0) >= _LEAST_TESTED)
            rows = counts.judge_areas(cells, len(areas), last_unknown=unknown)
            rows = rows.assign(area=areas * len(types), type=np.repeat(types, len(areas)))
            parts.append(rows.iloc[np.argsort(rows.index % len(areas), kind="stable")])
        elif types:
            parts.append(parts[-1].assign(type=types[0]))
    return pd.concat(parts, ignore_index=True)


def leading_changes(table: pd.DataFrame, periods: list[str], most: int) -> pd.DataFrame:
    """The clear changes to tell first. `periods` come in order of their claim to attention.

    A change that another row already tells is passed over: the same row in a later period, and an area that only
    moves with the city. Rises come before falls, and each by how far it lies outside its usual range.
    """
    named = (table["area"] != NOT_GIVEN) & (table["type"] != NOT_GIVEN)
    clear = table[table["verdict"].isin(["up", "down"]) & named]
    keys = pd.MultiIndex.from_frame(clear[["period", "type", "verdict"]])
    shared = keys.isin(keys[clear["area"] == ALL]) & (clear["area"] != ALL)
    clear = clear[~shared | (clear["against_city"] == clear["verdict"])]
    if table["type"].nunique() == 2:  # The one type is the total.
        clear = clear[clear["type"] == ALL]
    beyond = (clear["current"] - clear["current"].clip(clear["usual_low"], clear["usual_high"])).abs()
    ranks = pd.DataFrame(
        {
            "old": clear["period"] == "year",
            "part": (clear["area"] != ALL) | (clear["type"] != ALL),
            "fall": clear["verdict"] == "down",
            "period": clear["period"].map(periods.index),
            "near": -beyond / np.sqrt(clear["current"] + clear["earlier"]),
        }
    )
    clear = clear.loc[ranks.sort_values(list(ranks), kind="stable").index]
    clear = clear.drop_duplicates(["area", "type", "verdict"])
    # Each period and direction has its turn, so that many rises of one kind do not hide all else.
    turn = clear.groupby(["period", "verdict"], observed=True).cumcount()
    return clear[clear.index.isin(turn.sort_values(kind="stable").index[:most])]
