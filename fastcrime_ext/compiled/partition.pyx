# build: avx2
"""Sort points so that near ones are adjacent, and mark where the tree's leaves part.

One round takes a run of points, halves the longest side of its tight box up to 12 times over, and sorts the
points by cell with a counting sort. That does the work of 12 levels of a midpoint k-d tree in three passes.
The first round moves the input's rows into columns, in runs short enough for the later rounds to stay in cache.
`depth[i]` is 0 inside a leaf; elsewhere it is the level of the split between positions i - 1 and i.
The sort is stable, so the rows of equal points stay in order.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_add, lanes_all, lanes_load, lanes_max, lanes_min, lanes_store, lowest_bit, prefetch,
)
from fastcrime_ext.compiled.space cimport MAX_DIMS, Dims, Many, Three, Two, extent, fixed

cdef enum:
    MAX_BITS = 12  # Halvings in one round; a convention.
    MAX_CELLS = 4096
    BLOCK = 512  # Points whose cells are found together; a convention.

# Sides are magnified before they are inverted, so that the smallest subnormal side still has a finite scale.
cdef double MAGNIFY = 1e100


cdef inline void add_slices(
    const double *values, Py_ssize_t step, Py_ssize_t n, double low, double scale, int shift, int32_t *grid
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        grid[i] |= <int32_t>((values[i * step] - low) * MAGNIFY * scale) << shift


cdef void count(
    const double *points, Py_ssize_t n, Py_ssize_t d, Py_ssize_t point_step, Py_ssize_t axis_step,
    const double *box, int bits, uint16_t *cells, int64_t *counts,
) noexcept nogil:
    # A point's place in the grid has each axis's slice in a field of its own, which vector code can work out.
    # `cell_of` then interleaves those bits in the order of the halvings.
    cdef Py_ssize_t i, axis, longest, start = 0, size
    cdef int bit, used = 0
    cdef double[MAX_DIMS] side
    cdef double scale
    cdef Py_ssize_t[MAX_BITS] halved
    cdef int[MAX_DIMS + 1] shift
    cdef uint16_t[MAX_CELLS] cell_of
    cdef int32_t[BLOCK] grid
    cdef const double *values

    for axis in range(d):
        side[axis] = (box[d + axis] - box[axis]) * MAGNIFY
    for bit in range(bits - 1, -1, -1):
        longest = 0
        for axis in range(1, d):
            if side[axis] > side[longest]:
                longest = axis
        halved[bit] = longest
        side[longest] *= 0.5

    cell_of[0] = shift[0] = 0
    for axis in range(d):
        for bit in range(bits):
            if halved[bit] == axis:
                size = 1 << used
                for i in range(size):
                    cell_of[size + i] = cell_of[i] | (1 << bit)
                used += 1
        shift[axis + 1] = used

    memset(counts, 0, sizeof(int64_t) << bits)
    while start < n:
        size = min(BLOCK, n - start)
        memset(grid, 0, sizeof(int32_t) * size)
        for axis in range(d):
            if shift[axis + 1] == shift[axis]:
                continue
            values = points + start * point_step + axis * axis_step
            scale = (1 - 1e-12) / side[axis]  # The highest coordinate stays in the last slice.
            if point_step == 1:
                add_slices(values, 1, size, box[axis], scale, shift[axis], grid)
            else:
                add_slices(values, point_step, size, box[axis], scale, shift[axis], grid)
        for i in range(size):
            counts[cell_of[grid[i]]] += 1
            cells[start + i] = cell_of[grid[i]]
        start += size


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


def bound_points(const double[:, ::1] points, double[:, ::1] box):
    """Write the lowest and highest coordinates of at least one point to `box`; False if there is a NaN."""
    cdef Py_ssize_t n = points.shape[0], d = points.shape[1], axis, at, lane
    cdef const double *flat = &points[0, 0]
    cdef double[12] result
    cdef Lanes low, high, total, here
    cdef bint unordered = False
    with nogil:
        for axis in range(0, d, 4):  # Lanes past the last axis hold the next point's coordinates, and are ignored.
            low, high, total = lanes_all(INFINITY), lanes_all(-INFINITY), lanes_all(0)
            for at in range(n - 3):
                here = lanes_load(flat + at * d + axis)
                low, high, total = lanes_min(low, here), lanes_max(high, here), lanes_add(total, here)
            lanes_store(result, low)
            lanes_store(result + 4, high)
            lanes_store(result + 8, total)
            for lane in range(min(4, d - axis)):
                for at in range(max(0, n - 3), n):
                    result[lane] = min(points[at, axis + lane], result[lane])
                    result[4 + lane] = max(points[at, axis + lane], result[4 + lane])
                    result[8 + lane] += points[at, axis + lane]
                box[0, axis + lane], box[1, axis + lane] = result[lane], result[4 + lane]
                unordered |= result[8 + lane] != result[8 + lane]
    return not unordered


def count_cells(
    const double[:, ::1] points, const double[:, ::1] box, int bits, uint16_t[::1] cells, int64_t[::1] counts
):
    """Find each point's cell and count the points of all 2**bits cells. `box` holds the points."""
    cdef Py_ssize_t n = points.shape[0], d = points.shape[1]
    with nogil:
        count(&points[0, 0], n, d, d, 1, &box[0, 0], bits, &cells[0], &counts[0])


