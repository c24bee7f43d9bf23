"""The strided tensor: a storage, the geometry that finds elements in it, and its place on the tape.

`tinytensor.Tensor` is a Python subclass of `TensorBase`, and the operators attach to that.
"""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.number cimport PyNumber_Index
from cpython.object cimport PyObject, PyObject_TypeCheck, PyTypeObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_SET_ITEM
from libc.string cimport memcmp

from tinytensor._cext.dtypes cimport FLOATING
from tinytensor._cext.state cimport is_used_elsewhere, keep_for_other_threads, thread_state
from tinytensor._cext.storage cimport new_storage

from tinytensor import _types
from tinytensor._cext import storage


cdef extern from "Python.h":
    long PyLong_AsLongAndOverflow(object number, int* overflow) except? -1

    ctypedef struct PyMappingMethods:
        object (*mp_subscript)(object, object)

    ctypedef struct TypeSlots "PyTypeObject":
        PyMappingMethods* tp_as_mapping
        object (*tp_new)(TypeSlots*, object, PyObject*)
        object (*tp_alloc)(TypeSlots*, Py_ssize_t)

cdef extern from *:
    bint multiply_overflows "__builtin_mul_overflow" (int64_t, int64_t, int64_t*)

cdef object Size = _types.Size
cdef type hollow_class = None
cdef dict stand_ins = {}  # for each back end, the storage that its hollow tensors point to
cdef int64_t FARTHEST = 2**56  # no storage bounds an empty view's offset; its address must not wrap


@cython.binding(True)
def _size_item(size, index):
    """`Size.__getitem__`: as a tuple's, but a slice of a Size is a Size."""
    if not isinstance(size, tuple):
        raise TypeError(f"Size: cannot index a {type(size).__name__}")
    items = (<TypeSlots*>tuple).tp_as_mapping.mp_subscript(size, index)
    if type(index) is not slice:
        return items
    part = (<TypeSlots*>Size).tp_alloc(<TypeSlots*>Size, len(<tuple>items))
    for place in range(len(<tuple>items)):
        item = (<tuple>items)[place]
        Py_INCREF(item)
        PyTuple_SET_ITEM(part, place, item)
    return part


Size.__getitem__ = _size_item


# The layers above hand these down at import, since this module may not import them.
def install_tensor_class(type cls):
    global tensor_class
    tensor_class = cls


def install_hollow_class(type cls):
    global hollow_class
    hollow_class = cls


def install_tape(module):
    global tape
    tape = module


def install_host(backend):
    global host
    host = backend
    storage.install_host(backend)


@cython.final
@cython.freelist(64)
cdef class Counter:
    """Counts the writes to a tensor and its views, so that the tape can tell a changed value."""


@cython.final
@cython.no_gc_clear
@cython.freelist(64)
cdef class Edge:
    """Output number `index` of a node on the tape, and the form that its gradient must have."""

    def __init__(self, node, int index, TensorBase tensor not None):
        self.node, self.index = node, index
        self.shape = as_tuple(tensor.sizes, tensor.rank)
        self.dtype, self.backend = tensor.dtype, tensor._backend

    def fits(self, TensorBase grad not None):
        """Whether `grad` has the shape, dtype and device of the tensor that it belongs to."""
        cdef int dim
        if grad.dtype is not self.dtype or grad._backend is not self.backend:
            return False
        if grad.rank != len(self.shape):
            return False
        for dim in range(grad.rank):
            if grad.sizes[dim] != <int64_t>self.shape[dim]:
                return False
        return True


