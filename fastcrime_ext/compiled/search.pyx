# build: avx2
"""Exact nearest neighbours in the tree, as lists or as votes. `walk` finds them; these kernels rank and count.

Each kernel works through queries `start` to `stop` of a `job`, and returns where it stopped: early, at a query
whose ties do not fit in the scratch space.

- `job` is the tree's (columns, rows, boxes, links), then the metric, k, the queries' columns, their rows, and
  `skip_own`. With `skip_own` the queries are the tree's own points. The tree holds at least k other points.
- `work` and `places` are scratch space of four rows each, longer than k + 64 and than three times the tree's
  height.
"""

from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, int64_t

from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_add, lanes_all, lanes_below, lanes_load, lanes_max, lanes_store, lanes_sub, prefetch,
)
from fastcrime_ext.compiled.walk cimport NO_ROOM, REPEATED, Search, settle

cdef enum:
    MAX_RANKED = 64  # A convention: above this many points, merging is cheaper than comparing all pairs.


cdef Search prepare(tuple job, double[:, ::1] work, int64_t[:, ::1] places):
    cdef const double[:, ::1] columns = job[0], queries = job[6]
    cdef const int64_t[::1] rows = job[1]
    cdef const double[:, :, :, ::1] boxes = job[2]
    cdef const int64_t[:, ::1] links = job[3]
    cdef Search s
    cdef Py_ssize_t axis
    s.columns, s.rows, s.boxes, s.links = &columns[0, 0], &rows[0], &boxes[0, 0, 0, 0], &links[0, 0]
    s.stride, s.n_dims, s.room = columns.shape[1], columns.shape[0], work.shape[1] - 4
    s.queries, s.query_stride, s.skip_own = &queries[0, 0], queries.shape[1], job[8]
    s.metric, s.k, s.whole_stacks = job[4], <Py_ssize_t>job[5] + s.skip_own, False
    s.best, s.pending_gap, s.noted_distance, s.distance = &work[0, 0], &work[1, 0], &work[2, 0], &work[3, 0]
    s.path, s.pending_slot, s.noted_position, s.position = &places[0, 0], &places[1, 0], &places[2, 0], &places[3, 0]
    s.radius = s.usual_radius = s.path_length = 0
    for axis in range(s.n_dims):
        s.query[axis] = INFINITY
    return s


cdef inline int64_t row_at(const Search *s, int64_t position) noexcept nogil:
    return s.rows[position] if position >= 0 else position


cdef void sort_found(Search *s, Py_ssize_t n) noexcept nogil:
    # By distance, then row: runs are ranked by counting, without a branch, then merged.
    cdef Py_ssize_t start = 0, stop, middle, i, j, at, width = n if n <= MAX_RANKED else 32
    cdef double *rows = s.pending_gap  # As doubles, to be compared in the same lanes as distances.
    cdef double[4] ranks
    cdef Lanes distance, row, rank, other, earlier
    cdef bint second
    for at in range(n):
        rows[at] = row_at(s, s.position[at])
    while start < n:
        stop = min(start + width, n)
        for i in range(start, stop, 4):
            distance, row, rank = lanes_load(s.distance + i), lanes_load(rows + i), lanes_all(start)
            for j in range(start, stop):
                other = lanes_all(s.distance[j])
                earlier = lanes_sub(lanes_below(lanes_all(rows[j]), row), lanes_below(distance, other))
                rank = lanes_add(rank, lanes_max(lanes_below(other, distance), earlier))
            lanes_store(ranks, rank)
            for j in range(i, min(i + 4, stop)):
                at = <Py_ssize_t>ranks[j - i]
                s.noted_distance[at], s.noted_position[at] = s.distance[j], s.position[j]
        start = stop

    while True:
        s.distance, s.noted_distance = s.noted_distance, s.distance
        s.position, s.noted_position = s.noted_position, s.position
        if width >= n:
            return
        start = 0
        while start < n:
            middle, stop = min(start + width, n), min(start + 2 * width, n)
            i, j = start, middle
            for at in range(start, stop):
                if i == middle or j == stop:
                    second = i == middle
                elif s.distance[j] == s.distance[i]:
                    second = row_at(s, s.position[j]) < row_at(s, s.position[i])
                else:
                    second = s.distance[j] < s.distance[i]
                s.noted_distance[at] = s.distance[i + second * (j - i)]
                s.noted_position[at] = s.position[i + second * (j - i)]
                i, j = i + 1 - second, j + second
            start = stop
        width *= 2


