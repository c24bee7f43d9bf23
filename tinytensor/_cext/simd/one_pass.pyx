"""Activations, losses and their gradients whose composites take several passes over memory.

Each is a formula of up to three constants and three tensors, which lie in memory in one order.
"""

from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, divide_up, parallel_for
from tinytensor._cext.simd.maths cimport vabs, vexp, vsigmoid
from tinytensor._cext.simd.special cimport vsoftplus
from tinytensor._cext.simd.vector cimport (
    LANES, data, less, less_equal, load_upto, real, select, splat, store_upto, vec, vmax, vmin
)
from tinytensor._cext.tensor cimport TensorBase


cpdef enum Formula:
    ELU_BACKWARD, SOFTPLUS_BACKWARD, HARDSIGMOID, HARDSIGMOID_BACKWARD
    SHRINK, SHRINK_BACKWARD, HUBER, HUBER_BACKWARD, LOGISTIC, LOGISTIC_BACKWARD
    ADD_RELU, SQUARED_DIFFERENCE


cdef struct Job:
    Formula formula
    int64_t count
    real* result
    const real* tensors[3]
    bint repeats[3]  # one value stands for all, as in the gradient of a mean
    real constants[3]


cdef inline vec clamp(vec x, vec low, vec high) noexcept nogil:
    return vmin(high, vmax(low, x))  # in this order, NaN stays


cdef inline vec evaluate(Formula formula, vec x, vec y, vec z, vec a, vec b, vec c) noexcept nogil:
    """The fused operator of the same name says what the arguments mean."""
    cdef vec zero = splat(0), slope
    if formula == ELU_BACKWARD:
        return y * select(less(zero, x), a, vexp(x * c) * (b * c))
    if formula == SOFTPLUS_BACKWARD:
        return select(less(b, x * a), y, y * vsigmoid(x * a))
    if formula == HARDSIGMOID:
        return clamp(x + splat(3), zero, splat(6)) / splat(6)
    if formula == HARDSIGMOID_BACKWARD:
        return select(less(vabs(x), splat(3)), y / splat(6), zero)
    if formula == SHRINK:
        return select(less_equal(vabs(x), a), zero, x - clamp(x, -b, b))
    if formula == SHRINK_BACKWARD:
        return select(less(a, vabs(x)), y, zero)
    if formula == HUBER:
        slope = clamp(x - y, -a, a)
        return slope * (x - y - slope * splat(0.5)) * b
    if formula == HUBER_BACKWARD:
        return clamp(x - y, -a, a) * b * z
    if formula == ADD_RELU:
        return vmax(zero, x + y)
    if formula == SQUARED_DIFFERENCE:
        return (x - y) * (x - y)
    if formula == LOGISTIC:
        return vsoftplus(-vabs(x)) + (vmax(zero, x) - x * y)
    return (vsigmoid(x) - y) * z


cdef inline vec operand(const Job* job, int place, int64_t item) noexcept nogil:
    if job.repeats[place]:
        return splat(job.tensors[place][0])
    return load_upto(job.tensors[place] + item, job.count - item)


cdef void run_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef vec a = splat(job.constants[0]), b = splat(job.constants[1]), c = splat(job.constants[2])
    cdef vec x, y, z
    cdef int64_t item
    for item from share.start * LANES <= item < share.stop * LANES by LANES:
        x, y, z = operand(&job, 0, item), operand(&job, 1, item), operand(&job, 2, item)
        store_upto(job.result + item, evaluate(job.formula, x, y, z, a, b, c), job.count - item)


def run(Formula formula, TensorBase result not None, tuple tensors, tuple constants):
    """Each tensor has the dense strides of `result`, or else strides of 0."""
    cdef Job job
    cdef int place
    cdef real unused = 0
    job.formula, job.count, job.result = formula, result.numel(), data(result)
    for place in range(3):
        job.tensors[place], job.repeats[place] = &unused, True
        job.constants[place] = constants[place] if place < len(constants) else 0
    for place, tensor in enumerate(tensors):
        job.tensors[place], job.repeats[place] = data(tensor), not any(tensor.stride())
    parallel_for(run_share, &job, divide_up(job.count, LANES), 1.0 * job.count, 0)
