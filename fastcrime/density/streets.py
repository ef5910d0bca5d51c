"""Kernel density along streets, split equally at junctions."""

from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from fastcrime._engine.arrays import Floats, Indices
from fastcrime._engine.network import MAX_PIECES, MAX_STREETS, piece_masses
from fastcrime._engine.threads import thread_count
from fastcrime.density.grid import checked_points, checked_weights
from fastcrime.errors import InputError
from fastcrime.geo.junctions import Lines
from fastcrime.geo.network import WITHIN_M, SnappedPoints, StreetNetwork
from fastcrime.io.context.street_graph import StreetGraph, extent, street_graph

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

BANDWIDTH_M = 300.0  # A convention: two or three blocks.
_LINE_TYPES = (
    shapely.GeometryType.LINESTRING,
    shapely.GeometryType.LINEARRING,
    shapely.GeometryType.MULTILINESTRING,
)


@dataclass(frozen=True, eq=False, repr=False)
class StreetDensity:
    """Events a metre of street, on segments and on their pieces.

    Attributes
    ----------
    points : SnappedPoints
        Those with a negative `site` are on no street, and are left out.
    bandwidth_m : float
    pieces : ndarray of int, shape (segments,)
        The number of equal pieces of each segment of the `network`.
    piece_events : ndarray
        The kernels' mass on each piece of each segment in turn. It adds up to the events that were snapped.
    """

    points: SnappedPoints
    bandwidth_m: float
    pieces: Indices
    piece_events: Floats

    def __repr__(self) -> str:
        lost = (self.points.site < 0).sum()
        return (
            f"<StreetDensity at {self.bandwidth_m:g} m: {self.piece_events.sum():,.0f} events on "
            f"{len(self.network):,} segments; {lost:,} points on no street>"
        )

    @property
    def network(self) -> StreetNetwork:
        """The streets, cut at their junctions."""
        return self.points.network

    @property
    def events(self) -> Floats:
        """The kernels' mass on each segment."""
        return np.add.reduceat(self.piece_events, self.pieces.cumsum() - self.pieces)

    @property
    def per_m(self) -> Floats:
        """The mean density of each segment."""
        return self.events / self.network.length_m

    @property
    def piece_per_m(self) -> Floats:
        """The mean density of each piece."""
        return self.piece_events * np.repeat(self.pieces / self.network.length_m, self.pieces)

    def at(self, points: Any, *, within_m: float = WITHIN_M) -> Floats:
        """The density of the piece nearest to each of these `points`; NaN with none `within_m` metres.

        An array is in metres if the streets were, and otherwise holds longitudes and latitudes.
        """
        snapped = self.network.snap(_in_metres(points, self.network, None), within_m)
        pieces = self.pieces[snapped.segment]
        piece = (self.pieces.cumsum() - self.pieces)[snapped.segment]
        piece += np.minimum(snapped.along * pieces, pieces - 1).astype(np.intp)
        return np.append(self.piece_per_m[piece], np.nan)[snapped.site.clip(-1)]

    def to_frame(self) -> "GeoDataFrame":
        """The segments with their `name`, `length_m` and `density_per_km`: in degrees, if they had a projection."""
        import geopandas

        network, plane = self.network, self.network.projection
        columns = {"name": network.names, "length_m": network.length_m, "density_per_km": 1000 * self.per_m}
        lines = plane.geometry_to_degrees(network.lines) if plane else network.lines
        return geopandas.GeoDataFrame(columns, geometry=lines, crs=4326 if plane else None)


def street_density(
    points: Any,
    streets: Any = None,
    *,
    bandwidth_m: float = BANDWIDTH_M,
    weights: ArrayLike | None = None,
    within_m: float = WITHIN_M,
    piece_m: float = 25.0,
    n_jobs: int | None = None,
) -> StreetDensity:
    """Estimate the number of events a metre of street, by Okabe's discontinuous equal-split kernel.

    Each event goes to its nearest street, and Epanechnikov's kernel runs both ways from there. A junction splits
    it equally among the other streets, and a dead end reflects it, so no mass is made or lost.

    Parameters
    ----------
    points, streets
        As for `snap_to_streets`. Or `points` alone, as that function returns them.
    bandwidth_m : float
        How far along the streets the kernel reaches.
    weights : array-like of shape (n,), optional
        How many events each point stands for.
    within_m : float
        A point farther than this from every street is left out. At most 5,000.
    piece_m : float
        The longest piece of a segment over which the kernel is integrated. At most 20 million pieces.
    n_jobs : int, optional

    Examples
    --------
    >>> streets = shapely.linestrings([[(0, 0), (x, y)] for x, y in [(0, -300), (300, 0), (-300, 0)]])
    >>> density = street_density([(0, -40)], streets, bandwidth_m=100, piece_m=0.1)
    >>> density.at([(0, -40), (0, -20), (20, 0)]).round(4).tolist()
    [0.0075, 0.0072, 0.0024]
    >>> density.events.round(3).tolist()
    [0.784, 0.108, 0.108]
    """
    for name, metres in (("bandwidth_m", bandwidth_m), ("piece_m", piece_m)):
        if not isinstance(metres, Real) or not 1e-6 <= float(metres) <= 1e7:
            raise InputError(f"`{name}` must be a positive number of metres, up to 1e7, not {metres!r}.")
    if not isinstance(points, SnappedPoints):
        points = snap_to_streets(points, streets, within_m=within_m, n_jobs=n_jobs)
    elif streets is not None and streets is not points.network:
        raise InputError("These `points` are snapped to streets already. Leave out `streets`.")
    network, at_sites = points.network, points.at_sites(checked_weights(weights, len(points)))
    pieces = np.ceil(network.length_m / piece_m)
    if pieces.sum() > MAX_PIECES:
        raise InputError(
            f"A `piece_m` of {piece_m:g} cuts the streets into {pieces.sum():,.0f} pieces, and the limit is "
            f"{MAX_PIECES:,}. Use longer ones.",
            "over_limit",
        )
    counts, used = pieces.astype(np.int64), at_sites > 0
    events = points.segment[used], points.along[used], at_sites[used]
    masses = piece_masses(network.ends, network.length_m / bandwidth_m, counts, *events, thread_count(n_jobs))
    return StreetDensity(points, float(bandwidth_m), counts, masses)


