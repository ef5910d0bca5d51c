# build: avx2
"""DBSCAN on a tree of distinct, weighted points, without a list of anyone's neighbours.

1. `weigh_neighbors` sums the weight within `eps` of each point, until that is enough to make it a core point.
2. `join_cores` unites the core points that are within `eps`, from the leaves up. Once all those under a slot are in
   one set, the slot counts as one item, and two such slots of one set are passed over unread. So a larger `eps` is
   less work.
3. `name_clusters` names each set by its first point, which puts the clusters in scikit-learn's order.
4. `attach_borders` gives every other point the first name within `eps`: scikit-learn grows each cluster in full
   before it starts the next.

`space`, `lists`, `start`, `stop` and the returned place are as in `radius`. `leaves` are slots in spatial order,
and no slot is a repeated point. Weights, masses, parents and names go by position.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from fastcrime_ext.compiled.disjoint cimport find_root
from fastcrime_ext.compiled.elementary cimport first_lanes, total_of
from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_add, lanes_all, lanes_at_most, lanes_below, lanes_load, lanes_max, lanes_mul, lanes_store, lanes_sub,
    lowest_bit,
)
from fastcrime_ext.compiled.radius_walk cimport (
    MAX_SCAN, STEP_WORK, Ball, Box, ball_of, children_reaching, first_bits, lend_lists, points_reaching, read_box,
    scan, set_radius, survey,
)
from fastcrime_ext.compiled.space cimport (
    EUCLIDEAN, MANHATTAN, MAX_DIMS, Chebyshev, Euclidean, Manhattan, Metric, to_points,
)

# The columns of `slots`:
cdef enum:
    CORES = 0  # Of a leaf: a bit for each core point.
    COMMON = 1  # A position whose set has all the slot's core points; or NO_CORE, or MIXED if that is not known.
    FIRST_NAME = 2  # The first name under the slot.

cdef enum:
    NO_CORE = -1
    MIXED = -2


cdef inline uint64_t scan_from(Ball *b, Py_ssize_t position, Py_ssize_t leaf) noexcept nogil:
    # Tell which points of a leaf are within `eps` of the one at `position`.
    cdef double[MAX_DIMS] point
    cdef const double *place = b.places
    cdef Py_ssize_t axis
    if place != NULL:
        place += 2 * b.rows[position]
    for axis in range(b.n_dims):
        point[axis] = b.columns[axis * b.stride + position]
    return scan(b, point, place, b.links[2 * leaf], b.links[2 * leaf + 1])


cdef inline uint64_t leaf_reaching(Ball *b, Py_ssize_t leaf, Py_ssize_t other) noexcept nogil:
    # Tell which points of a leaf may be within `eps` of one in another.
    cdef Box box
    read_box(b, other, &box)
    return points_reaching(b, &box, b.links[2 * leaf], b.links[2 * leaf + 1])


cdef double weight_by_scan(Ball *b, Py_ssize_t position, Py_ssize_t leaf, const double *weights) noexcept nogil:
    cdef uint64_t hits = scan_from(b, position, leaf)
    cdef double total = 0
    while hits:
        total += weights[lowest_bit(hits)]
        hits &= hits - 1
    return total


cdef inline uint64_t weigh_as(
    Metric *metric, Py_ssize_t d, bint on_sphere, Ball *b, Py_ssize_t first, uint64_t near, Py_ssize_t leaf,
    const double *weights, double enough, double *masses,
) noexcept nogil:
    cdef Py_ssize_t start = b.links[2 * leaf], size = b.links[2 * leaf + 1], stride = b.stride, at, i
    cdef const double *columns = b.columns
    cdef Lanes inner = lanes_all(b.inner), outer = lanes_all(b.outer), total, in_shell, distances, beyond
    cdef double[MAX_SCAN] held
    cdef double[MAX_DIMS] point
    cdef uint64_t settled = 0
    for i in range(0, size, 4):
        lanes_store(held + i, lanes_mul(first_lanes(size - i), lanes_load(weights + start + i)))
    while near:
        at = lowest_bit(near)
        near &= near - 1
        for i in range(d):
            point[i] = columns[i * stride + first + at]
        total = in_shell = lanes_all(0)
        for i in range(0, size, 4):
            distances = to_points(metric, d, point, columns + start + i, stride)
            beyond = lanes_below(inner, distances)
            total = lanes_add(total, lanes_mul(lanes_sub(lanes_all(1), beyond), lanes_load(held + i)))
            if on_sphere:
                in_shell = lanes_max(in_shell, lanes_sub(beyond, lanes_below(outer, distances)))
        if on_sphere and lanes_at_most(in_shell, lanes_all(0)) != 15:
            masses[first + at] += weight_by_scan(b, first + at, leaf, held)
        else:
            masses[first + at] += total_of(total)
        settled |= <uint64_t>(masses[first + at] >= enough) << at
        b.work += d * ((size >> 2) + 1)
    return settled


cdef inline uint64_t weigh(
    Ball *b, Py_ssize_t first, uint64_t near, Py_ssize_t leaf, const double *weights, double enough, double *masses
) noexcept nogil:
    # Add a leaf's weight within `eps` to the masses of the `near` positions from `first`. Tell which now have `enough`.
    if b.metric == EUCLIDEAN and b.n_dims == 2:
        return weigh_as(<Euclidean *>NULL, 2, False, b, first, near, leaf, weights, enough, masses)
    if b.places != NULL:
        return weigh_as(<Euclidean *>NULL, 3, True, b, first, near, leaf, weights, enough, masses)
    if b.metric == EUCLIDEAN:
        return weigh_as(<Euclidean *>NULL, b.n_dims, False, b, first, near, leaf, weights, enough, masses)
    if b.metric == MANHATTAN:
        return weigh_as(<Manhattan *>NULL, b.n_dims, False, b, first, near, leaf, weights, enough, masses)
    return weigh_as(<Chebyshev *>NULL, b.n_dims, False, b, first, near, leaf, weights, enough, masses)


def weigh_neighbors(
    tuple space, double eps, Py_ssize_t start, Py_ssize_t stop, int64_t[:, ::1] lists, const int64_t[::1] leaves,
    const double[::1] weights, const double[::1] totals, double enough, double[::1] masses,
):
    """Write the weight within `eps` of each point of some leaves, or a part of it that is `enough`.

    `weights` is padded as the columns are, and `totals` are its sums by slot. One walk serves a whole leaf.
    """
    cdef Ball b = ball_of(space)
    cdef Box box
    cdef Py_ssize_t leaf, other, first, size, at, i
    cdef uint64_t unsure, near
    cdef double shared
    with nogil:
        lend_lists(&b, lists)
        set_radius(&b, eps)
        while start < stop and b.work < STEP_WORK:
            leaf = leaves[start]
            first, size = b.links[2 * leaf], b.links[2 * leaf + 1]
            read_box(&b, leaf, &box)
            shared = survey(&b, box.low, box.high, &totals[0], enough)
            for at in range(first, first + size):
                masses[at] = shared
            for i in range(b.n_cut):  # The leaf itself goes first, being the likeliest to be enough.
                if b.cut[i] == leaf:
                    b.cut[0], b.cut[i] = leaf, b.cut[0]
            unsure, i = first_bits(size) if shared < enough else 0, 0
            while unsure and i < b.n_cut:
                other = b.cut[i]
                near = unsure if other == leaf else unsure & leaf_reaching(&b, leaf, other)
                if near:
                    unsure ^= weigh(&b, first, near, other, &weights[0], enough, &masses[0])
                i += 1
            start += 1
    return start


cdef void join_within(
    Ball *b, Py_ssize_t leaf, const uint8_t[::1] is_core, int64_t[::1] parent, int64_t *slot
) noexcept nogil:
    # Start the sets of a leaf's core points, by flooding from each that is in none yet.
    cdef Py_ssize_t first = b.links[2 * leaf], seed, at
    cdef uint64_t left = 0, front, hits
    for at in range(b.links[2 * leaf + 1]):
        left |= <uint64_t>is_core[first + at] << at
    slot[CORES], slot[COMMON] = left, NO_CORE
    while left:
        seed, front = first + lowest_bit(left), left & ~(left - 1)
        slot[COMMON] = seed if slot[COMMON] == NO_CORE else MIXED
        left ^= front
        while front:
            at = first + lowest_bit(front)
            front &= front - 1
            parent[at] = seed
            if left:
                hits = left & scan_from(b, at, leaf)
                left, front = left ^ hits, front | hits


cdef inline void unite(int64_t[::1] parent, int64_t first, int64_t second) noexcept nogil:
    first, second = find_root(parent, first), find_root(parent, second)
    parent[max(first, second)] = min(first, second)


cdef void join_leaves(
    Ball *b, Py_ssize_t leaf, Py_ssize_t other, int64_t[::1] parent, const int64_t[:, ::1] slots
) noexcept nogil:
    cdef uint64_t near, hits
    cdef int64_t position, common
    if slots[other, COMMON] == MIXED:
        leaf, other = other, leaf
    near, common = slots[leaf, CORES] & leaf_reaching(b, leaf, other), slots[other, COMMON]
    while near:
        position = b.links[2 * leaf] + lowest_bit(near)
        near &= near - 1
        if common != MIXED and find_root(parent, position) == find_root(parent, common):
            continue
        hits = slots[other, CORES] & scan_from(b, position, other)
        while hits:
            unite(parent, position, b.links[2 * other] + lowest_bit(hits))
            if slots[leaf, COMMON] != MIXED:
                return
            hits &= hits - 1 if common == MIXED else 0


cdef int64_t common_under(Py_ssize_t node, int64_t[::1] parent, const int64_t[:, ::1] slots) noexcept nogil:
    cdef int64_t root = NO_CORE, common
    cdef Py_ssize_t slot
    for slot in range(4 * node, 4 * node + 4):
        common = slots[slot, COMMON]
        if common == MIXED or (common >= 0 and root >= 0 and find_root(parent, common) != root):
            return MIXED
        if common >= 0:
            root = find_root(parent, common)
    return root


cdef inline void defer_pairs(
    Ball *b, Py_ssize_t slot, Py_ssize_t node, Py_ssize_t first_lane, const int64_t[:, ::1] slots, int64_t *pairs
) noexcept nogil:
    # Pair a slot with each child of a node, from `first_lane`, that has core points and is near enough.
    cdef Box box
    cdef Py_ssize_t lane, n = pairs[0]
    cdef uint64_t near
    read_box(b, slot, &box)
    near = children_reaching(b, &box, node)
    for lane in range(first_lane, 4):
        pairs[n + 1], pairs[n + 2] = slot, 4 * node + lane
        n += 2 * (near >> lane & (slots[4 * node + lane, COMMON] != NO_CORE))
    pairs[0] = n


def join_cores(
    tuple space, double eps, Py_ssize_t start, Py_ssize_t stop, int64_t[::1] pairs, const uint8_t[::1] is_core,
    int64_t[::1] parent, int64_t[:, ::1] slots,
):
    """Unite the core points under each of some nodes of one level, once the levels below are done.

    Nothing outside a node is touched. `pairs` is a stack of slots still to be compared, after its length: zeros at
    first, kept from one call to the next, and longer than 12 times the tree's height plus 16.
    """
    cdef Ball b = ball_of(space)
    cdef Py_ssize_t slot, other, n
    cdef int64_t common, others_common
    with nogil:
        set_radius(&b, eps)
        while start < stop and b.work < STEP_WORK:
            if pairs[0] == 0:
                for slot in range(4 * start, 4 * start + 4):
                    if b.links[2 * slot + 1] or not b.links[2 * slot]:
                        join_within(&b, slot, is_core, parent, &slots[slot, 0])
                    else:
                        slots[slot, COMMON] = common_under(b.links[2 * slot], parent, slots)
                for slot in range(4 * start, 4 * start + 3):
                    if slots[slot, COMMON] != NO_CORE:
                        defer_pairs(&b, slot, start, (slot & 3) + 1, slots, &pairs[0])
            while pairs[0] and b.work < STEP_WORK:
                n = pairs[0]
                slot, other, pairs[0] = pairs[n - 1], pairs[n], n - 2
                common, others_common = slots[slot, COMMON], slots[other, COMMON]
                b.work += 4
                if min(common, others_common) >= 0 and find_root(parent, common) == find_root(parent, others_common):
                    continue
                # The node to open is the one nearer the root.
                if b.links[2 * slot + 1] == 0 and (b.links[2 * other + 1] or slot < other):
                    slot, other = other, slot
                if b.links[2 * other + 1]:
                    join_leaves(&b, slot, other, parent, slots)
                else:
                    defer_pairs(&b, slot, b.links[2 * other], 0, slots, &pairs[0])
            start += pairs[0] == 0
    return start


def name_clusters(
    tuple space, const uint8_t[::1] is_core, int64_t[::1] parent, int64_t[:, ::1] slots, int64_t[::1] names
):
    """Name each core point by the lowest of the tree's rows in its set, and all others by the number of rows."""
    cdef Ball b = ball_of(space)
    cdef Py_ssize_t n = names.shape[0], at, slot, first
    cdef int64_t name
    with nogil:
        for at in range(n):
            names[at] = n
            if is_core[at]:
                parent[at] = parent[parent[at]]  # Parents come first, so this is the root.
                names[parent[at]] = min(names[parent[at]], b.rows[at])
        for at in range(n):
            if is_core[at]:
                names[at] = names[parent[at]]
        for slot in range(slots.shape[0] - 1, -1, -1):
            first, name = b.links[2 * slot], n
            for at in range(first, first + b.links[2 * slot + 1]):
                name = min(name, names[at])
            if first and not b.links[2 * slot + 1]:
                for at in range(4 * first, 4 * first + 4):
                    name = min(name, slots[at, FIRST_NAME])
            slots[slot, FIRST_NAME] = name


