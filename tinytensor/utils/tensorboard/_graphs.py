"""A trace or an ONNX model as the graph that TensorBoard draws. A "/" in a name makes a box."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tensorboard.compat.proto.graph_pb2 import GraphDef

import tinytensor
from tinytensor.nn import Module


def _add(graph: Any, name: str, kind: str, inputs: Iterable[str], shapes: Iterable[Any]) -> Any:
    node = graph.node.add(name=name, op=kind, input=inputs)
    for shape in shapes:
        dims = node.attr["_output_shapes"].list.shape.add().dim
        for size in shape:
            dims.add(size=size)
    return node


def trace(model: Module, inputs: Any, strict: bool) -> Any:
    """In eval mode, so that drawing moves no running statistics."""
    if not isinstance(model, Module):
        raise TypeError(f"add_graph: expected a module, got {type(model).__name__}")
    modes = {part: part.training for part in model.modules()}
    try:
        model.eval()
        options: dict[str, Any] = {"check_trace": False, "strict": strict, "_force_outplace": True}
        return tinytensor.jit.trace(model, inputs, **options).graph
    finally:
        for part, mode in modes.items():
            part.training = mode


def from_trace(model: Module, traced: Any) -> Any:
    """Each submodule is a box. Steps that only work on sizes are left out."""
    boxes = {"": model._get_name()}
    for path, part in list(model.named_modules(remove_duplicate=False))[1:]:
        parent, _, name = path.rpartition(".")
        boxes[path] = f"{boxes[parent]}/{part._get_name()}[{name}]"
    graph, names = GraphDef(versions={"producer": 22}), {}
    given = [(x, f"input/{x.name}", "Input") for x in traced.inputs()]
    given += [(x, f"{boxes['']}/{x.name}", "Constant") for x in traced.constants]
    for value, path in traced.state.items():
        owner, _, name = path.rpartition(".")
        given.append((value, f"{boxes[owner]}/{name}", "Parameter"))
    for value, name, kind in given:
        names[value] = _add(graph, name, kind, (), [value.shape]).name
    for place, step in enumerate(traced.nodes()):
        if step.is_number or step.is_guard:
            continue
        results = [value for value in step.results if value is not None]
        name = f"{boxes.get(step.scope, boxes[''])}/{step.name.strip('_')}.{place}"
        operands = [value for value in step.operands() if value in names]
        _add(graph, name, step.kind(), [names[x] for x in operands], [x.shape for x in results])
        names |= {value: f"{name}:{n}" if n else name for n, value in enumerate(results)}
        if not results and operands:  # as in `x[0] = y`, on which later uses of `x` depend
            names[operands[0]] = name
    for place, value in enumerate(traced.outputs(), 1):
        _add(graph, f"output/output.{place}", "Output", [names[value]], [value.shape])
    return graph


def from_onnx(source: Any) -> Any:
    import onnx

    model = onnx.load(source, load_external_data=False).graph
    graph, names = GraphDef(versions={"producer": 22}), {}
    given = {each.name: "Input" for each in model.input}
    for name, kind in (given | {each.name: "Parameter" for each in model.initializer}).items():
        names[name] = _add(graph, name.replace(":", "_"), kind, (), ()).name
    for node in model.node:
        name = next(filter(None, node.output)).replace(":", "_")
        _add(graph, name, node.op_type, [names[x] for x in node.input if x in names], ())
        names |= {result: f"{name}:{n}" if n else name for n, result in enumerate(node.output)}
        names.pop("", None)  # which stands for an input or result that is left out
    return graph
