cdef class Signature:
    cdef str name
    cdef readonly tuple names  # positional parameters, then keyword-only ones, then `*args`
    cdef readonly object body  # the function, taking all of those by position
    cdef tuple defaults
    cdef dict places
    cdef bytes kinds
    cdef int positional
    cdef int rest  # the parameter that collects further positional arguments, or -1
    cdef bint star  # whether that parameter is a real `*args`

    cdef tuple bind(self, tuple args, dict kwargs)
    cdef tuple line_up(self, tuple args, dict kwargs)
    cdef bint is_left_out(self, str name, tuple args, dict kwargs) except -1
    cdef object convert(self, object value, int place)


cpdef object as_number(object value)
