"""Rounding to whole numbers, and the division that rounds."""

from __future__ import annotations

from tinytensor._cext import dtypes
from tinytensor._cext.pointwise import kernel
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._operands import ALL_FORMS, check_divisor, check_has_tensor, flat
from tinytensor.operators.declare import (
    FLOATS,
    INTEGERS,
    infix,
    pointwise,
)

_ORDERED = INTEGERS | FLOATS


def _whole(name: str, input: Tensor) -> Tensor:
    """The map `name` for floats. Integers are whole already, so they are only copied."""
    if input.dtype.is_floating_point:
        return kernel(name, input)
    return kernel("add", input, 0, dtype=input.dtype)


@pointwise(forms=ALL_FORMS, accepts=_ORDERED)
def floor(input: Tensor) -> Tensor:
    """Each element rounded downwards."""
    return _whole("floor", input)


@pointwise(forms=ALL_FORMS, accepts=_ORDERED)
def ceil(input: Tensor) -> Tensor:
    """Each element rounded upwards."""
    return _whole("ceil", input)


@pointwise(forms=ALL_FORMS, accepts=_ORDERED, aliases=["fix"])
def trunc(input: Tensor) -> Tensor:
    """Each element rounded towards zero."""
    return _whole("trunc", input)


@pointwise(forms=ALL_FORMS, accepts=_ORDERED)
def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    """Each element rounded to `decimals` places, with ties going to the even digit."""
    if decimals == 0:
        return _whole("round", input)
    if not input.dtype.is_floating_point:
        raise NotImplementedError(f"round: 'decimals' is not defined for {input.dtype._name}")
    wide = input.to(dtypes.promote_types(input.dtype, dtypes.float32))
    scale = float(f"1e{abs(decimals)}")
    if decimals > 0:
        return kernel("div", round(wide * scale), scale, dtype=input.dtype)
    return kernel("mul", round(wide / scale), scale, dtype=input.dtype)


for _staircase in (floor, ceil, trunc, round):
    _staircase.gradient(flat)


@pointwise(forms=ALL_FORMS, accepts=FLOATS)
def frac(input: Tensor) -> Tensor:
    """What `trunc` drops from each element, with its sign."""
    if "frac" in input._backend.extra_maps:
        return kernel("frac", input)
    return kernel("sub", input, trunc(input) if input.dtype.is_floating_point else input)


frac.gradient(lambda grad: grad)


@pointwise(accepts=_ORDERED)
def floor_divide(input: Operand, other: Operand) -> Tensor:
    """The quotient rounded downwards, as by Python's `//`."""
    check_divisor("floor_divide", input, other)
    return kernel("floor_divide", input, other)


floor_divide.gradient(input=flat, other=flat)
infix("floordiv", floor_divide)


@pointwise(accepts=_ORDERED)
def remainder(input: Operand, other: Operand) -> Tensor:
    """What `floor_divide` leaves over, as by Python's `%`. It has the sign of `other`."""
    check_has_tensor("remainder", input, other)
    check_divisor("remainder", input, other)
    return kernel("remainder", input, other)


remainder.gradient(
    input=lambda grad: grad, other=lambda grad, input, other: -grad * floor_divide(input, other)
)
infix("mod", remainder)


@pointwise(accepts=_ORDERED)
def fmod(input: Tensor, other: Operand) -> Tensor:
    """What division towards zero leaves over. It has the sign of `input`."""
    check_divisor("fmod", input, other)
    return kernel("fmod", input, other)


fmod.gradient(
    input=lambda grad: grad,
    other=lambda grad, input, other: -grad * input.div(other, rounding_mode="trunc"),
)
