"""JSON as a table, in the shapes in which portals and pandas write it."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fastcrime.errors import InputError, Note
from fastcrime.io.files.header import check_width
from fastcrime.io.files.pages import paging_of
from fastcrime.io.files.sheets import Sheet, arrow_sheet, from_cells
from fastcrime.io.files.sources import cut_short, not_a_table
from fastcrime.io.values import is_text, sample

Record = dict[str, Any]

# Lists under these keys describe the table, and may outnumber its records.
_DESCRIPTIONS = ("fields", "columns", "resources")
# A record's own columns stand under these in replies of ArcGIS, Opendatasoft, GeoJSON and Elasticsearch.
_WRAPPERS = ("attributes", "fields", "properties", "_source")
_MOST_MEMBERS = 100  # Objects with more keys among them are free tags, not columns; a convention.


def json_sheet(data: bytes, source: str, allow_cut: bool) -> Sheet:
    """Records, bare or under any keys or one on each line; or rows or columns of values."""
    documents, notes = _documents(data.decode(), source, allow_cut)
    records, beside = _records(documents[0], source) if len(documents) == 1 else (documents, {})
    if not all(isinstance(record, dict) for record in records):
        raise not_a_table(source, "its JSON is not a list of records")
    if "elements" in beside and (remark := beside.get("remark")):
        notes.append(cut_short(source, f"Overpass stopped with {str(remark)[:300]!r}", allow_cut))
    for key in _WRAPPERS:
        if records and all(isinstance(record.get(key), dict) for record in records):
            records = [{n: value for n, value in r.items() if n != key} | r[key] for r in records]
    names = list(dict.fromkeys(name for record in records for name in record))
    check_width(len(names), source)
    table = pa.table([from_cells([record.get(name) for record in records]) for name in names], names)
    return replace(arrow_sheet(source, table, notes), paging=paging_of(beside, len(records)))


def _documents(text: str, source: str, allow_cut: bool) -> tuple[list[Any], list[Note]]:
    decoder, documents, at, space = json.JSONDecoder(), [], 0, re.compile(r"\s*")
    try:
        while (at := space.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            document, at = decoder.raw_decode(text, at)
            documents.append(document)
    except json.JSONDecodeError as error:
        if not documents or "\n" in text[at:].strip():
            message = f"{source}, line {error.lineno:,}: the JSON is cut short or faulty."
            raise InputError(message, "malformed") from None
        return documents, [cut_short(source, f"line {error.lineno:,} stops inside a record", allow_cut)]
    return documents, []


def _records(document: Any, source: str) -> tuple[list[Any], Record]:
    """The longest list of records in a document, and the members of the object that holds it."""
    if found := list(_record_lists(document, {})):
        return max(found, key=lambda pair: len(pair[0]))
    if not isinstance(document, dict):
        return [document], {}
    if any(isinstance(column, dict) for column in _member(document, _DESCRIPTIONS)):
        raise not_a_table(source, "it describes a data set, and holds none of its rows. Download the data")
    parts = list(document.values())
    if parts and all(isinstance(part, dict) for part in parts):
        if all(map(str.isdigit, document)):  # pandas' orient="index"
            return parts, {}
        if all(part.keys() == parts[0].keys() for part in parts):  # pandas' default
            return [{name: part[row] for name, part in document.items()} for row in parts[0]], {}
    if len(parts) > 1 and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)], {}
    return [document], {}


def _record_lists(part: Any, beside: Record) -> Iterator[tuple[list[Record], Record]]:
    if isinstance(part, dict):
        for key, inner in part.items():
            if key not in _DESCRIPTIONS:
                yield from _record_lists(inner, part)
    elif isinstance(part, list) and (
        isinstance(part[0], dict) if part else not beside or "records" in beside
    ):
        yield part, beside
    elif isinstance(part, list) and part and all(isinstance(row, list) for row in part):
        columns = _member(beside, ("fields", "columns"))
        if not beside and all(isinstance(name, str) for name in part[0]):
            columns, *part = part
        if columns and all(len(row) == len(columns) for row in part):
            yield _named(part, columns), beside


def _member(part: Any, keys: tuple[str, ...]) -> list[Any]:
    """The first list that stands under one of these keys, at any depth of objects."""
    if not isinstance(part, dict):
        return []
    own = (part[key] for key in keys if isinstance(part.get(key), list))
    return next(own, None) or next(filter(None, (_member(inner, keys) for inner in part.values())), [])


def _named(rows: list[list[Any]], columns: list[Any]) -> list[Record]:
    """Rows of values as records: Socrata's rows.json, CKAN's dump, or pandas' orient="split"."""
    described = [column if isinstance(column, dict) else {"name": column} for column in columns]
    # Socrata's own columns, such as created_at, say when a row was uploaded.
    kept = [
        (at, str(column.get("name", column.get("id", ""))), column.get("subColumnTypes"))
        for at, column in enumerate(described)
        if column.get("dataTypeName") != "meta_data"
    ]
    return [
        {
            name: dict(zip(parts, row[at], strict=False)) if parts and isinstance(row[at], list) else row[at]
            for at, name, parts in kept
        }
        for row in rows
    ]


def unnested(sheet: Sheet) -> Sheet:
    """The sheet with a column, such as location.name, for each member of the JSON objects in its cells."""
    names, columns = [], []
    for name, column in zip(sheet.table.column_names, sheet.table.columns, strict=True):
        members = _members(column) if is_text(column) else {}
        names += [f"{name}.{key}" for key in members] or [name]
        columns += list(members.values()) or [column]
    if names == sheet.table.column_names:
        return sheet
    return unnested(replace(sheet, table=arrow_sheet(sheet.name, pa.table(columns, names)).table))


def _members(column: pa.ChunkedArray) -> dict[str, pa.Array]:
    head = column.slice(0, 100)  # Enough to rule out nearly every column.
    cells = sample(column if head.null_count == len(head) else head, 5).to_pylist()
    if not any(cell.startswith('{"') for cell in cells):
        return {}
    try:
        objects = [json.loads(cell or "{}") for cell in column.to_pylist()]
        keys = list(dict.fromkeys(key for members in objects for key in members.keys()))  # noqa: SIM118
    except (ValueError, AttributeError):  # Not every cell is an object.
        return {}
    if ("coordinates" in keys and "type" in keys) or len(keys) > _MOST_MEMBERS:  # A geometry stays whole.
        return {}
    return {key: from_cells([members.get(key) for members in objects]) for key in keys}
