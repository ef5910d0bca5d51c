"""CSV and its relatives, from bytes to columns of text.

Arrow parses a regular file. One that is not (rows of uneven length, an open quote, spaces after commas)
first goes row by row through the csv module, which either evens it out or names the line at fault.
"""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fastcrime._engine.threads import thread_count
from fastcrime.errors import InputError
from fastcrime.io.files import limits
from fastcrime.io.files.header import FOOTER, HEAD_ROWS, check_width, find_header
from fastcrime.io.files.sources import cut_short
from fastcrime.io.values import BLANKS, CODED, concatenated, is_number, is_text

_HEAD_BYTES = 2**20
_PIECE_BYTES = 2**22
_TYPE_ROWS = 400
# One thread unpacks about as fast as this many parse.
_MOST_THREADS = 4
OPENS_JSON = re.compile(r'\ufeff?\s*(\{\s*"|\[\s*[{\]])')
_END = "\uffff"


@dataclass(frozen=True)
class _Layout:
    separator: str
    names: list[str]
    rows: list[list[str]]  # the first few below the header
    lines_above: int  # the header's own included
    bytes_above: int
    spaced: bool
    later: list[str]  # lines from further down: the first rows of a sorted file are not typical

    @cached_property
    def types(self) -> list[pa.DataType]:
        rows: list[list[str]] = []
        with suppress(csv.Error):  # an overlong field, which parsing names
            rows += csv.reader(self.later, delimiter=self.separator, skipinitialspace=True)
        columns = range(len(self.names))
        return [_column_type([row[i] for row in rows if i < len(row) and row[i]]) for i in columns]


def as_utf8(data: bytes, source: str) -> tuple[bytes, list[str]]:
    """The text in UTF-8, and a note if its encoding had to be assumed."""
    from charset_normalizer import from_bytes

    # Left free, the library takes Western text with few accents for Baltic or Central European.
    text = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None:
        raise InputError(f"{source} is not a table: it is not text in UTF-8, UTF-16 or Windows-1252.")
    note = "Text that is not Unicode was read as Windows-1252; if letters look wrong, save it as UTF-8."
    return str(text).encode(), [note] if text.encoding == "cp1252" else []


def read_regular(blocks: Iterable[bytes], source: str) -> pa.Table | None:
    """Parse a regular UTF-8 table piece by piece, so that its text is never held whole. None for all else."""
    layout, threads = None, min(thread_count(None), _MOST_THREADS)
    pool, parsed = ThreadPoolExecutor(threads), []
    try:
        for piece in _pieces(blocks):
            if layout is None:
                head = codecs.getincrementaldecoder("utf-8")().decode(piece[:_HEAD_BYTES].to_pybytes())
                if OPENS_JSON.match(head):
                    return None
                layout = _find_layout(head, source)
                if layout.spaced:
                    return None
                piece = piece[layout.bytes_above :]
            parsed.append(pool.submit(_parse, piece, layout))
            if len(parsed) >= threads:  # unpacking must not run far ahead
                parsed[-threads].result()
        return _stacked([future.result() for future in parsed], layout, source) if layout else None
    except (pa.ArrowInvalid, UnicodeDecodeError, EOFError):
        return None
    finally:
        pool.shutdown(cancel_futures=True)


def _pieces(blocks: Iterable[bytes]) -> Iterator[pa.Buffer]:
    """Runs of whole rows: each ends at a line break with an even number of quotes before it."""
    held: list[bytes] = []
    quotes = 0
    for block in blocks:
        quotes += _quotes(block)
        size = len(block) + sum(map(len, held))
        if size >= _PIECE_BYTES and (end := _last_row_end(block, quotes)):
            yield _joined([*held, memoryview(block)[:end]])
            held = [block[end:]]
        elif size > 4 * _PIECE_BYTES:
            raise pa.ArrowInvalid("no end of row")
        else:
            held.append(block)
    if quotes % 2:
        raise pa.ArrowInvalid("open quote")
    yield _joined([*held, b"\n"])


def _last_row_end(block: bytes, quotes: int) -> int:
    """Where the last whole row of a block ends, or 0. `quotes` counts those up to the end of the block."""
    end, mark = len(block), b"\n" if b"\n" in block else b"\r"
    while (at := block.rfind(mark, 0, end)) >= 0:
        end, quotes = at, quotes - block.count(b'"', at, end)
        if quotes % 2 == 0:
            return at + 1
    return 0


def _joined(parts: Sequence[bytes | memoryview]) -> pa.Buffer:
    # Arrow's pool uses its memory again, where bytes of this size would get fresh pages each time.
    buffer = pa.allocate_buffer(sum(map(len, parts)))
    np.concatenate([np.frombuffer(part, np.int8) for part in parts], out=np.frombuffer(buffer, np.int8))
    return buffer


def _quotes(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord('"'))) if b'"' in text else 0


def in_blocks(data: bytes) -> Iterator[bytes]:
    return (data[start : start + _PIECE_BYTES] for start in range(0, len(data), _PIECE_BYTES))


def read_irregular(data: bytes, source: str, *, allow_cut: bool) -> tuple[pa.Table, list[str]]:
    """Parse UTF-8 `data` row by row."""
    layout = _find_layout(data[:_HEAD_BYTES].decode(errors="ignore"), source)
    notes: list[str] = []
    records = _records(pa.py_buffer(data)[layout.bytes_above :], layout, source)
    rows = _even_rows(records, layout, source, allow_cut, notes)
    tables: list[pa.Table] = []
    while (batch := list(islice(rows, 10_000))) or not tables:
        csv.writer(even := io.StringIO(), delimiter=layout.separator).writerows(batch)
        tables.append(_parse(pa.py_buffer(even.getvalue().encode()), layout))
    return _stacked(tables, layout, source), notes


