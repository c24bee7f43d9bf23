"""Operators that choose each element from among their operands: by a mask, or by size."""

from __future__ import annotations

import math
import warnings
from typing import Any

from tinytensor._cext import dtypes
from tinytensor._cext.pointwise import common_dtype, kernel
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._operands import ALL_FORMS, check_holds, finite_range, is_inexact
from tinytensor.operators.complex_numbers import make_complex
from tinytensor.operators.declare import (
    FUNCTION,
    HIDDEN,
    MASKED,
    METHOD,
    REALS,
    composite,
    pointwise,
)


@pointwise(MASKED, HIDDEN, name="where")
def _where(condition: Tensor, input: Operand, other: Operand) -> Tensor:
    """`where` with three arguments, once they have been checked."""
    return kernel("where", condition, input, other)


_where.gradient(
    input=lambda grad, condition: _where(condition, grad, 0),
    other=lambda grad, condition: _where(condition, 0, grad),
)


@composite(FUNCTION)
def where(condition: Tensor, input: Operand | None = None, other: Operand | None = None) -> Any:
    """`input` where `condition` holds and `other` elsewhere; alone, the indices where it holds."""
    if input is None or other is None:
        if input is not other:
            raise TypeError("where: needs both 'input' and 'other', or neither")
        return condition.nonzero(as_tuple=True)
    if condition.dtype is not dtypes.bool_:
        if condition.dtype is not dtypes.uint8:
            raise RuntimeError(f"where: 'condition' must be bool, got {condition.dtype._name}")
        warnings.warn("where: a uint8 condition is deprecated; pass a bool one", stacklevel=2)
        condition = condition != 0
    for choice in (input, other):
        if type(choice) is int and not is_inexact(dtype := common_dtype((input, other))):
            check_holds("where", dtype, choice)
    return _where(condition, input, other)


@composite(METHOD, name="where")
def where_method(input: Tensor, condition: Tensor, other: Operand) -> Tensor:
    """`input` where `condition` holds, and `other` elsewhere."""
    return where(condition, input, other)


@pointwise(MASKED)
def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """`input` with `value`, a number or a 0-d tensor, wherever `mask` holds."""
    if mask.dtype is not dtypes.bool_:
        raise RuntimeError(f"masked_fill: 'mask' must be bool, got {mask.dtype._name}")
    if not isinstance(value, Tensor):
        check_holds("masked_fill", input.dtype, value)
    elif value.dim():
        raise RuntimeError(f"masked_fill: 'value' must be 0-d, got shape {tuple(value.shape)}")
    elif not dtypes.can_cast(value.dtype, input.dtype) or value.itemsize > input.itemsize:
        check_holds("masked_fill", input.dtype, value.item())
    return kernel("where", mask, value, input, dtype=input.dtype, row_major=True)


masked_fill.gradient(
    input=lambda grad, mask: _where(mask, 0, grad), value=lambda grad, mask: _where(mask, grad, 0)
)


def _share(grad: Tensor, loses: Tensor, ties: Tensor) -> Tensor:
    """The gradient for one side of a maximum or minimum. A tie splits it evenly."""
    return _where(loses, 0, _where(ties, grad / 2, grad))


@pointwise(forms=FUNCTION | METHOD, accepts=REALS)
def maximum(input: Tensor, other: Tensor) -> Tensor:
    """The larger of each pair of elements, or NaN if either is."""
    return kernel("maximum", input, other)


maximum.gradient(
    input=lambda grad, input, other: _share(grad, input < other, input == other),
    other=lambda grad, input, other: _share(grad, input > other, input == other),
)


@pointwise(forms=FUNCTION | METHOD, accepts=REALS)
def minimum(input: Tensor, other: Tensor) -> Tensor:
    """The smaller of each pair of elements, or NaN if either is."""
    return kernel("minimum", input, other)


minimum.gradient(
    input=lambda grad, input, other: _share(grad, input > other, input == other),
    other=lambda grad, input, other: _share(grad, input < other, input == other),
)


