"""Named areas, such as beats or neighbourhoods, from a GIS file."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from fastcrime.errors import InputError
from fastcrime.io.files.layers import enclosed_area, in_degrees, read_layer
from fastcrime.io.files.sources import PathLike
from fastcrime.io.recognise.columns import listed, matches, patterns
from fastcrime.io.recognise.subjects import area_label
from fastcrime.io.values import name_key, value_keys

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

AreaSource: TypeAlias = "PathLike | GeoDataFrame"

UNNAMED = "(unnamed)"
_NAME = "(?!.*(file|user|layer|commander|officer|contact)).*(name|nom|nome|nombre|label|title)|.*nm"
_MEASURE = "(st)?(shape|geom|perim|length|acres|sq|pop|(land|water)?area(sq|km|m2|ha|ft|mi)).*|starea.*"
_NO_NAME = ".*(date|time|creat|edit|updat|phone|url|address|descript|colou?r|style).*"


def read_areas(path: AreaSource, *, area: str | None = None, crs: Any = None) -> "GeoDataFrame":
    """Read named polygons, in WGS84 degrees. Polygons that share a name are one area.

    Parameters
    ----------
    path : path or geopandas.GeoDataFrame
        What `read_layer` takes, or a layer. A closed outline counts as a polygon.
    area : str, optional
        The column of names. By default the one that tells the polygons apart and is called like a name or
        an area. Without any, they are numbered from 1.
    crs : str, optional
        The projection, if the file states none or a wrong one.

    Returns
    -------
    geopandas.GeoDataFrame
        A column of names, called as in the file, and `geometry`; in the order of the names.
        ``attrs["without_shape"]`` has the names of the features that are damaged, or are not areas.

    Examples
    --------
    >>> import geopandas, shapely
    >>> beats = geopandas.GeoDataFrame({"Beat": [10, 9, 10]}, geometry=shapely.box([0, 1, 2], 0, [1, 2, 3], 1))
    >>> read_areas(beats)["Beat"].tolist()
    ['9', '10']
    """
    import geopandas as gpd
    import shapely

    if isinstance(path, gpd.GeoDataFrame):
        source, layer = "The layer", in_degrees(path, crs, "The layer", "set its CRS")
    else:
        source, layer = str(path), read_layer(path, crs=crs)
    shapes = np.array([enclosed_area(shape) for shape in layer.geometry], object)
    if not (kept := ~shapely.is_empty(shapes)).any():
        raise InputError(f"{source} holds no polygon or closed outline, so it has no areas.", "empty")
    table = pd.DataFrame(layer.drop(columns=layer.geometry.name)).rename(columns=str)
    column = _name_column(table[kept]) if area is None else _column_called(area, table, source)
    names = pd.Series(kept.cumsum()).where(kept) if column is None else table[column]
    labels = names.astype(object).map(area_label, na_action="ignore").replace("", None).fillna(UNNAMED)
    labels = labels.groupby(value_keys(labels)).transform("first").to_numpy()
    order = in_natural_order(set(labels[kept]))
    merged = [shapely.union_all(shapes[kept & (labels == name)]) for name in order]
    areas = gpd.GeoDataFrame({column or "area": order}, geometry=merged, crs=4326)
    areas.attrs["without_shape"] = in_natural_order(set(labels[~kept]) - {*order, UNNAMED})
    return areas


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Sort names so that Beat 9 comes before Beat 10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name.casefold()), name))


def _column_called(wanted: str, table: pd.DataFrame, source: str) -> str:
    for name in table:
        if name_key(name) == name_key(wanted):
            return name
    has = f"Its columns are {listed(table.columns)}." if table.shape[1] else "It has no columns."
    raise InputError(
        f"`area={wanted!r}` is not a column of the polygons in {source}. {has}", "unknown_column"
    )


def _name_column(table: pd.DataFrame) -> str | None:
    """Of the columns that could hold names, one with a fitting name of its own, and then the finest."""
    words, standings = patterns("other"), {}
    for name in table:
        values = table[name].dropna().map(area_label)
        values = values[values != ""]
        numbers = pd.to_numeric(values, errors="coerce")
        measured = (numbers.dropna() % 1 != 0).any() and numbers.notna().all()
        if 2 * len(values) < len(table) or measured or matches(name, [_MEASURE, _NO_NAME, words["gis"]]):
            continue
        called = matches(name, [_NAME, words["area"]])
        # A few areas may come in several pieces, but a column that joins most polygons names something larger.
        apart = 2 * values.nunique() > len(values)
        if apart or (called and values.nunique() > 1):
            standings[name] = (
                apart and called,
                called,
                values.nunique(),
                matches(name, _NAME),
                numbers.isna().any(),
            )
    return max(standings, key=standings.__getitem__, default=None)
