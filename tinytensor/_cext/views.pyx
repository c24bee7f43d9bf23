"""Views: new sizes, strides and offsets over the same storage. No back end hears of them.

These functions do the arithmetic alone. The operators in `operators/` put them on the tape.
"""

from cpython.object cimport PyObject
from cpython.slice cimport PySlice_GetIndicesEx
from libc.stdint cimport int64_t

from tinytensor._cext.dtypes cimport DType, INT64
from tinytensor._cext.storage cimport Storage
from tinytensor._cext.tensor cimport (
    MAX_RANK, TensorBase, as_tuple, new_alias, new_tensor, read_ints, same_shape, wrap_dim
)


cdef extern from "Python.h":
    ctypedef struct SliceParts "PySliceObject":
        PyObject* start
        PyObject* stop
        PyObject* step

cdef extern from *:
    bint multiply_overflows "__builtin_mul_overflow" (int64_t, int64_t, int64_t*)


cdef struct Dims:
    int rank
    int64_t sizes[2 * MAX_RANK]  # room to overshoot; new_alias refuses a rank past MAX_RANK
    int64_t strides[2 * MAX_RANK]


cdef inline void append(Dims* dims, int64_t size, int64_t stride) noexcept:
    dims.sizes[dims.rank], dims.strides[dims.rank] = size, stride
    dims.rank += 1


cdef inline void keep(Dims* dims, TensorBase source, int start, int stop) noexcept:
    cdef int dim
    for dim in range(start, stop):
        append(dims, source.sizes[dim], source.strides[dim])


cdef inline TensorBase build(TensorBase source, Dims* dims, int64_t shift):
    return new_alias(source, dims.rank, dims.sizes, dims.strides, source.offset + shift)


cdef inline int64_t stride_outside(TensorBase source, int dim) noexcept:
    """The stride for a new dimension of size 1 in front of `dim`."""
    return source.sizes[dim] * source.strides[dim] if dim < source.rank else 1


cdef int resolve_shape(TensorBase source, object shape, Dims* dims, str name) except -1:
    """Read a new shape for `source`, working out a size given as -1."""
    cdef int dim, unknown = -1
    dims.rank = read_ints(shape, dims.sizes)
    known = 1  # a Python int, which cannot overflow
    for dim in range(dims.rank):
        if dims.sizes[dim] == -1 and unknown < 0:
            unknown = dim
        elif dims.sizes[dim] < 0:
            raise RuntimeError(f"{name}: shape {shape} may have one -1 and no other negative size")
        else:
            known *= dims.sizes[dim]
    if unknown >= 0 and known == 0 and source.count == 0:
        raise RuntimeError(f"{name}: the -1 in shape {shape} could be any size for 0 elements")
    if unknown >= 0 and known != 0 and source.count % known == 0:
        dims.sizes[unknown] = source.count // known
    elif unknown >= 0 or known != source.count:
        raise RuntimeError(f"{name}: shape {shape} does not hold {source.count} elements")
    return 0


cdef bint find_strides(TensorBase source, Dims* dims) noexcept:
    """Strides that give `source` the new sizes, if there are any.

    Old dimensions that continue one another in memory form a run. From the inside out, each new
    dimension takes a factor of the current run, and none may straddle two runs.
    """
    cdef int old = source.rank - 1, new
    if source.count == 0 and same_shape(source, dims.rank, dims.sizes):
        dims.rank = 0
        keep(dims, source, 0, source.rank)
        return True
    cdef int64_t left = 1, step = source.strides[old] if old >= 0 and source.count else 1
    for new in reversed(range(dims.rank)):
        if source.count == 0:
            dims.strides[new] = step
            step *= max(dims.sizes[new], 1)
            continue
        if left == 1 and dims.sizes[new] != 1:
            while source.sizes[old] == 1:
                old -= 1
            step = source.strides[old]
            while old >= 0 and (source.sizes[old] == 1 or source.strides[old] == step * left):
                left *= source.sizes[old]
                old -= 1
        if left % dims.sizes[new] != 0:
            return False
        dims.strides[new] = step
        step *= dims.sizes[new]
        left //= dims.sizes[new]
    return True


