"""Exchange with any library that speaks DLPack, without a copy."""

from __future__ import annotations

from typing import Any

from tinytensor._cext import dlpack, transfer
from tinytensor._tensor import Tensor, attach
from tinytensor.operators._allocation import Device

_HOST = (1, 0)  # DLPack's device type for the cpu, and its index


def __dlpack_device__(self: Tensor) -> tuple[int, int]:
    if not self._backend.host_memory:
        raise BufferError(f"to_dlpack: cannot lend the memory of a {self.device} tensor")
    return _HOST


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
    if stream not in (None, -1):
        raise ValueError(f"to_dlpack: the cpu has no streams, got {stream!r}")
    if __dlpack_device__(self) != tuple(dl_device or _HOST):
        raise BufferError(f"to_dlpack: cannot lend memory on DLPack device {dl_device}")
    versioned = max_version is not None and max_version[0] >= 1
    return dlpack.lend(transfer.duplicate(self) if copy else self, versioned, bool(copy))


def to_dlpack(tensor: Tensor) -> Any:
    """A capsule over the tensor's memory, in the form from before DLPack 1.0. It is used once."""
    if not isinstance(tensor, Tensor):
        raise TypeError(f"to_dlpack: expected a tensor, got {type(tensor).__name__}")
    return __dlpack__(tensor.detach())


def from_dlpack(ext_tensor: Any, *, device: Device = None, copy: bool | None = None) -> Tensor:
    """A tensor over the memory of another library's array, or of a capsule."""
    capsule, copied = ext_tensor, False
    if hasattr(ext_tensor, "__dlpack__"):
        try:
            capsule, copied = ext_tensor.__dlpack__(max_version=(1, 0), copy=copy), bool(copy)
        except TypeError:  # a library from before DLPack 1.0
            capsule = ext_tensor.__dlpack__()
    borrowed = dlpack.borrow(capsule)
    result = borrowed.to(device, copy=bool(copy) and not copied)
    if copy is False and result is not borrowed:
        raise ValueError(f"from_dlpack: cannot move the data to {device} without a copy")
    return result


attach(__dlpack__=__dlpack__, __dlpack_device__=__dlpack_device__)
