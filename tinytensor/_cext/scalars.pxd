"""Conversions for float16 and bfloat16, the two dtypes that C has no type for."""

from libc.stdint cimport uint16_t, uint32_t
from libc.string cimport memcpy


cdef inline uint32_t bits_of(float value) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    return bits


cdef inline float float_of(uint32_t bits) noexcept nogil:
    cdef float value
    memcpy(&value, &bits, 4)
    return value


cdef inline float from_bfloat16(uint16_t half) noexcept nogil:
    return float_of(<uint32_t>half << 16)


cdef inline uint16_t to_bfloat16(float value) noexcept nogil:
    """The top half of a float32, rounded to nearest with ties to even."""
    cdef uint32_t bits = bits_of(value)
    return 0x7FC0 if value != value else (bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16


cdef inline float from_float16(uint16_t half) noexcept nogil:
    # Moved into place, the bits read as a float32 that is too small by the difference of the
    # exponent biases, 2^112. That holds for denormals too.
    cdef uint32_t moved = <uint32_t>(half & 0x7FFFU) << 13
    cdef uint32_t scaled = bits_of(float_of(moved) * float_of(0x77800000U))
    cdef uint32_t special = 0x7F800000U if moved >= 0x0F800000U else 0U  # infinity and NaN
    return float_of(scaled | special | <uint32_t>(half & 0x8000U) << 16)


cdef inline uint16_t to_float16(float value) noexcept nogil:
    cdef uint32_t bits = bits_of(value) & 0x7FFFFFFFU, half
    if bits >= 0x47800000U:  # 2^16 and beyond
        half = 0x7E00U if bits > 0x7F800000U else 0x7C00U
    elif bits < 0x38800000U:  # a denormal: adding 0.5 leaves its digits, rounded, at the bottom
        half = bits_of(float_of(bits) + float_of(0x3F000000U)) - 0x3F000000U
    else:
        half = (bits - 0x38000000U + 0xFFFU + (bits >> 13 & 1U)) >> 13
    return half | (bits_of(value) >> 16 & 0x8000U)
