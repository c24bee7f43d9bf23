from libc.stdint cimport int64_t

from tinytensor._cext.dtypes cimport DType
from tinytensor._cext.tensor cimport TensorBase


cdef int follow_strides(tuple operands, int rank, const int64_t* sizes, int64_t* strides) except -1
cpdef TensorBase allocate_like(TensorBase model, DType dtype=*, object backend=*)
cpdef bint is_dense(TensorBase tensor) noexcept
cpdef bint may_overlap_itself(TensorBase tensor) noexcept
cdef bint repeats_elements(TensorBase tensor) noexcept
cpdef bint may_overlap(TensorBase first, TensorBase second) noexcept
cdef bint same_elements(TensorBase first, TensorBase second) noexcept
