"""The loop planner: turns any strided loop into a few large two-dimensional blocks.

    x[4, 5, 6] + bias[6]        sizes (6, 5, 4)  x (1, 6, 30)  bias (1, 0, 0)
    after merging               sizes (6, 20)    x (1, 6)      bias (1, 0)

A kernel starts a plan, adds its operands, simplifies it and runs it with a `BlockLoop`.
"""

from tinytensor._cext cimport journal
from tinytensor._cext.parallel cimport Share, parallel_for
from tinytensor._cext.tensor cimport address_of, as_tuple


cdef void start_plan(Plan* plan, int rank, const int64_t* sizes) noexcept:
    """Begin a loop over the shape `sizes`, given outermost first as a tensor has it."""
    cdef int dim
    plan.rank, plan.operands, plan.count = rank, 0, 1
    for dim in range(rank):
        plan.sizes[dim] = sizes[rank - 1 - dim]
        plan.count *= sizes[dim]


cdef void add_tensor(Plan* plan, TensorBase tensor) noexcept:
    """Add an operand, broadcasting it: a stride of 0 reads one element again and again."""
    cdef int dim, own
    cdef int64_t* strides = plan.strides[plan.operands]
    for dim in range(plan.rank):
        own = tensor.rank - 1 - dim
        strides[dim] = 0
        if own >= 0 and tensor.sizes[own] != 1:
            strides[dim] = tensor.strides[own] * tensor.dtype.itemsize
    plan.data[plan.operands] = address_of(tensor)
    plan.operands += 1


cdef void add_memory(Plan* plan, char* data, int itemsize, const int64_t* strides) noexcept:
    """Add an operand by address and element strides, outermost first. NULL strides mean 0."""
    cdef int dim
    for dim in range(plan.rank):
        plan.strides[plan.operands][dim] = strides[plan.rank - 1 - dim] * itemsize if strides else 0
    plan.data[plan.operands] = data
    plan.operands += 1


cdef inline void copy_dim(Plan* plan, int target, int source) noexcept:
    cdef int operand
    plan.sizes[target] = plan.sizes[source]
    for operand in range(plan.operands):
        plan.strides[operand][target] = plan.strides[operand][source]


cdef inline void swap_dims(Plan* plan, int one, int two) noexcept:
    cdef int operand
    cdef int64_t* strides
    plan.sizes[one], plan.sizes[two] = plan.sizes[two], plan.sizes[one]
    for operand in range(plan.operands):
        strides = plan.strides[operand]
        strides[one], strides[two] = strides[two], strides[one]


cdef inline bint lies_inside(Plan* plan, int one, int two) noexcept:
    """Whether `one` should be the more inner loop. The first operand that walks both decides."""
    cdef int operand
    cdef int64_t* strides
    for operand in range(plan.operands):
        strides = plan.strides[operand]
        if strides[one] != 0 and strides[two] != 0 and strides[one] != strides[two]:
            return strides[one] < strides[two]
    return False


cdef inline bint continues(Plan* plan, int inner, int outer) noexcept:
    """Whether one step along `outer` is, for every operand, the step past the end of `inner`."""
    cdef int operand
    for operand in range(plan.operands):
        if plan.strides[operand][outer] != plan.strides[operand][inner] * plan.sizes[inner]:
            return False
    return True


cdef void note_loop(Plan* plan) noexcept:
    """Tell `explain` the sizes and strides, outermost first."""
    strides = [as_tuple(plan.strides[operand], plan.rank)[::-1] for operand in range(plan.operands)]
    journal.note(("loop", as_tuple(plan.sizes, plan.rank)[::-1], strides))


cdef void simplify(Plan* plan) noexcept:
    """Drop dimensions of size 1, order the rest by stride and merge those that continue."""
    cdef int dim, place, operand, kept = 0
    for dim in range(plan.rank):
        if plan.sizes[dim] != 1:
            copy_dim(plan, kept, dim)
            place = kept
            while place > 0 and lies_inside(plan, place, place - 1):
                swap_dims(plan, place, place - 1)
                place -= 1
            kept += 1
    plan.rank = min(kept, 1)
    for dim in range(1, kept):
        if continues(plan, plan.rank - 1, dim):
            plan.sizes[plan.rank - 1] *= plan.sizes[dim]
        else:
            copy_dim(plan, plan.rank, dim)
            plan.rank += 1
    if journal.listeners is not None and plan.rank > 0:
        note_loop(plan)
    while plan.rank < 2:  # a block has two dimensions
        plan.sizes[plan.rank] = 1
        for operand in range(plan.operands):
            plan.strides[operand][plan.rank] = 0
        plan.rank += 1


cdef bint pair_for_tiling(Plan* plan) noexcept:
    """If an operand is transposed, make its densest dimension the rows of a block, and say so.

    Walking such a block in small tiles uses each cache line of that operand in full.
    """
    cdef int operand, dim, densest
    cdef int64_t* strides
    for operand in range(1, plan.operands):
        strides, densest = plan.strides[operand], 0
        for dim in range(1, plan.rank):
            if 0 < strides[dim] < strides[densest]:
                densest = dim
        if densest != 0:
            swap_dims(plan, 1, densest)
            return True
    return False


cdef void walk(Plan* plan, int64_t start, int64_t stop, BlockLoop loop, void* job) noexcept nogil:
    """Run `loop` over the items numbered from `start` up to `stop`, in blocks of whole rows."""
    cdef Grid grids[MAX_OPERANDS]
    cdef int64_t index[MAX_RANK]
    cdef int64_t rest = start, rows, columns
    cdef int dim, operand
    for dim in range(plan.rank):
        index[dim] = 0
        if rest != 0:
            index[dim], rest = rest % plan.sizes[dim], rest // plan.sizes[dim]
    while start < stop:
        rows, columns = 1, min(plan.sizes[0] - index[0], stop - start)
        if columns == plan.sizes[0] and plan.sizes[1] > 1:
            rows = min(plan.sizes[1] - index[1], (stop - start) // columns)
        for operand in range(plan.operands):
            grids[operand].data = plan.data[operand]
            grids[operand].across = plan.strides[operand][0]
            grids[operand].down = plan.strides[operand][1]
            for dim in range(plan.rank):
                grids[operand].data += index[dim] * plan.strides[operand][dim]
        loop(job, grids, rows, columns)
        start += rows * columns
        # Move on as an odometer does. A block that stops short of a row's end is the last one.
        index[0] = 0
        index[1] += rows
        for dim in range(1, plan.rank - 1):
            if index[dim] < plan.sizes[dim]:
                break
            index[dim] = 0
            index[dim + 1] += 1


cdef struct Run:
    Plan* plan
    BlockLoop loop
    void* job

cdef enum:
    CHUNK = 64  # threads take items in multiples of this, so that they share no cache line


cdef void walk_share(void* job, Share* share) noexcept nogil:
    cdef Run* run = <Run*>job
    walk(run.plan, share.start * CHUNK, min(share.stop * CHUNK, run.plan.count), run.loop, run.job)


cdef int run_plan(Plan* plan, BlockLoop loop, void* job, double cycles_each) except -1:
    """Run `loop` over a simplified plan, on several threads if it is worth it."""
    cdef Run run = Run(plan, loop, job)
    cdef int64_t chunks = (plan.count + CHUNK - 1) // CHUNK
    return parallel_for(walk_share, &run, chunks, plan.count * cycles_each, 0)
