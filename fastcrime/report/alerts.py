"""The page of `fastcrime alerts`."""

from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from fastcrime.messages.wording import counted, percent
from fastcrime.report import alerts_findings as findings
from fastcrime.report import maps
from fastcrime.report.about import about_the_data, on_projection, start_page
from fastcrime.report.alerts_sheet import ZONE_COLOUR, city_points, on_sheet, scanned_points, sheet_of
from fastcrime.report.blocks import Block, Format, table, with_interval
from fastcrime.report.colours import BLUE, RED
from fastcrime.report.page import Page

if TYPE_CHECKING:
    from fastcrime.alerts import Alerts
    from fastcrime.alerts.chains import Chains
    from fastcrime.alerts.zones import Zones

_MOST_CLUSTERS, _MOST_ZONES = 50, 5  # In a table. The layers have them all.


def alerts_page(found: "Alerts") -> Page:
    """Lay out what `fastcrime.alerts.find_alerts` found: first the briefing, then how far to trust it."""
    page = start_page(found, "Alerts", findings.headline(found))
    sheet = sheet_of(found)  # It may be printed alone, so its caption says how far to trust it.
    page.add(replace(sheet, caption=f"{sheet.caption} {findings.in_brief(found)}".strip()).block())
    page.findings(findings.on_chains(found), *findings.on_zones(found))
    _clusters(page, found)
    if found.chains and found.zones:
        _chains(page, found.chains)
        _zones(page, found, found.zones)
    if block := _zoomable_map(found):
        page.section("Map to explore")
        page.add(block)
    warnings = found.warnings
    notes = [note for note in found.notes if note not in warnings]
    about_the_data(page, found.selection.counted, *notes, on_projection(found.selection.projection))
    return page


def _cluster_rows(found: "Alerts") -> pd.DataFrame:
    rows = [
        (
            it.type,
            findings.where(found, it),
            f"{it.radius_m:,g} m",
            findings.since(found, it.first_day),
            it.observed,
            it.expected,
            findings.rarity(found, it.p),
            findings.concentration(it),
        )
        for _, it in found.clusters.iterrows()
    ]
    headings = ["Type", "Place", "Radius", "Since", "Incidents", "Expected", "By chance", "Of which"]
    return pd.DataFrame(rows, found.clusters.index.rename("No."), headings)


def _clusters(page: Page, found: "Alerts") -> None:
    unit, types = found.baseline.unit, found.scan.by_type
    of_any = " in any type" if findings.several(found) else ""
    page.section(
        "Unusual clusters",
        findings.on_scan(found),
        f"A cluster has at least five incidents, and lasts up to the latest {unit}. It is listed if no more than 5% of "
        f"{found.scan.permutations:,} shuffles of the dates give one as strong{of_any}. "
        "So about 1 run in 20 lists a cluster by chance alone.",
        f"A rise across the whole area{', or a place that is busy on one weekday,' if unit == 'day' else ''} does not "
        "make a cluster. A local season, a new shop or a police operation can.",
    )
    if len(found.clusters) > len(on_sheet(found)[0]):
        page.add(_table(_cluster_rows(found), "All unusual clusters", limit=_MOST_CLUSTERS))
    if len(types) > 1:
        headings = {"events": "Incidents", "recent": f"In the last {counted(found.baseline.longest, unit)}"}
        shown = types.rename(columns=headings | {"clusters": "Unusual clusters"}).drop(columns="least_p")
        page.add(table(shown.rename_axis("Type"), "Types scanned"))


def _chains(page: Page, chains: "Chains") -> None:
    busy = int(chains.active["busy_place"].sum())
    page.section(
        "Near-repeat chains",
        f"In a chain, each incident is within {chains.near_m:,g} m and {counted(chains.soon_days, 'day')} of another "
        "of its type. A chain is active while one more incident could still join it. Most chains arise by chance, "
        "and shuffling the dates shows how many.",
        f"The sheet leaves out {counted(busy, 'chain')} at places that are always busy." if busy else "",
    )
    counts, shown = chains.by_type, {}
    for name, heading in (("active", "Active chains"), ("long", "Of five or more")):
        shown[heading] = counts[name]
        figures = counts[[f"{name}_{part}" for part in ("shuffled", "low", "high")]].itertuples(index=False)
        shown[f"{heading}, by chance"] = [
            f"{findings.amount(mean)} ({low:,} to {high:,})" for mean, low, high in figures
        ]
    caption = "In brackets is the range of 95% of the shuffles."
    page.add(table(pd.DataFrame(shown).rename_axis("Type"), "Against shuffled dates", caption=caption))


