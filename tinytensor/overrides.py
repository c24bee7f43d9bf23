"""The public side of `__torch_function__`: for functions that want to honour it, and for modes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tinytensor._cext.dispatch import Operator
from tinytensor._cext.state import thread_state
from tinytensor._intercept import Handler
from tinytensor._overrides import ask_classes, overriders


def is_tensor_like(inp: Any) -> bool:
    """Whether the class of `inp` has a `__torch_function__`, as that of a tensor does."""
    return hasattr(type(inp), "__torch_function__")


def has_torch_function(relevant_args: Iterable[Any]) -> bool:
    """Whether one of these arguments wants to take a call over."""
    return thread_state().overrides_enabled and bool(overriders(relevant_args))


def has_torch_function_variadic(*args: Any) -> bool:
    """`has_torch_function` of loose arguments."""
    return has_torch_function(args)


has_torch_function_unary = has_torch_function_variadic


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    """Offer the call `public_api(*args, **kwargs)` to the classes of `relevant_args`."""
    return ask_classes(public_api, overriders(relevant_args), args, kwargs)


class TorchFunctionMode(Handler):
    """Inside `with mode:`, every operator that the thread calls goes to `__torch_function__`."""

    sees_wrappers = True

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __torch_function__")

    def handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        types = tuple(map(type, overriders((*args, *kwargs.values()))))
        return self.__torch_function__(operator, types, args, kwargs)
