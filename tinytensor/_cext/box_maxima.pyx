"""Where each box of a float32 volume has its maximum, for adaptive and fractional max pooling."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, parallel_for
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef struct Axis:
    int64_t inputs, outputs
    int64_t step  # from the edges of one volume to those of the next; 0 if all share them
    int64_t* starts
    int64_t* stops


cdef struct Job:
    Axis axes[3]
    float* input
    int64_t* winners


cdef inline int64_t winner(
    const Axis* axes, const float* volume, int64_t layer, int64_t band, int64_t box
) noexcept nogil:
    """The place of the first maximum, or of a NaN."""
    cdef int64_t z, y, place, row, left = axes[2].starts[box], right = axes[2].stops[box]
    cdef int64_t found = (axes[0].starts[layer] * axes[1].inputs + axes[1].starts[band])
    cdef float best = -INFINITY, value
    found = found * axes[2].inputs + left
    for z in range(axes[0].starts[layer], axes[0].stops[layer]):
        for y in range(axes[1].starts[band], axes[1].stops[band]):
            row = (z * axes[1].inputs + y) * axes[2].inputs
            for place in range(row + left, row + right):
                value = volume[place]
                if value != value:
                    return place
                found += (place - found) & -<int64_t>(value > best)  # a branch would mispredict
                best = value if value > best else best
    return found


cdef void search_volumes(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Axis axes[3]
    cdef int64_t volume, layer, band, box, dim
    for volume in range(share.start, share.stop):
        for dim in range(3):
            axes[dim] = job.axes[dim]
            axes[dim].starts += volume * axes[dim].step
            axes[dim].stops += volume * axes[dim].step
        input = job.input + volume * axes[0].inputs * axes[1].inputs * axes[2].inputs
        winners = job.winners + volume * axes[0].outputs * axes[1].outputs * axes[2].outputs
        for layer in range(axes[0].outputs):
            for band in range(axes[1].outputs):
                for box in range(axes[2].outputs):
                    winners[box] = winner(axes, input, layer, band, box)
                winners += axes[2].outputs


def find_winners(TensorBase winners not None, TensorBase input not None, starts, stops):
    """Both are contiguous, with 1 to 3 dimensions after the first. The edges are valid.

    The `starts` and the `stops` of a dimension have the same strides, the last of which is 1.
    """
    cdef Job job
    cdef int64_t[2] whole = [0, 1]
    cdef int missing = 4 - input.rank, dim
    cdef TensorBase start, stop
    for dim in range(missing):
        job.axes[dim] = Axis(1, 1, 0, &whole[0], &whole[1])
    for dim in range(input.rank - 1):
        start, stop = starts[dim], stops[dim]
        job.axes[missing + dim] = Axis(
            input.sizes[dim + 1], winners.sizes[dim + 1], start.strides[0],
            <int64_t*>address_of(start), <int64_t*>address_of(stop),
        )
    job.input, job.winners = <float*>address_of(input), <int64_t*>address_of(winners)
    parallel_for(search_volumes, &job, input.sizes[0], 3.0 * input.count + 10.0 * winners.count, 0)
