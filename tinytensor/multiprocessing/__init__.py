"""The standard `multiprocessing`, in which a tensor stays shared after `share_memory_()`."""

from __future__ import annotations

import multiprocessing as _standard
from multiprocessing import *  # noqa: F403
from typing import Any

from tinytensor.multiprocessing import reductions
from tinytensor.multiprocessing.spawn import (
    ProcessContext,
    ProcessExitedException,
    ProcessRaisedException,
    SpawnContext,
    spawn,
    start_processes,
)

__all__ = [
    "ProcessContext", "ProcessExitedException", "ProcessRaisedException", "SpawnContext",
    "get_all_sharing_strategies", "get_sharing_strategy", "reductions", "set_sharing_strategy",
    "spawn", "start_processes",
]  # fmt: skip
__all__ += _standard.__all__

_strategy = "file_descriptor"


def get_all_sharing_strategies() -> set[str]:
    """The names that `set_sharing_strategy` takes."""
    return {"file_descriptor", "file_system"}


def get_sharing_strategy() -> str:
    """The name that was last set."""
    return _strategy


def set_sharing_strategy(new_strategy: str) -> None:
    """Programs call this to save descriptors in loaders. Ours use none for batches anyway."""
    global _strategy
    if new_strategy not in get_all_sharing_strategies():
        raise AssertionError(f"set_sharing_strategy: there is no strategy {new_strategy!r}")
    _strategy = new_strategy


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_standard, name)  # its submodules, such as `pool`
