"""Cell values: blanks, numbers and labels, however they are spelled.

Columns are Arrow arrays of text (plain or dictionary-coded) or numbers. Whatever needs Python runs once
for each distinct value, never for each row.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

CODED = pa.dictionary(pa.int32(), pa.string())
# pandas 3's `str` dtype. Before pandas 3, that name means objects, and turns a missing value into "nan".
TEXT = (
    pd.StringDtype("pyarrow_numpy")
    if pd.__version__.startswith("2.2.")
    else pd.StringDtype("pyarrow", na_value=np.nan)
)
_BLANKS = ("", "na", "n/a", "nan", "null", "(null)", "<null>", "<na>", "#n/a", "#value!", "#ref!", "#div/0!")
BLANKS = sorted({"NaN", "NaT"} | {case(b) for b in _BLANKS for case in (str.lower, str.upper, str.title)})
_PADDING = " \t\r\n\0\u00a0\u202f\u3000\ufeff\u200b"
# By a value's first and last byte: whether it may be padded, or spell "blank".
_MAY_TRIM = np.ones((256, 256), bool)
_MAY_TRIM[ord("!") : ord("~") + 1, ord("!") : ord("~") + 1] = False
_MAY_TRIM[[ord(b[0]) for b in BLANKS if b], [ord(b[-1]) for b in BLANKS if b]] = True
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---")

# "17E40" is a police beat: an exponent needs a decimal point or a sign.
_PLAIN = re.compile(r"[-+]?(\d+|(\d+\.\d*|\.\d+)(e[-+]?\d+)?|\d+e[-+]\d+)", re.IGNORECASE)
_MARKED = re.compile(
    r"([-+]?)([1-9]\d{0,2}([., '])\d{3}(?:\3\d{3})*|\d*)(?:(?!\3)([.,])(\d+(?:[eE][-+]?\d+)?))?"
)
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
# ASCII with single spaces that ends in a letter: `value_key` would only put it in lower case.
_ITS_OWN_KEY = r"^([!-~]+ )*[!-~]*[A-Za-z]$"
_LARGEST_EXACT = 2**53  # whole number in float64
ROWS_IN_CACHE = 50_000  # Arrays of so many rows, or 1 MB of their text, stay in a processor's cache.
HEAD_ROWS = 20_000  # The first rows, by which a column is judged to be free text: a convention.


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """A column's name without letter case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def is_text(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.string(), CODED)


