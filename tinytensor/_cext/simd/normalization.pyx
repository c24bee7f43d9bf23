"""Layer and batch normalisation, forward and backward.

A row or a channel is finished while it is still in the cache, so memory is read only once.
"""

from libc.math cimport sqrt
from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, Task, divide_up, parallel_for
from tinytensor._cext.simd.runs cimport Runs, sum_of, sum_of_products
from tinytensor._cext.simd.vector cimport LANES, data, load_upto, real, splat, store_upto, vec
from tinytensor._cext.tensor cimport TensorBase


cdef enum:
    ROWS_PER_SUM = 32

LAYER_ROWS_PER_SUM = ROWS_PER_SUM


cdef struct Job:
    Runs runs  # the items of one row or one channel
    int64_t count  # of rows or channels
    double eps
    bint own_statistics  # of this input, and not given ones
    const real* x
    const real* weight  # may be NULL, as may `bias`
    const real* bias
    real* mean
    real* variance
    real* out
    const real* grad
    real* grad_weight
    real* grad_bias


cdef void measure(const Job* job, int64_t number) noexcept nogil:
    """Summing the distances from the first item makes the mean of a constant exact."""
    cdef const real* x = job.x + number * job.runs.length
    cdef double items = job.runs.count * job.runs.length
    cdef real first = x[0] if x[0] - x[0] == 0 else 0
    cdef double exact = first + sum_of(job.runs, x, first) / items
    cdef real mean = exact
    job.mean[number] = mean
    job.variance[number] = max(
        0, sum_of_products(job.runs, x, mean, x, mean) / items - (exact - mean) * (exact - mean)
    )


cdef inline real inverse_deviation(const Job* job, int64_t number) noexcept nogil:
    return 1 / sqrt(job.variance[number] + job.eps)