def can_view(TensorBase source not None, shape, str name):
    """Whether `source` can take `shape` without a copy."""
    cdef Dims dims
    resolve_shape(source, shape, &dims, name)
    return find_strides(source, &dims)


def view(TensorBase source not None, shape):
    cdef Dims dims
    resolve_shape(source, shape, &dims, "view")
    if not find_strides(source, &dims):
        raise RuntimeError(
            f"view: shape {tuple(source.shape)} with strides {source.stride()} cannot be seen as "
            f"{shape} without a copy; use reshape"
        )
    return build(source, &dims, 0)


def expand(TensorBase source not None, shape):
    cdef Dims dims
    cdef int dim, old
    cdef int64_t size, stride
    dims.rank = read_ints(shape, dims.sizes)
    if dims.rank < source.rank:
        raise RuntimeError(f"expand: {shape} has fewer dimensions than {tuple(source.shape)}")
    for dim in reversed(range(dims.rank)):
        old = dim - (dims.rank - source.rank)
        if old >= 0:
            size, stride = source.sizes[old], source.strides[old]
        else:
            size, stride = 1, dims.sizes[dim + 1] * dims.strides[dim + 1] if source.rank else 0
        if dims.sizes[dim] == -1 and old >= 0:
            dims.sizes[dim] = size
        if dims.sizes[dim] != size and (size != 1 or dims.sizes[dim] < 0):
            raise RuntimeError(
                f"expand: shape {tuple(source.shape)} cannot become {shape}: only a size of 1 grows"
            )
        dims.strides[dim] = stride if dims.sizes[dim] == size else 0
    return build(source, &dims, 0)


def permute(TensorBase source not None, order):
    cdef Dims dims
    cdef unsigned long long seen = 0
    cdef int dim
    dims.rank = 0
    if len(order) != source.rank:
        raise RuntimeError(f"permute: {order} does not list all of {source.rank} dimensions")
    for given in order:
        dim = wrap_dim(given, source.rank, "permute")
        if seen >> dim & 1:
            raise RuntimeError(f"permute: {order} lists dimension {dim} twice")
        seen |= 1ULL << dim
        keep(&dims, source, dim, dim + 1)
    return build(source, &dims, 0)


def transpose(TensorBase source not None, dim0, dim1):
    cdef Dims dims
    cdef int one = wrap_dim(dim0, source.rank, "transpose")
    cdef int two = wrap_dim(dim1, source.rank, "transpose")
    dims.rank = 0
    keep(&dims, source, 0, source.rank)
    if one != two:
        dims.sizes[one], dims.sizes[two] = dims.sizes[two], dims.sizes[one]
        dims.strides[one], dims.strides[two] = dims.strides[two], dims.strides[one]
    return build(source, &dims, 0)


def unsqueeze(TensorBase source not None, dim):
    cdef Dims dims
    cdef int place = wrap_dim(dim, source.rank + 1, "unsqueeze")
    dims.rank = 0
    keep(&dims, source, 0, place)
    append(&dims, 1, stride_outside(source, place))
    keep(&dims, source, place, source.rank)
    return build(source, &dims, 0)


def squeeze(TensorBase source not None, candidates):
    """Drop the dimensions of size 1 that are among `candidates`, counted from the front."""
    cdef Dims dims
    cdef int dim
    dims.rank = 0
    for dim in range(source.rank):
        if source.sizes[dim] != 1 or dim not in candidates:
            keep(&dims, source, dim, dim + 1)
    return build(source, &dims, 0)


cpdef TensorBase narrow(TensorBase source, int dim, int64_t start, int64_t length):
    """`length` entries from `start` along `dim`. Nothing here counts from the end."""
    cdef Dims dims
    if not (0 <= dim < source.rank and 0 <= start and 0 <= length <= source.sizes[dim] - start):
        raise RuntimeError(
            f"narrow: {length} entries from {start} do not fit dimension {dim} of shape "
            f"{tuple(source.shape)}"
        )
    dims.rank = 0
    keep(&dims, source, 0, source.rank)
    dims.sizes[dim] = length
    return build(source, &dims, start * source.strides[dim])


