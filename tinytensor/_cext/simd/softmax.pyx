"""Softmax, log-softmax and cross entropy along contiguous rows, forward and backward.

A row is read from memory once. The passes after the first find it in the cache.
"""

from libc.math cimport log
from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, Task, parallel_for
from tinytensor._cext.simd.maths cimport exp_nonpositive
from tinytensor._cext.simd.runs cimport FLUSH, Runs, max_of, sum_of, sum_of_products
from tinytensor._cext.simd.vector cimport (
    LANES, data, first_lanes, load_upto, real, splat, store_upto, sum_lanes, vec
)
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef struct Job:
    int64_t length
    const real* x  # the input; for a softmax gradient, the forward result
    real* out
    const real* grad
    const int64_t* target
    int64_t ignored
    real* statistics  # for each row, its maximum and the sum of its powers


cdef inline double sum_powers(const real* x, int64_t length, real top, real* keep) noexcept nogil:
    """The sum of e^(x - top). The powers themselves go to `keep`, unless that is NULL."""
    cdef double total = 0
    cdef int64_t start, item
    cdef vec power, powers
    for start from 0 <= start < length by FLUSH:
        powers = splat(0)
        for item from start <= item < min(start + FLUSH, length) by LANES:
            power = exp_nonpositive(load_upto(x + item, length - item) - splat(top))
            powers += first_lanes(power, length - item, splat(0))
            if keep != NULL:
                store_upto(keep + item, power, length - item)
        total += sum_lanes(powers)
    return total


cdef void softmax_rows(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t row, item, length = job.length
    cdef vec scale
    for row in range(share.start, share.stop):
        x, out = job.x + row * length, job.out + row * length
        scale = splat(1 / sum_powers(x, length, max_of(x, length), out))
        for item from 0 <= item < length by LANES:
            store_upto(out + item, load_upto(out + item, length - item) * scale, length - item)


cdef void log_softmax_rows(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t row, item, length = job.length
    cdef real top
    cdef vec log_total, below
    for row in range(share.start, share.stop):
        x, out = job.x + row * length, job.out + row * length
        top = max_of(x, length)
        log_total = splat(log(sum_powers(x, length, top, NULL)))
        for item from 0 <= item < length by LANES:
            # Two subtractions: a huge `top` would swallow `log_total` if they were added first.
            below = load_upto(x + item, length - item) - splat(top)
            store_upto(out + item, below - log_total, length - item)


cdef void softmax_gradient_rows(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t row, item, length = job.length
    cdef vec mean, own
    for row in range(share.start, share.stop):
        y, grad, out = job.x + row * length, job.grad + row * length, job.out + row * length
        mean = splat(sum_of_products(Runs(1, length, 0), y, 0, grad, 0))
        for item from 0 <= item < length by LANES:
            own = load_upto(grad + item, length - item)
            store_upto(out + item, load_upto(y + item, length - item) * (own - mean), length - item)


cdef void log_softmax_gradient_rows(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t row, item, length = job.length
    cdef vec total, spread
    for row in range(share.start, share.stop):
        y, grad, out = job.x + row * length, job.grad + row * length, job.out + row * length
        total = splat(sum_of(Runs(1, length, 0), grad, 0))
        for item from 0 <= item < length by LANES:
            spread = exp_nonpositive(load_upto(y + item, length - item)) * total
            store_upto(out + item, load_upto(grad + item, length - item) - spread, length - item)


cdef void cross_entropy_rows(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t row
    cdef real top
    cdef double total
    for row in range(share.start, share.stop):
        job.out[row] = 0
        if job.target[row] != job.ignored:
            x = job.x + row * job.length
            top = max_of(x, job.length)
            total = sum_powers(x, job.length, top, NULL)
            job.out[row] = log(total) - (x[job.target[row]] - top)
            job.statistics[2 * row], job.statistics[2 * row + 1] = top, total


cdef void cross_entropy_gradient_rows(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t row, item, length = job.length
    cdef vec top, scale, power
    for row in range(share.start, share.stop):
        x, out = job.x + row * length, job.out + row * length
        if job.target[row] == job.ignored:
            for item in range(length):
                out[item] = 0
            continue
        top = splat(job.statistics[2 * row])
        scale = splat(job.grad[row] / job.statistics[2 * row + 1])
        for item from 0 <= item < length by LANES:
            power = exp_nonpositive(load_upto(x + item, length - item) - top)
            store_upto(out + item, power * scale, length - item)
        out[job.target[row]] -= job.grad[row]


cdef int run(Task task, Job* job, TensorBase out, TensorBase x) except -1:
    job.length, job.x, job.out = x.sizes[x.rank - 1], data(x), data(out)
    cdef int64_t rows = x.count // job.length
    return parallel_for(task, job, rows, x.count + 60.0 * rows, 0)


# Every tensor is contiguous and not empty, and the rows run along its last dimension.

def softmax(TensorBase out not None, TensorBase input not None, bint logarithm):
    cdef Job job
    run(log_softmax_rows if logarithm else softmax_rows, &job, out, input)


def softmax_backward(
    TensorBase out not None, TensorBase grad not None, TensorBase result not None, bint logarithm
):
    cdef Job job
    job.grad = data(grad)
    run(log_softmax_gradient_rows if logarithm else softmax_gradient_rows, &job, out, result)


def cross_entropy(
    TensorBase out not None, TensorBase logits not None, TensorBase target not None,
    int64_t ignored, TensorBase statistics not None, TensorBase grad=None,
):
    """Write each row's loss and `statistics`; or, given those and `grad`, the logits' gradient."""
    cdef Job job
    cdef int64_t row, label
    job.target, job.ignored = <int64_t*>address_of(target), ignored
    job.statistics = data(statistics)
    for row in range(target.count):
        label = job.target[row]
        if label != ignored and not 0 <= label < logits.sizes[1]:
            raise IndexError(f"cross_entropy: target {label} is outside [0, {logits.sizes[1]})")
    if grad is not None:
        job.grad = data(grad)
    run(cross_entropy_rows if grad is None else cross_entropy_gradient_rows, &job, out, logits)
