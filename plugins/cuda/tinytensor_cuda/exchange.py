"""Borrows the memory of another library's array through `__cuda_array_interface__`."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinytensor._cext import dtypes, views
from tinytensor._cext.layout import allocate
from tinytensor._cext.storage import wrap_memory
from tinytensor._tensor import Tensor
from tinytensor.devices import get_backend


def share_array(current: Any, array: Any, name: str) -> Tensor:
    """`current` is any GPU's back end. The tensor keeps `array` alive."""
    facts = array.__cuda_array_interface__
    shape, (address, read_only), encoding = facts["shape"], facts["data"], facts["typestr"]
    dtype = dtypes.BY_NAME.get("bfloat16" if encoding[1:] == "V2" else np.dtype(encoding).name)
    if dtype is None or encoding[0] == ">" or facts.get("mask") is not None:
        raise TypeError(f"{name}: cannot take a masked array, or one of type {encoding!r}")
    if 0 in shape:
        return allocate(current, shape, dtype)
    row_major = allocate(get_backend("meta"), shape, dtype).stride()
    steps = facts.get("strides") or [stride * dtype.itemsize for stride in row_major]
    steps = [step if size > 1 else abs(step) for size, step in zip(shape, steps, strict=True)]
    if min(steps, default=0) < 0 or any(n % dtype.itemsize for n in (address, *steps)):
        raise ValueError(f"{name}: cannot share unaligned memory or negative strides; copy it")
    strides = [step // dtype.itemsize for step in steps]
    backend = get_backend(current.gpu.device_of(address))
    if facts.get("stream") is not None:
        backend.order_streams(facts["stream"], backend.exchange_stream())
    nbytes = views.elements_needed(shape, strides, 0) * dtype.itemsize
    memory = wrap_memory(backend, address, nbytes, array, shared=True, read_only=read_only)
    return views.from_storage(memory, dtype, shape, strides, 0)
