"""CSV and its relatives, from bytes to columns of text.

Arrow parses a regular file. One that is not (rows of uneven length, an open quote, spaces after commas)
first goes row by row through the csv module, which either evens it out or names the line at fault.
"""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, pairwise, zip_longest
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fastcrime._engine.threads import for_steps, thread_count
from fastcrime.errors import InputError, Note
from fastcrime.io.files import limits
from fastcrime.io.files.header import FOOTER, HEAD_ROWS, check_width, find_header
from fastcrime.io.files.sources import HEAD_BYTES, cut_short, not_a_table, parsing
from fastcrime.io.values import BLANKS, CODED, is_number, is_text

_ROW_BYTES = 2**22  # Arrow's unit of work, and so the longest row; a convention
_PIECE_BYTES = 2**21  # Smaller pieces leave more chunks to join, and larger ones fall out of cache.
_MOST_THREADS = 4  # Unpacking, which only one can do at a time, is about a quarter of the work.
_TYPE_ROWS = 400  # the sample that chooses the columns' types; a convention
_END = "\uffff"

Blocks = Callable[[], Iterable[bytes]]  # Gives the text from its start, each time that it is called.


@dataclass(frozen=True)
class _Dialect:
    separator: str
    names: list[str]
    rows: list[list[str]]  # the first few below the header
    lines_above: int  # the header's own included
    bytes_above: int
    header: bytes  # as it is written, with its line ending
    spaced: bool
    later: list[str]  # lines from further down: the first rows of a sorted file are not typical


def as_utf8(data: bytes, source: str) -> tuple[bytes, list[Note]]:
    """The text in UTF-8, and a note if its encoding had to be assumed."""
    from charset_normalizer import from_bytes

    # Left free, the library takes Western text with few accents for Baltic or Central European.
    text = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None:
        raise not_a_table(source, "it is not text in UTF-8, UTF-16 or Windows-1252")
    note = "Text that is not Unicode was read as Windows-1252; if letters look wrong, save it as UTF-8."
    return str(text).encode(), [Note(note, "encoding")] if text.encoding == "cp1252" else []


def stream_table(head: bytes, blocks: Blocks, source: str) -> pa.Table | None:
    """Parse a regular UTF-8 table without ever holding its whole text. None for all else."""
    with suppress(pa.ArrowInvalid, UnicodeDecodeError, EOFError):
        dialect = _find_dialect(head, source)
        if not dialect.spaced:
            return _parse(blocks, dialect.bytes_above, dialect, source)
    return None


def parse_table(data: bytes, source: str, *, allow_cut: bool) -> tuple[pa.Table, list[Note]]:
    """Parse UTF-8 `data`, row by row if it is not regular."""

    def in_blocks() -> Iterator[bytes]:
        return (data[at : at + HEAD_BYTES] for at in range(0, len(data), HEAD_BYTES))

    if (table := stream_table(data, in_blocks, source)) is not None:
        return table, []
    dialect, notes = _find_dialect(data, source), list[Note]()
    rows, blocks = _even_rows(data, dialect, source, allow_cut, notes), []
    while batch := list(islice(rows, 10_000)):
        csv.writer(even := io.StringIO(), delimiter=dialect.separator).writerows(batch)
        blocks.append(even.getvalue().encode())
    with parsing(source, "a table", pa.ArrowInvalid):
        return _parse(lambda: blocks, 0, dialect, source), notes


def _find_dialect(data: bytes, source: str) -> _Dialect:
    head = codecs.getincrementaldecoder("utf-8")().decode(data[:HEAD_BYTES])  # It may end inside a letter.
    if re.match(r"\ufeff?\s*<(!doctype|html|\?xml)", head, re.IGNORECASE):
        raise not_a_table(source, "line 1 starts a web page or XML. Download it as CSV")
    if not head.strip("\ufeff \t\r\n,;"):
        raise InputError(f"{source} is empty. Download or save it again.", "empty")
    dialects, lines = [], list(islice(io.StringIO(head, newline=""), 20 * HEAD_ROWS))
    unmarked = [line.removeprefix("\ufeff") for line in lines]
    for separator in ",;\t|":
        reader = csv.reader(unmarked, delimiter=separator, skipinitialspace=True)
        rows, ends = [], []
        with suppress(csv.Error):  # an overlong field: the full pass names it, if this is the separator
            for row in islice(reader, HEAD_ROWS):
                rows.append(row)
                ends.append(reader.line_num)
        if (at := find_header(rows)) is not None:
            spaced = all(cell.startswith(" ") for cell in lines[ends[at] - 1].split(separator)[1:])
            above = len("".join(lines[: ends[at]]).encode())
            later = lines[ends[at] :][-_TYPE_ROWS:]
            header = "".join(unmarked[ends[at - 1] if at else 0 : ends[at]]).encode()
            dialects.append(
                _Dialect(separator, rows[at], rows[at + 1 :], ends[at], above, header, spaced, later)
            )
    best = max(dialects, key=_fit, default=None)
    if best is None or (len(best.names) == 1 and re.search(r"[,;\t|].*[,;\t|]", best.names[0])):
        raise not_a_table(source, f"no row of column names was found from line 1 to line {HEAD_ROWS}")
    check_width(len(best.names), source)
    return best


