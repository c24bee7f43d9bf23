"""The cpu's `copy` and `map`.

A map's inner loop knows one dtype and contiguous memory, nothing else. Any operand that is
strided, broadcast, a Python number or of another dtype is *staged*: a cast loop copies a tile of it
into a buffer that stays in the L1 cache. So one short loop per operation serves every layout.
"""

cimport cython
from libc.stdint cimport uint64_t

from tinytensor._cext cimport dtypes, journal
from tinytensor._cext.casts cimport Cast, find_cast
from tinytensor._cext.dtypes cimport from_code
from tinytensor._cext.layout cimport allocate_like
from tinytensor._cext.parallel cimport GRAIN
from tinytensor._cext.planner cimport (
    Grid, MAX_OPERANDS, Plan, add_memory, add_tensor, pair_for_tiling, run_plan, simplify,
    start_plan,
)
from tinytensor._cext.tensor cimport address_of, is_row_major

from tinytensor._cext.dtypes import BY_NAME


cdef enum:
    STAGE_BYTES = 4096  # for each operand; all of them together fit in L1
    TILE = 32  # rows and columns of a transposed tile: two cache lines of float32 each way
    SHORT_ROW = 32  # below this, one call of the loop per row would cost more than staging


@cython.final
cdef class Map:
    cdef MapLoop loop
    cdef int inputs
    cdef DType dtype
    cdef DType result
    cdef double cycles  # for each item, roughly
    cdef bint can_fail


cdef DType uint64 = BY_NAME["uint64"]
cdef dict maps = {}  # name -> a Map or None for each dtype code

# Dtypes with no loop of their own borrow a wider one.
cdef dict WIDER = {
    dtypes.INT8: dtypes.INT32, dtypes.INT16: dtypes.INT32, dtypes.UINT8: dtypes.INT32,
    dtypes.INT32: dtypes.INT64, dtypes.FLOAT16: dtypes.FLOAT32, dtypes.BFLOAT16: dtypes.FLOAT32,
    dtypes.FLOAT32: dtypes.FLOAT64, dtypes.COMPLEX64: dtypes.COMPLEX128, dtypes.BOOL: dtypes.INT32,
}


cdef int register_map(
    str name, Code dtype, MapLoop loop, int inputs, Code result, double cycles, bint can_fail=False
) except -1:
    cdef Map entry = Map.__new__(Map)
    entry.loop, entry.inputs, entry.cycles, entry.can_fail = loop, inputs, cycles, can_fail
    entry.dtype, entry.result = from_code(dtype), from_code(result)
    maps.setdefault(name, [None] * <int>dtypes.DTYPE_COUNT)[<int>dtype] = entry
    return 0


def map_names():
    return sorted(maps)


cdef Map find_map(str name, DType dtype):
    cdef list loops = <list>maps[name]
    cdef int code = dtype.code
    while code >= dtypes.DTYPE_COUNT or loops[code] is None:
        if code not in WIDER:
            raise NotImplementedError(f"{name}: is not defined for {dtype._name} tensors")
        code = WIDER[code]
    return <Map>loops[code]


cdef union Number:
    int64_t integer
    uint64_t natural
    double parts[2]


cdef DType add_operand(Plan* plan, object operand, Number* number):
    """Add a tensor, or a Python number held in `number`, and return its dtype."""
    if isinstance(operand, TensorBase):
        add_tensor(plan, <TensorBase>operand)
        return (<TensorBase>operand).dtype
    add_memory(plan, <char*>number, 0, NULL)
    return hold_number(operand, number)


cdef DType hold_number(object operand, Number* number):
    if isinstance(operand, float):
        number.parts[0] = operand
        return from_code(dtypes.FLOAT64)
    if isinstance(operand, complex):
        number.parts[0], number.parts[1] = operand.real, operand.imag
        return from_code(dtypes.COMPLEX128)
    if -(1 << 63) <= operand < (1 << 63):
        number.integer = operand
        return from_code(dtypes.INT64)
    number.natural = operand  # raises OverflowError past 64 bits
    return uint64


cdef inline Grid moved(Grid grid, int64_t row, int64_t column) noexcept nogil:
    grid.data += row * grid.down + column * grid.across
    return grid


cdef struct CopyJob:
    Cast cast
    bint tiled


cdef void copy_block(void* context, Grid* grids, int64_t rows, int64_t columns) noexcept nogil:
    cdef CopyJob* job = <CopyJob*>context
    cdef int64_t top, left
    if not job.tiled:
        job.cast(grids[0], grids[1], rows, columns)
        return
    for top from 0 <= top < rows by TILE:
        for left from 0 <= left < columns by TILE:
            job.cast(
                moved(grids[0], top, left), moved(grids[1], top, left),
                min(<int64_t>TILE, rows - top), min(<int64_t>TILE, columns - left),
            )


