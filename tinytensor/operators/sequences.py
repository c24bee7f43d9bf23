"""Evenly spaced numbers, and the identity matrix."""

from __future__ import annotations

import math

from tinytensor._cext.dtypes import DType, bool_, get_default_dtype, int64
from tinytensor._tensor import Tensor
from tinytensor.operators._allocation import Device, Layout, as_leaf, blank
from tinytensor.operators.declare import FUNCTION, primitive


@primitive(FUNCTION)
def arange(
    start: float | None = None,
    end: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """The numbers from `start` up to but not including `end`. `arange(end)` starts at 0."""
    if end is None:
        start, end = 0, start
    if end is None:
        raise TypeError("arange: needs the argument 'end'")
    start = start or 0
    exact = isinstance(start, int) and isinstance(end, int) and isinstance(step, int)
    dtype = dtype or (int64 if exact else get_default_dtype())
    if dtype is bool_ or dtype.is_complex:
        raise NotImplementedError(f"arange: is not defined for {dtype._name} tensors")
    if not (math.isfinite(start) and math.isfinite(end)):
        raise RuntimeError(f"arange: the bounds must be finite, got {start} and {end}")
    if not (step > 0 and end >= start or step < 0 and end <= start):
        raise RuntimeError(f"arange: steps of {step} do not lead from {start} to {end}")
    length = -((start - end) // step) if exact else (end - start) / step
    if not length < 2**63:
        raise RuntimeError(f"arange: {start} to {end} in steps of {step} overflows a 64-bit count")
    result = blank("arange", (math.ceil(length),), dtype, layout, device)
    if not dtype.is_floating_point:
        start, step = int(start), int(step)
    result._backend.arange(result, start, step)
    return as_leaf(result, requires_grad)
