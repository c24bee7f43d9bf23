"""An exported model in memory, and its writing to a file."""

from __future__ import annotations

import contextlib
import importlib
import os
from collections.abc import Iterator
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.jit._graph import Value
from tinytensor.jit._replay import leaves_as
from tinytensor.serialization._replacing import replacing

WEIGHT = "weight"  # marks the initializers that are the model's state, and not plain constants
_LARGEST_FILE = 2**31 - 2**24  # a protobuf message holds under 2 GB, and the nodes need room too
_SMALL = 1024  # bytes; shape inference must be able to read the constants that are shapes


def require(package: str, caller: str) -> Any:
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        advice = '`pip install ".[onnx]"` in a clone of tinytensor'
        advice = advice if package == "onnx" else f"`pip install {package}`"
        raise ModuleNotFoundError(f"{caller} needs {package}: run {advice}", name=package) from None


class ONNXProgram:
    """What `export` returns. `model_proto` is the `onnx.ModelProto`, and calling this runs it."""

    __module__ = "tinytensor.onnx"

    def __init__(self, model_proto: Any, _parameters: Any = None) -> None:
        self.model_proto, self._parameters = model_proto, _parameters or {}
        self._session: Any = None

    def __repr__(self) -> str:
        graph = self.model_proto.graph
        calls = [f"{', '.join(x.output)} = {x.op_type}({', '.join(x.input)})" for x in graph.node]
        inputs, outputs = (", ".join(x.name for x in side) for side in (graph.input, graph.output))
        return "\n  ".join([f"ONNXProgram {graph.name}({inputs}):", *calls, f"return {outputs}"])

    def __call__(self, *args: Any, **kwargs: Any) -> list[Tensor]:
        """The outputs that onnxruntime gives for the model's arguments, or just their tensors."""
        if self._session is None:
            runtime = require("onnxruntime", "running an ONNXProgram")
            data = self.model_proto.SerializeToString()
            self._session = runtime.InferenceSession(data, providers=["CPUExecutionProvider"])
        is_flat = not kwargs and all(isinstance(x, Tensor) for x in args)
        arrays = [x.numpy(force=True) for x in (args if is_flat else self._tensors(args, kwargs))]
        names = [each.name for each in self._session.get_inputs()]
        if len(arrays) != len(names):
            raise TypeError(f"ONNXProgram: needs the tensors {names}, and got {len(arrays)}")
        results = self._session.run(None, dict(zip(names, arrays, strict=True)))
        return [tinytensor.from_numpy(result) for result in results]

    def _tensors(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[Tensor]:
        """In the order of the examples. What was not a tensor there is part of the graph."""
        given = dict(zip(self._parameters, args, strict=False)) | kwargs
        if len(given) < len(args) + len(kwargs) or given.keys() - self._parameters.keys():
            raise TypeError(f"ONNXProgram: the model was exported with {list(self._parameters)}")
        for name in filter(given.__contains__, self._parameters):
            examples, structure = self._parameters[name]
            leaves = leaves_as(structure, given[name], f"ONNXProgram: {name!r}")
            for example, leaf in zip(examples, leaves, strict=True):
                if isinstance(example, Value) != isinstance(leaf, Tensor):
                    raise TypeError(f"ONNXProgram: {name!r} needs tensors where the example had")
                if isinstance(leaf, Tensor):
                    yield leaf
                elif isinstance(example, (int, float, str, type(None))) and leaf != example:
                    raise ValueError(f"ONNXProgram: {name!r} is fixed at {example!r}, got {leaf!r}")

    def optimize(self) -> None:
        """Does nothing more: `export` has merged repeated nodes and dropped unused ones."""

    def save(
        self,
        destination: Any,
        *,
        include_initializers: bool = True,
        keep_initializers_as_inputs: bool = False,
        external_data: bool | None = None,
    ) -> None:
        """Write to a path or a binary file. An old file is replaced only once the new is whole.

        With `external_data` the weights go to a second file, whose name adds ".data". By default
        they do so only if they exceed ONNX's limit of 2 GB for one file.
        """
        is_path = isinstance(destination, (str, bytes, os.PathLike))
        if not is_path and not hasattr(destination, "write"):
            raise TypeError(f"save: expected a path or a file, got {type(destination).__name__}")
        model = self.model_proto
        is_large = include_initializers and is_too_large(model)
        is_split = include_initializers and (is_large if external_data is None else external_data)
        if (is_large and not is_split) or (is_split and not is_path):
            raise ValueError("save: weights over 2 GB need external data, and that needs a path")
        if is_split or keep_initializers_as_inputs or not include_initializers:
            model = type(model)()
            model.CopyFrom(self.model_proto)
        if keep_initializers_as_inputs or not include_initializers:
            declare_weights(model, keep=include_initializers)
        with contextlib.ExitStack() as files:
            path = os.fsdecode(destination) if is_path else ""
            file = files.enter_context(replacing(path)) if is_path else destination
            if is_split:
                _move_out(model, files.enter_context(replacing(path + ".data")), path + ".data")
            file.write(model.SerializeToString())
            if is_path:
                file.flush()


def is_too_large(model: Any) -> bool:
    return sum(len(tensor.raw_data) for tensor in model.graph.initializer) > _LARGEST_FILE


def declare_weights(model: Any, *, keep: bool) -> None:
    """List the parameters and buffers among the inputs. Unless `keep`, drop their values."""
    graph, helper = model.graph, require("onnx", "save").helper
    listed = {each.name for each in graph.input}
    for place, tensor in reversed(list(enumerate(graph.initializer))):
        if tensor.doc_string == WEIGHT and not keep:
            del graph.initializer[place]
        if tensor.doc_string == WEIGHT and tensor.name not in listed:
            declared = helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
            graph.input.insert(len(listed), declared)


def _move_out(model: Any, file: Any, path: str) -> None:
    for tensor in model.graph.initializer:
        if len(data := tensor.raw_data) > _SMALL:
            file.write(bytes(-file.tell() % 4096))  # so that a runtime can map it
            place = {"location": os.path.basename(path), "offset": file.tell(), "length": len(data)}
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            file.write(data)
            tensor.ClearField("raw_data")
            tensor.data_location = tensor.EXTERNAL
