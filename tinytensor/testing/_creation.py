"""Random tensors to test with."""

from __future__ import annotations

import math
from typing import Any

import tinytensor
from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor


def _bounds(dtype: DType, low: float | None, high: float | None) -> tuple[Any, Any]:
    """The range [low, high) to draw from, within that of the dtype."""
    inexact = dtype.is_floating_point or dtype.is_complex
    if dtype is tinytensor.bool:
        least, most = 0, 2
    else:
        limits: Any = tinytensor.finfo(dtype) if inexact else tinytensor.iinfo(dtype)
        least, most = limits.min, limits.max + (not inexact and dtype.itemsize < 8)
    low, high = -9 if low is None else low, (9 if inexact else 10) if high is None else high
    if not (low < high or (inexact and low == high)) or high < least or low >= most:
        raise ValueError(f"make_tensor: [{low}, {high}) holds no value of {dtype}")
    low, high = max(low, least), min(high, most)
    return (low, high) if inexact else (math.ceil(low), math.ceil(high))


def make_tensor(
    *shape: Any,
    dtype: DType,
    device: Any,
    low: float | None = None,
    high: float | None = None,
    requires_grad: bool = False,
    noncontiguous: bool = False,
    exclude_zero: bool = False,
    memory_format: Any = None,
) -> Tensor:
    """Uniform values in [low, high), which is by default about -9 to 9.

    `noncontiguous` leaves a gap after each element. `exclude_zero` puts the dtype's smallest
    positive normal number in place of each 0.
    """
    sizes = list(shape[0] if len(shape) == 1 and isinstance(shape[0], (tuple, list)) else shape)
    inexact = dtype.is_floating_point or dtype.is_complex
    if noncontiguous and memory_format is not None:
        raise ValueError("make_tensor: give noncontiguous or memory_format, not both")
    if requires_grad and not inexact:
        raise ValueError(f"make_tensor: a tensor of {dtype} cannot require grad")
    low, high = _bounds(dtype, low, high)
    if spaced := noncontiguous and math.prod(sizes) > 1:
        sizes[-1] *= 2
    result = tinytensor.empty(sizes, dtype=dtype, device=device)
    parts = tinytensor.view_as_real(result) if dtype.is_complex else result
    if not inexact:
        result.random_(low, high)  # type: ignore[arg-type]
    elif high - low > tinytensor.finfo(dtype).max:
        parts.uniform_(low / 2, high / 2).mul_(2)
    else:
        parts.uniform_(low, high)
    if exclude_zero:
        result.masked_fill_(result == 0, tinytensor.finfo(dtype).tiny if inexact else 1)
    if spaced:
        result = result[..., 1::2]
    elif memory_format is not None:
        result = result.clone(memory_format=memory_format)
    return result.requires_grad_(requires_grad)
