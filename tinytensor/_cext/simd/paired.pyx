"""Single passes that combine two rows of float32: SwiGLU and the rotary embedding.

Every operand of a call has the same sizes before its last dimension, with any strides there. Its
rows are contiguous.
"""

from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, parallel_for
from tinytensor._cext.simd.maths cimport vsigmoid
from tinytensor._cext.simd.vector cimport (
    LANES, data, equal, load_upto, real, select, splat, store_upto, vec
)
from tinytensor._cext.tensor cimport MAX_RANK, TensorBase, same_shape


cdef enum:
    MOST_OPERANDS = 8

cpdef enum Formula:
    GATE  # result, gate, up
    GATE_BACKWARD  # the gradients of gate and up; then grad, gate, up
    ROTATE  # two results, two inputs, a cosine for each result, a sine for each result
    ROTATE_BACK  # the same for the transposed rotation


cdef struct Job:
    Formula formula
    int operands, rank
    int64_t width
    int64_t* sizes
    real* starts[MOST_OPERANDS]
    int64_t* strides[MOST_OPERANDS]


cdef inline vec weighted(vec chance, vec x) noexcept nogil:
    """x * sigmoid(x), which is 0 at minus infinity."""
    return select(equal(chance, splat(0)), chance, chance * x)


cdef inline void combine(Formula formula, real** rows, int64_t at, int64_t left) noexcept nogil:
    cdef vec x, y, chance, grad, slope, first_sin, second_sin
    if formula == GATE:
        x, y = load_upto(rows[1] + at, left), load_upto(rows[2] + at, left)
        store_upto(rows[0] + at, weighted(vsigmoid(x), x) * y, left)
    elif formula == GATE_BACKWARD:
        grad = load_upto(rows[2] + at, left)
        x, y = load_upto(rows[3] + at, left), load_upto(rows[4] + at, left)
        chance = vsigmoid(x)
        slope = chance + weighted(chance * (splat(1) - chance), x)
        store_upto(rows[0] + at, grad * y * slope, left)
        store_upto(rows[1] + at, grad * weighted(chance, x), left)
    else:
        x, y = load_upto(rows[2] + at, left), load_upto(rows[3] + at, left)
        first_sin, second_sin = load_upto(rows[6] + at, left), load_upto(rows[7] + at, left)
        if formula == ROTATE_BACK:
            first_sin, second_sin = -second_sin, -first_sin
        store_upto(rows[0] + at, x * load_upto(rows[4] + at, left) - y * first_sin, left)
        store_upto(rows[1] + at, y * load_upto(rows[5] + at, left) + x * second_sin, left)


cdef void run_rows(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef real** rows = job.starts
    cdef int64_t index[MAX_RANK]
    cdef int64_t at, step, rest = share.start
    cdef int dim, operand
    for dim from job.rank > dim >= 0:
        index[dim], rest = rest % job.sizes[dim], rest // job.sizes[dim]
        for operand in range(job.operands):
            rows[operand] += index[dim] * job.strides[operand][dim]
    for _ in range(share.start, share.stop):
        for at from 0 <= at < job.width by LANES:
            combine(job.formula, rows, at, job.width - at)
        for dim from job.rank > dim >= 0:  # count on, as an odometer does
            step = 1 if index[dim] + 1 < job.sizes[dim] else -index[dim]
            index[dim] += step
            for operand in range(job.operands):
                rows[operand] += step * job.strides[operand][dim]
            if step == 1:
                break


def run(Formula formula, *operands):
    """The operands are float32 and not empty, in the order that `Formula` gives."""
    cdef Job job
    cdef TensorBase tensor, first = <TensorBase?>operands[0]
    cdef int place
    if len(operands) != (3, 5, 8, 8)[formula] or first.rank == 0 or first.count == 0:
        raise ValueError("paired: got the wrong number of operands, or no rows")
    job.formula, job.operands, job.rank = formula, len(operands), first.rank - 1
    job.sizes, job.width = first.sizes, first.sizes[job.rank]
    for place in range(job.operands):
        tensor = <TensorBase?>operands[place]
        if not same_shape(tensor, first.rank, first.sizes) or tensor.strides[job.rank] != 1:
            raise ValueError("paired: the operands need one shape, and contiguous rows")
        job.starts[place], job.strides[place] = data(tensor), tensor.strides
    parallel_for(run_rows, &job, first.count // job.width, 1.0 * first.count, 0)