@pointwise(MASKED, FUNCTION | METHOD, accepts=REALS)
def fmax(input: Tensor, other: Tensor) -> Tensor:
    """The larger of each pair of elements. NaN loses to any number."""
    return kernel("where", (input >= other) | other.isnan(), input, other)


fmax.gradient(
    input=lambda grad, input, other: _where((input >= other) | other.isnan(), grad, 0),
    other=lambda grad, input, other: _where((input >= other) | other.isnan(), 0, grad),
)


@pointwise(MASKED, FUNCTION | METHOD, accepts=REALS)
def fmin(input: Tensor, other: Tensor) -> Tensor:
    """The smaller of each pair of elements. NaN loses to any number."""
    return kernel("where", (input <= other) | other.isnan(), input, other)


fmin.gradient(
    input=lambda grad, input, other: _where((input <= other) | other.isnan(), grad, 0),
    other=lambda grad, input, other: _where((input <= other) | other.isnan(), 0, grad),
)


def _clamp(operator: str, input: Tensor, min: Operand | None, max: Operand | None) -> Tensor:
    bounds = [bound for bound in (min, max) if bound is not None]
    if not bounds:
        raise RuntimeError(f"{operator}: needs at least one of 'min' and 'max'")
    if input.dtype is not dtypes.float32:
        dtype = common_dtype((input, *bounds))
        for bound in bounds:
            if not isinstance(bound, Tensor):
                check_holds(operator, dtype, bound)
        if dtype is dtypes.uint8 and type(min) is int and min < 0:
            bounds[0] = 0  # it would wrap to a large number
    name = "maximum" if max is None else "minimum" if min is None else "clamp"
    return kernel(name, input, *bounds)


@pointwise(forms=ALL_FORMS, accepts=REALS, aliases=["clip"])
def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """Each element raised to at least `min`, and then lowered to at most `max`."""
    return _clamp("clamp", input, min, max)


def _clamp_input_gradient(
    grad: Tensor, input: Tensor, min: Operand | None, max: Operand | None
) -> Tensor:
    if min is not None:
        grad = _where(input >= min, grad, 0)
    return grad if max is None else _where(input <= max, grad, 0)


clamp.gradient(
    input=_clamp_input_gradient,
    min=lambda grad, input, min, max: _where(
        input < min if max is None else (input < min) & (min < max), grad, 0
    ),
    max=lambda grad, input, min, max: _where(
        input > max if min is None else (input > max) | (max < min), grad, 0
    ),
)


@pointwise(forms=ALL_FORMS, accepts=REALS)
def clamp_min(input: Tensor, min: Operand) -> Tensor:
    """Each element raised to at least `min`."""
    return _clamp("clamp_min", input, min, None)


clamp_min.gradient(
    input=lambda grad, input, min: _where(input >= min, grad, 0),
    min=lambda grad, input, min: _where(input < min, grad, 0),
)


@pointwise(forms=ALL_FORMS, accepts=REALS)
def clamp_max(input: Tensor, max: Operand) -> Tensor:
    """Each element lowered to at most `max`."""
    return _clamp("clamp_max", input, None, max)


clamp_max.gradient(
    input=lambda grad, input, max: _where(input <= max, grad, 0),
    max=lambda grad, input, max: _where(input > max, grad, 0),
)


@pointwise(forms=ALL_FORMS)
def nan_to_num(
    input: Tensor,
    nan: float | None = None,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Tensor:
    """NaN and the infinities replaced: by default with 0 and the dtype's extreme finite values."""
    if input.dtype.is_complex:
        real, imag = (nan_to_num(part, nan, posinf, neginf) for part in (input.real, input.imag))
        return make_complex(real, imag)
    if not is_inexact(input.dtype):
        return input.clone()
    lowest, highest = finite_range(input.dtype)
    high, low = highest if posinf is None else posinf, lowest if neginf is None else neginf
    if "nan_to_num" in input._backend.extra_maps:
        return kernel("nan_to_num", input, nan or 0, high, low)
    result = _where(input == math.inf, high, _where(input.isnan(), nan or 0, input))
    return _where(input == -math.inf, low, result)


nan_to_num.gradient(lambda grad, input: _where(input.isfinite(), grad, 0))
