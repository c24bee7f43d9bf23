"""Max pooling, forward and backward. planes.pxd explains the stage that the taps read."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memset

from tinytensor._cext.parallel cimport Share, divide_up, parallel_for
from tinytensor._cext.simd.planes cimport Slide, Spot, Stage, move_plane, open_stage, plan_stage
from tinytensor._cext.simd.vector cimport (
    LANES, data, first_lanes, int_lane, ivec, lane_int, lane_numbers, less, load, max_lanes,
    not_equal, real, select, select_int, splat, splat_int, store_upto, to_real, vec,
)
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef struct Job:
    Stage stage
    int64_t input_items, output_items
    real* input
    real* output
    int64_t* indices  # may be NULL going forward
    bint failed


cdef inline vec window_maxima(const Stage* stage, Spot spot, ivec* winners) noexcept nogil:
    """`winners` gets each maximum's distance in the plane from its window's corner, or -1."""
    cdef vec best = splat(-INFINITY), value
    cdef ivec better
    cdef int64_t row, column, tap = 0
    cdef lane_int distance
    winners[0] = splat_int(-1)
    for row in range(stage.down.kernel):
        distance = row * stage.down.dilation * stage.across.inputs
        for column in range(stage.across.kernel):
            value = load(stage.data + spot.staged + stage.taps[tap + column])
            better = less(best, value) | not_equal(value, value)
            best = select(better, value, best)
            winners[0] = select_int(better, splat_int(distance), winners[0])
            distance += stage.across.dilation
        tap += stage.across.kernel
    return best


cdef int64_t first_inside(Slide slide, int64_t corner) noexcept nogil:
    """The first place of a window that is not padding."""
    if corner < 0:
        corner += divide_up(-corner, slide.dilation) * slide.dilation
    return min(corner, slide.inputs - 1)


cdef inline void note_winners(
    const Stage* stage, int64_t* indices, int64_t count, ivec winners, int64_t top, int64_t left
) noexcept nogil:
    """Turn distances into indices, for windows whose first has its corner at (top, left)."""
    cdef int64_t width = stage.across.inputs, stride = stage.across.stride, j
    cdef ivec places = winners + lane_numbers() * splat_int(stride) + splat_int(top * width + left)
    cdef int64_t wide[LANES]
    for j in range(LANES):
        wide[j] = int_lane(places, j)
    # A whole vector's worth is widened at once, and `count` of them stored as twice as many words.
    store_upto(<real*>indices, load(<real*>wide), 2 * count)
    store_upto(<real*>indices + LANES, load(<real*>wide + LANES), max(2 * count - LANES, 0))
    if max_lanes(first_lanes(-to_real(winners), count, splat(0))) > 0:  # nothing beat -inf
        for j in range(count):
            if int_lane(winners, j) < 0:
                indices[j] = first_inside(stage.down, top) * width
                indices[j] += first_inside(stage.across, left + j * stride)


cdef void forward_planes(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Stage stage = job.stage
    cdef Slide down = stage.down, across = stage.across
    cdef int64_t plane, row, column
    cdef Spot* spot
    cdef vec maxima
    cdef ivec winners
    open_stage(&stage, share.scratch, -INFINITY)
    for plane in range(share.start, share.stop):
        move_plane(&stage, job.input + plane * job.input_items, True)
        output, spot = job.output + plane * job.output_items, stage.spots
        for row in range(down.outputs):
            for column from 0 <= column < across.outputs by LANES:
                maxima = window_maxima(&stage, spot[0], &winners)
                store_upto(output + spot.output, maxima, spot.count)
                if job.indices != NULL:
                    note_winners(
                        &stage, job.indices + plane * job.output_items + spot.output, spot.count,
                        winners, row * down.stride - down.padding,
                        column * across.stride - across.padding,
                    )
                spot += 1


cdef void backward_planes(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t plane, item, index, inputs = job.input_items, outputs = job.output_items
    for plane in range(share.start, share.stop):
        target, grad = job.input + plane * inputs, job.output + plane * outputs
        indices = job.indices + plane * outputs
        memset(target, 0, inputs * sizeof(real))
        for item in range(outputs):
            index = indices[item]
            if 0 <= index < inputs:
                target[index] += grad[item]
            else:  # `.data` can change saved indices unnoticed
                job.failed = True


def max_pool(
    TensorBase input not None, TensorBase output not None, TensorBase indices, window, bint backward
):
    """Write `output` and `indices`; or going backward, `input`. All are contiguous."""
    cdef Job job
    cdef size_t scratch = plan_stage(&job.stage, window)
    job.input_items = job.stage.down.inputs * job.stage.across.inputs
    job.output_items = job.stage.down.outputs * job.stage.across.outputs
    job.input, job.output = data(input), data(output)
    job.indices, job.failed = NULL if indices is None else <int64_t*>address_of(indices), False
    cdef int64_t planes = input.count // job.input_items
    cdef double cycles = 0.3 * input.count + 2.0 * output.count
    if backward:
        parallel_for(backward_planes, &job, planes, cycles, 0)
    else:
        parallel_for(forward_planes, &job, planes, cycles, scratch)
    if job.failed:
        raise IndexError("max_pool: a saved index lies outside its plane")
