/* Four doubles worked on at once: one AVX2 register, two SSE2 registers, or a plain array.
 * Every operation rounds as its scalar form does, so all builds give the same bits. No NaNs. */
#ifndef FASTCRIME_LANES_H
#define FASTCRIME_LANES_H

#include <math.h>
#include <stdint.h>

#ifdef _MSC_VER
#include <intrin.h>
static inline int lowest_bit(uint64_t bits) { unsigned long at; _BitScanForward64(&at, bits); return (int)at; }
#ifdef _M_X64
#define prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T0)
#else
#define prefetch(p) ((void)(p))
#endif
#else
static inline int lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }
#define prefetch __builtin_prefetch
#endif

#if defined(__AVX2__)

#include <immintrin.h>
typedef __m256d Lanes;
#define lanes_load _mm256_loadu_pd
#define lanes_store _mm256_storeu_pd
#define lanes_all _mm256_set1_pd
#define lanes_add _mm256_add_pd
#define lanes_sub _mm256_sub_pd
#define lanes_mul _mm256_mul_pd
#define lanes_min _mm256_min_pd
#define lanes_max _mm256_max_pd
static inline Lanes lanes_abs(Lanes a) { return _mm256_andnot_pd(lanes_all(-0.0), a); }
static inline uint64_t lanes_at_most(Lanes a, Lanes b) {
    return (uint64_t)_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LE_OQ));
}
static inline Lanes lanes_below(Lanes a, Lanes b) {
    return _mm256_and_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ), lanes_all(1.0));
}
static inline Lanes lanes_least(Lanes a) {
    a = lanes_min(a, _mm256_permute_pd(a, 5));
    return lanes_min(a, _mm256_permute2f128_pd(a, a, 1));
}
static inline Lanes lanes_shift(Lanes a) {
    return _mm256_blend_pd(_mm256_permute4x64_pd(a, 0x90), _mm256_setzero_pd(), 1);
}

#elif (defined(__SSE2__) || defined(_M_X64)) && !defined(FASTCRIME_PLAIN_LANES)

#include <emmintrin.h>
typedef struct { __m128d low, high; } Lanes;
static inline Lanes lanes_of(__m128d low, __m128d high) { Lanes r; r.low = low; r.high = high; return r; }
#define LANEWISE(name, op) \
    static inline Lanes name(Lanes a, Lanes b) { return lanes_of(op(a.low, b.low), op(a.high, b.high)); }
LANEWISE(lanes_add, _mm_add_pd)
LANEWISE(lanes_sub, _mm_sub_pd)
LANEWISE(lanes_mul, _mm_mul_pd)
LANEWISE(lanes_min, _mm_min_pd)
LANEWISE(lanes_max, _mm_max_pd)
LANEWISE(lanes_and, _mm_and_pd)
LANEWISE(lanes_clear, _mm_andnot_pd)
LANEWISE(lanes_less, _mm_cmplt_pd)
static inline Lanes lanes_load(const double *p) { return lanes_of(_mm_loadu_pd(p), _mm_loadu_pd(p + 2)); }
static inline void lanes_store(double *p, Lanes a) { _mm_storeu_pd(p, a.low); _mm_storeu_pd(p + 2, a.high); }
static inline Lanes lanes_all(double x) { return lanes_of(_mm_set1_pd(x), _mm_set1_pd(x)); }
static inline Lanes lanes_abs(Lanes a) { return lanes_clear(lanes_all(-0.0), a); }
static inline uint64_t lanes_at_most(Lanes a, Lanes b) {
    return (uint64_t)(_mm_movemask_pd(_mm_cmple_pd(a.low, b.low))
                      | _mm_movemask_pd(_mm_cmple_pd(a.high, b.high)) << 2);
}
static inline Lanes lanes_below(Lanes a, Lanes b) { return lanes_and(lanes_less(a, b), lanes_all(1.0)); }
static inline Lanes lanes_least(Lanes a) {
    __m128d least = _mm_min_pd(a.low, a.high);
    least = _mm_min_pd(least, _mm_shuffle_pd(least, least, 1));
    return lanes_of(least, least);
}
static inline Lanes lanes_shift(Lanes a) {
    return lanes_of(_mm_unpacklo_pd(_mm_setzero_pd(), a.low), _mm_shuffle_pd(a.low, a.high, 1));
}

#else

typedef struct { double at[4]; } Lanes;
#define EACH_LANE(value) { Lanes r; int i; for (i = 0; i < 4; i++) r.at[i] = (value); return r; }
static inline Lanes lanes_load(const double *p) EACH_LANE(p[i])
static inline Lanes lanes_all(double x) EACH_LANE(x)
static inline Lanes lanes_add(Lanes a, Lanes b) EACH_LANE(a.at[i] + b.at[i])
static inline Lanes lanes_sub(Lanes a, Lanes b) EACH_LANE(a.at[i] - b.at[i])
static inline Lanes lanes_mul(Lanes a, Lanes b) EACH_LANE(a.at[i] * b.at[i])
static inline Lanes lanes_min(Lanes a, Lanes b) EACH_LANE(a.at[i] < b.at[i] ? a.at[i] : b.at[i])
static inline Lanes lanes_max(Lanes a, Lanes b) EACH_LANE(a.at[i] > b.at[i] ? a.at[i] : b.at[i])
static inline Lanes lanes_abs(Lanes a) EACH_LANE(fabs(a.at[i]))
static inline Lanes lanes_below(Lanes a, Lanes b) EACH_LANE(a.at[i] < b.at[i] ? 1.0 : 0.0)
static inline Lanes lanes_shift(Lanes a) EACH_LANE(i ? a.at[i - 1] : 0.0)
static inline Lanes lanes_least(Lanes a) {
    double low = a.at[0] < a.at[1] ? a.at[0] : a.at[1], high = a.at[2] < a.at[3] ? a.at[2] : a.at[3];
    return lanes_all(low < high ? low : high);
}
static inline void lanes_store(double *p, Lanes a) { int i; for (i = 0; i < 4; i++) p[i] = a.at[i]; }
static inline uint64_t lanes_at_most(Lanes a, Lanes b) {
    uint64_t bits = 0;
    int i;
    for (i = 0; i < 4; i++) bits |= (uint64_t)(a.at[i] <= b.at[i]) << i;
    return bits;
}

#endif
#endif