def copy(TensorBase out not None, source):
    cdef Plan plan
    cdef Number number, converted
    cdef CopyJob job
    start_plan(&plan, out.rank, out.sizes)
    add_tensor(&plan, out)
    cdef DType given = add_operand(&plan, source, &number)
    if not isinstance(source, TensorBase):  # convert it once, and fill with the plainest loop
        find_cast(out.dtype.code, given.code)(
            Grid(<char*>&converted, 0, 0), Grid(<char*>&number, 0, 0), 1, 1
        )
        plan.data[1], given = <char*>&converted, out.dtype
    job.cast = find_cast(out.dtype.code, given.code)
    journal.note_kernel("copy from", given._name, out.dtype, job.cast)
    simplify(&plan)
    job.tiled = pair_for_tiling(&plan)
    run_plan(&plan, copy_block, &job, 0.06 * out.dtype.itemsize)


cdef struct MapJob:
    MapLoop loop
    int operands
    Cast casts[MAX_OPERANDS]  # into the loop's dtype; for operand 0, the result, out of it
    bint converts[MAX_OPERANDS]
    int itemsizes[MAX_OPERANDS]  # as the loop sees them
    int64_t capacity  # items in a stage
    bint tiled
    bint failed


cdef void map_block(void* context, Grid* grids, int64_t rows, int64_t columns) noexcept nogil:
    cdef MapJob* job = <MapJob*>context
    cdef char stages[MAX_OPERANDS * STAGE_BYTES + 64]
    cdef char* aligned = stages + (-<size_t>stages & 63)
    cdef Grid tiles[MAX_OPERANDS]  # each operand's part of the current tile
    cdef Grid seen[MAX_OPERANDS]  # the same, as the loop sees it
    cdef char* staged_from[MAX_OPERANDS]
    cdef char* data[MAX_OPERANDS]
    cdef int64_t full_width = min(columns, <int64_t>TILE if job.tiled else job.capacity)
    cdef int64_t full_height = job.capacity // full_width if rows > 1 else 1
    cdef int64_t top = 0, left, width, height, row
    cdef bint by_rows = full_width >= SHORT_ROW or rows == 1, stores = False, whole
    cdef int k

    for k in range(job.operands):
        staged_from[k] = NULL
    while top < rows:
        height, left = min(full_height, rows - top), 0
        while left < columns:
            width = min(full_width, columns - left)
            for k in range(job.operands):
                tiles[k] = seen[k] = moved(grids[k], top, left)
                if not job.converts[k] and (tiles[k].across == job.itemsizes[k] or width == 1):
                    if by_rows or tiles[k].down == width * job.itemsizes[k]:
                        stores &= k != 0
                        continue
                seen[k].data, seen[k].across = aligned + k * STAGE_BYTES, job.itemsizes[k]
                seen[k].down = full_width * job.itemsizes[k]
                if k == 0:
                    stores = True
                elif tiles[k].data != staged_from[k]:
                    job.casts[k](seen[k], tiles[k], height, width)
                    # A broadcast operand comes round again. Only a whole tile can be reused.
                    whole = width == full_width and height == full_height
                    staged_from[k] = tiles[k].data if whole else NULL
            for row in range(height if by_rows else 1):
                for k in range(job.operands):
                    data[k] = seen[k].data + row * seen[k].down
                if job.loop(data, width if by_rows else width * height):
                    job.failed = True
            if stores:
                job.casts[0](tiles[0], seen[0], height, width)
            left += width
        top += height


cdef bint map_directly(Map entry, TensorBase out, tuple operands) except -1:
    """Skip the planner if the work is small and already lies as the loop wants it. Says if so."""
    cdef char stages[MAX_OPERANDS * STAGE_BYTES]
    cdef char* data[MAX_OPERANDS]
    cdef int itemsize = entry.dtype.itemsize, k = 0
    cdef Number number
    if entry.can_fail or out.count == 0 or out.count * entry.cycles >= GRAIN:
        return False
    if out.dtype is not entry.result or not is_row_major(out):
        return False
    data[0] = address_of(out)
    for operand in operands:
        k += 1
        if isinstance(operand, TensorBase):
            if not lies_flat(<TensorBase>operand, entry, out.count):
                return False
            data[k] = address_of(<TensorBase>operand)
        elif out.count * itemsize <= STAGE_BYTES:
            data[k] = stages + (k - 1) * STAGE_BYTES + (-<size_t>stages & 63)
            cast = find_cast(entry.dtype.code, hold_number(operand, &number).code)
            cast(Grid(data[k], itemsize, 0), Grid(<char*>&number, 0, 0), 1, out.count)
        else:
            return False
    entry.loop(data, out.count)
    return True


