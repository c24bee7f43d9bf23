"""Tensors made from data that exists already: numbers, sequences, arrays and buffers."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from tinytensor._cext import importing, transfer
from tinytensor._cext.dtypes import DType
from tinytensor._cext.layout import allocate_like
from tinytensor._tensor import Tensor
from tinytensor.devices import Backend, get_backend
from tinytensor.operators._allocation import Device, Layout, as_leaf, backend_for
from tinytensor.operators.declare import FUNCTION, METHOD, composite, primitive


def _view_or_copy(array: np.ndarray[Any, Any], name: str) -> Tensor:
    if importing.obstacle_to_sharing(array):
        array = array.astype(array.dtype.newbyteorder("="))
    return importing.share_array(array, name)


def _copy_of(name: str, data: Any, dtype: DType | None, backend: Backend) -> Tensor:
    if isinstance(data, np.ndarray):
        source = _view_or_copy(data, name)
    elif isinstance(data, Tensor):
        warnings.warn(f"{name}: to copy a tensor x, prefer x.detach().clone()", stacklevel=3)
        source = data
    else:
        source = importing.from_nested(data, dtype, name)
        if source._backend is backend:
            return source
    result = allocate_like(source, dtype, backend)
    transfer.copy_into(result, source)
    return result


@primitive(FUNCTION, mixes_devices=True)
def tensor(
    data: Any,
    *,
    dtype: DType | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A new leaf with a copy of `data`: a number, nested sequences of numbers, or an array."""
    backend = data._backend if device is None and isinstance(data, Tensor) else get_backend(device)
    return as_leaf(_copy_of("tensor", data, dtype, backend), requires_grad)


tensor.gradient(data=None)


@primitive(METHOD, mixes_devices=True)
def new_tensor(
    input: Tensor,
    data: Any,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A new leaf with a copy of `data`, by default of this dtype and on this device."""
    backend = backend_for("new_tensor", layout, device, input)
    return as_leaf(_copy_of("new_tensor", data, dtype or input.dtype, backend), requires_grad)


new_tensor.gradient(input=None, data=None)


@primitive(FUNCTION)
def from_numpy(ndarray: np.ndarray[Any, Any]) -> Tensor:
    """A cpu tensor over the memory of an array. It is read-only if the array is."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy: expected a NumPy array, got {type(ndarray).__name__}")
    return importing.share_array(ndarray, "from_numpy")


@composite(FUNCTION)
def as_tensor(data: Any, dtype: DType | None = None, device: Device = None) -> Tensor:
    """`data` as a tensor. A tensor keeps its history, and memory is shared where it can be."""
    if isinstance(data, np.ndarray) and not importing.obstacle_to_sharing(data):
        data = from_numpy(data)
    if isinstance(data, Tensor):
        return data.to(device, dtype)
    return tensor(data, dtype=dtype, device=device)
