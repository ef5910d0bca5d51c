"""The hotspots job: everything that `fastcrime hotspots` reports, as one result."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime._engine.background import background
from fastcrime.errors import InputError, Note
from fastcrime.hotspots.addresses import rank_addresses
from fastcrime.hotspots.briefing import described
from fastcrime.hotspots.cities import City, find_cities
from fastcrime.hotspots.discs import LEAST_RADIUS_M, MOST_RADIUS_M, suitable_radius
from fastcrime.hotspots.emerging import find_patterns
from fastcrime.hotspots.hot_streets import find_hot_streets
from fastcrime.hotspots.near_repeats import find_near_repeats
from fastcrime.hotspots.places import LISTED, PlaceFinder
from fastcrime.hotspots.result import CityMap, Hotspots
from fastcrime.hotspots.surface import ChangeMap, map_change, map_city
from fastcrime.hotspots.week_before import LatestWeek, since_week_before
from fastcrime.io.context.areas import AreaSource
from fastcrime.messages.wording import counted
from fastcrime.progress import stage, track
from fastcrime.selection import Data, Filters, Selection, select
from fastcrime.selection.areas import areas_of
from fastcrime.selection.change import latest_change, latest_counts
from fastcrime.selection.knox import check_permutations
from fastcrime.selection.labels import beats_of, streets_around
from fastcrime.selection.period_counts import PeriodCounts
from fastcrime.selection.places import LEAST_INCIDENTS, on_one_point
from fastcrime.stats.change import Blocks

Compared = list[tuple[PeriodCounts, Blocks]]


def find_hotspots(
    incidents: Data,
    *,
    types: str | Iterable[str] | None = None,
    boundary: Any = None,
    method: str = "discs",
    radius_m: float | None = None,
    cell_m: float | None = None,
    bandwidth_m: float | None = None,
    kernel: str = "gaussian",
    min_cluster_size: int | None = None,
    area: str | None = None,
    areas: "AreaSource | None" = None,
    streets: Any = None,
    keep_placeholders: bool = False,
    permutations: int = 99,
    seed: int = 0,
    **filters: Unpack[Filters],
) -> Hotspots:
    """Rank the places to patrol, map incidents, and test for change and near repeats.

    Parameters
    ----------
    incidents : path, data frame, Incidents or Selection
        Of every type: together they show where people are, and which days the source covers.
    types : str or iterable of str, optional
        Analyse only these.
    boundary : shapely geometry, optional
        The study area, in degrees, as `fastcrime.io.read_boundary` gives it.
    method : {"discs", "hdbscan"}
        Places of one size, or the outlines of clusters of any size.
    radius_m : float, optional
        Of a disc, from 100 to 5,000. By default 200, doubled up to 1,600 until some disc holds two incidents.
    cell_m : float, optional
        By default from 100 m up, by the extent and the number of incidents. At most 4 million cells.
    bandwidth_m : float, optional
        By default the one that best predicts the latest fifth of the incidents from the rest. If given, it is also
        the reach along any `streets`.
    kernel : {"gaussian", "quartic"}
    min_cluster_size : int, optional
        The fewest offences in a hotspot. By default 5; for HDBSCAN, a fifth of their square root if that is more.
    area : str, optional
        The column of areas, which gives each place its beat and breaks down change. With `areas`, their column of
        names. By default the source's beats for places, and its districts for change.
    areas : path or geopandas.GeoDataFrame, optional
        Polygons of beats, which are then drawn too.
    streets : path, geopandas.GeoDataFrame or OSMnx graph, optional
        To draw under the places, to name their crossings, and to rank their segments by density along them.
    keep_placeholders : bool
        Map a coordinate even if it holds so many rows that it probably stands for "place unknown".
    permutations : int
        The shuffles in the near-repeat test.
    seed : int
    **filters
        As for `fastcrime.select`. With `last`, the maps are of that period, and earlier rows serve for comparisons.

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
    if radius_m is not None and not LEAST_RADIUS_M <= radius_m <= MOST_RADIUS_M:
        raise InputError(
            f"`radius_m` must be from {LEAST_RADIUS_M:g} to {MOST_RADIUS_M:,g}, not {radius_m!r}."
        )
    check_permutations(permutations, 0)
    ever = select(incidents, types=types, boundary=boundary, keep_placeholders=keep_placeholders, **filters)
    ever, cities = _in_cities(ever.needing("count", "event", "place"))
    chosen, beats, lines = ever.in_period(), beats_of(ever, area, areas), streets_around(ever, streets)
    if method == "hdbscan":
        radius_m = None
    elif radius_m is None:
        radius_m = suitable_radius([city.points[chosen.events.is_event[city.rows]] for city in cities])
    with background() as beside:  # Both halves are mostly one thread's work, without the GIL.
        addresses = beside.submit(rank_addresses, chosen)
        with stage("Comparing periods"):
            periods, notes = latest_counts(ever)
            change = latest_change(
                periods, notes, areas_of(ever) if area is None and areas is None else beats
            )
            compared = [] if ever.on_area_centres else _on_maps(ever, periods)
        settings: dict[str, Any] = {"cell_m": cell_m, "kernel": kernel, "bandwidth_m": bandwidth_m}
        finders = [
            PlaceFinder(chosen, city, map_city(chosen, city, **settings), radius_m)
            for city in track(cities, "Mapping")
        ]
        hit_rates = beside.map(PlaceFinder.hit_rate, finders)
        sizes, week = [min_cluster_size or finder.default_size for finder in finders], LatestWeek.of(chosen)
        places, place = ranked_places(finders, sizes, week)
        top = (places.groupby("city").cumcount() < LISTED).to_numpy()
        briefing = beside.submit(described, chosen, places, place, top, beats, lines)
        changes = [_change_maps(finder, ever, compared) for finder in finders]
        figures = [_change_at_places(*one, place, len(places)) for one in compared]
        ranked = places.set_axis(pd.RangeIndex(1, len(places) + 1, name="hotspot"))
        patterns = [
            find_patterns(finder, ranked[ranked["city"] == city], place + 1)
            for city, finder in enumerate(finders, 1)
        ]
    places = pd.concat([places, briefing.result(), *figures], axis=1).set_axis(ranked.index)
    surfaces = [finder.surface for finder in finders]
    return Hotspots(
        selection=chosen,
        cities=tuple(map(CityMap, cities, surfaces, changes, sizes, hit_rates, patterns)),
        places=places.join(pd.concat(one.places[["pattern", "trend"]] for one in patterns)),
        radius_m=radius_m,
        change=change,
        addresses=addresses.result(),
        near_repeats=find_near_repeats(ever, permutations, seed),
        latest_week=week,
        beats=beats,
        streets=lines,
        hot_streets=find_hot_streets(finders, lines, bandwidth_m),
    )


