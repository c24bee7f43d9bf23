"""Instructions that only the elementary functions and the casts need, for vector.h's types."""

from tinytensor._cext.simd.vector cimport ivec, vec


cdef extern from "vector.h" nogil:
    """
    #define FRACTION_BITS (sizeof(real) == 8 ? 52 : 23)

    /* a * b + c with one rounding. Without FAST_FMA, that is a library call for each lane. */
    #if defined(__FMA__) || defined(__aarch64__)
    #define FAST_FMA 1
    #else
    #define FAST_FMA 0
    #endif
    #ifdef __AVX2__
    INLINE vec v_fma(vec a, vec b, vec c) { return X86(fmadd)(a, b, c); }
    #else
    #define FUSED(i) (real)__builtin_fma(a[i], b[i], c[i])
    INLINE vec v_fma(vec a, vec b, vec c) { return (vec){EACH_LANE(FUSED)}; }
    #endif

    /* Whether a comparison holds in any lane. */
    #if defined(__AVX512F__)
    INLINE int v_any(ivec mask) {
        return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask) != 0;
    }
    #elif defined(X86)
    INLINE int v_any(ivec mask) { return X86(movemask)((vec)mask) != 0; }
    #else
    INLINE int v_any(ivec mask) {
        lane_int found = 0;
        for (int i = 0; i < LANES; i++) found |= mask[i];
        return found != 0;
    }
    #endif

    /* LANES float16 numbers as a float32 vector. Only with FAST_FLOAT16 do these do anything. */
    #if defined(__AVX512F__) && !defined(REAL_IS_DOUBLE)
    #define FAST_FLOAT16 1
    INLINE vec v_load_float16(const void* from) {
        return _mm512_cvtph_ps(_mm256_loadu_si256(from));
    }
    INLINE void v_store_float16(void* to, vec a) { _mm256_storeu_si256(to, _mm512_cvtps_ph(a, 0)); }
    #elif defined(__F16C__) && defined(__AVX2__) && !defined(REAL_IS_DOUBLE)
    #define FAST_FLOAT16 1
    INLINE vec v_load_float16(const void* from) { return _mm256_cvtph_ps(_mm_loadu_si128(from)); }
    INLINE void v_store_float16(void* to, vec a) { _mm_storeu_si128(to, _mm256_cvtps_ph(a, 0)); }
    #else
    #define FAST_FLOAT16 0
    INLINE vec v_load_float16(const void* from) { return v_splat(0); }
    INLINE void v_store_float16(void* to, vec a) {}
    #endif
    """
    enum: FRACTION_BITS, FAST_FMA, FAST_FLOAT16

    vec vfma "v_fma" (vec a, vec b, vec c)
    bint any_lane "v_any" (ivec mask)
    vec load_float16 "v_load_float16" (const void* source)
    void store_float16 "v_store_float16" (void* target, vec a)
