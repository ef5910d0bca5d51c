"""CSV and its relatives, from bytes to columns of text.

Arrow parses a regular file. One that is not (rows of uneven length, an open quote, spaces before quotes)
first goes row by row through the csv module, which either evens it out or names the line at fault.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from charset_normalizer import from_bytes

from fastcrime.errors import InputError
from fastcrime.io import limits
from fastcrime.io.header import FOOTER, HEAD_ROWS, check_width, find_header
from fastcrime.io.values import BLANKS, CODED, is_number

_HEAD_BYTES = 2**20
_END = "\uffff"


@dataclass(frozen=True)
class _Layout:
    separator: str
    names: list[str]
    rows: list[list[str]]  # the first few below the header
    lines_above: int  # the header's own included
    spaced: bool


def as_utf8(data: bytes, source: str) -> tuple[bytes, list[str]]:
    """The text in UTF-8, and a note if its encoding had to be assumed."""
    # Left free, the library takes Western text with few accents for Baltic or Central European.
    text = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None or str(text)[:_HEAD_BYTES].count("\0") > min(len(data), _HEAD_BYTES) / 4:
        raise InputError(f"{source} is not a table: it is not text in UTF-8, UTF-16 or Windows-1252.")
    if text.encoding == "utf_8":
        return data.removeprefix(b"\xef\xbb\xbf"), []
    note = "Text that is not Unicode was read as Windows-1252; if letters look wrong, save it as UTF-8."
    return str(text).encode(), [note] if text.encoding == "cp1252" else []


def read_delimited(data: bytes, source: str, *, broken: bool, allow_cut: bool) -> tuple[pa.Table, list[str]]:
    """Parse UTF-8 `data`. `broken` says that it is known to stop before its end."""
    head = data[:_HEAD_BYTES].decode(errors="ignore")
    if re.match(r"\s*<(!doctype|html|\?xml)", head, re.IGNORECASE):
        raise InputError(
            f"{source} is not a table: line 1 starts a web page or XML. Download it again as CSV."
        )
    layout = _find_layout(head, source)
    above = "".join(islice(io.StringIO(head, newline=""), layout.lines_above))
    body = pa.py_buffer(data)[len(above.encode()) :]
    if not (broken or layout.spaced) and (b'"' not in data or data.count(b'"') % 2 == 0):
        try:
            return _parse(body, layout, source), []
        except pa.ArrowInvalid:
            pass
    even = io.BytesIO()
    notes: list[str] = []
    with io.TextIOWrapper(even, "utf-8", newline="") as out:
        rows = _even_rows(_records(body, layout, source), layout, source, broken, allow_cut, notes)
        csv.writer(out, delimiter=layout.separator).writerows(rows)
        out.flush()
        return _parse(pa.py_buffer(even.getvalue()), layout, source), notes


def _find_layout(head: str, source: str) -> _Layout:
    layouts = []
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
        rows, ends = [], []
        try:
            for row in islice(reader, HEAD_ROWS):
                rows.append(row)
                ends.append(reader.line_num)
        except csv.Error:  # an overlong field: the full pass names it, if this is the separator
            pass
        if (at := find_header(rows)) is not None:
            spaced = f'{separator} "' in head[: _HEAD_BYTES // 16]
            layouts.append(_Layout(separator, rows[at], rows[at + 1 :], ends[at], spaced))
    best = max(layouts, key=_fit, default=None)
    if best is None or (len(best.names) == 1 and re.search(r"[,;\t|].*[,;\t|]", best.names[0])):
        raise InputError(
            f"{source} is not a table: no row of column names was found from line 1 to line {HEAD_ROWS}."
            if head.strip()
            else f"{source} is empty. Download or save it again."
        )
    check_width(len(best.names), source)
    return best


def _fit(layout: _Layout) -> tuple[bool, int, int]:
    named = _filled_width(layout.names)
    return named > 1, sum(named <= len(row) <= len(layout.names) + 1 for row in layout.rows), named


def _filled_width(row: list[str]) -> int:
    return next((i for i in range(len(row), 0, -1) if row[i - 1].strip()), 0)


def _parse(body: pa.Buffer, layout: _Layout, source: str) -> pa.Table:
    keys = [str(i) for i in range(len(layout.names))]
    # Columns that repeat themselves are coded as they are parsed, which keeps memory low.
    seen = [[row[i] for row in layout.rows if i < len(row) and row[i]] for i in range(len(keys))]
    types = {
        key: CODED if cells and len(set(cells)) <= 0.6 * len(cells) and len(set(cells)) < 40 else pa.string()
        for key, cells in zip(keys, seen, strict=True)
    }
    if not body.size:
        return pa.schema(types).empty_table().rename_columns(layout.names)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(column_names=keys, block_size=2**22),
        pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=types, null_values=BLANKS, strings_can_be_null=True, check_utf8=False
        ),
    )
    for name, column in zip(layout.names, table.columns, strict=True):
        for chunk in column.chunks:
            text = chunk.dictionary if column.type == CODED else chunk
            if (pc.max(pc.binary_length(text)).as_py() or 0) > limits.FIELD_CHARACTERS:
                raise InputError(
                    f"{source}: a field of {name!r} is longer than the limit of "
                    f"{limits.FIELD_CHARACTERS:,} characters. Look for a quote that is not closed."
                )
    return table.rename_columns(layout.names)


@dataclass(frozen=True)
class _Record:
    cells: list[str]
    line: int
    last: bool = False
    open_quote: bool = False
    line_ended: bool = True


def _records(body: pa.Buffer, layout: _Layout, source: str) -> Iterator[_Record]:
    """The rows that hold anything. A marker after the last line shows whether a quote was left open."""
    lines = io.TextIOWrapper(pa.BufferReader(body), "utf-8", newline="")
    reader = csv.reader(chain(lines, [_END]), delimiter=layout.separator, skipinitialspace=True)
    held, line = None, layout.lines_above + 1
    try:
        for cells in reader:
            if cells != [_END] and any(map(str.strip, cells)):
                if held:
                    yield held
                held = _Record(cells, line)
            start, line = line, layout.lines_above + reader.line_num + 1
            if line - start > 1 and any(_holds_rows(cell, layout) for cell in cells):
                raise InputError(f"{source}, line {start:,}: a quote is not closed. Close or remove it.")
    except csv.Error:
        raise InputError(
            f"{source}, line {line:,}: a field is longer than the limit of {limits.FIELD_CHARACTERS:,} "
            "characters. Look for a quote that is not closed."
        ) from None
    if held:
        ended = body[body.size - 1] in b"\r\n"
        yield _Record(held.cells, held.line, True, held.cells[-1].endswith(_END), ended)


def _holds_rows(cell: str, layout: _Layout) -> bool:
    return "\n" in cell and cell.partition("\n")[2].count(layout.separator) >= max(3, len(layout.names) - 1)


def _even_rows(
    records: Iterator[_Record], layout: _Layout, source: str, broken: bool, allow_cut: bool, notes: list[str]
) -> Iterator[list[str]]:
    width, named = len(layout.names), _filled_width(layout.names)
    full = [row for row in layout.rows if len(row) >= named]
    numeric = [
        {is_number(row[i].strip()) for row in full if row[i].strip() not in BLANKS} for i in range(named)
    ]
    short_widths = set()
    for record in records:
        cells = record.cells
        remark = len(cells) < named and FOOTER.match(cells[0])
        short = (
            len(cells) < named and not remark and not (len(cells) == 1 and record.line_ended and record.last)
        )
        stops_early = record.last and short and len(cells) not in short_widths
        if record.open_quote or stops_early or (record.last and broken and not record.line_ended):
            cause = "inside a quoted field" if record.open_quote else f"in field {len(cells)} of {width}"
            notes.append(cut_short(source, f"line {record.line:,} stops {cause}", allow_cut))
            return
        # Spreadsheets leave off blank fields at the end of a row; a field lost further in shifts the rest.
        if _filled_width(cells) > width or (short and len(cells) > 1 and _shifted(cells, numeric)):
            raise InputError(
                f"{source}, line {record.line:,}: {len(cells)} fields where the header has {width}. Mend "
                f"that line; text that holds {layout.separator!r} or a line break needs quotes around it."
            )
        if short:
            short_widths.add(len(cells))
        if remark and not all(map(is_number, filter(None, cells[1:]))):
            cells = [layout.separator.join(cells)]
        yield cells[:width] + [""] * (width - len(cells))
    if broken:
        notes.append(cut_short(source, "its compressed data stops early", allow_cut))


def _shifted(cells: list[str], numeric: list[set[bool]]) -> bool:
    given = ((cell.strip(), seen) for cell, seen in zip(cells, numeric, strict=False))
    return any(seen and cell not in BLANKS and is_number(cell) not in seen for cell, seen in given)


def cut_short(source: str, cause: str, allow_cut: bool) -> str:
    """Refuse a file that stops early or, if that is allowed, give the note that says so."""
    if not allow_cut:
        raise InputError(
            f"{source} is cut short: {cause}. Download it again, or read its whole rows with "
            "--allow-cut (allow_cut=True)."
        )
    return f"{source} is cut short: {cause}. Its whole rows were read."
