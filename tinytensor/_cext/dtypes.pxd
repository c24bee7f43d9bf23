cdef enum Code:
    BOOL, UINT8, INT8, INT16, INT32, INT64, FLOAT16, BFLOAT16, FLOAT32, FLOAT64
    COMPLEX64, COMPLEX128, DTYPE_COUNT

# Promotion never moves down this list.
cdef enum Category:
    BOOLEAN, INTEGER, FLOATING, COMPLEX


cdef class DType:
    cdef Code code
    cdef Category category
    cdef readonly int itemsize
    cdef readonly str _name


cdef DType from_code(Code code)
cpdef DType get_default_dtype()
cpdef DType promote_types(DType type1, DType type2)
cpdef DType number_dtype(object number)
