"""Runs a graph again: the same operators, so with gradients, on any device and at other sizes."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.jit._graph import (
    ARITHMETIC,
    ASSIGN_DATA,
    READINGS,
    Graph,
    Node,
    Value,
    among,
    assign_data,
    substitute,
)
from tinytensor.jit._listing import as_code, condition
from tinytensor.nn import Module
from tinytensor.utils._pytree import TreeSpec, tree_leaves

_BUILT_IN: dict[str, Callable[..., Any]] = {
    **READINGS,
    **ARITHMETIC,
    ASSIGN_DATA: assign_data,
}
Values = dict[Any, Any]


def leaves_as(structure: TreeSpec, given: Any, name: str) -> list[Any]:
    """The leaves of an argument that is nested as the example was. Lists pass for tuples."""
    if structure.is_leaf():
        return [given]
    keys = structure.context if isinstance(structure.context, list) else None
    if isinstance(given, Mapping) and keys is not None and set(keys) == set(given):
        parts = [given[key] for key in keys]
    elif isinstance(given, (tuple, list)) and keys is None:
        parts = list(given)
    elif type(given) is structure.type and not isinstance(given, Mapping):
        return tree_leaves(given)
    else:
        parts = None
    if parts is None or len(parts) != structure.num_children:
        raise RuntimeError(f"{name} is not nested as the traced example was")
    pairs = zip(structure.children_specs, parts, strict=True)
    return [leaf for child, part in pairs for leaf in leaves_as(child, part, name)]


def _filler(tree: Any) -> Callable[[Values], Any]:
    """A function that gives these arguments with each value filled in."""
    if type(tree) is Value:
        return operator.itemgetter(tree)
    if not among(tree, Value):
        return lambda known: tree
    if type(tree) not in (tuple, list):
        return lambda known: substitute(tree, lambda x: known[x] if type(x) is Value else x)
    kind, gaps = type(tree), [(n, _filler(x)) for n, x in enumerate(tree) if among(x, Value)]

    def fill(known: Values) -> Any:
        items = list(tree)
        for place, filler in gaps:
            items[place] = filler(known)
        return kind(items)

    return fill


def member_at(module: Any, path: list[str]) -> Tensor:
    for name in path[:-1]:
        module = module._modules[name]
    found = module._parameters.get(path[-1])
    return module._buffers[path[-1]] if found is None else found


class Program:
    """A graph, with each call prepared and the moment known at which each value can be freed."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.signature = inspect.Signature([inspect.Parameter(x, kind) for x in graph.parameters])
        self._state = [(value, path.split(".")) for value, path in graph.state.items()]
        self._steps: list[tuple[Node, Callable[[Values], Any], set[Any]]] = []
        needed: set[Any] = set(graph.outputs())
        for node in reversed(graph.steps):
            last_used = {*node.operands(), *node.results} - needed
            needed |= last_used
            self._steps.append((node, self._prepare(node), last_used))
        self._steps.reverse()

    def __deepcopy__(self, memo: Any) -> Program:
        return self

    def __reduce__(self) -> Any:
        return self.graph.__reduce__()

    def _prepare(self, node: Node) -> Callable[[Values], Any]:
        target, args, kwargs = node.target, node.args, node.kwargs
        if node.is_guard:
            target = self._guard(node)
        elif isinstance(target, str):
            target = _BUILT_IN[target]
        elif isinstance(target, type):
            target = target.apply  # type: ignore[attr-defined]
        if node.no_grad:
            target = tinytensor.no_grad()(target)
        for place, dtype in node.autocast.items():
            target = tinytensor.autocast(place, dtype, enabled=dtype is not None)(target)
        positional, named = _filler(args), _filler(kwargs)
        return lambda known: target(*positional(known), **named(known))

    def _guard(self, node: Node) -> Callable[[Any, Any], None]:
        holds = getattr(operator, node.target)

        def check(first: Any, second: Any) -> None:
            if not holds(first, second):
                raise RuntimeError(
                    f"{self.graph.name}: the trace holds only if {condition(self.graph, node)}, "
                    f"on which the Python at {node.source} relied, and the left side is {first}; "
                    "trace again with inputs like these"
                )

        return check

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Values:
        graph = self.graph
        known: Values = {}
        if kwargs or len(args) != len(graph.parameters):
            try:
                args = self.signature.bind(*args, **kwargs).args
            except TypeError as error:
                raise RuntimeError(f"{graph.name}{self.signature}: {error}") from None
        for (parameter, (values, structure)), given in zip(graph.parameters.items(), args):  # noqa: B905
            name = f"{graph.name}: {parameter!r}"
            leaves = leaves_as(structure, given, name)
            if len(leaves) != len(values) or not all(isinstance(x, Tensor) for x in leaves):
                raise RuntimeError(f"{name} must hold tensors where the traced example did")
            known.update(zip(values, leaves, strict=True))
        return known

    def run(self, module: Module | None, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        known = self._bind(args, kwargs) | self.graph.constants
        for value, path in self._state:
            known[value] = member_at(module, path)
        for node, call, last_used in self._steps:
            result = call(known)
            if node.several:
                known.update(zip(node.results, self._counted(node, result), strict=True))
            elif node.results:
                known[node.results[0]] = result
            for value in last_used:
                del known[value]
        leaves = [known[x] if type(x) is Value else x for x in self.graph.returned]
        return self.graph.structure.unflatten(leaves)

    def _counted(self, node: Node, result: Iterable[Any]) -> list[Any]:
        results = among(tuple(result), object)
        if len(results) != len(node.results):
            raise RuntimeError(
                f"{self.graph.name}: {node.name} at {node.source} gave {len(node.results)} results "
                f"in the trace, and gives {len(results)}; trace again with inputs like these"
            )
        return results


class ScriptFunction:
    """A traced function, or a traced method bound to its module."""

    __module__ = "tinytensor.jit"

    def __init__(self, program: Program, module: Module | None = None) -> None:
        self._program, self._module = program, module
        self.name = self.__name__ = program.graph.name
        self.__signature__ = program.signature

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._program.run(self._module, args, kwargs)

    @property
    def graph(self) -> Graph:
        """The recorded calls. It prints with the examples' dtypes and shapes."""
        return self._program.graph

    inlined_graph = graph

    @property
    def code(self) -> str:
        """The recorded calls as Python."""
        return as_code(self.graph, is_method=self._module is not None)

    def save(self, f: Any, _extra_files: dict[str, Any] | None = None) -> None:
        """See `jit.save`."""
        tinytensor.jit.save(self, f, _extra_files)
