"""Comparisons, and tests for special values. They give bool tensors, which have no gradient."""

from __future__ import annotations

import math

from tinytensor._cext import dtypes
from tinytensor._cext.pointwise import kernel
from tinytensor._cext.storage_only import refuse_arithmetic
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._operands import SAME_SIZE_INTEGERS, check_same_dtype, flat, is_inexact
from tinytensor.operators.declare import (
    COMPARE,
    FUNCTION,
    METHOD,
    REALS,
    composite,
    infix,
    pointwise,
    primitive,
)


@pointwise(COMPARE)
def eq(input: Tensor, other: Operand) -> Tensor:
    """Where `input == other`."""
    return kernel("eq", input, other)


@pointwise(COMPARE, aliases=["not_equal"])
def ne(input: Tensor, other: Operand) -> Tensor:
    """Where `input != other`."""
    return kernel("ne", input, other)


@pointwise(COMPARE, accepts=REALS, aliases=["less"])
def lt(input: Tensor, other: Operand) -> Tensor:
    """Where `input < other`."""
    return kernel("lt", input, other)


@pointwise(COMPARE, accepts=REALS, aliases=["less_equal"])
def le(input: Tensor, other: Operand) -> Tensor:
    """Where `input <= other`."""
    return kernel("le", input, other)


@pointwise(COMPARE, accepts=REALS, aliases=["greater"])
def gt(input: Tensor, other: Operand) -> Tensor:
    """Where `input > other`."""
    return kernel("gt", input, other)


@pointwise(COMPARE, accepts=REALS, aliases=["greater_equal"])
def ge(input: Tensor, other: Operand) -> Tensor:
    """Where `input >= other`."""
    return kernel("ge", input, other)


for _comparison in (eq, ne, lt, le, gt, ge):
    infix(_comparison.name, _comparison, reflects=False)  # Python turns `1 < x` round itself
    # Only `x.eq_(y)` on floats gets here: it overwrites x with a result that is flat.
    _comparison.gradient(input=flat, other=flat)


@pointwise(COMPARE, FUNCTION | METHOD)
def isnan(input: Tensor) -> Tensor:
    """Where an element is NaN, or has a part that is."""
    return kernel("ne", input, input)


@primitive()
def isinf(input: Tensor) -> Tensor:
    """Where an element is infinite, or has a part that is."""
    if input.dtype.is_complex:
        return isinf(input.real) | isinf(input.imag)
    return eq(input.abs(), math.inf) if input.dtype.is_floating_point else ne(input, input)


@pointwise(COMPARE, FUNCTION | METHOD, accepts=REALS)
def isposinf(input: Tensor) -> Tensor:
    """Where an element is positive infinity."""
    return kernel("eq", input, math.inf)


@pointwise(COMPARE, FUNCTION | METHOD, accepts=REALS)
def isneginf(input: Tensor) -> Tensor:
    """Where an element is negative infinity."""
    return kernel("eq", input, -math.inf)


@primitive()
def isfinite(input: Tensor) -> Tensor:
    """Where an element is neither infinite nor NaN."""
    return eq(input - input, 0) if is_inexact(input.dtype) else eq(input, input)


@pointwise(COMPARE, FUNCTION | METHOD, accepts=REALS)
def signbit(input: Tensor) -> Tensor:
    """Where an element has its sign bit set, as -0.0 has."""
    refuse_arithmetic("signbit", input.dtype)
    if input.dtype.is_floating_point:
        input = input.view(SAME_SIZE_INTEGERS[input.dtype.itemsize])
    return kernel("lt", input, 0)


@primitive()
def isclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Where the elements are equal, or finite and at most `atol + rtol * abs(other)` apart."""
    check_same_dtype("isclose", input, other=other)
    if not (rtol >= 0 and atol >= 0):
        raise RuntimeError(f"isclose: tolerances must not be negative, got {rtol=} and {atol=}")
    same = eq(input, other)
    if equal_nan:
        same |= isnan(input) & isnan(other)
    if rtol == 0 and atol == 0:
        return same
    if not is_inexact(input.dtype):
        input, other = input.to(dtypes.float64), other.to(dtypes.float64)
    distance = (input - other).abs()
    return same | (le(distance, other.abs() * rtol + atol) & isfinite(distance))


@composite()
def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds for every pair of elements."""
    return bool(isclose(input, other, rtol, atol, equal_nan).all())


@composite()
def equal(input: Tensor, other: Tensor) -> bool:
    """Whether two tensors have the same shape and the same values."""
    return input.shape == other.shape and bool(eq(input, other).all())
