"""What `find_hotspots` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely

from fastcrime import geo
from fastcrime.errors import Note
from fastcrime.hotspots.addresses import RepeatAddresses
from fastcrime.hotspots.near_repeats import NearRepeats
from fastcrime.hotspots.surface import ChangeMap, Surface
from fastcrime.report import Page, Result
from fastcrime.report.hotspots import hotspots_page
from fastcrime.report.hotspots_findings import summary
from fastcrime.report.writers import as_layer
from fastcrime.selection import Selection
from fastcrime.selection.change import Change

if TYPE_CHECKING:
    import geopandas as gpd


@dataclass(frozen=True, eq=False, repr=False)
class Hotspots(Result):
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

    command = "hotspots"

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

    @property
    def notes(self) -> list[Note]:
        """What is not on the maps."""
        chosen = self.selection
        said = [note for note in chosen.notes if note.code in ("stray", "outside_boundary")]
        if off := len(chosen.counted) - len(chosen.mapped):
            text = f"Counted in the tables of change, but not on the maps: {off:,} of {len(chosen.counted):,} rows."
            said.append(Note(text, "no_place"))
        return said

    def summary(self) -> str:
        return summary(self)

    def _page(self) -> Page:
        return hotspots_page(self)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"change": self.change.to_frame()} if self.change.comparisons else {}
        return tables | ({"near_repeats": knox.to_frame()} if (knox := self.near_repeats.table) else {})

    def layers(self) -> dict[str, "gpd.GeoDataFrame"]:
        return {
            "hotspots": self.cluster_layer(),
            "cells": self.cell_layer(),
            "addresses": self.address_layer(),
        }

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
            "study_area_km2": surface.area_km2,
            "hotspots": len(self.clusters),
            "min_cluster_size": self.min_cluster_size,
            "share_in_hotspots": self.clusters["share"].sum(),
            "hot_cells": surface.gi.hot.sum(),
            "cold_cells": surface.gi.cold.sum(),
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
            "warnings": self.selection.warnings,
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
        return as_layer(table, self.projection.geometry_to_degrees(squares))
