"""Attention in tiles, so that the matrix of all scores never exists.

A panel of queries meets the keys one block at a time. The scores are kept transposed, with a row
for each key and a lane for each query. Then softmax needs no sum across lanes, the weights are
already a packed B for the next product, and keys and values are read where they lie.

Softmax runs online: when a block raises a query's maximum, all that was summed so far is rescaled.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memset

from tinytensor._cext.parallel cimport Share, claim, divide_up, parallel_for, round_up
from tinytensor._cext.simd.gemm cimport copy_matrix, multiply, pack_panel
from tinytensor._cext.simd.maths cimport exp_nonpositive
from tinytensor._cext.simd.product cimport (
    FROM_C, FROM_ZERO, PANEL, Product, TILE_VECTORS, fill_offsets, set_a, set_b, set_c
)
from tinytensor._cext.simd.vector cimport (
    LANES, data, equal, load, load_upto, real, select, splat, store,
    store_upto, vec, vmax,
)
from tinytensor._cext.tensor cimport TensorBase


cdef enum:
    KEYS = 72  # in a block: its scores and their gradients fit in L1 together


# A (batch, heads, rows, width) tensor. Only a mask's `across` may be other than 1.
cdef struct Heads:
    real* data
    int64_t batch_stride, head_stride, down, across
    int64_t rows, width


cdef struct Job:
    Heads query, key, value, mask, output
    Heads statistics  # two rows: each query's maximum score, and 1 / the sum of its powers
    Heads grad, grad_query, grad_key, grad_value
    int64_t heads
    bint causal
    real scale


# One head's panel of queries at work. The buffers have a column for each query.
cdef struct Panel:
    Job job  # with every tensor moved to this head
    int64_t first, count, stride
    real* queries  # transposed and scaled
    real* scores
    real* other_scores  # the mask's block, and going backward the scores' gradients
    real* sums  # the output, and going backward the queries' gradient
    real* grads  # the output's gradient
    real* rows  # room for the panel's rows of the queries and of the output's gradient
    int64_t* unit_steps
    int64_t* row_steps


cdef inline int64_t widest(const Job* job) noexcept nogil:
    return round_up(max(job.query.width, job.value.width, <int64_t>KEYS), PANEL)


cdef size_t scratch_bytes(const Job* job) noexcept nogil:
    return widest(job) * (7 * PANEL * sizeof(real) + 2 * sizeof(int64_t))


cdef inline void move_to(Heads* tensor, int64_t batch, int64_t head) noexcept nogil:
    if tensor.data != NULL:
        tensor.data += batch * tensor.batch_stride + head * tensor.head_stride


cdef void open_head(Panel* panel, const Job* job, int64_t number, char* scratch) noexcept nogil:
    cdef int64_t room = widest(job) * PANEL
    cdef Job* own = &panel.job
    cdef int place
    cdef Heads** tensors = [
        &own.query, &own.key, &own.value, &own.mask, &own.output, &own.statistics,
        &own.grad, &own.grad_query, &own.grad_key, &own.grad_value,
    ]
    own[0] = job[0]
    for place in range(10):
        move_to(tensors[place], number // job.heads, number % job.heads)
    panel.queries = <real*>scratch
    panel.scores, panel.other_scores = panel.queries + room, panel.queries + 2 * room
    panel.sums, panel.grads = panel.queries + 3 * room, panel.queries + 4 * room
    panel.rows = panel.queries + 5 * room
    panel.unit_steps = <int64_t*>(panel.queries + 7 * room)
    panel.row_steps = panel.unit_steps + widest(job)
    fill_offsets(panel.unit_steps, widest(job), 1)


cdef inline real* row_of(Heads tensor, int64_t row) noexcept nogil:
    return tensor.data + row * tensor.down


cdef inline void load_columns(const Panel* panel, real* buffer, Heads tensor) noexcept nogil:
    pack_panel(buffer, row_of(tensor, panel.first), 1, tensor.down, tensor.width, panel.count)


cdef inline void store_columns(const Panel* panel, real* buffer, Heads tensor) noexcept nogil:
    copy_matrix(
        row_of(tensor, panel.first), tensor.down, buffer, 1, panel.stride, panel.count, tensor.width
    )


cdef int64_t open_panel(Panel* panel, int64_t first) noexcept nogil:
    """Load the queries from `first`, and return how many keys any of them may see."""
    cdef Job* job = &panel.job
    cdef int64_t item
    panel.first, panel.count = first, min(<int64_t>PANEL, job.query.rows - first)
    panel.stride = round_up(panel.count, LANES)
    load_columns(panel, panel.queries, job.query)
    for item from 0 <= item < job.query.width * panel.stride by LANES:
        store(panel.queries + item, load(panel.queries + item) * splat(job.scale))
    return min(job.key.rows, first + panel.count) if job.causal else job.key.rows


cdef void rows_times(
    const Panel* panel, real* result, Heads tensor, int64_t top, int64_t keys, const real* columns
) noexcept nogil:
    """result = a block of rows of `tensor`, times `columns`."""
    cdef Product product
    set_a(&product, row_of(tensor, top), keys, tensor.down, panel.unit_steps)
    set_b(&product, columns, tensor.width, panel.stride, panel.stride)
    set_c(&product, result, panel.stride, FROM_ZERO)
    multiply(&product)


cdef void add_weighted_rows(
    Panel* panel, Heads tensor, int64_t top, int64_t keys, const real* weights
) noexcept nogil:
    """sums += the transpose of a block of rows of `tensor`, times `weights`."""
    cdef Product product
    fill_offsets(panel.row_steps, keys, tensor.down)
    set_a(&product, row_of(tensor, top), tensor.width, 1, panel.row_steps)
    set_b(&product, weights, keys, panel.stride, panel.stride)
    set_c(&product, panel.sums, panel.stride, FROM_C if top > 0 else FROM_ZERO)
    multiply(&product)


cdef void score_block(Panel* panel, int64_t top, int64_t keys) noexcept nogil:
    cdef Heads mask = panel.job.mask
    cdef real* scores = panel.scores
    cdef int64_t item, key, hidden
    rows_times(panel, scores, panel.job.key, top, keys, panel.queries)
    if mask.data != NULL:
        pack_panel(
            panel.other_scores, row_of(mask, panel.first) + top * mask.across,
            mask.across, mask.down, keys, panel.count,
        )
        for item from 0 <= item < keys * panel.stride by LANES:
            store(scores + item, load(scores + item) + load(panel.other_scores + item))
    if panel.job.causal:
        for key in range(max(0, panel.first + 1 - top), keys):
            hidden = top + key - panel.first  # from the queries that come before this key
            for item from 0 <= item < hidden by LANES:
                store_upto(scores + key * panel.stride + item, splat(-INFINITY), hidden - item)


cdef inline vec finite_or_zero(vec top) noexcept nogil:
    """While a query has seen only masked keys, -inf - -inf must not make NaN."""
    return select(equal(top, splat(-INFINITY)), splat(0), top)


cdef inline void scale_column(real* column, int64_t rows, int64_t stride, vec by) noexcept nogil:
    cdef int64_t row
    for row in range(rows):
        store(column + row * stride, load(column + row * stride) * by)


cdef void attend(Panel* panel, int64_t first) noexcept nogil:
    cdef Job* job = &panel.job
    cdef int64_t visible = open_panel(panel, first), stride = panel.stride, top, keys, key, left
    cdef vec maxima[TILE_VECTORS]
    cdef vec totals[TILE_VECTORS]
    cdef vec highest, shift, power, total, shrink
    cdef real* scores
    cdef int j
    for j in range(stride // LANES):
        maxima[j], totals[j] = splat(-INFINITY), splat(0)
    for top from 0 <= top < visible by KEYS:
        keys = min(<int64_t>KEYS, visible - top)
        score_block(panel, top, keys)
        for j in range(stride // LANES):
            scores, highest, total = panel.scores + j * LANES, maxima[j], splat(0)
            for key in range(keys):
                highest = vmax(load(scores + key * stride), highest)
            shift = finite_or_zero(highest)
            for key in range(keys):
                power = exp_nonpositive(load(scores + key * stride) - shift)
                store(scores + key * stride, power)
                total += power
            shrink = exp_nonpositive(maxima[j] - shift)
            maxima[j], totals[j] = highest, totals[j] * shrink + total
            if top > 0:
                scale_column(panel.sums + j * LANES, job.value.width, stride, shrink)
        add_weighted_rows(panel, job.value, top, keys, panel.scores)
    for j in range(stride // LANES):
        shrink = select(equal(totals[j], splat(0)), splat(0), splat(1) / totals[j])
        scale_column(panel.sums + j * LANES, job.value.width, stride, shrink)
        left = panel.count - j * LANES
        store_upto(row_of(job.statistics, 0) + first + j * LANES, finite_or_zero(maxima[j]), left)
        store_upto(row_of(job.statistics, 1) + first + j * LANES, shrink, left)
    store_columns(panel, panel.sums, job.output)


cdef void forward_share(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t panels = divide_up(job.query.rows, PANEL), task, head = -1
    cdef Panel panel
    while claim(share, &task):
        if task // panels != head:
            head = task // panels
            open_head(&panel, job, head, share.scratch)
        attend(&panel, PANEL * (panels - 1 - task % panels))  # the longest causal ones first


cdef void pack_rows(const Panel* panel, real* buffer, Heads tensor) noexcept nogil:
    cdef int64_t left
    for left from 0 <= left < tensor.width by PANEL:
        pack_panel(
            buffer + left * PANEL, row_of(tensor, panel.first) + left, tensor.down, 1,
            panel.count, min(<int64_t>PANEL, tensor.width - left),
        )


cdef void add_to_rows(
    const Panel* panel, Heads tensor, int64_t top, int64_t keys, const real* weights, real* packed
) noexcept nogil:
    """A block of rows of `tensor` += `weights`, times the rows that `pack_rows` packed."""
    cdef Product product
    cdef int64_t left, columns
    set_a(&product, weights, keys, panel.stride, panel.unit_steps)
    for left from 0 <= left < tensor.width by PANEL:
        columns = min(<int64_t>PANEL, tensor.width - left)
        set_b(&product, packed + left * PANEL, panel.count, columns, round_up(columns, LANES))
        set_c(&product, row_of(tensor, top) + left, tensor.down, FROM_C)
        multiply(&product)


cdef void attend_backward(Panel* panel, int64_t first) noexcept nogil:
    cdef Job* job = &panel.job
    cdef int64_t visible = open_panel(panel, first), stride = panel.stride, top, keys, item, left
    cdef real* query_rows = panel.rows
    cdef real* grad_rows = panel.rows + widest(job) * PANEL
    cdef vec expected[TILE_VECTORS]  # the weighted mean of the weights' gradients
    cdef vec shift, inverse, weight, slope
    cdef int j
    pack_rows(panel, query_rows, job.query)
    pack_rows(panel, grad_rows, job.grad)
    load_columns(panel, panel.grads, job.grad)
    load_columns(panel, panel.sums, job.output)
    for j in range(stride // LANES):
        expected[j] = splat(0)
        for item from j * LANES <= item < job.value.width * stride by stride:
            expected[j] += load(panel.grads + item) * load(panel.sums + item)
    for top from 0 <= top < visible by KEYS:
        keys = min(<int64_t>KEYS, visible - top)
        score_block(panel, top, keys)
        rows_times(panel, panel.other_scores, job.value, top, keys, panel.grads)
        for j in range(stride // LANES):
            left = panel.count - j * LANES
            shift = load_upto(row_of(job.statistics, 0) + first + j * LANES, left)
            inverse = load_upto(row_of(job.statistics, 1) + first + j * LANES, left)
            for item from j * LANES <= item < keys * stride by stride:
                weight = exp_nonpositive(load(panel.scores + item) - shift) * inverse
                slope = (load(panel.other_scores + item) - expected[j]) * splat(job.scale)
                store(panel.scores + item, weight)
                store(panel.other_scores + item, weight * slope)
        add_to_rows(panel, job.grad_value, top, keys, panel.scores, grad_rows)
        add_to_rows(panel, job.grad_key, top, keys, panel.other_scores, query_rows)
        add_weighted_rows(panel, job.key, top, keys, panel.other_scores)
    store_columns(panel, panel.sums, job.grad_query)


cdef void backward_share(void* context, Share* share) noexcept nogil:
    """All panels of a head add to its keys' and values' gradients, so one thread takes them all."""
    cdef Job* job = <Job*>context
    cdef int64_t head, row
    cdef Panel panel
    while claim(share, &head):
        open_head(&panel, job, head, share.scratch)
        for row in range(job.key.rows):
            memset(row_of(panel.job.grad_key, row), 0, job.key.width * sizeof(real))
            memset(row_of(panel.job.grad_value, row), 0, job.value.width * sizeof(real))
        for row from 0 <= row < job.query.rows by PANEL:
            attend_backward(&panel, row)


cdef Heads heads_of(TensorBase tensor):
    if tensor is None:
        return Heads(NULL, 0, 0, 0, 0, 0, 0)
    return Heads(
        data(tensor), tensor.strides[0], tensor.strides[1], tensor.strides[2],
        tensor.strides[3], tensor.sizes[2], tensor.sizes[3],
    )


def attention(
    TensorBase query not None, key, value, mask, bint causal, double scale, output, statistics,
    grad=None, grad_query=None, grad_key=None, grad_value=None,
):
    """Write `output` and `statistics`; or, given those and `grad`, the three gradients."""
    cdef Job job = Job(
        heads_of(query), heads_of(key), heads_of(value), heads_of(mask), heads_of(output),
        heads_of(statistics), heads_of(grad), heads_of(grad_query), heads_of(grad_key),
        heads_of(grad_value), query.sizes[1], causal, scale,
    )
    cdef int64_t heads = query.sizes[0] * job.heads, panels = divide_up(job.query.rows, PANEL)
    cdef double cycles = <double>heads * round_up(job.query.rows, LANES) * job.key.rows
    cycles *= 1.0 + (job.key.width + job.value.width) / (2.0 * LANES)
    if grad is None:
        parallel_for(forward_share, &job, heads * panels, cycles, scratch_bytes(&job))
    else:
        parallel_for(backward_share, &job, heads, 2.5 * cycles, scratch_bytes(&job))
