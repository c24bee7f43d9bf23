"""Rectifiers whose slope is learned or random, and the two that shrink small values to 0."""

from __future__ import annotations

from typing import Any

from tinytensor._cext.dtypes import float64
from tinytensor._cext.pointwise import kernel
from tinytensor._tensor import Tensor
from tinytensor.operators._operands import check_same_dtype, finite_range
from tinytensor.operators._precision import check_floating
from tinytensor.operators.declare import (
    FLOATS,
    FUNCTION,
    IN_PLACE_FUNCTION,
    METHOD,
    NN,
    composite,
    fused,
    pointwise,
)
from tinytensor.operators.rectifiers import _leak, _nn_in_place, leaky_relu


@fused()
def _shrink(input: Tensor, limit: float, step: float) -> Tensor:
    """0 within `limit` of 0, and elsewhere `step` nearer to 0."""
    return (input - input.clamp(-step, step)).masked_fill_(input.abs() <= limit, 0)


@fused()
def _shrink_backward(input: Tensor, grad: Tensor, limit: float) -> Tensor:
    return grad.where(input.abs() > limit, 0)


@pointwise(forms=FUNCTION | METHOD | NN, accepts=FLOATS)
def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """0 in place of each element that is within `lambd` of 0."""
    check_floating("hardshrink", input)
    return _shrink(input, lambd, 0)


@pointwise(forms=NN, accepts=FLOATS)
def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """Each element moved `lambd` towards 0, and no further."""
    check_floating("softshrink", input)
    if not 0 <= lambd <= finite_range(input.dtype)[1]:
        raise RuntimeError(f"softshrink: 'lambd' must be finite and not negative, got {lambd}")
    return _shrink(input, lambd, lambd)


for _operator in (hardshrink, softshrink):
    _operator.gradient(lambda grad, input, lambd: _shrink_backward(input, grad, lambd))


@pointwise(accepts=FLOATS)
def _prelu(input: Tensor, slope: Tensor) -> Tensor:
    return kernel("leak", input, slope, input)


_prelu.gradient(
    input=lambda grad, input, slope: _leak(input, slope, grad),
    slope=lambda grad, input: grad * input.clamp(max=0),
)


@composite(FUNCTION | METHOD | NN)
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """`leaky_relu` whose slope is `weight`: one number, or one for each index of dimension 1."""
    check_same_dtype("prelu", input, weight=weight)
    check_floating("prelu", input)
    channels = input.size(1) if input.ndim > 1 else 1
    if weight.ndim > 1 or weight.numel() not in (1, channels):
        raise RuntimeError(
            f"prelu: 'weight' must be a vector of 1 or {channels} slopes, got shape "
            f"{tuple(weight.shape)}"
        )
    shape = (-1, *[1] * (input.ndim - 2)) if input.ndim else ()
    return _prelu(input, weight.reshape(shape) if weight.numel() else input.detach())


@composite(FUNCTION | IN_PLACE_FUNCTION)
def rrelu(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    generator: Any = None,
) -> Tensor:
    """`leaky_relu` with slopes drawn between `lower` and `upper`; their mean unless `training`."""
    check_floating("rrelu", input)
    if not lower <= upper:
        raise RuntimeError(f"rrelu: 'lower' must not be above 'upper', got {lower} and {upper}")
    input = input.contiguous()
    if not training:
        return leaky_relu(input, (lower + upper) / 2)
    leaking = input <= 0  # only these spend a draw
    slopes = input.new_empty(input.numel() if input.is_meta else int(leaking.sum()), dtype=float64)
    slopes = slopes.uniform_(lower, upper, generator=generator).to(input.dtype)
    return input * input.new_ones(input.shape).masked_scatter_(leaking, slopes)


rrelu_ = _nn_in_place(rrelu)


@composite(NN, name="rrelu")
def nn_rrelu(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    """`leaky_relu` with slopes drawn between `lower` and `upper`; their mean unless `training`."""
    return (rrelu_ if inplace else rrelu)(input, lower, upper, training)
