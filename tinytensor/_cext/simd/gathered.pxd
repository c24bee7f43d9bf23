from libc.stdint cimport int64_t

from tinytensor._cext.simd.vector cimport real


cdef void gather_rows(
    real* buffer, int64_t stride, const real* source, const int64_t* offsets, int64_t rows,
    int64_t across, int64_t columns,
) noexcept nogil
cdef void scatter_rows(
    const real* buffer, int64_t stride, real* target, const int64_t* offsets, int64_t rows,
    int64_t across, int64_t columns,
) noexcept nogil
