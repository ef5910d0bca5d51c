"""What `find_hotspots` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely

from fastcrime import geo
from fastcrime.errors import Note
from fastcrime.hotspots.addresses import RepeatAddresses, area_counts
from fastcrime.hotspots.cities import City
from fastcrime.hotspots.emerging import Patterns
from fastcrime.hotspots.hot_streets import HotStreets
from fastcrime.hotspots.near_repeats import NearRepeats
from fastcrime.hotspots.places import HitRate
from fastcrime.hotspots.surface import ChangeMap, Surface
from fastcrime.hotspots.week_before import LatestWeek
from fastcrime.io.context.credit import credit_notes
from fastcrime.io.context.streets import StreetLines
from fastcrime.report import Page, Result
from fastcrime.report.emerging import on_patterns
from fastcrime.report.hot_streets import on_streets
from fastcrime.report.hotspots import hotspots_page
from fastcrime.report.hotspots_findings import headline, summary
from fastcrime.report.hotspots_sheet import sheet_of
from fastcrime.report.writers import as_layer
from fastcrime.selection import Selection
from fastcrime.selection.areas import Areas
from fastcrime.selection.change import Change

if TYPE_CHECKING:
    import geopandas as gpd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PATROL_COLUMNS = (
    *("address", "at_address", "crossing", "beat", "incidents", "share", "beyond_chance"),
    *("latest_week", "rank_before", "new", "pattern", "trend"),
    *("peak_hours", "peak_hours_share", "peak_days", "peak_days_share", "peak_of_past_year"),
    *("premises", "offences", "recent_current", "recent_earlier", "recent_verdict"),
    *("longitude", "latitude", "city"),
)


@dataclass(frozen=True, eq=False)
class CityMap:
    """The maps of one city. A file has several if empty land parts its incidents."""

    city: City
    surface: Surface
    change_maps: tuple[ChangeMap, ...]
    min_cluster_size: int
    hit_rate: HitRate | None
    patterns: Patterns


@dataclass(frozen=True, eq=False, repr=False)
class Hotspots(Result):
    """Where crime concentrates, and what changed.

    Attributes
    ----------
    selection : Selection
        The incidents that were `counted` and `mapped`, the `projection`, and what was set aside.
    cities : tuple of CityMap
        Largest first. `surface`, `change_maps`, `min_cluster_size` and `hit_rate` are those of the first.
    places : pandas.DataFrame
        The hotspots and each city's top 20 places, largest first: the columns of `clusters`, and whether each is
        `beyond_chance`. `patrol_list` has those that an officer needs.
    radius_m : float or None
        Of the places; None for HDBSCAN's outlines.
    change : Change
    addresses : RepeatAddresses
    near_repeats : NearRepeats
    latest_week : LatestWeek or None
        Since when a place can be `new`. None without enough dates.
    beats : fastcrime.selection.areas.Areas or None
    streets : fastcrime.io.context.streets.StreetLines or None
    hot_streets : HotStreets or None
    """

    command = "hotspots"

    selection: Selection
    cities: tuple[CityMap, ...]
    places: pd.DataFrame
    radius_m: float | None
    change: Change
    addresses: RepeatAddresses
    near_repeats: NearRepeats
    latest_week: LatestWeek | None
    beats: Areas | None
    streets: StreetLines | None
    hot_streets: HotStreets | None

    @property
    def clusters(self) -> pd.DataFrame:
        """A row for each place that chance cannot explain, largest first, with its outline in degrees as `geometry`."""
        return self.places[self.places["beyond_chance"]].drop(columns="beyond_chance")

    @property
    def patrol_list(self) -> pd.DataFrame:
        """The `places` as hotspots.csv gives them: number, address, beat, counts, peak times and what is new."""
        rows = self.places.filter(_PATROL_COLUMNS).round({"share": 5, "longitude": 5, "latitude": 5})
        return rows.reset_index()

    @property
    def surface(self) -> Surface:
        """The grid, with counts, density and Gi*."""
        return self.cities[0].surface

    @property
    def projection(self) -> geo.Projection:
        """The plane of the grid."""
        return self.surface.projection

    @property
    def change_maps(self) -> tuple[ChangeMap, ...]:
        """Where density rose and fell, for each comparison."""
        return self.cities[0].change_maps

    @property
    def min_cluster_size(self) -> int:
        """The fewest offences in a hotspot."""
        return self.cities[0].min_cluster_size

    @property
    def hit_rate(self) -> HitRate | None:
        """What the top places caught in the past."""
        return self.cities[0].hit_rate

    @property
    def area_km2(self) -> float:
        """The size of the study area, in all cities."""
        return sum(one.surface.area_km2 for one in self.cities)

    @cached_property
    def areas(self) -> pd.DataFrame | None:
        """Where points are the centres of areas, the offences in each, most first. Otherwise None."""
        return area_counts(self.selection) if self.selection.on_area_centres else None

    @property
    def notes(self) -> list[Note]:
        """What was merged, and what is not on the maps."""
        chosen = self.selection
        said = chosen.merged + [note for note in chosen.notes if note.code in ("stray", "outside_boundary")]
        events = (chosen.chosen & chosen.current & chosen.having("count", "event")).sum()
        if off := events - chosen.used.sum():
            text = f"Counted in the tables of change, but not on the maps: {off:,} of {events:,} incidents."
            said.append(Note(text, "no_place"))
        said += self.beats.notes if self.beats else ()
        return said + credit_notes(self.streets.credit if self.streets else None)

    def _findings(self) -> str:
        return summary(self, on_patterns(self), *on_streets(self))

    def _page(self) -> Page:
        return hotspots_page(self)

    def _draw(self, ax: "Axes") -> None:
        sheet_of(self).draw(ax)

    def _sheet(self) -> "Figure":
        figure, body = self._new_sheet(headline(self))
        sheet_of(self).fill(body)
        return figure

    def _exported_tables(self) -> dict[str, pd.DataFrame]:
        return dict(sorted(self.tables().items(), key=lambda table: table[0] != "hotspots"))

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"change": self.change.to_frame()} if self.change.comparisons else {}
        tables |= {"hotspots": self.patrol_list} if self.areas is None else {"areas": self.areas}
        tables |= {"segments": self.hot_streets.ranked} if self.hot_streets else {}
        return tables | ({"near_repeats": knox.to_frame()} if (knox := self.near_repeats.table) else {})

    def layers(self) -> dict[str, "gpd.GeoDataFrame"]:
        return {
            "hotspots": self.cluster_layer(),
            "cells": self.cell_layer(),
            "addresses": self.address_layer(),
        } | ({"segments": self.hot_streets.segments} if self.hot_streets else {})

    def metrics(self) -> dict[str, Any]:
        surface, knox = self.surface, self.near_repeats
        return super().metrics() | {
            "rows": len(self.selection.counted),
            "rows_mapped": self.selection.used.sum(),
            "projection": self.projection.crs,
            "cell_m": surface.grid.cell_m,
            "kernel": surface.kernel,
            "bandwidth_m": surface.bandwidth_m,
            "bandwidth_choice": surface.choice,
            "study_area_km2": self.area_km2,
            "cities": len(self.cities),
            "radius_m": self.radius_m,
            "hotspots": len(self.clusters),
            "new_places": self.places.index[self.places["new"].fillna(False)] if self.latest_week else None,
            "hit_rate": self.hit_rate,
            "min_cluster_size": self.min_cluster_size,
            "share_in_hotspots": self.clusters["share"].sum(),
            "hot_cells": sum(one.surface.gi.hot.sum() for one in self.cities),
            "cold_cells": sum(one.surface.gi.cold.sum() for one in self.cities),
            "patterns": [one.patterns.metrics() for one in self.cities],
            "hot_streets": self.hot_streets and self.hot_streets.metrics(),
            "addresses": self.addresses.addresses,
            "addresses_holding_half": self.addresses.holding_half,
            "change": {
                one.periods.key: {
                    "current_period": str(one.periods.current),
                    "earlier_period": str(one.periods.earlier),
                    **one.total,
                }
                for one in self.change.comparisons
            },
            "near_repeats": knox.table.to_frame() if knox.table else None,
            "near_repeats_by_type": knox.by_type,
            "notes": [*self.notes, *self.change.notes, knox.note],
        }

    def cluster_layer(self) -> "gpd.GeoDataFrame":
        """The hotspots as polygons."""
        return as_layer(
            self.clusters.drop(columns="geometry").reset_index(), self.clusters["geometry"].to_numpy()
        )

    def address_layer(self) -> "gpd.GeoDataFrame":
        """The repeat addresses as points."""
        table = self.addresses.table
        return as_layer(table, shapely.points(table[["longitude", "latitude"]].to_numpy()))

    def cell_layer(self) -> "gpd.GeoDataFrame":
        """The cells of the study area, with their counts, density, Gi* and change."""
        return pd.concat(map(_cell_layer, self.cities), ignore_index=True)


def _cell_layer(one: CityMap) -> "gpd.GeoDataFrame":
    surface, gi = one.surface, one.surface.gi
    maps = {
        "incidents": surface.counts.astype(np.int64),
        "density_per_km2": surface.per_km2.round(3),
        "gi_z": gi.z.round(3),
        "gi_q": gi.q.round(6),
        "spot": np.select([gi.hot, gi.cold], ["hot", "cold"], "neither"),
    }
    for change in one.change_maps:
        maps[f"{change.periods.key}_change_per_km2"] = change.per_km2.round(3)
        maps[f"{change.periods.key}_verdict"] = change.verdict
    table = pd.DataFrame({name: values[surface.study_area] for name, values in maps.items()})
    table = table.join(one.patterns.cells[["pattern", "trend"]].reset_index(drop=True))
    squares = surface.grid.polygons(np.flatnonzero(surface.study_area))
    return as_layer(table, surface.projection.geometry_to_degrees(squares))
