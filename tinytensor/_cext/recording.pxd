from libc.stdint cimport int64_t

from tinytensor._cext.tensor cimport Edge, TensorBase


cdef class Saved:
    cdef TensorBase value
    cdef int64_t version
    cdef Edge edge  # the history of a saved argument
    cdef int output  # or the place of a saved result among the node's outputs; else -1
    cdef str label


cdef class Rule:
    cdef readonly object function
    cdef readonly tuple inputs
    cdef readonly bint joint
    cdef tuple reads


cdef class Derivative:
    cdef str name
    cdef tuple parameters
    cdef tuple results
    cdef int outputs
    cdef list rules
    cdef set covered

    cdef tuple snapshot(self, tuple args, TensorBase target)
    cdef object record(self, tuple args, object result, bint in_place)
    cdef tuple capture(self, Rule rule, tuple args, tuple results, int outputs)
