"""Which values of a table are above a threshold, in the forms that the Naive Bayes kernels read fastest.

In a tall table, eight features make one code of a byte, which the kernels count and score as a category. A data
frame is stored by column, and is read in place.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine import bayes
from fastcrime._engine.arrays import Floats
from fastcrime._engine.threads import for_chunks

# Conventions that affect speed only:
_BLOCK_VALUES = 1 << 19  # Compared in one step. With fewer, threads would wait for the GIL.
_PARALLEL_BYTES = 1 << 24  # The same, for the columns of a frame.
_TALL_ROWS = 1024  # Fewer do not repay tables of 256 codes.

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float64)  # (code, feature)


@dataclass(frozen=True)
class Packed:
    """A table of `shape`, as `np.packbits` packs its rows into `codes`."""

    codes: NDArray[np.uint8]
    shape: tuple[int, int]

    def count(
        self, labels: NDArray[Any], n_classes: int, weights: Floats | None, threads: int
    ) -> tuple[Floats, Floats]:
        """Sum the weights of each class's rows, and of those of them that have each feature."""
        sizes = np.full(self.codes.shape[1], len(_BITS), np.int64)
        tables = bayes.count_categories(self.codes, labels, n_classes, weights, sizes, threads)
        assert tables is not None
        counts = np.einsum("gkc,cf->kgf", tables, _BITS).reshape(n_classes, -1)
        return tables[0].sum(axis=1), counts[:, : self.shape[1]].copy()

    def scorer(self, log_odds: Floats, log_prior: Floats) -> bayes.Scorer:
        """Prepare to add up the (class, feature) `log_odds` of the features that each row has."""
        bayes.check_width(self, log_odds.shape[1])
        in_eights = np.pad(log_odds, [(0, 0), (0, -self.shape[1] % 8)]).reshape(len(log_odds), -1, 8)
        return bayes.category_scorer(self.codes, list(np.einsum("kgf,cf->gkc", in_eights, _BITS)), log_prior)


def is_tall(table: Any) -> bool:
    """Tell whether the columns of `table` are long enough to be worth a step each."""
    return table.shape[0] >= max(_TALL_ROWS, 8 * table.shape[1]) and table.shape[1] > 0


def rows_above(X: NDArray[Any], threshold: Any, threads: int) -> Packed | NDArray[np.uint8] | None:
    """Compare a table of numbers with `threshold`, as NumPy does; None if a value is not finite."""
    tall, (n_rows, n_features) = is_tall(X), X.shape
    if tall and X.strides[0] < X.strides[1]:
        return columns_above(list(X.T), threshold, threads)
    found, finite = np.empty((n_rows, -(-n_features // 8) if tall else n_features), np.uint8), []

    def task(_: int, start: int, stop: int) -> None:
        marks = np.empty((stop - start, n_features), bool)
        finite.append(_compare(X[start:stop], threshold, marks))
        found[start:stop] = _packed_rows(marks) if tall else marks

    for_chunks(task, n_rows, chunk=max(1, _BLOCK_VALUES // n_features), threads=threads)
    if not all(finite):
        return None
    return Packed(found, (n_rows, n_features)) if tall else found


def columns_above(columns: Sequence[NDArray[Any]], threshold: Any, threads: int) -> Packed | None:
    """As `rows_above`, for the tall table that `columns` make side by side."""
    n_rows = len(columns[0])
    codes, finite = np.zeros((-(-len(columns) // 8), n_rows), np.uint8), []
    common = np.result_type(*{column.dtype for column in columns}, threshold)
    if common.kind == "f":  # In a table of doubles, a column of singles is compared as doubles too.
        threshold = common.type(threshold)

    def task(_: int, group: int, __: int) -> None:
        for start in range(0, n_rows, _BLOCK_VALUES):
            part = codes[group, start : start + _BLOCK_VALUES]
            marks = np.empty(len(part), np.uint8)
            for bit, column in enumerate(columns[8 * group : 8 * group + 8]):
                finite.append(_compare(column[start : start + _BLOCK_VALUES], threshold, marks.view(bool)))
                part |= np.multiply(marks, 128 >> bit, out=marks)

    large = sum(column.nbytes for column in columns) > _PARALLEL_BYTES
    for_chunks(task, len(codes), chunk=1, threads=threads if large else 1)
    return Packed(codes.T, (n_rows, len(columns))) if all(finite) else None


def _packed_rows(marks: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """``np.packbits(marks, axis=1)``, which NumPy does much faster on one long row."""
    padded = np.zeros((len(marks), -(-marks.shape[1] // 8) * 8), bool)
    padded[:, : marks.shape[1]] = marks
    return np.packbits(padded).reshape(len(marks), -1)


def _compare(values: NDArray[Any], threshold: Any, marks: NDArray[np.bool_]) -> bool:
    if values.dtype.kind == "f":
        if not np.isfinite(values, out=marks).all():
            return False
    elif threshold < 1:  # Without a conversion of each value to a float.
        values, threshold = values.view(np.uint8) if values.dtype == bool else values, 0
    np.greater(values, threshold, out=marks)
    return True
