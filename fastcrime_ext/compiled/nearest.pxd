# The state of a neighbour search, and how it keeps the k smallest distances so far, without a branch.

from libc.stdint cimport int64_t, uint64_t

from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_add, lanes_all, lanes_below, lanes_load, lanes_max, lanes_min, lanes_mul, lanes_shift, lanes_store,
    lowest_bit,
)
from fastcrime_ext.compiled.space cimport MAX_DIMS

cdef enum:
    MAX_SORTED = 256  # A convention: above this k, a heap is cheaper than shifting sorted distances.

cdef struct Search:
    const double *columns
    const int64_t *rows
    const double *boxes
    const int64_t *links
    const double *queries
    Py_ssize_t stride, query_stride, n_dims, k, room
    int metric
    bint skip_own  # The queries are the tree's own points, and k counts each one's own position.
    bint whole_stacks  # Note a repeated point once, as -1 - its slot, rather than as its first k positions.
    double *best
    double *pending_gap
    int64_t *pending_slot
    double *noted_distance
    int64_t *noted_position
    double usual_radius
    double margin  # A query starts within this many usual radii. It grows where that often holds too few points.
    const char *read_next  # What the caller reads at the positions found, in items of `read_size` bytes.
    Py_ssize_t read_size
    # Of the latest group:
    Py_ssize_t group_end, n_shared
    int64_t *shared_slot
    double *shared_boxes  # Four to a node, as in the tree.
    double reach  # No other leaf is within this of any of its queries; 0 if they share no leaves.
    double spread  # Shrinks where groups meet too many leaves.
    # Of the latest query:
    double[MAX_DIMS] query
    double radius
    int64_t *path
    Py_ssize_t path_length
    double *distance
    int64_t *position


cdef inline Py_ssize_t blocks_for(Py_ssize_t k) noexcept nogil:
    return 4 if k <= 16 else max(8, (k + 3) >> 2)


cdef inline double admit(double *best, Py_ssize_t k, double x) noexcept nogil:
    # Put x among the k smallest distances, and return the largest of them.
    cdef Py_ssize_t blocks = blocks_for(k), at = 0, child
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


cdef inline Py_ssize_t admit_hits(
    Py_ssize_t blocks, double *best, const double *gaps, uint64_t hits, Py_ssize_t first, double *distance,
    int64_t *position,
) noexcept nogil:
    # Note and `admit` a leaf's hits, and return how many. With constant `blocks`, `held` stays in registers.
    cdef Py_ssize_t n = 0, at
    cdef Lanes[8] held
    cdef Lanes new, before
    for at in range(blocks):
        held[at] = lanes_load(best + 4 * at)
    while hits:
        at = lowest_bit(hits)
        hits &= hits - 1
        distance[n], position[n], new = gaps[at], first + at, lanes_all(gaps[at])
        n, before = n + 1, lanes_shift(held[blocks - 1])
        for at in range(blocks):
            held[at], before = lanes_min(lanes_max(before, new), held[at]), held[at]
    for at in range(blocks):
        lanes_store(best + 4 * at, held[at])
    return n


cdef inline void reset(double *best, Py_ssize_t k, double bound) noexcept nogil:
    # Fill with `bound`, after zeros in the places that k does not need.
    cdef Py_ssize_t blocks = blocks_for(k), at
    cdef Py_ssize_t unneeded = 4 * blocks - k if k <= MAX_SORTED else 0
    cdef Lanes step = lanes_all(blocks)
    cdef Lanes rank = lanes_shift(lanes_add(step, lanes_shift(lanes_add(step, lanes_shift(step)))))
    for at in range(blocks):
        lanes_store(best + 4 * at, lanes_mul(lanes_all(bound), lanes_below(lanes_all(unneeded - at - 1), rank)))
    if k > MAX_SORTED:
        best[k] = 0
