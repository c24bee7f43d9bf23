"""The cpu's `reduce`: any set of dimensions, by way of two simple loops.

The input's dimensions part into two plans, the *kept* and the *folded*. For a tile of outputs along
the innermost kept dimension, the totals wait in L1 while all that belongs to them is folded in.
Whichever plan has the input's densest dimension decides the loop:

    across: x.sum(1)   [a b c d] -> total 0        down: x.sum(0)   [a b c d]
                       [e f g h] -> total 1                         [e f g h]
                                                             total   0 1 2 3

Totals are float64, int64 or complex128, so a long sum keeps its digits along every axis. An input
that is strided, or of a dtype with no loop of its own, is staged as in `elementwise.pyx`.
"""

cimport cython
from libc.math cimport sqrt
from libc.string cimport memcpy

from tinytensor._cext cimport dtypes, journal
from tinytensor._cext.allocator cimport acquire, release
from tinytensor._cext.casts cimport Cast, find_cast
from tinytensor._cext.dtypes cimport DType, from_code, promote_types
from tinytensor._cext.layout cimport allocate_like
from tinytensor._cext.parallel cimport Share, count_shares, parallel_for, round_up, run_shares
from tinytensor._cext.planner cimport Grid, Plan, add_tensor, simplify, start_plan, walk
from tinytensor._cext.tensor cimport MAX_RANK, TensorBase, host, new_tensor


cdef enum:
    TILE = 1024  # outputs at a time; their totals and centres take half of L1
    STAGE_DOUBLES = 1024
    STAGE_BYTES = 8 * STAGE_DOUBLES
    SMALL_TILE = 64  # a tile with fewer items than this costs more to set up than to fold
    DEEP = 64  # a thread that folds this many items into each total may as well have its own


cdef struct Loops:
    Code item
    Code total
    int item_size
    int total_size
    double start[2]  # the bytes of a total that has seen no item
    Fold across
    Fold down
    double cycles  # for each item, roughly


@cython.final
cdef class Entry:
    cdef Loops loops


cdef dict folds = {}  # name -> an Entry or None for each dtype code

# Dtypes with no loop of their own borrow a wider one.
cdef dict WIDER = {
    dtypes.BOOL: dtypes.INT64, dtypes.UINT8: dtypes.INT64, dtypes.INT8: dtypes.INT64,
    dtypes.INT16: dtypes.INT64, dtypes.INT32: dtypes.INT64, dtypes.FLOAT16: dtypes.FLOAT32,
    dtypes.BFLOAT16: dtypes.FLOAT32, dtypes.FLOAT32: dtypes.FLOAT64,
    dtypes.COMPLEX64: dtypes.COMPLEX128,
}


cdef int register_fold(
    str name, Code item, Code total, object start, Fold across, Fold down, double cycles
) except -1:
    cdef Entry entry = Entry.__new__(Entry)
    cdef Loops* loops = &entry.loops
    cdef double real = start
    cdef int64_t whole = 0 if isinstance(start, float) else start
    cdef Grid into = Grid(<char*>loops.start, 0, 0)
    if isinstance(start, float):
        find_cast(total, dtypes.FLOAT64)(into, Grid(<char*>&real, 0, 0), 1, 1)
    else:
        find_cast(total, dtypes.INT64)(into, Grid(<char*>&whole, 0, 0), 1, 1)
    loops.item, loops.item_size = item, from_code(item).itemsize
    loops.total, loops.total_size = total, from_code(total).itemsize
    loops.across, loops.down, loops.cycles = across, down, cycles
    folds.setdefault(name, [None] * <int>dtypes.DTYPE_COUNT)[<int>item] = entry
    return 0


cdef Loops* find_loops(str name, Code dtype) except NULL:
    cdef list entries = folds[name]
    cdef int code = dtype
    while code >= dtypes.DTYPE_COUNT or entries[code] is None:
        if code not in WIDER:
            raise NotImplementedError(f"{name}: is not defined for {from_code(dtype)} tensors")
        code = WIDER[code]
    cdef Loops* loops = &(<Entry>entries[code]).loops
    journal.note_kernel("fold", name, from_code(loops.total), loops.across)
    return loops


cdef struct Job:
    Plan kept  # input, out, and the centres if there are any
    Plan folded  # input
    Loops* loops
    Code source
    Code result
    bint across
    double divisor
    bint root
    # If threads share the folding, each leaves a row of totals here, and `merge` joins the rows.
    char* partials
    int64_t partials_down
    int shares
    Fold merge


# One thread's place in a job.
cdef struct Worker:
    Job* job
    int64_t start  # its part of the folded plan
    int64_t stop
    char* partials  # where the totals of the next tile go, or come from
    bint merging
    Grid input  # the first item of each output in the tile
    int64_t width
    char* totals
    double* centres


