"""Traces in files. A file is a checkpoint of plain data, which names operators and holds no code.

    {"format": "tinytensor.jit", "version": 1, "extra_files": {name: bytes},
     "modules": [module, ...], "graphs": {name: graph}}

The first module is the traced one, and a function has none. A submodule may have a "forward" graph
of its own. Operators go by their public names, which are kept for good. In an argument, a tuple
opens with a word that says what it holds.
"""

from __future__ import annotations

import collections
import contextlib
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import tinytensor
from tinytensor import _types, return_types
from tinytensor._cext.dtypes import BY_NAME, DType
from tinytensor._tensor import Tensor
from tinytensor.jit._graph import ARITHMETIC, ASSIGN_DATA, READINGS, RELATIONS, Graph, Node, Value
from tinytensor.jit._listing import public_operators, spellings
from tinytensor.jit._modules import RecursiveScriptModule
from tinytensor.jit._replay import Program, ScriptFunction, member_at
from tinytensor.operators.quantized import layers
from tinytensor.utils._pytree import TreeSpec

FORMAT, VERSION = "tinytensor.jit", 1
_BUILT_IN = {*READINGS, *ARITHMETIC, *RELATIONS, ASSIGN_DATA}
_PYTHON_TYPES = {kind.__name__: kind for kind in (bool, int, float, complex)}
_CONTAINERS = {kind.__name__: kind for kind in (tuple, list, dict, collections.OrderedDict)}


@functools.cache
def _operators() -> dict[str, Any]:
    """Those that a file may name: none that opens a file, and a few with no public name."""
    found = {path: x for path, x in public_operators().items() if x.name != "from_file"}
    found |= layers.OPERATORS
    return found | {"Tensor.data": vars(Tensor)["data"].fget, "alias": tinytensor._overrides._alias}


# Writing.


def _refuse(what: str) -> RuntimeError:
    return RuntimeError(f"save: the trace {what}, which a file cannot hold; save the state_dict()")


def _write_argument(item: Any) -> Any:
    if item is None or type(item) in (bool, int, float, str, layers.Weights):
        return item
    if isinstance(item, Value):
        return "value", item.name
    if isinstance(item, list):
        return [_write_argument(part) for part in item]
    if type(item) is dict:
        return {key: _write_argument(part) for key, part in item.items()}
    if type(item) in (tuple, _types.Size):
        return "tuple", *map(_write_argument, item)
    if type(item) is slice:
        return "slice", *map(_write_argument, (item.start, item.stop, item.step))
    if type(item) is range:
        return "range", item.start, item.stop, item.step
    if type(item) is complex:
        return "complex", item.real, item.imag
    if isinstance(item, (DType, _types._Constant)):
        return "dtype" if type(item) is DType else "constant", item._name
    if isinstance(item, _types.device):
        return "device", str(item)
    if item is ... or item is Tensor or any(item is kind for kind in _PYTHON_TYPES.values()):
        return "name", getattr(item, "__name__", "...")
    raise _refuse(f"gives an operator a {type(item).__name__}")


def _write_structure(structure: TreeSpec) -> Any:
    kind, context = structure.type, structure.context
    if kind is None:
        return None
    children = [_write_structure(child) for child in structure.children_specs]
    if kind is NamedTuple:
        return "namedtuple", [context.__name__, *context._fields], children
    if kind in _CONTAINERS.values():
        return kind.__name__, _write_argument(context), children
    if issubclass(kind, Mapping) and isinstance(context, list):  # as a ModelOutput is
        return "dict", _write_argument(context), children
    raise _refuse(f"takes or returns a {kind.__name__}")


