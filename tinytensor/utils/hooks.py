"""Handles for the hooks of modules and optimizers."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

from tinytensor.autograd._hooks import RemovableHandle

__all__ = ["RemovableHandle"]


class _FlaggedHandle(RemovableHandle):
    """Also takes the hook's id out of the dicts that hold its options."""

    flags: Sequence[dict[int, bool]] = ()

    def remove(self) -> None:
        super().remove()
        for table in self.flags:
            table.pop(self.id, None)


def _add_hook(
    hooks: OrderedDict[int, Any],
    hook: Any,
    prepend: bool = False,
    flags: Sequence[dict[int, bool]] = (),
) -> RemovableHandle:
    """Put `hook` last, or first, in `hooks`, and set its id in each of `flags`."""
    if not callable(hook):
        raise TypeError(f"hook: must be callable, got {type(hook).__name__}")
    handle = _FlaggedHandle(hooks)
    while handle.id in hooks:  # hooks that came from a pickle were numbered by another process
        handle = _FlaggedHandle(hooks)
    handle.flags, hooks[handle.id] = flags, hook
    hooks.move_to_end(handle.id, last=not prepend)
    for table in flags:
        table[handle.id] = True
    return handle