def list_neighbors(
    tuple job, Py_ssize_t start, Py_ssize_t stop, double[:, ::1] work, int64_t[:, ::1] places,
    double[:, ::1] distances, int64_t[:, ::1] neighbors,
):
    """Write each query's k neighbours and, if `distances` has rows, how far they are."""
    cdef Search s = prepare(job, work, places)
    cdef const int64_t[::1] order = job[7]
    cdef Py_ssize_t at = start, k = neighbors.shape[1], query, found, i
    with nogil:
        while at < stop:
            query = order[at]
            prefetch(&neighbors[query, 0])
            prefetch(&neighbors[query, k - 1])
            if distances.shape[0]:
                prefetch(&distances[query, 0])
                prefetch(&distances[query, k - 1])
            found = settle(&s, at)
            if found == NO_ROOM:
                break
            if found != REPEATED:
                sort_found(&s, found)
            if distances.shape[0]:
                for i in range(k):
                    distances[query, i] = s.distance[i]
            for i in range(k):
                neighbors[query, i] = s.rows[s.position[i]]
            at += 1
    return at


def kth_distances(
    tuple job, Py_ssize_t start, Py_ssize_t stop, double[:, ::1] work, int64_t[:, ::1] places, double[::1] radii
):
    """Write each query's k-th distance. HDBSCAN alone needs this, so it has no twin."""
    cdef Search s = prepare(job, work, places)
    cdef const int64_t[::1] order = job[7]
    cdef Py_ssize_t at = start
    with nogil:
        while at < stop and settle(&s, at) != NO_ROOM:
            radii[order[at]] = s.radius
            at += 1
    return at


cdef struct Ballot:
    const int32_t *labels
    const int64_t *tally_starts
    const int64_t *tallies
    bint by_distance
    double *votes
    int32_t *voted
    Py_ssize_t n_voted
    double total


cdef inline void cast(Ballot *b, int64_t label, double weight) noexcept nogil:
    b.voted[b.n_voted] = <int32_t>label
    b.n_voted += (b.votes[label] == 0) & (weight > 0)
    b.votes[label] += weight
    b.total += weight


cdef inline bint holds_query(const Search *s, Py_ssize_t slot, Py_ssize_t query) noexcept nogil:
    return s.skip_own and 0 <= query - s.links[2 * slot] < -s.links[2 * slot + 1]


cdef inline void cast_rows(
    Ballot *b, const Search *s, int64_t position, Py_ssize_t query, double weight, bint singly
) noexcept nogil:
    # A repeated point votes by class or, with `singly`, row by row, which rounds as separate points would.
    cdef Py_ssize_t slot = -1 - position, j, _
    cdef int64_t own_label, count
    if position >= 0:
        cast(b, b.labels[position], weight)
        return
    own_label = b.labels[query] if holds_query(s, slot, query) else -1
    for j in range(b.tally_starts[slot], b.tally_starts[slot + 1]):
        count = b.tallies[2 * j + 1] - (b.tallies[2 * j] == own_label)
        for _ in range(count if singly else 1):
            cast(b, b.tallies[2 * j], weight if singly else weight * count)


cdef inline double inverse(double distance, bint touching) noexcept nogil:
    # Where some rows are at no distance (`touching`), they are the only voters.
    if touching:
        return 1 / distance == INFINITY
    return 1 / distance


cdef void weigh_votes(Ballot *b, const Search *s, Py_ssize_t n, Py_ssize_t query) noexcept nogil:
    cdef bint touching = b.by_distance and 1 / s.distance[0] == INFINITY
    cdef Py_ssize_t i
    for i in range(n):
        cast_rows(b, s, s.position[i], query, inverse(s.distance[i], touching) if b.by_distance else 1, False)


