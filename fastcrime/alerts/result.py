"""What `find_alerts` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from fastcrime.alerts.baseline import Baseline
from fastcrime.alerts.chains import Chains
from fastcrime.alerts.clusters import Clusters
from fastcrime.alerts.zones import Zones, exact_zone
from fastcrime.errors import Note
from fastcrime.io.context.credit import credit_notes
from fastcrime.io.context.streets import StreetLines
from fastcrime.report import Page, Result
from fastcrime.report.alerts import alerts_page
from fastcrime.report.alerts_findings import headline, on_chains, on_zones, summary, warnings
from fastcrime.report.alerts_sheet import sheet_of
from fastcrime.report.writers import as_layer
from fastcrime.selection import Selection
from fastcrime.selection.areas import Areas

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Alerts(Result):
    """What is flaring up, as of the last day that can be counted by place.

    Attributes
    ----------
    selection : Selection
    baseline : Baseline
        Its `last_day`, its `span` and the `longest` cluster in days or months, and the events of each type.
    scan : Clusters
        `by_type` has what was scanned. Its `unusual` rows are `clusters`.
    chains : Chains or None
    zones : Zones or None
        Both are None where only months are known.
    beats : Areas or None
    streets : StreetLines or None
    keep_incidents : bool
        Whether `tables` and `layers` have those that reveal single incidents.
    """

    command = "alerts"

    selection: Selection
    baseline: Baseline
    scan: Clusters
    chains: Chains | None
    zones: Zones | None
    beats: Areas | None
    streets: StreetLines | None
    keep_incidents: bool

    @property
    def clusters(self) -> pd.DataFrame:
        """A row for each cluster with a `p` of 5% or less, strongest first, with its disc in degrees as `geometry`."""
        return self.scan.unusual

    @cached_property
    def notes(self) -> list[Note]:
        """What was not scanned, and what counts once."""
        selection, said = self.selection, [*self.baseline.notes, *self.selection.notes]
        if rows := selection.account()["set_aside"].get("counted_once"):
            text = "Rows left out as they repeat another's incident number, or its type, point and time"
            said.append(Note(f"{text}: {rows:,}.", "counted_once"))
        said += self.beats.notes if self.beats else ()
        return said + credit_notes(self.streets.credit if self.streets else None)

    def _findings(self) -> str:
        return summary(self)

    def _warnings(self) -> list[Note]:
        return warnings(self)

    def _page(self) -> Page:
        return alerts_page(self)

    def _draw(self, ax: "Axes") -> None:
        sheet_of(self).draw(ax)

    def _sheet(self) -> "Figure":
        figure, body = self._new_sheet(headline(self), [on_chains(self), " ".join(on_zones(self))])
        sheet_of(self).fill(body)
        return figure

    def _alerts(self) -> dict[str, pd.DataFrame]:
        chains, zones = self.chains, self.zones
        return {"clusters": self.clusters} | (
            {"chains": chains.active, "zones": zones.table} if chains and zones else {}
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"clusters": _plain(self.clusters), "types": self._by_type().reset_index()}
        if self.chains and self.keep_incidents:
            rows = self.chains.incidents
            tables["chain_incidents"] = rows.assign(row=rows.index.to_flat_index()).reset_index(drop=True)
        return tables

    def _exported_tables(self) -> dict[str, pd.DataFrame]:
        return {name: _plain(table) for name, table in self._alerts().items()} | self.tables()

    def layers(self) -> dict[str, "GeoDataFrame"]:
        layers = {
            name: as_layer(_plain(table), table["geometry"].to_numpy())
            for name, table in self._alerts().items()
        }
        if self.zones and self.keep_incidents:
            reach = self.zones.reach
            discs = [
                exact_zone(events, reach[events.name])
                for events in self.baseline.types
                if events.name in reach
            ]
            shapes = self.selection.projection.geometry_to_degrees(pd.Series(discs, dtype=object).to_numpy())
            layers["exact_zones"] = as_layer(pd.DataFrame({"type": list(reach)}), shapes)
        return layers

    def _by_type(self) -> pd.DataFrame:
        table = self.scan.by_type
        return table if self.chains is None else table.join(self.chains.by_type.add_prefix("chains_"))

    def metrics(self) -> dict[str, Any]:
        baseline, chains, zones = self.baseline, self.chains, self.zones
        figures: dict[str, Any] = {
            "first_day": baseline.first_day(baseline.span).date(),
            "last_day": baseline.last_day.date(),
            "unit": baseline.unit,
            "longest": baseline.longest,
            "radius_m": self.scan.radius_m,
            "permutations": self.scan.permutations,
            "clusters": len(self.clusters),
            "types": self._by_type(),
        }
        if chains and zones:
            figures["chains"] = {"near_m": chains.near_m, "soon_days": chains.soon_days}
            figures["chains"] |= {
                "active": len(chains.active),
                "shuffled": chains.by_type["active_shuffled"].sum(),
            }
            figures["zones"] = {
                name: {
                    "reach": zones.reach.get(name),
                    "backtest": zones.backtests.get(name),
                    "knox": knox.to_frame(),
                }
                for name, knox in zones.knox.items()
            }
        return super().metrics() | figures | {"notes": self.notes}


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """Without shapes, and with days as text, which every format keeps from becoming a time."""
    days = {name: table[name].dt.strftime("%Y-%m-%d") for name in ("first_day", "last_day")}
    return table.drop(columns="geometry").assign(**days).reset_index()
