"""More functions of float32 vectors, for the pointwise loops. Each is within 4 ulp.

The series are Taylor's, except for the two fits whose comments say how they were made.
"""

from libc.math cimport INFINITY, NAN, cosf, sinf

from tinytensor._cext.simd.maths cimport (
    expm1_reduced, expm1_small, power_of_two, reduce_by_ln2, vabs, vexp, with_sign_of
)
from tinytensor._cext.simd.vector cimport (
    LANES, bits, equal, equal_int, from_bits, ivec, less, load, real, select, splat,
    splat_int, store, sum_lanes, to_real, vec, vmax, vmin,
)


cdef inline vec times_power_of_two(vec x, ivec n) noexcept nogil:
    """x 2^n, for n from -190 to 0, with one rounding even if the result is denormal."""
    return x * power_of_two(n + splat_int(64)) * splat(2.0 ** -64)


cdef inline vec vexpm1(vec x) noexcept nogil:
    cdef ivec n
    cdef vec fraction = expm1_reduced(vmin(splat(89), vmax(splat(-20), x)), &n)
    cdef vec half = power_of_two(n - splat_int(1))  # 2^n itself may overflow
    cdef vec result = (half * fraction + (half - splat(0.5))) * splat(2)
    return select(less(vabs(x), splat(1e-8)), x, result)


cdef inline vec vexp2(vec x) noexcept nogil:
    cdef vec rounder = splat(12582912.0)  # as in `reduce_by_ln2`
    cdef vec bounded = vmin(splat(129), vmax(splat(-151), x))
    cdef ivec n = bits(bounded + rounder) - bits(rounder)
    cdef vec near_one = splat(1) + expm1_small((bounded - to_real(n)) * splat(0.6931471805599453))
    return near_one * power_of_two(n >> 1) * power_of_two(n - (n >> 1))


cdef inline vec log_reduced(vec x, vec* n) noexcept nogil:
    """Write x as 2^n (1 + f), with 1 + f between sqrt(1/2) and sqrt(2), and return log(1 + f).

    That is 2 atanh(s) for s = f / (2 + f), whose series converges quickly. Its first term 2s
    equals f - sf, which leaves the rounding of s in a small correction only.
    """
    cdef ivec is_tiny = less(x, splat(2.0 ** -126))
    cdef ivec pattern = bits(select(is_tiny, x * splat(2.0 ** 24), x))
    cdef ivec exponent = (pattern - bits(splat(0.70710678))) >> 23
    cdef vec f = from_bits(pattern - (exponent << 23)) - splat(1)
    cdef vec s = f / (splat(2) + f)
    cdef vec z = s * s
    cdef vec rest = splat(2.0 / 5) + z * (splat(2.0 / 7) + z * splat(2.0 / 9))
    n[0] = to_real(exponent - (is_tiny & splat_int(24)))
    return f - s * (f - z * (splat(2.0 / 3) + z * rest))


cdef inline vec mend_logarithm(vec result, vec x) noexcept nogil:
    """Put right the lanes where x is not a positive finite number."""
    result = select(less(x, splat(0)), splat(NAN), select(less(x, splat(INFINITY)), result, x))
    return select(equal(x, splat(0)), splat(-INFINITY), result)


cdef inline vec vlog(vec x) noexcept nogil:
    cdef vec n
    cdef vec small = log_reduced(x, &n)
    return mend_logarithm(small + n * splat(1.428606820309417e-6) + n * splat(0.693145751953125), x)


cdef inline vec vlog2(vec x) noexcept nogil:
    cdef vec n
    cdef vec small = log_reduced(x, &n)
    return mend_logarithm(small * splat(1.4426950408889634) + n, x)


cdef inline vec vlog1p(vec x) noexcept nogil:
    """log(1 + x), plus the first-order effect of what rounding took from 1 + x."""
    cdef vec total = splat(1) + x
    cdef vec lost = x - (total - splat(1))
    cdef vec result = vlog(total) + select(less(splat(0), vabs(lost)), lost / total, splat(0))
    return select(equal(x, splat(0)), x, result)


