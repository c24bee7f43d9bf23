from libc.stdint cimport int64_t

from tinytensor._cext.tensor cimport Counter, Edge, TensorBase


cdef class Saved:
    cdef TensorBase value
    cdef int64_t version
    cdef Edge edge  # the history of a saved argument
    cdef int output  # or the place of a saved result among the node's outputs; else -1
    cdef str label
    cdef object unpacker  # if a hook has packed the value: a function that brings it back
    cdef Counter counter
    cdef tuple form  # and what it must bring back: (geometry, back end, whether it is dense)


cdef class Read:
    cdef int source
    cdef int place
    cdef str name


cdef class Rule:
    cdef readonly object function
    cdef tuple inputs
    cdef readonly bint joint
    cdef tuple reads
    cdef tuple bare_step  # the step on the tape, if the rule reads nothing


cdef class Derivative:
    cdef str name
    cdef tuple parameters
    cdef tuple results
    cdef int outputs
    cdef list rules
    cdef tuple uncovered  # the places of the parameters that have no rule and are not constants

    cdef bint will_read(self, tuple args, int place) except -1
    cdef tuple snapshot(self, tuple args, TensorBase target)
    cdef int record(self, tuple args, object result, bint in_place) except -1
    cdef object make_node(self, tuple args, object result, int outputs)
    cdef tuple capture(self, Rule rule, tuple args, object result, int outputs)
