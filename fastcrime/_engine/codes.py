"""Columns of any kind, turned into small integer codes without hashing where that can be avoided."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.backend import compiled, kernels
from fastcrime._engine.memory import empty_aligned
from fastcrime._engine.optional import factorize, installed, is_from
from fastcrime._engine.threads import for_chunks
from fastcrime.errors import InputError

if TYPE_CHECKING:  # The drop-ins encode their labels here, and must work without these two.
    import pandas as pd
    import pyarrow as pa

BYTE_LEVELS = 256
_CHUNK_VALUES = 1 << 18  # Values encoded by one task; a convention.
_LONG_ROWS = 1 << 13  # With fewer, hashing by pandas or Arrow is as quick; a convention.
_SAMPLE_ROWS = 512  # A convention. A sample only picks a route, which is checked on all rows.


@dataclass(frozen=True)
class Coded:
    """A column as indices in `levels`. Missing values have the one index after the last level.

    The levels are distinct, and need not all occur.
    """

    codes: NDArray[Any]  # Contiguous; uint8 if `size` allows, else uint32.
    levels: Any  # A NumPy or pandas array.
    has_missing: bool = False
    ordered: bool = False  # The user chose the order of the levels, as a pandas categorical lets them.

    def __post_init__(self) -> None:
        self.codes.flags.writeable = False  # Some are the user's own; and Numba compiles for one kind only.

    @property
    def size(self) -> int:
        return len(self.levels) + self.has_missing

    def totals(self) -> NDArray[np.int64]:
        return np.bincount(self.codes, minlength=self.size)

    def labels(self) -> "pd.Index":
        """What each code stands for."""
        import pandas as pd

        levels = pd.Index(self.levels, tupleize_cols=False)
        if not self.has_missing:
            return levels
        if levels.dtype.kind == "f" or levels.dtype == "str":
            return levels.insert(len(levels), np.nan)
        return pd.Index([*levels, np.nan], object, tupleize_cols=False)  # NaN would make floats of integers.


def sample_of(rows: NDArray[Any]) -> NDArray[Any]:
    """A few hundred rows from all over `rows`."""
    return rows[:: len(rows) // _SAMPLE_ROWS | 1]  # Odd, not to fall in step with alternating rows.


def as_column(values: Any, name: str) -> Any:
    """View `values` as a one-dimensional NumPy, pandas or Arrow array."""
    if (
        isinstance(values, list | tuple | np.ma.MaskedArray)
        and np.ndim(values[:1]) == 1
        and installed("pandas")
    ):
        import pandas as pd

        given = values
        values = pd.Series(given)  # NumPy would turn the numbers and NaN in a list of text into text.
        if values.dtype.kind == "f" and values.abs().max() >= 2**53:  # As floats, long integers would merge.
            values = pd.Series(given.tolist() if isinstance(given, np.ndarray) else given, dtype=object)
    if is_from("pandas", values, "Series", "Index"):
        return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
    if _is_arrow(values) or is_from("pandas", values, "api.extensions.ExtensionArray"):
        return values
    if (
        hasattr(values, "to_arrow")
        and len(values.shape) == 1
        and installed("pyarrow")
        and installed("pandas")
    ):
        return values.to_arrow()
    array = np.asarray(values)
    if array.ndim != 1:
        raise InputError(f"`{name}` must be one column of values, but its shape is {array.shape}.")
    return array


def _is_arrow(values: Any) -> bool:
    """Whether to encode it with Arrow, whose levels are then read through pandas."""
    return is_from("pyarrow", values, "Array", "ChunkedArray") and installed("pandas")


def column_names(table: Any) -> list[Hashable] | None:
    """The names in a pandas, Arrow or Polars table; None for anything else."""
    if is_from("pyarrow", table, "Table", "RecordBatch"):
        return list(table.column_names)
    return (
        list(table.columns)
        if is_from("pandas", table, "DataFrame") or hasattr(table, "get_columns")
        else None
    )


def encode_table(table: Any, threads: int) -> list[Coded]:
    """Encode each column of a table or two-dimensional array."""
    plain = not isinstance(table, list | tuple | np.ma.MaskedArray)
    if column_names(table) is None:
        table = np.asarray(table) if plain else np.ma.asarray(table, dtype=object)
        if table.ndim != 2:
            raise InputError(f"`table` must have rows and columns, but its shape is {table.shape}.")
    if 0 in table.shape:
        raise InputError(f"`table` is empty: its shape is {table.shape}.", "empty")
    if isinstance(table, np.ndarray):
        if table.dtype in (np.int32, np.int64):
            return _encode_integers(table, threads)
        columns = list(table.T) if plain else table.T.tolist()
    elif is_from("pandas", table, "DataFrame"):
        columns = [column for _, column in table.items()]
    else:
        columns = table.get_columns() if hasattr(table, "get_columns") else table.columns
    return encode_columns([as_column(column, "table") for column in columns], threads)


def encode_columns(columns: list[Any], threads: int) -> list[Coded]:
    """Encode the results of `as_column`, side by side. They have one length, above 0."""
    coded: dict[int, Coded] = {}

    def task(_: int, start: int, stop: int) -> None:
        coded.update({i: encode(columns[i]) for i in range(start, stop)})

    for_chunks(task, len(columns), chunk=max(1, _CHUNK_VALUES // 2 // len(columns[0])), threads=threads)
    return [coded[i] for i in range(len(columns))]


def encode(column: Any, threads: int = 1) -> Coded:
    """Encode a result of `as_column` that is not empty."""
    if is_from("pandas", column, "Categorical"):
        return replace(_from_indices(column.codes, column.categories), ordered=True)
    if _is_arrow(column) or is_from("pandas", column, "arrays.ArrowExtensionArray"):
        import pyarrow as pa

        column = column if _is_arrow(column) else pa.array(column)
        return _encode_arrow(column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column]))
    if is_from("pandas", column, "arrays.FloatingArray"):  # It can tell NaN from NA; we do not.
        column = column.to_numpy(column.dtype.numpy_dtype, na_value=np.nan)
    if not isinstance(column, np.ndarray):
        return _from_indices(*factorize(column))
    if not column.dtype.isnative:
        column = column.astype(column.dtype.newbyteorder("="))
    if column.dtype == np.float16:  # pandas has no index of these.
        column = column.astype(np.float32)
    if column.dtype.kind == "b":
        return Coded((column.view(np.uint8) != 0).view(np.uint8), np.array([False, True]))
    if column.dtype in (np.int32, np.int64):
        return _encode_integers(column[:, None], threads)[0]
    if column.dtype.kind in "iu":
        return _encode_range(column)
    if column.dtype.kind == "f" and len(column) >= _LONG_ROWS and (coded := _encode_whole_floats(column)):
        return coded
    return _from_indices(*factorize(column))


def _code_type(size: int) -> type:
    return np.uint8 if size <= BYTE_LEVELS else np.uint32


def _from_indices(indices: NDArray[Any], levels: Any) -> Coded:
    """Encode indices in `levels`, where -1 is missing."""
    has_missing = bool(indices.min() < 0)
    if indices.dtype == np.int8 and not has_missing and len(levels) <= BYTE_LEVELS:
        return Coded(np.ascontiguousarray(indices).view(np.uint8), levels)
    codes: NDArray[Any] = indices.astype(_code_type(len(levels) + has_missing))
    if has_missing:
        codes[indices < 0] = len(levels)
    return Coded(codes, levels, has_missing)


def _encode_range(values: NDArray[Any]) -> Coded:
    values = np.ascontiguousarray(values)
    lowest, highest = int(values.min()), int(values.max())
    if highest - lowest >= BYTE_LEVELS:  # Hashing drops the gaps, which would make every table larger.
        return _from_indices(*factorize(values))
    codes = values.astype(np.uint8)
    codes -= np.uint8(lowest % BYTE_LEVELS)  # Wraps around, as the cast did.
    return Coded(codes, np.array(range(lowest, highest + 1), values.dtype))


def _encode_whole_floats(values: NDArray[Any]) -> Coded | None:
    """Encode small whole numbers, which one blank makes floats of. None for other floats."""
    if (np.trunc(sample := sample_of(values)) < sample).any():
        return None
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    if not 0 <= lowest <= highest < BYTE_LEVELS - 1:
        return None
    size = int(highest) + 1
    filled = np.fmin(values, size)
    codes = filled.astype(np.uint8)
    if (codes != filled).any():
        return None
    return Coded(codes, np.arange(size, dtype=values.dtype), bool(codes.max() == size))


def _encode_integers(table: NDArray[Any], threads: int) -> list[Coded]:
    """Read the table once, assuming that each column lies within 256 of a base that a sample shows."""
    narrow = kernels("contingency").narrow
    table = np.require(table, requirements="A")
    n_rows, n_columns = table.shape
    sample = sample_of(table)
    lowest = sample.min(axis=0).astype(np.int64)
    bases = np.where((lowest >= 0) & (sample.max(axis=0) < BYTE_LEVELS), 0, lowest)
    low_bytes = empty_aligned(n_columns, n_rows, dtype=np.uint8)
    parts = []

    def task(_: int, start: int, stop: int) -> None:
        parts.append(found := np.zeros((n_columns, 3), np.uint64))
        narrow(table, bases, start, stop, low_bytes, found)

    for_chunks(task, n_rows, chunk=max(1024, _CHUNK_VALUES // n_columns), threads=threads)
    columns = []
    least, most = np.min(parts, axis=0).tolist(), np.max(parts, axis=0).tolist()
    for i, ((_, first, _), (spread, _, last)) in enumerate(zip(least, most, strict=True)):
        if spread >= BYTE_LEVELS:
            columns.append(_encode_range(table[:, i]))
            continue
        if first:
            low_bytes[i] -= np.uint8(first)
        columns.append(Coded(low_bytes[i], (bases[i] + np.arange(first, last + 1)).astype(table.dtype)))
    return columns


def _encode_arrow(column: "pa.ChunkedArray") -> Coded:
    import pyarrow as pa

    kind = column.type
    if pa.types.is_floating(kind) or pa.types.is_null(kind):  # Arrow tells NaN from null; we do not.
        return encode(column.cast(pa.float64()).to_numpy())
    if (pa.types.is_integer(kind) or pa.types.is_boolean(kind)) and not column.null_count:
        return encode(column.to_numpy())
    is_text = kind in (pa.string(), pa.large_string())
    if is_text and len(column) >= _LONG_ROWS * column.num_chunks and (coded := _encode_few_words(column)):
        return coded
    given = pa.types.is_dictionary(kind)
    if given and any(chunk.dictionary.null_count for chunk in column.chunks):
        return _encode_arrow(column.cast(kind.value_type))  # Arrow cannot unify such dictionaries.
    whole = column.cast(pa.dictionary(pa.int32(), kind.value_type)) if given else column.dictionary_encode()
    whole = whole.combine_chunks()
    indices, levels = whole.indices.fill_null(-1).to_numpy(), whole.dictionary.to_pandas()
    if given and (levels.hasnans or not levels.is_unique):
        merged, levels = factorize(levels)
        indices = np.append(merged, -1)[indices]
    return _from_indices(indices, levels.array)


def _encode_few_words(column: "pa.ChunkedArray") -> Coded | None:
    """Encode text as Arrow would, only faster. None if it has more than a few hundred values."""
    import pyarrow as pa

    parts, words = [], []
    for chunk in filter(len, column.cast(pa.large_string()).chunks):
        _, offsets, text = chunk.buffers()
        starts = np.frombuffer(offsets, np.int64, len(chunk) + 1, 8 * chunk.offset)
        missing = chunk.is_null().to_numpy(zero_copy_only=False) if chunk.null_count else np.empty(0, bool)
        parts.append(np.empty(len(chunk), np.int16))
        first_rows = compiled("distinct").number_words(
            np.require(starts, requirements="A"),
            np.frombuffer(text or b" ", np.uint8),
            missing.view(np.uint8),
            parts[-1],
        )
        if first_rows is None:
            return None
        words.append(chunk.take(np.array(first_rows, np.int64)))
    merged = pa.concat_arrays(words).dictionary_encode()
    places = np.split(merged.indices.to_numpy(), np.cumsum([len(some) for some in words]))
    # The first chunk's words come first, and keep their numbers.
    later = [
        np.append(place, np.int32(-1)).take(part) for place, part in zip(places[1:-1], parts[1:], strict=True)
    ]
    indices = np.concatenate([parts[0], *later]) if later else parts[0]
    return _from_indices(indices, merged.dictionary.to_pandas().array)
