"""Inverse and hyperbolic functions, powers and remainders of vectors, made as in `special.pxd`."""

from libc.math cimport INFINITY, M_LN2, M_PI, M_PI_2, M_PI_4, NAN, fmod, pow

from tinytensor._cext.formulas cimport real_floored_quotient, scale_binary
from tinytensor._cext.simd.instructions cimport vfma
from tinytensor._cext.simd.maths cimport (
    bounded_exponent, constant, count_ln2, exp_curve, expm1_reduced, horner, is_double, ln2_head,
    ln2_tail, mend, power_of_two, rounder, times_any_power_of_two, times_sign_of, vabs,
)
from tinytensor._cext.simd.special cimport atanh_curve, split_binary, vexp2, vlog, vlog1p
from tinytensor._cext.simd.vector cimport (
    bits, equal, equal_int, from_bits, ivec, less, less_int, not_equal, select, splat, splat_int,
    vec, vmax, vmin, vsqrt,
)


cdef inline ivec has_sign_bit(vec x) noexcept nogil:
    return less_int(bits(x), splat_int(0))


# Angles.

cdef inline vec angle_of(vec rise, vec run) noexcept nogil:
    """atan(rise / run) of two sizes whose sum is finite and not 0.

    Mirrored in the diagonal, and then turned back by pi / 4 if need be, the slope is below 0.415.
    """
    cdef vec low = vmin(run, rise), high = vmax(run, rise), curve
    cdef ivec is_steep = less(high * splat(0.4142), low)
    cdef vec slope = select(is_steep, low - high, low) / select(is_steep, low + high, high)
    cdef vec z = slope * slope
    if is_double():
        curve = horner(z, splat(-0.019174543572021332), 10, [
            0.03922974453661223, -0.05085383488842831, 0.058581362519061465, -0.06664509989818045,
            0.07692183087342026, -0.0909090457366906, 0.11111111015146714, -0.1428571428466518,
            0.19999999999995513, -0.3333333333333333,
        ])
    else:
        curve = horner(z, splat(-0.0645159726), 4, [
            0.107436316, -0.142639464, 0.199995402, -0.333333318
        ])
    cdef vec angle = slope + slope * z * curve + select(is_steep, splat(M_PI_4), splat(0))
    return select(less(run, rise), splat(M_PI_2) - angle, angle)


cdef inline vec vatan(vec x) noexcept nogil:
    return times_sign_of(angle_of(vabs(x), splat(1)), x)


cdef inline vec vatan2(vec y, vec x) noexcept nogil:
    cdef vec rise = vabs(y), run = vabs(x)
    cdef vec scale = select(less(splat(1), vmin(rise, run)), splat(0.5), splat(1))
    scale = select(less(vmax(rise, run), splat(1e-20)), splat(2.0 ** 60), scale)
    cdef vec angle = angle_of(rise * scale, run * scale)
    angle = select(equal(rise, run), select(equal(run, splat(0)), run, splat(M_PI_4)), angle)
    angle = select(has_sign_bit(x), splat(M_PI) - angle, angle)
    return select(equal(x, x), times_sign_of(angle, y), x)


cdef inline vec reduced_arcsine(vec x, ivec* is_far) noexcept nogil:
    """asin(x) up to |x| = 1/2. Beyond that, acos(|x|) / 2, as asin(sqrt((1 - |x|) / 2))."""
    is_far[0] = less(splat(0.5), vabs(x))
    cdef vec z = select(is_far[0], splat(0.5) - splat(0.5) * vabs(x), x * x)
    cdef vec sine = select(is_far[0], vsqrt(z), x)
    if is_double():
        return sine + sine * z * horner(z, splat(0.028757851367421566), 12, [
            -0.014851887071247204, 0.01740087944269402, 0.005457506718640358, 0.01032281435018578,
            0.011479177415184906, 0.013971212973552933, 0.017352392720869973, 0.02237217294214989,
            0.030381944138531247, 0.04464285714635543, 0.07499999999998433, 0.16666666666666669,
        ])
    return sine + sine * z * horner(z, splat(0.0380850236), 4, [
        0.0265545422, 0.0450013801, 0.0749885507, 0.166666724
    ])


cdef inline vec vasin(vec x) noexcept nogil:
    cdef ivec is_far
    cdef vec angle = reduced_arcsine(x, &is_far)
    return select(is_far, times_sign_of(splat(M_PI_2) - splat(2) * angle, x), angle)


