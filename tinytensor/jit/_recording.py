"""Runs a function once under a tracer, and gives the graph."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.jit._graph import Graph, substitute, without_unused_numbers
from tinytensor.jit._symbols import Symbol, plain
from tinytensor.jit._tracer import Tracer, state_of
from tinytensor.jit._watching import watching
from tinytensor.nn import Module
from tinytensor.utils._pytree import TreeSpec, tree_flatten


def declared_parameters(function: Any) -> list[inspect.Parameter]:
    function = function.forward if isinstance(function, Module) else function
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # a built-in function
        return []


def argument_names(function: Any, count: int, keywords: Any) -> list[str]:
    """Names for `count` arguments given by position, and then the keywords, in declared order."""
    declared = declared_parameters(function)
    named = [p.name for p in declared if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    first = [*named, *(f"input_{place}" for place in range(len(named), count))][:count]
    if twice := [name for name in first if name in keywords]:
        raise TypeError(f"trace: got the argument {twice[0]!r} twice")
    places = {parameter.name: place for place, parameter in enumerate(declared)}
    return first + sorted(keywords, key=lambda name: places.get(name, len(places)))


def record(
    tracer: Tracer,
    function: Callable[..., Any],
    module: Module | None,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    name: str,
) -> Graph:
    """Leaves of the arguments that are not tensors stay as they are in the graph."""
    names = argument_names(function, len(args), kwargs)
    examples = dict(zip(names, args, strict=False)) | kwargs
    parameters, given, state = {}, {}, state_of(module)
    try:
        for parameter in names:
            leaves, structure = tree_flatten(examples[parameter])
            values = list(leaves)
            for place, leaf in enumerate(leaves):
                if isinstance(leaf, Tensor):
                    label = parameter if structure.is_leaf() else f"{parameter}_{place}"
                    leaves[place], values[place] = tracer.add_input(label, leaf)
            parameters[parameter], given[parameter] = (
                (values, structure),
                structure.unflatten(leaves),
            )
        by_position = [given.pop(parameter) for parameter in names[: len(args)]]
        with watching(), tracer:
            returned, structure = _outputs(tracer, function(*by_position, **given))
    finally:
        _unwrap_kept_sizes(module)
        tracer.close()
    tracer.warn_of_false_constants()
    for path, tensor in state_of(module).items():
        if path in tracer.state.values() and state.get(path) is not tensor:
            tracer.warn(f"{path!r} was replaced, which a replay will not do; write to it in place")
    steps = without_unused_numbers(tracer.steps, returned)
    return Graph(name, parameters, tracer.state, tracer.constants, steps, returned, structure)


def _unwrap_kept_sizes(module: Module | None) -> None:
    """After `self.length = len(x)`, the model should be left with a true int."""
    for part in () if module is None else module.modules():
        for name, item in list(vars(part).items()):
            parts = item if isinstance(item, tuple) else (item,)
            if any(type(x) is Symbol for x in parts):
                vars(part)[name] = substitute(item, plain)


def _outputs(tracer: Tracer, result: Any) -> tuple[list[Any], TreeSpec]:
    """A size that is returned becomes a tensor, as in PyTorch."""
    leaves, structure = tree_flatten(result, lambda x: isinstance(x, tinytensor.Size))
    leaves = [tinytensor.tensor(x) if type(x) in (Symbol, tinytensor.Size) else x for x in leaves]
    values = [tracer.unseen(tracer.value_of, x) if isinstance(x, Tensor) else x for x in leaves]
    return values, structure
