"""Stochastic gradient descent."""

from __future__ import annotations

from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.operators._optimizer_steps import _sgd_step
from tinytensor.optim._stepping import GroupwiseOptimizer, operands
from tinytensor.optim.optimizer import ParamsT

__all__ = ["SGD"]


class SGD(GroupwiseOptimizer):
    """Subtracts `lr` times the gradient, or with `momentum`, a fading sum of the past gradients.

    `dampening` scales each later gradient in that sum by `1 - dampening`. `nesterov` looks one
    step ahead. `weight_decay` adds that multiple of the parameter to its gradient.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float | Tensor = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        self._check_not_negative(lr=lr, momentum=momentum, weight_decay=weight_decay)
        if nesterov and (momentum == 0 or dampening != 0):
            raise ValueError("SGD: nesterov needs momentum, and no dampening")
        settings: dict[str, Any] = dict(lr=lr, momentum=momentum, dampening=dampening)
        settings.update(weight_decay=weight_decay, nesterov=nesterov, maximize=maximize)
        settings.update(foreach=foreach, differentiable=differentiable, fused=fused)
        super().__init__(params, settings)

    def _update(self, group: dict[str, Any]) -> None:
        lr, momentum, dampening, decay = operands(
            group["lr"], group["momentum"], group["dampening"], group["weight_decay"]
        )
        nesterov, maximize = group["nesterov"], group["maximize"]
        for parameter in group["params"]:
            if (grad := parameter.grad) is None:
                continue
            velocity, damping = None, dampening
            if momentum != 0:
                state = self.state[parameter]
                if (velocity := state.get("momentum_buffer")) is None:
                    velocity = state["momentum_buffer"] = tinytensor.zeros_like(parameter)
                    damping = 0  # the first gradient counts in full
            _sgd_step(parameter, grad, velocity, lr, momentum, damping, decay, nesterov, maximize)
