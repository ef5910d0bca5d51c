# build: avx2
"""Contingency counts. The plan that these loops serve is told in ``fastcrime._engine.contingency``."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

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
    NARROW_ROWS = 64  # A block of a row-major table stays in the first cache while each column is read.
    CELL_ROWS = 1024


def narrow(const integer[:, :] values, Py_ssize_t start, Py_ssize_t stop,
           uint8_t[:, ::1] low_bytes, int64_t[::1] lowest, int64_t[::1] highest):
    """Store each value's low byte, transposed, and widen each column's range to hold the values.

    O(rows * columns).
    """
    cdef Py_ssize_t first = start, last, row, column
    cdef int64_t value, low, high
    cdef uint8_t* target
    with nogil:
        while first < stop:
            last = min(first + NARROW_ROWS, stop)
            for column in range(values.shape[1]):
                low, high = lowest[column], highest[column]
                target = &low_bytes[column, 0]
                for row in range(first, last):
                    value = values[row, column]
                    target[row] = <uint8_t>value
                    low = min(low, value)
                    high = max(high, value)
                lowest[column], highest[column] = low, high
            first = last


def count_four(const uint8_t[::1] a, const uint8_t[::1] b, const uint8_t[::1] c, const uint8_t[::1] d,
               uint16_t step_a, uint16_t step_b, uint16_t step_c, Py_ssize_t start, Py_ssize_t stop,
               uint32_t[::1] joint):
    """Add one to ``joint[a * step_a + b * step_b + c * step_c + d]`` for each row.

    Every such cell is inside `joint`, which has at most 65,536. O(rows).
    """
    cdef uint16_t cells[CELL_ROWS]
    cdef Py_ssize_t first = start, size, i
    with nogil:
        while first < stop:
            size = min(<Py_ssize_t>CELL_ROWS, stop - first)
            for i in range(size):
                cells[i] = <uint16_t>(
                    a[first + i] * step_a + b[first + i] * step_b + c[first + i] * step_c + d[first + i]
                )
            for i in range(size // 4):
                joint[cells[4 * i]] += 1
                joint[cells[4 * i + 1]] += 1
                joint[cells[4 * i + 2]] += 1
                joint[cells[4 * i + 3]] += 1
            for i in range(size - size % 4, size):
                joint[cells[i]] += 1
            first += size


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
