# The cuts of a node along dummies: columns of two levels, of which the upper is rare.
#
# On such columns a tree sheds a few rows at a time, and would read the rest again for each column of each node.
# Instead, one table holds every dummy's sums over the rows that have it set, and follows the builder from node to
# node by taking rows out and putting them in. That is exact only for whole numbers.

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memset

from fastcrime_ext.compiled.forest_splits cimport SQUARED_ERROR, Column, Cut, Item, Search, loss_of, rows_of

cdef struct Tally:
    Py_ssize_t n_dummies
    const int64_t *starts  # Of each row's part of `dummies`.
    const int32_t *dummies  # Those that each row has set.
    double *cells  # For each dummy, as for a level of a table.
    uint32_t *rows  # For each dummy, how many rows have it set.
    uint32_t n_rows
    const Item *first  # The items that are in the table, up to `end`.
    const Item *end


cdef inline void clear(Tally *tally, const Search *s, const Item *at) noexcept nogil:
    memset(tally.cells, 0, tally.n_dummies * s.width * sizeof(double))
    memset(tally.rows, 0, tally.n_dummies * sizeof(uint32_t))
    tally.n_rows = 0
    tally.first = tally.end = at


cdef inline void enter(Tally *tally, const Search *s, const Item *item, const Item *end, int sign) noexcept nogil:
    # Put the items up to `end` into the table or, with a `sign` of -1, take them out.
    cdef Py_ssize_t i, dummy, width = s.width
    cdef double weight
    cdef uint32_t rows
    while item < end:
        weight, rows = sign * item.weight, sign * rows_of(s, item)
        tally.n_rows += rows
        for i in range(tally.starts[item.row], tally.starts[item.row + 1]):
            dummy = tally.dummies[i]
            tally.rows[dummy] += rows
            if s.criterion == SQUARED_ERROR:
                tally.cells[2 * dummy] += weight * s.targets[item.label]
                tally.cells[2 * dummy + 1] += weight
            else:
                tally.cells[dummy * width + item.label] += weight
        item += 1


cdef inline void move_to_node(Tally *tally, const Search *s) noexcept nogil:
    cdef const Item *end = s.items + s.n
    cdef Py_ssize_t held = tally.end - tally.first
    if tally.first <= s.items and end <= tally.end and held <= 2 * s.n:
        enter(tally, s, tally.first, s.items, -1)
        enter(tally, s, end, tally.end, -1)
    else:
        if 64 * held < tally.n_dummies * s.width:  # Taking a row out costs as much as clearing some 64 cells.
            enter(tally, s, tally.first, tally.end, -1)
        else:
            clear(tally, s, s.items)
        enter(tally, s, s.items, end, 1)
    tally.first, tally.end = s.items, end


cdef inline bint search_dummy(const Tally *tally, Search *s, const Column *column) noexcept nogil:
    # As `search_column`, once the table is at the node.
    cdef Py_ssize_t i, rows = tally.rows[column.dummy]
    cdef const double *cells = tally.cells + column.dummy * s.width
    cdef double right = 0, left, loss
    if rows == 0 or rows == tally.n_rows:
        return False
    if min(rows, tally.n_rows - rows) < s.min_samples_leaf:
        return True
    for i in range(s.width):
        s.left[i] = s.node.values[i] - cells[i]
        right += cells[i]
    if s.criterion == SQUARED_ERROR:
        right = cells[1]
    left = s.node.weight - right
    loss = loss_of(s, left, s.best.loss)
    if loss < s.best.loss and min(left, right) >= s.min_weight_leaf:
        s.best = Cut(loss, column, 0, 0, 1)
    return True
