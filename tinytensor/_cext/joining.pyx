"""Concatenation on any back end: one allocation, and one copy into a window of it per tensor.

It is compiled because a data loader joins many small tensors, where the loop is the whole cost.
"""

from libc.stdint cimport int64_t

from tinytensor._cext.dtypes cimport DType, promote_types
from tinytensor._cext.tensor cimport (
    MAX_RANK, TensorBase, as_tuple, new_alias, same_shape, wrap_dim
)

from tinytensor._cext.layout import allocate, likely_format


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
    for place, tensor in enumerate(tensors):
        if tensor.rank == 0:
            raise RuntimeError(f"{name}: tensor {place} is 0-d, so it cannot be joined; use stack")
        if tensor.dtype is not dtype:
            dtype = promote_types(dtype, tensor.dtype)
        if is_placeholder(first):
            first = tensor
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
