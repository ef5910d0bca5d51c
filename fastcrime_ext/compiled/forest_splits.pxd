# The best cut of one node along one column.
#
# A cut's loss is the negative of what scikit-learn maximises, and is formed by the same operations in the same
# order. So, given equal sums, the two round alike and break ties alike: the first of equal cuts wins. Sums of whole
# numbers are equal in whatever order they are added, which leaves us free to find them in the quickest way:
#
#   few levels for the node's rows    add the rows into a table of sums by level, and sweep that
#   otherwise                         sort the rows by rank, and sweep them

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset

from fastcrime_ext.compiled.forest_nodes cimport from_ordered_bits, ordered_bits
from fastcrime_ext.compiled.forest_sorts cimport TINY, TINY_BITS, TINY_RANKS, radix_sort, tiny_sort

cdef enum:
    GINI
    ENTROPY
    SQUARED_ERROR

cdef enum:
    TABLE_CELLS = 1 << 16  # Half a megabyte, to stay in the second-level cache.

# All the rows of a tree's sample that share their inputs and their label.
cdef struct Item:
    uint32_t row  # The first of them.
    uint32_t label  # The class or, for a regressor, the place in `targets`.
    double weight

# A row's rank is `words[row] >> shift & mask`. Without `words`, the `ordered_bits` of its value serve as one.
cdef struct Column:
    const uint64_t *words
    const char *values  # Floats, `stride` bytes apart: one a row if `by_row`, else one a level.
    Py_ssize_t stride
    uint32_t shift
    uint32_t mask
    uint32_t n_levels
    uint32_t reach  # Levels further apart than this are never within the tolerance.
    bint by_row
    int32_t dummy  # Its number among the tallied dummies, or -1.

# `values` holds a weight for each class or, for a regressor, the weighted sums of the targets and their squares.
cdef struct Sums:
    double *values
    double weight
    double squares  # Of the classes' weights.

cdef struct Cut:
    double loss
    const Column *column
    uint32_t rank  # The highest that goes left.
    uint32_t below  # The places in the column's `values` of the two that the cut parts.
    uint32_t above

cdef struct Search:
    int criterion
    Py_ssize_t width  # Of `Sums.values`.
    bint whole  # Weights are whole numbers, and small enough that their squares add up exactly.
    float tolerance  # Values this close are never parted.
    Py_ssize_t min_samples_leaf
    double min_weight_leaf
    const double *targets
    const double *x_log_x  # For every whole weight up to the sample's, or NULL.
    const uint32_t *counts  # By row: how many rows its item stands for. NULL if no rows are merged.
    # The node
    const Item *items
    Py_ssize_t n
    Sums node
    Cut best
    # Scratch space. `table` is all zeros between searches.
    double *left
    double *table
    uint32_t *rows_upto
    uint64_t *keys
    uint64_t *spare


cdef inline uint32_t rows_of(const Search *s, const Item *item) noexcept nogil:
    return 1 if s.counts == NULL else s.counts[item.row]


cdef inline const float *value_at(const Column *column, uint32_t place) noexcept nogil:
    return <const float *>(column.values + place * column.stride)


cdef inline uint32_t packed_rank(const Column *column, uint32_t row) noexcept nogil:
    return <uint32_t>(column.words[row] >> column.shift) & column.mask


cdef inline uint32_t rank_of(const Column *column, uint32_t row) noexcept nogil:
    return ordered_bits(value_at(column, row)[0]) if column.words == NULL else packed_rank(column, row)


cdef inline uint32_t place_of(const Column *column, uint32_t row) noexcept nogil:
    return row if column.by_row else packed_rank(column, row)


cdef inline bint are_close(float below, float above, float tolerance) noexcept nogil:
    return above <= <float>(below + tolerance)


cdef inline bint places_tie(const Search *s, const Column *column, uint32_t below, uint32_t above) noexcept nogil:
    # For two different values.
    return column.reach and are_close(value_at(column, below)[0], value_at(column, above)[0], s.tolerance)


