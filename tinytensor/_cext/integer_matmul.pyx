"""Matrix products of int64. They are rare, so this is the plain triple loop."""

from libc.stdint cimport int64_t

from tinytensor._cext.parallel cimport Share, parallel_for
from tinytensor._cext.tensor cimport TensorBase, address_of


cdef struct Job:
    int64_t* c
    const int64_t* a
    const int64_t* b
    int64_t rows, columns, depth


cdef void multiply_share(void* context, Share* share) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef int64_t row, column, k, value
    cdef int64_t* c_row
    cdef const int64_t* b_row
    for row in range(share.start, share.stop):  # counted through the whole batch
        c_row = job.c + row * job.columns
        for column in range(job.columns):
            c_row[column] = 0
        for k in range(job.depth):
            value = job.a[row * job.depth + k]
            b_row = job.b + (row // job.rows * job.depth + k) * job.columns
            for column in range(job.columns):
                c_row[column] += value * b_row[column]


def matmul(TensorBase out not None, TensorBase first not None, TensorBase second not None):
    """All three are contiguous and not empty."""
    cdef int last = out.rank - 1
    cdef Job job = Job(
        <int64_t*>address_of(out), <int64_t*>address_of(first), <int64_t*>address_of(second),
        out.sizes[last - 1], out.sizes[last], first.sizes[last],
    )
    parallel_for(multiply_share, &job, out.count // job.columns, <double>out.count * job.depth, 0)
