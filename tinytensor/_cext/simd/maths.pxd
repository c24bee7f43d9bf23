"""Elementary functions of float32 vectors, without branches."""

from tinytensor._cext.simd.vector cimport (
    bits, from_bits, ivec, less, select, splat, splat_int, vec, vmax, vmin
)


cdef inline vec vabs(vec x) noexcept nogil:
    return from_bits(bits(x) & splat_int(0x7FFFFFFF))


cdef inline vec with_sign_of(vec magnitude, vec x) noexcept nogil:
    return from_bits(bits(magnitude) | (bits(x) & ~splat_int(0x7FFFFFFF)))


cdef inline vec power_of_two(ivec n) noexcept nogil:
    return from_bits((n + splat_int(127)) << 23)


cdef inline vec reduce_by_ln2(vec x, ivec* n) noexcept nogil:
    """Write x as n ln 2 + r with |r| <= ln 2 / 2, and return r."""
    cdef vec rounder = splat(12582912.0)  # 1.5 * 2^23: a sum this large has no bits for a fraction
    cdef vec shifted = x * splat(1.4426950408889634) + rounder
    cdef vec whole = shifted - rounder
    n[0] = bits(shifted) - bits(rounder)
    # ln 2 in two parts. The first is short enough for its product with n to be exact.
    return x - whole * splat(0.693145751953125) - whole * splat(1.428606820309417e-6)


cdef inline vec expm1_small(vec r) noexcept nogil:
    """e^r - 1 for |r| < 0.4, by Taylor's series: the first term left out is below 2^-25."""
    cdef vec series = splat(1.0 / 720) + r * splat(1.0 / 5040)
    series = splat(1.0 / 24) + r * (splat(1.0 / 120) + r * series)
    return r + r * r * (splat(0.5) + r * (splat(1.0 / 6) + r * series))


cdef inline vec expm1_reduced(vec x, ivec* n) noexcept nogil:
    """Write e^x as 2^n (1 + fraction), and return the fraction."""
    return expm1_small(reduce_by_ln2(x, n))


cdef inline vec vexp(vec x) noexcept nogil:
    cdef ivec n
    cdef vec near_one = splat(1) + expm1_reduced(vmin(splat(89), vmax(splat(-104), x)), &n)
    # In two steps, since 2^n itself may be too large or too small for a float32.
    return near_one * power_of_two(n >> 1) * power_of_two(n - (n >> 1))


cdef inline vec exp_nonpositive(vec x) noexcept nogil:
    """e^x for x <= 0, as softmax needs it. Results below 2^-125 are 0: denormals are slow."""
    cdef ivec n
    cdef vec fraction = expm1_reduced(vmax(splat(-87), x), &n)
    cdef vec scale = power_of_two(n)
    return select(less(x, splat(-86.5)), splat(0), scale + scale * fraction)


cdef inline vec vsigmoid(vec x) noexcept nogil:
    cdef vec small = vexp(-vabs(x))
    return select(less(x, splat(0)), small, splat(1)) / (splat(1) + small)


cdef inline vec vtanh(vec x) noexcept nogil:
    """(e^2x - 1) / (e^2x + 1), with e^2x - 1 formed so that it keeps its digits near 0."""
    cdef ivec n
    cdef vec fraction = expm1_reduced(vmin(splat(20), splat(2) * vabs(x)), &n)
    cdef vec scale = power_of_two(n)
    cdef vec grown = scale * fraction + (scale - splat(1))
    return with_sign_of(grown / (grown + splat(2)), x)
