"""Adagrad (Duchi, Hazan and Singer, 2011)."""

from __future__ import annotations

from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.operators._optimizer_steps import _rmsprop_step
from tinytensor.optim._stepping import (
    SeparableOptimizer,
    Settings,
    State,
    check_not_negative,
    count_step,
    host_number,
    step_lists,
    stored_part,
)
from tinytensor.optim.optimizer import ParamsT

__all__ = ["Adagrad", "adagrad"]


def _new_state(parameter: Tensor, initial: float) -> State:
    value = complex(initial, initial) if parameter.is_complex() else initial
    return {"step": host_number(0), "sum": tinytensor.full_like(parameter, value)}


def _sparse_update(
    parameter: Tensor, grad: Tensor, total: Tensor, rate: Any, settings: Settings
) -> None:
    places, values = stored_part(grad, settings["maximize"])
    if parameter.is_complex():
        parameter, values, total = map(tinytensor.view_as_real, (parameter, values, total))
    total[places] = sums = total[places].addcmul(values, values)
    parameter.index_put_(places, values * -rate / (sums.sqrt() + settings["eps"]), accumulate=True)


class Adagrad(SeparableOptimizer):
    """Divides the gradient by the root of the sum of all its squares so far.

    That sum starts at `initial_accumulator_value`. Step n + 1 has the rate `lr / (1 + n lr_decay)`.
    """

    _takes_sparse = True

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        check_not_negative(self, lr=lr, lr_decay=lr_decay, weight_decay=weight_decay, eps=eps)
        check_not_negative(self, initial_accumulator_value=initial_accumulator_value)
        settings: State = dict(lr=lr, lr_decay=lr_decay, eps=eps, weight_decay=weight_decay)
        settings.update(initial_accumulator_value=initial_accumulator_value, foreach=foreach)
        settings.update(maximize=maximize, differentiable=differentiable, fused=fused)
        super().__init__(params, settings)
        for parameter in self._all_parameters():  # early, so that processes can share it
            self.state[parameter] = _new_state(parameter, initial_accumulator_value)

    def share_memory(self) -> None:
        """Move the sums to memory that other processes can share."""
        for state in self.state.values():
            state["sum"].share_memory_()

    @staticmethod
    def _update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        is_sparse = grad.layout is not tinytensor.strided
        if is_sparse and settings["weight_decay"] != 0:
            raise RuntimeError("Adagrad: weight_decay would make a sparse gradient dense")
        if not state:
            state.update(_new_state(parameter, settings["initial_accumulator_value"]))
        rate = settings["lr"] / (1 + (count_step(state) - 1) * settings["lr_decay"])
        if is_sparse:
            return _sparse_update(parameter, grad, state["sum"], rate, settings)
        settings.run(
            _rmsprop_step, (parameter, grad, state["sum"], None, None),
            rate, 1, 1, 0, settings["eps"], settings["weight_decay"], settings["maximize"],
        )  # fmt: skip


def adagrad(
    params: list[Tensor], grads: list[Tensor], state_sums: list[Tensor], state_steps: list[Tensor],
    fused: bool | None = None, grad_scale: None = None, found_inf: None = None,
    has_sparse_grad: bool = False, foreach: bool | None = None, differentiable: bool = False,
    has_complex: bool = False, *, lr: float | Tensor, weight_decay: float, lr_decay: float,
    eps: float, maximize: bool,
) -> None:  # fmt: skip
    """One step of `Adagrad`, on state that the caller keeps."""
    step_lists(Adagrad, locals(), sum=state_sums, step=state_steps)
