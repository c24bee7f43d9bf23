"""A recurrent layer's whole loop over time, forward and backward.

The sequences of a batch do not depend on each other, so each thread takes some of them from the
first step to the last without waiting. It packs the weights once for all of the steps.

For each step and sequence, `history` keeps these blocks, each with one item per hidden unit:

    LSTM    admit  forget  candidate      emit       cell    previous hidden
    GRU     reset  keep    from hidden    candidate          previous hidden
    plain   hidden                                           previous hidden
"""

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from tinytensor._cext.parallel cimport Share, Task, parallel_for, round_up
from tinytensor._cext.simd.gemm cimport multiply, pack_panel
from tinytensor._cext.simd.maths cimport vsigmoid, vtanh
from tinytensor._cext.simd.product cimport (
    FROM_C, FROM_COLUMN_BIAS, FROM_ZERO, PANEL, Product, Start, fill_offsets, set_a, set_b, set_c
)
from tinytensor._cext.simd.vector cimport (
    LANES, data, less_equal, load_upto, max_lanes, real, select, splat, store_upto, sum_lanes, vec,
    vmax, vmin,
)
from tinytensor._cext.tensor cimport TensorBase


cdef enum Kind:
    LSTM, GRU, TANH, RELU

cdef dict KINDS = {"lstm": LSTM, "gru": GRU, "rnn_tanh": TANH, "rnn_relu": RELU}


cdef struct Job:
    Kind kind
    int64_t steps, batch, units
    int64_t gates, kept  # items for each step and sequence, in `from_inputs` and in `history`
    const real* weight
    const real* bias
    const real* first_cell  # only for an LSTM
    real* history
    # Going backward, these hold the gradients of what they name.
    real* from_inputs
    real* from_hiddens  # only for a GRU going backward
    real* outputs
    real* hidden
    real* cell


# The weights as panels, multiplied by one step's rows at a time.
cdef struct Packed:
    real* panels
    int64_t* unit_steps
    int64_t depth, columns


cdef Packed pack(const Job* job, char* scratch, bint transposed) noexcept nogil:
    cdef Packed packed = Packed(<real*>scratch, NULL, job.gates, job.units)
    cdef int64_t down = job.units, across = 1, left
    if transposed:
        packed.depth, packed.columns, down, across = job.units, job.gates, 1, job.units
    packed.unit_steps = <int64_t*>(packed.panels + packed.depth * round_up(packed.columns, PANEL))
    fill_offsets(packed.unit_steps, packed.depth, 1)
    for left from 0 <= left < packed.columns by PANEL:
        pack_panel(
            packed.panels + left * packed.depth, job.weight + left * across, down, across,
            packed.depth, min(<int64_t>PANEL, packed.columns - left),
        )
    return packed


cdef void times_weights(
    Packed packed, const real* a, int64_t rows, real* c, int64_t c_stride, Start start,
    const real* bias,
) noexcept nogil:
    cdef Product product
    cdef int64_t left, columns
    set_a(&product, a, rows, packed.depth, packed.unit_steps)
    for left from 0 <= left < packed.columns by PANEL:
        columns = min(<int64_t>PANEL, packed.columns - left)
        set_b(
            &product, packed.panels + left * packed.depth, packed.depth, columns,
            round_up(columns, LANES),
        )
        set_c(&product, c + left, c_stride, start)
        product.bias = bias + left
        multiply(&product)


# One vector of units, in a row that is made of blocks.
cdef struct Units:
    int64_t first, left, block


cdef inline vec get(const real* row, int block, Units at) noexcept nogil:
    return load_upto(row + block * at.block + at.first, at.left)


cdef inline void put(real* row, int block, Units at, vec value) noexcept nogil:
    store_upto(row + block * at.block + at.first, value, at.left)


cdef inline vec lstm_step(
    real* kept, const real* inputs, const real* old_cell, Units at
) noexcept nogil:
    cdef vec admit = vsigmoid(get(kept, 0, at) + get(inputs, 0, at))
    cdef vec forget = vsigmoid(get(kept, 1, at) + get(inputs, 1, at))
    cdef vec candidate = vtanh(get(kept, 2, at) + get(inputs, 2, at))
    cdef vec emit = vsigmoid(get(kept, 3, at) + get(inputs, 3, at))
    cdef vec cell = forget * get(old_cell, 0, at) + admit * candidate
    put(kept, 0, at, admit)
    put(kept, 1, at, forget)
    put(kept, 2, at, candidate)
    put(kept, 3, at, emit)
    put(kept, 4, at, cell)
    return emit * vtanh(cell)


