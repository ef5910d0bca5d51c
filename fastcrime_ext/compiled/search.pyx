# build: avx2
"""Exact nearest neighbours in the tree, as lists or as votes. `walk` finds them; `ballot` ranks and counts.

Each kernel works through queries `start` to `stop` of a `job`, and returns where it stopped: early, at a query
whose ties do not fit in the scratch space.

- `job` is the tree's (columns, rows, boxes, links), then the metric, k, the queries' columns, their rows, and
  `skip_own`. With `skip_own` the queries are the tree's own points. The tree holds at least k other points.
- `work` and `places` are scratch space of five rows each, longer than k + 140, than three times the tree's height and
  than 128 times its dimensions.
"""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from fastcrime_ext.compiled.ballot cimport (
    Ballot, clear, elect, elect_plain, is_untied, keep_first, share_votes, sort_found, weigh_votes,
)
from fastcrime_ext.compiled.lanes cimport prefetch
from fastcrime_ext.compiled.nearest cimport Search
from fastcrime_ext.compiled.walk cimport MAX_SPREAD, NO_ROOM, REPEATED, settle


cdef void *items(object array, Py_ssize_t *shape) except NULL:
    # The start of a contiguous array of 8-byte items that the caller keeps alive, and the lengths of its first and
    # last axes. Ten typed memoryviews take several times as long to make as one query takes to answer.
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void *start = view.buf
    cdef Py_ssize_t size = view.itemsize
    shape[0], shape[1] = view.shape[0], view.shape[view.ndim - 1]
    PyBuffer_Release(&view)
    if size != 8:
        raise ValueError(f"Expected items of 8 bytes, not {size}.")
    return start


cdef const int64_t *prepare(Search *s, tuple job, work, places) except NULL:
    # Return the queries' rows.
    cdef Py_ssize_t[2] shape
    cdef Py_ssize_t axis, n
    s.rows, s.links = <int64_t *>items(job[1], shape), <int64_t *>items(job[3], shape)
    s.boxes, s.columns = <double *>items(job[2], shape), <double *>items(job[0], shape)
    s.n_dims, s.stride = shape[0], shape[1]
    s.queries = <double *>items(job[6], shape)
    s.query_stride, s.skip_own = shape[1], job[8]
    s.metric, s.k, s.whole_stacks = job[4], <Py_ssize_t>job[5] + s.skip_own, False
    s.best, s.path = <double *>items(work, shape), <int64_t *>items(places, shape)
    n, s.room = shape[1], shape[1] - 4
    s.pending_gap, s.noted_distance, s.distance = s.best + n, s.best + 2 * n, s.best + 3 * n
    s.pending_slot, s.noted_position, s.position = s.path + n, s.path + 2 * n, s.path + 3 * n
    s.shared_boxes, s.shared_slot = s.best + 4 * n, s.path + 4 * n
    s.read_next, s.read_size = <const char *>s.rows, 8
    s.radius = s.usual_radius = s.reach = s.path_length = s.group_end = s.n_shared = 0
    s.spread, s.margin = MAX_SPREAD, 1.5
    for axis in range(s.n_dims):
        s.query[axis] = INFINITY
    return <int64_t *>items(job[7], shape)


def list_neighbors(tuple job, Py_ssize_t start, Py_ssize_t stop, work, places, distances, neighbors):
    """Write each query's k neighbours and, if `distances` has rows, how far they are."""
    cdef Search s
    cdef const int64_t *order = prepare(&s, job, work, places)
    cdef Py_ssize_t[2] shape
    cdef int64_t *out_neighbors = <int64_t *>items(neighbors, shape)
    cdef double *out_distances = <double *>items(distances, shape)
    cdef Py_ssize_t at = start, k = shape[1], first, found, i
    cdef bint measured = shape[0] > 0
    with nogil:
        while at < stop:
            first = order[at] * k
            prefetch(out_neighbors + first)
            prefetch(out_neighbors + first + k - 1)
            if measured:
                prefetch(out_distances + first)
                prefetch(out_distances + first + k - 1)
            found = settle(&s, at)
            if found == NO_ROOM:
                break
            if found != REPEATED:
                sort_found(&s, found)
            for i in range(k if measured else 0):
                out_distances[first + i] = s.distance[i]
            for i in range(k):
                out_neighbors[first + i] = s.rows[s.position[i]]
            at += 1
    return at


