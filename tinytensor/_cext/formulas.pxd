"""The scalar functions that the maps need and C's library lacks."""

from libc.complex cimport cabs, cexp, clog, cpow
from libc.math cimport (
    INFINITY, M_PI, NAN, atan2, copysign, cos, exp, expm1, floor, fmod, hypot, isinf, ldexp, log,
    log1p, rint, sin, tan,
)
from libc.stdint cimport int64_t, uint64_t


# Integers. A divisor of -1 is set apart because the most negative number over -1 traps.

cdef inline int64_t truncated_quotient(int64_t a, int64_t b) noexcept nogil:
    return -a if b == -1 else a // b  # with cdivision, `//` and `%` are C's


cdef inline int64_t truncated_rest(int64_t a, int64_t b) noexcept nogil:
    return 0 if b == -1 else a % b


cdef inline int64_t floored_quotient(int64_t a, int64_t b) noexcept nogil:
    return truncated_quotient(a, b) - (truncated_rest(a, b) != 0 and (a ^ b) < 0)


cdef inline int64_t floored_rest(int64_t a, int64_t b) noexcept nogil:
    cdef int64_t rest = truncated_rest(a, b)
    return rest + b if rest != 0 and (rest ^ b) < 0 else rest


cdef inline int64_t integer_power(int64_t base, int64_t exponent) noexcept nogil:
    cdef int64_t power = 1
    if exponent < 0:  # only 1 and -1 have a whole reciprocal
        return 0 if base != 1 and base != -1 else base if exponent & 1 else 1
    while exponent:
        if exponent & 1:
            power *= base
        base, exponent = base * base, exponent >> 1
    return power


cdef inline int64_t shift_left(int64_t a, int64_t places) noexcept nogil:
    return <int64_t>(<uint64_t>a << places) if 0 <= places < 64 else 0


cdef inline int64_t common_divisor(int64_t a, int64_t b) noexcept nogil:
    """Euclid's algorithm."""
    cdef uint64_t larger = -a if a < 0 else a, smaller = -b if b < 0 else b
    while smaller:
        larger, smaller = smaller, larger % smaller
    return larger


# Real numbers.

cdef inline double scale_binary(double a, double exponent) noexcept nogil:
    return ldexp(a, <int>(-4096 if not exponent > -4096 else min(exponent, 4096)))


cdef inline double real_floored_rest(double a, double b) noexcept nogil:
    cdef double rest = fmod(a, b)
    return rest + b if rest != 0 and (rest < 0) != (b < 0) else rest


cdef inline double real_floored_quotient(double a, double b) noexcept nogil:
    """Goes through the exact remainder, since a / b may round up to a whole number."""
    if b == 0:
        return a / b
    cdef double rest = fmod(a, b)
    cdef double nearly_whole = (a - rest) / b - (rest != 0 and (rest < 0) != (b < 0))
    cdef double whole = floor(nearly_whole)
    return copysign(whole + (nearly_whole - whole > 0.5), a / b)


cdef inline double digamma(double x) noexcept nogil:
    """Reflects to x > 0, climbs by psi(x) = psi(x + 1) - 1 / x, and sums Stirling's series."""
    cdef double total = 0, z, series
    if x <= 0:
        if x == rint(x):
            return copysign(INFINITY, -x) if x == 0 else NAN
        total, x = -M_PI / tan(M_PI * (x - rint(x))), 1 - x
    while x < 10:
        total, x = total - 1 / x, x + 1
    z = 1 / (x * x)
    series = 1.0 / 240 - z * (1.0 / 132 - z * (691.0 / 32760 - z / 12))
    series = 1.0 / 12 - z * (1.0 / 120 - z * (1.0 / 252 - z * series))
    return total + log(x) - 0.5 / x - z * series


cdef inline double trigamma(double x) noexcept nogil:
    """The derivative of each step of `digamma`."""
    cdef double total = 0, sign = 1, z, series
    if x < 0:
        z = M_PI / sin(M_PI * (x - rint(x)))
        total, sign, x = -z * z, -1, 1 - x
    while x < 10:
        total, x = total + 1 / (x * x), x + 1
    z = 1 / (x * x)
    series = 1.0 / 30 - z * (5.0 / 66 - z * (691.0 / 2730 - z * 7 / 6))
    series = 1.0 / 6 - z * (1.0 / 30 - z * (1.0 / 42 - z * series))
    return sign * (total + (1 + 0.5 / x + z * series) / x)


# Complex numbers.

cdef inline double complex from_parts(double real, double imag) noexcept nogil:
    """`real + imag * 1j` would turn an infinite `imag` into a NaN real part."""
    cdef double complex number = 0
    number.real, number.imag = real, imag
    return number


cdef inline double complex complex_sign(double complex z) noexcept nogil:
    cdef double size = cabs(z)
    return z if size == 0 else from_parts(z.real / size, z.imag / size)


cdef inline double complex complex_power(double complex z, double complex exponent) noexcept nogil:
    return from_parts(1, 0) if exponent == 0 else cpow(z, exponent)


cdef inline double complex complex_expm1(double complex z) noexcept nogil:
    cdef double half_sine = sin(z.imag / 2)  # cos y - 1 = -2 sin^2(y / 2), with no cancellation
    return from_parts(
        expm1(z.real) * cos(z.imag) - 2 * half_sine * half_sine, exp(z.real) * sin(z.imag)
    )


cdef inline double complex complex_log1p(double complex z) noexcept nogil:
    if not hypot(z.real, z.imag) < 0.5:
        return clog(from_parts(1 + z.real, z.imag))
    return from_parts(log1p(z.real * (2 + z.real) + z.imag * z.imag) / 2, atan2(z.imag, 1 + z.real))


cdef inline double complex complex_logaddexp(double complex a, double complex b) noexcept nogil:
    if a.real < b.real:
        a, b = b, a
    if isinf(a.real) and a.real == b.real:
        return a if a.real < 0 else clog(cexp(a) + cexp(b))
    return a + complex_log1p(cexp(b - a))
