"""Twin of ``compiled/contingency.pyx``, which gives each kernel's preconditions and cost.

Indices are unsigned, which spares Numba's test for a negative index.
"""

from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from fastcrime_ext.jit.options import kernel

Array = NDArray[Any]

NARROW_ROWS = 16
CELL_ROWS = 512


@kernel
def narrow(values: Array, bases: Array, start: int, stop: int, low_bytes: Array, bits: Array) -> None:
    block = max(1, stop - start) if values.strides[0] == values.itemsize else NARROW_ROWS
    for first in range(start, stop, block):
        last = min(first + block, stop)
        for column in range(uint64(values.shape[1])):
            base, seen = uint64(bases[column]), uint64(0)
            for row in range(uint64(first), uint64(last)):
                value = uint64(np.int64(values[row, column])) - base
                low_bytes[column, row] = value
                seen |= value
            bits[column] |= seen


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
    cells = np.empty((4, CELL_ROWS), np.uint16)
    quarter = (stop - start) // 4
    for done in range(0, quarter, CELL_ROWS):
        size = uint64(min(CELL_ROWS, quarter - done))
        for part in range(4):
            for i in range(size):
                row = uint64(start + part * quarter + done) + i
                cells[part, i] = a[row] * step_a + b[row] * step_b + c[row] * step_c + d[row]
        for i in range(size):
            for part in range(4):
                joint[cells[part, i]] += 1
    for last in range(start + 4 * quarter, stop):
        joint[a[last] * step_a + b[last] * step_b + c[last] * step_c + d[last]] += 1


@kernel
def add_margins(joint: Array, ab: Array, ac: Array, ad: Array, bc: Array, bd: Array, cd: Array) -> None:
    for a in range(joint.shape[0]):
        for b in range(joint.shape[1]):
            for c in range(joint.shape[2]):
                total = np.int64(0)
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


@kernel
def chi_square(table: Array, totals: Array) -> tuple[float, int, int, int]:
    height, width = uint64(table.shape[0]), uint64(table.shape[1])
    n, total, rows_used, columns_used = 0, 0.0, 0, 0
    for row in range(height):
        row_total = 0
        for column in range(width):
            row_total += table[row, column]
            totals[column] += table[row, column]
        totals[width + row] = row_total
        n += row_total
        rows_used += row_total > 0
    for column in range(width):
        columns_used += totals[column] > 0
    for row in range(height):
        for column in range(width):
            product = totals[width + row] * totals[column]
            if product:
                gap = np.float64(table[row, column] * n - product)
                total += gap * gap / product
    return total, n, rows_used, columns_used
