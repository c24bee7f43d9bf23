// Each distribution of `devices/reference/random.py`, and `arange`.
//
// A distribution makes a sample from one `Word`. It also sees the neighbouring sample's word.
#include "philox.cuh"

template <class T> using Real = Either<is_same<T, double>, double, float>;
template <class T> using Bits = Either<is_same<T, double>, u64, u32>;

template <class T>
struct uniform_ {
    using Word = Bits<T>;
    double low, high;
    T sample(Word word, Word, bool) const {
        Real<T> start = low, stop = high;
        T value = convert<T>(start + fraction(word) * (stop - start));
        return widen(value) == widen(convert<T>(stop)) ? convert<T>(start) : value;
    }
};

// The Box-Muller transform, which gives a pair of neighbours one radius and one angle.
template <class T>
struct normal_ {
    using Word = Bits<T>;
    double mean, deviation;
    T sample(Word word, Word neighbour, bool second) const {
        Real<T> radius = sqrt(-2 * log(1 - fraction(second ? neighbour : word)));
        Real<T> half_turns = 2 * fraction(second ? word : neighbour);
        Real<T> normal = radius * (second ? sinpi(half_turns) : cospi(half_turns));
        return convert<T>(Real<T>(mean) + Real<T>(deviation) * normal);
    }
};

template <class T>
struct integers_ {
    using Word = u64;
    u64 low, span;  // a span of 0 stands for 2^64
    T sample(Word word, Word, bool) const {
        return convert<T>(i64(low + (span ? __umul64hi(word, span) : word)));
    }
};

template <class T>
struct bernoulli_ {
    using Word = u32;
    u64 threshold;  // the chance times 2^32
    T sample(Word word, Word, bool) const { return convert<T>(word < threshold); }
};

template <class T>
struct exponential_ {
    using Word = Bits<T>;
    double mean;
    T sample(Word word, Word, bool) const {
        Real<T> above_zero = larger(fraction(word), Real<T>(sizeof(Word) == 4 ? 0x1p-25 : 0x1p-54));
        return convert<T>(-log1p(-above_zero) * Real<T>(mean));
    }
};

// `out` is dense, and a thread fills as many neighbours as one Philox call has words.
template <class Distribution, class T>
__global__ void __launch_bounds__(BLOCK)
draw(Seed seed, Distribution distribution, T* out, i64 count) {
    using Word = typename Distribution::Word;
    constexpr int V = 16 / sizeof(Word);
    i64 first = thread_number() * V;
    if (first >= count) return;
    Pack<u32, 4> words = philox(seed, thread_number());
    Pack<T, V> samples;
#pragma unroll
    for (int i = 0; i < V; i++)
        samples.items[i] =
            distribution.sample(word_at<Word>(words, i), word_at<Word>(words, i ^ 1), i & 1);
    if (first + V <= count && u64(out) % 16 == 0) return store_pack<V>(out + first, samples);
#pragma unroll
    for (int i = 0; i < V; i++)
        if (first + i < count) out[first + i] = samples.items[i];
}

// `sums` holds each row's running weights. The first one above a uniform target is chosen.
__global__ void __launch_bounds__(BLOCK)
categorical(Seed seed, i64* out, i64 count, i64 samples, const double* sums, i64 categories) {
    i64 number = thread_number();
    if (number >= count) return;
    sums += number / samples * categories;
    double target = fraction(word_at<u64>(philox(seed, number), 0)) * sums[categories - 1];
    i64 low = 0, high = categories - 1;
    while (low < high) {
        i64 middle = (low + high) / 2;
        if (sums[middle] > target) high = middle;
        else low = middle + 1;
    }
    out[number] = low;
}

template <class T, class Number>
__global__ void __launch_bounds__(BLOCK)
arange(T* out, i64 stride, i64 count, Number start, Number step) {
    i64 number = thread_number();
    if (number >= count) return;
    out += number * stride;
    // A fused multiply-add would round differently from the cpu.
    if constexpr (is_float<Number>) *out = convert<T>(start + __dmul_rn(number, step));
    else *out = convert<T>(i64(start + number * step));
}
