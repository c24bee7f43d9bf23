from libc.stdint cimport int64_t

from tinytensor._cext.simd.product cimport Product
from tinytensor._cext.simd.vector cimport real


cdef void multiply(const Product* given) noexcept nogil
cdef void copy_matrix(
    real* target, int64_t target_stride, const real* source, int64_t down, int64_t across,
    int64_t rows, int64_t columns,
) noexcept nogil
cdef int64_t pack_panel(
    real* panel, const real* source, int64_t down, int64_t across, int64_t depth, int64_t columns
) noexcept nogil
