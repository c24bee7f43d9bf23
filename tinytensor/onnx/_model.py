"""Traces a model, and assembles the ONNX file's inputs, nodes, weights and outputs."""

from __future__ import annotations

import dataclasses
import functools
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
from onnx import helper

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.export import Dim
from tinytensor.jit._graph import Graph, Value
from tinytensor.jit._recording import record
from tinytensor.jit._tracer import TracerWarning, state_of
from tinytensor.nn import Module
from tinytensor.onnx import _axes
from tinytensor.onnx._builder import ONNX_TYPES, Builder, Wire, as_proto
from tinytensor.onnx._formulas import Length, Unknown, formula_of
from tinytensor.onnx._lowering import Lowering
from tinytensor.onnx._program import WEIGHT, ONNXProgram
from tinytensor.onnx._translation import FixedAxis, Translation
from tinytensor.onnx.errors import OnnxExporterError

OLDEST_OPSET, USUAL_OPSET = 11, 20


def _names(role: str, given: Sequence[str] | None, usual: list[str]) -> list[str]:
    if isinstance(given, str) or not all(isinstance(name, str) and name for name in given or ()):
        raise TypeError(f"export: {role}_names must be a list of strings, got {given!r}")
    given = list(given or ())
    return given + usual[len(given) :]


