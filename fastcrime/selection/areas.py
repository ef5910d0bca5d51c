"""The area that each row lies in: by a column of the source, or by the user's polygons."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastcrime._engine.arrays import Indices
from fastcrime.errors import InputError, Note
from fastcrime.io import Incidents
from fastcrime.io.context.areas import AreaSource, in_natural_order, read_areas
from fastcrime.io.disclosure import nameable
from fastcrime.io.matching import column_named
from fastcrime.io.recognise.subjects import area_label, area_name, district_column, names_areas
from fastcrime.messages.wording import listed
from fastcrime.selection.rows import Selection

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


NOT_GIVEN, OUTSIDE = "(not given)", "(outside)"


@dataclass(frozen=True, eq=False)
class Areas:
    """A division of the city, and where the rows of a selection fall in it.

    Attributes
    ----------
    column : str
        The column that names the areas, in the source or in the polygons' file.
    names : list of str
        In natural order.
    number : ndarray of int
        For each row of `selection.incidents`, its area's position in `names`, or -1.
    layer : geopandas.GeoDataFrame or None
        Any polygons, as `read_areas` gives them: a row for each of `names`.
    notes : tuple of Note
    """

    column: str
    names: list[str]
    number: Indices
    layer: "GeoDataFrame | None" = None
    notes: tuple[Note, ...] = ()

    @property
    def of_rows(self) -> pd.Categorical:
        """The name of each row's area."""
        return pd.Categorical.from_codes(self.number, self.names)

    def at(self, longitude: ArrayLike, latitude: ArrayLike) -> pd.Categorical:
        """The name of the polygon that holds each point. It needs a `layer`."""
        assert self.layer is not None
        return pd.Categorical.from_codes(polygon_of(self.layer.geometry, longitude, latitude), self.names)

    def with_rest(self, selection: Selection) -> tuple[list[str], Indices]:
        """`names` and `number`, with an area for any chosen rows outside the polygons, and last one for the unknown."""
        names, number = list(self.names), self.number.copy()
        placed = np.zeros(len(number), bool) if self.layer is None else selection.having("place")
        for name, rows in ((OUTSIDE, (number < 0) & placed), (NOT_GIVEN, (number < 0) & ~placed)):
            if (rows & selection.chosen).any():
                number[rows] = len(names)
                names.append(name)
        return names, number.clip(0)

    def title(self, name: str) -> str:
        """A name for a sentence. A bare number or code gets its kind, as in "Beat 7"."""
        return area_name(self.column, name)


def areas_of(
    selection: Selection, area: str | None = None, areas: "AreaSource | None" = None
) -> Areas | None:
    """Each row's area, by the polygons of `areas`, or else by the column `area`, or else by the source's districts.

    With both, `area` is the polygons' column of names. None if the source names no areas.
    """
    if areas is not None:
        return _by_polygons(selection, read_areas(areas, area=area))
    # Within one district, its beats are the coarsest areas.
    column = area_column(selection.counted if selection.criteria.where else selection.incidents, area)
    if column is None:
        return None
    if names_areas(column):
        return by_column(selection.incidents, column)
    values = selection.addresses if column == "address" else selection.incidents.table[column]
    return _named(column, nameable(values, selection.events.is_event & selection.chosen))


def area_column(incidents: Incidents, wanted: str | None) -> str | None:
    """The column called `wanted`, whatever its letter case; by default the coarsest that names areas."""
    if wanted is None:
        return district_column(incidents)
    return column_named(incidents.table, incidents.quality.columns, wanted, "area")


def by_column(incidents: Incidents, column: str) -> Areas:
    """The areas that a column of the table names."""
    return _named(column, incidents.table[column])


def _named(column: str, rows: pd.Series) -> Areas:
    codes, values = pd.factorize(rows)
    labels = [area_label(value) for value in values.tolist()]
    names = in_natural_order(set(labels))
    return Areas(column, names, np.append(pd.Index(names).get_indexer(labels), -1)[codes])


def _by_polygons(selection: Selection, layer: "GeoDataFrame") -> Areas:
    placed = selection.require_places("Counting by the polygons of `areas`").usable
    longitude, latitude = (
        np.where(placed, selection.incidents.table[axis], np.nan) for axis in ("longitude", "latitude")
    )
    number, column = polygon_of(layer.geometry, longitude, latitude), layer.columns[0]
    if (number < 0).all():
        west, south, east, north = layer.total_bounds
        raise InputError(
            f"No incident lies in any of the `areas`. They span latitudes {south:g} to {north:g} and longitudes "
            f"{west:g} to {east:g}; the incidents lie around {np.nanmedian(latitude):.1f}, "
            f"{np.nanmedian(longitude):.1f}.",
            "no_rows",
        )
    outside, unplaced = ((selection.chosen & rows).sum() for rows in (placed & (number < 0), ~placed))
    text = (
        f"The areas are {len(layer):,} polygons, named by {column!r}. Rows outside them all: {outside:,}. "
        f"Rows without a place, and so without an area: {unplaced:,}."
    )
    notes = [Note(text, "areas_matched")]
    if lacking := layer.attrs["without_shape"]:
        text = (
            f"The `areas` have no usable polygon for {listed(lacking)}. Any incidents there count as outside."
        )
        notes.append(Note(text, "area_without_shape"))
    return Areas(column, layer[column].tolist(), number, layer, tuple(notes))


def polygon_of(shapes: Any, longitude: ArrayLike, latitude: ArrayLike) -> Indices:
    """The position of the polygon that holds each point, or -1. Of several, the smallest takes it.

    Examples
    --------
    >>> import shapely
    >>> polygon_of(shapely.box(0, 0, [9, 2], [9, 2]), [1, 5, 12, np.nan], [1, 1, 1, np.nan]).tolist()
    [1, 0, -1, -1]
    """
    import shapely

    shapes = np.asarray(shapes, object)
    shapely.prepare(shapes)
    # Most rows share their point. In order of longitude, a polygon's candidates are one slice.
    x, y = np.asarray(longitude, float), np.asarray(latitude, float)
    west, south, east, north = shapely.total_bounds(shapes)
    point, within = np.full(len(x), -1), (x >= west) & (x <= east) & (y >= south) & (y <= north)
    point[within], points = pd.factorize(x[within] + 1j * y[within])
    order = np.argsort(points.real)
    x, y = points.real[order], points.imag[order]
    found = np.full(len(points) + 1, -1)
    for number in np.argsort(shapely.area(shapes), kind="stable")[::-1]:
        west, south, east, north = shapely.bounds(shapes[number])
        first, stop = x.searchsorted(west), x.searchsorted(east, "right")
        near = first + np.flatnonzero((y[first:stop] >= south) & (y[first:stop] <= north))
        found[order[near[shapely.intersects_xy(shapes[number], x[near], y[near])]]] = number
    return found[point]
