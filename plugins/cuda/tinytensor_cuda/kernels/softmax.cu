// Softmax of contiguous rows, and what is built on it: cross entropy and attention's weights.
#include "rows.cuh"

// A row's largest score, and the sum of exp(score - top).
template <class C>
struct Spread { C top, total; };

// One pass: a thread rescales its sum whenever it meets a new largest score.
template <class C, class Score>
Spread<C> spread_of(u32 length, Score score) {
    C top = -infinity<C>(), total = 0;
    along_row(length, [&](u32 i) {
        C value = score(i);
        if (value > top) total *= exp(top - value), top = value;
        if (value != -infinity<C>()) total += exp(value - top);
    });
    C overall = fold_row<Max>(top);
    return {overall, fold_row<Sum>(total == 0 ? total : total * exp(top - overall))};
}

template <class T, bool LOG>
__global__ void softmax(i64 rows, u32 length, T* out, const T* input) {
    using C = Compute<T>;
    i64 row = row_number();
    if (row >= rows) return;
    out += row * length, input += row * length;
    Spread<C> spread = spread_of<C>(length, [&](u32 i) { return widen(input[i]); });
    C scale = LOG ? log(spread.total) : 1 / spread.total;
    along_row(length, [&](u32 i) {
        C shifted = widen(input[i]) - spread.top;
        out[i] = convert<T>(LOG ? shifted - scale : exp(shifted) * scale);
    });
}

// `out` may be `grad`.
template <class T, bool LOG>
__global__ void softmax_backward(i64 rows, u32 length, T* out, const T* grad, const T* result) {
    using C = Compute<T>;
    i64 row = row_number();
    if (row >= rows) return;
    out += row * length, grad += row * length, result += row * length;
    C total = sum_row<C>(length, [&](u32 i) {
        return LOG ? widen(grad[i]) : widen(grad[i]) * widen(result[i]);
    });
    along_row(length, [&](u32 i) {
        C g = widen(grad[i]), y = widen(result[i]);
        out[i] = convert<T>(LOG ? g - exp(y) * total : y * (g - total));
    });
}

// Turns scores into weights in place. They are rows `first` onward of those that `mask_rows` lists,
// and each head has `queries` of them.
template <class T, class M, class L>
__global__ void attention_weights(
    i64 rows, u32 length, T* scores, i64 first, u32 queries, bool causal,
    L mask_rows, const M* mask, i64 mask_stride
) {
    i64 row = row_number();
    if (row >= rows) return;
    scores += row * length;
    if (mask) mask += mask_rows.locate(first + row).of[0];
    u32 visible = causal ? min(length, u32(row % queries) + 1) : length;
    auto score = [&](u32 i) { return mask ? scores[i] + widen(mask[i * mask_stride]) : scores[i]; };
    Spread<T> spread = spread_of<T>(visible, [&](u32 i) { return T(score(i)); });
    if (spread.total == 0) visible = 0;  // a query that may see no key attends to nothing
    T scale = 1 / spread.total;
    along_row(length, [&](u32 i) {
        scores[i] = i < visible ? exp(T(score(i)) - spread.top) * scale : T(0);
    });
}

template <class T>
__global__ void cross_entropy(
    i64 rows, u32 length, T* losses, Spread<T>* spreads, const T* logits,
    const i64* targets, i64 ignored, Fault* fault
) {
    i64 row = row_number();
    if (row >= rows) return;
    logits += row * length;
    Spread<T> spread = spread_of<T>(length, [&](u32 i) { return logits[i]; });
    if (threadIdx.x) return;
    i64 target = targets[row];
    bool counts = target != ignored && in_range(target, 0, length, fault);
    losses[row] = counts ? log(spread.total) - (logits[target] - spread.top) : T(0);
    spreads[row] = spread;
}

template <class T>
__global__ void cross_entropy_backward(
    i64 rows, u32 length, T* out, const Spread<T>* spreads, const T* logits,
    const i64* targets, i64 ignored, const T* grad, i64 grad_stride
) {
    i64 row = row_number();
    if (row >= rows) return;
    out += row * length, logits += row * length;
    Spread<T> spread = spreads[row];
    i64 target = targets[row];
    T weight = target == ignored ? T(0) : grad[row * grad_stride], scale = 1 / spread.total;
    along_row(length, [&](u32 i) {
        out[i] = weight * (exp(logits[i] - spread.top) * scale - T(i == target));
    });
}
