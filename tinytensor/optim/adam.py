"""Adam (Kingma and Ba, 2015)."""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.operators._optimizer_steps import _adam_step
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

__all__ = ["Adam", "adam"]


class Adam(SeparableOptimizer):
    """Steps along the mean of recent gradients, divided by their root mean square plus `eps`.

    `betas` say how slowly those two averages forget. `amsgrad` divides by the largest mean square
    so far. `weight_decay` joins the gradient, unless it is decoupled as in AdamW.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        check_not_negative(self, lr=lr, eps=eps, weight_decay=weight_decay)
        check_betas(self, betas)
        settings: State = dict(lr=lr, betas=tuple(betas), eps=eps)
        settings.update(weight_decay=weight_decay, amsgrad=amsgrad, maximize=maximize)
        settings.update(foreach=foreach, capturable=capturable, differentiable=differentiable)
        settings.update(fused=fused, decoupled_weight_decay=decoupled_weight_decay)
        super().__init__(params, settings)

    @staticmethod
    def _update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        amsgrad = settings["amsgrad"]
        if not state:
            start(state, parameter, "exp_avg", "exp_avg_sq", *["max_exp_avg_sq"] * bool(amsgrad))
        peak = state["max_exp_avg_sq"] if amsgrad else None
        settings.run(
            _adam_step, (parameter, grad, state["exp_avg"], state["exp_avg_sq"], peak),
            settings["lr"], *settings["betas"], settings["eps"], settings["weight_decay"],
            settings["decoupled_weight_decay"], settings["maximize"], count_step(state),
        )  # fmt: skip


def adam(
    params: list[Tensor], grads: list[Tensor], exp_avgs: list[Tensor], exp_avg_sqs: list[Tensor],
    max_exp_avg_sqs: list[Tensor], state_steps: list[Tensor], foreach: bool | None = None,
    capturable: bool = False, differentiable: bool = False, fused: bool | None = None,
    grad_scale: None = None, found_inf: None = None, has_complex: bool = False,
    decoupled_weight_decay: bool = False, *, amsgrad: bool, beta1: float, beta2: float,
    lr: float | Tensor, weight_decay: float, eps: float, maximize: bool,
) -> None:  # fmt: skip
    """One step of `Adam`, on state that the caller keeps."""
    step_lists(
        Adam,
        locals(),
        exp_avg=exp_avgs,
        exp_avg_sq=exp_avg_sqs,
        max_exp_avg_sq=max_exp_avg_sqs,
        step=state_steps,
    )
