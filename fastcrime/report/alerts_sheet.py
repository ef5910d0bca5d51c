"""The briefing sheet of the alerts: clusters by number and chains by letter, on a map and in a table."""

from functools import partial
from string import ascii_uppercase
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fastcrime.messages.wording import counted
from fastcrime.report import alerts_findings as findings
from fastcrime.report.colours import BLUE, RED
from fastcrime.report.maps import LAND, bulk_of, land_of
from fastcrime.report.patrol_sheet import ON_SHEET, SHADES, PatrolSheet, beat_column
from fastcrime.report.place_names import name_of
from fastcrime.report.print_map import PrintMap
from fastcrime.report.print_table import Line

if TYPE_CHECKING:
    from fastcrime.alerts import Alerts

ZONE_COLOUR = SHADES[1]
_MOST_CHAINS, _ROOM_FOR_CHAINS = 5, 2  # On the sheet; and however many clusters there are.
_LEAST_CHAIN = 3  # Incidents. Pairs are too common to brief.


def on_sheet(found: "Alerts") -> tuple[pd.DataFrame, pd.DataFrame]:
    """The strongest clusters; and, by letter, the largest active chains that are more than a busy place."""
    chains = found.clusters.head(0)
    if found.chains:
        active = found.chains.active
        chains = active[~active["busy_place"] & (active["incidents"] >= _LEAST_CHAIN)]
    chains = chains.head(np.clip(ON_SHEET - len(found.clusters), _ROOM_FOR_CHAINS, _MOST_CHAINS))
    return found.clusters.head(ON_SHEET - len(chains)), chains.set_axis(list(ascii_uppercase[: len(chains)]))


def sheet_of(found: "Alerts") -> PatrolSheet:
    """The first page of the report, and the page of an export."""
    clusters, chains = on_sheet(found)
    rows = [*(row for _, row in clusters.iterrows()), *(row for _, row in chains.iterrows())]
    places = pd.DataFrame(rows, columns=["geometry", "beat"])
    places["colour"] = [RED] * len(clusters) + [BLUE] * len(chains)
    cells = [(_cluster if at < len(clusters) else _chain)(found, row) for at, row in enumerate(rows)]
    columns = {"Place": [_where(found, row) for row in rows]} | beat_column(found.beats, places["beat"])
    columns |= {"Incidents": [counts for counts, _ in cells], "Alert": [kind for _, kind in cells]}
    city = bulk_of(scanned_points(found), found.selection.projection)
    shade = partial(_shade, found, {"Unusual cluster": len(clusters), "Active chain": len(chains)})
    caption = _caption(found, len(clusters), len(chains))
    return PatrolSheet(places, columns, shade, city, caption, found.streets, found.beats, found.credits)


def scanned_points(found: "Alerts") -> np.ndarray:
    """The places of the scanned events, in metres."""
    return np.concatenate([events.points for events in found.baseline.types])


def city_points(found: "Alerts") -> np.ndarray:
    """The places of the incidents of every type, in metres, which give the city its shape."""
    selection = found.selection
    return selection.require_places("A map").points.compress(
        selection.matched & selection.having("place"), axis=0
    )


def _where(found: "Alerts", row: pd.Series) -> list[Line]:
    lines = [Line(name_of(row), "strong")]
    lines += [Line(row["type"])] * findings.several(found)
    return lines + ([Line(text, "soft")] if (text := findings.concentration(row)) else [])


def _cluster(found: "Alerts", row: pd.Series) -> tuple[list[Line], list[Line]]:
    counts = Line(f"{row.observed:,} since {findings.since(found, row.first_day)}", "strong")
    expected = Line(f"{findings.amount(row.expected)} expected", "soft")
    chance = Line(f"chance: {findings.rarity(found, row.p)}", "soft")
    return [counts, expected], [Line(f"Cluster, radius {row.radius_m:,g} m", "alert"), chance]


def _chain(found: "Alerts", row: pd.Series) -> tuple[list[Line], list[Line]]:
    if pd.isna(row.first_day):
        counts, last = f"{row.incidents:,}", []
    else:
        counts = f"{row.incidents:,} since {findings.since(found, row.first_day)}"
        last = [Line(f"last on {findings.since(found, row.last_day)}", "soft")]
    return [Line(counts, "strong")], [Line("Active chain"), *last]


def _caption(found: "Alerts", clusters: int, chains: int) -> str:
    said = []
    if clusters:
        said.append(
            "Expected is what the place would have had at its usual share of the area's crime. Chance is how often "
            "shuffled dates give a cluster this strong anywhere. A cluster need not be a series, so read its reports."
        )
    if more := len(found.clusters) - clusters:
        said.append(f"The full report lists {counted(more, 'weaker cluster')}.")
    if chains and found.chains:
        said.append(
            f"A chain's incidents follow each other within {found.chains.near_m:,g} m and "
            f"{counted(found.chains.soon_days, 'day')}. Chains of under five show no address or dates."
        )
    return " ".join(said)


def _shade(found: "Alerts", shown: dict[str, int], drawn: PrintMap) -> None:
    """The shape of the city, unless streets show it; and the zones, if one type was scanned."""
    if found.streets is None:
        grid, squares = land_of(city_points(found))
        drawn.cells("", grid, found.selection.projection, squares, LAND)
    key = {name: colour for (name, number), colour in zip(shown.items(), (RED, BLUE), strict=True) if number}
    if found.zones and len(found.zones.table) and not findings.several(found):
        drawn.polygons(found.zones.table["geometry"], ZONE_COLOUR)
        key["Raised risk, next 7 days"] = ZONE_COLOUR
    drawn.key("Key" if key else "", key)
