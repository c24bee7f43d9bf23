"""Subclasses of Tensor, and `__torch_function__`, through which a class takes over operators."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tinytensor._cext.dispatch import Operator, install_overrides
from tinytensor._cext.state import thread_state
from tinytensor._hollow import Hollow
from tinytensor._tensor import Tensor, attach
from tinytensor.operators.declare import view


def disabled(
    func: Callable[..., Any],
    types: Sequence[type],
    args: Sequence[Any] = (),
    kwargs: dict[str, Any] | None = None,
) -> Any:
    """Call `func` with every override off.

    A class that takes this as its `__torch_function__` is never asked: its operators run at full
    speed and return plain tensors.
    """
    state = thread_state()
    before, state.overrides_enabled = state.overrides_enabled, False
    try:
        return func(*args, **(kwargs or {}))
    finally:
        state.overrides_enabled = before


def overriders(arguments: Iterable[Any]) -> list[Any]:
    """One argument of each class to ask: from left to right, but a subclass before its parents."""
    asked: list[Any] = []
    for argument in arguments:
        for value in argument if isinstance(argument, (tuple, list)) else (argument,):
            kind = type(value)
            if kind is Tensor or getattr(kind, "__torch_function__", disabled) is disabled:
                continue
            if all(kind is not type(other) for other in asked):
                parents = (at for at, other in enumerate(asked) if isinstance(value, type(other)))
                asked.insert(next(parents, len(asked)), value)
    return asked


def ask_classes(
    func: Callable[..., Any], asked: list[Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """The result of the first `__torch_function__` that takes the call."""
    types = tuple(map(type, asked))
    for value in asked:
        result = value.__torch_function__(func, types, args, kwargs)
        if result is not NotImplemented:
            return result
    names = ", ".join(kind.__name__ for kind in types)
    raise TypeError(f"{func.__name__}: every __torch_function__ declined it; asked were {names}")


def _run_overrides(operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return ask_classes(operator, overriders((*args, *kwargs.values())), args, kwargs)


@view()
def _alias(input: Tensor, cls: type[Tensor]) -> Tensor:
    """The same elements as an object of class `cls`."""
    return input._alias_as(cls)


_alias.gradient(lambda grad: grad)


def as_subclass(self: Tensor, cls: type[Tensor]) -> Tensor:
    """A view of the whole tensor that has the class `cls`. Gradients flow through it."""
    if not (isinstance(cls, type) and issubclass(cls, Tensor)):
        raise TypeError(f"as_subclass: expected Tensor or a subclass of it, got {cls!r}")
    return disabled(_alias, (), (self, cls))


def _make_subclass(cls: type[Tensor], data: Tensor, require_grad: bool = False) -> Tensor:
    """A leaf of class `cls` over the memory of `data`."""
    if not isinstance(data, Tensor):
        raise TypeError(f"_make_subclass: 'data' must be a tensor, got {type(data).__name__}")
    return data._alias_as(cls).requires_grad_(require_grad)


def _with_class(result: Any, cls: type[Tensor]) -> Any:
    if isinstance(result, Tensor):
        return result if isinstance(result, cls) else as_subclass(result, cls)
    if isinstance(result, tuple) and any(isinstance(item, Tensor) for item in result):
        return tuple.__new__(type(result), [_with_class(item, cls) for item in result])
    return [_with_class(item, cls) for item in result] if type(result) is list else result


def _keep_class(
    cls: type[Tensor],
    func: Callable[..., Any],
    types: Sequence[type],
    args: Sequence[Any] = (),
    kwargs: dict[str, Any] | None = None,
) -> Any:
    """Run the operator, and give its results this class. Unrelated classes do not mix."""
    if not all(issubclass(cls, kind) for kind in types):
        return NotImplemented
    return _with_class(disabled(func, types, args, kwargs), cls)


attach(
    as_subclass=as_subclass,
    _make_subclass=staticmethod(_make_subclass),
    __torch_function__=classmethod(_keep_class),
)
Hollow.__torch_function__ = disabled  # type: ignore[attr-defined]
install_overrides(_run_overrides, disabled)
