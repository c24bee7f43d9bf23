"""Layer, batch and group normalisation, forward and backward.

A row, channel or group is finished while it is still in the cache, so memory is read only once.
"""

from libc.math cimport isfinite, sqrt
from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, Task, divide_up, parallel_for
from tinytensor._cext.simd.runs cimport Runs, sum_of, sum_of_products
from tinytensor._cext.simd.vector cimport LANES, data, load_upto, real, splat, store_upto, vec
from tinytensor._cext.tensor cimport TensorBase


cdef enum:
    ROWS_PER_SUM = 32

LAYER_ROWS_PER_SUM = ROWS_PER_SUM


cdef struct Job:
    Runs runs  # the items that share a mean
    int64_t count  # of means
    int64_t channels, members  # for groups: in all, and in each group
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
    cdef double variance = sum_of_products(job.runs, x, mean, x, mean) / items
    variance -= (exact - mean) * (exact - mean)
    job.variance[number] = 0 if variance < 0 else variance  # NaN stays


cdef inline real inverse_deviation(const Job* job, int64_t number) noexcept nogil:
    return 1 / sqrt(job.variance[number] + job.eps)


cdef void project(
    const Job* job, int64_t number, Runs runs, int64_t start, const real* grad, real weight,
    double grad_sum, double centered_sum,
) noexcept nogil:
    """The input's gradient from item `start`: grad * weight, less what only moves the statistics.

    The sums are those of grad * weight, and of that times x - mean, over all that share the mean.
    """
    cdef double items = job.runs.count * job.runs.length, scale = inverse_deviation(job, number)
    cdef vec mean = splat(job.mean[number]), gain = splat(weight * scale), value
    cdef vec along_mean = splat(grad_sum / items * scale)
    cdef vec along_variance = splat(centered_sum / items * scale * scale), unit = splat(scale)
    cdef const real* x = job.x
    cdef real* out = job.out
    cdef int64_t _run, item, stop
    for _run in range(runs.count):
        stop = start + runs.length
        for item from start <= item < stop by LANES:
            value = load_upto(grad + item, stop - item) * gain - along_mean
            value -= (load_upto(x + item, stop - item) - mean) * unit * along_variance
            store_upto(out + item, value, stop - item)
        start += runs.stride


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
        job, row, job.runs, row * length, grads - row * length, 1,
        sum_of(job.runs, grads, 0), sum_of_products(job.runs, grads, 0, x, job.mean[row]),
    )


