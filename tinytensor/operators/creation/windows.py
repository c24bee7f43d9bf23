"""Windows that taper a signal. A periodic one is a symmetric one, one longer, less its last point.

Each shape is a function of positions in float64, which run from -1 to 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tinytensor._cext.dtypes import DType, float64, get_default_dtype
from tinytensor._cext.layout import allocate_like
from tinytensor._tensor import Tensor
from tinytensor.operators._allocation import Device, Layout, as_leaf
from tinytensor.operators.declare import FUNCTION, primitive
from tinytensor.operators.sequences import arange

Shape = Callable[[Tensor], Tensor]
BLACKMAN = (0.42, 0.5, 0.08)


def triangle(positions: Tensor) -> Tensor:
    return 1 - positions.abs()


def cosines(weights: Sequence[float]) -> Shape:
    def shape(positions: Tensor) -> Tensor:
        total = positions.new_full(positions.shape, weights[0])
        for k, weight in enumerate(weights[1:], 1):
            total.add_((positions * (k * math.pi)).cos_(), alpha=weight)
        return total

    return shape


def bessel_arch(beta: float) -> Shape:
    def shape(positions: Tensor) -> Tensor:
        result = allocate_like(positions)
        result._backend.routine("special.kaiser", [result], positions, beta)
        return result

    return shape


def window(
    name: str,
    shape: Shape,
    length: int,
    periodic: bool,
    dtype: DType | None,
    layout: Layout,
    device: Device,
    requires_grad: bool,
    pin_memory: bool = False,
) -> Tensor:
    dtype = dtype or get_default_dtype()
    if not dtype.is_floating_point:
        raise NotImplementedError(f"{name}: is not defined for {dtype._name} tensors")
    if length < 0:
        raise RuntimeError(f"{name}: the length must not be negative, got {length}")
    half = (length - 1 + periodic) / 2
    steps = arange(length, dtype=float64, layout=layout, device=device)
    values = shape(steps.sub_(half).div_(half)) if length > 1 else steps.fill_(1)
    return as_leaf(values.to(dtype), requires_grad, pin_memory)


@primitive(FUNCTION)
def bartlett_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A triangle."""
    options = dtype, layout, device, requires_grad, pin_memory
    return window("bartlett_window", triangle, window_length, periodic, *options)


@primitive(FUNCTION)
def hann_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """One period of a cosine, raised to lie between 0 and 1."""
    options = dtype, layout, device, requires_grad, pin_memory
    return window("hann_window", cosines((0.5, 0.5)), window_length, periodic, *options)


@primitive(FUNCTION)
def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """One period of a cosine of height `beta`, raised by `alpha`."""
    options = dtype, layout, device, requires_grad, pin_memory
    return window("hamming_window", cosines((alpha, beta)), window_length, periodic, *options)


@primitive(FUNCTION)
def blackman_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A sum of cosines with low side lobes."""
    options = dtype, layout, device, requires_grad, pin_memory
    return window("blackman_window", cosines(BLACKMAN), window_length, periodic, *options)


@primitive(FUNCTION)
def kaiser_window(
    window_length: int,
    periodic: bool = True,
    beta: float = 12.0,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """An arch of the Bessel function `i0`, which narrows as `beta` grows."""
    options = dtype, layout, device, requires_grad, pin_memory
    return window("kaiser_window", bessel_arch(beta), window_length, periodic, *options)
