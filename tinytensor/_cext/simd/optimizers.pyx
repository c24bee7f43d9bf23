"""The optimizer steps for float32: one pass that reads and writes each array once.

`operators/_optimizer_steps.py` has the same arithmetic in tensor operators.

Where a gradient stays 0, as behind a dead ReLU, its averages fade into the denormal range and
stick there, and many processors take a hundred cycles over each denormal. So they are stored as 0.
"""

from libc.float cimport FLT_MIN
from libc.math cimport pow, sqrt
from libc.stdint cimport int64_t

from tinytensor._cext.dtypes cimport FLOAT32
from tinytensor._cext.layout cimport is_dense, may_overlap
from tinytensor._cext.parallel cimport Share, divide_up, parallel_for
from tinytensor._cext.simd.maths cimport vabs
from tinytensor._cext.simd.vector cimport (
    LANES, data, less, load_upto, not_equal, real, select, splat, store_upto, vec, vmax, vsqrt
)
from tinytensor._cext.tensor cimport TensorBase, same_shape


cdef enum:
    LINE = 16  # floats in a cache line; threads split the arrays at multiples of it

cdef struct Sgd:
    real* parameter
    real* grad
    real* velocity
    int64_t count
    real sign, lr, momentum, fresh, weight_decay
    bint nesterov

cdef struct Adam:
    real* parameter
    real* grad
    real* mean
    real* square
    real* peak
    int64_t count
    real sign, shrink, weight_decay, mean_rate, beta2, square_rate
    real step_size, unbias, eps, floor


cdef inline vec zero_below(vec value, real floor) noexcept nogil:
    return select(less(vabs(value), splat(floor)), splat(0), value)


cdef inline void sgd_lanes(const Sgd* job, int64_t at, int64_t left) noexcept nogil:
    cdef vec parameter = load_upto(job.parameter + at, left), velocity
    cdef vec direction = load_upto(job.grad + at, left) * splat(job.sign)
    if job.weight_decay != 0:
        direction = direction + parameter * splat(job.weight_decay)
    if job.velocity != NULL:
        velocity = load_upto(job.velocity + at, left) * splat(job.momentum)
        velocity = zero_below(velocity + direction * splat(job.fresh), FLT_MIN)
        store_upto(job.velocity + at, velocity, left)
        direction = direction + velocity * splat(job.momentum) if job.nesterov else velocity
    store_upto(job.parameter + at, parameter - direction * splat(job.lr), left)


cdef inline void adam_lanes(const Adam* job, int64_t at, int64_t left) noexcept nogil:
    cdef vec parameter = load_upto(job.parameter + at, left) * splat(job.shrink)
    cdef vec grad = load_upto(job.grad + at, left) * splat(job.sign)
    cdef vec mean = load_upto(job.mean + at, left), square = load_upto(job.square + at, left)
    if job.weight_decay != 0:
        grad = grad + parameter * splat(job.weight_decay)
    mean = zero_below(mean + (grad - mean) * splat(job.mean_rate), job.floor)
    square = zero_below(square * splat(job.beta2) + grad * splat(job.square_rate) * grad, job.floor)
    store_upto(job.mean + at, mean, left)
    store_upto(job.square + at, square, left)
    if job.peak != NULL:
        square = select(
            not_equal(square, square), square, vmax(square, load_upto(job.peak + at, left))
        )
        store_upto(job.peak + at, square, left)
    cdef vec spread = vsqrt(square) * splat(job.unbias) + splat(job.eps)
    store_upto(job.parameter + at, parameter - mean * splat(job.step_size) / spread, left)


# Each task copies its job, so that the compiler knows that no store changes a hyperparameter.
cdef void sgd_task(void* shared, Share* share) noexcept nogil:
    cdef Sgd job = (<Sgd*>shared)[0]
    cdef int64_t at, start = share.start * LINE, stop = min(share.stop * LINE, job.count)
    for at from start <= at < stop by LANES:
        sgd_lanes(&job, at, stop - at)


cdef void adam_task(void* shared, Share* share) noexcept nogil:
    cdef Adam job = (<Adam*>shared)[0]
    cdef int64_t at, start = share.start * LINE, stop = min(share.stop * LINE, job.count)
    for at from start <= at < stop by LANES:
        adam_lanes(&job, at, stop - at)


cdef bint lies_like(TensorBase tensor, TensorBase parameter) noexcept:
    """Whether item n of each tensor's memory is the same element, in memory of its own."""
    cdef int dim
    if tensor is None:
        return True
    if tensor.dtype is not parameter.dtype:
        return False
    if not same_shape(tensor, parameter.rank, parameter.sizes):
        return False
    for dim in range(tensor.rank):
        if tensor.sizes[dim] > 1 and tensor.strides[dim] != parameter.strides[dim]:
            return False
    return not may_overlap(tensor, parameter)


cdef bint is_flat(TensorBase parameter, TensorBase grad) noexcept:
    return parameter.dtype.code == FLOAT32 and is_dense(parameter) and lies_like(grad, parameter)


def sgd_step(
    TensorBase parameter not None, TensorBase grad not None, TensorBase velocity, double lr,
    double momentum, double dampening, double weight_decay, bint nesterov, bint maximize,
):
    if not (is_flat(parameter, grad) and lies_like(velocity, parameter)):
        return NotImplemented
    cdef Sgd job = Sgd(
        parameter=data(parameter), grad=data(grad), velocity=data(velocity),
        count=parameter.count, sign=-1 if maximize else 1, lr=lr, momentum=momentum,
        fresh=1 - dampening, weight_decay=weight_decay, nesterov=nesterov,
    )
    parallel_for(sgd_task, &job, divide_up(job.count, LINE), 0.5 * job.count, 0)


def adam_step(
    TensorBase parameter not None, TensorBase grad not None, TensorBase mean not None,
    TensorBase square not None, TensorBase peak, double lr, double beta1, double beta2,
    double eps, double weight_decay, bint decoupled, bint maximize, double step,
):
    if not (is_flat(parameter, grad) and lies_like(mean, parameter)):
        return NotImplemented
    if not (lies_like(square, parameter) and lies_like(peak, parameter)):
        return NotImplemented
    cdef Adam job = Adam(
        parameter=data(parameter), grad=data(grad), mean=data(mean),
        square=data(square), peak=data(peak), count=parameter.count,
        sign=-1 if maximize else 1,
        shrink=1 - lr * weight_decay if decoupled else 1,
        weight_decay=0 if decoupled else weight_decay,
        mean_rate=1 - beta1, beta2=beta2, square_rate=1 - beta2,
        step_size=lr / (1 - pow(beta1, step)), unbias=1 / sqrt(1 - pow(beta2, step)), eps=eps,
        floor=FLT_MIN if eps >= 1e-10 else 0,  # beside a smaller eps, a denormal's root may count
    )
    parallel_for(adam_task, &job, divide_up(job.count, LINE), job.count, 0)
