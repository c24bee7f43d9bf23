"""More functions of float32 or float64 vectors, for the pointwise loops.

Each is within 4 or 5 ulp, and lgamma within 7. A series is Taylor's where its coefficients are
fractions. The others are mpmath's `chebyfit` on the range in use, unless a comment says otherwise.
"""

from libc.math cimport INFINITY, NAN, cos, lgamma, sin

from tinytensor._cext.simd.instructions cimport FRACTION_BITS, any_lane
from tinytensor._cext.simd.maths cimport (
    constant, expm1_reduced, expm1_small, horner, is_double, ln2_head, ln2_tail, mend, power_of_two,
    reduce_by_ln2, rounder, small_to_real, times_any_power_of_two, times_sign_of, vabs, vexp,
)
from tinytensor._cext.simd.vector cimport (
    bits, equal, equal_int, from_bits, ivec, less, less_equal, real, select, splat, splat_int, vec,
    vmax, vmin, vsqrt,
)


cdef inline vec times_power_of_two(vec x, ivec n) noexcept nogil:
    """x 2^n, for n from far below the denormals up to 0, with one rounding."""
    if is_double():
        return x * power_of_two(n + splat_int(128)) * splat(2.0 ** -128)
    return x * power_of_two(n + splat_int(64)) * splat(2.0 ** -64)


cdef inline vec vexpm1(vec x) noexcept nogil:
    cdef ivec n
    cdef vec fraction = expm1_reduced(vmin(constant(89, 710), vmax(splat(-40), x)), &n)
    cdef vec half = power_of_two(n - splat_int(1))  # 2^n itself may overflow
    cdef vec result = (half * fraction + (half - splat(0.5))) * splat(2)
    return select(less(vabs(x), constant(1e-8, 1e-17)), x, result)


cdef inline vec vexp2(vec x) noexcept nogil:
    cdef vec bounded = vmin(constant(129, 1025), vmax(constant(-151, -1076), x))
    cdef vec shifted = bounded + rounder()
    cdef vec fraction = expm1_small((bounded - (shifted - rounder())) * splat(0.6931471805599453))
    return times_any_power_of_two(splat(1) + fraction, bits(shifted) - bits(rounder()))


cdef inline vec split_binary(vec x, double lowest, vec* n) noexcept nogil:
    """Write a positive x as 2^n m, with m from `lowest` up to twice that, and return m."""
    cdef ivec is_tiny = less(x, constant(2.0 ** -126, 2.0 ** -1022))
    cdef ivec pattern = bits(select(is_tiny, x * splat(2.0 ** 64), x))
    cdef ivec exponent = (pattern - bits(splat(lowest))) >> splat_int(FRACTION_BITS)
    n[0] = small_to_real(exponent - (is_tiny & splat_int(64)))
    return from_bits(pattern - (exponent << splat_int(FRACTION_BITS)))


cdef inline vec atanh_curve(vec z, bint longer) noexcept nogil:
    """2 (atanh(s) - s) / s^3, for z = s^2 < 0.03. If `longer`, it has bits to spare."""
    cdef vec series = splat(2.0 / 9)
    if is_double():
        series = splat(2.0 / 21) + z * splat(2.0 / 23) if longer else splat(2.0 / 21)
        series = horner(z, series, 6, [2.0 / 19, 2.0 / 17, 2.0 / 15, 2.0 / 13, 2.0 / 11, 2.0 / 9])
    elif longer:
        series = series + z * splat(2.0 / 11)
    return horner(z, series, 3, [2.0 / 7, 2.0 / 5, 2.0 / 3])


cdef inline vec log_reduced(vec x, vec* n) noexcept nogil:
    """Write x as 2^n (1 + f), with 1 + f between sqrt(1/2) and sqrt(2), and return log(1 + f).

    That is 2 atanh(s) for s = f / (2 + f), whose series converges quickly. Its first term 2s
    equals f - sf, which leaves the rounding of s in a small correction only.
    """
    cdef vec f = split_binary(x, 0.70710678, n) - splat(1)
    cdef vec s = f / (splat(2) + f)
    cdef vec z = s * s
    return f - s * (f - z * atanh_curve(z, False))


cdef inline vec mend_logarithm(vec result, vec x) noexcept nogil:
    """Put right the lanes where x is not a positive finite number."""
    result = select(less(x, splat(0)), splat(NAN), select(less(x, splat(INFINITY)), result, x))
    return select(equal(x, splat(0)), splat(-INFINITY), result)


cdef inline vec vlog(vec x) noexcept nogil:
    cdef vec n
    cdef vec small = log_reduced(x, &n)
    return mend_logarithm(small + n * ln2_tail() + n * ln2_head(), x)


