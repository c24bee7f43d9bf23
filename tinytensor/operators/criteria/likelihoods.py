"""Minus the log-likelihood of a target under a predicted Poisson or normal distribution."""

from __future__ import annotations

import math

from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._indices import of_every_example
from tinytensor.operators._loss_reduction import reduce_loss, resolve_reduction
from tinytensor.operators.declare import NN, composite


@composite(NN)
def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`rate - target * log(rate)`. `full` adds Stirling's estimate of `log(target!)`."""
    reduction = resolve_reduction("poisson_nll_loss", size_average, reduce, reduction)
    loss = input.exp() - target * input if log_input else input - target * (input + eps).log()
    if full:
        stirling = target * target.log() - target + 0.5 * (2 * math.pi * target).log()
        loss = loss + stirling.masked_fill(target <= 1, 0)
    return reduce_loss(loss, reduction)


@composite(NN)
def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Operand,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    """`(log(var) + (input - target) ** 2 / var) / 2`. `full` adds the constant term.

    `var` may lack the last dimension, or have one of size 1. It is clamped at `eps`, off the tape.
    """
    name = "gaussian_nll_loss"
    reduction = resolve_reduction(name, None, None, reduction)
    if not isinstance(var, Tensor):
        var = input.new_full((1,) * input.ndim, var)
    elif var.shape == input.shape[:-1] != input.shape:
        var = var.unsqueeze(-1)
    elif var.shape != input.shape:
        others = [own for own, size in zip(var.shape, input.shape, strict=False) if own != size]
        if var.ndim != input.ndim or others != [1]:
            raise ValueError(
                f"{name}: 'var' {tuple(var.shape)} does not suit an input {tuple(input.shape)}"
            )
    if not var.is_meta and of_every_example(var < 0).any():
        raise ValueError(f"{name}: a variance must not be negative")
    var = var.clone()
    var.detach().clamp_(min=eps)
    loss = 0.5 * (var.log() + (input - target) ** 2 / var)
    return reduce_loss(loss + 0.5 * math.log(2 * math.pi) if full else loss, reduction)
