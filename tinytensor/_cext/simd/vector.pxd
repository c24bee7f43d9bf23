"""The vector types of vector.h.

Cython believes that `vec` is a float and `ivec` an int, so it passes plain arithmetic on them
through to C, which knows better. Make constants with `splat`, and compare with `less` and its kin.
"""

from libc.stdint cimport int64_t

from tinytensor._cext.tensor cimport TensorBase, address_of


cdef extern from "vector.h" nogil:
    ctypedef float real
    ctypedef float vec
    ctypedef int lane_int
    ctypedef int ivec
    enum: LANES, REGISTERS

    vec splat "v_splat" (real value)
    ivec splat_int "v_splat_int" (lane_int value)
    ivec lane_numbers "v_lane_numbers" ()
    real lane "v_lane" (vec a, int lane)
    lane_int int_lane "v_lane_int" (ivec a, int lane)

    ivec bits "v_bits" (vec a)
    vec from_bits "v_from_bits" (ivec a)
    ivec to_int "v_to_int" (vec a)
    vec to_real "v_to_real" (ivec a)

    ivec less "v_less" (vec a, vec b)
    ivec less_equal "v_less_equal" (vec a, vec b)
    ivec equal "v_equal" (vec a, vec b)
    ivec not_equal "v_not_equal" (vec a, vec b)
    ivec less_int "v_less_int" (ivec a, ivec b)
    ivec equal_int "v_equal_int" (ivec a, ivec b)
    vec select "v_select" (ivec mask, vec a, vec b)
    ivec select_int "v_select_int" (ivec mask, ivec a, ivec b)

    vec zip_low "v_zip_low" (vec a, vec b)  # a0 b0 a1 b1 ...
    vec zip_high "v_zip_high" (vec a, vec b)  # the same from the upper halves
    vec evens "v_evens" (vec a, vec b)  # a0 a2 ... b0 b2 ...
    vec odds "v_odds" (vec a, vec b)

    vec vmax "v_max" (vec a, vec b)  # b if either is NaN
    vec vmin "v_min" (vec a, vec b)
    vec vsqrt "v_sqrt" (vec a)

    vec load "v_load" (const real* source)
    void store "v_store" (real* target, vec a)
    vec load_part "v_load_part" (const real* source, int count)  # the other lanes are 0
    void store_part "v_store_part" (real* target, vec a, int count)

    void prefetch "__builtin_prefetch" (const void* address)
    void prefetch_far "v_prefetch_far" (const void* address)  # into L2, sparing L1


cdef inline real* data(TensorBase tensor) noexcept:
    """The first element of a tensor of `real`, or NULL for None."""
    return NULL if tensor is None else <real*>address_of(tensor)


cdef inline vec load_upto(const real* source, int64_t count) noexcept nogil:
    """A whole vector, or the `count` items that are left."""
    return load(source) if count >= LANES else load_part(source, <int>count)


cdef inline void store_upto(real* target, vec a, int64_t count) noexcept nogil:
    if count >= LANES:
        store(target, a)
    else:
        store_part(target, a, <int>count)


cdef inline vec first_lanes(vec a, int64_t count, vec others) noexcept nogil:
    """`a` in the first `count` lanes, and `others` past them."""
    if count >= LANES:
        return a
    return select(less_int(lane_numbers(), splat_int(<lane_int>count)), a, others)


cdef inline real sum_lanes(vec a) noexcept nogil:
    cdef int width = LANES
    while width > 1:
        a, width = evens(a, a) + odds(a, a), width // 2
    return lane(a, 0)


cdef inline real max_lanes(vec a) noexcept nogil:
    cdef int width = LANES
    while width > 1:
        a, width = vmax(evens(a, a), odds(a, a)), width // 2
    return lane(a, 0)


cdef inline void transpose_square(vec* rows) noexcept nogil:
    """Transpose LANES vectors in registers. Each perfect shuffle rotates an index by one bit."""
    cdef vec shuffled[LANES]
    cdef int width = LANES, row
    while width > 1:
        for row in range(LANES // 2):
            shuffled[2 * row] = zip_low(rows[row], rows[row + LANES // 2])
            shuffled[2 * row + 1] = zip_high(rows[row], rows[row + LANES // 2])
        for row in range(LANES):
            rows[row] = shuffled[row]
        width //= 2


cdef inline void transpose_block(
    real* target, int64_t target_stride, const real* source, int64_t source_stride,
    int64_t rows, int64_t columns,
) noexcept nogil:
    """target[column, row] = source[row, column], for at most LANES of each."""
    cdef vec square[LANES]
    cdef int line
    if rows >= LANES and columns >= LANES:
        for line in range(LANES):
            square[line] = load(source + line * source_stride)
        transpose_square(square)
        for line in range(LANES):
            store(target + line * target_stride, square[line])
        return
    rows, columns = min(rows, <int64_t>LANES), min(columns, <int64_t>LANES)
    for line in range(LANES):
        square[line] = load_part(source + line * source_stride, columns if line < rows else 0)
    transpose_square(square)
    for line in range(LANES):
        if line < columns:
            store_part(target + line * target_stride, square[line], rows)