cdef inline vec vlog10(vec x) noexcept nogil:
    cdef vec n
    cdef vec small = log_reduced(x, &n) * splat(0.4342944819032518)
    small = small + n * constant(4.605038981195214e-6, 1.1451100898021838e-10)  # log10(2), split
    return mend_logarithm(small + n * constant(0.301025390625, 0.3010299955494702), x)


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


cdef inline vec vlogaddexp(vec a, vec b) noexcept nogil:
    cdef vec gap = select(equal(a, b), splat(0), vabs(a - b))  # equal infinities are no way apart
    return vmax(a, b) + vlog1p(vexp(-gap))


cdef inline vec shifted_sine(vec size, int quarters) noexcept nogil:
    """sin(size + quarters * pi / 2), for a size from 0 to 12000, or in float64 a million."""
    cdef vec shifted = size * splat(0.6366197723675814) + rounder()
    cdef vec n = shifted - rounder(), r, sine, cosine
    cdef ivec quadrant = bits(shifted) + splat_int(quarters)
    # pi / 2 in pieces so short that their products with n are exact. Near a zero of the result,
    # most of their digits cancel.
    if is_double():
        r = size - n * splat(1.5707963267341256) - n * splat(6.077100506303966e-11)
        r = r - n * splat(2.0222662487111665e-21) - n * splat(8.4784276603689e-32)
    else:
        r = size - n * splat(1.5703125) - n * splat(4.837512969970703e-4)
        r = r - n * splat(7.549533620476723e-8) - n * splat(2.5632829192545614e-12)
        r = r - n * splat(6.123233995736766e-17)
    cdef vec z = r * r
    sine, cosine = splat(1.0 / 362880), splat(-1.0 / 3628800)
    if is_double():
        sine = horner(z, splat(1 / 355687428096e3), 4, [
            -1 / 1307674368e3, 1.0 / 6227020800.0, -1.0 / 39916800, 1.0 / 362880
        ])
        cosine = horner(z, splat(1 / 20922789888e3), 3, [
            -1.0 / 87178291200.0, 1.0 / 479001600, -1.0 / 3628800
        ])
    sine = r + r * z * horner(z, sine, 3, [-1.0 / 5040, 1.0 / 120, -1.0 / 6])
    cosine = horner(z, cosine, 5, [1.0 / 40320, -1.0 / 720, 1.0 / 24, -0.5, 1.0])
    cdef vec result = select(equal_int(quadrant & splat_int(1), splat_int(0)), sine, cosine)
    return from_bits(bits(result) ^ ((quadrant >> 1) << splat_int(8 * sizeof(real) - 1)))


cdef inline double scalar_sine(double x, double quarters) noexcept nogil:
    return cos(x) if quarters else sin(x)


cdef inline vec vsin(vec x) noexcept nogil:
    cdef vec result = times_sign_of(shifted_sine(vabs(x), 0), x)
    return mend(result, less(constant(12000, 1e6), vabs(x)), scalar_sine, x, splat(0))


cdef inline vec vcos(vec x) noexcept nogil:
    cdef vec result = shifted_sine(vabs(x), 1)
    return mend(result, less(constant(12000, 1e6), vabs(x)), scalar_sine, x, splat(1))


cdef inline vec bell_reduced(vec t, double rate, ivec* n) noexcept nogil:
    """Write exp(-rate t^2) as 2^n (1 + fraction), and return the fraction. `rate` is 1 or 1/2.

    Rounding t^2 would cost up to 50 ulp, so t is split into a head that squares exactly and a rest.
    """
    cdef vec coarse = rounder() * constant(2.0 ** -8, 2.0 ** -20)
    cdef vec head = (t + coarse) - coarse
    cdef vec r = reduce_by_ln2(splat(-rate) * head * head, n)
    return expm1_small(r - splat(rate) * (t - head) * (t + head))


cdef inline vec within_bell(vec t) noexcept nogil:
    """Beyond this, exp(-t^2 / 2) is 0."""
    return vmin(constant(15, 39), t)


cdef inline vec bell_over_tail(vec t) noexcept nogil:
    """exp(-t^2 / 2) / P(X > t) for a standard normal X, and t from 0 up to `within_bell`.

    That is 2 at 0 and approaches sqrt(2 pi) t. What lies between is a rational function, fitted by
    five rounds of linear least squares on the relative error, in mpmath, at points crowded near 0.
    """
    cdef vec top, bottom
    if is_double():
        top = horner(t, splat(1.014968061989212e-6), 9, [
            2.9740603457896968e-5, 0.00042764654543399013, 0.003907337131460897,
            0.024828767002603544, 0.11347036068606445, 0.3731863212407729, 0.8554452592390379,
            1.2522985445161832, 0.9108591530252692,
        ])
        bottom = horner(t, splat(5.074840309973588e-7), 10, [
            1.550633863887971e-5, 0.00023325758620653674, 0.002244741519124482,
            0.015188881282269058, 0.07519328660876315, 0.27540166164201074, 0.7376895189207819,
            1.388939543225352, 1.6748342311591164, 1.0,
        ])
    else:
        top = horner(t, splat(0.00498677082), 4, [
            0.0534289457, 0.266812013, 0.715576689, 0.91085925
        ])
        bottom = horner(t, splat(0.00249338541), 5, [
            0.0298397793, 0.170789047, 0.565930546, 1.08558774, 1.0
        ])
    return splat(2) + t * (splat(2.5066282746310002) - top / bottom)


