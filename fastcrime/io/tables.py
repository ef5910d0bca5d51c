"""Tables other than incidents, such as places, weather and posts, read as tolerantly as incidents are."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastcrime.errors import InputError
from fastcrime.io.files.json_tables import unnested
from fastcrime.io.files.sheets import GEOMETRY, Sheet, frame_sheet
from fastcrime.io.files.sources import PathLike, find_files
from fastcrime.io.gather import load, stack, with_all_pages
from fastcrime.io.recognise.columns import Columns, matching
from fastcrime.io.recognise.coordinates import Coordinates, find_place_columns, read_coordinates
from fastcrime.io.recognise.date_order import settle_order
from fastcrime.io.recognise.time_columns import DateColumn, find_time_columns
from fastcrime.io.recognise.times import local_times
from fastcrime.io.recognise.zones import Zone, check_zone
from fastcrime.io.values import TEXT, typed
from fastcrime.messages.notes import PARAMETER

_INSTEAD = {
    "crs": "Save the coordinates as degrees of longitude and latitude, or in a GIS file that states their projection.",
    "columns": "Name the columns date, longitude and latitude, where it has such, and remove others like them.",
    "allow_cut": "",
}


@contextmanager
def lacking_options(*parameters: str) -> Iterator[None]:
    """In an error, replace the advice to use these options, which only incidents have, by a change to the file."""
    try:
        yield
    except InputError as error:
        if not any(found[1] in parameters for found in PARAMETER.finditer(str(error))):
            raise
        kept, instead = list[str](), ""
        for clause in re.split(r"(?<=\.) (?=[A-Z`])|(?=[,;] or [^.;]*`)", str(error)):
            named = [found[1] for found in PARAMETER.finditer(clause) if found[1] in parameters]
            if not named or not kept:
                kept.append(clause if clause.endswith(".") else f"{clause}.")
            elif clause[0] not in ",;":  # which only adds another way
                instead = instead or _INSTEAD[named[0]]
        raise InputError(" ".join([*kept, instead]).strip(), error.code) from None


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
    sheets = load(find_files([path])[0], allow_cut, unnest=False)[0]
    tables = [_with_degrees(sheet) for sheet in with_all_pages(sheets, allow_cut)]
    if not sum(map(len, tables)):
        raise InputError(f"{path} is empty: it has no rows below line 1, or is not a table.", "empty")
    table = stack(tables)
    frame = pd.DataFrame({name: typed(table[name]) for name in table.column_names})
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), TEXT))


@lacking_options("columns")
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
    _, names, places = _coordinates(unnested(frame_sheet(frame, source)), crs)
    if not names:
        text = f"{source} has no coordinates. Name two columns longitude and latitude."
        raise InputError(text, "missing_column")
    return places.longitude, places.latitude


@lacking_options("columns", "utc")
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
    columns, _, places = _coordinates(unnested(frame_sheet(frame, source)), crs)
    where = find_time_columns(columns, source)
    if not where.date:
        text = f"{source} has no dates. Name a column date, and write them such as 2024-03-09."
        raise InputError(text, "missing_column")
    dates = DateColumn.read(columns, where, source)
    times = local_times(dates, settle_order([dates], day_first)[0], Zone(places, time_zone))
    return pd.Series(times.time.astype("datetime64[us]"), getattr(frame, "index", None), name="time")


def _coordinates(sheet: Sheet, crs: Any, names: Sequence[str] = ()) -> tuple[Columns, list[str], Coordinates]:
    columns = Columns(sheet.table, {})
    names = list(names) or find_place_columns(columns)
    return columns, names, read_coordinates(columns, names, crs=crs, stated_crs=sheet.crs, source=sheet.name)


def _with_degrees(sheet: Sheet) -> pa.Table:
    """The table, with a layer's points as longitude and latitude."""
    if GEOMETRY[0] not in sheet.table.column_names:
        return sheet.table
    *_, places = _coordinates(sheet, None, GEOMETRY)
    table = sheet.table.drop_columns([*GEOMETRY, *matching(sheet.table.column_names, "longitude|latitude")])
    return table.append_column("longitude", [places.longitude]).append_column("latitude", [places.latitude])
