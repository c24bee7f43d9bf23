"""Shows NumPy the memory of a tensor whose back end has `host_memory`."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from tinytensor._cext.dtypes import bfloat16
from tinytensor._tensor import Tensor


def host_array(tensor: Tensor) -> np.ndarray[Any, Any]:
    """The elements in place, bfloat16 as its bits. By address, which leaves the storage free."""
    storage, size = tensor.untyped_storage(), tensor.dtype.itemsize
    name = "uint16" if tensor.dtype is bfloat16 else tensor.dtype._name
    if tensor.numel() == 0:
        return np.empty(tensor.shape, name)
    buffer: Any = (ctypes.c_char * storage.nbytes()).from_address(storage.data_ptr())
    strides = [stride * size for stride in tensor.stride()]
    return np.ndarray(tensor.shape, name, buffer, tensor.storage_offset() * size, strides)
