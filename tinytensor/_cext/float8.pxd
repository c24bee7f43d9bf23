"""Conversions between float32 and the 8-bit floating-point formats.

e4m3 has 4 bits of exponent and 3 of fraction. In a name, `fn` means that there is no infinity, and
`uz` that the code of -0 stands for NaN. e8m0 is a bare power of two, with no sign and no zero.
"""

from libc.math cimport INFINITY, NAN, ldexpf
from libc.stdint cimport int32_t, uint8_t, uint32_t

from tinytensor._cext.scalars cimport bits_of, float_of


cdef inline int32_t round_magnitude(float value, int fraction, int bias) noexcept nogil:
    """The code of |value|, to nearest with ties to even, as if the exponent had no upper limit."""
    cdef int32_t bits = bits_of(value) & 0x7FFFFFFFU, dropped = 23 - fraction
    # A denormal: adding a number whose last digit is worth one step leaves the code at the bottom.
    cdef uint32_t large = (128 - bias + dropped) << 23
    cdef int32_t denormal = bits_of(float_of(bits) + float_of(large)) - large
    cdef int32_t normal = bits - ((127 - bias) << 23) + (1 << (dropped - 1)) - 1
    normal = (normal + (bits >> dropped & 1)) >> dropped
    return denormal if bits < (128 - bias) << 23 else normal


cdef inline uint8_t sign_of(float value) noexcept nogil:
    return bits_of(value) >> 24 & 0x80U


cdef inline uint8_t with_one_zero(float value, int32_t code) noexcept nogil:
    return 0x80 if code > 0x7F else 0 if code == 0 else code | sign_of(value)


cdef inline uint8_t to_float8_e4m3fn(float value) noexcept nogil:
    cdef int32_t code = min(round_magnitude(value, 3, 7), 0x7E)  # what is too large becomes 448
    return (0x7F if value != value else code) | sign_of(value)


cdef inline uint8_t to_float8_e5m2(float value) noexcept nogil:
    cdef int32_t code = min(round_magnitude(value, 2, 15), 0x7C)  # and here infinity
    return (0x7F if value != value else code) | sign_of(value)


cdef inline uint8_t to_float8_e4m3fnuz(float value) noexcept nogil:
    return with_one_zero(value, round_magnitude(value, 3, 8))


cdef inline uint8_t to_float8_e5m2fnuz(float value) noexcept nogil:
    return with_one_zero(value, round_magnitude(value, 2, 16))


cdef inline uint8_t to_float8_e8m0fnu(float value) noexcept nogil:
    """Halfway rounds up, except from 2^-127, which is halfway through float32's denormals."""
    cdef int32_t bits = bits_of(value) & 0x7FFFFFFFU
    return 0 if bits <= 0x400000 else (min(bits, 0x7F800000) + 0x400000) >> 23


cdef inline float finite_value(uint8_t code, int fraction, int bias) noexcept nogil:
    cdef int exponent = (code & 0x7F) >> fraction, digits = code & ((1 << fraction) - 1)
    cdef float size = ldexpf(
        digits + ((exponent > 0) << fraction), max(exponent, 1) - bias - fraction
    )
    return -size if code & 0x80 else size


cdef inline float signed_like(float size, uint8_t code) noexcept nogil:
    return float_of(bits_of(size) | <uint32_t>(code & 0x80) << 24)


cdef inline float from_float8_e4m3fn(uint8_t code) noexcept nogil:
    return signed_like(NAN, code) if code & 0x7F == 0x7F else finite_value(code, 3, 7)


cdef inline float from_float8_e5m2(uint8_t code) noexcept nogil:
    if code & 0x7F < 0x7C:
        return finite_value(code, 2, 15)
    return signed_like(INFINITY if code & 0x7F == 0x7C else NAN, code)


cdef inline float from_float8_e4m3fnuz(uint8_t code) noexcept nogil:
    return NAN if code == 0x80 else finite_value(code, 3, 8)


cdef inline float from_float8_e5m2fnuz(uint8_t code) noexcept nogil:
    return NAN if code == 0x80 else finite_value(code, 2, 16)


cdef inline float from_float8_e8m0fnu(uint8_t code) noexcept nogil:
    return NAN if code == 0xFF else ldexpf(1, code - 127)
