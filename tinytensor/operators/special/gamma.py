"""The gamma function's logarithm, its derivatives, and its relatives."""

from __future__ import annotations

import math

from tinytensor._cext.pointwise import kernel
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._indices import positions
from tinytensor.operators._operands import like
from tinytensor.operators.declare import (
    FUNCTION,
    HIDDEN,
    IN_PLACE,
    METHOD,
    REALS,
    TO_FLOAT,
    composite,
    pointwise,
)
from tinytensor.operators.special._routines import elementwise, floating, no_derivative


@pointwise(TO_FLOAT, accepts=REALS)
def lgamma(input: Tensor) -> Tensor:
    """The logarithm of the magnitude of the gamma function."""
    return kernel("lgamma", input)


@pointwise(TO_FLOAT, accepts=REALS)
def digamma(input: Tensor) -> Tensor:
    """The derivative of `lgamma`."""
    return kernel("digamma", input)


@pointwise(TO_FLOAT, METHOD | IN_PLACE, accepts=REALS, name="polygamma")
def polygamma_method(input: Tensor, n: int) -> Tensor:
    """Derivative number `n` of `digamma`. Those past the first need SciPy."""
    if n < 0:
        raise RuntimeError(f"polygamma: 'n' must not be negative, got {n}")
    if n < 2:
        return kernel("trigamma" if n else "digamma", input)
    return elementwise("polygamma", input, options=(n,))


lgamma.gradient(lambda grad, input: grad * digamma(input))
digamma.gradient(lambda grad, input: grad * polygamma_method(input, 1))
polygamma_method.gradient(lambda grad, input, n: grad * polygamma_method(input, n + 1))


@pointwise(TO_FLOAT, FUNCTION, accepts=REALS)
def polygamma(n: int, input: Tensor) -> Tensor:
    """Derivative number `n` of `digamma`. Those past the first need SciPy."""
    return polygamma_method(input, n)


polygamma.gradient(input=lambda grad, input, n: grad * polygamma_method(input, n + 1))


@composite(FUNCTION | METHOD | IN_PLACE)
def mvlgamma(input: Tensor, p: int) -> Tensor:
    """The logarithm of the gamma function of `p` dimensions, for elements above (p - 1) / 2."""
    if p < 1:
        raise RuntimeError(f"mvlgamma: 'p' must be at least 1, got {p}")
    input = floating("mvlgamma", input)
    halves = positions(input, p).to(input.dtype) / 2
    total = lgamma(input.unsqueeze(-1) - halves).sum(-1) + p * (p - 1) / 4 * math.log(math.pi)
    return total.contiguous()


@pointwise(TO_FLOAT)
def igamma(input: Tensor, other: Tensor) -> Tensor:
    """The chance that a gamma variable of shape `input` is below `other`. Needs SciPy."""
    return elementwise("igamma", input, other)


@pointwise(TO_FLOAT)
def igammac(input: Tensor, other: Tensor) -> Tensor:
    """`1 - igamma(input, other)`, with all its digits in the tail. Needs SciPy."""
    return elementwise("igammac", input, other)


def _times_density(grad: Tensor, input: Tensor, other: Tensor) -> Tensor:
    shape, point = like(input, grad), like(other, grad)
    return grad * ((shape - 1) * point.log() - point - lgamma(shape)).exp()


igamma.gradient(input=no_derivative("igamma", "input"), other=_times_density)
igammac.gradient(
    input=no_derivative("igammac", "input"),
    other=lambda grad, input, other: _times_density(-grad, input, other),
)


@pointwise(TO_FLOAT, HIDDEN)
def zeta(input: Operand, other: Operand) -> Tensor:
    """Hurwitz's zeta function: the sum of `(other + k) ** -input` from k = 0. Needs SciPy."""
    return elementwise("zeta", input, other)


zeta.gradient(
    input=no_derivative("zeta", "input"),
    other=lambda grad, input, other: -grad * input * zeta(input + 1, other),
)
