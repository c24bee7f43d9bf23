"""Cuts a graph for each submodule out of its parent's trace, so that it can be called alone."""

from __future__ import annotations

import contextlib
import dataclasses
import keyword
from collections.abc import Iterator
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.jit._graph import Graph, Node, Value, without_unused_numbers
from tinytensor.jit._recording import argument_names
from tinytensor.jit._tracer import Tracer, state_of
from tinytensor.jit._watching import current
from tinytensor.nn import Module
from tinytensor.utils._pytree import TreeSpec, tree_flatten

Flat = tuple[list[Any], TreeSpec]


@dataclasses.dataclass
class _Call:
    first_step: int
    arguments: dict[str, Flat]
    steps: list[Node] = dataclasses.field(default_factory=list)
    result: Flat | None = None


class Calls:
    """What each submodule took, did and gave when the trace first called it."""

    def __init__(self, tracer: Tracer, root: Module | None) -> None:
        self.tracer, self.root = tracer, root
        self.calls: dict[Module, _Call] = {}
        self.depths: dict[Module, int] = {}  # a module may call itself

    @contextlib.contextmanager
    def noted(self) -> Iterator[None]:
        """The hooks do nothing in other threads, and in any copy that is made of a module."""

        def enter(*call: Any) -> None:
            if current() is self.tracer:
                self._enter(*call)

        def leave(module: Module, args: Any, result: Any) -> None:
            if current() is self.tracer:
                self._leave(module, result)

        with contextlib.ExitStack() as hooks:
            for part in [] if self.root is None else list(self.root.modules())[1:]:
                first = part.register_forward_pre_hook(enter, prepend=True, with_kwargs=True)
                hooks.callback(first.remove)
                hooks.callback(part.register_forward_hook(leave).remove)
            yield

    def _flat(self, tree: Any) -> Flat:
        leaves, structure = tree_flatten(tree)
        follows, value_of = self.tracer.follows, self.tracer.value_of
        return [value_of(x) if follows(x) else x for x in leaves], structure

    def _enter(self, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.depths[module] = self.depths.get(module, 0) + 1
        if module not in self.calls:
            self.tracer.forget_numbers()  # so that it has readings and guards of its own
            given = dict(zip(argument_names(module, len(args), ()), args, strict=True)) | kwargs
            names = argument_names(module, len(args), given.keys() - list(given)[: len(args)])
            arguments = {name: self._flat(given[name]) for name in names}
            self.calls[module] = _Call(len(self.tracer.steps), arguments)

    def _leave(self, module: Module, result: Any) -> None:
        self.depths[module] -= 1
        if (call := self.calls[module]).result is None and not self.depths[module]:
            call.steps, call.result = self.tracer.steps[call.first_step :], self._flat(result)

    def graphs(self, whole: Graph) -> dict[Module, Graph]:
        tensors = state_of(self.root)
        state = {value: tensors.get(path) for value, path in whole.state.items()}
        graphs = {part: _cut(part, call, whole, state) for part, call in self.calls.items()}
        return {part: graph for part, graph in graphs.items() if graph is not None}


def _cut(module: Module, call: _Call, whole: Graph, state: dict[Value, Any]) -> Graph | None:
    """None unless the call used only its arguments, its own state and constants."""
    if call.result is None:
        return None
    returned, structure = call.result
    parameters = {  # the others, such as flags, stay as they were
        name: (leaves, nesting)
        for name, (leaves, nesting) in call.arguments.items()
        if any(isinstance(leaf, (Value, Tensor)) for leaf in leaves)
    }
    inputs = [leaf for leaves, _ in parameters.values() for leaf in leaves]
    if not all(type(x) is Value for x in inputs) or len(set(inputs)) < len(inputs):
        return None  # a tensor that was given twice cannot be told from itself
    if not all(x is None or type(x) is Value for x in returned):
        return None
    if not all(name.isidentifier() and not keyword.iskeyword(name) for name in parameters):
        return None
    steps = without_unused_numbers(call.steps, returned)
    used = dict.fromkeys([*(x for node in steps for x in node.operands()), *filter(None, returned)])
    paths = {id(tensor): path for path, tensor in state_of(module).items()}
    own = {x: paths[id(state[x])] for x in used if x in state and id(state[x]) in paths}
    constants = {x: whole.constants[x] for x in used if x in whole.constants}
    if used.keys() - {*inputs, *own, *constants, *(x for node in steps for x in node.results)}:
        return None
    return Graph("forward", parameters, own, constants, steps, returned, structure)
