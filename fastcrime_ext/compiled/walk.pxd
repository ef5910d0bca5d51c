# Find all that lies within a query's k-th distance.
#
# Mispredicted branches cost a tree search as much as its arithmetic does. So `gather` keeps only the k smallest
# distances, which needs no branch, and notes each point that was near enough when it was seen. `settle` then drops
# the points beyond the final k-th distance. What is left is unsorted, and includes every tie.
#
# Queries come in spatial order. Each starts along the previous one's path, and within a little more than the
# recent radii. If that holds too few points, it starts again within the previous radius plus the step between them.

from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t, uint64_t

from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_add, lanes_all, lanes_at_most, lanes_below, lanes_least, lanes_load, lanes_max, lanes_min, lanes_mul,
    lanes_shift, lanes_store, lowest_bit, prefetch,
)
from fastcrime_ext.compiled.space cimport (
    EUCLIDEAN, MANHATTAN, MAX_DIMS, Chebyshev, Dims, Euclidean, Manhattan, Many, Metric, Three, Two, fixed, to_boxes,
    to_points,
)

cdef enum:
    MAX_LEAF = 60  # A leaf's hits are the bits of one word.
    MAX_HELD = 16  # Up to this k, the sorted distances fit in four registers.
    MAX_SORTED = 256  # A convention: above this k, a heap is cheaper than shifting sorted distances.
    NO_ROOM = -1
    REPEATED = -2

cdef struct Search:
    const double *columns
    const int64_t *rows
    const double *boxes
    const int64_t *links
    const double *queries
    Py_ssize_t stride, query_stride, n_dims, k, room
    int metric
    bint skip_own  # The queries are the tree's own points, and k counts each one's own position.
    bint whole_stacks  # Note a repeated point once, as -1 - its slot, rather than as its first k positions.
    double *best
    double *pending_gap
    int64_t *pending_slot
    double *noted_distance
    int64_t *noted_position
    double usual_radius
    # Of the latest query:
    double[MAX_DIMS] query
    double radius
    int64_t *path
    Py_ssize_t path_length
    double *distance
    int64_t *position


cdef inline double admit(double *best, Py_ssize_t k, double x) noexcept nogil:
    # Put x among the k smallest distances, and return the largest of them.
    cdef Py_ssize_t blocks = max(4, (k + 3) >> 2), at = 0, child
    cdef Lanes new, before, here
    if k <= MAX_SORTED:
        # Ascending down each lane in turn, so that only one block takes its predecessors from another lane.
        new = lanes_all(x)
        before = lanes_shift(lanes_load(best + 4 * (blocks - 1)))
        for at in range(blocks):
            here = lanes_load(best + 4 * at)
            lanes_store(best + 4 * at, lanes_min(lanes_max(before, new), here))
            before = here
        return best[4 * blocks - 1]
    if x < best[0]:
        child = 1
        while child < k:
            child += best[child + 1] > best[child]
            if best[child] <= x:
                break
            best[at] = best[child]
            at, child = child, 2 * child + 1
        best[at] = x
    return best[0]


cdef inline void reset(double *best, Py_ssize_t k, double bound) noexcept nogil:
    # Fill with `bound`, after zeros in the places that k does not need.
    cdef Py_ssize_t blocks = max(4, (k + 3) >> 2), at
    cdef Py_ssize_t unneeded = 4 * blocks - k if k <= MAX_SORTED else 0
    cdef Lanes step = lanes_all(blocks)
    cdef Lanes rank = lanes_shift(lanes_add(step, lanes_shift(lanes_add(step, lanes_shift(step)))))
    for at in range(blocks):
        lanes_store(best + 4 * at, lanes_mul(lanes_all(bound), lanes_below(lanes_all(unneeded - at - 1), rank)))
    if k > MAX_SORTED:
        best[k] = 0


cdef inline Py_ssize_t defer(
    Search *s, Py_ssize_t pending, Py_ssize_t node, const double *gaps, uint64_t children
) noexcept nogil:
    cdef Py_ssize_t child
    for child in range(4):
        s.pending_gap[pending], s.pending_slot[pending] = gaps[child], 4 * node + child
        pending += children >> child & 1
    return pending


