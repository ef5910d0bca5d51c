# build: avx2
"""Count the pairs of events that are close in space and time, under many orders of the dates at once.

Shuffling the dates does not move the events, so each near pair is found once, and kept only in a short queue. An
event's dates under 16 shuffles lie side by side in 16 bits each, and one vector instruction compares them all.
"""

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from fastcrime_ext.compiled.disjoint cimport find_root

cdef extern from "lags.h" nogil:
    void count_later(const int32_t* pairs, size_t n_pairs, const int16_t* dates, const int16_t* lags, int16_t* later)

cdef enum:
    SIDE_BY_SIDE = 16  # The 16-bit lanes of an AVX2 register.
    LAGS_AT_ONCE = 4  # The default table has four.
    QUEUED = 1024  # Pairs counted at once: their dates stay in the first-level cache.


cdef struct Queue:
    int32_t pairs[QUEUED][2]
    double squared[QUEUED]


cdef int _compare(const void* first, const void* second) noexcept nogil:
    cdef const double* a = <const double*>first
    cdef const double* b = <const double*>second
    cdef Py_ssize_t at = 0 if a[0] != b[0] else 1 if a[1] != b[1] else 2
    return (a[at] > b[at]) - (a[at] < b[at])


def arrange(const int64_t[::1] squares, int64_t width, double[:, ::1] events, int64_t[:, ::1] spans):
    """Sort the `events` (x, y, day) of each square, and give each the later events of that and the next four.

    `squares` rises, and numbers rows of `width` squares, the last of them empty. O(events * log(events)).
    """
    cdef Py_ssize_t n = squares.shape[0], first = 0, last, event, east = 0, north_west = 0, north_east = 0
    with nogil:
        while first < n:
            last = first + 1
            while last < n and squares[last] == squares[first]:
                last += 1
            qsort(&events[first, 0], last - first, 3 * sizeof(double), _compare)
            while east < n and squares[east] <= squares[first] + 1:
                east += 1
            while north_west < n and squares[north_west] < squares[first] + width - 1:
                north_west += 1
            while north_east < n and squares[north_east] <= squares[first] + width + 1:
                north_east += 1
            for event in range(first, last):
                spans[event, 0], spans[event, 1] = event + 1, east
                spans[event, 2], spans[event, 3] = north_west, north_east
            first = last


def shuffle(const int16_t[::1] days, const uint64_t[::1] seeds, int16_t[:, ::1] dates):
    """Fill a column of `dates` (events, 16) for each seed: Fisher and Yates's method, on SplitMix64."""
    cdef Py_ssize_t order, last, other
    cdef uint64_t state = 0, bits
    cdef double scale
    with nogil:
        for order in range(seeds.shape[0]):
            dates[0, order] = days[0]
        for last in range(1, days.shape[0]):
            state += 0x9E3779B97F4A7C15ULL
            scale = 2.0**-52 * (last + 1)
            for order in range(seeds.shape[0]):
                bits = seeds[order] + state
                bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
                bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
                other = <Py_ssize_t>(<int64_t>((bits ^ (bits >> 31)) >> 12) * scale)
                dates[last, order] = dates[other, order]
                dates[other, order] = days[last]


cdef void _tally(
    Queue* queue,
    Py_ssize_t size,
    const double[::1] squared_metres,
    const int16_t[:, :, ::1] dates,
    const int16_t[:, ::1] lags,
    int64_t[::1] near,
    int64_t[:, :, ::1] close,
) noexcept nogil:
    """Count the first `size` pairs of the queue: take out those of the farthest band, then of the next, and so on."""
    cdef int32_t pairs[QUEUED][2]
    cdef int16_t later[LAGS_AT_ONCE][SIDE_BY_SIDE]
    cdef Py_ssize_t band, at, taken, block, group, lag, order
    cdef double inner, squared
    cdef int64_t* sums
    for band in range(squared_metres.shape[0] - 1, -1, -1):
        inner, taken = squared_metres[band - 1] if band else -1.0, 0
        for at in range(size):
            squared = queue.squared[at]
            memcpy(pairs[taken], queue.pairs[at], sizeof(pairs[0]))
            memcpy(queue.pairs[at - taken], pairs[taken], sizeof(pairs[0]))
            queue.squared[at - taken] = squared
            taken += squared > inner
        size -= taken
        near[band] += taken
        for block in range(dates.shape[0] if taken else 0):
            for group in range(lags.shape[0]):
                count_later(pairs[0], taken, &dates[block, 0, 0], &lags[group, 0], later[0])
                for lag in range(LAGS_AT_ONCE):
                    sums = &close[band, group * LAGS_AT_ONCE + lag, block * SIDE_BY_SIDE]
                    for order in range(SIDE_BY_SIDE):
                        sums[order] += taken - later[lag][order]


