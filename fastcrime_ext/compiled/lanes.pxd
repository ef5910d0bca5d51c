from libc.stdint cimport uint64_t


cdef extern from "lanes.h" nogil:
    ctypedef struct Lanes:
        pass

    Lanes lanes_load(const double *source)
    void lanes_store(double *target, Lanes a)
    Lanes lanes_all(double x)
    Lanes lanes_add(Lanes a, Lanes b)
    Lanes lanes_sub(Lanes a, Lanes b)
    Lanes lanes_mul(Lanes a, Lanes b)
    Lanes lanes_min(Lanes a, Lanes b)
    Lanes lanes_max(Lanes a, Lanes b)
    Lanes lanes_abs(Lanes a)
    Lanes lanes_below(Lanes a, Lanes b)  # 1 where a < b, else 0
    Lanes lanes_least(Lanes a)  # The least of the four, in each
    Lanes lanes_shift(Lanes a)  # (0, a0, a1, a2)
    uint64_t lanes_at_most(Lanes a, Lanes b)  # Bit i is set where a <= b in lane i.
    int lowest_bit(uint64_t bits)
    void prefetch(const void *address)
