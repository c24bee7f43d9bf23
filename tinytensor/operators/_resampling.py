"""Linear maps that act on each spatial dimension apart, as interpolation and averaging do."""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor._types import memory_format
from tinytensor.devices.taps import Array, Taps, TapsByDimension
from tinytensor.operators.declare import FUNCTIONS, fused


def _mix(input: Tensor, dim: int, taps: Taps) -> Tensor:
    """`dim` counts from the end."""

    def on_device(array: Array) -> Tensor:
        return FUNCTIONS["tensor"](array, device=input.device)

    terms = input.index_select(dim, on_device(taps.sources))
    if (taps.weights != 1).any():
        terms *= on_device(taps.weights).to(input.dtype).view(-1, *[1] * (-dim - 1))
    count = int(taps.counts[0])
    if (taps.counts == count).all():
        return terms if count == 1 else terms.unflatten(dim, (taps.outputs, count)).sum(dim)
    shape = list(input.shape)
    shape[dim] = taps.outputs
    return input.new_zeros(shape).index_add_(dim, on_device(taps.targets), terms)


@fused()
def _resample(input: Tensor, taps: TapsByDimension, format: memory_format) -> Tensor:
    result = input
    for dim, along in enumerate(taps, -len(taps)):
        if along is not None:
            result = _mix(result, dim, along)
    return result.to(memory_format=format, copy=result is input).contiguous(memory_format=format)


_resample.gradient(
    lambda grad, taps, format: _resample(grad, tuple(t and t.transposed for t in taps), format)
)
