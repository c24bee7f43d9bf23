"""The hooks that users hang on tensors and nodes, and the order in which they run."""

from __future__ import annotations

import traceback
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._cext.tensor import describe
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format, strided

Hook = Callable[..., Any]


class RemovableHandle:
    """What registering a hook returns: `remove()` takes the hook off again.

    `extra_dict` is one or more further dicts that hold options under the hook's id.
    """

    __module__ = "tinytensor.utils.hooks"  # where pickles look for it
    next_id = 0

    def __init__(self, hooks_dict: dict[int, Any], *, extra_dict: Any = None) -> None:
        # Hooks that came from a pickle were numbered by another process.
        key = max(RemovableHandle.next_id, max(hooks_dict, default=-1) + 1)
        extras = [extra_dict] if isinstance(extra_dict, dict) else extra_dict or ()
        self.__setstate__((hooks_dict, key, tuple(extras)))

    def __getstate__(self) -> tuple[Any, ...]:
        return self._hooks, self.id, self._extras

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._hooks, self.id = state[:2]
        self._extras = state[2] if len(state) > 2 else ()
        RemovableHandle.next_id = max(RemovableHandle.next_id, self.id + 1)

    @classmethod
    def add(cls, hooks: dict[int, Any], hook: Any) -> RemovableHandle:
        handle = cls(hooks)
        hooks[handle.id] = hook
        return handle

    def remove(self) -> None:
        for table in (self._hooks, *self._extras):
            table.pop(self.id, None)

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def _call(hook: Hook, argument: Any) -> Any:
    """Run a hook on one gradient or several. Backward kernels rely on their keeping their form."""
    grads = [g for g in (argument if type(argument) is tuple else [argument]) if g is not None]
    before = [describe(grad) for grad in grads]
    result = hook(argument)
    for form, grad in zip(before, grads, strict=True):
        if describe(grad) != form:
            raise RuntimeError(f"hook: changed a gradient in place into {describe(grad)}")
    return result


def _replacement(old: Tensor | None, new: object) -> Any:
    """What a hook returned in place of a gradient, which must have the same form."""
    if new is not None and not isinstance(new, Tensor):
        raise TypeError(f"hook: must return a tensor or None, got {type(new).__name__}")
    if old is not None and new is not None and describe(old) != describe(new):
        raise RuntimeError(f"hook: was given {describe(old)} and returned {describe(new)}")
    return new


def _replacements(old: Sequence[Tensor | None], new: Sequence[object] | None) -> list[Any]:
    if new is None:
        return list(old)
    if len(new) != len(old):
        raise RuntimeError(f"hook: was given {len(old)} gradients and returned {len(new)}")
    return [_replacement(*pair) for pair in zip(old, new, strict=True)]


class Hooks:
    """Everything that hangs on one node, in the order in which it runs."""

    def __init__(self, trace: list[traceback.FrameSummary] | None = None) -> None:
        self.trace = trace  # where the node was made, if anomaly detection was on
        self.on_tensors: dict[int, tuple[int, Hook]] = {}  # with the output that each watches
        self.retained: dict[int, weakref.ref[Tensor]] = {}  # by output
        self.before: dict[int, Hook] = {}
        self.accumulated: dict[int, Hook] = {}
        self.after: dict[int, Hook] = {}

    def run_on_tensors(self, grads: list[Any]) -> None:
        for index, hook in list(self.on_tensors.values()):
            if grads[index] is not None and (new := _call(hook, grads[index])) is not None:
                grads[index] = _replacement(grads[index], new)
        for index, reference in list(self.retained.items()):
            tensor, grad = reference(), grads[index]
            if tensor is None or grad is None:
                continue
            if tensor.grad is None:
                order = contiguous_format if grad.layout is strided else None
                tensor.grad = grad.clone(memory_format=order)
            else:
                tensor.grad = tensor.grad + grad

    def run_before(self, grads: list[Any]) -> list[Any]:
        for hook in list(self.before.values()):
            # A second list would share the gradients, and a leaf would then have to copy its own.
            if (new := _call(hook, tuple(grads))) is not None:
                grads = _replacements(grads, new)
        return grads

    def run_accumulated(self, leaf: Tensor) -> None:
        for hook in list(self.accumulated.values()):
            if hook(leaf) is not None:
                raise RuntimeError("hook: one that runs after accumulation must return None")

    def run_after(self, results: list[Any], grads: list[Any]) -> list[Any]:
        for hook in list(self.after.values()):
            results = _replacements(results, hook(tuple(results), tuple(grads)))
        return results
