"""Weights that are kept as 8-bit or 4-bit codes: a few rows times them, and their expansion.

Row j of the weight is (code - zero point) * scale, with one scale for each group of its columns.
8-bit codes are signed and have no zero point. Of the two 4-bit codes in a byte, the low is first.

A product with a few rows takes as long as reading the weight, so the codes become floats only in
registers. `rows`, `packed` and `whole` are constants at each call of the inline functions.
"""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from tinytensor._cext.dtypes cimport Code, FLOAT32, INT8, UINT8
from tinytensor._cext.parallel cimport Share, divide_up, parallel_for
from tinytensor._cext.simd.vector cimport (
    LANES, REGISTERS, evens, ivec, load, load_upto, odds, prefetch, real, splat, splat_int,
    store_upto, sum_lanes, to_real, vec, zip_high, zip_low,
)
from tinytensor._cext.tensor cimport TensorBase, address_of, host, is_row_major


cdef extern from "vector.h" nogil:
    """
    /* LANES signed bytes, each widened to a lane. */
    #if defined(__AVX512F__)
    #define v_load_bytes(from) (ivec)_mm512_cvtepi8_epi32(_mm_loadu_si128((const void*)(from)))
    #elif defined(__AVX2__)
    #define v_load_bytes(from) (ivec)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void*)(from)))
    #else
    INLINE ivec v_load_bytes(const uint8_t* from) {
        int32_t word;
        memcpy(&word, from, 4);
    #ifdef X86
        __m128i pairs = _mm_unpacklo_epi8(_mm_cvtsi32_si128(word), _mm_cvtsi32_si128(word));
        return (ivec)_mm_unpacklo_epi16(pairs, pairs) >> 24;
    #else
        typedef int8_t bytes __attribute__((vector_size(4)));
        return __builtin_convertvector((bytes)word, ivec);
    #endif
    }
    #endif

    /* With 16 lanes, the item of `table` that the low four bits of each lane name. */
    #if defined(__AVX512F__)
    #define v_look_up(table, lanes) (vec)_mm512_permutexvar_ps((__m512i)(lanes), (__m512)(table))
    #else
    #define v_look_up(table, lanes) (table)
    #endif
    """
    ivec load_bytes "v_load_bytes" (const uint8_t* source)
    vec look_up "v_look_up" (vec table, ivec lanes)

cdef enum:
    ROWS = REGISTERS // 8  # of a tile, which has four sums for each
    STRIP = 16  # rows of the weight: the unit that threads share out

cdef real NUMBERS[256]  # a load from here costs less than converting a zero point
NUMBERS[:] = list(range(256))


cdef struct Job:
    real* out
    const real* input
    const real* bias
    const uint8_t* codes
    const real* scales
    const uint8_t* zero_points  # NULL for 8-bit codes
    int64_t rows, outputs, depth
    int64_t row_bytes, group_size, groups


cdef inline ivec load_codes(const uint8_t* source, int64_t count) noexcept nogil:
    """A whole vector, or the `count` bytes that are left and then zeros."""
    cdef uint8_t padded[LANES]
    if count < LANES:
        memset(padded, 0, LANES)
        memcpy(padded, source, count)
        source = padded
    return load_bytes(source)


cdef inline vec load_rest(const real* source, int64_t count) noexcept nogil:
    """What lies past the first vector of `count` items."""
    return load_upto(source + LANES, count - LANES) if count > LANES else splat(0)