cdef void share_votes(Ballot *b, const Search *s, Py_ssize_t n, Py_ssize_t k, Py_ssize_t query) noexcept nogil:
    # Each of the `tied` rows at the k-th distance has places / tied of a vote. All votes are multiplied by `tied`,
    # so that uniform ones are whole numbers, whose sum is exact in any order.
    cdef Py_ssize_t i, slot, count, places = k, tied = 0
    cdef bint touching
    cdef double weight
    cdef double unit = 2.0 ** -64  # Keeps a huge weight times a count finite; a power of two rounds nothing.
    for i in range(n):
        slot, count = -1 - s.position[i], 1
        if slot >= 0:
            count = -s.links[2 * slot + 1] - holds_query(s, slot, query)
        places -= count * (s.distance[i] < s.radius)
        tied += count * (s.distance[i] == s.radius)
    if not b.by_distance:
        for i in range(n):
            cast_rows(b, s, s.position[i], query, places + (tied - places) * (s.distance[i] < s.radius), False)
        return

    # So that row order cannot change the rounding, tied rows are counted and then weighed, and nearer ones are
    # added singly in order of distance.
    touching = 1 / s.distance[0] == INFINITY
    weight = inverse(s.radius, touching) * unit * places
    while n and s.distance[n - 1] == s.radius:
        n -= 1
        cast_rows(b, s, s.position[n], query, weight > 0, False)
    for i in range(b.n_voted):
        b.votes[b.voted[i]] *= weight
    b.total *= weight
    for i in range(n):
        cast_rows(b, s, s.position[i], query, inverse(s.distance[i], touching) * unit * tied, True)


cdef inline bint is_untied(const Search *s, Py_ssize_t n, Py_ssize_t k) noexcept nogil:
    # Whether exactly k rows were found, none of them as a repeated point.
    cdef Py_ssize_t i
    cdef int64_t signs = 0
    if n != k:
        return False
    for i in range(k):
        signs |= s.position[i]
    return signs >= 0


def count_votes(
    tuple job, Py_ssize_t start, Py_ssize_t stop, double[:, ::1] work, int64_t[:, ::1] places,
    const int32_t[::1] labels, bint by_distance, bint shared, const int64_t[::1] tally_starts,
    const int64_t[::1] tallies, double[::1] votes, int32_t[::1] voted, double[:, ::1] shares, int64_t[::1] winners,
):
    """Write each query's winning class and, if `shares` has rows, the classes' shares. `labels` go by position.

    If `tally_starts` is not empty, every row tied at the k-th distance votes, and a repeated point votes through
    the (class, count) pairs in `tallies`, from pair ``tally_starts[slot]``. With `shared`, which needs the tallies,
    the tied rows share the places that nearer rows leave. `votes` (one a class) and `shares` start as zeros; `voted`
    is scratch space, longer than `votes` and than k.
    """
    cdef Search s = prepare(job, work, places)
    cdef const int64_t[::1] order = job[7]
    cdef Ballot b = Ballot(&labels[0], NULL, NULL, by_distance, &votes[0], &voted[0], 0, 0)
    cdef Py_ssize_t at = start, k = job[5], found, i
    cdef int32_t winner = 0
    cdef double most
    cdef bint tied
    s.whole_stacks = tally_starts.shape[0] > 0
    if tallies.shape[0]:
        b.tally_starts, b.tallies = &tally_starts[0], &tallies[0]
    with nogil:
        while at < stop:
            found = settle(&s, at)
            if found == NO_ROOM:
                break
            if found != REPEATED:
                if by_distance or (found > k and not s.whole_stacks):  # A plain vote with no tie needs no order.
                    sort_found(&s, found)
                for i in range(b.n_voted):
                    votes[voted[i]] = 0
                b.n_voted, b.total = 0, 0
                tied = s.whole_stacks and not is_untied(&s, found, k)
                if tied and shared:
                    share_votes(&b, &s, found, k, at)
                elif tied or by_distance:
                    weigh_votes(&b, &s, found if tied else k, at)
                else:
                    for i in range(k):
                        voted[i] = labels[s.position[i]]
                        votes[voted[i]] += 1
                    b.n_voted, b.total = k, k
                most, winner = 0, INT32_MAX
                for i in range(b.n_voted):
                    most = max(most, votes[voted[i]])
                for i in range(b.n_voted):
                    winner = min(winner, voted[i] | INT32_MAX * (votes[voted[i]] < most))
            winners[order[at]] = winner
            if shares.shape[0]:
                for i in range(b.n_voted):
                    shares[order[at], voted[i]] = votes[voted[i]] / b.total
            at += 1
    return at
