# build: avx2
"""Blur maps that exist only on the cells of a study area, at a cost that empty land does not add to.

Cells are numbered along rows, and stored as runs of neighbours: run ``i`` starts in column ``columns[i]`` and
holds cells ``firsts[i]`` up to ``firsts[i + 1]``. Row ``r`` has runs ``rows[r]`` up to ``rows[r + 1]``.
"""

from libc.stdint cimport int64_t
from libc.string cimport memset


cdef inline void _add(double* total, const double* part, double share, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(size):
        total[at] += share * part[at]


def blur_rows(
    const double[:, ::1] maps,
    const int64_t[::1] rows,
    const int64_t[::1] columns,
    const int64_t[::1] firsts,
    const double[::1] taps,
    Py_ssize_t start,
    Py_ssize_t stop,
    double[:, ::1] line,
    double[:, ::1] blurred,
):
    """Add the separable blur of `maps` (cells, maps) to `blurred`, for a range of rows.

    `taps` has an odd length. `line` is scratch for one row, widened by that length. Cost: two passes over
    the taps for each cell and map.
    """
    cdef Py_ssize_t row, source, run, tap, size
    cdef Py_ssize_t depth = maps.shape[1], reach = taps.shape[0] // 2
    with nogil:
        for row in range(start, stop):
            memset(&line[0, 0], 0, line.shape[0] * depth * sizeof(double))
            for source in range(max(row - reach, 0), min(row + reach + 1, rows.shape[0] - 1)):
                tap = source - row + reach
                for run in range(rows[source], rows[source + 1]):
                    size = (firsts[run + 1] - firsts[run]) * depth
                    _add(&line[columns[run] + reach, 0], &maps[firsts[run], 0], taps[tap], size)
            for run in range(rows[row], rows[row + 1]):
                size = (firsts[run + 1] - firsts[run]) * depth
                for tap in range(taps.shape[0]):
                    _add(&blurred[firsts[run], 0], &line[columns[run] + tap, 0], taps[tap], size)
