"""Lets ranks run different numbers of steps: one that is done answers the others' collectives."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import tinytensor
from tinytensor.distributed._collectives import all_reduce
from tinytensor.distributed._groups import ProcessGroup
from tinytensor.distributed._work import Work, finished

__all__ = ["Join", "JoinHook", "Joinable"]

_ENDED_EARLY = "Join: a rank has run out of inputs, and throw_on_early_termination is set"


class JoinHook:
    """What a rank does for one `Joinable` after its own loop has ended."""

    def main_hook(self) -> None:
        """Make the collective calls of one step of the ranks that are still running."""

    def post_hook(self, is_last_joiner: bool) -> None:
        """Runs once, when all ranks are done."""


class _JoinConfig(NamedTuple):
    enable: bool = False
    throw_on_early_termination: bool = False
    is_first_joinable: bool = False


class Joinable(ABC):
    """Something with collectives in each step. It calls `Join.notify_join_context` before them."""

    def __init__(self) -> None:
        self._join_config = _JoinConfig()

    @abstractmethod
    def join_hook(self, **kwargs: Any) -> JoinHook:
        """Its hook. `kwargs` are those that `Join` was given."""

    @property
    @abstractmethod
    def join_device(self) -> tinytensor.device:
        """The device of its collectives."""

    @property
    @abstractmethod
    def join_process_group(self) -> ProcessGroup:
        """The group of its collectives."""


def _count_running(joinable: Joinable, is_running: bool) -> tinytensor.Tensor:
    count = tinytensor.tensor([float(is_running)], dtype=tinytensor.float32, device="cpu")
    all_reduce(count, group=joinable.join_process_group)
    return count


class Join:
    """A block around a training loop. `joinables` are in the order in which a step uses them.

    With `throw_on_early_termination`, all ranks raise as soon as one has run out of inputs.
    """

    def __init__(
        self,
        joinables: Sequence[Joinable],
        enable: bool = True,
        throw_on_early_termination: bool = False,
        **kwargs: Any,
    ) -> None:
        if len({joinable.join_process_group for joinable in joinables}) != 1:
            raise ValueError("Join: needs one or more joinables, all on one process group")
        self._joinables, self._enable, self._throws = joinables, enable, throw_on_early_termination
        self._hooks = [joinable.join_hook(**kwargs) for joinable in joinables]

    def __enter__(self) -> None:
        for place, joinable in enumerate(self._joinables):
            joinable._join_config = _JoinConfig(self._enable, self._throws, place == 0)

    def __exit__(self, kind: Any, *details: Any) -> None:
        for joinable in self._joinables:
            joinable._join_config = _JoinConfig()
        if kind is not None or not self._enable:
            return
        is_last = True
        while _count_running(self._joinables[0], False):
            if self._throws:
                raise RuntimeError(_ENDED_EARLY)
            is_last = False
            for hook in self._hooks:
                hook.main_hook()
        for hook in self._hooks:
            hook.post_hook(is_last)

    @staticmethod
    def notify_join_context(joinable: Joinable) -> Work | None:
        """Say that this rank starts another step. The `Work` gives how many ranks do."""
        config = joinable._join_config
        if not (config.enable and config.is_first_joinable):
            return None
        count = _count_running(joinable, True)
        if config.throw_on_early_termination and count < joinable.join_process_group.size():
            raise RuntimeError(_ENDED_EARLY)
        return finished("notify_join_context", [count])
