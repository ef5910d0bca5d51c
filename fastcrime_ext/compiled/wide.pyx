# build: avx2
"""Exact neighbourhoods in any number of dimensions, under any Minkowski power, among distinct points.

A point is a row, padded with zeros to a multiple of four. Its row of `groups` is its group, as the module
`neighborhoods` names it, and how many rows it has. For a walk, the points lie under a binary tree: a row of `nodes` is
(first point, end, left child or 0), the right child follows the left, and a row of `boxes` is a node's lowest
coordinates and then its highest.

Candidates come from `walk` through the tree, from a `scan` of all points, or from matrix products through `sift`. Each
works on quick estimates of distances raised to the power, and keeps all that their errors leave in doubt. `measure`
then adds up each candidate's gaps in column order, as the definition does, so all give the same distances and ties.
"""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, ceil, fabs, pow, sqrt
from libc.stdint cimport int64_t

from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_abs, lanes_add, lanes_all, lanes_load, lanes_max, lanes_mul, lanes_store, lanes_sub, prefetch,
)
from fastcrime_ext.compiled.nearest cimport admit, reset

cdef enum:
    MAX_LEAF_POINTS = 32  # Even.
    RUN = 64  # Products that are tested with one branch; a convention.

cdef double BEYOND = 1e305  # The bound until k rows are found: `reset` needs it finite.
cdef double UNDERFLOW = 1e-300  # More than the powers that vanish can add up to.


cdef struct Scan:
    const double *points
    const double *boxes
    const int64_t *nodes
    const int64_t *groups
    Py_ssize_t n_points, width, k
    double p
    int power  # That of the estimates: p rounded up, under which no distance is longer; 0 for the largest gap.
    double slack  # Covers the estimates' rounding, and powers so close that their roots tie.
    double floor  # Added to a bound. Powers below it vanish, or have subnormal roots, which tie more often.
    int64_t budget
    double *pending_gap
    int64_t *pending_node
    # Of the current query:
    const double *query
    double *best
    double bound  # The k-th smallest estimate so far, with the slack; under p itself if that is not whole.
    double limit  # The same under `power`.


cdef Scan prepare(tuple job):
    cdef const double[:, ::1] points = job[0], boxes = job[3]
    cdef const int64_t[:, ::1] groups = job[1], nodes = job[2]
    cdef Scan s
    s.points, s.nodes, s.boxes, s.groups = &points[0, 0], &nodes[0, 0], &boxes[0, 0], &groups[0, 0]
    s.n_points, s.width, s.p, s.k = points.shape[0], points.shape[1], job[4], job[5]
    s.power = 0 if s.p == INFINITY else <int>ceil(s.p)
    s.slack = 1 + (256 + s.width + s.power) * 2.0 ** -48
    s.floor = UNDERFLOW + pow(DBL_MIN, s.p)
    return s


cdef inline Lanes add_power(int power, Lanes total, Lanes gap) noexcept nogil:
    cdef Lanes product = lanes_all(1)
    if power == 2:
        return lanes_add(total, lanes_mul(gap, gap))
    gap = lanes_abs(gap)
    if power <= 1:
        return lanes_add(total, gap) if power else lanes_max(total, gap)
    while power > 1:
        if power & 1:
            product = lanes_mul(product, gap)
        gap, power = lanes_mul(gap, gap), power >> 1
    return lanes_add(total, lanes_mul(product, gap))


cdef inline double join(int power, Lanes total) noexcept nogil:
    cdef double[4] parts
    lanes_store(parts, total)
    if power:
        return (parts[0] + parts[2]) + (parts[1] + parts[3])
    return max(max(parts[0], parts[2]), max(parts[1], parts[3]))


