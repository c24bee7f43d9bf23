"""Rectified Adam (Liu and others, 2020)."""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.operators._optimizer_steps import _blended_adam_step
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

__all__ = ["RAdam", "radam"]


class RAdam(SeparableOptimizer):
    """Adam that damps its first steps, while few gradients stand behind the mean square."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        check_not_negative(self, lr=lr, eps=eps, weight_decay=weight_decay)
        check_betas(self, betas)
        settings: State = dict(lr=lr, betas=tuple(betas), eps=eps)
        settings.update(weight_decay=weight_decay, maximize=maximize, foreach=foreach)
        settings.update(capturable=capturable, decoupled_weight_decay=decoupled_weight_decay)
        settings.update(differentiable=differentiable)
        super().__init__(params, settings)

    @staticmethod
    def _update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        if not state:
            start(state, parameter, "exp_avg", "exp_avg_sq")
        step, (beta1, beta2) = count_step(state), settings["betas"]
        rate, unbias, weight = settings["lr"] / (1 - beta1**step), None, 1 - beta2**step
        # The lengths of the plain averages that the mean square is like: in the end, and now.
        limit = 2 / (1 - beta2) - 1
        length = limit - 2 * step * beta2**step / weight
        if length > 5:
            trust = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
            rate, unbias = rate * (trust * weight) ** 0.5, 1
        settings.run(
            _blended_adam_step, (parameter, grad, state["exp_avg"], state["exp_avg_sq"]),
            beta1, beta2, 0, rate, unbias, settings["eps"],
            *settings.decay_and_shrink(), settings["maximize"],
        )  # fmt: skip


def radam(
    params: list[Tensor], grads: list[Tensor], exp_avgs: list[Tensor], exp_avg_sqs: list[Tensor],
    state_steps: list[Tensor], decoupled_weight_decay: bool = False, foreach: bool | None = None,
    differentiable: bool = False, capturable: bool = False, has_complex: bool = False,
    maximize: bool = False, *, beta1: float, beta2: float, lr: float | Tensor, weight_decay: float,
    eps: float,
) -> None:  # fmt: skip
    """One step of `RAdam`, on state that the caller keeps."""
    step_lists(RAdam, locals(), exp_avg=exp_avgs, exp_avg_sq=exp_avg_sqs, step=state_steps)