def _in_cities(ever: Selection) -> tuple[Selection, list[City]]:
    """The selection with its warnings and without the rows of small towns, and the cities of its current period."""
    ever.require_places("Mapping hotspots")
    ever = replace(ever, warnings=_warnings(ever.in_period()))
    cities, elsewhere = find_cities(ever.in_period()), np.ones(len(ever.used), bool)
    for city in cities:
        elsewhere[city.every_row] = False
    return ever.without(small_town=elsewhere), cities


def _on_maps(ever: Selection, periods: list[PeriodCounts]) -> Compared:
    """The comparisons that can be mapped, each with its exposure there."""
    return [(counts, exposure) for counts in periods if (exposure := counts.exposure_on_a_map(ever.used))]


def _change_maps(finder: PlaceFinder, ever: Selection, compared: Compared) -> tuple[ChangeMap, ...]:
    if finder.surface.coarse:
        return ()
    city = finder.city.of(ever.used) if ever.period else finder.city
    return tuple(map_change(*one, city, finder.surface) for one in compared)


def _change_at_places(
    counts: PeriodCounts, exposure: Blocks, place: NDArray[np.intp], size: int
) -> pd.DataFrame:
    figures = counts.by_place(place, size, exposure)[
        ["current", "earlier", "verdict", "usual_low", "usual_high"]
    ]
    return figures.add_prefix(f"{counts.periods.key}_")


def ranked_places(
    finders: list[PlaceFinder], sizes: list[int], week: LatestWeek | None
) -> tuple[pd.DataFrame, NDArray[np.intp]]:
    """The hotspots and the top places of all cities, largest first; and each row's place in any period, or -1."""
    tables: list[pd.DataFrame] = []
    chosen = finders[0].selection
    order = {"by": ["incidents", "longitude", "latitude"], "ascending": [False, True, True]}
    place = np.full(len(chosen.used), -1)
    for finder, size in zip(finders, sizes, strict=True):
        table, holding = finder.ranked(size)
        # A place needs two incidents, however many offences one has.
        table = table[(table.pop("events") > 1) & (not chosen.on_area_centres)].sort_values(**order)
        table = table[table["beyond_chance"] | (np.arange(len(table)) < LISTED)]
        holding = table.index.get_indexer(holding)
        if week:
            top = np.where(holding < LISTED, holding, -1)
            table = table.join(since_week_before(finder, table.head(LISTED), top, week, size))
        place[finder.rows] = np.where(holding < 0, -1, holding + sum(map(len, tables)))
        tables.append(table.assign(city=len(tables) + 1))
    places = pd.concat(tables, ignore_index=True).sort_values(**order)
    return places.reset_index(drop=True), np.append(places.index.argsort(), -1)[place]


def _warnings(chosen: Selection) -> tuple[Note, ...]:
    """What could mislead a reader of the maps. Nothing to map is an error."""
    said, incidents = list(chosen.warnings), chosen.incidents
    if not chosen.faults["placeholder"].any() and (fault := on_one_point(incidents, incidents.located)):
        text = f"{fault} As it is, the maps and near repeats mean nothing, but the tables of change hold."
        said.append(Note(text, "one_point"))
    if not chosen.used.any():
        asked = f" ({chosen.filters})" if chosen.filters else ""
        rows = counted((chosen.chosen & chosen.current).sum(), "row")
        text = (
            f"There is nothing to map. The selection{asked} has {rows}, "
            "and none with a usable place. Take more types, a longer period or a larger area."
        )
        raise InputError(" ".join([text, *said]), "too_few_rows")
    if (few := chosen.used.sum()) < LEAST_INCIDENTS:
        text = (
            f"Only {counted(few, 'incident')} can be mapped, too few for a pattern: a place may lead by "
            "chance. The maps are coarse, so as not to show single incidents."
        )
        said.append(Note(text, "few_incidents"))
    offences = chosen.needing("count", "event").used
    hidden = chosen.unplaced_types(offences).loc[lambda rows: rows >= offences.sum() / 1000]
    if named := ", ".join(f"{name} ({rows:,} rows)" for name, rows in hidden.items()):
        text = f"Most rows of these types have no usable place, so the maps say little about them: {named}."
        said.append(Note(text, "hidden_place"))
    return tuple(said)
