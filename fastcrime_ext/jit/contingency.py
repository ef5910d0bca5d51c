"""Twin of ``compiled/contingency.pyx``, which gives each kernel's preconditions and cost.

Indices are unsigned, which spares Numba's test for a negative index.
"""

from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from fastcrime_ext.jit.options import kernel

Array = NDArray[Any]

NARROW_ROWS = 64
CELL_ROWS = 1024


@kernel
def narrow(values: Array, start: int, stop: int, low_bytes: Array, lowest: Array, highest: Array) -> None:
    for first in range(start, stop, NARROW_ROWS):
        last = min(first + NARROW_ROWS, stop)
        for column in range(uint64(values.shape[1])):
            low, high = lowest[column], highest[column]
            for row in range(uint64(first), uint64(last)):
                value = values[row, column]
                low_bytes[column, row] = value
                low = min(low, value)
                high = max(high, value)
            lowest[column], highest[column] = low, high


@kernel
def count_four(
    a: Array,
    b: Array,
    c: Array,
    d: Array,
    step_a: int,
    step_b: int,
    step_c: int,
    start: int,
    stop: int,
    joint: Array,
) -> None:
    cells = np.empty(CELL_ROWS, np.uint16)
    for first in range(start, stop, CELL_ROWS):
        size = uint64(min(CELL_ROWS, stop - first))
        for i in range(size):
            row = uint64(first) + i
            cells[i] = a[row] * step_a + b[row] * step_b + c[row] * step_c + d[row]
        for i in range(size):
            joint[cells[i]] += 1


@kernel
def add_margins(joint: Array, ab: Array, ac: Array, ad: Array, bc: Array, bd: Array, cd: Array) -> None:
    for a in range(joint.shape[0]):
        for b in range(joint.shape[1]):
            for c in range(joint.shape[2]):
                total = 0
                for d in range(uint64(joint.shape[3])):
                    count = np.int64(joint[a, b, c, d])
                    ad[a, d] += count
                    bd[b, d] += count
                    cd[c, d] += count
                    total += count
                ab[a, b] += total
                ac[a, c] += total
                bc[b, c] += total


@kernel
def count_pair(x: Array, y: Array, start: int, stop: int, table: Array) -> None:
    for row in range(uint64(start), uint64(stop)):
        table[x[row], y[row]] += 1
