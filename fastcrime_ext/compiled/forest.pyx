"""Rank columns, and grow on the ranks the decision tree that scikit-learn would.

A tree is grown depth first, left before right, because one stream of random numbers chooses every node's columns.
Growing notes only each node's cut. `Builder.write` then forms all else, from the leaves up, in the tree's own memory.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.stdint cimport int8_t, int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastcrime_ext.compiled.forest_dummies cimport Tally, clear, move_to_node, search_dummy
from fastcrime_ext.compiled.lanes cimport prefetch
from fastcrime_ext.compiled.forest_nodes cimport (
    AHEAD, LEAF, UNDEFINED, Node, Nodes, Summary, address, from_ordered_bits, node_at, nodes_of, ordered_bits,
    summary_at,
)
from fastcrime_ext.compiled.forest_sorts cimport TINY, radix_sort
from fastcrime_ext.compiled.forest_splits cimport (
    SQUARED_ERROR, TABLE_CELLS, Column, Item, Search, Sums, add_up, are_close, impurity_of, rank_of, rows_of,
    search_column, value_at,
)

import numpy as np

cdef extern from *:
    """
    #if defined(__linux__)
    #include <sys/mman.h>
    #endif
    /* One call for the pages that are about to be written costs much less than a fault for each. Only a hint. */
    static void ask_for_pages(void *start, size_t size) {
    #if defined(__linux__)
        size_t before = (size_t)start % 4096;
        if (size > 65536) madvise((char *)start - before, before + size, 23);  /* MADV_POPULATE_WRITE */
    #endif
    }
    """
    void ask_for_pages(void *start, size_t size) noexcept nogil

cdef enum:
    STEPS_A_POLL = 1 << 21  # Rows searched between two looks for Ctrl-C: 0.01 to 0.2 s.
    MARGIN = 32  # Elements after a small array, so that it shares no cache line with another thread's.
    NODES_AT_ONCE = 2048  # Whose fresh pages are still in the cache when they are written.
    MOST_WHOLE_WEIGHT = 1 << 25  # Twice its square is still exact in a double.

# A node while the tree grows. A leaf of n items has the `feature` -n.
cdef struct Note:
    int32_t feature
    uint32_t below
    uint32_t above

# A node that waits to be grown. Its first `n_constant` columns in the drawing order do not vary.
cdef struct Pending:
    int32_t start
    int32_t stop
    int32_t depth
    int32_t n_constant


def rank_column(const float[:] values, float tolerance, uint64_t[::1] scratch, uint32_t[::1] ranks, float[::1] levels):
    """Write the distinct `values` in order, and each value's place among them. `scratch` has two words a value.

    Returns how many there are, and the most places by which two of them within `tolerance` differ.
    """
    cdef Py_ssize_t i, n = values.shape[0], n_levels = 0, reach = 0, span
    cdef uint32_t bits, low = 0xFFFFFFFFu, high = 0, used = 0
    cdef uint64_t *keys = &scratch[0]
    cdef int shift = 0
    with nogil:
        for i in range(n):
            bits = ranks[i] = ordered_bits(values[i])
            low, high, used = min(low, bits), max(high, bits), used | bits
        while shift < 31 and not used >> shift & 1:
            shift += 1
        span = (high - low) >> shift
        if span < 2 * n:  # Dummies, small whole numbers and a city's degrees need no sort.
            memset(keys, 0, (span + 1) * sizeof(uint64_t))
            for i in range(n):
                ranks[i] = (ranks[i] - low) >> shift
                scratch[ranks[i]] = 1
            for i in range(span + 1):
                if scratch[i]:
                    levels[n_levels] = from_ordered_bits(low + (<uint32_t>i << shift))
                    scratch[i] = n_levels
                    n_levels += 1
            for i in range(n):
                ranks[i] = <uint32_t>scratch[ranks[i]]
        else:
            for i in range(n):
                scratch[i] = <uint64_t>(ranks[i] >> shift) << 32 | <uint64_t>i
            keys = radix_sort(keys, keys + n, n, low >> shift, high >> shift)
            for i in range(n):
                n_levels += i == 0 or keys[i] >> 32 != keys[i - 1] >> 32
                levels[n_levels - 1] = from_ordered_bits(<uint32_t>(keys[i] >> 32) << shift)
                ranks[<uint32_t>keys[i]] = <uint32_t>(n_levels - 1)
        for i in range(1, n_levels):
            reach += are_close(levels[i - reach - 1], levels[i], tolerance)
    return n_levels, reach


def pack(const uint32_t[::1] ranks, int shift, uint64_t[::1] words):
    """Put each rank into its word, from bit `shift` up."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(ranks.shape[0]):
            words[i] |= <uint64_t>ranks[i] << shift


