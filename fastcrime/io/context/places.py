"""Catalogues of places: shops, schools, bars and the like, from a table or an OpenStreetMap extract."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fastcrime.errors import InputError, require
from fastcrime.io.context.credit import OPENSTREETMAP, has_osm_columns
from fastcrime.io.context.extracts import open_extract
from fastcrime.io.files.sources import File, PathLike, find_files, parsing
from fastcrime.io.recognise.columns import listed, matching
from fastcrime.io.tables import find_places, lacking_options, read_table
from fastcrime.io.values import TEXT

# The OpenStreetMap keys that say what a place is, the most informative first.
KEYS = ("amenity", "shop", "leisure", "tourism", "healthcare", "office", "craft")
_WANTED = [*KEYS, "addr:housenumber", "addr:street"]
_OSM_KEYS = f"amenity|shop|fclass|addr(housenumber|street)|({'|'.join(KEYS)})tag"

_CATEGORY = "category|placetype|typeofplace|placecategory|fclass|featureclass"
# In a table of OpenStreetMap objects these may only say "node" or "way".
_VAGUE_CATEGORY = (
    "(business|licen[cs]e|poi|main|primary)?(category|type|description)|kind|class|categoria|tipo"
)
_ADDRESS = "(street|full|site)?address|addrfull|endereco|direccion"
_NUMBER, _STREET = "(addr)?house(number|no)|streetnumber|number", "(addr)?street(name)?"
_TAGS = "(other|all)?tags"
_HSTORE_PAIR = re.compile(r'"([^"]{1,80})"=>"((?:[^"\\]|\\.){0,255})"')


@lacking_options("crs", "columns", "allow_cut")  # A command's --crs is that of the incidents.
def read_places(path: PathLike, *, crs: Any = None) -> pd.DataFrame:
    """Read a catalogue of places. Nothing is looked up online.

    Parameters
    ----------
    path : path
        A table or GIS file that `read_table` takes, with a column such as ``category``, ``fclass`` or
        ``amenity``; or an OpenStreetMap extract (.osm.pbf or .osm, with the ``osm`` extra).
    crs : str, optional
        The projection of coordinates that are not degrees.

    Returns
    -------
    pandas.DataFrame
        `longitude` and `latitude` (WGS84 degrees, NaN for a place with only an address), `category` (lower
        case, with underscores) and `address` (NaN if unknown). Rows that say neither what nor where are no
        places, and are left out. ``attrs["credit"]`` is set if the places have OpenStreetMap's keys or
        identifiers, and results that use them carry it.

    Examples
    --------
    >>> file = getfixture("tmp_path") / "places.csv"
    >>> _ = file.write_text("Type,Address,Lat,Lon\\nFast Food,12 Main St,41.9,-87.6\\n")
    >>> read_places(file)
       longitude  latitude   category     address
    0      -87.6      41.9  fast_food  12 Main St
    """
    files = find_files([path])[0]
    extracts = [file for file in files if file.suffix in (".pbf", ".osm")]
    table = pd.concat(map(_extract, extracts), ignore_index=True) if extracts else read_table(path)
    table = _with_tags(table)
    address = _address(table)
    try:
        longitude, latitude = find_places(table, crs=crs, source=str(path))
    except InputError as error:
        if address.isna().all() or error.code != "missing_column":
            raise
        longitude = latitude = np.full(len(table), np.nan)
    places = pd.DataFrame(
        {"longitude": longitude, "latitude": latitude, "category": _category(table, path), "address": address}
    )
    places = places[places["category"].notna() & (places["longitude"].notna() | address.notna())]
    if places.empty:
        raise InputError(f"{path} has no place with both a category and coordinates or an address.", "empty")
    if has_osm_columns(table) or matching(table, _OSM_KEYS):
        places.attrs["credit"] = OPENSTREETMAP
    return places.reset_index(drop=True)


def _first(table: pd.DataFrame, names: Iterable[str]) -> pd.Series:
    """For each row, as text, the first of these columns that is filled in."""
    found = pd.Series(index=table.index, dtype=TEXT)
    for name in names:
        found = found.fillna(table[name].convert_dtypes().astype(TEXT))
    return found


def _category(table: pd.DataFrame, path: PathLike) -> pd.Series:
    # shop=yes says only that it is a shop.
    keyed = {name: key for key in KEYS for name in matching(table, key + "(tag)?")}
    table = table.replace({name: {"yes": key, "no": None} for name, key in keyed.items()})
    stated, vague = matching(table, _CATEGORY), matching(table, _VAGUE_CATEGORY)
    if not (stated or keyed or vague):
        raise InputError(
            f"{path} does not say what kind of place each row is. Name that column category. "
            f"Its columns are {listed(table.columns)}.",
            "missing_column",
        )
    category = _first(table, [*stated, *keyed] or vague[:1]).str.lower().str.replace(";.*", "", regex=True)
    return category.str.strip().str.replace(r"[\s_-]+", "_", regex=True).replace("", None)


def _address(table: pd.DataFrame) -> pd.Series:
    number, street = _first(table, matching(table, _NUMBER)), _first(table, matching(table, _STREET))
    return _first(table, matching(table, _ADDRESS)).fillna(number + " " + street).fillna(street)


def _with_tags(table: pd.DataFrame) -> pd.DataFrame:
    """Give the tags that matter, which exports pack into one column, columns of their own."""
    rows = [_tags(text) for text in _first(table, matching(table, _TAGS))]
    tags = pd.DataFrame(rows, table.index, _WANTED).dropna(axis=1, how="all")
    return table.assign(
        **{key if ":" in key and key not in table else f"{key} tag": tags[key] for key in tags}
    )


def _tags(text: object) -> Mapping[str, Any]:
    if not isinstance(text, str):
        return {}
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        # GDAL's "key"=>"value" pairs. A shapefile cuts them at 254 characters, so the last may be broken.
        return dict(_HSTORE_PAIR.findall(text))


def _extract(file: File) -> pd.DataFrame:
    """The nodes and areas of an OpenStreetMap extract that are places."""
    osmium = require("osmium", extra="osm")
    rows = []
    with parsing(file.name, "an OpenStreetMap extract", RuntimeError):
        source = open_extract(osmium, file)
        objects = osmium.FileProcessor(source).with_areas(osmium.filter.KeyFilter(*KEYS))
        for found in objects.with_filter(osmium.filter.KeyFilter(*KEYS)):
            if found.is_node():
                corners = [found.location]
            elif found.is_area():
                corners = [node.location for ring in found.outer_rings() for node in list(ring)[1:]]
            else:
                continue
            if points := [(corner.lon, corner.lat) for corner in corners if corner.valid()]:
                rows.append((*np.mean(points, axis=0), *map(found.tags.get, _WANTED)))
    if not rows:
        raise InputError(f"{file.name} holds no place: nothing in it is tagged {', '.join(KEYS)}.", "empty")
    return pd.DataFrame(rows, columns=["longitude", "latitude", *_WANTED])
