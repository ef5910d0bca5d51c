"""Street lines from GIS files, OpenStreetMap extracts, GraphML, OSMnx graphs and OSMnx's downloads."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcrime.errors import InputError, Note, require
from fastcrime.io.context.credit import OPENSTREETMAP, has_osm_columns
from fastcrime.io.context.extracts import open_extract
from fastcrime.io.context.overpass import checked_replies
from fastcrime.io.files.layers import in_degrees, open_layers, parse_crs
from fastcrime.io.files.sources import JSON, LAYERS, File, find_files, parsing
from fastcrime.io.values import TEXT

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from shapely import Geometry

_MAIN_ROADS = ("primary", "secondary", "tertiary", "trunk")
STREET_CLASSES = (
    *_MAIN_ROADS,
    *(f"{road}_link" for road in _MAIN_ROADS),
    "unclassified",  # an ordinary minor road, not one whose class is unknown
    "residential",
    "living_street",
    "pedestrian",
)
_OTHER_CLASSES = ("motorway", "service", "footway", "path", "cycleway", "track")
# A column with none of these holds a city's own classes, whatever it is called.
_OSM_CLASSES = {*STREET_CLASSES, *_OTHER_CLASSES}
# Columns in lower case without separators, the likeliest first. A shapefile cuts their names at ten characters.
_FULL_NAMES = (
    *("name", "fullname", "fullstreetname", "fullstreet", "fullstname", "stfull", "lstfull", "stnamefull"),
    *("linearnamefull", "lfname", "stlabel", "stnamelabel", "ordstname", "name1", "hblock"),
)
_BARE_NAMES = ("street", "streetname", "streetnam", "stname", "strname", "roadname", "rdname")
_BEFORE_NAME = ("predir", "stpredir", "predirection", "prefix", "tdir")
_AFTER_NAME = ("streettype", "streettyp", "sttype", "stpostyp", "posttype", "suftype", "stsfx", "suffix")
_LEVEL_TAGS = ("bridge", "tunnel", "layer")
_TAGS = ("name", "highway", *_LEVEL_TAGS)
_STREET_LAYERS = ("edges", "streets", "roads", "lines")


@dataclass(frozen=True, eq=False)
class StreetLines:
    """Streets as their source draws them, not yet split at junctions.

    Attributes
    ----------
    lines : ndarray of shapely lines
        In WGS84 degrees.
    names : ndarray of str
        Empty where a line has no name.
    levels : ndarray of int
        Equal for lines on one level, going by their bridge, tunnel and layer tags.
    nodes : ndarray of int, or None
        A number for each vertex of each line in turn, if the source says which vertices are one node.
    notes : tuple of Note
        What was left out.
    credit : str or None
        OpenStreetMap's, if the source is an extract or has its identifiers or classes.
    """

    lines: NDArray[np.object_]
    names: NDArray[np.object_]
    levels: NDArray[np.intp]
    nodes: NDArray[np.intp] | None
    notes: tuple[Note, ...]
    credit: str | None = None


def read_streets(
    source: Any, *, classes: Collection[str] | None = STREET_CLASSES, crs: Any = None
) -> StreetLines:
    """Read streets. This never uses the network.

    Parameters
    ----------
    source : path, geopandas.GeoDataFrame or OSMnx graph
        A path names a shapefile, GeoPackage, GeoJSON, .osm, .osm.pbf or GraphML file, packed or not.
    classes : collection of str, or None
        The OpenStreetMap classes to keep, where the source has them. None keeps all.
    crs : str, optional
        The projection, if the source states none or a wrong one.

    Examples
    --------
    >>> import geopandas, shapely
    >>> line = shapely.LineString([(10, 50), (10.001, 50)])
    >>> layer = geopandas.GeoDataFrame({"highway": ["primary", "footway"]}, geometry=[line, line], crs=4326)
    >>> len(read_streets(layer).lines)
    1
    """
    if isinstance(source, str | os.PathLike):
        name, layer = os.fspath(source), _read_file(source)
    elif hasattr(source, "edges"):
        name, layer = "The street graph", _layer_of_graph(source, "The street graph")
    elif isinstance(source, pd.DataFrame) and hasattr(source, "crs"):
        name, layer = "The street layer", source
    else:
        raise InputError(
            f"`streets` is a path, a GeoDataFrame or an OSMnx graph, not {type(source).__name__}."
        )
    n_shapes, layer = len(layer), layer[_is_line(layer)]
    if layer.empty:
        raise _no_lines(name)
    tags = _tags(layer)
    classed = tags["highway"].str.lower().isin(_OSM_CLASSES).any()
    credit = OPENSTREETMAP if classed or "_nodes" in layer or has_osm_columns(layer) else None
    kept, notes = _of_classes(tags["highway"], classes, name)
    if damaged := n_shapes - len(layer):
        text = f"Shapes that are damaged or are not lines are left out of the streets: {damaged:,}."
        notes += (Note(text, "not_lines"),)
    layer, tags = layer[kept], tags[kept]
    level = tags[list(_LEVEL_TAGS)].apply(lambda tag: tag.str.lower())
    level = level.replace(["no", "f", "false", "0", "0.0"], "")
    levels = pd.factorize(level["bridge"] + "/" + level["tunnel"] + "/" + level["layer"])[0]
    nodes = pd.factorize(np.concatenate(layer["_nodes"].to_list()))[0] if "_nodes" in layer else None
    lines = in_degrees(layer, crs, name, "name it with `crs`, such as EPSG:26910").geometry.force_2d()
    return StreetLines(lines.to_numpy(), tags["name"].to_numpy(object), levels, nodes, notes, credit)


def download_streets(
    area: "str | Geometry", *, classes: Collection[str] | None = STREET_CLASSES
) -> StreetLines:
    """Fetch streets from OpenStreetMap through OSMnx, whose `settings` name the servers and the cache.

    Parameters
    ----------
    area : str or shapely polygon
        The name of a place, or its outline in WGS84 degrees. It is sent to the servers.
    classes : collection of str, or None
        The OpenStreetMap classes to keep. None keeps all.

    Examples
    --------
    >>> streets = download_streets("Sé, São Paulo, Brazil")  # doctest: +SKIP
    """
    osmnx = require("osmnx", extra="osm")
    wanted = "" if classes is None else f'~"^({"|".join(_class_keys(classes))})$"'
    query = f'["highway"{wanted}]["area"!~"yes"]'
    fetch = osmnx.graph_from_place if isinstance(area, str) else osmnx.graph_from_polygon
    try:
        with checked_replies(osmnx.settings):
            graph = fetch(area, custom_filter=query, retain_all=True, truncate_by_edge=True)
    except InputError:
        raise
    except (OSError, TypeError, ValueError) as error:  # TypeError: the place is a point, not an area
        what = repr(area) if isinstance(area, str) else "the boundary"
        raise InputError(
            f"OpenStreetMap gave no streets for {what}: {str(error)[:300].rstrip('.')}. "
            "Check the place and the connection, or give `streets` a file.",
            "not_found",
        ) from None
    return read_streets(graph, classes=classes)


def _no_lines(name: object) -> InputError:
    return InputError(f"{name} holds no street lines. Give `streets` a file of street centre lines.", "empty")


def _read_file(path: Any) -> "GeoDataFrame":
    found = find_files([path])[0]
    layers = {}
    for file in found:
        if file.suffix in (".osm", ".pbf", ".xml"):
            return _layer_of_extract(file)
        if file.suffix == ".graphml":
            return _layer_of_graph(_read_graphml(file), file.name)
        if file.named or file.suffix in (*LAYERS, *JSON):
            for name, layer in open_layers(file).items():
                if "geometry" in layer and _is_line(layer).any():
                    layers[file.name, name] = layer
    if not layers:
        raise _no_lines(path)
    likely = [key for key in layers if key[1].lower() in _STREET_LAYERS] or list(layers)
    if len(likely) > 1:
        names = ", ".join(" ".join(key).strip() for key in likely)
        text = f"{path} holds {len(likely)} layers of lines ({names}). Give `streets` only one."
        raise InputError(text, "unknown_format")
    return layers[likely[0]]


def _layer_of_extract(file: File) -> "GeoDataFrame":
    import geopandas
    import shapely

    osmium = require("osmium", extra="osm")
    data = open_extract(osmium, file)
    ways = osmium.FileProcessor(data, osmium.osm.NODE | osmium.osm.WAY).with_locations()
    ways.with_filter(osmium.filter.EntityFilter(osmium.osm.WAY))
    ways.with_filter(osmium.filter.KeyFilter("highway"))
    rows = []
    with parsing(file.name, "an OpenStreetMap file", RuntimeError, ValueError, osmium.InvalidLocationError):
        for way in ways:
            if way.tags.get("area") == "yes":
                continue
            tags = [way.tags.get(tag) for tag in _TAGS]
            # An extract may lack the nodes beyond its edge, so a way can come in several runs.
            runs: list[list[tuple[int, float, float]]] = [[]]
            for node in way.nodes:
                if node.location.valid():
                    runs[-1].append((node.ref, node.lon, node.lat))
                else:
                    runs.append([])
            for ids, *degrees in (zip(*run, strict=True) for run in runs if len(run) > 1):
                rows.append((*tags, np.array(ids), shapely.linestrings(*degrees)))
    return geopandas.GeoDataFrame(rows, columns=[*_TAGS, "_nodes", "geometry"], crs=4326)


def _read_graphml(file: File) -> Any:
    networkx = require("networkx", extra="osm")
    with parsing(file.name, "GraphML", ParseError, networkx.NetworkXError, KeyError, ValueError):
        return networkx.parse_graphml(file.read(), force_multigraph=True)


def _layer_of_graph(graph: Any, name: str) -> "GeoDataFrame":
    import geopandas
    import shapely

    number = {node: at for at, node in enumerate(graph)}
    rows, unused = [], len(number)
    try:
        places = np.array([(node["x"], node["y"]) for node in graph.nodes.values()], np.float64)
        for start, end, edge in graph.edges(data=True):
            ends = [number[start], number[end]]
            line = edge.get("geometry") or shapely.linestrings(places[ends])
            line = shapely.from_wkt(line) if isinstance(line, str) else line
            points = shapely.get_coordinates(line)
            if np.hypot(*(points[0] - places[ends[0]])) > np.hypot(*(points[0] - places[ends[1]])):
                ends.reverse()  # An undirected graph lists an edge from either end.
            nodes = np.arange(unused, unused + len(points))
            nodes[[0, -1]] = ends
            unused += len(points)
            rows.append((*map(edge.get, _TAGS), nodes, line))
    except (KeyError, ValueError, shapely.errors.ShapelyError):
        text = f"{name} needs x and y on every node and lines on its edges, as from OSMnx."
        raise InputError(text, "malformed") from None
    crs = graph.graph.get("crs")
    return geopandas.GeoDataFrame(rows, columns=[*_TAGS, "_nodes", "geometry"], crs=crs and parse_crs(crs))


def _is_line(layer: "GeoDataFrame") -> NDArray[np.bool_]:
    import shapely

    lines = layer.geom_type.isin(["LineString", "MultiLineString"]) & ~layer.is_empty
    return lines.to_numpy() & np.isfinite(shapely.length(layer.geometry.to_numpy()))


def _tags(layer: "GeoDataFrame") -> pd.DataFrame:
    """The attributes that matter, as text; empty where there is none."""
    columns = {re.sub(r"[\W_]", "", str(column).lower()): column for column in layer}

    def first(*spellings: str) -> pd.Series:
        """The first of these columns that is not blank throughout."""
        texts = (_as_text(layer[columns[name]]) for name in spellings if name in columns)
        return next((text for text in texts if (text != "").any()), pd.Series("", range(len(layer)), TEXT))

    name = first(*_FULL_NAMES)
    if (name == "").all():
        name = _joined(first(*_BEFORE_NAME), first(*_BARE_NAMES), first(*_AFTER_NAME))
    levels = {tag: first(tag) for tag in _LEVEL_TAGS}
    return pd.DataFrame({"name": name, "highway": first("highway", "fclass"), **levels})


def _as_text(column: pd.Series) -> pd.Series:
    text = column.astype(TEXT).fillna("").str.replace("[\\s\u00a0]+", " ", regex=True)
    text = text.str.strip().reset_index(drop=True)
    # OSMnx lists the tags of the ways that it has joined: "['Main Street', 'High Street']".
    listed = text.str.startswith("[")
    return text.mask(listed, text.str.strip("[]'\"").str.replace(r"['\"],? ['\"]", ";", regex=True))


def _joined(direction: pd.Series, name: pd.Series, kind: pd.Series) -> pd.Series:
    """N, CLARK and ST as N CLARK ST. A part that the name already has, or that is a number, is not added."""
    names = []
    for before, bare, after in zip(direction.tolist(), name.tolist(), kind.tolist(), strict=True):
        words = bare.lower().split()
        before, after = (
            part if part.isalpha() and part.lower() not in words else "" for part in (before, after)
        )
        names.append(f"{before} {bare} {after}".strip() if bare else "")
    return pd.Series(names, dtype=TEXT)


def _class_keys(classes: Iterable[str]) -> list[str]:
    keys = [re.sub(r"[\s-]+", "_", name.strip().lower()) for name in classes]
    if bad := [key for key in keys if not re.fullmatch(r"[a-z0-9_]+", key)]:
        raise InputError(f"`classes` {bad[0]!r} is not an OpenStreetMap class such as residential.")
    return keys


def _of_classes(
    highway: pd.Series, classes: Collection[str] | None, name: str
) -> tuple[NDArray[np.bool_], tuple[Note, ...]]:
    codes, values = pd.factorize(highway)
    parts = [set(value.lower().replace(" ", "_").split(";")) for value in values]
    if classes is None or not any(part & _OSM_CLASSES for part in parts):
        return np.ones(len(highway), bool), ()
    wanted = set(_class_keys([classes] if isinstance(classes, str) else classes))
    kept = np.array([bool(part & wanted) for part in parts])[codes]
    commonest = ", ".join(value or "no class" for value in highway[~kept].value_counts().index[:4])
    if not kept.any():
        text = f"{name} has no street of the classes asked for, but {commonest}. See `classes`."
        raise InputError(text, "no_rows")
    text = f"Lines of other classes ({commonest}) are left out: {(~kept).sum():,}. `classes=None` keeps them."
    return kept, () if kept.all() else (Note(text, "other_classes"),)
