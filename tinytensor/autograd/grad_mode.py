"""Switches that say whether operators are recorded. Each thread has its own."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any, TypeVar, overload

from tinytensor._cext.blocks import Block
from tinytensor._cext.state import thread_state

__all__ = ["enable_grad", "inference_mode", "no_grad", "set_grad_enabled"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Switches = tuple[bool, bool]  # grad mode and inference mode


def is_grad_enabled() -> bool:
    """Whether this thread records operators for `backward`."""
    return thread_state().grad_enabled


def is_inference_mode_enabled() -> bool:
    """Whether this thread is inside `inference_mode`."""
    return thread_state().inference


def _checked(caller: str, mode: object) -> bool:
    if not isinstance(mode, bool):
        raise TypeError(f"{caller}: 'mode' must be True or False, got {type(mode).__name__}")
    return mode


class _Mode(Block):
    """A setting of the switches, which holds inside a `with` block or a decorated function."""

    def __init__(self) -> None:
        pass

    def _switches(self) -> _Switches:
        raise NotImplementedError

    def _save(self) -> _Switches:
        state = thread_state()
        return state.grad_enabled, state.inference

    def _apply(self) -> None:
        self._restore(self._switches())

    def _restore(self, switches: _Switches) -> None:
        state = thread_state()
        state.grad_enabled, state.inference = switches

    def __call__(self, function: _Function) -> _Function:
        if not callable(function):
            raise TypeError(f"{type(self).__name__}: cannot decorate {function!r}")

        def plain(*args: Any, **kwargs: Any) -> Any:
            return self._run(function, *args, **kwargs)

        def generator(*args: Any, **kwargs: Any) -> Any:
            return (yield from self._drive(function(*args, **kwargs)))

        wrapper: Any = generator if inspect.isgeneratorfunction(function) else plain
        return functools.update_wrapper(wrapper, function)  # type: ignore[return-value]

    def _run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with self:
            return function(*args, **kwargs)

    def _drive(self, inner: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Pass on all that `inner` yields. The mode holds while it runs, not while it waits."""
        resume: Callable[[Any], Any] = inner.send
        message = None
        while True:
            try:
                item = self._run(resume, message)
            except StopIteration as stop:
                return stop.value
            try:
                resume, message = inner.send, (yield item)
            except GeneratorExit:
                self._run(inner.close)
                raise
            except BaseException as error:
                resume, message = inner.throw, error


class _BareMode(_Mode):
    """A mode that also decorates without brackets, as in `@no_grad`."""

    @overload
    def __new__(cls, mode: bool = True) -> Any: ...
    @overload
    def __new__(cls, mode: _Function) -> _Function: ...  # type: ignore[misc]
    def __new__(cls, mode: Any = True) -> Any:
        return cls()(mode) if callable(mode) else super().__new__(cls)


class no_grad(_BareMode):
    """Record nothing: results do not require grad, and leaves may be written to in place."""

    def _switches(self) -> _Switches:
        return False, thread_state().inference


class enable_grad(_BareMode):
    """Record again, inside `no_grad`."""

    def _switches(self) -> _Switches:
        return True, thread_state().inference


class inference_mode(_BareMode):
    """Like `no_grad`, and the tensors made here can never be saved for backward afterwards."""

    def __init__(self, mode: bool = True) -> None:
        self.mode = _checked("inference_mode", mode)

    def _switches(self) -> _Switches:
        return not self.mode, self.mode


class set_grad_enabled(_Mode):
    """Turn recording on or off: for good as a plain call, or else for a block or a function."""

    def __init__(self, mode: bool) -> None:
        self.mode = _checked("set_grad_enabled", mode)
        self._before_call: _Switches | None = super()._save()
        self._apply()

    def _switches(self) -> _Switches:
        return self.mode, thread_state().inference

    def _undo_call(self) -> None:
        if self._before_call is not None:
            self._restore(self._before_call)
            self._before_call = None

    def _save(self) -> _Switches:
        self._undo_call()
        return super()._save()

    def __call__(self, function: _Function) -> _Function:
        self._undo_call()
        return super().__call__(function)
