cdef class ThreadState:
    cdef public bint grad_enabled
    cdef public bint inference
    cdef public bint overrides_enabled  # whether `__torch_function__` is consulted
    cdef public tuple handlers  # None, or (top handler, the stack below it)


cpdef ThreadState thread_state()