cdef inline void to_points(
    int power, const Scan *s, Py_ssize_t start, Py_ssize_t stop, double *estimates
) noexcept nogil:
    # Two points a turn, so that one sum need not wait for the other.
    cdef const double *first
    cdef const double *second
    cdef Lanes here, one, other
    cdef Py_ssize_t at, axis
    for at in range(start, stop, 2):
        first, second = s.points + at * s.width, s.points + min(at + 1, stop - 1) * s.width
        one = other = lanes_all(0)
        for axis in range(0, s.width, 4):
            here = lanes_load(s.query + axis)
            one = add_power(power, one, lanes_sub(lanes_load(first + axis), here))
            other = add_power(power, other, lanes_sub(lanes_load(second + axis), here))
        estimates[at - start], estimates[at - start + 1] = join(power, one), join(power, other)


cdef inline Lanes outside(Lanes here, const double *low, Py_ssize_t width) noexcept nogil:
    cdef Lanes gap = lanes_max(lanes_sub(lanes_load(low), here), lanes_sub(here, lanes_load(low + width)))
    return lanes_max(gap, lanes_all(0))


cdef inline void to_boxes(int power, const Scan *s, Py_ssize_t left, double *estimates) noexcept nogil:
    cdef const double *boxes = s.boxes + 2 * s.width * left
    cdef Lanes here, one = lanes_all(0), other = lanes_all(0)
    cdef Py_ssize_t axis
    for axis in range(0, s.width, 4):
        here = lanes_load(s.query + axis)
        one = add_power(power, one, outside(here, boxes + axis, s.width))
        other = add_power(power, other, outside(here, boxes + 2 * s.width + axis, s.width))
    estimates[0], estimates[1] = join(power, one), join(power, other)


cdef inline void estimate_as(int power, const Scan *s, const int64_t *node, double *estimates) noexcept nogil:
    if node[2]:
        to_boxes(power, s, node[2], estimates)
    else:
        to_points(power, s, node[0], node[1], estimates)


cdef void estimate(const Scan *s, const int64_t *node, double *estimates) noexcept nogil:
    # To a node's two children, or to a leaf's points. A constant power takes its tests out of the loops.
    if s.power == 2:
        estimate_as(2, s, node, estimates)
    elif s.power == 1:
        estimate_as(1, s, node, estimates)
    elif s.power == 0:
        estimate_as(0, s, node, estimates)
    else:
        estimate_as(s.power, s, node, estimates)


cdef inline double powers_to(const Scan *s, const double *point, double bound) noexcept nogil:
    # The definition, under any power but 2. It gives up once it is beyond `bound`.
    cdef double total = 0, gap
    cdef Py_ssize_t axis
    for axis in range(s.width):
        gap = fabs(point[axis] - s.query[axis])
        if s.power == 0:
            total = max(total, gap)
        elif s.p == 1:
            total += gap
        elif gap:
            total += pow(gap, s.p)
            if total > bound:
                break
    return total


cdef inline double admit_rows(double *best, Py_ssize_t k, const int64_t *group, double x) noexcept nogil:
    # `admit` each row of a point.
    cdef Py_ssize_t _
    cdef double kth = admit(best, k, x)
    for _ in range(1, group[1]):
        if kth <= x:
            break
        kth = admit(best, k, x)
    return kth


cdef Py_ssize_t keep_within(double bound, Py_ssize_t n, double *distances, int64_t *points) noexcept nogil:
    cdef Py_ssize_t at, kept = 0
    for at in range(n):
        distances[kept], points[kept] = distances[at], points[at]
        kept += distances[at] <= bound
    return kept


cdef inline Py_ssize_t note(Scan *s, const int64_t *leaf, double *estimates, int64_t *points) noexcept nogil:
    # Write the candidates among a leaf's points, and return how many.
    cdef double[MAX_LEAF_POINTS] gaps
    cdef Py_ssize_t at, n = 0
    cdef bint fractional = s.power and s.power != s.p
    cdef double x
    estimate(s, leaf, gaps)
    for at in range(leaf[0], leaf[1]):
        x = gaps[at - leaf[0]]
        if x > s.limit:
            continue
        if fractional:
            x = powers_to(s, s.points + at * s.width, s.bound)
        if x <= s.bound:
            estimates[n], points[n] = x, at
            n += 1
            s.bound = admit_rows(s.best, s.k, s.groups + 2 * at, x) * s.slack + s.floor
            s.limit = pow(s.bound, s.power / s.p) * s.slack + UNDERFLOW if fractional else s.bound
    return n


