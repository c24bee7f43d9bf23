"""A few float32 rows times a float16 or bfloat16 matrix: one token through a half-precision layer.

Such a product takes as long as reading the matrix, so the matrix is read once, where it lies, and
widened in registers. The last arguments of the inline functions are constants at each call.
"""

from libc.stdint cimport int64_t, uint16_t
from libc.string cimport memcpy, memset

from tinytensor._cext.dtypes cimport BFLOAT16
from tinytensor._cext.parallel cimport Share, divide_up, parallel_for
from tinytensor._cext.simd.vector cimport (
    LANES, REGISTERS, data, load_upto, prefetch, prefetch_far, real, splat, store_upto, sum_lanes,
    vec,
)
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef extern from "halves.h" nogil:
    vec load_bfloat16 "v_load_bfloat16" (const uint16_t* source)
    vec load_float16 "v_load_float16" (const uint16_t* source)

cdef enum:
    ROWS = REGISTERS // 8  # of a tile, which has four sums for each
    STRIP = 64  # columns: the unit that threads share out
    BAND = 8  # rows of a row-major B that are read side by side, as the hardware can prefetch


cdef struct Job:
    real* c
    const real* a
    const uint16_t* b
    int64_t rows, columns, depth
    int64_t down, across  # B's strides, of which one is 1
    int batch_rank
    const int64_t* batch_sizes
    const int64_t* batch_strides
    bint brain  # whether B is bfloat16


cdef inline vec widen(const uint16_t* source, int64_t count, bint brain) noexcept nogil:
    """A whole vector, or the `count` items that are left and then zeros."""
    cdef uint16_t padded[LANES]
    if count < LANES:
        memset(padded, 0, sizeof(padded))
        memcpy(padded, source, max(count, <int64_t>0) * sizeof(uint16_t))
        source = padded
    return load_bfloat16(source) if brain else load_float16(source)


cdef inline void dot_step(
    vec* sums, const real** a, const uint16_t** b, int64_t k, int64_t count, int rows, bint brain
) noexcept nogil:
    cdef vec values
    cdef int i, j
    for j in range(4):
        values = widen(b[j] + k, count, brain)
        for i in range(rows):
            sums[4 * i + j] += load_upto(a[i] + k, count) * values


cdef inline void dot_tile(
    const Job* job, int64_t top, int64_t left, int rows, bint brain
) noexcept nogil:
    """Four columns of C, for a B whose columns are contiguous."""
    cdef vec sums[4 * ROWS]
    cdef const real* a[ROWS]
    cdef const uint16_t* b[4]
    cdef int64_t k, whole = job.depth - job.depth % LANES
    cdef int i, j
    for j in range(4):
        b[j] = job.b + min(left + j, job.columns - 1) * job.across
    for i in range(rows):
        a[i] = job.a + min(top + i, job.rows - 1) * job.depth
        for j in range(4):
            sums[4 * i + j] = splat(0)
    if whole < job.depth:
        dot_step(sums, a, b, whole, job.depth - whole, rows, brain)
    for k from 0 <= k < whole by LANES:
        for j in range(4):
            prefetch(b[j] + k + 4 * job.across)
        dot_step(sums, a, b, k, LANES, rows, brain)
    for i in range(rows):
        for j in range(4):
            if top + i < job.rows and left + j < job.columns:
                job.c[(top + i) * job.columns + left + j] = sum_lanes(sums[4 * i + j])


cdef inline void band_tile(
    const Job* job, int64_t front, int64_t left, int64_t count, int depth, bint brain
) noexcept nogil:
    """Add the terms from `depth` rows of a row-major B to one vector in each row of C."""
    cdef const uint16_t* b = job.b + front * job.down + left
    cdef vec values[BAND]
    cdef vec total
    cdef int64_t row
    cdef int k
    cdef real* c
    for k in range(depth):
        prefetch_far(b + (k + BAND) * job.down)
        values[k] = widen(b + k * job.down, count, brain)
    for row in range(job.rows):
        c, total = job.c + row * job.columns + left, splat(0)
        for k in range(depth):
            total += splat(job.a[row * job.depth + front + k]) * values[k]
        store_upto(c, total + load_upto(c, count) if front else total, count)


cdef inline void multiply_columns(
    const Job* job, int64_t start, int64_t stop, bint brain
) noexcept nogil:
    cdef int64_t left, top, front
    if job.down == 1:
        for left from start <= left < stop by 4:
            if job.rows == 1:
                dot_tile(job, 0, left, 1, brain)
            else:
                for top from 0 <= top < job.rows by ROWS:
                    dot_tile(job, top, left, ROWS, brain)
        return
    for front from 0 <= front < job.depth by BAND:
        for left from start <= left < stop by LANES:
            if stop - left >= LANES and job.depth - front >= BAND:
                band_tile(job, front, left, LANES, BAND, brain)
            else:
                band_tile(job, front, left, stop - left, min(job.depth - front, BAND), brain)


cdef void multiply_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t strips = divide_up(job.columns, STRIP), matrix, rest, start, stop
    cdef int dim
    for matrix in range(share.start // strips, divide_up(share.stop, strips)):
        job, rest = (<Job*>context)[0], matrix
        job.a += matrix * job.rows * job.depth
        job.c += matrix * job.rows * job.columns
        for dim in reversed(range(job.batch_rank)):
            job.b += rest % job.batch_sizes[dim] * job.batch_strides[dim]
            rest //= job.batch_sizes[dim]
        start = max(share.start - matrix * strips, <int64_t>0) * STRIP
        stop = min((share.stop - matrix * strips) * STRIP, job.columns)
        if job.brain:
            multiply_columns(&job, start, stop, True)
        else:
            multiply_columns(&job, start, stop, False)


def matmul(TensorBase out not None, TensorBase first not None, TensorBase second not None):
    """`out` and `first` are contiguous float32, `second` has a stride of 1, and none is empty."""
    cdef int last = out.rank - 1
    cdef Job job = Job(
        data(out), data(first), <uint16_t*>address_of(second),
        out.sizes[last - 1], out.sizes[last], first.sizes[last],
        second.strides[last - 1], second.strides[last], last - 1, second.sizes, second.strides,
        second.dtype.code == BFLOAT16,
    )
    cdef int64_t strips = out.count // (job.rows * job.columns) * divide_up(job.columns, STRIP)
    parallel_for(multiply_share, &job, strips, <double>second.count * (job.rows + 2) / LANES, 0)
