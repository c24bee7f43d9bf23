"""Which frequency stands where in a spectrum."""

from __future__ import annotations

import math

from tinytensor._cext.dtypes import DType, get_default_dtype
from tinytensor._tensor import Tensor
from tinytensor.operators._allocation import Device, Layout, as_leaf
from tinytensor.operators._dims import computing_dtype
from tinytensor.operators._operands import is_inexact
from tinytensor.operators.declare import FUNCTIONS, HIDDEN, Ints, composite


def _frequencies(
    name: str, n: int, d: float, dtype: DType | None, layout: Layout, device: Device, half: bool
) -> Tensor:
    if n < 0:
        raise RuntimeError(f"{name}: n must not be negative, got {n}")
    dtype = dtype or get_default_dtype()
    if not is_inexact(dtype):
        raise RuntimeError(f"{name}: needs a floating-point or complex dtype, got {dtype}")
    real = computing_dtype(dtype.to_real())
    cycles = FUNCTIONS["arange"](
        n // 2 + 1 if half else n, dtype=real, layout=layout, device=device
    )
    if not half:
        cycles[(n + 1) // 2 :].sub_(n)
    return cycles.mul_(1 / (n * d) if n * d else math.inf).to(dtype)


@composite(HIDDEN)
def fft_fftfreq(
    n: int,
    d: float = 1.0,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """The frequency of each result of `fft`, for `n` samples that are `d` apart."""
    return as_leaf(
        _frequencies("fft.fftfreq", n, d, dtype, layout, device, False), requires_grad, pin_memory
    )


@composite(HIDDEN)
def fft_rfftfreq(
    n: int,
    d: float = 1.0,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """The frequency of each result of `rfft`, for `n` samples that are `d` apart."""
    return as_leaf(
        _frequencies("fft.rfftfreq", n, d, dtype, layout, device, True), requires_grad, pin_memory
    )


def _shift(name: str, input: Tensor, dim: Ints | None, direction: int) -> Tensor:
    dims = tuple(range(input.ndim)) if dim is None else dim
    if not dims:
        raise RuntimeError(f"{name}: needs at least one dimension to shift")
    return input.roll([direction * (input.size(one) // 2) for one in dims], dims)


@composite(HIDDEN)
def fft_fftshift(input: Tensor, dim: Ints | None = None) -> Tensor:
    """Put frequency 0 in the middle of `dim`, or of every dimension."""
    return _shift("fft.fftshift", input, dim, 1)


@composite(HIDDEN)
def fft_ifftshift(input: Tensor, dim: Ints | None = None) -> Tensor:
    """The inverse of `fftshift`."""
    return _shift("fft.ifftshift", input, dim, -1)
