/* Sums, square roots, powers of two and sines in the four lanes of lanes.h. All builds give the same bits. */
#ifndef FASTCRIME_ELEMENTARY_H
#define FASTCRIME_ELEMENTARY_H

#include <stddef.h>
#include <string.h>

#include "lanes.h"

#if defined(__AVX2__)

static inline Lanes square_roots(Lanes a) { return _mm256_sqrt_pd(a); }
static inline Lanes low_bits_as_exponents(Lanes a) {
    return _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(a), 52));
}

#elif (defined(__SSE2__) || defined(_M_X64)) && !defined(FASTCRIME_PLAIN_LANES)

static inline __m128d shifted_pair(__m128d a) { return _mm_castsi128_pd(_mm_slli_epi64(_mm_castpd_si128(a), 52)); }
static inline Lanes square_roots(Lanes a) { return lanes_of(_mm_sqrt_pd(a.low), _mm_sqrt_pd(a.high)); }
static inline Lanes low_bits_as_exponents(Lanes a) { return lanes_of(shifted_pair(a.low), shifted_pair(a.high)); }

#else

static inline double shifted_double(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof x);
    bits <<= 52;
    memcpy(&x, &bits, sizeof x);
    return x;
}
static inline Lanes square_roots(Lanes a) EACH_LANE(sqrt(a.at[i]))
static inline Lanes low_bits_as_exponents(Lanes a) EACH_LANE(shifted_double(a.at[i]))

#endif

static inline double total_of(Lanes parts) {
    double each[4];
    lanes_store(each, parts);
    return (each[0] + each[1]) + (each[2] + each[3]);
}

/* 1 in the first `n` lanes, and 0 in any others. */
static inline Lanes first_lanes(ptrdiff_t n) {
    static const double numbers[4] = {0, 1, 2, 3};
    return lanes_below(lanes_load(numbers), lanes_all((double)n));
}

static inline Lanes multiply_add(Lanes a, Lanes b, Lanes c) { return lanes_add(lanes_mul(a, b), c); }
static inline Lanes on_line(Lanes x, double a, double b) { return multiply_add(x, lanes_all(b), lanes_all(a)); }

/* 2 ** (x + lift), within 2e-14 of it, for a whole `lift` and x + lift between -1022 and 1023. */
static inline Lanes powers_of_two(Lanes x, double lift) {
    /* Adding 1.5 * 2 ** 52 rounds to a whole number, which is then in the lowest bits; 1023 is a double's bias. */
    Lanes shifter = lanes_all(6755399441055744.0 + 1023 + lift), whole = lanes_add(x, shifter);
    Lanes f = lanes_sub(x, lanes_sub(whole, shifter)), f2 = lanes_mul(f, f), f4 = lanes_mul(f2, f2);
    /* The Chebyshev fit of 2 ** f on [-1/2, 1/2], in Estrin's order. */
    Lanes low = multiply_add(
        f2, on_line(f, 0.2402265069564034, 0.05550410866465167),
        on_line(f, 1.0000000000000135, 0.6931471805599462));
    Lanes middle = multiply_add(
        f2, on_line(f, 0.0001540343375125101, 1.5252672924850737e-05),
        on_line(f, 0.009618129193934313, 0.0013333558200794592));
    Lanes high = on_line(f, 1.325964524488711e-06, 1.0205905413765595e-07);
    return lanes_mul(multiply_add(f4, multiply_add(f4, high, middle), low), low_bits_as_exponents(whole));
}

/* sin(x * pi / 2) for x in [0, 1], within 1e-13 of it: x times the Chebyshev fit of the rest in x * x. */
static inline Lanes quarter_sines(Lanes x) {
    Lanes s = lanes_mul(x, x), fit = on_line(s, -3.595705796931505e-06, 5.462549864596071e-08);
    fit = multiply_add(fit, s, lanes_all(0.00016043905209111044));
    fit = multiply_add(fit, s, lanes_all(-0.00468175339012288));
    fit = multiply_add(fit, s, lanes_all(0.07969262612208577));
    fit = multiply_add(fit, s, lanes_all(-0.6459640974984949));
    return lanes_mul(x, multiply_add(fit, s, lanes_all(1.5707963267948175)));
}

static void mend_long_chords(const double *squared_chords, uint64_t lanes, double *squared_angles) {
    for (; lanes; lanes &= lanes - 1) {
        int lane = lowest_bit(lanes);
        double angle = squared_chords[lane] < 4 ? 2 * asin(0.5 * sqrt(squared_chords[lane])) : 3.141592653589793;
        squared_angles[lane] = angle * angle;
    }
}

/* The squared angles of squared chords `s` of the unit sphere. Up to 400 km on Earth, a series is exact. */
static inline Lanes squared_angles(Lanes s) {
    Lanes series = multiply_add(on_line(s, 1.0 / 560, 1.0 / 3150), s, lanes_all(1.0 / 90));
    uint64_t beyond = 15 ^ lanes_at_most(s, lanes_all(4e-3));
    double chords[4], angles[4];
    series = lanes_mul(s, multiply_add(multiply_add(series, s, lanes_all(1.0 / 12)), s, lanes_all(1)));
    if (!beyond) return series;
    lanes_store(chords, s);
    lanes_store(angles, series);
    mend_long_chords(chords, beyond, angles);
    return lanes_load(angles);
}

#endif
