"""Reads and writes the memory of a tensor as a NumPy array. NumPy has no bfloat16 or float8."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinytensor._cext.dtypes import DType, bfloat16
from tinytensor._tensor import Tensor
from tinytensor.devices.host import AS_BITS, host_array
from tinytensor.devices.interface import Operand
from tinytensor.devices.reference import float8

Array = np.ndarray[Any, Any]


def _convert(values: Array, name: str) -> Array:
    if values.dtype.kind == "c" and not name.startswith(("complex", "bool")):
        values = values.real
    with np.errstate(all="ignore"):
        if values.dtype.kind == "f" and name.startswith("uint"):  # so that a negative number wraps
            wrapped = values.astype(np.int64).astype(name)
            return np.where(values < 2.0**63, wrapped, values.astype(name))
        return values.astype(name, copy=False)


def read(operand: Operand, dtype: DType | None = None) -> Array:
    """The values of a tensor or a number, as `dtype` if given. Narrow floats become float32."""
    if isinstance(operand, Tensor):
        values = host_array(operand)
        if operand.dtype is bfloat16:
            values = np.asarray(values.astype(np.uint32) << np.uint32(16)).view(np.float32)
        elif operand.dtype._name in float8.FORMATS:
            values = float8.decode(values, operand.dtype._name)
        dtype = dtype or operand.dtype
    else:
        values = np.asarray(operand)
    if dtype is None:
        return values
    is_narrow = dtype.is_floating_point and dtype.itemsize < 4
    return _convert(values, "float32" if is_narrow else dtype._name)


def write(out: Tensor, values: Any, places: Any = ...) -> None:
    """Broadcast `values` into `out[places]`, converting them to its dtype."""
    if out.dtype not in AS_BITS:
        host_array(out)[places] = _convert(np.asarray(values), out.dtype._name)
        return
    single = _convert(np.asarray(values), "float32")
    if out.dtype is not bfloat16:
        host_array(out)[places] = float8.encode(single, out.dtype._name)
        return
    bits = single.view(np.uint32).astype(np.int64)
    nearest_even = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    host_array(out)[places] = np.where(np.isnan(single), 0x7FC0, nearest_even)
