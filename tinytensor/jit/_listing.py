"""A graph as text: a line for each call, or Python."""

from __future__ import annotations

import functools
import importlib
import re
from collections.abc import Callable
from typing import Any

from tinytensor._cext.dispatch import Operator
from tinytensor.jit._graph import READINGS, RELATIONS, SIGNS, Graph, Node, Value
from tinytensor.operators._tables import FUNCTIONS, METHODS, NN_FUNCTIONS, PROPERTIES, load_all


@functools.cache
def public_operators() -> dict[str, Operator]:
    """Every operator under each of its public spellings, the usual one first."""
    load_all()
    places: dict[str, Any] = {"torch": FUNCTIONS, "F": NN_FUNCTIONS}
    places["Tensor"] = {**METHODS, **PROPERTIES}
    for package in ("linalg", "fft", "special", "signal.windows", "sparse"):
        places[f"torch.{package}"] = vars(importlib.import_module(f"tinytensor.{package}"))
    found = {
        f"{place}.{name}": member
        for place, members in places.items()
        for name, member in members.items()
        if isinstance(member, Operator)
    }
    return dict(sorted(found.items(), key=lambda pair: not pair[0].endswith(f".{pair[1].name}")))


@functools.cache
def spellings() -> dict[Operator, str]:
    return {operator: path for path, operator in reversed(public_operators().items())}


class _Text(str):
    def __repr__(self) -> str:
        return str(self)


def _show(item: Any, name: Callable[[Value], str]) -> str:
    if isinstance(item, Value):
        return name(item)
    if isinstance(item, slice):
        bounds = (item.start, item.stop, item.step)[: 2 + (item.step is not None)]
        return ":".join("" if bound is None else _show(bound, name) for bound in bounds)
    if isinstance(item, (tuple, list)):
        parts = [_Text(_show(part, name)) for part in item]
        return repr(parts if isinstance(item, list) else tuple(parts))
    return "..." if item is ... else item.__name__ if isinstance(item, type) else repr(item)


def _arguments(node: Node, name: Callable[[Value], str]) -> list[str]:
    keywords = [f"{key}={_show(item, name)}" for key, item in node.kwargs.items()]
    return [*(_show(item, name) for item in node.args), *keywords]


def _typed(value: Value | None) -> str:
    if value is None:
        return "_"
    kind = "number" if value.dtype is None else f"{value.dtype._name}{list(value.shape)}"
    return f"{value!r} : {kind}"


def as_graph(graph: Graph) -> str:
    given = ",\n      ".join(map(_typed, (*graph.inputs(), *graph.state, *graph.constants)))
    lines = [f"graph({given}):"]
    for node in graph.steps:
        results = f"{', '.join(map(_typed, node.results))} = " if node.results else ""
        call = f"{node.kind()}({', '.join(_arguments(node, repr))})"
        lines.append(f"  {results}{call}" + (f"  # {node.scope}" if node.scope else ""))
    return "\n".join([*lines, f"  return ({', '.join(map(repr, graph.returned))})", ""])


def _expression(node: Node, name: Callable[[Value], str]) -> str:
    target, parts = node.target, _arguments(node, name)
    if target in SIGNS:
        return f"({parts[0]} {SIGNS[target]} {parts[1]})"
    if target in RELATIONS:
        return f"{parts[0]} {RELATIONS[target]} {parts[1]}"
    if node.name in ("__getitem__", "__setitem__"):
        index = parts[1][1:-1] if type(node.args[1]) is tuple and node.args[1] else parts[1]
        return " = ".join([f"{parts[0]}[{index}]", *parts[2:]])
    if PROPERTIES.get(node.name) is target or node.name == "data":
        return f"{parts[0]}.{node.name}"
    spelling = f"{node.name}.apply" if isinstance(target, type) else spellings().get(target)
    if target in READINGS or (spelling or "").startswith("Tensor."):
        return f"{parts[0]}.{node.name}({', '.join(parts[1:])})"
    return f"{spelling or node.name}({', '.join(parts)})"


def _namer(graph: Graph) -> Callable[[Value], str]:
    """Numbers are written out where they are used, and tensors go by their names."""
    texts = {x: re.sub(r"\.(\d+)\b", r"[\1]", f"self.{path}") for x, path in graph.state.items()}

    def name(value: Value) -> str:
        return texts.get(value, value.name)

    for node in graph.steps:
        if node.is_number and (value := node.results[0]) is not None:
            text = _expression(node, name)
            texts[value] = text if len(text) < 80 else value.name
    return name


def condition(graph: Graph, guard: Node) -> str:
    return _expression(guard, _namer(graph))


def as_code(graph: Graph, *, is_method: bool) -> str:
    name = _namer(graph)
    lines = [f"def {graph.name}({', '.join(['self'] * is_method + list(graph.parameters))}):"]
    for parameter, (leaves, structure) in graph.parameters.items():
        if not structure.is_leaf() and leaves:
            lines.append(f"{', '.join(_show(x, name) for x in leaves)}, = leaves({parameter})")
    for node in graph.steps:
        results = ", ".join("_" if value is None else value.name for value in node.results)
        if node.is_number and name(node.results[0]) != results:  # type: ignore[arg-type]
            continue
        results += "," * (node.several and len(node.results) == 1)
        opening = "assert " if node.is_guard else f"{results} = " if results else ""
        modes = ["no_grad"] * node.no_grad + ["autocast"] * any(node.autocast.values())
        remark = f"  # under {' and '.join(modes)}" if modes else ""
        lines.append(opening + _expression(node, name) + remark)
    returned = [_Text(_show(leaf, name)) for leaf in graph.returned]
    return "\n    ".join([*lines, f"return {_nested(graph.structure, iter(returned))!r}"]) + "\n"


def _nested(structure: Any, leaves: Any) -> Any:
    """A program's own containers are shown as tuples, as they may not take text for tensors."""
    if structure.is_leaf():
        return next(leaves)
    children = [_nested(child, leaves) for child in structure.children_specs]
    if structure.type is dict:
        return dict(zip(structure.context, children, strict=True))
    return children if structure.type is list else tuple(children)
