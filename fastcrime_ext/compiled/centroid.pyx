# build: avx2
"""The nearest of a set of centroids, exactly. Twin of ``jit/centroid.py``.

On a plane, many queries share the work: `build_lists` quarters a square again and again, and drops each
centroid that another beats everywhere in the quarter, until four are left. A query then costs one table
look-up and four distances, with no branch to mispredict. `scan` tries every centroid, in any dimension.

Two squares that differ can share a root. Ties are judged on the distance that is returned, and candidates
stay in the order of their rows, so that every route gives a tie to the same centroid.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t, int64_t

cdef enum:
    QUAD = 4
    LONGEST_LIST = 64
    BLOCK = 256

cdef double SAME_ROOT = 1 + 1e-15  # Squares that differ by more than this ratio have different roots.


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
    int32_t[:, ::1] candidates,
    int32_t[:, ::1] table,
    int32_t[::1] lists,
):
    """Point each cell of `table` at its list in `lists`: a length, then at least four centroids.

    `table` is 2**levels square and comes filled with -1, which stays in a cell that is too crowded or is
    not reached within `budget` comparisons. `candidates` is scratch of shape (levels + 2, centroids), with
    the centroids to consider, in rising order, filling its first row.
    """
    cdef Py_ssize_t squares[64][4]
    cdef Py_ssize_t level, column, row, count, side, at, i, j, used = 0, top = 1
    cdef double x, y, reach
    squares[0][:] = [0, 0, 0, candidates.shape[1]]
    with nogil:
        while top > 0 and budget > 0:
            top -= 1
            level, column, row, count = squares[top][0], squares[top][1], squares[top][2], squares[top][3]
            budget -= count
            side = table.shape[0] >> level
            x, y = west + (column + 0.5 * side) * cell, south + (row + 0.5 * side) * cell
            reach = (0.5 * side + 1e-6) * cell + 1e-14 * (fabs(x) + fabs(y))
            count = _survivors(
                &centroids[0, 0], &candidates[level, 0], count, x, y, reach, manhattan,
                &candidates[level + 1, 0],
            )
            if count > QUAD and side > 1:
                for at in range(4):
                    squares[top][0] = level + 1
                    squares[top][1] = column + (at & 1) * (side >> 1)
                    squares[top][2] = row + (at >> 1) * (side >> 1)
                    squares[top][3] = count
                    top += 1
            elif count <= LONGEST_LIST and used + 1 + max(count, QUAD) <= lists.shape[0]:
                for i in range(row, row + side):
                    for j in range(column, column + side):
                        table[i, j] = <int32_t>used
                lists[used] = <int32_t>count
                for at in range(max(count, QUAD)):
                    lists[used + 1 + at] = candidates[level + 1, min(at, count - 1)]
                used += 1 + max(count, QUAD)


cdef inline Py_ssize_t _look_up(
    const double* points,
    const double* centroids,
    double west,
    double south,
    double per_cell,
    const int32_t* table,
    Py_ssize_t side,
    const int32_t* lists,
    bint manhattan,
    Py_ssize_t start,
    Py_ssize_t stop,
    double* distance,
    int64_t* index,
) noexcept nogil:
    cdef Py_ssize_t query, first, at, best, past_one, past_two, doubt, missed = 0
    cdef const int32_t* listed
    cdef double x, y, column, row, apart, near, least
    cdef double quad[QUAD]
    for query in range(start, stop):
        x, y = points[2 * query], points[2 * query + 1]
        column, row = (x - west) * per_cell, (y - south) * per_cell
        first = -1
        if column >= 0 and column < side and row >= 0 and row < side:
            first = table[<Py_ssize_t>row * side + <Py_ssize_t>column]
        if first < 0:
            index[query] = -1
            missed += 1
            continue
        listed = lists + first + 1
        for at in range(QUAD):
            quad[at] = _apart(x, y, centroids + 2 * <Py_ssize_t>listed[at], manhattan)
        least = min(min(quad[0], quad[1]), min(quad[2], quad[3]))
        near = least * SAME_ROOT
        past_one = quad[0] > near
        past_two = past_one & (quad[1] > near)
        best = past_one + past_two + (past_two & (quad[2] > near))
        doubt = quad[best] != least
        for at in range(QUAD, lists[first]):
            apart = _apart(x, y, centroids + 2 * <Py_ssize_t>listed[at], manhattan)
            doubt |= (apart < least) & (least <= apart * SAME_ROOT)
            if apart < least:
                least, best = apart, at
        distance[query] = _distance(least, manhattan)
        index[query] = listed[best] | -doubt
        missed += doubt
    return missed


def look_up(
    const double[:, ::1] points,
    const double[:, ::1] centroids,
    double west,
    double south,
    double cell,
    const int32_t[:, ::1] table,
    const int32_t[::1] lists,
    bint manhattan,
    Py_ssize_t start,
    Py_ssize_t stop,
    double[::1] distance,
    int64_t[::1] index,
):
    """Answer the points in listed cells. Count the others, with NaN and near ties, and give them index -1."""
    cdef Py_ssize_t missed
    with nogil:
        # A constant metric lets the compiler make a loop for each.
        if manhattan:
            missed = _look_up(
                &points[0, 0], &centroids[0, 0], west, south, 1 / cell, &table[0, 0], table.shape[0],
                &lists[0], True, start, stop, &distance[0], &index[0],
            )
        else:
            missed = _look_up(
                &points[0, 0], &centroids[0, 0], west, south, 1 / cell, &table[0, 0], table.shape[0],
                &lists[0], False, start, stop, &distance[0], &index[0],
            )
    return missed


cdef inline void _add_two_axes(
    double x, double y, const double* xs, const double* ys, Py_ssize_t count, bint manhattan, double* sums
) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(count):
        sums[at] = sums[at] + _term(x - xs[at], manhattan) + _term(y - ys[at], manhattan)


cdef inline double _lowest(const double* sums, Py_ssize_t count) noexcept nogil:
    """Four running minima, so that each does not wait for the one before."""
    cdef double a = sums[0], b = a, c = a, d = a
    cdef Py_ssize_t at
    for at in range(count // 4):
        a, b = min(sums[4 * at], a), min(sums[4 * at + 1], b)
        c, d = min(sums[4 * at + 2], c), min(sums[4 * at + 3], d)
    for at in range(count - count % 4, count):
        a = min(sums[at], a)
    return min(min(a, b), min(c, d))


def scan(
    const double[:, ::1] points,
    const double[:, ::1] columns,
    bint manhattan,
    Py_ssize_t start,
    Py_ssize_t stop,
    double[::1] distance,
    int64_t[::1] index,
):
    """Try every centroid. `columns` holds them by axis; it and `points` have an even number of axes."""
    cdef double sums[BLOCK]
    cdef Py_ssize_t query, block, first, count, pair, at, best
    cdef double least, lowest
    with nogil:
        for query in range(start, stop):
            least, best = INFINITY, 0
            for block in range((columns.shape[1] + BLOCK - 1) // BLOCK):
                first = block * BLOCK
                count = min(BLOCK, columns.shape[1] - first)
                for at in range(count):
                    sums[at] = 0
                for pair in range(columns.shape[0] // 2):
                    _add_two_axes(
                        points[query, 2 * pair], points[query, 2 * pair + 1], &columns[2 * pair, first],
                        &columns[2 * pair + 1, first], count, manhattan, sums,
                    )
                lowest = _lowest(sums, count)
                if _distance(lowest, manhattan) < least:
                    least, at = _distance(lowest, manhattan), 0
                    while sums[at] > lowest * SAME_ROOT:
                        at += 1
                    while _distance(sums[at], manhattan) > least:
                        at += 1
                    best = first + at
            distance[query] = least
            index[query] = best
