"""Hot streets: density along the streets, and the segments ranked by it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely

from fastcrime._engine.arrays import Floats
from fastcrime.density import SnappedPoints, StreetNetwork, snap_to_streets
from fastcrime.errors import Note
from fastcrime.geo import Projection
from fastcrime.geo.network import WITHIN_M
from fastcrime.hotspots.places import PlaceFinder
from fastcrime.hotspots.street_backtest import Rankings, StreetBacktest, backtest_streets
from fastcrime.io.context.street_graph import street_graph
from fastcrime.io.context.street_names import short_street
from fastcrime.io.context.streets import StreetLines
from fastcrime.io.disclosure import LEAST_EVENTS
from fastcrime.io.values import TEXT
from fastcrime.messages.wording import percent
from fastcrime.report.writers import as_layer
from fastcrime.selection.labels import addresses_in

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

# The density on the segments around a lone incident would give its place away. A convention, as for addresses.
_STRETCH_M = 50.0
_FAR_SHARE = 0.05  # A convention. Yards, parks and motorways put a few in a hundred off any street.


@dataclass(frozen=True, eq=False)
class HotStreets:
    """Where on the streets crime concentrates.

    Attributes
    ----------
    segments : geopandas.GeoDataFrame
        The streets of the study area, densest first: `name`, `length_m`, `density_per_km`, and the share of the
        street length that is at least as dense, `top_share`. Those with five events also have a `rank`, their
        `incidents`, the streets at their ends (`between`), and any `address` that has five.
    bandwidth_m : float
    chosen : bool
        Whether the bandwidth was chosen on past incidents.
    offences, off_streets : int
        On these streets, and mapped but too far from any.
    backtest : StreetBacktest or None
        None without two periods, and 50 offences in those tested.
    notes : tuple of Note
    """

    segments: "GeoDataFrame"
    bandwidth_m: float
    chosen: bool
    offences: int
    off_streets: int
    backtest: StreetBacktest | None
    notes: tuple[Note, ...]

    @property
    def ranked(self) -> pd.DataFrame:
        """The segments that have a rank, with the `longitude` and `latitude` of their middles."""
        rows = self.segments[self.segments["rank"].notna()]
        middles = shapely.line_interpolate_point(rows.geometry.to_numpy(), 0.5, normalized=True)
        longitude, latitude = shapely.get_coordinates(middles).round(5).T
        return pd.DataFrame(rows.drop(columns="geometry")).assign(longitude=longitude, latitude=latitude)

    def metrics(self) -> dict[str, Any]:
        """The figures, as in metrics.json."""
        return {
            "segments": len(self.segments),
            "bandwidth_m": self.bandwidth_m,
            "incidents": self.offences,
            "incidents_off_streets": self.off_streets,
            "backtest": self.backtest and self.backtest.metrics(),
        }


def find_hot_streets(
    finders: list[PlaceFinder], streets: StreetLines | None, bandwidth_m: float | None
) -> HotStreets | None:
    """Spread the incidents of all cities along any `streets`. By default the bandwidth is chosen on the past.

    None where the points stand for areas, or are so few that the maps are coarse.
    """
    selection = finders[0].selection
    if streets is None or selection.on_area_centres or finders[0].surface.coarse:
        return None
    graph = street_graph(streets, boundary=selection.boundary)
    degrees = np.vstack(
        [np.column_stack(finder.city.projection.to_degrees(finder.places)) for finder in finders]
    )
    exact = snap_to_streets(degrees, graph)
    network, plane = exact.network, graph.projection
    segment = np.append(exact.segment, -1)[exact.site.clip(-1)]
    studied = _in_study_area(network, plane, finders) | np.isin(np.arange(len(network)), exact.segment)
    rankings = Rankings(_blurred(exact), segment, plane.to_metres(*degrees.T), studied)
    backtest, bandwidth_m, chosen = backtest_streets(finders, rankings, bandwidth_m)
    offences = np.concatenate([finder.at_places(finder.current) for finder in finders])
    table = _segments(finders, rankings, offences, bandwidth_m)
    segments = as_layer(table.reset_index(drop=True), plane.geometry_to_degrees(network.lines[table.index]))
    on, off = (int(offences[places].sum()) for places in (segment >= 0, segment < 0))
    return HotStreets(segments, bandwidth_m, chosen, on, off, backtest, _notes(streets, on, off))


def _segments(
    finders: list[PlaceFinder], rankings: Rankings, offences: Floats, bandwidth_m: float
) -> pd.DataFrame:
    """The columns of `HotStreets.segments`, indexed by the segments' numbers in the network."""
    selection, network = finders[0].selection, rankings.points.network
    of_row, start = np.full(len(selection.used), -1), 0
    for finder in finders:
        of_row[finder.rows], start = rankings.segment[start + finder.spot], start + len(finder.places)
    per_km = pd.Series(1000 * rankings.along_streets(offences, bandwidth_m)).round(3)
    per_km = per_km[rankings.studied | (per_km > 0)].sort_values(ascending=False, kind="stable")
    studied_m = pd.Series(network.length_m * rankings.studied)[per_km.index]
    events = np.bincount(of_row + 1, selection.used & selection.events.is_event, len(network) + 1)[1:]
    ranked = per_km.index[events[per_km.index] >= LEAST_EVENTS]
    columns = {
        "rank": pd.Series(np.arange(1, len(ranked) + 1), ranked, "Int64"),
        "name": pd.Series(network.names, dtype=TEXT).where(network.names != ""),
        "between": _between(network, ranked),
        "address": addresses_in(selection, of_row, selection.used)["name"],
        "length_m": pd.Series(network.length_m).round(2),
        "incidents": pd.Series(rankings.counts(offences)[ranked], ranked, "Int64"),
        "density_per_km": per_km,
        "top_share": (studied_m.cumsum() / studied_m.sum()).groupby(per_km).transform("max").round(5),
    }
    return pd.DataFrame({name: column.reindex(per_km.index) for name, column in columns.items()})


