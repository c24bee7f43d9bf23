"""What the processor that we are running on can do."""

cdef extern from *:
    """
    #include <unistd.h>
    #if defined(__x86_64__)
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define HAS_AVX2 (HAS("avx2") && HAS("fma"))
    #define HAS_AVX512 (HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl"))
    #ifdef _SC_LEVEL2_CACHE_SIZE
    #define L2_BYTES sysconf(_SC_LEVEL2_CACHE_SIZE)
    #else
    #define L2_BYTES 0
    #endif
    """
    const bint HAS_AVX2
    const bint HAS_AVX512
    const long L2_BYTES


def instruction_sets():
    """The SIMD builds that can run here, the fastest last."""
    return ["baseline"] + ["avx2"] * bool(HAS_AVX2) + ["avx512"] * bool(HAS_AVX512)


def l2_cache_bytes():
    """The size of one core's second-level cache, or a modest guess if the system does not say."""
    return L2_BYTES if L2_BYTES > 0 else 512 << 10
