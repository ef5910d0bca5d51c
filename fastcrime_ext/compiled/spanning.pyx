# build: avx2
"""Borůvka's rounds for the minimum spanning tree under mutual reachability, on a tree of distinct points.

Each round, every component but the largest takes its shortest edge out. A point remembers the end of its own
shortest edge (`nearest`), which stays valid until that end joins its component, and a lower bound on its
length (`reach`), which only grows. So few points search in a round, and those pass over whole subtrees that lie
inside their component. A point tries its own leaf first, and the points of a leaf then share one walk that
lists the leaves within their bounds. Tied edges may be taken in any order: the only cycles that they can close
are of equal edges, and `join` leaves one of those out.

Points are named by position in the tree. Component numbers are doubles, to be compared in lanes. Euclidean
lengths are squared.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t

from fastcrime_ext.compiled.disjoint cimport find_root
from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_all, lanes_at_most, lanes_load, lanes_max, lanes_store, lanes_sub, lowest_bit,
)
from fastcrime_ext.compiled.space cimport (
    EUCLIDEAN, MANHATTAN, MAX_DIMS, Chebyshev, Dims, Euclidean, Manhattan, Many, Metric, Three, Two, combine,
    extent, fixed, to_boxes, to_points,
)

cdef enum:
    LEAF_POINTS = 32  # The most that a leaf holds.
    NEAR_LEAVES = 48  # A convention: with more leaves within their bounds, points walk the tree one by one.

cdef struct Forest:
    const double *columns
    const double *boxes
    const int64_t *links
    const double *core
    const double *component
    const double *slot_core
    const double *slot_component
    double *pending_gap
    int64_t *pending_slot
    double *bounds
    double *reach
    int64_t *nearest
    Py_ssize_t stride, n_dims

cdef struct Near:  # Leaves, laid out four at a time like the children of a node.
    double boxes[2 * MAX_DIMS * NEAR_LEAVES]
    double core[NEAR_LEAVES]
    double component[NEAR_LEAVES]
    int64_t slot[NEAR_LEAVES]


cdef inline uint64_t worth_a_look(Lanes lengths, double bound, const double *components, Lanes own) noexcept nogil:
    cdef Lanes theirs = lanes_load(components)
    return 15 ^ (lanes_at_most(lanes_all(bound), lengths) | lanes_at_most(theirs, own) & lanes_at_most(own, theirs))


cdef inline int64_t scan_leaf(
    Metric *metric, Py_ssize_t d, const Forest *f, Py_ssize_t point, const double *here, Py_ssize_t first,
    Py_ssize_t stop, double *length, int64_t end,
) noexcept nogil:
    # Return the end of the point's shortest edge into the leaf if that is below `length`, which it updates;
    # else `end`.
    cdef Py_ssize_t at = first, lane
    cdef double[4] gaps
    cdef double bound = length[0], floor = f.reach[point]
    cdef uint64_t hits
    cdef Lanes lanes, own = lanes_all(f.component[point]), own_core = lanes_all(f.core[point])
    while at < stop:
        lanes = to_points(metric, d, here, f.columns + at, f.stride)
        lanes = lanes_max(lanes, lanes_max(lanes_load(f.core + at), own_core))
        # Lanes past the leaf's end are other real points, or padding with an infinite core.
        hits = worth_a_look(lanes, bound, f.component + at, own)
        if hits:
            lanes_store(gaps, lanes)
            while hits:
                lane = lowest_bit(hits)
                hits &= hits - 1
                if gaps[lane] < bound:
                    bound, end = gaps[lane], at + lane
            if bound <= floor:
                break
        at += 4
    length[0] = bound
    return end


cdef inline void read_point(const Forest *f, Py_ssize_t d, Py_ssize_t point, double *here) noexcept nogil:
    cdef Py_ssize_t axis
    for axis in range(d):
        here[axis] = f.columns[axis * f.stride + point]


cdef int64_t shortest_edge(
    Metric *metric, Dims *dims, const Forest *f, Py_ssize_t point, double *length, int64_t end
) noexcept nogil:
    # Return the end of the point's shortest edge out if that is below `length`, which it updates; else `end`.
    cdef Py_ssize_t d = fixed(dims, f.n_dims), pending = 0, first = 0, size = 0, at, lane, below
    cdef double[MAX_DIMS] here
    cdef double[4] gaps
    cdef double bound = length[0]
    cdef uint64_t hits
    cdef Lanes lanes, own = lanes_all(f.component[point])
    read_point(f, d, point, here)

    while True:
        if size == 0:
            lanes = to_boxes(metric, d, here, f.boxes + first * 8 * d)
            lanes = lanes_max(lanes, lanes_load(f.slot_core + 4 * first))
            hits = worth_a_look(lanes, bound, f.slot_component + 4 * first, own)
            lanes_store(gaps, lanes)
            below = pending
            while hits:
                lane = lowest_bit(hits)
                hits &= hits - 1
                at = pending
                while at > below and f.pending_gap[at - 1] < gaps[lane]:
                    f.pending_gap[at], f.pending_slot[at] = f.pending_gap[at - 1], f.pending_slot[at - 1]
                    at -= 1
                f.pending_gap[at], f.pending_slot[at] = gaps[lane], 4 * first + lane
                pending += 1
        else:
            end = scan_leaf(metric, d, f, point, here, first, first + size, &bound, end)
            if bound <= f.reach[point]:
                pending = 0

        while pending and f.pending_gap[pending - 1] >= bound:
            pending -= 1
        if not pending:
            length[0] = bound
            return end
        pending -= 1
        first, size = f.links[2 * f.pending_slot[pending]], f.links[2 * f.pending_slot[pending] + 1]


cdef inline Py_ssize_t list_near(
    Metric *metric, Py_ssize_t d, const Forest *f, const double *low, const double *high, double own, double bound,
    Py_ssize_t own_leaf, Near *near,
) noexcept nogil:
    # List the other leaves within `bound` of a box, but those inside `own`. Return how many, or -1 for too many.
    cdef Py_ssize_t pending = 1, count = 0, node, slot, axis, lane
    cdef const double *boxes
    cdef uint64_t hits
    cdef Lanes gap, total = lanes_all(0)
    f.pending_slot[0] = 0
    while pending:
        pending -= 1
        node = f.pending_slot[pending]
        boxes = f.boxes + node * 8 * d
        for axis in range(d):
            gap = lanes_max(
                lanes_sub(lanes_load(boxes + 8 * axis), lanes_all(high[axis])),
                lanes_sub(lanes_all(low[axis]), lanes_load(boxes + 8 * axis + 4)),
            )
            total = combine(metric, axis, total, lanes_max(gap, lanes_all(0)))
        total = lanes_max(total, lanes_load(f.slot_core + 4 * node))
        hits = worth_a_look(total, bound, f.slot_component + 4 * node, lanes_all(own))
        while hits:
            lane = lowest_bit(hits)
            hits &= hits - 1
            slot = 4 * node + lane
            if f.links[2 * slot + 1] == 0:
                f.pending_slot[pending] = f.links[2 * slot]
                pending += 1
            elif f.links[2 * slot] != own_leaf:
                if count == NEAR_LEAVES:
                    return -1
                for axis in range(2 * d):
                    near.boxes[(count >> 2) * 8 * d + 4 * axis + (count & 3)] = boxes[4 * axis + lane]
                near.core[count], near.component[count] = f.slot_core[slot], f.slot_component[slot]
                near.slot[count] = slot
                count += 1
    while count & 3:  # An infinite core keeps the spare lanes out.
        for axis in range(2 * d):
            near.boxes[(count >> 2) * 8 * d + 4 * axis + (count & 3)] = 0
        near.core[count], near.component[count] = INFINITY, -1
        count += 1
    return count


cdef inline int64_t shortest_near(
    Metric *metric, Py_ssize_t d, const Forest *f, Py_ssize_t point, const Near *near, Py_ssize_t count,
    double *length, int64_t end,
) noexcept nogil:
    # As `shortest_edge`, among the listed leaves.
    cdef double[MAX_DIMS] here
    cdef Py_ssize_t group
    cdef const int64_t *leaf
    cdef uint64_t hits = 0
    cdef Lanes lanes, own = lanes_all(f.component[point])
    read_point(f, d, point, here)
    for group in range(count >> 2):
        lanes = lanes_max(to_boxes(metric, d, here, &near.boxes[group * 8 * d]), lanes_load(&near.core[4 * group]))
        hits |= worth_a_look(lanes, length[0], &near.component[4 * group], own) << 4 * group
    while hits and length[0] > f.reach[point]:
        leaf = f.links + 2 * near.slot[lowest_bit(hits)]
        hits &= hits - 1
        end = scan_leaf(metric, d, f, point, here, leaf[0], leaf[0] + leaf[1], length, end)
    return end


cdef inline double *bound_of(const Forest *f, Py_ssize_t point) noexcept nogil:
    return f.bounds + <Py_ssize_t>f.component[point]


cdef void search_leaf(Metric *metric, Dims *dims, const Forest *f, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    # Search from the leaf's points that might beat their component's bound.
    cdef Py_ssize_t d = fixed(dims, f.n_dims), n_open = 0, count = 0, point, at, axis
    cdef double[MAX_DIMS] here, low, high
    cdef Py_ssize_t[LEAF_POINTS] open_points
    cdef double[LEAF_POINTS] found
    cdef double own = f.component[first], widest = 0
    cdef double *bound
    cdef bint mixed = False
    cdef Near near
    for point in range(first, stop):
        mixed |= f.component[point] != own
    for point in range(first, stop):
        bound = bound_of(f, point)
        if f.reach[point] >= bound[0]:
            continue
        f.nearest[point] = -1
        if mixed:
            read_point(f, d, point, here)
            f.nearest[point] = scan_leaf(metric, d, f, point, here, first, stop, bound, -1)
        if bound[0] == INFINITY:
            f.nearest[point] = shortest_edge(metric, dims, f, point, bound, -1)
            f.reach[point] = bound[0]
        open_points[n_open], found[n_open] = point, bound[0]
        n_open += f.reach[point] < bound[0]

    for axis in range(d):
        low[axis], high[axis] = INFINITY, -INFINITY
    for at in range(n_open):
        point = open_points[at]
        if f.reach[point] < bound_of(f, point)[0]:
            widest = max(widest, bound_of(f, point)[0])
            for axis in range(d):
                low[axis] = min(low[axis], f.columns[axis * f.stride + point])
                high[axis] = max(high[axis], f.columns[axis * f.stride + point])
    if widest > 0:
        count = list_near(metric, d, f, low, high, -2 if mixed else own, widest, first, &near)

    for at in range(n_open):
        point = open_points[at]
        bound = bound_of(f, point)
        if bound[0] < found[at]:  # Its edge within the leaf is beaten, and will not be proved its shortest.
            f.nearest[point] = -1
        if f.reach[point] < bound[0]:
            if count < 0:
                f.nearest[point] = shortest_edge(metric, dims, f, point, bound, f.nearest[point])
            elif count:
                f.nearest[point] = shortest_near(metric, d, f, point, &near, count, bound, f.nearest[point])
            f.reach[point] = bound[0]


cdef void search_leaf_in(Metric *metric, const Forest *f, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    if f.n_dims == 2:
        search_leaf(metric, <Two *>NULL, f, first, stop)
    elif f.n_dims == 3:
        search_leaf(metric, <Three *>NULL, f, first, stop)
    else:
        search_leaf(metric, <Many *>NULL, f, first, stop)


def summarise(const int64_t[:, ::1] links, const double[::1] values, bint shared, double[::1] summary):
    """For each slot, write the least of its points' `values` or, if `shared`, their one value or else -1."""
    cdef Py_ssize_t slot, at, first, size
    cdef double low, high, x
    with nogil:
        for slot in range(links.shape[0] - 1, -1, -1):
            first, size = links[slot, 0], links[slot, 1]
            low, high = INFINITY, -INFINITY
            if size:
                extent(&values[first], size, &low, &high)
            elif first:
                for at in range(4 * first, 4 * first + 4):
                    x = summary[at]
                    if x < INFINITY:
                        low, high = min(x, low), max(x, high)
            summary[slot] = -1 if shared and low < high else low


