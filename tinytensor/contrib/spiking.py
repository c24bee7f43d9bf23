"""Leaky integrate-and-fire neurons, trained through a surrogate for the derivative of a spike."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.declare import HIDDEN, composite

__all__ = ["lif_seq", "lif_step", "surrogate_grad"]


class _Surrogate(NamedTuple):
    """A smooth stand-in for the step, up to a constant, and its derivative."""

    ramp: Callable[[Tensor, float], Tensor]
    slope: Callable[[Tensor, float], Tensor]


def _finite(x: Tensor) -> Tensor:
    limits = tinytensor.finfo(x.dtype)
    return x.clamp(limits.min, limits.max)


def _parabolas(x: Tensor) -> Tensor:
    return x - x * x.abs() / 2


_SURROGATES = {
    "sigmoid": _Surrogate(
        lambda x, alpha: (alpha * x).sigmoid(),
        lambda x, alpha: alpha * (alpha * x).sigmoid() * (-alpha * x).sigmoid(),
    ),
    "atan": _Surrogate(
        lambda x, alpha: (math.pi / 2 * alpha * x).atan() / math.pi,
        lambda x, alpha: alpha / 2 / (1 + (math.pi / 2 * alpha * x).square()),
    ),
    "fast_sigmoid": _Surrogate(
        lambda x, alpha: _finite(x) / (1 + alpha * _finite(x).abs()),
        lambda x, alpha: (1 + alpha * x.abs()).square().reciprocal(),
    ),
    "triangle": _Surrogate(
        lambda x, alpha: _parabolas((alpha * x).clamp(-1, 1)),
        lambda x, alpha: alpha * (1 - alpha * x.abs()).relu(),
    ),
    "straight_through": _Surrogate(
        lambda x, alpha: _finite(alpha * x), lambda x, alpha: tinytensor.full_like(x, alpha)
    ),
}


def _look_up(name: str, surrogate: str, alpha: float) -> _Surrogate:
    if surrogate not in _SURROGATES:
        raise ValueError(f"{name}: the surrogates are {', '.join(_SURROGATES)}; got {surrogate!r}")
    if not 0 < alpha < math.inf:
        raise ValueError(f"{name}: 'alpha' must be positive and finite, got {alpha}")
    return _SURROGATES[surrogate]


@composite(HIDDEN)
def surrogate_grad(x: Tensor, surrogate: str = "sigmoid", alpha: float = 1.0) -> Tensor:
    """What stands for the derivative of a spike, at a potential that is `x` above the threshold.

    "sigmoid"           alpha * s * (1 - s), with s = sigmoid(alpha * x)
    "atan"              alpha / 2 / (1 + (pi / 2 * alpha * x) ** 2)
    "fast_sigmoid"      1 / (1 + alpha * |x|) ** 2
    "triangle"          alpha * max(0, 1 - alpha * |x|)
    "straight_through"  alpha
    """
    return _look_up("surrogate_grad", surrogate, alpha).slope(_real("surrogate_grad", x), alpha)


def _step(
    input: Tensor,
    v: Operand,
    decay: Operand,
    threshold: Operand,
    v_reset: Operand | None,
    surrogate: str,
    alpha: float,
    detach_reset: bool,
) -> tuple[Tensor, Tensor]:
    charged = input + decay * v
    excess = charged - threshold
    fired, ramp = (excess >= 0).to(charged.dtype), _SURROGATES[surrogate].ramp(excess, alpha)
    spikes = fired + (ramp - ramp.detach())  # the value of the step, with the slope of the ramp
    reset = fired if detach_reset else spikes
    if v_reset is None:
        return spikes, charged - reset * threshold
    return spikes, charged * (1 - reset) + reset * v_reset


def _real(name: str, input: Tensor) -> Tensor:
    """Spikes are often kept as bools or integers."""
    if input.is_complex():
        raise TypeError(f"{name}: the input must be real")
    return input if input.is_floating_point() else input.to(tinytensor.get_default_dtype())


def _check_neurons(name: str, shape: tuple[int, ...], **parameters: Operand | None) -> None:
    for role, value in parameters.items():
        if value.is_complex() if isinstance(value, Tensor) else isinstance(value, complex):
            raise TypeError(f"{name}: {role!r} must be real")
        if isinstance(value, Tensor) and common_shape(name, [shape, value.shape]) != shape:
            raise RuntimeError(
                f"{name}: {role!r} must broadcast to the neurons' shape {tuple(shape)}, got "
                f"{tuple(value.shape)}"
            )


@composite(HIDDEN)
def lif_step(
    input: Tensor,
    v: Operand | None,
    decay: Operand,
    threshold: Operand,
    v_reset: Operand | None = None,
    surrogate: str = "sigmoid",
    alpha: float = 1.0,
    detach_reset: bool = True,
) -> tuple[Tensor, Tensor]:
    """One step in time. Returns the spikes, 0 or 1, and the new potential.

    The potential becomes `decay * v + input`, where a `v` of None means 0. A neuron that reaches
    `threshold` spikes, and then drops to `v_reset`, or by `threshold` if that is None. With
    `detach_reset`, no gradient flows through the spike into that drop. The parameters are numbers,
    or tensors that broadcast to the neurons and can be learned.
    """
    name = "lif_step"
    input = _real(name, input)
    _look_up(name, surrogate, alpha)
    shape = common_shape(name, [input.shape, v.shape]) if isinstance(v, Tensor) else input.shape
    _check_neurons(name, shape, v=v, decay=decay, threshold=threshold, v_reset=v_reset)
    v = 0 if v is None else v
    return _step(input, v, decay, threshold, v_reset, surrogate, alpha, detach_reset)


@composite(HIDDEN)
def lif_seq(
    input: Tensor,
    v_init: Operand | None,
    decay: Operand,
    threshold: Operand,
    v_reset: Operand | None = None,
    surrogate: str = "sigmoid",
    alpha: float = 1.0,
    detach_reset: bool = True,
) -> tuple[Tensor, Tensor]:
    """`lif_step` along the first dimension of `input`. Gives all spikes and the last potential."""
    name = "lif_seq"
    input = _real(name, input)
    _look_up(name, surrogate, alpha)
    if input.ndim == 0:
        raise RuntimeError(f"{name}: the input needs a first dimension for time")
    shape = input.shape[1:]
    _check_neurons(name, shape, v_init=v_init, decay=decay, threshold=threshold, v_reset=v_reset)
    v, train = input.new_zeros(shape) + (0 if v_init is None else v_init), []
    for current in input.unbind():
        spikes, v = _step(current, v, decay, threshold, v_reset, surrogate, alpha, detach_reset)
        train.append(spikes)
    return tinytensor.stack(train) if train else input.clone(), v
