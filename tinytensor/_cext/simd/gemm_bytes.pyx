"""Unsigned bytes times signed bytes, summed exactly in int32: see operators/quantized/products.py.

A lane holds one column's sum and takes four steps of depth, a *quad*, at once. As in gemm.pyx, the
tile finds its left operand through tables of offsets, so a convolution needs no im2col buffer.
A processor that cannot multiply quads takes each as two pairs of 16-bit numbers: its even bytes,
and then its odd ones. Its multiply for pairs of bytes would be faster, but saturates.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from tinytensor._cext.allocator cimport acquire, release
from tinytensor._cext.parallel cimport Share, divide_up, parallel_for
from tinytensor._cext.simd.bytes cimport (
    HAS_DOT_QUADS, Grid, add_pairs, dot_quads, encode, even_signed, load_bytes, odd_signed,
    read_grid, splat_quad, store_bytes_upto,
)
from tinytensor._cext.simd.vector cimport (
    LANES, bits, data, from_bits, ivec, load, load_upto, real, splat, splat_int,
    store_upto, to_real, vec,
)
from tinytensor._cext.tensor cimport MAX_RANK, TensorBase, address_of, is_row_major


cdef extern from *:
    """
    #define TILE_VECTORS (LANES == 16 ? 4 : 2)
    """
    enum: TILE_VECTORS

cdef enum:
    TILE_ROWS = 6
    PANEL = 16  # columns: one quad of a panel is one cache line
    BLOCK_ROWS = 192  # rows that pass a strip of weights while it is in L2


cdef struct Job:
    const uint8_t* windows
    int rank, leading  # of `windows`; its leading dimensions count the rows
    int64_t sizes[MAX_RANK]
    int64_t strides[MAX_RANK]
    int64_t rows, groups, columns, panels, quads  # the last three in one group
    int64_t channels  # in one group
    const uint8_t* packed
    bint depthwise, native
    int zero_point
    real scale
    const int32_t* totals
    const real* scales  # NULL to store the sums themselves
    const real* bias  # may be NULL
    bint encodes
    Grid grid
    char* out

# Up to TILE_ROWS rows by TILE_VECTORS vectors of the result.
cdef struct Tile:
    const uint8_t* a
    const int64_t* a_rows
    const int64_t* a_quads
    const uint8_t* b[TILE_VECTORS]
    int64_t quads
    int rows
    ivec sums[TILE_ROWS][TILE_VECTORS]


cdef inline void sum_tile(
    Tile* tile, int rows, int vectors, bint native, bint depthwise
) noexcept nogil:
    """All arguments but the first are constants where this is inlined, so `sums` is registers."""
    cdef ivec sums[TILE_ROWS][TILE_VECTORS]
    cdef ivec b[TILE_VECTORS]
    cdef const uint8_t* a_rows[TILE_ROWS]
    cdef const uint8_t* source
    cdef ivec a, total
    cdef int64_t k
    cdef int i, j, half
    for i in range(rows):
        a_rows[i] = tile.a + tile.a_rows[min(i, tile.rows - 1)]  # a short tile repeats its last row
        for j in range(vectors):
            sums[i][j] = splat_int(0)
    for k in range(tile.quads):
        for half in range(1 if native or depthwise else 2):
            for j in range(vectors):
                b[j] = bits(load(<const real*>(tile.b[j] + 4 * PANEL * k)))
                b[j] = b[j] if native else odd_signed(b[j]) if half else even_signed(b[j])
            for i in range(rows):
                source = a_rows[i] + tile.a_quads[k] + 4 * half
                for j in range(vectors):  # a depthwise column reads a channel of its own
                    a = load_bytes(source + j * LANES) if depthwise else splat_quad(source)
                    total = sums[i][j]
                    sums[i][j] = dot_quads(total, a, b[j]) if native else add_pairs(total, a, b[j])
    for i in range(rows):
        for j in range(vectors):
            tile.sums[i][j] = sums[i][j]


cdef inline void sum_vectors(Tile* tile, int vectors, bint native, bint depthwise) noexcept nogil:
    if tile.rows == 1:
        sum_tile(tile, 1, vectors, native, depthwise)
    else:
        sum_tile(tile, TILE_ROWS, vectors, native, depthwise)


cdef inline void sum_any(Tile* tile, int vectors, bint native, bint depthwise) noexcept nogil:
    if vectors == 1:
        sum_vectors(tile, 1, native, depthwise)
    elif vectors == 2 or TILE_VECTORS == 2:
        sum_vectors(tile, 2, native, depthwise)
    else:
        sum_vectors(tile, TILE_VECTORS, native, depthwise)


cdef void sum_products(const Job* job, Tile* tile, int vectors) noexcept nogil:
    """`vectors` is a power of two."""
    if LANES == 16 and job.native and job.depthwise:
        sum_any(tile, vectors, True, True)
    elif LANES == 16 and job.native:
        sum_any(tile, vectors, True, False)
    elif job.depthwise:
        sum_any(tile, vectors, False, True)
    else:
        sum_any(tile, vectors, False, False)


cdef void store_tile(
    const Job* job, const Tile* tile, int64_t top, int64_t left, int64_t columns
) noexcept nogil:
    """Take off what the input's zero point added, and then scale, add the bias and round."""
    cdef Grid grid = job.grid
    cdef int64_t width = job.groups * job.columns, column, count, at
    cdef char* out = job.out
    cdef ivec excess
    cdef vec scale, bias, value
    cdef int i, j, rows = tile.rows
    cdef bint encodes = job.encodes
    for j in range(divide_up(columns, LANES)):
        column, count = left + j * LANES, columns - j * LANES
        at = top * width + column
        excess = bits(load_upto(<const real*>job.totals + column, count))
        excess *= splat_int(job.zero_point)
        if job.scales == NULL:
            for i in range(rows):
                store_upto(<real*>out + at + i * width, from_bits(tile.sums[i][j] - excess), count)
            continue
        scale = load_upto(job.scales + column, count) * splat(job.scale)
        bias = splat(0) if job.bias == NULL else load_upto(job.bias + column, count)
        for i in range(rows):
            value = to_real(tile.sums[i][j] - excess) * scale + bias
            if encodes:
                store_bytes_upto(<uint8_t*>out + at + i * width, encode(value, &grid), count)
            else:
                store_upto(<real*>out + at + i * width, value, count)


