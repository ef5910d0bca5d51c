"""Number the distinct rows of a table, or the distinct words of a column, with a hash table."""

from libc.stdint cimport int16_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from fastcrime_ext.compiled.lanes cimport prefetch

cdef enum:
    BLOCK = 32  # Rows whose entries are fetched from memory together; a convention.
    MAX_WORDS = 512
    WORD_BITS = 13  # A table so empty that nearly every word is found at the first try.

cdef struct Points:
    uint32_t *table  # An entry is a point's number plus one, under a tag: as many bits of its hash as fit.
    uint64_t slot_mask
    uint32_t tag_mask
    int64_t *first_row
    int64_t *point_of

cdef struct Word:  # Its first, middle and last eight bytes, which are all of a word of up to 24.
    uint64_t head, middle, tail
    int64_t start, length

cdef const char *LEADING = b"\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0\0\0\0\0"


cdef inline uint64_t mix(uint64_t bits) noexcept nogil:
    # Whole numbers and dummies differ only in their high bits, so those are folded down before the product.
    return (bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t bits_of(double x) noexcept nogil:
    cdef uint64_t bits = 0
    x += 0.0  # -0 becomes 0.
    memcpy(&bits, &x, 8)
    return bits


cdef inline uint64_t hash_of(const double *row, Py_ssize_t n_dims) noexcept nogil:
    # A wide row is mixed in three strands, which need not wait for each other.
    cdef uint64_t mixed = 0, second = 0, third = 0
    cdef Py_ssize_t axis, strand = n_dims // 3 if n_dims > 8 else 0
    for axis in range(0, 3 * strand, 3):
        mixed = mix(mixed ^ bits_of(row[axis]))
        second, third = mix(second ^ bits_of(row[axis + 1])), mix(third ^ bits_of(row[axis + 2]))
    if strand:
        mixed = mix(mix(mix(mixed) ^ second) ^ third)
    for axis in range(3 * strand, n_dims):
        mixed = mix(mixed ^ bits_of(row[axis]))
    mixed = mix(mixed)
    return mixed ^ mixed >> 32


cdef inline bint are_equal(const double *first, const double *second, Py_ssize_t n_dims) noexcept nogil:
    cdef uint64_t unlike = 0
    cdef Py_ssize_t axis
    for axis in range(n_dims):
        unlike |= bits_of(first[axis]) ^ bits_of(second[axis])
    return unlike == 0


cdef inline Py_ssize_t number_block(
    const double *rows, Py_ssize_t d, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_points, Points points
) noexcept nogil:
    cdef uint64_t[BLOCK] hashes
    cdef uint64_t at
    cdef uint32_t tag, entry
    cdef Py_ssize_t row
    for row in range(start, stop):
        hashes[row - start] = hash_of(rows + row * d, d)
        prefetch(points.table + (hashes[row - start] & points.slot_mask))
    for row in range(start, stop):
        at, tag = hashes[row - start], <uint32_t>(hashes[row - start] >> 32) & points.tag_mask
        while True:
            at &= points.slot_mask
            if points.table[at] == 0:
                points.first_row[n_points] = row
                n_points += 1
                entry, points.table[at] = <uint32_t>n_points, tag | <uint32_t>n_points
                break
            entry = points.table[at] ^ tag
            if not entry & points.tag_mask and are_equal(rows + row * d, rows + points.first_row[entry - 1] * d, d):
                break
            at += 1
        points.point_of[row] = entry - 1
    return n_points


def number_rows(
    const double[:, ::1] rows, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_points, uint32_t[::1] table,
    int64_t[::1] first_row, int64_t[::1] point_of,
):
    """Give a range of rows their points, after the `n_points` found so far, and return how many there are now.

    `table` starts as zeros; its length is a power of two above the number of rows, which is below 2 ** 32. One pass.
    """
    cdef Py_ssize_t d = rows.shape[1], end
    cdef uint64_t slot_mask = table.shape[0] - 1
    cdef Points points = Points(&table[0], slot_mask, <uint32_t>~slot_mask, &first_row[0], &point_of[0])
    with nogil:
        while start < stop:
            end = min(start + BLOCK, stop)
            if d == 2:  # Places are the commonest rows, and their loops unroll.
                n_points = number_block(&rows[0, 0], 2, start, end, n_points, points)
            else:
                n_points = number_block(&rows[0, 0], d, start, end, n_points, points)
            start = end
    return n_points


cdef inline Word word_at(const uint8_t *text, int64_t size, int64_t start, int64_t length) noexcept nogil:
    cdef Word word = Word(0, 0, 0, start, length)
    cdef int64_t beyond = max(length - 8, 0)
    cdef uint64_t mask = 0, rest = 0
    if start + 8 > size:
        memcpy(&rest, text + start, length)
        return Word(rest, rest, rest, start, length)
    memcpy(&mask, LEADING + 8 - (length - beyond), 8)
    memcpy(&word.head, text + start, 8)
    memcpy(&word.middle, text + start + (beyond >> 1), 8)
    memcpy(&word.tail, text + start + beyond, 8)
    return Word(word.head & mask, word.middle & mask, word.tail & mask, start, length)


def number_words(
    const int64_t[::1] starts, const uint8_t[::1] text, const uint8_t[::1] missing, int16_t[::1] codes
):
    """Number the words between `starts` as they first occur, and return the first row of each.

    `missing` is empty, or marks the rows that get -1. `text` is not empty. Gives up and returns None if there are
    many words, or if they collide too often. One pass.
    """
    cdef int16_t[1 << WORD_BITS] table
    cdef Word[MAX_WORDS] words
    cdef int64_t[MAX_WORDS] first_row
    cdef Word word
    cdef Word *known
    cdef Py_ssize_t row, at, n_words = 0, tries = codes.shape[0]
    cdef uint64_t golden = 0x9E3779B97F4A7C15ULL
    with nogil:
        for at in range(1 << WORD_BITS):
            table[at] = -1
        for row in range(codes.shape[0]):
            if missing.shape[0] and missing[row]:
                codes[row] = -1
                continue
            word = word_at(&text[0], text.shape[0], starts[row], starts[row + 1] - starts[row])
            at = ((word.head * golden + word.middle) * golden + word.tail + word.length) * golden >> 64 - WORD_BITS
            while table[at] >= 0:
                known = &words[table[at]]
                if not (
                    word.head ^ known.head | word.middle ^ known.middle | word.tail ^ known.tail
                    | <uint64_t>(word.length ^ known.length)
                ) and (word.length <= 24 or memcmp(&text[word.start], &text[known.start], word.length) == 0):
                    break
                at, tries = (at + 1) & (1 << WORD_BITS) - 1, tries - 1
            if tries < 0 or (table[at] < 0 and n_words == MAX_WORDS):
                with gil:
                    return None
            if table[at] < 0:
                table[at], words[n_words], first_row[n_words] = <int16_t>n_words, word, row
                n_words += 1
            codes[row] = table[at]
    return [first_row[at] for at in range(n_words)]
