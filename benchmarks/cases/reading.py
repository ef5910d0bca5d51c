"""Reading Chicago's four files to typed times and coordinates, with every column kept."""

import gzip
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import inputs
from benchmarks.case import Case, Rival

_FORMAT = "%m/%d/%Y %I:%M:%S %p"


def chicago_files(rows: int | None) -> list[Path]:
    """The real files, or else so many rows written in Chicago's layout."""
    if rows is None and not inputs.is_synthetic():
        return sorted((inputs.DATA / "chicago" / "crimes").iterdir())
    path = inputs.CACHE / f"export-{'synthetic' if inputs.is_synthetic() else 'chicago'}-{rows}.csv.gz"
    if not path.exists():
        table = inputs.chicago(rows).drop(columns=["x", "y", "day"])
        names = {"time": "Date", "type": "Primary Type", "longitude": "Longitude", "latitude": "Latitude"}
        text = table.rename(columns=names).assign(IUCR="0820").to_csv(index=False, date_format=_FORMAT)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(text.encode(), 6))
    return [path]


def read(paths: list[Path]) -> tuple[Any, Any]:
    from fastcrime import read_incidents

    table = read_incidents(paths).table
    return table["time"], table["latitude"]


def with_pandas(paths: list[Path]) -> tuple[Any, Any]:
    table = pd.concat([pd.read_csv(path) for path in paths], ignore_index=True)
    return pd.to_datetime(table["Date"], format=_FORMAT), table["Latitude"]


def with_polars(paths: list[Path]) -> tuple[Any, Any]:
    import polars as pl

    codes = {"IUCR": pl.String, "FBI Code": pl.String}
    tables = [pl.read_csv(path, schema_overrides=codes) for path in paths]
    table = pl.concat(tables, how="vertical_relaxed")
    return table["Date"].str.to_datetime(_FORMAT), table["Latitude"].cast(pl.Float64)


def agree(ours: tuple[Any, Any], theirs: tuple[Any, Any]) -> None:
    np.testing.assert_array_equal(np.asarray(ours[0]), np.asarray(theirs[0]))
    # The rivals keep Chicago's false point, far south of the city.
    latitude, their_latitude = np.asarray(ours[1]), np.asarray(theirs[1])
    false = np.abs(their_latitude - 36.6194) < 1e-3
    np.testing.assert_allclose(latitude, np.where(false, np.nan, their_latitude), rtol=1e-12)


CASES = [
    Case(
        "Read, Chicago's four files",
        chicago_files,
        read,
        agree,
        (Rival("pandas", with_pandas, 2), Rival("Polars", with_polars)),
        twinned=False,
    )
]
