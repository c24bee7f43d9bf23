"""Handles for the hooks of modules and optimizers."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

from tinytensor.autograd._hooks import RemovableHandle

__all__ = ["RemovableHandle"]


def _add_hook(
    hooks: OrderedDict[int, Any],
    hook: Any,
    prepend: bool = False,
    flags: Sequence[dict[int, bool]] = (),
) -> RemovableHandle:
    """Put `hook` last, or first, in `hooks`, and set its id in each of `flags`."""
    if not callable(hook):
        raise TypeError(f"hook: must be callable, got {type(hook).__name__}")
    handle = RemovableHandle(hooks, extra_dict=flags)
    hooks[handle.id] = hook
    hooks.move_to_end(handle.id, last=not prepend)
    for table in flags:
        table[handle.id] = True
    return handle
