"""The hotspots job: everything that `fastcrime hotspots` reports, as one result."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.errors import InputError, Note
from fastcrime.features.hotspot_distance import default_cluster_size
from fastcrime.hotspots.addresses import distinct_points, rank_addresses
from fastcrime.hotspots.clusters import find_clusters
from fastcrime.hotspots.near_repeats import find_near_repeats
from fastcrime.hotspots.result import Hotspots
from fastcrime.hotspots.surface import lay_grid, map_change, map_incidents
from fastcrime.io import Incidents
from fastcrime.progress import stage
from fastcrime.selection import Data, Selection, select
from fastcrime.selection.change import Comparison, area_column, latest_change
from fastcrime.selection.places import LEAST_INCIDENTS, on_one_point
from fastcrime.stats.change import change_test


def find_hotspots(
    incidents: Data,
    *,
    types: str | Iterable[str] | None = None,
    boundary: Any = None,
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
    cell_m : float, optional
        By default from 100 m up, by the extent and the number of incidents. At most 4 million cells.
    bandwidth_m : float, optional
        By default the one that best predicts the latest fifth of the incidents from the rest.
    kernel : {"gaussian", "quartic"}
    min_cluster_size : int, optional
        The fewest offences in a hotspot. By default a fifth of their square root, and at least 5.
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
    with stage("Mapping"):
        chosen = select(incidents, types=types, boundary=boundary, keep_placeholders=keep_placeholders)
        chosen, area = chosen.needing("count", "place"), area_column(chosen.incidents, area)
        placed = chosen.require_places("Mapping hotspots")
        chosen = replace(chosen, warnings=_warnings(chosen))
        mapped, points = chosen.mapped, chosen.points
        outline = None if chosen.boundary is None else placed.projection.geometry_to_metres(chosen.boundary)
        grid, study_area = lay_grid(points, placed.points.compress(placed.usable, axis=0), outline, cell_m)
        surface = map_incidents(
            mapped,
            points,
            grid,
            study_area,
            bounded=outline is not None,
            kernel=kernel,
            bandwidth_m=bandwidth_m,
        )
        spot, places = distinct_points(points)
        addresses = rank_addresses(mapped, points, spot)
    with stage("Clustering"):
        size = min_cluster_size or default_cluster_size(int(mapped.weights.sum()))
        clusters, hotspot = find_clusters(mapped, spot, places, chosen.projection, surface, size)
    with stage("Comparing periods"):
        change, change_maps = latest_change(chosen, area), []
        for comparison in change.comparisons:
            if exposure := _exposure_on_the_map(mapped, comparison):
                change_maps.append(map_change(mapped, points, surface, comparison, exposure))
                clusters = _with_change(clusters, hotspot, mapped, comparison, exposure)
    repeats = find_near_repeats(chosen, permutations, seed)
    return Hotspots(chosen, surface, clusters, size, change, tuple(change_maps), addresses, repeats)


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
        rows, shown = (incidents.table["type"][part].value_counts() for part in (chosen.chosen, chosen.used))
        hidden = rows[(shown[rows.index] < rows / 2) & (rows >= max(LEAST_INCIDENTS, rows.sum() / 1000))]
        if named := ", ".join(f"{name} ({rows:,} rows)" for name, rows in hidden.items()):
            text = f"The maps say little of these types, as most of their rows have no usable place: {named}."
            said.append(Note(text, "hidden_place"))
    return tuple(said)


def _exposure_on_the_map(mapped: Incidents, comparison: Comparison) -> float | None:
    """How many mapped offences now, for one before, mean no change. Fewer being located is not a fall."""
    periods, exposure = comparison.periods, 1.0
    for name, period, power in (("current", periods.current, 1), ("earlier", periods.earlier, -1)):
        on_the_map, in_all = mapped.weights[period.holds(mapped.table["time"])].sum(), comparison.total[name]
        if in_all and not on_the_map:
            return None
        exposure *= (len(period.days) * (on_the_map / in_all if in_all else 1.0)) ** power
    return exposure


def _with_change(
    clusters: pd.DataFrame,
    hotspot: NDArray[np.intp],
    mapped: Incidents,
    comparison: Comparison,
    exposure: float,
) -> pd.DataFrame:
    periods, counts = comparison.periods, {}
    for name, period in (("current", periods.current), ("earlier", periods.earlier)):
        offences = mapped.weights * period.holds(mapped.table["time"])
        counts[name] = np.bincount(hotspot, offences, len(clusters) + 1)[1:].astype(np.int64)
    change = change_test(pd.DataFrame(counts, clusters.index), exposure, comparison.clumping)
    return clusters.join(change[["current", "earlier", "verdict"]].add_prefix(f"{periods.key}_"))
