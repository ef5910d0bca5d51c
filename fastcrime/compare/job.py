"""The compare job."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

import pandas as pd

from fastcrime.compare import breakdown
from fastcrime.compare.breakdown import Breakdown
from fastcrime.compare.result import ChangeTable
from fastcrime.compare.table import Tables, judged, leading_changes
from fastcrime.compare.trend import Trends
from fastcrime.errors import InputError, Note
from fastcrime.io.context.areas import AreaSource
from fastcrime.io.context.groups import GroupSource, read_groups
from fastcrime.progress import stage
from fastcrime.selection import Data, Filters, Selection, select
from fastcrime.selection.areas import areas_of
from fastcrime.selection.change import ALL, on_reporting_age
from fastcrime.selection.period_counts import PeriodCounts
from fastcrime.selection.periods import RECENT_DAYS, Pairing, pair_periods

_MOST_CELLS = 100_000  # Areas times types. London's 4,994 LSOAs by 14 types are 69,916.
_MOST_LEADING = 6  # What a commander takes in at a glance; a convention.
_COLUMNS = (
    "area", "type", "period", "current", "earlier", "usual_low", "usual_high", "verdict",
    "current_from", "current_to", "earlier_from", "earlier_to", "change", "daily_change", "against_city", "p", "q",
)  # fmt: skip


def compare(
    incidents: Data,
    *,
    types: str | Iterable[str] | None = None,
    area: str | None = None,
    areas: "AreaSource | None" = None,
    groups: "GroupSource | None" = None,
    **filters: Unpack[Filters],
) -> ChangeTable:
    """Set every area and type against its earlier period: for 7 days, 28 days and the year to date.

    A source that gives only months gets its last month and the year to date. No coordinates are needed.

    Parameters
    ----------
    incidents : path, data frame, Incidents or Selection
        Incidents of every type: a missing day is told from a quiet one by all of them.
    types : str or iterable of str, optional
        Count only these.
    area : str, optional
        The column of areas; by default the source's districts, or the like. With `areas`, their column of names.
    areas : path or geopandas.GeoDataFrame, optional
        Named polygons to count by, in place of a column.
    groups : path or mapping, optional
        A table of two columns, or a mapping, that gives types their group. Other types keep their own rows.
    **filters
        As for `fastcrime.select`. `last` adds its period to the others.

    Returns
    -------
    ChangeTable

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> table = compare(synthetic_city(5_000)).table
    >>> table["period"].unique().tolist(), table["area"].nunique(), table["type"].nunique()
    (['7d', '28d', 'year'], 13, 8)
    """
    selection = select(incidents, types=types, **filters).needing("count", "event", "day")
    selection.incidents.require("Comparing periods", time="month")
    periods, main, notes = standard_periods(selection)
    division, grouping = areas_of(selection, area, areas), None
    if groups is not None:
        selection.incidents.require("`groups`", type=True)
        grouping = read_groups(
            groups, selection.incidents.table["type"].value_counts().loc[lambda n: n > 0].index
        )
    kinds, places = breakdown.by_type(selection, grouping), breakdown.by_area(selection, division)
    names = [part.names if part else [] for part in (kinds, places)]
    if max(len(names[0]), 1) * max(len(names[1]), 1) > _MOST_CELLS:
        raise InputError(
            f"{len(names[1]):,} areas by {len(names[0]):,} types are more than the limit of {_MOST_CELLS:,} rows "
            "a period. Choose a coarser `area`, or fewer `types`.",
            "over_limit",
        )
    counted = breakdown.counted_once_a_group(selection, kinds) if kinds and grouping else selection
    with stage("Comparing"):
        table = pd.concat(
            [_period(counted, one, kinds, places) for one in periods.values()], ignore_index=True
        )
        table = _without_absent(table).reindex(columns=list(_COLUMNS))
        leading = leading_changes(table, [main, *periods], _MOST_LEADING)
        trends = _trends(counted, leading, kinds, places)
    notes += [*(division.notes if division else [_NO_AREAS]), *(grouping.notes if grouping else ())]
    return ChangeTable(selection, table, periods, main, leading, trends, division, tuple(notes))


_NO_AREAS = Note("No column names areas. Name one with `area`, or give polygons with `areas`.", "no_areas")


def standard_periods(selection: Selection) -> tuple[dict[str, Pairing], str, list[Note]]:
    """The periods that the source allows, by key and shortest first; the one to lead with; and notes on the rest."""
    by_month = selection.incidents.precision == "month"
    lengths = [selection.criteria.length(by_month)] if selection.criteria.last else []
    lengths += [(1, "month")] if by_month else [(RECENT_DAYS, "day"), (7, "day")]
    periods: dict[str, Pairing] = {}
    notes = []
    for number, unit in lengths:
        asked = replace(selection, criteria=replace(selection.criteria, last=(number, unit)))
        found, said = pair_periods(asked, ["recent"])
        notes += said
        key = f"{7 * number}d" if unit == "week" else f"{number}{unit[0]}"
        for one in found:
            periods.setdefault(key := "month" if key == "1m" else key, replace(one, key=key))
    main = next(iter(periods), "year")
    periods = dict(sorted(periods.items(), key=lambda item: len(item[1].current.days)))
    found, said = pair_periods(selection, ["year"])
    periods |= {one.key: one for one in found}
    notes = list(dict.fromkeys([*notes, *said]))
    if not periods:
        raise InputError(f"No period can be compared. {' '.join(notes)}", "too_little_history")
    if by_month:
        text = "The source gives only months, so its last month stands in for the 7 and the 28 days."
        notes.insert(0, Note(text, "months_only"))
    return periods, main, [*notes, *on_reporting_age(selection)]


def _period(
    selection: Selection, periods: Pairing, types: Breakdown | None, areas: Breakdown | None
) -> pd.DataFrame:
    counts = PeriodCounts(selection, periods)
    rows = judged(
        counts, Tables.of(counts, types, areas), *(part.names if part else [] for part in (types, areas))
    )
    dates = {
        f"{name}_{end}": period.days[at].date()
        for name, period in (("current", periods.current), ("earlier", periods.earlier))
        for end, at in (("from", 0), ("to", -1))
    }
    return rows.assign(period=periods.key, **dates)


def _without_absent(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the areas and types without an offence in any period, such as beats that were abolished."""
    seen = table[table["current"] + table["earlier"] > 0]
    kept = table["area"].isin([ALL, *seen["area"].unique()]) & table["type"].isin(
        [ALL, *seen["type"].unique()]
    )
    return table[kept].reset_index(drop=True)


def _trends(
    selection: Selection, leading: pd.DataFrame, types: Breakdown | None, areas: Breakdown | None
) -> dict[tuple[str, str], pd.DataFrame]:
    trends, events, found = Trends(selection), selection.events, {}
    told = leading.drop_duplicates(["area", "type"])[["area", "type", "period"]]
    for area, kind, period in [(ALL, ALL, ""), *told.itertuples(index=False)]:
        rows = selection.chosen
        for name, part in ((area, areas), (kind, types)):
            if part and name != ALL:
                rows = rows & (part.number == part.names.index(name))
        amounts = events.offences if kind == ALL else events.offences_by_type
        found[area, kind] = trends.of(amounts, rows, years=2 if period == "year" else 1)
    return found