cdef inline Py_ssize_t gather(Metric *metric, Dims *dims, Search *s, double bound) noexcept nogil:
    # Note every point within the k-th distance, and some beyond, and return how many. The radius is left at
    # `bound` if fewer than k points are nearer.
    cdef Py_ssize_t d = fixed(dims, s.n_dims), k = s.k, found = 0, pending = 0, first = 0, size = 0, slot = 0
    cdef Py_ssize_t at, level = 0
    cdef double[MAX_DIMS] query
    cdef double[MAX_LEAF] gaps
    # Squares this close can have the same root, and then they tie.
    cdef double gap = 0, kth, slack = 1 + 2.0 ** -50 if Metric is Euclidean else 1
    cdef uint64_t hits
    cdef Lanes lanes, limit, b0, b1, b2, b3
    cdef bint descending = True
    cdef double *best = s.best
    cdef double *distance = s.noted_distance
    cdef int64_t *position = s.noted_position

    for at in range(d):
        query[at] = s.query[at]
    kth = bound = min(bound, 1e305)  # Beyond any distance, but short of the infinite one to an unused child.
    reset(best, k, bound)
    # Follow the previous query down while that is a fair guess: these steps do not wait for each other.
    while level < s.path_length:
        slot = s.path[level]
        lanes = to_boxes(metric, d, query, s.boxes + (slot >> 2) * 8 * d)
        hits = lanes_at_most(lanes, lanes_all(bound)) & ~(1 << (slot & 3))
        if hits:
            lanes_store(gaps, lanes)
            if lanes_at_most(lanes_all(gaps[slot & 3]), lanes) != 15:
                break
            pending = defer(s, pending, slot >> 2, gaps, hits)
        first = s.links[2 * slot]
        level += 1

    while True:
        limit = lanes_all(bound)
        if size == 0:
            lanes = to_boxes(metric, d, query, s.boxes + first * 8 * d)
            hits = lanes_at_most(lanes, limit)
            if hits:
                lanes_store(gaps, lanes)
                at = lowest_bit(lanes_at_most(lanes, lanes_least(lanes)))
                gap, slot = gaps[at], 4 * first + at
                pending = defer(s, pending, first, gaps, hits & ~(1 << at))
                first, size = s.links[2 * slot], s.links[2 * slot + 1]
                s.path[level] = slot
                level += (size == 0) & descending
                continue
        elif found + k + MAX_LEAF > s.room:
            return NO_ROOM
        elif size > 0:
            hits = 0
            prefetch(s.rows + first)
            prefetch(s.rows + first + (size >> 1))
            prefetch(s.rows + first + size - 1)
            for at in range(0, size, 4):
                lanes = to_points(metric, d, query, s.columns + first + at, s.stride)
                lanes_store(gaps + at, lanes)
                hits |= lanes_at_most(lanes, limit) << at
            hits &= (<uint64_t>1 << size) - 1
            if hits and k <= MAX_HELD:  # `admit`, without a trip through memory for each row.
                b0, b1, b2, b3 = lanes_load(best), lanes_load(best + 4), lanes_load(best + 8), lanes_load(best + 12)
                while hits:
                    at = lowest_bit(hits)
                    hits &= hits - 1
                    distance[found], position[found] = gaps[at], first + at
                    found += 1
                    lanes = lanes_all(gaps[at])
                    b0, b1, b2, b3 = (
                        lanes_min(lanes_max(lanes_shift(b3), lanes), b0), lanes_min(lanes_max(b0, lanes), b1),
                        lanes_min(lanes_max(b1, lanes), b2), lanes_min(lanes_max(b2, lanes), b3),
                    )
                lanes_store(best, b0)
                lanes_store(best + 4, b1)
                lanes_store(best + 8, b2)
                lanes_store(best + 12, b3)
                kth = best[15]
            while hits:
                at = lowest_bit(hits)
                hits &= hits - 1
                distance[found], position[found] = gaps[at], first + at
                found += 1
                kth = admit(best, k, gaps[at])
            bound = kth * slack
        else:
            for at in range(min(-size, k)):
                kth = admit(best, k, gap)
                distance[found + at], position[found + at] = gap, first + at
            if s.whole_stacks:
                position[found] = -1 - slot
            found += 1 if s.whole_stacks else min(-size, k)
            bound = kth * slack

        descending = False
        while pending and s.pending_gap[pending - 1] > bound:
            pending -= 1
        if not pending:
            s.radius, s.path_length = kth, level
            return found
        pending -= 1
        gap, slot = s.pending_gap[pending], s.pending_slot[pending]
        first, size = s.links[2 * slot], s.links[2 * slot + 1]


cdef inline Py_ssize_t gather_in(Metric *metric, Search *s, double bound) noexcept nogil:
    if s.n_dims == 2:
        return gather(metric, <Two *>NULL, s, bound)
    if s.n_dims == 3:
        return gather(metric, <Three *>NULL, s, bound)
    return gather(metric, <Many *>NULL, s, bound)


cdef inline Py_ssize_t settle(Search *s, Py_ssize_t query) noexcept nogil:
    # Leave in `distance` and `position` all that is within the query's k-th distance, and return how many.
    # A query that repeats the last one leaves them as they are.
    cdef Py_ssize_t found, kept = 0, at, own = query if s.skip_own else s.stride
    cdef double step = 0, x, bound, certain
    cdef int64_t position
    for at in range(s.n_dims):  # The Manhattan distance: no other metric exceeds it, and it cannot underflow.
        x = s.queries[at * s.query_stride + query]
        step += fabs(x - s.query[at])
        s.query[at] = x
    if step == 0 and not s.skip_own:
        return REPEATED

    # The margins cover rounding in the triangle inequality, and squares that underflow.
    certain = (s.radius + step) * (1 + 1e-12) + 1e-150
    bound = min(1.5 * s.usual_radius + 1e-150, certain)
    while True:
        if s.metric == MANHATTAN:
            found = gather_in(<Manhattan *>NULL, s, bound)
        elif s.metric == EUCLIDEAN:
            found = gather_in(<Euclidean *>NULL, s, bound * bound)
            s.radius = sqrt(s.radius)
        else:
            found = gather_in(<Chebyshev *>NULL, s, bound)
        if found == NO_ROOM:
            return NO_ROOM
        if s.radius < 0.999 * bound or bound == certain:
            break
        bound = certain
    s.usual_radius += 0.4 * (s.radius - s.usual_radius)
    for at in range(found if s.metric == EUCLIDEAN else 0):
        s.noted_distance[at] = sqrt(s.noted_distance[at])

    bound = s.radius
    for at in range(found):
        x, position = s.noted_distance[at], s.noted_position[at]
        s.distance[kept], s.position[kept] = x, position
        kept += (x <= bound) & (position != own)
    return kept