def _zones(page: Page, found: "Alerts", zones: "Zones") -> None:
    if not zones.reach:
        page.section("Zones at raised risk", *findings.on_zones(found))
        return
    page.section(
        "Zones at raised risk",
        "A zone is made of the 200 m squares around recent incidents. Its radius and its length in days are those "
        "within which incidents of this type clearly follow each other at least 1.2 times as often as by chance.",
    )
    areas = zones.table.groupby("type")["area_km2"].sum()
    rows = [
        (name, findings.reach_in_words(it), it.ratio, areas.get(name, 0.0))
        for name, it in zones.reach.items()
    ]
    none = [name for name in found.scan.by_type.index if name not in zones.reach]
    caption = f"These types show no near repeats, and so have no zones: {', '.join(none)}." if none else ""
    headings = ["Type", "Risk is raised", "Times chance", "Area, km²"]
    page.add(_table(pd.DataFrame(rows, columns=headings), "The coming week", caption))
    page.add(_backtest_table(zones))
    top = zones.table[zones.table["incidents"] > 1].head(_MOST_ZONES)
    rows = [(it.type, findings.where(found, it), it.incidents, it.area_km2) for _, it in top.iterrows()]
    headings = ["Type", "Place", "Recent incidents", "Area, km²"]
    page.add(_table(pd.DataFrame(rows, columns=headings), "Zones with the most recent incidents"))


def _backtest_table(zones: "Zones") -> Block | None:
    rows = [
        (
            name,
            past.weeks,
            past.area_km2,
            percent(past.caught / past.events),
            percent(past.caught_by_past_counts / past.events),
            with_interval(
                100 * past.difference.estimate, 100 * past.difference.low, 100 * past.difference.high, "+.1f"
            ),
        )
        for name, past in zones.backtests.items()
    ]
    headings = ["Type", "Weeks", "Area, km²", "Zones caught", "Busiest places caught", "Difference, points"]
    caption = (
        "Each week's zones were drawn and sized only from what was known before that week, so their area may differ "
        "from today's. The busiest places are the same number of squares, chosen by their counts in the year before. "
        "In brackets is a 95% interval."
    )
    return _table(pd.DataFrame(rows, columns=headings), "What such zones caught in the past", caption)


def _zoomable_map(found: "Alerts") -> Block | None:
    layers, on = [], not findings.several(found)  # The zones of ten types would cover the map.
    if found.chains and found.zones:
        for name, own in found.zones.table.groupby("type", sort=False):
            hover = own[["incidents"]].rename(columns={"incidents": "Recent incidents"})
            layers.append(
                maps.polygons(f"Zones: {name}", own["geometry"], hover=hover, colour=ZONE_COLOUR, visible=on)
            )
        if len(active := found.chains.active[~found.chains.active["busy_place"]]):
            hover = active[["type", "incidents"]].rename(columns=str.capitalize)
            layers.append(
                maps.polygons(
                    "Active chains", active["geometry"], fill=False, hover=hover, colour=BLUE, visible=on
                )
            )
    if len(found.clusters):
        hover = _cluster_rows(found).drop(columns="Of which").reset_index()
        layers.append(maps.polygons("Unusual clusters", found.clusters["geometry"], colour=RED, hover=hover))
    if not layers:
        return None
    listed = pd.concat(
        rows[["longitude", "latitude"]] for rows in (found.clusters.head(_MOST_CLUSTERS), on_sheet(found)[1])
    )
    projection = found.selection.projection
    return maps.layered(
        maps.land("Area with incidents", city_points(found), projection),
        *layers,
        *maps.beats(found.beats),
        maps.numbers("Numbers and letters", listed["longitude"], listed["latitude"], listed.index),
        title="All alerts",
        view=maps.bulk_of(scanned_points(found), projection),
    )


def _table(rows: pd.DataFrame, title: str, caption: str = "", limit: int = 20) -> Block | None:
    """A table without its blank columns, or None if it has no rows."""
    formats: dict[str, Format] = {
        "Expected": findings.amount,
        "Times chance": ".2f",
        "Area, km²": ",.1f",
    }
    shown = rows.loc[:, (rows != "").any()]
    return table(shown, title, formats=formats, caption=caption, limit=limit) if len(rows) else None
