"""Activation functions.

The common ones have a backward map, which multiplies an `incoming` gradient by the slope in one
pass. Each of those is an operator with gradient rules of its own, so any order of derivative works.
"""

from __future__ import annotations

import math
from typing import Any

from tinytensor._cext import dispatch, dtypes
from tinytensor._cext.pointwise import kernel
from tinytensor._tensor import Tensor
from tinytensor.operators._operands import check_holds, conjugate, finite_range
from tinytensor.operators.declare import (
    COMPLEXES,
    FLOATS,
    FUNCTION,
    IN_PLACE,
    IN_PLACE_FUNCTION,
    INTEGERS,
    METHOD,
    NN,
    TO_FLOAT,
    composite,
    pointwise,
)

_ALL_FORMS = FUNCTION | METHOD | IN_PLACE | IN_PLACE_FUNCTION


@pointwise(TO_FLOAT, _ALL_FORMS | NN)
def sigmoid(input: Tensor) -> Tensor:
    """`1 / (1 + exp(-input))`."""
    return kernel("sigmoid", input)


@pointwise()
def _sigmoid_backward(output: Tensor, incoming: Tensor) -> Tensor:
    return kernel("sigmoid_backward", output, incoming)


sigmoid.gradient(lambda grad, result: _sigmoid_backward(result, grad))
_sigmoid_backward.gradient(
    output=lambda grad, output, incoming: incoming * conjugate(grad * (1 - 2 * output)),
    incoming=lambda grad, output: _sigmoid_backward(conjugate(output), grad),
)


@pointwise(TO_FLOAT, _ALL_FORMS | NN)
def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent of each element."""
    return kernel("tanh", input)


@pointwise()
def _tanh_backward(output: Tensor, incoming: Tensor) -> Tensor:
    return kernel("tanh_backward", output, incoming)


tanh.gradient(lambda grad, result: _tanh_backward(result, grad))
_tanh_backward.gradient(
    output=lambda grad, output, incoming: incoming * conjugate(grad * output * -2),
    incoming=lambda grad, output: _tanh_backward(conjugate(output), grad),
)
