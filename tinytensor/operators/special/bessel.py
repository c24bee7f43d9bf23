"""Bessel functions, and Airy's. All but `spherical_bessel_j0` need SciPy."""

from __future__ import annotations

import math
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.operators._operands import ALL_FORMS
from tinytensor.operators.declare import HIDDEN, TO_FLOAT, pointwise
from tinytensor.operators.special._routines import elementwise, floating


@pointwise(TO_FLOAT, ALL_FORMS)
def i0(input: Tensor) -> Tensor:
    """The modified Bessel function of the first kind, of order 0."""
    return elementwise("i0", input)


@pointwise(TO_FLOAT, HIDDEN)
def i1(input: Tensor) -> Tensor:
    """The modified Bessel function of the first kind, of order 1."""
    return elementwise("i1", input)


@pointwise(TO_FLOAT, HIDDEN)
def i0e(input: Tensor) -> Tensor:
    """`i0(input) * exp(-abs(input))`, which does not overflow."""
    return elementwise("i0e", input)


@pointwise(TO_FLOAT, HIDDEN)
def i1e(input: Tensor) -> Tensor:
    """`i1(input) * exp(-abs(input))`, which does not overflow."""
    return elementwise("i1e", input)


def _over_input(result: Tensor, input: Tensor) -> Tensor:
    """`i1` or `i1e` over its argument, which has the limit 1/2 at 0."""
    is_zero = input == 0
    return (result / input.masked_fill(is_zero, 1)).masked_fill(is_zero, 0.5)


i0.gradient(lambda grad, input: grad * i1(input))
i1.gradient(lambda grad, input, result: grad * (i0(input) - _over_input(result, input)))
i0e.gradient(lambda grad, input, result: grad * (i1e(input) - input.sign() * result))
i1e.gradient(
    lambda grad, input, result: (
        grad * (i0e(input) - input.sign() * result - _over_input(result, input))
    )
)


@pointwise(TO_FLOAT, HIDDEN)
def spherical_bessel_j0(input: Tensor) -> Tensor:
    """`sin(input) / input`, and its limits at 0 and infinity. It has no gradient."""
    x = floating("spherical_bessel_j0", input)
    return (x.sin() / x).where(x != 0, 1).where(x.abs() != math.inf, 0)


spherical_bessel_j0.gradient(input=None)


def _declare(name: str, meaning: str) -> Any:
    def function(input: Tensor) -> Tensor:
        return elementwise(name, input)

    function.__doc__ = f"{meaning}. It has no gradient."
    operator = pointwise(TO_FLOAT, HIDDEN, name=name)(function)
    operator.gradient(input=None)
    return operator


airy_ai = _declare("airy_ai", "The solution of y'' = xy that decays as x grows")
bessel_j0 = _declare("bessel_j0", "The Bessel function of the first kind, of order 0")
bessel_j1 = _declare("bessel_j1", "The Bessel function of the first kind, of order 1")
bessel_y0 = _declare("bessel_y0", "The Bessel function of the second kind, of order 0")
bessel_y1 = _declare("bessel_y1", "The Bessel function of the second kind, of order 1")
modified_bessel_i0 = _declare("modified_bessel_i0", "The values of `i0`")
modified_bessel_i1 = _declare("modified_bessel_i1", "The values of `i1`")
modified_bessel_k0 = _declare("modified_bessel_k0", "The decaying counterpart of `i0`")
modified_bessel_k1 = _declare("modified_bessel_k1", "The decaying counterpart of `i1`")
scaled_modified_bessel_k0 = _declare("scaled_modified_bessel_k0", "e^x `modified_bessel_k0(x)`")
scaled_modified_bessel_k1 = _declare("scaled_modified_bessel_k1", "e^x `modified_bessel_k1(x)`")
