"""RMSprop (Tieleman and Hinton, 2012), and its centred form (Graves, 2013)."""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.operators._optimizer_steps import _rmsprop_step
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

__all__ = ["RMSprop", "rmsprop"]


def _kept(state: State, name: str, parameter: Tensor) -> Tensor:
    """It starts at 0 when first needed, since a schedule may turn momentum on later."""
    if name not in state:
        state[name] = tinytensor.zeros_like(parameter)
    return state[name]


class RMSprop(SeparableOptimizer):
    """Divides the gradient by its recent root mean square, or if `centered` its deviation.

    `alpha` says how slowly that forgets. `momentum` applies to the quotient.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        check_not_negative(self, lr=lr, alpha=alpha, eps=eps)
        check_not_negative(self, momentum=momentum, weight_decay=weight_decay)
        settings: State = dict(lr=lr, momentum=momentum, alpha=alpha, eps=eps)
        settings.update(centered=centered, weight_decay=weight_decay, capturable=capturable)
        settings.update(foreach=foreach, maximize=maximize, differentiable=differentiable)
        super().__init__(params, settings)

    @staticmethod
    def _update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        if not state:
            start(state, parameter, "square_avg")
        count_step(state)
        alpha, momentum = settings["alpha"], settings["momentum"]
        velocity = _kept(state, "momentum_buffer", parameter) if momentum > 0 else None
        mean = _kept(state, "grad_avg", parameter) if settings["centered"] else None
        settings.run(
            _rmsprop_step, (parameter, grad, state["square_avg"], mean, velocity),
            settings["lr"], alpha, 1 - alpha, momentum, settings["eps"], settings["weight_decay"],
            settings["maximize"],
        )  # fmt: skip


def rmsprop(
    params: list[Tensor], grads: list[Tensor], square_avgs: list[Tensor], grad_avgs: list[Tensor],
    momentum_buffer_list: list[Tensor], state_steps: list[Tensor], foreach: bool | None = None,
    maximize: bool = False, differentiable: bool = False, capturable: bool = False,
    has_complex: bool = False, *, lr: float | Tensor, alpha: float, eps: float, weight_decay: float,
    momentum: float, centered: bool,
) -> None:  # fmt: skip
    """One step of `RMSprop`, on state that the caller keeps."""
    step_lists(
        RMSprop,
        locals(),
        square_avg=square_avgs,
        grad_avg=grad_avgs,
        momentum_buffer=momentum_buffer_list,
        step=state_steps,
    )
