"""The hotspots job: everything that `fastcrime hotspots` reports, as one result."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime import geo
from fastcrime.errors import InputError
from fastcrime.features.hotspot_distance import default_cluster_size
from fastcrime.hotspots.addresses import RepeatAddresses, distinct_points, rank_addresses
from fastcrime.hotspots.change import Change, Comparison, area_column, compare, judged
from fastcrime.hotspots.clusters import find_clusters
from fastcrime.hotspots.near_repeats import NearRepeats, find_near_repeats
from fastcrime.hotspots.periods import pair_periods
from fastcrime.hotspots.selection import Selection, select
from fastcrime.hotspots.surface import ChangeMap, Surface, lay_grid, map_change, map_incidents
from fastcrime.io import Incidents
from fastcrime.progress import stage

if TYPE_CHECKING:
    import geopandas as gpd


@dataclass(frozen=True)
class Hotspots:
    """Where crime concentrates, and what changed.

    Attributes
    ----------
    selection : Selection
        The incidents that were `counted` and `mapped`, the `projection`, and what was set aside.
    surface : Surface
        The grid, with counts, density and Gi*.
    clusters : pandas.DataFrame
        A row for each hotspot, largest first, with its outline in degrees as `geometry`.
    min_cluster_size : int
    change : Change
    change_maps : tuple of ChangeMap
    addresses : RepeatAddresses
    near_repeats : NearRepeats
    """

    selection: Selection
    surface: Surface
    clusters: pd.DataFrame
    min_cluster_size: int
    change: Change
    change_maps: tuple[ChangeMap, ...]
    addresses: RepeatAddresses
    near_repeats: NearRepeats

    @property
    def projection(self) -> geo.Projection:
        """The plane of the grid."""
        return self.selection.projection

    def cluster_layer(self) -> "gpd.GeoDataFrame":
        """The hotspots as polygons."""
        return _layer(
            self.clusters.drop(columns="geometry").reset_index(), self.clusters["geometry"].to_numpy()
        )

    def address_layer(self) -> "gpd.GeoDataFrame":
        """The repeat addresses as points."""
        import shapely

        table = self.addresses.table
        return _layer(table, shapely.points(table[["longitude", "latitude"]].to_numpy()))

    def cell_layer(self) -> "gpd.GeoDataFrame":
        """The cells of the study area, with their counts, density, Gi* and change."""
        surface, gi = self.surface, self.surface.gi
        maps = {
            "incidents": surface.counts.astype(np.int64),
            "density_per_km2": surface.per_km2.round(3),
            "gi_z": gi.z.round(3),
            "gi_q": gi.q.round(6),
            "spot": np.select([gi.hot, gi.cold], ["hot", "cold"], "neither"),
        }
        for change in self.change_maps:
            maps[f"{change.periods.key}_change_per_km2"] = change.per_km2.round(3)
            maps[f"{change.periods.key}_verdict"] = change.verdict
        table = pd.DataFrame({name: values[surface.study_area] for name, values in maps.items()})
        squares = surface.grid.polygons(np.flatnonzero(surface.study_area))
        return _layer(table, self.projection.geometry_to_degrees(squares))


def find_hotspots(
    incidents: Incidents,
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
    incidents : Incidents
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
        raise InputError(f"A hotspot must hold at least 5 incidents, not {min_cluster_size}.")
    area = area_column(incidents, area)
    with stage("Mapping"):
        chosen = select(incidents, types, boundary, keep_placeholders=keep_placeholders)
        mapped, points = chosen.mapped, chosen.points
        grid, study_area = lay_grid(points, chosen.everywhere, chosen.boundary, cell_m)
        surface = map_incidents(
            mapped,
            points,
            grid,
            study_area,
            bounded=boundary is not None,
            kernel=kernel,
            bandwidth_m=bandwidth_m,
        )
        spot, places = distinct_points(points)
        addresses = rank_addresses(mapped, points, spot)
    with stage("Clustering"):
        size = min_cluster_size or default_cluster_size(int(mapped.weights.sum()))
        clusters, hotspot = find_clusters(mapped, spot, places, chosen.projection, surface, size)
    with stage("Comparing periods"):
        pairings, notes = (
            pair_periods(incidents)
            if incidents.precision
            else ([], ["No row has a date, so no periods are compared."])
        )
        comparisons = tuple(compare(chosen.counted, periods, area) for periods in pairings)
        change_maps = []
        for comparison in comparisons:
            if exposure := _exposure_on_the_map(mapped, comparison):
                change_maps.append(map_change(mapped, points, surface, comparison, exposure))
                clusters = _with_change(clusters, hotspot, mapped, comparison, exposure)
    near_repeats = find_near_repeats(mapped, permutations, seed)
    change = Change(comparisons, tuple(notes))
    return Hotspots(chosen, surface, clusters, size, change, tuple(change_maps), addresses, near_repeats)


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
    change = judged(pd.DataFrame(counts, clusters.index), exposure, comparison.clumping)
    return clusters.join(change[["current", "earlier", "verdict"]].add_prefix(f"{periods.key}_"))


def _layer(table: pd.DataFrame, shapes: NDArray[np.object_]) -> "gpd.GeoDataFrame":
    import geopandas as gpd

    return gpd.GeoDataFrame(table, geometry=gpd.GeoSeries(shapes, table.index), crs=4326)
