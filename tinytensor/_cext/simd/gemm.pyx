"""Matrix products, C = A B + bias.

The register tile (tile.pxi) does the arithmetic. The loops around it are there for the caches:

    for each block of columns of B:
        for each block of depth:            pack that part of B; it fills half of L2
            for each chunk of rows of A:    read in place, once per block
                for each panel of the block:
                    for each tile of rows:  multiply

Each thread takes its own rectangle of C and packs its own B, so threads never wait for each other.
"""

from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport (
    Share, claim, count_shares, divide_up, parallel_for, round_up, run_shares,
)
from tinytensor._cext.simd.product cimport (
    FROM_C, FROM_COLUMN_BIAS, FROM_ROW_BIAS, FROM_ZERO, PANEL, Product, Start, TILE_ROWS,
    TILE_VECTORS, fill_offsets, set_a, set_b, set_c,
)
from tinytensor._cext.simd.vector cimport (
    LANES, load, load_upto, prefetch, prefetch_far, real, splat, store, store_upto, sum_lanes,
    transpose_block, vec,
)
from tinytensor._cext.tensor cimport TensorBase, address_of

from tinytensor._cext.processor import l2_cache_bytes

include "tile.pxi"


cdef enum:
    CHUNK_ROWS = 48  # whole tiles, and whole vectors for when a chunk is transposed
    BLOCK_COLUMNS = 256  # enough work for each value of A to hide its trip from memory
    MOST_DEPTH = 1024  # a tile's rows of A stay in L1
    MOST_DOT_DEPTH = 8192  # sums of sums lose less to rounding than one long sum
    FEW_ROWS = 8  # up to here, packing B costs more than it saves

cdef int64_t block_items = l2_cache_bytes() // 2 // sizeof(real)


cdef struct Matrix:
    real* data
    int64_t down
    int64_t across
    const int64_t* batch_strides


cdef struct Gemm:
    Matrix a, b, c  # C has either stride 1; if it is the one down, `transposed` below applies
    int64_t rows, columns, depth
    const real* bias
    Start start
    int batch_rank
    const int64_t* batch_sizes
    int64_t row_parts, column_parts  # how the threads share one matrix
    int64_t block_columns, block_depth
    bint packs_b


cdef inline Matrix transposed(Matrix matrix) noexcept nogil:
    matrix.down, matrix.across = matrix.across, matrix.down
    return matrix


cdef inline real* item(Matrix matrix, int64_t row, int64_t column) noexcept nogil:
    return matrix.data + row * matrix.down + column * matrix.across


cdef void transpose_product(Gemm* gemm) noexcept nogil:
    """Compute the same numbers as C' = B' A'."""
    gemm.a, gemm.b, gemm.c = transposed(gemm.b), transposed(gemm.a), transposed(gemm.c)
    gemm.rows, gemm.columns = gemm.columns, gemm.rows
    if gemm.start != FROM_ZERO:
        gemm.start = FROM_ROW_BIAS if gemm.start == FROM_COLUMN_BIAS else FROM_COLUMN_BIAS


cdef Gemm rectangle(const Gemm* whole, int64_t task) noexcept nogil:
    """The product that is task number `task`: one part of one matrix of the batch."""
    cdef Gemm part = whole[0]
    cdef int64_t width = round_up(divide_up(whole.columns, whole.column_parts), LANES)
    cdef int64_t height = round_up(divide_up(whole.rows, whole.row_parts), 2)
    cdef int64_t left = task % whole.column_parts * width, top, place
    cdef int dim
    task //= whole.column_parts
    top, task = task % whole.row_parts * height, task // whole.row_parts
    part.rows, part.columns = min(height, whole.rows - top), min(width, whole.columns - left)
    part.a.data, part.b.data = item(whole.a, top, 0), item(whole.b, 0, left)
    part.c.data = item(whole.c, top, left)
    part.bias += top if whole.start == FROM_ROW_BIAS else left
    for dim in reversed(range(whole.batch_rank)):
        place, task = task % whole.batch_sizes[dim], task // whole.batch_sizes[dim]
        part.a.data += place * whole.a.batch_strides[dim]
        part.b.data += place * whole.b.batch_strides[dim]
        part.c.data += place * whole.c.batch_strides[dim]
    return part


# Blocked products.

cdef size_t scratch_bytes(const Gemm* gemm) noexcept nogil:
    """A block of B, a chunk of A, a chunk of C, and the table of depth offsets."""
    cdef int64_t depth = round_up(gemm.block_depth, LANES)
    cdef int64_t items = depth * (gemm.block_columns + CHUNK_ROWS) + CHUNK_ROWS * PANEL
    return items * sizeof(real) + depth * sizeof(int64_t)