@cython.no_gc_clear
cdef class TensorBase:
    def __dealloc__(self):
        if self.sizes != self.room:
            PyMem_Free(self.sizes)

    cdef int set_geometry(self, int rank, const int64_t* sizes, const int64_t* strides) except -1:
        cdef int64_t count = element_count(rank, sizes)
        cdef int64_t* block = self.room
        cdef int dim
        if rank > INLINE_RANK:
            block = <int64_t*>PyMem_Malloc(2 * rank * sizeof(int64_t))
            if block == NULL:
                raise MemoryError
        for dim in range(rank):
            block[dim], block[rank + dim] = sizes[dim], strides[dim]
        if self.sizes != self.room:
            PyMem_Free(self.sizes)
        self.rank, self.count, self.sizes, self.strides = rank, count, block, block + rank
        self.cached_shape = None
        return 0

    @property
    def shape(self):
        """The size of each dimension."""
        cdef int dim
        if self.cached_shape is None:
            shape = (<TypeSlots*>Size).tp_alloc(<TypeSlots*>Size, self.rank)
            for dim in range(self.rank):
                size = <object>self.sizes[dim]
                Py_INCREF(size)
                PyTuple_SET_ITEM(shape, dim, size)
            self.cached_shape = shape
        return self.cached_shape

    @property
    def ndim(self):
        """The number of dimensions."""
        return self.rank

    @property
    def device(self):
        """Where the elements are stored."""
        return self._backend.device

    def dim(self):
        """The number of dimensions."""
        return self.rank

    def numel(self):
        """The number of elements."""
        return self.count

    def size(self, dim=None):
        """The shape, or the size of one dimension."""
        return self.shape if dim is None else self.sizes[existing_dim(self, dim, "size")]

    def stride(self, dim=None):
        """How many elements apart neighbours lie in memory, along every dimension or one."""
        if dim is None:
            return as_tuple(self.strides, self.rank)
        return self.strides[existing_dim(self, dim, "stride")]

    def storage_offset(self):
        """How many elements into the storage the first element lies."""
        return self.offset

    def untyped_storage(self):
        """The memory behind this tensor."""
        return self.memory

    def data_ptr(self):
        """The address of the first element, or 0 if there is none."""
        return <size_t>address_of(self) if self.count and self.memory.address != NULL else 0

    def is_contiguous(self, *, memory_format=None):
        """Whether the elements lie in memory without gaps, in the order of `memory_format`."""
        cdef int order[MAX_RANK]
        if memory_format is None or memory_format is _types.preserve_format:
            return is_row_major(self)
        if memory_format is _types.contiguous_format:
            return is_row_major(self)
        return format_order(memory_format, self.rank, order) == 1 and is_packed(self, order)

    def is_inference(self):
        """Whether this tensor was made under `inference_mode`."""
        return self.counter.inference

    def __len__(self):
        if self.rank == 0:
            raise TypeError("len: a 0-d tensor has no length")
        return self.sizes[0]

    @property
    def _geometry(self):
        return _types.Geometry(
            as_tuple(self.sizes, self.rank), self.stride(), self.offset, self.dtype
        )

    @property
    def _version(self):
        return self.counter.writes

    def _count_write(self):
        self.counter.writes += 1

    @property
    def requires_grad(self):
        """Whether operators on this tensor are recorded for `backward`."""
        return needs_grad(self)

    @requires_grad.setter
    def requires_grad(self, value):
        if not isinstance(value, bool):
            raise RuntimeError(f"requires_grad: expected True or False, got {value!r}")
        if self.has_history or is_stale(self):
            if not value:
                raise RuntimeError("requires_grad: only a leaf can turn it off; use detach()")
        elif value and self.dtype.category < FLOATING:
            raise RuntimeError(
                f"requires_grad: a gradient needs a floating-point or complex dtype, "
                f"not {self.dtype}"
            )
        elif value and self.counter.inference and not thread_state().inference:
            raise RuntimeError("requires_grad: clone a tensor made under inference_mode first")
        else:
            self.wants_grad = value

    @property
    def is_leaf(self):
        """Whether no recorded operator made this tensor."""
        return not (self.has_history or is_stale(self))

    @property
    def grad_fn(self):
        """The node of the operator that made this tensor, or None for a leaf."""
        return edge_of(self).node if self.has_history or is_stale(self) else None

    @property
    def grad(self):
        """The gradient that `backward` has summed for this tensor, or None."""
        return self.gradient

    @grad.setter
    def grad(self, value):
        cdef TensorBase grad
        if value is not None:
            if not isinstance(value, TensorBase):
                raise TypeError(f"grad: expected a tensor or None, got {type(value).__name__}")
            grad = value
            if grad is self:
                raise RuntimeError("grad: a tensor cannot be its own gradient")
            if not (
                same_shape(grad, self.rank, self.sizes)
                and grad.dtype is self.dtype
                and grad._backend is self._backend
            ):
                raise RuntimeError(f"grad: expected {describe(self)}, got {describe(grad)}")
        self.gradient = value

    @grad.deleter
    def grad(self):
        self.gradient = None

    def _become(self, TensorBase other not None):
        """Take the storage, geometry, dtype and device of `other`, and stay the same object."""
        cdef Storage old = self.memory  # freeing it may run any code, so that comes last
        if is_hollow(other) and not is_hollow(self):
            raise RuntimeError(f"a dense tensor cannot become a {other._kind} one in place")
        if old is not None and other.memory is not old:
            keep_for_other_threads(old)
        if old is None or not same_form(self, other):
            if old is not None and is_used_elsewhere(self):
                raise RuntimeError(
                    f"{describe(self)} cannot change its shape, strides, dtype or device while an "
                    "operator in another thread is using it"
                )
            self.set_geometry(other.rank, other.sizes, other.strides)
        self.memory, self.offset = other.memory, other.offset
        self.dtype, self._backend = other.dtype, other._backend
        if other.memory is not old:
            self._base = None
        if self.edge is not None and not self.has_history:
            self.edge = new_edge(self.edge.node, 0, self)

    def _forget_history(self):
        """Become a leaf that needs no gradient and is nobody's view."""
        self.wants_grad = self.has_history = False
        self.edge = self.base_edge = self._base = self._view_limit = None

    def _alias_as(self, cls, *, bint own_counter=False):
        """A leaf of class `cls` over the same elements."""
        if not issubclass(cls, TensorBase):
            raise TypeError(f"expected a subclass of Tensor, got {cls.__name__}")
        cdef TensorBase twin = blank(<type>cls)  # a checked cast would refuse a metaclass
        twin._become(self)
        twin.counter = self.counter
        if own_counter:
            twin.counter = Counter.__new__(Counter)
            twin.counter.inference = self.counter.inference
        return twin


