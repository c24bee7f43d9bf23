"""Direct convolution: a matrix product whose operands are found through tables of offsets.

    output[row, filter] = the sum over k of input[row, k] * weight[k, filter]

where a row is an (image, y, x), and the depth k is a (channel, tap). The address of an input item
is the offset of its window plus the offset of its tap, and the register tile reads it from there.
So no im2col buffer is made, and rank, stride, dilation and memory format are only a matter of the
tables. Swap rows with depth, and this is the weight's gradient.
"""

from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, claim, count_shares, divide_up, round_up, run_shares
from tinytensor._cext.simd.gemm cimport copy_matrix, multiply
from tinytensor._cext.simd.product cimport (
    FROM_C, FROM_COLUMN_BIAS, FROM_ZERO, PANEL, Product, Start, set_a, set_b, set_c
)
from tinytensor._cext.simd.vector cimport LANES, data, splat, store
from tinytensor._cext.tensor cimport TensorBase


cdef enum:
    MOST_AXES = 4
    BLOCK_DEPTH = 576  # a panel of B this deep takes a fraction of L2, leaving room for A and C
    KEPT_DEPTH = 16 * BLOCK_DEPTH  # a B up to this deep is packed once for many blocks of rows
    SHORT_BLOCK = 288  # rows: while B is kept, a block of C should stay close to L1
    LONG_BLOCK = 1152  # rows: while it is not, each packing should serve many


# A nest of loops that walks two tensors at once, outermost first.
cdef struct Axes:
    int rank
    int64_t count
    int64_t sizes[MOST_AXES]
    int64_t a_strides[MOST_AXES]
    int64_t other_strides[MOST_AXES]  # of C for the rows, of B for the depth


cdef struct Job:
    const real* a
    const real* b
    real* c
    const real* bias
    Axes rows, depth
    int64_t columns, b_across, c_across
    int64_t groups, a_group, b_group, c_group
    int64_t splits, c_split  # parts of the depth, each summed into a C of its own
    int64_t block_rows, block_depth
    bint keeps_b


cdef void list_offsets(
    const Axes* axes, int64_t start, int64_t count, int64_t* in_a, int64_t* in_other
) noexcept nogil:
    """The offsets of `count` steps of the nest, from step number `start`."""
    cdef int64_t index[MOST_AXES]
    cdef int64_t a = 0, other = 0, step
    cdef int axis
    for axis in reversed(range(axes.rank)):
        index[axis], start = start % axes.sizes[axis], start // axes.sizes[axis]
        a += index[axis] * axes.a_strides[axis]
        other += index[axis] * axes.other_strides[axis]
    for step in range(count):
        in_a[step], in_other[step] = a, other
        for axis in reversed(range(axes.rank)):  # move on as an odometer does
            index[axis] += 1
            a, other = a + axes.a_strides[axis], other + axes.other_strides[axis]
            if index[axis] < axes.sizes[axis]:
                break
            index[axis] = 0
            a -= axes.sizes[axis] * axes.a_strides[axis]
            other -= axes.sizes[axis] * axes.other_strides[axis]


cdef inline int64_t run_from(const int64_t* offsets, int64_t row, int64_t rows) noexcept nogil:
    """How many offsets from `row` are neighbours in memory, and can be transposed together."""
    cdef int64_t run = 1
    while row + run < rows and offsets[row + run] == offsets[row] + run:
        run += 1
    return run


cdef void gather_rows(
    real* buffer, int64_t stride, const real* source, const int64_t* offsets, int64_t rows,
    int64_t across, int64_t columns,
) noexcept nogil:
    """buffer[row, column] = source[offsets[row] + column * across], padded to whole vectors."""
    cdef int64_t row, run
    if columns % LANES:
        for row in range(rows):
            store(buffer + row * stride + columns - columns % LANES, splat(0))
    row = 0
    while row < rows:
        run = run_from(offsets, row, rows)
        copy_matrix(buffer + row * stride, stride, source + offsets[row], 1, across, run, columns)
        row += run


cdef void scatter_rows(
    const real* buffer, int64_t stride, real* target, const int64_t* offsets, int64_t rows,
    int64_t across, int64_t columns,
) noexcept nogil:
    """The reverse of `gather_rows`."""
    cdef int64_t row = 0, run
    while row < rows:
        to, source = target + offsets[row], buffer + row * stride
        if across == 1:
            run = 1
            copy_matrix(to, 0, source, 0, 1, 1, columns)
        else:
            run = run_from(offsets, row, rows)
            copy_matrix(to, across, source, 1, stride, columns, run)
        row += run


cdef inline int64_t packed_depth(const Job* job) noexcept nogil:
    return job.depth.count if job.keeps_b else job.block_depth


cdef size_t scratch_bytes(const Job* job) noexcept nogil:
    """A row of a panel and two offsets, for each packed row of B and each row of a block of C."""
    return (packed_depth(job) + job.block_rows) * (PANEL * sizeof(real) + 2 * sizeof(int64_t))


