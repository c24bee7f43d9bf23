"""Schedules that follow one curve.

All but `LambdaLR` scale the current rate, not the initial one, so that several can act at once.
`_get_closed_form_lr` gives the rate of one that acts alone, for jumps to another step.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tinytensor.optim.lr_scheduler._base import LRScheduler, attributes_of, restore_attributes
from tinytensor.optim.optimizer import Optimizer


class _FunctionLR(LRScheduler):
    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        name, groups = type(self).__name__, len(optimizer.param_groups)
        given: Any = lr_lambda if isinstance(lr_lambda, (list, tuple)) else [lr_lambda] * groups
        if len(given) != groups:
            raise ValueError(f"{name}: got {len(given)} functions for {groups} groups")
        if not all(map(callable, given)):
            raise TypeError(f"{name}: lr_lambda must be a function of the step, got {lr_lambda!r}")
        self.lr_lambdas = list(given)
        super().__init__(optimizer, last_epoch)

    def _times_factors(self, rates: list[Any]) -> list[Any]:
        pairs = zip(rates, self.lr_lambdas, strict=False)  # a group added later has no schedule
        return [rate * factor(self.last_epoch) for rate, factor in pairs]

    def state_dict(self) -> dict[str, Any]:
        """A plain function is not saved, but the attributes of a callable object are."""
        return super().state_dict() | {"lr_lambdas": list(map(attributes_of, self.lr_lambdas))}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for factor, attributes in zip(self.lr_lambdas, state_dict["lr_lambdas"], strict=True):
            restore_attributes(factor, attributes)
        super().load_state_dict(state_dict | {"lr_lambdas": self.lr_lambdas})


class LambdaLR(_FunctionLR):
    """The initial rate times `lr_lambda(step)`. Takes one function, or one for each group."""

    def get_lr(self) -> list[Any]:
        return self._times_factors(self.base_lrs)


class MultiplicativeLR(_FunctionLR):
    """The last rate times `lr_lambda(step)`. Takes one function, or one for each group."""

    def get_lr(self) -> list[Any]:
        rates = self._current_lrs()
        return rates if self._is_initial else self._times_factors(rates)


class _ScalingLR(LRScheduler):
    """A subclass says what share of the initial rate is left now, and how that just changed."""

    def _share(self) -> float:
        raise NotImplementedError

    def _change(self) -> float:
        raise NotImplementedError

    def get_lr(self) -> list[Any]:
        change = self._change()
        return [rate * change for rate in self._current_lrs()]

    def _get_closed_form_lr(self) -> list[Any]:
        return [base * self._share() for base in self.base_lrs]


class StepLR(_ScalingLR):
    """Multiplies the rate by `gamma` every `step_size` steps."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        if step_size <= 0:
            raise ValueError(f"StepLR: step_size must be positive, got {step_size}")
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _share(self) -> float:
        return self.gamma ** (self.last_epoch // self.step_size)

    def _change(self) -> float:
        return self.gamma if self.last_epoch > 0 and self.last_epoch % self.step_size == 0 else 1


class MultiStepLR(_ScalingLR):
    """Multiplies the rate by `gamma` at each of the steps in `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def _share(self) -> float:
        return self.gamma ** sum(n for at, n in self.milestones.items() if at <= self.last_epoch)

    def _change(self) -> float:
        count = self.milestones.get(self.last_epoch)
        return self.gamma**count if count else 1


class ExponentialLR(_ScalingLR):
    """Multiplies the rate by `gamma` at every step."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _share(self) -> float:
        return self.gamma**self.last_epoch

    def _change(self) -> float:
        return 1 if self._is_initial else self.gamma


class ConstantLR(_ScalingLR):
    """Scales the rate by `factor` for the first `total_iters` steps."""

    def __init__(
        self,
        optimizer: Optimizer,
        factor: float = 1 / 3,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not 0 <= factor <= 1:
            raise ValueError(f"ConstantLR: factor must be in [0, 1], got {factor}")
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _share(self) -> float:
        return self.factor if self.last_epoch < self.total_iters else 1

    def _change(self) -> float:
        if self.last_epoch == 0:
            return self.factor
        return 1 / self.factor if self.last_epoch == self.total_iters else 1


class LinearLR(_ScalingLR):
    """Scales the rate by a factor that goes from `start_factor` to `end_factor` in a line."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise ValueError(
                "LinearLR: start_factor must be in (0, 1] and end_factor in [0, 1], got "
                f"{start_factor} and {end_factor}"
            )
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _share(self) -> float:
        rise = self.end_factor - self.start_factor
        return self.start_factor + rise * min(self.last_epoch, self.total_iters) / self.total_iters

    def _change(self) -> float:
        if self.last_epoch == 0:
            return self.start_factor
        if self._is_initial or self.last_epoch > self.total_iters:
            return 1
        rise = self.end_factor - self.start_factor
        return 1 + rise / (self.total_iters * self.start_factor + (self.last_epoch - 1) * rise)


class PolynomialLR(_ScalingLR):
    """Scales the rate by the share of `total_iters` that is still to come, to the `power`."""

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def _to_come(self, epoch: int) -> float:
        return 1 - min(epoch, self.total_iters) / self.total_iters

    def _share(self) -> float:
        return self._to_come(self.last_epoch) ** self.power

    def _change(self) -> float:
        if self._is_initial or self.last_epoch > self.total_iters:
            return 1
        return (self._to_come(self.last_epoch) / self._to_come(self.last_epoch - 1)) ** self.power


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
            pairs = zip(rates, self.base_lrs, strict=False)
            return [rate + (base - floor) * now for rate, base in pairs]
        return [floor + (rate - floor) * now / before for rate in rates]

    def _get_closed_form_lr(self) -> list[Any]:
        height = self._height(self.last_epoch)
        return [self.eta_min + (base - self.eta_min) * height for base in self.base_lrs]
