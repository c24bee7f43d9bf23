"""The sums over paths of the CTC loss, with a lane for each state. See operators/criteria/ctc.py.

A row of states has two items of -inf at each end, so that a move needs no test for the edges.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memset

from tinytensor._cext.parallel cimport Share, claim, parallel_for
from tinytensor._cext.simd.maths cimport exp_nonpositive, vexp
from tinytensor._cext.simd.special cimport vlog
from tinytensor._cext.simd.vector cimport (
    LANES, data, lane, load_upto, real, splat, store_upto, vec, vmax
)
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef enum:
    EDGE = 2


cdef struct Job:
    int64_t steps, batch, classes, states
    const real* log_probs
    const int64_t* labels
    const int64_t* input_lengths
    const int64_t* target_lengths
    real* losses
    real* history  # for each sequence, a row before the first step and one after each
    const real* grad
    real* result


# One sequence. The pointers to rows of states skip the edge.
cdef struct Sequence:
    int64_t steps, states, width
    const int64_t* labels
    real* history
    real* skips
    real* spare


cdef inline void fill(real* row, int64_t count, real value) noexcept nogil:
    cdef int64_t item
    for item in range(count):
        row[item] = value


cdef Sequence open_sequence(const Job* job, int64_t number, real* scratch, int way) noexcept nogil:
    cdef int64_t width = job.states + 2 * EDGE, state, source
    cdef Sequence own = Sequence(
        job.input_lengths[number], 2 * job.target_lengths[number] + 1, width,
        job.labels + number * job.states, job.history + number * (job.steps + 1) * width + EDGE,
        scratch, scratch + width + EDGE,
    )
    fill(scratch, 4 * width, -INFINITY)
    for state in range(own.states):
        source = state - 2 * way
        if 0 <= source < own.states and own.labels[source] != own.labels[state]:
            own.skips[state] = 0
    return own


cdef inline vec add_logs(vec a, vec b, vec c) noexcept nogil:
    cdef vec top = vmax(vmax(a, b), vmax(c, splat(-3e38)))  # finite, or -inf - top would be NaN
    return top + vlog(
        exp_nonpositive(a - top) + exp_nonpositive(b - top) + exp_nonpositive(c - top)
    )


cdef inline void advance(Sequence own, real* new, const real* old, int way) noexcept nogil:
    """The paths that reach each state in one move, forwards if `way` is 1 and backwards if -1."""
    cdef int64_t state, left
    cdef vec skipping
    for state from 0 <= state < own.states by LANES:
        left = own.states - state
        skipping = load_upto(old + state - 2 * way, left) + load_upto(own.skips + state, left)
        store_upto(
            new + state,
            add_logs(load_upto(old + state, left), load_upto(old + state - way, left), skipping),
            left,
        )


cdef inline void emit(Sequence own, real* row, const real* log_probs) noexcept nogil:
    cdef int64_t state
    for state in range(own.states):
        row[state] += log_probs[own.labels[state]]


cdef void forward_share(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t number, step
    cdef Sequence own
    cdef real* row
    while claim(share, &number):
        own = open_sequence(job, number, <real*>share.scratch, 1)
        row = own.history
        fill(row - EDGE, own.width, -INFINITY)
        row[0] = 0
        for step in range(own.steps):
            row += own.width
            fill(row - EDGE, EDGE, -INFINITY)
            advance(own, row, row - own.width, 1)
            emit(own, row, job.log_probs + (step * job.batch + number) * job.classes)
        row += own.states - 2
        job.losses[number] = -lane(add_logs(splat(row[0]), splat(row[1]), splat(-INFINITY)), 0)


cdef void step_gradient(
    const Job* job, Sequence own, int64_t number, int64_t step, const real* later, real* shares
) noexcept nogil:
    cdef int64_t start = (step * job.batch + number) * job.classes, item, left
    cdef const real* earlier = own.history + (step + 1) * own.width
    cdef vec scale = splat(job.grad[number]), through
    for item from 0 <= item < job.classes by LANES:
        left = job.classes - item
        through = vexp(load_upto(job.log_probs + start + item, left))
        store_upto(job.result + start + item, through * scale, left)
    for item from 0 <= item < own.states by LANES:
        left = own.states - item
        through = load_upto(earlier + item, left) + load_upto(later + item, left)
        store_upto(
            shares + item, exp_nonpositive(through + splat(job.losses[number])) * scale, left
        )
    for item in range(own.states):
        job.result[start + own.labels[item]] -= shares[item]


cdef void backward_share(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t number, step, start
    cdef Sequence own
    cdef real* later
    cdef real* next_row
    while claim(share, &number):
        own = open_sequence(job, number, <real*>share.scratch, -1)
        later, next_row = own.spare, own.spare + own.width
        fill(later + own.states - 2, 2, 0)
        for step in reversed(range(job.steps)):
            start = (step * job.batch + number) * job.classes
            if step >= own.steps or job.grad[number] == 0:
                memset(job.result + start, 0, job.classes * sizeof(real))
                continue
            step_gradient(job, own, number, step, later, own.spare + 2 * own.width)
            emit(own, later, job.log_probs + start)
            advance(own, next_row, later, -1)
            later, next_row = next_row, later


def history_width(int64_t states):
    return states + 2 * EDGE


def run(
    TensorBase log_probs not None, TensorBase labels not None, TensorBase input_lengths not None,
    TensorBase target_lengths not None, losses, history, grad=None, result=None,
):
    """Write `losses` and `history`; or, given those and `grad`, `result`. All is contiguous."""
    cdef Job job = Job(
        log_probs.sizes[0], log_probs.sizes[1], log_probs.sizes[2], labels.sizes[1],
        data(log_probs), <int64_t*>address_of(labels), <int64_t*>address_of(input_lengths),
        <int64_t*>address_of(target_lengths), data(losses), data(history), data(grad), data(result),
    )
    cdef double cycles = <double>job.steps * job.batch * (8 * job.states + job.classes)
    cdef size_t scratch = 4 * history_width(job.states) * sizeof(real)
    if grad is None:
        parallel_for(forward_share, &job, job.batch, cycles, scratch)
    else:
        parallel_for(backward_share, &job, job.batch, cycles, scratch)
