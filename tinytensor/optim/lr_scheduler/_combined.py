"""Schedules made of other schedules."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from typing import Any

from tinytensor.optim.lr_scheduler._base import LRScheduler, set_rate
from tinytensor.optim.lr_scheduler._plateau import ReduceLROnPlateau
from tinytensor.optim.optimizer import Optimizer


class _CombinedLR(LRScheduler):
    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        name = type(self).__name__
        if not schedulers:
            raise ValueError(f"{name}: got no schedules")
        for part in schedulers:
            if not hasattr(part, "optimizer"):
                raise TypeError(f"{name}: expected schedules, got {type(part).__name__}")
            if isinstance(part, ReduceLROnPlateau):
                raise ValueError(f"{name}: has no metric for ReduceLROnPlateau; step that apart")
        self.optimizer = optimizer or schedulers[0].optimizer
        if any(part.optimizer is not self.optimizer for part in schedulers):
            raise ValueError(f"{name}: all the schedules must belong to one optimizer")
        self._schedulers = schedulers

    def state_dict(self) -> dict[str, Any]:
        parts = [part.state_dict() for part in self._schedulers]
        return super().state_dict() | {"_schedulers": parts}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for part, state in zip(self._schedulers, state_dict["_schedulers"], strict=True):
            part.load_state_dict(state)
        super().load_state_dict(state_dict | {"_schedulers": self._schedulers})


class ChainedScheduler(_CombinedLR):
    """Steps all of `schedulers` each time, so that their factors multiply."""

    def __init__(
        self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None
    ) -> None:
        super().__init__(schedulers, optimizer)
        self._last_lr = self._current_lrs()

    def _initial_step(self) -> None:
        for part in self._schedulers:
            part._initial_step()
        self._last_lr = self._current_lrs()

    def step(self) -> None:  # type: ignore[override]
        for part in self._schedulers:
            part.step()
        self._last_lr = self._current_lrs()


class SequentialLR(_CombinedLR):
    """Follows `schedulers` one after another. Each starts afresh at its step in `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        super().__init__(schedulers, optimizer)
        if len(milestones) != len(schedulers) - 1:
            raise ValueError(
                f"SequentialLR: {len(schedulers)} schedules need {len(schedulers) - 1} milestones, "
                f"got {len(milestones)}"
            )
        for part in schedulers:
            self.recursive_undo(part)
        self._milestones, self.last_epoch = milestones, last_epoch
        self._restore_initial_lrs()
        self._initial_step()

    def recursive_undo(self, sched: LRScheduler | None = None) -> None:
        """Take back the step 0 that each schedule took when it was made."""
        schedule = sched or self
        if hasattr(schedule, "last_epoch"):
            schedule.last_epoch -= 1
        if isinstance(schedule, SequentialLR):
            self.recursive_undo(schedule._schedulers[0])  # it has undone its others already
        else:
            for part in getattr(schedule, "_schedulers", ()):
                self.recursive_undo(part)

    def _restore_initial_lrs(self) -> None:
        for group in self.optimizer.param_groups:
            set_rate(group, group["initial_lr"])

    def _initial_step(self) -> None:
        self.last_epoch += 1
        self._schedulers[0]._initial_step()
        self._last_lr = self._current_lrs()

    def step(self) -> None:  # type: ignore[override]
        self.last_epoch += 1
        current = self._schedulers[bisect.bisect_right(self._milestones, self.last_epoch)]
        if self.last_epoch not in self._milestones:
            current.step()
        elif isinstance(current, _CombinedLR):
            self._restore_initial_lrs()
            current._initial_step()
        else:
            current._update_lr(0)
        self._last_lr = self._current_lrs()
