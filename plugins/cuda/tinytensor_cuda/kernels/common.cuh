// What most kernels share: finding elements, wide loads, and reporting an error to the host.
#pragma once
#include "types.cuh"

constexpr int BLOCK = 256;  // threads in a block, unless a kernel says otherwise; as in launch.py
constexpr int WARP = 32;
constexpr u32 WHOLE_WARP = 0xffffffff;

template <class Index = i64>
Index thread_number() { return Index(blockIdx.x) * blockDim.x + threadIdx.x; }

#ifdef __CUDACC__
// The bytes that a launch asked for with `shared=`.
inline void* dynamic_shared() {
    extern __shared__ __align__(16) unsigned char dynamic_bytes[];
    return dynamic_bytes;
}
#endif

// V neighbours, moved by one instruction if they fit in 16 bytes. The address must be aligned.
template <class T, int V>
struct alignas(sizeof(T) * V < 16 ? sizeof(T) * V : 16) Pack { T items[V]; };

template <int V, class T>
Pack<T, V> load_pack(const T* address) { return *reinterpret_cast<const Pack<T, V>*>(address); }

template <int V, class T>
void store_pack(T* address, Pack<T, V> pack) { *reinterpret_cast<Pack<T, V>*>(address) = pack; }

// One shape, and the strides of N tensors of that shape, innermost dimension first. layouts.py
// fills it. `I` is u32 when every count and offset is below 2^31, and otherwise u64.
template <class I, int MAX_RANK, int N>
struct Layout {
    using Index = I;
    struct Offsets { I of[N]; };

    I count, rank;
    I sizes[MAX_RANK], magics[MAX_RANK], shifts[MAX_RANK];
    I strides[MAX_RANK][N];

    // A GPU has no divider, so multiply by a reciprocal (Granlund and Montgomery, 1994).
    I divide(I number, int dim) const {
        if constexpr (sizeof(I) == 4)
            return (__umulhi(number, magics[dim]) + number) >> shifts[dim];
        else return number / sizes[dim];
    }

    // Where each tensor has its element of this number.
    Offsets locate(I number) const {
        Offsets offsets = {};
#pragma unroll
        for (int dim = 0; dim < MAX_RANK; dim++) {
            bool last = dim + 1 == rank;
            I rest = last ? 0 : divide(number, dim), position = number - rest * sizes[dim];
#pragma unroll
            for (int tensor = 0; tensor < N; tensor++)
                offsets.of[tensor] += position * strides[dim][tensor];
            if (last) break;
            number = rest;
        }
        return offsets;
    }
};

// Host memory that a kernel writes to instead of raising. faults.py raises at the next wait.
struct Fault { volatile i64 code, value, size; };
constexpr i64 BAD_INDEX = 1, ZERO_DIVISOR = 2;

inline void report(Fault* fault, i64 code, i64 value = 0, i64 size = 0) {
    if (fault->code == 0) fault->value = value, fault->size = size, fault->code = code;
}

// Whether `index` is in range(low, high). If not, the caller must skip its access.
inline bool in_range(i64 index, i64 low, i64 high, Fault* fault) {
    if (index >= low && index < high) return true;
    report(fault, BAD_INDEX, index, high);
    return false;
}