cdef void multiply_block(
    const Gemm* gemm, int64_t left, int64_t width, int64_t front, int64_t depth, char* scratch
) noexcept nogil:
    """Add to `width` columns of C the terms for `depth` values of k from `front`."""
    cdef int64_t room = round_up(gemm.block_depth, LANES)
    cdef real* block = <real*>scratch
    cdef real* a_chunk = block + room * gemm.block_columns
    cdef real* c_chunk = a_chunk + room * CHUNK_ROWS
    cdef int64_t* depths = <int64_t*>(c_chunk + CHUNK_ROWS * PANEL)
    # In a transposed A each step along k is a new cache line, and far-apart lines evict each other.
    cdef bint packs_a = gemm.a.down == 1 and gemm.a.across > 2 * CHUNK_ROWS and gemm.rows > 1
    cdef Start start = gemm.start if front == 0 else FROM_C
    cdef int64_t top, rows, column, columns
    cdef const real* b
    cdef real* c
    cdef Product product

    fill_offsets(depths, depth, CHUNK_ROWS if packs_a else gemm.a.across)
    for top from 0 <= top < gemm.rows by CHUNK_ROWS:
        rows = min(<int64_t>CHUNK_ROWS, gemm.rows - top)
        set_a(&product, item(gemm.a, top, front), rows, gemm.a.down, depths)
        if packs_a:
            copy_matrix(a_chunk, CHUNK_ROWS, product.a, gemm.a.across, 1, depth, rows)
            product.a = a_chunk
        for column from 0 <= column < width by PANEL:
            columns, b = min(<int64_t>PANEL, width - column), item(gemm.b, front, left + column)
            if gemm.packs_b or columns % LANES:
                panel = block + column * depth
                if top == 0:
                    pack_panel(panel, b, gemm.b.down, gemm.b.across, depth, columns)
                set_b(&product, panel, depth, columns, round_up(columns, LANES))
            else:
                set_b(&product, b, depth, columns, gemm.b.down)
            product.bias = gemm.bias + (top if start == FROM_ROW_BIAS else left + column)
            c = item(gemm.c, top, left + column)
            if gemm.c.across == 1:
                set_c(&product, c, gemm.c.down, start)
                multiply(&product)
                continue
            if start == FROM_C:
                copy_matrix(c_chunk, PANEL, c, 1, gemm.c.across, rows, columns)
            set_c(&product, c_chunk, PANEL, start)
            multiply(&product)
            copy_matrix(c, gemm.c.across, c_chunk, 1, PANEL, columns, rows)


cdef void blocked_share(void* job, Share* share) noexcept nogil:
    cdef Gemm gemm
    cdef int64_t task, left, front
    while claim(share, &task):
        gemm = rectangle(<Gemm*>job, task)
        for left from 0 <= left < gemm.columns by gemm.block_columns:
            for front from 0 <= front < gemm.depth by gemm.block_depth:
                multiply_block(
                    &gemm, left, min(gemm.block_columns, gemm.columns - left),
                    front, min(gemm.block_depth, gemm.depth - front), share.scratch,
                )