cdef inline vec vsoftplus(vec x) noexcept nogil:
    return vmax(splat(0), x) + vlog1p(vexp(-vabs(x)))


cdef inline vec shifted_sine(vec size, int quarters) noexcept nogil:
    """sin(size + quarters * pi / 2), for a size from 0 to 12000."""
    cdef vec rounder = splat(12582912.0)  # as in `reduce_by_ln2`
    cdef vec shifted = size * splat(0.6366197723675814) + rounder
    cdef vec n = shifted - rounder
    cdef ivec quadrant = bits(shifted) + splat_int(quarters)
    # pi / 2 in pieces of 11 bits, whose products with the 13 bits of n are exact. Near a zero of
    # the result, most of their digits cancel.
    cdef vec r = size - n * splat(1.5703125) - n * splat(4.837512969970703e-4)
    r = r - n * splat(7.549533620476723e-8) - n * splat(2.5632829192545614e-12)
    r = r - n * splat(6.123233995736766e-17)
    cdef vec z = r * r
    cdef vec sine = splat(1.0 / 120) + z * (splat(-1.0 / 5040) + z * splat(1.0 / 362880))
    sine = r + r * z * (splat(-1.0 / 6) + z * sine)
    cdef vec cosine = splat(-1.0 / 720) + z * (splat(1.0 / 40320) + z * splat(-1.0 / 3628800))
    cosine = splat(1) + z * (splat(-0.5) + z * (splat(1.0 / 24) + z * cosine))
    cdef vec result = select(equal_int(quadrant & splat_int(1), splat_int(0)), sine, cosine)
    return from_bits(bits(result) ^ ((quadrant >> 1) << 31))


cdef inline vec mend_huge(vec result, vec x, bint is_sine) noexcept nogil:
    """Leave the lanes that are too large for `shifted_sine` to C's library."""
    cdef ivec is_huge = less(splat(12000), vabs(x))
    cdef real lanes[LANES]
    cdef int place
    if sum_lanes(to_real(is_huge)) == 0:
        return result
    store(lanes, x)
    for place in range(LANES):
        lanes[place] = sinf(lanes[place]) if is_sine else cosf(lanes[place])
    return select(is_huge, load(lanes), result)


cdef inline vec vsin(vec x) noexcept nogil:
    cdef ivec sign = bits(x) ^ bits(vabs(x))
    return mend_huge(from_bits(bits(shifted_sine(vabs(x), 0)) ^ sign), x, True)


cdef inline vec vcos(vec x) noexcept nogil:
    return mend_huge(shifted_sine(vabs(x), 1), x, False)


cdef inline vec bell_reduced(vec t, ivec* n) noexcept nogil:
    """Write exp(-t^2 / 2) as 2^n (1 + fraction), for t from 0 to 15, and return the fraction.

    Rounding t^2 would cost up to 50 ulp, so t is split into 12 bits that square exactly and a rest.
    """
    cdef vec head = (t + splat(49152)) - splat(49152)
    cdef vec r = reduce_by_ln2(splat(-0.5) * head * head, n)
    return expm1_small(r - splat(0.5) * (t - head) * (t + head))


cdef inline vec bell_over_tail(vec t) noexcept nogil:
    """exp(-t^2 / 2) / P(X > t) for a standard normal X, and t from 0 to 15.

    That is 2 at 0 and approaches sqrt(2 pi) t. What lies between is a rational function, fitted by
    five rounds of linear least squares on the relative error, in mpmath, at t = 15 (i / 200)^2.
    """
    cdef vec top = splat(0.266812013) + t * (splat(0.0534289457) + t * splat(0.00498677082))
    top = splat(0.91085925) + t * (splat(0.715576689) + t * top)
    cdef vec bottom = splat(0.170789047) + t * (splat(0.0298397793) + t * splat(0.00249338541))
    bottom = splat(1) + t * (splat(1.08558774) + t * (splat(0.565930546) + t * bottom))
    return splat(2) + t * (splat(2.5066282746310002) - top / bottom)


