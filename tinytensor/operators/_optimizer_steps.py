"""One parameter's update, for each optimizer. They write in place and return nothing.

A hyperparameter is a tensor only when a differentiable optimizer needs its gradient.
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
    direction = -grad if maximize else grad
    if _is_used(weight_decay):
        direction = direction + _before_writes(parameter) * weight_decay
    if velocity is not None:
        faster = _before_writes(velocity) * momentum + direction * (1 - dampening)
        velocity.copy_(faster)
        direction = direction + faster * momentum if nesterov else faster
    parameter.sub_(direction * lr)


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
    grad = -grad if maximize else grad
    if _is_used(weight_decay) and decoupled:
        parameter.mul_(1 - lr * weight_decay)
    elif _is_used(weight_decay):
        grad = grad + _before_writes(parameter) * weight_decay
    mean.add_((grad - mean) * (1 - beta1))
    square.mul_(beta2).add_(grad * (1 - beta2) * grad)
    if peak is not None:
        square = peak.copy_(_before_writes(peak).maximum(_before_writes(square)))
    # Both averages start at 0, and `1 - beta**step` is the weight that real gradients have in them.
    spread = square.sqrt() / (1 - beta2**step) ** 0.5 + eps
    parameter.sub_(_before_writes(mean) * (lr / (1 - beta1**step)) / spread)