def _blurred(points: SnappedPoints) -> SnappedPoints:
    """The points moved to the middle of their stretch of street."""
    stretches = np.ceil(points.network.length_m / _STRETCH_M)[points.segment]
    along = (np.minimum(np.floor(points.along * stretches), stretches - 1) + 0.5) / stretches
    return SnappedPoints.of(
        points.network, np.append(points.segment, -1), np.append(along, 0), points.site.clip(-1)
    )


def _in_study_area(network: StreetNetwork, plane: Projection, finders: list[PlaceFinder]) -> np.ndarray:
    """Which segments have their middle in a city's study area. A file of streets may run far beyond it."""
    middles = plane.to_degrees(network.middles(np.ones(len(network), np.intp)))
    inside = np.zeros(len(network), bool)
    for surface in (finder.surface for finder in finders):
        inside |= np.append(surface.study_area, False)[
            surface.grid.cell_of(surface.projection.to_metres(*middles))
        ]
    return inside


def _between(network: StreetNetwork, segments: pd.Index) -> pd.Series:
    """The other streets at the two ends of each of these segments, as in "Elm St and 5th Ave"."""
    code, names = pd.factorize(network.names)
    short = np.array([short_street(name) for name in names], object)[code]
    ends = pd.DataFrame({"segment": np.arange(len(network)).repeat(2), "junction": network.ends.ravel()})
    ends["name"] = short.repeat(2)
    met = ends[ends["segment"].isin(segments)].merge(
        ends[ends["name"] != ""], on="junction", suffixes=("", "_met")
    )
    met = met[met["name"] != met["name_met"]].sort_values("name_met", kind="stable")
    met = met.drop_duplicates(["segment", "junction"]).drop_duplicates(["segment", "name_met"])
    first, last = (
        met.drop_duplicates("segment", keep=end).set_index("segment")["name_met"] for end in ("first", "last")
    )
    return first.where(first == last[first.index], first + " and " + last[first.index]).astype(TEXT)


def _notes(streets: StreetLines, on: int, off: int) -> tuple[Note, ...]:
    # The reader's note on classes names a parameter that this job does not have.
    other = "Paths, service roads and motorways do not count as streets."
    notes = [Note(other, note.code) if note.code == "other_classes" else note for note in streets.notes]
    text = (
        f"{percent(off / (on + off))} of the mapped incidents ({off:,}) lie over {WITHIN_M:g} m from every street, "
        "and are left out of the street figures."
    )
    if off > _FAR_SHARE * (on + off):
        notes.append(Note(f"{text} The street file may cover only part of the area.", "far_from_streets"))
    elif off:
        notes.append(Note(text, "off_streets"))
    return tuple(notes)