cdef void layer_gradient_rows(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t row
    for row in range(share.start * ROWS_PER_SUM, min(share.stop * ROWS_PER_SUM, job.count)):
        layer_gradient_row(job, row, row % ROWS_PER_SUM == 0)


cdef inline real weight_of(const Job* job, int64_t channel) noexcept nogil:
    return job.weight[channel] if job.weight else 1


cdef void standardize(
    const Job* job, int64_t number, Runs runs, int64_t start, int64_t channel
) noexcept nogil:
    """Write the output for runs of one channel."""
    cdef vec mean = splat(job.mean[number]), bias = splat(job.bias[channel] if job.bias else 0)
    cdef vec scale = splat(inverse_deviation(job, number) * weight_of(job, channel)), value
    cdef const real* x = job.x
    cdef real* out = job.out
    cdef int64_t _run, item, stop
    for _run in range(runs.count):
        stop = start + runs.length
        for item from start <= item < stop by LANES:
            value = load_upto(x + item, stop - item) - mean
            store_upto(out + item, value * scale + bias, stop - item)
        start += runs.stride


cdef struct Sums:
    double grad, centered


cdef Sums sum_channel(
    const Job* job, int64_t number, Runs runs, int64_t start, int64_t place
) noexcept nogil:
    """Store, at `place`, what runs of one channel add to the weight's and the bias's gradient."""
    cdef double grad = sum_of(runs, job.grad + start, 0)
    cdef real mean = job.mean[number]
    cdef double centered = sum_of_products(runs, job.grad + start, 0, job.x + start, mean)
    job.grad_weight[place], job.grad_bias[place] = centered * inverse_deviation(job, number), grad
    return Sums(grad, centered)


cdef void batch_channels(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t channel
    for channel in range(share.start, share.stop):
        if job.own_statistics:
            measure(job, channel)
        standardize(job, channel, job.runs, channel * job.runs.length, channel)


cdef void batch_gradient_channels(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t channel, start
    cdef real weight
    cdef Sums sums
    for channel in range(share.start, share.stop):
        start, weight = channel * job.runs.length, weight_of(job, channel)
        sums = sum_channel(job, channel, job.runs, start, channel)
        if not job.own_statistics:  # given statistics do not move with the input
            sums.grad = sums.centered = 0
        project(
            job, channel, job.runs, start, job.grad, weight,
            weight * sums.grad, weight * sums.centered,
        )


cdef void groups(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Runs runs = Runs(1, job.runs.length // job.members, 0)
    cdef int64_t group, plane
    for group in range(share.start, share.stop):
        measure(job, group)
        for plane in range(group * job.members, (group + 1) * job.members):
            standardize(job, group, runs, plane * runs.length, plane % job.channels)


cdef void gradient_groups(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Runs runs = Runs(1, job.runs.length // job.members, 0)
    cdef int64_t group, plane
    cdef double grad, centered
    cdef Sums sums
    for group in range(share.start, share.stop):
        grad = centered = 0
        for plane in range(group * job.members, (group + 1) * job.members):
            sums = sum_channel(job, group, runs, plane * runs.length, plane)
            grad += weight_of(job, plane % job.channels) * sums.grad
            centered += weight_of(job, plane % job.channels) * sums.centered
        for plane in range(group * job.members, (group + 1) * job.members):
            project(
                job, group, runs, plane * runs.length, job.grad,
                weight_of(job, plane % job.channels), grad, centered,
            )


def overflowed(TensorBase variance not None):
    """Whether any of these contiguous variances is not finite."""
    cdef const real* values = data(variance)
    cdef int64_t number
    for number in range(variance.count):
        if not isfinite(values[number]):
            return True
    return False


def normalize(
    str kind, TensorBase out not None, TensorBase input not None, weight, bias,
    TensorBase mean not None, TensorBase variance not None, double eps, *,
    bint own_statistics=True, tuple gradients=None,
):
    """`kind` is "layer", "batch" or "group". All is contiguous; `mean` says how many parts.

    With `gradients`, which is (grad, grad_weight, grad_bias), go backward: `out` gets the input's
    gradient. The other two get partial sums: a row for each sample of a "group", and for every
    LAYER_ROWS_PER_SUM rows of a "layer", where they may be None if there is no weight.
    """
    cdef Job job
    cdef bint forward = gradients is None
    cdef int64_t tasks = mean.count, runs = input.sizes[0] if kind == "batch" else 1
    cdef Task task = batch_channels if forward else batch_gradient_channels
    job.count, job.eps, job.own_statistics = mean.count, eps, own_statistics
    job.runs = Runs(runs, input.count // runs // job.count, input.count // runs)
    job.x, job.weight, job.bias, job.out = data(input), data(weight), data(bias), data(out)
    job.mean, job.variance = data(mean), data(variance)
    if not forward:
        job.grad = data(gradients[0])
        job.grad_weight, job.grad_bias = data(gradients[1]), data(gradients[2])
    if kind == "layer":
        task = layer_rows if forward else layer_gradient_rows
        tasks = tasks if forward else divide_up(tasks, ROWS_PER_SUM)
    elif kind == "group":
        task = groups if forward else gradient_groups
        job.channels, job.members = input.sizes[1], input.sizes[0] * input.sizes[1] // job.count
    parallel_for(task, &job, tasks, 0.7 * input.count + 100.0 * job.count, 0)
