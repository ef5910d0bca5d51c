"""The one kind of table that every format and frame becomes: named Arrow columns of text or numbers."""

import datetime as dt
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastcrime.errors import Note
from fastcrime.io.files.header import check_width, tidy
from fastcrime.io.files.pages import Paging
from fastcrime.io.files.sources import File
from fastcrime.io.values import CODED

GEOMETRY = ("geometry x", "geometry y")


@dataclass(frozen=True)
class Sheet:
    """One table of a source. The points of a GIS layer are in the columns `GEOMETRY`, in `crs`."""

    name: str
    table: pa.Table
    notes: tuple[Note, ...] = ()
    crs: Any = None
    file: File | None = None
    paging: Paging | None = None  # of a file in a format that a portal's API replies in


def arrow_sheet(name: str, table: pa.Table, notes: Sequence[Note] = (), crs: Any = None) -> Sheet:
    """An Arrow table of any types as a sheet."""
    check_width(table.num_columns, name)
    table = tidy(pa.table([_plain(column) for column in table.columns], table.column_names))
    return Sheet(name, table, tuple(notes), crs)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if kind in (pa.string(), CODED) or pa.types.is_integer(kind):
        return column
    if pa.types.is_dictionary(kind):
        textual = kind.value_type in (pa.string(), pa.large_string(), pa.string_view())
        return column.cast(CODED) if textual else _plain(column.cast(kind.value_type))
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        column = column.cast(pa.float64())
        return pc.if_else(blank, None, column) if pc.any(blank := pc.is_nan(column)).as_py() else column
    if pa.types.is_nested(kind) or pa.types.is_duration(kind) or "binary" in str(kind):
        return pa.chunked_array([from_cells(column.to_pylist())])
    return column.cast(pa.string())


def from_cells(cells: Sequence[Any]) -> pa.Array:
    """A column from Python values of any mix of types."""
    if all(type(cell) is float or cell is None or cell == "" for cell in cells):
        return pa.array([None if cell == "" else cell for cell in cells], pa.float64())
    return pa.array(map(cell_text, cells), pa.string(), size=len(cells))


def cell_text(cell: Any) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, bool | dict | list):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, dt.datetime | dt.time) and cell.microsecond >= 999_000:
        # A workbook holds times as fractions of a day, so 09:06 can come back as 09:05:59.999.
        moment = cell if isinstance(cell, dt.datetime) else dt.datetime.combine(dt.date.min, cell)
        moment += dt.timedelta(milliseconds=1)
        return str(moment if isinstance(cell, dt.datetime) else moment.time())
    if isinstance(cell, dt.timedelta):
        return str(dt.timedelta(seconds=round(cell.total_seconds())))
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def frame_sheet(frame: Any, name: str = "data frame") -> Sheet:
    """A pandas, GeoPandas, Polars or Arrow table as a sheet."""
    if not isinstance(frame, pd.DataFrame):
        return arrow_sheet(name, pa.table(frame.collect() if hasattr(frame, "collect") else frame))
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.reset_index(allow_duplicates=True)
    shapes = frame.geometry if getattr(frame, "active_geometry_name", None) else None
    kept = [(str(key), values) for key, values in frame.items() if shapes is None or key != shapes.name]
    names, columns = [key for key, _ in kept], [_from_series(values) for _, values in kept]
    if shapes is None:
        return arrow_sheet(name, pa.table(columns, names))
    import shapely

    points = shapes.to_numpy()
    outlined = shapely.get_type_id(points) > 0
    points = np.where(outlined, shapely.point_on_surface(np.where(outlined, points, None)), points)
    xy = shapely.bounds(points)[:, :2]
    xy[~np.all(np.abs(xy) < 1e30, axis=1)] = np.nan
    table = pa.table([*columns, *xy.T], [*names, *GEOMETRY])
    note = Note(f"{name}: a point on each line or polygon stands for it.", "shapes_as_points")
    return arrow_sheet(name, table, [note] if outlined.any() else [], shapes.crs)


def _from_series(values: pd.Series) -> pa.Array:
    if not isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype) and values.dtype != object:
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, TypeError):  # categories of mixed types, and the like
            pass
    return from_cells(values.astype(object).where(values.notna(), None).tolist())
