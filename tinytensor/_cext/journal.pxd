cdef dict listeners  # by thread; None while nobody listens, which is all that a kernel tests

cdef void note(tuple event) noexcept
cdef str library_of(void* function)


cdef inline void note_kernel(str family, str name, object dtype, void* loop) noexcept:
    if listeners is not None:
        note(("kernel", f"{family} {name} in {dtype._name}", library_of(loop)))
