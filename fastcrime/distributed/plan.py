"""What is decided once for a whole source, and the reading of one table by those decisions.

The reader's own steps run on a sample of every file. That fixes which files count, their columns, the order
of day and month, and the time zone. The reader also makes small judgements from the rows at hand, such as
whether 9 in a clock column is 09:00 or 00:09, or whether the axes are swapped. So that a short or odd file
is judged as the source is, rows from all files like it are put below it while its times and places are read.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastcrime.errors import InputError
from fastcrime.io.files.sources import File
from fastcrime.io.gather import column_keys, load, stack
from fastcrime.io.recognise.columns import Choices, Columns
from fastcrime.io.recognise.coordinates import read_coordinates
from fastcrime.io.recognise.roles import joined, read_counts
from fastcrime.io.recognise.time_columns import DateColumn, TimeColumns
from fastcrime.io.recognise.times import local_times
from fastcrime.io.values import labels, numbers, value_keys


@dataclass(frozen=True)
class LayoutPlan:
    """How to read the tables that have one set of columns.

    Attributes
    ----------
    company : pyarrow.Table
        Rows from all those tables.
    labelled : mapping
        For each column of the result other than time, place and count, the columns that it is made from.
    """

    company: pa.Table
    choices: Choices
    when: TimeColumns
    where: list[str]
    count: str | None
    labelled: Mapping[str, list[str]]
    time_zone: str | None


@dataclass(frozen=True)
class Plan:
    """How to read every table of a source.

    Attributes
    ----------
    dtypes : mapping
        The columns of the result, in order.
    spellings : mapping
        By column, the spelling to keep of each value that has several.
    """

    layouts: list[LayoutPlan]
    dtypes: Mapping[str, str]
    spellings: Mapping[str, Mapping[str, str]]
    crs: Any
    day_first: bool
    allow_cut: bool

    def read(self, file: File, name: str, layout_number: int, start: int, stop: int) -> pd.DataFrame:
        """Read the table `name` of a file, which is rows `start` to `stop` of the source."""
        sheet = next((sheet for sheet in load([file], self.allow_cut)[0] if sheet.name == name), None)
        if sheet is None or len(sheet.table) != stop - start:
            raise InputError(f"{name} has changed since it was first read. Call read_incidents again.")
        layout, rows = self.layouts[layout_number], stop - start
        names = dict(zip(column_keys(layout.company.column_names), layout.company.column_names, strict=True))
        table = sheet.table.rename_columns([names[key] for key in column_keys(sheet.table.column_names)])
        columns = Columns(stack([table, layout.company]), layout.choices)
        places = read_coordinates(columns, layout.where, crs=self.crs, stated_crs=sheet.crs, source=name)
        dates = DateColumn.read(columns, layout.when, name)
        data: dict[str, Any] = {
            "time": local_times(dates, self.day_first, places, layout.time_zone).time.astype(
                "datetime64[us]"
            ),
            "longitude": places.longitude,
            "latitude": places.latitude,
        }
        if "count" in self.dtypes:
            data["count"] = (
                read_counts(columns, layout.count, name) if layout.count else np.ones(rows, np.int64)
            )
        data = {column: values[:rows] for column, values in data.items()}
        blank = pa.chunked_array([pa.nulls(rows, pa.string())])
        for column in self.dtypes.keys() - data.keys():
            made_from = layout.labelled.get(column)
            data[column] = self._converted(
                column, joined(columns.table, made_from) if made_from else blank, rows
            )
        return pd.DataFrame({c: data[c] for c in self.dtypes}, pd.RangeIndex(start, stop), copy=False)

    def _converted(self, name: str, column: pa.ChunkedArray, rows: int) -> Any:
        dtype = self.dtypes[name]
        if dtype == "str":
            return pd.array(column[:rows].cast(pa.large_string()), dtype="str")
        if dtype != "category":
            exact = dtype == "int64" and pa.types.is_integer(column.type)
            return column[:rows].to_numpy().astype(dtype) if exact else numbers(column)[:rows].astype(dtype)
        values, kept = labels(column[:rows]), self.spellings.get(name, {})
        if kept:
            words = list(map(kept.get, value_keys(values.categories), values.categories))
            values = values.rename_categories(pd.Index(words, dtype="str"))
            values = values.reorder_categories(values.categories.sort_values())
        return values
