"""Resizing signals, images and volumes."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy

from tinytensor._cext.dtypes import float32, float64, uint8
from tinytensor._cext.layout import likely_format
from tinytensor._tensor import Tensor
from tinytensor._types import memory_format
from tinytensor.devices.taps import TapsByDimension
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators.declare import NN, NN_FUNCTIONS, composite, fused
from tinytensor.operators.spatial._filters import in_fixed_point, resizing_taps
from tinytensor.operators.spatial._resampling import _resample

Sizes = int | Sequence[int] | None
Factors = float | Sequence[float] | None

# The number of spatial dimensions that each mode takes. The others take 1 to 3.
_RANKS = {"linear": 1, "bilinear": 2, "bicubic": 2, "lanczos": 2, "trilinear": 3}
_ANY_RANK = ("nearest", "nearest-exact", "area")


def _check_mode(input: Tensor, mode: str, align_corners: bool | None, antialias: bool) -> None:
    rank = input.ndim - 2
    if mode in _ANY_RANK and align_corners is not None:
        raise ValueError(f"interpolate: {mode} mode takes no align_corners")
    if antialias and not (_RANKS.get(mode) == rank == 2):
        raise ValueError(
            "interpolate: antialias needs a 4-d input and bilinear, bicubic or lanczos mode"
        )
    if not (_RANKS.get(mode) == rank or (mode in _ANY_RANK and 1 <= rank <= 3)):
        raise NotImplementedError(
            f"interpolate: has no {mode!r} mode for a {input.ndim}-d input; the modes are linear "
            "(3-d), bilinear, bicubic and lanczos (4-d), trilinear (5-d), and nearest, "
            "nearest-exact and area (all three)"
        )
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError("interpolate: lanczos mode needs antialias=True and no align_corners")


def _for_each_dimension(role: str, given: Any, input: Tensor) -> list[Any]:
    rank = max(input.ndim - 2, 0)
    values = list(given) if isinstance(given, (tuple, list)) else [given] * rank
    if len(values) != rank:
        raise ValueError(
            f"interpolate: an input of shape {tuple(input.shape)} has {rank} dimensions after its "
            f"batch and channels, and {role} is {given}"
        )
    return values


def _sizes_and_factors(
    input: Tensor, size: Sizes, scale_factor: Factors, recompute: bool | None
) -> tuple[list[int], Sequence[float | None]]:
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate: give either size or scale_factor")
    unset = [None] * (input.ndim - 2)
    if size is None:
        factors = [float(f) for f in _for_each_dimension("scale_factor", scale_factor, input)]
        sizes = [int(old * factor) for old, factor in zip(input.shape[2:], factors, strict=True)]
        return sizes, unset if recompute else factors
    if recompute:
        raise ValueError("interpolate: recompute_scale_factor needs a scale_factor, not a size")
    try:
        return [operator.index(new) for new in _for_each_dimension("size", size, input)], unset
    except TypeError:
        raise TypeError(f"interpolate: size must be integers, got {size!r}") from None


@fused()
def _resample_bytes(image: Tensor, taps: TapsByDimension, format: memory_format) -> Tensor:
    """Across and then down, rounding to bytes each time, as image libraries do."""
    values = image.to(float32)
    for alone in ((None, taps[1]), (taps[0], None)):
        values = _resample(values, alone, format).add_(0.5).floor_().clamp_(0, 255)
    return values.to(uint8)


@composite(NN)
def interpolate(
    input: Tensor,
    size: Sizes = None,
    scale_factor: Factors = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the dimensions after the batch and the channels, to `size` or by `scale_factor`.

    `mode` is "nearest", "nearest-exact" (which measures from the centres of entries), "area",
    "linear", "bilinear", "trilinear", "bicubic" or "lanczos". `align_corners` lines up the centres
    of the outermost entries instead of their outer edges. `recompute_scale_factor` uses the factor
    only to choose the size. `antialias` smooths an image that shrinks.
    """
    sizes, factors = _sizes_and_factors(input, size, scale_factor, recompute_scale_factor)
    _check_mode(input, mode, align_corners, antialias)
    if mode == "area":
        return NN_FUNCTIONS[f"adaptive_avg_pool{len(sizes)}d"](input, sizes)
    if min(*sizes, *input.shape[1:]) < 1:
        raise RuntimeError(
            f"interpolate: cannot resize shape {tuple(input.shape)} to {tuple(sizes)}; only the "
            "batch may be empty"
        )
    in_bytes = input.dtype is uint8 and _RANKS.get(mode) == 2
    if input.dtype is not uint8 or mode in ("linear", "trilinear"):
        check_floating("interpolate", input)
    real = numpy.float64 if input.dtype is float64 or in_bytes else numpy.float32
    taps = tuple(
        resizing_taps(mode, old, new, factor, bool(align_corners), antialias, real)
        for old, new, factor in zip(input.shape[2:], sizes, factors, strict=True)
    )
    layout = likely_format(input)
    if in_bytes and any(taps):
        return _resample_bytes(input, tuple(t and t.derived(in_fixed_point) for t in taps), layout)
    return _resample(widen(input), taps, layout).to(input.dtype)


@composite(NN)
def upsample(
    input: Tensor,
    size: Sizes = None,
    scale_factor: Factors = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """An old name for `interpolate`."""
    return interpolate(input, size, scale_factor, mode, align_corners)


@composite(NN)
def upsample_nearest(input: Tensor, size: Sizes = None, scale_factor: Factors = None) -> Tensor:
    """An old name for `interpolate` in nearest mode."""
    return interpolate(input, size, scale_factor)


@composite(NN)
def upsample_bilinear(input: Tensor, size: Sizes = None, scale_factor: Factors = None) -> Tensor:
    """An old name for `interpolate` in bilinear mode, with the corners aligned."""
    return interpolate(input, size, scale_factor, "bilinear", True)
