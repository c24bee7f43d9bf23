// Ways to combine two values, and to do so across a warp or a block, or in memory.
#pragma once
#include "common.cuh"

struct Sum {
    template <class T> static T identity() { return T(0); }
    template <class T> static T combine(T a, T b) { return a + b; }
};
struct Prod {
    template <class T> static T identity() { return T(1); }
    template <class T> static T combine(T a, T b) { return a * b; }
};
struct Max {
    template <class T> static T identity() {
        if constexpr (is_float<T>) return -infinity<T>();
        else return T(1ULL << (8 * sizeof(T) - 1));
    }
    template <class T> static T combine(T a, T b) { return larger(a, b); }
};
struct Min {
    template <class T> static T identity() {
        if constexpr (is_float<T>) return infinity<T>();
        else return ~Max::identity<T>();
    }
    template <class T> static T combine(T a, T b) { return smaller(a, b); }
};

// Every lane of the warp must call it, and every lane gets the result.
template <class Fold, class T>
T fold_warp(T value) {
#pragma unroll
    for (int distance = WARP / 2; distance; distance /= 2)
        value = Fold::combine(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
}

// The same for a one-dimensional block of whole warps.
template <class Fold, class T>
T fold_block(T value) {
    __shared__ T of_warps[WARP];
    u32 lane = threadIdx.x % WARP;
    value = fold_warp<Fold>(value);
    __syncthreads();  // an earlier call may still be reading
    if (lane == 0) of_warps[threadIdx.x / WARP] = value;
    __syncthreads();
    value = lane < blockDim.x / WARP ? of_warps[lane] : Fold::template identity<T>();
    return fold_warp<Fold>(value);
}

// `*address = combine(*address, value)`, safe from other threads. Not for products of complex128.
template <class Fold, class T>
void fold_atomically(T* address, Compute<T> value) {
    constexpr bool adds = is_same<Fold, Sum>;
    if constexpr (adds && (is_float<T> || is_same<T, i32>)) {
        atomicAdd(address, value);
    } else if constexpr (adds && is_same<T, i64>) {
        atomicAdd(reinterpret_cast<u64*>(address), u64(value));
    } else if constexpr (adds && is_complex<T>) {
        atomicAdd(&address->real, value.real);
        atomicAdd(&address->imag, value.imag);
    } else {  // Swap the whole word that holds the element, until nobody has come between.
        static_assert(sizeof(T) <= 8);
        using Word = Either<sizeof(T) == 8, u64, u32>;
        u32 place = u64(address) % sizeof(Word);
        Word* word = reinterpret_cast<Word*>(reinterpret_cast<char*>(address) - place);
        Word seen = atomicCAS(word, Word(0), Word(0)), expected;
        do {
            Word changed = expected = seen;
            T item;
            memcpy(&item, reinterpret_cast<char*>(&changed) + place, sizeof(T));
            item = convert<T>(Fold::combine(widen(item), value));
            memcpy(reinterpret_cast<char*>(&changed) + place, &item, sizeof(T));
            seen = atomicCAS(word, expected, changed);
        } while (seen != expected);
    }
}
