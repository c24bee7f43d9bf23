"""The operations of bytes.h, and the rounding of real numbers to 8-bit codes."""

from libc.stdint cimport int64_t, uint8_t

from tinytensor._cext.simd.vector cimport bits, ivec, splat, splat_int, vec, vmax, vmin, LANES


cdef extern from "bytes.h" nogil:
    const bint HAS_DOT_QUADS

    ivec even_signed "v_even_signed" (ivec a)
    ivec odd_signed "v_odd_signed" (ivec a)
    ivec add_pairs "v_add_pairs" (ivec sums, ivec a, ivec b)
    ivec dot_quads "v_dot_quads" (ivec sums, ivec a, ivec b)
    ivec splat_quad "v_splat_quad" (const uint8_t* source)

    ivec load_bytes "v_load_bytes" (const uint8_t* source)
    ivec load_bytes_part "v_load_bytes_part" (const uint8_t* source, int count)
    void store_bytes "v_store_bytes" (uint8_t* target, ivec a)
    void store_bytes_part "v_store_bytes_part" (uint8_t* target, ivec a, int count)


# As devices/grid.py has it: code `c` stands for (c - zero_point) * scale.
cdef struct Grid:
    float scale, inverse
    int zero_point, low, high


cdef inline Grid read_grid(object grid) except *:
    cdef float scale = grid.scale
    low, high = grid.limits()
    return Grid(scale, 1 / scale, grid.zero_point, low, high)


cdef inline ivec nearest(vec steps, int low, int high) noexcept nogil:
    """In each lane's low byte, the nearest integer from `low` to `high`. NaN becomes `high`.

    Floats near 1.5 * 2^23 are one apart, so adding that rounds, with ties to even.
    """
    return bits(vmax(vmin(steps, splat(high)), splat(low)) + splat(12582912))


cdef inline ivec encode(vec value, const Grid* grid) noexcept nogil:
    cdef int zero = grid.zero_point
    return nearest(value * splat(grid.inverse), grid.low - zero, grid.high - zero) + splat_int(zero)


cdef inline void store_bytes_upto(uint8_t* target, ivec a, int64_t count) noexcept nogil:
    if count >= LANES:
        store_bytes(target, a)
    else:
        store_bytes_part(target, a, <int>count)
