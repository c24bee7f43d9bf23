# The register tile, and the copies that put its operands in order. Part of gemm.pyx.


cdef inline void multiply_tile(
    const Product* product, int64_t top, int tile_rows, int vectors
) noexcept nogil:
    """Rows from `top` of the product. The last two arguments are constants wherever this is
    inlined, so the compiler unrolls their loops and turns `sums` into registers.
    """
    cdef vec sums[TILE_ROWS][TILE_VECTORS]
    cdef vec b_row[TILE_VECTORS]
    cdef const real* a_rows[TILE_ROWS]
    cdef const real* b = product.b
    cdef const int64_t* depths = product.a_depths
    cdef int64_t k, row, offset, b_stride = product.b_stride, columns = product.columns
    cdef int rows = min(product.rows - top, <int64_t>tile_rows), i, j
    cdef real* c
    cdef vec value

    for i in range(tile_rows):
        row = top + min(i, rows - 1)  # a short tile repeats its last row, and does not store it
        a_rows[i] = product.a + (product.a_rows[row] if product.a_rows else row * product.a_stride)
        c = product.c + (product.c_rows[row] if product.c_rows else row * product.c_stride)
        for j in range(vectors):
            sums[i][j] = splat(0)
            prefetch(c + j * LANES)

    for k in range(product.depth):
        offset = depths[k]
        for j in range(vectors):
            b_row[j] = load(b + j * LANES)
        b += b_stride
        for i in range(tile_rows):
            value = splat(a_rows[i][offset])
            for j in range(vectors):
                sums[i][j] += value * b_row[j]

    for i in range(tile_rows):
        if i < rows:
            row = top + i
            c = product.c + (product.c_rows[row] if product.c_rows else row * product.c_stride)
            finish_row(product, c, row, sums[i], vectors, columns - (vectors - 1) * LANES)


cdef inline void finish_row(
    const Product* product, real* c, int64_t row, vec* sums, int vectors, int last
) noexcept nogil:
    """Add what the row starts from and store it. Its last vector has `last` real columns."""
    cdef const real* start = <const real*>c if product.start == FROM_C else product.bias
    cdef int j
    if product.start == FROM_ROW_BIAS:
        for j in range(vectors):
            sums[j] += splat(start[row])
    elif product.start != FROM_ZERO:
        for j in range(vectors - 1):
            sums[j] += load(start + j * LANES)
        sums[vectors - 1] += load_upto(start + (vectors - 1) * LANES, last)
    for j in range(vectors - 1):
        store(c + j * LANES, sums[j])
    store_upto(c + (vectors - 1) * LANES, sums[vectors - 1], last)


cdef inline void multiply_rows(const Product* product, int vectors) noexcept nogil:
    cdef int64_t top
    for top from 0 <= top < product.rows by TILE_ROWS:
        if product.rows - top > 4:
            multiply_tile(product, top, 6, vectors)
        elif product.rows - top > 2:
            multiply_tile(product, top, 4, vectors)
        else:
            multiply_tile(product, top, 2, vectors)


cdef void multiply(const Product* given) noexcept nogil:
    cdef Product product = given[0]  # a copy that no store to C can be suspected of changing
    if product.columns <= LANES:
        multiply_rows(&product, 1)
    elif product.columns <= 2 * LANES or TILE_VECTORS == 2:
        multiply_rows(&product, 2)
    elif product.columns <= 3 * LANES:
        multiply_rows(&product, TILE_VECTORS - 1)
    else:
        multiply_rows(&product, TILE_VECTORS)


cdef void copy_matrix(
    real* target, int64_t target_stride, const real* source, int64_t down, int64_t across,
    int64_t rows, int64_t columns,
) noexcept nogil:
    """target[row * target_stride + column] = source[row * down + column * across].

    The source is many short runs, which the hardware is slow to notice. So this prefetches: the
    runs that it reads next, and then their continuation, where a caller's next copy usually starts.
    """
    cdef int64_t row, column, line
    cdef const real* ahead
    if across == 1 or columns == 1:
        for row in range(rows):
            for column from 0 <= column < columns by LANES:
                prefetch_far(source + row * down + column + columns)
                store_upto(
                    target + row * target_stride + column,
                    load_upto(source + row * down + column, columns - column), columns - column,
                )
    elif down == 1 and rows > 1:
        for column from 0 <= column < columns by LANES:
            ahead = source + ((column + LANES) * across if column + LANES < columns else rows)
            for row from 0 <= row < rows by LANES:
                for line in range(LANES):
                    prefetch_far(ahead + line * across + row)
                if target_stride > PANEL:  # not a packed panel, so many short runs as well
                    for line in range(LANES):
                        prefetch_far(target + (row + line) * target_stride + column + 4 * LANES)
                transpose_block(
                    target + row * target_stride + column, target_stride,
                    source + column * across + row, across, columns - column, rows - row,
                )
    else:
        for row in range(rows):
            for column in range(columns):
                target[row * target_stride + column] = source[row * down + column * across]


cdef int64_t pack_panel(
    real* panel, const real* source, int64_t down, int64_t across, int64_t depth, int64_t columns
) noexcept nogil:
    """Copy at most PANEL columns of B into one run of memory, and return the stride of its rows.

    Rows are filled up to whole vectors with zeros: stray denormals there would be slow.
    """
    cdef int64_t stride = round_up(columns, LANES), k
    if stride != columns:
        for k in range(depth):
            store(panel + (k + 1) * stride - LANES, splat(0))
    copy_matrix(panel, stride, source, down, across, depth, columns)
    return stride
