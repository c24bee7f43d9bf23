cdef char* acquire(size_t nbytes) except NULL
cdef void release(char* block, size_t nbytes) noexcept
