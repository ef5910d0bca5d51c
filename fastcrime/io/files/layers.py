"""Map layers: GIS files as GeoPandas frames and boundaries."""

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from fastcrime.errors import InputError
from fastcrime.io.files.error_replies import refuse_error_reply
from fastcrime.io.files.pages import check_pages, paging_of_layer
from fastcrime.io.files.sources import JSON, LAYERS, File, PathLike, find_files, missing_part, parsing

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from pyproj import CRS
    from shapely import Geometry

_ONE_AT_A_TIME = Lock()  # Two threads in catch_warnings would leave its filter on for good.


def parse_crs(crs: Any) -> "CRS":
    """The projection that a user named."""
    import pyproj

    try:
        return pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError:
        text = f"`crs` {crs} is not a known projection. Give a code such as EPSG:26910."
        raise InputError(text, "unknown_crs") from None


def open_layers(
    file: File, columns: Sequence[str] | None = None, *, whole: bool = True
) -> dict[str, "GeoDataFrame"]:
    """Every layer of a GIS file, by name, in its own projection. If `whole`, one page of a reply is refused."""
    import pyogrio

    refuse_error_reply(file.name, file.head())
    errors = pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError
    # GDAL remarks on matters of form, such as the ending of a file that it got as bytes.
    quiet = warnings.catch_warnings(action="ignore", category=RuntimeWarning)
    with (
        _ONE_AT_A_TIME,
        _for_gdal(file) as data,
        quiet,
        parsing(file.name, "a GIS file", *errors, cite=False),
    ):
        names = pyogrio.list_layers(data)[:, 0] if file.suffix in (".gpkg", ".kml", ".gdbtable") else [None]
        read = partial(pyogrio.read_dataframe, columns=columns, on_invalid="fix", datetime_as_string=True)
        # Left to itself, GDAL takes one page of an ArcGIS reply for an address, and tries to fetch the next.
        layers = {name or "": read(data, layer=name, FEATURE_SERVER_PAGING="NO") for name in names}
    if not layers:
        raise InputError(f"{file.name} is empty: it holds no layer.", "empty")
    if whole and isinstance(data, bytes) and "" in layers:
        check_pages([(file.name, paging_of_layer(data, len(layers[""])))], None)
    return layers


@contextmanager
def _for_gdal(file: File) -> Iterator[bytes | Path]:
    """The file's bytes, or a copy of all its parts: in the user's own path, pyogrio gives ! and ; a meaning."""
    if file.suffix not in (".shp", ".gdbtable"):
        yield file.read()
        return
    parts, shapefile = file.parts(), file.suffix == ".shp"
    if shapefile and ".shx" not in {part.suffix for part in parts}:
        raise missing_part(file.name, ".shx", "the index of its shapes")
    with TemporaryDirectory(suffix="" if shapefile else ".gdb") as folder:
        for part in parts:
            Path(folder, f"layer{part.suffix}" if shapefile else part.basename).write_bytes(part.read())
        yield Path(folder, "layer.shp" if shapefile else "")


def read_layer(path: PathLike, *, crs: Any = None, columns: Sequence[str] | None = None) -> "GeoDataFrame":
    """Read a GIS file in WGS84 degrees.

    Parameters
    ----------
    path : path
        GeoJSON, GeoPackage, a shapefile, FlatGeobuf, KML, KMZ or a File Geodatabase, or a zip or folder
        that holds one layer.
    crs : str, optional
        The projection, if the file states none or a wrong one.
    columns : list of str, optional
        The attributes to read; by default, all.

    Returns
    -------
    geopandas.GeoDataFrame

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "stop.geojson")
    ...     _ = path.write_text('{"type": "Point", "coordinates": [-87.6, 41.9]}')
    ...     read_layer(path).geometry[0]
    <POINT (-87.6 41.9)>
    """
    files = [file for file in find_files([path])[0] if file.named or file.suffix in (*LAYERS, *JSON)]
    layers = {
        f"{file.name} {name}".strip(): layer
        for file in files
        for name, layer in open_layers(file, columns).items()
        if "geometry" in layer and len(layer)
    }
    if len(layers) != 1:
        found = f"{len(layers)} map layers ({', '.join(layers)})" if layers else "no map layer"
        raise InputError(f"{path} holds {found}. Give a GIS file with one layer.", "unknown_format")
    (layer,) = layers.values()
    return in_degrees(layer, crs, str(path), "save the layer in WGS84")


def in_degrees(layer: "GeoDataFrame", crs: Any, name: str, remedy: str) -> "GeoDataFrame":
    """A layer in WGS84, from the projection that the user names or else from its own."""
    if crs is not None:
        layer = layer.set_crs(parse_crs(crs), allow_override=True)
    # A drawing's own grid is tied to no place, and is often a false label on degrees.
    stated = layer.crs is not None and (layer.crs.is_projected or layer.crs.is_geographic)
    layer = layer.to_crs(4326) if stated else layer.set_crs(4326, allow_override=True)
    if np.any(np.abs(layer.total_bounds) > (360, 90, 360, 90)):
        raise InputError(
            f"{name} is not in degrees of longitude and latitude, and does not state its true projection. "
            f"Keep the .prj file beside a shapefile, or {remedy}.",
            "unknown_crs",
        )
    return layer


def read_boundary(path: PathLike, *, crs: Any = None) -> "Geometry":
    """Read a study area: the union of a layer's polygons, in WGS84 degrees.

    Parameters
    ----------
    path : path
        What `read_layer` takes, or JSON with a list of [longitude, latitude] corners, bare or under names.
    crs : str, optional
        The projection, if the file states none or a wrong one.

    Returns
    -------
    shapely.Polygon or shapely.MultiPolygon

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "area.json")
    ...     _ = path.write_text('{"centre": [[10, 50], [11, 50], [11, 51]]}')
    ...     read_boundary(path).bounds
    (10.0, 50.0, 11.0, 51.0)
    """
    file = find_files([path])[0][0]
    shapes = _listed_polygons(file) if file.named and file.suffix == ".json" else []
    if not shapes:
        shapes = read_layer(path, crs=crs, columns=[]).geometry.dropna().to_numpy()
    area = enclosed_area(shapes)
    if area.is_empty:
        raise InputError(f"{path} holds no polygon or closed outline, so it cannot be a boundary.", "empty")
    return area


def enclosed_area(shapes: Any) -> "Geometry":
    """The union of the polygons among these shapes or, if there are none, what their lines enclose."""
    import shapely

    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapely.force_2d(shapes))))
    polygons = parts[shapely.get_dimensions(parts) == 2]
    return shapely.union_all(polygons) if len(polygons) else shapely.build_area(shapely.union_all(parts))


def _listed_polygons(file: File) -> Any:
    import shapely

    data = file.read()
    try:
        content = json.loads(data)
        rings = [
            np.array(r, np.float64) for r in (content.values() if isinstance(content, dict) else [content])
        ]
        return [shapely.Polygon(ring) for ring in rings if np.all(np.abs(ring) <= (180, 90))]
    except (ValueError, TypeError):  # not such a list, so it is left to the GIS reader
        return []