def count_pairs(
    const double[:, ::1] events,
    const int64_t[:, ::1] spans,
    const double[::1] squared_metres,
    const int16_t[:, :, ::1] dates,
    const int16_t[:, ::1] lags,
    Py_ssize_t start,
    Py_ssize_t stop,
    int64_t[::1] near,
    int64_t[:, :, ::1] close,
):
    """Add the pairs whose first event is in [start, stop).

    Each row of `spans` is two ranges of events, which hold all the later events within the last band. `dates` is
    (blocks, events, 16), never negative, and `lags` has rows of four. ``near[b]`` counts the pairs in distance band
    b, and ``close[b, t, order]`` those of them at most ``lags.flat[t]`` days apart.
    Cost: the events in the spans, plus the near pairs times the lags and the orders.
    """
    cdef Py_ssize_t event, other, side, size = 0
    cdef double x, y, squared, reach = squared_metres[squared_metres.shape[0] - 1]
    cdef Queue queue
    with nogil:
        for event in range(start, stop):
            for side in range(2):
                for other in range(spans[event, 2 * side], spans[event, 2 * side + 1]):
                    x, y = events[other, 0] - events[event, 0], events[other, 1] - events[event, 1]
                    squared = x * x + y * y
                    queue.pairs[size][0], queue.pairs[size][1] = <int32_t>event, <int32_t>other
                    queue.squared[size] = squared
                    size += squared <= reach  # Without a branch: which events are near cannot be predicted.
                    if size == QUEUED:
                        _tally(&queue, size, squared_metres, dates, lags, near, close)
                        size = 0
        _tally(&queue, size, squared_metres, dates, lags, near, close)


def link_pairs(
    const double[:, ::1] events,
    const int64_t[:, ::1] spans,
    double squared_metres,
    const int16_t[:, ::1] dates,
    int16_t lag,
    Py_ssize_t start,
    Py_ssize_t stop,
    int64_t[::1] parent,
    uint8_t[::1] roles,
):
    """Join the pairs within that distance and `lag` days whose first event is in [start, stop), under 16 orders.

    `parent` and `roles` have an item for each of `dates` (events, 16). A chain's root is its first item. A role
    gains 1 for a link to a later day, and 2 for one to an earlier. Cost: the events in the spans, plus the links.
    """
    cdef Py_ssize_t event, other, side, order, found, at
    cdef Py_ssize_t linked[SIDE_BY_SIDE]
    cdef int64_t first, second
    cdef int16_t a, b
    cdef double x, y
    with nogil:
        for event in range(start, stop):
            for side in range(2):
                for other in range(spans[event, 2 * side], spans[event, 2 * side + 1]):
                    x, y = events[other, 0] - events[event, 0], events[other, 1] - events[event, 1]
                    if x * x + y * y > squared_metres:
                        continue
                    found = 0
                    for order in range(SIDE_BY_SIDE):
                        linked[found] = order
                        found += <size_t>(dates[event, order] - dates[other, order] + lag) <= <size_t>(2 * lag)
                    for at in range(found):
                        a, b = dates[event, linked[at]], dates[other, linked[at]]
                        first, second = event * SIDE_BY_SIDE + linked[at], other * SIDE_BY_SIDE + linked[at]
                        roles[first] |= (b > a) + 2 * (b < a)
                        roles[second] |= (a > b) + 2 * (a < b)
                        first, second = find_root(parent, first), find_root(parent, second)
                        parent[max(first, second)] = min(first, second)


def size_chains(const int16_t[:, ::1] dates, int16_t active_from, int64_t[::1] parent, int64_t[::1] sizes):
    """Point each item at its root. The root of a chain with a date from `active_from` on gets its size in `sizes`.

    `sizes` is zeroed, and the other chains' roots get their sizes negated. O(items).
    """
    cdef Py_ssize_t item, root
    cdef int64_t size
    with nogil:
        for item in range(parent.shape[0]):
            root = parent[parent[item]]
            parent[item] = root
            size = sizes[root]
            if size > 0 or dates[item // SIDE_BY_SIDE, item % SIDE_BY_SIDE] >= active_from:
                sizes[root] = max(size, -size) + 1
            else:
                sizes[root] = size - 1