def find_edges(
    tuple tree, int metric, const double[::1] core, const double[::1] slot_core, const double[::1] component,
    const double[::1] slot_component, const int64_t[::1] starts, const double[::1] known, double[::1] bounds,
    double[::1] pending_gap, int64_t[::1] pending_slot, double[::1] reach, int64_t[::1] nearest,
):
    """Search from those points that might beat their component's `known` edge, in the leaves between `starts`.

    `core` and `component` are padded like the tree's columns. `bounds` is scratch space as long as `known`, and
    the two `pending` arrays of four times the tree's height. A call learns nothing from those before it, or the
    threads would decide which of two equal edges is taken.
    """
    cdef const double[:, ::1] columns = tree[0]
    cdef const double[:, :, :, ::1] boxes = tree[2]
    cdef const int64_t[:, ::1] links = tree[3]
    cdef Forest f
    cdef Py_ssize_t point, leaf, n_leaves = starts.shape[0] - 1
    f.columns, f.boxes, f.links = &columns[0, 0], &boxes[0, 0, 0, 0], &links[0, 0]
    f.core, f.slot_core, f.component, f.slot_component = &core[0], &slot_core[0], &component[0], &slot_component[0]
    f.pending_gap, f.pending_slot = &pending_gap[0], &pending_slot[0]
    f.stride, f.n_dims = columns.shape[1], columns.shape[0]
    f.bounds, f.reach, f.nearest = &bounds[0], &reach[0], &nearest[0]
    with nogil:
        for point in range(starts[0], starts[n_leaves]):
            bounds[<Py_ssize_t>component[point]] = known[<Py_ssize_t>component[point]]
        for leaf in range(n_leaves):
            if metric == MANHATTAN:
                search_leaf_in(<Manhattan *>NULL, &f, starts[leaf], starts[leaf + 1])
            elif metric == EUCLIDEAN:
                search_leaf_in(<Euclidean *>NULL, &f, starts[leaf], starts[leaf + 1])
            else:
                search_leaf_in(<Chebyshev *>NULL, &f, starts[leaf], starts[leaf + 1])