cdef inline Py_ssize_t spare_copies(Py_ssize_t n, Py_ssize_t n_cells) noexcept nogil:
    # An addition to a cell waits for the one before, so many items take turns at four copies of a small table.
    return 3 if n >= 16 * n_cells and 4 * n_cells <= TABLE_CELLS else 0


cdef inline void fold_copies(double *copies, Py_ssize_t n_copies, Py_ssize_t n_cells, double *cells) noexcept nogil:
    cdef Py_ssize_t _copy, i
    for _copy in range(n_copies):
        for i in range(n_cells):
            cells[i] += copies[i]
            copies[i] = 0
        copies += n_cells


cdef inline void add_up(const Search *s, const Item *items, Py_ssize_t n, Sums *sums) noexcept nogil:
    cdef double weight = 0, total = 0, squares = 0, target
    cdef double *values = sums.values
    cdef Py_ssize_t i, width = s.width
    if s.criterion == SQUARED_ERROR:
        for i in range(n):
            target = s.targets[items[i].label]
            weight += items[i].weight
            total += items[i].weight * target
            squares += items[i].weight * target * target
        values[0], values[1] = total, squares
    elif s.whole and n < width:  # The squares follow each item exactly, which is quicker than a step for each class.
        memset(values, 0, width * sizeof(double))
        for i in range(n):
            total = values[items[i].label]
            values[items[i].label] = total + items[i].weight
            squares += items[i].weight * (2 * total + items[i].weight)
            weight += items[i].weight
    else:
        memset(values, 0, width * sizeof(double))
        if spare_copies(n, width):
            for i in range(n):
                s.table[(i & 3) * width + items[i].label] += items[i].weight
            fold_copies(s.table, 4, width, values)
        else:
            for i in range(n):
                values[items[i].label] += items[i].weight
        for i in range(width):
            weight += values[i]
            squares += values[i] * values[i]
    sums.weight, sums.squares = weight, squares


cdef inline double gini(double squares, double weight) noexcept nogil:
    return 1.0 - squares / (weight * weight)


cdef inline double entropy_term(double part, double weight) noexcept nogil:
    return part / weight * (log(part / weight) / log(2.0)) if part > 0 else 0.0


cdef inline double impurity_of(const Search *s, const Sums *sums) noexcept nogil:
    cdef double entropy = 0, mean
    cdef Py_ssize_t i
    if s.criterion == GINI:
        return gini(sums.squares, sums.weight)
    if s.criterion == SQUARED_ERROR:
        mean = sums.values[0] / sums.weight
        return sums.values[1] / sums.weight - mean * mean
    for i in range(s.width):
        entropy -= entropy_term(sums.values[i], sums.weight)
    return entropy


cdef inline double squared_error_loss(double total, double weight, double rest, double other) noexcept nogil:
    return -(total * total / weight + rest * rest / other)


cdef inline double entropy_loss(const Search *s, double weight, double other, double least) noexcept nogil:
    # Infinity stands for any loss that the table of x log x shows to be well above `least`.
    cdef double left = 0, right = 0
    cdef Py_ssize_t i
    if s.x_log_x != NULL:
        for i in range(s.width):
            left += s.x_log_x[<Py_ssize_t>s.left[i]] + s.x_log_x[<Py_ssize_t>(s.node.values[i] - s.left[i])]
        if s.x_log_x[<Py_ssize_t>weight] + s.x_log_x[<Py_ssize_t>other] - left > least + 1e-9 * s.node.weight:
            return INFINITY
        left = 0
    for i in range(s.width):
        left -= entropy_term(s.left[i], weight)
        right -= entropy_term(s.node.values[i] - s.left[i], other)
    return other * right + weight * left


