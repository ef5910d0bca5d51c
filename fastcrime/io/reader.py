"""From a source to its incidents."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.csv

from fastcrime.io.incidents import Incidents
from fastcrime.io.quality import FileRead, Quality

_NAMES = {
    "Date": "time", "Month": "time", "Longitude": "longitude", "Latitude": "latitude",
    "Primary Type": "type", "Crime type": "type", "Block": "address", "Location Description": "premise",
}  # fmt: skip


def read_incidents(
    source: Any,
    *,
    columns: dict[str, str] | None = None,
    crs: str | None = None,
    day_first: bool | None = None,
    time_zone: str | None = None,
    merge_overlaps: bool = False,
    allow_cut: bool = False,
) -> Incidents:
    """Read data.police.uk or Chicago exports."""
    if isinstance(source, pd.DataFrame):
        return Incidents.from_table(source)
    given = [Path(p) for p in (source if isinstance(source, list | tuple) else [source])]
    paths = [p for g in given for p in (sorted(g.glob("*.csv*")) if g.is_dir() else [g])]
    options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    tables = [pyarrow.csv.read_csv(p, convert_options=options) for p in paths]
    frame = pyarrow.concat_tables(tables, promote_options="permissive").to_pandas(strings_to_categorical=True)
    uk = "Month" in frame
    frame = frame.rename(columns=_NAMES | ({"Location": "address"} if uk else {}))
    times = pd.to_datetime(frame["time"].cat.categories, format="%Y-%m" if uk else "%m/%d/%Y %I:%M:%S %p")
    frame["time"] = times[frame["time"].cat.codes]
    frame.loc[frame["latitude"] < 37, ["longitude", "latitude"]] = np.nan
    quality = Quality(
        sources=tuple(paths),
        files=tuple(FileRead(p.name, len(t)) for p, t in zip(paths, tables, strict=True)),
        area_columns=("LSOA name",) if uk else ("Beat", "District", "Ward", "Community Area"),
        restating_columns=() if uk else ("IUCR", "FBI Code", "Description"),
    )
    return Incidents.from_table(frame, precision="month" if uk else "minute", quality=quality)
