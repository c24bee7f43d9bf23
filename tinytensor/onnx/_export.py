"""`export`, with PyTorch's arguments."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.jit._recording import declared_parameters
from tinytensor.jit._tracer import state_of
from tinytensor.jit._tracing import undone
from tinytensor.jit._watching import current
from tinytensor.nn import Module
from tinytensor.onnx._program import ONNXProgram, declare_weights, require
from tinytensor.onnx.errors import OnnxExporterError
from tinytensor.utils._pytree import tree_leaves

_PUBLIC = "tinytensor.onnx"
TrainingMode = enum.Enum("TrainingMode", "EVAL PRESERVE TRAINING", module=_PUBLIC, start=0)
OperatorExportTypes = enum.Enum(
    "OperatorExportTypes",
    "ONNX ONNX_ATEN ONNX_ATEN_FALLBACK ONNX_FALLTHROUGH",
    module=_PUBLIC,
    start=0,
)


def is_in_onnx_export() -> bool:
    """Whether this thread's calls are being recorded for `export`."""
    return getattr(current(), "is_exporting", False)


@contextlib.contextmanager
def _in_mode(model: Any, training: TrainingMode) -> Iterator[None]:
    owner = getattr(model, "__self__", model)
    modes = {part: part.training for part in owner.modules()} if isinstance(owner, Module) else {}
    try:
        if modes and training is not TrainingMode.PRESERVE:
            owner.train(training is TrainingMode.TRAINING)
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode


def _ends_in_keywords(model: Any, args: tuple[Any, ...], dynamo: bool) -> bool:
    """The older way to give keywords is a dict after the other arguments."""
    if not args or type(args[-1]) is not dict:
        return False
    if not dynamo or not args[-1]:
        return True
    return set(args[-1]) <= {each.name for each in declared_parameters(model)[len(args) - 1 :]}


def export(
    model: Any,
    args: Any = (),
    f: Any = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    verbose: bool | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset_version: int | None = None,
    dynamo: bool = True,
    external_data: bool = True,
    dynamic_shapes: Any = None,
    custom_translation_table: Any = None,
    report: bool = False,
    optimize: bool = True,
    verify: bool = False,
    profile: bool = False,
    dump_exported_program: bool = False,
    artifacts_dir: Any = ".",
    export_params: bool = True,
    keep_initializers_as_inputs: bool | None = False,
    dynamic_axes: Mapping[str, Any] | None = None,
    training: TrainingMode = TrainingMode.EVAL,
    operator_export_type: OperatorExportTypes = OperatorExportTypes.ONNX,
    do_constant_folding: bool = True,
    custom_opsets: Mapping[str, int] | None = None,
    export_modules_as_functions: Any = False,
    autograd_inlining: bool = True,
) -> ONNXProgram:
    """Trace a module or function on `args`, and write it as ONNX to the path or file `f`, if given.

    Sizes are fixed, except those that `dynamic_axes` or `dynamic_shapes` names. The model and the
    arguments are left as they were. `verify` compares onnxruntime's outputs with the model's.
    """
    require("onnx", "onnx.export")
    from tinytensor.onnx._model import USUAL_OPSET, Exporter

    lacking = {
        "custom_translation_table": custom_translation_table,
        "custom_opsets": custom_opsets,
        "export_modules_as_functions": export_modules_as_functions,
        "operator_export_type": operator_export_type is not OperatorExportTypes.ONNX,
        "autograd_inlining": not autograd_inlining,
        **{"report": report, "profile": profile, "dump_exported_program": dump_exported_program},
    }
    for option in filter(lacking.get, lacking):
        raise NotImplementedError(f"export: {option!r} can only have its default value")
    if not callable(model):
        raise TypeError(f"export: expected a module or function, got {type(model).__name__}")
    if not isinstance(training, TrainingMode):
        raise TypeError(f"export: 'training' must be a TrainingMode, got {training!r}")
    args, kwargs = args if type(args) is tuple else (args,), dict(kwargs or {})
    if not kwargs and _ends_in_keywords(model, args, dynamo):
        args, kwargs = args[:-1], args[-1]
    opset = USUAL_OPSET if opset_version is None else opset_version
    folds = do_constant_folding and optimize
    exporter = Exporter(
        opset, export_params, folds, input_names, output_names, dynamic_axes, dynamic_shapes
    )
    with _in_mode(model, training):
        program = exporter.export(model, args, kwargs)
        if verify:
            _verify(program, model, args, kwargs)
    if keep_initializers_as_inputs:
        declare_weights(program.model_proto, keep=True)
    if verbose:
        print(program)
    if f is not None:
        program.save(f, external_data=None if external_data else False)
    return program


def _verify(program: ONNXProgram, model: Any, args: Any, kwargs: Any) -> None:
    found = program(*args, **kwargs)
    owner = getattr(model, "__self__", model)
    state = state_of(owner if isinstance(owner, Module) else None).values()
    inputs = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
    with tinytensor.no_grad(), undone([*state, *inputs]):
        leaves = [leaf for leaf in tree_leaves(model(*args, **kwargs)) if leaf is not None]
        expected = [tinytensor.as_tensor(x).to("cpu", copy=True) for x in leaves]
    try:
        tinytensor.testing.assert_close(found, expected, rtol=1e-3, atol=1e-4, equal_nan=True)
    except AssertionError as error:
        raise OnnxExporterError(f"export: onnxruntime's outputs differ: {error}") from None