cdef inline double loss_of(const Search *s, double weight, double least) noexcept nogil:
    # Of the cut that has `s.left` and `weight` on its left. Costs a step for each class.
    cdef double other = s.node.weight - weight, left = 0, right = 0, rest
    cdef Py_ssize_t i
    if other <= 0:  # Lost in rounding.
        return INFINITY
    if s.criterion == SQUARED_ERROR:
        return squared_error_loss(s.left[0], weight, s.node.values[0] - s.left[0], other)
    if s.criterion == ENTROPY:
        return entropy_loss(s, weight, other, least)
    for i in range(s.width):
        rest = s.node.values[i] - s.left[i]
        left += s.left[i] * s.left[i]
        right += rest * rest
    return other * gini(right, other) + weight * gini(left, weight)


cdef inline bint suits_table(const Search *s, const Column *column, Py_ssize_t n_levels) noexcept nogil:
    # A level of the table costs about as much to sweep as `width + 6` sixths of a row to sort and sweep; measured.
    return n_levels * (s.width + 6) <= 6 * s.n and n_levels * s.width <= TABLE_CELLS and not column.by_row


cdef inline void fill_table(const Search *s, Column column, uint32_t low, Py_ssize_t n_levels) noexcept nogil:
    # A level has a cell for each class or, for a regressor, the weighted sum and the weight.
    cdef const Item *item
    cdef double *cells
    cdef double weight, total
    cdef Py_ssize_t i, width = s.width, n_cells = n_levels * width, spare = spare_copies(s.n, n_cells)
    if s.criterion == SQUARED_ERROR:
        for i in range(s.n):
            item = s.items + i
            cells = s.table + (i & spare) * n_cells + 2 * <Py_ssize_t>(packed_rank(&column, item.row) - low)
            total, weight = cells[0] + item.weight * s.targets[item.label], cells[1] + item.weight
            cells[0], cells[1] = total, weight
    else:
        for i in range(s.n):
            item = s.items + i
            s.table[(i & spare) * n_cells + (packed_rank(&column, item.row) - low) * width + item.label] += item.weight
    fold_copies(s.table + n_cells, spare, n_cells, s.table)


cdef inline void count_rows(Search *s, Column column, uint32_t low, Py_ssize_t n_levels) noexcept nogil:
    cdef Py_ssize_t i
    memset(s.rows_upto, 0, n_levels * sizeof(uint32_t))
    for i in range(s.n):
        s.rows_upto[packed_rank(&column, s.items[i].row) - low] += rows_of(s, s.items + i)
    for i in range(1, n_levels):
        s.rows_upto[i] += s.rows_upto[i - 1]


cdef inline bint search_table(Search *s, const Column *column, uint32_t low, Py_ssize_t n_levels) noexcept nogil:
    cdef Py_ssize_t level, i, width = s.width, first = -1, last = -1
    cdef double weight = 0, added, loss
    cdef double *cells
    cdef bint counted = False, allowed
    fill_table(s, column[0], low, n_levels)
    memset(s.left, 0, width * sizeof(double))
    for level in range(n_levels):
        cells = s.table + level * width
        added = cells[width - 1]
        if s.criterion != SQUARED_ERROR:
            for i in range(width - 1):
                added += cells[i]
        if added == 0:
            continue
        if last < 0:
            first = level
        else:
            loss = loss_of(s, weight, s.best.loss)
            if loss < s.best.loss:
                allowed = min(weight, s.node.weight - weight) >= s.min_weight_leaf
                if s.min_samples_leaf > 1:
                    if not counted:
                        count_rows(s, column[0], low, n_levels)
                        counted = True
                    allowed &= s.rows_upto[last] >= s.min_samples_leaf
                    allowed &= s.rows_upto[n_levels - 1] - s.rows_upto[last] >= s.min_samples_leaf
                if allowed and not places_tie(s, column, low + last, low + level):
                    s.best = Cut(loss, column, low + last, low + last, low + level)
        for i in range(width):
            s.left[i] += cells[i]
        weight += added
        last = level
    memset(s.table + first * width, 0, (last + 1 - first) * width * sizeof(double))
    return first < last and not places_tie(s, column, low + first, low + last)