def concatenated(parts: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Parts of a column end to end, in a type that holds them all."""
    kinds = {part.type for part in parts if part.null_count < len(part)} or {CODED}
    widest = (kind for kind in (CODED, pa.string()) if kind in kinds)
    kind = next(iter(kinds)) if len(kinds) == 1 else next(widest, pa.float64())
    chunks = []
    for part in parts:
        if part.null_count == len(part):
            chunks.append(pa.nulls(len(part), kind))
        elif part.type != kind == CODED:
            chunks += part.cast(pa.string()).dictionary_encode().chunks
        else:
            chunks += part.cast(kind, safe=False).chunks
    return pa.chunked_array(chunks, kind)


def trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column without padding, and with every spelling of "blank" as null."""
    if column.type == pa.string():
        return pa.chunked_array(map(_trimmed_text, column.chunks), pa.string())
    if column.type != CODED:
        return column
    whole = dictionary_coded(column)
    words = _trimmed_text(whole.dictionary)
    if not words.equals(whole.dictionary):
        whole = words.dictionary_encode().take(whole.indices)
    return pa.chunked_array([whole])


def _trimmed_text(text: pa.Array) -> pa.Array:
    if len(text) == text.null_count:
        return text
    # Most columns need nothing, which the first and last byte of each value show.
    starts, data = text_buffers(text)
    if len(data) and np.count_nonzero(starts[1:] == starts[:-1]) == text.null_count:
        first, last = (data.take(at, mode="clip").astype(np.uint16) for at in (starts[:-1], starts[1:] - 1))
        if not _MAY_TRIM.take(first << 8 | last).any():
            return text
    text = pc.utf8_trim(text, _PADDING)
    return pc.if_else(pc.is_in(text, pa.array(BLANKS)), None, text)


def text_buffers(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each value starts (and the last one ends), and the bytes of them all."""
    _, offsets, data = text.buffers()
    starts = np.frombuffer(offsets, np.int32)[text.offset :][: len(text) + 1]
    return starts - starts[0], np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]


def dictionary_coded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    """The column as one array of codes into its distinct values."""
    coded = column if column.type == CODED else column.dictionary_encode()
    return coded.chunk(0) if coded.num_chunks == 1 else coded.combine_chunks()  # which always copies


def is_filled(column: pa.ChunkedArray) -> np.ndarray:
    """Which rows are not blank."""
    if not column.null_count:
        return np.ones(len(column), bool)
    return column.is_valid().cast(pa.uint8()).to_numpy().view(bool)  # Arrow is slow to give NumPy booleans.


def distinct(column: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct values, and for each row its value's number, or -1 if it is blank."""
    coded = dictionary_coded(column)
    return coded.dictionary, coded.indices.fill_null(-1).to_numpy()


def looked_up(per_value: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """``per_value[codes]``, a block at a time: NumPy first copies the codes as 64 bits."""
    found = np.empty(len(codes), per_value.dtype)
    for start in range(0, len(codes), ROWS_IN_CACHE):
        rows = slice(start, start + ROWS_IN_CACHE)
        per_value.take(codes[rows], out=found[rows], mode="wrap")
    return found


def tallied(codes: np.ndarray, size: int) -> np.ndarray:
    """How many rows have each of the codes that `distinct` gave."""
    blocks = np.array_split(codes, 1 + len(codes) // (ROWS_IN_CACHE + size))
    counts = (np.bincount(np.add(block, 1, dtype=np.intp), minlength=size + 1)[1:] for block in blocks)
    return reduce(np.add, counts)


def spread(per_value: Iterable[float | None], codes: np.ndarray) -> np.ndarray:
    """A number for each row from a number for each distinct value; NaN where there is none."""
    return looked_up(np.array([*per_value, None], np.float64), codes)


def evenly(rows: int, most: int) -> np.ndarray:
    """At most so many row numbers, evenly spread."""
    return np.linspace(0, rows - 1, min(rows, most)).astype(np.int64)


def evenly_among(rows: np.ndarray, most: int) -> np.ndarray:
    """The numbers of at most so many of the rows in this mask, at equal steps."""
    others = np.flatnonzero(~rows)  # Usually far fewer to list.
    count = len(rows) - len(others)
    ranks = np.arange(0, count, max(1, -(-count // most)))
    return ranks + np.searchsorted(others - np.arange(len(others)), ranks, "right")


def sample(column: pa.ChunkedArray, size: int = 200) -> pa.ChunkedArray:
    """Up to `size` values that are not blank, as text, from all over the column."""
    return taken(column, evenly_among(is_filled(column), size))


def taken(column: pa.ChunkedArray, rows: np.ndarray) -> pa.ChunkedArray:
    """A few rows, given in ascending order, as text."""
    # Taking from the chunked array would first join its chunks.
    starts = np.cumsum([0, *map(len, column.chunks)])
    chunk = np.searchsorted(starts, rows, "right") - 1
    within, edges = pa.array(rows - starts[chunk]), np.searchsorted(rows, starts).tolist()
    parts = [c.take(within[a:b]) for c, (a, b) in zip(column.chunks, pairwise(edges), strict=True) if a < b]
    return pa.chunked_array([pa.chunked_array(parts, column.type).cast(pa.string()).combine_chunks()])


def numbers(column: pa.ChunkedArray, *, mark: Literal["decimal", "thousands"] | None = None) -> np.ndarray:
    """The column as float64, with NaN for whatever is not a number.

    `mark` says what the one mark in 1,234 or 1.234 is. Without it the column's other values decide,
    and failing that a point is decimal and a comma is not.
    """
    if not is_text(column):
        return _finite(np.require(column.to_numpy(), np.float64, "W"))
    if column.type == pa.string() and mark != "thousands":
        try:
            return numbers(column.cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    words, codes = distinct(column)
    spelled = [_signed(word) for word in words.to_pylist()]
    decimal = {"decimal": ".,", "thousands": ""}[mark] if mark else _decimal_marks(spelled)
    return _finite(spread((_number(word, decimal) for word in spelled), codes))


def _finite(values: np.ndarray) -> np.ndarray:
    values[np.isinf(values)] = np.nan
    return values


def _signed(word: str) -> str:
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).translate(_TYPOGRAPHY)
    if word.endswith("-") or (word.startswith("(") and word.endswith(")")):
        return "-" + word.strip("()-")
    return word


def _decimal_marks(words: list[str]) -> str:
    for word in words:
        if not _EITHER.fullmatch(word) and (match := _MARKED.fullmatch(word)):
            if match[4]:
                return match[4]
            if match[3] in (".", ","):
                return ".,".replace(match[3], "")
    return "."


def _number(word: str, decimal_marks: str) -> float | None:
    if either := _EITHER.fullmatch(word):
        return float(word.replace(either[1], "." if either[1] in decimal_marks else ""))
    if _PLAIN.fullmatch(word):
        return float(word)
    if (match := _MARKED.fullmatch(word)) and (match[2] or match[5]):
        return float(f"{match[1]}0{re.sub('[^0-9]', '', match[2])}.{match[5] or 0}")
    return None


def is_number(word: str) -> bool:
    return _number(_signed(word), ".") is not None


def value_key(value: object) -> str:
    """What two spellings of one value have in common."""
    text = str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    text = " ".join(text.split()).casefold()
    if text[-1:].isalpha():
        return text
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    if _PLAIN.fullmatch(text) and math.isfinite(number := float(text)):
        return str(int(number)) if number.is_integer() else repr(number)
    return text.removesuffix(".") or text


def value_keys(values: Iterable[object]) -> np.ndarray:
    """Text keys that are equal for equal values, whichever file or spelling they came from.

    Parameters
    ----------
    values : array-like of shape (n,)

    Returns
    -------
    ndarray of shape (n,), dtype object
        Letter case, padding and the spelling of numbers make no difference. None where a value is missing.

    Examples
    --------
    >>> value_keys(["025", 25, 25.0, " Theft", "THEFT", None]).tolist()
    ['25', '25', '25', 'theft', 'theft', None]
    """
    codes, found = pd.factorize(pd.Series(values))
    return np.array([*map(value_key, found), None], object)[codes]


def kept_spellings(found: pa.Array, rows: np.ndarray) -> pa.Array:
    """For each spelling, the one that stands for its value: that of most `rows`, then the first in order."""
    words, keys = found, pc.ascii_lower(found)
    unusual = pc.invert(pc.match_substring_regex(found, _ITS_OWN_KEY))
    if unusual.true_count:
        tidy = [unicodedata.normalize("NFC", " ".join(w.split())) for w in found.filter(unusual).to_pylist()]
        words = pc.replace_with_mask(words, unusual, pa.array(tidy))
        keys = pc.replace_with_mask(keys, unusual, pa.array(map(value_key, tidy)))
    word, key = (text.dictionary_encode().indices.to_numpy() for text in (words, keys))
    if key.max(initial=-1) + 1 == len(key):
        return words
    ranked = pa.table({"rows": np.bincount(word, rows)[word], "word": words})
    order = pc.sort_indices(ranked, [("rows", "descending"), ("word", "ascending")]).to_numpy()
    return words.take(order[np.unique(key[order], return_index=True)[1]][key])


def category_index(words: pa.Array | Sequence[str]) -> pd.Index:
    """Words, none missing, in the type that the installed pandas gives the categories of text."""
    return pd.Index(pd.array(words, dtype=TEXT)).astype(str)


def labels(column: pa.ChunkedArray) -> pd.Categorical:
    """The column as sorted categories. Spellings of one value take the commonest among them."""
    found, codes = distinct(column)
    rows = tallied(codes, len(found))
    kept = kept_spellings(found.cast(pa.string()), rows)
    categories = kept.filter(rows > 0).unique().sort()
    recode = np.append(pc.index_in(kept, categories).fill_null(-1), [-1])
    codes = looked_up(recode.astype(np.min_scalar_type(-len(categories) - 1)), codes)
    return pd.Categorical.from_codes(codes, category_index(categories), validate=False)


def _as_numbers(column: pa.ChunkedArray) -> np.ndarray | None:
    if pa.types.is_integer(column.type):
        # With blanks these are floats, and a long identifier would lose its last digits.
        values = np.require(column.to_numpy(), requirements="W")
        ends = pc.min_max(column).as_py().values() if column.null_count else ()
        return None if any(abs(end or 0) >= _LARGEST_EXACT for end in ends) else values
    if column.type == CODED:
        words, codes = distinct(column)
        used = np.flatnonzero(tallied(codes, len(words)))
        blank = pa.nulls(int(column.null_count > 0), pa.string())
        if (values := _as_numbers(pa.chunked_array([words.take(used), blank]))) is None:
            return None
        by_code = np.resize(values[-1:], len(words) + 1)
        by_code[used] = values[: len(used)]
        return looked_up(by_code, codes)
    values = numbers(column)
    known = values[~np.isnan(values)]
    whole = np.array_equal(known, np.floor(known))
    if whole and np.abs(known).max(initial=0) >= _LARGEST_EXACT:
        return values if pa.types.is_floating(column.type) else None
    if is_text(column) and len(known) < len(column) - column.null_count:
        return None
    return values.astype(np.int64) if whole and len(known) == len(values) else values


def numbers_if_all(column: pa.ChunkedArray) -> np.ndarray | None:
    """The column as int64 or float64, or None if that would lose anything."""
    numeric = not is_text(column) or all(map(is_number, sample(column, 50).to_pylist()))
    return _as_numbers(column) if numeric else None


def is_free_text(column: pa.ChunkedArray) -> bool:
    """Whether the values are nearly all distinct, so that categories would save nothing; limits by convention."""
    head = column.slice(0, HEAD_ROWS).drop_null()
    return column.type != CODED and len(head) > 1_000 and len(head.unique()) > 0.9 * len(head)


def typed(column: pa.ChunkedArray) -> np.ndarray | pd.api.extensions.ExtensionArray:
    """A column of unknown meaning as numbers, as text or as categories."""
    if (values := numbers_if_all(column)) is not None:
        return values
    return pd.array(column.cast(pa.large_string()), dtype=TEXT) if is_free_text(column) else labels(column)
