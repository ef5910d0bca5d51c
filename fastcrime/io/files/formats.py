"""From a file of any format to its sheets."""

import datetime as dt
import io
import json
import re
import zipfile
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fastcrime.errors import InputError
from fastcrime.io.files.delimited import OPENS_JSON, as_utf8, in_blocks, read_irregular, read_regular
from fastcrime.io.files.header import HEAD_ROWS, check_width, data_rows, find_header
from fastcrime.io.files.layers import open_layers
from fastcrime.io.files.sheets import Sheet, arrow_sheet, cell_text, frame_sheet, from_cells
from fastcrime.io.files.sources import JSON, LAYERS, WORKBOOKS, File, check_size, cut_short

_TYPED_DATE = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}")


def read_sheets(file: File, *, allow_cut: bool = False) -> list[Sheet]:
    """The tables in a file: several for a workbook or GeoPackage, otherwise one."""
    sheets = []
    for sheet in _by_format(file, allow_cut):
        table, notes = data_rows(sheet.table, sheet.name)
        sheets.append(replace(sheet, table=table, notes=(*sheet.notes, *notes), file=file))
    return sheets


def _by_format(file: File, allow_cut: bool) -> list[Sheet]:
    if file.suffix in LAYERS:
        return _layers(file)
    if (start := file.start()).startswith(b"PAR1"):
        return [_parquet(file.read(), file.name)]
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(file.read(), file.name)
    if file.suffix == ".parquet" or file.suffix in WORKBOOKS[:3]:
        raise InputError(
            f"{file.name} is empty or is not the {file.suffix} file that it is named. Save it again."
        )
    if file.suffix not in JSON and (table := read_regular(file.blocks(), file.name)) is not None:
        return [arrow_sheet(file.name, table)]
    data, cut = file.read_lines(allow_cut)
    data, assumed = as_utf8(data, file.name)
    if OPENS_JSON.match(head := data[: 2**16].decode(errors="ignore")) or file.suffix in JSON:
        if re.search(r'"features"\s*:\s*\[', head):
            return _layers(file)
        table, notes = _json(data, file.name, allow_cut)
    elif (table := read_regular(in_blocks(data), file.name)) is not None:
        notes = []
    else:
        table, notes = read_irregular(data, file.name, allow_cut=allow_cut)
    return [arrow_sheet(file.name, table, [*assumed, *cut, *notes])]


def _layers(file: File) -> list[Sheet]:
    layers = open_layers(file)
    if file.suffix == ".shp":  # which has no blank number, so that an empty record is all zeros
        layer = layers[""]
        cells = layer.drop(columns="geometry")
        placed = layer.bounds["minx"].abs() < 1e30
        layers[""] = layer[placed | (cells.notna() & (cells != 0)).any(axis=1)]
    return [frame_sheet(layer, _part_name(file.name, name, len(layers))) for name, layer in layers.items()]


def _part_name(source: str, part: str, parts: int) -> str:
    return f"{source} [{part}]" if parts > 1 else source


def _parquet(data: bytes, source: str) -> Sheet:
    import pyarrow.parquet as pq

    try:
        parquet = pq.ParquetFile(pa.BufferReader(data))
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        check_size(source, sum(group.total_byte_size for group in groups), len(data))
        metadata = parquet.schema_arrow.metadata or {}
        if b"geo" in metadata:
            import geopandas

            return frame_sheet(geopandas.read_parquet(io.BytesIO(data)), source)
        table = parquet.read()
    except (pa.ArrowException, OSError):
        raise InputError(f"{source} is a Parquet file that is cut short or damaged. Save it again.") from None
    return frame_sheet(table.to_pandas(), source) if b"pandas" in metadata else arrow_sheet(source, table)


def _workbook(data: bytes, source: str) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = []
    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                check_size(source, sum(member.file_size for member in archive.infolist()), len(data))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for title in book.sheet_names:
            name = _part_name(source, title, len(book.sheet_names))
            sheet = book.get_sheet_by_name(title)
            check_width(sheet.width, name)
            rows = sheet.to_python()
            head = [[cell_text(cell) or "" for cell in row] for row in rows[:HEAD_ROWS]]
            if (at := find_header(head)) is not None:
                sheets.append(_worksheet(name, head[at], rows[at + 1 :]))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{source} is cut short, locked or not a workbook ({error}). Save it again; "
            "a zip archive needs a name that ends in .zip."
        ) from None
    if not sheets:
        raise InputError(f"{source} is not a table: no sheet has a row of column names.")
    return sheets


def _worksheet(name: str, names: list[str], rows: list[list[Any]]) -> Sheet:
    columns, notes = [], []
    for i, title in enumerate(names):
        cells = [row[i] for row in rows]
        if _half_converted(cells):
            typed_order = "%d/%m/%Y %H:%M:%S" if _month_first_text(cells) else "%m/%d/%Y %H:%M:%S"
            cells = [cell.strftime(typed_order) if isinstance(cell, dt.date) else cell for cell in cells]
            notes.append(f"{name}: the spreadsheet had swapped day and month in part of {title!r}; undone.")
        columns.append(from_cells(cells))
    return arrow_sheet(name, pa.table(columns, names), notes)


def _half_converted(cells: list[Any]) -> bool:
    """Whether a spreadsheet of the other date order took the days up to 12 and left the rest as text."""
    days = [cell.day for cell in cells if isinstance(cell, dt.date)]
    if len(days) < 5 or max(days) > 12:
        return False
    left = [match for cell in cells if isinstance(cell, str) and (match := _TYPED_DATE.match(cell))]
    return len(left) >= 5 and all(max(int(match[1]), int(match[2])) > 12 for match in left)


def _month_first_text(cells: list[Any]) -> bool:
    return next(int(m[2]) > 12 for cell in cells if isinstance(cell, str) and (m := _TYPED_DATE.match(cell)))


def _record_lists(part: Any) -> list[list[Any]]:
    if isinstance(part, dict):
        # CKAN describes the columns under "fields", which may outnumber the records.
        return [found for key, inner in part.items() if key != "fields" for found in _record_lists(inner)]
    return [part] if isinstance(part, list) and part and isinstance(part[0], dict) else []


def _json(data: bytes, source: str, allow_cut: bool) -> tuple[pa.Table, list[str]]:
    """A list of records, bare or under any keys, or a record on each line."""
    text, decoder, documents, notes = data.decode(), json.JSONDecoder(), [], []
    at, space = 0, re.compile(r"\s*")
    try:
        while (at := space.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            document, at = decoder.raw_decode(text, at)
            documents.append(document)
    except json.JSONDecodeError as error:
        if not documents or "\n" in text[at:].strip():
            raise InputError(f"{source}, line {error.lineno:,}: the JSON is cut short or faulty.") from None
        notes.append(cut_short(source, f"line {error.lineno:,} stops inside a record", allow_cut))
    records = (
        max(_record_lists(documents[0]), key=len, default=documents) if len(documents) == 1 else documents
    )
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{source} is not a table: its JSON is not a list of records.")
    names = list(dict.fromkeys(name for record in records for name in record))
    check_width(len(names), source)
    return pa.table([from_cells([record.get(name) for record in records]) for name in names], names), notes
