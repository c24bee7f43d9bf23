"""Resilient propagation (Riedmiller and Braun, 1993)."""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.operators._optimizer_steps import _rprop_step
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

__all__ = ["Rprop", "rprop"]


class Rprop(SeparableOptimizer):
    """Follows only the sign of the gradient, with a stride for each element that starts at `lr`.

    A stride is scaled by `etas[0]` when the sign turns and by `etas[1]` when it holds, and stays
    between the two `step_sizes`.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        check_not_negative(self, lr=lr)
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"Rprop: etas must be positive, on either side of 1, got {etas}")
        settings: State = dict(lr=lr, etas=etas, step_sizes=step_sizes, foreach=foreach)
        settings.update(maximize=maximize, differentiable=differentiable, capturable=capturable)
        super().__init__(params, settings)

    @staticmethod
    def _update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        if not state:
            start(state, parameter, "prev", "step_size")
            state["step_size"] += settings["lr"] * (1 + 1j if parameter.is_complex() else 1)
        count_step(state)
        settings.run(
            _rprop_step, (parameter, grad, state["prev"], state["step_size"]),
            *settings["etas"], *settings["step_sizes"], settings["maximize"],
        )  # fmt: skip


def rprop(
    params: list[Tensor], grads: list[Tensor], prevs: list[Tensor], step_sizes: list[Tensor],
    state_steps: list[Tensor], foreach: bool | None = None, capturable: bool = False,
    maximize: bool = False, differentiable: bool = False, has_complex: bool = False, *,
    step_size_min: float, step_size_max: float, etaminus: float, etaplus: float,
) -> None:  # fmt: skip
    """One step of `Rprop`, on state that the caller keeps."""
    step_lists(
        Rprop,
        locals() | {"etas": (etaminus, etaplus), "step_sizes": (step_size_min, step_size_max)},
        prev=prevs,
        step_size=step_sizes,
        step=state_steps,
    )