cdef inline bint all_tie(const Scan *s, Py_ssize_t node, double gap) noexcept nogil:
    # Whether a node's farthest corner is only `gap` away too, at about the k-th distance. Under the largest gap, that
    # holds for nearly all the nodes over dummies.
    cdef const double *low = s.boxes + 2 * s.width * node
    cdef Lanes here, farthest = lanes_all(0)
    cdef Py_ssize_t axis
    if s.power or gap * s.slack + UNDERFLOW < s.bound:
        return False
    for axis in range(0, s.width, 4):
        here = lanes_load(s.query + axis)
        farthest = lanes_max(farthest, lanes_sub(here, lanes_load(low + axis)))
        farthest = lanes_max(farthest, lanes_sub(lanes_load(low + s.width + axis), here))
    return join(0, farthest) == gap


cdef Py_ssize_t walk(Scan *s, double *estimates, int64_t *points) noexcept nogil:
    # Write the candidates, and return how many; none if the budget runs out or fewer than k rows are within `BEYOND`.
    cdef const int64_t *node
    cdef Py_ssize_t nearer, at, n = 0, pending = 1
    cdef double[2] gaps
    reset(s.best, s.k, BEYOND)
    s.bound, s.limit, s.pending_gap[0], s.pending_node[0] = BEYOND, INFINITY, 0, 0
    while pending and s.budget > 0:
        pending -= 1
        if s.pending_gap[pending] > s.limit:
            continue
        node = s.nodes + 3 * s.pending_node[pending]
        if all_tie(s, s.pending_node[pending], s.pending_gap[pending]):
            for at in range(node[0], node[1]):
                estimates[n], points[n] = s.pending_gap[pending], at
                n += 1
            s.budget -= (node[1] - node[0]) // 8
        elif node[2]:
            estimate(s, node, gaps)
            nearer = gaps[1] < gaps[0]
            s.pending_gap[pending], s.pending_node[pending] = gaps[1 - nearer], node[2] + 1 - nearer
            s.pending_gap[pending + 1], s.pending_node[pending + 1] = gaps[nearer], node[2] + nearer
            pending, s.budget = pending + 2, s.budget - 4
        else:
            n += note(s, node, estimates + n, points + n)
            s.budget -= node[1] - node[0]
    return 0 if pending or s.bound >= BEYOND else keep_within(s.bound, n, estimates, points)


cdef void measure(const Scan *s, Py_ssize_t n, double *distances, const int64_t *points) noexcept nogil:
    # Squares are added for four points at once, because each sum must wait for its last step.
    cdef const double *four[4]
    cdef double[4] totals
    cdef Py_ssize_t at, axis, i
    cdef double x
    if s.p != 2:
        for at in range(n):
            x = powers_to(s, s.points + points[at] * s.width, INFINITY)
            distances[at] = x if s.p == 1 or s.power == 0 else pow(x, 1 / s.p)
        return
    for at in range(0, n, 4):
        for i in range(4):
            four[i], totals[i] = s.points + points[min(at + i, n - 1)] * s.width, 0
        for axis in range(s.width):
            for i in range(4):
                x = four[i][axis] - s.query[axis]
                totals[i] += x * x
        for i in range(min(4, n - at)):
            distances[at + i] = sqrt(totals[i])


cdef Py_ssize_t settle(Scan *s, Py_ssize_t n, double *distances, int64_t *points) noexcept nogil:
    # Turn n measured candidates into a neighbourhood, and return its size.
    cdef Py_ssize_t at
    cdef double kth = BEYOND
    reset(s.best, s.k, BEYOND)
    for at in range(n):
        if distances[at] < kth:
            kth = admit_rows(s.best, s.k, s.groups + 2 * points[at], distances[at])
    n = keep_within(kth, n, distances, points)
    for at in range(n):
        points[at] = s.groups[2 * points[at]]
    return n


