from libc.stdint cimport int64_t

from tinytensor._cext.dtypes cimport DType
from tinytensor._cext.storage cimport Storage


cdef enum:
    MAX_RANK = 64
    INLINE_RANK = 5  # sizes and strides up to this rank need no allocation of their own


cdef class Counter:
    cdef int64_t writes
    cdef bint inference  # made under inference_mode


cdef class Edge:
    cdef readonly object node
    cdef readonly int index
    cdef readonly tuple shape
    cdef readonly DType dtype
    cdef readonly object backend


cdef class TensorBase:
    # Element (i, j, ...) is item number `offset + i * strides[0] + j * strides[1] + ...` of memory.
    cdef Storage memory
    cdef readonly DType dtype
    cdef readonly object _backend
    cdef int rank
    cdef int64_t offset
    cdef int64_t count
    cdef int64_t* sizes
    cdef int64_t* strides
    cdef int64_t room[2 * INLINE_RANK]
    cdef object cached_shape

    # What the tape knows about this tensor.
    cdef Counter counter  # shared with every view
    cdef bint wants_grad
    cdef bint has_history  # false for a leaf
    cdef Edge edge  # where this tensor's gradient goes; a leaf gets one on first use
    cdef object gradient
    cdef readonly TensorBase _base  # the tensor that a view was taken from, never itself a view
    cdef Edge base_edge  # the history that the base had when `edge` was made
    cdef public str _view_limit  # why this view must not be written to, if there is a reason

    cdef int set_geometry(self, int rank, const int64_t* sizes, const int64_t* strides) except -1


cdef object tape  # the module tinytensor.autograd.tape
cdef object host  # the cpu back end
cdef type tensor_class

cdef TensorBase new_tensor(
    object backend, DType dtype, int rank, const int64_t* sizes, const int64_t* strides
)
cdef TensorBase new_alias(
    TensorBase source, int rank, const int64_t* sizes, const int64_t* strides, int64_t offset
)
cpdef TensorBase alias(TensorBase source)
cdef Edge new_edge(object node, int index, TensorBase tensor)
cpdef Edge edge_of(TensorBase tensor)
cpdef set_history(TensorBase tensor, Edge edge)
cdef tuple as_tuple(const int64_t* values, int count)
cdef int read_ints(object values, int64_t* into) except -1
cpdef int wrap_dim(object dim, int rank, str name) except -1
cdef bint is_row_major(TensorBase tensor) noexcept
cdef int format_order(object memory_format, int rank, int* order) except -1


cdef inline char* address_of(TensorBase tensor) noexcept:
    return tensor.memory.address + tensor.offset * tensor.dtype.itemsize


cdef inline bint is_stale(TensorBase tensor) noexcept:
    """Whether this is a view whose base has been given a new history since."""
    cdef TensorBase base = tensor._base
    return base is not None and base.has_history and base.edge is not tensor.base_edge


cdef inline bint needs_grad(TensorBase tensor) noexcept:
    return tensor.wants_grad or is_stale(tensor)


cdef inline bint same_shape(TensorBase tensor, int rank, const int64_t* sizes) noexcept:
    cdef int dim
    if tensor.rank != rank:
        return False
    for dim in range(rank):
        if tensor.sizes[dim] != sizes[dim]:
            return False
    return True
