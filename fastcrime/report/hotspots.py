"""The page of `fastcrime hotspots`."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely

from fastcrime.report import charts, colours, maps
from fastcrime.report import hotspots_findings as findings
from fastcrime.report.about import about_the_data, on_projection, source_of, spread_over_districts
from fastcrime.report.blocks import Block, table
from fastcrime.report.colours import Scale
from fastcrime.report.page import Page

if TYPE_CHECKING:
    from fastcrime.hotspots import Comparison, Hotspots
    from fastcrime.hotspots.surface import ChangeMap

_MOST_OUTLINES = 50
_HEADINGS = {
    "area_km2": "Area, km²",
    "daily_change": "Change a day",
    "recent_current": "Latest period",
    "recent_earlier": "Period before",
    "recent_verdict": "Verdict",
    "p": "p",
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
    "p": ".3f",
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
    title = f"Hotspots: {', '.join(chosen.types)}" if chosen.types else "Hotspots"
    page = Page(title, findings.headline(found), source_of(chosen.counted))
    page.warning(*chosen.warnings, title="Read first")
    page.figures(
        ("Incidents mapped", int(surface.counts.sum()), f"of {chosen.counted.weights.sum():,}"),
        ("Hotspots", len(found.clusters), f"of {found.min_cluster_size:,} incidents or more"),
        ("Cell", f"{surface.grid.cell_m:,g} m", f"study area {surface.area_km2:,.1f} km²"),
        ("Bandwidth", f"{surface.bandwidth_m:,g} m", findings.kernel(found)),
    )
    page.findings(
        *map(findings.on_change, found.change.comparisons),
        findings.on_addresses(found),
        findings.on_near_repeats(found),
    )
    _where(page, found)
    _what_changed(page, found)
    page.section("Repeat addresses", findings.on_addresses(found))
    busiest = found.addresses.table.rename(lambda row: row + 1).rename_axis("rank")
    caption = "Publishers move incidents to their block or a landmark, and file some at a police station."
    page.add(_table(busiest, "The busiest", caption))
    _near_repeats(page, found)
    area = (
        "The study area is the boundary, and density is corrected at its edge."
        if surface.bounded
        else "The study area is the cells with any incident, and small gaps between. `boundary` sets it."
    )
    about_the_data(page, chosen.counted, *found.notes, area, on_projection(found.projection))
    return page


def _where(page: Page, found: "Hotspots") -> None:
    surface, clusters, gi = found.surface, found.clusters, found.surface.gi
    page.section("Where", findings.on_settings(found))
    faint = surface.per_km2 < 0.1 * surface.per_km2[surface.study_area].mean()
    density = np.where(faint, np.nan, surface.per_km2)
    spots = np.select([gi.hot, gi.cold], ["hot", "cold"], "neither")
    spot_scale = Scale.categories(["hot", "cold"], [colours.RED, colours.BLUE])
    shown = _briefly(clusters.filter(regex="^(incidents|share|area|times|main|commonest|recent)"))
    outlines = [
        maps.polygons(
            name,
            clusters["geometry"].iloc[rows],
            fill=False,
            colour=colour,
            hover=_headed(shown.iloc[rows].reset_index()),
            formats=_FORMATS,
            visible=rows.start == 0,
        )
        for name, rows, colour in (
            ("Largest hotspots", slice(0, _MOST_OUTLINES), colours.INK),
            ("Smaller hotspots", slice(_MOST_OUTLINES, None), colours.GREEN),
        )
        if len(clusters) > rows.start
    ]
    caption = (
        f"Density is over the whole period. Gi* finds {gi.hot.sum():,} hot and {gi.cold.sum():,} cold "
        f"cells among {surface.study_area.sum():,}, at a false-discovery rate of 5%."
    )
    cells = (
        maps.cells("Incidents a km²", surface.grid, found.projection, density),
        maps.cells("Gi* spots", surface.grid, found.projection, spots, scale=spot_scale, visible=False),
    )
    page.add(
        maps.layered(*cells, *outlines, *_boundary(found), title="Density and hotspots", caption=caption)
    )
    caption = (
        "A hotspot is the core of an HDBSCAN cluster that is at least twice as dense as the study area, "
        "and denser than chance."
    )
    page.add(_table(shown, "The largest hotspots", caption))
    cell = surface.grid.cell_of(found.selection.points)
    page.add(
        spread_over_districts(found.selection.mapped, cell, np.flatnonzero(gi.hot), unit="hot cells"),
        _bandwidths(found),
    )


def _bandwidths(found: "Hotspots") -> Block | None:
    if (choice := found.surface.choice) is None:
        return None
    lift = pd.Series(
        np.exp(np.subtract(choice.gain, max(choice.gain))), [f"{metres:,g} m" for metres in choice.tried]
    )
    caption = "How likely a held-out incident is under each map, as a share of the best."
    return charts.bar(lift, "Bandwidths tried", format=".0%", highlight=[lift.idxmax()], caption=caption)


def _what_changed(page: Page, found: "Hotspots") -> None:
    page.section(
        "What changed",
        "Up or down means that a Poisson test, allowing for the number of rows, finds more change than "
        "chance. It does not say why: season, reporting delay and recording practice all move counts.",
    )
    page.note(*found.change.notes)
    if found.change_maps:
        layers = [
            layer for at, one in enumerate(found.change_maps) for layer in _change_layers(found, one, at == 0)
        ]
        caption = (
            f"Incidents a km², smoothed over {found.change_maps[0].bandwidth_m:,g} m, after allowing for the "
            "lengths of the periods and the share of rows with a place. Colour alone may be chance: only the "
            "outlined areas pass the test."
        )
        page.add(
            maps.layered(*layers, *_boundary(found), title="Where density rose and fell", caption=caption)
        )
    for comparison in found.change.comparisons:
        periods = comparison.periods
        page.text(f"{findings.on_change(comparison)} That is {periods.current}, against {periods.earlier}.")
        page.add(_change_table(comparison.by_type, comparison), _change_table(comparison.by_area, comparison))


def _change_layers(found: "Hotspots", change: "ChangeMap", visible: bool) -> list[maps.Layer]:
    grid, name = found.surface.grid, change.periods.name.capitalize()
    size = np.abs(change.per_km2)
    faint = ~found.surface.study_area | (size <= np.quantile(size[found.surface.study_area], 0.6))
    values = np.where(faint, np.nan, change.per_km2)
    scale = Scale.diverging(change.per_km2[found.surface.study_area])
    layers = [maps.cells(name, grid, found.projection, values, scale=scale, visible=visible)]
    verdicts = [verdict for verdict in ("up", "down") if (change.verdict == verdict).any()]
    if verdicts:
        shapes = [
            shapely.coverage_union_all(grid.polygons(np.flatnonzero(change.verdict == v))) for v in verdicts
        ]
        layers.append(
            maps.polygons(
                f"{name}: beyond chance",
                found.projection.geometry_to_degrees(np.array(shapes)),
                fill=False,
                values=verdicts,
                scale=Scale.categories(["up", "down"], [colours.INK, colours.GREEN]),
                visible=visible,
            )
        )
    return layers


def _change_table(rows: pd.DataFrame, comparison: "Comparison") -> Block | None:
    clear = rows["verdict"].isin(["up", "down"])
    rows = _briefly(pd.concat([rows[clear], rows[~clear]]))
    hidden = ["p", "q", "change" if findings.unequal(comparison) else "daily_change"]
    limit = int(np.clip(clear.sum(), 12, 40))
    return _table(rows.drop(columns=hidden), f"By {rows.index.name}", "Clear changes come first.", limit)


def _briefly(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.replace("no clear change", "unclear")


def _near_repeats(page: Page, found: "Hotspots") -> None:
    repeats = found.near_repeats
    page.section("Near repeats", repeats.note)
    if (knox := repeats.table) is None:
        return
    bands = "A square bracket includes its end and a round one does not. Days are calendar days."
    page.add(
        charts.heat_map(knox.ratio, "Pairs, as a multiple of chance", format=".2f", centre=1, caption=bands)
    )
    tested = knox.observed.map("{:,}".format) + knox.p.map(" (p = {:.2g})".format)
    least = 1 / (knox.permutations + 1)
    caption = f"{knox.permutations:,} shuffles of the dates, so p is at least {least:.2g}. Each band is tested alone."
    page.add(table(tested, "Pairs observed", caption=caption))
    caption = "Pairs of one type at [0, 200] m and (0, 14] days. Pairs on one day are often one event."
    page.add(_table(repeats.by_type, "By type", caption))


def _boundary(found: "Hotspots") -> list[maps.Layer]:
    shape = found.selection.boundary
    return [] if shape is None else [maps.outline("Study area", shape)]


def _table(rows: pd.DataFrame, title: str, caption: str = "", limit: int = 15) -> Block | None:
    return None if rows.empty else table(_headed(rows), title, formats=_FORMATS, caption=caption, limit=limit)


def _headed(rows: pd.DataFrame) -> pd.DataFrame:
    def heading(name: str) -> str:
        return _HEADINGS.get(name, name[:1].upper() + name[1:].replace("_", " "))

    rows = rows.dropna(axis="columns", how="all") if len(rows) else rows
    return rows.rename(columns=heading).rename_axis(rows.index.name and heading(str(rows.index.name)))
