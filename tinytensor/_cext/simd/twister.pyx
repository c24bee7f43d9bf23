"""The Mersenne Twister (MT19937; Matsumoto and Nishimura, 1998), a block of words at a time.

A word of the new state depends on old words, and on a new one 227 places back. That is further
than a vector is long, so the C compiler vectorises these plain loops, and the stream is the same
as if it were made word by word.
"""

from libc.math cimport ceil, ldexp
from libc.stdint cimport int32_t

from tinytensor._cext.simd.vector cimport (
    LANES, bits, equal_int, from_bits, ivec, load, select, splat, splat_int, store, to_int, to_real,
    vec, vsqrt,
)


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


cdef void draw_floats(Twister* twister, float* out, int count, float low, float high) noexcept nogil:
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


cdef inline vec log_of_fraction(vec x) noexcept nogil:
    """ln x for x in [2^-24, 1], as n ln 2 + 2 atanh((m - 1) / (m + 1)) with m near 1."""
    cdef ivec n = (bits(x) - bits(splat(0.70710678))) >> 23
    cdef vec m = from_bits(bits(x) - (n << 23))
    cdef vec s = (m - splat(1)) / (m + splat(1)), square = s * s
    cdef vec series = splat(2.0 / 5) + square * (splat(2.0 / 7) + square * splat(2.0 / 9))
    return to_real(n) * splat(0.69314718) + s * (splat(2) + square * (splat(2.0 / 3) + square * series))


cdef inline void point_on_circle(vec turns, vec* cosine, vec* sine) noexcept nogil:
    """Take off whole quarter turns, which is exact, and sum the Taylor series of what is left."""
    cdef ivec quarters = to_int(turns * splat(4) + splat(0.5))
    cdef vec r = (turns - to_real(quarters) * splat(0.25)) * splat(6.2831853), square = r * r
    cdef vec c = splat(1.0 / 24) - square * (splat(1.0 / 720) - square * splat(1.0 / 40320))
    cdef vec s = splat(1.0 / 120) - square * (splat(1.0 / 5040) - square * splat(1.0 / 362880))
    c = splat(1) - square * (splat(0.5) - square * c)
    s = r - r * square * (splat(1.0 / 6) - square * s)
    cdef ivec even = equal_int(quarters & splat_int(1), splat_int(0))
    cdef ivec half_turn = (quarters & splat_int(2)) << 30  # as a sign bit
    cosine[0] = from_bits(bits(select(even, c, -s)) ^ half_turn)
    sine[0] = from_bits(bits(select(even, s, c)) ^ half_turn)


cdef void make_normal(float* values, int count, float mean, float std) noexcept nogil:
    """The Box-Muller transform of uniform values, in blocks of 16: 8 radii and then 8 angles."""
    cdef float radii[BATCH]
    cdef float angles[BATCH]
    cdef int block, place, pairs = count // 2
    cdef vec radius, cosine, sine
    for block in range(count // 16):
        for place in range(8):
            radii[8 * block + place] = values[16 * block + place]
            angles[8 * block + place] = values[16 * block + 8 + place]
    store(radii + pairs, splat(0))
    store(angles + pairs, splat(0))
    for place from 0 <= place < pairs by LANES:
        radius = vsqrt(splat(-2) * log_of_fraction(splat(1) - load(radii + place)))
        point_on_circle(load(angles + place), &cosine, &sine)
        store(radii + place, radius * cosine * splat(std) + splat(mean))
        store(angles + place, radius * sine * splat(std) + splat(mean))
    for block in range(count // 16):
        for place in range(8):
            values[16 * block + place] = radii[8 * block + place]
            values[16 * block + 8 + place] = angles[8 * block + place]
