"""The report of `fastcrime compare`: the few changes that matter, the weekly charts, then the tables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from fastcrime.report import charts
from fastcrime.report import compare_findings as words
from fastcrime.report.about import about_the_data, start_page
from fastcrime.report.blocks import Block, show
from fastcrime.report.page import Page
from fastcrime.selection.change import ALL
from fastcrime.stats.change import DOWN, UNCLEAR, UP

if TYPE_CHECKING:
    from fastcrime.compare import ChangeTable

# What a page holds: rows of a table, columns of the grid, and small charts.
_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARTS = 30, 10, 4
_TONES = {UP: "#f6b98a", DOWN: "#b5d3e7", UNCLEAR: "#f4f7fa"}


def compare_page(found: ChangeTable) -> Page:
    """Draw a table of changes."""
    incidents, table, warnings = found.selection.counted, found.table, found.warnings
    page = start_page(found, "What changed", words.headline(found))
    page.figures(*(_card(found, row) for row in found.totals.itertuples()))
    page.findings(*words.changes(found) or ["No area or type is beyond its usual variation in any period."])
    page.note(
        *words.to_watch(found), title="To watch: far above usual, but among so many rows it could be chance"
    )
    page.add(_trend(found, ALL, ALL, found.main, 240, _on_the_band(found)))
    parts = found.leading[(found.leading["area"] != ALL) | (found.leading["type"] != ALL)]
    parts = parts.drop_duplicates(["area", "type"]).head(_MOST_CHARTS)
    small = [_trend(found, row.area, row.type, row.period, 170) for row in parts.itertuples()]
    page.add(*small[:2])
    page.add(*small[2:])
    several_types = table["type"].nunique() > 2
    if several_types:
        page.section("By type")
        page.add(_changes(found, table[table["area"] == ALL], "type"))
    if found.areas:
        page.section("By area")
        page.add(_changes(found, table[table["type"] == ALL], "area"))
        page.add(_grid(found) if several_types else None)
    page.note(
        words.HOW_TO_READ,
        "Each table allows 5% false alarms, and a page has up to twelve, so an occasional verdict is chance.",
        "No clear change does not show that nothing changed: the usual range says how much would have been seen.",
        "" if "reported" in incidents.table else "Late reports may yet add to the latest days.",
        title="How to read the verdicts",
    )
    assumed = [note for note in dict.fromkeys([*found.notes, *found.selection.notes]) if note not in warnings]
    about_the_data(page, incidents, *assumed)
    return page


def _card(found: ChangeTable, row: Any) -> tuple[str, str, str]:
    label = f"{words.period_name(found, row.Index).capitalize()}: {row.verdict}"
    change = f" ({words.change_of(row)})" if row.earlier else ""
    remark = f"against {row.earlier:,}{change}; usual range {row.usual_low:,} to {row.usual_high:,}"
    return label, f"{row.current:,} {words.ARROWS[row.verdict]}".strip(), remark


def trend_title(found: ChangeTable, area: str, kind: str) -> str:
    """As in "Burglary in District 7, by week"."""
    unit = "month" if found.selection.incidents.precision == "month" else "week"
    return f"{words.subject(found, area, kind)}, by {unit}"


def _on_the_band(found: ChangeTable) -> str:
    if found.selection.incidents.precision == "month":
        return "The band holds a month 19 times in 20, given the three months before it."
    return "The band holds a week 19 times in 20, given the eight weeks before it. A week stands at its last day."


def _trend(
    found: ChangeTable, area: str, kind: str, period: str, height: int, caption: str = ""
) -> Block | None:
    trend = found.trends[area, kind]
    if trend["offences"].count() < 2:
        return None
    band = ("Usual band", trend["usual_low"], trend["usual_high"]) if trend["usual_high"].count() else None
    days = found.periods[period].current.days
    return charts.line(
        trend["offences"].rename("Count"),
        trend_title(found, area, kind),
        band=band,
        stretch=(words.period_name(found, period).capitalize(), days[0], days[-1]),
        height=height,
        caption=caption if band else "",
    )


def _shown(rows: pd.DataFrame, by: str, most: int) -> list[str]:
    """The names for which there is room, in their own order: those with a clear change, then the largest."""
    rows = rows[rows[by] != ALL].assign(clear=lambda it: it["verdict"] != UNCLEAR)
    standing = rows.groupby(by, sort=False).agg({"clear": "any", "current": "sum"})
    kept = standing.sort_values(["clear", "current"], ascending=False, kind="stable").index[:most]
    return [name for name in standing.index if name in kept]


def _changes(found: ChangeTable, rows: pd.DataFrame, by: str) -> Block:
    """A line for each type or area, with the periods side by side."""
    names, lines = [ALL, *_shown(rows, by, _MOST_ROWS)], []
    for name in names:
        cells = [
            (
                show(row.current),
                show(row.earlier),
                f"{row.usual_low:,}\N{EN DASH}{row.usual_high:,}",
                f"{words.ARROWS[row.verdict]} {words.change_of(row)}".strip(),
                "" if row.verdict == UNCLEAR else row.verdict,
            )
            for row in rows[rows[by] == name].itertuples()
        ]
        label = words.area_name(found, name) if by == "area" else "All types" if name == ALL else name
        lines.append((label, name == ALL, cells))
    periods = [
        (words.period_name(found, key).capitalize(), words.dates(found, pairing.current))
        for key, pairing in found.periods.items()
    ]
    caption = "Only a shaded change, with an arrow, is beyond the usual variation."
    if len(names) < (every := rows[by].nunique()):
        caption += f" Shown: {len(names) - 1} of {every - 1:,} {by}s, first those with a clear change."
    return Block("changes", {"heading": by.capitalize(), "periods": periods, "rows": lines}, caption=caption)


def _grid(found: ChangeTable) -> Block:
    table = found.table
    cells = table[(table["period"] == found.main) & (table["area"] != ALL) & (table["type"] != ALL)]
    areas, types = _shown(cells, "area", _MOST_ROWS), _shown(cells, "type", _MOST_COLUMNS)
    cells = cells.set_index(["area", "type"])
    rows = [
        (
            words.area_name(found, area),
            [
                (f"{words.ARROWS[row.verdict]} {row.current:,} ({row.earlier:,})", _TONES[row.verdict], False)
                for row in cells.loc[[(area, kind) for kind in types]].itertuples()
            ],
        )
        for area in areas
    ]
    title = f"Each area by type, {words.period_name(found, found.main)}"
    caption = "The earlier count is in brackets. The workbook has every area and type, for each period."
    return Block("heat_map", {"headings": types, "rows": rows, "numbers": True}, title, caption)
