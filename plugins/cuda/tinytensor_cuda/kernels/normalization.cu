// Layer, group and batch normalisation of dense tensors, seen as (outer, channels, inner).
// Statistics and parameters have the type that T computes in.
#include "rows.cuh"

template <class C>
struct Statistics {
    C *mean, *variance;
    double eps;

    C scale(i64 at) const { return rsqrt(variance[at] + C(eps)); }
};

// A row is one sample's group of channels. Layer norm has one group, and `inner` is 1.
struct Groups {
    u32 count, channels_each, inner;

    u32 first_channel(i64 row) const { return u32(row % count) * channels_each; }
    u32 channel_within(u32 i) const { return inner == 1 ? i : i / inner; }
};

template <class T, class C = Compute<T>>
__global__ void normalize_rows(
    i64 rows, u32 length, Statistics<C> statistics, Groups groups,
    T* out, const T* input, const C* weight, const C* bias
) {
    i64 row = row_number();
    if (row >= rows) return;
    out += row * length, input += row * length;
    C origin = widen(input[0]);  // measuring from here gives a constant row exactly its value
    C mean = origin + sum_row<C>(length, [&](u32 i) { return widen(input[i]) - origin; }) / length;
    C variance = sum_row<C>(length, [&](u32 i) {
        C deviation = widen(input[i]) - mean;
        return deviation * deviation;
    }) / length;
    if (threadIdx.x == 0) statistics.mean[row] = mean, statistics.variance[row] = variance;
    C scale = rsqrt(variance + C(statistics.eps));
    u32 first = groups.first_channel(row);
    along_row(length, [&](u32 i) {
        u32 channel = first + groups.channel_within(i);
        C value = (widen(input[i]) - mean) * scale * (weight ? weight[channel] : C(1));
        out[i] = convert<T>(bias ? value + bias[channel] : value);
    });
}

template <class T, class C = Compute<T>>
__global__ void normalize_rows_backward(
    i64 rows, u32 length, Statistics<C> statistics, Groups groups,
    T* out, const T* input, const C* weight, const T* grad
) {
    i64 row = row_number();
    if (row >= rows) return;
    out += row * length, input += row * length, grad += row * length;
    C mean = statistics.mean[row], scale = statistics.scale(row);
    u32 first = groups.first_channel(row);
    auto standard = [&](u32 i) { return (widen(input[i]) - mean) * scale; };
    auto weighted = [&](u32 i) {
        return widen(grad[i]) * (weight ? weight[first + groups.channel_within(i)] : C(1));
    };
    C shift = 0, stretch = 0;  // the parts of the gradient that would only move the statistics
    along_row(length, [&](u32 i) { shift += weighted(i), stretch += weighted(i) * standard(i); });
    shift = fold_row<Sum>(shift) / length, stretch = fold_row<Sum>(stretch) / length;
    along_row(length, [&](u32 i) {
        out[i] = convert<T>((weighted(i) - shift - standard(i) * stretch) * scale);
    });
}

// Two sums for each channel, in one part for each blockIdx.y. They are in double, which lets the
// variance take one pass. Without `grad`: the distances from the channel's first element, and
// their squares. With it: the gradients of the bias and the weight. `groups.count` is 0 in batch
// norm, whose statistics are by channel alone.
template <class T, class C = Compute<T>>
__global__ void __launch_bounds__(BLOCK) channel_sums(
    i64 outer, u32 channels, Statistics<C> statistics, Groups groups,
    double* parts, const T* input, const T* grad
) {
    // Neighbouring threads read neighbouring elements: of one channel, or else of WARP channels.
    u32 inner = groups.inner, across = inner == 1 ? WARP : 1, workers = BLOCK / across;
    u32 channel = blockIdx.x * across + threadIdx.x % across, worker = threadIdx.x / across;
    double first = 0, second = 0;
    if (channel < channels) {
        C origin = widen(input[i64(channel) * inner]);
        u32 group = channel / groups.channels_each;
        u32 start = blockIdx.y * workers + worker, step = gridDim.y * workers;
        u32 position = start % inner, samples_on = step / inner, positions_on = step % inner;
        for (i64 sample = start / inner; sample < outer; sample += samples_on) {
            i64 at = (sample * channels + channel) * inner + position;
            C value = widen(input[at]);
            if (grad) {
                i64 row = sample * groups.count + group;
                C g = widen(grad[at]);
                first += g, second += g * (value - statistics.mean[row]) * statistics.scale(row);
            } else {
                double distance = double(value) - origin;
                first += distance, second += distance * distance;
            }
            position += positions_on;
            if (position >= inner) position -= inner, sample++;
        }
    }
    __shared__ double firsts[BLOCK], seconds[BLOCK];
    firsts[threadIdx.x] = first, seconds[threadIdx.x] = second;
    for (u32 half = BLOCK / 2; half >= across; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) {
            firsts[threadIdx.x] += firsts[threadIdx.x + half];
            seconds[threadIdx.x] += seconds[threadIdx.x + half];
        }
    }
    if (worker == 0 && channel < channels) {
        double* own = parts + 2 * (i64(channel) * gridDim.y + blockIdx.y);
        own[0] = firsts[threadIdx.x], own[1] = seconds[threadIdx.x];
    }
}

// Adds up a channel's parts. Given `input`, it turns the two sums into the mean and the variance.
template <class T, class C = Compute<T>>
__global__ void finish_channel_sums(
    i64 channels, u32 part_count, const double* parts, C* firsts, C* seconds,
    const T* input, i64 inner, double count
) {
    i64 channel = row_number();
    if (channel >= channels) return;
    parts += 2 * channel * part_count;
    double first = sum_row<double>(part_count, [&](u32 i) { return parts[2 * i]; });
    double second = sum_row<double>(part_count, [&](u32 i) { return parts[2 * i + 1]; });
    if (threadIdx.x) return;
    if (input) {
        first /= count;
        second = larger(second / count - first * first, 0.0);
        first += widen(input[channel * inner]);
    }
    firsts[channel] = first, seconds[channel] = second;
}

// `channel_of` locates the channel of each element.
template <class T, class L, class C = Compute<T>>
__global__ void __launch_bounds__(BLOCK) normalize_channels(
    L channel_of, Statistics<C> statistics, T* out, const T* input, const C* weight, const C* bias
) {
    auto at = thread_number<typename L::Index>();
    if (at >= channel_of.count) return;
    auto channel = channel_of.locate(at).of[0];
    C scale = statistics.scale(channel) * (weight ? weight[channel] : C(1));
    C value = (widen(input[at]) - statistics.mean[channel]) * scale;
    out[at] = convert<T>(bias ? value + bias[channel] : value);
}

// `share` is 1 over a channel's count of elements, or 0 if the statistics were given.
template <class T, class L, class C = Compute<T>>
__global__ void __launch_bounds__(BLOCK) normalize_channels_backward(
    L channel_of, Statistics<C> statistics, T* out, const T* input, const C* weight, const T* grad,
    const C* bias_grad, const C* weight_grad, double share
) {
    auto at = thread_number<typename L::Index>();
    if (at >= channel_of.count) return;
    auto channel = channel_of.locate(at).of[0];
    C scale = statistics.scale(channel), g = widen(grad[at]);
    if (share != 0) {
        C standard = (widen(input[at]) - statistics.mean[channel]) * scale;
        g -= (bias_grad[channel] + standard * weight_grad[channel]) * C(share);
    }
    out[at] = convert<T>(g * scale * (weight ? weight[channel] : C(1)));
}
