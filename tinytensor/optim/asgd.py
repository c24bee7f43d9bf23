"""Averaged stochastic gradient descent (Polyak and Juditsky, 1992)."""

from __future__ import annotations

from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.operators._optimizer_steps import _asgd_step
from tinytensor.optim._stepping import (
    SeparableOptimizer,
    Settings,
    State,
    check_not_negative,
    count_step,
    host_number,
    start,
    step_lists,
)
from tinytensor.optim.optimizer import ParamsT

__all__ = ["ASGD", "asgd"]


def _saved(rate: Any) -> Tensor:
    return rate.clone() if isinstance(rate, Tensor) else host_number(rate)


class ASGD(SeparableOptimizer):
    """SGD that keeps in `state["ax"]` the mean of the parameter since step `t0`.

    `lambd` shrinks the parameter, and after n steps the rate is `lr / (1 + lambd lr n) ** alpha`.
    """

    _host_state = ("step", "eta", "mu")

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        check_not_negative(self, lr=lr, weight_decay=weight_decay)
        settings: State = dict(lr=lr, lambd=lambd, alpha=alpha, t0=t0)
        settings.update(weight_decay=weight_decay, foreach=foreach, maximize=maximize)
        settings.update(differentiable=differentiable, capturable=capturable)
        super().__init__(params, settings)

    @staticmethod
    def _update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        lr, lambd = settings["lr"], settings["lambd"]
        if not state:
            state.update(step=host_number(0), eta=_saved(lr), mu=host_number(1))
            start(state, parameter, "ax")
        step, rate, share = count_step(state), state["eta"], state["mu"].item()
        if not settings.holds_tensors:
            rate = rate.item()
        settings.run(
            _asgd_step, (parameter, grad, state["ax"]),
            rate, share, settings["weight_decay"], 1 - lambd * rate, settings["maximize"],
        )  # fmt: skip
        state["eta"] = _saved(lr / (1 + lambd * lr * step) ** settings["alpha"])
        state["mu"].fill_(1 / max(1, step - settings["t0"]))


def asgd(
    params: list[Tensor], grads: list[Tensor], axs: list[Tensor], mus: list[Tensor],
    etas: list[Tensor], state_steps: list[Tensor], foreach: bool | None = None,
    maximize: bool = False, differentiable: bool = False, capturable: bool = False,
    has_complex: bool = False, *, lambd: float, lr: float | Tensor, t0: float, alpha: float,
    weight_decay: float,
) -> None:  # fmt: skip
    """One step of `ASGD`, on state that the caller keeps."""
    step_lists(ASGD, locals(), ax=axs, mu=mus, eta=etas, step=state_steps)