cdef void multiply_share(void* context, Share* share) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t blocks = divide_up(job.rows.count, job.block_rows)
    cdef int64_t panels = divide_up(job.columns, PANEL)
    cdef int64_t each = divide_up(job.depth.count, job.splits)
    cdef real* packed = <real*>share.scratch
    cdef real* c_block = packed + packed_depth(job) * PANEL
    cdef int64_t* a_depths = <int64_t*>(c_block + job.block_rows * PANEL)
    cdef int64_t* b_depths = a_depths + packed_depth(job)
    cdef int64_t* a_rows = b_depths + packed_depth(job)
    cdef int64_t* c_rows = a_rows + job.block_rows
    cdef int64_t task, top, left, group, split, rows, columns, stride, front, back, depth, kept
    cdef int64_t packed_for = -1
    cdef Start start
    cdef Product product

    while claim(share, &task):
        top, left = task % blocks * job.block_rows, task // blocks % panels * PANEL
        group, split = task // blocks // panels % job.groups, task // blocks // panels // job.groups
        rows = min(job.block_rows, job.rows.count - top)
        columns = min(<int64_t>PANEL, job.columns - left)
        stride, back = round_up(columns, LANES), min((split + 1) * each, job.depth.count)
        b = job.b + group * job.b_group + left * job.b_across
        c = job.c + split * job.c_split + group * job.c_group + left * job.c_across
        list_offsets(&job.rows, top, rows, a_rows, c_rows)
        start = FROM_COLUMN_BIAS if job.bias != NULL else FROM_ZERO
        product.bias = job.bias + group * job.columns + left

        for front from split * each <= front < back by job.block_depth:
            depth, kept = min(job.block_depth, back - front), front if job.keeps_b else 0
            panel = packed + kept * stride
            if not job.keeps_b or task // blocks != packed_for:
                list_offsets(&job.depth, front, depth, a_depths + kept, b_depths)
                gather_rows(panel, stride, b, b_depths, depth, job.b_across, columns)
            set_a(&product, job.a + group * job.a_group, rows, 0, a_depths + kept)
            set_b(&product, panel, depth, columns, stride)
            set_c(&product, c if job.c_across == 1 else c_block, stride, start)
            product.a_rows, product.c_rows = a_rows, c_rows if job.c_across == 1 else NULL
            multiply(&product)
            start = FROM_C
        packed_for = task // blocks
        if job.c_across != 1:
            scatter_rows(c_block, stride, c, c_rows, rows, job.c_across, columns)


cdef Axes read_axes(list given):
    cdef Axes axes
    axes.rank, axes.count = 0, 1
    for size, a_stride, other_stride in given:
        axes.sizes[axes.rank], axes.a_strides[axes.rank] = size, a_stride
        axes.other_strides[axes.rank] = other_stride
        axes.count *= axes.sizes[axes.rank]
        axes.rank += 1
    return axes


def count_splits(int64_t rows, int64_t depth, int64_t columns, int64_t groups):
    """Into how many parts to cut a long depth, so that every thread has a panel to itself."""
    cdef double cycles = <double>rows * depth * round_up(columns, LANES) * groups / (2 * LANES)
    cdef int64_t panels = groups * divide_up(columns, PANEL)
    cdef int64_t splits = divide_up(count_shares(divide_up(depth, BLOCK_DEPTH), cycles), panels)
    return divide_up(depth, divide_up(depth, splits))  # so that no part is empty


def product(
    TensorBase c not None, TensorBase a not None, TensorBase b not None, TensorBase bias,
    list rows not None, list depth not None, tuple columns, tuple groups, tuple splits=(1, 0),
    int64_t a_shift=0,
):
    """C = A B + bias, where each tensor stands for its first item's address, A's after `a_shift`.

    rows     (size, stride in A, stride in C) for each of up to 4 axes
    depth    (size, stride in A, stride in B) for each
    columns  (count in a group, stride in B, stride in C)
    groups   (count, stride in A, in B, in C)
    splits   (count, stride in C)
    """
    cdef Job job
    job.a, job.b, job.c = data(a) + a_shift, data(b), data(c)
    job.bias = data(bias)
    job.rows, job.depth = read_axes(rows), read_axes(depth)
    job.columns, job.b_across, job.c_across = columns
    job.groups, job.a_group, job.b_group, job.c_group = groups
    job.splits, job.c_split = splits

    cdef int64_t panels = job.splits * job.groups * divide_up(job.columns, PANEL)
    cdef double cycles = <double>job.rows.count * job.groups * round_up(job.columns, LANES)
    cycles *= (job.depth.count + 16.0) / (2 * LANES)
    cdef int shares = count_shares(panels * divide_up(job.rows.count, 12), cycles)
    job.keeps_b = job.splits == 1 and job.depth.count <= KEPT_DEPTH and job.rows.count > SHORT_BLOCK
    cdef int64_t blocks = divide_up(job.rows.count, SHORT_BLOCK if job.keeps_b else LONG_BLOCK)
    while (panels * blocks) % shares and panels * blocks < 8 * shares:  # no thread should idle
        blocks += 1
    job.block_rows = round_up(divide_up(job.rows.count, blocks), 6)
    job.block_depth = divide_up(job.depth.count, divide_up(job.depth.count, BLOCK_DEPTH))
    cdef int64_t tasks = panels * divide_up(job.rows.count, job.block_rows)
    run_shares(multiply_share, &job, tasks, min(<int64_t>shares, tasks), scratch_bytes(&job))