cdef void attach_leaf(Ball *b, Py_ssize_t leaf, const int64_t[:, ::1] slots, int64_t[::1] names) noexcept nogil:
    cdef uint64_t others = first_bits(b.links[2 * leaf + 1]) & ~slots[leaf, CORES], near, hits
    cdef Py_ssize_t first = b.links[2 * leaf], other, at, i
    cdef int64_t shared = names.shape[0]
    cdef Box box
    if not others:
        return
    read_box(b, leaf, &box)
    survey(b, box.low, box.high, NULL, 1)
    for i in range(b.n_whole):
        shared = min(shared, slots[b.whole[i], FIRST_NAME])
    near = others if shared < names.shape[0] else 0
    while near:
        names[first + lowest_bit(near)] = shared
        near &= near - 1

    for i in range(b.n_cut):
        other = b.cut[i]
        near = others & leaf_reaching(b, leaf, other) if slots[other, FIRST_NAME] < shared else 0
        while near:
            at = first + lowest_bit(near)
            near &= near - 1
            hits = slots[other, CORES] & scan_from(b, at, other) if slots[other, FIRST_NAME] < names[at] else 0
            while hits and slots[other, FIRST_NAME] < names[at]:
                names[at] = min(names[at], names[b.links[2 * other] + lowest_bit(hits)])
                hits &= hits - 1


def attach_borders(
    tuple space, double eps, Py_ssize_t start, Py_ssize_t stop, int64_t[:, ::1] lists, const int64_t[::1] leaves,
    const int64_t[:, ::1] slots, int64_t[::1] names,
):
    """Give each point of some leaves that is no core point the first name among the core points within `eps`."""
    cdef Ball b = ball_of(space)
    with nogil:
        lend_lists(&b, lists)
        set_radius(&b, eps)
        while start < stop and b.work < STEP_WORK:
            attach_leaf(&b, leaves[start], slots, names)
            start += 1
    return start
