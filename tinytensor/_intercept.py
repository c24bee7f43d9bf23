"""The interception point: a per-thread stack of handlers that see every operator call."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

from tinytensor._cext.blocks import Block
from tinytensor._cext.dispatch import Operator
from tinytensor._cext.state import thread_state


class Handler(Block):
    """Inside `with handler:`, every operator that this thread calls goes to `handle`.

    That includes views, indexing, in-place forms, factories and whatever backward runs. While
    `handle` runs, only the handlers below this one are active, so it may call operators freely.
    """

    # An object that is no tensor but has `__torch_function__` normally gets the call first, so
    # that the handlers see the tensors inside it.
    sees_wrappers = False

    def handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Return the result of the call. This version passes it on whole."""
        return operator(*args, **kwargs)

    def decompose(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run the body of a composite or fused operator, and `handle` the calls in it."""
        Handler.__enter__(self)  # not a subclass's own, which may start its work anew
        try:
            return operator.decompose(*args, **kwargs)
        finally:
            Handler.__exit__(self)

    def _save(self) -> Any:
        return thread_state().handlers

    def _apply(self) -> Handler:
        state = thread_state()
        state.handlers = (self, state.handlers)
        return self

    def _restore(self, below: Any) -> None:
        state = thread_state()
        if state.handlers is below:
            return
        if state.handlers is None or state.handlers[0] is not self:
            raise RuntimeError("handlers must be left in the reverse order of entering them")
        state.handlers = state.handlers[1]


def _each(stack: Any) -> Iterator[Handler]:
    while stack is not None:
        handler, stack = stack
        yield handler


class Resident(Handler):
    """Lies under the handlers of `with` blocks, so that it can come and go while those stay."""

    def switch(self, on: bool) -> None:
        state = thread_state()
        handlers = [handler for handler in _each(state.handlers) if handler is not self]
        handlers += [self] * on
        handlers.sort(key=lambda h: isinstance(h, Resident) + isinstance(h, Observer))
        stack: Any = None
        for handler in reversed(handlers):
            stack = (handler, stack)
        state.handlers = stack


class Observer(Resident):
    """Changes nothing, and lies under all the rest, so that it sees what really runs.

    It also sees the operators inside an operator, and each step of backward.
    """

    def start(self) -> None:
        self.switch(True)

    def stop(self) -> None:
        self.switch(False)

    def watch(
        self, operator: Operator, args: Any, kwargs: dict[str, Any], run: Callable[[], Any]
    ) -> Any:
        """Return `run()`, which makes the call."""
        raise NotImplementedError

    def watch_node(self, node: Any, run: Callable[[], Any]) -> None:
        """Call `run()`, which takes backward through one node."""
        raise NotImplementedError

    def handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        state = thread_state()

        def run() -> Any:
            if state.handlers is not None:  # of two observers, only the lower looks inside
                return operator(*args, **kwargs)
            state.handlers = (self, None)
            try:
                return operator.run_unhandled(*args, **kwargs)
            finally:
                state.handlers = None

        return self.watch(operator, args, kwargs, run)


def observed(step: Callable[[Any], None]) -> Callable[[Any], None]:
    """`step(node)`, in sight of this thread's observers."""
    for handler in _each(thread_state().handlers):
        if isinstance(handler, Observer):
            step = functools.partial(_show_node, handler, step)
    return step


def _show_node(observer: Observer, step: Callable[[Any], None], node: Any) -> None:
    observer.watch_node(node, functools.partial(step, node))
