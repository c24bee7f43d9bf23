// Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): random bits as a function of a counter.
#pragma once
#include "common.cuh"

// What `CounterGenerator.advance` returns. No two launches get the same offset.
struct Seed { u64 key, offset; };

// The four words of this number in a launch's stream.
inline Pack<u32, 4> philox(Seed seed, u64 number) {
    u32 a = seed.offset, b = seed.offset >> 32, c = number, d = number >> 32;
    u32 key_low = seed.key, key_high = seed.key >> 32;
#pragma unroll
    for (int round = 0; round < 10; round++) {
        u64 first = u64(a) * 0xD2511F53, second = u64(c) * 0xCD9E8D57;
        a = u32(second >> 32) ^ b ^ key_low, b = second;
        c = u32(first >> 32) ^ d ^ key_high, d = first;
        key_low += 0x9E3779B9, key_high += 0xBB67AE85;
    }
    return {{a, b, c, d}};
}

// Those words as four u32 or two u64.
template <class Word>
Word word_at(const Pack<u32, 4>& words, int i) {
    if constexpr (sizeof(Word) == 4) return words.items[i];
    else return u64(words.items[2 * i]) << 32 | words.items[2 * i + 1];
}

// Uniform in [0, 1).
inline float fraction(u32 word) { return (word >> 8) * 0x1p-24f; }
inline double fraction(u64 word) { return (word >> 11) * 0x1p-53; }
