"""A call of a primitive as a transform sees it, and ways to get at the tensors in one."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from tinytensor._cext.dispatch import InPlace, Operator
from tinytensor._cext.tensor import TensorBase
from tinytensor._lazy import first_use
from tinytensor._tensor import Tensor


def map_tensors(function: Callable[[Any], Any], value: Any) -> Any:
    """`value` with `function` applied to each tensor in it, inside tuples and lists too."""
    if isinstance(value, Tensor):
        return function(value)
    if isinstance(value, (tuple, list)) and tensors_in(value):
        items = [map_tensors(function, item) for item in value]
        return items if isinstance(value, list) else tuple.__new__(type(value), items)
    return value


def tensors_in(values: Any) -> list[Any]:
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, (tuple, list)):
            found += tensors_in(value)
    return found


def is_inexact(value: Any) -> bool:
    """Whether `value` is a tensor that can have a derivative."""
    return isinstance(value, Tensor) and (value.dtype.is_floating_point or value.dtype.is_complex)


def share_memory(first: Tensor, second: Tensor) -> bool:
    return TensorBase.untyped_storage(first) is TensorBase.untyped_storage(second)


@functools.cache
def _parameters(operator: Operator) -> tuple[int, bool]:
    """How many of an operator's parameters go by position, and whether it has a starred one."""
    code = operator.__wrapped__.__code__
    return code.co_argcount, bool(code.co_flags & inspect.CO_VARARGS)


class Call:
    """One call of a primitive, or of its in-place form, with every argument by name."""

    def __init__(self, operator: Operator, arguments: dict[str, Any]) -> None:
        self.operator, self.arguments = operator, arguments
        self.writes = isinstance(operator, InPlace)
        self.primitive: Any = operator.inner if isinstance(operator, InPlace) else operator
        self.name: str = self.primitive.name
        self.values = tuple(arguments.values())
        self.tensors = tensors_in(self.values)

    def with_values(self, values: tuple[Any, ...]) -> Call:
        return Call(self.operator, dict(zip(self.arguments, values, strict=True)))

    def spelled(self, arguments: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """`args` and `kwargs` that the operator binds to these arguments."""
        count, starred = _parameters(self.operator)
        values = tuple(arguments.values())
        if count == len(values):
            return values, {}
        keywords = list(arguments.items())[count:]
        rest = keywords.pop()[1] if starred else ()
        return (*values[:count], *rest), dict(keywords)

    def run(self, convert: Callable[[Any], Any] | None = None, /, **changes: Any) -> Any:
        """Make the call with some arguments changed, and `convert` applied to the other tensors."""
        arguments = self.arguments | changes
        if convert is not None:
            for name, value in self.arguments.items():
                if name not in changes:
                    arguments[name] = map_tensors(convert, value)
        args, kwargs = self.spelled(arguments)
        return self.operator(*args, **kwargs)


def eigenvalues(matrices: Tensor) -> Tensor:
    """`_eigvals`, by way of the operator that has a derivative; see `with_full_results`."""
    return first_use("tinytensor.linalg").eig(matrices)[0]


def with_full_results(call: Call) -> Call:
    """A composite leaves out results that only a derivative needs, unless its input requires grad.

    It cannot see the levels below, nor a tangent, so under a derivative they are always computed.
    """
    if call.name == "_max_pool" and not call.arguments["with_indices"]:
        return Call(call.operator, call.arguments | {"with_indices": True})
    return call
