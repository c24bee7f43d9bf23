"""Adam with Nesterov momentum (Dozat, 2016)."""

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
    host_number,
    start,
    step_lists,
)
from tinytensor.optim.optimizer import ParamsT

__all__ = ["NAdam", "nadam"]


class NAdam(SeparableOptimizer):
    """Adam that looks one step ahead. `momentum_decay` sets how soon the momentum doubles."""

    _host_state = ("step", "mu_product")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        check_not_negative(self, lr=lr, eps=eps, weight_decay=weight_decay)
        check_not_negative(self, momentum_decay=momentum_decay)
        check_betas(self, betas)
        settings: State = dict(lr=lr, betas=tuple(betas), eps=eps)
        settings.update(weight_decay=weight_decay, momentum_decay=momentum_decay)
        settings.update(decoupled_weight_decay=decoupled_weight_decay, maximize=maximize)
        settings.update(foreach=foreach, capturable=capturable, differentiable=differentiable)
        super().__init__(params, settings)

    @staticmethod
    def _update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        if not state:
            state.update(step=host_number(0), mu_product=host_number(1))
            start(state, parameter, "exp_avg", "exp_avg_sq")
        step, lr, (beta1, beta2) = count_step(state), settings["lr"], settings["betas"]
        pace = settings["momentum_decay"]
        now, ahead = (beta1 * (1 - 0.5 * 0.96 ** (at * pace)) for at in (step, step + 1))
        product = state["mu_product"] = state["mu_product"] * now
        if not product.requires_grad and product.is_cpu:
            product = product.item()
        shares = lr * (1 - now) / (1 - product), lr * ahead / (1 - product * ahead)
        settings.run(
            _blended_adam_step, (parameter, grad, state["exp_avg"], state["exp_avg_sq"]),
            beta1, beta2, *shares, (1 - beta2**step) ** -0.5, settings["eps"],
            *settings.decay_and_shrink(), settings["maximize"],
        )  # fmt: skip


def nadam(
    params: list[Tensor], grads: list[Tensor], exp_avgs: list[Tensor], exp_avg_sqs: list[Tensor],
    mu_products: list[Tensor], state_steps: list[Tensor], decoupled_weight_decay: bool = False,
    foreach: bool | None = None, capturable: bool = False, differentiable: bool = False,
    has_complex: bool = False, maximize: bool = False, *, beta1: float, beta2: float,
    lr: float | Tensor, weight_decay: float, momentum_decay: float, eps: float,
) -> None:  # fmt: skip
    """One step of `NAdam`, on state that the caller keeps."""
    step_lists(
        NAdam,
        locals(),
        exp_avg=exp_avgs,
        exp_avg_sq=exp_avg_sqs,
        mu_product=mu_products,
        step=state_steps,
    )
