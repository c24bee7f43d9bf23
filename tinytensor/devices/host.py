"""Shows NumPy the memory of a tensor whose back end has `host_memory`."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinytensor._cext.dtypes import BY_NAME, bfloat16
from tinytensor._tensor import Tensor

# The dtypes that NumPy lacks, and the one in which it sees their bits.
AS_BITS = {bfloat16: "uint16"} | {BY_NAME[name]: "uint8" for name in BY_NAME if "float8" in name}


def host_array(tensor: Tensor) -> np.ndarray[Any, Any]:
    """The elements in place, bfloat16 and float8 as bits. The storage stays free to grow."""
    storage, size = tensor.untyped_storage(), tensor.dtype.itemsize
    name = AS_BITS.get(tensor.dtype, tensor.dtype._name)
    if tensor.numel() == 0:
        return np.empty(tensor.shape, name)
    # A dimension of size 1 may have any stride, even one that overflows in bytes.
    strides = [stride * size % 2**63 for stride in tensor.stride()]
    offset = tensor.storage_offset() * size
    memory = np.frombuffer(storage._window(), np.uint8)  # which keeps the window open
    return np.ndarray(tensor.shape, name, memory, offset, strides)
