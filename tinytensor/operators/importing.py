"""Tensors made from data that exists already: numbers, sequences, arrays and buffers."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from tinytensor._cext import importing, transfer, views
from tinytensor._cext.dtypes import DType, get_default_dtype, uint8
from tinytensor._cext.layout import allocate_like
from tinytensor._cext.storage import Storage
from tinytensor._tensor import Tensor
from tinytensor.devices import Backend, get_backend
from tinytensor.operators._allocation import Device, Layout, as_leaf, backend_for, or_default
from tinytensor.operators._foreign import borrow, view_if_on_gpu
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
    elif (source := view_if_on_gpu(data, name)) is data:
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
    device = or_default(device)
    viewed = data if device is not None else view_if_on_gpu(data, "tensor")
    backend = (
        viewed._backend if device is None and isinstance(viewed, Tensor) else get_backend(device)
    )
    return as_leaf(_copy_of("tensor", data, dtype, backend), requires_grad, pin_memory)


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
    return as_leaf(
        _copy_of("new_tensor", data, dtype or input.dtype, backend), requires_grad, pin_memory
    )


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
    data = view_if_on_gpu(data, "as_tensor")
    if isinstance(data, Tensor):
        return data.to(or_default(device), dtype)
    return tensor(data, dtype=dtype, device=device)


@primitive(FUNCTION)
def frombuffer(
    buffer: Any, *, dtype: DType, count: int = -1, offset: int = 0, requires_grad: bool = False
) -> Tensor:
    """A vector over the memory of a Python buffer: `count` items from byte `offset`, or all."""
    try:
        raw = np.frombuffer(buffer, np.uint8)
    except (TypeError, BufferError, ValueError) as error:
        raise ValueError(f"frombuffer: expected a contiguous buffer; {error}") from None
    available, size = len(raw) - offset, dtype.itemsize
    if offset < 0 or available <= 0 or count == 0:
        raise ValueError(f"frombuffer: no item lies at byte {offset} of {len(raw)}, count {count}")
    if count < 0 and available % size:
        raise ValueError(f"frombuffer: {available} bytes are not whole {dtype._name} items")
    count = available // size if count < 0 else count
    if count * size > available:
        raise ValueError(f"frombuffer: {count} {dtype._name} items exceed {available} bytes")
    part = importing.share_array(raw[offset : offset + count * size], "frombuffer")
    if part.data_ptr() % dtype.to_real().itemsize:
        raise ValueError(
            f"frombuffer: byte {offset} is not aligned for {dtype._name}; copy from it"
        )
    return as_leaf(views.restride(part, (count,), (1,), 0, dtype), requires_grad)


@primitive(FUNCTION)
def from_file(
    filename: Any,
    shared: bool | None = None,
    size: int | None = 0,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A vector over the first `size` items of a mapped file. Writes reach it if it is `shared`."""
    if device is not None and backend_for("from_file", layout, device) is not get_backend("cpu"):
        raise RuntimeError(f"from_file: a file can be mapped on the cpu, not on {device}")
    dtype, count = dtype or get_default_dtype(), size or 0
    storage = Storage.from_file(filename, bool(shared), count * dtype.itemsize)
    return as_leaf(views.from_storage(storage, dtype, (count,), (1,), 0), requires_grad, pin_memory)


def _share(obj: Any, dtype: DType | None) -> Tensor | None:
    """A tensor over the memory of `obj`, if it has any that a tensor can view."""
    if isinstance(obj, Tensor):
        return obj
    if isinstance(obj, np.ndarray):
        return None if importing.obstacle_to_sharing(obj) else from_numpy(obj)
    if isinstance(obj, Storage):
        whole = views.from_storage(obj, uint8, (len(obj),), (1,), 0)
        return whole.view(dtype or get_default_dtype())
    if isinstance(obj, np.generic):
        return None
    if hasattr(obj, "__dlpack__") or type(obj).__name__ == "PyCapsule":
        return borrow(obj)[0]
    if hasattr(obj, "__cuda_array_interface__"):
        return view_if_on_gpu(obj, "asarray")
    try:
        memoryview(obj)
    except TypeError:
        return None
    return frombuffer(obj, dtype=dtype or get_default_dtype())


@composite(FUNCTION)
def asarray(
    obj: Any,
    *,
    dtype: DType | None = None,
    device: Device = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """`as_tensor`, for buffers and DLPack objects too. `copy` demands or forbids a copy."""
    shared = _share(obj, dtype)
    if shared is None:
        result = tensor(obj, dtype=dtype, device=device)
    else:
        result = shared.to(or_default(device), dtype, copy=bool(copy))
    if copy is False and result is not shared:
        raise ValueError(f"asarray: this {type(obj).__name__} cannot be converted without a copy")
    if requires_grad is None or requires_grad == result.requires_grad:
        return result
    return result.requires_grad_() if requires_grad else result.detach()
