# build: avx2
"""Weighted sums over points of a function of their distance: kernel densities, and the silhouette's means.

Both measure as `space.pxd` does, so Euclidean distances are squared until they are used. With `on_sphere`, the
points lie on a unit sphere and their chords are turned into angles.
"""

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int64_t, uint64_t

from fastcrime_ext.compiled.elementary cimport (
    first_lanes, powers_of_two, quarter_sines, square_roots, squared_angles, total_of,
)
from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_add, lanes_all, lanes_at_most, lanes_below, lanes_load, lanes_max, lanes_min, lanes_mul,
    lanes_store, lanes_sub, lowest_bit,
)
from fastcrime_ext.compiled.space cimport (
    EUCLIDEAN, MANHATTAN, Chebyshev, Dims, Euclidean, Manhattan, Many, Metric, Three, Two, combine, fixed,
    to_boxes, to_points,
)

cdef enum:  # In the order of the driver's `KERNELS`.
    GAUSSIAN, EXPONENTIAL, TOPHAT, LINEAR, EPANECHNIKOV, COSINE

cdef enum:
    LIFT = 500  # The nearest point's height is 2 ** LIFT, which leaves room below it for the smallest weight.
    LEAF = 32  # About the points in a leaf.
    GROUP = 8  # Points whose silhouettes are found together.

cdef double LOG_2 = 0.6931471805599453


cdef struct Density:
    const double *columns
    const double *boxes
    const int64_t *links
    const double *weights
    const double *slot_weights
    const int64_t *runs
    double *pending_heights
    int64_t *pending_slots
    Py_ssize_t stride, n_dims
    int shape
    bint on_sphere
    double bandwidth, rtol, log_atol

cdef struct Profile:  # What turns one query's distances into heights.
    int shape
    bint on_sphere
    double start, rate


cdef inline Lanes lengths(Metric *metric, bint on_sphere, bint squared, Lanes measured) noexcept nogil:
    if Metric is Euclidean:
        if on_sphere:
            measured = squared_angles(measured)
        return measured if squared else square_roots(measured)
    else:
        return lanes_mul(measured, measured) if squared else measured


cdef inline Lanes toward_start(Profile p, Lanes length) noexcept nogil:
    return lanes_mul(lanes_sub(lanes_all(p.start), length), lanes_all(p.rate))


cdef inline Lanes decayed(Lanes x) noexcept nogil:
    return powers_of_two(lanes_min(lanes_max(x, lanes_all(-3 * LIFT)), lanes_all(1)), LIFT)


cdef inline Lanes heights(Profile p, Lanes length) noexcept nogil:
    cdef Lanes x = toward_start(p, length)
    if p.shape <= EXPONENTIAL:
        return decayed(x)
    x = lanes_max(x, lanes_all(0))  # The way left to the edge, in bandwidths: exact where the height is small.
    if p.shape == TOPHAT:
        return lanes_below(lanes_all(0), x)
    if p.shape == EPANECHNIKOV:
        return lanes_mul(x, lanes_sub(lanes_all(2), x))
    return quarter_sines(x) if p.shape == COSINE else x


cdef inline Lanes to_far_corners(
    Metric *metric, Py_ssize_t n_dims, const double *point, const double *boxes
) noexcept nogil:
    cdef Lanes total = lanes_all(0), here, gap
    cdef Py_ssize_t axis
    for axis in range(n_dims):
        here = lanes_all(point[axis])
        gap = lanes_max(
            lanes_sub(here, lanes_load(boxes + 8 * axis)), lanes_sub(lanes_load(boxes + 8 * axis + 4), here)
        )
        total = combine(metric, axis, total, gap)
    return total


cdef inline double leaf_sum(
    Metric *metric, Py_ssize_t d, const Density *f, Profile p, const double *here, Py_ssize_t first, Py_ssize_t size
) noexcept nogil:
    cdef Lanes parts = lanes_all(0), weights, x
    cdef Py_ssize_t at = first, stop = first + size
    if p.shape <= EXPONENTIAL:  # These reach the most points, and get a loop without the other shapes' tests.
        while at + 4 <= stop:
            x = lengths(metric, p.on_sphere, p.shape == GAUSSIAN, to_points(metric, d, here, f.columns + at, f.stride))
            parts = lanes_add(parts, lanes_mul(lanes_load(f.weights + at), decayed(toward_start(p, x))))
            at += 4
    while at < stop:
        weights = lanes_load(f.weights + at)
        if stop - at < 4:
            weights = lanes_mul(weights, first_lanes(stop - at))
        x = lengths(metric, p.on_sphere, p.shape == GAUSSIAN, to_points(metric, d, here, f.columns + at, f.stride))
        parts = lanes_add(parts, lanes_mul(weights, heights(p, x)))
        at += 4
    return total_of(parts)


