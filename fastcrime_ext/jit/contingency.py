"""Twin of ``compiled/contingency.pyx``, which gives each kernel's preconditions and cost.

Indices are unsigned, which spares Numba's test for a negative index.
"""

from typing import Any

import numpy as np
from numba import uint16, uint64
from numba.extending import intrinsic
from numpy.typing import NDArray

from fastcrime_ext.jit.lanes import on_stack
from fastcrime_ext.jit.options import kernel

Array = NDArray[Any]

NARROW_ROWS = 16
CELL_ROWS = 32

local_cells = on_stack(np.uint16, 2 * 4 * CELL_ROWS)


@intrinsic
def times_plus(_: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` in 16 bits. Numba would take 64, and so four times the vector instructions."""
    signature = uint16(uint16, uint16, uint16)
    return signature, lambda _, builder, __, args: builder.add(builder.mul(args[0], args[1]), args[2])


@kernel
def narrow(values: Array, bases: Array, start: int, stop: int, low_bytes: Array, found: Array) -> None:
    block = max(1, stop - start) if values.strides[0] == values.itemsize else NARROW_ROWS
    for first in range(start, stop, block):
        last = min(first + block, stop)
        for column in range(uint64(values.shape[1])):
            base, seen = uint64(bases[column]), uint64(0)
            for row in range(uint64(first), uint64(last)):
                value = uint64(np.int64(values[row, column])) - base
                low_bytes[column, row] = value
                seen |= value
            found[column, 0] |= seen
    for column in range(values.shape[1]):
        lowest, highest = np.uint8(255), np.uint8(0)
        for row in range(uint64(start), uint64(stop)):
            lowest, highest = min(lowest, low_bytes[column, row]), max(highest, low_bytes[column, row])
        found[column, 1], found[column, 2] = lowest, highest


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
    cells = local_cells()
    blocks = (stop - start) // (4 * CELL_ROWS)
    for block in range(blocks + 1):
        if block < blocks:
            for part in range(4):
                first, at = start + (part * blocks + block) * CELL_ROWS, (4 * (block & 1) + part) * CELL_ROWS
                for i in range(CELL_ROWS):
                    row = uint64(first + i)
                    cell = times_plus(b[row], step_b, times_plus(c[row], step_c, d[row]))
                    cells[at + i] = times_plus(a[row], step_a, cell)
        if block > 0:
            for i in range(CELL_ROWS):
                for part in range(4):
                    joint[cells[(4 * (~block & 1) + part) * CELL_ROWS + i]] += 1
    for last in range(start + 4 * blocks * CELL_ROWS, stop):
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
