# build: avx2
"""Count and list the rows within a radius of each query. `radius_walk` finds them.

A kernel that takes `start` and `stop` works through that range, and returns where it stopped: early, after
`STEP_WORK` operations.

- `space` is the tree's (columns, rows, boxes, links), the metric, and on the sphere the rows' places, else None.
- `queries` is their columns, their rows, their places by row or None, and their radii: one, or one a row.
- `lists` is scratch space: three rows, longer than the tree has slots.
"""

from libc.math cimport INFINITY, asin, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport llabs
from libc.string cimport memcpy, memset

from fastcrime_ext.compiled.radius_walk cimport (
    MAX_SCAN, STEP_WORK, Ball, ball_of, count_bits, haversine, lend_lists, scan, set_radius, survey,
)
from fastcrime_ext.compiled.lanes cimport lowest_bit
from fastcrime_ext.compiled.space cimport EUCLIDEAN, MAX_DIMS

cdef enum:
    MAX_INSERTED = 24  # A convention: above this many rows, merging is cheaper than inserting.

cdef struct Queries:
    const double *columns
    const int64_t *rows
    const double *places
    const double *radii
    Py_ssize_t stride
    bint one_radius
    # Of the latest:
    double[MAX_DIMS] point
    const double *place


def total_slots(const int64_t[:, ::1] links, const double[::1] weights, double[::1] totals, int64_t[::1] firsts):
    """Write the first position under each slot, and the sum of its `weights`, which go by position.

    Without any `weights` each is 1, and the cost is the slots; else it is the points.
    """
    cdef Py_ssize_t slot, first, size, at
    cdef double total
    with nogil:
        for slot in range(links.shape[0] - 1, -1, -1):
            first, size, total = links[slot, 0], llabs(links[slot, 1]), 0
            if size == 0 and first:
                for at in range(4 * first, 4 * first + 4):
                    total += totals[at]
                first = firsts[4 * first]
            elif weights.shape[0]:
                for at in range(first, first + size):
                    total += weights[at]
            else:
                total = size
            totals[slot], firsts[slot] = total, first


cdef Queries queries_of(tuple queries, Ball *b):
    cdef const double[:, ::1] columns = queries[0], places
    cdef const int64_t[::1] rows = queries[1]
    cdef const double[::1] radii = queries[3]
    cdef Queries q
    q.columns, q.stride, q.rows, q.radii = &columns[0, 0], columns.shape[1], &rows[0], &radii[0]
    q.one_radius, q.places, q.place = radii.shape[0] == 1, NULL, NULL
    if queries[2] is not None:
        places = queries[2]
        q.places = &places[0, 0]
    set_radius(b, radii[0])
    return q


cdef double survey_query(Ball *b, Queries *q, Py_ssize_t at, const double *sizes) noexcept nogil:
    cdef Py_ssize_t axis
    for axis in range(b.n_dims):
        q.point[axis] = q.columns[axis * q.stride + at]
    if q.places != NULL:
        q.place = q.places + 2 * q.rows[at]
    if not q.one_radius:
        set_radius(b, q.radii[q.rows[at]])
    return survey(b, q.point, q.point, sizes, INFINITY)


def count_rows(
    tuple space, tuple queries, Py_ssize_t start, Py_ssize_t stop, int64_t[:, ::1] lists, const double[::1] sizes,
    int64_t[::1] counts,
):
    """Write how many rows are within each query's radius. The cost is the leaves that its edge cuts."""
    cdef Ball b = ball_of(space)
    cdef Queries q = queries_of(queries, &b)
    cdef Py_ssize_t count, i, first, end
    with nogil:
        lend_lists(&b, lists)
        while start < stop and b.work < STEP_WORK:
            count = <Py_ssize_t>survey_query(&b, &q, start, &sizes[0])
            for i in range(b.n_cut):
                first = b.links[2 * b.cut[i]]
                end = first + llabs(b.links[2 * b.cut[i] + 1])
                while first < end:
                    count += count_bits(scan(&b, q.point, q.place, first, min(end - first, <Py_ssize_t>MAX_SCAN)))
                    first += MAX_SCAN
            counts[q.rows[start]] = count
            start += 1
    return start


cdef struct Found:
    int64_t *rows
    double *distances  # Null if they are not wanted.
    Py_ssize_t n
    Py_ssize_t skipped  # A position that is left out.


cdef inline void take(Ball *b, const Queries *q, Py_ssize_t first, Py_ssize_t end, Found *found) noexcept nogil:
    # Add those of the positions from `first` to `end` that are within the radius.
    cdef Py_ssize_t size, at, n = found.n
    cdef uint64_t hits
    while first < end:
        size = min(end - first, <Py_ssize_t>MAX_SCAN)
        hits = scan(b, q.point, q.place, first, size)
        if 0 <= found.skipped - first < size:
            hits &= ~(<uint64_t>1 << (found.skipped - first))
        while hits:
            at = lowest_bit(hits)
            hits &= hits - 1
            found.rows[n] = b.rows[first + at]
            if found.distances != NULL:
                found.distances[n] = b.distances[at]
            n += 1
        first += size
    found.n = n