cdef inline bint lies_flat(TensorBase tensor, Map entry, int64_t count) noexcept:
    return tensor.dtype is entry.dtype and tensor.count == count and is_row_major(tensor)


cpdef map(str name, TensorBase out, tuple operands, DType dtype):
    if out is None or operands is None or dtype is None:
        raise TypeError(f"{name}: needs a tensor to write to, operands and a dtype")
    cdef Map entry = find_map(name, dtype)
    if len(operands) != entry.inputs:
        raise TypeError(f"{name}: takes {entry.inputs} operands, got {len(operands)}")
    journal.note_kernel("map", name, entry.dtype, entry.loop)
    if entry.dtype is not dtype or not map_directly(entry, out, operands):
        map_by_plan(name, entry, out, operands, dtype)
    elif journal.listeners is not None:
        journal.note(("loop", (out.count,), None))


cdef map_by_plan(str name, Map entry, TensorBase out, tuple operands, DType dtype):
    cdef TensorBase result = allocate_like(out) if entry.can_fail else out  # so as to lose nothing
    cdef bint is_half = dtype.code == dtypes.FLOAT16 or dtype.code == dtypes.BFLOAT16
    cdef bint borrows = entry.dtype is not dtype and not is_half
    cdef Number numbers[MAX_OPERANDS]
    cdef Number narrowed[MAX_OPERANDS]
    cdef Plan plan
    cdef MapJob job
    cdef DType given
    cdef int k

    start_plan(&plan, out.rank, out.sizes)
    add_tensor(&plan, result)
    job.loop, job.operands, job.failed = entry.loop, entry.inputs + 1, False
    job.casts[0] = find_cast(out.dtype.code, entry.result.code)
    job.converts[0], job.itemsizes[0] = out.dtype is not entry.result, entry.result.itemsize
    for k in range(1, job.operands):
        operand = operands[k - 1]
        given = add_operand(&plan, operand, &numbers[k])
        if borrows and (not isinstance(operand, TensorBase) or (<TensorBase>operand).rank == 0):
            # A scalar may be wider than `dtype`. Which loop runs must not change its value.
            find_cast(dtype.code, given.code)(
                Grid(<char*>&narrowed[k], 0, 0), Grid(plan.data[k], 0, 0), 1, 1
            )
            plan.data[k], given = <char*>&narrowed[k], dtype
        job.casts[k] = find_cast(entry.dtype.code, given.code)
        job.converts[k], job.itemsizes[k] = given is not entry.dtype, entry.dtype.itemsize
    job.capacity = STAGE_BYTES // max(entry.dtype.itemsize, entry.result.itemsize)
    simplify(&plan)
    job.tiled = pair_for_tiling(&plan)
    run_plan(&plan, map_block, &job, entry.cycles)

    if job.failed:
        raise RuntimeError(f"{name}: ZeroDivisionError: an integer was divided by zero")
    if result is not out:
        copy(out, result)


cdef object read(const char* address, DType dtype):
    cdef Number number
    cdef Code wide = dtypes.COMPLEX128 if dtype.category >= dtypes.FLOATING else dtypes.INT64
    find_cast(wide, dtype.code)(Grid(<char*>&number, 0, 0), Grid(<char*>address, 0, 0), 1, 1)
    if dtype.category == dtypes.FLOATING:
        return number.parts[0]
    if dtype.category == dtypes.COMPLEX:
        return complex(number.parts[0], number.parts[1])
    if dtype is uint64:
        return number.natural
    return number.integer != 0 if dtype.category == dtypes.BOOLEAN else <object>number.integer


cdef object read_nested(TensorBase tensor, const char* address, int dim):
    if dim == tensor.rank:
        return read(address, tensor.dtype)
    cdef int64_t step = tensor.strides[dim] * tensor.dtype.itemsize, place
    return [
        read_nested(tensor, address + place * step, dim + 1) for place in range(tensor.sizes[dim])
    ]


def first_item(TensorBase tensor not None):
    """The first element of a cpu tensor that is not empty, as a Python number."""
    return read(address_of(tensor), tensor.dtype)


def to_list(TensorBase tensor not None):
    """The elements of a cpu tensor as nested lists of Python numbers."""
    return read_nested(tensor, address_of(tensor), 0)
