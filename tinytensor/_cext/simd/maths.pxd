"""The exponential of float32 or float64 vectors, without branches, and tools for such functions."""

from tinytensor._cext.simd.instructions cimport FRACTION_BITS, any_lane
from tinytensor._cext.simd.vector cimport (
    LANES, bits, from_bits, int_lane, ivec, less, load, real, select, splat, splat_int, store,
    to_real, vec, vmax, vmin,
)

ctypedef double (*Scalar)(double a, double b) noexcept nogil


cdef inline bint is_double() noexcept nogil:
    return sizeof(real) == 8


cdef inline vec constant(double for_single, double for_double) noexcept nogil:
    return splat(for_double if is_double() else for_single)


cdef inline vec horner(vec x, vec total, int count, const double* coefficients) noexcept nogil:
    """A polynomial, highest coefficient first, from `total`. Compilers unroll up to 16 steps."""
    cdef int place
    for place in range(count):
        total = total * x + splat(coefficients[place])
    return total


cdef inline vec mend(vec result, ivec is_hard, Scalar function, vec a, vec b) noexcept nogil:
    """Leave the rare lanes that a vector formula cannot do to a scalar function."""
    cdef real results[LANES]
    cdef real firsts[LANES]
    cdef real seconds[LANES]
    cdef int place
    if not any_lane(is_hard):
        return result
    store(results, result)
    store(firsts, a)
    store(seconds, b)
    for place in range(LANES):
        if int_lane(is_hard, place):
            results[place] = function(firsts[place], seconds[place])
    return load(results)


cdef inline vec vabs(vec x) noexcept nogil:
    return from_bits(bits(x) & ~bits(splat(-0.0)))


cdef inline vec times_sign_of(vec value, vec x) noexcept nogil:
    return from_bits(bits(value) ^ (bits(x) & bits(splat(-0.0))))


cdef inline vec rounder() noexcept nogil:
    """A sum this large has no bits for a fraction, so its last bits are the rounded addend."""
    return constant(1.5 * 2.0 ** 23, 1.5 * 2.0 ** 52)


cdef inline vec small_to_real(ivec n) noexcept nogil:
    if is_double():  # only AVX-512 can convert 64-bit integers
        return from_bits(n + bits(rounder())) - rounder()
    return to_real(n)


cdef inline vec power_of_two(ivec n) noexcept nogil:
    return from_bits((n << splat_int(FRACTION_BITS)) + bits(splat(1)))


cdef inline vec times_any_power_of_two(vec x, ivec n) noexcept nogil:
    """In two steps, since 2^n itself may be too large or too small."""
    return x * power_of_two(n >> 1) * power_of_two(n - (n >> 1))


# ln 2 in two parts. The first is short enough for its product with an exponent to be exact.

cdef inline vec ln2_head() noexcept nogil:
    return constant(0.693145751953125, 0.6931471803691238)


cdef inline vec ln2_tail() noexcept nogil:
    return constant(1.428606820309417e-6, 1.9082149292705877e-10)


cdef inline vec count_ln2(vec x, ivec* n) noexcept nogil:
    """x / ln 2, rounded."""
    cdef vec shifted = x * splat(1.4426950408889634) + rounder()
    n[0] = bits(shifted) - bits(rounder())
    return shifted - rounder()


cdef inline vec reduce_by_ln2(vec x, ivec* n) noexcept nogil:
    """Write x as n ln 2 + r with |r| <= ln 2 / 2, and return r."""
    cdef vec whole = count_ln2(x, n)
    return x - whole * ln2_head() - whole * ln2_tail()


cdef inline vec exp_curve(vec r) noexcept nogil:
    """(e^r - 1 - r) / r^2 for |r| < 0.4, by Taylor's series, up to where it falls below an ulp."""
    cdef vec series = splat(1.0 / 5040)
    if is_double():
        series = horner(r, splat(1.0 / 6227020800.0), 6, [
            1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320, 1.0 / 5040
        ])
    return horner(r, series, 5, [1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5])


cdef inline vec expm1_small(vec r) noexcept nogil:
    return r + r * r * exp_curve(r)


cdef inline vec expm1_reduced(vec x, ivec* n) noexcept nogil:
    """Write e^x as 2^n (1 + fraction), and return the fraction."""
    return expm1_small(reduce_by_ln2(x, n))


cdef inline vec bounded_exponent(vec x) noexcept nogil:
    """Beyond these bounds, e^x is 0 or infinite."""
    return vmin(constant(89, 710), vmax(constant(-104, -746), x))


cdef inline vec vexp(vec x) noexcept nogil:
    cdef ivec n
    cdef vec near_one = splat(1) + expm1_reduced(bounded_exponent(x), &n)
    return times_any_power_of_two(near_one, n)


cdef inline vec exp_nonpositive(vec x) noexcept nogil:
    """e^x for x <= 0, for float32 softmax. Results below 2^-125 are 0: denormals are slow."""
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
    cdef vec fraction = expm1_reduced(vmin(constant(20, 40), splat(2) * vabs(x)), &n)
    cdef vec scale = power_of_two(n)
    cdef vec grown = scale * fraction + (scale - splat(1))
    return times_sign_of(grown / (grown + splat(2)), x)