cdef inline double walk(
    Metric *metric, Dims *dims, const Density *f, Profile p, const double *here, double closest, double atol
) noexcept nogil:
    # Visit the highest child first. One whose highest and lowest heights are close counts at their mean: its error
    # is at most its weight times (rtol * (its lowest + the sum so far) / 2 + atol), and the weights add up to 1.
    cdef Py_ssize_t d = fixed(dims, f.n_dims), pending = 0, first = 0, size = 0, at, below, lane
    cdef double[4] highs, lows
    cdef double *waiting = f.pending_heights
    cdef double total = 0, high, low, allowance
    cdef const double *boxes
    cdef Lanes near, far, top, bottom, weights, allowed
    cdef uint64_t unsettled
    while True:
        if size:
            total += leaf_sum(metric, d, f, p, here, first, size if size > 0 else -size)
        else:
            boxes = f.boxes + first * 8 * d
            near = lanes_max(to_boxes(metric, d, here, boxes), lanes_all(closest))
            far = to_far_corners(metric, d, here, boxes)
            top = heights(p, lengths(metric, p.on_sphere, p.shape == GAUSSIAN, near))
            bottom = heights(p, lengths(metric, p.on_sphere, p.shape == GAUSSIAN, far))
            allowed = lanes_add(lanes_mul(bottom, lanes_all(f.rtol)), lanes_all(f.rtol * total + 2 * atol))
            unsettled = 15 ^ lanes_at_most(lanes_sub(top, bottom), allowed)
            weights = lanes_load(f.slot_weights + 4 * first)
            weights = lanes_sub(weights, lanes_mul(weights, lanes_below(allowed, lanes_sub(top, bottom))))
            total += 0.5 * total_of(lanes_mul(weights, lanes_add(top, bottom)))
            lanes_store(highs, top)
            lanes_store(lows, bottom)
            below = pending
            while unsettled:
                lane = lowest_bit(unsettled)
                unsettled &= unsettled - 1
                if f.slot_weights[4 * first + lane] == 0:  # Unused.
                    continue
                at = pending
                while at > below and waiting[2 * at - 2] > highs[lane]:
                    waiting[2 * at], waiting[2 * at + 1] = waiting[2 * at - 2], waiting[2 * at - 1]
                    f.pending_slots[at] = f.pending_slots[at - 1]
                    at -= 1
                waiting[2 * at], waiting[2 * at + 1], f.pending_slots[at] = highs[lane], lows[lane], 4 * first + lane
                pending += 1

        while True:
            if not pending:
                return total
            pending -= 1
            high, low, at = waiting[2 * pending], waiting[2 * pending + 1], f.pending_slots[pending]
            allowance = f.rtol * (low + total) + 2 * atol
            if high - low > allowance:
                break
            total += 0.5 * (high + low) * f.slot_weights[at]
        first, size = f.links[2 * at], f.links[2 * at + 1]
        # If no part of a child is low enough to settle, nor likely to be flat enough, add it up in one run.
        if low > max(allowance, f.rtol * high) and (high - low) * LEAF > allowance * f.runs[2 * at + 1]:
            first, size = f.runs[2 * at], f.runs[2 * at + 1]


cdef inline double log_density(
    Metric *metric, Dims *dims, const Density *f, const double *here, double nearest
) noexcept nogil:
    # Kernels without an edge are scaled by their height at the nearest point, so that no tail underflows.
    cdef double closest = nearest * nearest if Metric is Euclidean else nearest, scale = 0
    cdef Profile p = Profile(f.shape, f.on_sphere, f.bandwidth, 1 / f.bandwidth)
    if f.shape <= EXPONENTIAL:
        p.start = total_of(lengths(metric, f.on_sphere, f.shape == GAUSSIAN, lanes_all(closest))) / 4
        if f.shape == GAUSSIAN:
            p.rate *= 0.5 * p.rate
        scale = p.start * p.rate + LIFT * LOG_2
        p.rate /= LOG_2
        if scale == INFINITY:
            return -INFINITY
    return log(walk(metric, dims, f, p, here, closest, exp(f.log_atol + scale))) - scale


