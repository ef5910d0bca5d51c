"""From a source to its incidents.

Files become sheets, and sheets with the same columns become a layout (`gather`). Each layout has its columns
recognised once (`parts`). Spellings (`assembly`) and repeated rows (`repeats`) are settled for the whole source.
`partitions` takes the same steps for a source that is never in memory at once.
"""

import os
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastcrime.errors import InputError, Note
from fastcrime.io.assembly import Draft, assemble
from fastcrime.io.coverage import Coverage
from fastcrime.io.files.json_tables import unnested
from fastcrime.io.files.sheets import Sheet, frame_sheet
from fastcrime.io.files.sources import File, find_files
from fastcrime.io.gather import at_once, load, with_all_pages
from fastcrime.io.incidents import Incidents
from fastcrime.io.parts import ReadOptions, locate, recognise
from fastcrime.io.quality import PassedOver, Quality
from fastcrime.io.recognise.columns import Choices, listed
from fastcrime.io.recognise.times import hidden_hour_types
from fastcrime.io.repeats.cancellations import net_counts, offence_keys
from fastcrime.io.repeats.incident_numbers import read_numbers, with_superseded
from fastcrime.io.repeats.overlaps import find_overlaps
from fastcrime.io.saved import read_saved


def read_incidents(
    source: Any,
    *,
    columns: Choices | None = None,
    crs: Any = None,
    day_first: bool | None = None,
    time_zone: str | None = None,
    utc: bool | None = None,
    merge_overlaps: bool = False,
    allow_cut: bool = False,
) -> Incidents:
    """Read police exports as they were downloaded. No row is dropped or merged unless you ask.

    Parameters
    ----------
    source : path, list of paths or data frame
        Files (CSV and its relatives, workbooks, Parquet, JSON, GeoJSON, GeoPackage, shapefiles; packed
        or not), folders, zip archives or patterns; or a pandas, GeoPandas, Polars or Arrow table.
    columns : dict, optional
        The file's column for any of "time", "clock" (the time of day, if it stands apart), "time_end",
        "reported", "longitude", "latitude", "point", "type", "address", "premise", "count" and "incident".
        A list joins columns, such as year, month and day, or a date and its time of day. None says that
        there is no such column. The rest are recognised.
    crs : str, optional
        The projection of coordinates that are not degrees, such as "EPSG:26910".
    day_first : bool, optional
        Whether 03/04/2024 is the 3rd of April. Needed only if nothing in the source shows it.
    time_zone : str, optional
        The zone to convert UTC times to, such as "America/Chicago". By default, that of the coordinates.
    utc : bool, optional
        True converts the times from UTC, though they have no such mark. False keeps them as written, whatever
        their mark. Needed only if the hours of the incidents contradict the file.
    merge_overlaps : bool, default False
        Keep once the rows that several files have.
    allow_cut : bool, default False
        Read the whole rows of a file that is cut short, instead of refusing it.

    Returns
    -------
    Incidents

    Raises
    ------
    InputError
        If a file is broken or ambiguous. The message names the cause and the remedy.

    Examples
    --------
    >>> frame = pd.DataFrame(
    ...     {
    ...         "Date Occurred": ["25/04/2024", "03/05/2024"],
    ...         "Time": [906, 2315],
    ...         "Offence": ["Theft", "THEFT "],
    ...         "Position": ["(51.45, -2.59)", "(0, 0)"],
    ...     }
    ... )
    >>> read_incidents(frame).table
                     time  longitude  latitude   type
    0 2024-04-25 09:06:00      -2.59     51.45  THEFT
    1 2024-05-03 23:15:00        NaN       NaN  THEFT
    """
    if isinstance(source, Incidents):
        return source
    options = ReadOptions(columns or {}, crs, day_first, time_zone, allow_cut, utc)
    frames, files, passed = _inputs(source)
    if not frames and may_be_saved(files, options) and (saved := read_saved(files[0].path)) is not None:
        return saved
    sheets, unread = load(files, allow_cut)
    parts, passed = recognise(
        [*map(unnested, frames), *with_all_pages(sheets, allow_cut)], passed + unread, options
    )
    draft = assemble(*locate(parts, options), files, passed)
    del frames, sheets, parts  # The text is the larger part of the memory.
    incidents = check_rows(draft, merge_overlaps)
    if isinstance(source, pd.DataFrame):
        # A named index is a column now.
        incidents.table.index = source.index.set_names([None] * source.index.nlevels)
    return incidents


