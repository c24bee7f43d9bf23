"""Schedules that rise and fall. They set the rate outright, so they do not combine with others."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

from tinytensor.optim.lr_scheduler._base import (
    LRScheduler,
    _enable_get_lr_call,
    _format_param,
    attributes_of,
    check_optimizer,
    restore_attributes,
    set_rate,
)
from tinytensor.optim.optimizer import Optimizer

_PerGroup = float | list[float]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Falls to `eta_min` along half a cosine, and starts again.

    The first fall takes `T_0` steps, and each later one `T_mult` times as many as the last.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        whole = all(isinstance(count, int) and count > 0 for count in (T_0, T_mult))
        if not whole or not isinstance(eta_min, (int, float)):
            raise ValueError(
                "CosineAnnealingWarmRestarts: T_0 and T_mult must be positive integers and eta_min "
                f"a number, got {T_0!r}, {T_mult!r} and {eta_min!r}"
            )
        self.T_0, self.T_i, self.T_mult, self.eta_min = T_0, T_0, T_mult, eta_min
        self.T_cur: float = last_epoch
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        height = (1 + math.cos(math.pi * self.T_cur / self.T_i)) / 2
        return [self.eta_min + (base - self.eta_min) * height for base in self.base_lrs]

    def step(self, epoch: float | None = None) -> None:
        """Move on by one step, or to `epoch`, which may have a fraction."""
        if epoch is None and self.last_epoch >= 0:
            self.last_epoch, self.T_cur = self.last_epoch + 1, self.T_cur + 1
            if self.T_cur >= self.T_i:
                self.T_cur, self.T_i = self.T_cur % self.T_i, self.T_i * self.T_mult
        else:
            self._jump_to(epoch or 0)
        with _enable_get_lr_call(self):
            self._set_lrs(self.get_lr())

    def _jump_to(self, epoch: float) -> None:
        if epoch < 0:
            raise ValueError(f"CosineAnnealingWarmRestarts: epoch must be 0 or more, got {epoch}")
        self.last_epoch, self.T_i = math.floor(epoch), self.T_0
        self.T_cur = epoch % self.T_0 if self.T_mult == 1 else epoch
        while self.T_cur >= self.T_i:
            self.T_cur, self.T_i = self.T_cur - self.T_i, self.T_i * self.T_mult


class _MomentumLR(LRScheduler):
    """Can also move the momentum, or Adam's first beta, against the rate."""

    def _start_momentum(
        self, optimizer: Optimizer, base: _PerGroup, peak: _PerGroup, last_epoch: int
    ) -> tuple[list[float], list[float]]:
        if not {"momentum", "betas"} & optimizer.defaults.keys():
            name = type(self).__name__
            raise ValueError(f"{name}: this optimizer has no momentum; pass cycle_momentum=False")
        self.use_beta1 = "betas" in optimizer.defaults
        bases = _format_param("base_momentum", optimizer, base)
        peaks = _format_param("max_momentum", optimizer, peak)
        if last_epoch == -1:
            for group, low, high in zip(optimizer.param_groups, bases, peaks, strict=True):
                group.update(max_momentum=high, base_momentum=low)
        return bases, peaks

    def _set_momentum(self, group: dict[str, Any], momentum: float) -> None:
        if self.use_beta1:
            group["betas"] = (momentum, *group["betas"][1:])
        else:
            group["momentum"] = momentum


