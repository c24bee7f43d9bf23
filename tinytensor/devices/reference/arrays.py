"""Reads and writes the memory of a tensor as a NumPy array. NumPy has no bfloat16."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinytensor._cext.dtypes import DType, bfloat16, float16
from tinytensor._tensor import Tensor
from tinytensor.devices.host import host_array
from tinytensor.devices.interface import Operand

Array = np.ndarray[Any, Any]


def _convert(values: Array, name: str) -> Array:
    if values.dtype.kind == "c" and not name.startswith(("complex", "bool")):
        values = values.real
    with np.errstate(all="ignore"):
        if values.dtype.kind == "f" and name == "uint8":
            values = values.astype(np.int64)  # so that a negative number wraps
        return values.astype(name, copy=False)


def read(operand: Operand, dtype: DType | None = None) -> Array:
    """The values of a tensor or a number, as `dtype` if given. Half types become float32."""
    if isinstance(operand, Tensor):
        values = host_array(operand)
        if operand.dtype is bfloat16:
            values = np.asarray(values.astype(np.uint32) << np.uint32(16)).view(np.float32)
        dtype = dtype or operand.dtype
    else:
        values = np.asarray(operand)
    if dtype is None:
        return values
    return _convert(values, "float32" if dtype in (float16, bfloat16) else dtype._name)


def write(out: Tensor, values: Any, places: Any = ...) -> None:
    """Broadcast `values` into `out[places]`, converting them to its dtype."""
    if out.dtype is not bfloat16:
        host_array(out)[places] = _convert(np.asarray(values), out.dtype._name)
        return
    single = _convert(np.asarray(values), "float32")
    bits = single.view(np.uint32).astype(np.int64)
    nearest_even = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    host_array(out)[places] = np.where(np.isnan(single), 0x7FC0, nearest_even)
