"""A traced module: the original's tree of parameters and buffers, with graphs for methods."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any, NoReturn

import tinytensor
from tinytensor.jit._graph import Graph
from tinytensor.jit._replay import Program, ScriptFunction, member_at
from tinytensor.nn import Module


class ScriptModule(Module):
    """The base of traced modules, and of old programs' scripted ones, which run as they stand."""

    __module__ = "tinytensor.jit"

    def save(self, f: Any, _extra_files: dict[str, Any] | None = None) -> None:
        """See `jit.save`."""
        tinytensor.jit.save(self, f, _extra_files)


class RecursiveScriptModule(ScriptModule):
    """What `trace` and `load` give. Its submodules are of this class too."""

    __module__ = "tinytensor.jit"

    def __init__(self, original_name: str) -> None:
        super().__init__()
        self.original_name = original_name
        self._programs: dict[str, Program] = {}

    def __getattr__(self, name: str) -> Any:
        programs = vars(self).get("_programs", {})
        if name in programs:
            return ScriptFunction(programs[name], self)
        if name in ("graph", "inlined_graph", "code") and "forward" in programs:
            return getattr(self.forward, name)
        return super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self).get("_modules", ()) and value is not self._modules[name]:
            raise RuntimeError(
                f"{self.original_name}: the trace holds the calls of {name!r}, so that cannot be "
                "replaced; change the original and trace again"
            )
        super().__setattr__(name, value)

    @property
    def forward(self) -> Any:  # type: ignore[override]
        program = self._programs.get("forward")
        return self._refuse if program is None else ScriptFunction(program, self)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(
            f"{self.original_name}: the trace did not call its forward, or not on tensors of its "
            "own alone; trace this module by itself, or call a method given to trace_module"
        )

    def _get_name(self) -> str:
        return self.original_name


def mirror(
    module: Module, graphs: dict[Module, Graph], made: dict[int, RecursiveScriptModule]
) -> RecursiveScriptModule:
    """The tables of tensors are shared, so that `to` on either module moves both."""
    if id(module) not in made:
        twin = made[id(module)] = RecursiveScriptModule(module._get_name())
        for table in ("_parameters", "_buffers", "_non_persistent_buffers_set", "training"):
            vars(twin)[table] = getattr(module, table)
        if module in graphs:
            twin._programs["forward"] = Program(graphs[module])
        for name, child in module._modules.items():
            twin._modules[name] = None if child is None else mirror(child, graphs, made)
    return made[id(module)]


def freeze(
    mod: Module, preserved_attrs: Sequence[str] | None = None, optimize_numerics: bool = True
) -> Module:
    """A copy of a traced module in eval mode, in which parameters and buffers are constants.

    Those under the names in `preserved_attrs` stay. Nothing is optimised, so no number changes.
    """
    if not isinstance(mod, Module):
        raise RuntimeError(f"freeze: expected a traced module, got {type(mod).__name__}")
    if mod.training:
        raise RuntimeError("freeze: the module is in training mode; call eval() first")
    frozen = copy.deepcopy(mod).requires_grad_(False)
    if not isinstance(frozen, RecursiveScriptModule):  # from `script`, so an ordinary module
        return frozen
    kept = {name.partition(".")[0] for name in preserved_attrs or ()}
    if unknown := [name for name in kept if not hasattr(frozen, name)]:
        raise RuntimeError(f"freeze: the module has no attribute {unknown[0]!r}")

    def with_constants(graph: Graph) -> Program:
        state = {x: path for x, path in graph.state.items() if path.partition(".")[0] in kept}
        fixed = {x: path.split(".") for x, path in graph.state.items() if x not in state}
        constants = graph.constants | {x: member_at(frozen, at).detach() for x, at in fixed.items()}
        return Program(dataclasses.replace(graph, state=state, constants=constants))

    frozen._programs = {name: with_constants(old.graph) for name, old in frozen._programs.items()}
    for table in (frozen._parameters, frozen._buffers, frozen._modules):
        for name in table.keys() - kept:
            del table[name]
    return frozen


def optimize_for_inference(mod: Module, other_methods: Sequence[str] | None = None) -> Module:
    """`freeze` of a copy in eval mode."""
    return freeze(copy.deepcopy(mod).eval() if isinstance(mod, Module) else mod, other_methods)
