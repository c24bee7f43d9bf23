"""Softmax and log-softmax along a dimension other than the last, as over an image's channels.

A tensor is (outer, length, inner). Each lane takes one inner index, so no sum crosses lanes.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, divide_up, parallel_for
from tinytensor._cext.simd.maths cimport exp_nonpositive
from tinytensor._cext.simd.special cimport vlog
from tinytensor._cext.simd.vector cimport (
    LANES, data, load_upto, real, splat, store_upto, vec, vmax
)
from tinytensor._cext.tensor cimport TensorBase


cdef struct Job:
    int64_t length, inner
    bint logarithm
    const real* x  # the input; going backward, the forward result
    const real* grad
    real* out


cdef inline void forward(const Job* job, int64_t first, int64_t left) noexcept nogil:
    cdef int64_t item, stop = first + job.length * job.inner
    cdef vec top = splat(-INFINITY), total = splat(0), power
    for item from first <= item < stop by job.inner:
        top = vmax(load_upto(job.x + item, left), top)
    for item from first <= item < stop by job.inner:
        power = exp_nonpositive(load_upto(job.x + item, left) - top)
        total += power
        if not job.logarithm:
            store_upto(job.out + item, power, left)
    total = vlog(total) if job.logarithm else splat(1) / total
    for item from first <= item < stop by job.inner:
        if job.logarithm:
            store_upto(job.out + item, load_upto(job.x + item, left) - top - total, left)
        else:
            store_upto(job.out + item, load_upto(job.out + item, left) * total, left)


cdef inline void backward(const Job* job, int64_t first, int64_t left) noexcept nogil:
    cdef int64_t item, stop = first + job.length * job.inner
    cdef vec total = splat(0), grad, result
    for item from first <= item < stop by job.inner:
        grad = load_upto(job.grad + item, left)
        total += grad if job.logarithm else grad * load_upto(job.x + item, left)
    for item from first <= item < stop by job.inner:
        grad, result = load_upto(job.grad + item, left), load_upto(job.x + item, left)
        grad = grad - exp_nonpositive(result) * total if job.logarithm else result * (grad - total)
        store_upto(job.out + item, grad, left)


cdef void run_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t vectors = divide_up(job.inner, LANES), task, column, first
    for task in range(share.start, share.stop):
        column = task % vectors * LANES
        first = task // vectors * job.length * job.inner + column
        if job.grad == NULL:
            forward(&job, first, job.inner - column)
        else:
            backward(&job, first, job.inner - column)


def run(TensorBase out not None, int dim, bint logarithm, x, grad=None):
    """Go forward; or with `grad`, backward. All is contiguous and not empty."""
    cdef int64_t inner = 1
    for later in range(dim + 1, out.rank):
        inner *= out.sizes[later]
    cdef Job job = Job(out.sizes[dim], inner, logarithm, data(x), data(grad), data(out))
    cdef int64_t outer = out.count // (job.length * inner)
    parallel_for(run_share, &job, outer * divide_up(inner, LANES), 1.5 * out.count, 0)