cdef inline uint32_t draw(uint32_t *state, uint32_t n) noexcept nogil:
    # A number below `n`, from 31 bits of Marsaglia's xorshift generator.
    cdef uint32_t x = state[0] if state[0] else 1
    x ^= x << 13
    x ^= x >> 17
    x ^= x << 5
    state[0] = x
    return (x & 0x7FFFFFFFu) % n


cdef inline Py_ssize_t partition(Item *items, Py_ssize_t n, Column column, uint32_t rank) noexcept nogil:
    # Bring the items up to `rank` to the front, without a branch, and count them.
    cdef Py_ssize_t i, n_left = 0
    cdef bint goes_left
    cdef Item item
    for i in range(n):
        goes_left = rank_of(&column, items[i].row) <= rank
        memcpy(&item, items + i, sizeof(Item))  # Assignments would store halves, and stall on loading them whole.
        items[i] = items[n_left]
        memcpy(items + n_left, &item, sizeof(Item))
        n_left += goes_left
    return n_left


cdef inline bint has_one_target(const Search *s) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(1, s.n):
        if s.targets[s.items[i].label] != s.targets[s.items[0].label]:
            return False
    return True


cdef inline void *address_or_null(object array) except? NULL:
    return NULL if array is None else address(array)


@cython.final
@cython.auto_pickle(False)
cdef class Builder:
    """One thread's space for growing trees on the same `TrainingRows`: `sample`, `grow` and `write` for each."""

    cdef Search s
    cdef Tally tally
    cdef bint tallies
    cdef Column *columns
    cdef Py_ssize_t n_columns, n_rows, n_items, n_nodes, steps
    cdef Py_ssize_t max_depth, max_features, min_samples_split
    cdef double min_impurity_decrease, total_weight
    cdef uint32_t random_state
    cdef const uint32_t *labels
    cdef const uint32_t *firsts
    cdef uint32_t *counts
    cdef int32_t *order
    cdef Item *items
    cdef Note *notes
    cdef Pending *pending
    cdef double *right
    cdef int32_t short_keys[TINY]
    cdef list arrays
    cdef object rows, poll, x_log_x

    def __init__(self, rows, int criterion, poll):
        """`poll` is called now and then, and stops the work by raising."""
        cdef Py_ssize_t i, n_cells, n = rows.n_rows
        self.rows, self.poll, self.arrays = rows, poll, []
        self.n_rows, self.n_columns = n, len(rows.columns)
        self.labels = <const uint32_t *>address_or_null(rows.labels)
        self.firsts = <const uint32_t *>address_or_null(rows.firsts)
        self.columns = <Column *>self.reserve(self.n_columns, sizeof(Column))
        for i, column in enumerate(rows.columns):
            self.columns[i] = Column(
                <const uint64_t *>address_or_null(column.words),
                <const char *>address(column.values),
                column.values.strides[0],
                column.shift,
                column.mask,
                column.n_levels,
                column.reach,
                column.by_row,
                rows.dummy_numbers[i],
            )
        self.s.criterion, self.s.tolerance = criterion, rows.tolerance
        self.s.width = 2 if criterion == SQUARED_ERROR else len(rows.targets)
        self.s.targets = <const double *>address(rows.targets)
        if self.firsts != NULL:
            self.s.counts = self.counts = <uint32_t *>self.reserve(n, sizeof(uint32_t))
        self.s.keys = <uint64_t *>self.reserve(n, sizeof(uint64_t))
        self.s.spare = <uint64_t *>self.reserve(n, sizeof(uint64_t))
        self.s.node.values = <double *>self.reserve(self.s.width + MARGIN, sizeof(double))
        self.s.left = <double *>self.reserve(self.s.width + MARGIN, sizeof(double))
        self.right = <double *>self.reserve(self.s.width + MARGIN, sizeof(double))
        n_cells = min(<Py_ssize_t>TABLE_CELLS, n * self.s.width)
        self.s.table = <double *>memset(self.reserve(n_cells, sizeof(double)), 0, n_cells * sizeof(double))
        self.s.rows_upto = <uint32_t *>self.reserve(min(<Py_ssize_t>TABLE_CELLS, n), sizeof(uint32_t))
        self.order = <int32_t *>self.reserve(self.n_columns + MARGIN, sizeof(int32_t))
        self.items = <Item *>self.reserve(n, sizeof(Item))
        self.notes = <Note *>self.reserve(2 * n, sizeof(Note))
        self.pending = <Pending *>self.reserve(n, sizeof(Pending))
        if rows.dummies is not None:
            self.tally.n_dummies = rows.dummies.shape[1]
            self.tally.starts = <const int64_t *>address(rows.dummies.indptr)
            self.tally.dummies = <const int32_t *>address(rows.dummies.indices)
            self.tally.cells = <double *>self.reserve(self.tally.n_dummies * self.s.width, sizeof(double))
            self.tally.rows = <uint32_t *>self.reserve(self.tally.n_dummies, sizeof(uint32_t))

    cdef void *reserve(self, Py_ssize_t count, Py_ssize_t size) except NULL:
        # Not cleared: a small tree touches only the first pages of most arrays.
        self.arrays.append(np.empty(count * size, np.uint8))
        return address(self.arrays[len(self.arrays) - 1])

    def sample(self, const double[::1] weights):
        """Merge the repeated rows, and leave out those of no weight. Weights are finite, and none is negative.

        Returns the total weight if the weights are small whole numbers, and otherwise 0.
        """
        cdef Py_ssize_t row, n_items = 0
        cdef double *merged = <double *>self.s.keys
        cdef const double *by_item = &weights[0] if self.firsts == NULL else merged
        cdef double total = 0
        cdef bint whole = True
        cdef uint32_t label
        with nogil:
            if self.firsts != NULL:
                memset(merged, 0, self.n_rows * sizeof(double))
                memset(self.counts, 0, self.n_rows * sizeof(uint32_t))
                for row in range(self.n_rows):
                    merged[self.firsts[row]] += weights[row]
                    self.counts[self.firsts[row]] += weights[row] != 0
            for row in range(self.n_rows):
                total += weights[row]
                whole &= weights[row] + 4503599627370496.0 - 4503599627370496.0 == weights[row]  # Rounds, at 2**52.
                label = <uint32_t>row if self.labels == NULL else self.labels[row]
                self.items[n_items] = Item(<uint32_t>row, label, by_item[row])
                n_items += by_item[row] != 0
        self.n_items, self.total_weight, self.s.whole = n_items, total, whole and total <= MOST_WHOLE_WEIGHT
        return int(total) if self.s.whole else 0

    def grow(self, limits, uint32_t seed, x_log_x):
        """Grow a tree on the sample, which is not empty. Returns its number of nodes, and its depth."""
        cdef Py_ssize_t i, depth
        self.max_depth, self.max_features = limits.max_depth, limits.max_features
        self.min_samples_split, self.min_impurity_decrease = limits.min_samples_split, limits.min_impurity_decrease
        self.s.min_samples_leaf = limits.min_samples_leaf
        self.s.min_weight_leaf = limits.min_weight_fraction_leaf * self.total_weight
        self.x_log_x, self.random_state = x_log_x, seed
        self.s.x_log_x = <double *>address_or_null(x_log_x)
        for i in range(self.n_columns):
            self.order[i] = <int32_t>i
        self.tallies = self.tally.n_dummies and self.s.whole
        with nogil:
            if self.tallies:
                clear(&self.tally, &self.s, self.items)
            depth = self.grow_nodes()
        return self.n_nodes, depth

    cdef Py_ssize_t grow_nodes(self) except -1 nogil:
        cdef Search *s = &self.s
        cdef Py_ssize_t n_pending = 1, n_left, depth = 0
        cdef Pending node
        cdef Note *note = self.notes
        self.pending[0] = Pending(0, <int32_t>self.n_items, 0, 0)
        while n_pending:
            n_pending -= 1
            node = self.pending[n_pending]
            depth = max(depth, node.depth)
            s.items, s.n = self.items + node.start, node.stop - node.start
            note[0] = Note(<int32_t>-s.n, 0, 0)
            if s.n > 1 and node.depth < self.max_depth and self.may_split():
                node.n_constant = <int32_t>self.search(node.n_constant)
                if s.best.column != NULL:
                    n_left = partition(self.items + node.start, s.n, s.best.column[0], s.best.rank)
                    if self.gains_enough(n_left):
                        note[0] = Note(<int32_t>(s.best.column - self.columns), s.best.below, s.best.above)
                        node.depth += 1
                        self.pending[n_pending] = self.pending[n_pending + 1] = node
                        self.pending[n_pending].start += <int32_t>n_left
                        self.pending[n_pending + 1].stop = self.pending[n_pending].start
                        n_pending += 2
            note += 1
        self.n_nodes = note - self.notes
        return depth

    cdef inline Py_ssize_t rows_in(self, const Item *items, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i, rows = 0
        for i in range(n):
            rows += rows_of(&self.s, items + i)
        return rows

    cdef inline bint may_split(self) noexcept nogil:
        # Also adds up the node, if it may.
        cdef Search *s = &self.s
        if s.n < self.min_samples_split and self.rows_in(s.items, s.n) < self.min_samples_split:
            return False
        if s.criterion == SQUARED_ERROR and has_one_target(s):  # Its variance need not round to 0.
            return False
        add_up(s, s.items, s.n, &s.node)
        return s.node.weight >= 2 * s.min_weight_leaf and impurity_of(s, &s.node) > DBL_EPSILON

    cdef inline Py_ssize_t search(self, Py_ssize_t n_known) except -1 nogil:
        # Draw columns without replacement until `max_features` are drawn and one of them varies. `order` holds the
        # constant columns, then those not yet drawn, then those searched. One that an ancestor found constant counts
        # when it is drawn, but needs no look. Returns the number of constant columns.
        cdef Search *s = &self.s
        cdef int32_t *order = self.order
        cdef Py_ssize_t n_constant = n_known, n_skipped = 0, n_drawn = 0, end = self.n_columns, place, target
        cdef const Column *column
        cdef bint varies
        s.best.loss, s.best.column = 1e290, NULL
        if self.tallies:
            move_to_node(&self.tally, s)
        while n_constant < end and (n_drawn < self.max_features or end == self.n_columns):
            n_drawn += 1
            place = draw(&self.random_state, <uint32_t>(n_known - n_skipped + end - n_constant))
            place += n_constant - (n_known - n_skipped)
            if place < n_constant:
                n_skipped += 1
                continue
            column = self.columns + order[place]
            if self.tallies and column.dummy >= 0:
                varies = search_dummy(&self.tally, s, column)
            else:
                varies = search_column(s, column, self.short_keys)
                self.count_steps(s.n + s.width if s.whole and self.x_log_x is None else s.n * s.width)
            if varies:
                end -= 1
                target = end
            else:
                target = n_constant
                n_constant += 1
            order[place], order[target] = order[target], order[place]
        self.count_steps(s.n + n_drawn * s.width)
        return n_constant

    cdef inline int count_steps(self, Py_ssize_t steps) except -1 nogil:
        self.steps += steps
        if self.steps > STEPS_A_POLL:
            self.steps = 0
            with gil:
                self.poll()
        return 0

    cdef inline bint gains_enough(self, Py_ssize_t n_left) noexcept nogil:
        # The loss tells, unless rounding could decide: then the gain is formed as scikit-learn forms it.
        cdef Search *s = &self.s
        cdef double weight = s.node.weight, impurity = impurity_of(s, &s.node)
        cdef double scale = s.node.values[1] if s.criterion == SQUARED_ERROR else weight
        cdef double after = s.best.loss + (scale if s.criterion == SQUARED_ERROR else 0)
        cdef Sums left = Sums(s.left, 0, 0), right = Sums(self.right, 0, 0)
        if weight * impurity - after > self.min_impurity_decrease * self.total_weight + 1e-9 * scale:
            return True
        add_up(s, s.items, n_left, &left)
        add_up(s, s.items + n_left, s.n - n_left, &right)
        impurity -= right.weight / weight * impurity_of(s, &right)
        impurity -= left.weight / weight * impurity_of(s, &left)
        return weight / self.total_weight * impurity + DBL_EPSILON >= self.min_impurity_decrease

    def write(self, Py_ssize_t depth, nodes_array, values_array):
        """Fill scikit-learn's arrays of nodes and of values with the tree just grown."""
        cdef Py_ssize_t i, k, n_waiting = 0, stop = self.n_items, ready = self.n_nodes, width = self.s.width
        cdef Py_ssize_t n_values = 1 if self.s.criterion == SQUARED_ERROR else width
        cdef Nodes nodes = nodes_of(nodes_array)
        cdef int8_t leaf_kind = LEAF if "split_kind" in nodes_array.dtype.names else 0
        cdef double *values = <double *>address(values_array)
        # The subtrees that wait for their parent, last the leftmost.
        roots_array, stacked_array = np.empty(depth + 1, np.intp), np.empty((depth + 1) * width)
        cdef Py_ssize_t *roots = <Py_ssize_t *>address(roots_array)
        cdef double *stacked = <double *>address(stacked_array)
        cdef Node *node
        cdef Summary *summary
        cdef Note note, coming
        cdef Sums sums
        with nogil:
            for i in range(self.n_nodes - 1, -1, -1):
                if i < ready:
                    ready = max(i + 1 - NODES_AT_ONCE, 0)
                    ask_for_pages(node_at(nodes, ready), (i + 1 - ready) * nodes.size)
                    ask_for_pages(values + ready * n_values, (i + 1 - ready) * n_values * sizeof(double))
                node, summary, note = node_at(nodes, i), summary_at(nodes, i), self.notes[i]
                memset(node, 0, nodes.size)
                coming = self.notes[max(i - AHEAD, 0)]
                prefetch(value_at(self.columns + max(coming.feature, 0), coming.below))
                prefetch(value_at(self.columns + max(coming.feature, 0), coming.above))
                if note.feature < 0:
                    stop += note.feature
                    if self.counts != NULL:
                        for k in range(max(stop - AHEAD, 0), stop - note.feature - AHEAD):
                            prefetch(self.counts + self.items[k].row)
                    sums.values = stacked + n_waiting * width
                    add_up(&self.s, self.items + stop, -note.feature, &sums)
                    node.left_child = node.right_child = LEAF
                    node.feature, node.threshold = UNDEFINED, UNDEFINED
                    summary.split_kind = leaf_kind
                    summary.n_node_samples = self.rows_in(self.items + stop, -note.feature)
                else:
                    n_waiting -= 2
                    sums.values = stacked + n_waiting * width
                    join(nodes, i, roots[n_waiting], width, &sums)
                    node.feature, node.threshold = note.feature, self.threshold(note)
                summary.weighted_n_node_samples, summary.impurity = sums.weight, impurity_of(&self.s, &sums)
                if note.feature == -1 and n_values > 1:  # Most leaves: one item, so one class.
                    memset(values + i * width, 0, width * sizeof(double))
                    values[i * width + self.items[stop].label] = 1
                else:
                    for k in range(n_values):
                        values[i * n_values + k] = sums.values[k] / sums.weight
                roots[n_waiting] = i
                n_waiting += 1

    cdef inline double threshold(self, Note note) noexcept nogil:
        cdef const Column *column = self.columns + note.feature
        return <double>value_at(column, note.below)[0] / 2 + <double>value_at(column, note.above)[0] / 2


cdef inline void join(Nodes nodes, Py_ssize_t i, Py_ssize_t right, Py_ssize_t width, Sums *sums) noexcept nogil:
    # Make node `i` the parent of the next node and of `right`, whose sums lie side by side at `sums.values`.
    cdef Py_ssize_t k
    cdef double squares = 0
    cdef const Summary *one = summary_at(nodes, i + 1)
    cdef const Summary *other = summary_at(nodes, right)
    node_at(nodes, i).left_child, node_at(nodes, i).right_child = i + 1, right
    summary_at(nodes, i).n_node_samples = one.n_node_samples + other.n_node_samples
    summary_at(nodes, i).missing_go_to_left = one.n_node_samples > other.n_node_samples
    for k in range(width):
        sums.values[k] += sums.values[width + k]
        squares += sums.values[k] * sums.values[k]
    sums.weight, sums.squares = one.weighted_n_node_samples + other.weighted_n_node_samples, squares
