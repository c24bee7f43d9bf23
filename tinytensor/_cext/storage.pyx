"""Storage: a run of bytes on one device. Shape and dtype belong to the tensors that view it.

`tinytensor/_storage.py` attaches the methods that read and write the bytes.
"""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.exc cimport PyErr_SetFromErrno
from cpython.object cimport PyObject
from cpython.type cimport PyType_Modified
from posix.mman cimport MAP_FAILED, MAP_PRIVATE, MAP_SHARED, PROT_READ, PROT_WRITE, mmap, munmap
from posix.unistd cimport close

from tinytensor._cext.allocator cimport acquire, release
from tinytensor._cext.state cimport keep_for_other_threads

import os


cdef extern from "Python.h":
    ctypedef struct TypeFields "PyTypeObject":
        PyObject* tp_dict


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Storage:
    """The untyped memory behind one or more tensors."""

    def __init__(self, *args, device=None):
        if self._backend is not None:
            raise RuntimeError("UntypedStorage: this storage has its memory already")
        cdef Storage made = self._construct(*args, device=device)
        self.adopt(made)
        self._backend = made._backend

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

    def __getitem__(self, index):
        return self._get(index)

    def __setitem__(self, index, value):
        self._set(index, value)

    def __iter__(self):
        return iter(self.tolist())

    def __repr__(self):
        return self._describe()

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

    def _freeze(self):
        """Refuse all writes from now on: for a copy that stands where a view was asked for."""
        self.shared = self._read_only = True

    def _window(self):
        """The bytes as a memoryview for brief use, which leaves the storage free to grow later."""
        cdef Storage block
        if self.cached:  # give the block an owner of its own, which outlasts a move
            block = wrap_memory(self._backend, <size_t>self.address, self.length, self._owner)
            block.cached, self.cached, self._owner = True, False, block
        cdef Storage twin = wrap_memory(
            self._backend, <size_t>self.address, self.length, self._owner
        )
        twin._read_only = self._read_only
        return memoryview(twin)

    def _move_to(self, Storage other not None):
        """Take over the block of `other`, which holds a copy of the bytes. Every view follows."""
        if other.length < self.length or other._backend is not self._backend or other is self:
            raise ValueError("a storage can only move to another block, as large, on its device")
        self.adopt(other)
        if self.shared:  # whoever knows the old address may still read it
            self._owner = Moved(self._owner, other)
        self.shared, self._read_only = self.shared or other.shared, other._read_only

    @property
    def _mapping(self):
        """The mapped file that the bytes lie in, or None."""
        owner = self._owner
        while type(owner) is Moved or type(owner) is Storage:
            owner = owner._owner
        return owner if type(owner) is Mapping else None

    def __getbuffer__(self, Py_buffer* view, int flags):
        if not self._backend.host_memory:
            raise BufferError(f"the memory of a {self.device} storage is not on the host")
        self.shared = True
        PyBuffer_FillInfo(view, self, self.address, self.length, self._read_only, flags)

    cdef void adopt(self, Storage larger) noexcept:
        """Trade blocks with `larger`, which holds a copy of the bytes. Every view follows."""
        keep_for_other_threads(larger)
        self.address, larger.address = larger.address, self.address
        self.length, larger.length = larger.length, self.length
        self.cached, larger.cached = larger.cached, self.cached
        self._owner, larger._owner = larger._owner, self._owner


def attach(**members):
    """Give Storage methods that are written in the layers above it."""
    (<dict>(<TypeFields*>Storage).tp_dict).update(members)
    PyType_Modified(Storage)


@cython.final
cdef class Moved:
    """The owner of a storage's block, and the block that the storage had before."""

    cdef readonly object _owner
    cdef Storage before

    def __init__(self, owner, Storage before):
        self._owner, self.before = owner, before


@cython.final
cdef class Mapping:
    """The start of a file, mapped into memory. Writes reach the file only if it is `shared`.

    Unlike Python's `mmap`, a private mapping uses up no file descriptor.
    """

    cdef readonly size_t address
    cdef readonly size_t nbytes
    cdef readonly bint shared
    cdef readonly int descriptor  # open if `shared`, so that other processes can be given it
    cdef readonly object filename
    cdef object __weakref__

    def __cinit__(self, int descriptor, size_t nbytes, bint shared, filename=None):
        cdef int flags = MAP_SHARED if shared else MAP_PRIVATE
        self.descriptor = -1
        cdef void* block = mmap(NULL, nbytes or 1, PROT_READ | PROT_WRITE, flags, descriptor, 0)
        if block == MAP_FAILED:
            PyErr_SetFromErrno(OSError)
        self.address, self.nbytes = <size_t>block, nbytes
        self.shared, self.filename = shared, filename
        if shared:
            self.descriptor = os.dup(descriptor)

    def __dealloc__(self):
        if self.address:
            munmap(<void*>self.address, self.nbytes or 1)
            if self.descriptor >= 0:
                close(self.descriptor)

    def storage(self):
        """A cpu storage over all of it."""
        return wrap_memory(host, self.address, self.nbytes, self, shared=True)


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