def log_densities(
    tuple tree, const double[::1] weights, const double[::1] slot_weights, const int64_t[:, ::1] runs, int metric,
    bint on_sphere, int shape, double bandwidth, double rtol, double log_atol, const double[:, ::1] queries,
    const double[::1] nearest, Py_ssize_t start, Py_ssize_t stop, double[::1] pending_heights,
    int64_t[::1] pending_slots, double[::1] logs,
):
    """Write the logarithm of each query's weighted sum of a kernel that is 1 at its centre.

    `weights` are above 0, add up to 1, and are padded like the tree's columns. `runs` has the first position
    and the size of each slot. `nearest` is each query's distance to its nearest point, as a chord on the sphere;
    for a kernel with an edge, 0 will do. The two `pending` arrays are scratch space of eight and four times the
    tree's height. The cost is that of the points that matter to `rtol` and `exp(log_atol)`.
    """
    cdef const double[:, ::1] columns = tree[0]
    cdef const double[:, :, :, ::1] boxes = tree[2]
    cdef const int64_t[:, ::1] links = tree[3]
    cdef Density f = Density(
        &columns[0, 0], &boxes[0, 0, 0, 0], &links[0, 0], &weights[0], &slot_weights[0], &runs[0, 0],
        &pending_heights[0], &pending_slots[0], columns.shape[1], columns.shape[0], shape, on_sphere, bandwidth,
        rtol, log_atol,
    )
    cdef Py_ssize_t at
    with nogil:
        for at in range(start, stop):
            if metric == EUCLIDEAN and f.n_dims == 2:
                logs[at] = log_density(<Euclidean *>NULL, <Two *>NULL, &f, &queries[at, 0], nearest[at])
            elif metric == EUCLIDEAN and f.n_dims == 3:
                logs[at] = log_density(<Euclidean *>NULL, <Three *>NULL, &f, &queries[at, 0], nearest[at])
            elif metric == EUCLIDEAN:
                logs[at] = log_density(<Euclidean *>NULL, <Many *>NULL, &f, &queries[at, 0], nearest[at])
            elif metric == MANHATTAN:
                logs[at] = log_density(<Manhattan *>NULL, <Many *>NULL, &f, &queries[at, 0], nearest[at])
            else:
                logs[at] = log_density(<Chebyshev *>NULL, <Many *>NULL, &f, &queries[at, 0], nearest[at])


cdef struct Clusters:
    const double *points
    const double *weights
    const int64_t *starts
    const double *sizes
    const double *centroids
    double *columns  # The group's points, axis by axis.
    double *bounds
    Py_ssize_t count
    bint on_sphere
    double slack


cdef inline void add_distances(
    Metric *metric, Py_ssize_t d, const Clusters *c, Py_ssize_t start, Py_ssize_t stop, double *sums,
    const double *weights, double *mirrored,
) noexcept nogil:
    # Write the sums of the distances from each point of the group to a run of points. Unless it is null, add to
    # `mirrored` those from each point of the run to the group, which has `weights`.
    cdef Lanes low = lanes_all(0), high = low, first, second
    cdef Py_ssize_t at
    for at in range(start, stop):
        first = lengths(metric, c.on_sphere, False, to_points(metric, d, c.points + at * d, c.columns, GROUP))
        second = lengths(metric, c.on_sphere, False, to_points(metric, d, c.points + at * d, c.columns + 4, GROUP))
        low = lanes_add(low, lanes_mul(lanes_all(c.weights[at]), first))
        high = lanes_add(high, lanes_mul(lanes_all(c.weights[at]), second))
        if mirrored != NULL:
            mirrored[at] += total_of(
                lanes_add(lanes_mul(lanes_load(weights), first), lanes_mul(lanes_load(weights + 4), second))
            )
    lanes_store(sums, low)
    lanes_store(sums + 4, high)


