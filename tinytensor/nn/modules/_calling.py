"""The part of Module that runs `forward` between hooks.

With no hook to run, `_cext/modules.pyx` goes straight to `forward` and none of this is used.
"""

from __future__ import annotations

import functools
import warnings
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.nn.modules import _global_hooks as everywhere
from tinytensor.nn.modules._backward_hooks import WatchedCall
from tinytensor.nn.modules._global_hooks import Hook
from tinytensor.nn.modules._members import Members
from tinytensor.utils.hooks import RemovableHandle, _add_hook


def _forward_unimplemented(self: Any, *input: Any, **kwargs: Any) -> Any:
    """The computation. Every module that is called defines its own."""
    raise NotImplementedError(f"{self._get_name()}: has no 'forward' method")


def _first_tensor(result: Any) -> Tensor:
    while not isinstance(result, Tensor):
        values = result.values() if isinstance(result, Mapping) else result[:1]
        result = next(value for value in values if value is not None)
    return result


class Calling(Members):
    _forward_pre_hooks: OrderedDict[int, Hook]
    _forward_hooks: OrderedDict[int, Hook]
    _backward_pre_hooks: OrderedDict[int, Hook]
    _backward_hooks: OrderedDict[int, Hook]
    _is_full_backward_hook: bool | None
    _compiled_call_impl = None

    forward: Callable[..., Any] = _forward_unimplemented  # declared so, it may take anything

    def _wrapped_call_impl(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call_impl(*args, **kwargs)

    __call__ = _wrapped_call_impl

    def _call_impl(self, /, *args: Any, **kwargs: Any) -> Any:
        """Run `forward` between its hooks."""
        pre_hooks = [*everywhere._global_backward_pre_hooks.values()]
        pre_hooks += self._backward_pre_hooks.values()
        full_hooks, node_hooks = self._get_backward_hooks()
        call = WatchedCall(self, pre_hooks, full_hooks) if pre_hooks or full_hooks else None
        result = waiting = None
        try:
            for key, hook in (
                *everywhere._global_forward_pre_hooks.items(),
                *self._forward_pre_hooks.items(),
            ):
                args, kwargs = self._run_pre_hook(key, hook, args, kwargs)
            args = call.enter(args) if call else args
            result = self.forward(*args, **kwargs)
            waiting = self._all_forward_hooks()
            while waiting:
                result = self._run_hook(*waiting.pop(0), args, kwargs, result)
        except Exception:
            always = (
                self._forward_hooks_always_called | everywhere._global_forward_hooks_always_called
            )
            for key, hook in self._all_forward_hooks() if waiting is None else waiting:
                if always.get(key):
                    try:
                        self._run_hook(key, hook, args, kwargs, result)
                    except Exception as error:
                        message = f"{self._get_name()}: a hook then failed too: {error!r}"
                        warnings.warn(message, stacklevel=2)
            raise
        result = call.leave(result) if call else result
        if node_hooks and (node := _first_tensor(result).grad_fn) is not None:
            for hook in node_hooks:
                node.register_hook(functools.partial(hook, self))
        return result

    def _all_forward_hooks(self) -> list[tuple[int, Hook]]:
        return [*everywhere._global_forward_hooks.items(), *self._forward_hooks.items()]

    def _get_backward_hooks(self) -> tuple[list[Hook], list[Hook]]:
        """Those that watch the whole call, and the deprecated ones that watch its last node."""
        full: list[Hook] = []
        on_node: list[Hook] = []
        for key, hook in everywhere._global_backward_hooks.items():
            (on_node if key in everywhere._global_node_hook_ids else full).append(hook)
        (full if self._is_full_backward_hook else on_node).extend(self._backward_hooks.values())
        return full, on_node

    def _run_pre_hook(self, key: int, hook: Hook, args: Any, kwargs: Any) -> Any:
        if not self._forward_pre_hooks_with_kwargs.get(key):
            changed = hook(self, args)
            if changed is not None:
                args = changed if isinstance(changed, tuple) else (changed,)
            return args, kwargs
        changed = hook(self, args, kwargs)
        if changed is not None and not (isinstance(changed, tuple) and len(changed) == 2):
            raise RuntimeError(
                f"{self._get_name()}: a pre-hook that takes kwargs must return None or "
                f"(args, kwargs), got {changed!r}"
            )
        return changed or (args, kwargs)

    def _run_hook(self, key: int, hook: Hook, args: Any, kwargs: Any, result: Any) -> Any:
        with_kwargs = self._forward_hooks_with_kwargs, everywhere._global_forward_hooks_with_kwargs
        inputs = (args, kwargs) if with_kwargs[0].get(key) or key in with_kwargs[1] else (args,)
        changed = hook(self, *inputs, result)
        return result if changed is None else changed

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args[, kwargs])` before `forward`. It may return other arguments."""
        flags = [self._forward_pre_hooks_with_kwargs] if with_kwargs else []
        return _add_hook(self._forward_pre_hooks, hook, prepend, flags)

    def register_forward_hook(
        self,
        hook: Hook,
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> RemovableHandle:
        """Call `hook(module, args[, kwargs], result)` after `forward`. It may return a new result.

        With `always_call` it runs even if `forward` or another hook raises.
        """
        flags = [self._forward_hooks_with_kwargs] if with_kwargs else []
        flags += [self._forward_hooks_always_called] if always_call else []
        return _add_hook(self._forward_hooks, hook, prepend, flags)

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_output)` before a call's backward. It may return a new tuple."""
        return _add_hook(self._backward_pre_hooks, hook, prepend)

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(module, grad_input, grad_output)` after a call's backward.

        The tuples follow the positional arguments and the results. It may return a new first one.
        """
        return self._add_backward_hook(hook, prepend, is_full=True)

    def register_backward_hook(self, hook: Hook) -> RemovableHandle:
        """Deprecated: like the full hook, but it sees only the last operator of `forward`."""
        return self._add_backward_hook(hook, False, is_full=False)

    def _add_backward_hook(self, hook: Hook, prepend: bool, is_full: bool) -> RemovableHandle:
        if self._is_full_backward_hook is (not is_full):
            raise RuntimeError(
                f"{self._get_name()}: cannot have both full and deprecated backward hooks"
            )
        self._is_full_backward_hook = is_full
        return _add_hook(self._backward_hooks, hook, prepend)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Does nothing: the module goes on running eagerly, with the same results."""