def describe(TensorBase tensor not None):
    """A tensor's form, for error messages."""
    return f"a {tensor.dtype._name} tensor of shape {tuple(tensor.shape)} on {tensor.device}"


cdef bint same_form(TensorBase first, TensorBase second) noexcept:
    """Whether a kernel that was planned for one tensor suits the other."""
    return (
        first.dtype is second.dtype
        and first._backend is second._backend
        and same_shape(first, second.rank, second.sizes)
        and memcmp(first.strides, second.strides, first.rank * sizeof(int64_t)) == 0
    )


cdef inline TensorBase blank(type cls):
    return <TensorBase>(<TypeSlots*>TensorBase).tp_new(<TypeSlots*>cls, (), NULL)


cdef inline bint is_hollow(TensorBase tensor) noexcept:
    if type(tensor) is tensor_class:
        return False
    return PyObject_TypeCheck(tensor, <PyTypeObject*>hollow_class)


def new_hollow(cls, shape, DType dtype not None, backend):
    """See `Hollow`. All its elements lie on one read-only spot, so no slip can reach memory."""
    cdef int64_t sizes[MAX_RANK]
    cdef int64_t strides[MAX_RANK]
    cdef int dim, rank = read_ints(shape, sizes)
    if not issubclass(cls, hollow_class):
        raise TypeError(f"expected a subclass of Hollow, got {cls.__name__}")
    for dim in range(rank):
        strides[dim] = 0
    cdef TensorBase tensor = blank(<type>cls)
    tensor.set_geometry(rank, sizes, strides)
    tensor.memory = stand_ins.get(backend)
    if tensor.memory is None:
        tensor.memory = stand_ins[backend] = new_storage(backend, 16)  # the widest element
        tensor.memory.shared = tensor.memory._read_only = True
    tensor.dtype, tensor._backend = dtype, backend
    tensor.counter = Counter.__new__(Counter)
    tensor.counter.inference = thread_state().inference
    return tensor


