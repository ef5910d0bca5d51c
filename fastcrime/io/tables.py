"""Tables other than incidents, such as places, weather and posts, read as tolerantly as incidents are."""

from typing import Any

import numpy as np
import pandas as pd

from fastcrime.errors import InputError
from fastcrime.io.files.sheets import GEOMETRY, frame_sheet
from fastcrime.io.files.sources import PathLike, find_files
from fastcrime.io.gather import load, stack
from fastcrime.io.recognise.columns import Columns
from fastcrime.io.recognise.coordinates import Coordinates, find_place_columns, read_coordinates
from fastcrime.io.recognise.date_order import settle_order
from fastcrime.io.recognise.time_columns import DateColumn, find_time_columns
from fastcrime.io.recognise.times import local_times
from fastcrime.io.recognise.zones import check_zone
from fastcrime.io.values import name_key, typed


def read_table(path: PathLike, *, allow_cut: bool = False) -> pd.DataFrame:
    """Read a table in any format that `read_incidents` takes, without giving its columns a meaning.

    Parameters
    ----------
    path : path
        A file, or a folder, archive or pattern whose tables are put one below another.
    allow_cut : bool, default False
        Read the whole rows of a file that is cut short.

    Returns
    -------
    pandas.DataFrame
        Columns of numbers are numeric; all others, dates too, are trimmed text (nested JSON as JSON text).
        A GIS layer's points, or a point on each shape, are in `longitude` and `latitude`, in degrees.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "rain.csv")
    ...     _ = path.write_text("Rain at the airport\\n\\nDate;mm\\n2024-03-09;1,5\\n")
    ...     read_table(path)
             Date   mm
    0  2024-03-09  1.5
    """
    tables = []
    for sheet in load(find_files([path])[0], allow_cut)[0]:
        table = sheet.table
        if GEOMETRY[0] in table.column_names:
            places = read_coordinates(
                Columns(table, {}), list(GEOMETRY), crs=None, stated_crs=sheet.crs, source=sheet.name
            )
            replaced = [name for name in table.column_names if name_key(name) in ("longitude", "latitude")]
            table = table.drop_columns([*GEOMETRY, *replaced])
            table = table.append_column("longitude", [places.longitude]).append_column(
                "latitude", [places.latitude]
            )
        tables.append(table)
    if not sum(map(len, tables)):
        raise InputError(f"{path} is empty: it has no rows below line 1, or is not a table.")
    table = stack(tables)
    frame = pd.DataFrame({name: typed(table[name]) for name in table.column_names})
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), "str"))


def find_places(frame: Any, *, crs: Any = None, source: str = "The table") -> tuple[np.ndarray, np.ndarray]:
    """Find the coordinates in a frame.

    Parameters
    ----------
    frame : data frame
    crs : str, optional
        The projection of coordinates that are not degrees.
    source : str
        What to call the frame in an error.

    Returns
    -------
    longitude, latitude : ndarray of shape (n,)
        WGS84 degrees; NaN where a row has no place. A frame without coordinates raises InputError.

    Examples
    --------
    >>> find_places(pd.DataFrame({"where": ["POINT (-87.6 41.9)", None]}))
    (array([-87.6,   nan]), array([41.9,  nan]))
    """
    _, places, found = _places(frame, crs, source)
    if not found:
        raise InputError(f"{source} has no coordinates. Name two columns longitude and latitude.")
    return places.longitude, places.latitude


def find_times(
    frame: Any,
    *,
    day_first: bool | None = None,
    time_zone: str | None = None,
    crs: Any = None,
    source: str = "The table",
) -> pd.Series:
    """Find the dates or times in a frame.

    Parameters
    ----------
    frame : data frame
    day_first, time_zone, crs : optional
        As for `read_incidents`.
    source : str
        What to call the frame in an error.

    Returns
    -------
    pandas.Series of datetime64
        Local wall-clock times; NaT where a row has none. A frame without dates raises InputError.

    Examples
    --------
    >>> find_times(pd.DataFrame({"DATE": ["1/2/2015", "1/13/2015"]})).dt.day.tolist()
    [2, 13]
    """
    if time_zone is not None:
        check_zone(time_zone)
    columns, places, _ = _places(frame, crs, source)
    where = find_time_columns(columns, source)
    if not where.date:
        raise InputError(f"{source} has no dates. Name a column date, and write them such as 2024-03-09.")
    dates = DateColumn.read(columns, where, source)
    times = local_times(dates, settle_order([dates], day_first)[0], places, time_zone)
    return pd.Series(times.time.astype("datetime64[us]"), getattr(frame, "index", None), name="time")


def _places(frame: Any, crs: Any, source: str) -> tuple[Columns, Coordinates, bool]:
    sheet = frame_sheet(frame, source)
    columns = Columns(sheet.table, {})
    names = find_place_columns(columns)
    return (
        columns,
        read_coordinates(columns, names, crs=crs, stated_crs=sheet.crs, source=source),
        bool(names),
    )
