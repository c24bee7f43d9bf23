"""Adaptive average pooling of float32 planes, forward and backward.

The rows of a box are summed first, for all columns at once, since that is the part that has lanes.
"""

from libc.stdint cimport int64_t
from libc.string cimport memset

from tinytensor._cext.parallel cimport Share, divide_up, parallel_for
from tinytensor._cext.simd.vector cimport LANES, data, load, load_upto, real, store_upto, vec
from tinytensor._cext.tensor cimport TensorBase


cdef struct Span:
    int64_t start, stop


cdef struct Job:
    int64_t height, width, out_height, out_width
    real* input
    real* output


cdef Span* list_spans(const Job* job, char* scratch) noexcept nogil:
    """The columns of each box across, followed by the rows of each box down."""
    cdef Span* spans = <Span*>scratch
    cdef int64_t box
    for box in range(job.out_width):
        spans[box].start = box * job.width // job.out_width
        spans[box].stop = divide_up((box + 1) * job.width, job.out_width)
    for box in range(job.out_height):
        spans[job.out_width + box].start = box * job.height // job.out_height
        spans[job.out_width + box].stop = divide_up((box + 1) * job.height, job.out_height)
    return spans


cdef inline double area(Span rows, Span columns) noexcept nogil:
    return (rows.stop - rows.start) * (columns.stop - columns.start)


cdef void forward_planes(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef Span* spans = list_spans(&job, share.scratch)
    cdef double* sums = <double*>(spans + job.out_width + job.out_height)
    cdef real* output = job.output + share.start * job.out_height * job.out_width
    cdef int64_t plane, band, box, row, column
    cdef double total
    cdef Span rows
    for plane in range(share.start, share.stop):
        for band in range(job.out_height):
            rows = spans[job.out_width + band]
            memset(sums, 0, job.width * sizeof(double))
            for row in range(rows.start, rows.stop):
                input = job.input + (plane * job.height + row) * job.width
                for column in range(job.width):
                    sums[column] += input[column]
            for box in range(job.out_width):
                total = 0
                for column in range(spans[box].start, spans[box].stop):
                    total += sums[column]
                output[box] = total / area(rows, spans[box])
            output += job.out_width


cdef void backward_planes(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef Span* spans = list_spans(&job, share.scratch)
    cdef real* shares = <real*>(spans + job.out_width + job.out_height)
    cdef real* output = job.output + share.start * job.out_height * job.out_width
    cdef int64_t plane, band, box, row, column, left, written
    cdef real each
    cdef vec value
    cdef Span rows
    for plane in range(share.start, share.stop):
        written = 0  # neighbouring bands may have rows in common
        for band in range(job.out_height):
            rows = spans[job.out_width + band]
            memset(shares, 0, job.width * sizeof(real))
            for box in range(job.out_width):
                each = output[box] / area(rows, spans[box])
                for column in range(spans[box].start, spans[box].stop):
                    shares[column] += each
            for row in range(rows.start, rows.stop):
                input = job.input + (plane * job.height + row) * job.width
                for column from 0 <= column < job.width by LANES:
                    left = job.width - column
                    value = load(shares + column)
                    if row < written:
                        value += load_upto(input + column, left)
                    store_upto(input + column, value, left)
            written, output = rows.stop, output + job.out_width


def average(TensorBase input not None, TensorBase output not None, bint backward):
    """Write `output`, or going backward `input`. Both are contiguous, with planes last."""
    cdef int last = input.rank - 1
    cdef Job job = Job(
        input.sizes[last - 1], input.sizes[last], output.sizes[last - 1], output.sizes[last],
        data(input), data(output),
    )
    cdef size_t scratch = (job.out_width + job.out_height) * sizeof(Span)
    parallel_for(
        backward_planes if backward else forward_planes, &job,
        input.count // (job.height * job.width), input.count + 10.0 * output.count,
        scratch + (job.width + LANES) * sizeof(double),
    )
