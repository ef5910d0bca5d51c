"""The hotspots job: everything that `fastcrime hotspots` reports, as one result."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fastcrime.errors import InputError, Note
from fastcrime.hotspots.addresses import rank_addresses
from fastcrime.hotspots.cities import find_cities
from fastcrime.hotspots.discs import LEAST_RADIUS_M, MOST_RADIUS_M, RADIUS_M
from fastcrime.hotspots.near_repeats import find_near_repeats
from fastcrime.hotspots.places import LISTED, PlaceFinder
from fastcrime.hotspots.result import CityMap, Hotspots
from fastcrime.hotspots.surface import map_change, map_city
from fastcrime.progress import stage, track
from fastcrime.selection import Data, Selection, select
from fastcrime.selection.change import Change, area_column, latest_change
from fastcrime.selection.period_counts import PeriodCounts
from fastcrime.selection.places import LEAST_INCIDENTS, on_one_point
from fastcrime.stats.change import Blocks


def find_hotspots(
    incidents: Data,
    *,
    types: str | Iterable[str] | None = None,
    boundary: Any = None,
    method: str = "discs",
    radius_m: float = RADIUS_M,
    cell_m: float | None = None,
    bandwidth_m: float | None = None,
    kernel: str = "gaussian",
    min_cluster_size: int | None = None,
    area: str | None = None,
    keep_placeholders: bool = False,
    permutations: int = 99,
    seed: int = 0,
) -> Hotspots:
    """Map incidents, find their hotspots, and test for change and near repeats.

    Parameters
    ----------
    incidents : path, data frame, Incidents or Selection
        Of every type: together they show where people are, and which days the source covers.
    types : str or iterable of str, optional
        Analyse only these. At least 20 must have a place.
    boundary : shapely geometry, optional
        The study area, in degrees, as `fastcrime.io.read_boundary` gives it.
    method : {"discs", "hdbscan"}
        Places of one size, or the outlines of clusters of any size.
    radius_m : float
        Of a disc, from 100 to 5,000.
    cell_m : float, optional
        By default from 100 m up, by the extent and the number of incidents. At most 4 million cells.
    bandwidth_m : float, optional
        By default the one that best predicts the latest fifth of the incidents from the rest.
    kernel : {"gaussian", "quartic"}
    min_cluster_size : int, optional
        The fewest offences in a hotspot. By default 5; for HDBSCAN, a fifth of their square root if that is more.
    area : str, optional
        The column by which to break down change.
    keep_placeholders : bool
        Map a coordinate even if it holds so many rows that it probably stands for "place unknown".
    permutations : int
        The shuffles in the near-repeat test.
    seed : int

    Examples
    --------
    >>> from fastcrime.datasets import synthetic_city
    >>> found = find_hotspots(synthetic_city(5_000), types="theft")
    >>> found.surface.grid.cell_m, len(found.clusters) > 0
    (150.0, True)
    """
    if min_cluster_size is not None and min_cluster_size < 5:
        raise InputError(f"`min_cluster_size` must be at least 5, not {min_cluster_size}.")
    if method not in ("discs", "hdbscan"):
        raise InputError(f"`method` must be 'discs' or 'hdbscan', not {method!r}.")
    if not LEAST_RADIUS_M <= radius_m <= MOST_RADIUS_M:
        raise InputError(
            f"`radius_m` must be from {LEAST_RADIUS_M:g} to {MOST_RADIUS_M:,g}, not {radius_m!r}."
        )
    chosen = select(incidents, types=types, boundary=boundary, keep_placeholders=keep_placeholders)
    chosen, area = chosen.needing("count", "event", "place"), area_column(chosen.incidents, area)
    chosen.require_places("Mapping hotspots")
    chosen = replace(chosen, warnings=_warnings(chosen))
    cities, elsewhere = find_cities(chosen), np.ones(len(chosen.used), bool)
    elsewhere[np.concatenate([city.rows for city in cities])] = False
    chosen = chosen.without(small_town=elsewhere)
    disc_radius_m = radius_m if method == "discs" else None
    with ThreadPoolExecutor(1) as beside:  # Both halves are mostly one thread's work, without the GIL.
        addresses = beside.submit(rank_addresses, chosen)
        with stage("Comparing periods"):
            change = latest_change(chosen, area)
            compared = [] if chosen.on_area_centres else _on_maps(chosen, change)
        finders = [
            PlaceFinder(
                chosen,
                city,
                map_city(chosen, city, cell_m=cell_m, kernel=kernel, bandwidth_m=bandwidth_m),
                disc_radius_m,
            )
            for city in track(cities, "Mapping")
        ]
        hit_rates = beside.map(PlaceFinder.hit_rate, finders)
        sizes = [min_cluster_size or finder.default_size for finder in finders]
        places = _ranked(chosen, finders, sizes, compared)
        changes = [tuple(map_change(*one, f.city, f.surface) for one in compared) for f in finders]
    maps = tuple(map(CityMap, cities, (finder.surface for finder in finders), changes, sizes, hit_rates))
    repeats = find_near_repeats(chosen, permutations, seed)
    return Hotspots(chosen, maps, places, disc_radius_m, change, addresses.result(), repeats)


def _on_maps(chosen: Selection, change: Change) -> list[tuple[PeriodCounts, Blocks]]:
    """The comparisons that can be mapped, each with its exposure there."""
    periods = [PeriodCounts(chosen, one.periods) for one in change.comparisons]
    return [(counts, exposure) for counts in periods if (exposure := counts.exposure_on_a_map(chosen.used))]


def _ranked(
    chosen: Selection,
    finders: list[PlaceFinder],
    sizes: list[int],
    compared: list[tuple[PeriodCounts, Blocks]],
) -> pd.DataFrame:
    """The hotspots and the top places of all cities, largest first, with the change in each."""
    tables: list[pd.DataFrame] = []
    place = np.full(len(chosen.used), -1)
    for finder, size in zip(finders, sizes, strict=True):
        table, holding = finder.ranked(size)
        place[finder.city.rows] = np.where(holding < 0, -1, holding + sum(map(len, tables)))
        tables.append(table.assign(city=len(tables) + 1))
    places = pd.concat(tables, ignore_index=True)
    places = places.sort_values(["incidents", "longitude", "latitude"], ascending=[False, True, True])
    listed = places["beyond_chance"] | (
        (places.groupby("city").cumcount() < LISTED) & (places["incidents"] > 1)
    )
    places = places[listed & (not chosen.on_area_centres)]
    rank = np.full(len(listed) + 1, -1)
    rank[places.index] = np.arange(len(places))
    places = places.reset_index(drop=True)
    for counts, exposure in compared:
        figures = counts.by_place(rank[place], len(places), exposure)[
            ["current", "earlier", "verdict", "usual_low", "usual_high"]
        ]
        places = places.join(figures.add_prefix(f"{counts.periods.key}_"))
    return places.set_axis(pd.RangeIndex(1, len(places) + 1, name="hotspot"))


def _warnings(chosen: Selection) -> tuple[Note, ...]:
    """What could mislead a reader of the maps. Too few incidents to map are an error."""
    said, incidents = list(chosen.warnings), chosen.incidents
    if not chosen.faults["placeholder"].any() and (fault := on_one_point(incidents, incidents.located)):
        text = f"{fault} As it is, the maps and near repeats mean nothing, but the tables of change hold."
        said.append(Note(text, "one_point"))
    if chosen.used.sum() < LEAST_INCIDENTS:
        text = (
            f"Mapping hotspots needs at least {LEAST_INCIDENTS} incidents with a usable place, and there are "
            f"{chosen.used.sum():,} of {chosen.chosen.sum():,}. Take more types, a longer period or a larger area."
        )
        raise InputError(" ".join([text, *said]), "too_few_rows")
    if "type" in incidents.table:
        rows, shown = (
            incidents.table["type"][part].value_counts()
            for part in (chosen.needing("count", "event").used, chosen.used)
        )
        hidden = rows[(shown[rows.index] < rows / 2) & (rows >= max(LEAST_INCIDENTS, rows.sum() / 1000))]
        if named := ", ".join(f"{name} ({rows:,} rows)" for name, rows in hidden.items()):
            text = f"The maps say little of these types, as most of their rows have no usable place: {named}."
            said.append(Note(text, "hidden_place"))
    return tuple(said)
