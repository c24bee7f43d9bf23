// Elementary functions of complex numbers. The inverse ones follow Kahan, "Branch cuts for complex
// elementary functions" (1987).
#pragma once
#include "types.cuh"

#define COMPLEX_FUNCTION(name) template <class R> complex<R> name(complex<R> z)

constexpr double PI = 3.141592653589793, LN_2 = 0.6931471805599453, LN_10 = 2.302585092994046;

template <class T> T conj(T a) { return a; }
COMPLEX_FUNCTION(conj) { return {z.real, -z.imag}; }
COMPLEX_FUNCTION(times_i) { return {-z.imag, z.real}; }
COMPLEX_FUNCTION(over_i) { return {z.imag, -z.real}; }
template <class R> R fabs(complex<R> z) { return hypot(z.real, z.imag); }
template <class R> complex<R> scaled(complex<R> z, R by) { return {z.real * by, z.imag * by}; }

// These keep the sign of a zero imaginary part, which decides the side of a branch cut.
COMPLEX_FUNCTION(one_minus) { return {1 - z.real, -z.imag}; }
COMPLEX_FUNCTION(one_plus) { return {1 + z.real, z.imag}; }

COMPLEX_FUNCTION(sqrt) {
    if (fabs(z.imag) == infinity<R>()) return {infinity<R>(), z.imag};
    if (z == 0) return {0, z.imag};
    R large = sqrt(fabs(z.real) / 2 + hypot(z.real / 2, z.imag / 2));
    R small = fabs(z.imag) / (2 * large);
    if (z.real < 0) return {small, copysign(large, z.imag)};
    return {large, copysign(small, z.imag)};
}
COMPLEX_FUNCTION(rsqrt) { return 1 / sqrt(z); }

COMPLEX_FUNCTION(exp) {
    R size = exp(z.real);
    return {size * cos(z.imag), z.imag == 0 ? z.imag : size * sin(z.imag)};
}
COMPLEX_FUNCTION(exp2) { return exp(scaled(z, R(LN_2))); }
COMPLEX_FUNCTION(expm1) {
    R half_sine = sin(z.imag / 2);
    return {expm1(z.real) * cos(z.imag) - 2 * half_sine * half_sine, exp(z).imag};
}

COMPLEX_FUNCTION(log) { return {log(fabs(z)), atan2(z.imag, z.real)}; }
COMPLEX_FUNCTION(log2) { return scaled(log(z), R(1 / LN_2)); }
COMPLEX_FUNCTION(log10) { return scaled(log(z), R(1 / LN_10)); }
COMPLEX_FUNCTION(log1p) {
    if (!(fabs(z) < R(0.5))) return log(one_plus(z));
    return {log1p(z.real * (2 + z.real) + z.imag * z.imag) / 2, atan2(z.imag, 1 + z.real)};
}

template <class R>
complex<R> pow(complex<R> base, complex<R> exponent) {
    if (exponent == 0) return 1;
    if (base == 0 && exponent.real > 0) return 0;
    return exp(exponent * log(base));
}

COMPLEX_FUNCTION(sinh) { return {sinh(z.real) * cos(z.imag), cosh(z.real) * sin(z.imag)}; }
COMPLEX_FUNCTION(cosh) { return {cosh(z.real) * cos(z.imag), sinh(z.real) * sin(z.imag)}; }
COMPLEX_FUNCTION(tanh) {
    if (fabs(z.real) > 20)  // where the squares below would overflow
        return {copysign(R(1), z.real), 2 * sin(2 * z.imag) * exp(-2 * fabs(z.real))};
    R tangent = tan(z.imag), beta = 1 + tangent * tangent, sine = sinh(z.real);
    R scale = 1 + beta * sine * sine;
    return {beta * sine * cosh(z.real) / scale, tangent / scale};
}
COMPLEX_FUNCTION(sin) { return over_i(sinh(times_i(z))); }
COMPLEX_FUNCTION(cos) { return cosh(times_i(z)); }
COMPLEX_FUNCTION(tan) { return over_i(tanh(times_i(z))); }

COMPLEX_FUNCTION(asin) {
    complex<R> below = sqrt(one_minus(z)), above = sqrt(one_plus(z));
    return {atan2(z.real, (below * above).real), asinh((conj(below) * above).imag)};
}
COMPLEX_FUNCTION(acos) {
    complex<R> below = sqrt(one_minus(z)), above = sqrt(one_plus(z));
    return {2 * atan2(below.real, above.real), asinh((conj(above) * below).imag)};
}
COMPLEX_FUNCTION(acosh) {
    complex<R> below = sqrt(-one_minus(z)), above = sqrt(one_plus(z));
    return {asinh((conj(below) * above).real), 2 * atan2(below.imag, above.real)};
}
COMPLEX_FUNCTION(atanh) {
    if (fabs(z) < R(0.5)) return scaled(log1p(z) - log1p(-z), R(0.5));
    return scaled(log(one_plus(z)) - log(one_minus(z)), R(0.5));
}
COMPLEX_FUNCTION(asinh) { return over_i(asin(times_i(z))); }
COMPLEX_FUNCTION(atan) { return over_i(atanh(times_i(z))); }
