"""The base of every schedule, and what the schedules share."""

from __future__ import annotations

import contextlib
import types
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.optim.optimizer import Optimizer


def _kept(rate: Any) -> Any:
    """A rate that later updates will not change, as they do a tensor."""
    return rate.clone() if isinstance(rate, Tensor) else rate


def set_rate(group: dict[str, Any], rate: Any) -> None:
    """A tensor keeps its identity, since others may hold it."""
    if isinstance(group["lr"], Tensor):
        group["lr"].fill_(rate.squeeze() if isinstance(rate, Tensor) else rate)
    else:
        group["lr"] = rate


def check_optimizer(schedule: object, optimizer: object) -> None:
    if not isinstance(optimizer, Optimizer):
        name = type(schedule).__name__
        raise TypeError(f"{name}: needs an Optimizer, got {type(optimizer).__name__}")


def _format_param(name: str, optimizer: Optimizer, param: Any) -> list[Any]:
    """A setting for each group, from one for all or a list of them."""
    groups = len(optimizer.param_groups)
    values = param if isinstance(param, (list, tuple)) else [param] * groups
    if len(values) != groups:
        raise ValueError(f"{name}: got {len(values)} values for {groups} groups of parameters")
    return [_kept(value) for value in values]


def attributes_of(function: Any) -> dict[str, Any] | None:
    """What a state dict holds of a callable."""
    if isinstance(function, types.FunctionType) or not hasattr(function, "__dict__"):
        return None
    return dict(vars(function))


def restore_attributes(function: Any, attributes: dict[str, Any] | None) -> None:
    if attributes:
        vars(function).update(attributes)


@contextlib.contextmanager
def _enable_get_lr_call(o: LRScheduler) -> Iterator[None]:
    o._get_lr_called_within_step = True
    try:
        yield
    finally:
        o._get_lr_called_within_step = False


def _warn_get_lr_called_within_step(lr_scheduler: LRScheduler) -> None:
    if not lr_scheduler._get_lr_called_within_step:
        warnings.warn("get_lr: computes a next rate; get_last_lr has the current", stacklevel=3)


class LRScheduler:
    """A subclass writes `get_lr`, the rate of each group at step number `last_epoch`.

    Making a schedule takes step 0, or goes on after `last_epoch` if that is given.
    """

    # Subclasses written for PyTorch read these.
    _get_lr_called_within_step = False
    _is_initial = False

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        check_optimizer(self, optimizer)
        for group in optimizer.param_groups:
            if last_epoch != -1 and "initial_lr" not in group:
                name = type(self).__name__
                raise KeyError(f"{name}: to resume, load the optimizer's state with 'initial_lr'")
            group.setdefault("initial_lr", _kept(group["lr"]))
        self.optimizer = optimizer
        self.base_lrs = [_kept(group["initial_lr"]) for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count, self._is_initial = 0, True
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

    def _set_lrs(self, rates: Iterable[Any]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates, strict=False):
            set_rate(group, rate)
        self._last_lr: list[Any] = self._current_lrs()

    def step(self, epoch: int | None = None) -> None:
        """Move on by one step. Jumping to an `epoch` is deprecated."""
        name = type(self).__name__
        if self._step_count == 1 and not self.optimizer._opt_called:
            message = f"{name}: stepped before the optimizer, so the first rate is never used"
            warnings.warn(message, stacklevel=2)
        if epoch is not None:
            warnings.warn(f"{name}: 'epoch' is deprecated; call step() each time", stacklevel=2)
        self._step_count += 1
        self._update_lr(epoch)

    def _update_lr(self, epoch: int | None = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        rule = self.get_lr if epoch is None else getattr(self, "_get_closed_form_lr", self.get_lr)
        with _enable_get_lr_call(self):
            self._set_lrs(rule())

    def state_dict(self) -> dict[str, Any]:
        """Everything but the optimizer, whose own state holds the current rates."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resume from `state_dict`. Make the schedule before loading the optimizer's state."""
        vars(self).update(state_dict)


_LRScheduler = LRScheduler  # its name before PyTorch 2
