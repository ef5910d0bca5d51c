# The sorts of the tree builder. A key holds a rank in its upper 32 bits, and a position in its lower 32.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset

cdef enum:
    TINY_BITS = 6
    TINY = 48  # The most keys for which comparing all pairs beats the radix sort; measured.
    TINY_RANKS = 1 << (30 - TINY_BITS)
    MAX_INSERTED = 24  # Up to which keys too wide for `tiny_sort` are inserted; a convention.
    DIGIT_BITS = 11  # The counts then take a quarter of the first-level cache.

cdef extern from *:
    """
    /* For each of eight values, how many of the n keys are smaller. Compilers do not find the vector form. */
    static inline void count_smaller(const int32_t *keys, Py_ssize_t n, const int32_t *eight, int32_t *counts) {
    #if defined(__GNUC__)
        typedef int32_t four __attribute__((vector_size(16)));
        four a, b, below_a = {0}, below_b = {0};
        memcpy(&a, eight, 16);
        memcpy(&b, eight + 4, 16);
        for (Py_ssize_t i = 0; i < n; i++) {
            below_a -= a > keys[i];
            below_b -= b > keys[i];
        }
        memcpy(counts, &below_a, 16);
        memcpy(counts + 4, &below_b, 16);
    #else
        memset(counts, 0, 32);
        for (Py_ssize_t i = 0; i < n; i++)
            for (int lane = 0; lane < 8; lane++) counts[lane] += eight[lane] > keys[i];
    #endif
    }
    """
    void count_smaller(const int32_t *keys, Py_ssize_t n, const int32_t *eight, int32_t *counts) noexcept nogil


cdef inline int bit_length(uint32_t value) noexcept nogil:
    cdef int bits = 0, step, _halving
    for _halving in range(5):
        step = (16 >> _halving) * (value >> (16 >> _halving) != 0)
        bits += step
        value >>= step
    return bits + value


cdef inline void tiny_sort(const int32_t *short_keys, Py_ssize_t n, uint64_t *keys) noexcept nogil:
    # A short key is `rank << TINY_BITS | position`, with a rank below TINY_RANKS. Each goes to the place that the
    # number of smaller ones gives, so no branch depends on the data. Reads up to a multiple of eight.
    cdef int32_t places[TINY]
    cdef Py_ssize_t i
    for i in range(0, n, 8):
        count_smaller(short_keys, n, short_keys + i, places + i)
    for i in range(n):
        keys[places[i]] = <uint64_t>(short_keys[i] >> TINY_BITS) << 32 | <uint64_t>i


cdef inline uint64_t *insertion_sort(uint64_t *keys, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, at
    cdef uint64_t key
    for i in range(1, n):
        key, at = keys[i], i
        while at and key < keys[at - 1]:
            keys[at] = keys[at - 1]
            at -= 1
        keys[at] = key
    return keys


cdef inline uint64_t *radix_sort(
    uint64_t *keys, uint64_t *spare, Py_ssize_t n, uint32_t low, uint32_t high
) noexcept nogil:
    # Sort by ranks that lie from `low` to `high`, which differ. Return whichever array holds the result.
    cdef uint32_t places[1 << DIGIT_BITS]
    cdef int bits = bit_length(high - low), widest = min(<int>DIGIT_BITS, bit_length(<uint32_t>n) + 1)
    cdef int passes = (bits + widest - 1) // widest, width = (bits + passes - 1) // passes, digit, shift
    cdef uint64_t mask = (1u << width) - 1, lowest = <uint64_t>low << 32
    cdef uint32_t total
    cdef uint32_t *place
    cdef Py_ssize_t i
    if n <= MAX_INSERTED:
        return insertion_sort(keys, n)
    for digit in range(passes):
        shift, total = 32 + digit * width, 0
        memset(places, 0, sizeof(uint32_t) << width)
        for i in range(n):
            places[(keys[i] - lowest) >> shift & mask] += 1
        for i in range(1 << width):
            places[i], total = total, total + places[i]
        for i in range(n):
            place = places + ((keys[i] - lowest) >> shift & mask)
            spare[place[0]] = keys[i]
            place[0] += 1
        keys, spare = spare, keys
    return keys