cdef void list_offsets(
    int64_t* offsets, int64_t first, int64_t count, int rank, const int64_t* sizes,
    const int64_t* strides,
) noexcept nogil:
    """Where `count` elements of a strided array lie, from number `first` in row-major order."""
    cdef int64_t done = 0, rest, offset, step, run, i
    cdef int dim
    offsets[0] = 0
    while done < count and rank > 0:
        rest, offset, step = first + done, 0, strides[rank - 1]
        run = min(count - done, sizes[rank - 1] - rest % sizes[rank - 1])
        for dim from rank > dim >= 0:
            offset += rest % sizes[dim] * strides[dim]
            rest //= sizes[dim]
        for i in range(run):
            offsets[done + i] = offset + i * step
        done += run


cdef void multiply_strip(
    const Job* job, Tile* tile, const int64_t* a_rows, int64_t top, int64_t rows, int64_t group,
    int64_t left,
) noexcept nogil:
    """A block of rows, by the TILE_VECTORS vectors of a group's columns from `left`."""
    cdef int64_t right = min(left + TILE_VECTORS * LANES, job.columns), columns, column, row, panel
    cdef int vectors, j
    while left < right:
        vectors = divide_up(right - left, LANES)
        vectors -= vectors == 3
        columns = min(right - left, <int64_t>vectors * LANES)
        tile.a = job.windows + (left if job.depthwise else group * job.channels)
        for j in range(vectors):
            column = left + j * LANES
            panel = group * job.panels + column // PANEL
            tile.b[j] = job.packed + 4 * (panel * job.quads * PANEL + column % PANEL)
        for row from 0 <= row < rows by TILE_ROWS:
            tile.a_rows, tile.rows = a_rows + row, min(rows - row, <int64_t>TILE_ROWS)
            sum_products(job, tile, vectors)
            store_tile(job, tile, top + row, group * job.columns + left, columns)
        left += columns


cdef void multiply_share(void* context, Share* share) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t a_rows[BLOCK_ROWS]
    cdef int64_t* a_quads = <int64_t*>share.scratch
    cdef int64_t strips = divide_up(job.columns, TILE_VECTORS * LANES), item, top, rows, strip
    cdef Tile tile
    tile.a_quads, tile.quads = a_quads, job.quads
    list_offsets(
        a_quads, 0, job.quads, job.rank - job.leading, job.sizes + job.leading,
        job.strides + job.leading,
    )
    for item in range(share.start, share.stop):
        top, strip = item // (job.groups * strips) * BLOCK_ROWS, item % (job.groups * strips)
        rows = min(job.rows - top, <int64_t>BLOCK_ROWS)
        if strip == 0 or item == share.start:
            list_offsets(a_rows, top, rows, job.leading, job.sizes, job.strides)
        multiply_strip(
            job, &tile, a_rows, top, rows, strip // strips, strip % strips * TILE_VECTORS * LANES
        )