cdef inline const Item *item_at(const Search *s, const uint64_t *keys, Py_ssize_t i) noexcept nogil:
    return s.items + <uint32_t>keys[i]


cdef inline bint is_gap(const uint64_t *keys, Py_ssize_t i) noexcept nogil:
    # Whether a cut may follow the i-th key.
    return (keys[i] ^ keys[i + 1]) >> 32 != 0


cdef inline bint keys_tie(
    const Search *s, const Column *column, const uint64_t *keys, Py_ssize_t i, Py_ssize_t j
) noexcept nogil:
    # Whether two keys differ in rank, but not by more than the tolerance in value.
    cdef uint32_t below = keys[i] >> 32, above = keys[j] >> 32
    if column.words == NULL:
        return below != above and are_close(from_ordered_bits(below), from_ordered_bits(above), s.tolerance)
    return above - below - 1 < column.reach and places_tie(
        s, column, place_of(column, item_at(s, keys, i).row), place_of(column, item_at(s, keys, j).row)
    )


cdef inline void close_small_gaps(const Search *s, const Column *column, uint64_t *keys) noexcept nogil:
    # Number the keys anew, so that neighbours within the tolerance share a number.
    cdef uint64_t number = 0, step
    cdef Py_ssize_t i
    for i in range(s.n - 1):
        step = is_gap(keys, i) & (not keys_tie(s, column, keys, i, i + 1))
        keys[i] = number << 32 | <uint32_t>keys[i]
        number += step
    keys[s.n - 1] = number << 32 | <uint32_t>keys[s.n - 1]


cdef inline void close_end_gaps(const Search *s, uint64_t *keys, Py_ssize_t end, Py_ssize_t step) noexcept nogil:
    # Give one rank to the keys that the smallest leaf at this end would hold.
    cdef Py_ssize_t taken = 0, rows = 0, i
    cdef double weight = 0
    cdef uint64_t rank = 0
    while taken < s.n and (rows < s.min_samples_leaf or weight < s.min_weight_leaf):
        i = end + taken * step
        rows += rows_of(s, item_at(s, keys, i))
        weight += item_at(s, keys, i).weight
        rank = keys[i] >> 32
        taken += 1
    for i in range(taken):
        keys[end + i * step] = rank << 32 | <uint32_t>keys[end + i * step]


# Each sweep lowers `s.best.loss` if it can, and returns the key that the cut then follows, or else -1.

cdef inline Py_ssize_t sweep_any(Search *s, const uint64_t *keys) noexcept nogil:
    cdef Py_ssize_t i, found = -1
    cdef const Item *item
    cdef double weight = 0, loss
    memset(s.left, 0, s.width * sizeof(double))
    for i in range(s.n - 1):
        item = item_at(s, keys, i)
        weight += item.weight
        if s.criterion == SQUARED_ERROR:
            s.left[0] += item.weight * s.targets[item.label]
        else:
            s.left[item.label] += item.weight
        if is_gap(keys, i):
            loss = loss_of(s, weight, s.best.loss)
            if loss < s.best.loss:
                s.best.loss, found = loss, i
    return found


cdef inline double unless_tied(double loss, const uint64_t *keys, Py_ssize_t i) noexcept nogil:
    # No cut is chosen where the loss is this large. A product, as a branch would often be mispredicted.
    return loss + 1e300 * (1 - is_gap(keys, i))


