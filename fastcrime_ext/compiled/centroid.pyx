# build: avx2
"""The nearest of a set of centroids, exactly. Twin of ``jit/centroid.py``.

On a plane, many queries share the work: `build_lists` quarters a square again and again, and drops each
centroid that another beats everywhere in the quarter, until four are left. A query then costs one table
look-up and one cache line of coordinates, with no branch to mispredict.
`scan` needs no table, and works in any dimension.

Two squares that differ can share a root. Ties are judged on the distance that is returned, and go to the
lowest row, so that every route gives a tie to the same centroid.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t

from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_abs, lanes_add, lanes_all, lanes_at_most, lanes_least, lanes_load, lanes_min, lanes_mul,
    lanes_store, lanes_sub, lowest_bit, prefetch,
)

cdef enum:
    QUAD = 4  # Candidates that one vector operation measures.
    LENGTH_BITS = 4  # A cell with more than 2**4 quads of candidates is left to the tree or the scan.
    DEALT_LEVEL = 3  # The level whose 2**3 rows of squares are shared among the threads.
    BATCH = 512  # Queries whose cells are worked out together; a convention.
    AHEAD = 32  # How many queries early a cell's list is fetched; a convention.
    GROUP = 16  # Centroids whose sums stay in registers.

cdef double SAME_ROOT = 1 + 1e-15  # Squares that differ by more than this ratio have different roots.
cdef double UNDERFLOW = 1e-150  # A smaller difference may have the square 0.


cdef inline double _term(double difference, bint manhattan) noexcept nogil:
    return fabs(difference) if manhattan else difference * difference


cdef inline double _apart(double x, double y, const double* centroid, bint manhattan) noexcept nogil:
    return _term(x - centroid[0], manhattan) + _term(y - centroid[1], manhattan)


cdef inline double _distance(double apart, bint manhattan) noexcept nogil:
    return apart if manhattan else sqrt(apart)


cdef inline Py_ssize_t _survivors(
    const double* centroids,
    const int32_t* candidates,
    Py_ssize_t count,
    double x,
    double y,
    double reach,
    bint manhattan,
    int32_t* kept,
) noexcept nogil:
    """Keep the candidates that can be nearest somewhere within `reach` of (x, y) on both axes."""
    cdef Py_ssize_t at, n_kept = 0
    cdef const double* other
    cdef const double* leader = centroids
    cdef double apart, slack, corner_x, corner_y, least = INFINITY
    for at in range(count):
        other = centroids + 2 * <Py_ssize_t>candidates[at]
        apart = _apart(x, y, other, manhattan)
        if apart < least:
            least, leader = apart, other
    # Far more than rounding can move a distance, so a centroid that might tie is never dropped.
    slack = 1e-300 + 1e-12 * (
        _term(fabs(x - leader[0]) + reach, manhattan) + _term(fabs(y - leader[1]) + reach, manhattan)
    )
    for at in range(count):
        other = centroids + 2 * <Py_ssize_t>candidates[at]
        # Under either metric, a centroid does best against the leader in the corner on its own side.
        corner_x = x + (reach if other[0] > leader[0] else -reach)
        corner_y = y + (reach if other[1] > leader[1] else -reach)
        kept[n_kept] = candidates[at]
        apart = _apart(corner_x, corner_y, other, manhattan)
        n_kept += apart <= _apart(corner_x, corner_y, leader, manhattan) + slack
    return n_kept


def build_lists(
    const double[:, ::1] centroids,
    double west,
    double south,
    double cell,
    bint manhattan,
    int64_t budget,
    Py_ssize_t part,
    Py_ssize_t parts,
    int32_t[:, ::1] candidates,
    int32_t[:, ::1] table,
    int32_t[:, ::1] lists,
    double[:, ::1] quads,
):
    """Give each cell of `table` its candidates: their first row in `lists`, above LENGTH_BITS of further rows.

    A row of `lists` is four centroids, and that of `quads` their four x and four y.
    Each of `parts` calls fills its own squares of `table` and its own share of those rows. `table` is 2**levels
    square, and gets -1 in a cell that is too crowded or is not reached within `budget` comparisons.
    `candidates` is scratch of shape (levels + 2, centroids), with the centroids to consider, in rising
    order, filling its first row.
    """
    cdef Py_ssize_t squares[64][4]
    cdef Py_ssize_t level, column, row, count, side, at, i, j, first, length, centroid, top = 1
    cdef Py_ssize_t used = lists.shape[0] // parts * part, end = used + lists.shape[0] // parts
    cdef Py_ssize_t dealt_side = max(1, table.shape[0] >> DEALT_LEVEL)
    cdef double x, y, reach
    squares[0][:] = [0, 0, 0, candidates.shape[1]]
    with nogil:
        while top > 0:
            top -= 1
            level, column, row, count = squares[top][0], squares[top][1], squares[top][2], squares[top][3]
            side = table.shape[0] >> level
            if side == dealt_side and row // side % parts != part:
                continue
            budget -= count
            x, y = west + (column + 0.5 * side) * cell, south + (row + 0.5 * side) * cell
            reach = (0.5 * side + 1e-6) * cell + 1e-14 * (fabs(x) + fabs(y))
            count = _survivors(
                &centroids[0, 0], &candidates[level, 0], count, x, y, reach, manhattan,
                &candidates[level + 1, 0],
            )
            if side > dealt_side or (count > QUAD and side > 1 and budget > 0):
                for at in range(4):
                    squares[top][0] = level + 1
                    squares[top][1] = column + (at & 1) * (side >> 1)
                    squares[top][2] = row + (at >> 1) * (side >> 1)
                    squares[top][3] = count
                    top += 1
                continue
            first, length = -1, (count + QUAD - 1) // QUAD
            if length <= 1 << LENGTH_BITS and used + length <= end:
                first = used << LENGTH_BITS | length - 1
                for at in range(length * QUAD):  # Centroids at infinity fill the last row.
                    centroid, i, j = candidates[level + 1, min(at, count - 1)], used + at // QUAD, at % QUAD
                    lists[i, j] = <int32_t>centroid
                    quads[i, j] = centroids[centroid, 0] if at < count else INFINITY
                    quads[i, QUAD + j] = centroids[centroid, 1]
                used += length
            for i in range(row, row + side):
                for j in range(column, column + side):
                    table[i, j] = <int32_t>first


cdef inline Lanes _terms(Lanes x, const double* others, bint manhattan) noexcept nogil:
    cdef Lanes difference = lanes_sub(x, lanes_load(others))
    return lanes_abs(difference) if manhattan else lanes_mul(difference, difference)


cdef inline Lanes _sums(const double* point, const double* quad, bint manhattan) noexcept nogil:
    return lanes_add(
        _terms(lanes_all(point[0]), quad, manhattan), _terms(lanes_all(point[1]), quad + QUAD, manhattan)
    )


cdef inline (double, Py_ssize_t) _best_of_list(
    const double* point, const double* quads, Py_ssize_t more, bint manhattan, double* sums
) noexcept nogil:
    """Give the least distance in a quad and `more` after it, and the first place that has it."""
    cdef Lanes first = _sums(point, quads, manhattan), lowest = first, further, near
    cdef Py_ssize_t at
    cdef uint64_t close
    cdef double least[QUAD]
    for at in range(1, 1 + more):
        further = _sums(point, quads + 2 * QUAD * at, manhattan)
        lanes_store(sums + QUAD * at, further)
        lowest = lanes_min(lowest, further)
    lowest = lanes_least(lowest)
    lanes_store(least, lowest)
    near = lanes_mul(lowest, lanes_all(SAME_ROOT))
    close = lanes_at_most(first, near)
    for at in range(1, 1 + more):
        close |= lanes_at_most(lanes_load(sums + QUAD * at), near) << QUAD * at
    if close & (close - 1):
        lanes_store(sums, first)
        while _distance(sums[lowest_bit(close)], manhattan) != _distance(least[0], manhattan):
            close &= close - 1
    return _distance(least[0], manhattan), lowest_bit(close)


cdef inline int32_t _entry(const int32_t* table, int32_t cell, const double* quads) noexcept nogil:
    cdef int32_t entry = -1 if cell < 0 else table[cell]
    prefetch(quads + 2 * QUAD * (entry >> LENGTH_BITS))
    return entry


cdef inline Py_ssize_t _look_up(
    const double* points,
    double west,
    double south,
    double per_cell,
    const int32_t* table,
    int32_t side,
    const int32_t* lists,
    const double* quads,
    bint manhattan,
    Py_ssize_t size,
    double* distance,
    int64_t* index,
) noexcept nogil:
    cdef Py_ssize_t query, entry, first, best, missed = 0
    cdef int32_t entries[BATCH + AHEAD]  # At first a query's cell, and then what the table holds for that.
    cdef double sums[QUAD << LENGTH_BITS]
    cdef double column, row, edge = side
    cdef bint inside
    for query in range(size):  # Without a branch, so that it becomes vector code.
        column, row = (points[2 * query] - west) * per_cell, (points[2 * query + 1] - south) * per_cell
        inside = (column >= 0) & (column < edge) & (row >= 0) & (row < edge)
        entries[query] = <int32_t>(row if inside else 0.0) * side + <int32_t>(column if inside else -1.0)
    for query in range(AHEAD):
        entries[size + query] = -1
        entries[query] = _entry(table, entries[query], quads)
    for query in range(size):
        prefetch(points + 2 * (query + BATCH))
        entries[query + AHEAD] = _entry(table, entries[query + AHEAD], quads)
        entry = entries[query]
        if entry < 0:
            index[query] = -1
            missed += 1
            continue
        first = entry >> LENGTH_BITS
        distance[query], best = _best_of_list(
            points + 2 * query, quads + 2 * QUAD * first, entry & (1 << LENGTH_BITS) - 1, manhattan, sums
        )
        index[query] = lists[QUAD * first + best]
    return missed


def look_up(
    const double[:, ::1] points,
    double west,
    double south,
    double cell,
    const int32_t[:, ::1] table,
    const int32_t[:, ::1] lists,
    const double[:, ::1] quads,
    bint manhattan,
    Py_ssize_t start,
    Py_ssize_t stop,
    double[::1] distance,
    int64_t[::1] index,
):
    """Answer the points in listed cells. Count the others, NaN included, and give them index -1."""
    cdef Py_ssize_t size, missed = 0
    cdef int32_t side = <int32_t>table.shape[0]
    with nogil:
        while start < stop:
            size = min(<Py_ssize_t>BATCH, stop - start)
            if manhattan:  # A constant metric lets the compiler make a loop for each.
                missed += _look_up(
                    &points[start, 0], west, south, 1 / cell, &table[0, 0], side, &lists[0, 0], &quads[0, 0],
                    True, size, &distance[start], &index[start],
                )
            else:
                missed += _look_up(
                    &points[start, 0], west, south, 1 / cell, &table[0, 0], side, &lists[0, 0], &quads[0, 0],
                    False, size, &distance[start], &index[start],
                )
            start += size
    return missed


cdef inline bint _within(const double* values, Py_ssize_t size, double largest) noexcept nogil:
    cdef Py_ssize_t at
    cdef int64_t usable = 0
    for at in range(size):
        usable += fabs(values[at]) <= largest
    return usable == size


cdef inline double _sum_groups(
    const double* point,
    Py_ssize_t axes,
    const double* block,
    Py_ssize_t n_groups,
    bint manhattan,
    double* sums,
    double* lows,
) noexcept nogil:
    """Sum each centroid's terms, and return the least sum. Each group's least is among its four `lows`."""
    cdef Py_ssize_t group, axis
    cdef const double* others
    cdef Lanes x, a, b, c, d, low, lowest = lanes_all(INFINITY)
    cdef double last[4]
    for group in range(n_groups):
        x, others = lanes_all(point[0]), block + group * axes * GROUP
        a, b = _terms(x, others, manhattan), _terms(x, others + 4, manhattan)
        c, d = _terms(x, others + 8, manhattan), _terms(x, others + 12, manhattan)
        for axis in range(1, axes):
            x, others = lanes_all(point[axis]), others + GROUP
            a, b = lanes_add(a, _terms(x, others, manhattan)), lanes_add(b, _terms(x, others + 4, manhattan))
            c = lanes_add(c, _terms(x, others + 8, manhattan))
            d = lanes_add(d, _terms(x, others + 12, manhattan))
        lanes_store(sums + GROUP * group, a)
        lanes_store(sums + GROUP * group + 4, b)
        lanes_store(sums + GROUP * group + 8, c)
        lanes_store(sums + GROUP * group + 12, d)
        low = lanes_min(lanes_min(a, b), lanes_min(c, d))
        lanes_store(lows + 4 * group, low)
        lowest = lanes_min(lowest, low)
    lanes_store(last, lowest)
    return min(min(last[0], last[1]), min(last[2], last[3]))


cdef inline Py_ssize_t _first_at(
    double lowest, const double* sums, const double* lows, const int32_t* rows, Py_ssize_t n_groups, bint manhattan
) noexcept nogil:
    """Find the lowest of `rows` whose sum gives the same distance as `lowest`, the least sum."""
    cdef Py_ssize_t group, at
    cdef int32_t best = INT32_MAX
    cdef Lanes near = lanes_all(lowest * SAME_ROOT)
    cdef uint64_t close
    for group in range(n_groups):
        if lanes_at_most(lanes_load(lows + 4 * group), near):
            close = 0
            for at in range(0, GROUP, 4):
                close |= lanes_at_most(lanes_load(sums + GROUP * group + at), near) << at
            while close:
                at = GROUP * group + lowest_bit(close)
                if sums[at] == lowest or _distance(sums[at], manhattan) == _distance(lowest, manhattan):
                    best = min(rows[at], best)
                close &= close - 1
    return best


cdef inline Py_ssize_t _slab(double x, double west, double per_slab, Py_ssize_t slabs) noexcept nogil:
    return <Py_ssize_t>min(max((x - west) * per_slab, 0.0), slabs - 1.0)


cdef inline (double, double) _pack(
    const double* centroids,
    Py_ssize_t count,
    Py_ssize_t axes,
    Py_ssize_t slabs,
    int32_t* rows,
    int32_t* starts,
    double* block,
) noexcept nogil:
    """Sort centroids into `slabs` along the first axis, and lay them out by group. Return `_slab`'s frame."""
    cdef Py_ssize_t row, slab, at, axis
    cdef double west = centroids[0], east = west, per_slab = 0
    if slabs == 1:
        for row in range(count):
            rows[row] = <int32_t>row
    else:
        for row in range(count):
            west, east = min(centroids[row * axes], west), max(centroids[row * axes], east)
        per_slab = slabs / (east - west + UNDERFLOW)
        for slab in range(slabs + 1):
            starts[slab] = 0
        for row in range(count):
            starts[_slab(centroids[row * axes], west, per_slab, slabs)] += 1
        for slab in range(slabs):
            starts[slab + 1] += starts[slab]
        for row in range(count):
            slab = _slab(centroids[row * axes], west, per_slab, slabs)
            starts[slab] -= 1
            rows[starts[slab]] = <int32_t>row
    for at in range((count + GROUP - 1) // GROUP * GROUP):
        rows[at] = rows[min(at, count - 1)]  # Copies fill the last group.
        for axis in range(axes):
            block[(at // GROUP * axes + axis) * GROUP + at % GROUP] = centroids[rows[at] * axes + axis]
    return west, per_slab


def scan(
    const double[:, ::1] points,
    const double[:, ::1] centroids,
    bint manhattan,
    double largest,
    Py_ssize_t slabs,
    Py_ssize_t start,
    Py_ssize_t stop,
    double[::1] scratch,
    int32_t[:, ::1] places,
    double[::1] distance,
    int64_t[::1] index,
):
    """Try the centroids, a block at a time. Return False if a coordinate is NaN or beyond `largest`.

    With several `slabs`, the group beside a point bounds its distance, and slabs further off are passed over.
    A block is a multiple of 16 centroids, and no fewer than `slabs`. `places` is scratch of shape
    (2, block + 1), and `scratch` holds block * (axes + 2). At most O(points * centroids * axes).
    """
    cdef Py_ssize_t m = centroids.shape[0], axes = points.shape[1], size = places.shape[1] - 1, first = 0
    cdef Py_ssize_t query, count, low, high
    cdef double* sums = &scratch[0]
    cdef double* lows = &scratch[size]
    cdef double* block = &scratch[2 * size]
    cdef int32_t* rows = &places[0, 0]
    cdef int32_t* starts = &places[1, 0]
    cdef const double* point
    cdef double west, per_slab, lowest, reach
    cdef bint usable
    with nogil:
        usable = _within(&points[start, 0], (stop - start) * axes, largest)
        usable &= _within(&centroids[0, 0], m * axes, largest)
        while first < m and usable:
            count = min(size, m - first)
            west, per_slab = _pack(&centroids[first, 0], count, axes, slabs, rows, starts, block)
            for query in range(start, stop):
                point, low, high = &points[query, 0], 0, (count + GROUP - 1) // GROUP
                if slabs > 1:
                    low = starts[_slab(point[0], west, per_slab, slabs)] // GROUP
                    low = min(low, high - 1)
                    lowest = _sum_groups(point, axes, block + low * axes * GROUP, 1, manhattan, sums, lows)
                    reach = _distance(lowest, manhattan) * (1 + 1e-12) + UNDERFLOW
                    low = starts[_slab(point[0] - reach, west, per_slab, slabs)] // GROUP
                    high = (starts[_slab(point[0] + reach, west, per_slab, slabs) + 1] + GROUP - 1) // GROUP
                if manhattan:
                    lowest = _sum_groups(point, axes, block + low * axes * GROUP, high - low, True, sums, lows)
                elif axes == 2:
                    lowest = _sum_groups(point, 2, block + low * 2 * GROUP, high - low, False, sums, lows)
                else:
                    lowest = _sum_groups(point, axes, block + low * axes * GROUP, high - low, False, sums, lows)
                if first == 0 or _distance(lowest, manhattan) < distance[query]:
                    distance[query] = _distance(lowest, manhattan)
                    index[query] = first + _first_at(lowest, sums, lows, rows + low * GROUP, high - low, manhattan)
            first += size
    return usable
