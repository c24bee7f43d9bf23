"""Plain (Izmailov and others, 2018) and fading averages of a model's weights."""

from __future__ import annotations

import copy
import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.autograd import no_grad
from tinytensor.nn.modules.batchnorm import _BatchNorm
from tinytensor.nn.modules.module import Module
from tinytensor.optim.lr_scheduler import LRScheduler, _format_param
from tinytensor.optim.optimizer import Optimizer

__all__ = [
    "SWALR",
    "AveragedModel",
    "get_ema_avg_fn",
    "get_ema_multi_avg_fn",
    "get_swa_avg_fn",
    "get_swa_multi_avg_fn",
    "update_bn",
]

_Average = Callable[[Tensor, Tensor, Any], Tensor]
_MultiAverage = Callable[[Sequence[Tensor], Sequence[Tensor], Any], None]


@no_grad()
def _fading_mean(decay: float, average: Tensor, latest: Tensor, count: Any) -> Tensor:
    return average * decay + latest * (1 - decay)


@no_grad()
def _plain_mean(average: Tensor, latest: Tensor, count: Any) -> Tensor:
    return average + (latest - average) / (count + 1)


@no_grad()
def _update_each(
    rule: _Average, averages: Sequence[Tensor], latest: Sequence[Tensor], count: Any
) -> None:
    for average, tensor in zip(averages, latest, strict=True):
        average.copy_(rule(average, tensor, count))


def get_swa_avg_fn() -> _Average:
    """A function of (average, latest, count) that gives all the tensors equal weight."""
    return _plain_mean


def get_ema_avg_fn(decay: float = 0.999) -> _Average:
    """A function of (average, latest, count) that leaves the share `decay` to the past."""
    if not 0 <= decay <= 1:
        raise ValueError(f"get_ema_avg_fn: decay must be in [0, 1], got {decay}")
    return functools.partial(_fading_mean, decay)


def get_swa_multi_avg_fn() -> _MultiAverage:
    """As `get_swa_avg_fn`, for lists of tensors and in place."""
    return functools.partial(_update_each, _plain_mean)


def get_ema_multi_avg_fn(decay: float = 0.999) -> _MultiAverage:
    """As `get_ema_avg_fn`, for lists of tensors and in place."""
    return functools.partial(_update_each, get_ema_avg_fn(decay))


class AveragedModel(Module):
    """A copy of `model`, in `module`, whose weights average those shown to `update_parameters`.

    `avg_fn` or `multi_avg_fn` says how; by default all count equally. Buffers are averaged too
    with `use_buffers`, and copied otherwise.
    """

    n_averaged: Tensor

    def __init__(
        self,
        model: Module,
        device: Any = None,
        avg_fn: _Average | None = None,
        multi_avg_fn: _MultiAverage | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn is not None and multi_avg_fn is not None:
            raise AssertionError("AveragedModel: give avg_fn or multi_avg_fn, not both")
        self.module = copy.deepcopy(model)
        if device is not None:
            self.module.to(device)
        self.register_buffer("n_averaged", tinytensor.tensor(0, device=device))
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    @no_grad()
    def update_parameters(self, model: Module) -> None:
        """Take the present weights of `model` into the average."""
        weights: list[Any] = list(zip(self.module.parameters(), model.parameters(), strict=False))
        buffers = list(zip(self.module.buffers(), model.buffers(), strict=False))
        averaged, copied = (weights + buffers, []) if self.use_buffers else (weights, buffers)
        if self.n_averaged == 0:
            averaged, copied = [], weights + buffers
        for ours, theirs in copied:
            ours.copy_(theirs)
        alike: dict[Any, list[tuple[Tensor, Tensor]]] = {}
        for ours, theirs in averaged:
            pair = ours.detach(), theirs.detach().to(ours.device)
            alike.setdefault((ours.device, ours.dtype), []).append(pair)
        update = self.multi_avg_fn or functools.partial(_update_each, self.avg_fn or _plain_mean)
        for (device, _), pairs in alike.items():
            averages, latest = map(list, zip(*pairs, strict=True))
            update(averages, latest, self.n_averaged.to(device))
        self.n_averaged += 1


@no_grad()
def update_bn(loader: Iterable[Any], model: Module, device: Any = None) -> None:
    """Measure the statistics of each batch normalisation anew, in one pass over `loader`.

    A batch is the model's input, or a list or tuple that starts with it.
    """
    momenta = {norm: norm.momentum for norm in model.modules() if isinstance(norm, _BatchNorm)}
    if not momenta:
        return
    training = model.training
    try:
        for norm in momenta:
            norm.reset_running_stats()
            norm.momentum = None  # every batch counts equally
        model.train()
        for batch in loader:
            inputs = batch[0] if isinstance(batch, (list, tuple)) else batch
            model(inputs if device is None else inputs.to(device))
    finally:
        for norm, momentum in momenta.items():
            norm.momentum = momentum
        model.train(training)


class SWALR(LRScheduler):
    """Takes the rate to `swa_lr` in `anneal_epochs` steps, along a "cos" or "linear" curve."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: float | list[float],
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError("SWALR: anneal_strategy must be 'cos' or 'linear'")
        if not isinstance(anneal_epochs, int) or anneal_epochs < 0:
            raise ValueError(f"SWALR: anneal_epochs must be an int, 0 or more: {anneal_epochs!r}")
        goals = _format_param("swa_lr", optimizer, swa_lr)
        for group, goal in zip(optimizer.param_groups, goals, strict=True):
            group["swa_lr"] = goal
        self._anneal_strategy, self.anneal_epochs = anneal_strategy, anneal_epochs
        super().__init__(optimizer, last_epoch)

    def anneal_func(self, t: float) -> float:
        """The share of the way that lies behind, after the share `t` of the steps."""
        return t if self._anneal_strategy == "linear" else (1 - math.cos(math.pi * t)) / 2

    def _ahead(self, step: int) -> float:
        if max(step, 0) >= self.anneal_epochs:
            return 0
        return 1 - self.anneal_func(max(step, 0) / self.anneal_epochs)

    def get_lr(self) -> list[Any]:
        now, before = self._ahead(self._step_count - 1), self._ahead(self._step_count - 2)
        left = now / before if now else 0
        groups = self.optimizer.param_groups
        return [group["lr"] * left + group["swa_lr"] * (1 - left) for group in groups]