cdef inline vec vacos(vec x) noexcept nogil:
    cdef ivec is_far
    cdef vec angle = reduced_arcsine(x, &is_far)
    cdef vec far = select(less(x, splat(0)), splat(M_PI) - splat(2) * angle, splat(2) * angle)
    return select(is_far, far, splat(M_PI_2) - angle)


cdef inline vec vhypot(vec a, vec b) noexcept nogil:
    """Scaling by a power of two is exact, and keeps the squares in range."""
    cdef vec larger = vmax(vabs(a), vabs(b)), limit = constant(2.0 ** 50, 2.0 ** 450)
    cdef vec up = constant(2.0 ** 90, 2.0 ** 700), down = splat(1) / up
    cdef ivec is_huge = less(limit, larger), is_tiny = less(larger, splat(1) / limit)
    cdef vec scale = select(is_huge, down, select(is_tiny, up, splat(1)))
    cdef vec x = a * scale, y = b * scale
    cdef vec result = vsqrt(x * x + y * y) * select(is_huge, up, select(is_tiny, down, splat(1)))
    cdef ivec is_infinite = equal(vabs(a), splat(INFINITY)) | equal(vabs(b), splat(INFINITY))
    return select(is_infinite, splat(INFINITY), result)


# Hyperbolic functions.

cdef inline vec half_expm1(vec x) noexcept nogil:
    """(e^|x| - 1) / 2, which is finite a little further than e^|x|."""
    cdef ivec n
    cdef vec fraction = expm1_reduced(vmin(constant(89.5, 710.6), vabs(x)), &n)
    cdef vec quarter = power_of_two(n - splat_int(2))
    return (quarter * fraction + (quarter - splat(0.25))) * splat(2)


cdef inline vec vsinh(vec x) noexcept nogil:
    cdef vec half = half_expm1(x)
    cdef vec bounded = vmin(splat(1e30), half)
    cdef vec size = half + bounded / (splat(2) * bounded + splat(1))
    return select(less(vabs(x), splat(1e-20)), x, times_sign_of(size, x))


cdef inline vec vcosh(vec x) noexcept nogil:
    cdef vec half = half_expm1(x) + splat(0.5)
    return half + splat(0.25) / vmin(splat(1e30), half)


cdef inline vec log1p_or_doubled(vec excess, vec x) noexcept nogil:
    """log(1 + excess), where 1 + excess is 2x for a large x, and may then have overflowed."""
    cdef ivec is_large = less(splat(1e18), x)
    return vlog1p(select(is_large, x, excess)) + select(is_large, splat(M_LN2), splat(0))


cdef inline vec vasinh(vec x) noexcept nogil:
    cdef vec excess = vabs(x) + x * x / (splat(1) + vsqrt(splat(1) + x * x))
    return times_sign_of(log1p_or_doubled(excess, vabs(x)), x)


cdef inline vec vacosh(vec x) noexcept nogil:
    cdef vec above = select(less(x, splat(1)), splat(NAN), x - splat(1))
    return log1p_or_doubled(above + vsqrt(above * (above + splat(2))), x)


cdef inline vec vatanh(vec x) noexcept nogil:
    return times_sign_of(splat(0.5) * vlog1p(splat(2) * vabs(x) / (splat(1) - vabs(x))), x)


cdef inline vec vlogit(vec chance) noexcept nogil:
    return vlog(chance / (splat(1) - chance))


cdef inline vec vlogaddexp2(vec a, vec b) noexcept nogil:
    cdef vec gap = select(equal(a, b), splat(0), vabs(a - b))
    return vmax(a, b) + vlog1p(vexp2(-gap)) * splat(1 / M_LN2)


# Powers. An error in log(x) grows with the exponent, so the steps carry a second, lower part.

cdef inline vec long_log(vec x, vec* low) noexcept nogil:
    """As `log_reduced` does it, with the rounding errors of its large terms kept."""
    cdef vec n
    cdef vec f = split_binary(x, 0.70710678, &n) - splat(1)
    cdef vec divisor = splat(2) + f
    cdef vec inverse = splat(1) / divisor
    cdef vec s = f * inverse
    cdef vec s_low = (vfma(-s, divisor, f) - s * ((splat(2) - divisor) + f)) * inverse
    cdef vec z = s * s, whole = n * ln2_head()
    cdef vec head = whole + splat(2) * s
    cdef vec rest = (splat(2) + splat(2) * z) * s_low + n * ln2_tail()
    rest = (((whole - head) + splat(2) * s) + rest) + s * z * atanh_curve(z, True)
    cdef vec total = head + rest
    low[0] = (head - total) + rest
    return total


