// Pointwise functions, copies and fills, on any strides.
#include "common.cuh"
#include "formulas.cuh"

// Tensor number PLACE of the layout, or with no `data` a number. Arithmetic is done in C.
template <class T, class C, int PLACE>
struct alignas(16) Operand {
    alignas(16) C number;
    alignas(16) const T* data;

    // V neighbours along the innermost dimension. Bit PLACE of `packed` allows one wide load.
    template <int V, class L>
    Pack<C, V> read(const L& layout, const typename L::Offsets& offsets, u32 packed) const {
        Pack<C, V> values;
        const T* first = data + offsets.of[PLACE];
        if (V > 1 && packed >> PLACE & 1) {
            Pack<T, V> stored = load_pack<V>(first);
#pragma unroll
            for (int i = 0; i < V; i++) values.items[i] = convert<C>(stored.items[i]);
        } else {
#pragma unroll
            for (int i = 0; i < V; i++)
                values.items[i] = data ? convert<C>(first[i * layout.strides[0][PLACE]]) : number;
        }
        return values;
    }
};

template <class C>
void check_divisor(Fault* fault, C, C divisor) {
    if (is_integer<C> && divisor == 0) report(fault, ZERO_DIVISOR);
}

template <class Map, int V, class Out, class... Packs>
void apply(Out* out, Fault* fault, Packs... values) {
    Pack<Out, V> results;
#pragma unroll
    for (int i = 0; i < V; i++) {
        if constexpr (Map::divides) check_divisor(fault, values.items[i]...);
        results.items[i] = convert<Out>(Map::apply(values.items[i]...));
    }
    store_pack<V>(out, results);
}

// A block takes BLOCK * V elements. If `packed` allows it for `out`, a thread takes V neighbours.
template <class Map, int V, class L, class Out, class... Operands>
__global__ void __launch_bounds__(BLOCK)
map(L layout, u32 packed, Fault* fault, Out* out, Operands... operands) {
    using Index = typename L::Index;
    Index start = Index(blockIdx.x) * (BLOCK * V), end = start + BLOCK * V;
    if (packed & 1 && end <= layout.count) {
        auto at = layout.locate(start + threadIdx.x * V);
        apply<Map, V>(out + at.of[0], fault, operands.template read<V>(layout, at, packed)...);
        return;
    }
#pragma unroll 1
    for (Index number = start + threadIdx.x; number < end && number < layout.count;
         number += BLOCK) {
        auto at = layout.locate(number);
        apply<Map, 1>(out + at.of[0], fault, operands.template read<1>(layout, at, packed)...);
    }
}

// A copy from matrices that run down their columns to ones that run along their rows. Each square
// passes through shared memory, so that a warp both reads and writes neighbours. Blocks go
// along a row of squares, then down a column, then over the matrices.
template <class T, class L>
__global__ void __launch_bounds__(BLOCK) transpose(
    L matrices, u32 rows, u32 columns, T* out, i64 row_stride, const T* source, i64 column_stride
) {
    __shared__ T square[WARP][WARP + 1];  // the extra column spreads a column over the banks
    u32 across = (columns + WARP - 1) / WARP, down = (rows + WARP - 1) / WARP;
    u32 left = blockIdx.x % across * WARP, top = blockIdx.x / across % down * WARP;
    auto at = matrices.locate(blockIdx.x / across / down);
    u32 lane = threadIdx.x % WARP;
    for (u32 i = threadIdx.x / WARP; i < WARP; i += BLOCK / WARP)
        if (top + lane < rows && left + i < columns)
            square[i][lane] = source[at.of[1] + (left + i) * column_stride + top + lane];
    __syncthreads();
    for (u32 i = threadIdx.x / WARP; i < WARP; i += BLOCK / WARP)
        if (top + i < rows && left + lane < columns)
            out[at.of[0] + (top + i) * row_stride + left + lane] = square[lane][i];
}