def hollow_over(cls, TensorBase source not None, int skipped):
    """A hollow tensor with the geometry and counter of `source[0, ...]`, for `skipped` zeros."""
    if not issubclass(cls, hollow_class):
        raise TypeError(f"expected a subclass of Hollow, got {cls.__name__}")
    if not 0 <= skipped <= source.rank or 0 in source.shape[:skipped]:
        raise IndexError(f"{describe(source)} has no first slice along {skipped} dimensions")
    cdef TensorBase tensor = blank(<type>cls)
    tensor.set_geometry(source.rank - skipped, source.sizes + skipped, source.strides + skipped)
    tensor.memory, tensor.offset, tensor.counter = source.memory, source.offset, source.counter
    tensor.dtype, tensor._backend = source.dtype, source._backend
    return tensor


cdef int64_t element_count(int rank, const int64_t* sizes) except -1:
    cdef int64_t count = 1, span = 1
    cdef int dim
    if rank > MAX_RANK:
        raise RuntimeError(f"a tensor has at most {MAX_RANK} dimensions, got {rank}")
    for dim in range(rank):
        if sizes[dim] < 0:
            raise RuntimeError(f"shape {as_tuple(sizes, rank)} has a negative size")
        # Strides skip sizes of 0, so the other sizes must not overflow even in an empty tensor.
        if multiply_overflows(span, max(sizes[dim], 1), &span):
            raise RuntimeError(f"shape {as_tuple(sizes, rank)} overflows a 64-bit count")
        count *= sizes[dim]
    return count


cdef TensorBase new_tensor(
    object backend, DType dtype, int rank, const int64_t* sizes, const int64_t* strides
):
    """An uninitialised tensor. `strides` must leave no gaps; NULL means row-major."""
    cdef TensorBase tensor = blank(tensor_class)
    cdef int64_t step = 1, nbytes
    cdef int dim
    tensor.set_geometry(rank, sizes, sizes if strides == NULL else strides)
    if strides == NULL:
        for dim in reversed(range(rank)):
            tensor.strides[dim] = step
            step *= max(sizes[dim], 1)
    if multiply_overflows(tensor.count, dtype.itemsize, &nbytes):
        raise RuntimeError(f"shape {as_tuple(sizes, rank)} overflows a 64-bit count of bytes")
    tensor.memory = new_storage(backend, nbytes)
    tensor.dtype, tensor._backend = dtype, backend
    tensor.counter = Counter.__new__(Counter)
    tensor.counter.inference = thread_state().inference
    return tensor


cdef TensorBase new_alias(
    TensorBase source, int rank, const int64_t* sizes, const int64_t* strides, int64_t offset
):
    """Another geometry over the storage of `source`, with its version counter and no history."""
    cdef TensorBase tensor = blank(tensor_class)
    tensor.set_geometry(rank, sizes, strides)
    if tensor.count == 0 and not 0 <= offset <= FARTHEST:
        offset = FARTHEST
    tensor.memory, tensor.offset, tensor.counter = source.memory, offset, source.counter
    tensor.dtype, tensor._backend = source.dtype, source._backend
    return tensor


cpdef TensorBase alias(TensorBase source):
    """The same elements and version counter, with no history."""
    if is_hollow(source):
        return source._alias_as(type(source))
    return new_alias(source, source.rank, source.sizes, source.strides, source.offset)


cdef Edge new_edge(object node, int index, TensorBase tensor):
    cdef Edge edge = Edge.__new__(Edge)
    edge.node, edge.index, edge.shape = node, index, as_tuple(tensor.sizes, tensor.rank)
    edge.dtype, edge.backend = tensor.dtype, tensor._backend
    return edge


