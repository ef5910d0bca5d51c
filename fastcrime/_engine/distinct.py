"""Merge repeated rows, so that work is done once a point."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcrime._engine.backend import compiled
from fastcrime._engine.fallback import Uncovered

_CHUNK_VALUES = 1 << 21  # Between two chances of Ctrl-C.


class Distinct(NamedTuple):
    """The distinct points among some rows, in the order of their first rows.

    Attributes
    ----------
    points : (n_points, n_dims) float64
    first_row : (n_points,) int64
    point_of : (n_rows,) int64
        Each row's point; its `bincount` gives the points' weights.
    """

    points: NDArray[np.float64]
    first_row: NDArray[np.int64]
    point_of: NDArray[np.int64]


def merge_rows(rows: NDArray[np.float64]) -> Distinct:
    """Find the distinct points of `rows`, which is C-contiguous and has at least one column, in linear time."""
    n, n_dims = rows.shape
    if n >= 2**32:
        raise Uncovered("the input has over four billion rows")
    # A page of `np.zeros` that is read before it is written would fault twice.
    table = np.full(1 << (n + n // 2).bit_length(), 0, np.uint32)
    first_row, point_of = np.empty(n, np.int64), np.empty(n, np.int64)
    number_rows, n_points, chunk = compiled("distinct").number_rows, 0, max(1, _CHUNK_VALUES // n_dims)
    for start in range(0, n, chunk):
        n_points = number_rows(rows, start, min(start + chunk, n), n_points, table, first_row, point_of)
    del table
    first_row = first_row[:n_points]
    return Distinct(rows if n_points == n else rows.take(first_row, axis=0), first_row, point_of)
