"""Max pooling, forward and backward.

The lanes run along a row of a plane (planes.pxd explains the stage that the taps read), or along
the channels if those are last.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memset

from tinytensor._cext.parallel cimport Share, divide_up, parallel_for
from tinytensor._cext.simd.planes cimport Slide, Spot, Stage, move_plane, open_stage, plan_stage
from tinytensor._cext.simd.vector cimport (
    LANES, data, first_lanes, int_lane, ivec, lane_int, lane_numbers, less, load, load_upto,
    max_lanes, not_equal, real, select, select_int, splat, splat_int, store_upto, to_real, vec,
)
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef struct Job:
    Stage stage
    int64_t input_items, output_items  # positions in a plane
    int64_t channels  # that lie together at each position; 1 unless the channels are last
    real* input
    real* output
    int64_t* indices  # may be NULL going forward
    bint failed


cdef inline void compete(vec* best, ivec* winners, vec value, lane_int place) noexcept nogil:
    cdef ivec better = less(best[0], value) | not_equal(value, value)
    best[0] = select(better, value, best[0])
    winners[0] = select_int(better, splat_int(place), winners[0])


cdef inline void store_indices(int64_t* indices, ivec places, int64_t count) noexcept nogil:
    """A whole vector is widened at once, and `count` of them stored as twice as many words."""
    cdef int64_t wide[LANES]
    cdef int j
    for j in range(LANES):
        wide[j] = int_lane(places, j)
    store_upto(<real*>indices, load(<real*>wide), 2 * count)
    store_upto(<real*>indices + LANES, load(<real*>wide + LANES), max(2 * count - LANES, 0))


cdef inline vec window_maxima(const Stage* stage, Spot spot, ivec* winners) noexcept nogil:
    """`winners` gets each maximum's distance in the plane from its window's corner, or -1."""
    cdef vec best = splat(-INFINITY)
    cdef const real* corner = stage.data + spot.staged
    cdef int64_t row, column, tap = 0
    cdef lane_int distance
    winners[0] = splat_int(-1)
    for row in range(stage.down.kernel):
        distance = row * stage.down.dilation * stage.across.inputs
        for column in range(stage.across.kernel):
            compete(&best, winners, load(corner + stage.taps[tap + column]), distance)
            distance += stage.across.dilation
        tap += stage.across.kernel
    return best


cdef inline int64_t first_inside(Slide slide, int64_t corner) noexcept nogil:
    """The first place of a window that is not padding."""
    if corner < 0:
        corner += divide_up(-corner, slide.dilation) * slide.dilation
    return corner


cdef inline int64_t end_inside(Slide slide, int64_t corner) noexcept nogil:
    return min(corner + (slide.kernel - 1) * slide.dilation + 1, slide.inputs)


cdef inline int64_t first_place(const Stage* stage, int64_t top, int64_t left) noexcept nogil:
    """The index for a window in which nothing beats -inf. It may hold nothing but padding."""
    top = min(first_inside(stage.down, top), stage.down.inputs - 1)
    left = min(first_inside(stage.across, left), stage.across.inputs - 1)
    return top * stage.across.inputs + left


cdef inline void note_winners(
    const Stage* stage, int64_t* indices, int64_t count, ivec winners, int64_t top, int64_t left
) noexcept nogil:
    """Turn distances into indices, for windows whose first has its corner at (top, left)."""
    cdef int64_t width = stage.across.inputs, stride = stage.across.stride, j
    cdef ivec places = winners + lane_numbers() * splat_int(stride) + splat_int(top * width + left)
    store_indices(indices, places, count)
    if max_lanes(first_lanes(-to_real(winners), count, splat(0))) > 0:  # nothing beat -inf
        for j in range(count):
            if int_lane(winners, j) < 0:
                indices[j] = first_place(stage, top, left + j * stride)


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


cdef void forward_pixels(void* context, Share* share) noexcept nogil:
    """With the channels last. An item is one row of one image's outputs."""
    cdef Job job = (<Job*>context)[0]
    cdef Slide down = job.stage.down, across = job.stage.across
    cdef int64_t row, column, top, left, bottom, right, y, x, place, channel, out, count
    cdef vec best, value
    cdef ivec winners
    for row in range(share.start, share.stop):
        image = job.input + row // down.outputs * job.input_items * job.channels
        top = row % down.outputs * down.stride - down.padding
        top, bottom = first_inside(down, top), end_inside(down, top)
        for column in range(across.outputs):
            left = column * across.stride - across.padding
            left, right = first_inside(across, left), end_inside(across, left)
            for channel from 0 <= channel < job.channels by LANES:
                count = min(<int64_t>LANES, job.channels - channel)
                best, winners = splat(-INFINITY), splat_int(first_place(&job.stage, top, left))
                for y from top <= y < bottom by down.dilation:
                    for x from left <= x < right by across.dilation:
                        place = y * across.inputs + x
                        value = load_upto(image + place * job.channels + channel, count)
                        compete(&best, &winners, value, place)
                out = (row * across.outputs + column) * job.channels + channel
                store_upto(job.output + out, best, count)
                if job.indices != NULL:
                    store_indices(job.indices + out, winners, count)


cdef void backward_planes(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t channels = job.channels, plane, item, channel = 0, index
    cdef int64_t inputs = job.input_items, outputs = job.output_items * channels
    for plane in range(share.start, share.stop):
        target, grad = job.input + plane * inputs * channels, job.output + plane * outputs
        indices = job.indices + plane * outputs
        memset(target, 0, inputs * channels * sizeof(real))
        for item in range(outputs):
            index = indices[item]
            if 0 <= index < inputs:
                target[index * channels + channel] += grad[item]
            else:  # `.data` can change saved indices unnoticed
                job.failed = True
            channel = channel + 1 if channel + 1 < channels else 0


def max_pool(
    TensorBase input not None, TensorBase output not None, TensorBase indices, window,
    bint channels_last, bint backward,
):
    """Write `output` and `indices`; or going backward, `input`. None has gaps."""
    cdef Job job
    cdef size_t scratch = plan_stage(&job.stage, window)
    job.input_items = job.stage.down.inputs * job.stage.across.inputs
    job.output_items = job.stage.down.outputs * job.stage.across.outputs
    job.channels = input.sizes[1] if channels_last else 1
    job.input, job.output = data(input), data(output)
    job.indices, job.failed = NULL if indices is None else <int64_t*>address_of(indices), False
    cdef int64_t planes = input.count // job.input_items // job.channels
    cdef double cycles = 0.3 * input.count + 2.0 * output.count
    if backward:
        parallel_for(backward_planes, &job, planes, cycles, 0)
    elif channels_last:
        parallel_for(forward_pixels, &job, planes * job.stage.down.outputs, cycles, 0)
    else:
        parallel_for(forward_planes, &job, planes, cycles, scratch)
    if job.failed:
        raise IndexError("max_pool: a saved index lies outside its plane")
