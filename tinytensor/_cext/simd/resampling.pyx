"""Applies a sparse matrix along one dimension of a float32 or uint8 tensor: see devices/taps.py.

The lanes run along the dimensions that follow. If those are too short, LANES lines are transposed
into a buffer, so that each lane works on a line of its own.
"""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

from tinytensor._cext.parallel cimport Share, divide_up, parallel_for
from tinytensor._cext.simd.vector cimport (
    LANES, data, load_upto, real, splat, store_upto, transpose_block, vec
)
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef struct Job:
    int64_t lines, inputs, outputs, inner  # the input is (lines, inputs, inner)
    bint in_bytes  # uint8 is widened on the way in, and rounded on the way out
    void* input
    void* output
    int64_t* bounds  # output `o` has the taps from bounds[o] to bounds[o + 1]
    int64_t* sources
    real* weights


cdef inline void mix_columns(
    const Job* job, int64_t row, real* output, const real* input, int64_t width, int parts,
    int64_t lanes,
) noexcept nogil:
    cdef int64_t first = job.bounds[row], stop = job.bounds[row + 1], tap
    cdef vec sums[4]
    cdef vec weight
    cdef int part
    for part in range(parts):
        sums[part] = splat(-0.0) if first < stop else splat(0)  # adding to -0 keeps any sign
    for tap in range(first, stop):
        weight, source = splat(job.weights[tap]), input + job.sources[tap] * width
        for part in range(parts):
            sums[part] += weight * load_upto(source + part * LANES, lanes)
    for part in range(parts):
        store_upto(output + part * LANES, sums[part], lanes)


cdef inline void mix(
    const Job* job, int64_t row, real* output, const real* input, int64_t width
) noexcept nogil:
    """One row of the output, from rows of the input. Each has `width` items."""
    cdef int64_t column = 0
    while column + 4 * LANES <= width:
        mix_columns(job, row, output + column, input + column, width, 4, LANES)
        column += 4 * LANES
    if width == 3 * LANES:  # red, green and blue
        mix_columns(job, row, output, input, width, 3, LANES)
        return
    while column < width:
        mix_columns(job, row, output + column, input + column, width, 1, width - column)
        column += LANES


cdef inline void mix_bytes(
    const Job* job, int64_t row, real* output, const uint8_t* input
) noexcept nogil:
    cdef int64_t tap, column, width = job.inner
    cdef real weight
    memset(output, 0, width * sizeof(real))
    for tap in range(job.bounds[row], job.bounds[row + 1]):
        weight, source = job.weights[tap], input + job.sources[tap] * width
        for column in range(width):
            output[column] += weight * source[column]


cdef inline void widen(real* target, const uint8_t* source, int64_t count) noexcept nogil:
    cdef int64_t item
    for item in range(count):
        target[item] = source[item]


cdef inline void narrow(uint8_t* target, const real* source, int64_t count) noexcept nogil:
    cdef int64_t item
    for item in range(count):
        target[item] = min(max(<int>(source[item] + <real>0.5), 0), 255)


cdef void mix_rows(void* context, Share* share) noexcept nogil:
    """An item is one row of the output."""
    cdef Job job = (<Job*>context)[0]
    cdef int64_t item, row = share.start % job.outputs
    cdef int64_t line = share.start // job.outputs * job.inputs * job.inner
    for item in range(share.start, share.stop):
        if job.in_bytes:
            mix_bytes(&job, row, <real*>share.scratch, <uint8_t*>job.input + line)
            narrow(<uint8_t*>job.output + item * job.inner, <real*>share.scratch, job.inner)
        else:
            mix(&job, row, <real*>job.output + item * job.inner, <real*>job.input + line, job.inner)
        row += 1
        if row == job.outputs:
            row, line = 0, line + job.inputs * job.inner


cdef void mix_lines(void* context, Share* share) noexcept nogil:
    """An item is LANES lines."""
    cdef Job job = (<Job*>context)[0]
    cdef int64_t read = job.inputs * job.inner, written = job.outputs * job.inner
    cdef int64_t item, lines, column, row
    cdef real* before = <real*>share.scratch
    cdef real* after = before + read * LANES
    cdef real* input = after + written * LANES  # room for widened bytes
    cdef real* output = input
    for item in range(share.start, share.stop):
        lines = min(job.lines - item * LANES, <int64_t>LANES)
        if job.in_bytes:
            widen(input, <uint8_t*>job.input + item * LANES * read, lines * read)
        else:
            input = <real*>job.input + item * LANES * read
            output = <real*>job.output + item * LANES * written
        for column from 0 <= column < read by LANES:
            transpose_block(
                before + column * LANES, LANES, input + column, read, lines, read - column
            )
        if job.inner == 1:  # the same call, but compiled for its width
            for row in range(job.outputs):
                mix(&job, row, after + row * LANES, before, LANES)
        elif job.inner == 3:
            for row in range(job.outputs):
                mix(&job, row, after + row * 3 * LANES, before, 3 * LANES)
        else:
            for row in range(job.outputs):
                mix(&job, row, after + row * job.inner * LANES, before, job.inner * LANES)
        for column from 0 <= column < written by LANES:
            transpose_block(
                output + column, written, after + column * LANES, LANES, written - column, lines
            )
        if job.in_bytes:
            narrow(<uint8_t*>job.output + item * LANES * written, output, lines * written)


def resample(
    TensorBase output not None, TensorBase input not None, int dim, TensorBase bounds not None,
    TensorBase sources not None, TensorBase weights not None,
):
    """All are contiguous, and `output` differs from `input` only in the size of `dim`."""
    cdef Job job = Job(
        1, input.sizes[dim], output.sizes[dim], 1, input.dtype.itemsize == 1,
        address_of(input), address_of(output),
        <int64_t*>address_of(bounds), <int64_t*>address_of(sources), data(weights),
    )
    cdef int later
    for later in range(dim + 1, input.rank):
        job.inner *= input.sizes[later]
    job.lines = input.count // (job.inputs * job.inner)
    cdef double cycles = 0.4 * (input.count + output.count)
    cycles += 2.0 * sources.count * job.lines * job.inner / LANES
    cdef int64_t room  # floats
    if 2 * job.inner > LANES or job.lines <= job.inner:
        room = job.inner if job.in_bytes else 0
        parallel_for(mix_rows, &job, job.lines * job.outputs, cycles, room * sizeof(real))
    else:
        room = (1 + job.in_bytes) * (job.inputs + job.outputs) * job.inner * LANES
        parallel_for(mix_lines, &job, divide_up(job.lines, LANES), cycles, room * sizeof(real))