def _find_layout(head: str, source: str) -> _Layout:
    if re.match(r"\ufeff?\s*<(!doctype|html|\?xml)", head, re.IGNORECASE):
        raise InputError(f"{source} is not a table: line 1 starts a web page or XML. Download it as CSV.")
    layouts, lines = [], list(islice(io.StringIO(head, newline=""), 20 * HEAD_ROWS))
    unmarked = [line.removeprefix("\ufeff") for line in lines]
    for separator in ",;\t|":
        reader = csv.reader(unmarked, delimiter=separator, skipinitialspace=True)
        rows, ends = [], []
        try:
            for row in islice(reader, HEAD_ROWS):
                rows.append(row)
                ends.append(reader.line_num)
        except csv.Error:  # an overlong field: the full pass names it, if this is the separator
            pass
        if (at := find_header(rows)) is not None:
            spaced = all(cell.startswith(" ") for cell in lines[ends[at] - 1].split(separator)[1:])
            above = len("".join(lines[: ends[at]]).encode())
            later = lines[ends[at] :][-_TYPE_ROWS:]
            layouts.append(_Layout(separator, rows[at], rows[at + 1 :], ends[at], above, spaced, later))
    best = max(layouts, key=_fit, default=None)
    if best is None or (len(best.names) == 1 and re.search(r"[,;\t|].*[,;\t|]", best.names[0])):
        raise InputError(
            f"{source} is not a table: no row of column names was found from line 1 to line {HEAD_ROWS}."
            if head.strip("\ufeff \t\r\n,;")
            else f"{source} is empty. Download or save it again."
        )
    check_width(len(best.names), source)
    return best


def _fit(layout: _Layout) -> tuple[bool, int, int]:
    named = _filled_width(layout.names)
    return named > 1, sum(named <= len(row) <= len(layout.names) + 1 for row in layout.rows), named


def _filled_width(row: list[str]) -> int:
    return next((i for i in range(len(row), 0, -1) if row[i - 1].strip()), 0)


def _parse(body: pa.Buffer, layout: _Layout) -> pa.Table:
    keys = [str(i) for i in range(len(layout.names))]

    def parse_as(types: list[pa.DataType]) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body if body.size else b"\n"),
            # As one block, quoted line breaks need no search for the ends of rows beforehand.
            pyarrow.csv.ReadOptions(column_names=keys, block_size=body.size + 2, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=layout.separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict(zip(keys, types, strict=True)),
                null_values=BLANKS,
                strings_can_be_null=True,
                check_utf8=False,  # _check_fields does, once for each distinct value
            ),
        )

    try:
        return parse_as(layout.types)
    except pa.ArrowInvalid:  # perhaps only a word among the numbers
        return parse_as([kind if kind == CODED else pa.string() for kind in layout.types])


def _stacked(tables: list[pa.Table], layout: _Layout, source: str) -> pa.Table:
    columns = [concatenated([table.column(i) for table in tables]) for i in range(len(layout.names))]
    for name, column in zip(layout.names, columns, strict=True):
        if is_text(column):
            texts = [chunk.dictionary if column.type == CODED else chunk for chunk in column.chunks]
            _check_fields(pa.chunked_array(texts, pa.string()), name, layout, source)
    return pa.table(columns, layout.names)


def _column_type(cells: list[str]) -> pa.DataType:
    """Columns that repeat themselves are coded as they are parsed, which keeps memory low."""
    for pattern, kind in ((r"-?\d+\.\d{4,}", pa.float64()), (r"[1-9]\d{4,14}", pa.int64())):
        if cells and all(map(re.compile(pattern).fullmatch, cells)):
            return kind
    found = set(cells)
    return CODED if len(found) <= 0.3 * len(cells) or max(map(len, found)) <= 4 else pa.string()


def _check_fields(texts: pa.ChunkedArray, name: str, layout: _Layout, source: str) -> None:
    texts.validate(full=True)
    longest = pc.max(pc.binary_length(texts)).as_py() or 0
    if longest > limits.FIELD_CHARACTERS:
        raise InputError(
            f"{source}: a field of {name!r} is longer than the limit of {limits.FIELD_CHARACTERS:,} "
            "characters. Look for a quote that is not closed."
        )
    # Two stray quotes make one field of the rows between them.
    if longest > 2 * len(layout.names):
        broken = texts.filter(pc.match_substring(texts, "\n"))
        if any(_holds_rows(cell, layout) for cell in broken.to_pylist()):
            raise pa.ArrowInvalid("rows inside a field")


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
    records: Iterator[_Record], layout: _Layout, source: str, allow_cut: bool, notes: list[str]
) -> Iterator[list[str]]:
    width, named = len(layout.names), _filled_width(layout.names)
    full = [row for row in layout.rows if len(row) >= named]
    numeric = [
        {is_number(row[i].strip()) for row in full if row[i].strip() not in BLANKS} for i in range(named)
    ]
    short_widths = set()
    for record in records:
        cells = record.cells
        remark = len(cells) <= max(1, named // 2) and FOOTER.match(cells[0])
        short = (
            len(cells) < named and not remark and not (len(cells) == 1 and record.line_ended and record.last)
        )
        stops_early = record.last and short and len(cells) not in short_widths
        if record.open_quote or stops_early:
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
        if remark:
            cells = [layout.separator.join(cells)]
        yield cells[:width] + [""] * (width - len(cells))


def _shifted(cells: list[str], numeric: list[set[bool]]) -> bool:
    given = ((cell.strip(), seen) for cell, seen in zip(cells, numeric, strict=False))
    return any(seen and cell not in BLANKS and is_number(cell) not in seen for cell, seen in given)
