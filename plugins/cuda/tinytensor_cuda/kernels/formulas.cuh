// Each map of `devices/reference/maps.py`, as a type named after it with an underscore.
#pragma once
#include "complex.cuh"

template <class T>
T magnitude(T a) {
    if constexpr (is_integer<T>) return a < 0 ? T(0 - u64(a)) : a;
    else return fabs(a);
}

template <class T>
T sign_of(T a) {
    if constexpr (is_complex<T>) return a == 0 ? a : a / fabs(a);
    else return (a > 0) - (a < 0);
}

// An integer divisor of 0 has been reported already. One of -1 could overflow.
template <class T>
T truncated_quotient(T a, T b) { return b == 0 ? 0 : i64(b) == -1 ? T(0 - u64(a)) : a / b; }

template <class T>
T truncated_rest(T a, T b) {
    if constexpr (is_float<T>) return fmod(a, b);
    else return b == 0 || i64(b) == -1 ? 0 : a % b;
}

template <class T>
T floored_rest(T a, T b) {
    T rest = truncated_rest(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T>
T floored_quotient(T a, T b) {
    T rest = truncated_rest(a, b), excess = rest != 0 && (rest < 0) != (b < 0);
    if constexpr (is_integer<T>) {
        return truncated_quotient(a, b) - excess;
    } else {
        if (b == 0) return a / b;
        T quotient = (a - rest) / b - excess;
        return quotient == 0 ? copysign(T(0), a / b) : rint(quotient);
    }
}

template <class T>
T power(T base, T exponent) {
    if constexpr (is_integer<T>) {
        if (exponent < 0) return magnitude(base) != 1 ? 0 : exponent & 1 ? base : 1;
        u64 result = 1, square = base;
        for (u64 bits = exponent; bits; bits >>= 1, square *= square)
            if (bits & 1) result *= square;
        return T(result);
    } else {
        return exponent == 2 ? base * base : pow(base, exponent);
    }
}

template <class T> T real_part(T a) { return a; }
template <class R> R real_part(complex<R> a) { return a.real; }

template <class T>
T log_add_exp(T a, T b) {
    bool rising = real_part(a) < real_part(b);
    T high = rising ? b : a, low = rising ? a : b;
    auto infinite = infinity<decltype(real_part(a))>();
    if (real_part(low) == -infinite || (real_part(low) == infinite && high == high)) return high;
    return high + log1p(exp(low - high));
}

template <class T>
T sigmoid(T a) {
    if constexpr (is_complex<T>) return 1 / (1 + exp(-a));
    else {
        T small = exp(-fabs(a));
        return (a < 0 ? small : 1) / (1 + small);
    }
}

// `a * gate`, where a closed gate stops even an infinity.
template <class T> T gated(T a, T gate) { return gate == 0 ? T(0) : a * gate; }

// The slope of `a * sigmoid(logit)`, where `rise` is that of `logit`.
template <class T>
T gated_slope(T a, T logit, T rise) {
    return sigmoid(logit) + gated(a * rise, sigmoid(logit) * sigmoid(-logit));
}

constexpr double GELU_RATE = 1.5957691216057308, GELU_CUBIC = 0.044715;  // the rate is sqrt(8 / pi)
template <class T> T gelu_logit(T a) { return T(GELU_RATE) * a * (1 + T(GELU_CUBIC) * a * a); }
template <class T> T gelu_rise(T a) { return T(GELU_RATE) * (1 + T(3 * GELU_CUBIC) * a * a); }
template <class T> T normal_cdf(T a) { return erfc(a * T(-0.7071067811865476)) / 2; }
template <class T> T normal_density(T a) { return exp(-a * a / 2) * T(0.3989422804014327); }

template <class T>
T common_divisor(T a, T b) {
    while (b != 0) {
        T rest = truncated_rest(a, b);
        a = b, b = rest;
    }
    return magnitude(a);
}

template <class T>
int binary_exponent(T a) {
    int exponent = 0;
    if (fabs(a) < infinity<T>()) frexp(a, &exponent);
    return exponent;
}

// Both take steps up to where Stirling's series is exact, and reflect negative numbers.
template <class T>
T digamma(T a) {
    if (a == 0) return -1 / a;
    T x = a < 0 ? 1 - a : a, sum = 0;
    for (; x < 12; x += 1) sum -= 1 / x;
    T z = 1 / (x * x), tail = T(1. / 240) - z * (T(1. / 132) - z * T(691. / 32760));
    sum += log(x) - T(0.5) / x;
    sum -= z * (T(1. / 12) - z * (T(1. / 120) - z * (T(1. / 252) - z * tail)));
    if (!(a < 0)) return sum;
    T turn = a - rint(a);
    return turn == 0 ? infinity<T>() * turn : sum - T(PI) * cospi(turn) / sinpi(turn);
}

template <class T>
T trigamma(T a) {
    T x = a < 0 ? 1 - a : a, sum = 0;
    for (; x < 12; x += 1) sum += 1 / (x * x);
    T z = 1 / (x * x), tail = T(1. / 30) - z * (T(5. / 66) - z * T(691. / 2730));
    sum += (1 + T(0.5) / x + z * (T(1. / 6) - z * (T(1. / 30) - z * (T(1. / 42) - z * tail)))) / x;
    T cosecant = T(PI) / sinpi(a - rint(a));
    return a < 0 ? cosecant * cosecant - sum : sum;
}

template <class T> bool shifts_out(T by) { return u64(by) >= 8 * sizeof(T); }

#define DEFINE_MAP(name, DIVIDES, parameters, ...) \
    struct name { \
        static constexpr bool divides = DIVIDES; \
        template <class T> static auto apply parameters { return __VA_ARGS__; } \
    };
// Small integers grow to int in C++, and this brings them back.
#define MAP(name, parameters, ...) DEFINE_MAP(name, false, parameters, T(__VA_ARGS__))
#define FUNCTION(name) MAP(name##_, (T a), name(a))
#define COMPARISON(name, symbol) DEFINE_MAP(name, false, (T a, T b), a symbol b)
#define DIVISION(name, function) DEFINE_MAP(name, true, (T a, T b), function(a, b))

MAP(copy_, (T a), a)

// Arithmetic.
MAP(add_, (T a, T b), a + b)
MAP(sub_, (T a, T b), a - b)
MAP(mul_, (T a, T b), a * b)
MAP(div_, (T a, T b), a / b)
MAP(neg_, (T a), -a)
MAP(abs_, (T a), magnitude(a))
MAP(sign_, (T a), sign_of(a))
MAP(copysign_, (T a, T b), copysign(a, b))
MAP(add_scaled_, (T a, T b, T scale), a + scale * b)
MAP(add_product_, (T a, T b, T c, T scale), a + scale * b * c)
MAP(add_quotient_, (T a, T b, T c, T scale), a + scale * b / c)
MAP(lerp_, (T a, T b, T w), fabs(w) < 0.5f ? a + w * (b - a) : b - (1 - w) * (b - a))
MAP(complex_, (T a, T b), a.real, b.real)
FUNCTION(conj)

// Rounding.
DIVISION(floor_divide_, floored_quotient)
DIVISION(trunc_divide_, truncated_quotient)
DIVISION(remainder_, floored_rest)
DIVISION(fmod_, truncated_rest)
MAP(round_, (T a), rint(a))
FUNCTION(floor) FUNCTION(ceil) FUNCTION(trunc)
MAP(gcd_, (T a, T b), common_divisor(a, b))
FUNCTION(binary_exponent)
MAP(ldexp_, (T a, T b), ldexp(a, saturate<i32>(b)))

// Powers, logarithms and angles.
MAP(pow_, (T a, T b), power(a, b))
MAP(logaddexp_, (T a, T b), log_add_exp(a, b))
MAP(xlogy_, (T a, T b), a == 0 && b == b ? 0 : a * log(b))
MAP(hypot_, (T a, T b), hypot(a, b))
MAP(atan2_, (T a, T b), atan2(a, b))
FUNCTION(sqrt) FUNCTION(rsqrt)
FUNCTION(exp) FUNCTION(exp2) FUNCTION(expm1)
FUNCTION(log) FUNCTION(log2) FUNCTION(log10) FUNCTION(log1p)
FUNCTION(sin) FUNCTION(cos) FUNCTION(tan) FUNCTION(sinh) FUNCTION(cosh) FUNCTION(tanh)
FUNCTION(asin) FUNCTION(acos) FUNCTION(atan) FUNCTION(asinh) FUNCTION(acosh) FUNCTION(atanh)
FUNCTION(erf) FUNCTION(erfc) FUNCTION(erfinv) FUNCTION(lgamma) FUNCTION(digamma) FUNCTION(trigamma)

// Comparing and choosing.
COMPARISON(eq_, ==) COMPARISON(ne_, !=)
COMPARISON(lt_, <) COMPARISON(le_, <=) COMPARISON(gt_, >) COMPARISON(ge_, >=)
MAP(maximum_, (T a, T b), larger(a, b))
MAP(minimum_, (T a, T b), smaller(a, b))
MAP(clamp_, (T a, T low, T high), smaller(larger(a, low), high))
MAP(where_, (T condition, T a, T b), condition != T(0) ? a : b)

// Bits.
MAP(and_, (T a, T b), a & b)
MAP(or_, (T a, T b), a | b)
MAP(xor_, (T a, T b), a ^ b)
MAP(left_shift_, (T a, T by), shifts_out(by) ? 0 : u64(a) << by)
MAP(right_shift_, (T a, T by), shifts_out(by) ? -(a < 0) : a >> by)

// Activations, and their slopes times an incoming gradient.
MAP(threshold_, (T a, T limit, T kept, T other), a <= limit ? other : kept)
MAP(window_, (T a, T low, T high, T kept), a <= low || a >= high ? 0 : kept)
MAP(leak_, (T a, T slope, T kept), a > 0 ? kept : kept * slope)
MAP(elu_, (T a, T gain, T depth, T rate), a > 0 ? gain * a : depth * expm1(rate * a))
MAP(hardswish_, (T a), a * smaller(larger(a + 3, T(0)), T(6)) / 6)
MAP(softplus_, (T a, T beta, T limit), beta * a > limit ? a : log_add_exp(beta * a, T(0)) / beta)
FUNCTION(sigmoid)
MAP(silu_, (T a), gated(a, sigmoid(a)))
MAP(gelu_, (T a), gated(a, normal_cdf(a)))
MAP(gelu_tanh_, (T a), gated(a, sigmoid(gelu_logit(a))))
MAP(sigmoid_backward_, (T y, T grad), grad * conj((1 - y) * y))
MAP(tanh_backward_, (T y, T grad), grad * conj(1 - y * y))
MAP(hardswish_backward_, (T a, T grad), a <= -3 ? 0 : a < 3 ? grad * (a / 3 + T(0.5)) : grad)
MAP(silu_backward_, (T a, T grad), grad * gated_slope(a, a, T(1)))
MAP(gelu_backward_, (T a, T grad), grad * (normal_cdf(a) + gated(a, normal_density(a))))
MAP(gelu_tanh_backward_, (T a, T grad), grad * gated_slope(a, gelu_logit(a), gelu_rise(a)))