@dataclasses.dataclass
class Exporter:
    opset: int
    export_params: bool
    folds: bool
    input_names: Sequence[str] | None
    output_names: Sequence[str] | None
    dynamic_axes: Mapping[str, Any] | None
    dynamic_shapes: Any

    def __post_init__(self) -> None:
        newest = onnx.defs.onnx_opset_version()
        if type(self.opset) is not int or not OLDEST_OPSET <= self.opset <= newest:
            raise ValueError(
                f"export: opset_version must be from {OLDEST_OPSET} to {newest}, got {self.opset!r}"
            )

    def export(self, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> ONNXProgram:
        owner = model if isinstance(model, Module) else getattr(model, "__self__", None)
        module = owner if isinstance(owner, Module) else None
        name = (
            model._get_name() if isinstance(model, Module) else getattr(model, "__name__", "model")
        )
        state, lowering = state_of(module), Lowering(module, self.opset)
        with tinytensor.no_grad(), tinytensor.random.fork_rng([]):
            graph = record(lowering, model, module, args, kwargs, name)
        if unused := list(lowering.unused_symbolics):
            message = f"export: custom symbolics are never run, so those for {unused} are not used"
            warnings.warn(f"{message}; what the Python computes is exported", stacklevel=3)
        state |= {path: x for path, x in state_of(module).items() if path not in state}
        written = {id(tensor.untyped_storage()) for tensor, _ in lowering.overwritten}
        changed = [x for x in graph.state.values() if id(state[x].untyped_storage()) in written]
        if changed and module is not None and not module.training:
            message = f"export: the model writes to {changed}, and ONNX starts afresh in each run"
            warnings.warn(message, TracerWarning, stacklevel=3)

        inputs, outputs, returned = self._interface(graph)
        ranks = [len(x.shape) if isinstance(x, Value) else 0 for x in (*graph.inputs(), *returned)]
        names = [*inputs[: len(ranks) - len(outputs)], *outputs]
        axes = _axes.by_name(self.dynamic_axes or {}, dict(zip(names, ranks, strict=True)))
        if self.dynamic_shapes is not None:
            shapes = _axes.spread(self.dynamic_shapes, model, list(graph.parameters))
            axes |= _axes.by_argument(shapes, graph, names[: -len(outputs)])
        while True:
            b = Builder(self.opset, self.folds, [*inputs, *outputs])
            given = self._given(b, graph, state, inputs, axes)
            try:
                wires = Translation(b, graph, lowering, given).outputs(returned)
            except FixedAxis as error:
                message, axis = error.args
                if not _settle(axes, axis):
                    raise OnnxExporterError(message) from None
                continue
            fed = [given[value] for value in graph.inputs()]
            fed += [] if self.export_params else [given[value] for value in graph.state]
            results = [
                b.cast(x, tinytensor.tensor(x).dtype) if type(x) is not Wire else x for x in wires
            ]
            proto = _assemble(b, name, fed, dict(zip(outputs, results, strict=True)), axes)
            return ONNXProgram(proto, graph.parameters)

    def _interface(self, graph: Graph) -> tuple[list[str], list[str], list[Any]]:
        returned = [leaf for leaf in graph.returned if leaf is not None]
        others = [x for x in returned if not isinstance(x, (Value, int, float))]
        if others or not returned:
            raise OnnxExporterError(
                "export: the outputs must be tensors, or containers of them, and one is a "
                f"{type(others[0] if others else None).__name__}"
            )
        usual = ["output", *(f"output_{place}" for place in range(1, len(returned)))]
        arguments = [value.name for value in graph.inputs()]
        inputs = _names("input", self.input_names, arguments)
        outputs = _names("output", self.output_names, usual)
        if len(outputs) > len(returned) or len(inputs) > len(arguments) + len(graph.state):
            raise OnnxExporterError(
                f"export: got {len(inputs)} input names and {len(outputs)} output names, for "
                f"{len(arguments)} inputs and {len(returned)} outputs"
            )
        if len({*inputs, *outputs}) < len(inputs) + len(outputs):
            raise ValueError(f"export: the names {inputs} and {outputs} must all differ")
        return inputs, outputs, returned

    def _given(
        self,
        b: Builder,
        graph: Graph,
        state: dict[str, Tensor],
        names: list[str],
        axes: dict[str, _axes.Axes],
    ) -> dict[Value, Any]:
        given: dict[Value, Any] = {}
        sizes: dict[tuple[str, Any], Length] = {}
        for value, name in zip(graph.inputs(), names, strict=False):
            if value.dtype not in ONNX_TYPES:
                raise OnnxExporterError(f"export: ONNX cannot take {name!r} as {value.dtype._name}")
            wire = given[value] = Wire(b, name, value.dtype, ())
            wire.shape = tuple(
                _open_size(wire, axis, axes[name][axis], size, sizes)
                if axis in axes.get(name, ())
                else size
                for axis, size in enumerate(value.shape)
            )
        # As in PyTorch, names beyond the inputs' go to the parameters.
        places = {path: place for place, path in enumerate(state, len(given))}
        tensors = {value: state[path] for value, path in graph.state.items()} | graph.constants
        for value, tensor in tensors.items():
            path = graph.state.get(value)
            renamed = names[places[path] :][:1] if path else []
            name = renamed[0] if renamed else b.new_name(path or "constant")
            is_stored = self.export_params or path is None
            if tensor.dtype not in ONNX_TYPES or (is_stored and tensor.is_meta):
                given[value] = (
                    f"ONNX cannot hold {name!r}, which is {tensor.dtype._name} on {tensor.device}"
                )
                continue
            given[value] = Wire(b, name, tensor.dtype, value.shape, tensor if is_stored else None)
            if is_stored:
                b.constants[name] = tensor
                b.weights |= {name} if path else set()
        return given


def _label(label: Any, name: str, axis: int) -> str:
    if isinstance(label, Dim) and label._hint:
        return f"{name}_size_{axis}"
    if not isinstance(label, (str, Dim)):
        raise TypeError(f"export: axis {axis} of {name!r} needs a name or a Dim, got {label!r}")
    return label if isinstance(label, str) else label.__name__


def _open_size(wire: Wire, axis: int, label: Any, example: int, sizes: Any) -> Length:
    """Axes with one `Dim` are one unknown, unless the example shows that they differ.

    A string is only a label: programs give "length" to a source and a target alike.
    """
    name = _label(label, wire.name, axis)
    key = name, (example if isinstance(label, Dim) else (wire.name, axis))
    low, high = (label.min, label.max) if isinstance(label, Dim) else (0, math.inf)
    if not low <= example <= high:
        raise ValueError(f"export: axis {axis} of {wire.name!r} is {example}, outside {label}")
    if key not in sizes:
        text = f"{name}_{len(sizes)}" if any(name == other for other, _ in sizes) else name
        wire.builder.new_name(text)  # so that no other unknown gets it
        fetch = functools.partial(wire.builder.size_of, wire, axis)
        sizes[key] = formula_of(Unknown(text, max(low, min(example, 1)), high, fetch, True))
    return sizes[key]


def _settle(axes: dict[str, _axes.Axes], fixed: str) -> bool:
    """Close the axis of this name if it is `Dim.AUTO`, and say whether it was."""
    found = [
        (name, axis)
        for name, labels in axes.items()
        for axis, label in labels.items()
        if getattr(label, "_hint", "") == "AUTO" and _label(label, name, axis) == fixed
    ]
    for name, axis in found:
        del axes[name][axis]
    return bool(found)


def _assemble(
    b: Builder, name: str, inputs: list[Wire], outputs: dict[str, Wire], axes: dict[str, _axes.Axes]
) -> onnx.ModelProto:
    made, renamed, declared = {result for node in b.nodes for result in node.output}, {}, []
    for output, wire in outputs.items():
        if wire.name in made and wire.name not in renamed:
            renamed[wire.name] = output
        else:
            b.nodes.append(
                helper.make_node("Identity", [wire.name], [output], b.new_name("Identity"))
            )
        declared.append(helper.make_value_info(output, b.type_of(wire)))
    needed, nodes = set(outputs), []
    for node in reversed(b.nodes):
        for names in (node.input, node.output):
            names[:] = [renamed.get(each, each) for each in names]
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    fed = [helper.make_value_info(x.name, b.type_of(x)) for x in inputs if isinstance(x, Wire)]
    for each in (*fed, *declared):
        for axis, label in axes.get(each.name, {}).items():
            each.type.tensor_type.shape.dim[axis].dim_param = _label(label, each.name, axis)
    shapes = [
        helper.make_value_info(wire.name, b.type_of(wire))
        for wire in b.wires
        if wire.name in needed
    ]
    graph = helper.make_graph(nodes[::-1], name, fed, declared, value_info=shapes)
    imports = [helper.make_opsetid("", b.opset)]
    model = helper.make_model(
        graph,
        opset_imports=imports,
        ir_version=helper.find_min_ir_version_for(imports),
        producer_name="tinytensor",
        producer_version=tinytensor.__version__,
    )
    for key, tensor in b.constants.items():  # one at a time, as they may be most of the memory
        if key in needed:
            model.graph.initializer.add().CopyFrom(as_proto(tensor, key))
            model.graph.initializer[-1].doc_string = WEIGHT if key in b.weights else ""
    return model
