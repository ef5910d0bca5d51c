# Find what lies within a radius of a point, or of a box of points.
#
# `survey` walks the tree breadth first and sorts the children that it meets into three lists, without a branch:
# those wholly within the radius, whose points are never read; nodes that the edge cuts, which it goes on to; and
# leaves that the edge cuts, which the caller hands to `scan`.
#
# Distances are reduced, as in scikit-learn's trees: a point is within a Euclidean radius r if its sum of squares is at
# most r * r. Rounding is monotonic, so a box's nearest and farthest corners never contradict a point in it.
# On the sphere the tree holds unit vectors. Chords decide all but a thin shell around the radius, and there the
# haversine formula does, rounded as in scikit-learn.

from libc.math cimport M_PI, cos, sin
from libc.stdint cimport int64_t, uint64_t

from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_all, lanes_at_most, lanes_load, lanes_max, lanes_store, lanes_sub, lowest_bit,
)
from fastcrime_ext.compiled.space cimport (
    EUCLIDEAN, MANHATTAN, MAX_DIMS, Chebyshev, Euclidean, Manhattan, Metric, combine, to_points,
)

cdef enum:
    MAX_SCAN = 60  # A scan's hits are the bits of one word.
    STEP_WORK = 1 << 22  # Operations on four coordinates after which a kernel returns, so that Ctrl-C can land.

cdef struct Box:
    double[MAX_DIMS] low
    double[MAX_DIMS] high

cdef struct Ball:
    const double *columns
    const int64_t *rows
    const double *boxes
    const int64_t *links
    const double *places  # On the sphere, each row's latitude and longitude; elsewhere null.
    Py_ssize_t stride, n_dims
    int metric
    double inner, outer  # The reduced distances up to which a point surely is within, and beyond which it is not.
    double edge  # The haversine of the radius.
    Py_ssize_t work
    # What the latest `survey` found:
    int64_t *nodes
    int64_t *whole
    int64_t *cut
    Py_ssize_t n_whole, n_cut
    double[MAX_SCAN] distances  # Reduced, of the latest `scan`.


cdef inline Ball ball_of(tuple space):
    # `space` is the tree's (columns, rows, boxes, links), the metric, and the rows' places or None.
    cdef const double[:, ::1] columns = space[0], places
    cdef const int64_t[::1] rows = space[1]
    cdef const double[:, :, :, ::1] boxes = space[2]
    cdef const int64_t[:, ::1] links = space[3]
    cdef Ball b
    b.columns, b.rows, b.boxes, b.links = &columns[0, 0], &rows[0], &boxes[0, 0, 0, 0], &links[0, 0]
    b.stride, b.n_dims, b.metric, b.places, b.work = columns.shape[1], columns.shape[0], space[4], NULL, 0
    if space[5] is not None:
        places = space[5]
        b.places = &places[0, 0]
    return b


cdef inline void lend_lists(Ball *b, int64_t[:, ::1] lists) noexcept nogil:
    # Three rows of scratch space, each longer than the tree has slots.
    b.nodes, b.whole, b.cut = &lists[0, 0], &lists[1, 0], &lists[2, 0]


cdef inline void set_radius(Ball *b, double radius) noexcept nogil:
    cdef double shell = 1e-13  # Wider than the rounding of a chord, and of a difference of angles up to 360.
    cdef double far = 1e305  # Beyond any distance, but short of the infinite one to an unused child.
    cdef double half
    if not radius >= 0:
        b.inner = b.outer = -1
    elif b.places == NULL:
        b.inner = b.outer = min(radius * radius if b.metric == EUCLIDEAN else radius, far)
    elif radius >= M_PI:
        b.inner = b.outer = far
    else:
        half = sin(0.5 * radius)
        b.edge, b.outer = half * half, (2 * half + shell) * (2 * half + shell)
        b.inner = (2 * half - shell) * (2 * half - shell) if 2 * half > shell else -1


cdef inline double haversine(const double *first, const double *second) noexcept nogil:
    cdef double north = sin(0.5 * (first[0] - second[0])), east = sin(0.5 * (first[1] - second[1]))
    return north * north + cos(first[0]) * cos(second[0]) * east * east


