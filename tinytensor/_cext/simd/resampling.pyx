"""Applies a sparse matrix along one dimension of a float32 tensor: see devices/taps.py.

The lanes run along the dimensions that follow. If those are too short, LANES lines are transposed
into a buffer, so that each lane works on a line of its own.
"""

from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, divide_up, parallel_for, round_up
from tinytensor._cext.simd.vector cimport (
    LANES, data, load, load_upto, real, splat, store, store_upto, transpose_block, vec
)
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef struct Job:
    int64_t lines, inputs, outputs, inner  # the input is (lines, inputs, inner)
    real* input
    real* output
    int64_t* bounds  # output `o` has the taps from bounds[o] to bounds[o + 1]
    int64_t* sources
    real* weights


cdef inline void mix(
    const Job* job, int64_t row, real* output, const real* input, int64_t width
) noexcept nogil:
    """One row of the output, from rows of the input. Each has `width` items."""
    cdef int64_t first = job.bounds[row], stop = job.bounds[row + 1], tap, column = 0, left
    cdef vec zero = splat(-0.0 if first < stop else 0.0), weight  # adding to -0 keeps any sign
    cdef vec sums[4]
    cdef int part
    while column + 4 * LANES <= width:
        for part in range(4):
            sums[part] = zero
        for tap in range(first, stop):
            weight, source = splat(job.weights[tap]), input + job.sources[tap] * width + column
            for part in range(4):
                sums[part] += weight * load(source + part * LANES)
        for part in range(4):
            store(output + column + part * LANES, sums[part])
        column += 4 * LANES
    while column < width:
        sums[0], left = zero, width - column
        for tap in range(first, stop):
            source = input + job.sources[tap] * width + column
            sums[0] += splat(job.weights[tap]) * load_upto(source, left)
        store_upto(output + column, sums[0], left)
        column += LANES


cdef void mix_rows(void* context, Share* share) noexcept nogil:
    """An item is one row of the output."""
    cdef Job job = (<Job*>context)[0]
    cdef int64_t item, row = share.start % job.outputs
    cdef real* input = job.input + share.start // job.outputs * job.inputs * job.inner
    for item in range(share.start, share.stop):
        mix(&job, row, job.output + item * job.inner, input, job.inner)
        row += 1
        if row == job.outputs:
            row, input = 0, input + job.inputs * job.inner


cdef void mix_lines(void* context, Share* share) noexcept nogil:
    """An item is LANES lines."""
    cdef Job job = (<Job*>context)[0]
    cdef int64_t read = job.inputs * job.inner, written = job.outputs * job.inner
    cdef int64_t item, lines, column, row
    cdef real* before = <real*>share.scratch
    cdef real* after = before + read * LANES
    for item in range(share.start, share.stop):
        input, output = job.input + item * LANES * read, job.output + item * LANES * written
        lines = job.lines - item * LANES
        for column from 0 <= column < read by LANES:
            transpose_block(
                before + column * LANES, LANES, input + column, read, lines, read - column
            )
        if job.inner == 1:  # the same call, but compiled for its width
            for row in range(job.outputs):
                mix(&job, row, after + row * LANES, before, LANES)
        else:
            for row in range(job.outputs):
                mix(&job, row, after + row * job.inner * LANES, before, job.inner * LANES)
        for column from 0 <= column < written by LANES:
            transpose_block(
                output + column, written, after + column * LANES, LANES, written - column, lines
            )


def resample(
    TensorBase output not None, TensorBase input not None, int dim, TensorBase bounds not None,
    TensorBase sources not None, TensorBase weights not None,
):
    """All are contiguous, and `output` differs from `input` only in the size of `dim`."""
    cdef Job job = Job(
        1, input.sizes[dim], output.sizes[dim], 1, data(input), data(output),
        <int64_t*>address_of(bounds), <int64_t*>address_of(sources), data(weights),
    )
    cdef int later
    for later in range(dim + 1, input.rank):
        job.inner *= input.sizes[later]
    job.lines = input.count // (job.inputs * job.inner)
    cdef double cycles = 0.4 * (input.count + output.count)
    cycles += 2.0 * sources.count * job.lines * job.inner / LANES
    if 2 * job.inner > LANES or job.lines <= job.inner:
        parallel_for(mix_rows, &job, job.lines * job.outputs, cycles, 0)
    else:
        parallel_for(
            mix_lines, &job, divide_up(job.lines, LANES), cycles,
            round_up((job.inputs + job.outputs) * job.inner + LANES, LANES) * LANES * sizeof(real),
        )
