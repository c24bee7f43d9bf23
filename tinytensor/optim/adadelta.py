"""Adadelta (Zeiler, 2012)."""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.operators._optimizer_steps import _adadelta_step
from tinytensor.optim._stepping import (
    SeparableOptimizer,
    Settings,
    State,
    check_not_negative,
    count_step,
    start,
    step_lists,
)
from tinytensor.optim.optimizer import ParamsT

__all__ = ["Adadelta", "adadelta"]


class Adadelta(SeparableOptimizer):
    """Scales the gradient by the size of recent moves over the size of recent gradients.

    `rho` says how slowly both averages forget, and `eps` gives the first move its size.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        check_not_negative(self, lr=lr, eps=eps, weight_decay=weight_decay)
        if not 0 <= rho <= 1:
            raise ValueError(f"Adadelta: rho must be in [0, 1], got {rho}")
        settings: State = dict(lr=lr, rho=rho, eps=eps, weight_decay=weight_decay)
        settings.update(maximize=maximize, capturable=capturable, foreach=foreach)
        settings.update(differentiable=differentiable)
        super().__init__(params, settings)

    @staticmethod
    def _update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        if not state:
            start(state, parameter, "square_avg", "acc_delta")
        count_step(state)
        tensors = parameter, grad, state["square_avg"], state["acc_delta"]
        numbers = (settings[name] for name in ("lr", "rho", "eps", "weight_decay", "maximize"))
        settings.run(_adadelta_step, tensors, *numbers)


def adadelta(
    params: list[Tensor], grads: list[Tensor], square_avgs: list[Tensor], acc_deltas: list[Tensor],
    state_steps: list[Tensor], capturable: bool = False, foreach: bool | None = None,
    differentiable: bool = False, has_complex: bool = False, *, lr: float | Tensor, rho: float,
    eps: float, weight_decay: float, maximize: bool,
) -> None:  # fmt: skip
    """One step of `Adadelta`, on state that the caller keeps."""
    step_lists(Adadelta, locals(), square_avg=square_avgs, acc_delta=acc_deltas, step=state_steps)