def _fit(dialect: _Dialect) -> tuple[bool, int, int]:
    named = _filled_width(dialect.names)
    return named > 1, sum(named <= len(row) <= len(dialect.names) + 1 for row in dialect.rows), named


def _filled_width(row: list[str]) -> int:
    return next((i for i in range(len(row), 0, -1) if row[i - 1].strip()), 0)


def _parse(blocks: Blocks, skip: int, dialect: _Dialect, source: str) -> pa.Table:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # an overlong field, which parsing names
        rows += csv.reader(dialect.later, delimiter=dialect.separator, skipinitialspace=True)
    columns = islice(zip_longest(dialect.names, *rows), len(dialect.names))
    types = [_column_type(list(filter(None, cells))) for _, *cells in columns]
    try:
        table = _parse_pieces(_whole_rows(blocks(), skip), dialect, types)
    except pa.ArrowInvalid:  # perhaps only a word among the numbers
        types = [kind if kind == CODED else pa.string() for kind in types]
        table = _parse_pieces(_whole_rows(blocks(), skip), dialect, types)
    for name, column in zip(dialect.names, table.columns, strict=True):
        if is_text(column):
            _check_fields(column, name, dialect, source)
    return table.rename_columns(dialect.names)


def _whole_rows(blocks: Iterable[bytes], skip: int) -> Iterator[bytes]:
    """The text from byte `skip` in pieces that end with a row: at a line break outside quotes."""
    held: list[memoryview] = []
    size = quotes = 0
    for block in blocks:
        start, skip = min(skip, len(block)), max(skip - len(block), 0)
        quotes += int(np.count_nonzero(np.frombuffer(block, np.uint8)[start:] == ord('"')))
        size += len(block) - start
        end = block.rfind(b"\n", start) + 1 if size >= _PIECE_BYTES else 0
        if end and (quotes - block.count(b'"', end)) % 2 == 0:
            yield b"".join([*held, memoryview(block)[start:end]])
            held, size, start = [], len(block) - end, end
        held.append(memoryview(block)[start:])
    if quotes % 2:  # Arrow would silently take all later rows into that field.
        raise EOFError("open quote")
    yield b"".join([*held, b"\n"])  # Arrow refuses an empty piece.


def _parse_pieces(pieces: Iterator[bytes], dialect: _Dialect, types: list[pa.DataType]) -> pa.Table:
    """Threads take turns at unpacking the next piece, and each parses its own while it is in cache."""
    keyed = {str(at): kind for at, kind in enumerate(types)}
    read_csv = partial(
        pyarrow.csv.read_csv,
        read_options=pyarrow.csv.ReadOptions(column_names=[*keyed], block_size=_ROW_BYTES, use_threads=False),
        parse_options=pyarrow.csv.ParseOptions(delimiter=dialect.separator, newlines_in_values=True),
        # _check_fields checks the UTF-8, once for each distinct value.
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=keyed, null_values=BLANKS, strings_can_be_null=True, check_utf8=False
        ),
    )
    numbered, turn, tables = enumerate(pieces), Lock(), {}

    def step(_: int, start: int, stop: int) -> int:
        with turn:
            number, piece = next(numbered, (-1, b""))
        if number < 0:
            return stop
        try:
            table = read_csv(pa.BufferReader(piece))
        except pa.ArrowInvalid:
            table = read_csv(pa.BufferReader(_without_names_of_numbers(piece, dialect, types)))
        # After an inch mark, the count of quotes can end a piece inside a field, which Arrow lets pass.
        last = str(table.column(-1)[-1].as_py()) if len(table) else ""
        if last.endswith("\n") and not piece.rstrip(b"\r\n").endswith(b'"'):
            raise EOFError("open quote")
        tables[number] = table
        return start

    threads = min(thread_count(None), _MOST_THREADS)
    for_steps(step, threads, chunk=1, threads=threads)
    return pa.concat_tables(tables[number] for number in sorted(tables))


def _without_names_of_numbers(piece: bytes, dialect: _Dialect, types: list[pa.DataType]) -> bytes:
    """Blank these names where joined files repeat their header, which spares a second parse of all as text."""
    worded = [kind in (pa.string(), CODED) for kind in types]
    if sum(worded) < 2:  # The row would no longer be known for a header.
        return piece
    names = (name * kept for name, kept in zip(dialect.names, worded, strict=True))
    csv.writer(line := io.StringIO(), delimiter=dialect.separator).writerow(names)
    blanked = line.getvalue().encode()
    return piece.replace(codecs.BOM_UTF8 + dialect.header, blanked).replace(dialect.header, blanked)


