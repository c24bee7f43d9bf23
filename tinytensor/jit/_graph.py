"""What a trace records: a list of calls, whose arguments name the results of earlier ones."""

from __future__ import annotations

import dataclasses
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from tinytensor._cext.dispatch import Operator
from tinytensor._tensor import Tensor
from tinytensor.utils._pytree import TreeSpec

# A step's target is an operator, an `autograd.Function`, or a name from these tables.
READINGS: dict[str, Callable[..., Any]] = {
    "size": lambda tensor, dim: tensor.size(dim),
    "stride": lambda tensor, dim: tensor.stride(dim),
    "storage_offset": lambda tensor: tensor.storage_offset(),
    "numel": lambda tensor: tensor.numel(),
    "dim": lambda tensor: tensor.dim(),
}
SIGNS = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
    **{"pow": "**", "lshift": "<<", "rshift": ">>", "and": "&", "or": "|", "xor": "^"},
}
ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, f"__{name}__") for name in (*SIGNS, "neg", "abs")},
    **{"floor": math.floor, "ceil": math.ceil, "trunc": math.trunc, "round": round},
}
RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "ge": ">=", "gt": ">", "le": "<="}
ASSIGN_DATA = "assign_data_"


class Value:
    """An input, a parameter, a constant or a result. A size or other number has no dtype."""

    __slots__ = ("dtype", "name", "shape")

    def __init__(self, name: str, dtype: Any = None, shape: tuple[int, ...] = ()) -> None:
        self.name, self.dtype, self.shape = name, dtype, shape  # those of the example

    def __repr__(self) -> str:
        return f"%{self.name}"


@dataclasses.dataclass(eq=False)
class Node:
    """One call. If its target is a relation, it is a *guard*: Python relied on that being true.

    Saved traces hold these fields by name.
    """

    target: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = dataclasses.field(default_factory=dict)
    results: tuple[Value | None, ...] = ()
    several: bool = False  # whether the call returns a sequence
    no_grad: bool = False
    autocast: dict[str, Any] = dataclasses.field(default_factory=dict)  # None: off for that device
    source: str = ""  # the file and line that made the call
    scope: str = ""  # the path of the submodule that did

    @property
    def name(self) -> str:
        if isinstance(self.target, str):
            return self.target
        return self.target.name if isinstance(self.target, Operator) else self.target.__name__

    @property
    def is_guard(self) -> bool:
        return self.target in RELATIONS

    @property
    def is_number(self) -> bool:
        return self.target in READINGS or self.target in ARITHMETIC

    def kind(self) -> str:
        """The operation's name, with the prefix that PyTorch's graphs have."""
        return f"{'aten' if isinstance(self.target, Operator) else 'prim'}::{self.name}"

    def operands(self) -> list[Value]:
        return among((self.args, self.kwargs), Value)


@dataclasses.dataclass(eq=False, repr=False)
class Graph:
    """One traced function. It never changes, so copies of a traced module share it."""

    name: str
    parameters: dict[str, tuple[list[Any], TreeSpec]]  # each argument's leaves and containers
    state: dict[Value, str]  # the module's parameters and buffers, by their paths
    constants: dict[Value, Tensor]
    steps: list[Node]
    returned: list[Any]
    structure: TreeSpec  # the containers around what is returned

    def nodes(self) -> Iterator[Node]:
        """The calls, in order."""
        return iter(self.steps)

    def inputs(self) -> Iterator[Value]:
        """The tensors among the arguments."""
        leaves = (leaf for leaves, _ in self.parameters.values() for leaf in leaves)
        return (leaf for leaf in leaves if isinstance(leaf, Value))

    def outputs(self) -> Iterator[Value]:
        """The tensors among the results."""
        return (leaf for leaf in self.returned if isinstance(leaf, Value))

    def __repr__(self) -> str:
        from tinytensor.jit._listing import as_graph

        return as_graph(self)

    def __deepcopy__(self, memo: Any) -> Graph:
        return self

    def __reduce__(self) -> NoReturn:
        raise RuntimeError("pickle: a trace cannot be pickled; use jit.save")


def substitute(tree: Any, change: Callable[[Any], Any]) -> Any:
    """An operator's arguments, with `change` applied to everything that is not a container."""
    kind = type(tree)
    if kind is slice:
        return slice(change(tree.start), change(tree.stop), change(tree.step))
    if kind is dict:
        return {key: substitute(item, change) for key, item in tree.items()}
    if issubclass(kind, tuple):
        return tuple.__new__(kind, [substitute(item, change) for item in tree])
    if issubclass(kind, list):
        return [substitute(item, change) for item in tree]
    return change(tree)


def among(tree: Any, kind: Any) -> list[Any]:
    """Those of an operator's arguments, however nested, that are instances of `kind`."""
    leaves: list[Any] = []
    substitute(tree, leaves.append)
    return [leaf for leaf in leaves if isinstance(leaf, kind)]


def assign_data(tensor: Tensor, value: Tensor) -> Tensor:
    tensor.data = value  # type: ignore[misc]
    return tensor


def without_unused_numbers(steps: list[Node], returned: list[Any]) -> list[Node]:
    """Reading `x.shape` records every size, and most are never used."""
    needed, kept = {leaf for leaf in returned if isinstance(leaf, Value)}, []
    for node in reversed(steps):
        if not node.is_number or node.results[0] in needed:
            needed.update(node.operands())
            kept.append(node)
    return kept[::-1]
