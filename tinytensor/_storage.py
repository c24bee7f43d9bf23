"""The methods of `UntypedStorage`, written over a uint8 tensor that views all of it."""

from __future__ import annotations

import importlib
import operator
import os
import sys
from typing import Any

from tinytensor._cext import dtypes, storage, transfer, views
from tinytensor._cext.layout import allocate
from tinytensor._cext.storage import Mapping, Storage
from tinytensor._tensor import Tensor, attach
from tinytensor.devices import get_backend
from tinytensor.devices.host import host_array
from tinytensor.operators._allocation import Device
from tinytensor.operators.importing import tensor


def as_tensor(self: Storage, dtype: dtypes.DType = dtypes.uint8) -> Tensor:
    """A vector over every whole item in the storage."""
    return views.from_storage(self, dtype, (len(self) // dtype.itemsize,), (1,), 0)


def blank(nbytes: int, device: Device = "cpu") -> Storage:
    """An uninitialised storage, whatever handlers are active."""
    return allocate(get_backend(device), (nbytes,), dtypes.uint8).untyped_storage()


def construct(
    data: Any = 0, /, *, device: Device = None, dtype: dtypes.DType = dtypes.uint8
) -> Storage:
    """A new storage, from a number of items or from a sequence of them."""
    if hasattr(data, "__len__"):
        return tensor(list(data), dtype=dtype, device=device or "cpu").untyped_storage()
    return blank(operator.index(data) * dtype.itemsize, device)


def part(self: Storage, index: slice, itemsize: int = 1) -> Storage:
    """A storage over some of the same memory. The slice counts items of `itemsize` bytes."""
    start, stop, step = index.indices(len(self) // itemsize)
    if step != 1:
        raise RuntimeError(f"storage: a slice must have step 1, got {step}")
    self._share()
    address, nbytes = self.data_ptr() + start * itemsize, max(stop - start, 0) * itemsize
    return storage.wrap_memory(
        self._backend, address, nbytes, self, shared=True, read_only=self._read_only
    )


def _get(self: Storage, index: int | slice) -> Any:
    if isinstance(index, slice):
        return part(self, index)
    return as_tensor(self)[operator.index(index)].item()


def _set(self: Storage, index: int | slice, value: int) -> None:
    as_tensor(self)[index] = operator.index(value)


def describe(values: Tensor, kind: str) -> str:
    lines = ["..."] if values.is_meta else [f" {value}" for value in values.tolist()]
    return "\n".join([*lines, f"[torch.storage.{kind} of size {len(values)}]"])


def from_file(filename: Any, shared: bool = False, nbytes: int = 0) -> Storage:
    """Map the first `nbytes` of a file. If `shared`, writes reach it, and it grows to fit."""
    if nbytes < 0:
        raise RuntimeError(f"from_file: the size cannot be negative, got {nbytes} bytes")
    name = os.fsdecode(filename)
    try:
        descriptor = os.open(name, os.O_RDWR | os.O_CREAT if shared else os.O_RDONLY, 0o666)
    except OSError as error:
        raise RuntimeError(f"from_file: cannot open {name!r}: {error.strerror}") from error
    try:
        present = os.fstat(descriptor).st_size
        if present < nbytes and not shared:
            raise RuntimeError(f"from_file: {name!r} has {present} bytes, not {nbytes}")
        if present < nbytes:
            os.ftruncate(descriptor, nbytes)
        return Mapping(descriptor, nbytes, shared, name if shared else None).storage()
    finally:
        os.close(descriptor)


def from_buffer(
    buffer: Any,
    byte_order: str | None = None,
    count: int = -1,
    offset: int = 0,
    *,
    dtype: dtypes.DType,
) -> Storage:
    """A copy of `count` items from byte `offset`. They are "little", "big" or "native"-endian."""
    if byte_order not in ("little", "big", "native") and (byte_order or dtype.itemsize > 1):
        raise RuntimeError(f"from_buffer: expected 'little', 'big' or 'native', got {byte_order!r}")
    source = memoryview(buffer).cast("B")
    nbytes = len(source) - offset if count < 0 else count * dtype.itemsize
    if not 0 <= offset <= offset + nbytes <= len(source) or nbytes % dtype.itemsize:
        raise ValueError(
            f"from_buffer: {len(source)} bytes do not hold whole {dtype._name} items from byte "
            f"{offset}, count {count}"
        )
    made = blank(nbytes)
    made._window()[:] = source[offset : offset + nbytes]
    if byte_order not in (sys.byteorder, "native"):
        byteswap(made, dtype)
    return made


def byteswap(self: Storage, dtype: dtypes.DType) -> None:
    """Reverse the bytes of each item of `dtype`."""
    swapped = duplicate(self, "cpu")
    host_array(as_tensor(swapped, dtype)).byteswap(inplace=True)
    copy_(self, swapped)


def copy_(self: Storage, source: Storage, non_blocking: bool | None = None) -> Storage:
    """Overwrite the bytes with those of a storage of the same length, on any device."""
    source = source.untyped()
    if len(source) != len(self):
        raise RuntimeError(f"copy_: a storage of {len(self)} bytes cannot take {len(source)}")
    as_tensor(self).copy_(as_tensor(source))
    return self


def duplicate(self: Storage, device: Device = None) -> Storage:
    """A copy in memory of its own."""
    twin = blank(len(self), self.device if device is None else device)
    transfer.copy_into(as_tensor(twin), as_tensor(self))
    return twin


def to(self: Storage, *, device: Device, non_blocking: bool = False) -> Storage:
    """The storage itself if it is on `device`, and otherwise a copy there."""
    return self if get_backend(device) is self._backend else duplicate(self, device)


def cuda(self: Storage, device: Device = None, non_blocking: bool = False) -> Storage:
    """`to` a GPU."""
    return to(self, device="cuda" if device is None else device)


def fill_(self: Storage, value: int) -> Storage:
    """Set every byte."""
    self[:] = value
    return self


def resize_(self: Storage, size: int) -> Storage:
    """Grow to `size` bytes; the new ones are uninitialised."""
    if size < len(self):
        raise NotImplementedError(
            "resize_: a storage cannot shrink, as tensors may still view its end; use Tensor.set_"
        )
    transfer.resize(as_tensor(self), (size,), (1,))
    return self


def _align(self: Storage, itemsize: int) -> None:
    """A file's items can lie at any byte. Move those of a private mapping to where kernels work."""
    mapping = self._mapping
    if self.data_ptr() % itemsize and mapping is not None and not mapping.shared:
        self._move_to(duplicate(self))


def is_shared(self: Storage) -> bool:
    """Whether writes are seen by the other processes that have this storage."""
    return self._mapping is not None and self._mapping.shared


def share_memory_(self: Storage) -> Storage:
    """Move host memory to where other processes can map it. On a GPU this does nothing."""
    if self._backend is get_backend("cpu") and not is_shared(self):
        importlib.import_module("tinytensor.multiprocessing.reductions").share(self)
    return self


def _share_tensor(self: Tensor) -> Tensor:
    """Move the storage to memory that child processes share, and return the tensor."""
    share_memory_(self.untyped_storage())
    return self


def _typed() -> Any:
    return importlib.import_module("tinytensor.storage")


def _typed_storage(self: Tensor) -> Any:
    """The memory behind this tensor, as a `TypedStorage` of its dtype."""
    return _typed().TypedStorage(wrap_storage=self.untyped_storage(), dtype=self.dtype)


storage.attach(
    _construct=staticmethod(construct),
    _get=_get,
    _set=_set,
    _describe=lambda self: describe(as_tensor(self), f"UntypedStorage(device={self.device})"),
    _align=_align,
    _cdata=property(id),
    from_file=staticmethod(from_file),
    from_buffer=staticmethod(from_buffer),
    byteswap=byteswap,
    copy_=copy_,
    clone=duplicate,
    __copy__=duplicate,
    to=to,
    cpu=lambda self: to(self, device="cpu"),
    cuda=cuda,
    new=lambda self: blank(0, self.device),
    fill_=fill_,
    resize_=resize_,
    tolist=lambda self: as_tensor(self).tolist(),
    is_shared=is_shared,
    share_memory_=share_memory_,
    untyped=lambda self: self,
    element_size=lambda self: 1,
    get_device=lambda self: as_tensor(self).get_device(),
    is_cuda=property(lambda self: self.device.type == "cuda"),
    is_sparse=False,
    filename=property(lambda self: self._mapping and self._mapping.filename),
)
attach(
    storage=_typed_storage,
    _typed_storage=_typed_storage,
    storage_type=lambda self: _typed().CLASSES[self.dtype],
    share_memory_=_share_tensor,
    is_shared=lambda self: is_shared(self.untyped_storage()),
)
