"""The normal distribution's functions, and logarithms that are safe at a probability of 0."""

from __future__ import annotations

import math

from tinytensor._cext.pointwise import common_dtype, kernel
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._operands import check_has_tensor, lead, like
from tinytensor.operators._precision import widen
from tinytensor.operators.declare import FUNCTION, HIDDEN, METHOD, TO_FLOAT, pointwise
from tinytensor.operators.special._routines import elementwise, floating, real_dtype

_ROOT_TAU = math.sqrt(math.tau)


@pointwise(TO_FLOAT, HIDDEN)
def ndtr(input: Tensor) -> Tensor:
    """The chance that a standard normal variable is below each element."""
    tails = (widen(floating("ndtr", input)) * -math.sqrt(0.5)).erfc_()
    return kernel("mul", tails, 0.5, dtype=real_dtype("ndtr", input))


ndtr.gradient(lambda grad, input: grad * (input * input / -2).exp() / _ROOT_TAU)


@pointwise(TO_FLOAT, HIDDEN)
def log_ndtr(input: Tensor) -> Tensor:
    """The logarithm of `ndtr`, with all its digits in both tails. Needs SciPy."""
    return elementwise("log_ndtr", input)


@pointwise(TO_FLOAT, HIDDEN)
def ndtri(input: Tensor) -> Tensor:
    """The inverse of `ndtr`. Needs SciPy."""
    return elementwise("ndtri", input)


@pointwise(TO_FLOAT, HIDDEN)
def erfcx(input: Tensor) -> Tensor:
    """`erfc(input) * exp(input ** 2)`, which does not underflow. Needs SciPy."""
    return elementwise("erfcx", input)


@log_ndtr.gradient
def _(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
    far = input < -1  # there the two terms of the exponent cancel
    tail = 2 / erfcx(input.where(far, 0) * -math.sqrt(0.5))
    return grad * tail.where(far, (input * input / -2 - result).where(~far, 0).exp()) / _ROOT_TAU


ndtri.gradient(lambda grad, result: grad * (result * result / 2).exp() * _ROOT_TAU)
erfcx.gradient(lambda grad, input, result: grad * 2 * (input * result - 1 / math.sqrt(math.pi)))


@pointwise(TO_FLOAT, HIDDEN)
def entr(input: Tensor) -> Tensor:
    """`-input * log(input)`: a probability's share of the entropy. It is -inf below 0."""
    chance = floating("entr", input)
    return kernel("where", chance < 0, -math.inf, (-chance).xlogy_(chance))


entr.gradient(lambda grad, input: -grad * (1 + input.log()))


@pointwise(TO_FLOAT, HIDDEN)
def xlog1py(input: Operand, other: Operand) -> Tensor:
    """`input * log1p(other)`, but 0 where `input` is 0 and `other` is not NaN."""
    check_has_tensor("xlog1py", input, other)
    dtype = real_dtype("xlog1py", input, other)
    model = input if isinstance(input, Tensor) else other
    assert isinstance(model, Tensor)
    rise = widen(like(other, model.new_empty((), dtype=dtype)))
    return kernel("where", (input == 0) & (rise == rise), 0, rise.log1p() * input, dtype=dtype)


def _xlog1py_input_gradient(grad: Tensor, input: Tensor, other: Operand) -> Tensor:
    other = like(other, grad)
    return xlog1py(grad, other).masked_fill((input == 0) & (other <= -1), 0)


xlog1py.gradient(
    input=_xlog1py_input_gradient, other=lambda grad, input, other: grad * input / (other + 1)
)


@pointwise(forms=FUNCTION | METHOD)
def logaddexp2(input: Tensor, other: Tensor) -> Tensor:
    """`log2(2 ** input + 2 ** other)`, without overflow on the way."""
    dtype = common_dtype((input, other))
    if not dtype.is_floating_point:
        raise NotImplementedError(f"logaddexp2: is not defined for {dtype._name} tensors")
    if "logaddexp2" in input._backend.extra_maps:
        return kernel("logaddexp2", input, other)
    input, other = widen(input.to(dtype)), widen(other.to(dtype))
    gap = (input - other).abs_().nan_to_num_(0, math.inf)  # equal infinities are no way apart
    rest = gap.neg_().exp2_().log1p_()
    return kernel("add_scaled", input.maximum(other), rest, 1 / math.log(2), dtype=dtype)


def _share(first: Tensor, second: Tensor) -> Tensor:
    return (lead(first, second) * math.log(2)).sigmoid()


logaddexp2.gradient(
    input=lambda grad, input, other: grad * _share(input, like(other, grad)),
    other=lambda grad, input, other: grad * _share(other, like(input, grad)),
)
