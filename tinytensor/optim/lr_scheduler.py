"""Schedules that change an optimizer's learning rates. Call `step` after the optimizer's."""

from __future__ import annotations

import math
import types
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.optim.optimizer import Optimizer

__all__ = ["CosineAnnealingLR", "LRScheduler", "LambdaLR", "StepLR"]


def _kept(rate: Any) -> Any:
    """A rate that later updates will not change, as they do a tensor."""
    return rate.clone() if isinstance(rate, Tensor) else rate


class LRScheduler:
    """A subclass writes `get_lr`, the rate of each group at step number `last_epoch`.

    Making a schedule takes step 0, or goes on after `last_epoch` if that is given.
    """

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        name = type(self).__name__
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"{name}: needs an Optimizer, got {type(optimizer).__name__}")
        for group in optimizer.param_groups:
            if last_epoch != -1 and "initial_lr" not in group:
                raise KeyError(f"{name}: to resume, load the optimizer's state with 'initial_lr'")
            group.setdefault("initial_lr", _kept(group["lr"]))
        self.optimizer = optimizer
        self.base_lrs = [_kept(group["initial_lr"]) for group in optimizer.param_groups]
        self.last_epoch, self._step_count = last_epoch, 0
        self._is_initial = True
        self.step()
        self._is_initial = False

    def get_lr(self) -> list[Any]:
        """The new rate of each group. This is for `step` to call; others use `get_last_lr`."""
        raise NotImplementedError(f"{type(self).__name__}: has no 'get_lr' method")

    def get_last_lr(self) -> list[Any]:
        """The rates that the latest `step` set."""
        return self._last_lr

    def _current_lrs(self) -> list[Any]:
        return [_kept(group["lr"]) for group in self.optimizer.param_groups]

    def step(self, epoch: int | None = None) -> None:
        """Move on by one step. Jumping to an `epoch` is deprecated."""
        name = type(self).__name__
        if self._step_count == 1 and not self.optimizer._opt_called:
            message = f"{name}: stepped before the optimizer, so the first rate is never used"
            warnings.warn(message, stacklevel=2)
        rule = self.get_lr
        if epoch is not None:
            warnings.warn(f"{name}: 'epoch' is deprecated; call step() each time", stacklevel=2)
            rule = getattr(self, "_get_closed_form_lr", rule)
        self._step_count += 1
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._get_lr_called_within_step = True  # subclasses written for PyTorch read this
        rates = rule()
        self._get_lr_called_within_step = False
        for group, rate in zip(self.optimizer.param_groups, rates, strict=False):
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(float(rate))
            else:
                group["lr"] = rate
        self._last_lr: list[Any] = self._current_lrs()

    def state_dict(self) -> dict[str, Any]:
        """Everything but the optimizer, whose own state holds the current rates."""
        state = dict(vars(self))
        del state["optimizer"]
        return state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resume from `state_dict`. Make the schedule before loading the optimizer's state."""
        vars(self).update(state_dict)


_LRScheduler = LRScheduler  # its name before PyTorch 2


class LambdaLR(LRScheduler):
    """The initial rate times `lr_lambda(step)`. Takes one function, or one for each group."""

    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        groups = len(optimizer.param_groups)
        self.lr_lambdas = [lr_lambda] * groups if callable(lr_lambda) else list(lr_lambda)
        if len(self.lr_lambdas) != groups:
            raise ValueError(f"LambdaLR: got {len(self.lr_lambdas)} functions for {groups} groups")
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        pairs = zip(self.base_lrs, self.lr_lambdas, strict=True)
        return [base * factor(self.last_epoch) for base, factor in pairs]

    def state_dict(self) -> dict[str, Any]:
        """A plain function is not saved, but the attributes of a callable object are."""
        attributes = [
            None if isinstance(factor, types.FunctionType) else dict(vars(factor))
            for factor in self.lr_lambdas
        ]
        return super().state_dict() | {"lr_lambdas": attributes}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for factor, attributes in zip(self.lr_lambdas, state_dict["lr_lambdas"], strict=True):
            vars(factor).update(attributes or {})
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})


# The schedules below scale the current rate, not the initial one, so that several can act at once.


class StepLR(LRScheduler):
    """Multiplies the rate by `gamma` every `step_size` steps."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        if step_size <= 0:
            raise ValueError(f"StepLR: step_size must be positive, got {step_size}")
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        due = self.last_epoch > 0 and self.last_epoch % self.step_size == 0
        return [rate * self.gamma if due else rate for rate in self._current_lrs()]

    def _get_closed_form_lr(self) -> list[Any]:
        factor = self.gamma ** (self.last_epoch // self.step_size)
        return [base * factor for base in self.base_lrs]


class CosineAnnealingLR(LRScheduler):
    """Falls to `eta_min` along half a cosine in `T_max` steps, and then rises again."""

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def _height(self, epoch: int) -> float:
        return (1 + math.cos(math.pi * epoch / self.T_max)) / 2

    def get_lr(self) -> list[Any]:
        rates, floor = self._current_lrs(), self.eta_min
        if self._is_initial:
            return rates
        now, before = self._height(self.last_epoch), self._height(self.last_epoch - 1)
        if (self.last_epoch - 1) % (2 * self.T_max) == self.T_max:  # no scaling can leave the floor
            pairs = zip(rates, self.base_lrs, strict=True)
            return [rate + (base - floor) * now for rate, base in pairs]
        return [floor + (rate - floor) * now / before for rate in rates]

    def _get_closed_form_lr(self) -> list[Any]:
        height = self._height(self.last_epoch)
        return [self.eta_min + (base - self.eta_min) * height for base in self.base_lrs]
