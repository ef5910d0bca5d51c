# Find all that lies within a query's k-th distance.
#
# Mispredicted branches cost a tree search as much as its arithmetic does. So `gather` keeps only the k smallest
# distances, which needs no branch, and notes each point that was near enough when it was seen. `settle` then drops
# the points beyond the final k-th distance. What is left is unsorted, and includes every tie.
#
# Queries come in spatial order. Each starts within a little more than the recent radii. If that holds too few points,
# it starts again, at last within the previous radius plus the step between them. Queries that lie close together form
# a group, for which `share_leaves` walks the tree once. Any other query starts along the previous one's path.

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int64_t, uint64_t

from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_all, lanes_at_most, lanes_below, lanes_least, lanes_load, lanes_max, lanes_min, lanes_mul,
    lanes_store, lanes_sub, lowest_bit, prefetch,
)
from fastcrime_ext.compiled.nearest cimport Search, admit, admit_hits, reset
from fastcrime_ext.compiled.space cimport (
    EUCLIDEAN, MANHATTAN, MAX_DIMS, Chebyshev, Dims, Euclidean, Manhattan, Many, Metric, Three, Two, combine, fixed,
    to_boxes, to_points,
)

cdef enum:
    MAX_LEAF = 60  # A leaf's hits are the bits of one word.
    MAX_SHARED = 64  # A group's leaves are the bits of one word.
    MAX_GROUP = 64  # A convention.
    MAX_SPREAD = 9  # In recent radii, what the sides of a group's box add up to; measured.
    MAX_GROUP_K = 32  # Groups gain little by this k, as meeting the leaves out of order admits more points.
    NO_ROOM = -1
    REPEATED = -2


cdef inline Py_ssize_t defer(
    Search *s, Py_ssize_t pending, Py_ssize_t node, const double *gaps, uint64_t children
) noexcept nogil:
    cdef Py_ssize_t child
    for child in range(4):
        s.pending_gap[pending], s.pending_slot[pending] = gaps[child], 4 * node + child
        pending += children >> child & 1
    return pending


cdef inline void fetch_ahead(const Search *s, Py_ssize_t slot) noexcept nogil:
    cdef Py_ssize_t first = s.links[2 * slot], size = max(s.links[2 * slot + 1], 1)
    prefetch(s.read_next + first * s.read_size)
    prefetch(s.read_next + (first + (size >> 1)) * s.read_size)
    prefetch(s.read_next + (first + size - 1) * s.read_size)


cdef inline bint form_group(Py_ssize_t d, Search *s, Py_ssize_t query, double *low, double *high) noexcept nogil:
    # Box the queries from this one on while they stay close, and say whether a walk for them all is worth it.
    cdef Py_ssize_t axis, end = query + 1, stop = min(query + MAX_GROUP, s.query_stride)
    cdef double sides = 0, wider, x
    for axis in range(d):
        low[axis] = high[axis] = s.query[axis]
    while end < stop:
        wider = 0
        for axis in range(d):
            x = s.queries[axis * s.query_stride + end]
            wider += max(high[axis], x) - min(low[axis], x)
        if wider > s.spread * s.usual_radius:
            break
        for axis in range(d):
            x = s.queries[axis * s.query_stride + end]
            low[axis], high[axis] = min(low[axis], x), max(high[axis], x)
        sides, end = wider, end + 1
    s.group_end, s.reach, s.spread = end, 0, min(1.03 * s.spread, <double>MAX_SPREAD)
    return end - query > 2 and sides > 0


