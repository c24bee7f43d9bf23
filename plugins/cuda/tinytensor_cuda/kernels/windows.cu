// Windows that slide over up to three dimensions: the two halves of a convolution around its matrix
// product, depthwise convolution, and max pooling. Each thread owns one element of the target and
// gathers what goes there, so nothing needs atomics.
#include "folds.cuh"

// `devices/windows.py` says what these mean. A window of lower rank has leading sizes of 1.
struct Window { int kernel[3], stride[3], padding[3], dilation[3], inputs[3], outputs[3]; };
struct Strides { i64 z, y, x; };

// What a layout locates for an element of the target. SOURCE is the start of its plane there.
enum { TARGET, SOURCE, CHANNEL, Z, Y, X };

inline bool is_inside(int position, int size) { return u32(position) < u32(size); }

inline i64 offset_of(int z, int y, int x, Strides strides) {
    return z * strides.z + y * strides.y + x * strides.x;
}

inline i64 tap_count(const Window& w) { return w.kernel[0] * w.kernel[1] * w.kernel[2]; }

// `visit(tap, z, y, x)` for each input under the window of one output.
template <class Offsets, class Visit>
void each_input(const Window& w, const Offsets& at, Visit visit) {
    int z = int(at.of[Z]) * w.stride[0] - w.padding[0], tap = 0;
    for (int a = 0; a < w.kernel[0]; a++, z += w.dilation[0]) {
        int y = int(at.of[Y]) * w.stride[1] - w.padding[1];
        for (int b = 0; b < w.kernel[1]; b++, y += w.dilation[1]) {
            bool on_row = is_inside(z, w.inputs[0]) && is_inside(y, w.inputs[1]);
            int x = int(at.of[X]) * w.stride[2] - w.padding[2];
            for (int c = 0; c < w.kernel[2]; c++, tap++, x += w.dilation[2])
                if (on_row && is_inside(x, w.inputs[2])) visit(tap, z, y, x);
        }
    }
}

// Along one dimension, the output that reads `input` through `tap`, or -1.
inline int reader(const Window& w, int dim, int input, int tap) {
    int span = input + w.padding[dim] - tap * w.dilation[dim], stride = w.stride[dim];
    int output = stride == 1 ? span : stride == 2 ? span >> 1 : span / stride;
    return output * stride == span && is_inside(output, w.outputs[dim]) ? output : -1;
}

// `visit(tap, offset)` for each output whose window has one input under it.
template <class Offsets, class Visit>
void each_output(const Window& w, const Offsets& at, Strides strides, Visit visit) {
    for (int a = 0; a < w.kernel[0]; a++) {
        int z = reader(w, 0, at.of[Z], a);
        for (int b = 0; z >= 0 && b < w.kernel[1]; b++) {
            int y = reader(w, 1, at.of[Y], b), first_tap = (a * w.kernel[1] + b) * w.kernel[2];
            for (int c = 0; y >= 0 && c < w.kernel[2]; c++) {
                int x = reader(w, 2, at.of[X], c);
                if (x >= 0) visit(first_tap + c, at.of[SOURCE] + offset_of(z, y, x, strides));
            }
        }
    }
}

// "im2col". A thread copies one window of one channel; its taps lie `tap_stride` apart.
template <class T, class L>
__global__ void __launch_bounds__(BLOCK)
unfold(L layout, Window w, T* columns, const T* input, Strides strides, i64 tap_stride) {
    auto number = thread_number<typename L::Index>();
    if (number >= layout.count) return;
    auto at = layout.locate(number);
    columns += at.of[TARGET], input += at.of[SOURCE];
    int filled = 0;
    each_input(w, at, [&](int tap, int z, int y, int x) {
        for (; filled < tap; filled++) columns[filled * tap_stride] = T{};
        columns[filled++ * tap_stride] = input[offset_of(z, y, x, strides)];
    });
    for (int taps = tap_count(w); filled < taps; filled++) columns[filled * tap_stride] = T{};
}

// The transpose of `unfold`.
template <class T, class L>
__global__ void __launch_bounds__(BLOCK)
fold(L layout, Window w, T* input, const T* columns, Strides strides, i64 tap_stride) {
    auto number = thread_number<typename L::Index>();
    if (number >= layout.count) return;
    auto at = layout.locate(number);
    Compute<T> total = 0;
    each_output(w, at, strides, [&](int tap, i64 offset) {
        total += widen(columns[offset + tap * tap_stride]);
    });
    input[at.of[TARGET]] = convert<T>(total);
}