def find_neighborhoods(
    tuple job, const int64_t[::1] chosen, const int64_t[:, ::1] sifted, const int64_t[::1] n_sifted, int64_t budget,
    double[::1] work, int64_t[::1] pending, int64_t[:, ::1] spans, double[::1] distances, int64_t[::1] groups,
):
    """Write the neighbourhoods of the `chosen` queries as the module `neighborhoods` reads them; return how many.

    `job` is the index's (points, groups, nodes, boxes), then p, k, and the queries' points and links. A row of links
    is (first position, -rows), or (position, 1). The candidates are those in `sifted`, if that has rows.

    It stops once `groups` has no room for every point, a distance overflows, or `budget` points were compared (a box
    counts as two). `pending` is at least as long as `nodes`, and `work` longer by k + 20.
    """
    cdef const double[:, ::1] queries = job[6]
    cdef const int64_t[:, ::1] query_links = job[7]
    cdef Py_ssize_t at = 0, used = 0, n, i, query
    cdef Scan s = prepare(job)
    s.budget, s.pending_gap, s.pending_node, s.best = budget, &work[0], &pending[0], &work[pending.shape[0]]
    with nogil:
        while at < chosen.shape[0] and used + s.n_points <= groups.shape[0]:
            query = chosen[at]
            s.query = &queries[query, 0]
            if sifted.shape[0]:
                n = n_sifted[at]
                for i in range(n):
                    groups[used + i] = sifted[at, i]
            else:
                n = walk(&s, &distances[used], &groups[used])
            if n == 0:
                break
            if s.power or sifted.shape[0]:  # A walk's estimates of the largest gap are exact.
                measure(&s, n, &distances[used], &groups[used])
            n = settle(&s, n, &distances[used], &groups[used])
            spans[at, 0], spans[at, 1], spans[at, 2] = used, used + n, query_links[query, 0]
            spans[at, 3] = query_links[query, 0] + max(1, -query_links[query, 1])
            at, used = at + 1, used + n
    return at


cdef inline Py_ssize_t make_room(
    Py_ssize_t room, double bound, Py_ssize_t n, double *estimates, int64_t *points
) noexcept nogil:
    # Drop the candidates that are now beyond the bound, and return how many are left; -1 if that frees too little.
    n = keep_within(bound, n, estimates, points)
    return n if n <= room - room // 4 else -1


def scan(
    tuple job, const int64_t[::1] chosen, double[:, ::1] bounds, double[:, ::1] best, double[:, ::1] estimates,
    int64_t[:, ::1] sifted, int64_t[::1] n_sifted,
):
    """Write the candidates of the `chosen` queries, comparing all of them with a few points at a time.

    Each array has a row a query: `bounds` of 2, `best` of k + 20, the next two of over 128, or of a leaf more than
    there are points. `n_sifted` starts at 0, and becomes -1 where the candidates do not fit or a distance overflows.
    """
    cdef const double[:, ::1] queries = job[6]
    cdef Scan s = prepare(job)
    cdef Py_ssize_t room = sifted.shape[1], query, n
    cdef int64_t[3] leaf
    with nogil:
        for query in range(n_sifted.shape[0]):
            reset(&best[query, 0], s.k, BEYOND)
            bounds[query, 0], bounds[query, 1] = BEYOND, INFINITY
        leaf[1] = leaf[2] = 0
        while leaf[1] < s.n_points:
            leaf[0], leaf[1] = leaf[1], min(leaf[1] + MAX_LEAF_POINTS, s.n_points)
            for query in range(n_sifted.shape[0]):
                s.query, s.best, n = &queries[chosen[query], 0], &best[query, 0], n_sifted[query]
                s.bound, s.limit = bounds[query, 0], bounds[query, 1]
                if n + MAX_LEAF_POINTS > room:
                    n = make_room(room, s.bound, n, &estimates[query, 0], &sifted[query, 0])
                if n >= 0:
                    n += note(&s, leaf, &estimates[query, n], &sifted[query, n])
                if n >= 0 and leaf[1] == s.n_points:
                    n = keep_within(s.bound, n, &estimates[query, 0], &sifted[query, 0]) if s.bound < BEYOND else -1
                bounds[query, 0], bounds[query, 1], n_sifted[query] = s.bound, s.limit, n


