from tinytensor._cext.dtypes cimport DType
from tinytensor._cext.tensor cimport TensorBase


cpdef enum Promotion:
    COMMON  # compute in the operands' common dtype
    TO_FLOAT  # the same, but integers and booleans become the default float
    COMPARE  # compute in the common dtype, and give bool
    LOGICAL  # compute in bool
    TO_REAL  # compute in the common dtype; a complex result is stored as real
    MASKED  # the first operand is a condition and has no say in the dtype


cdef class KernelCall:
    cdef str name
    cdef tuple operands
    cdef DType dtype
    cdef bint row_major


cdef TensorBase evaluate(
    str operator, KernelCall call, Promotion promotion, int accepts, TensorBase destination
)
