"""Turn neighbourhoods, whichever search found them, into lists, votes and means.

A neighbourhood is all that lies within a point's k-th distance, unsorted. Each entry is a distance and a group:
the position of one row, or -1 - slot for the repeated point ``links[slot] = (first position, -rows)``.

- `job` is the index's (rows, links), then k, the queries' rows by position, and `skip_own`. With `skip_own` the
  queries are the index's own positions, and each neighbourhood was found for k + 1 rows.
- `found` is (spans, distances, groups). A row of `spans` gives a neighbourhood's first entry and its end, then the
  first position of the equal queries that it serves and their end.
- `work` and `places` are scratch space of three and five rows, longer by four than k and than any neighbourhood.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from fastcrime_ext.compiled.ballot cimport (
    Ballot, clear, elect, holds_query, inverse, is_untied, share_votes, sort_found, weigh_votes,
)
from fastcrime_ext.compiled.nearest cimport Search, admit, reset


cdef struct Reader:
    Search s
    const int64_t *order
    const int64_t *spans
    const double *distances
    const int64_t *groups
    Py_ssize_t n_spans
    # By entry, while `first_rows` merges them:
    int64_t *next_row
    int64_t *next_position
    int64_t *end


cdef Reader prepare(tuple job, tuple found, double[:, ::1] work, int64_t[:, ::1] places):
    cdef const int64_t[::1] rows = job[0], order = job[3], groups = found[2]
    cdef const int64_t[:, ::1] links = job[1], spans = found[0]
    cdef const double[::1] distances = found[1]
    cdef Reader r
    r.s.rows, r.s.links, r.s.k, r.s.skip_own = &rows[0], &links[0, 0], job[2], job[4]
    r.order, r.spans, r.n_spans = &order[0], &spans[0, 0], spans.shape[0]
    r.distances, r.groups = &distances[0], &groups[0]
    r.s.distance, r.s.noted_distance, r.s.pending_gap = &work[0, 0], &work[1, 0], &work[2, 0]
    r.s.position, r.s.noted_position = &places[0, 0], &places[1, 0]
    r.next_row, r.next_position, r.end = &places[2, 0], &places[3, 0], &places[4, 0]
    return r


cdef Py_ssize_t recall(Reader *r, const int64_t *span, Py_ssize_t query) noexcept nogil:
    # Leave a neighbourhood as `settle` does, and return its size.
    cdef Py_ssize_t at, n = 0
    cdef double radius = 0
    for at in range(span[0], span[1]):
        r.s.distance[n], r.s.position[n] = r.distances[at], r.groups[at]
        radius = max(radius, r.distances[at])
        n += not (r.s.skip_own and r.groups[at] == query)
    r.s.radius = radius
    return n


cdef inline double precedence(const Search *s, Py_ssize_t entry) noexcept nogil:
    cdef int64_t group = s.position[entry]
    return s.rows[group if group >= 0 else s.links[2 * (-1 - group)]] if s.distance[entry] == s.radius else 0


cdef Py_ssize_t drop_late_ties(Search *s, Py_ssize_t n) noexcept nogil:
    # Keep the groups that can be among the k + 1 first by distance and first row, and return how many.
    cdef Py_ssize_t entry, kept = 0
    cdef double last = 1e300
    reset(s.pending_gap, s.k + 1, last)
    for entry in range(n):
        s.noted_distance[entry] = precedence(s, entry)
        if s.noted_distance[entry] < last:
            last = admit(s.pending_gap, s.k + 1, s.noted_distance[entry])
    for entry in range(n):
        s.distance[kept], s.position[kept] = s.distance[entry], s.position[entry]
        kept += s.noted_distance[entry] <= last
    return kept


cdef void sort_nearer(Search *s, Py_ssize_t n) noexcept nogil:
    # As `sort_found`, but the groups at the k-th distance come last in any order.
    cdef Py_ssize_t entry, nearer = 0
    for entry in range(n):
        if s.distance[entry] < s.radius:
            s.distance[nearer], s.distance[entry] = s.distance[entry], s.distance[nearer]
            s.position[nearer], s.position[entry] = s.position[entry], s.position[nearer]
            nearer += 1
    for entry in range(nearer, n):  # The sort leaves its result in either pair of arrays.
        s.noted_distance[entry], s.noted_position[entry] = s.distance[entry], s.position[entry]
    sort_found(s, nearer)


cdef Py_ssize_t first_rows(Reader *r, Py_ssize_t n, Py_ssize_t query) noexcept nogil:
    # Replace the n groups by their k first rows, by distance and then row, and return k. A group's rows ascend, so
    # the sorted groups are a queue: the one at its head gives a row, and falls back among those at its distance.
    cdef Search *s = &r.s
    cdef const int64_t *rows = s.rows
    cdef Py_ssize_t entry, at, slot, head = 0, listed = 0
    if n > 2 * s.k + 64:  # A convention, which leaves room for `admit`.
        n = drop_late_ties(s, n)
    for entry in range(n):
        slot = -1 - s.position[entry]
        at = s.position[entry] if slot < 0 else s.links[2 * slot]
        r.next_row[entry], r.next_position[entry], s.position[entry] = rows[at], at, entry
        r.end[entry] = at + (1 if slot < 0 else -s.links[2 * slot + 1])
    s.rows = r.next_row
    sort_found(s, n)
    s.rows, n = rows, min(n, s.k + 1)
    while listed < s.k:
        entry = s.position[head]
        s.noted_distance[listed], s.noted_position[listed] = s.distance[head], r.next_position[entry]
        listed += not (s.skip_own and r.next_position[entry] == query)
        r.next_position[entry] += 1
        if r.next_position[entry] == r.end[entry]:
            head += 1
            continue
        r.next_row[entry], at = rows[r.next_position[entry]], head
        while at + 1 < n and s.distance[at + 1] == s.distance[head]:
            if r.next_row[s.position[at + 1]] > r.next_row[entry]:
                break
            s.position[at] = s.position[at + 1]
            at += 1
        s.position[at] = entry
    s.distance, s.noted_distance = s.noted_distance, s.distance
    s.position, s.noted_position = s.noted_position, s.position
    return s.k


def list_neighbors(
    tuple job, tuple found, double[:, ::1] work, int64_t[:, ::1] places, double[:, ::1] distances,
    int64_t[:, ::1] neighbors,
):
    """Write each query's k neighbours and, if `distances` has rows, how far they are."""
    cdef Reader r = prepare(job, found, work, places)
    cdef const int64_t *span
    cdef Py_ssize_t at, query, i
    with nogil:
        for at in range(r.n_spans):
            span = r.spans + 4 * at
            for query in range(span[2], span[3]):
                if r.s.skip_own or query == span[2]:
                    first_rows(&r, recall(&r, span, query), query)
                for i in range(r.s.k if distances.shape[0] else 0):
                    distances[r.order[query], i] = r.s.distance[i]
                for i in range(r.s.k):
                    neighbors[r.order[query], i] = r.s.rows[r.s.position[i]]


