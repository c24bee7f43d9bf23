"""Adafactor (Shazeer and Stern, 2018)."""

from __future__ import annotations

import math

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.optim._stepping import (
    SeparableOptimizer,
    Settings,
    State,
    check_not_negative,
    count_step,
    start,
)
from tinytensor.optim.optimizer import ParamsT

__all__ = ["Adafactor"]


def _root_mean_square(tensor: Tensor) -> Tensor:
    return tensor.norm() / math.sqrt(tensor.numel())


def _new_variance(grad: Tensor, state: State, weight: float, floor: float) -> Tensor:
    """Update the averages, and estimate each element's mean square from them."""
    square = grad * grad
    if grad.dim() < 2:
        return state["variance"].lerp_(square, weight).clone()
    rows = state["row_var"].lerp_(square.mean(-1, keepdim=True), weight)
    columns = state["col_var"].lerp_(square.mean(-2, keepdim=True), weight)
    shares = rows / rows.mean(-2, keepdim=True).clamp_(min=floor)
    return tinytensor.mul(shares, columns, out=square)


class Adafactor(SeparableOptimizer):
    """Keeps a matrix's mean squared gradient as one row and one column, to save memory.

    A move's root mean square is at most `d * lr` times the parameter's, which counts as at least
    `eps[1]`. `eps[0]` bounds the divisor from below, and is by default the dtype's epsilon. Step n
    has the weight `n ** beta2_decay` in the averages.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        check_not_negative(self, lr=lr, weight_decay=weight_decay)
        check_not_negative(self, **{"eps[0]": eps[0] or 0, "eps[1]": eps[1]})
        if not (beta2_decay <= 0 and d >= 1):
            raise ValueError(f"Adafactor: needs beta2_decay <= 0, d >= 1; got {beta2_decay}, {d}")
        settings: State = dict(lr=lr, beta2_decay=beta2_decay, eps=eps, d=d)
        settings.update(weight_decay=weight_decay, foreach=foreach, maximize=maximize)
        super().__init__(params, settings)

    @staticmethod
    def _update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        if parameter.is_complex():
            raise RuntimeError("Adafactor: parameters must be real")
        if not state:
            start(state, parameter, *["variance"] * (grad.dim() < 2))
            if grad.dim() > 1:
                state["row_var"] = grad.new_zeros((*grad.shape[:-1], 1))
                state["col_var"] = grad.new_zeros((*grad.shape[:-2], 1, grad.shape[-1]))
        step, lr, (floor, smallest) = count_step(state), settings["lr"], settings["eps"]
        floor = tinytensor.finfo(parameter.dtype).eps if floor is None else floor
        variance = _new_variance(grad, state, step ** settings["beta2_decay"], floor)
        move = variance.clamp_(min=floor * floor).rsqrt_().mul_(grad)
        rate = lr.clamp(max=step**-0.5) if isinstance(lr, Tensor) else min(lr, step**-0.5)
        scale = _root_mean_square(parameter).clamp_(min=smallest) * rate
        scale /= (_root_mean_square(move) / settings["d"]).clamp_(min=1)
        if settings["weight_decay"] != 0:
            parameter.mul_(1 - lr * settings["weight_decay"])
        parameter.add_(move.mul_(scale), alpha=1 if settings["maximize"] else -1)
