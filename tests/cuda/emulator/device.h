// CUDA's built-in names for g++. Each kernel file is compiled after this one, and needs no other.
#pragma once

struct Triple { unsigned x, y, z; };
struct Place { Triple thread, block, block_size, grid_size; };

// What machine.cpp supplies.
extern "C" {
extern Place emulated_place;
void emulated_barrier();
unsigned long long emulated_exchange(unsigned mask, unsigned long long value, int lane);
unsigned emulated_ballot(unsigned mask, bool vote);
void* dynamic_shared();
float widen_float16(unsigned short bits);
unsigned short round_to_float16(float value);
void emulated_check(const void* address, unsigned long size);
double emulated_erfinv(double value), emulated_sinpi(double value);
}

#ifndef MACHINE
#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static
#define threadIdx emulated_place.thread
#define blockIdx emulated_place.block
#define blockDim emulated_place.block_size
#define gridDim emulated_place.grid_size
#define __syncthreads emulated_barrier
#define memcpy __builtin_memcpy
#define UNCHECKED __attribute__((no_sanitize("kernel-address")))

#define UNARY(name) \
    inline float name(float a) { return __builtin_##name##f(a); } \
    inline float name##f(float a) { return __builtin_##name##f(a); } \
    inline double name(double a) { return __builtin_##name(a); }
#define BINARY(name) \
    inline float name(float a, float b) { return __builtin_##name##f(a, b); } \
    inline float name##f(float a, float b) { return __builtin_##name##f(a, b); } \
    inline double name(double a, double b) { return __builtin_##name(a, b); }
#define THROUGH_DOUBLE(name, value) \
    inline double name(double a) { return value; } \
    inline float name(float a) { return name(double(a)); } \
    inline float name##f(float a) { return name(a); }

UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(sqrt)
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(sinh) UNARY(cosh) UNARY(tanh)
UNARY(asin) UNARY(acos) UNARY(atan) UNARY(asinh) UNARY(acosh) UNARY(atanh)
UNARY(erf) UNARY(erfc) UNARY(lgamma)
BINARY(pow) BINARY(fmod) BINARY(hypot) BINARY(atan2) BINARY(copysign) BINARY(fmax) BINARY(fmin)
THROUGH_DOUBLE(rsqrt, 1 / sqrt(a))
THROUGH_DOUBLE(erfinv, emulated_erfinv(a))
THROUGH_DOUBLE(sinpi, emulated_sinpi(a))
THROUGH_DOUBLE(cospi, emulated_sinpi(0.5 - fabs(a)))
#undef UNARY
#undef BINARY
#undef THROUGH_DOUBLE

inline float ldexp(float a, int by) { return __builtin_ldexpf(a, by); }
inline double ldexp(double a, int by) { return __builtin_ldexp(a, by); }
inline float frexp(float a, int* exponent) { return __builtin_frexpf(a, exponent); }
inline double frexp(double a, int* exponent) { return __builtin_frexp(a, exponent); }
inline float __expf(float a) { return exp(a); }
inline float __logf(float a) { return log(a); }
inline double __dmul_rn(double a, double b) { return a * b; }
template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> T max(T a, T b) { return a < b ? b : a; }

inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }

inline int emulated_lane() {
    return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
}

// A lane outside the caller's group of `width` gives the caller its own value back.
template <class T>
T emulated_shuffle(unsigned mask, T value, int lane, int width) {
    unsigned long long bits = 0;
    static_assert(sizeof(T) <= sizeof(bits));
    memcpy(&bits, &value, sizeof(T));
    int own = emulated_lane();
    bits = emulated_exchange(mask, bits, lane >= 0 && lane / width == own / width ? lane : own);
    memcpy(&value, &bits, sizeof(T));
    return value;
}
#define SHUFFLE(name, lane) \
    template <class T> T name(unsigned mask, T value, int by, int width = 32) { \
        return emulated_shuffle(mask, value, lane, width); \
    }
SHUFFLE(__shfl_sync, emulated_lane() / width * width + by % width)
SHUFFLE(__shfl_xor_sync, emulated_lane() ^ by)
SHUFFLE(__shfl_down_sync, emulated_lane() + by)
SHUFFLE(__shfl_up_sync, emulated_lane() - by)
#undef SHUFFLE
#define __ballot_sync emulated_ballot
inline void __syncwarp(unsigned mask = 0xffffffff) { emulated_ballot(mask, false); }

// One thread runs at a time. The swap checks only its first byte, as a word may pass the end.
template <class T> T atomicAdd(T* at, T value) { T old = *at; *at = old + value; return old; }
template <class T> T atomicMax(T* at, T value) { T old = *at; *at = max(old, value); return old; }
template <class T> T atomicMin(T* at, T value) { T old = *at; *at = min(old, value); return old; }
template <class T>
UNCHECKED T atomicCAS(T* at, T expected, T value) {
    emulated_check(at, 1);
    T old = *at;
    if (old == expected) *at = value;
    return old;
}

// Calls a kernel with the arguments of a launch, and describes its parameters as (kind, bytes).
namespace emulated {
template <class T> constexpr int kind = __is_class(T) ? 's' : 'i';
template <class T> constexpr int kind<T*> = 'p';
template <> inline constexpr int kind<float> = 'f';
template <> inline constexpr int kind<double> = 'f';

template <class Function> struct Call;
template <class... Parameters>
struct Call<void (*)(Parameters...)> {
    UNCHECKED static void describe(int* into) {
        ((*into++ = kind<Parameters>, *into++ = sizeof(Parameters)), ...);
    }
    template <unsigned long... PLACES>
    UNCHECKED static void run(void (*kernel)(Parameters...), void** arguments) {
        kernel(*static_cast<Parameters*>(arguments[PLACES])...);
    }
    static void start(void (*kernel)(Parameters...), void** arguments) {
        run<__integer_pack(sizeof...(Parameters))...>(kernel, arguments);
    }
};
}

// A kernel's static memory holds nothing but its shared arrays.
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], __bss_start[], _end[];

#define EXPORT extern "C" __attribute__((visibility("default")))
#define EMULATE(...) \
    constexpr auto emulated_kernel = &__VA_ARGS__; \
    using EmulatedCall = emulated::Call<decltype(+emulated_kernel)>; \
    EXPORT void run(void** arguments) { EmulatedCall::start(emulated_kernel, arguments); } \
    EXPORT UNCHECKED void describe(char** bounds, int* parameters) { \
        bounds[0] = __ehdr_start, bounds[1] = __bss_start, bounds[2] = _end; \
        EmulatedCall::describe(parameters); \
    }
#endif