cdef void choose_blocks(Gemm* gemm) noexcept:
    cdef int64_t columns = round_up(divide_up(gemm.columns, gemm.column_parts), PANEL), depth
    cdef bint once = divide_up(gemm.rows, gemm.row_parts) <= FEW_ROWS
    # A small B whose rows are close together is as good as packed.
    gemm.packs_b = gemm.b.across != 1 or not (once or gemm.b.down <= PANEL)
    if once and not gemm.packs_b and gemm.b.down > PANEL:
        # Read a few rows of B from end to end, which is what the hardware prefetches best.
        gemm.block_columns, depth = min(columns, <int64_t>4096), 16
    else:
        gemm.block_columns = round_up(even_part(columns, BLOCK_COLUMNS), PANEL)
        depth = min(block_items // gemm.block_columns, <int64_t>MOST_DEPTH)
    gemm.block_depth = even_part(gemm.depth, depth)


cdef inline int64_t even_part(int64_t total, int64_t most) noexcept:
    """The size of the fewest equal parts that are no larger than `most`."""
    return divide_up(total, divide_up(total, most))


# Dot products, for a few rows of A against a B whose columns are contiguous: one token through a
# linear layer. Every value of B is used only a few times, so it is read just once, where it lies.

cdef inline void dot_tile(
    const Gemm* gemm, int64_t top, int64_t left, int rows, int columns
) noexcept nogil:
    cdef vec sums[4][4]
    cdef vec a_values[4]
    cdef const real* a_rows[4]
    cdef const real* b_columns[4]
    cdef int64_t k, whole = gemm.depth - gemm.depth % LANES
    cdef int i, j
    cdef real total
    for j in range(columns):
        b_columns[j] = item(gemm.b, 0, min(left + j, gemm.columns - 1))
    for i in range(rows):
        a_rows[i] = item(gemm.a, min(top + i, gemm.rows - 1), 0)
        for j in range(columns):
            sums[i][j] = (
                load_upto(a_rows[i] + whole, gemm.depth - whole)
                * load_upto(b_columns[j] + whole, gemm.depth - whole)
            )
    for k from 0 <= k < whole by LANES:
        for i in range(rows):
            a_values[i] = load(a_rows[i] + k)
        for j in range(columns):
            prefetch(b_columns[j] + k + columns * gemm.b.across)
            for i in range(rows):
                sums[i][j] += a_values[i] * load(b_columns[j] + k)
    for i in range(rows):
        for j in range(columns):
            if top + i < gemm.rows and left + j < gemm.columns:
                total = sum_lanes(sums[i][j])
                if gemm.start == FROM_C:
                    total += item(gemm.c, top + i, left + j)[0]
                elif gemm.start != FROM_ZERO:
                    total += gemm.bias[top + i if gemm.start == FROM_ROW_BIAS else left + j]
                item(gemm.c, top + i, left + j)[0] = total


cdef void dot_share(void* job, Share* share) noexcept nogil:
    cdef Gemm gemm
    cdef int64_t task, top, left, remaining
    while claim(share, &task):
        gemm = rectangle(<Gemm*>job, task)
        remaining = gemm.depth
        while remaining > 0:
            gemm.depth = min(remaining, <int64_t>MOST_DOT_DEPTH)
            for left from 0 <= left < gemm.columns by 4:
                if gemm.rows == 1:
                    dot_tile(&gemm, 0, left, 1, 4)
                else:
                    for top from 0 <= top < gemm.rows by TILE_VECTORS:
                        dot_tile(&gemm, top, left, TILE_VECTORS, 4)
            gemm.a.data += gemm.depth
            gemm.b.data += gemm.depth
            gemm.start, remaining = FROM_C, remaining - gemm.depth


include "tiny.pxi"


cdef void share_out(Gemm* gemm, int64_t batch, int shares, bint dots) noexcept:
    """Cut each matrix into the grid of rectangles that leaves the busiest thread least to do."""
    cdef int64_t row_parts, column_parts, rows, columns
    cdef double cost, best = -1
    for row_parts in range(1, 2 if dots else shares + 1):
        for column_parts in range(1, shares // row_parts + 1):
            rows = divide_up(gemm.rows, row_parts)
            columns = round_up(divide_up(gemm.columns, column_parts), LANES)
            # Packing a value of B costs about 16 multiplications, and fetching one of A about 8.
            cost = <double>divide_up(batch * row_parts * column_parts, shares)
            cost *= (rows + 16.0) * (columns + 8.0 + (PANEL / 8.0 if columns < PANEL else 0))
            if best < 0 or cost < best:
                best, gemm.row_parts, gemm.column_parts = cost, row_parts, column_parts


cdef Matrix matrix_of(TensorBase tensor):
    """A dimension of size 1 gets stride 1, so that it counts as contiguous."""
    cdef int last = tensor.rank - 1
    return Matrix(
        <real*>address_of(tensor), tensor.strides[last - 1] if tensor.sizes[last - 1] != 1 else 1,
        tensor.strides[last] if tensor.sizes[last] != 1 else 1, tensor.strides,
    )


def matmul(
    TensorBase out not None, TensorBase first not None, TensorBase second not None,
    TensorBase bias=None, bint bias_by_row=False,
):
    """`out` is row-major, `bias` contiguous, and nothing is empty."""
    cdef Gemm gemm
    cdef int last = out.rank - 1
    gemm.a, gemm.b, gemm.c = matrix_of(first), matrix_of(second), matrix_of(out)
    gemm.rows, gemm.columns, gemm.depth = out.sizes[last - 1], out.sizes[last], first.sizes[last]
    gemm.batch_rank, gemm.batch_sizes = out.rank - 2, out.sizes
    gemm.start, gemm.bias = FROM_ZERO, NULL
    if bias is not None:
        gemm.start = FROM_ROW_BIAS if bias_by_row else FROM_COLUMN_BIAS
        gemm.bias = <real*>address_of(bias)

    cdef int64_t batch = out.count // (gemm.rows * gemm.columns)
    if is_tiny(&gemm):
        gemm.row_parts = gemm.column_parts = 1
        parallel_for(tiny_share, &gemm, batch, out.count * (8 + <double>gemm.depth / 4), 0)
        return

    cdef bint along_k = gemm.a.across == 1 and gemm.b.down == 1 and gemm.depth >= 2 * LANES
    cdef bint dots = along_k and min(gemm.rows, gemm.columns) <= FEW_ROWS
    if dots:
        if gemm.columns < gemm.rows:
            transpose_product(&gemm)
    elif gemm.columns == 1 and gemm.a.down == 1:  # put the long side in the lanes
        transpose_product(&gemm)
    elif along_k and gemm.rows <= min(gemm.columns // 2, gemm.depth, <int64_t>BLOCK_COLUMNS):
        # Packing B would transpose it. Transpose the smaller A, and stream B in its place.
        transpose_product(&gemm)

    cdef double products = <double>batch * (gemm.rows + 4) * max(gemm.columns, <int64_t>LANES)
    cdef int shares = count_shares(out.count, products * (gemm.depth + 4) / (2 * LANES))
    share_out(&gemm, batch, shares, dots)
    cdef int64_t tasks = batch * gemm.row_parts * gemm.column_parts
    shares = min(<int64_t>shares, tasks)
    if dots:
        run_shares(dot_share, &gemm, tasks, shares)
    else:
        choose_blocks(&gemm)
        run_shares(blocked_share, &gemm, tasks, shares, scratch_bytes(&gemm))
