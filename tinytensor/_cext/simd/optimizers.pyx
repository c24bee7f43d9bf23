"""The optimizer steps: one pass that reads and writes each array once.

`operators/_optimizer_steps.py` has the same arithmetic in tensor operators.

Where a gradient stays 0, as behind a dead ReLU, its averages fade into the denormal range and
stick there, and many processors take a hundred cycles over each denormal. So they are stored as 0.
"""

from libc.float cimport DBL_MIN, FLT_MIN
from libc.math cimport pow, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memset

from tinytensor._cext.dtypes cimport FLOAT32, FLOAT64
from tinytensor._cext.layout cimport is_dense, may_overlap
from tinytensor._cext.parallel cimport Share, divide_up, parallel_for
from tinytensor._cext.simd.vector cimport (
    LANES, data, less, load_upto, not_equal, real, select, splat, store_upto, vec, vmax, vmin,
    vsqrt,
)
from tinytensor._cext.tensor cimport TensorBase, same_shape


cdef enum:
    LINE = 16  # floats in a cache line; threads split the arrays at multiples of it

cdef enum Rule:
    SGD, ADAM, RMSPROP, ADADELTA, ADAMAX, RPROP, ASGD

# The arrays and numbers of every rule. Those that a rule has no use for are NULL and 0.
cdef struct Step:
    Rule rule
    real* parameter
    real* grad
    real* mean  # a running average: of the gradient, or in ASGD of the parameter
    real* square  # the same of the gradient's square
    real* peak
    real* velocity  # what a rule remembers of its moves
    int64_t count
    real sign, shrink, weight_decay, lr, eps, floor
    real mean_rate, fade, fresh, momentum, grad_share, unbias
    real slower, faster, shortest, longest
    bint nesterov, adaptive

cdef struct Lanes:
    int64_t at, left


cdef inline real least_normal() noexcept nogil:
    return FLT_MIN if sizeof(real) == 4 else DBL_MIN


cdef inline vec vabs(vec value) noexcept nogil:
    return vmax(value, -value)


cdef inline vec read(const real* array, Lanes here) noexcept nogil:
    return load_upto(array + here.at, here.left)


cdef inline vec keep(real* array, vec value, real floor, Lanes here) noexcept nogil:
    """Store `value` and return it, with 0 for what is below `floor`."""
    value = select(less(vabs(value), splat(floor)), splat(0), value)
    store_upto(array + here.at, value, here.left)
    return value


cdef inline vec larger(vec a, vec b) noexcept nogil:
    """NaN if either is."""
    return select(not_equal(a, a), a, vmax(a, b))


cdef inline vec new_mean(const Step* job, vec value, Lanes here) noexcept nogil:
    cdef vec mean = read(job.mean, here)
    return keep(job.mean, mean + (value - mean) * splat(job.mean_rate), job.floor, here)


cdef inline vec new_square(const Step* job, real* array, vec value, Lanes here) noexcept nogil:
    cdef vec square = read(array, here) * splat(job.fade) + value * splat(job.fresh) * value
    return keep(array, square, job.floor, here)


cdef inline vec new_velocity(const Step* job, vec push, Lanes here) noexcept nogil:
    cdef vec velocity = read(job.velocity, here) * splat(job.momentum) + push
    return keep(job.velocity, velocity, least_normal(), here)


# Each rule updates its state, and returns what to take from the parameter.
cdef inline vec sgd_move(const Step* job, vec grad, Lanes here) noexcept nogil:
    cdef vec velocity
    if job.velocity != NULL:
        velocity = new_velocity(job, grad * splat(job.fresh), here)
        grad = grad + velocity * splat(job.momentum) if job.nesterov else velocity
    return grad * splat(job.lr)


cdef inline vec adam_move(const Step* job, vec grad, Lanes here) noexcept nogil:
    cdef vec move = new_mean(job, grad, here) * splat(job.lr)
    cdef vec square = new_square(job, job.square, grad, here)
    if job.peak != NULL:
        square = keep(job.peak, larger(square, read(job.peak, here)), 0, here)
    if job.grad_share != 0:
        move = move + grad * splat(job.grad_share)
    return move / (vsqrt(square) * splat(job.unbias) + splat(job.eps)) if job.adaptive else move


