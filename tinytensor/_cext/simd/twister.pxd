from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t


cdef enum:
    STATE_WORDS = 624
    BATCH = 512  # the most items that one `draw_` call makes; their words stay in L1

cdef struct Twister:
    uint32_t words[STATE_WORDS]
    int position  # how many of the words have been used

cdef void seed_twister(Twister* twister, uint32_t seed) noexcept nogil
cdef void draw_words(Twister* twister, uint32_t* out, int64_t count) noexcept nogil
cdef void draw_floats(
    Twister* twister, float* out, int count, float low, float high
) noexcept nogil
cdef void draw_doubles(Twister* twister, double* out, int count) noexcept nogil
cdef void draw_flags(Twister* twister, uint8_t* out, int count, double chance) noexcept nogil
cdef void make_normal(float* values, int count, float mean, float std) noexcept nogil


cdef inline uint64_t joined(const uint32_t* pair) noexcept nogil:
    """A 64-bit draw is two words, the high half first."""
    return <uint64_t>pair[0] << 32 | pair[1]
