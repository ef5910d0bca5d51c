# Rank what a search left in `distance` and `position`, and count its votes. The Numba twins of these functions are
# in ``jit/search.py``, beside their callers.

from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, int64_t

from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_add, lanes_all, lanes_below, lanes_load, lanes_max, lanes_store, lanes_sub,
)
from fastcrime_ext.compiled.nearest cimport Search

cdef enum:
    MAX_RANKED = 64  # A convention: above this many points, merging is cheaper than comparing all pairs.


cdef inline int64_t row_at(const Search *s, int64_t position) noexcept nogil:
    return s.rows[position] if position >= 0 else position


cdef inline void sort_found(Search *s, Py_ssize_t n) noexcept nogil:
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


cdef inline void keep_first(Search *s, Py_ssize_t n, Py_ssize_t k) noexcept nogil:
    # Start `position` with the k first by distance and row, in any order. The rows at the k-th distance are mostly
    # one point's, and then they were found in order, and the last of them can go without a sort.
    cdef Py_ssize_t i, nearer = 0
    cdef int64_t *kept = s.noted_position
    cdef int64_t *tied = s.pending_slot
    cdef const int64_t *position = s.position
    cdef const double *distance = s.distance
    cdef double radius = s.radius
    cdef bint disorder = False
    for i in range(n):
        kept[nearer] = tied[i - nearer] = position[i]
        nearer += distance[i] < radius
    kept[nearer] = tied[0]
    for i in range(1, n - nearer):
        kept[nearer + i] = tied[i]
        disorder |= s.rows[tied[i]] < s.rows[tied[i - 1]]
    if disorder:
        sort_found(s, n)
    else:
        s.position, s.noted_position = kept, s.position


cdef struct Ballot:
    const int32_t *labels
    const int64_t *tally_starts
    const int64_t *tallies
    bint by_distance
    double *votes
    int32_t *voted
    Py_ssize_t n_voted
    double total


cdef inline void clear(Ballot *b) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(b.n_voted):
        b.votes[b.voted[i]] = 0
    b.n_voted, b.total = 0, 0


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


cdef inline void weigh_votes(Ballot *b, const Search *s, Py_ssize_t n, Py_ssize_t query) noexcept nogil:
    cdef bint touching = b.by_distance and 1 / s.distance[0] == INFINITY
    cdef Py_ssize_t i
    for i in range(n):
        cast_rows(b, s, s.position[i], query, inverse(s.distance[i], touching) if b.by_distance else 1, False)


cdef inline void share_votes(Ballot *b, const Search *s, Py_ssize_t n, Py_ssize_t k, Py_ssize_t query) noexcept nogil:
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


cdef inline int32_t elect(const Ballot *b) noexcept nogil:
    # The first of the classes with the most votes.
    cdef Py_ssize_t i
    cdef double most = 0
    cdef int32_t winner = INT32_MAX
    for i in range(b.n_voted):
        most = max(most, b.votes[b.voted[i]])
    for i in range(b.n_voted):
        winner = min(winner, b.voted[i] | INT32_MAX * (b.votes[b.voted[i]] < most))
    return winner


cdef inline int32_t elect_plain(
    const int32_t *labels, const int64_t *positions, Py_ssize_t k, int64_t *scores, int64_t *floor
) noexcept nogil:
    # `elect`, with one vote a row. The best score has the most votes, and then the first class. Scores start from a
    # `floor` above all earlier ones, so that they need no clearing.
    cdef Py_ssize_t i
    cdef int64_t label, score, best = 0, start = floor[0], vote = <int64_t>1 << 31
    for i in range(k):
        label = labels[positions[i]]
        score = max(scores[label], start - label) + vote
        scores[label], best = score, max(best, score)
    floor[0] = start + (k + 1) * vote
    return <int32_t>(-best & INT32_MAX)
