"""What this processor can run."""

cdef extern from *:
    """
    #if defined(_MSC_VER) && defined(_M_X64)
    #include <intrin.h>
    static int cpu_has_avx2(void) {
        int words[4];
        __cpuid(words, 1);
        /* The system must also save the wide registers on a context switch. */
        if (!(words[2] & (1 << 27)) || (_xgetbv(0) & 6) != 6) return 0;
        __cpuidex(words, 7, 0);
        return (words[1] >> 5) & 1;
    }
    #elif defined(__x86_64__)
    static int cpu_has_avx2(void) { return __builtin_cpu_supports("avx2"); }
    #else
    static int cpu_has_avx2(void) { return 0; }
    #endif
    """
    int cpu_has_avx2()


def has_avx2():
    return cpu_has_avx2() != 0