def count_votes(
    tuple job, tuple found, double[:, ::1] work, int64_t[:, ::1] places, const int32_t[::1] labels,
    bint by_distance, bint shared, const int64_t[::1] tally_starts, const int64_t[::1] tallies, double[::1] votes,
    int32_t[::1] voted, double[:, ::1] shares, int64_t[::1] winners,
):
    """As `search.count_votes`."""
    cdef Reader r = prepare(job, found, work, places)
    cdef Ballot b = Ballot(&labels[0], NULL, NULL, by_distance, &votes[0], &voted[0], 0, 0)
    cdef const int64_t *span
    cdef Py_ssize_t at, query, n, i
    cdef int32_t winner = 0
    if tallies.shape[0]:
        b.tally_starts, b.tallies = &tally_starts[0], &tallies[0]
    with nogil:
        for at in range(r.n_spans):
            span = r.spans + 4 * at
            for query in range(span[2], span[3]):
                if r.s.skip_own or query == span[2]:
                    n = recall(&r, span, query)
                    if not tally_starts.shape[0]:
                        n = first_rows(&r, n, query)
                    elif by_distance and shared:
                        sort_nearer(&r.s, n)
                    elif by_distance:
                        sort_found(&r.s, n)
                    clear(&b)
                    if shared and not is_untied(&r.s, n, r.s.k):
                        share_votes(&b, &r.s, n, r.s.k, query)
                    else:
                        weigh_votes(&b, &r.s, n, query)
                    winner = elect(&b)
                winners[r.order[query]] = winner
                for i in range(b.n_voted if shares.shape[0] else 0):
                    shares[r.order[query], voted[i]] = votes[voted[i]] / b.total


