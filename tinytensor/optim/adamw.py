"""AdamW (Loshchilov and Hutter, 2019)."""

from __future__ import annotations

from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.optim.adam import Adam, adam
from tinytensor.optim.optimizer import ParamsT

__all__ = ["AdamW", "adamw"]


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameters directly, and stays out of the averages."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params, lr, betas, eps, weight_decay, amsgrad,
            maximize=maximize, foreach=foreach, capturable=capturable,
            differentiable=differentiable, fused=fused, decoupled_weight_decay=True,
        )  # fmt: skip

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:  # even if Adam wrote the checkpoint
            group["decoupled_weight_decay"] = True


def adamw(*arguments: Any, **options: Any) -> None:
    """One step of `AdamW`, on state that the caller keeps. The arguments are those of `adam`."""
    options["decoupled_weight_decay"] = True
    adam(*arguments, **options)