def _write_graph(graph: Graph) -> dict[str, Any]:
    paths = {operator: path for path, operator in _operators().items()}
    steps, values = [], [*graph.inputs(), *graph.state, *graph.constants]
    for node in graph.steps:
        if node.target not in _BUILT_IN and node.target not in paths:
            kind = "Python function" if isinstance(node.target, type) else "private operator"
            raise _refuse(f"calls the {kind} {node.name} at {node.source}")
        values += filter(None, node.results)
        steps.append(
            {
                **vars(node),
                "target": spellings().get(node.target) or paths.get(node.target, node.target),
                "args": _write_argument(node.args),
                "kwargs": _write_argument(node.kwargs),
                "autocast": _write_argument(node.autocast),
                "results": _write_argument(node.results),
            }
        )
    return {
        "values": {value.name: (_write_argument(value.dtype), value.shape) for value in values},
        "parameters": {
            name: (_write_argument(leaves), _write_structure(structure))
            for name, (leaves, structure) in graph.parameters.items()
        },
        "state": {value.name: path for value, path in graph.state.items()},
        "constants": {value.name: tensor.detach() for value, tensor in graph.constants.items()},
        "steps": steps,
        "returned": _write_argument(graph.returned),
        "structure": _write_structure(graph.structure),
    }


def _write_modules(root: Any) -> list[dict[str, Any]]:
    places = {module: place for place, module in enumerate(root.modules())}
    written = [
        {
            "name": module._get_name(),
            "training": module.training,
            "parameters": dict(module._parameters),
            "buffers": dict(module._buffers),
            "not_persistent": sorted(module._non_persistent_buffers_set),
            "children": {name: places.get(child) for name, child in module._modules.items()},
        }
        for module in places
    ]
    for module, place in places.items():
        if place and "forward" in module._programs:
            with contextlib.suppress(RuntimeError):  # it may pass objects that the whole does not
                written[place]["forward"] = _write_graph(module._programs["forward"].graph)
    return written


def save(m: Any, f: Any, _extra_files: Mapping[str, Any] | None = None) -> None:
    """Write a traced module or function to a path or a binary file, for `jit.load`.

    `_extra_files` has text or bytes to keep beside it, by name. PyTorch cannot read the file.
    """
    module: Any
    if isinstance(m, RecursiveScriptModule):
        module, programs = m, m._programs
    elif isinstance(m, ScriptFunction):
        module, programs = m._module, {"forward": m._program}
    else:
        raise NotImplementedError(
            f"save: needs what jit.trace returns, and got a {type(m).__name__}; jit.script "
            "compiles nothing here, so trace the model or save its state_dict()"
        )
    extras = {
        name: content.encode() if isinstance(content, str) else bytes(memoryview(content))
        for name, content in (_extra_files or {}).items()
    }
    graphs = {name: _write_graph(program.graph) for name, program in programs.items()}
    modules = [] if module is None else _write_modules(module)
    header = {"format": FORMAT, "version": VERSION, "extra_files": extras}
    tinytensor.save(header | {"modules": modules, "graphs": graphs}, f, pickle_protocol=3)


# Reading.


