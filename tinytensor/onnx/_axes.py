"""Reads `dynamic_axes` and `dynamic_shapes`: which sizes of which inputs are left open."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tinytensor.export import Dim
from tinytensor.jit._graph import Graph, Value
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


def by_argument(dynamic_shapes: Any, graph: Graph, names: Sequence[str]) -> dict[str, Axes]:
    """The axes of `dynamic_shapes`, under the `names` of the graph's inputs."""
    name_of = dict(zip(graph.inputs(), names, strict=True))
    arguments = list(graph.parameters)
    if not isinstance(dynamic_shapes, Mapping):
        if len(dynamic_shapes) != len(arguments):
            raise ValueError(f"export: dynamic_shapes needs an item for each of {arguments}")
        dynamic_shapes = dict(zip(arguments, dynamic_shapes, strict=True))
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
            axes = dict(axes) if isinstance(axes, Mapping) else dict(enumerate(axes))
            axes = _wrapped(axes, argument, len(value.shape))
            fixed = [n for n, x in axes.items() if x is None or x is Dim.STATIC or type(x) is int]
            found[name_of[value]] = {n: x for n, x in axes.items() if n not in fixed}
    return found
