"""Adam for sparse gradients."""

from __future__ import annotations

import math

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.optim._stepping import (
    SeparableOptimizer,
    Settings,
    State,
    check_betas,
    check_not_negative,
    stored_part,
)
from tinytensor.optim.optimizer import ParamsT

__all__ = ["SparseAdam"]


class SparseAdam(SeparableOptimizer):
    """Adam on just the elements that a COO gradient stores. The rest keep their values and moments.

    A step therefore costs what the gradient holds, however large the parameter is.
    """

    _host_state = ()  # the count of steps is a plain int
    _takes_sparse = True

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        check_not_negative(self, lr=lr, eps=eps)
        check_betas(self, betas)
        if lr == 0 or eps == 0:
            raise ValueError(f"SparseAdam: lr and eps must be above 0, got {lr} and {eps}")
        super().__init__(params, dict(lr=lr, betas=betas, eps=eps, maximize=maximize))
        for parameter in self._all_parameters():
            if parameter.layout is not tinytensor.strided or parameter.is_complex():
                raise ValueError("SparseAdam: the parameters must be dense and real")

    @staticmethod
    def _update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        if not grad.is_sparse:
            raise RuntimeError(
                "SparseAdam: takes only sparse COO gradients; use Adam for dense ones"
            )
        if not state:
            state.update(step=0, exp_avg=tinytensor.zeros_like(parameter))
            state.update(exp_avg_sq=tinytensor.zeros_like(parameter))
        state["step"] += 1
        places, values = stored_part(grad, settings["maximize"])
        (beta1, beta2), step = settings["betas"], int(state["step"])
        mean = state["exp_avg"][places].lerp_(values, 1 - beta1)
        square = state["exp_avg_sq"][places].lerp_(values.square(), 1 - beta2)
        state["exp_avg"][places], state["exp_avg_sq"][places] = mean, square
        rate = settings["lr"] * math.sqrt(1 - beta2**step) / (1 - beta1**step)
        change = mean.div_(square.sqrt_().add_(settings["eps"])).mul_(-rate)
        parameter.index_put_(places, change, accumulate=True)


def sparse_adam(
    params: list[Tensor], grads: list[Tensor], exp_avgs: list[Tensor], exp_avg_sqs: list[Tensor],
    state_steps: list[int], *, eps: float, beta1: float, beta2: float, lr: float, maximize: bool,
) -> None:  # fmt: skip
    """One step of `SparseAdam`, on state that the caller keeps. `state_steps` counts this step."""
    settings = Settings(dict(lr=lr, betas=(beta1, beta2), eps=eps, maximize=maximize))
    each = zip(params, grads, exp_avgs, exp_avg_sqs, state_steps, strict=True)
    for parameter, grad, mean, square, step in each:
        state = dict(step=step - 1, exp_avg=mean, exp_avg_sq=square)
        SparseAdam._update(parameter, grad, state, settings)
