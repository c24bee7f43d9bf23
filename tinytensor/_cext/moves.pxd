from libc.stdint cimport int64_t

from tinytensor._cext.dtypes cimport DType
from tinytensor._cext.planner cimport BlockLoop, Grid


# The operands of the loops. INDEXED has a stride of 0 along the indexed dimension.
cdef enum:
    INDEXED, INDEX, PLAIN

# The indexed dimension.
cdef struct Axis:
    int64_t size
    int64_t stride  # in bytes
    int64_t start  # a scatter of whole rows writes only to the entries from `start` up to `stop`
    int64_t stop
    bint wraps  # whether a negative index counts from the end
    bint broken  # a loop met an index that is out of bounds

cdef struct Bounds:
    int64_t low
    int64_t high
    bint broken
    int64_t culprit


cdef void check_block(void* job, Grid* grids, int64_t rows, int64_t columns) noexcept nogil
cdef BlockLoop reverse_loop(DType dtype) except NULL
cdef BlockLoop gather_loop(DType dtype) except NULL
cdef BlockLoop scatter_loop(str combine, DType dtype) except NULL
