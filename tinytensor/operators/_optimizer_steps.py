"""One parameter's update, for each optimizer. They write in place and return nothing.

A kernel gets each hyperparameter as a number. One is a tensor when the tape needs its gradient or
when it lies on a device, and then the composite runs.
"""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.autograd import is_grad_enabled
from tinytensor.devices.interface import Operand
from tinytensor.operators.declare import fused


def _is_used(hyperparameter: Operand) -> bool:
    return isinstance(hyperparameter, Tensor) or bool(hyperparameter)


def _before_writes(tensor: Tensor) -> Tensor:
    """The values of now. If the tape may save them, they must outlast the next write."""
    return tensor.clone() if is_grad_enabled() else tensor


def _downhill(parameter: Tensor, grad: Tensor, weight_decay: Operand, maximize: bool) -> Tensor:
    """The gradient of what is minimised: the loss or its negative, and the penalty on weights."""
    grad = -grad if maximize else grad
    return grad + _before_writes(parameter) * weight_decay if _is_used(weight_decay) else grad


def _add_scaled(target: Tensor, other: Tensor, scale: Operand) -> None:
    if isinstance(scale, Tensor):
        target.add_(other * scale)
    else:
        target.add_(other, alpha=scale)


def _add_square(total: Tensor, value: Tensor, fade: Operand, fresh: Operand) -> Tensor:
    return total.mul_(fade).add_((value * fresh).mul_(value))


@fused(writes=("parameter", "velocity"))
def _sgd_step(
    parameter: Tensor,
    grad: Tensor,
    velocity: Tensor | None,
    lr: Operand,
    momentum: Operand,
    dampening: Operand,
    weight_decay: Operand,
    nesterov: bool,
    maximize: bool,
) -> None:
    """Go down the gradient, or down `velocity`: a sum of gradients that fades by `momentum`."""
    direction = _downhill(parameter, grad, weight_decay, maximize)
    if velocity is not None:
        faster = _before_writes(velocity) * momentum + direction * (1 - dampening)
        velocity.copy_(faster)
        direction = direction + faster * momentum if nesterov else faster
    _add_scaled(parameter, direction, -lr)


@fused(writes=("parameter", "mean", "square", "peak"))
def _adam_step(
    parameter: Tensor,
    grad: Tensor,
    mean: Tensor,
    square: Tensor,
    peak: Tensor | None,
    lr: Operand,
    beta1: Operand,
    beta2: Operand,
    eps: Operand,
    weight_decay: Operand,
    decoupled: bool,
    maximize: bool,
    step: float,
) -> None:
    """Algorithm 1 of Kingma and Ba (2015). `mean` and `square` average `grad` and its square.

    `peak` is AMSGrad's largest `square` so far. `decoupled` weight decay makes this AdamW.
    """
    grad = _downhill(parameter, grad, 0 if decoupled else weight_decay, maximize)
    if _is_used(weight_decay) and decoupled:
        parameter.mul_(1 - lr * weight_decay)
    mean.lerp_(grad, 1 - beta1)
    _add_square(square, grad, beta2, 1 - beta2)
    if peak is not None:
        square = peak.copy_(_before_writes(peak).maximum(_before_writes(square)))
    # Both averages start at 0, and `1 - beta**step` is the weight that real gradients have in them.
    spread = (square.sqrt() / (1 - beta2**step) ** 0.5).add_(eps)
    parameter.sub_((_before_writes(mean) * (lr / (1 - beta1**step))).div_(spread))


@fused(writes=("parameter", "mean", "square"))
def _blended_adam_step(
    parameter: Tensor,
    grad: Tensor,
    mean: Tensor,
    square: Tensor,
    beta1: Operand,
    beta2: Operand,
    grad_share: Operand,
    mean_share: Operand,
    unbias: Operand | None,
    eps: Operand,
    weight_decay: Operand,
    shrink: Operand,
    maximize: bool,
) -> None:
    """Keep Adam's averages, and go down a blend of `grad` and `mean`, as NAdam and RAdam do.

    The blend is divided by `sqrt(square) * unbias + eps`, unless `unbias` is None.
    """
    grad = _downhill(parameter, grad, weight_decay, maximize)
    if _is_used(1 - shrink):
        parameter.mul_(shrink)
    mean.lerp_(grad, 1 - beta1)
    _add_square(square, grad, beta2, 1 - beta2)
    blend = _before_writes(mean) * mean_share
    if _is_used(grad_share):
        blend.add_(grad * grad_share)
    parameter.sub_(blend if unbias is None else blend.div_((square.sqrt() * unbias).add_(eps)))


