# build: avx2
"""Contingency counts. The plan that these loops serve is told in ``fastcrime._engine.contingency``."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

ctypedef fused integer:
    int32_t
    int64_t

ctypedef fused row_code:
    uint8_t
    uint32_t

ctypedef fused column_code:
    uint8_t
    uint32_t

cdef enum:
    NARROW_ROWS = 16  # A convention: so few that the next rows are prefetched while these are converted.
    CELL_ROWS = 32  # The bytes of an AVX2 register.


def narrow(const integer[:, :] values, const int64_t[::1] bases, Py_ssize_t start, Py_ssize_t stop,
           uint8_t[:, ::1] low_bytes, uint64_t[:, ::1] found):
    """Store the low byte of each value less its column's base, transposed.

    `found` starts as zeros. For each column it gets the OR of the whole differences, which is below 256 if
    nothing was lost, and the lowest and the highest byte. O(rows * columns).
    """
    cdef Py_ssize_t first = start, last, row, column
    cdef bint by_column = values.strides[0] == sizeof(integer)
    cdef uint64_t base, value, seen
    cdef const integer* source
    cdef uint8_t* target
    cdef uint8_t lowest, highest
    with nogil:
        while first < stop:
            last = stop if by_column else min(first + NARROW_ROWS, stop)
            for column in range(values.shape[1]):
                base, seen, target = bases[column], 0, &low_bytes[column, 0]
                if by_column:  # The same loop twice: this one becomes vector code.
                    source = &values[0, column]
                    for row in range(first, last):
                        value = <uint64_t>source[row] - base
                        target[row] = <uint8_t>value
                        seen |= value
                else:
                    for row in range(first, last):
                        value = <uint64_t>values[row, column] - base
                        target[row] = <uint8_t>value
                        seen |= value
                found[column, 0] |= seen
            first = last
        for column in range(values.shape[1]):
            lowest, highest, target = 255, 0, &low_bytes[column, 0]
            for row in range(start, stop):
                lowest, highest = min(lowest, target[row]), max(highest, target[row])
            found[column, 1], found[column, 2] = lowest, highest


def count_four(const uint8_t[::1] a, const uint8_t[::1] b, const uint8_t[::1] c, const uint8_t[::1] d,
               uint16_t step_a, uint16_t step_b, uint16_t step_c, Py_ssize_t start, Py_ssize_t stop,
               uint32_t[::1] joint):
    """Add one to ``joint[a * step_a + b * step_b + c * step_c + d]`` for each row.

    Every such cell is inside `joint`, which has at most 65,536. The quarters of the range take turns:
    in a sorted file neighbouring rows share a cell, and each would wait for the last. A short block's cells
    are worked out while the block before it is counted, which keeps both kinds of unit busy. O(rows).
    """
    cdef uint16_t cells[2][4][CELL_ROWS]
    cdef Py_ssize_t blocks = (stop - start) // (4 * CELL_ROWS), block, part, row, i
    with nogil:
        for block in range(blocks + 1):
            if block < blocks:
                for part in range(4):
                    row = start + (part * blocks + block) * CELL_ROWS
                    for i in range(CELL_ROWS):
                        cells[block & 1][part][i] = <uint16_t>(
                            a[row + i] * step_a + b[row + i] * step_b + c[row + i] * step_c + d[row + i]
                        )
            if block > 0:
                for i in range(CELL_ROWS):
                    for part in range(4):
                        joint[cells[~block & 1][part][i]] += 1
        for row in range(start + 4 * blocks * CELL_ROWS, stop):
            joint[a[row] * step_a + b[row] * step_b + c[row] * step_c + d[row]] += 1


def add_margins(const uint32_t[:, :, :, ::1] joint, int64_t[:, ::1] ab, int64_t[:, ::1] ac,
                int64_t[:, ::1] ad, int64_t[:, ::1] bc, int64_t[:, ::1] bd, int64_t[:, ::1] cd):
    """Add the six two-way margins of `joint` to the tables named after their axes. O(cells)."""
    cdef Py_ssize_t a, b, c, d, width = joint.shape[3]
    cdef int64_t count, total
    with nogil:
        for a in range(joint.shape[0]):
            for b in range(joint.shape[1]):
                for c in range(joint.shape[2]):
                    total = 0
                    for d in range(width):
                        count = joint[a, b, c, d]
                        ad[a, d] += count
                        bd[b, d] += count
                        cd[c, d] += count
                        total += count
                    ab[a, b] += total
                    ac[a, c] += total
                    bc[b, c] += total


def count_pair(const row_code[::1] x, const column_code[::1] y, Py_ssize_t start, Py_ssize_t stop,
               int64_t[:, ::1] table):
    """Add one to ``table[x, y]`` for each row. Every code is inside `table`. O(rows)."""
    cdef Py_ssize_t row
    with nogil:
        for row in range(start, stop):
            table[x[row], y[row]] += 1


def chi_square(const int64_t[:, ::1] table, int64_t[::1] totals):
    """Return n times the chi-square of `table`; then n, and how many rows and columns are not empty.

    `totals` is scratch: a zero for each column, then for each row. Each cell's gap is an integer, so
    independent columns give exactly 0. n is below 3e9. O(cells).
    """
    cdef Py_ssize_t row, column, width = table.shape[1], rows_used = 0, columns_used = 0
    cdef int64_t n = 0, row_total, product
    cdef double gap, total = 0
    with nogil:
        for row in range(table.shape[0]):
            row_total = 0
            for column in range(width):
                row_total += table[row, column]
                totals[column] += table[row, column]
            totals[width + row] = row_total
            n += row_total
            rows_used += row_total > 0
        for column in range(width):
            columns_used += totals[column] > 0
        for row in range(table.shape[0]):
            for column in range(width):
                product = totals[width + row] * totals[column]
                if product:
                    gap = <double>(table[row, column] * n - product)
                    total += gap * gap / product
    return total, n, rows_used, columns_used