def may_be_saved(files: list[File], options: ReadOptions) -> bool:
    """Whether to try `read_saved` first."""
    return len(files) == 1 and files[0].suffix == ".parquet" and not options.choices


def _inputs(source: Any) -> tuple[list[Sheet], list[File], list[PassedOver]]:
    def is_frame(item: Any) -> bool:
        return hasattr(item, "__arrow_c_stream__") or hasattr(item, "collect")

    single = isinstance(source, str | bytes | os.PathLike) or is_frame(source) or hasattr(source, "read")
    items = [source] if single or not hasattr(source, "__iter__") else list(source)
    paths = [item for item in items if isinstance(item, str | os.PathLike)]
    frames = [item for item in items if is_frame(item)]
    if len(paths) + len(frames) < len(items) or isinstance(source, dict | pd.Series):
        raise InputError(
            f"The source must be paths or a data frame, not {type(source).__name__}.",
            "invalid_value",
            "source",
        )
    names = ["data frame"] if len(frames) == 1 else [f"data frame {i + 1}" for i in range(len(frames))]
    files, passed = find_files(paths) if paths or not frames else ([], [])
    return list(map(frame_sheet, frames, names)), files, passed


def check_rows(draft: Draft, merge_overlaps: bool, *, whole: bool = True) -> Incidents:
    """Look for overlapping files, cancelled offences, rows of one incident or record, and hidden hours.

    Rows that are not the `whole` source cannot show what a negative count cancels.
    """
    table, precision = draft.table, draft.precision
    again, quality = _with_overlaps(table, draft.quality, draft.shared, merge_overlaps)
    file = np.repeat(np.arange(len(quality.files), dtype=np.int32), [file.rows for file in quality.files])
    if quality.merged_rows:
        table, file = table.drop(index=again).reset_index(drop=True), np.delete(file, again)
    cancelled: list[Note] = []
    if whole and "count" in table and table["count"].min() < 0:
        net, *cancelled = net_counts(offence_keys(table), table.columns)
        table.loc[net.index, "count"] = net
    (quality, superseded), hidden, coverage = at_once(
        [
            partial(read_numbers, table, quality, file, draft.incident, precision == "month"),
            lambda: hidden_hour_types(table) if precision == "minute" and "type" in table else [],
            lambda: Coverage.of(table["time"].dropna(), whole_months=precision == "month"),
        ],
        "Checking rows",
    )
    if hidden:
        text = f"The time of day is hidden for {listed(hidden)}: every such row is at 00:00."
        notes = (*quality.notes, Note(text, "hidden_hour"))
        quality = replace(quality, hidden_hour_types=tuple(hidden), notes=notes)
    pa.default_memory_pool().release_unused()
    quality = replace(quality, notes=(*quality.notes, *cancelled))
    return with_superseded(Incidents(table, quality, precision, coverage), superseded)


def _with_overlaps(
    table: pd.DataFrame, quality: Quality, shared: list[str], merge: bool
) -> tuple[np.ndarray, Quality]:
    """The rows that an earlier file has too, and the account with them in it."""
    overlaps, rows = find_overlaps(table, quality.files, shared)
    if not overlaps:
        return rows, quality
    most = max(overlaps, key=lambda overlap: overlap.rows)
    note = Note(
        f"The files overlap: {len(rows):,} row(s) are also in an earlier file, {most.rows:,} of them in both "
        f"{most.earlier} and {most.later}. "
        + (
            "They were kept once."
            if merge
            else "Those without a number count twice, unless `merge_overlaps=True`."
        ),
        "overlap",
        "merge_overlaps",
    )
    merged = len(rows) if merge else 0
    return rows, replace(quality, overlaps=tuple(overlaps), merged_rows=merged, notes=(*quality.notes, note))
