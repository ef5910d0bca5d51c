"""The patrol sheet of `fastcrime hotspots`."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import shapely

from fastcrime.messages.wording import day_name, percent
from fastcrime.report.colours import INK, Scale
from fastcrime.report.emerging import COOLING, EMERGING, INTENSIFYING, PERSISTENT, one_word
from fastcrime.report.hotspots_findings import LISTED
from fastcrime.report.maps import bulk_of
from fastcrime.report.patrol_sheet import ON_SHEET, SHADES, PatrolSheet, beat_column, shade_by_average
from fastcrime.report.place_names import in_prose, locating
from fastcrime.report.print_map import PrintMap
from fastcrime.report.print_table import ALERT, Line
from fastcrime.selection.aoristic import note_on_spans

if TYPE_CHECKING:
    from fastcrime.hotspots import Hotspots
    from fastcrime.hotspots.result import CityMap

_LATEST = {"week": "in last 7 days", "month": "last month"}
_LINE_LETTERS = 30  # What fits the column of premises and offences.
_MAY_BE_CHANCE = "#6b7886"
_MEANINGS = {
    PERSISTENT: "steadily hot",
    INTENSIFYING: "steadily hot with a rising share of the crime",
    EMERGING: "lately hot or rising",
    COOLING: "a falling share of the crime",
}


def sheet_of(found: "Hotspots", city: int = 1) -> PatrolSheet:
    """The top places of one of the cities, or where points are the centres of areas, the busiest areas."""
    if found.areas is not None:
        return _of_areas(found, found.areas)
    one, places = found.cities[city - 1], found.places[found.places["city"] == city].head(ON_SHEET)
    rows = [row for _, row in places.iterrows()]
    where = [locating(row) for row in rows]
    several = found.selection.incidents.table.filter(["type"])[found.selection.used].nunique().sum() > 1
    what = [_what(row, bool(several)) for row in rows]
    if found.streets is None:
        columns = {"Place": where, "What": what}
    else:
        columns = {"Place": [[*lines, *_in_one(more)] for lines, more in zip(where, what, strict=True)]}
    columns |= beat_column(found.beats, places.get("beat"))
    words = [""] * len(rows) if one.patterns.note else one_word(one.patterns.places.head(ON_SHEET)).tolist()
    columns["Incidents"] = [_counts(found, row, word) for row, word in zip(rows, words, strict=True)]
    if found.latest_week and found.streets is None:
        columns[f"A {found.latest_week.unit} ago"] = [[cell.pop()] for cell in columns["Incidents"]]
    if "peak_hours" in places:
        columns["Peak times"] = [_peaks(row) for row in rows]
    new = places["new"].to_numpy(bool) if found.latest_week else False
    colour = np.where(new, ALERT, np.where(places["beyond_chance"], INK, _MAY_BE_CHANCE))
    return PatrolSheet(
        places[["geometry"]].assign(colour=colour),
        {name: cells for name, cells in columns.items() if any(cells) or name == "Place"},
        partial(_shade, one),
        bulk_of(one.city.everywhere, one.city.projection),
        _caption(found, one, places, words),
        found.streets,
        found.beats,
        found.credits,
        found.addresses.table,
    )


def _of_areas(found: "Hotspots", every: pd.DataFrame) -> PatrolSheet:
    areas = every.head(ON_SHEET)
    one, numbers = found.cities[0], range(1, len(areas) + 1)
    rows = [row for _, row in areas.rename(columns={"area": "address"}).iterrows()]
    points = shapely.points(areas[["longitude", "latitude"]].to_numpy())
    columns = {
        "Area": [locating(row, exact=True) for row in rows],
        "Incidents": [
            [Line(f"{row['incidents']:,.0f}", "strong"), Line(percent(row["share"]))] for row in rows
        ],
    }

    def shade(drawn: PrintMap) -> None:
        area = 700 * every["incidents"] / every["incidents"].max()
        drawn.dots(every["longitude"], every["latitude"], area, SHADES[1])

    caption = (
        "Each circle stands for a whole area, and is sized by its incidents. Areas differ in population."
    )
    places = pd.DataFrame({"geometry": points, "colour": INK}, numbers)
    return PatrolSheet(places, columns, shade, bulk_of(one.city.everywhere, one.city.projection), caption)


def _what(row: pd.Series, several: bool) -> list[Line]:
    """The commonest premises and, if there are `several` types, offences. Of each, a second if there is room."""
    lines = []
    for name in ("premises", "offences")[: 1 + several]:
        if pd.notna(row.get(name)):
            parts = [
                f"{name[:-1]} {part}" if part[0].isdigit() else part
                for part in in_prose(row[name]).split("; ")
            ]
            lines.append(
                Line("; ".join(parts if sum(map(len, parts)) <= _LINE_LETTERS else parts[:1]), "soft")
            )
    return lines


def _in_one(lines: list[Line]) -> list[Line]:
    return [Line("; ".join(line.text.split("; ")[0] for line in lines), "soft")] if lines[1:] else lines


def _counts(found: "Hotspots", row: pd.Series, pattern: str) -> list[Line]:
    lines = [Line(f"{row['incidents']:,}, {pattern}" if pattern else f"{row['incidents']:,}", "strong")]
    if (week := found.latest_week) is None:
        return lines
    lines.append(Line(f"{row['latest_week']:,} {_LATEST[week.unit]}"))
    if row["new"]:
        return [*lines, Line("NEW", "alert")]
    rank = row["rank_before"]
    return [*lines, Line(f"was not in top {LISTED}" if pd.isna(rank) else f"was no. {rank}", "soft")]


def _peaks(row: pd.Series) -> list[Line]:
    said = [
        Line(f"{row[name].replace(' to ', '-').replace(' and ', ', ')} ({row[f'{name}_share']:.0%})")
        for name in ("peak_hours", "peak_days")
        if pd.notna(row[name])
    ]
    if row.get("peak_of_past_year"):
        said.append(Line("over the past year", "soft"))
    return said or [Line("none clear", "soft")]


def _shade(one: "CityMap", drawn: PrintMap) -> None:
    surface = one.surface
    times = None if surface.coarse else surface.per_km2 * surface.area_km2 / surface.counts.sum()
    shade_by_average("Crime", surface.grid, surface.projection, times, surface.study_area, drawn)
    if surface.coarse:
        counts = np.where(surface.counts > 0, surface.counts, np.nan)
        scale = Scale(("1", "2 or more"), SHADES[:2], (2,))
        drawn.cells("Incidents in a square", surface.grid, surface.projection, counts, scale)
    if one.city.boundary is not None:
        drawn.areas([one.city.projection.geometry_to_degrees(one.city.boundary)])


def _caption(found: "Hotspots", one: "CityMap", places: pd.DataFrame, patterns: list[str]) -> str:
    """How to read the sheet. Only what it shows is explained."""
    if places.empty:
        return ""
    said = [f"Each place is {2 * found.radius_m:,g} m across." if found.radius_m else ""]
    if not places["beyond_chance"].all():
        said.append("A place with a grey number may rank high by chance alone.")
    if week := found.latest_week:
        latest = f"The last 7 days ended on {day_name(week.last_day)}." if week.unit == "week" else ""
        said += [latest, f'"Was no." is the rank a {week.unit} earlier.']
        if places["new"].any():
            said.append(f"A NEW place was not in the top {ON_SHEET} then, and has risen by more than chance.")
    if meanings := [f"{word} means {meaning}" for word, meaning in _MEANINGS.items() if word in patterns]:
        said.append(f"Judged from {one.patterns.periods}, {'; '.join(meanings)}.")
    if "peak_hours" in places:
        said.append(
            "Peak times are given only where they are clear, with their share of the place's incidents."
        )
        said.append(note_on_spans(found.selection.incidents, found.selection.used) or "")
    if (places["address"].notna() & places["at_address"].isna()).any():
        said.append('An address after "near" may be only a landmark.')
    return " ".join(filter(None, [*said, "No address or premises with under five incidents is named."]))
