"""Incidents as a Parquet file that reads back the same."""

import json
from dataclasses import asdict, replace
from functools import partial
from itertools import starmap, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastcrime.errors import Note
from fastcrime.io.coverage import Coverage
from fastcrime.io.files.sources import PathLike
from fastcrime.io.files.writing import replace_whole
from fastcrime.io.incidents import Incidents
from fastcrime.io.quality import FileRead, Overlap, PassedOver, Placeholder, Quality
from fastcrime.io.repeats.incident_numbers import read_numbers, with_superseded
from fastcrime.io.values import TEXT

_KEY = b"fastcrime.incidents.1"
_RECORDS = {"passed_over": PassedOver, "placeholders": Placeholder, "overlaps": Overlap}
# Files of the first release hold notes without codes. Jobs act on these two.
_CODES_BY_WORDING = {" is cut short: ": "cut_short", "These incidents are synthetic": "synthetic"}


def write_incidents(incidents: Incidents, path: PathLike) -> None:
    """Save incidents as Parquet, with their precision, coverage and account of the source.

    Parameters
    ----------
    incidents : Incidents
    path : path
        Any Parquet reader opens the file; `read_incidents` gives the same incidents back. An earlier file
        is replaced whole or not at all.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from fastcrime import read_incidents
    >>> incidents = read_incidents(pd.DataFrame({"Month": ["2024-01"], "Crime type": ["Theft"]}))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_incidents(incidents, pathlib.Path(folder, "incidents.parquet"))
    ...     read_incidents(folder).precision
    'month'
    """
    replace_whole(path, partial(write_parquet, incidents))


def write_parquet(incidents: Incidents, path: Path) -> None:
    import pyarrow.parquet as pq

    table = pa.Table.from_pandas(incidents.table, preserve_index=False)
    quality = {k: v for k, v in asdict(incidents.quality).items() if k not in ("sources", "files")}
    account = {
        "shape": [len(table), table.column_names],
        "precision": incidents.precision,
        "coverage": vars(incidents.coverage),
        "quality": quality,
        "note_codes": [vars(note) if isinstance(note, Note) else None for note in incidents.quality.notes],
    }
    metadata = table.schema.metadata | {_KEY: json.dumps(account, default=str)}
    pq.write_table(table.replace_schema_metadata(metadata), path, compression="zstd")


def read_saved(path: Path) -> Incidents | None:
    """The incidents that `write_incidents` put in this file, or None if it is any other file."""
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            account = json.loads((file.schema_arrow.metadata or {}).get(_KEY, "{}"))
            # Other programs keep the metadata when they drop rows or columns.
            if account.get("shape") != [file.metadata.num_rows, file.schema_arrow.names]:
                return None
            table = file.read().to_pandas(types_mapper={pa.string(): TEXT, pa.large_string(): TEXT}.get)
    except (pa.ArrowException, OSError):  # the general reader names the fault
        return None
    saved: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in account["quality"].items()}
    saved |= {key: tuple(record(**entry) for entry in saved[key]) for key, record in _RECORDS.items()}
    saved["columns"] = {role: tuple(names) for role, names in saved["columns"].items()}
    saved["notes"] = tuple(starmap(_note, zip_longest(saved["notes"], account.get("note_codes", ()))))
    quality = Quality(**saved, sources=(path,), files=(FileRead(path.name, len(table)),))
    months, *days = account["coverage"].values()
    coverage = Coverage(tuple(pd.PeriodIndex(months, freq="M")), *(day and pd.Timestamp(day) for day in days))
    incidents = Incidents(table, quality, account["precision"], coverage)
    if "agency_column" in saved:
        return incidents
    # Release 0.1.0 did not look for agencies or for copies of a record.
    found, copies = read_numbers(
        table, quality, np.zeros(len(table), np.intp), None, incidents.precision == "month"
    )
    return with_superseded(replace(incidents, quality=replace(found, notes=quality.notes)), copies)


def _note(text: str, fields: dict[str, Any] | None) -> Note:
    if fields:
        return Note(text, **fields)
    return Note(text, next((code for words, code in _CODES_BY_WORDING.items() if words in text), "uncoded"))
