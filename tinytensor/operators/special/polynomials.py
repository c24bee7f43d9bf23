"""Orthogonal polynomials."""

from __future__ import annotations

from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators.declare import HIDDEN, TO_FLOAT, pointwise
from tinytensor.operators.special._routines import elementwise


def _declare(name: str, family: str) -> Any:
    def function(input: Operand, n: Operand) -> Tensor:
        return elementwise(name, input, n)

    function.__doc__ = f"{family} of degree `n` at `input`, or 0 if n < 0. It has no gradient."
    operator = pointwise(TO_FLOAT, HIDDEN, name=name)(function)
    operator.gradient(input=None, n=None)
    return operator


def _chebyshev(letter: str, kind: str) -> tuple[Any, Any]:
    name, family = f"chebyshev_polynomial_{letter}", f"Chebyshev's polynomial of the {kind} kind"
    return _declare(name, family), _declare(f"shifted_{name}", f"{family}, moved to [0, 1],")


chebyshev_polynomial_t, shifted_chebyshev_polynomial_t = _chebyshev("t", "first")
chebyshev_polynomial_u, shifted_chebyshev_polynomial_u = _chebyshev("u", "second")
chebyshev_polynomial_v, shifted_chebyshev_polynomial_v = _chebyshev("v", "third")
chebyshev_polynomial_w, shifted_chebyshev_polynomial_w = _chebyshev("w", "fourth")
hermite_polynomial_h = _declare("hermite_polynomial_h", "The physicists' Hermite polynomial")
hermite_polynomial_he = _declare("hermite_polynomial_he", "The probabilists' Hermite polynomial")
laguerre_polynomial_l = _declare("laguerre_polynomial_l", "Laguerre's polynomial")
legendre_polynomial_p = _declare("legendre_polynomial_p", "Legendre's polynomial")
