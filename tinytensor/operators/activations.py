"""The smooth activation functions.

The common ones have a backward map, which multiplies an `incoming` gradient by the slope in one
pass. Each of those is an operator with gradient rules of its own, so any order of derivative works.
"""

from __future__ import annotations

import math

from tinytensor._cext.dispatch import InPlace
from tinytensor._cext.pointwise import kernel
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.operators._operands import ALL_FORMS, conjugate
from tinytensor.operators.arithmetic import product
from tinytensor.operators.declare import (
    COMPLEXES,
    FLOATS,
    HIDDEN,
    NN,
    TO_FLOAT,
    composite,
    fused,
    pointwise,
)


@pointwise(TO_FLOAT, ALL_FORMS | NN)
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


@pointwise(TO_FLOAT, ALL_FORMS | NN)
def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent of each element."""
    return kernel("tanh", input)


@pointwise()
def _tanh_backward(output: Tensor, incoming: Tensor) -> Tensor:
    return kernel("tanh_backward", output, incoming)


tanh.gradient(lambda grad, result: _tanh_backward(result, grad))
_tanh_backward.gradient(
    output=lambda grad, output, incoming: incoming * conjugate(product(grad, output, -2)),
    incoming=lambda grad, output: _tanh_backward(conjugate(output), grad),
)


@pointwise(forms=NN, accepts=FLOATS)
def gelu(input: Tensor, *, approximate: str = "none") -> Tensor:
    """Each element times the normal distribution function of it, or the "tanh" estimate of that."""
    if approximate not in ("none", "tanh"):
        raise RuntimeError(f"gelu: 'approximate' must be 'none' or 'tanh', got {approximate!r}")
    return kernel("gelu" if approximate == "none" else "gelu_tanh", input)


@pointwise()
def _gelu_backward(input: Tensor, incoming: Tensor, approximate: str) -> Tensor:
    name = "gelu_backward" if approximate == "none" else "gelu_tanh_backward"
    return kernel(name, input, incoming)


def _gated_curvature(
    x: Tensor, logit: Tensor, rise: Tensor | float, bend: Tensor | float
) -> Tensor:
    """The second derivative of `x * sigmoid(logit)`, from the first two of `logit`."""
    gate = sigmoid(logit)
    return _sigmoid_backward(gate, 2 * rise + x * (bend + (1 - 2 * gate) * rise * rise))


def _gelu_curvature(x: Tensor, approximate: str) -> Tensor:
    square = x * x
    if approximate == "none":
        return (square * -0.5).exp() * (2 - square) / math.sqrt(2 * math.pi)
    linear = math.sqrt(8 / math.pi)
    cubic = 0.044715 * linear
    return _gated_curvature(
        x, x * (linear + cubic * square), linear + 3 * cubic * square, 6 * cubic * x
    )


gelu.gradient(lambda grad, input, approximate: _gelu_backward(input, grad, approximate))
_gelu_backward.gradient(
    input=lambda grad, input, incoming, approximate: (
        grad * incoming * _gelu_curvature(input, approximate)
    ),
    incoming=lambda grad, input, approximate: _gelu_backward(input, grad, approximate),
)


@pointwise(forms=HIDDEN, accepts=FLOATS | COMPLEXES)
def silu(input: Tensor) -> Tensor:
    """`input * sigmoid(input)`."""
    return kernel("silu", input)


@pointwise()
def _silu_backward(input: Tensor, incoming: Tensor) -> Tensor:
    return kernel("silu_backward", input, incoming)


@silu.gradient
def _(grad: Tensor, input: Tensor) -> Tensor:
    if not input.dtype.is_complex:
        return _silu_backward(input, grad)
    gate = sigmoid(input)
    return grad * conjugate(gate * (1 + input * (1 - gate)))


_silu_backward.gradient(
    input=lambda grad, input, incoming: grad * incoming * _gated_curvature(input, input, 1, 0),
    incoming=lambda grad, input: _silu_backward(input, grad),
)
_silu_in_place = InPlace("silu_", silu)


@composite(NN, name="silu")
def nn_silu(input: Tensor, inplace: bool = False) -> Tensor:
    """`input * sigmoid(input)`."""
    return (_silu_in_place if inplace else silu)(input)


@pointwise(forms=NN, accepts=FLOATS)
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """`log(1 + exp(beta * input)) / beta`; `input` itself where `beta * input > threshold`."""
    return kernel("softplus", input, beta, threshold, dtype=input.dtype)


@fused()
def _softplus_backward(input: Tensor, grad: Tensor, beta: float, threshold: float) -> Tensor:
    scaled = input if beta == 1 else input * beta
    return grad.where(scaled > threshold, grad * sigmoid(scaled))


softplus.gradient(
    lambda grad, input, beta, threshold: _softplus_backward(input, grad, beta, threshold)
)


@pointwise(forms=NN, accepts=FLOATS)
def logsigmoid(input: Tensor) -> Tensor:
    """`log(sigmoid(input))`, which stays finite where `sigmoid` underflows."""
    return kernel("softplus", input, -1, math.inf, dtype=input.dtype, row_major=True)


logsigmoid.gradient(lambda grad, input: _softplus_backward(input, grad, -1, math.inf))


@composite(HIDDEN)
def mish(input: Tensor) -> Tensor:
    """`input * tanh(softplus(input))`."""
    if not input.dtype.is_floating_point:
        raise NotImplementedError(f"mish: is not defined for {input.dtype._name} tensors")
    return input * tanh(softplus(input))


_mish_in_place = InPlace("mish_", mish)


@composite(NN, name="mish")
def nn_mish(input: Tensor, inplace: bool = False) -> Tensor:
    """`input * tanh(softplus(input))`."""
    return (_mish_in_place if inplace else mish)(input)


@composite(NN)
def softsign(input: Tensor) -> Tensor:
    """`input / (1 + abs(input))`."""
    return input / (1 + input.abs())


@composite(NN)
def tanhshrink(input: Tensor) -> Tensor:
    """`input - tanh(input)`."""
    return input - tanh(input)


@composite(NN)
def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half of `input` along `dim`, times the sigmoid of the second half."""
    if input.dim() == 0:
        raise RuntimeError("glu: a 0-d tensor cannot be halved")
    half, odd = divmod(input.shape[wrap_dim(dim, input.dim(), "glu")], 2)
    if odd:
        raise RuntimeError(f"glu: dimension {dim} has size {2 * half + 1}, which cannot be halved")
    if not input.dtype.is_floating_point:
        raise NotImplementedError(f"glu: is not defined for {input.dtype._name} tensors")
    values, gates = input.split([half, half], dim)
    return values * sigmoid(gates)
