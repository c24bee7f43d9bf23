"""Stochastic gradient descent."""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor._types import strided
from tinytensor.operators._optimizer_steps import _sgd_step
from tinytensor.optim._stepping import (
    SeparableOptimizer,
    Settings,
    State,
    check_not_negative,
    step_lists,
)
from tinytensor.optim.optimizer import ParamsT

__all__ = ["SGD", "sgd"]


def _sparse_update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
    """The velocity stays sparse for as long as the gradients do."""
    step, momentum = -grad if settings["maximize"] else grad, settings["momentum"]
    if settings["weight_decay"] != 0:
        if parameter.layout is strided and grad.layout is not strided:
            raise RuntimeError("SGD: weight_decay would make a sparse gradient dense")
        step = step + parameter * settings["weight_decay"]
    if momentum != 0:
        old = state.get("momentum_buffer")
        velocity = (
            step.clone() if old is None else old * momentum + step * (1 - settings["dampening"])
        )
        step = step + velocity * momentum if settings["nesterov"] else velocity
    parameter.add_(step * -settings["lr"])
    if momentum != 0:
        state["momentum_buffer"] = velocity


class SGD(SeparableOptimizer):
    """Subtracts `lr` times the gradient, or with `momentum`, a fading sum of the past gradients.

    `dampening` scales each later gradient in that sum by `1 - dampening`. `nesterov` looks one
    step ahead. `weight_decay` adds that multiple of the parameter to its gradient.
    """

    _takes_sparse = True

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        check_not_negative(self, lr=lr, momentum=momentum, weight_decay=weight_decay)
        if nesterov and (momentum == 0 or dampening != 0):
            raise ValueError("SGD: nesterov needs momentum, and no dampening")
        settings: State = dict(lr=lr, momentum=momentum, dampening=dampening)
        settings.update(weight_decay=weight_decay, nesterov=nesterov, maximize=maximize)
        settings.update(foreach=foreach, differentiable=differentiable, fused=fused)
        super().__init__(params, settings)

    @staticmethod
    def _update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        velocity, momentum, dampening = None, settings["momentum"], settings["dampening"]
        if grad.layout is not strided or parameter.layout is not strided:
            return _sparse_update(parameter, grad, state, settings)
        if momentum != 0 and (velocity := state.get("momentum_buffer")) is None:
            velocity = state["momentum_buffer"] = tinytensor.zeros_like(parameter)
            dampening = 0  # the first gradient counts in full
        elif velocity is not None and velocity.layout is not strided:
            velocity = state["momentum_buffer"] = velocity.to_dense()
        numbers = settings["lr"], momentum, dampening, settings["weight_decay"]
        tensors = parameter, grad, velocity
        settings.run(_sgd_step, tensors, *numbers, settings["nesterov"], settings["maximize"])


def sgd(
    params: list[Tensor], d_p_list: list[Tensor], momentum_buffer_list: list[Tensor | None],
    has_sparse_grad: bool = False, foreach: bool | None = None, fused: bool | None = None,
    grad_scale: None = None, found_inf: None = None, *, weight_decay: float, momentum: float,
    lr: float | Tensor, dampening: float, nesterov: bool, maximize: bool,
) -> None:  # fmt: skip
    """One step of `SGD`, on state that the caller keeps."""
    step_lists(SGD, locals() | {"grads": d_p_list}, momentum_buffer=momentum_buffer_list)
