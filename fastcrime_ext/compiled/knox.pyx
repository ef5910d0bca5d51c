# build: avx2
"""Count the pairs of events that are close in space and time, under many orders of the dates at once.

Shuffling the dates does not move the events, so each near pair is found once and is never stored. An event's
dates under all the shuffles lie side by side in 16 bits, and one vector instruction compares 16 of them.
"""

from libc.math cimport sqrt
from libc.stdint cimport int16_t, int64_t, uint16_t, uint64_t

cdef enum:
    MAX_ORDERS = 128
    FULL = 65535


def shuffle(const uint64_t[::1] seeds, Py_ssize_t start, Py_ssize_t stop, int16_t[:, ::1] orders):
    """Shuffle each row of `orders` in place: Fisher and Yates's method, on SplitMix64 from the row's seed."""
    cdef Py_ssize_t order, last, other
    cdef uint64_t state, bits
    with nogil:
        for order in range(start, stop):
            state = seeds[order]
            for last in range(1, orders.shape[1]):
                state += 0x9E3779B97F4A7C15ULL
                bits = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9ULL
                bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
                other = <Py_ssize_t>(<int64_t>((bits ^ (bits >> 31)) >> 12) * 2.0**-52 * (last + 1))
                orders[order, last], orders[order, other] = orders[order, other], orders[order, last]


cdef inline void _tally(
    const int16_t* first,
    const int16_t* second,
    Py_ssize_t orders,
    const int16_t* lags,
    Py_ssize_t n_lags,
    uint16_t* pending,
) noexcept nogil:
    cdef int16_t apart[MAX_ORDERS]
    cdef Py_ssize_t order, band
    cdef int16_t lag
    for order in range(orders):
        apart[order] = max(first[order], second[order]) - min(first[order], second[order])
    for band in range(n_lags):
        lag = lags[band]
        for order in range(orders):
            pending[band * orders + order] += apart[order] <= lag


cdef inline void _flush(uint16_t* pending, Py_ssize_t size, int64_t* close) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(size):
        close[at] += pending[at]
        pending[at] = 0


def count_pairs(
    const double[:, ::1] points,
    const int64_t[:, ::1] spans,
    const double[::1] metres,
    const int16_t[:, ::1] days,
    const int16_t[::1] lags,
    Py_ssize_t start,
    Py_ssize_t stop,
    uint16_t[:, :, ::1] pending,
    int64_t[::1] near,
    int64_t[:, :, ::1] close,
):
    """Add the pairs whose first event is in [start, stop).

    Each row of `spans` is two ranges of events, which hold all the later events within ``metres[-1]``.
    `days` is (events, at most 128 orders), never negative. ``near[b]`` counts the pairs in distance band b,
    and ``close[b, t, order]`` those of them at most ``lags[t]`` days apart. `pending` is zeroed scratch of
    that shape. Cost: the events in the spans, plus the near pairs times the lags and the orders.
    """
    cdef Py_ssize_t event, other, side, band, edge
    cdef Py_ssize_t n_bands = metres.shape[0], n_lags = lags.shape[0], orders = days.shape[1]
    cdef Py_ssize_t size = n_lags * orders
    cdef double x, y, distance
    with nogil:
        for event in range(start, stop):
            for side in range(2):
                for other in range(spans[event, 2 * side], spans[event, 2 * side + 1]):
                    x, y = points[other, 0] - points[event, 0], points[other, 1] - points[event, 1]
                    distance = sqrt(x * x + y * y)
                    if distance > metres[n_bands - 1]:
                        continue
                    band = 0
                    for edge in range(n_bands - 1):
                        band += distance > metres[edge]
                    _tally(&days[event, 0], &days[other, 0], orders, &lags[0], n_lags, &pending[band, 0, 0])
                    near[band] += 1
                    if near[band] % FULL == 0:
                        _flush(&pending[band, 0, 0], size, &close[band, 0, 0])
        _flush(&pending[0, 0, 0], n_bands * size, &close[0, 0, 0])
