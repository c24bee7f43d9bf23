/* Bytes in the 32-bit lanes of vector.h: loads, stores, and sums of products that never saturate. */
#include "vector.h"

typedef uint16_t unsigned_pairs __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t signed_pairs __attribute__((vector_size(VECTOR_BYTES)));

/* A lane's even or odd bytes, as two signed 16-bit numbers. */
INLINE ivec v_even_signed(ivec a) { return (ivec)((signed_pairs)((unsigned_pairs)a << 8) >> 8); }
INLINE ivec v_odd_signed(ivec a) { return (ivec)((signed_pairs)a >> 8); }

/* Adds to each lane the dot product of two bytes with two others, all widened to 16 bits. */
INLINE ivec v_add_pairs(ivec sums, ivec a, ivec b) {
    ivec products;
#if defined(__AVX2__)  /* given intrinsics, the compiler regroups a tile's sums and spills them */
    __asm__("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+v"(sums), "=&v"(products) : "v"(a), "v"(b));
    return sums;
#elif defined(__SSE2__)
    products = (ivec)_mm_madd_epi16((__m128i)a, (__m128i)b);
    return sums + products;
#else
    products = (ivec)((signed_pairs)a * (signed_pairs)b);
    return sums + (products >> 16) + (((products & 0xffff) ^ 0x8000) - 0x8000);
#endif
}

/* v_load_bytes: an unsigned byte for each lane. v_store_bytes: the low byte of each lane. */
#if defined(__AVX512F__)
INLINE ivec v_load_bytes(const uint8_t* from) {
    return (ivec)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void*)from));
}
INLINE void v_store_bytes(uint8_t* to, ivec a) {
    _mm_storeu_si128((void*)to, _mm512_cvtepi32_epi8((__m512i)a));
}
#elif defined(__AVX2__)
INLINE ivec v_load_bytes(const uint8_t* from) {
    return (ivec)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void*)from));
}
INLINE void v_store_bytes(uint8_t* to, ivec a) {
    __m256i low = (__m256i)(a & 255);
    __m128i words = _mm_packs_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
    _mm_storel_epi64((void*)to, _mm_packus_epi16(words, words));
}
#else
#define BYTE_AT(i) from[i]
INLINE ivec v_load_bytes(const uint8_t* from) { return (ivec){EACH_LANE(BYTE_AT)}; }
INLINE void v_store_bytes(uint8_t* to, ivec a) { for (int i = 0; i < LANES; i++) to[i] = a[i]; }
#endif

/* Loads and stores of the first `count` lanes. Memory past them is not touched. */
#if defined(__AVX512F__)
INLINE ivec v_load_bytes_part(const uint8_t* from, int count) {
    return (ivec)_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8((1u << count) - 1, from));
}
INLINE void v_store_bytes_part(uint8_t* to, ivec a, int count) {
    _mm512_mask_cvtepi32_storeu_epi8(to, (1u << count) - 1, (__m512i)a);
}
#else
INLINE ivec v_load_bytes_part(const uint8_t* from, int count) {
    uint8_t whole[LANES] = {0};
    memcpy(whole, from, count);
    return v_load_bytes(whole);
}
INLINE void v_store_bytes_part(uint8_t* to, ivec a, int count) {
    uint8_t whole[LANES];
    v_store_bytes(whole, a);
    memcpy(to, whole, count);
}
#endif

/* Four bytes from any address, in every lane. */
INLINE ivec v_splat_quad(const uint8_t* from) {
    int32_t quad;
    memcpy(&quad, from, 4);
    return v_splat_int(quad);
}

/* Adds to each lane the dot product of four unsigned bytes with four signed ones, if HAS_DOT_QUADS.
 * Not every AVX-512 processor has the instruction. As assembly, it needs no build of its own. */
#if defined(__AVX512F__)
#define HAS_DOT_QUADS __builtin_cpu_supports("avx512vnni")
INLINE ivec v_dot_quads(ivec sums, ivec a, ivec b) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}
#else
#define HAS_DOT_QUADS 0
INLINE ivec v_dot_quads(ivec sums, ivec a, ivec b) { __builtin_trap(); }
#endif
