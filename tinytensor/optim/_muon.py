"""Muon (Jordan and others, 2024)."""

from __future__ import annotations

import math
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.optim._stepping import SeparableOptimizer, Settings, State, check_not_negative
from tinytensor.optim.optimizer import ParamsT

__all__ = ["Muon"]


def _rounded(tensor: Tensor) -> Tensor:
    """Muon is defined in bfloat16. Holding it in float32 rounds each product and sum only once."""
    return tensor.bfloat16().float()


def _orthogonalized(matrix: Tensor, settings: Settings) -> Tensor:
    """Push each singular value towards 1 with an odd quintic."""
    linear, cubic, quintic = settings["ns_coefficients"]
    tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if tall else matrix).bfloat16()  # its Gram matrix is the smaller one
    wide = (wide / wide.norm().clamp(min=settings["eps"])).float()
    for _ in range(settings["ns_steps"]):
        gram = _rounded(wide @ wide.T)
        higher = _rounded(gram.addmm(gram, gram, beta=cubic, alpha=quintic))
        wide = _rounded(wide.addmm(higher, wide, beta=linear))
    return wide.T if tall else wide


class Muon(SeparableOptimizer):
    """Moves each matrix along the orthogonal matrix that is nearest to its momentum.

    `ns_steps` Newton-Schulz iterations find that. `adjust_lr_fn` fits the rate to a matrix's shape:
    "original", which is the default, or "match_rms_adamw", for rates that were tuned for AdamW.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        check_not_negative(self, lr=lr, momentum=momentum, weight_decay=weight_decay)
        if adjust_lr_fn not in (None, "original", "match_rms_adamw"):
            raise ValueError(
                f"Muon: adjust_lr_fn must be 'original' or 'match_rms_adamw', got {adjust_lr_fn!r}"
            )
        settings: State = dict(lr=lr, weight_decay=weight_decay, momentum=momentum)
        settings.update(nesterov=nesterov, ns_coefficients=ns_coefficients, eps=eps)
        settings.update(ns_steps=ns_steps, adjust_lr_fn=adjust_lr_fn)
        super().__init__(params, settings)

    def _check_new_parameters(self, parameters: list[Any]) -> None:
        super()._check_new_parameters(parameters)
        if shapes := [tuple(p.shape) for p in parameters if p.dim() != 2]:
            raise ValueError(f"Muon: takes only matrices, got the shape {shapes[0]}")

    @staticmethod
    def _update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        if parameter.is_complex():
            raise RuntimeError("Muon: parameters must be real")
        if settings["ns_steps"] >= 100 or len(settings["ns_coefficients"]) != 3:
            raise ValueError("Muon: needs three ns_coefficients, and fewer than 100 ns_steps")
        if not state:
            state["momentum_buffer"] = tinytensor.zeros_like(grad)
        lr, momentum, (rows, columns) = settings["lr"], settings["momentum"], parameter.shape
        direction = state["momentum_buffer"].lerp_(grad, 1 - momentum)
        if settings["nesterov"]:
            direction = grad.lerp(direction, momentum)
        if settings["adjust_lr_fn"] == "match_rms_adamw":
            scale = 0.2 * math.sqrt(max(rows, columns))
        else:
            scale = math.sqrt(max(1, rows / columns))
        move = _orthogonalized(direction, settings).to(parameter.dtype).mul_(lr * scale)
        parameter.mul_(1 - lr * settings["weight_decay"]).sub_(move)
