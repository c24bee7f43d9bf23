"""The cpu's `check_indices`, `gather` and `scatter`. Their inner loops are in `moves.pyx.tp`.

All three walk the shape of the index. The indexed tensor goes along with a stride of 0 in the
indexed dimension, and the inner loop adds the step that each index names.
"""

from libc.stdint cimport int64_t
from libc.string cimport memset

from tinytensor._cext cimport dtypes
from tinytensor._cext.layout cimport may_overlap_itself
from tinytensor._cext.moves cimport (
    Axis, Bounds, INDEX, INDEXED, check_block, gather_loop, reverse_loop, scatter_loop
)
from tinytensor._cext.parallel cimport Share, count_shares, parallel_for
from tinytensor._cext.planner cimport (
    BlockLoop, Grid, MAX_OPERANDS, Plan, add_tensor, run_plan, simplify, start_plan, walk
)
from tinytensor._cext.tensor cimport MAX_RANK, TensorBase
from tinytensor._cext.transfer cimport copy_into, duplicate


cdef enum:
    STRETCH = 256  # offsets that are summed at a time, in L1
    MANY = 1 << 15  # fewer indices than this are still in L2 after a pass that checks them


cdef void name_culprit(void* job, Grid* grids, int64_t rows, int64_t columns) noexcept nogil:
    cdef Bounds* bounds = <Bounds*>job
    cdef int64_t row, column, value
    for row in range(rows):
        for column in range(columns):
            value = (<int64_t*>(grids.data + row * grids.down + column * grids.across))[0]
            if bounds.broken and not bounds.low <= value < bounds.high:
                bounds.broken, bounds.culprit = False, value


cpdef check_indices(TensorBase index, int64_t low, int64_t high):
    cdef Bounds bounds = Bounds(low, high, False, 0)
    cdef int64_t sizes[MAX_RANK]
    cdef Plan plan
    cdef int dim
    if index.dtype.code != dtypes.INT64:
        raise TypeError(f"expected int64 indices, got {index.dtype._name}")
    for dim in range(index.rank):  # an expanded index is read only once
        sizes[dim] = index.sizes[dim] if index.strides[dim] else min(index.sizes[dim], 1)
    start_plan(&plan, index.rank, sizes)
    add_tensor(&plan, index)
    simplify(&plan)
    run_plan(&plan, check_block, &bounds, 0.5)
    if bounds.broken:
        walk(&plan, 0, plan.count, name_culprit, &bounds)  # one thread, so always the same one
        raise IndexError(f"index {bounds.culprit} is out of bounds for size {high}")


cdef struct Offsets:
    int count
    Axis axes[MAX_OPERANDS]


cdef void add_steps(void* job, Grid* grids, int64_t rows, int64_t columns) noexcept nogil:
    cdef Offsets* offsets = <Offsets*>job
    cdef int64_t totals[STRETCH]
    cdef int64_t row, left, width, column, entry, size, step, signs
    cdef Grid grid
    cdef int k
    for row in range(rows):
        for left from 0 <= left < columns by STRETCH:
            width = min(<int64_t>STRETCH, columns - left)
            memset(totals, 0, width * sizeof(int64_t))
            for k in range(offsets.count):
                grid, size, step = grids[k + 1], offsets.axes[k].size, offsets.axes[k].stride
                grid.data += row * grid.down + left * grid.across
                signs = 0
                for column in range(width):
                    entry = (<int64_t*>(grid.data + column * grid.across))[0]
                    entry += size & entry >> 63  # the shift gives all ones for a negative value
                    signs |= entry | (size - 1 - entry)
                    totals[column] += entry * step
                if signs < 0:
                    offsets.axes[k].broken = True
            grid = grids[0]
            grid.data += row * grid.down + left * grid.across
            for column in range(width):
                (<int64_t*>(grid.data + column * grid.across))[0] = totals[column]


def sum_offsets(TensorBase total not None, indices, sizes, steps):
    """The sum of `index * step`, where a negative index counts back from its size.

    Returns False if an index is out of bounds, or if there are too many for one pass.
    """
    cdef Offsets offsets
    cdef Plan plan
    cdef int k
    if len(indices) >= MAX_OPERANDS:
        return False
    offsets.count = len(indices)
    start_plan(&plan, total.rank, total.sizes)
    add_tensor(&plan, total)
    for k in range(offsets.count):
        offsets.axes[k] = Axis(sizes[k], steps[k], 0, 0, True, False)
        add_tensor(&plan, <TensorBase?>indices[k])
    simplify(&plan)
    run_plan(&plan, add_steps, &offsets, 2.0 * offsets.count)
    return not any([offsets.axes[k].broken for k in range(offsets.count)])


cdef int prepare(
    Plan* plan, Axis* axis, TensorBase indexed, int dim, TensorBase index, TensorBase plain,
    bint wraps,
) except -1:
    """Describe the indexed dimension, and plan the walk."""
    axis.size = indexed.sizes[dim] if indexed.rank else 1
    axis.stride = indexed.strides[dim] * indexed.dtype.itemsize if indexed.rank else 0
    axis.start, axis.stop = 0, axis.size
    axis.wraps, axis.broken = wraps, False
    start_plan(plan, index.rank, index.sizes)
    add_tensor(plan, indexed)
    add_tensor(plan, index)
    add_tensor(plan, plain)
    if indexed.rank:
        plan.strides[<int>INDEXED][index.rank - 1 - dim] = 0
    simplify(plan)
    return 0