def join(
    Py_ssize_t resting, const double[::1] reach, int64_t[::1] nearest, double[::1] component, double[::1] bounds,
    int64_t[::1] sizes, int64_t[::1] parent, int64_t[::1] source, int64_t[:, ::1] ends, double[::1] lengths,
):
    """Add the shortest edge of each component but `resting` to `ends` and `lengths`, and renumber.

    `bounds`, `sizes` (in points) and the scratch `parent` and `source` have one entry a component. Returns the new
    number of components; `bounds` then starts with each one's shortest edge known so far.
    """
    cdef Py_ssize_t n = reach.shape[0], count = bounds.shape[0], added = n - count, own, point, size
    cdef int64_t a, b
    with nogil:
        for own in range(count):
            parent[own], bounds[own] = own, INFINITY
        for point in range(n):
            if nearest[point] >= 0 and reach[point] < bounds[<Py_ssize_t>component[point]]:
                own = <Py_ssize_t>component[point]
                bounds[own], source[own] = reach[point], point
        for own in range(count):
            if own != resting:
                point = source[own]
                a, b = find_root(parent, own), find_root(parent, <int64_t>component[nearest[point]])
                if a != b:
                    parent[max(a, b)] = min(a, b)
                    ends[added, 0], ends[added, 1], lengths[added] = point, nearest[point], reach[point]
                    added += 1

        count = 0
        for own in range(parent.shape[0]):  # A parent has a lower number, so it is already renumbered.
            size = sizes[own]
            if parent[own] == own:
                parent[own], sizes[count], bounds[count] = count, size, INFINITY
                count += 1
            else:
                parent[own] = parent[parent[own]]
                sizes[parent[own]] += size
        for point in range(n):
            component[point] = parent[<Py_ssize_t>component[point]]
        for point in range(n):
            if nearest[point] >= 0:
                own = <Py_ssize_t>component[point]
                if component[nearest[point]] == component[point]:
                    nearest[point] = -1
                else:
                    bounds[own] = min(bounds[own], reach[point])
    return count