cdef void place(
    Dims *dims, Py_ssize_t n_dims, const double *points, const uint16_t *cells, Py_ssize_t start, Py_ssize_t stop,
    int64_t *offsets, double *columns, Py_ssize_t stride, int64_t *rows,
) noexcept nogil:
    cdef Py_ssize_t d = fixed(dims, n_dims), row, axis, at
    for row in range(start, stop):
        at = offsets[cells[row]]
        offsets[cells[row]] = at + 1
        rows[at] = row
        for axis in range(d):
            columns[axis * stride + at] = points[row * d + axis]
            prefetch(columns + axis * stride + at + 8)  # The processor cannot follow so many streams by itself.
        prefetch(rows + at + 8)


def place_points(
    const double[:, ::1] points, const uint16_t[::1] cells, Py_ssize_t start, Py_ssize_t stop,
    int64_t[::1] offsets, double[:, ::1] columns, int64_t[::1] rows,
):
    """Write each point of the range, and its row number, at its cell's offset, and advance that offset."""
    cdef Py_ssize_t d = columns.shape[0], stride = columns.shape[1]
    cdef const double *flat = &points[0, 0]
    with nogil:
        if d == 2:
            place(<Two *>NULL, d, flat, &cells[0], start, stop, &offsets[0], &columns[0, 0], stride, &rows[0])
        elif d == 3:
            place(<Three *>NULL, d, flat, &cells[0], start, stop, &offsets[0], &columns[0, 0], stride, &rows[0])
        else:
            place(<Many *>NULL, d, flat, &cells[0], start, stop, &offsets[0], &columns[0, 0], stride, &rows[0])


def mark_splits(const int64_t[::1] offsets, int bits, Py_ssize_t leaf_rows, uint16_t[::1] depth):
    """Mark the halvings that split more than `leaf_rows` rows. `depth` spans the run and both its ends."""
    with nogil:
        mark(&offsets[0], bits, leaf_rows, &depth[0])


cdef inline void permute(void *values, const int32_t *sources, Py_ssize_t n, int64_t *spare) noexcept nogil:
    # Coordinates and row numbers alike move as eight bytes.
    cdef Py_ssize_t i, j
    memcpy(spare, values, 8 * n)
    for i in range(0, n - 3, 4):  # A loop's own steps would take as long as its body.
        for j in range(4):
            memcpy(<int64_t *>values + i + j, spare + sources[i + j], 8)
    for i in range(n & -4, n):
        memcpy(<int64_t *>values + i, spare + sources[i], 8)


cdef inline Py_ssize_t next_mark(const uint16_t *depth, Py_ssize_t at) noexcept nogil:
    cdef uint64_t four
    cdef const uint16_t *marks = depth + at
    while True:  # Compilers make one load of this.
        four = marks[0] | <uint64_t>marks[1] << 16 | <uint64_t>marks[2] << 32 | <uint64_t>marks[3] << 48
        if four:
            return marks - depth + (lowest_bit(four) >> 4)
        marks += 4


def refine(
    double[:, ::1] columns, int64_t[::1] rows, uint16_t[::1] depth, Py_ssize_t leaf_rows, Py_ssize_t start,
    Py_ssize_t end, uint16_t[::1] cells, int32_t[::1] sources, int64_t[::1] spare, int64_t[::1] starts,
    double[:, :, ::1] boxes,
):
    """Run rounds until every run from `start` to `end`, which are marked, is a leaf or one repeated point.

    Write where each of those `starts` and, if `boxes` has rows, its lowest and highest coordinates. Return how many
    there are. `cells`, `sources` and `spare` are scratch space for the longest run that needs a round. `depth` is
    padded by three. The cost is the points times the rounds: one or two for real data.
    """
    cdef Py_ssize_t d = columns.shape[0], stride = columns.shape[1], stop, n, axis, cell, i, n_leaves = 0
    cdef double[2 * MAX_DIMS] box
    cdef int64_t[MAX_CELLS + 1] offsets
    cdef int64_t *counts = offsets + 1  # One place up, so that the sort leaves each cell's start in `offsets`.
    cdef double *run
    cdef int64_t total
    cdef int bits
    cdef bint spread_out, boxed = boxes.shape[0] > 0
    with nogil:
        while start < end:
            stop = next_mark(&depth[0], start + 1)
            n, run, spread_out = stop - start, &columns[0, start], False
            for axis in range(d if boxed or n > leaf_rows else 0):
                extent(run + axis * stride, n, box + axis, box + d + axis)
                spread_out |= box[axis] < box[d + axis]
            if n <= leaf_rows or not spread_out:
                for axis in range(d if boxed else 0):
                    boxes[n_leaves, axis, 0], boxes[n_leaves, axis, 1] = box[axis], box[d + axis]
                starts[n_leaves] = start
                start, n_leaves = stop, n_leaves + 1
                continue

            bits = 3
            while bits < MAX_BITS and (max(leaf_rows, 4) << bits) < 16 * n:
                bits += 1
            count(run, n, d, 1, stride, box, bits, &cells[0], counts)
            total = offsets[0] = 0
            for cell in range(1 << bits):
                counts[cell], total = total, total + counts[cell]
            for i in range(n):
                total = counts[cells[i]]
                counts[cells[i]], sources[total] = total + 1, <int32_t>i
            for axis in range(d):
                permute(run + axis * stride, &sources[0], n, &spare[0])
            permute(&rows[start], &sources[0], n, &spare[0])
            mark(offsets, bits, leaf_rows, &depth[start])
    return n_leaves
