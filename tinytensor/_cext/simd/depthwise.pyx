"""Depthwise convolution: each channel has one filter of its own, so there is no matrix product.

The lanes run along a row of the image. planes.pxd explains the stage that the taps read.
"""

from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, Task, parallel_for
from tinytensor._cext.simd.planes cimport (
    Spot, Stage, TOGETHER, clear_stage, move_plane, open_stage, plan_stage
)
from tinytensor._cext.simd.vector cimport (
    data, first_lanes, load, load_upto, real, splat, store, store_upto, sum_lanes, vec
)
from tinytensor._cext.tensor cimport TensorBase


cdef struct Job:
    Stage stage
    int64_t channels, input_items, output_items
    real* input
    real* weight
    real* output
    const real* bias


cdef void find_output(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Stage stage = job.stage
    cdef vec sums[TOGETHER]
    cdef const real* windows[TOGETHER]
    cdef int64_t plane, spot, tap
    cdef int j
    cdef vec bias
    open_stage(&stage, share.scratch, 0)
    for plane in range(share.start, share.stop):
        move_plane(&stage, job.input + plane * job.input_items, True)
        weights = job.weight + plane % job.channels * stage.tap_count
        output = job.output + plane * job.output_items
        bias = splat(job.bias[plane % job.channels] if job.bias else 0)
        for spot from 0 <= spot < stage.spot_count by TOGETHER:
            spots = stage.spots + spot
            for j in range(TOGETHER):
                sums[j], windows[j] = bias, stage.data + spots[j].staged
            for tap in range(stage.tap_count):
                for j in range(TOGETHER):
                    sums[j] += splat(weights[tap]) * load(windows[j] + stage.taps[tap])
            for j in range(TOGETHER):
                store_upto(output + spots[j].output, sums[j], spots[j].count)


cdef void find_input(void* context, Share* share) noexcept nogil:
    """Tap by tap, so that a load does not straddle a store that is still on its way."""
    cdef Job* job = <Job*>context
    cdef Stage stage = job.stage
    cdef int64_t plane, number, tap
    cdef Spot spot
    cdef vec weight, part
    open_stage(&stage, share.scratch, 0)
    for plane in range(share.start, share.stop):
        clear_stage(&stage, 0)
        output = job.output + plane * job.output_items
        for tap in range(stage.tap_count):
            weight = splat(job.weight[plane % job.channels * stage.tap_count + tap])
            for number in range(stage.spot_count):
                spot = stage.spots[number]
                target = stage.data + stage.taps[tap] + spot.staged
                part = weight * load_upto(output + spot.output, spot.count)
                store(target, load(target) + first_lanes(part, spot.count, splat(0)))
        move_plane(&stage, job.input + plane * job.input_items, False)


cdef void find_weight(void* context, Share* share) noexcept nogil:
    """`job.weight` gets a filter for every plane; the caller sums them over the batch."""
    cdef Job* job = <Job*>context
    cdef Stage stage = job.stage
    cdef vec sums[3]
    cdef const real* taps[3]
    cdef double totals[3]
    cdef int64_t plane, first, number, tap
    cdef int j
    cdef Spot spot
    cdef vec grad
    open_stage(&stage, share.scratch, 0)
    for plane in range(share.start, share.stop):
        move_plane(&stage, job.input + plane * job.input_items, True)
        output = job.output + plane * job.output_items
        for tap in range(0, stage.tap_count, 3):
            for j in range(3):
                totals[j], taps[j] = 0, stage.data + stage.taps[min(tap + j, stage.tap_count - 1)]
            for first in range(0, stage.spot_count, 256):  # which bounds the rounding error
                for j in range(3):
                    sums[j] = splat(0)
                for number in range(first, min(first + 256, stage.spot_count)):
                    spot = stage.spots[number]
                    grad = load_upto(output + spot.output, spot.count)
                    for j in range(3):
                        sums[j] += grad * load_upto(taps[j] + spot.staged, spot.count)
                for j in range(3):
                    totals[j] += sum_lanes(sums[j])
            for j in range(min(3, stage.tap_count - tap)):
                job.weight[plane * stage.tap_count + tap + j] = totals[j]


def convolve(
    str unknown, TensorBase input not None, TensorBase weight not None, TensorBase output not None,
    TensorBase bias, window,
):
    """Write the `unknown` one of "input", "weight" and "output". All are contiguous."""
    cdef Job job
    cdef size_t scratch = plan_stage(&job.stage, window)
    cdef int64_t planes = input.sizes[0] * input.sizes[1]
    cdef Task task = find_output
    if unknown != "output":
        task = find_input if unknown == "input" else find_weight
    job.channels = input.sizes[1]
    job.input_items, job.output_items = input.count // planes, output.count // planes
    job.input, job.weight = data(input), data(weight)
    job.output = data(output)
    job.bias = data(bias)
    cdef double cycles = <double>planes * job.stage.spot_count * (job.stage.tap_count + 8)
    parallel_for(task, &job, planes, cycles, scratch)
