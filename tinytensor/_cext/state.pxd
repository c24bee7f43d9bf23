cdef class ThreadState:
    cdef public bint grad_enabled
    cdef public bint inference
    cdef public bint overrides_enabled  # whether `__torch_function__` is consulted
    cdef public tuple handlers  # None, or (top handler, the stack below it)
    cdef tuple operands  # the arguments of the outermost operator that is running, or None
    cdef list kept  # memory that other threads have let go of meanwhile, or None


cpdef ThreadState thread_state()
cdef bint is_used_elsewhere(object tensor) noexcept
cdef int keep_for_other_threads(object memory) except -1
