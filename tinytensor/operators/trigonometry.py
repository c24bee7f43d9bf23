"""The circular and hyperbolic functions and their inverses. `tanh` is with the activations."""

from __future__ import annotations

import math

from tinytensor._cext.pointwise import kernel
from tinytensor._tensor import Tensor
from tinytensor.operators._operands import ALL_FORMS, conjugate, like
from tinytensor.operators.declare import (
    FLOATS,
    REALS,
    TO_FLOAT,
    pointwise,
)


@pointwise(TO_FLOAT, ALL_FORMS)
def sin(input: Tensor) -> Tensor:
    """The sine of each element, an angle in radians."""
    return kernel("sin", input)


sin.gradient(lambda grad, input: grad * conjugate(input.cos()))


@pointwise(TO_FLOAT, ALL_FORMS)
def cos(input: Tensor) -> Tensor:
    """The cosine of each element, an angle in radians."""
    return kernel("cos", input)


cos.gradient(lambda grad, input: -grad * conjugate(sin(input)))


@pointwise(TO_FLOAT, ALL_FORMS)
def tan(input: Tensor) -> Tensor:
    """The tangent of each element, an angle in radians."""
    return kernel("tan", input)


tan.gradient(lambda grad, result: grad * conjugate(1 + result * result))


@pointwise(TO_FLOAT, ALL_FORMS, aliases=["arcsin"])
def asin(input: Tensor) -> Tensor:
    """The angle, from -pi/2 to pi/2, whose sine is each element."""
    return kernel("asin", input)


asin.gradient(lambda grad, input: grad * conjugate((1 - input * input).rsqrt()))


@pointwise(TO_FLOAT, ALL_FORMS, aliases=["arccos"])
def acos(input: Tensor) -> Tensor:
    """The angle, from 0 to pi, whose cosine is each element."""
    return kernel("acos", input)


acos.gradient(lambda grad, input: -grad * conjugate((1 - input * input).rsqrt()))


@pointwise(TO_FLOAT, ALL_FORMS, aliases=["arctan"])
def atan(input: Tensor) -> Tensor:
    """The angle, from -pi/2 to pi/2, whose tangent is each element."""
    return kernel("atan", input)


atan.gradient(lambda grad, input: grad / conjugate(1 + input * input))


@pointwise(TO_FLOAT, ALL_FORMS)
def sinh(input: Tensor) -> Tensor:
    """The hyperbolic sine of each element."""
    return kernel("sinh", input)


sinh.gradient(lambda grad, input: grad * conjugate(input.cosh()))


@pointwise(TO_FLOAT, ALL_FORMS)
def cosh(input: Tensor) -> Tensor:
    """The hyperbolic cosine of each element."""
    return kernel("cosh", input)


cosh.gradient(lambda grad, input: grad * conjugate(sinh(input)))


@pointwise(TO_FLOAT, ALL_FORMS, aliases=["arcsinh"])
def asinh(input: Tensor) -> Tensor:
    """The inverse of `sinh`."""
    return kernel("asinh", input)


@asinh.gradient
def _(grad: Tensor, input: Tensor) -> Tensor:
    if input.dtype.is_complex:
        return grad * conjugate((1 + input * input).rsqrt())
    return grad / hypot(input, input.new_ones(()))  # the square may overflow


@pointwise(TO_FLOAT, ALL_FORMS, aliases=["arccosh"])
def acosh(input: Tensor) -> Tensor:
    """The inverse of `cosh` that is not negative."""
    return kernel("acosh", input)


acosh.gradient(lambda grad, input: grad * conjugate((input + 1).rsqrt() * (input - 1).rsqrt()))


@pointwise(TO_FLOAT, ALL_FORMS, aliases=["arctanh"])
def atanh(input: Tensor) -> Tensor:
    """The inverse of `tanh`."""
    return kernel("atanh", input)


atanh.gradient(lambda grad, input: grad / conjugate(1 - input * input))


@pointwise(TO_FLOAT, accepts=REALS, aliases=["arctan2"])
def atan2(input: Tensor, other: Tensor) -> Tensor:
    """The angle, from -pi to pi, of the point whose x is `other` and whose y is `input`."""
    return kernel("atan2", input, other)


def _over_squared_radius(grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """`grad * x / (x^2 + y^2)`, and 0 at the origin. The squares could leave the dtype's range."""
    x, y = like(x, grad), like(y, grad)
    radius = hypot(x, y.where((x != 0) | (y != 0), math.inf))
    return grad * (x / radius / radius)


atan2.gradient(
    input=lambda grad, input, other: _over_squared_radius(grad, other, input),
    other=lambda grad, input, other: -_over_squared_radius(grad, input, other),
)


@pointwise(accepts=FLOATS)
def hypot(input: Tensor, other: Tensor) -> Tensor:
    """`sqrt(input ** 2 + other ** 2)`, without overflow on the way."""
    return kernel("hypot", input, other)


hypot.gradient(
    input=lambda grad, input, result: grad * (input / result),
    other=lambda grad, other, result: grad * (other / result),
)
