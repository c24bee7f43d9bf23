"""The schedule that watches a metric."""

from __future__ import annotations

import math
import warnings
from typing import Any, SupportsFloat

from tinytensor.optim.lr_scheduler._base import LRScheduler, _format_param, check_optimizer
from tinytensor.optim.optimizer import Optimizer


class ReduceLROnPlateau(LRScheduler):
    """Scales the rate by `factor` once a metric has not improved for more than `patience` steps.

    `mode` says whether "min" or "max" is better. An improvement must pass `threshold`, which is
    "rel" to the best value or "abs". After a cut, `cooldown` steps do not count. The rate stays at
    `min_lr` or above, and a cut of `eps` or less is skipped.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: list[float] | float = 0,
        eps: float = 1e-8,
    ) -> None:
        if factor >= 1:
            raise ValueError(f"ReduceLROnPlateau: factor must be below 1, got {factor}")
        if mode not in ("min", "max") or threshold_mode not in ("rel", "abs"):
            raise ValueError(
                "ReduceLROnPlateau: mode must be 'min' or 'max' and threshold_mode 'rel' or 'abs', "
                f"got {mode!r} and {threshold_mode!r}"
            )
        check_optimizer(self, optimizer)
        self.optimizer, self.factor, self.eps = optimizer, factor, eps
        self.default_min_lr = None if isinstance(min_lr, (list, tuple)) else min_lr
        self.min_lrs = _format_param("min_lr", optimizer, min_lr)
        self.patience, self.cooldown = patience, cooldown
        self.mode, self.threshold, self.threshold_mode = mode, threshold, threshold_mode
        self.mode_worse = math.inf if mode == "min" else -math.inf
        self.last_epoch, self._last_lr = 0, self._current_lrs()
        self._reset()

    def _reset(self) -> None:
        self.best, self.cooldown_counter, self.num_bad_epochs = self.mode_worse, 0, 0

    @property
    def in_cooldown(self) -> bool:
        return self.cooldown_counter > 0

    def _is_better(self, a: float, best: float) -> bool:
        margin = -self.threshold if self.mode == "min" else self.threshold
        bar = best * (1 + margin) if self.threshold_mode == "rel" else best + margin
        return a < bar if self.mode == "min" else a > bar

    def step(self, metrics: SupportsFloat, epoch: Any = None) -> None:  # type: ignore[override]
        """Take note of the latest value of the metric."""
        value = float(metrics)
        if epoch is not None:
            warnings.warn("ReduceLROnPlateau: 'epoch' is deprecated", stacklevel=2)
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self.num_bad_epochs += 1
        if self._is_better(value, self.best):
            self.best, self.num_bad_epochs = value, 0
        if self.in_cooldown:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            self._reduce_lr(self.last_epoch)
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
        self._last_lr = self._current_lrs()

    def _reduce_lr(self, epoch: int) -> None:
        rates = self._current_lrs()
        if len(self.min_lrs) != len(rates):
            if self.default_min_lr is None:
                raise RuntimeError("ReduceLROnPlateau: a group was added; extend min_lrs to match")
            self.min_lrs = [self.default_min_lr] * len(rates)
        for place, floor in enumerate(self.min_lrs):
            lower = max(float(rates[place]) * self.factor, floor)
            if float(rates[place]) - lower > self.eps:
                rates[place] = lower
        self._set_lrs(rates)