cdef inline void add(double *total, double x) noexcept nogil:
    # Knuth's two-sum: total[1] collects what rounding took from total[0]. With twice the digits, the order of the
    # terms is all but lost in the final rounding, and a huge term can be taken out again.
    cdef double rounded = total[0] + x, part = rounded - total[0]
    total[1] += (total[0] - (rounded - part)) + (x - part)
    total[0] = rounded


def sum_stacks(const int64_t[:, ::1] links, const double[::1] values, double[:, ::1] sums):
    """Add each repeated point's `values`, which go by position, into the two parts of ``sums[slot]``. One pass."""
    cdef Py_ssize_t slot, at
    with nogil:
        for slot in range(links.shape[0]):
            for at in range(links[slot, 0], links[slot, 0] - links[slot, 1]):
                add(&sums[slot, 0], values[at])


cdef inline Py_ssize_t rows_in(const Search *s, int64_t group, Py_ssize_t query) noexcept nogil:
    return 1 if group >= 0 else -s.links[2 * (-1 - group) + 1] - holds_query(s, -1 - group, query)


cdef double mean_of(
    const Search *s, Py_ssize_t n, Py_ssize_t query, const double *values, const double *sums, bint by_distance,
    bint shared,
) noexcept nogil:
    cdef Py_ssize_t i, slot, count, places = s.k, tied = 0
    cdef double nearest = INFINITY, share, weight, value
    cdef double[2] total, weights, stack
    cdef bint touching
    for i in range(n):
        count, nearest = rows_in(s, s.position[i], query), min(nearest, s.distance[i])
        places -= count * (s.distance[i] < s.radius)
        tied += count * (s.distance[i] == s.radius)
    share, touching = <double>places / tied if shared else 1, 1 / nearest == INFINITY
    total[0] = total[1] = weights[0] = weights[1] = 0
    for i in range(n):
        weight, slot = share if s.distance[i] == s.radius else 1, -1 - s.position[i]
        if by_distance:  # Relative to the nearest row's, so that no product overflows.
            weight *= inverse(s.distance[i], True) if touching else nearest / s.distance[i]
        if slot < 0:
            value = values[s.position[i]]
        else:
            stack[0], stack[1] = sums[2 * slot], sums[2 * slot + 1]
            add(stack, -values[query] if holds_query(s, slot, query) else 0)
            value = stack[0] + stack[1]
        add(total, weight * value)
        add(weights, weight * rows_in(s, s.position[i], query))
    return (total[0] + total[1]) / (weights[0] + weights[1])


def average(
    tuple job, tuple found, double[:, ::1] work, int64_t[:, ::1] places, const double[:, ::1] values,
    const double[:, ::1] sums, bint by_distance, bint shared, bint first, double[:, ::1] means,
):
    """Write each query's mean of each output. `values` and `sums`, from `sum_stacks`, have a row an output.

    Every row at the k-th distance counts in full, unless they are `shared`, or only the `first` k rows count.
    """
    cdef Reader r = prepare(job, found, work, places)
    cdef const int64_t *span
    cdef Py_ssize_t at, query, output, n
    with nogil:
        for at in range(r.n_spans):
            span = r.spans + 4 * at
            for query in range(span[2], span[3]):
                if not r.s.skip_own and query > span[2]:
                    for output in range(values.shape[0]):
                        means[r.order[query], output] = means[r.order[span[2]], output]
                    continue
                n = recall(&r, span, query)
                if first:
                    n = first_rows(&r, n, query)
                for output in range(values.shape[0]):
                    means[r.order[query], output] = mean_of(
                        &r.s, n, query, &values[output, 0], &sums[output, 0], by_distance, shared
                    )