def kth_distances(
    tuple job, Py_ssize_t start, Py_ssize_t stop, work, places, double[::1] radii
):
    """Write each query's k-th distance. HDBSCAN alone needs this, so it has no twin."""
    cdef Search s
    cdef const int64_t *order = prepare(&s, job, work, places)
    cdef Py_ssize_t at = start
    with nogil:
        while at < stop and settle(&s, at) != NO_ROOM:
            radii[order[at]] = s.radius
            at += 1
    return at


def find_neighborhoods(
    tuple job, Py_ssize_t start, Py_ssize_t stop, work, places,
    int64_t[:, ::1] spans, double[::1] distances, int64_t[::1] groups,
):
    """Write neighbourhoods as the module `neighborhoods` reads them, while they fit, and return how many.

    That module is Cython only, so this has no twin. `spans` has room for a row a query.
    """
    cdef Search s
    cdef Py_ssize_t at, found, i, n = 0, used = 0
    prepare(&s, job, work, places)
    s.whole_stacks, s.skip_own = True, False  # k still counts the query's own row, which the reader drops.
    with nogil:
        for at in range(start, stop):
            found = settle(&s, at)
            if found == NO_ROOM or used + found > groups.shape[0]:
                break
            if found != REPEATED:
                for i in range(found):
                    distances[used + i], groups[used + i] = s.distance[i], s.position[i]
                spans[n, 0], spans[n, 1], spans[n, 2] = used, used + found, at
                n, used = n + 1, used + found
            spans[n - 1, 3] = at + 1
    return n


def count_votes(
    tuple job, Py_ssize_t start, Py_ssize_t stop, work, places,
    const int32_t[::1] labels, bint by_distance, bint shared, const int64_t[::1] tally_starts,
    const int64_t[::1] tallies, double[::1] votes, int32_t[::1] voted, double[:, ::1] shares, int64_t[::1] winners,
    int64_t[::1] scores,
):
    """Write each query's winning class and, if `shares` has rows, the classes' shares. `labels` go by position.

    If `tally_starts` is not empty, every row tied at the k-th distance votes, and a repeated point votes through
    the (class, count) pairs in `tallies`, from pair ``tally_starts[slot]``. With `shared`, which needs the tallies,
    the tied rows share the places that nearer rows leave. `votes` (one a class) and `shares` start as zeros; `voted`
    is scratch space, longer than `votes` and than k. `scores` (one a class) is scratch space that starts as zeros.
    """
    cdef Search s
    cdef const int64_t *order = prepare(&s, job, work, places)
    cdef Ballot b = Ballot(&labels[0], NULL, NULL, by_distance, &votes[0], &voted[0], 0, 0)
    cdef Py_ssize_t at = start, k = job[5], found, i
    cdef int32_t winner = 0
    cdef int64_t floor = <int64_t>1 << 31
    cdef bint tied
    s.whole_stacks, s.read_next, s.read_size = tally_starts.shape[0] > 0, <const char *>b.labels, 4
    if tallies.shape[0]:
        b.tally_starts, b.tallies = &tally_starts[0], &tallies[0]
    with nogil:
        while at < stop:
            prefetch(&winners[order[at]])
            found = settle(&s, at)
            if found == NO_ROOM:
                break
            if found != REPEATED:
                tied = s.whole_stacks and not is_untied(&s, found, k)
                if by_distance:
                    sort_found(&s, found)
                elif found > k and not tied:
                    keep_first(&s, found, k)
                if tied or by_distance or shares.shape[0]:
                    clear(&b)
                    if tied and shared:
                        share_votes(&b, &s, found, k, at)
                    else:
                        weigh_votes(&b, &s, found if tied else k, at)
                    winner = elect(&b)
                else:
                    winner = elect_plain(b.labels, s.position, k, &scores[0], &floor)
            winners[order[at]] = winner
            if shares.shape[0]:
                for i in range(b.n_voted):
                    shares[order[at], voted[i]] = votes[voted[i]] / b.total
            at += 1
    return at