cdef inline vec times_normal_tail(vec factor, vec t) noexcept nogil:
    """factor * P(X > t), for t from 0 to 15."""
    cdef ivec n
    cdef vec fraction = bell_reduced(t, &n)
    return times_power_of_two((factor + factor * fraction) / bell_over_tail(t), n)


cdef inline vec verf(vec x) noexcept nogil:
    """Below 1, x + x p(x^2), where p is mpmath's `chebyfit` of degree 6. Above, from the tail."""
    cdef vec z = x * x
    cdef vec p = splat(5.18908742e-3) + z * (splat(-8.01686429e-4) + z * splat(7.87587506e-5))
    p = splat(0.112835947) + z * (splat(-0.026854212) + z * p)
    p = splat(0.128379166) + z * (splat(-0.376126267) + z * p)
    cdef vec t = vmin(splat(6), vabs(x) * splat(1.4142135623730951))
    cdef vec far = with_sign_of(splat(1) - times_normal_tail(splat(2), t), x)
    return select(less(z, splat(1)), x + x * p, far)


# GELU and SiLU are x g(x) for a gate with g(-x) = 1 - g(x). That is max(x, 0) - |x| g(-|x|), in
# which nothing cancels; likewise the slope at x is 1 minus the slope at -x.

cdef inline vec vgelu(vec x) noexcept nogil:
    cdef vec t = vmin(splat(15), vabs(x))
    return vmax(splat(0), x) - times_normal_tail(t, t)


cdef inline vec gelu_slope(vec x) noexcept nogil:
    cdef ivec n
    cdef vec t = vmin(splat(15), vabs(x))
    cdef vec bell = splat(1) + bell_reduced(t, &n)
    cdef vec left = splat(1) / bell_over_tail(t) - t * splat(0.3989422804014327)
    left = times_power_of_two(bell * left, n)
    return select(less(x, splat(0)), left, splat(1) - left)


cdef inline vec times_logistic_tail(vec factor, vec t) noexcept nogil:
    """factor * sigmoid(-t), for t from 0 to 130."""
    cdef ivec n
    cdef vec fraction = expm1_reduced(-t, &n)
    cdef vec small = times_power_of_two(splat(1) + fraction, n)
    return times_power_of_two((factor + factor * fraction) / (splat(1) + small), n)


cdef inline vec vsilu(vec x) noexcept nogil:
    cdef vec t = vmin(splat(120), vabs(x))
    return vmax(splat(0), x) - times_logistic_tail(t, t)


cdef inline vec logistic_gate_slope(vec x, vec logit, vec growth) noexcept nogil:
    """The slope of x sigmoid(f(x)) for an odd f, given f(|x|) and |x| f'(|x|)."""
    cdef vec gate = times_logistic_tail(splat(1), logit)
    cdef vec left = gate - gate * (splat(1) - gate) * growth
    return select(less(x, splat(0)), left, splat(1) - left)


cdef inline vec silu_slope(vec x) noexcept nogil:
    cdef vec t = vmin(splat(120), vabs(x))
    return logistic_gate_slope(x, t, t)


cdef inline vec gelu_cubic(vec t, real weight) noexcept nogil:
    """GELU's tanh form is x sigmoid(gelu_cubic(x, 1)). Weight 3 gives x times the cubic's slope."""
    return t * (splat(1.5957691216057308) + t * t * splat(weight * <real>0.07135481627260025))


cdef inline vec vgelu_tanh(vec x) noexcept nogil:
    """The rounding of the cubic is felt in the left tail, so only this one can pass 4 ulp."""
    cdef vec t = vmin(splat(11.5), vabs(x))
    return vmax(splat(0), x) - times_logistic_tail(t, gelu_cubic(t, 1))


cdef inline vec gelu_tanh_slope(vec x) noexcept nogil:
    cdef vec t = vmin(splat(11.5), vabs(x))
    return logistic_gate_slope(x, gelu_cubic(t, 1), gelu_cubic(t, 3))
