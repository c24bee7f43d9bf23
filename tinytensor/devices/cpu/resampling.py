"""Interpolation, for float32 and uint8: a dimension at a time."""

from __future__ import annotations

import numpy

from tinytensor._cext.importing import share_array
from tinytensor._cext.layout import allocate
from tinytensor._cext.simd import resampling as loops
from tinytensor._tensor import Tensor
from tinytensor._types import channels_last, contiguous_format, memory_format
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel
from tinytensor.devices.taps import Taps, TapsByDimension, cheapest_order


def _compressed_rows(taps: Taps) -> tuple[Tensor, ...]:
    bounds = numpy.concatenate([[0], taps.counts.cumsum()])
    arrays = (bounds, taps.sources, taps.weights.astype(numpy.float32))
    return tuple(share_array(array, "resample") for array in arrays)


def _run(input: Tensor, passes: list[tuple[int, Taps]], format: memory_format) -> Tensor:
    has_pixels = format is not contiguous_format
    for dim, taps in passes:
        shape = list(input.shape)
        shape[dim] = taps.outputs
        result = allocate(input._backend, shape, input.dtype, format)
        written, read = (t.movedim(1, -1) if has_pixels else t for t in (result, input))
        loops.resample(written, dense(read), dim - has_pixels, *taps.derived(_compressed_rows))
        input = result
    return input


def _copy_pixels(image: Tensor, down: Taps, across: Taps) -> Tensor:
    """Nearest neighbours in one pass, when a pixel's channels lie together."""
    places = (down.sources[:, None] * across.inputs + across.sources).ravel()
    pixels = image.movedim(1, -1).flatten(1, 2).index_select(1, share_array(places, "resample"))
    return pixels.unflatten(1, (down.outputs, across.outputs)).movedim(-1, 1)


@kernel
def resample(input: Tensor, taps: TapsByDimension, format: memory_format) -> Tensor:
    if not (all_float32(input) and any(taps)):
        return NotImplemented
    if format is channels_last and input.size(1) >= 16 and all(t and t.copies for t in taps):
        return _copy_pixels(input, *taps)  # type: ignore[arg-type]
    return _run(input, cheapest_order(taps, input.ndim - len(taps)), format)


@kernel
def resample_bytes(image: Tensor, taps: TapsByDimension, format: memory_format) -> Tensor:
    if image.numel() == 0:
        return NotImplemented
    return _run(image, [(dim, along) for dim in (3, 2) if (along := taps[dim - 2])], format)