@fused(writes=("parameter", "square", "mean", "velocity"))
def _rmsprop_step(
    parameter: Tensor,
    grad: Tensor,
    square: Tensor,
    mean: Tensor | None,
    velocity: Tensor | None,
    lr: Operand,
    fade: Operand,
    fresh: Operand,
    momentum: Operand,
    eps: Operand,
    weight_decay: Operand,
    maximize: bool,
) -> None:
    """Divide the gradient by the root of `square`, less the square of `mean` if there is one.

    `fade` weighs the past in both and `fresh` the gradient. If both are 1, this is Adagrad.
    """
    grad = _downhill(parameter, grad, weight_decay, maximize)
    variance = _add_square(square, grad, fade, fresh)
    if mean is not None:
        variance = square - _before_writes(mean.lerp_(grad, fresh)).square()
    direction = grad / (variance.sqrt() + eps)
    if velocity is not None:
        direction = _before_writes(velocity.mul_(momentum).add_(direction))
    _add_scaled(parameter, direction, -lr)


@fused(writes=("parameter", "square", "moved"))
def _adadelta_step(
    parameter: Tensor,
    grad: Tensor,
    square: Tensor,
    moved: Tensor,
    lr: Operand,
    rho: Operand,
    eps: Operand,
    weight_decay: Operand,
    maximize: bool,
) -> None:
    """Algorithm 1 of Zeiler (2012). `moved` averages the squares of past moves."""
    grad = _downhill(parameter, grad, weight_decay, maximize)
    _add_square(square, grad, rho, 1 - rho)
    move = ((moved + eps).sqrt_() / (square + eps).sqrt_()).mul_(grad)
    _add_square(moved, move, rho, 1 - rho)
    _add_scaled(parameter, move, -lr)


@fused(writes=("parameter", "mean", "peak"))
def _adamax_step(
    parameter: Tensor,
    grad: Tensor,
    mean: Tensor,
    peak: Tensor,
    lr: Operand,
    beta1: Operand,
    beta2: Operand,
    eps: Operand,
    weight_decay: Operand,
    maximize: bool,
) -> None:
    """Algorithm 2 of Kingma and Ba (2015). `peak` is a fading maximum of the gradient's size."""
    grad = _downhill(parameter, grad, weight_decay, maximize)
    mean.lerp_(grad, 1 - beta1)
    highest = (_before_writes(peak) * beta2).maximum(grad.abs().add_(eps))
    peak.copy_(highest)
    _add_scaled(parameter, _before_writes(mean) / highest, -lr)


@fused(writes=("parameter", "previous", "stride"))
def _rprop_step(
    parameter: Tensor,
    grad: Tensor,
    previous: Tensor,
    stride: Tensor,
    slower: Operand,
    faster: Operand,
    shortest: Operand,
    longest: Operand,
    maximize: bool,
) -> None:
    """Lengthen `stride` where the gradient keeps its sign. Where it turns, shorten it and wait."""
    grad = -grad if maximize else grad
    trend, before = grad * _before_writes(previous), _before_writes(stride)
    turned = trend < 0
    after = (before * slower).where(turned, (before * faster).where(trend > 0, before))
    stride.copy_(after := after.clamp(shortest, longest))
    previous.copy_(grad).masked_fill_(turned, 0)
    parameter.sub_(previous.sign().mul_(after))


@fused(writes=("parameter", "average"))
def _asgd_step(
    parameter: Tensor,
    grad: Tensor,
    average: Tensor,
    lr: Operand,
    share: Operand,
    weight_decay: Operand,
    shrink: Operand,
    maximize: bool,
) -> None:
    """Go down the gradient, and move `average` a `share` of the way to the result."""
    grad = _downhill(parameter, grad, weight_decay, maximize)
    _add_scaled(parameter.mul_(shrink), grad, -lr)
    if _is_used(1 - share):
        average.lerp_(_before_writes(parameter), share)
    else:
        average.copy_(parameter)
