"""Send rows down scikit-learn's trees, and add up the values of their leaves."""

from libc.float cimport FLT_MAX
from libc.math cimport fabs
from libc.stdint cimport uint32_t, uint64_t

from fastcrime_ext.compiled.lanes cimport prefetch
from fastcrime_ext.compiled.forest_nodes cimport (
    AHEAD, LEAF, Node, Nodes, address, from_ordered_bits, node_at, nodes_of, ordered_bits,
)
from fastcrime_ext.compiled.forest_sorts cimport bit_length

cdef enum:
    BLOCK = 256  # Rows that descend together; a convention.
    LEVELS_A_TIDYING = 4  # A convention.

# All that a row needs of a node, in 8 bytes. The left child is the next node. From a leaf, every row goes
# right, by a distance of 0.
cdef struct Fork:
    uint32_t threshold  # In ordered bits.
    uint32_t turn  # The feature, and in the bits above it the distance to the right child.


def order_rows(const float[:, :] values, uint32_t[:, ::1] rows):
    """Copy `values` as integers in the same order, which are quicker to compare. Tell whether all are finite."""
    cdef Py_ssize_t row, column
    cdef bint finite = True
    with nogil:
        for row in range(rows.shape[0]):
            for column in range(rows.shape[1]):
                rows[row, column] = ordered_bits(values[row, column])
                finite &= fabs(values[row, column]) <= FLT_MAX
    return finite


def find_leaves(nodes_array, const uint32_t[:, ::1] rows, uint32_t[::1] leaves):
    """Write the leaf that each row reaches in one of scikit-learn's trees, which reads only columns of `rows`.

    `rows` comes from `order_rows`.
    """
    cdef Nodes nodes = nodes_of(nodes_array)
    cdef const Node *node
    cdef Py_ssize_t row, at
    with nogil:
        for row in range(rows.shape[0]):
            at, node = 0, node_at(nodes, 0)
            while node.left_child != LEAF:
                if from_ordered_bits(rows[row, node.feature]) <= node.threshold:
                    at = node.left_child
                else:
                    at = node.right_child
                node = node_at(nodes, at)
            leaves[row] = <uint32_t>at


def find_many_leaves(nodes_array, const uint32_t[:, ::1] rows, uint64_t[::1] scratch, uint32_t[::1] leaves):
    """As `find_leaves`, for rows enough to repay a compact copy of the tree. `scratch` has a word a node.

    Does nothing, and returns False, unless the nodes are in depth-first order and few enough.
    """
    cdef Nodes nodes = nodes_of(nodes_array)
    cdef const Node *node
    cdef Fork *forks = <Fork *>&scratch[0]
    cdef Py_ssize_t i, first = 0, count, n_nodes = len(nodes_array)
    cdef int bits = bit_length(<uint32_t>rows.shape[1])
    cdef bint suits = n_nodes <= min(scratch.shape[0], 1LL << (32 - bits))
    cdef uint32_t inner
    with nogil:
        for i in range(n_nodes * suits):
            node = node_at(nodes, i)
            inner = node.left_child != LEAF
            suits &= ((node.left_child == i + 1) & (node.right_child > i)) == inner
            forks[i].threshold = rounded_down(node.threshold) * inner
            forks[i].turn = (<uint32_t>(node.right_child - i) << bits | <uint32_t>node.feature) * inner
        while suits and first < rows.shape[0]:
            count = min(<Py_ssize_t>BLOCK, rows.shape[0] - first)
            descend(forks, bits, &rows[first, 0], count, rows.shape[1], &leaves[first])
            first += count
    return suits


cdef inline uint32_t rounded_down(double value) noexcept nogil:
    # A float's ordered bits are above the result just when it is above `value`.
    cdef float nearest = <float>value
    return ordered_bits(nearest) - (nearest > value)


cdef inline void descend(
    const Fork *forks, int bits, const uint32_t *rows, Py_ssize_t count, Py_ssize_t n_columns, uint32_t *leaves
) noexcept nogil:
    # The rows descend a level together, without a branch, which keeps many loads in flight. Every few levels,
    # those that have stopped are dropped.
    cdef uint32_t at[BLOCK]
    cdef uint32_t who[BLOCK]
    cdef const uint32_t *row[BLOCK]
    cdef Fork fork
    cdef Py_ssize_t i, n_moving
    cdef uint32_t node, right, mask = (1u << bits) - 1
    cdef int _level
    for i in range(count):
        at[i], who[i], row[i] = 0, <uint32_t>i, rows + i * n_columns
    while count:
        for _level in range(LEVELS_A_TIDYING):
            for i in range(count):
                fork = forks[at[i]]
                right = -<uint32_t>(row[i][fork.turn & mask] > fork.threshold)
                at[i] += 1 + (((fork.turn >> bits) - 1) & right)
                prefetch(forks + at[i])
        n_moving = 0
        for i in range(count):
            leaves[who[i]] = node = at[i]
            at[n_moving], who[n_moving], row[n_moving] = node, who[i], row[i]
            n_moving += forks[node].turn != 0
        count = n_moving


def add_values(values_array, const uint32_t[::1] leaves, double[:, ::1] sums):
    """Add to each row of `sums` the values of its leaf, which has as many as `sums` has columns."""
    cdef const double *values = <const double *>address(values_array)
    cdef const double *coming
    cdef Py_ssize_t row, k, n = leaves.shape[0], width = sums.shape[1]
    with nogil:
        for row in range(n):
            coming = values + leaves[min(row + AHEAD, n - 1)] * width
            prefetch(coming)
            prefetch(coming + width - 1)
            for k in range(width):
                sums[row, k] += values[leaves[row] * width + k]