cdef inline void find_nearest_means(
    Metric *metric, Py_ssize_t d, const Clusters *c, Py_ssize_t own, double *least
) noexcept nogil:
    # A norm is convex, so the mean distance to a cluster is at least the distance to its centroid, and an angle
    # is at least its chord. Most clusters are too far for that bound to beat the least mean so far.
    cdef Py_ssize_t cluster, lane, _turn, likeliest = own == 0
    cdef double[GROUP] sums
    cdef double *bounds
    cdef Lanes bound
    for cluster in range(c.count):
        bounds = c.bounds + GROUP * cluster
        for lane in range(0, GROUP, 4):
            bound = to_points(metric, d, c.centroids + cluster * d, c.columns + lane, GROUP)
            lanes_store(bounds + lane, lanes_sub(lengths(metric, False, False, bound), lanes_all(c.slack)))
        if cluster > likeliest and cluster != own and bounds[0] < c.bounds[GROUP * likeliest]:
            likeliest = cluster
    for lane in range(GROUP):
        least[lane] = INFINITY
    cluster = likeliest
    for _turn in range(c.count):
        bounds = c.bounds + GROUP * cluster
        if cluster != own and 15 != (
            lanes_at_most(lanes_load(least), lanes_load(bounds))
            & lanes_at_most(lanes_load(least + 4), lanes_load(bounds + 4))
        ):
            add_distances(metric, d, c, c.starts[cluster], c.starts[cluster + 1], sums, NULL, NULL)
            for lane in range(GROUP):
                least[lane] = min(least[lane], sums[lane] / c.sizes[cluster])
        cluster = cluster + 1 if cluster + 1 < c.count else 0


cdef inline void measure_group(
    Metric *metric, Py_ssize_t d, const Clusters *c, Py_ssize_t own, Py_ssize_t first, double *inside, double *outside
) noexcept nogil:
    # A short group is filled up with copies of its last point, which have no weight.
    cdef Py_ssize_t size = min(c.starts[own + 1] - first, <Py_ssize_t>GROUP), lane, axis
    cdef double[GROUP] weights, within, later, least
    for lane in range(GROUP):
        weights[lane] = c.weights[first + lane] if lane < size else 0
        for axis in range(d):
            c.columns[GROUP * axis + lane] = c.points[(first + min(lane, size - 1)) * d + axis]
    add_distances(metric, d, c, first, first + size, within, NULL, NULL)
    add_distances(metric, d, c, first + size, c.starts[own + 1], later, weights, inside)
    find_nearest_means(metric, d, c, own, least)
    for lane in range(size):
        inside[first + lane] += within[lane] + later[lane]
        outside[first + lane] = least[lane]


def cluster_distances(
    const double[:, ::1] points, const double[::1] weights, const int64_t[::1] labels, const int64_t[::1] starts,
    const double[::1] sizes, const double[:, ::1] centroids, double slack, int metric, bint on_sphere,
    const int64_t[:] firsts, double[::1] scratch, double[::1] inside, double[::1] outside,
):
    """Measure the groups that start at `firsts`: runs of GROUP points, or fewer at the end of a cluster.

    Each point's least mean distance to another cluster goes to `outside`. A pair in one cluster is measured only by
    its earlier group, and added to `inside` for both points.

    `points` are sorted by `labels`, and `starts` has the edges of at least two clusters. Rounding has moved no centroid
    by more than `slack`. `scratch` has GROUP values for each axis and each cluster. A point costs the clusters, half
    the points of its own, and those of the nearest few.
    """
    cdef Py_ssize_t d = points.shape[1], i, first
    cdef Clusters c = Clusters(
        &points[0, 0], &weights[0], &starts[0], &sizes[0], &centroids[0, 0], &scratch[0], &scratch[GROUP * d],
        sizes.shape[0], on_sphere, slack,
    )
    with nogil:
        for i in range(firsts.shape[0]):
            first = firsts[i]
            if metric == EUCLIDEAN and d == 2:
                measure_group(<Euclidean *>NULL, 2, &c, labels[first], first, &inside[0], &outside[0])
            elif metric == EUCLIDEAN:
                measure_group(<Euclidean *>NULL, d, &c, labels[first], first, &inside[0], &outside[0])
            elif metric == MANHATTAN:
                measure_group(<Manhattan *>NULL, d, &c, labels[first], first, &inside[0], &outside[0])
            else:
                measure_group(<Chebyshev *>NULL, d, &c, labels[first], first, &inside[0], &outside[0])
