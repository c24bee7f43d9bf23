"""The rarer elementary functions."""

from __future__ import annotations

import math

from tinytensor._cext import dtypes
from tinytensor._cext.pointwise import common_dtype, kernel
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._operands import (
    ALL_FORMS,
    check_has_tensor,
    check_same_dtype,
    conjugate,
)
from tinytensor.operators._precision import widen
from tinytensor.operators.declare import (
    METHOD,
    REALS,
    TO_FLOAT,
    composite,
    pointwise,
)
from tinytensor.operators.factories import ones_like
from tinytensor.operators.special._routines import no_derivative


@pointwise(TO_FLOAT, ALL_FORMS, accepts=REALS)
def deg2rad(input: Tensor) -> Tensor:
    """Each angle in degrees as radians."""
    return kernel("mul", input, math.pi / 180)


@pointwise(TO_FLOAT, ALL_FORMS, accepts=REALS)
def rad2deg(input: Tensor) -> Tensor:
    """Each angle in radians as degrees."""
    return kernel("mul", input, 180 / math.pi)


deg2rad.gradient(lambda grad: deg2rad(grad))
rad2deg.gradient(lambda grad: rad2deg(grad))


@pointwise(TO_FLOAT, ALL_FORMS)
def sinc(input: Tensor) -> Tensor:
    """`sin(pi * input) / (pi * input)`, and 1 at 0."""
    angle = widen(input) * math.pi
    return kernel("where", angle, angle.sin().div_(angle), 1, dtype=common_dtype((input, 1.0)))


@sinc.gradient
def _(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
    # Near 0 the exact form cancels, and the series takes over.
    angle = input * math.pi
    is_small, square = angle.abs() < 0.1, angle * angle
    series = 1 / 30 - square * (1 / 840 - square * (1 / 45360 - square / 3991680))
    exact = (angle.cos() - result) / input.masked_fill(is_small, 1)
    return grad * conjugate((math.pi * angle * (square * series - 1 / 3)).where(is_small, exact))


@pointwise(accepts=REALS)
def heaviside(input: Tensor, values: Tensor) -> Tensor:
    """1 for each positive element, `values` for each zero, and otherwise 0."""
    check_same_dtype("heaviside", input, values=values)
    return kernel("where", input, input > 0, values, dtype=input.dtype)


heaviside.gradient(**{name: no_derivative("heaviside", name) for name in ("input", "values")})


@composite()
def float_power(input: Operand, exponent: Operand) -> Tensor:
    """`pow` in float64, or in complex128 if an operand is complex."""
    check_has_tensor("float_power", input, exponent)
    dtype = dtypes.complex128 if common_dtype((input, exponent)).is_complex else dtypes.float64
    base, power = (x.to(dtype) if isinstance(x, Tensor) else x for x in (input, exponent))
    return base**power  # type: ignore[return-value]  # one of them is a tensor


@composite(METHOD)
def float_power_(input: Tensor, exponent: Operand) -> Tensor:
    """`float_power`, stored in place. `input` must have the dtype of the result already."""
    if input.dtype is not dtypes.promote_types(common_dtype((input, exponent)), dtypes.float64):
        raise RuntimeError(f"float_power_: cannot store its result in {input.dtype._name}")
    return input.pow_(exponent)


@composite()
def isreal(input: Tensor) -> Tensor:
    """Where an element has no imaginary part."""
    if input.dtype.is_complex:
        return input.imag == 0
    return ones_like(input, dtype=dtypes.bool_)
