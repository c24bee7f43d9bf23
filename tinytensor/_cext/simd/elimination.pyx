"""Gaussian elimination on batches of small matrices, where calling LAPACK costs more than the work.

Each matrix is copied to scratch memory, whose rows are whole vectors filled up with zeros. So the
one step that takes time, subtracting a multiple of a row from another, needs no partial vectors.
"""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, int64_t

from tinytensor._cext.parallel cimport Share, Task, divide_up, parallel_for, round_up
from tinytensor._cext.simd.vector cimport (
    LANES, data, first_lanes, load, load_upto, real, splat, store, store_upto, vec,
)
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef enum:
    MOST_SIZE = 96  # rows or columns; beyond this, LAPACK's blocks win
    WIDTH = 4 * LANES  # right-hand sides that are solved together

LARGEST_SIZE = MOST_SIZE


cdef struct Batch:
    real* data
    int64_t step, down, across


cdef struct Job:
    Batch matrices, values, out
    int32_t* pivots
    int32_t* info
    int64_t rows, columns, sides  # of a matrix, and how many columns of values it has
    bint upper, unit


cdef inline void fetch(
    real* work, Batch batch, int64_t item, int64_t left, int64_t rows, int64_t columns
) noexcept nogil:
    cdef const real* source = batch.data + item * batch.step + left * batch.across
    cdef int64_t stride = round_up(columns, LANES), i, j
    for i in range(rows):
        if batch.across == 1:
            for j from 0 <= j < columns by LANES:
                store(work + i * stride + j, load_upto(source + i * batch.down + j, columns - j))
        else:
            store(work + (i + 1) * stride - LANES, splat(0))
            for j in range(columns):
                work[i * stride + j] = source[i * batch.down + j * batch.across]


cdef inline void deliver(
    const real* work, Batch batch, int64_t item, int64_t left, int64_t rows, int64_t columns
) noexcept nogil:
    cdef real* target = batch.data + item * batch.step + left * batch.across
    cdef int64_t stride = round_up(columns, LANES), i, j
    for i in range(rows):
        if batch.across == 1:
            for j from 0 <= j < columns by LANES:
                store_upto(target + i * batch.down + j, load(work + i * stride + j), columns - j)
        else:
            for j in range(columns):
                target[i * batch.down + j * batch.across] = work[i * stride + j]


cdef inline void subtract(
    real* row, real factor, const real* other, int64_t start, int64_t stop, vec kept
) noexcept nogil:
    """`row -= factor * other` from column `start` on. Before it, in its vector, goes `kept`."""
    cdef int64_t first = start - start % LANES, j
    cdef vec changed = load(row + first) - splat(factor) * load(other + first)
    store(row + first, first_lanes(kept, start - first, changed))
    for j from first + LANES <= j < stop by LANES:
        store(row + j, load(row + j) - splat(factor) * load(other + j))


cdef inline void swap_rows(real* work, int64_t stride, int64_t one, int64_t two) noexcept nogil:
    cdef int64_t j
    cdef vec held
    for j from 0 <= j < stride by LANES:
        held = load(work + one * stride + j)
        store(work + one * stride + j, load(work + two * stride + j))
        store(work + two * stride + j, held)


cdef inline int factor_lu(
    real* work, int64_t rows, int64_t columns, int32_t* pivots
) noexcept nogil:
    """Pivots and the result, which is `info`, count from 1."""
    cdef int64_t stride = round_up(columns, LANES), k, i, best, first
    cdef int info = 0
    cdef real pivot, factor
    cdef real* row
    cdef vec kept
    for k in range(min(rows, columns)):
        best, pivot, first = k, work[k * stride + k], k - k % LANES
        for i in range(k + 1, rows):
            if fabs(work[i * stride + k]) > fabs(pivot):
                best, pivot = i, work[i * stride + k]
        pivots[k] = best + 1
        swap_rows(work, stride, k, best)
        if pivot == 0:
            info = info if info else k + 1
            continue
        for i in range(k + 1, rows):
            row = work + i * stride
            factor = row[k] / pivot
            kept = first_lanes(load(row + first), k - first, splat(factor))
            if (k + 1) % LANES == 0:
                store(row + first, kept)
            if k + 1 < stride:
                subtract(row, factor, work + k * stride, k + 1, stride, kept)
    return info


cdef inline int factor_cholesky(real* work, int64_t size) noexcept nogil:
    """Leaves U, with U'U the matrix, of which only the upper triangle counts. Returns `info`."""
    cdef int64_t stride = round_up(size, LANES), k, i, j
    cdef int info = 0
    cdef real* row
    cdef vec root
    for k in range(size):
        row = work + k * stride
        if not info and not row[k] > 0:
            info = k + 1
        root = splat(1 if info else sqrt(row[k]))
        for j from 0 <= j < stride by LANES:
            store(row + j, first_lanes(splat(0), k - j, load(row + j) / root))
        for i in range(size if info else k + 1, size):
            subtract(work + i * stride, row[i], row, i, stride, splat(0))
    return info


