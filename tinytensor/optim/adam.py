"""Adam (Kingma and Ba, 2015)."""

from __future__ import annotations

from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.operators._optimizer_steps import _adam_step
from tinytensor.optim._stepping import GroupwiseOptimizer, operands
from tinytensor.optim.optimizer import ParamsT

__all__ = ["Adam"]


def _step_count(steps: float) -> Tensor:
    """A tensor, because checkpoints hold one. It stays on the cpu, where it is cheap to read."""
    wide = tinytensor.get_default_dtype() is tinytensor.float64
    dtype = tinytensor.float64 if wide else tinytensor.float32
    return tinytensor.full((), steps, dtype=dtype, device="cpu")


class Adam(GroupwiseOptimizer):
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
        name = type(self).__name__
        self._check_not_negative(lr=lr, eps=eps, weight_decay=weight_decay)
        if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"{name}: betas must be two numbers in [0, 1), got {betas}")
        if capturable:
            raise NotImplementedError(f"{name}: 'capturable' needs CUDA graphs, which are absent")
        settings: dict[str, Any] = dict(lr=lr, betas=tuple(betas), eps=eps)
        settings.update(weight_decay=weight_decay, amsgrad=amsgrad, maximize=maximize)
        settings.update(foreach=foreach, capturable=capturable, differentiable=differentiable)
        settings.update(fused=fused, decoupled_weight_decay=decoupled_weight_decay)
        super().__init__(params, settings)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for entry in self.state.values():
            if entry and not isinstance(entry["step"], Tensor):  # as in older checkpoints
                entry["step"] = _step_count(entry["step"])

    def _update(self, group: dict[str, Any]) -> None:
        settings = operands(group["lr"], *group["betas"], group["eps"], group["weight_decay"])
        settings += group["decoupled_weight_decay"], group["maximize"]
        amsgrad = group["amsgrad"]
        for parameter in group["params"]:
            if (grad := parameter.grad) is None:
                continue
            state = self.state[parameter]
            if not state:
                state["step"] = _step_count(0)
                for name in ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")[: 3 if amsgrad else 2]:
                    state[name] = tinytensor.zeros_like(parameter)
            peak = state["max_exp_avg_sq"] if amsgrad else None
            tensors: Any = parameter, grad, state["exp_avg"], state["exp_avg_sq"], peak
            if parameter.dtype.is_complex:  # each part is a parameter of its own
                tensors = [None if t is None else tinytensor.view_as_real(t) for t in tensors]
            arguments = (*tensors, *settings, state["step"].add_(1).item())
            _adam_step(*arguments)
