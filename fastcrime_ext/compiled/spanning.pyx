# build: avx2
"""Borůvka's rounds for the minimum spanning tree under mutual reachability, on a tree of distinct points.

Each round, every component but the largest takes its shortest edge out. A point remembers the end of its own
shortest edge (`nearest`), which stays valid until that end joins its component, and a lower bound on its
length (`reach`), which only grows. So few points search in a round, and those pass over whole subtrees that lie
inside their component. Tied edges may be taken in any order: the only cycles that they can close are of equal
edges, and `join` leaves one of those out.

Points are named by position in the tree. Component numbers are doubles, to be compared in lanes. Euclidean
lengths are squared.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t

from fastcrime_ext.compiled.disjoint cimport find_root
from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_all, lanes_at_most, lanes_load, lanes_max, lanes_store, lowest_bit,
)
from fastcrime_ext.compiled.space cimport (
    EUCLIDEAN, MANHATTAN, MAX_DIMS, Chebyshev, Dims, Euclidean, Manhattan, Many, Metric, Three, Two, fixed,
    to_boxes, to_points,
)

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
    Py_ssize_t stride, n_dims


cdef inline uint64_t worth_a_look(Lanes lengths, double bound, const double *components, Lanes own) noexcept nogil:
    cdef Lanes theirs = lanes_load(components)
    return 15 ^ (lanes_at_most(lanes_all(bound), lengths) | lanes_at_most(theirs, own) & lanes_at_most(own, theirs))


cdef int64_t shortest_edge(
    Metric *metric, Dims *dims, const Forest *f, Py_ssize_t point, double floor, double *length
) noexcept nogil:
    # Return the end of the point's shortest edge out if that is below `length`, which it updates; else -1.
    cdef Py_ssize_t d = fixed(dims, f.n_dims), pending = 0, first = 0, size = 0, at, lane, below
    cdef double[MAX_DIMS] here
    cdef double[4] gaps
    cdef double bound = length[0]
    cdef int64_t end = -1
    cdef uint64_t hits
    cdef Lanes lanes, own = lanes_all(f.component[point]), own_core = lanes_all(f.core[point])
    for at in range(d):
        here[at] = f.columns[at * f.stride + point]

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
            for at in range(first, first + size, 4):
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
                        pending = 0
                        break

        while pending and f.pending_gap[pending - 1] >= bound:
            pending -= 1
        if not pending:
            length[0] = bound
            return end
        pending -= 1
        first, size = f.links[2 * f.pending_slot[pending]], f.links[2 * f.pending_slot[pending] + 1]


cdef int64_t shortest_edge_in(
    Metric *metric, const Forest *f, Py_ssize_t point, double floor, double *length
) noexcept nogil:
    if f.n_dims == 2:
        return shortest_edge(metric, <Two *>NULL, f, point, floor, length)
    if f.n_dims == 3:
        return shortest_edge(metric, <Three *>NULL, f, point, floor, length)
    return shortest_edge(metric, <Many *>NULL, f, point, floor, length)


def summarise(const int64_t[:, ::1] links, const double[::1] values, bint shared, double[::1] summary):
    """For each slot, write the least of its points' `values` or, if `shared`, their one value or else -1."""
    cdef Py_ssize_t slot, at, first, size
    cdef double low, high, x
    with nogil:
        for slot in range(links.shape[0] - 1, -1, -1):
            first, size = links[slot, 0], links[slot, 1]
            low, high = INFINITY, -INFINITY
            for at in range(first, first + size):
                low, high = min(values[at], low), max(values[at], high)
            if size == 0 and first:
                for at in range(4 * first, 4 * first + 4):
                    x = summary[at]
                    if x < INFINITY:
                        low, high = min(x, low), max(x, high)
            summary[slot] = -1 if shared and low < high else low