cdef inline vec times_normal_tail(vec factor, vec t) noexcept nogil:
    """factor * P(X > t)."""
    cdef ivec n
    cdef vec fraction = bell_reduced(t, 0.5, &n)
    return times_power_of_two((factor + factor * fraction) / bell_over_tail(t), n)


cdef inline vec erfc_positive(vec x) noexcept nogil:
    cdef ivec n
    x = vmin(constant(10.5, 27.5), x)
    cdef vec fraction = bell_reduced(x, 1, &n)
    cdef vec ratio = bell_over_tail(x * splat(1.4142135623730951))
    return times_power_of_two((splat(2) + splat(2) * fraction) / ratio, n)


cdef inline vec verfc(vec x) noexcept nogil:
    cdef vec tail = erfc_positive(vabs(x))
    return select(less(x, splat(0)), splat(2) - tail, tail)


cdef inline vec erf_below_one(vec x) noexcept nogil:
    if is_double():
        return x + x * horner(x * x, splat(5.957176147748911e-11), 12, [
            -1.1372848856791674e-9, 1.4659775274047436e-8, -1.6350312701054695e-7,
            1.6461000484121368e-6, -1.4925595266831182e-5, 0.0001205533111164271,
            -0.000854832698083379, 0.0052239776248180145, -0.026866170645076792,
            0.11283791670954879, -0.3761263890318375, 0.1283791670955126,
        ])
    return x + x * horner(x * x, splat(7.87587506e-5), 6, [
        -8.01686429e-4, 5.18908742e-3, -0.026854212, 0.112835947, -0.376126267, 0.128379166
    ])


cdef inline vec verf(vec x) noexcept nogil:
    cdef vec far = splat(1) - erfc_positive(vmin(constant(4.3, 6.2), vabs(x)))
    return select(less(vabs(x), splat(1)), erf_below_one(x), times_sign_of(far, x))


cdef inline vec verfinv(vec y) noexcept nogil:
    """As Giles (2010) found, erfinv(y) / y is smooth in w = -log(1 - y^2), or far out in its root.

    That gives float32's digits. One step of Halley's method then gives those of float64.
    """
    cdef vec size = vabs(y), miss
    cdef vec w = -vlog((splat(1) - size) * (splat(1) + size))
    cdef vec x = horner(w - splat(2.5), splat(-8.93192597e-9), 9, [
        2.33359672e-8, 4.68131348e-7, -3.46398527e-6, -4.97241969e-6, 0.000218349386,
        -0.00125272639, -0.00417739288, 0.246640279, 1.50140936,
    ])
    if any_lane(less(splat(5), w)):
        x = select(less(splat(5), w), horner(vsqrt(w) - splat(4), splat(-4.18647061e-7), 12, [
            1.60514774e-6, 1.72268283e-6, -1.56341246e-5, 2.46352326e-5, -2.09340337e-5,
            4.5659199e-5, -0.000128192511, 0.000328231229, -0.000864838028, 0.00125793356,
            1.00949275, 3.83978388,
        ]), x)
    x = x * size
    if is_double():
        miss = splat(1) - size - erfc_positive(x)
        miss = select(less(x, splat(1)), erf_below_one(x) - size, miss)
        x = x - miss / (splat(1.1283791670955126) * vexp(-x * x) + x * miss)
    return times_sign_of(select(equal(size, splat(1)), splat(INFINITY), x), y)


cdef inline double scalar_lgamma(double x, double unused) noexcept nogil:
    return lgamma(x)


