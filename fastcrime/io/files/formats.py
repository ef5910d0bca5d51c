"""From a file of any format to its sheets."""

import datetime as dt
import io
import re
import zipfile
from dataclasses import replace
from inspect import signature
from typing import Any

import pyarrow as pa

from fastcrime.errors import InputError, Note
from fastcrime.io.files.delimited import as_utf8, parse_table, stream_table
from fastcrime.io.files.error_replies import refuse_error_reply
from fastcrime.io.files.header import HEAD_ROWS, check_width, data_rows, find_header
from fastcrime.io.files.json_tables import json_sheet
from fastcrime.io.files.layers import open_layers
from fastcrime.io.files.pages import Paging, paging_of_layer
from fastcrime.io.files.sheets import Sheet, arrow_sheet, cell_text, frame_sheet, from_cells
from fastcrime.io.files.sources import (
    JSON,
    LAYERS,
    WORKBOOKS,
    File,
    check_size,
    missing_part,
    not_a_table,
    parsing,
)

_OPENS_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[{\]])')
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
    if (head := file.head()).startswith(b"PAR1"):
        return [_parquet(file.read(), file.name)]
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(file.read(), file.name)
    refuse_error_reply(file.name, head)
    if file.suffix == ".parquet" or file.suffix in WORKBOOKS[:3]:
        text = f"{file.name} is empty or is not the {file.suffix} file that it is named. Save it again."
        raise InputError(text, "unreadable")
    is_json = file.suffix in JSON or _OPENS_JSON.match(head)
    if head and not is_json and (table := stream_table(head, file.blocks, file.name)) is not None:
        return [_text_sheet(file.name, table, [])]
    data, cut = file.read_lines(allow_cut)
    data, assumed = as_utf8(data, file.name)
    if is_json or _OPENS_JSON.match(data):
        if re.search(rb'"features"\s*:\s*\[', data[: 2**16]):
            return _layers(file)
        sheet = json_sheet(data, file.name, allow_cut)
        return [replace(sheet, notes=(*assumed, *cut, *sheet.notes))]
    table, notes = parse_table(data, file.name, allow_cut=allow_cut)
    return [_text_sheet(file.name, table, [*assumed, *cut, *notes])]


def _text_sheet(name: str, table: pa.Table, notes: list[Note]) -> Sheet:
    return replace(arrow_sheet(name, table, notes), paging=Paging(len(table)))


def _layers(file: File) -> list[Sheet]:
    layers = open_layers(file, whole=False)
    if file.suffix == ".shp":  # which has no blank number, so that an empty record is all zeros
        if ".dbf" not in {part.suffix for part in file.parts()}:
            raise missing_part(file.name, ".dbf", "the dates, types and other columns")
        layer = layers[""]
        cells = layer.drop(columns="geometry")
        placed = layer.bounds["minx"].abs() < 1e30
        layers[""] = layer[placed | (cells.notna() & (cells != 0)).any(axis=1)]
    if file.suffix == ".gdbtable":
        # GDAL marks every time as UTC if the table's IsTimeInUTC is set, which is only about the times of edits.
        layers = {
            name: layer.replace(r"^(\d{4}-[\d-]{5}T[\d:.]+)Z$", r"\1", regex=True)
            for name, layer in layers.items()
        }
    sheets = [frame_sheet(layer, _part_name(file.name, name, len(layers))) for name, layer in layers.items()]
    if file.suffix in LAYERS and file.suffix != ".geojson":
        return sheets
    return [replace(sheet, paging=paging_of_layer(file.read(), len(sheet.table))) for sheet in sheets]


def _part_name(source: str, part: str, parts: int) -> str:
    return f"{source} [{part}]" if parts > 1 else source


def _parquet(data: bytes, source: str) -> Sheet:
    import pyarrow.parquet as pq

    with parsing(source, "a Parquet file", pa.ArrowException, OSError):
        parquet = pq.ParquetFile(pa.BufferReader(data))
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        check_size(source, sum(group.total_byte_size for group in groups), len(data))
        metadata = parquet.schema_arrow.metadata or {}
        if b"geo" in metadata:
            import geopandas

            return frame_sheet(geopandas.read_parquet(io.BytesIO(data)), source)
        table = parquet.read()
    return frame_sheet(table.to_pandas(), source) if b"pandas" in metadata else arrow_sheet(source, table)


def _workbook(data: bytes, source: str) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets, unread, kind = [], [], "a workbook without a password, or a zip archive whose name ends in .zip"
    with parsing(source, kind, CalamineError, zipfile.BadZipFile):
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                check_size(source, sum(member.file_size for member in archive.infolist()), len(data))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        # From version 0.12, python-calamine warns unless this is given.
        unmerged = dict.fromkeys(
            {"load_merged_cells"} & set(signature(book.get_sheet_by_name).parameters), False
        )
        for title in book.sheet_names:
            name = _part_name(source, title, len(book.sheet_names))
            sheet = book.get_sheet_by_name(title, **unmerged)
            check_width(sheet.width, name)
            rows = sheet.to_python()
            head = [[cell_text(cell) or "" for cell in row] for row in rows[:HEAD_ROWS]]
            if (at := find_header(head)) is not None:
                sheets.append(_worksheet(name, head[at], rows[at + 1 :]))
            elif any(map(any, head)):
                unread.append(sheet_passed_over(name, len(rows), "it has no row of column names"))
    if not sheets:
        raise not_a_table(source, "no sheet has a row of column names")
    return [replace(sheet, notes=(*sheet.notes, *unread)) for sheet in sheets]


def sheet_passed_over(name: str, rows: int, reason: str) -> Note:
    return Note(
        f"{name}, with {rows:,} row(s), was not read: {reason}. If it holds incidents, give it the same "
        "column names as the sheet that was read.",
        "sheet_passed_over",
    )


def _worksheet(name: str, names: list[str], rows: list[list[Any]]) -> Sheet:
    columns, notes = [], []
    for i, title in enumerate(names):
        cells = [row[i] for row in rows]
        if order := _order_as_typed(cells):
            cells = [cell.strftime(order) if isinstance(cell, dt.date) else cell for cell in cells]
            text = f"{name}: the spreadsheet had swapped day and month in part of {title!r}; undone."
            notes.append(Note(text, "date_order"))
        columns.append(from_cells(cells))
    return arrow_sheet(name, pa.table(columns, names), notes)


def _order_as_typed(cells: list[Any]) -> str | None:
    """The format that undoes a spreadsheet of the other date order, which converts only days up to 12."""
    days = [cell.day for cell in cells if isinstance(cell, dt.date)]
    if len(days) < 5 or max(days) > 12:  # 5 of each kind, by convention
        return None
    left = [match for cell in cells if isinstance(cell, str) and (match := _TYPED_DATE.match(cell))]
    if len(left) < 5 or any(max(int(match[1]), int(match[2])) <= 12 for match in left):
        return None
    return "%d/%m/%Y %H:%M:%S" if int(left[0][2]) > 12 else "%m/%d/%Y %H:%M:%S"