def diagonal(TensorBase source not None, offset, dim1, dim2):
    cdef Dims dims
    cdef int down = wrap_dim(dim1, source.rank, "diagonal"), dim
    cdef int across = wrap_dim(dim2, source.rank, "diagonal")
    if down == across:
        raise RuntimeError(f"diagonal: dimensions {dim1} and {dim2} must differ")
    cdef int64_t top = min(max(-offset, 0), source.sizes[down])
    cdef int64_t left = min(max(offset, 0), source.sizes[across])
    cdef int64_t length = min(source.sizes[down] - top, source.sizes[across] - left)
    dims.rank = 0
    for dim in range(source.rank):
        if dim != down and dim != across:
            keep(&dims, source, dim, dim + 1)
    append(&dims, length, source.strides[down] + source.strides[across])
    if length == 0:
        top = left = 0
    return build(source, &dims, top * source.strides[down] + left * source.strides[across])


def split(TensorBase source not None, int dim, lengths):
    """Consecutive stretches along `dim`."""
    cdef list pieces = []
    cdef int64_t start = 0, length
    for length in lengths:
        pieces.append(narrow(source, dim, start, length))
        start += length
    return tuple(pieces)


cpdef TensorBase select(TensorBase source, dim, index):
    cdef Dims dims
    if source.rank == 0:
        raise IndexError("select: a 0-d tensor has no dimension to index; use item() for its value")
    cdef int place = wrap_dim(dim, source.rank, "select")
    dims.rank = 0
    keep(&dims, source, 0, place)
    keep(&dims, source, place + 1, source.rank)
    return build(source, &dims, shift_to(source, place, index, "select"))


cdef int64_t shift_to(TensorBase source, int dim, object index, str name) except -1:
    """How many elements lie before entry `index` of `dim`. A negative one counts from the end."""
    size = source.sizes[dim]
    if not -size <= index < size:
        raise IndexError(f"{name}: index {index} is out of bounds for size {size} at dim {dim}")
    cdef int64_t position = index
    return (position + source.sizes[dim] if position < 0 else position) * source.strides[dim]


cdef inline bint is_bound(PyObject* bound) noexcept:
    return bound == <PyObject*>None or type(<object>bound) is int


def is_basic(tuple index not None):
    """Whether an index holds only plain ints, slices of them, None and `...`."""
    cdef SliceParts* parts
    for item in index:
        if type(item) is slice:
            parts = <SliceParts*><PyObject*>item
            if not (is_bound(parts.start) and is_bound(parts.stop) and is_bound(parts.step)):
                return False
        elif not (type(item) is int or item is None or item is Ellipsis):
            return False
    return True


def plain_picks(TensorBase source not None, tuple index not None):
    """The places and the tensors of an index that holds only `:` and int64 tensors, or else None.

    This is the usual advanced index, `x[:, ids]`, which needs no view, conversion or transfer.
    """
    cdef list dims = [], picks = []
    cdef TensorBase pick
    if len(index) > source.rank:
        return None
    for dim, item in enumerate(index):
        if isinstance(item, TensorBase):
            pick = <TensorBase>item
            if pick.dtype.code != INT64 or pick.rank == 0 or pick._backend is not source._backend:
                return None
            dims.append(dim)
            picks.append(pick)
        elif not (type(item) is slice and item.start is item.stop is item.step is None):
            return None
    return (dims, picks) if picks else None