cdef inline vec gru_step(real* kept, const real* inputs, Units at) noexcept nogil:
    cdef vec reset = vsigmoid(get(kept, 0, at) + get(inputs, 0, at))
    cdef vec keep = vsigmoid(get(kept, 1, at) + get(inputs, 1, at))
    cdef vec candidate = vtanh(get(inputs, 2, at) + reset * get(kept, 2, at))
    put(kept, 0, at, reset)
    put(kept, 1, at, keep)
    put(kept, 3, at, candidate)
    return candidate + keep * (get(kept, 4, at) - candidate)


cdef inline vec plain_step(Kind kind, real* kept, const real* inputs, Units at) noexcept nogil:
    cdef vec total = get(kept, 0, at) + get(inputs, 0, at)
    cdef vec hidden = vtanh(total) if kind == TANH else vmax(splat(0), total)
    put(kept, 0, at, hidden)
    return hidden


cdef inline const real* cell_before(const Job* job, int64_t row) noexcept nogil:
    if row < job.batch:
        return job.first_cell + row * job.units
    return job.history + (row - job.batch) * job.kept + 4 * job.units


cdef void forward_share(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Packed packed = pack(job, share.scratch, True)
    cdef int64_t count = share.stop - share.start, units = job.units, step, first, row, unit
    cdef const real* hidden = job.hidden + share.start * units
    cdef Units at
    cdef vec output
    for step in range(job.steps):
        first = step * job.batch + share.start
        times_weights(
            packed, hidden, count, job.history + first * job.kept, job.kept,
            FROM_COLUMN_BIAS if job.bias else FROM_ZERO, job.bias,
        )
        for row in range(first, first + count):
            kept, inputs = job.history + row * job.kept, job.from_inputs + row * job.gates
            memcpy(kept + job.kept - units, hidden + (row - first) * units, units * sizeof(real))
            for unit from 0 <= unit < units by LANES:
                at = Units(unit, units - unit, units)
                if job.kind == LSTM:
                    output = lstm_step(kept, inputs, cell_before(job, row), at)
                elif job.kind == GRU:
                    output = gru_step(kept, inputs, at)
                else:
                    output = plain_step(job.kind, kept, inputs, at)
                put(job.outputs + row * units, 0, at, output)
        hidden = job.outputs + first * units


cdef inline vec sigmoid_slope(vec value) noexcept nogil:
    return value * (splat(1) - value)


cdef inline vec tanh_slope(vec value) noexcept nogil:
    return splat(1) - value * value


cdef inline void lstm_step_backward(
    const real* kept, const real* old_cell, vec grad, real* grad_cell, real* grad_gates, Units at
) noexcept nogil:
    cdef vec admit = get(kept, 0, at), forget = get(kept, 1, at), candidate = get(kept, 2, at)
    cdef vec emit = get(kept, 3, at), squashed = vtanh(get(kept, 4, at))
    cdef vec through_cell = get(grad_cell, 0, at) + grad * emit * tanh_slope(squashed)
    put(grad_gates, 0, at, through_cell * candidate * sigmoid_slope(admit))
    put(grad_gates, 1, at, through_cell * get(old_cell, 0, at) * sigmoid_slope(forget))
    put(grad_gates, 2, at, through_cell * admit * tanh_slope(candidate))
    put(grad_gates, 3, at, grad * squashed * sigmoid_slope(emit))
    put(grad_cell, 0, at, through_cell * forget)


cdef inline vec gru_step_backward(
    const real* kept, vec grad, real* grad_inputs, real* grad_hiddens, Units at
) noexcept nogil:
    """Returns the part of the previous hidden state's gradient that skips the weights."""
    cdef vec reset = get(kept, 0, at), keep = get(kept, 1, at), candidate = get(kept, 3, at)
    cdef vec for_candidate = grad * (splat(1) - keep) * tanh_slope(candidate)
    cdef vec for_reset = for_candidate * get(kept, 2, at) * sigmoid_slope(reset)
    cdef vec for_keep = grad * (get(kept, 4, at) - candidate) * sigmoid_slope(keep)
    put(grad_inputs, 0, at, for_reset)
    put(grad_inputs, 1, at, for_keep)
    put(grad_inputs, 2, at, for_candidate)
    put(grad_hiddens, 0, at, for_reset)
    put(grad_hiddens, 1, at, for_keep)
    put(grad_hiddens, 2, at, for_candidate * reset)
    return grad * keep


cdef void backward_share(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Packed packed = pack(job, share.scratch, False)
    cdef int64_t units = job.units, step, sequence, row, unit
    cdef Units at
    cdef vec grad, zero = splat(0)
    for step in reversed(range(job.steps)):
        for sequence in range(share.start, share.stop):
            row = step * job.batch + sequence
            kept, hidden = job.history + row * job.kept, job.hidden + sequence * units
            inputs, hiddens = job.from_inputs + row * job.gates, job.from_hiddens + row * job.gates
            for unit from 0 <= unit < units by LANES:
                at = Units(unit, units - unit, units)
                grad = get(hidden, 0, at) + get(job.outputs + row * units, 0, at)
                if job.kind == LSTM:
                    lstm_step_backward(
                        kept, cell_before(job, row), grad, job.cell + sequence * units, inputs, at
                    )
                elif job.kind == GRU:
                    put(hidden, 0, at, gru_step_backward(kept, grad, inputs, hiddens, at))
                elif job.kind == TANH:
                    put(inputs, 0, at, grad * tanh_slope(get(kept, 0, at)))
                else:
                    put(inputs, 0, at, select(less_equal(get(kept, 0, at), zero), zero, grad))
        times_weights(
            packed, job.from_hiddens + (step * job.batch + share.start) * job.gates,
            share.stop - share.start, job.hidden + share.start * units, units,
            FROM_C if job.kind == GRU else FROM_ZERO, NULL,
        )


def run(
    str kind, TensorBase history not None, TensorBase weight not None, bias, first_cell,
    from_inputs, outputs, hidden, cell=None, from_hiddens=None,
):
    """Go forward; or with `from_hiddens`, backward. All is contiguous.

    Going backward, `hidden` and `cell` come in with the last state's gradient and leave with the
    first's. Except for a GRU, `from_hiddens` is `from_inputs`.
    """
    cdef Job job = Job(
        KINDS[kind],
        history.sizes[0], history.sizes[1], weight.sizes[1], weight.sizes[0], history.sizes[2],
        data(weight), data(bias), data(first_cell), data(history), data(from_inputs),
        data(from_hiddens), data(outputs), data(hidden), data(cell),
    )
    cdef double cycles = <double>job.steps * job.batch * job.gates * (job.units / (2.0 * LANES) + 2)
    cdef size_t scratch = round_up(job.gates, PANEL) * round_up(job.units, PANEL) * sizeof(real)
    scratch += job.gates * sizeof(int64_t)
    cdef Task task = forward_share if from_hiddens is None else backward_share
    parallel_for(task, &job, job.batch, cycles, scratch)


def advance(
    str kind, int64_t step, TensorBase from_inputs not None, TensorBase from_hidden not None,
    TensorBase outputs not None, TensorBase hidden not None, TensorBase cell,
):
    """One step, for a caller that multiplies by the weights itself. All is contiguous float32.

    It updates `hidden`, whose rows may be padded, and `cell`. Returns the range of `hidden` and 0.
    """
    cdef Kind chosen = KINDS[kind]
    cdef int block, blocks = 4 if chosen == LSTM else 3 if chosen == GRU else 1
    cdef int64_t batch = outputs.sizes[1], units = outputs.sizes[2], row, unit, place
    if not (
        outputs.rank == 3 and 0 <= step < outputs.sizes[0] and hidden.rank == 2
        and from_inputs.count == blocks * outputs.count
        and from_hidden.count == blocks * batch * units
        and hidden.sizes[0] == batch and hidden.sizes[1] >= units
        and (chosen != LSTM or (cell is not None and cell.count == batch * units))
    ):
        raise ValueError("advance: the operands do not fit each other")
    cdef real kept[5 * LANES]  # one vector of each block
    cdef real inputs[4 * LANES]
    cdef Units at, near = Units(0, LANES, LANES)
    cdef vec output, least = splat(0), most = splat(0), any_nan = splat(0)
    for row in range(batch):
        state, place = data(hidden) + row * hidden.sizes[1], step * batch + row
        for unit from 0 <= unit < units by LANES:
            at = Units(unit, units - unit, units)
            for block in range(blocks):
                put(kept, block, near, get(data(from_hidden) + row * blocks * units, block, at))
                put(inputs, block, near, get(data(from_inputs) + place * blocks * units, block, at))
            put(kept, 4, near, get(data(cell) + row * units if chosen == LSTM else state, 0, at))
            if chosen == LSTM:
                output = lstm_step(kept, inputs, kept + 4 * LANES, near)
                put(data(cell) + row * units, 0, at, get(kept, 4, near))
            elif chosen == GRU:
                output = gru_step(kept, inputs, near)
            else:
                output = plain_step(chosen, kept, inputs, near)
            put(state, 0, at, output)
            put(data(outputs) + place * units, 0, at, output)
            least, most = vmin(least, output), vmax(most, output)
            any_nan += output * splat(0)
    return -max_lanes(-least), max_lanes(most) + sum_lanes(any_nan)
