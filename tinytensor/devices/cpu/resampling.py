"""Interpolation and other separable linear maps, for float32: one pass for each dimension."""

from __future__ import annotations

import numpy

from tinytensor._cext.importing import share_array
from tinytensor._cext.simd import resampling as loops
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format, memory_format
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel, new_like
from tinytensor.devices.taps import Taps, TapsByDimension
from tinytensor.devices.windows import remembered


@remembered
def _compressed_rows(taps: Taps) -> tuple[Tensor, ...]:
    bounds = numpy.concatenate([[0], taps.counts.cumsum()])
    arrays = (bounds, taps.sources, taps.weights.astype(numpy.float32))
    return tuple(share_array(array, "resample") for array in arrays)


@kernel
def resample(input: Tensor, taps: TapsByDimension, format: memory_format) -> Tensor:
    if not (all_float32(input) and any(taps)):
        return NotImplemented
    channels_last = format is not contiguous_format
    values = dense(input.movedim(1, -1) if channels_last else input)
    first = input.ndim - len(taps) - channels_last
    passes = [(dim, along) for dim, along in enumerate(taps, first) if along]
    # The innermost pass costs most for each item, so it goes where the tensor is smallest.
    passes.sort(key=lambda each: each[0] if each[1].outputs < each[1].inputs else 128 - each[0])
    shape = list(values.shape)
    for dim, along in passes:
        shape[dim] = along.outputs
        if channels_last:
            result = new_like(input, (shape[0], shape[-1], *shape[1:-1]), format)
            mixed = result.movedim(1, -1)
        else:
            mixed = result = new_like(input, shape)
        loops.resample(mixed, values, dim, *_compressed_rows(along))
        values = mixed
    return result
