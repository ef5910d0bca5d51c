"""Sort rows so that near points are adjacent, and mark where the tree's leaves part.

One round takes a run of rows, halves the longest side of its tight box up to 12 times over, and sorts the
rows by cell with a counting sort. That does the work of 12 levels of a midpoint k-d tree in three passes.
`depth[i]` is 0 inside a leaf; elsewhere it is the level of the split between positions i - 1 and i.
The sort is stable, so the rows of a stack of equal points stay in order.
"""

from libc.stdint cimport int64_t, uint16_t
from libc.string cimport memcpy, memset

from fastcrime_ext.compiled.lanes cimport prefetch
from fastcrime_ext.compiled.space cimport MAX_DIMS, Dims, Many, Three, Two, fixed

cdef enum:
    MAX_BITS = 12
    MAX_CELLS = 4096

# Sides are magnified before they are inverted, so that the smallest subnormal side still has a finite scale.
cdef double MAGNIFY = 1e100


cdef bint measure_as(
    Dims *dims, const double *points, Py_ssize_t n_dims, const int64_t *rows, Py_ssize_t n, double *box
) noexcept nogil:
    cdef Py_ssize_t d = fixed(dims, n_dims), i, axis
    cdef double[MAX_DIMS] low, high
    cdef double x
    cdef bint unordered = False
    for axis in range(d):
        low[axis] = high[axis] = points[rows[0] * d + axis]
    for i in range(n):
        prefetch(points + rows[min(i + 32, n - 1)] * d + 1)
        for axis in range(d):
            x = points[rows[i] * d + axis]
            low[axis] = min(x, low[axis])
            high[axis] = max(x, high[axis])
            unordered |= x != x
    for axis in range(d):
        box[axis] = low[axis]
        box[d + axis] = high[axis]
    return not unordered


cdef bint measure(
    const double *points, Py_ssize_t d, const int64_t *rows, Py_ssize_t n, double *box
) noexcept nogil:
    if d == 2:
        return measure_as(<Two *>NULL, points, d, rows, n, box)
    if d == 3:
        return measure_as(<Three *>NULL, points, d, rows, n, box)
    return measure_as(<Many *>NULL, points, d, rows, n, box)


cdef void count_as(
    Dims *dims, const double *points, Py_ssize_t n_dims, const int64_t *rows, Py_ssize_t n,
    const double *box, int bits, uint16_t *cells, int64_t *counts,
) noexcept nogil:
    cdef Py_ssize_t d = fixed(dims, n_dims), i, axis, longest, bit, used = 0
    cdef double[MAX_DIMS] side, low, scale
    cdef Py_ssize_t[MAX_DIMS] first, last
    cdef Py_ssize_t[MAX_BITS] halved
    cdef uint16_t[MAX_CELLS + MAX_DIMS] spread
    cdef uint16_t cell

    for axis in range(d):
        low[axis] = box[axis]
        side[axis] = (box[d + axis] - box[axis]) * MAGNIFY
    for bit in range(bits - 1, -1, -1):
        longest = 0
        for axis in range(1, d):
            if side[axis] > side[longest]:
                longest = axis
        halved[bit] = longest
        side[longest] *= 0.5

    # `spread` takes a slice number along one axis to that axis's bits of the cell number.
    for axis in range(d):
        first[axis] = used
        spread[used] = 0
        last[axis] = 0
        for bit in range(bits):
            if halved[bit] == axis:
                for i in range(last[axis] + 1):
                    spread[used + last[axis] + 1 + i] = spread[used + i] | (1 << bit)
                last[axis] = 2 * last[axis] + 1
        used += last[axis] + 1
        scale[axis] = 1 / side[axis] if last[axis] else 0

    memset(counts, 0, sizeof(int64_t) << bits)
    for i in range(n):
        cell = 0
        for axis in range(d):
            bit = <Py_ssize_t>((points[rows[i] * d + axis] - low[axis]) * MAGNIFY * scale[axis])
            cell |= spread[first[axis] + min(bit, last[axis])]
        cells[i] = cell
        counts[cell] += 1


cdef void count(
    const double *points, Py_ssize_t d, const int64_t *rows, Py_ssize_t n,
    const double *box, int bits, uint16_t *cells, int64_t *counts,
) noexcept nogil:
    if d == 2:
        count_as(<Two *>NULL, points, d, rows, n, box, bits, cells, counts)
    elif d == 3:
        count_as(<Three *>NULL, points, d, rows, n, box, bits, cells, counts)
    else:
        count_as(<Many *>NULL, points, d, rows, n, box, bits, cells, counts)