class _Reader:
    """Reads one graph, and lets a value be used only after the step that makes it."""

    def __init__(self, types: dict[str, Any], map_location: Any) -> None:
        self.types, self.map_location = types, map_location
        self.values: dict[str, Value] = {}

    def define(self, name: str) -> Value:
        dtype, shape = self.types[name]
        if name in self.values:
            raise ValueError(f"{name!r} is made twice")
        return self.values.setdefault(name, Value(name, self.argument(dtype), tuple(shape)))

    def results(self, items: Any) -> list[Any]:
        return [None if item is None else self.define(item[1]) for item in items]

    def argument(self, item: Any) -> Any:
        if isinstance(item, list):
            return [self.argument(part) for part in item]
        if isinstance(item, dict):
            return {key: self.argument(part) for key, part in item.items()}
        if not isinstance(item, tuple):
            return item
        word, *parts = item
        makers: dict[str, Any] = {
            "value": self.values.__getitem__,
            "tuple": lambda *parts: parts,
            "dtype": BY_NAME.__getitem__,
            "constant": _types.CONSTANTS.__getitem__,
            "name": {**_PYTHON_TYPES, "Tensor": Tensor, "...": ...}.__getitem__,
            **{"slice": slice, "range": range, "complex": complex, "device": self.device},
        }
        return makers[word](*map(self.argument, parts))

    def device(self, name: str) -> _types.device:
        """A trace of `zeros(n, device=x.device)` names the device, so that moves too."""
        place = self.map_location
        if isinstance(place, Mapping):
            return _types.device(place.get(name, name))
        return _types.device(name if place is None else place)

    def structure(self, written: Any) -> TreeSpec:
        if written is None:
            return TreeSpec()
        kind, context, children = written
        children = [self.structure(child) for child in children]
        if kind != "namedtuple":
            return TreeSpec(_CONTAINERS[kind], self.argument(context), children)
        name, *fields = context
        known = vars(return_types).get(name)
        if list(getattr(known, "_fields", ())) == fields:
            return TreeSpec(NamedTuple, known, children)
        return TreeSpec(NamedTuple, collections.namedtuple(name, fields), children)

    def graph(self, name: str, written: dict[str, Any]) -> Graph:
        operators, steps = _operators(), []
        parameters = {
            parameter: (self.results(leaves), self.structure(structure))
            for parameter, (leaves, structure) in written["parameters"].items()
        }
        state = {self.define(value): path for value, path in written["state"].items()}
        constants = {self.define(value): x for value, x in written["constants"].items()}
        for step in written["steps"]:
            node = Node(**step)
            if node.target not in _BUILT_IN and node.target not in operators:
                raise ValueError(f"it calls {node.target!r}, which is not an allowed operator")
            node.target = operators.get(node.target, node.target)
            node.args, node.kwargs, node.autocast = self.argument(
                [node.args, node.kwargs, node.autocast]
            )
            node.results = tuple(self.results(node.results[1:]))
            steps.append(node)
        returned, structure = self.argument(written["returned"]), written["structure"]
        return Graph(name, parameters, state, constants, steps, returned, self.structure(structure))


def _read_program(module: Any, name: str, written: dict[str, Any], map_location: Any) -> None:
    graph = _Reader(written["values"], map_location).graph(name, written)
    for path in graph.state.values():
        member_at(module, path.split("."))
    module._programs[name] = Program(graph)


def _read_modules(written: list[dict[str, Any]], map_location: Any) -> RecursiveScriptModule:
    modules = [RecursiveScriptModule(str(each["name"])) for each in written]
    for module, each in zip(modules, written, strict=True):
        module.training = each["training"]
        module._parameters.update(each["parameters"])
        module._buffers.update(each["buffers"])
        module._non_persistent_buffers_set.update(each["not_persistent"])
        for name, place in each["children"].items():
            module._modules[name] = None if place is None else modules[place]
    for module, each in zip(modules, written, strict=True):
        if "forward" in each:
            _read_program(module, "forward", each["forward"], map_location)
    return modules[0] if modules else RecursiveScriptModule("ScriptFunction")


def load(
    f: Any,
    map_location: Any = None,
    _extra_files: dict[str, Any] | None = None,
    _restore_shapes: bool = False,
) -> RecursiveScriptModule:
    """Read what `jit.save` wrote, as a module. The model's own code is not needed, and none runs.

    Each key of `_extra_files` gets the bytes that were saved under that name.
    """
    if not isinstance(map_location, (type(None), str, _types.device, Mapping)):
        raise ValueError(f"load: 'map_location' must be a device, got {map_location!r}")
    content = tinytensor.load(f, map_location, weights_only=True)
    if not isinstance(content, dict) or str(content.get("format")) != FORMAT:
        raise RuntimeError("load: the file is a checkpoint and not a trace; use tinytensor.load")
    if content.get("version") != VERSION:
        raise RuntimeError(
            f"load: the trace has version {content.get('version')!r} of the format, and this "
            f"release reads version {VERSION}; upgrade tinytensor"
        )
    try:
        module = _read_modules(content["modules"], map_location)
        for name, written in content["graphs"].items():
            _read_program(module, name, written, map_location)
        extras = {name: content["extra_files"].get(name, b"") for name in _extra_files or ()}
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise RuntimeError(f"load: the trace is corrupt: {error!r:.300}") from error
    if _extra_files is not None:
        _extra_files.update(extras)
    return module
