from tinytensor._cext.tensor cimport TensorBase


cpdef check_writable(str operator, TensorBase target, bint uniform=*)
cdef check_fits(str operator, TensorBase target, TensorBase result)
cdef tuple out_tensors(str operator, object out)
cdef store_outs(str operator, tuple outs, object result, bint casts)
