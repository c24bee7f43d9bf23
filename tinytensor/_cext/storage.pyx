"""Storage: a run of bytes on one device. Shape and dtype belong to the tensors that view it."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo

from tinytensor._cext.allocator cimport acquire, release


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Storage:
    """The untyped memory behind one or more tensors."""

    def __init__(self):
        raise TypeError("UntypedStorage: get one from a tensor, with untyped_storage()")

    def __dealloc__(self):
        if self.cached:
            release(self.address, self.length)

    def nbytes(self):
        """The length in bytes."""
        return self.length

    def size(self):
        """The length in bytes."""
        return self.length

    def __len__(self):
        return self.length

    def data_ptr(self):
        """The address of the first byte, on the storage's own device."""
        return <size_t>self.address

    def resizable(self):
        """Whether `Tensor.resize_` may move this storage to a larger block."""
        return not self.shared

    @property
    def device(self):
        return self._backend.device

    def _share(self):
        """Pin the address, before it is handed to another library."""
        self.shared = True

    def __getbuffer__(self, Py_buffer* view, int flags):
        if not self._backend.host_memory:
            raise BufferError(f"the memory of a {self.device} storage is not on the host")
        self.shared = True
        PyBuffer_FillInfo(view, self, self.address, self.length, self._read_only, flags)

    cdef void adopt(self, Storage larger) noexcept:
        """Trade blocks with `larger`, which holds a copy of the bytes. Every view follows."""
        self.address, larger.address = larger.address, self.address
        self.length, larger.length = larger.length, self.length
        self.cached, larger.cached = larger.cached, self.cached
        self._owner, larger._owner = larger._owner, self._owner


cdef object host = None


def install_host(backend):
    """Name the back end whose `allocate` is `allocate_host`, which is then called directly."""
    global host
    host = backend


cdef Storage new_storage(object backend, int64_t nbytes):
    cdef Storage storage
    storage = allocate_host(nbytes) if backend is host else <Storage?>backend.allocate(nbytes)
    storage._backend = backend
    return storage


cpdef Storage allocate_host(int64_t nbytes):
    """Uninitialised host memory from the caching allocator."""
    cdef Storage storage = Storage.__new__(Storage)
    storage.address = acquire(nbytes)
    storage.length, storage.cached = nbytes, True
    return storage


def wrap_memory(
    backend, size_t address, int64_t nbytes, owner, *, bint shared=False, bint read_only=False
):
    """A storage over memory that stays valid while `owner` lives.

    `shared` says that another library reads or writes it too.
    """
    cdef Storage storage = Storage.__new__(Storage)
    storage.address, storage.length = <char*>address, nbytes
    storage._backend, storage._owner = backend, owner
    storage.shared, storage._read_only = shared or read_only, read_only
    return storage
