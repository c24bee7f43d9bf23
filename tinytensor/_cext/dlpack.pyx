"""DLPack 1.0: lends memory to another library, or borrows it, inside a Python capsule.

The taker renames the capsule to say that it now has the duty to call the deleter. If nobody takes
it, the capsule's own destructor does. Libraries from before 1.0 use a struct without a version.
"""

from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid, PyCapsule_SetName
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free

from tinytensor._cext.dtypes cimport DType
from tinytensor._cext.tensor cimport MAX_RANK, TensorBase, address_of, as_tuple, host

from tinytensor._cext import dtypes, storage, views


cdef extern from "Python.h":
    bint Py_IsInitialized() nogil
    bint is_named "PyCapsule_IsValid" (PyObject* capsule, const char* name)
    void* content_of "PyCapsule_GetPointer" (PyObject* capsule, const char* name)
    object new_capsule "PyCapsule_New" (void*, const char*, void (*)(PyObject*) noexcept)

cdef enum:
    READ_ONLY = 1
    IS_COPY = 2

cdef struct Description:
    void* data
    int32_t device_type, device_id, rank
    uint8_t kind, bits
    uint16_t lanes
    int64_t* sizes
    int64_t* strides  # NULL means row-major
    uint64_t byte_offset

cdef struct Legacy:
    Description tensor
    void* context
    void (*deleter)(void*) noexcept nogil

cdef struct Versioned:
    uint32_t major, minor
    void* context
    void (*deleter)(void*) noexcept nogil
    uint64_t flags
    Description tensor

cdef union Header:
    Legacy legacy
    Versioned versioned

# All that we allocate for one loan. The header comes first, so the deleter gets this address.
cdef struct Loan:
    Header header
    PyObject* memory
    int64_t sizes[MAX_RANK]
    int64_t strides[MAX_RANK]

cdef dict KINDS = {
    "int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6, "float8_e4m3fn": 10,
    "float8_e4m3fnuz": 11, "float8_e5m2": 12, "float8_e5m2fnuz": 13, "float8_e8m0fnu": 14,
}
cdef dict ENCODINGS = {
    dtype: (KINDS.get(name) or KINDS[name.rstrip("0123456789")], 8 * dtype.itemsize, 1)
    for name, dtype in dtypes.BY_NAME.items()
}
cdef dict DTYPES = {encoding: dtype for dtype, encoding in ENCODINGS.items()}


cdef void end_loan(void* loan) noexcept nogil:
    if Py_IsInitialized():  # the borrower may outlive the interpreter
        with gil:
            Py_DECREF(<object>(<Loan*>loan).memory)
    free(loan)


cdef void drop_untaken(PyObject* capsule) noexcept:
    if is_named(capsule, "dltensor"):
        end_loan(content_of(capsule, "dltensor"))
    elif is_named(capsule, "dltensor_versioned"):
        end_loan(content_of(capsule, "dltensor_versioned"))


def lend(TensorBase tensor not None, bint versioned, bint is_copy, tuple device not None):
    """A capsule that describes a tensor on DLPack's `device`, and keeps its storage alive."""
    cdef int dim
    cdef int32_t device_type, device_id
    device_type, device_id = device
    if tensor.memory._read_only and not versioned:
        raise BufferError("to_dlpack: only DLPack 1.0 can mark memory read-only; clone it first")
    cdef Loan* loan = <Loan*>calloc(1, sizeof(Loan))
    if loan == NULL:
        raise MemoryError
    cdef Description* description = &loan.header.legacy.tensor
    if versioned:
        description = &loan.header.versioned.tensor
        loan.header.versioned.major, loan.header.versioned.deleter = 1, end_loan
        loan.header.versioned.flags = READ_ONLY * tensor.memory._read_only + IS_COPY * is_copy
    else:
        loan.header.legacy.deleter = end_loan
    for dim in range(tensor.rank):
        loan.sizes[dim], loan.strides[dim] = tensor.sizes[dim], tensor.strides[dim]
    description.data = address_of(tensor) if tensor.count else NULL
    description.device_type, description.device_id = device_type, device_id
    description.rank = tensor.rank
    description.kind, description.bits, description.lanes = ENCODINGS[tensor.dtype]
    description.sizes, description.strides = loan.sizes, loan.strides
    tensor.memory.shared = True
    loan.memory = <PyObject*>tensor.memory
    Py_INCREF(tensor.memory)
    if versioned:
        return new_capsule(loan, "dltensor_versioned", drop_untaken)
    return new_capsule(loan, "dltensor", drop_untaken)


cdef class Debt:
    """Hands borrowed memory back when the last tensor over it has gone."""

    cdef void* header
    cdef void (*deleter)(void*) noexcept nogil

    def __dealloc__(self):
        if self.deleter != NULL:
            self.deleter(self.header)


cdef tuple read_strides(Description* description, tuple shape):
    cdef list strides = []
    if description.strides == NULL:
        step = 1
        for size in shape[::-1]:
            strides.insert(0, step)
            step *= max(size, 1)
        return tuple(strides)
    for size, stride in zip(shape, as_tuple(description.strides, description.rank)):
        if stride < 0 and size > 1:
            raise BufferError("from_dlpack: cannot share memory with a negative stride; copy it")
        strides.append(abs(stride))
    return tuple(strides)


def borrow(capsule, find_backend):
    """A tensor over the memory that a capsule describes. A refused capsule stays untaken."""
    cdef bint versioned = PyCapsule_IsValid(capsule, "dltensor_versioned")
    if not versioned and not PyCapsule_IsValid(capsule, "dltensor"):
        raise RuntimeError("from_dlpack: expected a DLPack capsule that has not been used yet")
    cdef const char* name = b"dltensor"
    if versioned:
        name = b"dltensor_versioned"
    cdef Header* header = <Header*>PyCapsule_GetPointer(capsule, name)
    if versioned and header.versioned.major != 1:
        raise BufferError(f"from_dlpack: reads DLPack 1, got version {header.versioned.major}")
    cdef Description* description = &header.versioned.tensor if versioned else &header.legacy.tensor
    backend = find_backend(description.device_type, description.device_id)
    encoding = (description.kind, description.bits, description.lanes)
    cdef DType dtype = DTYPES.get(encoding)
    if dtype is None:
        raise BufferError(f"from_dlpack: no dtype has the (code, bits, lanes) {encoding}")
    if not 0 <= description.rank <= MAX_RANK:
        raise BufferError(f"from_dlpack: a tensor cannot have {description.rank} dimensions")
    shape = as_tuple(description.sizes, description.rank)
    strides = read_strides(description, shape)
    cdef size_t address = <size_t>description.data + description.byte_offset
    if address % (dtype.to_real() if backend is host else dtype).itemsize:
        raise BufferError("from_dlpack: the elements are not aligned in memory; copy them")

    cdef Debt debt = Debt()
    memory = storage.wrap_memory(
        backend, address, views.elements_needed(shape, strides, 0) * dtype.itemsize, debt,
        shared=True, read_only=versioned and header.versioned.flags & READ_ONLY,
    )
    tensor = views.from_storage(memory, dtype, shape, strides, 0)
    if versioned:
        PyCapsule_SetName(capsule, "used_dltensor_versioned")
    else:
        PyCapsule_SetName(capsule, "used_dltensor")
    debt.header = header
    debt.deleter = header.versioned.deleter if versioned else header.legacy.deleter
    return tensor
