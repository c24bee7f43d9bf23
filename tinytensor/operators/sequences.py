"""Evenly spaced numbers, and the identity matrix."""

from __future__ import annotations

import math

from tinytensor._cext import views
from tinytensor._cext.dtypes import DType, bool_, complex128, float64, get_default_dtype, int64
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators._allocation import Device, Layout, as_leaf, backend_for, blank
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
    if not ((step > 0 and end >= start) or (step < 0 and end <= start)):
        raise RuntimeError(f"arange: steps of {step} do not lead from {start} to {end}")
    if dtype is int64 and not exact:
        start, end, step, exact = int(start), int(end), int(step), True
        if step == 0:
            raise ValueError("arange: a step between -1 and 1 is 0 in int64")
    length = -((start - end) // step) if exact else (end - start) / step
    if not length < 2**63:
        raise RuntimeError(f"arange: {start} to {end} in steps of {step} overflows a 64-bit count")
    result = blank("arange", (math.ceil(length),), dtype, layout, device)
    if not dtype.is_floating_point:
        start, step = int(start), int(step)
    result._backend.arange(result, start, step)
    return as_leaf(result, requires_grad, pin_memory)


def _endpoint(name: str, value: Operand) -> Number:
    if not isinstance(value, Tensor):
        return value
    if value.ndim:
        raise RuntimeError(
            f"{name}: a tensor as an end must be 0-d, got shape {tuple(value.shape)}"
        )
    return value.item()


def _spaced(
    name: str, ends: tuple[Operand, Operand], steps: int, dtype: DType | None, device: Device
) -> tuple[Tensor, DType]:
    """Evenly spaced numbers at full precision, and the dtype that the result is to have."""
    start, end = (_endpoint(name, value) for value in ends)
    is_complex = isinstance(start, complex) or isinstance(end, complex)
    dtype = dtype or (get_default_dtype().to_complex() if is_complex else get_default_dtype())
    if steps < 0:
        raise RuntimeError(f"{name}: 'steps' must not be negative, got {steps}")
    if is_complex and not dtype.is_complex:
        raise RuntimeError(f"{name}: {dtype._name} cannot hold numbers between complex ends")
    if dtype is bool_ and steps > 1:
        raise NotImplementedError(f"{name}: is not defined for bool tensors")
    if not (dtype.is_floating_point or dtype.is_complex) and steps > 1:
        start, end = int(start.real), int(end.real)
    values = blank(name, (steps,), complex128 if dtype.is_complex else float64, None, device)
    # Each half counts from its own end, so that both ends are exact and the whole is symmetric.
    step, middle = (end - start) / (steps - 1) if steps > 1 else 0, max(steps // 2, min(steps, 1))
    halves = (start, 0, middle, 0), (end, middle, steps - middle, middle + 1 - steps)
    for origin, place, length, first in halves:
        half = views.narrow(values, 0, place, length)
        half._backend.arange(half, first, 1)
        half.mul_(step).add_(origin)
    return values, dtype


@primitive(FUNCTION, mixes_devices=True)
def linspace(
    start: Operand,
    end: Operand,
    steps: int,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`steps` evenly spaced numbers from `start` to `end`, both included."""
    device = backend_for("linspace", layout, device).device
    values, dtype = _spaced("linspace", (start, end), steps, dtype, device)
    return as_leaf(values.to(dtype), requires_grad, pin_memory)


@primitive(FUNCTION, mixes_devices=True)
def logspace(
    start: Operand,
    end: Operand,
    steps: int,
    base: float = 10.0,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`base` to the powers that `linspace` gives."""
    device = backend_for("logspace", layout, device).device
    exponents, dtype = _spaced("logspace", (start, end), steps, dtype, device)
    return as_leaf((base**exponents).to(dtype), requires_grad, pin_memory)


linspace.gradient(start=None, end=None)
logspace.gradient(start=None, end=None)


@primitive(FUNCTION)
def eye(
    n: int,
    m: int | None = None,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """An `n` by `m` matrix with ones on its diagonal and zeros elsewhere. `m` defaults to `n`."""
    m = n if m is None else m
    result = blank("eye", (n, m), dtype, layout, device)
    result._backend.copy(result, 0)
    result._backend.copy(views.restride(result, (min(n, m),), (m + 1,), 0), 1)
    return as_leaf(result, requires_grad, pin_memory)
