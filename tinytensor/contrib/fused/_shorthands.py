"""Two or three operators under one name."""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._precision import widen
from tinytensor.operators.declare import HIDDEN, Ints, composite, fused
from tinytensor.operators.rectifiers import _pass_above


@fused()
def _add_relu(input: Tensor, other: Tensor) -> Tensor:
    return (input + other).relu_()


@_add_relu.joint_gradient("input", "other")
def _(grad: Tensor, result: Tensor, *, needs: list[bool]) -> tuple[Tensor, Tensor]:
    passed = _pass_above(result, 0, grad)
    return passed, passed


@fused()
def _squared_difference(input: Tensor, other: Tensor) -> Tensor:
    return (input - other).square()


@_squared_difference.joint_gradient("input", "other")
def _(
    grad: Tensor, input: Tensor, other: Tensor, *, needs: list[bool]
) -> tuple[Tensor, Tensor | None]:
    slope = grad * (2 * (input - other)).conj()
    return slope, -slope if needs[1] else None


@composite(HIDDEN)
def add_relu(input: Tensor, other: Operand) -> Tensor:
    """`relu(input + other)`."""
    return _add_relu(input, other) if isinstance(other, Tensor) else (input + other).relu_()


@composite(HIDDEN)
def squared_difference(input: Tensor, other: Operand) -> Tensor:
    """`(input - other) ** 2`."""
    if isinstance(other, Tensor):
        return _squared_difference(input, other)
    return (input - other).square()


@composite(HIDDEN)
def fused_mul_add(input: Tensor, other: Operand, addend: Operand) -> Tensor:
    """`input * other + addend`. The product may be rounded before the sum, or not."""
    if isinstance(other, Tensor) and isinstance(addend, Tensor):
        return addend.addcmul(input, other)
    return input * other + addend


@composite(HIDDEN)
def sum_squared_error(
    input: Tensor, other: Tensor, dim: Ints | None = None, keepdim: bool = False
) -> Tensor:
    """The sum of `abs(input - other) ** 2` over `dim`, which by default is every dimension."""
    dtype = tinytensor.result_type(input, other)
    if dtype.is_complex:
        return (input - other).abs().square().sum(dim, keepdim)
    if not dtype.is_floating_point:  # a narrow integer's difference would wrap
        return _squared_difference(input.long(), other.long()).sum(dim, keepdim)
    return _squared_difference(widen(input), widen(other)).sum(dim, keepdim).to(dtype)


@composite(HIDDEN)
def sum_abs_error(
    input: Tensor, other: Tensor, dim: Ints | None = None, keepdim: bool = False
) -> Tensor:
    """The sum of `abs(input - other)` over `dim`, which by default is every dimension."""
    dtype = tinytensor.result_type(input, other)
    if not (dtype.is_floating_point or dtype.is_complex):
        input, other = input.long(), other.long()
    return (input - other).abs().sum(dim, keepdim)


def conv2d_relu(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints | int = (1, 1),
    padding: Ints | int | str = (0, 0),
    dilation: Ints | int = (1, 1),
    groups: int = 1,
) -> Tensor:
    """`relu(conv2d(...))`, rectified in place. A plain function, so that autocast sees `conv2d`."""
    return tinytensor.conv2d(input, weight, bias, stride, padding, dilation, groups).relu_()


@composite(HIDDEN)
def cot(input: Tensor) -> Tensor:
    """The cotangent, `1 / tan(input)`."""
    return input.tan().reciprocal()


@composite(HIDDEN)
def csc(input: Tensor) -> Tensor:
    """The cosecant, `1 / sin(input)`."""
    return input.sin().reciprocal()


@composite(HIDDEN)
def sec(input: Tensor) -> Tensor:
    """The secant, `1 / cos(input)`."""
    return input.cos().reciprocal()