cdef void split_quads(uint32_t* pairs, const uint8_t* quads, int64_t count) noexcept nogil:
    cdef uint32_t quad
    cdef int64_t at
    for at in range(count):
        memcpy(&quad, quads + 4 * at, 4)
        pairs[2 * at], pairs[2 * at + 1] = quad & 0x00ff00ffu, (quad >> 8) & 0x00ff00ffu


cdef int run(Job* job) except -1:
    cdef int64_t strips = job.groups * divide_up(job.columns, TILE_VECTORS * LANES)
    cdef double cycles = (job.rows + 4.0) * job.groups * job.columns * (job.quads + 8) / LANES
    return parallel_for(
        multiply_share, job, divide_up(job.rows, BLOCK_ROWS) * strips, cycles,
        job.quads * sizeof(int64_t),
    )


cdef int run_on_pairs(Job* job) except -1:
    """On a copy of the input in which each quad is split, and so twice as long."""
    cdef int64_t span = 4 + (job.groups - 1) * job.channels
    cdef int dim
    for dim in range(job.rank):
        if job.sizes[dim] > 1 and job.strides[dim] % 4:
            raise ValueError("multiply: the input's strides must be whole quads")
        span += (job.sizes[dim] - 1) * job.strides[dim]
        job.strides[dim] *= 2
    cdef char* pairs = acquire(2 * span)
    split_quads(<uint32_t*>pairs, job.windows, span // 4)
    job.windows, job.channels = <uint8_t*>pairs, 2 * job.channels
    try:
        return run(job)
    finally:
        release(pairs, 2 * span)


cdef bint is_list(TensorBase tensor, int64_t count, int itemsize) noexcept:
    return tensor.count == count and tensor.dtype.itemsize == itemsize and is_row_major(tensor)


def multiply(
    TensorBase out not None, TensorBase windows not None, int zero_point, real scale,
    TensorBase packed not None, TensorBase totals not None, TensorBase scales, TensorBase bias,
    bint depthwise, grid, bint portable=False,
):
    """`_byte_product`, of tensors that are not empty. `portable` does without `dot_quads`."""
    cdef Job job
    cdef int dim, last = windows.rank - 1
    if packed.rank != 5 or not 1 <= out.rank <= windows.rank or not (out.count and packed.count):
        raise ValueError("multiply: got a tensor of the wrong rank, or an empty one")
    cdef int64_t width = out.sizes[out.rank - 1], depth = 1
    job.rank, job.leading, job.rows = windows.rank, out.rank - 1, 1
    job.groups, job.panels, job.quads = packed.sizes[0], packed.sizes[1], packed.sizes[2]
    job.columns, job.channels = width // job.groups, windows.sizes[last] // job.groups
    for dim in range(windows.rank):
        job.sizes[dim], job.strides[dim] = windows.sizes[dim], windows.strides[dim]
    job.sizes[last], job.strides[last] = 1 if depthwise else job.channels // 4, 4
    for dim in range(windows.rank):
        if dim < job.leading:
            job.rows *= job.sizes[dim]
        else:
            depth *= job.sizes[dim]
    if not (
        windows.dtype.itemsize == 1 == windows.strides[last] and depth == job.quads
        and job.panels == divide_up(job.columns, PANEL)
        and (job.channels >= job.panels * PANEL if depthwise else job.channels % 4 == 0)
        and is_list(packed, job.groups * job.panels * job.quads * PANEL * 4, 1)
        and is_list(out, job.rows * job.groups * job.columns, 4 if grid is None else 1)
        and is_list(totals, width, 4) and (bias is None or is_list(bias, width, 4))
        and (grid is None if scales is None else is_list(scales, width, 4))
    ):
        raise ValueError("multiply: the operands do not fit each other")

    job.windows, job.packed = <uint8_t*>address_of(windows), <uint8_t*>address_of(packed)
    job.out, job.totals = address_of(out), <int32_t*>address_of(totals)
    job.scales, job.bias, job.zero_point, job.scale = data(scales), data(bias), zero_point, scale
    job.depthwise, job.native = depthwise, HAS_DOT_QUADS and not portable
    job.encodes = grid is not None
    if job.encodes:
        job.grid = read_grid(grid)
    if job.native or depthwise:
        run(&job)
    else:
        run_on_pairs(&job)