cdef double cycles_each(Plan* plan, TensorBase tensor) noexcept:
    if plan.strides[<int>INDEX][0] != 0:
        return 2.0
    return 0.08 * tensor.dtype.itemsize + 8.0 / max(plan.sizes[0], 1)


def gather(
    TensorBase out not None, TensorBase source not None, int dim, TensorBase index not None,
    bint wraps=False,
):
    cdef Plan plan
    cdef Axis axis
    prepare(&plan, &axis, source, dim, index, out, wraps)
    if axis.size:  # so that there is an entry to read in place of a bad one
        run_plan(&plan, gather_loop(out.dtype), &axis, cycles_each(&plan, out))
    if axis.broken or axis.size == 0:
        check_indices(index, -axis.size if wraps else 0, axis.size)


def reverse(TensorBase out not None, TensorBase source not None, dims):
    """Copy `source`, walking each of `dims` backwards from its end. No tensor has such strides."""
    cdef Plan plan
    cdef int dim
    start_plan(&plan, out.rank, out.sizes)
    add_tensor(&plan, out)
    add_tensor(&plan, source)
    for given in dims:
        dim = out.rank - 1 - given
        plan.data[1] += (plan.sizes[dim] - 1) * plan.strides[1][dim]
        plan.strides[1][dim] *= -1
    simplify(&plan)
    run_plan(&plan, reverse_loop(out.dtype), NULL, 0.1 * out.dtype.itemsize)


# Two items of a scatter may go to one place. So that no two threads ever meet there, each thread
# owns a part of the *output*, and applies what falls in it in the order that one thread would.

cdef struct Scatter:
    Plan* plan
    BlockLoop loop
    Axis axis
    int split  # the dimension of the plan that `scatter_band` divides


cdef void scatter_whole(void* context, Share* share) noexcept nogil:
    cdef Scatter* job = <Scatter*>context
    walk(job.plan, 0, job.plan.count, job.loop, &job.axis)


cdef void scatter_entries(void* context, Share* share) noexcept nogil:
    """Own some entries of the indexed dimension: read every row's index, and skip most rows."""
    cdef Scatter* job = <Scatter*>context
    cdef Axis axis = job.axis
    axis.start, axis.stop = share.start, share.stop
    walk(job.plan, 0, job.plan.count, job.loop, &axis)


cdef void scatter_band(void* context, Share* share) noexcept nogil:
    """Own a stretch of a dimension that is not indexed."""
    cdef Scatter* job = <Scatter*>context
    cdef Plan band = job.plan[0]
    cdef int operand
    for operand in range(band.operands):
        band.data[operand] += share.start * band.strides[operand][job.split]
    band.count = band.count // band.sizes[job.split] * (share.stop - share.start)
    band.sizes[job.split] = share.stop - share.start
    walk(&band, 0, band.count, job.loop, &job.axis)


cdef int dim_to_split(Plan* plan, int shares) noexcept:
    """The outermost dimension of the output that gives each share enough, or -1."""
    cdef int64_t* strides = plan.strides[<int>INDEXED]
    cdef int dim
    for dim in reversed(range(plan.rank)):
        # Bands within one cache line would make the threads take turns at it.
        if plan.sizes[dim] >= shares and plan.sizes[dim] * strides[dim] >= 128 * shares:
            return dim
    return -1


cdef int run_scatter(Scatter* job, TensorBase out) except -1:
    cdef Plan* plan = job.plan
    cdef double cycles = plan.count * cycles_each(plan, out)
    cdef int shares = count_shares(plan.count, cycles)
    cdef bint long_rows = plan.strides[<int>INDEX][0] == 0 and plan.sizes[0] >= 16
    job.split = dim_to_split(plan, shares)
    if shares == 1 or may_overlap_itself(out) or (job.split < 0 and not long_rows):
        return parallel_for(scatter_whole, job, 1, cycles, 0)
    if long_rows and job.split <= 0:
        return parallel_for(scatter_entries, job, job.axis.size, cycles, 0)
    return parallel_for(scatter_band, job, plan.sizes[job.split], cycles, 0)


def scatter(
    TensorBase out not None, int dim, TensorBase index not None, TensorBase source not None,
    str combine not None, bint wraps=False,
):
    cdef Plan plan
    cdef Scatter job
    cdef TensorBase before = None
    job.plan, job.loop = &plan, scatter_loop(combine, out.dtype)
    prepare(&plan, &job.axis, out, dim, index, source, wraps)
    cdef int64_t low = -job.axis.size if wraps else 0
    # A bad index must leave `out` as it was. Keeping a copy can cost less than reading twice.
    if (
        plan.strides[<int>INDEX][0] != 0 and plan.count >= MANY
        and 0 < out.count * out.dtype.itemsize <= 4 * plan.count and not may_overlap_itself(out)
    ):
        before = duplicate(out)
    else:
        check_indices(index, low, job.axis.size)
    if plan.count:
        run_scatter(&job, out)
    if job.axis.broken:
        if before is not None:
            copy_into(out, before)
        check_indices(index, low, job.axis.size)
