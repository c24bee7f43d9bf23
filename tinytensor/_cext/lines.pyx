"""Runs a loop over every line of a tensor along one dimension: arg-reductions, scans and sorts.

A loop knows one dtype and contiguous lines. Other lines are staged, several neighbours at a time,
so that a walk down the columns of a matrix still uses each cache line in full.
"""

cimport cython

from tinytensor._cext cimport dtypes, journal
from tinytensor._cext.casts cimport find_cast
from tinytensor._cext.dtypes cimport from_code
from tinytensor._cext.parallel cimport Share, parallel_for, round_up
from tinytensor._cext.planner cimport Plan, add_tensor, simplify, start_plan, walk
from tinytensor._cext.tensor cimport MAX_RANK, TensorBase


cdef enum:
    INPUT, VALUES, INDICES, OPERANDS

cdef enum:
    STAGE_ITEMS = 2048  # short lines are staged this many items at a time, which fit in L1
    NEIGHBOURS = 16  # long ones in groups of this many: a cache line of float32
    LONGEST_GROUP = 1 << 20  # but never so many items that the stage rivals the tensor


@cython.final
cdef class Entry:
    cdef Code dtype
    cdef LineLoop loop
    cdef double cycles
    cdef int scratch


cdef dict entries = {}  # name -> an Entry or None for each dtype code


cdef int register_lines(
    str name, Code dtype, LineLoop loop, double cycles, int scratch=0
) except -1:
    cdef Entry entry = Entry.__new__(Entry)
    entry.dtype, entry.loop, entry.cycles, entry.scratch = dtype, loop, cycles, scratch
    entries.setdefault(name, [None] * <int>dtypes.DTYPE_COUNT)[<int>dtype] = entry
    return 0


cdef Entry find_entry(str name, Code dtype):
    """The loop of the narrowest dtype that holds `dtype`. The codes rise with width."""
    cdef list loops = entries[name]
    cdef int code
    for code in range(<int>dtype, <int>dtypes.DTYPE_COUNT):
        if loops[code] is not None:
            return <Entry>loops[code]
    raise NotImplementedError(f"{name}: is not defined for {from_code(dtype)} tensors")


cdef struct Operand:
    int place  # in the plan, or -1 if the operand is absent
    Code stored
    Code seen  # the dtype that the loop wants
    int64_t itemsize  # of that dtype
    int64_t length
    int64_t step  # bytes between the items of a stored line
    int64_t stage  # where in a thread's memory its stage lies, or -1 if it needs none


cdef struct Job:
    Plan plan  # over the first item of each line
    Operand operands[<int>OPERANDS]
    LineLoop loop
    int64_t group  # lines at a time
    int64_t rank


cdef struct Worker:
    Job* job
    char* memory  # the loop's scratch, then the stages


cdef inline Grid turned(Grid grid) noexcept nogil:
    return Grid(grid.data, grid.down, grid.across)


cdef void run_group(Worker* worker, Grid* stored, int64_t count) noexcept nogil:
    cdef Grid seen[<int>OPERANDS]
    cdef Operand* operands = worker.job.operands
    cdef Operand* operand
    cdef int k
    for k in range(<int>OPERANDS):
        operand, seen[k] = &operands[k], stored[k]
        if operand.stage >= 0:
            seen[k].data, seen[k].across = worker.memory + operand.stage, operand.itemsize
            seen[k].down = operand.length * operand.itemsize
    operand = &operands[<int>INPUT]
    if operand.stage >= 0:
        find_cast(operand.seen, operand.stored)(seen[0], stored[0], count, operand.length)
    cdef Lines lines
    lines.input, lines.values, lines.indices = seen[0], seen[1], seen[2]
    lines.count, lines.length, lines.rank = count, operand.length, worker.job.rank
    lines.wanted, lines.scratch = max(operands[1].length, operands[2].length), worker.memory
    worker.job.loop(&lines)
    for k in range(<int>VALUES, <int>OPERANDS):
        operand = &operands[k]
        if operand.stage >= 0 and count > 1 and stored[k].down < stored[k].across:
            # A cast goes along rows, so turn the block until it writes to neighbours.
            find_cast(operand.stored, operand.seen)(
                turned(stored[k]), turned(seen[k]), operand.length, count
            )
        elif operand.stage >= 0:
            find_cast(operand.stored, operand.seen)(stored[k], seen[k], count, operand.length)