def factor(
    const double[:, ::1] points, const double[::1] centre, const int64_t[::1] order, double max_norm,
    float[:, ::1] factors,
):
    """Write the points in `order`, less `centre`, and their squared lengths. False if one is beyond `max_norm`."""
    cdef Py_ssize_t n = order.shape[0], n_dims = factors.shape[1] - 1, at, axis
    cdef const double *point
    cdef Lanes total
    cdef double norm = 0
    with nogil:
        for at in range(n):
            point, total = &points[order[at], 0], lanes_all(0)
            for axis in range(0, points.shape[1], 4):
                prefetch(&points[order[min(at + 4, n - 1)], axis])
                total = add_power(2, total, lanes_sub(lanes_load(point + axis), lanes_load(&centre[axis])))
            norm = join(2, total)
            if norm > max_norm:
                break
            for axis in range(n_dims):
                factors[at, axis] = <float>(point[axis] - centre[axis])
            factors[at, n_dims] = <float>norm
    return norm <= max_norm


cdef inline bint any_at_most(const float *values, Py_ssize_t n, float limit) noexcept nogil:
    cdef Py_ssize_t at
    cdef int hits = 0
    for at in range(n):
        hits |= values[at] <= limit
    return hits


def sift(
    const float[:, ::1] products, Py_ssize_t first, const int64_t[:, ::1] groups, Py_ssize_t k, double error,
    const double[::1] norms, double[:, ::1] bounds, double[:, ::1] best, double[:, ::1] estimates,
    int64_t[:, ::1] sifted, int64_t[::1] n_sifted,
):
    """Write each query's candidates among the points from `first` on. Call it for all the points, in order.

    A product plus the query's squared length, in `norms`, estimates a squared distance D to within
    ``error * (2 * D + 8 * norm)``. The other arrays are those of `scan`, and keep the state between calls.
    """
    cdef Py_ssize_t width = products.shape[1], room = sifted.shape[1], query, start, stop, at, n
    cdef double slack = (1 + 2 * error) / (1 - 2 * error), margin, bound, x
    cdef float limit
    cdef const float *row
    with nogil:
        for query in range(products.shape[0]):
            if first == 0:
                reset(&best[query, 0], k, 1e37)
                bounds[query, 0] = 1e37  # Beyond any estimate, and within the range of a float.
            row, n, bound, start = &products[query, 0], n_sifted[query], bounds[query, 0], 0
            margin = 8 * error * norms[query] + 1e-30  # The constant covers floats that underflow.
            limit = <float>(bound - norms[query])
            while start < width and n >= 0:
                stop = min(start + RUN, width)
                if stop - start < RUN or any_at_most(row + start, RUN, limit):
                    for at in range(start, stop):
                        if row[at] > limit:
                            continue
                        if n == room:
                            n = make_room(room, bound, n, &estimates[query, 0], &sifted[query, 0])
                            if n < 0:
                                break
                        x = max(row[at] + norms[query], 0.0)
                        estimates[query, n], sifted[query, n] = x, first + at
                        n += 1
                        x = admit_rows(&best[query, 0], k, &groups[first + at, 0], x)
                        bound = (x + margin) * slack + margin
                        limit = <float>(bound - norms[query])
                start = stop
            if first + width == groups.shape[0] and n > 0:
                n = keep_within(bound, n, &estimates[query, 0], &sifted[query, 0])
            bounds[query, 0], n_sifted[query] = bound, n
