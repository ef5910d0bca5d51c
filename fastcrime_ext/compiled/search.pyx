# build: avx2
"""Exact nearest neighbours in the tree, as lists or as votes.

Mispredicted branches, not arithmetic, are what a tree search costs. So the walk (`gather`) keeps only the k
smallest distances, which needs no branch, and notes each row that was near enough when it was seen. `settle`
then drops the rows beyond the final k-th distance. What is left includes every tie, and a plain vote with no
tie to break never sorts it.

Queries come in spatial order. Each starts along the previous one's path, within the previous one's radius
plus the step between them, and a repeated query copies the previous answer.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t

from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_add, lanes_all, lanes_at_most, lanes_below, lanes_load, lanes_max, lanes_min, lanes_mul,
    lanes_shift, lanes_store, lanes_sub, lowest_bit, prefetch,
)
from fastcrime_ext.compiled.space cimport (
    EUCLIDEAN, MANHATTAN, Chebyshev, Dims, Euclidean, Manhattan, Many, Metric, Three, Two, fixed, to_boxes,
    to_points,
)

cdef enum:
    MAX_LEAF = 60  # A leaf's hits are the bits of one word.
    MAX_HELD = 16  # Up to this k, the sorted distances fit in four registers.
    MAX_SORTED = 256  # Above this k, a heap is cheaper than shifting sorted distances.
    MAX_RANKED = 64  # Above this many rows, merging is cheaper than comparing all pairs.

cdef double FAR = 1e305  # Beyond any distance, but short of the infinite one to an unused child.
cdef double ROOT_SLACK = 1 + 2.0 ** -50  # Squares this close can have the same root, and then they tie.

cdef struct Search:
    const double *columns
    const int64_t *rows
    const double *boxes
    const int64_t *links
    Py_ssize_t stride, n_dims, k, room
    int metric
    bint whole_stacks  # Note a stack once, as -1 - its slot, rather than as its first k positions.
    double radius  # The k-th distance of the latest query.
    double *best
    double *distance
    double *row  # Row numbers as doubles, so that they sort in the same lanes as distances.
    double *spare_distance
    double *spare_row
    double *pending_gap
    int64_t *pending_slot
    int64_t *position
    int64_t *path  # The slots by which the latest query first went down.
    Py_ssize_t path_length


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


cdef Py_ssize_t gather(
    Metric *metric, Dims *dims, Search *s, const double *query, double bound
) noexcept nogil:
    # Note every row within the k-th distance, and some beyond. Return how many, or -1 when out of room.
    cdef Py_ssize_t d = fixed(dims, s.n_dims), k = s.k, found = 0, pending = 0, first = 0, size = 0, slot = 0
    cdef Py_ssize_t at, other
    cdef double[MAX_LEAF] gaps
    cdef double gap = 0, kth = bound, slack = ROOT_SLACK if Metric is Euclidean else 1
    cdef uint64_t hits
    cdef Lanes lanes, limit, b0, b1, b2, b3
    cdef bint nearer, descending = True
    cdef Py_ssize_t level = 0
    cdef double *best = s.best
    cdef double *distance = s.distance
    cdef int64_t *position = s.position

    reset(best, k, bound)
    # Follow the previous query down while that is a fair guess: these steps do not wait for each other.
    limit = lanes_all(bound)
    while level < s.path_length:
        slot = s.path[level]
        lanes = to_boxes(metric, d, query, s.boxes + (slot >> 2) * 8 * d)
        hits = lanes_at_most(lanes, limit) & ~(1 << (slot & 3))
        if hits:
            lanes_store(gaps, lanes)
            if lanes_at_most(lanes_all(gaps[slot & 3]), lanes) != 15:
                break
            while hits:
                at = lowest_bit(hits)
                hits &= hits - 1
                s.pending_gap[pending], s.pending_slot[pending] = gaps[at], (slot & -4) + at
                pending += 1
        first = s.links[2 * slot]
        level += 1

    while True:
        limit = lanes_all(bound)
        if size == 0:
            lanes = to_boxes(metric, d, query, s.boxes + first * 8 * d)
            hits = lanes_at_most(lanes, limit)
            if hits:
                lanes_store(gaps, lanes)
                at = lowest_bit(hits)
                gap, slot = gaps[at], 4 * first + at
                hits &= hits - 1
                while hits:
                    at = lowest_bit(hits)
                    hits &= hits - 1
                    other = 4 * first + at
                    nearer = gaps[at] < gap
                    s.pending_gap[pending] = max(gaps[at], gap)
                    s.pending_slot[pending] = other + nearer * (slot - other)
                    pending += 1
                    gap = min(gaps[at], gap)
                    slot += nearer * (other - slot)
                first, size = s.links[2 * slot], s.links[2 * slot + 1]
                s.path[level] = slot
                level += (size == 0) & descending
                continue
        elif found + k + MAX_LEAF > s.room:
            return -1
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
                s.distance[found + at], s.position[found + at] = gap, first + at
            if s.whole_stacks:
                s.position[found] = -1 - slot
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


cdef Py_ssize_t gather_in(Metric *metric, Search *s, const double *query, double bound) noexcept nogil:
    if s.n_dims == 2:
        return gather(metric, <Two *>NULL, s, query, bound)
    if s.n_dims == 3:
        return gather(metric, <Three *>NULL, s, query, bound)
    return gather(metric, <Many *>NULL, s, query, bound)


cdef inline double step_between(Search *s, const double *a, const double *b) noexcept nogil:
    # The Manhattan distance, which no other metric exceeds and which is 0 only for equal points.
    cdef double total = 0
    cdef Py_ssize_t axis
    for axis in range(s.n_dims):
        total += fabs(a[axis] - b[axis])
    return total


cdef Py_ssize_t reach(Search *s, const double *query, double step) noexcept nogil:
    # `gather`, for a query that is `step` from the previous one.
    # The margins cover rounding in the triangle inequality, and squares that underflow.
    cdef double bound = (s.radius + step) * (1 + 1e-12) + 1e-150
    cdef Py_ssize_t found
    if s.metric == MANHATTAN:
        return gather_in(<Manhattan *>NULL, s, query, min(bound, FAR))
    if s.metric != EUCLIDEAN:
        return gather_in(<Chebyshev *>NULL, s, query, min(bound, FAR))
    found = gather_in(<Euclidean *>NULL, s, query, min(bound * bound, FAR))
    s.radius = sqrt(s.radius)
    return found


cdef Py_ssize_t settle(Search *s, const double *query, double step, int64_t own) noexcept nogil:
    # Leave in `distance` and `row` all that is within the k-th distance, less position `own`. Return how many.
    cdef Py_ssize_t found = reach(s, query, step), kept = 0, at
    cdef double radius = s.radius, distance
    cdef int64_t position
    if found < 0:
        return -1
    if s.metric == EUCLIDEAN:
        for at in range(found):
            s.distance[at] = sqrt(s.distance[at])
    for at in range(found):
        distance, position = s.distance[at], s.position[at]
        s.distance[kept], s.position[kept] = distance, position
        kept += (distance <= radius) & (position != own)
    for at in range(kept):
        position = s.position[at]
        s.row[at] = s.rows[position] if position >= 0 else position
    return kept


cdef void sort_found(Search *s, Py_ssize_t n) noexcept nogil:
    # By distance, then row: runs are ranked by counting, without a branch, then merged.
    cdef Py_ssize_t start = 0, stop, middle, i, j, at, width = n if n <= MAX_RANKED else 32
    cdef double[4] ranks
    cdef Lanes distance, row, rank, other, earlier
    cdef bint second
    while start < n:
        stop = min(start + width, n)
        for i in range(start, stop, 4):
            distance, row, rank = lanes_load(s.distance + i), lanes_load(s.row + i), lanes_all(start)
            for j in range(start, stop):
                other = lanes_all(s.distance[j])
                earlier = lanes_sub(lanes_below(lanes_all(s.row[j]), row), lanes_below(distance, other))
                rank = lanes_add(rank, lanes_max(lanes_below(other, distance), earlier))
            lanes_store(ranks, rank)
            for j in range(i, min(i + 4, stop)):
                at = <Py_ssize_t>ranks[j - i]
                s.spare_distance[at], s.spare_row[at] = s.distance[j], s.row[j]
        start = stop

    while True:
        s.distance, s.spare_distance = s.spare_distance, s.distance
        s.row, s.spare_row = s.spare_row, s.row
        if width >= n:
            return
        start = 0
        while start < n:
            middle, stop = min(start + width, n), min(start + 2 * width, n)
            i, j = start, middle
            for at in range(start, stop):
                second = (i == middle) | (j < stop) & (
                    (s.distance[j] < s.distance[i]) | (s.distance[j] == s.distance[i]) & (s.row[j] < s.row[i])
                )
                s.spare_distance[at] = s.distance[i + second * (j - i)]
                s.spare_row[at] = s.row[i + second * (j - i)]
                i, j = i + 1 - second, j + second
            start = stop
        width *= 2


cdef Search prepare(tuple tree, int metric, Py_ssize_t k, double[:, ::1] work, int64_t[:, ::1] places):
    cdef const double[:, ::1] columns = tree[0]
    cdef const int64_t[::1] rows = tree[1]
    cdef const double[:, :, :, ::1] boxes = tree[2]
    cdef const int64_t[:, ::1] links = tree[3]
    cdef Search s
    s.columns, s.rows, s.boxes, s.links = &columns[0, 0], &rows[0], &boxes[0, 0, 0, 0], &links[0, 0]
    s.stride, s.n_dims, s.k, s.room = columns.shape[1], columns.shape[0], k, work.shape[1] - 4
    s.metric, s.whole_stacks, s.radius = metric, False, INFINITY
    s.best, s.distance, s.row = &work[0, 0], &work[1, 0], &work[2, 0]
    s.spare_distance, s.spare_row, s.pending_gap = &work[3, 0], &work[4, 0], &work[5, 0]
    s.pending_slot, s.position = &places[0, 0], &places[1, 0]
    s.path, s.path_length = &places[2, 0], 0
    return s


def list_neighbors(
    tuple tree, int metric, Py_ssize_t k, const double[:, ::1] queries, const int64_t[::1] order,
    bint skip_own, Py_ssize_t start, Py_ssize_t stop, double[:, ::1] work, int64_t[:, ::1] places,
    double[:, ::1] distances, int64_t[:, ::1] neighbors,
):
    """Write the k neighbours of each query in ``order[start:stop]``, and return where it stopped.

    `tree` is (columns, rows, boxes, links) and holds at least k rows. With `skip_own` it holds one more, and
    the queries are its own points in its own order. `distances` may have no rows. `work`
    (7 rows) and `places` (3 rows) are scratch space, longer than k + 64 and than three times the tree's
    height. The call stops early at a query whose ties do not fit in them.
    """
    cdef Search s = prepare(tree, metric, k + skip_own, work, places)
    cdef Py_ssize_t at = start, query, found, i
    cdef double step
    with nogil:
        while at < stop:
            query = order[at]
            prefetch(&queries[order[min(at + 4, stop - 1)], 0])
            step = step_between(&s, &queries[query, 0], &queries[order[at - 1], 0]) if at > start else FAR
            if step > 0 or skip_own:
                prefetch(&neighbors[query, 0])
                prefetch(&neighbors[query, k - 1])
                if distances.shape[0]:
                    prefetch(&distances[query, 0])
                    prefetch(&distances[query, k - 1])
                found = settle(&s, &queries[query, 0], step, at if skip_own else s.stride)
                if found < 0:
                    break
                sort_found(&s, found)
            if distances.shape[0]:
                for i in range(k):
                    distances[query, i] = s.distance[i]
            for i in range(k):
                neighbors[query, i] = <int64_t>s.row[i]
            at += 1
    return at


def kth_distances(
    tuple tree, int metric, Py_ssize_t k, const double[:, ::1] queries, const int64_t[::1] order,
    bint skip_own, Py_ssize_t start, Py_ssize_t stop, double[:, ::1] work, int64_t[:, ::1] places,
    double[::1] radii,
):
    """As `list_neighbors`, but write only the k-th distance. HDBSCAN alone needs this, so it has no twin."""
    cdef Search s = prepare(tree, metric, k + skip_own, work, places)
    cdef Py_ssize_t at = start
    cdef double step
    with nogil:
        while at < stop:
            step = step_between(&s, &queries[order[at], 0], &queries[order[at - 1], 0]) if at > start else FAR
            if reach(&s, &queries[order[at], 0], step) < 0:
                break
            radii[order[at]] = s.radius
            at += 1
    return at


def count_votes(
    tuple tree, int metric, Py_ssize_t k, const double[:, ::1] queries, const int64_t[::1] order,
    bint skip_own, Py_ssize_t start, Py_ssize_t stop, double[:, ::1] work, int64_t[:, ::1] places,
    const int32_t[::1] labels, bint by_distance, const int64_t[::1] tally_starts, const int64_t[:, ::1] tallies,
    double[::1] votes, int32_t[::1] voted, double[:, ::1] shares, int64_t[::1] winners,
):
    """As `list_neighbors`, but write each query's winning class and, if `shares` has rows, the classes' shares.

    If `tally_starts` is not empty, every row tied at the k-th distance votes, and a stack votes through its
    (class, count) pairs, ``tallies[tally_starts[slot]:tally_starts[slot + 1]]``. `votes` (one a class) and
    `shares` start as zeros; `voted` is scratch space, one longer than `votes`.
    """
    cdef Search s = prepare(tree, metric, k + skip_own, work, places)
    cdef Py_ssize_t at = start, query, found, i, j, slot, n_voted = 0, winner = 0
    cdef int64_t count, own_label
    cdef int32_t label
    cdef double step, weight, total = 0
    cdef bint touching
    s.whole_stacks = tally_starts.shape[0] > 0
    with nogil:
        while at < stop:
            query = order[at]
            prefetch(&queries[order[min(at + 4, stop - 1)], 0])
            step = step_between(&s, &queries[query, 0], &queries[order[at - 1], 0]) if at > start else FAR
            if step > 0 or skip_own:
                found = settle(&s, &queries[query, 0], step, at if skip_own else s.stride)
                if found < 0:
                    break
                if by_distance or (found > k and not s.whole_stacks):
                    sort_found(&s, found)
                for i in range(n_voted):
                    votes[voted[i]] = 0
                n_voted, total = 0, 0

                touching = by_distance and 1 / s.distance[0] == INFINITY
                for i in range(found if s.whole_stacks else k):
                    weight = 1 / s.distance[i] if by_distance else 1
                    if touching:  # Rows at no distance are the only voters.
                        if weight < INFINITY:
                            break
                        weight = 1
                    if s.row[i] >= 0:
                        label = labels[<Py_ssize_t>s.row[i]]
                        voted[n_voted] = label
                        n_voted += votes[label] == 0
                        votes[label] += weight
                        total += weight
                        continue
                    slot = <Py_ssize_t>(-1 - s.row[i])
                    own_label = -1
                    if skip_own and 0 <= at - s.links[2 * slot] < -s.links[2 * slot + 1]:
                        own_label = labels[query]
                    for j in range(tally_starts[slot], tally_starts[slot + 1]):
                        label, count = <int32_t>tallies[j, 0], tallies[j, 1] - (tallies[j, 0] == own_label)
                        voted[n_voted] = label
                        n_voted += (votes[label] == 0) & (count > 0)
                        votes[label] += weight * count
                        total += weight * count

                winner = voted[0]
                for i in range(1, n_voted):
                    label = voted[i]
                    winner += (label - winner) * (
                        (votes[label] > votes[winner]) | (votes[label] == votes[winner]) & (label < winner)
                    )
            winners[query] = winner
            if shares.shape[0]:
                for i in range(n_voted):
                    shares[query, voted[i]] = votes[voted[i]] / total
            at += 1
    return at
