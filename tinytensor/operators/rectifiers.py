"""The activation functions that are made of pieces: ReLU and its relatives.

Each is a pointwise operator, and a function in `nn.functional` that adds the `inplace` argument.
"""

from __future__ import annotations

from typing import Any

from tinytensor._cext import dtypes
from tinytensor._cext.dispatch import InPlace
from tinytensor._cext.pointwise import kernel
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._operands import ALL_FORMS, check_holds, flat
from tinytensor.operators._precision import check_floating
from tinytensor.operators._tables import publish
from tinytensor.operators.declare import (
    FLOATS,
    FUNCTION,
    FUNCTIONS,
    HIDDEN,
    IN_PLACE_FUNCTION,
    INTEGERS,
    NN,
    NN_FUNCTIONS,
    composite,
    fused,
    pointwise,
)

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805  # Klambauer et al., 2017


def _nn_in_place(operator: Any) -> Any:
    """The in-place form of `operator`, which `nn.functional` then offers too."""
    name = f"{operator.name}_"
    declared = NN_FUNCTIONS.declared.get(name) or FUNCTIONS.declared.get(name)
    publish(NN_FUNCTIONS, name, in_place := declared or InPlace(name, operator))
    return in_place


# The backward maps. `input` only says which piece applies, so nothing changes smoothly with it.


@pointwise()
def _pass_above(input: Tensor, limit: float, incoming: Tensor) -> Tensor:
    return kernel("threshold", input, limit, incoming, 0)


@pointwise()
def _pass_between(input: Tensor, low: float, high: float, incoming: Tensor) -> Tensor:
    return kernel("window", input, low, high, incoming)


@pointwise()
def _leak(input: Tensor, slope: Operand, incoming: Tensor) -> Tensor:
    return kernel("leak", input, slope, incoming)


_pass_above.gradient(
    input=flat, incoming=lambda grad, input, limit: _pass_above(input, limit, grad)
)
_pass_between.gradient(
    input=flat, incoming=lambda grad, input, low, high: _pass_between(input, low, high, grad)
)
_leak.gradient(
    input=flat,
    slope=lambda grad, input, incoming: (grad * incoming).masked_fill(input > 0, 0),
    incoming=lambda grad, input, slope: _leak(input, slope, grad),
)


@pointwise(forms=ALL_FORMS, accepts=INTEGERS | FLOATS)
def relu(input: Tensor) -> Tensor:
    """Each element if it is positive or NaN, and otherwise 0."""
    return kernel("maximum", input, 0, dtype=input.dtype)


relu.gradient(lambda grad, result: _pass_above(result, 0, grad))
relu_ = _nn_in_place(relu)


@composite(NN, name="relu")
def nn_relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Each element if it is positive or NaN, and otherwise 0."""
    return (relu_ if inplace else relu)(input)


@pointwise(forms=FUNCTION | IN_PLACE_FUNCTION, accepts=INTEGERS | FLOATS, name="threshold")
def apply_threshold(input: Tensor, threshold: float, value: float) -> Tensor:
    """`value` in place of each element that is at most `threshold`."""
    check_holds("threshold", input.dtype, threshold)
    check_holds("threshold", input.dtype, value)
    return kernel("threshold", input, threshold, input, value, dtype=input.dtype)


apply_threshold.gradient(lambda grad, input, threshold: _pass_above(input, threshold, grad))
threshold_ = _nn_in_place(apply_threshold)


@composite(NN, name="threshold")
def nn_threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """`value` in place of each element that is at most `threshold`."""
    return (threshold_ if inplace else apply_threshold)(input, threshold, value)


@pointwise(forms=HIDDEN, accepts=INTEGERS | FLOATS)
def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """Each element clamped to [min_val, max_val]."""
    if not input.dtype.is_floating_point:
        if input.dtype is dtypes.uint8 and min(min_val, max_val) <= -1:
            raise RuntimeError("hardtanh: a uint8 tensor cannot be clamped to a negative bound")
        check_holds("hardtanh", input.dtype, min_val)
        check_holds("hardtanh", input.dtype, max_val)
    return kernel("clamp", input, min_val, max_val, dtype=input.dtype)


hardtanh.gradient(
    lambda grad, input, min_val, max_val: _pass_between(input, min_val, max_val, grad)
)
hardtanh_ = _nn_in_place(hardtanh)


@composite(NN, name="hardtanh")
def nn_hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Each element clamped to [min_val, max_val]."""
    if min_val > max_val:
        raise ValueError(f"hardtanh: min_val {min_val} is above max_val {max_val}")
    return (hardtanh_ if inplace else hardtanh)(input, min_val, max_val)


