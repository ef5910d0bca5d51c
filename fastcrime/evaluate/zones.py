"""Which rows lie in the treated area, in its buffer and in any given control, and in which unit each other lies.

Units are what controls and placebo areas are made of: the other values of the column that names the treated
area, or for polygons the squares of a grid.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from fastcrime._engine.arrays import Floats, Mask
from fastcrime.errors import InputError
from fastcrime.io import read_boundary
from fastcrime.io.context.areas import read_areas
from fastcrime.io.disclosure import GRID_M
from fastcrime.io.matching import column_named, values_matching
from fastcrime.io.recognise.subjects import area_label, names_areas
from fastcrime.io.values import value_key
from fastcrime.messages.wording import listed
from fastcrime.selection import Selection
from fastcrime.selection.areas import Areas, by_column, polygon_of

Place: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any] | shapely.Geometry"

_LEAST_SQUARES = 200  # In the box around the city, of which about half hold incidents.
_SURE_SHARE = 0.01  # A square with this much of an area's rows is part of it; a convention.


@dataclass(frozen=True)
class Zone:
    """A named area and its `rows`. It is a `shape` in degrees, or the `members` among some `areas`."""

    name: str
    rows: Mask
    shape: Any = None
    areas: Areas | None = None
    members: tuple[int, ...] = ()


@dataclass(frozen=True)
class Units:
    """The `number` of each row's unit or -1, and their `centres`. The treated area is so many `pieces` of `size`."""

    number: NDArray[np.intp]
    centres: Floats
    size: int
    pieces: int = 1
    side_m: float | None = None


def zone_of(selection: Selection, given: Place, parameter: str) -> Zone:
    """Find the area that `given` names: by polygons, or by the values of one column."""
    single = isinstance(given, str | os.PathLike | Mapping | pd.DataFrame) or not isinstance(given, Iterable)
    items: list[Any] = [given] if single else list(given)  # type: ignore[arg-type]
    pairs = [pair for item in items if _names_values(item) for pair in _pairs(item)]
    shapes = [_shape(item, parameter) for item in items if not _names_values(item)]
    if bool(pairs) == bool(shapes):
        raise InputError(f"`{parameter}` takes either polygons, or values of a column as in District=7.")
    if pairs:
        return _by_values(selection, pairs, parameter)
    selection.require_exact_places(f"Finding the polygons of `{parameter}`")
    shape = shapely.union_all(shapes)
    return Zone(f"the {parameter} area", _inside(selection, shape), shape)


def _names_values(item: Any) -> bool:
    return isinstance(item, Mapping) or (isinstance(item, str) and "=" in item and not os.path.lexists(item))


def _pairs(item: str | Mapping[str, Any]) -> list[tuple[str, Any]]:
    if isinstance(item, str):
        column, _, value = item.partition("=")
        return [(column.strip(), value.strip())]
    return [
        (name, it)
        for name, some in item.items()
        for it in (some if pd.api.types.is_list_like(some) else [some])
    ]


def _shape(item: Any, parameter: str) -> Any:
    import geopandas as gpd

    if isinstance(item, str | os.PathLike):
        if not os.path.lexists(os.path.expanduser(item)):  # noqa: PTH111 (Path.expanduser can raise)
            text = f"`{parameter}` has {str(item)!r}, which is neither a file nor a column's value such as District=7."
            raise InputError(text, "not_found")
        return read_boundary(item)
    if not isinstance(item, shapely.Geometry | gpd.GeoDataFrame):
        raise InputError(
            f"`{parameter}` has {item!r}. Give polygons, or a column's value such as District=7."
        )
    layer = gpd.GeoDataFrame(geometry=[item], crs=4326) if isinstance(item, shapely.Geometry) else item
    return shapely.union_all(read_areas(layer).geometry)


