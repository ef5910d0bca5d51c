/* The inner loop of the Knox test, on dates of 16 bits: 16 of them in an AVX2 register, 8 in SSE2, or one at a time.
 * Compilers do not vectorise it by themselves. */
#ifndef FASTCRIME_LAGS_H
#define FASTCRIME_LAGS_H

#include <stddef.h>
#include <stdint.h>

/* `days_over` gives -1 where the first is greater, and otherwise 0. */
#if defined(__AVX2__)

#include <immintrin.h>
typedef __m256i Days;
#define days_all _mm256_set1_epi16
#define days_load(p) _mm256_loadu_si256((const __m256i *)(p))
#define days_store(p, a) _mm256_storeu_si256((__m256i *)(p), a)
#define days_sub _mm256_sub_epi16
#define days_apart(a, b) _mm256_abs_epi16(days_sub(a, b))
#define days_over _mm256_cmpgt_epi16

#elif (defined(__SSE2__) || defined(_M_X64)) && !defined(FASTCRIME_PLAIN_LANES)

#include <emmintrin.h>
typedef __m128i Days;
#define days_all _mm_set1_epi16
#define days_load(p) _mm_loadu_si128((const __m128i *)(p))
#define days_store(p, a) _mm_storeu_si128((__m128i *)(p), a)
#define days_sub _mm_sub_epi16
#define days_apart(a, b) _mm_max_epi16(days_sub(a, b), days_sub(b, a))
#define days_over _mm_cmpgt_epi16

#elif defined(__GNUC__)

#include <string.h>
typedef int16_t Days __attribute__((vector_size(16)));
static inline Days days_all(int16_t a) { return (Days){a, a, a, a, a, a, a, a}; }
static inline Days days_load(const int16_t *p) { Days a; memcpy(&a, p, sizeof a); return a; }
#define days_store(p, a) memcpy(p, &(a), sizeof(Days))
#define days_sub(a, b) ((a) - (b))
#define days_apart(a, b) ((((a) - (b)) ^ ((a) < (b))) - ((a) < (b)))
#define days_over(a, b) ((a) > (b))

#else

typedef int16_t Days;
#define days_all(a) (a)
#define days_load(p) (*(p))
#define days_store(p, a) (*(p) = (a))
#define days_sub(a, b) ((Days)((a) - (b)))
#define days_apart(a, b) ((a) > (b) ? days_sub(a, b) : days_sub(b, a))
#define days_over(a, b) (-((a) > (b)))

#endif

/* Each event has 16 `dates`, one for each order. Set `later[16 * lag + order]` to the number of `pairs` of events, of
 * under 2**15, whose dates are more than each of four `lags` apart. */
static inline void count_later(
    const int32_t *pairs, size_t n_pairs, const int16_t *dates, const int16_t *lags, int16_t *later
) {
    for (size_t order = 0; order < 16; order += sizeof(Days) / sizeof(int16_t)) {
        Days limits[4], counts[4];
        for (int lag = 0; lag < 4; lag++) limits[lag] = days_all(lags[lag]), counts[lag] = days_all(0);
        for (size_t pair = 0; pair < n_pairs; pair++) {
            Days first = days_load(dates + 16 * (size_t)pairs[2 * pair] + order);
            Days second = days_load(dates + 16 * (size_t)pairs[2 * pair + 1] + order);
            Days apart = days_apart(first, second);
            for (int lag = 0; lag < 4; lag++) counts[lag] = days_sub(counts[lag], days_over(apart, limits[lag]));
        }
        for (int lag = 0; lag < 4; lag++) days_store(later + 16 * lag + order, counts[lag]);
    }
}

#endif
