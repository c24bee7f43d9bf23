"""Moves elements between tensors, on one device or across two, beneath the tape."""

from libc.stdint cimport int64_t

from tinytensor._cext.dtypes cimport UINT8, from_code
from tinytensor._cext.layout cimport allocate_like, may_overlap, same_elements
from tinytensor._cext.storage cimport Storage, new_storage
from tinytensor._cext.tensor cimport host, is_row_major, new_tensor, same_shape

from tinytensor._cext import views


cpdef TensorBase duplicate(TensorBase source):
    """A copy with no history."""
    cdef TensorBase copy = allocate_like(source)
    source._backend.copy(copy, source)
    return copy


cdef TensorBase row_major(TensorBase source):
    if is_row_major(source):
        return source
    copy = new_tensor(source._backend, source.dtype, source.rank, source.sizes, NULL)
    source._backend.copy(copy, source)
    return copy


cpdef TensorBase to_host(TensorBase source):
    """`source` if it is on the cpu, and otherwise a row-major copy there."""
    if source._backend is host:
        return source
    copy = new_tensor(host, source.dtype, source.rank, source.sizes, NULL)
    source._backend.download(copy, row_major(source))
    return copy


def copy_across(TensorBase target not None, TensorBase source not None, bint non_blocking):
    """`copy_into` between two devices."""
    here, there = target._backend, source._backend
    cdef TensorBase arrived = target
    source = row_major(source)
    if not (
        target.dtype is source.dtype
        and is_row_major(target)
        and same_shape(target, source.rank, source.sizes)
    ):
        arrived = new_tensor(here, source.dtype, source.rank, source.sizes, NULL)
    if not (there if here is host else here).transfer(arrived, source, non_blocking):
        if here is host:
            there.download(arrived, source)
        else:
            here.upload(arrived, to_host(source))
    if arrived is not target:
        here.copy(target, arrived)


cpdef copy_into(TensorBase target, TensorBase source):
    """Write `source`, which must broadcast to `target`, as if all of it were read first."""
    if source._backend is not target._backend:
        return copy_across(target, source, False)
    if may_overlap(target, source):
        if target.dtype is source.dtype and same_elements(target, source):
            return
        source = duplicate(source)
    target._backend.copy(target, source)


cpdef resize(TensorBase tensor, object shape, object strides):
    """Give `tensor` a new geometry from the same offset. Its storage grows if it must."""
    cdef Storage old = tensor.memory, larger
    needed = views.elements_needed(shape, strides, tensor.offset) * tensor.dtype.itemsize
    if needed > old.length:
        if old.shared:
            raise RuntimeError("resize_: this storage cannot grow, as another library shares it")
        if needed >= 2**63:
            raise RuntimeError(f"resize_: shape {tuple(shape)} overflows a 64-bit count of bytes")
        larger = new_storage(tensor._backend, <int64_t>needed)
        whole = (from_code(UINT8), (old.length,), (1,), 0)
        tensor._backend.copy(views.from_storage(larger, *whole), views.from_storage(old, *whole))
        old.adopt(larger)
    tensor._become(views.restride(tensor, shape, strides, tensor.offset))
