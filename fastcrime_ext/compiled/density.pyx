# build: avx2
"""Add events to a map: each kernel's exact mass in each cell, or a spline's share at each node.

Each `add_` function takes a range of the map's rows and adds the events to them in input order, so threads
that own different rows give the sums that one thread would. A `frame` is the map's west edge, south edge,
cell width and cell height. Points are finite.
"""

from libc.math cimport asin, copysign, erfc, fabs, floor, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from fastcrime_ext.compiled.lanes cimport (
    Lanes, lanes_add, lanes_all, lanes_load, lanes_mul, lanes_store, prefetch,
)

cdef enum:
    STRIP = 32  # Sums that stay in registers: eight of AVX2.
    RUN = 64  # Cells written together: rows a power of two apart would evict each other from the cache.
    BATCH = 64  # Events whose nodes are prefetched together; a convention.

cdef double PI = 3.141592653589793


# An event's place from the map's corner and the size of a cell, both in bandwidths, and the cells it reaches.
cdef struct Footprint:
    double x, y, width, height
    Py_ssize_t west, east, south, north


cdef inline Py_ssize_t _cell(double position, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    return <Py_ssize_t>min(max(floor(position), <double>first), <double>last)


cdef inline void _normal_masses(
    double edge, double step, Py_ssize_t first, Py_ssize_t last, double* masses
) noexcept nogil:
    """Fill masses[first:last] for cells whose edges are `edge` + i * `step` standard deviations away."""
    cdef Py_ssize_t at
    cdef double z = edge + first * step, next_z, next_tail
    cdef double tail = 0.5 * erfc(fabs(z) * sqrt(0.5))
    for at in range(first, last):
        next_z = edge + (at + 1) * step
        next_tail = 0.5 * erfc(fabs(next_z) * sqrt(0.5))
        masses[at] = 1 - tail - next_tail if z < 0 <= next_z else fabs(next_tail - tail)
        z, tail = next_z, next_tail


cdef inline void _add_gaussian(
    Footprint at, double weight, double* across, double* along, double* mass, Py_ssize_t columns
) noexcept nogil:
    cdef Py_ssize_t row, column
    cdef double share
    _normal_masses(-at.x, at.width, at.west, at.east, across)
    _normal_masses(-at.y, at.height, at.south, at.north, along)
    for row in range(at.south, at.north):
        share = weight * along[row]
        for column in range(at.west, at.east):
            mass[row * columns + column] += share * across[column]


cdef inline double _quartic_strip(double u) noexcept nogil:
    """The unit quartic kernel's mass over [0, |u|] by [0, 1], for |u| <= 1."""
    cdef double rest = 1 - u * u
    return (asin(fabs(u)) + fabs(u) * sqrt(rest) * (1 + rest * (2.0 / 3 + rest * (8.0 / 15)))) / (2 * PI)


cdef inline double _quartic_corner(double u, double v, double strips) noexcept nogil:
    """Its signed mass over [0, u] by [0, v]. `strips` is the sum of `_quartic_strip` at u and at v."""
    cdef double uu = u * u, vv = v * v
    cdef double mean = 1 - (uu + vv) * (2.0 / 3) + (uu * uu + vv * vv) * 0.2 + uu * vv * (2.0 / 9)
    # Past a corner that is outside the disc there is no mass, so the two strips cover the quadrant.
    return u * v * mean * (3 / PI) if uu + vv < 1 else copysign(strips - 0.25, u * v)


cdef inline void _add_quartic(
    Footprint at, double weight, double* us, double* strips, double* below, double* mass, Py_ssize_t columns
) noexcept nogil:
    cdef Py_ssize_t row, column
    cdef double v, strip, left, right, up_to, gap_u, gap_v, last_v = 0
    for column in range(at.west, at.east + 1):
        us[column] = min(max(column * at.width - at.x, -1.0), 1.0)
        strips[column] = _quartic_strip(us[column])
    for row in range(at.south, at.north + 1):
        v = min(max(row * at.height - at.y, -1.0), 1.0)
        strip, gap_v = _quartic_strip(v), max(last_v, -v, 0.0)
        left = _quartic_corner(us[at.west], v, strips[at.west] + strip)
        for column in range(at.west, at.east):
            right = _quartic_corner(us[column + 1], v, strips[column + 1] + strip)
            up_to, gap_u = right - left, max(us[column], -us[column + 1], 0.0)
            # A cell that misses the disc gets an exact zero, not what rounding leaves.
            if row > at.south and gap_u * gap_u + gap_v * gap_v < 1:
                mass[(row - 1) * columns + column] += weight * max(up_to - below[column], 0.0)
            left, below[column] = right, up_to
        last_v = v


def add_kernels(
    const double[:, ::1] points,
    const double[:] weights,
    const double[::1] frame,
    bint quartic,
    double bandwidth,
    double reach,
    Py_ssize_t start,
    Py_ssize_t stop,
    double[:, ::1] scratch,
    double[:, ::1] mass,
):
    """Integrate a Gaussian, or the round kernel (1 - r²)², over each cell within `reach` bandwidths.

    `scratch` is (3, longest side + 1). Cost: the cells within reach of each point.
    """
    cdef Py_ssize_t event, columns = mass.shape[1]
    cdef Footprint at
    at.width, at.height = frame[2] / bandwidth, frame[3] / bandwidth
    with nogil:
        for event in range(points.shape[0]):
            at.x, at.y = (points[event, 0] - frame[0]) / bandwidth, (points[event, 1] - frame[1]) / bandwidth
            at.west = _cell((at.x - reach) / at.width, 0, columns)
            at.east = _cell((at.x + reach) / at.width + 1, 0, columns)
            at.south = _cell((at.y - reach) / at.height, start, stop)
            at.north = _cell((at.y + reach) / at.height + 1, start, stop)
            if at.south == at.north or at.west == at.east:
                continue
            if quartic:
                _add_quartic(
                    at, weights[event], &scratch[0, 0], &scratch[1, 0], &scratch[2, 0], &mass[0, 0], columns
                )
            else:
                _add_gaussian(at, weights[event], &scratch[0, 0], &scratch[1, 0], &mass[0, 0], columns)


cdef inline void _spline(double t, double* shares) noexcept nogil:
    cdef double s = 1 - t
    shares[0], shares[3] = s * s * s * (1.0 / 6), t * t * t * (1.0 / 6)
    shares[1], shares[2] = 2.0 / 3 - t * t * (1 - 0.5 * t), 2.0 / 3 - s * s * (1 - 0.5 * s)


def add_splines(
    const double[:, ::1] points,
    const double[:] weights,
    const double[::1] frame,
    Py_ssize_t start,
    Py_ssize_t stop,
    double[:, ::1] mass,
):
    """Share each point among the 16 nearest cell centres by a cubic B-spline.

    That keeps its mass and its mean, and adds a third of a cell squared to its variance wherever it lies.
    A point that does not have all 16 on the map is left out.
    """
    cdef Py_ssize_t event, row, column, i, at, n_kept, first = 0
    cdef Py_ssize_t[BATCH] kept, rows, columns
    cdef double[BATCH][4] across, along
    cdef double x, y, west = frame[0], south = frame[1], per_x = 1 / frame[2], per_y = 1 / frame[3]
    cdef double lowest = max(0, start - 3), highest = min(stop, mass.shape[0] - 3), widest = mass.shape[1] - 3
    cdef Lanes shares
    with nogil:
        while first < points.shape[0]:
            n_kept = 0
            for event in range(first, min(first + BATCH, points.shape[0])):
                x, y = (points[event, 0] - west) * per_x - 1.5, (points[event, 1] - south) * per_y - 1.5
                kept[n_kept] = event  # Without a branch: whose rows an event falls in cannot be predicted.
                n_kept += (lowest <= y) & (y < highest) & (0 <= x) & (x < widest)
            for at in range(n_kept):
                x, y = (points[kept[at], 0] - west) * per_x - 1.5, (points[kept[at], 1] - south) * per_y - 1.5
                columns[at], rows[at] = <Py_ssize_t>x, <Py_ssize_t>y
                for i in range(4):
                    prefetch(&mass[rows[at] + i, columns[at] + 1])
                _spline(x - columns[at], across[at])
                _spline(y - rows[at], along[at])
            for at in range(n_kept):
                row, column = rows[at], columns[at]
                for i in range(max(row, start), min(row + 4, stop)):
                    shares = lanes_mul(lanes_all(weights[kept[at]] * along[at][i - row]), lanes_load(across[at]))
                    lanes_store(&mass[i, column], lanes_add(lanes_load(&mass[i, column]), shares))
            first += BATCH


cdef inline bint _is_empty(const double* strip) noexcept nogil:
    cdef Py_ssize_t j
    cdef int64_t zeros = 0
    for j in range(STRIP):
        zeros += strip[j] == 0
    return zeros == STRIP


def blur(
    const double[:, ::1] mass,
    const int64_t[::1] first,
    const double[:, ::1] shares,
    Py_ssize_t start,
    Py_ssize_t stop,
    double[:, ::1] blurred,
):
    """Set ``blurred[column, cell]`` to the sum over k of ``shares[cell, k] * mass[first[cell] + k, column]``.

    The result is transposed, so a second call blurs the other axis; columns that it has no row for are left
    out. `start`, `stop` and the width of `mass` are multiples of 32: that many sums stay in registers, and the
    strip of `mass` that they read in cache. The empty ends of a strip cost next to nothing.
    """
    cdef double sums[STRIP]
    cdef double tile[STRIP][RUN]
    cdef Py_ssize_t strip, column, low, high, cell, held, k, j
    cdef const double* row
    cdef double share
    with nogil:
        for strip in range(start // STRIP, stop // STRIP):
            column, low, high = strip * STRIP, 0, mass.shape[0]
            while low < high and _is_empty(&mass[low, column]):
                low += 1
            while low < high and _is_empty(&mass[high - 1, column]):
                high -= 1
            for cell in range(shares.shape[0]):
                for j in range(STRIP):
                    sums[j] = 0
                for k in range(max(low - first[cell], 0), min(high - first[cell], shares.shape[1])):
                    share, row = shares[cell, k], &mass[first[cell] + k, column]
                    for j in range(STRIP):
                        sums[j] += share * row[j]
                held = cell % RUN + 1
                for j in range(STRIP):
                    tile[j][held - 1] = sums[j]
                if held == RUN or cell == shares.shape[0] - 1:
                    for j in range(min(<Py_ssize_t>STRIP, blurred.shape[0] - column)):
                        memcpy(&blurred[column + j, cell + 1 - held], tile[j], held * sizeof(double))