cdef inline vec vlgamma(vec x) noexcept nogil:
    """Stirling's series from 8 on. A smaller x steps to 2 + t, by Gamma(x + 1) = x Gamma(x)."""
    cdef ivec is_large = less_equal(splat(8), x), is_small = less(x, splat(1.5))
    cdef vec t = vmin(splat(8), x), product = splat(1), near, far
    cdef int step
    t = t - ((t + rounder()) - rounder())
    t = select(equal(x, splat(1.5)) | equal(x, splat(0.5)), splat(-0.5), t)
    for step in range(2, 8):
        product = select(less(t + splat(step + 0.5), x), product * (t + splat(step)), product)
    product = select(is_small, select(less(x, splat(0.5)), x + x * x, x), product)
    cdef vec logarithm = vlog(select(is_large, x, product)), inverse = splat(1) / vmax(splat(1), x)
    if is_double():
        near = horner(t, splat(2.7475390051909663e-7), 8, [
            -5.811277768921246e-7, 9.242852225162277e-7, -1.9743106888421067e-6,
            4.3828545383846665e-6, -9.45628851510172e-6, 2.050601970174762e-5,
            -4.4923727564247656e-5, 9.945761692157133e-5,
        ])
        near = horner(t, near, 9, [
            -0.00022315497746292723, 0.0005096695196526673, -0.0011927539009983087,
            0.002890510330865901, -0.007385551028935545, 0.02058080842778338, -0.06735230105319563,
            0.3224670334241132, 0.42278433509846713,
        ])
        far = horner(inverse * inverse, splat(-3617.0 / 122400), 6, [
            1.0 / 156, -691.0 / 360360, 1.0 / 1188, -1.0 / 1680, 1.0 / 1260, -1.0 / 360
        ])
    else:
        near = horner(t, splat(-0.000250562021), 8, [
            0.00057025125, -0.00118748481, 0.00287886868, -0.00738592088, 0.0205816254,
            -0.0673522941, 0.322467018, 0.422784335,
        ])
        far = splat(-1.0 / 360)
    near = near * t + select(is_small, -logarithm, logarithm)
    far = splat(0.4189385332046727) + inverse * (splat(1.0 / 12) + inverse * inverse * far)
    far = (x - splat(0.5)) * (logarithm - splat(1)) + far
    cdef ivec is_usual = less(splat(0), x) & less(x, splat(INFINITY))
    return mend(select(is_large, far, near), ~is_usual, scalar_lgamma, x, x)


# GELU and SiLU are x g(x) for a gate with g(-x) = 1 - g(x). That is max(x, 0) - |x| g(-|x|), in
# which nothing cancels; likewise the slope at x is 1 minus the slope at -x.

cdef inline vec vgelu(vec x) noexcept nogil:
    cdef vec t = within_bell(vabs(x))
    return vmax(splat(0), x) - times_normal_tail(t, t)


cdef inline vec gelu_slope(vec x) noexcept nogil:
    cdef ivec n
    cdef vec t = within_bell(vabs(x))
    cdef vec bell = splat(1) + bell_reduced(t, 0.5, &n)
    cdef vec left = splat(1) / bell_over_tail(t) - t * splat(0.3989422804014327)
    left = times_power_of_two(bell * left, n)
    return select(less(x, splat(0)), left, splat(1) - left)


cdef inline vec times_logistic_tail(vec factor, vec t) noexcept nogil:
    """factor * sigmoid(-t), for t from 0 to 130, or in float64 to 780."""
    cdef ivec n
    cdef vec fraction = expm1_reduced(-t, &n)
    cdef vec small = times_power_of_two(splat(1) + fraction, n)
    return times_power_of_two((factor + factor * fraction) / (splat(1) + small), n)


cdef inline vec vsilu(vec x) noexcept nogil:
    cdef vec t = vmin(constant(120, 770), vabs(x))
    return vmax(splat(0), x) - times_logistic_tail(t, t)


cdef inline vec logistic_gate_slope(vec x, vec logit, vec growth) noexcept nogil:
    """The slope of x sigmoid(f(x)) for an odd f, given f(|x|) and |x| f'(|x|)."""
    cdef vec gate = times_logistic_tail(splat(1), logit)
    cdef vec left = gate - gate * (splat(1) - gate) * growth
    return select(less(x, splat(0)), left, splat(1) - left)


cdef inline vec silu_slope(vec x) noexcept nogil:
    cdef vec t = vmin(constant(120, 770), vabs(x))
    return logistic_gate_slope(x, t, t)


cdef inline vec gelu_cubic(vec t, real weight) noexcept nogil:
    """GELU's tanh form is x sigmoid(gelu_cubic(x, 1)). Weight 3 gives x times the cubic's slope."""
    return t * (splat(1.5957691216057308) + t * t * splat(weight * <real>0.07135481627260025))


cdef inline vec vgelu_tanh(vec x) noexcept nogil:
    """The rounding of the cubic is felt in the left tail, so only this one can pass 4 ulp."""
    cdef vec t = vmin(constant(11.5, 21.8), vabs(x))
    return vmax(splat(0), x) - times_logistic_tail(t, gelu_cubic(t, 1))


cdef inline vec gelu_tanh_slope(vec x) noexcept nogil:
    cdef vec t = vmin(constant(11.5, 21.8), vabs(x))
    return logistic_gate_slope(x, gelu_cubic(t, 1), gelu_cubic(t, 3))