def find_edges(
    tuple tree, int metric, const double[::1] core, const double[::1] slot_core, const double[::1] component,
    const double[::1] slot_component, Py_ssize_t start, Py_ssize_t stop, double[::1] bounds,
    double[::1] pending_gap, int64_t[::1] pending_slot, double[::1] reach, int64_t[::1] nearest,
):
    """Search from those points of the range that might beat their component's entry in `bounds`, and lower it.

    `core` and `component` are padded like the tree's columns. The two `pending` arrays are scratch space of
    four times the tree's height.
    """
    cdef const double[:, ::1] columns = tree[0]
    cdef const double[:, :, :, ::1] boxes = tree[2]
    cdef const int64_t[:, ::1] links = tree[3]
    cdef Forest f
    cdef Py_ssize_t point
    cdef double *bound
    f.columns, f.boxes, f.links = &columns[0, 0], &boxes[0, 0, 0, 0], &links[0, 0]
    f.core, f.slot_core, f.component, f.slot_component = &core[0], &slot_core[0], &component[0], &slot_component[0]
    f.pending_gap, f.pending_slot = &pending_gap[0], &pending_slot[0]
    f.stride, f.n_dims = columns.shape[1], columns.shape[0]
    with nogil:
        for point in range(start, stop):
            bound = &bounds[<Py_ssize_t>component[point]]
            if reach[point] >= bound[0]:
                continue
            if metric == MANHATTAN:
                nearest[point] = shortest_edge_in(<Manhattan *>NULL, &f, point, reach[point], bound)
            elif metric == EUCLIDEAN:
                nearest[point] = shortest_edge_in(<Euclidean *>NULL, &f, point, reach[point], bound)
            else:
                nearest[point] = shortest_edge_in(<Chebyshev *>NULL, &f, point, reach[point], bound)
            reach[point] = bound[0]


cdef void shortest_known(
    const double[::1] component, const double[::1] reach, int64_t[::1] nearest, double[::1] bounds,
    int64_t[::1] source,
) noexcept nogil:
    cdef Py_ssize_t point, own
    bounds[:] = INFINITY
    for point in range(reach.shape[0]):
        if nearest[point] >= 0:
            own = <Py_ssize_t>component[point]
            if component[nearest[point]] == component[point]:
                nearest[point] = -1
            elif reach[point] < bounds[own]:
                bounds[own], source[own] = reach[point], point


def join(
    Py_ssize_t resting, const double[::1] reach, int64_t[::1] nearest, double[::1] component, double[::1] bounds,
    int64_t[::1] parent, int64_t[::1] scratch, int64_t[:, ::1] ends, double[::1] lengths,
):
    """Add the shortest edge of each component but `resting` to `ends` and `lengths`, and renumber.

    `bounds`, `parent` and `scratch` have one entry a component. Returns the new number of components and the
    largest one; `bounds` then starts with each one's shortest edge known so far.
    """
    cdef Py_ssize_t n = reach.shape[0], count = bounds.shape[0], added = n - count, own, point, largest = 0
    cdef int64_t a, b
    with nogil:
        shortest_known(component, reach, nearest, bounds, scratch)
        for own in range(count):
            parent[own] = own
        for own in range(count):
            if own != resting:
                point = scratch[own]
                a, b = find_root(parent, own), find_root(parent, <int64_t>component[nearest[point]])
                if a != b:
                    parent[max(a, b)] = min(a, b)
                    ends[added, 0], ends[added, 1], lengths[added] = point, nearest[point], reach[point]
                    added += 1

        count = 0
        for own in range(parent.shape[0]):  # A parent has a lower number, so it is already renumbered.
            if parent[own] == own:
                parent[own], scratch[count] = count, 0
                count += 1
            else:
                parent[own] = parent[parent[own]]
        for point in range(n):
            own = parent[<Py_ssize_t>component[point]]
            component[point] = own
            scratch[own] += 1
        for own in range(count):
            if scratch[own] > scratch[largest]:
                largest = own
        shortest_known(component, reach, nearest, bounds, scratch)
    return count, largest