def _by_values(selection: Selection, pairs: list[tuple[str, Any]], parameter: str) -> Zone:
    incidents = selection.incidents
    columns = {column_named(incidents.table, incidents.quality.columns, name, parameter) for name, _ in pairs}
    if len(columns) > 1:
        raise InputError(f"`{parameter}` names {listed(sorted(columns))}. Give values of one column.")
    areas = by_column(incidents, column := columns.pop())
    keys = set(map(value_key, areas.names))
    # Commas part values, unless a value has one.
    wanted = [
        it for _, value in pairs for it in ([value] if value_key(value) in keys else str(value).split(","))
    ]
    names = set(map(area_label, values_matching(incidents.table[column], wanted, column, parameter)))
    members = tuple(at for at, name in enumerate(areas.names) if name in names)
    if names_areas(column):
        name = listed([areas.title(areas.names[at]) for at in members], 4)
    else:
        name = f"{column} {listed([str(value).strip() for value in wanted], 4)}"
    return Zone(name, np.isin(areas.number, members), areas=areas, members=members)


def _inside(selection: Selection, shape: Any) -> Mask:
    table = selection.incidents.table
    return selection.having("place") & (polygon_of([shape], table["longitude"], table["latitude"]) == 0)


def buffer_of(selection: Selection, zone: Zone, buffer_m: float) -> tuple[Mask, Any]:
    """The rows within `buffer_m` of a zone but not in it, and their ring if the zone has a shape."""
    if zone.shape is None:
        placement = selection.require_places("A buffer")
        return near_rows(placement.points, placement.usable, zone.rows, buffer_m), None
    plane = selection.projection
    wider = plane.geometry_to_degrees(plane.geometry_to_metres(zone.shape).buffer(buffer_m))
    return _inside(selection, wider) & ~zone.rows, shapely.make_valid(wider).difference(zone.shape)


def near_rows(points: Floats, placed: Mask, inside: Mask, reach_m: float) -> Mask:
    """The other rows within reach of an area whose outline only its own rows show, of every type and date."""
    from scipy.spatial import KDTree

    near = np.zeros(len(points), bool)
    if not len(own := points[inside & placed]):
        return near
    low, high = own.min(axis=0) - reach_m, own.max(axis=0) + reach_m
    x, y = points.T
    rows = np.flatnonzero(placed & (x >= low[0]) & (x <= high[0]) & (y >= low[1]) & (y <= high[1]))
    # A row with a mistyped area lies among those of another, and gets no buffer.
    square = pd.factorize((points[rows] // GRID_M).view(np.complex128)[:, 0])[0]
    ours = np.bincount(square, inside[rows])
    sure = (2 * ours >= np.bincount(square)) | (ours >= _SURE_SHARE * len(own))
    outline = pd.unique(points[rows[inside[rows] & sure[square]]].view(np.complex128)[:, 0])
    others = rows[~inside[rows]]
    tree = KDTree(outline.view(np.float64).reshape(-1, 2))
    near[others] = np.isfinite(tree.query(points[others], distance_upper_bound=reach_m)[0])
    return near


def units_beside(selection: Selection, treated: Zone) -> Units:
    """Divide the city into units like those of the treated area."""
    placement = selection.placement
    if treated.areas is None:
        assert placement is not None
        return _squares(
            placement.points, placement.usable, placement.projection.geometry_to_metres(treated.shape)
        )
    number, count = treated.areas.number, len(treated.areas.names)
    # Without places, beats with neighbouring numbers stand in for neighbours.
    centres: Floats = np.column_stack([np.arange(count), np.zeros(count)])
    if placement is not None and (rows := placement.usable & (number >= 0)).any():
        sums = [np.bincount(number[rows], axis, count) for axis in placement.points[rows].T]
        centres = np.column_stack(sums) / np.bincount(number[rows], minlength=count).clip(1)[:, np.newaxis]
    return Units(number, centres, len(treated.members))


def _squares(points: Floats, placed: Mask, shape: Any) -> Units:
    """Squares as large as a piece of the treated area, or smaller if the city would hold too few."""
    known = points[placed]
    low, high = np.quantile(known[:: len(known) // 50_000 + 1], [0.01, 0.99], axis=0)
    pieces = int(shapely.get_num_geometries(shape))
    areas = shape.area / pieces, np.prod(high - low) / _LEAST_SQUARES
    side_m = max(round(min(areas) ** 0.5, -1), GRID_M)
    number = np.full(len(points), -1)
    number[placed], corners = pd.factorize((known // side_m).view(np.complex128)[:, 0], sort=True)
    centres = np.asarray(corners.view(np.float64).reshape(-1, 2) * side_m)
    return Units(number, centres, max(round(areas[0] / side_m**2), 1), pieces, side_m)
