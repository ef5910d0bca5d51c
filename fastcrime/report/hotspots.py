"""The page of `fastcrime hotspots`."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely

from fastcrime.io.disclosure import snapped
from fastcrime.messages.wording import percent
from fastcrime.report import charts, colours, maps
from fastcrime.report import hotspots_findings as findings
from fastcrime.report.about import about_the_data, on_projection, spread_over_districts, start_page
from fastcrime.report.blocks import Block, table, usual_ranges
from fastcrime.report.colours import Scale
from fastcrime.report.emerging import on_patterns, patterns_section
from fastcrime.report.hot_streets import on_streets, streets_section
from fastcrime.report.hotspots_sheet import sheet_of
from fastcrime.report.page import Page

if TYPE_CHECKING:
    from fastcrime.density import BandwidthChoice
    from fastcrime.hotspots import Comparison, Hotspots
    from fastcrime.hotspots.result import CityMap
    from fastcrime.hotspots.surface import ChangeMap

_HEADINGS = {
    "area_km2": "Area, km²",
    "beyond_chance": "Hotspot",
    "daily_change": "Change a day",
    "recent_current": "Latest period",
    "against_city": "Against the city",
}
_FORMATS: dict[str, Any] = {
    "Share": ".2%",
    "Running share": ".2%",
    "Change": "+.1%",
    "Change a day": "+.1%",
    "Area, km²": ".2f",
    "Times average": ",.1f",
    "Expected": ",.1f",
    "Ratio": ".2f",
    "Longitude": ".4f",
    "Latitude": ".4f",
}


def hotspots_page(found: "Hotspots") -> Page:
    """Lay out what `fastcrime.hotspots.find_hotspots` found.

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> from fastcrime.hotspots import find_hotspots
    >>> hotspots_page(find_hotspots(synthetic_city(1_000))).title
    'Hotspots'
    """
    chosen, surface = found.selection, found.surface
    page = start_page(found, "Hotspots", findings.headline(found))
    page.add(sheet_of(found).block())
    offences = chosen.events.offences
    total = offences[chosen.chosen & chosen.current].sum()
    figures = [("Incidents mapped", offences[chosen.used].sum(), f"of {total:,}")]
    if found.areas is None:
        size = f"each {2 * found.radius_m:,g} m across" if found.radius_m else "outlined by HDBSCAN"
        figures += [("Hotspots", len(found.clusters), size), ("Study area", f"{found.area_km2:,.1f} km²", "")]
    if past := found.hit_rate:
        figures.append(
            (f"Top {past.places} caught", percent(past.caught / past.offences), "of later incidents")
        )
    page.figures(*figures)
    page.findings(
        findings.on_concentration(found),
        findings.on_hit_rate(found),
        on_patterns(found),
        *on_streets(found),
        *map(findings.on_change, found.change.comparisons),
        findings.on_addresses(found),
        findings.on_near_repeats(found),
    )
    if found.areas is None:
        for number, city in enumerate(found.cities, 1):
            _where(page, found, city, number)
    else:
        _areas(page, found.areas)
    streets_section(page, found)
    patterns_section(page, found)
    _what_changed(page, found)
    if found.areas is None:
        page.section("Repeat addresses", findings.on_addresses(found))
        busiest = found.addresses.table.rename(lambda row: row + 1).rename_axis("rank")
        caption = "Publishers often move incidents to their block or a landmark, and record some at a police station."
        page.add(_table(busiest, "The busiest", caption))
    _near_repeats(page, found)
    area = (
        "The study area is the boundary, and density is corrected at its edge."
        if surface.bounded
        else "The study area is the cells with any incident, and small gaps between. `boundary` sets another."
    )
    about_the_data(page, chosen.counted, *found.notes, area, on_projection(found.projection))
    return page


def _areas(page: Page, areas: pd.DataFrame) -> None:
    page.section(
        "Counts by area", "Each circle stands for a whole area. Areas differ in size and in population."
    )
    shown = _headed(areas)
    layer = maps.circles(
        "Incidents",
        areas["longitude"],
        areas["latitude"],
        values=areas["incidents"],
        hover=shown,
        formats=_FORMATS,
    )
    page.add(maps.layered(layer, title="Incidents at each area's centre"))
    page.add(_table(areas, "The busiest areas", "areas.csv has them all.", findings.LISTED))


def _where(page: Page, found: "Hotspots", one: "CityMap", number: int) -> None:
    surface, city = one.surface, one.city
    page.section("Where" + findings.of_city(found, number))
    if number > 1:
        page.add(sheet_of(found, number).block())
    places = found.places[found.places["city"] == number]
    shown = _place_rows(found, places)
    page.add(_density_map(found, number, places, shown))
    caption = (
        f"A hotspot has {one.min_cluster_size:,} incidents or more, is at least twice as dense as the study area, and "
        "has more than an even scatter would put anywhere by chance. Where no address has five of its incidents, the "
        "one given is a landmark. hotspots.csv has every place."
    )
    if "recent_verdict" in places:
        caption += f" The usual range and the change are for the {_recent(found).lower()}."
    page.add(_table(shown, "The top places", caption, findings.LISTED))
    incidents = found.selection.incidents
    columns = [*incidents.quality.area_columns, "longitude", "latitude", "count"]
    slim = replace(incidents, table=incidents.table.filter(columns))
    cell, hot = surface.grid.cell_of(city.points), np.flatnonzero(surface.gi.hot)
    page.add(
        spread_over_districts(slim.subset(city.rows), cell, hot, unit="hot cells"),
        _bandwidths(surface.choice),
    )


def _recent(found: "Hotspots") -> str:
    return next(one.periods.name for one in found.change.comparisons if one.periods.key == "recent")


def _place_rows(found: "Hotspots", places: pd.DataFrame) -> pd.DataFrame:
    """The columns of the table of places, and of their pop-ups."""
    wanted = {
        "address": True,
        "beat": True,
        **dict.fromkeys(["latitude", "longitude"], places["address"].head(findings.LISTED).isna().any()),
        "incidents": True,
        "area_km2": found.radius_m is None,
        "times_average": True,
        "beyond_chance": True,
        "commonest_type": len(found.selection.types) != 1,
        "recent_current": not found.selection.period,  # Otherwise the latest period is the one that is mapped.
    }
    shown = places.filter([name for name, shows in wanted.items() if shows]).rename_axis("rank")
    if "recent_verdict" not in places:
        return shown
    return _briefly(
        shown.assign(usual_range=usual_ranges(places, "recent_"), change=places["recent_verdict"])
    )


def _density_map(found: "Hotspots", number: int, places: pd.DataFrame, shown: pd.DataFrame) -> Block:
    surface = found.cities[number - 1].surface
    gi, faint = surface.gi, surface.per_km2 < 0.1 * surface.per_km2[surface.study_area].mean()
    spots = np.select([gi.hot, gi.cold], ["hot", "cold"], "neither")
    spot_scale = Scale.categories(["hot", "cold"], [colours.RED, colours.BLUE])
    layers = [
        maps.cells(
            "Incidents per km²", surface.grid, surface.projection, np.where(faint, np.nan, surface.per_km2)
        ),
        maps.cells("Gi* cells", surface.grid, surface.projection, spots, scale=spot_scale, visible=False),
    ]
    sure, top = places["beyond_chance"].to_numpy(), np.arange(len(places)) < findings.LISTED
    for name, rows, colour, visible in (
        ("Top hotspots", top & sure, colours.INK, True),
        ("Top places that may be chance", top & ~sure, colours.BLUE, True),
        ("Smaller hotspots", ~top, colours.GREEN, False),
    ):
        if rows.any():
            style = {"colour": colour, "hover": _headed(shown[rows].reset_index()), "formats": _FORMATS}
            layers.append(maps.polygons(name, places["geometry"][rows], fill=False, visible=visible, **style))
    caption = (
        f"{findings.on_settings(surface)} The Getis-Ord Gi* test finds {gi.hot.sum():,} hot and {gi.cold.sum():,} cold "
        f"cells among {surface.study_area.sum():,}, at a false-discovery rate of 5%. A hot cell and its neighbours "
        "have more incidents than crime spread evenly over the study area would give."
    )
    return _map(found, number, layers, "Density and hotspots", caption)


def _map(found: "Hotspots", number: int, layers: list[maps.Layer], title: str, caption: str) -> Block:
    """A map of one city, with its top places numbered as in the tables."""
    one, top = found.cities[number - 1], found.places[found.places["city"] == number].head(findings.LISTED)
    city = one.city
    if city.boundary is not None:
        layers.append(maps.outline("Study area", city.projection.geometry_to_degrees(city.boundary)))
    layers += [
        *maps.beats(found.beats),
        maps.numbers("Numbers", top["longitude"], top["latitude"], top.index),
    ]
    view = maps.bulk_of(snapped(city.points, one.surface.grid.cell_m), city.projection)
    view = shapely.GeometryCollection([view, *top["geometry"]])
    return maps.layered(*layers, title=title, caption=caption, view=view)


def _bandwidths(choice: "BandwidthChoice | None") -> Block | None:
    if choice is None:
        return None
    lift = pd.Series(
        np.exp(np.subtract(choice.gain, max(choice.gain))), [f"{metres:,g} m" for metres in choice.tried]
    )
    caption = "How well each bandwidth predicts held-out incidents: their likelihood, as a share of the best."
    return charts.bar(lift, "Bandwidths tried", format=".0%", highlight=[lift.idxmax()], caption=caption)


def _what_changed(page: Page, found: "Hotspots") -> None:
    page.section(
        "What changed",
        "If nothing had changed, the current count would fall in its usual range 19 times in 20. That range allows "
        "for the earlier count, the season and the ups and downs of this file. Verdicts also allow for the number of "
        "rows in a table, so a count just outside its range is still unclear.",
    )
    page.note(*found.change.notes)
    for number, one in enumerate(found.cities, 1):
        if one.change_maps:
            layers = [
                layer
                for at, change in enumerate(one.change_maps)
                for layer in _change_layers(one, change, at == 0)
            ]
            caption = (
                f"The change in incidents per km², smoothed over {one.change_maps[0].bandwidth_m:,g} m. It allows for "
                "the lengths of the periods and for the share of rows that have a place. Only outlined areas changed "
                "by more than chance."
            )
            page.add(
                _map(
                    found,
                    number,
                    layers,
                    "Where density rose and fell" + findings.of_city(found, number),
                    caption,
                )
            )
    for comparison in found.change.comparisons:
        periods = comparison.periods
        page.text(
            f"{findings.on_change(comparison)} The periods are {periods.current}, and {periods.earlier}."
        )
        if len(found.selection.types) != 1:
            page.add(_change_table(comparison.by_type, comparison))
        page.add(_change_table(comparison.by_area, comparison))


def _change_layers(one: "CityMap", change: "ChangeMap", visible: bool) -> list[maps.Layer]:
    grid, name = one.surface.grid, change.periods.name.capitalize()
    size = np.abs(change.per_km2)
    faint = ~one.surface.study_area | (size <= np.quantile(size[one.surface.study_area], 0.6))
    values = np.where(faint, np.nan, change.per_km2)
    scale = Scale.diverging(change.per_km2[one.surface.study_area])
    layers = [maps.cells(name, grid, one.surface.projection, values, scale=scale, visible=visible)]
    verdicts = [verdict for verdict in ("up", "down") if (change.verdict == verdict).any()]
    if verdicts:
        shapes = [
            shapely.coverage_union_all(grid.polygons(np.flatnonzero(change.verdict == v))) for v in verdicts
        ]
        layers.append(
            maps.polygons(
                f"{name}: beyond chance",
                one.surface.projection.geometry_to_degrees(np.array(shapes)),
                fill=False,
                values=verdicts,
                scale=Scale.categories(["up", "down"], [colours.INK, colours.GREEN]),
                visible=visible,
            )
        )
    return layers


def _change_table(rows: pd.DataFrame, comparison: "Comparison") -> Block | None:
    clear = rows.filter(["verdict", "against_city"]).isin(["up", "down"]).sum(axis=1)
    rows = _briefly(rows.iloc[np.argsort(-clear.to_numpy(), kind="stable")])
    rows.insert(1, "usual_range", usual_ranges(rows))
    hidden = [
        "p",
        "q",
        "usual_low",
        "usual_high",
        "change" if findings.unequal(comparison) else "daily_change",
    ]
    caption = "Clear changes come first."
    if "against_city" in rows:
        rows["against_city"] = rows["against_city"].map(
            {"up": "worse", "down": "better", "unclear": "in step"}
        )
        caption += " The last column compares an area's change with that of the rest of the city."
    limit = int(np.clip((clear > 0).sum(), 12, 40))
    return _table(rows.drop(columns=hidden), f"By {rows.index.name}", caption, limit)


def _briefly(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.replace("no clear change", "unclear")


def _near_repeats(page: Page, found: "Hotspots") -> None:
    repeats = found.near_repeats
    page.section("Near repeats", repeats.note)
    if (knox := repeats.table) is None:
        return
    page.text(
        "A ratio above 1 means that incidents follow each other at that distance and time more than by chance."
    )
    ratio, observed, marked = (_plainly(part) for part in (knox.ratio, knox.observed, knox.marked))
    page.add(charts.heat_map(ratio, "Pairs, as a multiple of chance", format=".2f", centre=1))
    caption = (
        "* marks a band with at least 1.2 times the pairs that chance gives, which passes a test at 5% against "
        f"{knox.permutations:,} shuffles of the dates, allowing for the number of bands."
    )
    counts = observed.map("{:,}".format).where(~marked, lambda text: text + " *")
    page.add(table(counts, "Pairs observed", caption=caption))
    by_type = repeats.by_type.drop(columns="p").rename(
        columns={"events": "incidents", "marked": "near_repeats"}
    )
    caption = "Observed and expected are pairs of incidents of one type, within 200 m and 1 to 14 days of each other."
    page.add(_table(by_type, "By type", caption))


def _plainly(bands: pd.DataFrame) -> pd.DataFrame:
    """Bands such as "(0, 7] days" as "1 to 7 days"."""

    def words(label: str) -> str:
        low, high, unit = re.findall(r"[\w.]+", label)
        if high == "0":
            return "same day" if unit == "days" else "same place"
        return f"{int(low) + (label[0] == '(')} to {high} {unit}"

    return bands.rename(index=words, columns=words)


def _table(rows: pd.DataFrame, title: str, caption: str = "", limit: int = 15) -> Block | None:
    return None if rows.empty else table(_headed(rows), title, formats=_FORMATS, caption=caption, limit=limit)


def _headed(rows: pd.DataFrame) -> pd.DataFrame:
    def heading(name: str) -> str:
        return _HEADINGS.get(name, name[:1].upper() + name[1:].replace("_", " "))

    rows = rows.dropna(axis="columns", how="all") if len(rows) else rows
    return rows.rename(columns=heading).rename_axis(rows.index.name and heading(str(rows.index.name)))