cdef void layer_rows(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t row, item, left, length = job.runs.length
    cdef vec mean, scale, value
    for row in range(share.start, share.stop):
        measure(&job, row)
        mean, scale = splat(job.mean[row]), splat(inverse_deviation(&job, row))
        for item from 0 <= item < length by LANES:
            left = length - item
            value = (load_upto(job.x + row * length + item, left) - mean) * scale
            if job.weight != NULL:
                value *= load_upto(job.weight + item, left)
            if job.bias != NULL:
                value += load_upto(job.bias + item, left)
            store_upto(job.out + row * length + item, value, left)


cdef void layer_gradient_row(const Job* job, int64_t row, bint first) noexcept nogil:
    cdef int64_t item, left, length = job.runs.length
    cdef const real* x = job.x + row * length
    cdef real* out = job.out + row * length
    cdef real* weight_sum = job.grad_weight + row // ROWS_PER_SUM * length
    cdef real* bias_sum = job.grad_bias + row // ROWS_PER_SUM * length
    cdef const real* grads = job.grad + row * length
    cdef const real* weight = job.weight
    cdef real scale = inverse_deviation(job, row)
    cdef vec mean = splat(job.mean[row]), grad, for_weight, for_bias
    for item from 0 <= item < (length if job.grad_weight else 0) by LANES:
        left = length - item
        grad = for_bias = load_upto(grads + item, left)
        for_weight = grad * (load_upto(x + item, left) - mean) * splat(scale)
        if not first:
            for_weight += load_upto(weight_sum + item, left)
            for_bias += load_upto(bias_sum + item, left)
        store_upto(weight_sum + item, for_weight, left)
        store_upto(bias_sum + item, for_bias, left)
        if weight != NULL:
            store_upto(out + item, grad * load_upto(weight + item, left), left)
    if weight != NULL:
        grads = out
    project(
        job.runs, out, grads, x, job.mean[row], scale, 1,
        sum_of(job.runs, grads, 0), sum_of_products(job.runs, grads, 0, x, job.mean[row]),
    )


cdef void project(
    Runs runs, real* out, const real* grad, const real* x, real mean, real scale, real weight,
    double grad_sum, double centered_sum,
) noexcept nogil:
    """The input's gradient: `grad`, less what would only move the mean or the variance."""
    cdef double items = runs.count * runs.length
    cdef vec along_mean = splat(grad_sum / items), value
    cdef vec along_variance = splat(centered_sum / items * scale * scale)
    cdef int64_t run, item, stop
    for run in range(runs.count):
        stop = run * runs.stride + runs.length
        for item from run * runs.stride <= item < stop by LANES:
            value = load_upto(grad + item, stop - item) - along_mean
            value -= (load_upto(x + item, stop - item) - splat(mean)) * along_variance
            store_upto(out + item, value * splat(scale * weight), stop - item)


cdef void layer_gradient_rows(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t row
    for row in range(share.start * ROWS_PER_SUM, min(share.stop * ROWS_PER_SUM, job.count)):
        layer_gradient_row(job, row, row % ROWS_PER_SUM == 0)


cdef void batch_channels(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t channel, run, start, item, stop
    cdef vec mean, scale, bias, value
    for channel in range(share.start, share.stop):
        if job.own_statistics:
            measure(&job, channel)
        mean, bias = splat(job.mean[channel]), splat(job.bias[channel] if job.bias else 0)
        scale = splat(inverse_deviation(&job, channel) * (job.weight[channel] if job.weight else 1))
        for run in range(job.runs.count):
            start = channel * job.runs.length + run * job.runs.stride
            stop = start + job.runs.length
            for item from start <= item < stop by LANES:
                value = load_upto(job.x + item, stop - item) - mean
                store_upto(job.out + item, value * scale + bias, stop - item)


cdef void batch_gradient_channels(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t channel, start
    cdef double grad_sum, centered_sum
    cdef real scale, mean
    for channel in range(share.start, share.stop):
        start = channel * job.runs.length
        mean, scale = job.mean[channel], inverse_deviation(job, channel)
        grad_sum = sum_of(job.runs, job.grad + start, 0)
        centered_sum = sum_of_products(job.runs, job.grad + start, 0, job.x + start, mean)
        job.grad_weight[channel], job.grad_bias[channel] = centered_sum * scale, grad_sum
        if not job.own_statistics:  # given statistics do not move with the input
            grad_sum = centered_sum = 0
        project(
            job.runs, job.out + start, job.grad + start, job.x + start, mean, scale,
            job.weight[channel] if job.weight else 1, grad_sum, centered_sum,
        )


def normalize(
    TensorBase out not None, TensorBase input not None, TensorBase weight, TensorBase bias,
    TensorBase mean not None, TensorBase variance not None, double eps, *,
    bint by_channel, bint own_statistics=True, tuple gradients=None,
):
    """Normalise each channel, or each row along the last dimension. All is contiguous.

    With `gradients`, which is (grad, grad_weight, grad_bias), go backward: `out` gets the input's
    gradient. For rows the other two get one partial sum for every LAYER_ROWS_PER_SUM rows, and
    may be None if there is no weight.
    """
    cdef Job job
    cdef Task task = batch_channels if by_channel else layer_rows
    cdef int64_t tasks = mean.count, runs = input.sizes[0] if by_channel else 1
    job.count, job.eps, job.own_statistics = mean.count, eps, own_statistics
    job.runs = Runs(runs, input.count // runs // job.count, input.count // runs)
    job.x, job.weight, job.bias, job.out = data(input), data(weight), data(bias), data(out)
    job.mean, job.variance = data(mean), data(variance)
    if gradients is not None:
        job.grad = data(gradients[0])
        job.grad_weight, job.grad_bias = data(gradients[1]), data(gradients[2])
        task = batch_gradient_channels if by_channel else layer_gradient_rows
        tasks = tasks if by_channel else divide_up(tasks, ROWS_PER_SUM)
    parallel_for(task, &job, tasks, 0.7 * input.count + 100.0 * job.count, 0)