cdef inline vec rmsprop_move(const Step* job, vec grad, Lanes here) noexcept nogil:
    cdef vec mean, variance = new_square(job, job.square, grad, here)
    if job.mean != NULL:
        mean = new_mean(job, grad, here)
        variance = variance - mean * mean
    grad = grad / (vsqrt(variance) + splat(job.eps))
    return (grad if job.velocity == NULL else new_velocity(job, grad, here)) * splat(job.lr)


cdef inline vec adadelta_move(const Step* job, vec grad, Lanes here) noexcept nogil:
    cdef vec spread = vsqrt(new_square(job, job.square, grad, here) + splat(job.eps))
    cdef vec move = vsqrt(read(job.velocity, here) + splat(job.eps)) / spread * grad
    new_square(job, job.velocity, move, here)
    return move * splat(job.lr)


cdef inline vec adamax_move(const Step* job, vec grad, Lanes here) noexcept nogil:
    cdef vec peak = larger(read(job.peak, here) * splat(job.fade), vabs(grad) + splat(job.eps))
    return new_mean(job, grad, here) / keep(job.peak, peak, 0, here) * splat(job.lr)


cdef inline vec by_sign(vec value, vec negative, vec positive, vec otherwise) noexcept nogil:
    otherwise = select(less(splat(0), value), positive, otherwise)
    return select(less(value, splat(0)), negative, otherwise)


cdef inline vec rprop_move(const Step* job, vec grad, Lanes here) noexcept nogil:
    """`mean` holds the latest gradient alone, and `velocity` the strides."""
    cdef vec trend = grad * read(job.mean, here), stride = read(job.velocity, here)
    stride = stride * by_sign(trend, splat(job.slower), splat(job.faster), splat(1))
    stride = vmin(splat(job.longest), vmax(splat(job.shortest), stride))
    keep(job.velocity, stride, 0, here)
    grad = keep(job.mean, by_sign(trend, splat(0), grad, grad), 0, here)
    return by_sign(grad, -stride, stride, splat(0))


cdef inline void step_lanes(const Step* job, Lanes here) noexcept nogil:
    cdef vec parameter = read(job.parameter, here), grad = read(job.grad, here) * splat(job.sign)
    cdef vec move
    if job.weight_decay != 0:
        grad = grad + parameter * splat(job.weight_decay)
    if job.rule == ADAM:
        move = adam_move(job, grad, here)
    elif job.rule == RMSPROP:
        move = rmsprop_move(job, grad, here)
    elif job.rule == ADADELTA:
        move = adadelta_move(job, grad, here)
    elif job.rule == ADAMAX:
        move = adamax_move(job, grad, here)
    elif job.rule == RPROP:
        move = rprop_move(job, grad, here)
    else:
        move = sgd_move(job, grad, here)
    parameter = parameter * splat(job.shrink) - move
    store_upto(job.parameter + here.at, parameter, here.left)
    if job.rule == ASGD and job.mean_rate == 1:
        keep(job.mean, parameter, 0, here)
    elif job.rule == ASGD:
        new_mean(job, parameter, here)


cdef void step_task(void* shared, Share* share) noexcept nogil:
    cdef Step job = (<Step*>shared)[0]  # a copy, so that the compiler knows no store changes it
    cdef int64_t at, start = share.start * LINE, stop = min(share.stop * LINE, job.count)
    for at from start <= at < stop by LANES:
        step_lanes(&job, Lanes(at, stop - at))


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


cdef Step new_step(Rule rule, double lr, double eps, double decay, bint maximize) noexcept:
    cdef Step job
    memset(&job, 0, sizeof(job))
    job.rule, job.lr, job.eps, job.weight_decay = rule, lr, eps, decay
    job.sign, job.shrink = -1 if maximize else 1, 1
    if eps >= 1e-10:  # beside a smaller eps, a denormal's root may count
        job.floor = least_normal()
    return job


cdef object run(
    Step job, TensorBase parameter, TensorBase grad, TensorBase mean, TensorBase square,
    TensorBase peak, TensorBase velocity,
):
    if not (
        parameter.dtype.code == (FLOAT32 if sizeof(real) == 4 else FLOAT64)
        and is_dense(parameter) and lies_like(grad, parameter)
        and lies_like(mean, parameter) and lies_like(square, parameter)
        and lies_like(peak, parameter) and lies_like(velocity, parameter)
    ):
        return NotImplemented
    job.parameter, job.grad, job.count = data(parameter), data(grad), parameter.count
    job.mean, job.square = data(mean), data(square)
    job.peak, job.velocity = data(peak), data(velocity)
    cdef double cost = 0.5 * job.count if job.rule == SGD else job.count
    parallel_for(step_task, &job, divide_up(job.count, LINE), cost, 0)


