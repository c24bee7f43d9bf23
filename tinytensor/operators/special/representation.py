"""Operators on how numbers are made up: factors of integers, and the parts of floats."""

from __future__ import annotations

import math

from tinytensor import return_types
from tinytensor._cext import dtypes
from tinytensor._cext.pointwise import common_dtype, kernel
from tinytensor._cext.storage_only import refuse_arithmetic
from tinytensor._tensor import Tensor
from tinytensor.operators._operands import (
    ALL_FORMS,
    SAME_SIZE_INTEGERS,
    conjugate,
    flat,
    is_inexact,
)
from tinytensor.operators.declare import (
    FLOATS,
    INTEGERS,
    TO_FLOAT,
    pointwise,
    primitive,
)


@pointwise(forms=ALL_FORMS, accepts=INTEGERS)
def gcd(input: Tensor, other: Tensor) -> Tensor:
    """The greatest common divisor of each pair. That of 0 and 0 is 0."""
    return kernel("gcd", input, other)


@pointwise(forms=ALL_FORMS, accepts=INTEGERS)
def lcm(input: Tensor, other: Tensor) -> Tensor:
    """The least common multiple of each pair, or 0 if either is 0."""
    dtype = common_dtype((input, other))
    if is_inexact(dtype) or dtype is dtypes.bool_:
        raise NotImplementedError(f"lcm: is not defined for {dtype._name} tensors")
    divisor = gcd(input, other)
    share = (input // divisor.clamp(min=1)).to(dtypes.promote_types(dtype, dtypes.int32))
    return (share * other).abs().to(dtype)


@pointwise(TO_FLOAT, ALL_FORMS)
def ldexp(input: Tensor, other: Tensor) -> Tensor:
    """`input * 2 ** other`. With integers in `other`, the power alone may be out of range."""
    if input.dtype.is_complex or is_inexact(other.dtype):
        dtype = common_dtype((input, other, 1.0))
        return kernel("mul", input, other.to(dtype).exp2(), dtype=dtype)
    return kernel("ldexp", input, other)


ldexp.gradient(
    input=lambda grad, other: ldexp(grad, conjugate(other)),
    other=lambda grad, result: grad * conjugate(result) * math.log(2),
)


@pointwise(accepts=FLOATS)
def _binary_exponent(input: Tensor) -> Tensor:
    return kernel("binary_exponent", input)


@primitive(results=("mantissa", "exponent"))
def frexp(input: Tensor) -> tuple[Tensor, Tensor]:
    """A mantissa of magnitude in [0.5, 1) and an int32 exponent, which `ldexp` joins again."""
    if not input.dtype.is_floating_point:
        raise RuntimeError(f"frexp: needs a floating-point tensor, got {input.dtype._name}")
    exponent = _binary_exponent(input).int()
    return return_types.frexp((ldexp(input, -exponent), exponent))


frexp.gradient(lambda grad, exponent: ldexp(grad, -exponent))


@pointwise()
def nextafter(input: Tensor, other: Tensor) -> Tensor:
    """The float next to `input` in the direction of `other`."""
    dtype = common_dtype((input, other))
    if not dtype.is_floating_point:
        raise NotImplementedError(f"nextafter: is not defined for {dtype._name} tensors")
    refuse_arithmetic("nextafter", dtype)
    if dtype.itemsize > 2 and "nextafter" in input._backend.extra_maps:
        return kernel("nextafter", input, other)
    # Read as integers, the floats of one sign are consecutive, and grow away from zero.
    input, other, integers = input.to(dtype), other.to(dtype), SAME_SIZE_INTEGERS[dtype.itemsize]
    start = input.where(input != 0, input.copysign(other))
    step = ((other > input) != start.signbit()).to(integers) * 2 - 1
    moved = (start.view(integers) + step).view(dtype)
    return moved.where(input != other, other).where((input == input) & (other == other), math.nan)


nextafter.gradient(input=lambda grad, input, other: grad.masked_fill(input == other, 0), other=flat)