cdef inline uint64_t first_bits(Py_ssize_t n) noexcept nogil:
    return (<uint64_t>1 << n) - 1


cdef inline Py_ssize_t count_bits(uint64_t bits) noexcept nogil:
    # Compilers know this as one instruction, where the processor has it.
    bits -= bits >> 1 & 0x5555555555555555ULL
    bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL)
    return ((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56


cdef inline void read_box(const Ball *b, Py_ssize_t slot, Box *box) noexcept nogil:
    cdef const double *corner = b.boxes + (slot >> 2) * 8 * b.n_dims + (slot & 3)
    cdef Py_ssize_t axis
    for axis in range(b.n_dims):
        box.low[axis], box.high[axis] = corner[8 * axis], corner[8 * axis + 4]


cdef inline Lanes between(
    Metric *metric, Py_ssize_t d, const double *low, const double *high, const double *lows, const double *highs,
    Py_ssize_t stride,
) noexcept nogil:
    # The least distances from one box to four. With the four's lows and highs swapped, and the one's, the greatest.
    cdef Lanes total = lanes_all(0), gap
    cdef Py_ssize_t axis
    for axis in range(d):
        gap = lanes_max(
            lanes_sub(lanes_load(lows + axis * stride), lanes_all(high[axis])),
            lanes_sub(lanes_all(low[axis]), lanes_load(highs + axis * stride)),
        )
        total = combine(metric, axis, total, lanes_max(gap, lanes_all(0)))
    return total


cdef inline double survey_as(
    Metric *metric, Py_ssize_t d, Ball *b, const double *low, const double *high, const double *totals, double enough
) noexcept nogil:
    cdef Py_ssize_t head = 0, tail = 1, n_whole = 0, n_cut = 0, summed = 0, slot, lane
    cdef int64_t *nodes = b.nodes
    cdef int64_t *whole = b.whole
    cdef int64_t *cut = b.cut
    cdef const int64_t *links = b.links
    cdef const double *lows
    cdef Lanes inner = lanes_all(b.inner), outer = lanes_all(b.outer)
    cdef uint64_t near, inside, crossed, is_node
    cdef double total = 0
    nodes[0] = 0
    while head < tail and not total >= enough:
        lows, slot = b.boxes + nodes[head] * 8 * d, 4 * nodes[head]
        near = lanes_at_most(between(metric, d, low, high, lows, lows + 4, 8), outer)
        inside = near & lanes_at_most(between(metric, d, high, low, lows + 4, lows, 8), inner)
        for lane in range(4):
            crossed, is_node = (near ^ inside) >> lane & 1, links[2 * (slot + lane) + 1] == 0
            nodes[tail] = links[2 * (slot + lane)]
            whole[n_whole] = cut[n_cut] = slot + lane
            tail += crossed & is_node
            n_cut += crossed & ~is_node
            n_whole += inside >> lane & 1
        head += 1
        if head & 7 == 0 or head == tail:
            while totals != NULL and summed < n_whole:
                total += totals[whole[summed]]
                summed += 1
    b.n_whole, b.n_cut = n_whole, n_cut
    b.work += 4 * d * head
    return total


cdef inline double survey(
    Ball *b, const double *low, const double *high, const double *totals, double enough
) noexcept nogil:
    # List the slots that are within the radius of all of a box (`whole`), and the other leaves that may be within
    # that of a part of it (`cut`). Return the sum of `totals`, which go by slot and may be null, over the whole ones.
    # Once that is `enough`, the lists are left unfinished.
    if b.metric == EUCLIDEAN and b.n_dims == 2:
        return survey_as(<Euclidean *>NULL, 2, b, low, high, totals, enough)
    if b.metric == EUCLIDEAN and b.n_dims == 3:
        return survey_as(<Euclidean *>NULL, 3, b, low, high, totals, enough)
    if b.metric == EUCLIDEAN:
        return survey_as(<Euclidean *>NULL, b.n_dims, b, low, high, totals, enough)
    if b.metric == MANHATTAN:
        return survey_as(<Manhattan *>NULL, b.n_dims, b, low, high, totals, enough)
    return survey_as(<Chebyshev *>NULL, b.n_dims, b, low, high, totals, enough)


cdef inline uint64_t scan_as(
    Metric *metric, Py_ssize_t d, Ball *b, const double *point, Py_ssize_t first, Py_ssize_t size
) noexcept nogil:
    cdef const double *columns = b.columns + first
    cdef Py_ssize_t stride = b.stride, at
    cdef double[MAX_DIMS] here  # A copy, which the stores below cannot change, stays in registers.
    cdef Lanes distances, outer = lanes_all(b.outer)
    cdef uint64_t hits = 0
    for at in range(d):
        here[at] = point[at]
    for at in range(0, size, 4):
        distances = to_points(metric, d, here, columns + at, stride)
        lanes_store(b.distances + at, distances)
        hits |= lanes_at_most(distances, outer) << at
    b.work += d * ((size >> 2) + 1)
    return hits & first_bits(size)


cdef inline uint64_t without_shell(
    Ball *b, const double *place, Py_ssize_t first, Py_ssize_t size, uint64_t hits
) noexcept nogil:
    cdef Lanes inner = lanes_all(b.inner)
    cdef uint64_t shell = hits
    cdef Py_ssize_t at
    for at in range(0, size, 4):
        shell &= ~(lanes_at_most(lanes_load(b.distances + at), inner) << at)
    while shell:
        at = lowest_bit(shell)
        shell &= shell - 1
        hits ^= <uint64_t>(haversine(place, b.places + 2 * b.rows[first + at]) > b.edge) << at
        b.work += 32
    return hits


cdef inline uint64_t scan(
    Ball *b, const double *point, const double *place, Py_ssize_t first, Py_ssize_t size
) noexcept nogil:
    # Tell which of up to `MAX_SCAN` positions from `first` are within the radius of `point`, which on the sphere is
    # at `place`.
    if b.metric == EUCLIDEAN and b.n_dims == 2:
        return scan_as(<Euclidean *>NULL, 2, b, point, first, size)
    if b.places != NULL:
        return without_shell(b, place, first, size, scan_as(<Euclidean *>NULL, 3, b, point, first, size))
    if b.metric == EUCLIDEAN:
        return scan_as(<Euclidean *>NULL, b.n_dims, b, point, first, size)
    if b.metric == MANHATTAN:
        return scan_as(<Manhattan *>NULL, b.n_dims, b, point, first, size)
    return scan_as(<Chebyshev *>NULL, b.n_dims, b, point, first, size)


cdef inline uint64_t reach_as(
    Metric *metric, Py_ssize_t d, Ball *b, const Box *box, const double *lows, const double *highs,
    Py_ssize_t stride, Py_ssize_t size,
) noexcept nogil:
    cdef Lanes outer = lanes_all(b.outer)
    cdef uint64_t hits = 0
    cdef Py_ssize_t at
    for at in range(0, size, 4):
        hits |= lanes_at_most(between(metric, d, box.low, box.high, lows + at, highs + at, stride), outer) << at
    b.work += d * ((size >> 1) + 1)
    return hits & first_bits(size)


cdef inline uint64_t reach(
    Ball *b, const Box *box, const double *lows, const double *highs, Py_ssize_t stride, Py_ssize_t size
) noexcept nogil:
    if b.metric == EUCLIDEAN and b.n_dims == 2:
        return reach_as(<Euclidean *>NULL, 2, b, box, lows, highs, stride, size)
    if b.metric == EUCLIDEAN:
        return reach_as(<Euclidean *>NULL, b.n_dims, b, box, lows, highs, stride, size)
    if b.metric == MANHATTAN:
        return reach_as(<Manhattan *>NULL, b.n_dims, b, box, lows, highs, stride, size)
    return reach_as(<Chebyshev *>NULL, b.n_dims, b, box, lows, highs, stride, size)


cdef inline uint64_t points_reaching(Ball *b, const Box *box, Py_ssize_t first, Py_ssize_t size) noexcept nogil:
    # Tell which of up to `MAX_SCAN` positions from `first` may be within the radius of a part of `box`.
    return reach(b, box, b.columns + first, b.columns + first, b.stride, size)


cdef inline uint64_t children_reaching(Ball *b, const Box *box, Py_ssize_t node) noexcept nogil:
    cdef const double *lows = b.boxes + node * 8 * b.n_dims
    return reach(b, box, lows, lows + 4, 8, 4)
