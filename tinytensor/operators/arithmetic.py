"""Pointwise arithmetic."""

from __future__ import annotations

from tinytensor._cext.pointwise import kernel
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators.declare import NUMBERS, infix, pointwise


@pointwise()
def add(input: Operand, other: Operand, *, alpha: Number = 1) -> Tensor:
    """`input + alpha * other`."""
    return kernel("add", input, other) if alpha == 1 else kernel("add_scaled", input, other, alpha)


add.gradient(
    input=lambda grad: grad,
    other=lambda grad, alpha: grad if alpha == 1 else grad * alpha.conjugate(),
)
infix("add", add)


@pointwise(aliases=["multiply"])
def mul(input: Operand, other: Operand) -> Tensor:
    """The product of each pair of elements."""
    return kernel("mul", input, other)


mul.gradient(input=lambda grad, other: grad * other, other=lambda grad, input: grad * input)
infix("mul", mul)


@pointwise(accepts=NUMBERS, aliases=["negative"])
def neg(input: Tensor) -> Tensor:
    """Each element with its sign turned."""
    return kernel("neg", input)


neg.gradient(lambda grad: -grad)
Tensor.__neg__ = neg
