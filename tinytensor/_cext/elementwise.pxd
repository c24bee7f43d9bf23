from libc.stdint cimport int64_t

from tinytensor._cext.dtypes cimport Code, DType
from tinytensor._cext.tensor cimport TensorBase


# Maps `count` contiguous items of data[1], data[2], ... to data[0], which may be one of them.
# Returns true if it met a division by zero.
ctypedef bint (*MapLoop)(char** data, int64_t count) noexcept nogil

cdef int register_map(
    str name, Code dtype, MapLoop loop, int inputs, Code result, double cycles, bint can_fail=*
) except -1
cpdef map(str name, TensorBase out, tuple operands, DType dtype)