cpdef Edge edge_of(TensorBase tensor):
    """Where the gradient of `tensor` goes, or None if it needs none."""
    if is_stale(tensor):
        tape.rebuild_view(tensor)
    if not tensor.wants_grad:
        return None
    if tensor.edge is None:
        node = tape.LeafNode(tensor)
        if tensor.edge is None:  # unless another thread got here meanwhile
            tensor.edge = new_edge(node, 0, tensor)
    return tensor.edge


def current_edge(TensorBase tensor not None):
    """The edge that `tensor` has now, without making or refreshing one."""
    return tensor.edge


cpdef set_history(TensorBase tensor, Edge edge):
    """Make `tensor` the output that `edge` names."""
    tensor.edge = edge
    tensor.wants_grad = tensor.has_history = True
    if tensor._base is not None:
        tensor.base_edge = tensor._base.edge


cdef tuple as_tuple(const int64_t* values, int count):
    cdef tuple result = (<TypeSlots*>tuple).tp_alloc(<TypeSlots*>tuple, count) if count else ()
    cdef int place
    for place in range(count):
        value = <object>values[place]
        Py_INCREF(value)
        PyTuple_SET_ITEM(result, place, value)
    return result


cdef int read_ints(object values, int64_t* into) except -1:
    """Copy a sequence of at most MAX_RANK integers, and return how many there were."""
    cdef int count = 0
    for value in values:
        if count == MAX_RANK:
            raise RuntimeError(f"a tensor has at most {MAX_RANK} dimensions, got {len(values)}")
        into[count] = value if type(value) is int else PyNumber_Index(value)
        count += 1
    return count


cpdef int wrap_dim(object dim, int rank, str name) except -1:
    """A dimension counted from the front. A 0-d tensor answers to 0 and -1, as a vector does."""
    cdef int limit = max(rank, 1), overflow
    if type(dim) is not int:
        if isinstance(dim, bool) or not hasattr(dim, "__index__"):
            raise TypeError(f"{name}: a dimension must be an int, got {type(dim).__name__}")
        dim = PyNumber_Index(dim)
    cdef long number = PyLong_AsLongAndOverflow(dim, &overflow)
    if overflow or not -limit <= number < limit:
        raise IndexError(f"{name}: dimension {dim} is outside [{-limit}, {limit - 1}]")
    return number + limit if number < 0 else number


cdef int existing_dim(TensorBase tensor, object dim, str name) except -1:
    if tensor.rank == 0:
        raise IndexError(f"{name}: a 0-d tensor has no dimension {dim}")
    return wrap_dim(dim, tensor.rank, name)


cdef int format_order(object memory_format, int rank, int* order) except -1:
    """List the dimensions from innermost to outermost. Returns 0 if the rank does not suit."""
    cdef int place
    if memory_format is _types.contiguous_format:
        for place in range(rank):
            order[place] = rank - 1 - place
        return 1
    if memory_format is not _types.channels_last and memory_format is not _types.channels_last_3d:
        raise TypeError(f"expected a memory format with a fixed order, got {memory_format!r}")
    if rank != (4 if memory_format is _types.channels_last else 5):
        return 0
    order[0], order[rank - 1] = 1, 0
    for place in range(1, rank - 1):
        order[place] = rank - place
    return 1


cdef bint is_packed(TensorBase tensor, const int* order) noexcept:
    cdef int64_t step = 1
    cdef int place, dim
    for place in range(tensor.rank):
        dim = order[place]
        if tensor.sizes[dim] != 1 and tensor.strides[dim] != step:
            return False
        step *= tensor.sizes[dim]
    return True


cdef bint is_row_major(TensorBase tensor) noexcept:
    cdef int64_t step = 1
    cdef int dim
    for dim in reversed(range(tensor.rank)):
        if tensor.sizes[dim] != 1 and tensor.strides[dim] != step:
            return tensor.count == 0
        step *= tensor.sizes[dim]
    return True
