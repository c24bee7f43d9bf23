# Compressed rows of blocks, whose rows share each load from the dense matrix. Part of sparse.pyx.

# Some blocks of one row, checked already.
cdef struct Blocks:
    int64_t offsets[STRETCH]  # of the first row of the dense matrix that each meets
    int64_t count
    real* values
    real* out


cdef inline void add_tile(
    const Job* job, const Blocks* blocks, int64_t top, int64_t left, int rows, int parts
) noexcept nogil:
    """Add to `rows` rows of the result from `top`, for `parts` vectors from column `left`."""
    cdef vec totals[4 * 4]
    cdef vec sums[4 * 4]  # a copy for variable indices, which would keep `totals` in memory
    cdef vec items
    cdef int64_t downs[4]
    cdef const real* values
    cdef const real* source
    cdef real* target
    cdef int64_t entry, step, kept, width = job.width, wide = job.block_width
    cdef int64_t size = job.block_height * wide, lanes = width - left - (parts - 1) * LANES
    cdef int row, part
    for row in range(rows):  # a row past the block's last repeats that one, and is dropped
        downs[row] = min(<int64_t>row, job.block_height - 1 - top) * wide
        for part in range(parts):
            totals[row * parts + part] = splat(0)
    for step in range(wide):
        values = blocks.values + top * wide + step
        for entry in range(blocks.count):
            source = job.deep + step * width + left + blocks.offsets[entry]
            for part in range(parts):
                items = load_upto(source + part * LANES, lanes_in(part, parts, lanes))
                for row in range(rows):
                    totals[row * parts + part] += splat(values[downs[row]]) * items
            values += size
    for row in range(rows):
        for part in range(parts):
            sums[row * parts + part] = totals[row * parts + part]
    for row in range(min(<int64_t>rows, job.block_height - top)):
        for part in range(parts):
            target = blocks.out + (top + row) * width + left + part * LANES
            kept = lanes_in(part, parts, lanes)
            store_upto(target, load_upto(target, kept) + sums[row * parts + part], kept)


cdef void add_blocks(const Job* job, const Blocks* blocks) noexcept nogil:
    cdef int64_t top, left = 0
    while job.width - left > 3 * LANES:
        top = 0
        while REGISTERS >= 32 and job.block_height - top > 2:
            add_tile(job, blocks, top, left, 4, 4)
            top += 4
        while top < job.block_height:
            add_tile(job, blocks, top, left, 2, 4)
            top += 2
        left += 4 * LANES
    while left < job.width:
        for top from 0 <= top < job.block_height by 4:
            if job.block_height - top <= 2:
                add_tile(job, blocks, top, left, 2, 1)
            else:
                add_tile(job, blocks, top, left, 4, 1)
        left += LANES


cdef bint sum_block_row(const Job* job, int64_t row) noexcept nogil:
    cdef Blocks blocks
    cdef int64_t entry, column, first, start = at(job.rows, row), stop = at(job.rows, row + 1)
    cdef int64_t size = job.block_height * job.width, most = divide_up(STRETCH, job.block_width)
    if not 0 <= start <= stop <= job.count:
        return False
    blocks.out = <real*>memset(job.tall + row * size, 0, size * sizeof(real))
    for first from start <= first < stop by most:
        blocks.count = min(most, stop - first)
        blocks.values = job.values + first * job.block_height * job.block_width
        for entry in range(blocks.count):
            column = at(job.columns, first + entry)
            if is_outside(column, job.depth):
                return False
            blocks.offsets[entry] = column * job.block_width * job.width
        add_blocks(job, &blocks)
    return True


cdef void sum_block_rows(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t piece, row
    while claim(share, &piece):
        for row in range(first_row(job, piece), first_row(job, piece + 1)):
            if not sum_block_row(job, row):
                job.broken[0] = True