template <class T, class L>
__global__ void __launch_bounds__(BLOCK) depthwise(
    L layout, Window w, T* output, const T* input, Strides strides, const T* weight, const T* bias
) {
    auto number = thread_number<typename L::Index>();
    if (number >= layout.count) return;
    auto at = layout.locate(number);
    input += at.of[SOURCE], weight += at.of[CHANNEL] * tap_count(w);
    Compute<T> total = bias ? widen(bias[at.of[CHANNEL]]) : 0;
    each_input(w, at, [&](int tap, int z, int y, int x) {
        total += widen(weight[tap]) * widen(input[offset_of(z, y, x, strides)]);
    });
    output[at.of[TARGET]] = convert<T>(total);
}

template <class T, class L>
__global__ void __launch_bounds__(BLOCK)
depthwise_input(L layout, Window w, T* input, const T* output, Strides strides, const T* weight) {
    auto number = thread_number<typename L::Index>();
    if (number >= layout.count) return;
    auto at = layout.locate(number);
    weight += at.of[CHANNEL] * tap_count(w);
    Compute<T> total = 0;
    each_output(w, at, strides, [&](int tap, i64 offset) {
        total += widen(weight[tap]) * widen(output[offset]);
    });
    input[at.of[TARGET]] = convert<T>(total);
}

// A block sums one part (blockIdx.y) for one weight. `layout` lists the outputs of channel 0.
template <class T, class L>
__global__ void __launch_bounds__(BLOCK) depthwise_weight(
    L layout, Window w, const T* output, const T* input, Strides strides,
    i64 output_channel_stride, i64 input_channel_stride, Compute<T>* parts
) {
    int taps = tap_count(w), channel = blockIdx.x / taps, tap = blockIdx.x % taps;
    output += channel * output_channel_stride, input += channel * input_channel_stride;
    int z0 = tap / (w.kernel[1] * w.kernel[2]) * w.dilation[0] - w.padding[0];
    int y0 = tap / w.kernel[2] % w.kernel[1] * w.dilation[1] - w.padding[1];
    int x0 = tap % w.kernel[2] * w.dilation[2] - w.padding[2];
    Compute<T> total = 0;
    typename L::Index number = blockIdx.y * BLOCK + threadIdx.x;
    for (; number < layout.count; number += gridDim.y * BLOCK) {
        auto at = layout.locate(number);
        int z = z0 + int(at.of[Z]) * w.stride[0], y = y0 + int(at.of[Y]) * w.stride[1];
        int x = x0 + int(at.of[X]) * w.stride[2];
        if (is_inside(z, w.inputs[0]) && is_inside(y, w.inputs[1]) && is_inside(x, w.inputs[2]))
            total += widen(output[at.of[TARGET]]) *
                     widen(input[at.of[SOURCE] + offset_of(z, y, x, strides)]);
    }
    total = fold_block<Sum>(total);
    if (threadIdx.x == 0) parts[i64(blockIdx.x) * gridDim.y + blockIdx.y] = total;
}

// `indices`, if wanted, has the strides of `values`.
template <class T, class L>
__global__ void __launch_bounds__(BLOCK)
max_pool(L layout, Window w, T* values, const T* input, Strides strides, i64* indices) {
    auto number = thread_number<typename L::Index>();
    if (number >= layout.count) return;
    auto at = layout.locate(number);
    input += at.of[SOURCE];
    Compute<T> best = -infinity<Compute<T>>();
    int winner = -1;
    each_input(w, at, [&](int, int z, int y, int x) {
        Compute<T> value = widen(input[offset_of(z, y, x, strides)]);
        if (winner < 0 || value > best || value != value)
            best = value, winner = (z * w.inputs[1] + y) * w.inputs[2] + x;
    });
    values[at.of[TARGET]] = convert<T>(best);
    if (indices) indices[at.of[TARGET]] = max(winner, 0);
}

// `indices` has the strides of `grad`.
template <class T, class L>
__global__ void __launch_bounds__(BLOCK)
max_pool_backward(L layout, Window w, T* out, const T* grad, Strides strides, const i64* indices) {
    auto number = thread_number<typename L::Index>();
    if (number >= layout.count) return;
    auto at = layout.locate(number);
    i64 place = (at.of[Z] * w.inputs[1] + at.of[Y]) * w.inputs[2] + at.of[X];
    Compute<T> total = 0;
    each_output(w, at, strides, [&](int, i64 offset) {
        if (indices[offset] == place) total += widen(grad[offset]);
    });
    out[at.of[TARGET]] = convert<T>(total);
}