cdef inline void dot_step(
    vec* sums, const real** inputs, const uint8_t** codes, const vec* scales, const vec* offsets,
    int64_t k, int64_t count, int rows, bint packed,
) noexcept nogil:
    """Add the terms of `count` columns from `k`, whose codes fill at most one vector.

    `offsets` has the value of the code 0, or with 16 lanes that of each 4-bit code.
    """
    cdef vec first[ROWS]
    cdef vec second[ROWS]
    cdef vec low, high
    cdef ivec lanes
    cdef int i, j
    for i in range(rows):
        first[i] = load_upto(inputs[i] + k, count)
        if packed:  # the low halves of the bytes meet the even columns
            low, high = first[i], load_rest(inputs[i] + k, count)
            first[i], second[i] = evens(low, high), odds(low, high)
    for j in range(4):
        lanes = load_codes(codes[j] + (k >> packed), (count + packed) >> packed)
        if packed and LANES == 16:
            low, high = look_up(offsets[j], lanes), look_up(offsets[j], lanes >> 4)
        elif packed:
            low = to_real(lanes & splat_int(15)) * scales[j] + offsets[j]
            high = to_real(lanes >> 4 & splat_int(15)) * scales[j] + offsets[j]
        else:
            low = to_real(lanes) * scales[j]
        for i in range(rows):
            sums[4 * i + j] += first[i] * low
            if packed:
                sums[4 * i + j] += second[i] * high


cdef inline void dot_tile(
    const Job* job, int64_t top, int64_t left, int rows, bint packed, bint whole
) noexcept nogil:
    """Four outputs of `rows` rows. A short tile repeats its last one, and does not store it.

    If every group fills `whole` vectors, the sums stay in registers from one group to the next.
    """
    cdef vec sums[4 * ROWS]
    cdef vec scales[4]
    cdef vec offsets[4]
    cdef vec levels = load(NUMBERS) if LANES == 16 else splat(0), zero
    cdef const real* inputs[ROWS]
    cdef const uint8_t* codes[4]
    cdef int64_t first_groups[4]
    cdef int64_t group, stop, output, k = 0, step = LANES << packed
    cdef int i, j
    for j in range(4):
        output = min(left + j, job.outputs - 1)
        codes[j], first_groups[j] = job.codes + output * job.row_bytes, output * job.groups
    for i in range(rows):
        inputs[i] = job.input + min(top + i, job.rows - 1) * job.depth
        for j in range(4):
            sums[4 * i + j] = splat(0)
    for group in range(job.groups):
        stop = min(k + job.group_size, job.depth)
        for j in range(4):
            scales[j] = splat(job.scales[first_groups[j] + group])
            if packed:
                zero = splat(NUMBERS[job.zero_points[first_groups[j] + group]])
                offsets[j] = (levels - zero) * scales[j]
        while k + step <= stop:
            prefetch(codes[0] + 8 * job.row_bytes + 4 * (k >> packed))  # the tile after the next
            dot_step(sums, inputs, codes, scales, offsets, k, step, rows, packed)
            k += step
        if not whole and k < stop:
            dot_step(sums, inputs, codes, scales, offsets, k, stop - k, rows, packed)
            k = stop
    for i in range(rows):
        for j in range(4):
            if top + i < job.rows and left + j < job.outputs:
                job.out[(top + i) * job.outputs + left + j] = sum_lanes(sums[4 * i + j]) + (
                    job.bias[left + j] if job.bias else 0
                )


cdef inline void dot_strips(
    const Job* job, const Share* share, bint packed, bint whole
) noexcept nogil:
    cdef int64_t top, left
    for left from share.start * STRIP <= left < min(share.stop * STRIP, job.outputs) by 4:
        if job.rows == 1:
            dot_tile(job, 0, left, 1, packed, whole)
        else:
            for top from 0 <= top < job.rows by ROWS:
                dot_tile(job, top, left, ROWS, packed, whole)


cdef void dot_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    if not job.zero_points:
        dot_strips(&job, share, False, False)
    elif job.group_size % (2 * LANES) or job.depth % (2 * LANES):
        dot_strips(&job, share, True, False)
    else:
        dot_strips(&job, share, True, True)


