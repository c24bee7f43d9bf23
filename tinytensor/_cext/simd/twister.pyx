"""The Mersenne Twister (MT19937; Matsumoto and Nishimura, 1998), a block of words at a time.

A word of the new state depends on old words, and on a new one 227 places back. That is further
than a vector is long, so the C compiler vectorises these plain loops, and the stream is the same
as if it were made word by word.
"""

from libc.math cimport ceil, ldexp
from libc.stdint cimport int32_t

from tinytensor._cext.simd.special cimport shifted_sine, vlog
from tinytensor._cext.simd.vector cimport LANES, load, splat, store, vec, vsqrt


cdef enum:
    FAR = 397  # how far ahead the third word of the recurrence lies


cdef void seed_twister(Twister* twister, uint32_t seed) noexcept nogil:
    cdef int place
    for place in range(STATE_WORDS):
        twister.words[place] = seed
        seed = 1812433253U * (seed ^ seed >> 30) + <uint32_t>place + 1U
    twister.position = STATE_WORDS


cdef inline uint32_t twist(uint32_t word, uint32_t following, uint32_t far) noexcept nogil:
    cdef uint32_t spliced = (word & 0x80000000U) | (following & 0x7FFFFFFFU)
    return far ^ spliced >> 1 ^ (-(following & 1U) & 0x9908B0DFU)


cdef void refill(uint32_t* words) noexcept nogil:
    cdef int place
    for place in range(STATE_WORDS - FAR):
        words[place] = twist(words[place], words[place + 1], words[place + FAR])
    for place in range(STATE_WORDS - FAR, STATE_WORDS - 1):
        words[place] = twist(words[place], words[place + 1], words[place + FAR - STATE_WORDS])
    words[STATE_WORDS - 1] = twist(words[STATE_WORDS - 1], words[0], words[FAR - 1])


cdef inline uint32_t temper(uint32_t word) noexcept nogil:
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680U
    word ^= word << 15 & 0xEFC60000U
    return word ^ word >> 18


cdef void draw_words(Twister* twister, uint32_t* out, int64_t count) noexcept nogil:
    cdef const uint32_t* unused
    cdef int place, taken
    while count > 0:
        if twister.position == STATE_WORDS:
            refill(twister.words)
            twister.position = 0
        unused = twister.words + twister.position
        taken = <int>min(count, <int64_t>(STATE_WORDS - twister.position))
        for place in range(taken):
            out[place] = temper(unused[place])
        twister.position += taken
        out, count = out + taken, count - taken


cdef void draw_floats(
    Twister* twister, float* out, int count, float low, float high
) noexcept nogil:
    """Uniform in [low, high), from 24 bits each."""
    cdef uint32_t words[BATCH]
    cdef double step = ldexp(high - low, -24)
    cdef float value
    cdef int place
    draw_words(twister, words, count)
    for place in range(count):
        # The product is exact in float64, so builds with and without fused multiply-add agree.
        value = <float>(<int32_t>(words[place] & 0xFFFFFFU) * step + low)
        out[place] = low if value == high else value


cdef void draw_doubles(Twister* twister, double* out, int count) noexcept nogil:
    """Uniform in [0, 1), from 53 bits each."""
    cdef uint32_t words[2 * BATCH]
    cdef int place
    draw_words(twister, words, 2 * count)
    for place in range(count):
        out[place] = <int64_t>(joined(words + 2 * place) & 0x1FFFFFFFFFFFFFULL) * ldexp(1, -53)


cdef void draw_flags(Twister* twister, uint8_t* out, int count, double chance) noexcept nogil:
    """Whether each of `draw_doubles` would be below `chance`, found in 32-bit integers."""
    cdef uint32_t words[2 * BATCH]
    cdef uint64_t limit = <uint64_t>ceil(ldexp(chance, 53))
    cdef int32_t limit_high = <int32_t>(limit >> 32), high
    cdef uint32_t limit_low = <uint32_t>limit
    cdef int place
    draw_words(twister, words, 2 * count)
    for place in range(count):
        high = words[2 * place] & 0x1FFFFFU
        out[place] = high - <int32_t>(words[2 * place + 1] < limit_low) < limit_high


cdef void make_normal(float* values, int count, float mean, float std) noexcept nogil:
    """The Box-Muller transform of uniform values, in blocks of 16: 8 radii and then 8 angles."""
    cdef float radii[BATCH]
    cdef float angles[BATCH]
    cdef int block, place, pairs = count // 2
    cdef vec radius, angle
    for block in range(count // 16):
        for place in range(8):
            radii[8 * block + place] = values[16 * block + place]
            angles[8 * block + place] = values[16 * block + 8 + place]
    store(radii + pairs, splat(0))
    store(angles + pairs, splat(0))
    for place from 0 <= place < pairs by LANES:
        radius = vsqrt(splat(-2) * vlog(splat(1) - load(radii + place)))
        angle = splat(6.283185307179586) * load(angles + place)
        store(radii + place, radius * shifted_sine(angle, 1) * splat(std) + splat(mean))
        store(angles + place, radius * shifted_sine(angle, 0) * splat(std) + splat(mean))
    for block in range(count // 16):
        for place in range(8):
            values[16 * block + place] = radii[8 * block + place]
            values[16 * block + 8 + place] = angles[8 * block + place]