cdef void place(
    const int64_t *rows, const uint16_t *cells, Py_ssize_t n, int64_t *offsets, int64_t *placed
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t at
    for i in range(n):
        at = offsets[cells[i]]
        offsets[cells[i]] = at + 1
        placed[at] = rows[i]


cdef void mark(const int64_t *offsets, int bits, Py_ssize_t leaf_rows, uint16_t *depth) noexcept nogil:
    cdef Py_ssize_t n_cells = 1 << bits, half, cell
    cdef int level, base = max(depth[0], depth[offsets[n_cells]])
    cdef int64_t left, middle, right
    for level in range(1, bits + 1):
        half = n_cells >> level
        cell = half
        while cell < n_cells:
            left, middle, right = offsets[cell - half], offsets[cell], offsets[cell + half]
            if right - left > leaf_rows and left < middle < right:
                depth[middle] = base + level
            cell += 2 * half


def bound_rows(const double[:, ::1] points, const int64_t[::1] rows, double[:, ::1] box):
    """Write the lowest and highest coordinates of at least one row to `box`; False if there is a NaN."""
    cdef bint ordered
    with nogil:
        ordered = measure(&points[0, 0], points.shape[1], &rows[0], rows.shape[0], &box[0, 0])
    return ordered


def count_cells(
    const double[:, ::1] points, const int64_t[::1] rows, const double[:, ::1] box, int bits,
    uint16_t[::1] cells, int64_t[::1] counts,
):
    """Find each row's cell and count the rows of all 2**bits cells. `box` holds the rows and is no point."""
    with nogil:
        count(
            &points[0, 0], points.shape[1], &rows[0], rows.shape[0], &box[0, 0], bits, &cells[0], &counts[0]
        )


def place_rows(const int64_t[::1] rows, const uint16_t[::1] cells, int64_t[::1] offsets, int64_t[::1] placed):
    """Write each row at its cell's offset, and advance that offset."""
    with nogil:
        place(&rows[0], &cells[0], rows.shape[0], &offsets[0], &placed[0])


def mark_splits(const int64_t[::1] offsets, int bits, Py_ssize_t leaf_rows, uint16_t[::1] depth):
    """Mark the halvings that split more than `leaf_rows` rows. `depth` spans the run and both its ends."""
    with nogil:
        mark(&offsets[0], bits, leaf_rows, &depth[0])


def refine(
    const double[:, ::1] points, Py_ssize_t leaf_rows, int64_t[::1] rows, uint16_t[::1] depth,
    uint16_t[::1] cells, int64_t[::1] placed,
):
    """Run rounds until every run is a leaf or a stack. Both ends of `depth` are marked, and only read.

    `cells` and `placed` are scratch space as long as `rows`. The cost is the rows times the rounds: about
    two for real data.
    """
    cdef Py_ssize_t d = points.shape[1], start = 0, stop, n, axis, cell
    cdef double[2 * MAX_DIMS] box
    cdef int64_t[MAX_CELLS + 1] offsets
    cdef int64_t total
    cdef int bits
    cdef bint spread_out
    with nogil:
        while start < rows.shape[0]:
            stop = start + 1
            while depth[stop] == 0:
                stop += 1
            n = stop - start
            spread_out = False
            if n > leaf_rows:
                measure(&points[0, 0], d, &rows[start], n, box)
                for axis in range(d):
                    spread_out |= box[axis] < box[d + axis]
            if not spread_out:
                start = stop
                continue

            bits = 3
            while bits < MAX_BITS and (leaf_rows << bits) < 8 * n:
                bits += 1
            # Counts sit one place up, so that placing the rows leaves each cell's start in `offsets`.
            count(&points[0, 0], d, &rows[start], n, box, bits, &cells[0], offsets + 1)
            total = offsets[0] = 0
            for cell in range(1, (1 << bits) + 1):
                offsets[cell], total = total, total + offsets[cell]
            place(&rows[start], &cells[0], n, offsets + 1, &placed[0])
            memcpy(&rows[start], &placed[0], n * sizeof(int64_t))
            mark(offsets, bits, leaf_rows, &depth[start])