cdef void fold_staged(Worker* worker, Grid block, int64_t rows, int64_t columns) noexcept nogil:
    cdef Job* job = worker.job
    cdef Loops* loops = job.loops
    cdef double stage[STAGE_DOUBLES]
    cdef Cast cast = find_cast(loops.item, job.source)
    cdef Fold fold = loops.across if job.across else loops.down
    cdef int64_t full_width = min(columns, STAGE_BYTES // loops.item_size)
    cdef int64_t full_height = STAGE_BYTES // loops.item_size // full_width
    cdef Grid staged = Grid(<char*>stage, loops.item_size, full_width * loops.item_size)
    cdef Grid piece = block
    cdef int64_t top, left, height, width, first
    for top from 0 <= top < rows by full_height:
        for left from 0 <= left < columns by full_width:
            height, width = min(full_height, rows - top), min(full_width, columns - left)
            piece.data = block.data + top * block.down + left * block.across
            cast(staged, piece, height, width)
            first = top if job.across else left
            fold(
                worker.totals + first * loops.total_size, worker.centres + first, staged.data,
                staged.down, height, width,
            )


cdef void fold_block(void* context, Grid* grids, int64_t runs, int64_t length) noexcept nogil:
    """Fold `runs` runs of `length` items into each total of the tile."""
    cdef Worker* worker = <Worker*>context
    cdef Job* job = worker.job
    cdef Fold fold = job.loops.across
    cdef Grid block = Grid(NULL, grids[0].across, worker.input.across)
    cdef int64_t rows = worker.width, columns = length, run
    if not job.across:
        fold, block = job.loops.down, Grid(NULL, worker.input.across, grids[0].across)
        rows, columns = columns, rows
    for run in range(runs):
        block.data = worker.input.data + (grids[0].data - job.folded.data[0]) + run * grids[0].down
        if job.source == job.loops.item and (block.across == job.loops.item_size or columns == 1):
            fold(worker.totals, worker.centres, block.data, block.down, rows, columns)
        else:
            fold_staged(worker, block, rows, columns)


cdef void finish(Job* job, Grid out, char* totals, int64_t width) noexcept nogil:
    cdef double* parts = <double*>totals
    cdef int64_t place
    if job.divisor != 1:
        for place in range(width * job.loops.total_size // <int>sizeof(double)):
            parts[place] /= job.divisor
    if job.root:
        for place in range(width):
            parts[place] = sqrt(parts[place])
    find_cast(job.result, job.loops.total)(out, Grid(totals, job.loops.total_size, 0), 1, width)


cdef inline Grid moved(Grid grid, int64_t row, int64_t column) noexcept nogil:
    return Grid(grid.data + row * grid.down + column * grid.across, grid.across, 0)


cdef void reduce_block(void* context, Grid* grids, int64_t rows, int64_t columns) noexcept nogil:
    """Work out a block of outputs, tile by tile."""
    cdef Worker* worker = <Worker*>context
    cdef Job* job = worker.job
    cdef int size = job.loops.total_size
    cdef Cast fill = find_cast(job.loops.total, job.loops.total)
    cdef Grid centres
    cdef int64_t row, left, width
    for row in range(rows):
        for left from 0 <= left < columns by TILE:
            width = worker.width = min(<int64_t>TILE, columns - left)
            fill(Grid(worker.totals, size, 0), Grid(<char*>job.loops.start, 0, 0), 1, width)
            if worker.merging:
                job.merge(
                    worker.totals, NULL, worker.partials, job.partials_down, job.shares, width
                )
            elif worker.start < worker.stop:
                if job.kept.operands == 3:
                    centres = moved(grids[2], row, left)
                    fill(Grid(<char*>worker.centres, sizeof(double), 0), centres, 1, width)
                worker.input = moved(grids[0], row, left)
                walk(&job.folded, worker.start, worker.stop, fold_block, worker)
            if worker.partials == NULL or worker.merging:
                finish(job, moved(grids[1], row, left), worker.totals, width)
            else:
                memcpy(worker.partials, worker.totals, width * size)
            if worker.partials != NULL:
                worker.partials += width * size


cdef void work(Worker* worker, int64_t first_output, int64_t last_output) noexcept nogil:
    cdef char memory[TILE * (8 + 16) + 64]  # a float64 centre and at most a complex128 total
    worker.centres = <double*>(memory + (-<size_t>memory & 63))
    worker.totals = <char*>(worker.centres + TILE)
    walk(&worker.job.kept, first_output, last_output, reduce_block, worker)


cdef void share_outputs(void* context, Share* share) noexcept nogil:
    """Some of the outputs, from start to finish or else from the partial totals."""
    cdef Job* job = <Job*>context
    cdef Worker worker
    worker.job, worker.start, worker.stop = job, 0, job.folded.count
    worker.merging, worker.partials = job.partials != NULL, job.partials
    if worker.merging:
        worker.partials += share.start * job.loops.total_size
    work(&worker, share.start, share.stop)


cdef void share_folding(void* context, Share* share) noexcept nogil:
    """Some of the items of every output."""
    cdef Job* job = <Job*>context
    cdef Worker worker
    worker.job, worker.start, worker.stop, worker.merging = job, share.start, share.stop, False
    worker.partials = job.partials + share.index * job.partials_down
    work(&worker, 0, job.kept.count)


cdef void transpose_blocks(Plan* plan) noexcept:
    cdef int operand
    cdef int64_t* strides
    plan.sizes[0], plan.sizes[1] = plan.sizes[1], plan.sizes[0]
    for operand in range(plan.operands):
        strides = plan.strides[operand]
        strides[0], strides[1] = strides[1], strides[0]


cdef int plan_job(Job* job, TensorBase out, TensorBase input, TensorBase centres) except -1:
    cdef int64_t sizes[MAX_RANK]
    cdef int dim
    for dim in range(input.rank):
        sizes[dim] = input.sizes[dim] if out.sizes[dim] == 1 else 1
    start_plan(&job.folded, input.rank, sizes)
    add_tensor(&job.folded, input)
    simplify(&job.folded)
    start_plan(&job.kept, out.rank, out.sizes)
    add_tensor(&job.kept, input)
    add_tensor(&job.kept, out)
    if centres is not None:
        add_tensor(&job.kept, centres)
    simplify(&job.kept)
    cdef int64_t folded_step = job.folded.strides[0][0], kept_step = job.kept.strides[0][0]
    job.across = out.count == 1 or (
        job.folded.count > 1 and (kept_step == 0 or 0 < folded_step <= kept_step)
    )
    cdef int64_t width = job.kept.sizes[0]
    if width * job.folded.count < SMALL_TILE and job.kept.sizes[1] >= SMALL_TILE:
        transpose_blocks(&job.kept)  # long tiles, even though they must be staged
        job.across = False
    job.source, job.result, job.partials = input.dtype.code, out.dtype.code, NULL
    return 0


cdef int run_job(Job* job, str merge) except -1:
    cdef int64_t outputs = job.kept.count, depth = job.folded.count
    cdef bint staged = job.source != job.loops.item
    cdef double cycles = outputs * (depth * (job.loops.cycles + 0.5 * staged) + 2)
    job.shares = count_shares(max(outputs, depth), cycles)
    # Threads do best with long stretches of memory each. So they share the folding if the outputs
    # are too few to divide evenly, or lie side by side in every row.
    cdef int64_t plenty = job.shares * (8 if job.across else TILE)
    cdef bint divides = outputs >= plenty or (job.across and outputs % job.shares == 0)
    if job.shares == 1 or divides or depth < DEEP * job.shares:
        return parallel_for(share_outputs, job, outputs, cycles, 0)
    job.merge = find_loops(merge, job.loops.total).down
    job.partials_down = round_up(outputs * job.loops.total_size, 64)
    job.partials = acquire(job.shares * job.partials_down)
    try:
        run_shares(share_folding, job, depth, job.shares)
        return parallel_for(share_outputs, job, outputs, 0.5 * outputs * job.shares, 0)
    finally:
        release(job.partials, job.shares * job.partials_down)


cdef int reduce_to(str name, TensorBase out, TensorBase input, double divisor) except -1:
    cdef Job job
    cdef DType dtype = out.dtype
    job.loops, job.divisor, job.root = find_loops(name, dtype.code), divisor, False
    if input.dtype is not dtype and promote_types(input.dtype, dtype) is dtype:
        if input.dtype.code == dtypes.FLOAT32 and dtype.code == dtypes.FLOAT64 and name == "sum":
            job.loops = find_loops(name, dtypes.FLOAT32)  # whose totals are float64 as it is
    elif input.dtype is not dtype and job.loops.item != dtype.code:
        narrowed = allocate_like(input, dtype)  # staging alone would skip this rounding
        host.copy(narrowed, input)
        input = narrowed
    plan_job(&job, out, input, None)
    return run_job(&job, "sum" if name == "nansum" else name)


def reduce(str name, TensorBase out not None, TensorBase input not None):
    reduce_to(name, out, input, 1)


def mean(TensorBase out not None, TensorBase input not None):
    """A floating-point or complex "sum", divided before it is rounded to the dtype of `out`."""
    if out.count:
        reduce_to("sum", out, input, input.count // out.count)


def spread(
    TensorBase out not None, TensorBase input not None, TensorBase centres, double divisor,
    bint root,
):
    """The sum of (input - centres)^2 over `divisor`, or the root of that. The input is real.

    `centres` is float64 and has the shape of `out`. None stands for zeros.
    """
    cdef Job job
    if centres is None:
        centres = new_tensor(host, from_code(dtypes.FLOAT64), 0, NULL, NULL)
        (<double*>centres.memory.address)[0] = 0
    job.loops, job.divisor, job.root = find_loops("squares", input.dtype.code), divisor, root
    plan_job(&job, out, input, centres)
    run_job(&job, "sum")
