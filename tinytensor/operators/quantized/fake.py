"""Fake quantization: rounding to a grid while staying in floating point, so that training sees it.

Rounding has no useful derivative. The gradient passes straight through it, and stops only where a
value was clamped.
"""

from __future__ import annotations

import math
from typing import Any

from tinytensor._cext.dtypes import float32, int32
from tinytensor._tensor import Tensor
from tinytensor.devices.grid import FINEST_SCALE, SCALE_OF_ZEROS
from tinytensor.operators._indices import of_every_example
from tinytensor.operators._precision import widen
from tinytensor.operators.declare import FUNCTION, FUNCTIONS, composite, fused


@fused(results=("result", "unclamped"))
def _fake_quantize(
    input: Tensor, scale: Tensor, zero_point: Tensor, low: int, high: int
) -> tuple[Tensor, Tensor]:
    """`scale` is float32. It and `zero_point` hold one number, or broadcast along one dimension."""
    steps = widen(input) * scale.reciprocal()
    if zero_point.is_floating_point():
        steps.add_(zero_point).round_()
    else:
        steps.round_().add_(zero_point)
    codes = steps.nan_to_num(low).clamp_(low, high)
    unclamped = codes == steps
    codes = codes if scale.ndim else codes.float()  # PyTorch's values with one scale are float32's
    return codes.sub_(zero_point).mul_(scale).to(input.dtype), unclamped


_fake_quantize.gradient(lambda grad, unclamped: grad * unclamped, scale=None, zero_point=None)


def _check(name: str, input: Tensor, zero_point: Any, low: int, high: int) -> None:
    if not input.is_floating_point():
        raise NotImplementedError(f"{name}: is not defined for {input.dtype._name} tensors")
    if low > high:
        raise RuntimeError(f"{name}: quant_min {low} is above quant_max {high}")
    if isinstance(zero_point, int) and not low <= zero_point <= high:
        raise RuntimeError(f"{name}: the zero point must be from {low} to {high}, got {zero_point}")


@composite(FUNCTION)
def fake_quantize_per_tensor_affine(
    input: Tensor, scale: Any, zero_point: Any, quant_min: int, quant_max: int
) -> Tensor:
    """Round to the nearest `(code - zero_point) * scale` with a code from `quant_min` to the max.

    `scale` and `zero_point` are numbers or tensors of one element, and get no gradient.
    """
    name = "fake_quantize_per_tensor_affine"
    if not isinstance(scale, (Tensor, float, int)) or not isinstance(zero_point, (Tensor, int)):
        raise TypeError(f"{name}: needs a real scale and an integer zero point, or tensors of them")
    _check(name, input, zero_point, quant_min, quant_max)
    scale = FUNCTIONS["as_tensor"](scale, float32, input.device).detach()
    zero_point = FUNCTIONS["as_tensor"](zero_point, int32, input.device)
    if scale.numel() != 1 or zero_point.numel() != 1:
        raise RuntimeError(f"{name}: needs one scale and one zero point")
    return _fake_quantize(input, scale.view(()), zero_point.view(()), quant_min, quant_max)[0]


@composite(FUNCTION)
def fake_quantize_per_channel_affine(
    input: Tensor, scale: Tensor, zero_point: Tensor, axis: int, quant_min: int, quant_max: int
) -> Tensor:
    """`fake_quantize_per_tensor_affine` with a scale and zero point for each index along `axis`."""
    name = "fake_quantize_per_channel_affine"
    _check(name, input, zero_point, quant_min, quant_max)
    count = input.size(axis) if input.ndim else None
    if not (scale.shape == zero_point.shape == (count,) and scale.is_floating_point()):
        raise RuntimeError(
            f"{name}: needs a floating-point scale and a zero point for each index along axis "
            f"{axis} of {tuple(input.shape)}, got {tuple(scale.shape)}, {tuple(zero_point.shape)}"
        )
    if zero_point.numel() and not (zero_point.is_meta or zero_point.is_floating_point()):
        for end in of_every_example(zero_point).aminmax():
            _check(name, input, int(end), quant_min, quant_max)
    return _by_channel(input, scale, zero_point, axis, quant_min, quant_max)


def _by_channel(
    input: Tensor, scale: Tensor, zero_point: Tensor, axis: int, quant_min: int, quant_max: int
) -> Tensor:
    shape = (input.size(axis), *[1] * (input.ndim - 1 - axis % input.ndim))
    scale, zero_point = scale.detach().float().view(shape), zero_point.detach().view(shape)
    return _fake_quantize(input, scale, zero_point, quant_min, quant_max)[0]


def extremes(input: Tensor, axis: int | None) -> tuple[Tensor, Tensor]:
    """The least and the greatest value: of all, or for each index along `axis`."""
    if axis is None:
        return input.aminmax()
    return input.movedim(axis, 0).reshape(input.size(axis), -1).aminmax(dim=1)


def _covering_grids(
    least: Tensor, most: Tensor, low: int, high: int, symmetric: bool
) -> tuple[Tensor, Tensor]:
    """`grid_spanning`, for tensors of ranges. Only a range on both sides of 0 is made symmetric."""
    least, most = least.double().clamp(max=0), most.double().clamp(min=0)
    scale = (most - least) / (high - low)
    zero_point = (low - least / scale).round()
    if symmetric:
        half, two_sided = (high - low) // 2, (least < 0) & (most > 0)
        step = (-least / (half + 1)).maximum(most / half)
        scale = (step * ((2 * half + 1) / (high - low))).where(two_sided, scale)
        zero_point = zero_point.masked_fill(two_sided, round((low + high) / 2))
    is_zero = ~(scale >= 1e-38)
    scale = scale.clamp(min=FINEST_SCALE).masked_fill(is_zero, SCALE_OF_ZEROS)
    return scale, zero_point.masked_fill(is_zero, high if low else 0)


def _store(target: Tensor, values: Tensor) -> None:
    target = target if target.numel() == values.numel() else target.resize_(values.shape)
    target.copy_(values.view(target.shape))


@composite(FUNCTION)
def fused_moving_avg_obs_fake_quant(
    input: Tensor,
    observer_on: Tensor,
    fake_quant_on: Tensor,
    running_min: Tensor,
    running_max: Tensor,
    scale: Tensor,
    zero_point: Tensor,
    averaging_const: float,
    quant_min: int,
    quant_max: int,
    ch_axis: int,
    per_row_fake_quant: bool = False,
    symmetric_quant: bool = False,
) -> Tensor:
    """Move the running range towards the input's, and fake-quantize the input to span that range.

    The two switches turn each half on. The range, `scale` and `zero_point` are updated in place.
    """
    _check("fused_moving_avg_obs_fake_quant", input, None, quant_min, quant_max)
    axis = ch_axis if per_row_fake_quant else None
    if per_row_fake_quant and running_min.numel() == 0:
        _store(running_min, input.new_full((input.size(ch_axis),), math.inf))
        _store(running_max, -running_min)
    if observer_on and input.numel():
        seen = extremes(input.detach(), axis)
        for running, now in zip((running_min, running_max), seen, strict=True):
            moved = running + averaging_const * (now - running)
            running.copy_(now.where(running.isinf(), moved))
    if not fake_quant_on:
        return input.clone()
    found = _covering_grids(running_min, running_max, quant_min, quant_max, symmetric_quant)
    _store(scale, found[0])
    _store(zero_point, found[1])
    if axis is None:
        return fake_quantize_per_tensor_affine(input, scale, zero_point, quant_min, quant_max)
    return _by_channel(input, scale, zero_point, axis, quant_min, quant_max)