cdef inline void substitute(
    real* values, int64_t width, const real* triangle, int64_t down, int64_t across, int64_t size,
    bint upper, bint unit,
) noexcept nogil:
    cdef int64_t stride = round_up(width, LANES), step, k, i, j
    cdef vec solved
    for step in range(size):
        k = size - 1 - step if upper else step
        for j from 0 <= j < stride by LANES:
            solved = load(values + k * stride + j)
            if not unit:
                solved = solved / splat(triangle[k * (down + across)])
                store(values + k * stride + j, solved)
            for i in range(0 if upper else k + 1, k if upper else size):
                store(
                    values + i * stride + j,
                    load(values + i * stride + j) - splat(triangle[i * down + k * across]) * solved,
                )


cdef void lu_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef real* work = <real*>share.scratch
    cdef int64_t item, steps = min(job.rows, job.columns)
    for item in range(share.start, share.stop):
        fetch(work, job.matrices, item, 0, job.rows, job.columns)
        job.info[item] = factor_lu(work, job.rows, job.columns, job.pivots + item * steps)
        deliver(work, job.out, item, 0, job.rows, job.columns)


cdef void cholesky_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef real* work = <real*>share.scratch
    cdef int64_t item
    for item in range(share.start, share.stop):
        fetch(work, job.matrices, item, 0, job.rows, job.rows)
        job.info[item] = factor_cholesky(work, job.rows)
        deliver(work, job.out, item, 0, job.rows, job.rows)


cdef void solve_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t size = job.rows, stride = round_up(size, LANES), item, left, width, k
    cdef real* work = <real*>share.scratch
    cdef real* values = work + size * stride
    cdef int32_t pivots[MOST_SIZE]
    for item in range(share.start, share.stop):
        fetch(work, job.matrices, item, 0, size, size)
        job.info[item] = factor_lu(work, size, size, pivots)
        for left from 0 <= left < job.sides by WIDTH:
            width = min(job.sides - left, <int64_t>WIDTH)
            fetch(values, job.values, item, left, size, width)
            for k in range(size):
                swap_rows(values, round_up(width, LANES), k, pivots[k] - 1)
            substitute(values, width, work, stride, 1, size, False, True)
            substitute(values, width, work, stride, 1, size, True, False)
            deliver(values, job.out, item, left, size, width)


cdef void triangular_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef real* values = <real*>share.scratch
    cdef int64_t groups = divide_up(job.sides, WIDTH), task, item, left, width
    for task in range(share.start, share.stop):
        item, left = task // groups, task % groups * WIDTH
        width = min(job.sides - left, <int64_t>WIDTH)
        fetch(values, job.values, item, left, job.rows, width)
        substitute(
            values, width, job.matrices.data + item * job.matrices.step, job.matrices.down,
            job.matrices.across, job.rows, job.upper, job.unit,
        )
        deliver(values, job.out, item, left, job.rows, width)


cdef Batch batch_of(TensorBase tensor):
    return Batch(data(tensor), tensor.strides[0], tensor.strides[1], tensor.strides[2])


cdef int launch(
    Task task, Job* job, TensorBase out, TensorBase matrices, TensorBase values, int64_t groups
) except -1:
    """All are 3-d and not empty. A matrix has at most MOST_SIZE rows and columns."""
    job.out, job.matrices, job.values = batch_of(out), batch_of(matrices), batch_of(values)
    job.rows, job.columns, job.sides = matrices.sizes[1], matrices.sizes[2], values.sizes[2]
    cdef size_t scratch = job.rows * (round_up(job.columns, LANES) + WIDTH) * sizeof(real)
    cdef double cycles = <double>matrices.count * (8 + job.sides // LANES)
    return parallel_for(task, job, matrices.sizes[0] * groups, cycles, scratch)


def lu_factor(
    TensorBase out not None, TensorBase pivots not None, TensorBase info not None,
    TensorBase matrices not None,
):
    cdef Job job
    job.pivots, job.info = <int32_t*>address_of(pivots), <int32_t*>address_of(info)
    launch(lu_share, &job, out, matrices, matrices, 1)


def upper_cholesky(TensorBase out not None, TensorBase info not None, TensorBase matrices not None):
    cdef Job job
    job.info = <int32_t*>address_of(info)
    launch(cholesky_share, &job, out, matrices, matrices, 1)


def solve(
    TensorBase out not None, TensorBase info not None, TensorBase matrices not None,
    TensorBase values not None,
):
    cdef Job job
    job.info = <int32_t*>address_of(info)
    launch(solve_share, &job, out, matrices, values, 1)


def solve_triangular(
    TensorBase out not None, TensorBase matrices not None, TensorBase values not None, bint upper,
    bint unit,
):
    """`out` may be `values`."""
    cdef Job job
    job.upper, job.unit = upper, unit
    launch(triangular_share, &job, out, matrices, values, divide_up(values.sizes[2], WIDTH))
