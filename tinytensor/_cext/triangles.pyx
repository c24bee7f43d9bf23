"""The cpu's `tril_` and `triu_`, which write the zeros and touch nothing else."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from tinytensor._cext.parallel cimport Share, parallel_for
from tinytensor._cext.planner cimport Grid, Plan, add_memory, simplify, start_plan, walk
from tinytensor._cext.tensor cimport MAX_RANK, TensorBase, address_of


cdef struct Triangle:
    Plan plan  # over the first item of each row
    int64_t width  # of a matrix
    int64_t step  # bytes between the items of a row
    int64_t itemsize
    int64_t diagonal
    bint lower


cdef void clear_rows(void* job, Grid* grids, int64_t rows, int64_t columns) noexcept nogil:
    """Each item of the block is a row of a matrix. The second operand's address is its number."""
    cdef Triangle* part = <Triangle*>job
    cdef int64_t row, column, edge, start, stop, place
    cdef char* at
    for row in range(rows):
        for column in range(columns):
            at = grids[0].data + row * grids[0].down + column * grids[0].across
            edge = <int64_t>grids[1].data + row * grids[1].down + column * grids[1].across
            edge = max(0, min(edge + part.diagonal + part.lower, part.width))
            start, stop = edge if part.lower else 0, part.width if part.lower else edge
            if part.step == part.itemsize:
                memset(at + start * part.step, 0, (stop - start) * part.step)
            else:
                for place in range(start, stop):
                    memset(at + place * part.step, 0, part.itemsize)


cdef void clear_share(void* context, Share* share) noexcept nogil:
    cdef Triangle* job = <Triangle*>context
    walk(&job.plan, share.start, share.stop, clear_rows, job)


def clear_beyond(TensorBase matrices not None, int64_t diagonal, bint lower):
    """Zero what lies above the diagonal if `lower`, or else what lies below it."""
    cdef int rank = matrices.rank - 1, dim
    cdef int64_t itemsize = matrices.dtype.itemsize
    cdef int64_t numbering[MAX_RANK]
    cdef Triangle job
    if matrices.count == 0:  # there may be any number of rows without an element
        return
    job.width, job.step = matrices.sizes[rank], matrices.strides[rank] * itemsize
    job.itemsize, job.diagonal, job.lower = itemsize, diagonal, lower
    for dim in range(rank):
        numbering[dim] = dim == rank - 1
    start_plan(&job.plan, rank, matrices.sizes)
    add_memory(&job.plan, address_of(matrices), itemsize, matrices.strides)
    add_memory(&job.plan, NULL, 1, numbering)
    simplify(&job.plan)
    parallel_for(clear_share, &job, job.plan.count, 0.03 * itemsize * matrices.count, 0)