class CyclicLR(_MomentumLR):
    """Rises from `base_lr` to `max_lr` and falls back in straight lines, over and over.

    In `mode` "triangular2" each cycle is half as high as the last, and in "exp_range" the height
    shrinks by `gamma` at each step. Or `scale_fn` gives the height, from the number of the "cycle"
    or of the "iterations", as `scale_mode` says.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: _PerGroup,
        max_lr: _PerGroup,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: _PerGroup = 0.8,
        max_momentum: _PerGroup = 0.9,
        last_epoch: int = -1,
    ) -> None:
        check_optimizer(self, optimizer)
        if scale_fn is None:
            if mode not in (modes := ("triangular", "triangular2", "exp_range")):
                raise ValueError(f"CyclicLR: mode must be one of {modes}, got {mode!r}")
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        floors = _format_param("base_lr", optimizer, base_lr)
        self.max_lrs = _format_param("max_lr", optimizer, max_lr)
        falling = step_size_up if step_size_down is None else step_size_down
        self.total_size = float(step_size_up + falling)
        self.step_ratio = step_size_up / self.total_size
        self.mode, self.gamma, self.cycle_momentum = mode, gamma, cycle_momentum
        self._scale_fn_custom, self.scale_mode = scale_fn, scale_mode
        if cycle_momentum:
            limits = self._start_momentum(optimizer, base_momentum, max_momentum, last_epoch)
            self.base_momentums, self.max_momentums = limits
        if last_epoch == -1:
            for group, floor in zip(optimizer.param_groups, floors, strict=True):
                set_rate(group, floor)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = floors

    def scale_fn(self, x: float) -> float:
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "exp_range":
            return self.gamma**x
        return 0.5 ** (x - 1) if self.mode == "triangular2" else 1.0

    def get_lr(self) -> list[Any]:
        done, part = divmod(self.last_epoch / self.total_size, 1)
        rising = part <= self.step_ratio
        height = part / self.step_ratio if rising else (1 - part) / (1 - self.step_ratio)
        height *= self.scale_fn(int(done) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            limits = self.base_momentums, self.max_momentums
            for group, low, high in zip(self.optimizer.param_groups, *limits, strict=False):
                self._set_momentum(group, high - (high - low) * height)
        pairs = zip(self.base_lrs, self.max_lrs, strict=True)
        return [low + (high - low) * height for low, high in pairs]

    def state_dict(self) -> dict[str, Any]:
        """A plain `scale_fn` is not saved, but the attributes of a callable object are."""
        return super().state_dict() | {"_scale_fn_custom": attributes_of(self._scale_fn_custom)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        restore_attributes(self._scale_fn_custom, state_dict.get("_scale_fn_custom"))
        super().load_state_dict(state_dict | {"_scale_fn_custom": self._scale_fn_custom})


class OneCycleLR(_MomentumLR):
    """Rises to `max_lr` and falls far below its start, once (Smith and Topin, 2017).

    It lasts `total_steps`, or `epochs * steps_per_epoch`, and rises for the share `pct_start` of
    those. The start is `max_lr / div_factor`, and the end is `final_div_factor` times smaller
    again. With `three_phase` it first falls back to the start, as fast as it rose.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: _PerGroup,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: _PerGroup = 0.85,
        max_momentum: _PerGroup = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        check_optimizer(self, optimizer)
        counts: list[Any] = [epochs, steps_per_epoch] if total_steps is None else [total_steps]
        if not all(isinstance(count, int) and count > 0 for count in counts):
            raise ValueError(
                "OneCycleLR: needs total_steps, or epochs and steps_per_epoch, as positive integers"
            )
        if not (isinstance(pct_start, float) and 0 <= pct_start <= 1):
            raise ValueError(f"OneCycleLR: pct_start must be a float in [0, 1], got {pct_start!r}")
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError("OneCycleLR: anneal_strategy must be 'cos' or 'linear'")
        self.total_steps = math.prod(counts)
        self._schedule_phases = self._phases(pct_start * self.total_steps - 1, three_phase)
        self._anneal_func_type, self.cycle_momentum = anneal_strategy, cycle_momentum
        peaks = _format_param("max_lr", optimizer, max_lr)
        if last_epoch == -1:
            for group, peak in zip(optimizer.param_groups, peaks, strict=True):
                first = peak / div_factor
                group.update(initial_lr=first, max_lr=peak, min_lr=first / final_div_factor)
        if cycle_momentum:
            self._start_momentum(optimizer, base_momentum, max_momentum, last_epoch)
        super().__init__(optimizer, last_epoch)

    def _phases(self, summit: float, three_phase: bool) -> list[dict[str, Any]]:
        """Each phase names the settings of a group that it goes between."""
        corners = [(0, "initial_lr", "max_momentum"), (summit, "max_lr", "base_momentum")]
        corners += [(2 * summit, "initial_lr", "max_momentum")] * bool(three_phase)
        corners += [(self.total_steps - 1, "min_lr", "max_momentum")]
        return [
            dict(end_step=end, start_lr=lr, end_lr=to, start_momentum=old, end_momentum=new)
            for (_, lr, old), (end, to, new) in itertools.pairwise(corners)
        ]

    def _anneal_func(self, start: Any, end: Any, pct: float) -> Any:
        if self._anneal_func_type == "linear":
            return start + (end - start) * pct
        return end + (start - end) / 2 * (1 + math.cos(math.pi * pct))

    def get_lr(self) -> list[Any]:
        if self.last_epoch > self.total_steps:
            raise ValueError(f"OneCycleLR: stepped past its {self.total_steps} total_steps")
        begin = 0
        for phase in self._schedule_phases:
            if self.last_epoch <= phase["end_step"] or phase is self._schedule_phases[-1]:
                break
            begin = phase["end_step"]
        length = phase["end_step"] - begin
        progress = (self.last_epoch - begin) / length if length else 1

        def now(group: dict[str, Any], what: str) -> Any:
            ends = group[phase[f"start_{what}"]], group[phase[f"end_{what}"]]
            return self._anneal_func(*ends, progress)

        if self.cycle_momentum:
            for group in self.optimizer.param_groups:
                self._set_momentum(group, now(group, "momentum"))
        return [now(group, "lr") for group in self.optimizer.param_groups]
