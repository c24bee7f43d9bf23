/* The float64 vectors of vector.h, with loads and stores that convert from and to float32. */
#define REAL_IS_DOUBLE
#include "vector.h"

#if defined(__AVX512F__)
INLINE vec v_widen(const float* from) { return _mm512_cvtps_pd(_mm256_loadu_ps(from)); }
INLINE vec v_widen_part(const float* from, int count) {
    return _mm512_cvtps_pd(_mm256_maskz_loadu_ps((1u << count) - 1, from));
}
#elif defined(__AVX2__)
INLINE vec v_widen(const float* from) { return _mm256_cvtps_pd(_mm_loadu_ps(from)); }
INLINE vec v_widen_part(const float* from, int count) {
    __m128i mask = _mm_cmpgt_epi32(_mm_set1_epi32(count), _mm_setr_epi32(0, 1, 2, 3));
    return _mm256_cvtps_pd(_mm_maskload_ps(from, mask));
}
#else
INLINE vec v_widen(const float* from) { return (vec){from[0], from[1]}; }
INLINE vec v_widen_part(const float* from, int count) { return (vec){EACH_LANE(IF_WITHIN)}; }
#endif

typedef float narrow_vec __attribute__((vector_size(VECTOR_BYTES / 2), aligned(4), may_alias));
INLINE void v_narrow(float* to, vec a) {
    *(narrow_vec*)to = __builtin_convertvector(a, narrow_vec);
}

/* A maximum loses nothing in float32, so these treat a `vec` as twice as many floats. NaN stays. */
typedef float singles __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t single_bits __attribute__((vector_size(VECTOR_BYTES)));
#ifdef X86
#undef SUFFIXED
#define SUFFIXED(name) name##_ps
#define BEST(name, order, item, total) (single_bits)X86(name)(item, total)
#else
#define BEST(name, order, item, total) \
    (((item order total) & (single_bits)item) | (~(item order total) & (single_bits)total))
#endif
#define JOIN_SINGLES(name, order, item, total) (vec)(BEST(name, order, item, total) | (item != item))
INLINE vec v_larger_singles(vec a, vec b) { return JOIN_SINGLES(max, >, (singles)b, (singles)a); }
INLINE vec v_smaller_singles(vec a, vec b) { return JOIN_SINGLES(min, <, (singles)b, (singles)a); }

/* Move every lane up by 1, 2 or 4 places. Zeros come in at the bottom. */
#define UP(i, places) ((i) < (places) ? LANES : (i) - (places))
#define UP_1(i) UP(i, 1)
#define UP_2(i) UP(i, 2)
#define UP_4(i) UP(i, 4)
INLINE vec v_up_1(vec a) { return SHUFFLE(a, v_splat(0), UP_1); }
INLINE vec v_up_2(vec a) { return SHUFFLE(a, v_splat(0), UP_2); }
INLINE vec v_up_4(vec a) { return SHUFFLE(a, v_splat(0), UP_4); }
