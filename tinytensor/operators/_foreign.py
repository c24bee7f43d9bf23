"""Tensors over the memory of other libraries' arrays, on the cpu or on a GPU."""

from __future__ import annotations

import functools
from typing import Any

from tinytensor._cext import dlpack
from tinytensor._tensor import Tensor
from tinytensor.devices import Backend, get_backend

# DLPack's device types. Pinned memory is the cpu's, and managed memory a GPU's.
CPU, _CUDA, _PINNED, _MANAGED = 1, 2, 3, 13


def _find_backend(device_type: int, index: int) -> Backend:
    if device_type not in (CPU, _CUDA, _PINNED, _MANAGED):
        raise BufferError(f"from_dlpack: device type {device_type} is not the cpu or a CUDA GPU")
    return get_backend(index if device_type in (_CUDA, _MANAGED) else "cpu")


def borrow(source: Any, copy: bool | None = None) -> tuple[Tensor, bool]:
    """From a DLPack capsule or what makes one. Also whether the other library made a copy."""
    if not hasattr(source, "__dlpack__"):
        return dlpack.borrow(source, _find_backend), False
    lend = source.__dlpack__
    if hasattr(source, "__dlpack_device__"):
        stream = _find_backend(*map(int, source.__dlpack_device__())).exchange_stream()
        lend = lend if stream is None else functools.partial(lend, stream=stream)
    try:
        capsule, copied = lend(max_version=(1, 0), copy=copy), bool(copy)
    except TypeError:  # a library from before DLPack 1.0
        capsule, copied = lend(), False
    return dlpack.borrow(capsule, _find_backend), copied


def view_if_on_gpu(data: Any, name: str) -> Any:
    """A tensor over an array that has `__cuda_array_interface__`. Anything else stays as it is."""
    if isinstance(data, (Tensor, list)) or not hasattr(data, "__cuda_array_interface__"):
        return data
    gpu: Any = get_backend("cuda")
    return gpu.share_array(data, name)
