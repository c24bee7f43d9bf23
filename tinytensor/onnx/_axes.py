"""Reads `dynamic_axes` and `dynamic_shapes`: which sizes of which inputs are left open."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from tinytensor.jit._graph import Graph, Value
from tinytensor.jit._recording import declared_parameters
from tinytensor.utils._pytree import TreeSpec

Axes = dict[int, Any]  # a name or a Dim for each open axis


def _wrapped(axes: Axes, name: str, rank: int) -> Axes:
    for axis in axes:
        if not isinstance(axis, int) or not -rank <= axis < rank:
            raise ValueError(f"export: {name!r} has {rank} dimensions, so no axis {axis!r}")
    return {axis % rank: label for axis, label in axes.items()}


def by_name(dynamic_axes: Mapping[str, Any], ranks: dict[str, int]) -> dict[str, Axes]:
    """The axes of `dynamic_axes`, for inputs and outputs that have these names and ranks."""
    found = {}
    for name, axes in dynamic_axes.items():
        if name not in ranks:
            message = f"export: dynamic_axes has {name!r}, and the names are {list(ranks)}"
            warnings.warn(message, stacklevel=4)
            continue
        if not isinstance(axes, Iterable):
            raise TypeError(f"export: dynamic_axes needs a list or dict for {name!r}, got {axes!r}")
        if not isinstance(axes, Mapping):
            axes = {axis: f"{name}_dynamic_axes_{n}" for n, axis in enumerate(axes, 1)}
        found[name] = _wrapped(dict(axes), name, ranks[name])
    return found


def _leaves(structure: TreeSpec, given: Any, name: str) -> Iterator[Any]:
    """What `given`, which is nested as an argument is, says of each of the argument's leaves."""
    if structure.is_leaf() or given is None:
        yield from [given] * structure.num_leaves
        return
    if isinstance(given, Mapping) and isinstance(keys := structure.context, list):
        given = [given.get(key) for key in keys] if set(given) <= set(keys) else None
    if not isinstance(given, (tuple, list)) or len(given) != structure.num_children:
        raise ValueError(f"export: dynamic_shapes for {name!r} is not nested as that argument is")
    for child, part in zip(structure.children_specs, given, strict=True):
        yield from _leaves(child, part, name)


def spread(dynamic_shapes: Any, model: Any, arguments: list[str]) -> dict[str, Any]:
    """By argument's name. What `*args` and `**kwargs` take may be given under those, or singly."""
    declared = {each.name: each.kind for each in declared_parameters(model)}
    starred = [x for x in declared if declared[x] is inspect.Parameter.VAR_POSITIONAL]
    others = [name for name in arguments if name not in declared]
    if not isinstance(dynamic_shapes, Mapping):
        if not isinstance(dynamic_shapes, (tuple, list)):
            raise TypeError(f"export: dynamic_shapes is a dict or tuple, got {dynamic_shapes!r}")
        names = arguments
        if len(dynamic_shapes) != len(names) and starred:
            names = [name for name in declared if name in arguments or name in starred]
        if len(dynamic_shapes) != len(names):
            raise ValueError(f"export: dynamic_shapes needs an item for each of {names}")
        dynamic_shapes = dict(zip(names, dynamic_shapes, strict=True))
    found: dict[str, Any] = {}
    for name, given in dynamic_shapes.items():
        if given is None and name in declared:
            continue
        if name in starred:
            found.update(zip(others, given, strict=False))
        elif declared.get(name) is inspect.Parameter.VAR_KEYWORD:
            found.update(given)
        else:
            found[name] = given
    return found


def _is_fixed(label: Any) -> bool:
    return label is None or type(label) is int or getattr(label, "_hint", "") == "STATIC"


def by_argument(
    dynamic_shapes: dict[str, Any], graph: Graph, names: Sequence[str]
) -> dict[str, Axes]:
    """The axes of `dynamic_shapes`, under the `names` of the graph's inputs."""
    name_of = dict(zip(graph.inputs(), names, strict=True))
    arguments = list(graph.parameters)
    found = {}
    for argument, given in dynamic_shapes.items():
        if argument in graph.parameters:
            values, structure = graph.parameters[argument]
        elif argument in names:
            values, structure = [x for x in name_of if name_of[x] == argument], TreeSpec()
        else:
            raise ValueError(f"export: dynamic_shapes has {argument!r}, and not one of {arguments}")
        for value, axes in zip(values, _leaves(structure, given, argument), strict=True):
            if axes is None or not isinstance(value, Value):
                continue
            if not isinstance(axes, (Mapping, tuple, list)):
                raise TypeError(f"export: {argument!r} needs a dict of axes, got {axes!r}")
            axes = dict(axes) if isinstance(axes, Mapping) else dict(enumerate(axes))
            axes = _wrapped(axes, argument, len(value.shape))
            if any(type(x) is int and x != value.shape[n] for n, x in axes.items()):
                raise ValueError(f"export: {argument!r} has the shape {value.shape}, not {axes}")
            found[name_of[value]] = {n: x for n, x in axes.items() if not _is_fixed(x)}
    return found
