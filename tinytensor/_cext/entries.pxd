"""Reading the index vectors of sparse tensors, which may be int32 or int64."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from tinytensor._cext.dtypes cimport INT32, INT64
from tinytensor._cext.tensor cimport TensorBase, address_of, is_row_major


cdef struct Index:
    char* items
    bint is_wide


cdef inline Index index_of(TensorBase vector, int64_t count) except *:
    if vector.rank != 1 or vector.count != count or not is_row_major(vector):
        raise RuntimeError(f"expected {count} contiguous indices, got shape {tuple(vector.shape)}")
    if vector.dtype.code != INT64 and vector.dtype.code != INT32:
        raise TypeError(f"expected int32 or int64 indices, got {vector.dtype._name}")
    return Index(address_of(vector), vector.dtype.code == INT64)


cdef inline int64_t at(Index index, int64_t place) noexcept nogil:
    return (<int64_t*>index.items)[place] if index.is_wide else (<int32_t*>index.items)[place]


cdef inline bint is_outside(int64_t index, int64_t size) noexcept nogil:
    """A program can write to its index tensors at any time, so each use of an item checks it."""
    return <uint64_t>index >= <uint64_t>size
