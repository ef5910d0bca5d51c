"""Allocate the arrays that kernels fill."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CACHE_LINE = 64
_HUGE_PAGE = 1 << 21


def empty_aligned(*shape: int, dtype: type = np.float64) -> NDArray[Any]:
    """As `np.empty`, starting on a cache line or, from half a huge page up, taking whole huge pages.

    On Linux, NumPy asks for huge pages for 4 MB or more, but gets only those that lie wholly within the array. The
    first write to the ordinary pages at its ends can take longer than that to all the rest, and threads queue for it.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _CACHE_LINE:  # As for one query, where the rest would take longer than the search.
        return np.empty(shape, dtype)
    unit = _HUGE_PAGE if 2 * size >= _HUGE_PAGE else _CACHE_LINE
    room = np.empty(size + -size % unit + unit, np.uint8)
    return np.ndarray(shape, dtype, room, -room.__array_interface__["data"][0] % unit)
