# build: avx2
"""Naive Bayes counts and likelihoods.

Each loop that reads the user's array also checks it, so that the array crosses the memory bus once.
Tables of log probabilities have the classes last, padded to a multiple of BLOCK: a feature then
adds to the scores of eight classes with two vector instructions.
"""

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_abs, lanes_add, lanes_all, lanes_at_most, lanes_load, lanes_mul, lanes_store, lowest_bit,
    prefetch,
)

ctypedef fused number:
    uint8_t
    int32_t
    int64_t
    float
    double

ctypedef fused tally:
    int64_t
    double

cdef enum:
    BLOCK = 8  # Classes scored at once: two AVX2 registers.
    ROWS = 4  # Rows of codes scored together, which share what is read about each feature.
    COUNT_ROWS = 8  # The same for counting, which needs fewer registers.
    AHEAD = 64  # How many rows early codes are fetched; a convention.
    MASK = 64  # Features tested for 0 at once: the bits of a word.

cdef struct Layout:  # Of a table of codes. Its steps are in bytes.
    Py_ssize_t n_features, row_step, feature_step
    const int64_t* offsets
    const int64_t* sizes


cdef inline number value_at(const number* codes, Py_ssize_t step) noexcept nogil:
    return (<const number*>(<const char*>codes + step))[0]


cdef inline bint is_code(number value, int64_t size) noexcept nogil:
    if number is float or number is double:
        return -1 < value < <double>size
    else:
        return <uint64_t><int64_t>value < <uint64_t>size


cdef inline void store_with_prior(Lanes low, Lanes high, const double* prior, double* scores) noexcept nogil:
    lanes_store(scores, lanes_add(low, lanes_load(prior)))
    lanes_store(scores + 4, lanes_add(high, lanes_load(prior + 4)))


cdef inline Py_ssize_t list_present(const double* amounts, Py_ssize_t size, int64_t* present) noexcept nogil:
    """List the places of the amounts other than 0, through bit masks: a branch on each would mispredict."""
    cdef Py_ssize_t first = 0, n_present = 0, i
    cdef uint64_t zeros, others
    while first < size:
        zeros = 0
        for i in range(0, MASK, 4):
            zeros |= lanes_at_most(lanes_abs(lanes_load(amounts + first + i)), lanes_all(0)) << i
        others = ~zeros
        while others:
            present[n_present] = first + lowest_bit(others)
            n_present += 1
            others &= others - 1
        first += MASK
    return n_present


