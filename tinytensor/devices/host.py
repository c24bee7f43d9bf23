"""Shows NumPy the memory of a tensor whose back end has `host_memory`."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinytensor._cext.dtypes import bfloat16
from tinytensor._tensor import Tensor


def host_array(tensor: Tensor) -> np.ndarray[Any, Any]:
    """The elements in place, bfloat16 as its bits. The storage stays free to grow."""
    storage, size = tensor.untyped_storage(), tensor.dtype.itemsize
    name = "uint16" if tensor.dtype is bfloat16 else tensor.dtype._name
    if tensor.numel() == 0:
        return np.empty(tensor.shape, name)
    # A dimension of size 1 may have any stride, even one that overflows in bytes.
    strides = [stride * size % 2**63 for stride in tensor.stride()]
    offset = tensor.storage_offset() * size
    memory = np.frombuffer(storage._window(), np.uint8)  # which keeps the window open
    return np.ndarray(tensor.shape, name, memory, offset, strides)
