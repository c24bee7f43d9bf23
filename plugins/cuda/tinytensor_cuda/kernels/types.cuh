// The element types, and conversions between them.
//
// No kernel includes a header of the CUDA toolkit or of C++, so NVRTC alone can compile them. A
// function without `__global__` runs on the device.
#pragma once

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned int;
using i64 = long long;
using u64 = unsigned long long;

// These two only store. Their arithmetic is done in float.
struct float16 { u16 bits; };
struct bfloat16 { u16 bits; };

// These are only converted. SPECIAL is the first code that is not a finite number.
template <int FRACTION, int BIAS, int SPECIAL> struct float8 { u8 bits; };
using float8_e4m3fn = float8<3, 7, 0x7f>;
using float8_e5m2 = float8<2, 15, 0x7c>;
using float8_e4m3fnuz = float8<3, 8, 0x80>;
using float8_e5m2fnuz = float8<2, 16, 0x80>;
using float8_e8m0fnu = float8<0, 127, 0xff>;

template <class R>
struct alignas(2 * sizeof(R)) complex {
    R real, imag;
    complex() = default;
    complex(R real, R imag = 0) : real(real), imag(imag) {}

    friend complex operator-(complex a) { return {-a.real, -a.imag}; }
    friend complex operator+(complex a, complex b) { return {a.real + b.real, a.imag + b.imag}; }
    friend complex operator-(complex a, complex b) { return {a.real - b.real, a.imag - b.imag}; }
    friend complex operator*(complex a, complex b) {
        return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
    }
    // Smith's method, in which no square can overflow.
    friend complex operator/(complex a, complex b) {
        if (b.real == 0 && b.imag == 0) return {a.real / fabs(b.real), a.imag / fabs(b.real)};
        if (fabs(b.real) < fabs(b.imag)) a = {a.imag, -a.real}, b = {b.imag, -b.real};
        R ratio = b.imag / b.real, scale = b.real + b.imag * ratio;
        return {(a.real + a.imag * ratio) / scale, (a.imag - a.real * ratio) / scale};
    }
    friend bool operator==(complex a, complex b) { return a.real == b.real && a.imag == b.imag; }
    friend bool operator!=(complex a, complex b) { return !(a == b); }
};
using complex64 = complex<float>;
using complex128 = complex<double>;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_half = is_same<T, float16> || is_same<T, bfloat16>;
template <class T> constexpr bool is_float8 = false;
template <int F, int B, int S> constexpr bool is_float8<float8<F, B, S>> = true;
template <class T> constexpr bool is_float = is_same<T, float> || is_same<T, double>;
template <class T> constexpr bool is_complex = is_same<T, complex64> || is_same<T, complex128>;
template <class T> constexpr bool is_integer = !is_half<T> && !is_float<T> && !is_complex<T>;

template <bool FIRST, class A, class B> struct Choice { using type = A; };
template <class A, class B> struct Choice<false, A, B> { using type = B; };
template <bool FIRST, class A, class B> using Either = typename Choice<FIRST, A, B>::type;

// The type that arithmetic on a T is done in, and the one that sums of T are kept in.
template <class T> using Compute = Either<is_half<T>, float, T>;
template <class T> using Total = Either<is_integer<T>, i64, Compute<T>>;

template <class T> T infinity() { return T(__int_as_float(0x7f800000)); }

#ifdef __CUDACC__
inline float widen_float16(u16 bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}
inline u16 round_to_float16(float value) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}
#endif

inline u16 round_to_bfloat16(float value) {
    u32 bits = __float_as_uint(value);
    return value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <int FRACTION, int BIAS, int SPECIAL>
float widen_float8(float8<FRACTION, BIAS, SPECIAL> number) {
    constexpr u32 nan = 0x7fc00000;
    u32 code = number.bits, size = code & 0x7f;
    if (FRACTION == 0) return __uint_as_float(code == 0xff ? nan : code ? code << 23 : 0x400000);
    u32 bits = (size << (23 - FRACTION)) + ((127 - BIAS) << 23);
    if (size >> FRACTION == 0)
        bits = __float_as_uint(size * __uint_as_float((128 - BIAS - FRACTION) << 23));
    if (size >= SPECIAL || code == SPECIAL) bits = size == 0x7c ? 0x7f800000 : nan;
    return __uint_as_float(bits | (code & 0x80) << 24);
}

// To nearest, with ties to even. The cpu's float8.pxd explains the steps.
template <int FRACTION, int BIAS, int SPECIAL>
u8 round_to_float8(float value, float8<FRACTION, BIAS, SPECIAL>) {
    constexpr u32 dropped = 23 - FRACTION, large = (128 - BIAS + dropped) << 23;
    u32 bits = __float_as_uint(value) & 0x7fffffff, sign = __float_as_uint(value) >> 24 & 0x80;
    if (FRACTION == 0)
        return bits >= 0x7f800000 ? 0xff : bits > 0x400000 ? (bits + 0x400000) >> 23 : 0;
    u32 code = (bits - ((127 - BIAS) << 23) + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1));
    code >>= dropped;
    if (bits < (128 - BIAS) << 23)
        code = __float_as_uint(__uint_as_float(bits) + __uint_as_float(large)) - large;
    if (SPECIAL == 0x80) return code > 0x7f ? 0x80 : code ? code | sign : 0;
    constexpr u32 most = SPECIAL == 0x7f ? 0x7e : SPECIAL;
    return (value != value ? 0x7f : code < most ? code : most) | sign;
}

// C++ leaves a float that is out of range undefined. This saturates, and makes NaN 0.
template <class To, class From>
To saturate(From value) {
    constexpr To lowest = To(1ULL << (8 * sizeof(To) - 1)), highest = ~lowest;
    if (value >= -From(lowest)) return highest;
    return value > From(lowest) ? To(value) : value != value ? 0 : lowest;
}

template <class To, class From>
To convert(From value) {
    if constexpr (is_same<To, From>) return value;
    else if constexpr (is_same<From, float16>) return convert<To>(widen_float16(value.bits));
    else if constexpr (is_same<From, bfloat16>)
        return convert<To>(__uint_as_float(u32(value.bits) << 16));
    else if constexpr (is_float8<From>) return convert<To>(widen_float8(value));
    else if constexpr (is_same<To, bool>) return value != From(0);
    else if constexpr (is_complex<From> && is_complex<To>) return To(value.real, value.imag);
    else if constexpr (is_complex<From>) return convert<To>(value.real);
    else if constexpr (is_same<To, float16>) return {round_to_float16(float(value))};
    else if constexpr (is_same<To, bfloat16>) return {round_to_bfloat16(float(value))};
    else if constexpr (is_float8<To>) return {round_to_float8(float(value), To{})};
    else if constexpr (is_float<From> && is_same<To, u64>)
        return value >= From(1ULL << 63) ? u64(value) : u64(saturate<i64>(value));
    else if constexpr (is_float<From> && is_same<To, i32>) return saturate<i32>(value);
    else if constexpr (is_float<From> && is_integer<To>) return To(saturate<i64>(value));
    else return To(value);
}

template <class T> Compute<T> widen(T value) { return convert<Compute<T>>(value); }

// Both let NaN through.
template <class T> T larger(T a, T b) { return a > b || a != a ? a : b; }
template <class T> T smaller(T a, T b) { return a < b || a != a ? a : b; }
