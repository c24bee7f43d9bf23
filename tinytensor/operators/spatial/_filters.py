"""The taps with which each mode of interpolation resizes one dimension.

Entry `i` covers the interval from `i` to `i + 1`, so its centre is at `i + 0.5`. Positions are
worked out in the precision of the data, since rounding decides which entry is the nearest.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from tinytensor.devices.taps import Array, Taps
from tinytensor.devices.windows import remembered

SHARP, SMOOTH = -0.75, -0.5  # the slopes at distance 1 of OpenCV's cubic and of Pillow's


def cubic_inner(distance: Any, slope: float = SHARP) -> Any:
    """Keys' cubic (1981) at distances up to 1, which are an array or a tensor."""
    return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1


def cubic_outer(distance: Any, slope: float = SHARP) -> Any:
    """The same, at distances from 1 to 2."""
    return slope * (distance - 1) * (distance - 2) * (distance - 2)


def cubic_weights(fraction: Any) -> list[Any]:
    """For the four entries around a point that lies `fraction` past the second of them."""
    inner = [cubic_inner(fraction), cubic_inner(1 - fraction)]
    return [cubic_outer(fraction + 1), *inner, cubic_outer(2 - fraction)]


def cubic_slopes(fraction: Any) -> list[Any]:
    """The derivatives of `cubic_weights`."""

    def inner(distance: Any) -> Any:
        return (3 * (SHARP + 2) * distance - 2 * (SHARP + 3)) * distance

    def outer(distance: Any) -> Any:
        return SHARP * (distance - 2) * (3 * distance - 4)

    return [outer(fraction + 1), inner(fraction), -inner(1 - fraction), -outer(2 - fraction)]


# For antialiasing: how far each filter reaches, and its value at a distance within that.
_LOW_PASSES: dict[str, tuple[int, Callable[[Array], Array]]] = {
    "bilinear": (1, lambda x: 1 - x),
    "bicubic": (2, lambda x: numpy.where(x < 1, cubic_inner(x, SMOOTH), cubic_outer(x, SMOOTH))),
    "lanczos": (3, lambda x: numpy.sinc(x) * numpy.sinc(x / 3)),
}


def _antialiased(mode: str, inputs: int, centres: Array, step: float) -> Taps:
    """When shrinking, the filter widens to cover all that lies between two outputs."""
    radius, shape = _LOW_PASSES[mode]
    stretch = max(step, 1)
    reach = min(int(radius * stretch) + 2, inputs)
    sources = centres.astype(numpy.int64).clip(max=inputs - 1) + numpy.arange(-reach, reach + 1)
    distances = abs(sources + 0.5 - centres) / stretch
    used = (distances < radius) & (sources >= 0) & (sources < inputs)
    weights = shape(distances) * used
    totals = weights.sum(1, keepdims=True)
    return Taps.from_rows(inputs, sources, weights / numpy.where(totals, totals, 1), used)


def _resizing_taps(
    mode: str,
    inputs: int,
    outputs: int,
    factor: float | None,
    align_corners: bool,
    antialias: bool,
    real: type[numpy.floating[Any]],
) -> Taps | None:
    """`factor` sets the spacing of the outputs; without it they span the input exactly."""
    if align_corners:
        step = real(inputs - 1) / real(outputs - 1) if outputs > 1 else real(0)
    else:
        step = real(1 / factor) if factor else real(inputs) / real(outputs)
    if inputs == outputs and (step == 1 or antialias or "linear" in mode):
        return None
    if outputs >= 2**60:  # near 2^63, NumPy's arange comes back empty and does not raise
        raise RuntimeError(f"interpolate: a size of {outputs} overflows a 64-bit count of bytes")
    numbers = numpy.arange(outputs, dtype=numpy.float64)[:, None]
    centres = (numbers + 0.5) * step
    if antialias:
        return _antialiased(mode, inputs, centres.astype(real), float(step))
    if mode.startswith("nearest"):
        points = numbers * step if mode == "nearest" else centres
        return Taps.from_rows(
            inputs, points.astype(numpy.float32).astype(numpy.int64), numpy.ones(1)
        )
    points = (numbers * step if align_corners else centres - 0.5).astype(real)
    before = numpy.floor(points).clip(max=inputs - 1)
    fraction = (points - before).clip(max=1).astype(numpy.float64)
    if mode == "bicubic":
        offsets, weights = numpy.arange(-1, 3), cubic_weights(fraction)
    else:
        offsets, weights = numpy.arange(2), [1 - fraction, fraction]
    return Taps.from_rows(inputs, before.astype(numpy.int64) + offsets, numpy.hstack(weights))


_remembered_taps = remembered(_resizing_taps)


def resizing_taps(mode: str, inputs: int, outputs: int, *options: Any) -> Taps | None:
    """Those of long signals are too large to keep."""
    make: Any = _remembered_taps if max(inputs, outputs) <= 4096 else _resizing_taps
    return make(mode, inputs, outputs, *options)


def in_fixed_point(taps: Taps) -> Taps:
    """With weights that fit 16 bits, which is how image libraries resize bytes."""
    bits = max(n for n in range(23) if taps.weights.max() * 2**n + 0.5 < 2**15)
    whole = numpy.trunc(taps.weights * 2**bits + numpy.copysign(0.5, taps.weights))
    return Taps(taps.outputs, taps.inputs, taps.targets, taps.sources, whole / 2**bits)
