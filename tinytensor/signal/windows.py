"""Windows of `M` points: symmetric for designing filters, or with `sym=False` periodic."""

from __future__ import annotations

import math
from collections.abc import Iterable

from tinytensor._cext.dtypes import DType, float32, float64, get_default_dtype
from tinytensor._tensor import Tensor
from tinytensor._types import strided
from tinytensor.operators._allocation import Device, Layout, as_leaf
from tinytensor.operators.creation.windows import (
    BLACKMAN,
    Shape,
    bessel_arch,
    cosines,
    triangle,
    window,
)
from tinytensor.operators.sequences import arange

__all__ = [
    "bartlett",
    "blackman",
    "cosine",
    "exponential",
    "gaussian",
    "general_cosine",
    "general_hamming",
    "hamming",
    "hann",
    "kaiser",
    "nuttall",
]

_NUTTALL = (0.3635819, 0.4891775, 0.1365995, 0.0106411)


def _check(name: str, M: int, dtype: DType | None, layout: Layout) -> DType:
    if layout not in (None, strided):
        raise ValueError(f"{name}: a window is dense, so it has no layout {layout!r}")
    dtype = dtype or get_default_dtype()
    if M < 0:
        raise ValueError(f"{name}: the length must not be negative, got {M}")
    if dtype not in (float32, float64):
        raise ValueError(f"{name}: 'dtype' must be float32 or float64, got {dtype}")
    return dtype


def _window(
    name: str,
    shape: Shape,
    M: int,
    sym: bool,
    dtype: DType | None,
    layout: Layout,
    device: Device,
    requires_grad: bool,
) -> Tensor:
    return window(
        name, shape, M, not sym, _check(name, M, dtype, layout), layout, device, requires_grad
    )


def bartlett(
    M: int,
    *,
    sym: bool = True,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A triangle."""
    return _window("bartlett", triangle, M, sym, dtype, layout, device, requires_grad)


def blackman(
    M: int,
    *,
    sym: bool = True,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A sum of three cosines with low side lobes."""
    return _window("blackman", cosines(BLACKMAN), M, sym, dtype, layout, device, requires_grad)


def hann(
    M: int,
    *,
    sym: bool = True,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """One period of a cosine, raised to lie between 0 and 1."""
    return _window("hann", cosines((0.5, 0.5)), M, sym, dtype, layout, device, requires_grad)


def hamming(
    M: int,
    *,
    sym: bool = True,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """`general_hamming` with the `alpha` that cancels the first side lobe."""
    return _window("hamming", cosines((0.54, 0.46)), M, sym, dtype, layout, device, requires_grad)


def general_hamming(
    M: int,
    *,
    alpha: float = 0.54,
    sym: bool = True,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """One period of a cosine, raised by `alpha` and with its peak at 1."""
    return _window(
        "general_hamming", cosines((alpha, 1 - alpha)), M, sym, dtype, layout, device, requires_grad
    )


def nuttall(
    M: int,
    *,
    sym: bool = True,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A sum of four cosines with very low side lobes."""
    return _window("nuttall", cosines(_NUTTALL), M, sym, dtype, layout, device, requires_grad)


def general_cosine(
    M: int,
    *,
    a: Iterable[float],
    sym: bool = True,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A sum of cosines that peak in the middle. Number k has k periods and the height `a[k]`."""
    if not isinstance(a, Iterable):
        raise TypeError(f"general_cosine: 'a' must be a sequence of numbers, got {a!r}")
    if not (weights := [float(weight) for weight in a]):
        raise ValueError("general_cosine: 'a' must not be empty")
    return _window("general_cosine", cosines(weights), M, sym, dtype, layout, device, requires_grad)


def kaiser(
    M: int,
    *,
    beta: float = 12.0,
    sym: bool = True,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """An arch of the Bessel function `i0`, which narrows as `beta` grows."""
    if beta < 0:
        raise ValueError(f"kaiser: 'beta' must not be negative, got {beta}")
    return _window("kaiser", bessel_arch(beta), M, sym, dtype, layout, device, requires_grad)


def cosine(
    M: int,
    *,
    sym: bool = True,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """Half a period of a cosine, whose zeros lie half a step beyond the ends."""

    def shape(positions: Tensor) -> Tensor:
        return positions.mul_(math.pi / 2 * (M - sym) / (M + 1 - sym)).cos_()

    return _window("cosine", shape, M, sym, dtype, layout, device, requires_grad)


def gaussian(
    M: int,
    *,
    std: float = 1.0,
    sym: bool = True,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A bell curve whose standard deviation is `std` steps."""
    if not std > 0:
        raise ValueError(f"gaussian: 'std' must be positive, got {std}")

    def shape(positions: Tensor) -> Tensor:
        return positions.square_().mul_(((M - sym) / std) ** 2 / -8).exp_()

    return _window("gaussian", shape, M, sym, dtype, layout, device, requires_grad)


def exponential(
    M: int,
    *,
    center: float | None = None,
    tau: float = 1.0,
    sym: bool = True,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """Falls by a factor of e every `tau` steps from `center`, which is by default the middle."""
    dtype = _check("exponential", M, dtype, layout)
    if not tau > 0:
        raise ValueError(f"exponential: 'tau' must be positive, got {tau}")
    if center is None:
        center = (M - sym) / 2 if M > 1 else 0
    elif sym:
        raise ValueError("exponential: a symmetric window takes no 'center'; pass sym=False")
    steps = arange(M, dtype=float64, layout=layout, device=device)
    return as_leaf(steps.sub_(center).abs_().div_(-tau).exp_().to(dtype), requires_grad)
