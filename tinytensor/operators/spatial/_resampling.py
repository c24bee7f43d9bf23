"""Linear maps that act on each spatial dimension apart, as interpolation does."""

from __future__ import annotations

import functools

from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor._types import device, memory_format
from tinytensor.autograd.grad_mode import inference_mode
from tinytensor.devices.taps import Taps, TapsByDimension, cheapest_order
from tinytensor.operators.declare import FUNCTIONS, fused


def _on_device(taps: Taps, where: device, dtype: DType) -> tuple[Tensor, Tensor, Tensor]:
    upload = functools.partial(FUNCTIONS["tensor"], device=where)
    with inference_mode(False):  # they outlive this call
        return upload(taps.targets), upload(taps.sources), upload(taps.weights, dtype=dtype)


def _mix(input: Tensor, dim: int, taps: Taps) -> Tensor:
    """`dim` counts from the end."""
    targets, sources, weights = taps.derived(_on_device, input.device, input.dtype)
    terms = input.index_select(dim, sources)
    if taps.copies:
        return terms
    terms *= weights.view(-1, *[1] * (-dim - 1))
    if (taps.counts == taps.counts[0]).all():
        return terms.unflatten(dim, (taps.outputs, int(taps.counts[0]))).sum(dim)
    shape = list(input.shape)
    shape[dim] = taps.outputs
    return input.new_zeros(shape).index_add_(dim, targets, terms)


@fused()
def _resample(input: Tensor, taps: TapsByDimension, format: memory_format) -> Tensor:
    result = input
    for dim, along in cheapest_order(taps, -len(taps)):
        result = _mix(result, dim, along)
    return (input.clone() if result is input else result).contiguous(memory_format=format)


_resample.gradient(
    lambda grad, taps, format: _resample(grad, tuple(t and t.transposed for t in taps), format)
)
