"""Fourier transforms along the last dimensions.

`power` says how the sums are scaled: they are divided by the number of points to that power.
"""

from __future__ import annotations

from typing import Any

from tinytensor.devices.routines import Array, Library


def _options(rank: int, inverse: bool, power: float) -> dict[str, Any]:
    norms = ("forward", "ortho", "backward") if inverse else ("backward", "ortho", "forward")
    return {"axes": tuple(range(-rank, 0)), "norm": norms[int(2 * power)]}


def fourier(library: Library, input: Array, rank: int, inverse: bool, power: float) -> Array:
    fft = library("numpy.fft")
    return (fft.ifftn if inverse else fft.fftn)(input, **_options(rank, inverse, power))


def real_to_half(library: Library, input: Array, rank: int, power: float) -> Array:
    return library("numpy.fft").rfftn(input, **_options(rank, False, power))


def half_to_real(library: Library, input: Array, rank: int, length: int, power: float) -> Array:
    if rank > 1:  # in two steps, which define the result even if the input is not quite symmetric
        others = fourier(library, input.swapaxes(-1, -rank), rank - 1, True, power)
        input = others.swapaxes(-1, -rank)
    return library("numpy.fft").irfftn(input, [length], **_options(1, True, power))
