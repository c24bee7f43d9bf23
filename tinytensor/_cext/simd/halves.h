/* Loads LANES values of float16 or bfloat16 as one float32 vector of vector.h. */
#include "vector.h"

typedef uint16_t half_vec __attribute__((vector_size(VECTOR_BYTES / 2), aligned(2), may_alias));

INLINE ivec v_half_bits(const uint16_t* from) {
#if defined(__AVX512F__)
    return (ivec)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i*)from));
#elif defined(__AVX2__)
    return (ivec)_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i*)from));
#else
    return __builtin_convertvector(*(const half_vec*)from, ivec);
#endif
}

INLINE vec v_load_bfloat16(const uint16_t* from) { return (vec)(v_half_bits(from) << 16); }

INLINE vec v_load_float16(const uint16_t* from) {
#if defined(__AVX512F__)
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i*)from));
#else
    /* The exponent's bias grows by 112, and by as much again for infinity and NaN. A denormal
     * counts units of 2^-24; reading it as a float32 denormal instead would be slow. */
    ivec bits = v_half_bits(from), size = bits & 0x7FFF;
    ivec normal = (size << 13) + (112 << 23) + ((size > 0x7BFF) & (112 << 23));
    ivec denormal = (ivec)(v_to_real(size) * 0x1p-24f);
    return (vec)(v_select_int(size > 0x3FF, normal, denormal) | (bits ^ size) << 16);
#endif
}