cdef inline vec long_exp(vec x, vec low) noexcept nogil:
    cdef ivec n
    cdef vec bounded = bounded_exponent(x)
    cdef vec whole = count_ln2(bounded, &n)
    cdef vec coarse = bounded - whole * ln2_head()
    low = select(equal(bounded, x), low, splat(0)) - whole * ln2_tail()
    cdef vec r = coarse + low
    cdef vec head = splat(1) + r
    cdef vec rest = ((splat(1) - head) + r) + ((coarse - r) + low) * head
    return times_any_power_of_two(head + (rest + r * r * exp_curve(r)), n)


cdef inline vec vpow(vec x, vec y) noexcept nogil:
    cdef vec low, shifted = y + rounder()
    cdef vec logarithm = long_log(vabs(x), &low)
    cdef vec exponent = y * logarithm
    cdef vec result = long_exp(exponent, vfma(y, logarithm, -exponent) + y * low)
    cdef vec at_zero = select(less(y, splat(0)), splat(INFINITY), splat(0))
    result = select(equal(x, splat(0)) & not_equal(y, splat(0)), at_zero, result)
    cdef ivec is_whole = equal(shifted - rounder(), y)
    cdef ivec is_odd = is_whole & equal_int(bits(shifted) & splat_int(1), splat_int(1))
    result = select(is_odd, times_sign_of(result, x), result)
    result = select(less(x, splat(0)) & ~is_whole, splat(NAN), result)
    cdef ivec is_usual = less(vabs(x), splat(INFINITY)) & less(vabs(y), splat(2.0 ** 22))
    return mend(result, ~is_usual, pow, x, y)


# Remainders.

cdef inline vec divide_sizes(vec a, vec b, vec* rest, ivec* is_hard) noexcept nogil:
    """The whole part of |a| / |b|, and its exact remainder."""
    cdef vec quotient = vabs(a) / vabs(b)
    cdef vec whole = (quotient + rounder()) - rounder()
    cdef vec left = vfma(-whole, vabs(b), vabs(a))
    cdef ivec is_over = less(left, splat(0))
    is_hard[0] = ~(less(quotient, constant(2.0 ** 22, 2.0 ** 51)) & less(vabs(b), splat(INFINITY)))
    rest[0] = select(is_over, left + vabs(b), left)
    return select(is_over, whole - splat(1), whole)


cdef inline vec vfmod(vec a, vec b) noexcept nogil:
    cdef vec rest
    cdef ivec is_hard
    divide_sizes(a, b, &rest, &is_hard)
    return mend(times_sign_of(rest, a), is_hard, fmod, a, b)


cdef inline vec vremainder(vec a, vec b) noexcept nogil:
    cdef vec rest = vfmod(a, b)
    return select(less(times_sign_of(rest, b), splat(0)), rest + b, rest)


cdef inline vec vfloor_divide(vec a, vec b) noexcept nogil:
    cdef vec rest, sign = times_sign_of(a, b)
    cdef ivec is_hard
    cdef vec whole = divide_sizes(a, b, &rest, &is_hard)
    whole = select(has_sign_bit(sign) & less(splat(0), rest), whole + splat(1), whole)
    return mend(times_sign_of(whole, sign), is_hard, real_floored_quotient, a, b)


# The parts of a float.

cdef inline vec vbinary_exponent(vec x) noexcept nogil:
    cdef vec n
    split_binary(vabs(x), 0.5, &n)
    return select(less(splat(0), vabs(x)) & less(vabs(x), splat(INFINITY)), n, splat(0))


cdef inline vec vldexp(vec x, vec n) noexcept nogil:
    cdef vec result = x * power_of_two(bits(n + rounder()) - bits(rounder()))
    return mend(result, ~less(vabs(n), constant(127, 1023)), scale_binary, x, n)


cdef inline vec vnextafter(vec x, vec goal) noexcept nogil:
    """Read as integers, the floats of one sign are consecutive, and grow away from zero."""
    cdef vec start = select(equal(x, splat(0)), times_sign_of(splat(0), goal), x)
    cdef ivec grows = less(x, goal) ^ has_sign_bit(start)  # -1 or 0
    cdef vec moved = from_bits(bits(start) - grows - grows - splat_int(1))
    return select(equal(x, goal), goal, select(equal(x, x) & equal(goal, goal), moved, x + goal))
