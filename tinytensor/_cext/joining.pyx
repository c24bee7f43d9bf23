"""Concatenation on any back end: one allocation, and one copy into a window of it per tensor.

It is compiled because a data loader joins many small tensors, where the loop is the whole cost. On
the cpu, row-major tensors are all copied in one parallel loop, since each alone may be too small.
"""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t

from tinytensor._cext.casts cimport Cast, find_cast
from tinytensor._cext.dtypes cimport DType, promote_types
from tinytensor._cext.parallel cimport Share, parallel_for
from tinytensor._cext.planner cimport Grid
from tinytensor._cext.tensor cimport (
    MAX_RANK, TensorBase, address_of, as_tuple, host, is_row_major, new_alias, same_shape, wrap_dim
)

from tinytensor._cext.layout import allocate, likely_format


cdef enum:
    BAND_BYTES = 1 << 16  # of the result at a time, so that narrow pieces find it in the cache
    NARROW = 4  # items in a row, below which a copy does better to walk down the columns

# Seen as matrices, with the joined dimension and all after it as columns, pieces lie side by side.
cdef struct Piece:
    Grid source
    Cast cast
    int64_t width

cdef struct Join:
    Grid result
    int64_t width
    Piece* pieces
    Py_ssize_t count


cdef void copy_window(
    Join* job, int64_t top, int64_t height, int64_t left, int64_t right
) noexcept nogil:
    cdef int64_t start = 0, first, last
    cdef Py_ssize_t place
    cdef Piece* piece
    cdef Grid to = job.result, at
    for place in range(job.count):
        piece = &job.pieces[place]
        first, last = max(left, start), min(right, start + piece.width)
        if first < last:
            at = piece.source
            at.data += top * at.down + (first - start) * at.across
            to.data = job.result.data + top * to.down + first * to.across
            if last - first < NARROW:
                piece.cast(
                    Grid(to.data, to.down, to.across), Grid(at.data, at.down, at.across),
                    last - first, height,
                )
            else:
                piece.cast(to, at, height, last - first)
        start += piece.width


cdef void copy_share(void* context, Share* share) noexcept nogil:
    """A stretch of the result's items: part of a row, or else a band of whole ones, at a time."""
    cdef Join* job = <Join*>context
    cdef int64_t start = share.start, band = max(BAND_BYTES // job.result.down, 8)
    cdef int64_t left, right, height
    while start < share.stop:
        left = start % job.width
        right = min(job.width, left + share.stop - start)
        height = 1 if right - left < job.width else min(band, (share.stop - start) // job.width)
        copy_window(job, start // job.width, height, left, right)
        start += height * (right - left)


cdef int join_on_host(TensorBase result, tuple tensors, int axis) except -1:
    cdef int64_t rows = 1, size = result.dtype.itemsize
    cdef TensorBase tensor
    cdef Piece* piece
    cdef Join job
    cdef int dim
    for dim in range(axis):
        rows *= result.sizes[dim]
    job.width, job.count = result.count // rows, len(tensors)
    job.result = Grid(address_of(result), size, job.width * size)
    job.pieces = piece = <Piece*>PyMem_Malloc(job.count * sizeof(Piece))
    if job.pieces == NULL:
        raise MemoryError
    try:
        for tensor in tensors:
            piece.width, size = tensor.count // rows, tensor.dtype.itemsize
            piece.source = Grid(address_of(tensor), size, piece.width * size)
            piece.cast = find_cast(result.dtype.code, tensor.dtype.code)
            piece += 1
        return parallel_for(copy_share, &job, result.count, 0.06 * rows * job.result.down, 0)
    finally:
        PyMem_Free(job.pieces)


cdef inline bint is_placeholder(TensorBase tensor) noexcept:
    """An empty vector joins with anything, so that a loop can start from `tensor([])`."""
    return tensor.rank == 1 and tensor.count == 0


cdef object shared_format(tuple tensors):
    """The memory format that all of the tensors seem to have, or else None."""
    chosen = likely_format(tensors[0])
    for tensor in tensors:
        if likely_format(tensor) is not chosen:
            return None
    return chosen


def concatenate(str name, tuple tensors not None, dim):
    cdef TensorBase first = tensors[0], tensor, result
    cdef DType dtype = first.dtype
    cdef int64_t sizes[MAX_RANK]
    cdef int64_t start = 0
    cdef int place, axis
    cdef bint row_major = True
    for place, tensor in enumerate(tensors):
        if tensor.rank == 0:
            raise RuntimeError(f"{name}: tensor {place} is 0-d, so it cannot be joined; use stack")
        if tensor.dtype is not dtype:
            dtype = promote_types(dtype, tensor.dtype)
        if is_placeholder(first):
            first = tensor
        row_major = row_major and is_row_major(tensor)
    if is_placeholder(first):
        return allocate(first._backend, (0,), dtype)

    axis, total = wrap_dim(dim, first.rank, name), 0
    for place in range(first.rank):
        sizes[place] = first.sizes[place]
    for place, tensor in enumerate(tensors):
        if not is_placeholder(tensor):
            sizes[axis] = tensor.sizes[axis] if axis < tensor.rank else 0
            total += sizes[axis]
            if not same_shape(tensor, first.rank, sizes):
                raise RuntimeError(
                    f"{name}: shapes {tuple(first.shape)} and {tuple(tensor.shape)} (tensor "
                    f"{place}) must agree in every dimension but {axis}"
                )

    sizes[axis] = total
    memory_format = shared_format(tensors) if first.rank >= 4 else None
    result = allocate(first._backend, as_tuple(sizes, first.rank), dtype, memory_format)
    if first._backend is host and row_major and is_row_major(result) and result.count:
        join_on_host(result, tensors, axis)
        return result
    copy = first._backend.copy
    for tensor in tensors:
        if tensor.count:
            copy(new_alias(result, tensor.rank, tensor.sizes, result.strides, start), tensor)
            start += tensor.sizes[axis] * result.strides[axis]
    return result


def check_same_shape(str name, tuple tensors not None):
    cdef TensorBase first = tensors[0], tensor
    for place, tensor in enumerate(tensors):
        if not same_shape(tensor, first.rank, first.sizes):
            raise RuntimeError(
                f"{name}: needs tensors of one shape, got {tuple(first.shape)} first and "
                f"{tuple(tensor.shape)} at place {place}"
            )
