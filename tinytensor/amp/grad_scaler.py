"""Multiplies the loss so that small float16 gradients do not round to zero."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.amp.autocast_mode import _lacks_gpu

__all__ = ["GradScaler"]

_SETTINGS = ("growth_factor", "backoff_factor", "growth_interval")


class GradScaler:
    """Each step is `scaler.scale(loss).backward(); scaler.step(optimizer); scaler.update()`.

    A step whose gradients overflowed is skipped, and the scale is multiplied by `backoff_factor`.
    After `growth_interval` good steps in a row it is multiplied by `growth_factor`. A scaler that
    is disabled, or is for cuda where there is none, only passes the calls on.
    """

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        self._enabled = bool(enabled) and not _lacks_gpu("GradScaler", str(device))
        if self._enabled and not backoff_factor < 1 < growth_factor:
            raise AssertionError(
                f"GradScaler: needs backoff_factor < 1 < growth_factor, got {backoff_factor} and "
                f"{growth_factor}"
            )
        # On the host: `step` has to wait for the gradients in any case.
        self._scale = tinytensor.tensor(init_scale, dtype=tinytensor.float32, device="cpu")
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._growth_interval, self._growth_tracker = growth_interval, 0
        self._has_scaled = False
        # Since the last update, by the id of the optimizer.
        self._finite: dict[int, list[Tensor]] = {}  # a flag for each device
        self._stepped: set[int] = set()

    def scale(self, outputs: Any) -> Any:
        """A tensor, or each in a list or other iterable, times the scale."""
        if not self._enabled:
            return outputs
        if isinstance(outputs, Tensor):
            self._has_scaled = True
            return outputs * self._scale.to(outputs.device)
        if not isinstance(outputs, Iterable) or isinstance(outputs, str):
            raise ValueError(f"scale: expected tensors, got {type(outputs).__name__}")
        scaled = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, (list, tuple)) else scaled

    def _check_scaled(self, caller: str) -> None:
        if not self._has_scaled:
            raise AssertionError(f"{caller}: call scale(loss).backward() first")

    def unscale_(self, optimizer: Any) -> None:
        """Divide the optimizer's gradients by the scale ahead of `step`, as clipping needs."""
        if not self._enabled:
            return
        self._check_scaled("unscale_")
        if id(optimizer) in self._finite:
            raise RuntimeError("unscale_: has already run for this optimizer since update()")
        parameters = [p for group in optimizer.param_groups for p in group["params"]]
        grads = [p.grad for p in parameters if p.grad is not None]
        if any(grad.dtype is tinytensor.float16 for grad in grads):
            raise ValueError("unscale_: float16 gradients would underflow; keep float32 weights")
        inverse = 1 / self.get_scale() if self.get_scale() else tinytensor.inf
        zeros: dict[Any, list[Tensor]] = {}
        with tinytensor.no_grad():
            for grad in grads:  # zero times a number is zero, unless it is infinite or NaN
                zeros.setdefault(grad.device, []).append((grad.mul_(inverse) * 0).sum())
            flags = [tinytensor.stack(sums).sum() == 0 for sums in zeros.values()]
        self._finite[id(optimizer)] = flags

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Unscale the gradients, and call `optimizer.step` if all are finite."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise RuntimeError("step: a closure would compute gradients that are not unscaled")
        self._check_scaled("step")
        if id(optimizer) in self._stepped:
            raise RuntimeError("step: has already run for this optimizer since update()")
        if id(optimizer) not in self._finite:
            self.unscale_(optimizer)
        if not self._finite[id(optimizer)]:
            raise AssertionError("step: none of the optimizer's parameters has a gradient")
        result = optimizer.step(*args, **kwargs) if all(self._finite[id(optimizer)]) else None
        self._stepped.add(id(optimizer))
        return result

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """End the iteration: adapt the scale, or set it."""
        if not self._enabled:
            return
        self._check_scaled("update")
        flags = [flag for flags in self._finite.values() for flag in flags]
        if new_scale is not None:
            self._scale = self._scale.new_tensor(float(new_scale))
        elif not flags:
            raise AssertionError("update: call step(optimizer) first")
        elif not all(flags):
            self._scale, self._growth_tracker = self._scale * self._backoff_factor, 0
        elif self._growth_tracker + 1 < self._growth_interval:
            self._growth_tracker += 1
        else:
            grown, self._growth_tracker = self._scale * self._growth_factor, 0
            self._scale = grown if grown.isfinite() else self._scale
        self._finite.clear()
        self._stepped.clear()

    def is_enabled(self) -> bool:
        """Whether it scales at all."""
        return self._enabled

    def get_scale(self) -> float:
        """What the loss is multiplied by."""
        return float(self._scale) if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        self._growth_interval = new_interval

    def state_dict(self) -> dict[str, Any]:
        """The scale, the settings and the count of good steps; nothing if disabled."""
        if not self._enabled:
            return {}
        settings = {name: getattr(self, f"_{name}") for name in _SETTINGS}
        return {"scale": self.get_scale(), **settings, "_growth_tracker": self._growth_tracker}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Go on from a `state_dict`, unless disabled."""
        if not self._enabled:
            return
        if not state_dict:
            raise RuntimeError("load_state_dict: the state is empty, as a disabled scaler's is")
        settings = {f"_{name}": state_dict[name] for name in _SETTINGS}
        scale = self._scale.new_tensor(state_dict["scale"])
        vars(self).update(settings, _scale=scale, _growth_tracker=state_dict["_growth_tracker"])