cdef inline void share_leaves(Metric *metric, Dims *dims, Search *s, Py_ssize_t query) noexcept nogil:
    # List the leaves near a new group's box, breadth first and without a branch a child, and copy their boxes.
    cdef Py_ssize_t d = fixed(dims, s.n_dims), n_nodes = 1, n = 0, at = 0, node, axis, child, slot
    cdef double[MAX_DIMS] low, high
    cdef double radius = (s.margin + 0.1) * s.usual_radius + 1e-150
    cdef Lanes limit = lanes_all(radius * radius if Metric is Euclidean else radius), far = lanes_all(1e305)
    cdef Lanes lanes = far, beyond = far, gap
    cdef const double *box
    cdef int64_t *nodes = s.pending_slot
    cdef int64_t *slots = s.shared_slot
    cdef uint64_t hits, is_node
    if not form_group(d, s, query, low, high):
        return
    nodes[0] = 0
    while at < n_nodes:
        node, box = nodes[at], s.boxes + nodes[at] * 8 * d
        for axis in range(d):
            gap = lanes_max(
                lanes_sub(lanes_load(box + 8 * axis), lanes_all(high[axis])),
                lanes_sub(lanes_all(low[axis]), lanes_load(box + 8 * axis + 4)),
            )
            lanes = combine(metric, axis, lanes, lanes_max(gap, lanes_all(0)))
        hits = ~lanes_at_most(limit, lanes)
        beyond = lanes_min(beyond, lanes_max(lanes, lanes_mul(far, lanes_below(lanes, limit))))
        for child in range(4):
            slot = 4 * node + child
            nodes[n_nodes], slots[n], is_node = s.links[2 * slot], slot, s.links[2 * slot + 1] == 0
            n_nodes += hits >> child & is_node
            n += hits >> child & (1 - is_node)
        at += 1
        if n > MAX_SHARED or n_nodes > 2 * MAX_SHARED:
            s.group_end, s.spread = query + 1, 0.7 * s.spread
            return
    if n == 0:
        return

    for axis in range(2 * d):  # The last node's unused children.
        lanes_store(s.shared_boxes + 8 * d * ((n - 1) >> 2) + 4 * axis, lanes_all(INFINITY))
    for at in range(n):
        fetch_ahead(s, slots[at])
        box = s.boxes + 8 * d * (slots[at] >> 2) + (slots[at] & 3)
        for axis in range(2 * d):
            s.shared_boxes[8 * d * (at >> 2) + (at & 3) + 4 * axis] = box[4 * axis]
    lanes_store(low, lanes_least(beyond))
    s.n_shared, s.reach = n, (sqrt(low[0]) if Metric is Euclidean else low[0]) * (1 - 1e-12)


cdef inline uint64_t bits_within(const double *gaps, Py_ssize_t n, Lanes limit) noexcept nogil:
    cdef Py_ssize_t at = (n - 1) & -4
    cdef uint64_t bits = 0
    while at >= 0:
        bits = bits << 4 | lanes_at_most(lanes_load(gaps + at), limit)
        at -= 4
    return bits


cdef inline Py_ssize_t gather(Metric *metric, Dims *dims, Search *s, double bound, bint shared) noexcept nogil:
    # Note every point within the k-th distance, and some beyond, and return how many. The radius is left at
    # `bound` if fewer than k points are nearer. With `shared`, only the group's leaves are looked at.
    cdef Py_ssize_t d = fixed(dims, s.n_dims), k = s.k, found = 0, pending = 0, first = 0, size = 0, slot = 0
    cdef Py_ssize_t at, level = 0, nearest = 0
    cdef double[MAX_DIMS] query
    cdef double[MAX_LEAF] gaps
    cdef double[MAX_SHARED] shared_gaps
    # Squares this close can have the same root, and then they tie.
    cdef double gap = 0, kth, slack = 1 + 2.0 ** -50 if Metric is Euclidean else 1
    cdef uint64_t hits, waiting = 0
    cdef Lanes lanes, limit
    cdef bint descending = True
    cdef double *best = s.best
    cdef double *distance = s.noted_distance
    cdef int64_t *position = s.noted_position

    for at in range(d):
        query[at] = s.query[at]
    kth = bound = min(bound, 1e305)  # Beyond any distance, but short of the infinite one to an unused child.
    reset(best, k, bound)
    if shared:
        limit = lanes_all(INFINITY)
        for at in range(0, s.n_shared, 4):
            lanes = to_boxes(metric, d, query, s.shared_boxes + 2 * d * at)
            lanes_store(shared_gaps + at, lanes)
            limit = lanes_min(limit, lanes)
        nearest = lowest_bit(bits_within(shared_gaps, s.n_shared, lanes_least(limit)))
        gap, slot, level = shared_gaps[nearest], s.shared_slot[nearest], s.path_length
        first, size = s.links[2 * slot], s.links[2 * slot + 1]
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
            if not shared:
                fetch_ahead(s, slot)
            hits, at = 0, (size - 1) & -4
            while at >= 0:
                lanes = to_points(metric, d, query, s.columns + first + at, s.stride)
                lanes_store(gaps + at, lanes)
                hits = hits << 4 | lanes_at_most(lanes, limit)
                at -= 4
            hits &= (<uint64_t>1 << size) - 1
            if hits and k <= 16:
                found += admit_hits(4, best, gaps, hits, first, distance + found, position + found)
                kth = best[15]
            elif hits and k <= 32:
                found += admit_hits(8, best, gaps, hits, first, distance + found, position + found)
                kth = best[31]
            else:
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

        if shared:
            if descending:
                waiting = bits_within(shared_gaps, s.n_shared, lanes_all(bound)) & ~(<uint64_t>1 << nearest)
            while waiting and shared_gaps[lowest_bit(waiting)] > bound:
                waiting &= waiting - 1
            if not waiting:
                break
            gap, slot = shared_gaps[lowest_bit(waiting)], s.shared_slot[lowest_bit(waiting)]
            waiting &= waiting - 1
        else:
            while pending and s.pending_gap[pending - 1] > bound:
                pending -= 1
            if not pending:
                break
            pending -= 1
            gap, slot = s.pending_gap[pending], s.pending_slot[pending]
        first, size, descending = s.links[2 * slot], s.links[2 * slot + 1], False
    s.radius, s.path_length = kth, level
    return found


