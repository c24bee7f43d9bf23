"""The table of rules.

A rule takes the builder, and then those of the operator's parameters that it needs, by name, with
wires for tensors. Its result is cast to the example's dtype. A traced number may reach a parameter
that is annotated with `Length`, `Operand` or `Any`; for any other it is fixed at the example's.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from tinytensor._cext import dtypes
from tinytensor._cext.dispatch import Operator
from tinytensor._cext.dtypes import DType
from tinytensor.jit._graph import substitute
from tinytensor.jit._symbols import Symbol
from tinytensor.onnx._builder import Builder

Operand = Any  # a wire, a number or a formula
_F = TypeVar("_F", bound=Callable[..., Any])
_NARROW = (dtypes.bool_, dtypes.uint8, dtypes.int8, dtypes.int16)


@dataclasses.dataclass(eq=False)
class Rule:
    write: Callable[..., Any]
    when: Callable[[dict[str, Any]], bool] | None

    @functools.cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        return dict(list(inspect.signature(self.write).parameters.items())[1:])

    def prepare(self, named: dict[str, Any]) -> bool:
        """Whether the rule takes these arguments. It runs in the trace, and may change them."""
        if self.when is not None and not self.when(named):
            return False
        for name in self.parameters.keys() & named.keys():
            annotation = self.parameters[name].annotation
            is_free = not isinstance(annotation, str)  # as in a lambda
            if not is_free and not any(word in annotation for word in ("Length", "Operand", "Any")):
                named[name] = substitute(
                    named[name], lambda x: x.fixed() if type(x) is Symbol else x
                )
        return True

    def apply(self, b: Builder, named: dict[str, Any]) -> Any:
        return self.write(b, **{name: named[name] for name in self.parameters if name in named})


RULES: dict[str, Rule] = {}


def rule(names: str, when: Callable[[dict[str, Any]], bool] | None = None) -> Callable[[_F], _F]:
    def register(write: _F) -> _F:
        RULES.update(dict.fromkeys(names.split(), Rule(write, when)))
        return write

    return register


@functools.cache
def rule_for(operator: Operator) -> Rule | None:
    """Several operators may share a name. The rule is for those that have its parameters."""
    found, declared = RULES.get(operator.name), inspect.signature(operator).parameters
    if found is None or "inplace" in declared:
        return None
    needed = {name for name, each in found.parameters.items() if each.default is each.empty}
    return found if needed <= declared.keys() else None


def computing(dtype: DType) -> DType:
    """Runtimes have few kernels for the narrow integers."""
    return dtypes.int32 if dtype in _NARROW else dtype