cdef inline bint count_rows(const number* codes, Layout layout, Py_ssize_t n_rows, const uint32_t* labels,
                            const double* weights, tally* counts, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t feature, i, step, offset, size
    cdef number value
    cdef tally* own[COUNT_ROWS]
    for i in range(n_rows):
        own[i] = counts + labels[i] * width
    for feature in range(layout.n_features):
        step, offset, size = feature * layout.feature_step, layout.offsets[feature], layout.sizes[feature]
        prefetch(<const char*>codes + step + AHEAD * layout.row_step)
        for i in range(n_rows):
            value = value_at(codes, step + i * layout.row_step)
            if not is_code(value, size):
                return False
            if tally is double:
                own[i][offset + <int64_t>value] += weights[i]
            else:
                own[i][offset + <int64_t>value] += 1
    return True


def count_categories(const number[:, :] X, const uint32_t[::1] labels, const double[::1] weights,
                     const int64_t[::1] offsets, const int64_t[::1] sizes, Py_ssize_t start,
                     Py_ssize_t stop, tally[:, ::1] counts):
    """Add each row to ``counts[labels[row - start], offset + code]`` for each feature.

    A row adds 1 to integer `counts`, which is quicker, and its weight to doubles. Returns False, part done,
    at a code outside its feature's size. O(rows * features).
    """
    cdef Layout layout = Layout(X.shape[1], X.strides[0], X.strides[1], &offsets[0], &sizes[0])
    cdef Py_ssize_t row = start, width = counts.shape[1]
    cdef const double* weight = NULL
    cdef bint usable = True
    with nogil:
        while usable and row < stop:
            if tally is double:
                weight = &weights[row]
            if row + COUNT_ROWS <= stop:
                usable = count_rows(&X[row, 0], layout, COUNT_ROWS, &labels[row - start], weight, &counts[0, 0], width)
                row += COUNT_ROWS
            else:
                usable = count_rows(&X[row, 0], layout, 1, &labels[row - start], weight, &counts[0, 0], width)
                row += 1
    return usable


def sum_features(const number[:, :] X, const uint32_t[::1] labels, const double[::1] weights,
                 Py_ssize_t start, Py_ssize_t stop, double[:, ::1] sums):
    """Add each row, times its weight, to ``sums[labels[row - start]]``, and the weight to the last column.

    Empty `weights` mean 1. Returns False if a value is negative; NaN and infinity show in `sums`.
    O(rows * features).
    """
    cdef Py_ssize_t row, feature, n_features = X.shape[1]
    cdef bint weighted = weights.shape[0] > 0
    cdef bint by_row = X.strides[1] == sizeof(number)
    cdef int64_t negatives = 0
    cdef double weight
    cdef double* own
    cdef const number* values
    with nogil:
        for row in range(start, stop):
            weight = weights[row] if weighted else 1.0
            own = &sums[labels[row - start], 0]
            own[n_features] += weight
            if by_row:
                values = &X[row, 0]
                for feature in range(n_features):
                    negatives += <double>values[feature] < 0
                    own[feature] += weight * values[feature]
        if not by_row:  # Each sum still takes its rows in order, and so rounds the same.
            for feature in range(n_features):
                for row in range(start, stop):
                    negatives += <double>X[row, feature] < 0
                    weight = weights[row] if weighted else 1.0
                    sums[labels[row - start], feature] += weight * X[row, feature]
    return negatives == 0


cdef inline bint score_rows(const number* codes, Layout layout, Py_ssize_t n_rows, const double* logs,
                            const double* prior, double* scores, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t feature, i, step
    cdef Lanes low[ROWS]
    cdef Lanes high[ROWS]
    cdef const double* first
    cdef const double* term
    cdef number value
    cdef bint all_known = True
    for i in range(n_rows):
        low[i] = high[i] = lanes_all(0)
    for feature in range(layout.n_features):
        step, first = feature * layout.feature_step, logs + BLOCK * layout.offsets[feature]
        prefetch(<const char*>codes + step + AHEAD * layout.row_step)
        for i in range(n_rows):
            value = value_at(codes, step + i * layout.row_step)
            if is_code(value, layout.sizes[feature]):
                term = first + BLOCK * <int64_t>value
                low[i], high[i] = lanes_add(low[i], lanes_load(term)), lanes_add(high[i], lanes_load(term + 4))
            else:
                all_known = False
    for i in range(n_rows):
        store_with_prior(low[i], high[i], prior, scores + i * width)
    return all_known


def score_categories(const number[:, :] X, const double[:, :, ::1] table, const double[::1] prior,
                     const int64_t[::1] offsets, const int64_t[::1] sizes, Py_ssize_t start,
                     Py_ssize_t stop, double[:, ::1] scores):
    """Write each row's joint log likelihoods to ``scores[row - start]``.

    `table` is (class block, offset + code, BLOCK). A code outside its feature's size adds nothing,
    and makes the result False. O(rows * features * classes).
    """
    cdef Layout layout = Layout(X.shape[1], X.strides[0], X.strides[1], &offsets[0], &sizes[0])
    cdef Py_ssize_t block, row
    cdef bint all_known = True
    with nogil:
        for block in range(table.shape[0]):
            row = start
            while row + ROWS <= stop:
                all_known &= score_rows(&X[row, 0], layout, ROWS, &table[block, 0, 0], &prior[BLOCK * block],
                                        &scores[row - start, BLOCK * block], scores.shape[1])
                row += ROWS
            while row < stop:
                all_known &= score_rows(&X[row, 0], layout, 1, &table[block, 0, 0], &prior[BLOCK * block],
                                        &scores[row - start, BLOCK * block], scores.shape[1])
                row += 1
    return all_known


def score_amounts(const number[:, :] X, const double[:, :, ::1] table, const double[::1] prior,
                  Py_ssize_t start, Py_ssize_t stop, double[::1] amounts, int64_t[::1] present,
                  double[:, ::1] scores):
    """Write each row's joint log likelihoods to ``scores[row - start]``.

    `table` is (class block, feature, BLOCK). `amounts` and `present` are scratch: zeros, as many as the
    features rounded up to a multiple of MASK. Returns False if a value is not finite.
    O(rows * (features + values other than 0 * classes)).
    """
    cdef Py_ssize_t block, row, feature, i, n_present, n_features = X.shape[1]
    cdef Lanes low, high, amount
    cdef const number* values
    cdef const double* term
    cdef bint finite = True
    with nogil:
        for row in range(start, stop):
            if X.strides[1] == sizeof(number):
                values = &X[row, 0]
                for feature in range(n_features):
                    amounts[feature] = <double>values[feature]
            else:
                for feature in range(n_features):
                    amounts[feature] = <double>X[row, feature]
            n_present = list_present(&amounts[0], n_features, &present[0])
            for block in range(table.shape[0]):
                low = high = lanes_all(0)
                for i in range(n_present):
                    if not -INFINITY < amounts[present[i]] < INFINITY:
                        finite = False
                    amount, term = lanes_all(amounts[present[i]]), &table[block, present[i], 0]
                    low = lanes_add(low, lanes_mul(amount, lanes_load(term)))
                    high = lanes_add(high, lanes_mul(amount, lanes_load(term + 4)))
                store_with_prior(low, high, &prior[BLOCK * block], &scores[row - start, BLOCK * block])
    return finite


def best_class(const double[:, ::1] scores, Py_ssize_t n_classes, int64_t[::1] best):
    """Write the first class with the highest score, for as many rows as `best` has."""
    cdef Py_ssize_t row, k
    cdef int64_t leader
    cdef double top, score
    with nogil:
        for row in range(best.shape[0]):
            top, leader = scores[row, 0], 0
            for k in range(1, n_classes):
                score = scores[row, k]
                leader += (k - leader) * (score > top)
                top = score if score > top else top
            best[row] = leader


def subtract_top(const double[:, ::1] scores, double[:, ::1] gaps):
    """Write each score less the highest of its row, for the rows and classes that `gaps` has."""
    cdef Py_ssize_t row, k, n_classes = gaps.shape[1]
    cdef double top
    with nogil:
        for row in range(gaps.shape[0]):
            top = scores[row, 0]
            for k in range(1, n_classes):
                top = max(top, scores[row, k])
            for k in range(n_classes):
                gaps[row, k] = scores[row, k] - top


def normalise(const double[:, ::1] odds, bint as_log, double[:, ::1] shares):
    """Divide each row of `shares` by the sum of its `odds`, or subtract that sum's logarithm."""
    cdef Py_ssize_t row, k, n_classes = shares.shape[1]
    cdef double total
    with nogil:
        for row in range(shares.shape[0]):
            total = 0
            for k in range(n_classes):
                total += odds[row, k]
            if as_log:
                total = log(total)
                for k in range(n_classes):
                    shares[row, k] -= total
            else:
                for k in range(n_classes):
                    shares[row, k] /= total
