// The distributions that reject draws until one fits. All tensors are contiguous float64.
#include "philox.cuh"

constexpr double HUGE_COUNT = 0x1p62;  // from here on, a count's spread is below its rounding

// As many numbers as one element needs. The draws count up in the top bits of Philox's counter.
struct Draws {
    Seed seed;
    u64 number;

    double uniform() {  // never 0 or 1
        u64 word = word_at<u64>(philox(seed, number), 0);
        number += 1ULL << 40;
        return ((word >> 12) + 0.5) * 0x1p-52;
    }
    double normal() {
        double radius = sqrt(-2 * log(uniform()));
        return radius * cospi(2 * uniform());
    }
};

// Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).
inline double standard_gamma(Draws& draws, double shape) {
    if (!(shape > 0 && shape < infinity<double>())) return shape;
    double scale = 1;
    if (shape < 1) scale = pow(draws.uniform(), 1 / shape), shape += 1;
    double d = shape - 1. / 3, c = 1 / sqrt(9 * d);
    while (true) {
        double x = draws.normal(), root = 1 + c * x, v = root * root * root;
        if (root > 0 && log(draws.uniform()) < x * x / 2 + d * (1 - v + log(v)))
            return scale * d * v;
    }
}

// The middle one of the trials' uniform numbers has a beta distribution, and settles half of them
// (Knuth, The Art of Computer Programming, 3.4.1).
inline double successes(Draws& draws, double trials, double chance) {
    if (!(trials + chance < HUGE_COUNT)) return trials * chance;
    double count = 0;
    for (trials = floor(trials); trials > 16;) {
        double rank = floor(trials / 2) + 1, below = standard_gamma(draws, rank);
        double middle = below / (below + standard_gamma(draws, trials + 1 - rank));
        if (middle >= chance) trials = rank - 1, chance /= middle;
        else count += rank, trials -= rank, chance = (chance - middle) / (1 - middle);
    }
    for (; trials > 0; trials--) count += draws.uniform() < chance;
    return count;
}

struct gamma_ {
    static double sample(Draws& draws, double shape, double) {
        return standard_gamma(draws, shape);
    }
};

struct binomial_ {
    static double sample(Draws& draws, double trials, double chance) {
        return successes(draws, trials, chance);
    }
};

// The time of a given arrival has a gamma distribution, which settles most of them (also Knuth's).
struct poisson_ {
    static double sample(Draws& draws, double rate, double) {
        if (!(rate < HUGE_COUNT)) return rate;
        double count = 0;
        while (rate > 16) {
            double arrivals = floor(0.875 * rate), time = standard_gamma(draws, arrivals);
            if (time >= rate) return count + successes(draws, arrivals - 1, rate / time);
            count += arrivals, rate -= time;
        }
        for (double left = exp(rate) * draws.uniform(); left > 1; left *= draws.uniform()) count++;
        return count;
    }
};

template <class Distribution>
__global__ void __launch_bounds__(BLOCK)
draw_each(Seed seed, double* out, i64 count, const double* first, const double* second) {
    i64 number = thread_number();
    if (number >= count) return;
    Draws draws = {seed, u64(number)};
    out[number] = Distribution::sample(draws, first[number], second[number]);
}
