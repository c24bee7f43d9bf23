/* One vector type for every instruction set, and the few operations that C has no operator for.
 *
 * `vec` holds LANES values of type `real`: float, or double if REAL_IS_DOUBLE is defined.
 * `ivec` holds as many integers of the same width. A comparison gives an `ivec` of 0 or -1.
 */
#ifndef TINYTENSOR_VECTOR_H
#define TINYTENSOR_VECTOR_H

#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
#define REGISTERS 32
#else
#define REGISTERS 16
#endif

#ifdef REAL_IS_DOUBLE
typedef double real;
typedef int64_t lane_int;
#define LANES (VECTOR_BYTES / 8)
#define SUFFIXED(name) name##_pd
#else
typedef float real;
typedef int32_t lane_int;
#define LANES (VECTOR_BYTES / 4)
#define SUFFIXED(name) name##_ps
#endif

#if defined(__AVX512F__)
#include <immintrin.h>
#define X86(name) SUFFIXED(_mm512_##name)
#elif defined(__AVX2__)
#include <immintrin.h>
#define X86(name) SUFFIXED(_mm256_##name)
#elif defined(__SSE2__)
#include <emmintrin.h>
#define X86(name) SUFFIXED(_mm_##name)
#endif

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef lane_int ivec __attribute__((vector_size(VECTOR_BYTES)));
typedef real loose_vec __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));

#define INLINE static inline __attribute__((always_inline))

/* EACH_LANE(f) is f(0), f(1), ... up to the last lane. */
#if LANES == 16
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), \
    f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#elif LANES == 8
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#elif LANES == 4
#define EACH_LANE(f) f(0), f(1), f(2), f(3)
#else
#define EACH_LANE(f) f(0), f(1)
#endif

/* Lane i of the result is lane f(i) of a and b laid end to end. */
#ifdef __clang__
#define SHUFFLE(a, b, f) __builtin_shufflevector(a, b, EACH_LANE(f))
#else
#define SHUFFLE(a, b, f) __builtin_shuffle(a, b, (ivec){EACH_LANE(f)})
#endif
#define SAME(i) (i)
#define ZIP_LOW(i) ((i) / 2 + (i) % 2 * LANES)
#define ZIP_HIGH(i) (ZIP_LOW(i) + LANES / 2)
#define EVEN(i) (2 * (i))
#define ODD(i) (2 * (i) + 1)

INLINE vec v_splat(real value) { return value - (vec){0}; }
INLINE ivec v_splat_int(lane_int value) { return value + (ivec){0}; }
INLINE ivec v_lane_numbers(void) { return (ivec){EACH_LANE(SAME)}; }
INLINE real v_lane(vec a, int lane) { return a[lane]; }
INLINE lane_int v_lane_int(ivec a, int lane) { return a[lane]; }

INLINE ivec v_bits(vec a) { return (ivec)a; }
INLINE vec v_from_bits(ivec a) { return (vec)a; }
INLINE ivec v_to_int(vec a) { return __builtin_convertvector(a, ivec); }
INLINE vec v_to_real(ivec a) { return __builtin_convertvector(a, vec); }

INLINE ivec v_less(vec a, vec b) { return a < b; }
INLINE ivec v_less_equal(vec a, vec b) { return a <= b; }
INLINE ivec v_equal(vec a, vec b) { return a == b; }
INLINE ivec v_not_equal(vec a, vec b) { return a != b; }
INLINE ivec v_less_int(ivec a, ivec b) { return a < b; }
INLINE ivec v_equal_int(ivec a, ivec b) { return a == b; }
INLINE ivec v_select_int(ivec mask, ivec a, ivec b) { return (a & mask) | (b & ~mask); }
INLINE vec v_select(ivec mask, vec a, vec b) { return (vec)v_select_int(mask, (ivec)a, (ivec)b); }

INLINE vec v_zip_low(vec a, vec b) { return SHUFFLE(a, b, ZIP_LOW); }
INLINE vec v_zip_high(vec a, vec b) { return SHUFFLE(a, b, ZIP_HIGH); }
INLINE vec v_evens(vec a, vec b) { return SHUFFLE(a, b, EVEN); }
INLINE vec v_odds(vec a, vec b) { return SHUFFLE(a, b, ODD); }

/* If either is NaN, the maximum and minimum are b. */
#ifdef X86
INLINE vec v_max(vec a, vec b) { return X86(max)(a, b); }
INLINE vec v_min(vec a, vec b) { return X86(min)(a, b); }
INLINE vec v_sqrt(vec a) { return X86(sqrt)(a); }
#else
INLINE vec v_max(vec a, vec b) { return v_select(a > b, a, b); }
INLINE vec v_min(vec a, vec b) { return v_select(a < b, a, b); }
#define ROOT(i) (real)__builtin_sqrt(a[i])
INLINE vec v_sqrt(vec a) { return (vec){EACH_LANE(ROOT)}; }
#endif

INLINE void v_prefetch_far(const void* address) { __builtin_prefetch(address, 0, 2); }
INLINE vec v_load(const real* from) { return *(const loose_vec*)from; }
INLINE void v_store(real* to, vec a) { *(loose_vec*)to = a; }

/* The first `count` lanes, from 0 to LANES of them. Memory past them is not touched. */
#if defined(__AVX512F__)
INLINE vec v_load_part(const real* from, int count) { return X86(maskz_loadu)((1u << count) - 1, from); }
INLINE void v_store_part(real* to, vec a, int count) { X86(mask_storeu)(to, (1u << count) - 1, a); }
#elif defined(__AVX2__)
#define FIRST(count) (__m256i)(v_lane_numbers() < v_splat_int(count))
INLINE vec v_load_part(const real* from, int count) { return X86(maskload)(from, FIRST(count)); }
INLINE void v_store_part(real* to, vec a, int count) { X86(maskstore)(to, FIRST(count), a); }
#else
#define IF_WITHIN(i) (i < count ? from[i] : 0)
INLINE vec v_load_part(const real* from, int count) { return (vec){EACH_LANE(IF_WITHIN)}; }
INLINE void v_store_part(real* to, vec a, int count) {
    for (int i = 0; i < LANES; i++) if (i < count) to[i] = a[i];
}
#endif

#endif