cdef void run_block(void* context, Grid* grids, int64_t rows, int64_t columns) noexcept nogil:
    cdef Worker* worker = <Worker*>context
    cdef Job* job = worker.job
    cdef Grid stored[<int>OPERANDS]
    cdef Grid starts
    cdef int64_t row, left
    cdef int k
    for row in range(rows):
        for left from 0 <= left < columns by job.group:
            for k in range(<int>OPERANDS):
                stored[k] = Grid(NULL, 0, 0)
                if job.operands[k].place >= 0:
                    starts = grids[job.operands[k].place]
                    stored[k].data = starts.data + row * starts.down + left * starts.across
                    stored[k].across, stored[k].down = job.operands[k].step, starts.across
            run_group(worker, stored, min(job.group, columns - left))


cdef void run_share(void* context, Share* share) noexcept nogil:
    cdef Worker worker = Worker(<Job*>context, share.scratch)
    walk(&worker.job.plan, share.start, share.stop, run_block, &worker)


cdef int add_operand(
    Job* job, int k, TensorBase tensor, int dim, Code seen, int64_t* used
) except -1:
    cdef Operand* operand = &job.operands[k]
    operand.place, operand.stage, operand.length = -1, -1, 0
    if tensor is None:
        return 0
    operand.place, operand.stored, operand.seen = job.plan.operands, tensor.dtype.code, seen
    operand.itemsize = from_code(seen).itemsize
    operand.length = tensor.sizes[dim] if tensor.rank else 1
    operand.step = tensor.strides[dim] * tensor.dtype.itemsize if tensor.rank else 0
    add_tensor(&job.plan, tensor)
    if operand.stored != seen or (operand.step != operand.itemsize and operand.length > 1):
        operand.stage = used[0]
        used[0] += round_up(job.group * operand.length * operand.itemsize, 64)
    return 0


def run(
    str name, TensorBase values, TensorBase indices, TensorBase input not None, int dim,
    int64_t rank=0,
):
    """Run the loop `name`. The results have the input's shape, except perhaps along `dim`."""
    cdef Entry entry = find_entry(name, input.dtype.code)
    cdef int64_t sizes[MAX_RANK]
    cdef int64_t length = input.sizes[dim] if input.rank else 1
    cdef int other
    cdef Job job
    if input.count == 0 or (indices if values is None else values).count == 0:
        return
    if length >= <int64_t>1 << 56:  # as after `expand`; the sums of bytes below would overflow
        raise RuntimeError(f"out of memory: cannot allocate a line of {length} elements")
    for other in range(input.rank):
        sizes[other] = 1 if other == dim else input.sizes[other]
    start_plan(&job.plan, input.rank, sizes)
    job.loop, job.rank = entry.loop, rank
    journal.note_kernel("lines", name, from_code(entry.dtype), entry.loop)
    job.group = max(STAGE_ITEMS // length, min(<int64_t>NEIGHBOURS, LONGEST_GROUP // length))
    job.group = max(1, min(job.group, job.plan.count))
    cdef int64_t used = round_up(length, 64) * entry.scratch
    add_operand(&job, INPUT, input, dim, entry.dtype, &used)
    add_operand(&job, VALUES, values, dim, entry.dtype, &used)
    add_operand(&job, INDICES, indices, dim, dtypes.INT64, &used)
    simplify(&job.plan)
    cdef double each = entry.cycles + (job.operands[0].stage >= 0)
    parallel_for(run_share, &job, job.plan.count, job.plan.count * (length * each + 10), used)