cdef inline Py_ssize_t find(Metric *metric, Dims *dims, Search *s, Py_ssize_t query) noexcept nogil:
    # `gather` within a bound that holds k points.
    cdef Py_ssize_t found, at
    cdef double step = 0, x, bound, certain
    for at in range(fixed(dims, s.n_dims)):  # The Manhattan distance: no other exceeds it, and it cannot underflow.
        x = s.queries[at * s.query_stride + query]
        step += fabs(x - s.query[at])
        s.query[at] = x
    if step == 0 and not s.skip_own:
        return REPEATED
    if s.k <= MAX_GROUP_K and (query >= s.group_end or 0 < s.reach < 1.25 * s.usual_radius):
        share_leaves(metric, dims, s, query)

    # The margins cover rounding in the triangle inequality, and squares that underflow.
    certain = (s.radius + step) * (1 + 1e-12) + 1e-150
    bound = min(s.margin * s.usual_radius + 1e-150, certain, s.reach if s.reach else INFINITY)
    while True:
        found = gather(metric, dims, s, bound * bound if Metric is Euclidean else bound, bound <= s.reach)
        if found == NO_ROOM:
            return NO_ROOM
        if Metric is Euclidean:
            s.radius = sqrt(s.radius)
        if s.radius < 0.999 * bound or bound == certain:
            break
        bound, s.margin = s.reach if bound < s.reach < certain else certain, min(s.margin + 0.05, 2.4)
    s.margin = max(s.margin - 0.004, 1.3)
    s.usual_radius += 0.3 * (s.radius - s.usual_radius)
    if Metric is Euclidean:
        for at in range(found):
            s.noted_distance[at] = sqrt(s.noted_distance[at])
    return found


cdef inline Py_ssize_t find_in(Metric *metric, Search *s, Py_ssize_t query) noexcept nogil:
    if s.n_dims == 2:
        return find(metric, <Two *>NULL, s, query)
    if s.n_dims == 3:
        return find(metric, <Three *>NULL, s, query)
    return find(metric, <Many *>NULL, s, query)


cdef inline Py_ssize_t settle(Search *s, Py_ssize_t query) noexcept nogil:
    # Leave in `distance` and `position` all that is within the query's k-th distance, and return how many.
    # A query that repeats the last one leaves them as they are.
    cdef Py_ssize_t found, kept = 0, at
    cdef double x, radius
    if s.metric == MANHATTAN:
        found = find_in(<Manhattan *>NULL, s, query)
    elif s.metric == EUCLIDEAN:
        found = find_in(<Euclidean *>NULL, s, query)
    else:
        found = find_in(<Chebyshev *>NULL, s, query)
    if found < 0:
        return found
    for at in range(found if s.skip_own else 0):
        s.noted_distance[at] = INFINITY if s.noted_position[at] == query else s.noted_distance[at]
    radius = s.radius
    for at in range(found):
        x = s.noted_distance[at]
        s.distance[kept], s.position[kept] = x, s.noted_position[at]
        kept += x <= radius
    return kept
