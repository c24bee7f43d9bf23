"""Exchange with any library that speaks DLPack or `__cuda_array_interface__`, without a copy."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinytensor._cext import dlpack, dtypes, transfer
from tinytensor._tensor import Tensor, attach
from tinytensor.operators._allocation import Device
from tinytensor.operators._foreign import CPU, borrow


def __dlpack_device__(self: Tensor) -> tuple[int, int]:
    return self._backend.dlpack_device()


def __dlpack__(
    self: Tensor,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A capsule for another library's `from_dlpack`."""
    if self.requires_grad:
        raise BufferError("to_dlpack: the tensor requires grad; detach() it first")
    place = __dlpack_device__(self)
    if place != tuple(dl_device or place):
        if copy is False or tuple(dl_device or ()) != (CPU, 0):
            raise BufferError(f"to_dlpack: cannot lend memory on DLPack device {dl_device}")
        self, place, copy = transfer.to_host(self), (CPU, 0), True
    elif copy:
        self = transfer.duplicate(self)
    if stream != -1:
        self._backend.order_streams(self._backend.exchange_stream(), stream)
    versioned = max_version is not None and max_version[0] >= 1
    return dlpack.lend(self, versioned, bool(copy), place)


def to_dlpack(tensor: Tensor) -> Any:
    """A capsule over the tensor's memory, in the form from before DLPack 1.0. It is used once."""
    if not isinstance(tensor, Tensor):
        raise TypeError(f"to_dlpack: expected a tensor, got {type(tensor).__name__}")
    return __dlpack__(tensor.detach(), stream=-1)


def from_dlpack(ext_tensor: Any, *, device: Device = None, copy: bool | None = None) -> Tensor:
    """A tensor over the memory of another library's array, or of a capsule."""
    borrowed, copied = borrow(ext_tensor, copy)
    result = borrowed.to(device, copy=bool(copy) and not copied)
    if copy is False and result is not borrowed:
        raise ValueError(f"from_dlpack: cannot move the data to {device} without a copy")
    return result


def _cuda_array_interface(self: Tensor) -> dict[str, Any]:
    """Version 3 of the description that CuPy and Numba read."""
    if not self.is_cuda:
        raise AttributeError(f"__cuda_array_interface__: the tensor is on {self.device}")
    if self.requires_grad:
        raise RuntimeError("__cuda_array_interface__: the tensor requires grad; detach() it first")
    storage, steps = self.untyped_storage(), [n * self.dtype.itemsize for n in self.stride()]
    storage._share()
    return {
        "version": 3,
        "shape": tuple(self.shape),
        "typestr": "<V2" if self.dtype is dtypes.bfloat16 else np.dtype(self.dtype._name).str,
        "strides": None if self.is_contiguous() else tuple(steps),
        "data": (self.data_ptr(), storage._read_only),
        "stream": self._backend.exchange_stream(),
    }


attach(__dlpack__=__dlpack__, __dlpack_device__=__dlpack_device__)
attach(__cuda_array_interface__=property(_cuda_array_interface))