cdef inline void expand_row(const Job* job, int64_t row, bint packed) noexcept nogil:
    cdef const uint8_t* codes = job.codes + row * job.row_bytes
    cdef real* out = job.out + row * job.depth
    cdef int64_t group, stop, k, step = LANES << packed
    cdef vec scale, zero, low, high
    cdef ivec lanes
    for group in range(job.groups):
        stop = min((group + 1) * job.group_size, job.depth)
        scale = splat(job.scales[row * job.groups + group])
        zero = splat(job.zero_points[row * job.groups + group] if packed else 0)
        for k from group * job.group_size <= k < stop by step:
            lanes = load_codes(codes + (k >> packed), (stop - k + packed) >> packed)
            if not packed:
                store_upto(out + k, to_real(lanes) * scale, stop - k)
                continue
            low = (to_real(lanes & splat_int(15)) - zero) * scale
            high = (to_real(lanes >> 4 & splat_int(15)) - zero) * scale
            store_upto(out + k, zip_low(low, high), stop - k)
            if stop - k > LANES:
                store_upto(out + k + LANES, zip_high(low, high), stop - k - LANES)


cdef void expand_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t row
    for row in range(share.start, share.stop):
        if job.zero_points:
            expand_row(&job, row, True)
        else:
            expand_row(&job, row, False)


cdef char* checked(TensorBase tensor, Code dtype, tuple shape) except? NULL:
    if tensor is None:
        return NULL
    if tensor._backend is not host or tensor.dtype.code != dtype or not is_row_major(tensor):
        raise RuntimeError(f"lowbit: cannot read a {tensor.dtype._name} tensor on {tensor.device}")
    if tensor.shape != shape or tensor.count == 0:
        raise RuntimeError(f"lowbit: expected shape {shape}, got {tuple(tensor.shape)}")
    return address_of(tensor)


cdef int describe_weight(
    Job* job, TensorBase codes, TensorBase scales, TensorBase zero_points, int64_t group_size,
    int64_t depth,
) except -1:
    cdef bint packed = zero_points is not None
    job.outputs, job.depth, job.row_bytes = len(codes), depth, (depth + packed) >> packed
    if depth < 1 or group_size < 1 or (packed and group_size % 2 and group_size < depth):
        raise RuntimeError(f"lowbit: cannot cut {depth} columns into groups of {group_size}")
    job.group_size = min(group_size, depth)
    job.groups = divide_up(depth, job.group_size)
    job.codes = <uint8_t*>checked(codes, UINT8 if packed else INT8, (job.outputs, job.row_bytes))
    job.scales = <real*>checked(scales, FLOAT32, (job.outputs, job.groups))
    job.zero_points = <uint8_t*>checked(zero_points, UINT8, (job.outputs, job.groups))
    return 0


def linear(
    TensorBase out not None, TensorBase input not None, TensorBase bias, TensorBase codes not None,
    TensorBase scales not None, TensorBase zero_points, int64_t group_size,
):
    """`out = input @ weight.T + bias`. Every tensor is contiguous, and none is empty."""
    cdef Job job
    describe_weight(&job, codes, scales, zero_points, group_size, input.size(-1))
    job.rows = input.count // job.depth
    job.input = <real*>checked(input, FLOAT32, tuple(input.shape))
    job.out = <real*>checked(out, FLOAT32, (*tuple(input.shape)[: input.rank - 1], job.outputs))
    job.bias = <real*>checked(bias, FLOAT32, (job.outputs,))
    cdef double cycles = <double>job.outputs * job.depth * (job.rows + 3) / LANES
    parallel_for(dot_share, &job, divide_up(job.outputs, STRIP), cycles, 0)


def expand(
    TensorBase out not None, TensorBase codes not None, TensorBase scales not None,
    TensorBase zero_points, int64_t group_size,
):
    """Write the weight's values to `out`."""
    cdef Job job
    describe_weight(&job, codes, scales, zero_points, group_size, out.size(-1))
    job.out = <real*>checked(out, FLOAT32, (job.outputs, job.depth))
    parallel_for(expand_share, &job, job.outputs, 4.0 * out.count / LANES, 0)
