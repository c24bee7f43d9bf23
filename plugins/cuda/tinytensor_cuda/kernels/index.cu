// Reading and writing at the places that an index names. A bad index is reported and skipped.
#include "folds.cuh"

// The dimension that indices point into. They may go down to `low`, and then count from the end.
struct Axis {
    i64 low, size, stride;
    Fault* fault;

    // The position, or -1.
    i64 find(i64 index) const {
        return !in_range(index, low, size, fault) ? -1 : index < 0 ? index + size : index;
    }
};

template <class L, class T>
__global__ void __launch_bounds__(BLOCK)
check_range(L layout, const T* values, i64 low, i64 high, i64 code, Fault* fault) {
    auto number = thread_number<typename L::Index>();
    if (number >= layout.count) return;
    i64 value = values[layout.locate(number).of[0]];
    if (value < low || value >= high) report(fault, code, value, high);
}

// T is any type of the right width, which may span several elements of a row.
template <class L, class T>
__global__ void __launch_bounds__(BLOCK)
gather(L layout, Axis axis, T* out, const i64* index, const T* source) {
    auto number = thread_number<typename L::Index>();
    if (number >= layout.count) return;
    auto at = layout.locate(number);
    i64 position = axis.find(index[at.of[1]]);
    out[at.of[0]] = position < 0 ? T{} : source[at.of[2] + position * axis.stride];
}

template <class Fold, class L, class T>
__global__ void __launch_bounds__(BLOCK)
scatter_atomically(L layout, Axis axis, const T* source, const i64* index, T* out) {
    auto number = thread_number<typename L::Index>();
    if (number >= layout.count) return;
    auto at = layout.locate(number);
    i64 position = axis.find(index[at.of[1]]);
    if (position >= 0)
        fold_atomically<Fold>(out + at.of[2] + position * axis.stride, widen(source[at.of[0]]));
}

// One thread walks each line, so the order is fixed.
template <class Fold, class L, class T>
__global__ void __launch_bounds__(BLOCK) scatter_in_order(
    L lines, Axis axis, const T* source, const i64* index, T* out,
    i64 length, i64 source_stride, i64 index_stride
) {
    auto line = thread_number<typename L::Index>();
    if (line >= lines.count) return;
    auto at = lines.locate(line);
    for (i64 i = 0; i < length; i++) {
        i64 position = axis.find(index[at.of[1] + i * index_stride]);
        if (position < 0) continue;
        T& target = out[at.of[2] + position * axis.stride];
        T item = source[at.of[0] + i * source_stride];
        target = convert<T>(Fold::combine(widen(target), widen(item)));
    }
}

// Of several items assigned to one place, the last along the line must stay. So each first bids for
// its place with its own position, which is the layout's last "tensor". `bids` starts as zeros.
template <class L>
__global__ void __launch_bounds__(BLOCK) bid(L layout, Axis axis, const i64* index, u64* bids) {
    auto number = thread_number<typename L::Index>();
    if (number >= layout.count) return;
    auto at = layout.locate(number);
    i64 position = axis.find(index[at.of[0]]);
    if (position >= 0) atomicMax(bids + at.of[1] + position, u64(at.of[2]));
}

template <class L, class T>
__global__ void __launch_bounds__(BLOCK)
assign(L layout, Axis axis, const T* source, const i64* index, T* out, const u64* bids) {
    auto number = thread_number<typename L::Index>();
    if (number >= layout.count) return;
    auto at = layout.locate(number);
    i64 position = axis.find(index[at.of[1]]);
    if (position >= 0 && (!bids || bids[at.of[3] + position] == at.of[4]))
        out[at.of[2] + position * axis.stride] = source[at.of[0]];
}

struct Shape { i64 rank, sizes[64]; };

// `counts` is the running number of nonzero items. `out` is stored column by column.
__global__ void __launch_bounds__(BLOCK)
list_nonzero(Shape shape, i64 count, const i64* counts, i64 found, i64* out) {
    i64 number = thread_number();
    if (number >= count) return;
    i64 row = number ? counts[number - 1] : 0;
    if (counts[number] == row) return;
    for (int dim = shape.rank - 1; dim >= 0; dim--) {
        out[dim * found + row] = number % shape.sizes[dim];
        number /= shape.sizes[dim];
    }
}