def _column_type(cells: list[str]) -> pa.DataType:
    """Columns that repeat themselves are dictionary-coded as they are parsed, which keeps memory low."""
    for pattern, kind in ((r"-?\d+\.\d{4,}", pa.float64()), (r"[1-9]\d{4,14}", pa.int64())):
        if cells and all(map(re.compile(pattern).fullmatch, cells)):
            return kind
    found = set(cells)
    return CODED if len(found) <= 0.3 * len(cells) or max(map(len, found)) <= 4 else pa.string()


def _check_fields(column: pa.ChunkedArray, name: str, dialect: _Dialect, source: str) -> None:
    texts = pa.chunked_array(
        [c.dictionary if column.type == CODED else c for c in column.chunks], pa.string()
    )
    texts.validate(full=True)
    longest = pc.max(pc.binary_length(texts)).as_py() or 0
    if longest > limits.FIELD_CHARACTERS:
        raise _overlong(f"{source}: a field of {name!r}")
    # Two stray quotes make one field of the rows between them.
    if longest > 2 * len(dialect.names):
        broken = texts.filter(pc.match_substring(texts, "\n"))
        if any(_holds_rows(cell, dialect) for cell in broken.to_pylist()):
            raise pa.ArrowInvalid("rows inside a field")


def _overlong(field: str) -> InputError:
    limit = f"the limit of {limits.FIELD_CHARACTERS:,} characters"
    return InputError(f"{field} is longer than {limit}. Look for a quote that is not closed.", "over_limit")


def _records(data: bytes, dialect: _Dialect, source: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, with their lines. If a quote is left open, the last ends with `_END`."""
    lines = io.TextIOWrapper(pa.BufferReader(memoryview(data)[dialect.bytes_above :]), "utf-8", newline="")
    reader = csv.reader(chain(lines, [_END]), delimiter=dialect.separator, skipinitialspace=True)
    line = dialect.lines_above + 1
    try:
        for cells in reader:
            if cells != [_END] and any(map(str.strip, cells)):
                yield line, cells
            start, line = line, dialect.lines_above + reader.line_num + 1
            if line - start > 1 and any(_holds_rows(cell, dialect) for cell in cells):
                text = f"{source}, line {start:,}: a quote is not closed. Close or remove it."
                raise InputError(text, "malformed")
    except csv.Error:
        raise _overlong(f"{source}, line {line:,}: a field") from None
    yield line, []  # the end


def _holds_rows(cell: str, dialect: _Dialect) -> bool:
    return "\n" in cell and cell.partition("\n")[2].count(dialect.separator) >= max(3, len(dialect.names) - 1)


def _even_rows(
    data: bytes, dialect: _Dialect, source: str, allow_cut: bool, notes: list[Note]
) -> Iterator[list[str]]:
    width, named = len(dialect.names), _filled_width(dialect.names)
    full = [row for row in dialect.rows if len(row) >= named]
    numeric = [
        {is_number(row[i].strip()) for row in full if row[i].strip() not in BLANKS} for i in range(named)
    ]
    short_widths, line_ended = set(), data.endswith((b"\r", b"\n"))
    for (line, cells), (_, following) in pairwise(_records(data, dialect, source)):
        last = not following
        open_quote = last and cells[-1].endswith(_END)
        remark = len(cells) <= max(1, named // 2) and FOOTER.match(cells[0])
        short = len(cells) < named and not remark and not (len(cells) == 1 and line_ended and last)
        if open_quote or (last and short and len(cells) not in short_widths):
            cause = "inside a quoted field" if open_quote else f"in field {len(cells)} of {width}"
            notes.append(cut_short(source, f"line {line:,} stops {cause}", allow_cut))
            return
        # Spreadsheets leave off blank fields at the end of a row; a field lost further in shifts the rest.
        if _filled_width(cells) > width or (short and len(cells) > 1 and _shifted(cells, numeric)):
            raise InputError(
                f"{source}, line {line:,}: {len(cells)} fields where the header has {width}. Mend "
                f"that line; text that holds {dialect.separator!r} or a line break needs quotes around it.",
                "malformed",
            )
        if short:
            short_widths.add(len(cells))
        fields = [dialect.separator.join(cells)] if remark else cells
        yield fields[:width] + [""] * (width - len(fields))


def _shifted(cells: list[str], numeric: list[set[bool]]) -> bool:
    given = ((cell.strip(), seen) for cell, seen in zip(cells, numeric, strict=False))
    return any(seen and cell not in BLANKS and is_number(cell) not in seen for cell, seen in given)