cdef inline double angle(const Ball *b, const double *place, int64_t row, double squared_chord) noexcept nogil:
    cdef double s = 0.25 * squared_chord
    if s < 2.0 ** -12:  # Up to 200 km, the series for the arcsine is exact to the last bit, and far quicker.
        return sqrt(squared_chord) * (1 + s * (1.0 / 6 + s * (3.0 / 40 + s * (5.0 / 112 + s * (35.0 / 1152)))))
    if s > 0.99:  # Near the antipode, rounding is magnified: it must be scikit-learn's.
        s = min(haversine(place, b.places + 2 * row), 1.0)
    return 2 * asin(sqrt(s))


def list_rows(
    tuple space, tuple queries, Py_ssize_t start, Py_ssize_t stop, int64_t[:, ::1] lists, const double[::1] sizes,
    const int64_t[::1] firsts, bint skip_own, const int64_t[::1] starts, int64_t[::1] rows, double[::1] distances,
):
    """Write the rows within each query's radius from its place in `starts` and, if there is room, their distances.

    `starts` follows from `count_rows`, and leaves room for at least one row in all. With `skip_own` the queries are
    the tree's own points.
    """
    cdef Ball b = ball_of(space)
    cdef Queries q = queries_of(queries, &b)
    cdef Found found
    cdef Py_ssize_t i, first, end
    with nogil:
        lend_lists(&b, lists)
        while start < stop and b.work < STEP_WORK:
            survey_query(&b, &q, start, NULL)
            i = starts[q.rows[start]]
            found.rows, found.n, found.skipped = &rows[0] + i, 0, start if skip_own else -1
            found.distances = &distances[0] + i if distances.shape[0] else NULL
            for i in range(b.n_whole):
                first = firsts[b.whole[i]]
                end = first + <Py_ssize_t>sizes[b.whole[i]]
                if found.distances != NULL or first <= found.skipped < end:
                    take(&b, &q, first, end, &found)
                else:
                    memcpy(found.rows + found.n, b.rows + first, 8 * (end - first))
                    found.n += end - first
            for i in range(b.n_cut):
                first = b.links[2 * b.cut[i]]
                take(&b, &q, first, first + llabs(b.links[2 * b.cut[i] + 1]), &found)

            if found.distances != NULL and b.places != NULL:
                for i in range(found.n):
                    found.distances[i] = angle(&b, q.place, found.rows[i], found.distances[i])
            elif found.distances != NULL and b.metric == EUCLIDEAN:
                for i in range(found.n):
                    found.distances[i] = sqrt(found.distances[i])
            b.work += found.n
            start += 1
    return start


ctypedef struct Neighbor:
    double distance
    int64_t row


cdef inline bint precedes(Neighbor a, Neighbor b) noexcept nogil:
    return (a.distance < b.distance) | ((a.distance == b.distance) & (a.row < b.row))


cdef inline void insertion_sort(Neighbor *items, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, at
    cdef Neighbor item
    for i in range(1, n):
        item, at = items[i], i
        while at and precedes(item, items[at - 1]):
            items[at] = items[at - 1]
            at -= 1
        items[at] = item


cdef void merge_sort(Neighbor *items, Py_ssize_t n, Neighbor *spare) noexcept nogil:
    cdef Py_ssize_t half = n >> 1, i = 0, j = half
    cdef bint second
    if n <= MAX_INSERTED:
        insertion_sort(items, n)
        return
    merge_sort(items, half, spare)
    merge_sort(items + half, n - half, spare)
    if precedes(items[half - 1], items[half]):  # As the rows of a repeated point always do.
        return
    memcpy(spare, items, half * sizeof(Neighbor))
    while i < half:
        second = j < n and precedes(items[j], spare[i])
        items[i + j - half] = items[j] if second else spare[i]
        i, j = i + 1 - second, j + second


cdef void sort_list(double *distances, int64_t *rows, Py_ssize_t n, int64_t[:, ::1] scratch) noexcept nogil:
    # A counting sort into as many rings of equal area as there are rows leaves little to put in order.
    cdef Neighbor *items = <Neighbor *>&scratch[0, 0]
    cdef int64_t *ends = &scratch[1, 0]
    cdef int64_t *ring = ends + n
    cdef double farthest = 1e-300, share
    cdef Py_ssize_t i, at, total = 0
    for i in range(n):
        farthest = max(farthest, distances[i])
    memset(ends, 0, 8 * n)
    for i in range(n):
        share = distances[i] / farthest
        ring[i] = <int64_t>(share * share * (n - 1))
        ends[ring[i]] += 1
    for i in range(n):
        ends[i], total = total, total + ends[i]
    for i in range(n):
        items[ends[ring[i]]] = Neighbor(distances[i], rows[i])
        ends[ring[i]] += 1
    at = 0
    for i in range(n):
        if ends[i] - at > MAX_INSERTED:
            merge_sort(items + at, ends[i] - at, <Neighbor *>ring)
        at = ends[i]
    insertion_sort(items, n)
    for i in range(n):
        distances[i], rows[i] = items[i].distance, items[i].row


def sort_lists(
    const int64_t[::1] starts, Py_ssize_t start, Py_ssize_t stop, int64_t[:, ::1] scratch, int64_t[::1] rows,
    double[::1] distances,
):
    """Sort each list by distance and then by row. The two rows of `scratch` are twice as long as any list."""
    cdef Py_ssize_t begun = starts[start], n
    with nogil:
        while start < stop and starts[start] - begun < STEP_WORK // 16:
            n = starts[start + 1] - starts[start]
            if n > 1:
                sort_list(&distances[starts[start]], &rows[starts[start]], n, scratch)
            start += 1
    return start
