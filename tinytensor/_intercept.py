"""The interception point: a per-thread stack of handlers that see every operator call."""

from __future__ import annotations

from typing import Any

from tinytensor._cext.blocks import Block
from tinytensor._cext.dispatch import Operator
from tinytensor._cext.state import thread_state


class Handler(Block):
    """Inside `with handler:`, every operator that this thread calls goes to `handle`.

    That includes views, indexing, in-place forms, factories and whatever backward runs. While
    `handle` runs, only the handlers below this one are active, so it may call operators freely.
    """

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
