"""Adamax (Kingma and Ba, 2015)."""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.operators._optimizer_steps import _adamax_step
from tinytensor.optim._stepping import (
    SeparableOptimizer,
    Settings,
    State,
    check_betas,
    check_not_negative,
    count_step,
    start,
    step_lists,
)
from tinytensor.optim.optimizer import ParamsT

__all__ = ["Adamax", "adamax"]


class Adamax(SeparableOptimizer):
    """Adam that divides by a fading maximum of the gradients, not their root mean square."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        check_not_negative(self, lr=lr, eps=eps, weight_decay=weight_decay)
        check_betas(self, betas)
        settings: State = dict(lr=lr, betas=tuple(betas), eps=eps)
        settings.update(weight_decay=weight_decay, foreach=foreach, maximize=maximize)
        settings.update(differentiable=differentiable, capturable=capturable)
        super().__init__(params, settings)

    @staticmethod
    def _update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        if not state:
            start(state, parameter, "exp_avg", "exp_inf")
        beta1, beta2 = settings["betas"]
        rate = settings["lr"] / (1 - beta1 ** count_step(state))
        settings.run(
            _adamax_step, (parameter, grad, state["exp_avg"], state["exp_inf"]),
            rate, beta1, beta2, settings["eps"], settings["weight_decay"], settings["maximize"],
        )  # fmt: skip


def adamax(
    params: list[Tensor], grads: list[Tensor], exp_avgs: list[Tensor], exp_infs: list[Tensor],
    state_steps: list[Tensor], foreach: bool | None = None, maximize: bool = False,
    differentiable: bool = False, capturable: bool = False, has_complex: bool = False, *,
    eps: float, beta1: float, beta2: float, lr: float | Tensor, weight_decay: float,
) -> None:  # fmt: skip
    """One step of `Adamax`, on state that the caller keeps."""
    step_lists(Adamax, locals(), exp_avg=exp_avgs, exp_inf=exp_infs, step=state_steps)
