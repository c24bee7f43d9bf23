"""Tensors as NumPy sees them: arrays over the same memory, and operands beside arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinytensor._cext.dtypes import BY_NAME
from tinytensor._cext.state import thread_state
from tinytensor._tensor import Tensor, attach
from tinytensor.devices.host import AS_BITS
from tinytensor.operators.importing import as_tensor

Array = np.ndarray[Any, Any]

_TO_NUMPY = {dtype: np.dtype(name) for name, dtype in BY_NAME.items() if dtype not in AS_BITS}


def numpy(self: Tensor, *, force: bool = False) -> Array:
    """An array over the same memory. `force` first detaches the tensor and moves it to the cpu."""
    if force:
        self = self.detach().cpu()
    if not self._backend.host_memory:
        raise TypeError(
            f"numpy: cannot share the memory of a {self.device} tensor; use cpu() first"
        )
    if self.requires_grad and thread_state().grad_enabled:
        raise RuntimeError("numpy: the tensor requires grad; use detach().numpy()")
    dtype = _TO_NUMPY.get(self.dtype)
    if dtype is None:
        raise TypeError(f"numpy: NumPy has no {self.dtype._name}; use float() first")
    if self.numel() == 0:
        return np.empty(self.shape, dtype)
    size = dtype.itemsize
    strides = [stride * size for stride in self.stride()]
    memory = memoryview(self.untyped_storage())
    return np.ndarray(self.shape, dtype, memory, self.storage_offset() * size, strides)


def __array__(self: Tensor, dtype: Any = None, copy: bool | None = None) -> Array:
    array = numpy(self)
    if copy is False and dtype is not None and array.dtype != dtype:
        raise ValueError(f"__array__: {array.dtype} cannot become {np.dtype(dtype)} without a copy")
    return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))


def __array_wrap__(
    self: Tensor, array: Array, context: Any = None, return_scalar: bool = False
) -> Tensor:
    """The result of a NumPy ufunc on a tensor is a tensor again."""
    return as_tensor(array)


attach(
    numpy=numpy,
    __array__=__array__,
    __array_wrap__=__array_wrap__,
    __array_priority__=1000,  # so that `numpy_scalar * tensor` is left to the tensor
)