@composite(NN)
def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Each element clamped to [0, 6]."""
    return (hardtanh_ if inplace else hardtanh)(input, 0, 6)


@pointwise(forms=HIDDEN, accepts=FLOATS)
def leaky_relu(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """Each element if it is positive, and otherwise `negative_slope` times it."""
    return kernel("leak", input, negative_slope, input, dtype=input.dtype)


leaky_relu.gradient(lambda grad, input, negative_slope: _leak(input, negative_slope, grad))
leaky_relu_ = _nn_in_place(leaky_relu)


@composite(NN, name="leaky_relu")
def nn_leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """Each element if it is positive, and otherwise `negative_slope` times it."""
    return (leaky_relu_ if inplace else leaky_relu)(input, negative_slope)


def _elu(input: Tensor, gain: float, depth: float, rate: float) -> Tensor:
    """`gain * input` above 0, and `depth * expm1(rate * input)` below."""
    return kernel("elu", input, gain, depth, rate, dtype=input.dtype)


@fused()
def _elu_backward(input: Tensor, grad: Tensor, gain: float, depth: float, rate: float) -> Tensor:
    below = input.masked_fill(input >= 0, 0)  # an overflow in `exp` would spoil second derivatives
    return grad * ((below * rate).exp() * (depth * rate)).masked_fill(input > 0, gain)


@pointwise(forms=HIDDEN, accepts=FLOATS)
def elu(input: Tensor, alpha: float = 1.0, scale: float = 1.0, input_scale: float = 1.0) -> Tensor:
    """`scale` times: `input` if it is positive, else `alpha * expm1(input_scale * input)`."""
    return _elu(input, scale, alpha * scale, input_scale)


elu.gradient(
    lambda grad, input, alpha, scale, input_scale: _elu_backward(
        input, grad, scale, alpha * scale, input_scale
    )
)
elu_ = _nn_in_place(elu)


@composite(NN, name="elu")
def nn_elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Each element if it is positive, and otherwise `alpha * expm1(input)`."""
    return (elu_ if inplace else elu)(input, alpha)


@pointwise(forms=FUNCTION | IN_PLACE_FUNCTION, accepts=FLOATS)
def selu(input: Tensor) -> Tensor:
    """`elu`, with the constants under which a layer keeps a mean of 0 and a variance of 1."""
    return _elu(input, _SELU_SCALE, _SELU_ALPHA * _SELU_SCALE, 1)


selu.gradient(
    lambda grad, input: _elu_backward(input, grad, _SELU_SCALE, _SELU_ALPHA * _SELU_SCALE, 1)
)
selu_ = _nn_in_place(selu)


@composite(NN, name="selu")
def nn_selu(input: Tensor, inplace: bool = False) -> Tensor:
    """`elu`, with the constants under which a layer keeps a mean of 0 and a variance of 1."""
    return (selu_ if inplace else selu)(input)


@pointwise(forms=FUNCTION | IN_PLACE_FUNCTION, accepts=FLOATS)
def celu(input: Tensor, alpha: float = 1.0) -> Tensor:
    """Each element if it is positive, and otherwise `alpha * expm1(input / alpha)`."""
    if alpha == 0:
        raise RuntimeError("celu: ZeroDivisionError: 'alpha' must not be 0")
    return _elu(input, 1, alpha, 1 / alpha)


celu.gradient(lambda grad, input, alpha: _elu_backward(input, grad, 1, alpha, 1 / alpha))
celu_ = _nn_in_place(celu)


@composite(NN, name="celu")
def nn_celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Each element if it is positive, and otherwise `alpha * expm1(input / alpha)`."""
    return (celu_ if inplace else celu)(input, alpha)


@fused()
def _hardsigmoid(input: Tensor) -> Tensor:
    return (hardtanh(input, -3, 3) + 3) / 6


@fused()
def _hardsigmoid_backward(input: Tensor, grad: Tensor) -> Tensor:
    return (grad / 6).where(input.abs() < 3, 0)


@pointwise(forms=HIDDEN, accepts=FLOATS)
def hardsigmoid(input: Tensor) -> Tensor:
    """A line from 0 at -3 to 1 at 3, and flat outside."""
    check_floating("hardsigmoid", input)
    return _hardsigmoid(input)


hardsigmoid.gradient(lambda grad, input: _hardsigmoid_backward(input, grad))
_hardsigmoid_in_place = InPlace("hardsigmoid_", hardsigmoid)


@composite(NN, name="hardsigmoid")
def nn_hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """A line from 0 at -3 to 1 at 3, and flat outside."""
    return (_hardsigmoid_in_place if inplace else hardsigmoid)(input)


@pointwise(forms=HIDDEN, accepts=FLOATS)
def hardswish(input: Tensor) -> Tensor:
    """`input * hardsigmoid(input)`."""
    return kernel("hardswish", input)


@pointwise()
def _hardswish_backward(input: Tensor, incoming: Tensor) -> Tensor:
    return kernel("hardswish_backward", input, incoming)


hardswish.gradient(lambda grad, input: _hardswish_backward(input, grad))
_hardswish_backward.gradient(
    input=lambda grad, input, incoming: _pass_between(input, -3, 3, grad * incoming / 3),
    incoming=lambda grad, input: _hardswish_backward(input, grad),
)
_hardswish_in_place = InPlace("hardswish_", hardswish)


@composite(NN, name="hardswish")
def nn_hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """`input * hardsigmoid(input)`."""
    return (_hardswish_in_place if inplace else hardswish)(input)