def basic_index(TensorBase source not None, tuple index not None):
    cdef Dims dims
    cdef int dim = 0, used = 0, added = 0, skipped
    cdef int64_t shift = 0, stride
    cdef Py_ssize_t start, stop, step, length
    for item in index:
        added += item is None
        used += item is not None and item is not Ellipsis
    if used > source.rank:
        raise IndexError(f"index: {used} indices for a tensor of {source.rank} dimensions")
    if added > MAX_RANK:
        raise IndexError(f"index: a tensor has at most {MAX_RANK} dimensions")
    dims.rank, skipped = 0, source.rank - used
    for item in index:
        if item is None:
            append(&dims, 1, stride_outside(source, dim))
        elif item is Ellipsis:
            keep(&dims, source, dim, dim + skipped)
            dim, skipped = dim + skipped, 0
        elif type(item) is slice:
            PySlice_GetIndicesEx(item, source.sizes[dim], &start, &stop, &step, &length)
            if step < 0:
                raise ValueError(f"index: a slice's step must be positive, got {step}; use flip")
            if multiply_overflows(source.strides[dim], step, &stride):
                stride = source.strides[dim]  # so long a step is never taken
            append(&dims, length, stride)
            shift += start * source.strides[dim]
            dim += 1
        else:
            shift += shift_to(source, dim, item, "index")
            dim += 1
    keep(&dims, source, dim, source.rank)
    return build(source, &dims, shift)


def replace_dims(TensorBase source not None, int start, int stop, sizes, strides):
    """Other dimensions in place of those from `start` to `stop`. The caller vouches for them."""
    cdef Dims dims
    cdef int added
    dims.rank = 0
    keep(&dims, source, 0, start)
    added = read_ints(sizes, dims.sizes + start)
    read_ints(strides, dims.strides + start)
    if source.rank - (stop - start) + added > MAX_RANK:
        raise RuntimeError(f"a tensor has at most {MAX_RANK} dimensions")
    dims.rank += added
    keep(&dims, source, stop, source.rank)
    return build(source, &dims, 0)


def lay_along(TensorBase index not None, shape, int start):
    """`index` expanded to `shape`, with its own dimensions lying from `start` on."""
    cdef Dims dims
    cdef int dim, own
    dims.rank = read_ints(shape, dims.sizes)
    for dim in range(dims.rank):
        own = dim - start
        walks = 0 <= own < index.rank and index.sizes[own] == dims.sizes[dim]
        dims.strides[dim] = index.strides[own] if walks else 0
    return build(index, &dims, 0)


def elements_needed(shape, strides, offset):
    """The length of the shortest storage that holds a geometry, in exact arithmetic."""
    if 0 in shape:
        return 0
    for size, stride in zip(shape, strides):
        offset += (size - 1) * stride
    return offset + 1


def restride(TensorBase source not None, shape, strides, int64_t offset, DType dtype=None):
    """Any geometry that fits the storage of `source`, counted in elements of `dtype`."""
    cdef Dims dims
    cdef TensorBase result
    dtype = source.dtype if dtype is None else dtype
    dims.rank = read_ints(shape, dims.sizes)
    if read_ints(strides, dims.strides) != dims.rank:
        raise RuntimeError(f"as_strided: shape {shape} and strides {strides} differ in length")
    shape, strides = as_tuple(dims.sizes, dims.rank), as_tuple(dims.strides, dims.rank)
    if min((offset, 0) + shape + strides) < 0:
        raise RuntimeError(
            f"as_strided: shape {shape}, strides {strides} and offset {offset} must not be negative"
        )
    nbytes = elements_needed(shape, strides, offset) * dtype.itemsize
    if nbytes > source.memory.length:
        raise RuntimeError(
            f"as_strided: shape {shape}, strides {strides} and offset {offset} need {nbytes} "
            f"bytes, and the storage has {source.memory.length}"
        )
    result = new_alias(source, dims.rank, dims.sizes, dims.strides, offset)
    result.dtype = dtype
    return result


def from_storage(Storage storage not None, DType dtype not None, shape, strides, offset):
    """A tensor over `storage`, with a version counter of its own."""
    cdef int64_t nothing = 0
    cdef TensorBase holder = new_tensor(storage._backend, dtype, 1, &nothing, NULL)
    holder.memory = storage
    return restride(holder, shape, strides, offset)