def sgd_step(
    TensorBase parameter not None, TensorBase grad not None, TensorBase velocity, double lr,
    double momentum, double dampening, double weight_decay, bint nesterov, bint maximize,
):
    cdef Step job = new_step(SGD, lr, 0, weight_decay, maximize)
    job.momentum, job.fresh, job.nesterov = momentum, 1 - dampening, nesterov
    return run(job, parameter, grad, None, None, None, velocity)


def adam_step(
    TensorBase parameter not None, TensorBase grad not None, TensorBase mean not None,
    TensorBase square not None, TensorBase peak, double lr, double beta1, double beta2,
    double eps, double weight_decay, bint decoupled, bint maximize, double step,
):
    cdef Step job = new_step(ADAM, lr / (1 - pow(beta1, step)), eps, weight_decay, maximize)
    if decoupled:
        job.shrink, job.weight_decay = 1 - lr * weight_decay, 0
    job.mean_rate, job.fade, job.fresh = 1 - beta1, beta2, 1 - beta2
    job.adaptive, job.unbias = True, 1 / sqrt(1 - pow(beta2, step))
    return run(job, parameter, grad, mean, square, peak, None)


def blended_adam_step(
    TensorBase parameter not None, TensorBase grad not None, TensorBase mean not None,
    TensorBase square not None, double beta1, double beta2, double grad_share, double mean_share,
    unbias, double eps, double weight_decay, double shrink, bint maximize,
):
    cdef Step job = new_step(ADAM, mean_share, eps, weight_decay, maximize)
    job.mean_rate, job.fade, job.fresh = 1 - beta1, beta2, 1 - beta2
    job.grad_share, job.shrink = grad_share, shrink
    if unbias is not None:
        job.adaptive, job.unbias = True, unbias
    return run(job, parameter, grad, mean, square, None, None)


def rmsprop_step(
    TensorBase parameter not None, TensorBase grad not None, TensorBase square not None,
    TensorBase mean, TensorBase velocity, double lr, double fade, double fresh, double momentum,
    double eps, double weight_decay, bint maximize,
):
    cdef Step job = new_step(RMSPROP, lr, eps, weight_decay, maximize)
    job.fade, job.fresh, job.mean_rate, job.momentum = fade, fresh, fresh, momentum
    return run(job, parameter, grad, mean, square, None, velocity)


def adadelta_step(
    TensorBase parameter not None, TensorBase grad not None, TensorBase square not None,
    TensorBase moved not None, double lr, double rho, double eps, double weight_decay,
    bint maximize,
):
    cdef Step job = new_step(ADADELTA, lr, eps, weight_decay, maximize)
    job.fade, job.fresh = rho, 1 - rho
    return run(job, parameter, grad, None, square, None, moved)


def adamax_step(
    TensorBase parameter not None, TensorBase grad not None, TensorBase mean not None,
    TensorBase peak not None, double lr, double beta1, double beta2, double eps,
    double weight_decay, bint maximize,
):
    cdef Step job = new_step(ADAMAX, lr, eps, weight_decay, maximize)
    job.mean_rate, job.fade = 1 - beta1, beta2
    return run(job, parameter, grad, mean, None, peak, None)


def rprop_step(
    TensorBase parameter not None, TensorBase grad not None, TensorBase previous not None,
    TensorBase stride not None, double slower, double faster, double shortest, double longest,
    bint maximize,
):
    cdef Step job = new_step(RPROP, 0, 0, 0, maximize)
    job.slower, job.faster, job.shortest, job.longest = slower, faster, shortest, longest
    return run(job, parameter, grad, previous, None, None, stride)


def asgd_step(
    TensorBase parameter not None, TensorBase grad not None, TensorBase average not None,
    double lr, double share, double weight_decay, double shrink, bint maximize,
):
    cdef Step job = new_step(ASGD, lr, 0, weight_decay, maximize)
    job.mean_rate, job.shrink = share, shrink
    return run(job, parameter, grad, average, None, None, None)
