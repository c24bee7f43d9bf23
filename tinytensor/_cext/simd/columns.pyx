"""The two passes of batch normalisation when the channels are last, so that the lanes hold them.

Each operand is a contiguous matrix with a row for each position, or a vector with an item for each
channel. Threads take rows.
"""

from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, divide_up, parallel_for
from tinytensor._cext.simd.vector cimport LANES, data, load_upto, real, splat, store_upto, vec
from tinytensor._cext.tensor cimport TensorBase


cdef enum:
    ROWS = 32  # that are summed together: so few keep float32 accurate, and stay in the cache

ROWS_PER_SUM = ROWS


cdef struct Job:
    int64_t rows, columns
    real* out
    const real* x
    const real* center
    const real* other  # a second matrix, or NULL
    const real* x_scale
    const real* other_scale
    const real* offset


cdef void sum_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t part, column, left, row
    cdef vec center, centered, factor, plain, weighted
    for part in range(share.start, share.stop):
        for column from 0 <= column < job.columns by LANES:
            left = job.columns - column
            center, plain, weighted = load_upto(job.center + column, left), splat(0), splat(0)
            for row in range(part * ROWS, min((part + 1) * ROWS, job.rows)):
                factor = centered = load_upto(job.x + row * job.columns + column, left) - center
                if job.other != NULL:
                    factor = load_upto(job.other + row * job.columns + column, left)
                plain += factor
                weighted += factor * centered
            store_upto(job.out + 2 * part * job.columns + column, plain, left)
            store_upto(job.out + (2 * part + 1) * job.columns + column, weighted, left)


cdef void combine_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t row, column, left, item
    cdef vec value, other
    for row in range(share.start, share.stop):
        for column from 0 <= column < job.columns by LANES:
            item, left = row * job.columns + column, job.columns - column
            value = load_upto(job.x + item, left) - load_upto(job.center + column, left)
            value *= load_upto(job.x_scale + column, left)
            value += load_upto(job.offset + column, left)
            if job.other != NULL:
                other = load_upto(job.other + item, left)
                value += other * load_upto(job.other_scale + column, left)
            store_upto(job.out + item, value, left)


def partial_sums(TensorBase out not None, TensorBase x not None, TensorBase center not None, other):
    """For every ROWS_PER_SUM rows, the sums of f and f * (x - center).

    f is `other`, or if that is None, x - center again. `out` is (parts, 2, channels).
    """
    cdef Job job
    job.rows, job.columns = x.count // center.count, center.count
    job.out, job.x, job.center, job.other = data(out), data(x), data(center), data(other)
    parallel_for(sum_share, &job, divide_up(job.rows, ROWS), 0.3 * x.count, 0)


def combine(
    TensorBase out not None, TensorBase x not None, TensorBase center not None, x_scale, offset,
    other=None, other_scale=None,
):
    """out = (x - center) * x_scale + offset + other * other_scale."""
    cdef Job job = Job(
        x.count // center.count, center.count, data(out), data(x), data(center), data(other),
        data(x_scale), data(other_scale), data(offset),
    )
    parallel_for(combine_share, &job, job.rows, 0.4 * x.count, 0)
