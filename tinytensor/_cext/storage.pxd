from libc.stdint cimport int64_t


cdef class Storage:
    cdef char* address
    cdef int64_t length
    cdef bint cached  # the address came from our allocator, and goes back to it
    cdef bint shared  # someone else knows the address, so it must never move
    cdef readonly bint _read_only
    cdef readonly object _owner
    cdef readonly object _backend

    cdef void adopt(self, Storage larger) noexcept


cdef Storage new_storage(object backend, int64_t nbytes)
