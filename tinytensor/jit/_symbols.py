"""Sizes that know where they came from.

During a trace `x.size(0)` gives a `Symbol`. Arithmetic on it is recorded and gives another, and an
operator that takes one takes the recorded value. Python can learn about it only by comparing it or
by asking for the plain number, and either records a guard, which every replay checks.

It is not a subclass of `int`, because `range(n)` and the like would then read it without asking.
"""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from tinytensor._cext.signature import as_number
from tinytensor._tensor import Tensor
from tinytensor.jit._graph import ARITHMETIC, RELATIONS, SIGNS, Value, substitute
from tinytensor.operators._tables import FUNCTIONS

if TYPE_CHECKING:
    from tinytensor.jit._tracer import Tracer

_OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}


class Symbol:
    """Acts as its `example` does. One that outlives its trace is merely that number."""

    __slots__ = ("example", "tracer", "value")
    _holds_no_tensors = True  # so the handlers get a call before `__torch_function__` does

    def __init__(self, tracer: Tracer, value: Value, example: Any) -> None:
        self.tracer, self.value, self.example = tracer, value, example

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # so that `isinstance(size, int)` holds
        return type(self.example)

    def fixed(self) -> Any:
        """The plain number, which every replay must then share."""
        self.tracer.guard("eq", self, self.example)
        return self.example

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        """Reached only outside the tracer, which would have taken the call first."""
        args, kwargs = substitute((args, kwargs), lambda x: x.fixed() if type(x) is cls else x)
        return func(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if hasattr(self.example, name) and not name.startswith("__"):
            return getattr(self.fixed(), name)
        if hasattr(Tensor, name) and not name.startswith("_"):
            # PyTorch's traced sizes are tensors, and code that knows it calls `size.to(...)`.
            return getattr(FUNCTIONS["tensor"](self), name)
        raise AttributeError(f"{type(self.example).__name__!r} object has no attribute {name!r}")

    def __bool__(self) -> bool:
        return self != 0

    def __index__(self) -> int:
        operator.index(self.example)
        return self.fixed()

    def __int__(self) -> int:
        return int(self.fixed())

    def __float__(self) -> float:
        return float(self.fixed())

    def __hash__(self) -> int:
        return hash(self.fixed())

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self.fixed(), dtype)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return type(self.example), (self.fixed(),)

    def __deepcopy__(self, memo: Any) -> Symbol:
        return self

    def __pos__(self) -> Symbol:
        return self

    def __divmod__(self: Any, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self: Any, other: Any) -> Any:
        return other // self, other % self

    def __repr__(self) -> str:
        return repr(self.example)

    def __format__(self, specification: str) -> str:
        return format(self.example, specification)


def plain(item: Any) -> Any:
    return item.example if type(item) is Symbol else item


def _operand(item: Any) -> Any:
    return item if type(item) is Symbol else as_number(item)


def _calculation(name: str, reflected: bool = False) -> Any:
    def calculate(self: Symbol, *others: Any) -> Any:
        operands = [self, *map(_operand, others)]
        if any(operand is None or type(operand) is complex for operand in operands):
            if all(type(other) is not complex for other in others):
                return NotImplemented
            operands[0] = self.fixed()
        return self.tracer.calculate(name, *(operands[::-1] if reflected else operands))

    return calculate


def _comparison(name: str) -> Any:
    def compare(self: Symbol, other: Any) -> Any:
        if (other := _operand(other)) is None:
            return NotImplemented
        holds = getattr(operator, name)(self.example, plain(other))
        self.tracer.guard(name if holds else _OPPOSITES[name], self, other)
        return holds

    return compare


for _name in ARITHMETIC:
    setattr(Symbol, f"__{_name}__", _calculation(_name))
for _name in SIGNS:
    setattr(Symbol, f"__r{_name}__", _calculation(_name, reflected=True))
for _name in RELATIONS:
    setattr(Symbol, f"__{_name}__", _comparison(_name))