def snap_to_streets(
    points: Any, streets: Any, *, within_m: float = WITHIN_M, n_jobs: int | None = None
) -> SnappedPoints:
    """Move each point to its nearest street. Do it once for several bandwidths, or for several `weights`.

    Parameters
    ----------
    points : array-like of shape (n, 2), or GeoSeries or GeoDataFrame of points
        An array holds x and y like those of `streets`. With a file or a graph, they are longitude and latitude.
    streets : shapely lines, GeoDataFrame, path, OSMnx graph, StreetGraph or StreetNetwork
        Lines without a projection are in metres. All others are read by `fastcrime.streets.street_graph`.
        They need not be split at their junctions. At most 2 million segments.
    within_m : float
        A point farther than this from every street is on none. It is an error if all are. At most 5,000.
    n_jobs : int, optional

    Examples
    --------
    >>> snap_to_streets([(30, 5), (30, -5), (30, 80)], [shapely.LineString([(0, 0), (100, 0)])])
    <SnappedPoints: 2 of 3 on 1 sites>
    """
    network = _network_of(streets)
    metres = _in_metres(points, network, getattr(streets, "crs", None))
    snapped = network.snap(metres, within_m, n_jobs)
    if len(snapped) and not len(snapped.segment):
        where = "Check that both are in one projection, with x first."
        if plane := network.projection:
            where = (
                f"The streets span {extent(plane.geometry_to_degrees(network.lines))}; the points span "
                f"{extent(plane.geometry_to_degrees(shapely.points(np.quantile(metres, [0.01, 0.99], axis=0))))}. "
                "Check that both are of one city, and the projection of each."
            )
        raise InputError(f"No point lies within {within_m:g} m of the `streets`. {where}", "no_rows")
    return snapped


def _network_of(streets: Any) -> StreetNetwork:
    if isinstance(streets, StreetNetwork):
        return streets
    if isinstance(streets, pd.Series) and getattr(streets, "crs", None):
        streets = streets.to_frame()
    in_metres = isinstance(streets, shapely.Geometry | list | tuple | np.ndarray | pd.Series)
    if in_metres or getattr(streets, "crs", "") is None:
        lines = _plain_lines(getattr(streets, "geometry", streets))
        names = np.full(len(lines), "", object)
        network = StreetNetwork.of(lines, np.zeros(len(lines), np.intp), names, None, lines[:0])
    else:
        graph = streets if isinstance(streets, StreetGraph) else street_graph(streets)
        # Its segments cross without meeting only at bridges, so each has a level of its own.
        network = StreetNetwork.of(
            graph.lines, np.arange(len(graph)), graph.names, graph.projection, graph.beyond
        )
    if len(network) > MAX_STREETS:
        text = (
            f"`streets` has {len(network):,} segments, and the limit is {MAX_STREETS:,}. Take a smaller area."
        )
        raise InputError(text, "over_limit")
    return network


def _plain_lines(streets: Any) -> Lines:
    lines = np.atleast_1d(np.asarray(streets, dtype=object))
    if lines.ndim != 1 or not shapely.is_geometry(lines).all():
        raise InputError(
            "`streets` must be shapely lines, as from `shapely.linestrings`, or a file of streets."
        )
    length = shapely.length(lines)
    if not np.isin(shapely.get_type_id(lines), _LINE_TYPES).all() or not np.isfinite(length).all():
        raise InputError("`streets` holds a shape that is not a line, or a coordinate that is not finite.")
    if not length.any():
        raise InputError("`streets` holds no line that has a length.", "empty")
    low, high = shapely.total_bounds(lines).reshape(2, 2)
    if (high - low).max() < 3 < np.abs(low).max() and (np.abs(low) <= [180, 90]).all():
        raise InputError(
            "`streets` seems to be in degrees. Give a GeoDataFrame with its `crs`, or lines in metres."
        )
    return shapely.force_2d(lines)


def _in_metres(points: Any, network: StreetNetwork, crs: Any) -> Floats:
    """The points in the plane of the network. Without a projection of their own, they are in `crs` or in degrees."""
    if hasattr(points, "geometry"):
        if not (points.geom_type == "Point").all() or points.is_empty.any():
            raise InputError(
                "`points` holds a shape that is not a point. Leave out the rows that have no place."
            )
        crs, points = points.crs or crs, shapely.get_coordinates(points.geometry.to_numpy())
    points = checked_points(points)
    if network.projection is None:
        return points
    if crs is not None:
        from pyproj import Transformer

        points = np.column_stack(Transformer.from_crs(crs, 4326, always_xy=True).transform(*points.T))
    if not (np.abs(points) <= [360, 90]).all():
        raise InputError(
            "`points` must be longitude and then latitude, or x and y in a GeoDataFrame's projection."
        )
    return network.projection.to_metres(*points.T)
