"""Logical operators, for which any nonzero element is true, and operators on integers' bits."""

from __future__ import annotations

from tinytensor._cext import dtypes
from tinytensor._cext.pointwise import kernel
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._operands import check_has_tensor, flat, is_inexact
from tinytensor.operators.declare import (
    BOOLS,
    INTEGERS,
    LOGICAL,
    METHOD,
    composite,
    infix,
    pointwise,
)


@pointwise(LOGICAL)
def logical_and(input: Tensor, other: Tensor) -> Tensor:
    """Where both elements are nonzero."""
    return kernel("and", input, other)


@pointwise(LOGICAL)
def logical_or(input: Tensor, other: Tensor) -> Tensor:
    """Where at least one of the two elements is nonzero."""
    return kernel("or", input, other)


@pointwise(LOGICAL)
def logical_xor(input: Tensor, other: Tensor) -> Tensor:
    """Where exactly one of the two elements is nonzero."""
    return kernel("xor", input, other)


@pointwise(LOGICAL)
def logical_not(input: Tensor) -> Tensor:
    """Where an element is zero."""
    return kernel("xor", input, True)


@pointwise(accepts=BOOLS | INTEGERS)
def bitwise_and(input: Operand, other: Operand) -> Tensor:
    """The bits that are set in both elements."""
    check_has_tensor("bitwise_and", input, other)
    return kernel("and", input, other)


@pointwise(accepts=BOOLS | INTEGERS)
def bitwise_or(input: Operand, other: Operand) -> Tensor:
    """The bits that are set in either element."""
    check_has_tensor("bitwise_or", input, other)
    return kernel("or", input, other)


@pointwise(accepts=BOOLS | INTEGERS)
def bitwise_xor(input: Operand, other: Operand) -> Tensor:
    """The bits in which the two elements differ."""
    check_has_tensor("bitwise_xor", input, other)
    return kernel("xor", input, other)


@pointwise(accepts=BOOLS | INTEGERS)
def bitwise_not(input: Tensor) -> Tensor:
    """Each element with every bit flipped."""
    return kernel("xor", input, True if input.dtype is dtypes.bool_ else -1)


@pointwise(accepts=INTEGERS)
def bitwise_left_shift(input: Operand, other: Operand) -> Tensor:
    """`input` moved up by `other` bits. A negative or too large count gives 0."""
    check_has_tensor("bitwise_left_shift", input, other)
    return kernel("left_shift", input, other)


@pointwise(accepts=INTEGERS)
def bitwise_right_shift(input: Operand, other: Operand) -> Tensor:
    """`input` moved down by `other` bits. A negative or too large count leaves only the sign."""
    check_has_tensor("bitwise_right_shift", input, other)
    return kernel("right_shift", input, other)


# Written in place over floats, a logical result is flat.
for _logical in (logical_and, logical_or, logical_xor):
    _logical.gradient(input=flat, other=flat)
logical_not.gradient(flat)

infix("and", bitwise_and)
infix("or", bitwise_or)
infix("xor", bitwise_xor)
infix("lshift", bitwise_left_shift)
infix("rshift", bitwise_right_shift)


@composite(METHOD, name="__invert__")
def invert(input: Tensor) -> Tensor:
    """`bitwise_not`, with the error that Python gives for an operand that `~` does not take."""
    if is_inexact(input.dtype):
        raise TypeError(f"~: takes a bool or integer tensor, got {input.dtype._name}")
    return bitwise_not(input)