cdef inline Py_ssize_t sweep_gini(Search *s, const uint64_t *keys) noexcept nogil:
    # For whole weights: both sides' sums of squares follow each row exactly, whatever the number of classes.
    # A long sweep seldom finds a better cut, so it divides only where products show that it may have.
    cdef Py_ssize_t i, found = -1, n = s.n
    cdef const Item *item
    cdef double *classes = s.left
    cdef const double *totals = s.node.values
    cdef double weight = 0, other = s.node.weight, left = 0, right = s.node.squares
    cdef double least = s.best.loss, ceiling = s.node.weight * (1 - 1e-12), added, both, loss
    memset(classes, 0, s.width * sizeof(double))
    for i in range(n - 1):
        item = item_at(s, keys, i)
        added = item.weight
        both = classes[item.label]
        classes[item.label] = both + added
        both += both + added
        left += added * both
        right -= added * (2 * totals[item.label] - both)
        weight += added
        other -= added
        if n > TINY and left * other + right * weight < (ceiling - least) * (weight * other):
            continue
        loss = unless_tied(other * gini(right, other) + weight * gini(left, weight), keys, i)
        found += (i - found) * (loss < least)
        least = min(least, loss)
    s.best.loss = least
    return found


cdef inline Py_ssize_t sweep_squared_error(Search *s, const uint64_t *keys) noexcept nogil:
    # For whole weights, with which neither side's weight can be lost in rounding.
    cdef Py_ssize_t i, found = -1
    cdef const Item *item
    cdef double weight = 0, total = 0, least = s.best.loss, loss
    for i in range(s.n - 1):
        item = item_at(s, keys, i)
        weight += item.weight
        total += item.weight * s.targets[item.label]
        loss = squared_error_loss(total, weight, s.node.values[0] - total, s.node.weight - weight)
        loss = unless_tied(loss, keys, i)
        found += (i - found) * (loss < least)
        least = min(least, loss)
    s.best.loss = least
    return found


cdef inline bint search_sorted(Search *s, const Column *column, uint64_t *keys) noexcept nogil:
    cdef Py_ssize_t found
    cdef uint32_t row, next_row
    if column.reach:
        if keys_tie(s, column, keys, 0, s.n - 1):
            return False
        close_small_gaps(s, column, keys)
    if s.min_samples_leaf > 1 or s.min_weight_leaf > 0:
        close_end_gaps(s, keys, 0, 1)
        close_end_gaps(s, keys, s.n - 1, -1)
    if not s.whole or s.criterion == ENTROPY:
        found = sweep_any(s, keys)
    elif s.criterion == GINI:
        found = sweep_gini(s, keys)
    else:
        found = sweep_squared_error(s, keys)
    if found >= 0:
        row, next_row = item_at(s, keys, found).row, item_at(s, keys, found + 1).row
        s.best = Cut(s.best.loss, column, rank_of(column, row), place_of(column, row), place_of(column, next_row))
    return True


cdef inline bint search_column(Search *s, const Column *column, int32_t *short_keys) noexcept nogil:
    # Improve `s.best` if the column can, and tell whether it varies in the node. `short_keys` has room for TINY.
    cdef Column copy = column[0]  # Which stores into the keys cannot change, so it stays in registers.
    cdef const Item *items = s.items
    cdef uint64_t *keys = s.keys
    cdef uint32_t rank, low = 0xFFFFFFFFu, high = 0
    cdef Py_ssize_t i, n = s.n
    if n == 2 and s.best.column != NULL and not column.reach:  # Two items part in one way only.
        return rank_of(column, items[0].row) != rank_of(column, items[1].row)
    if n > 16 and suits_table(s, column, column.n_levels):
        return search_table(s, column, 0, column.n_levels)
    if n <= TINY and column.n_levels <= TINY_RANKS:
        for i in range(n):
            rank = packed_rank(&copy, items[i].row)
            short_keys[i] = <int32_t>(rank << TINY_BITS | i)
            low &= rank
            high |= rank
        if low == high:
            return False
        tiny_sort(short_keys, n, keys)
    else:
        for i in range(n):
            rank = rank_of(&copy, items[i].row)
            keys[i] = <uint64_t>rank << 32 | <uint64_t>i
            low, high = min(low, rank), max(high, rank)
        if low == high:
            return False
        if suits_table(s, column, <Py_ssize_t>(high - low) + 1):
            return search_table(s, column, low, high - low + 1)
        keys = radix_sort(keys, s.spare, n, low, high)
    return search_sorted(s, column, keys)
