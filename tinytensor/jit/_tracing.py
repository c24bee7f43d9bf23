"""`trace` and `trace_module`, and their check that a replay gives what the Python does."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import tinytensor
from tinytensor._hollow import Hollow
from tinytensor._tensor import Tensor
from tinytensor.jit._graph import Graph, Value
from tinytensor.jit._listing import as_code
from tinytensor.jit._modules import RecursiveScriptModule, mirror
from tinytensor.jit._recording import record
from tinytensor.jit._replay import Program, ScriptFunction
from tinytensor.jit._submodules import Calls
from tinytensor.jit._tracer import Tracer, TracerWarning, state_of
from tinytensor.jit._watching import current
from tinytensor.nn import Module
from tinytensor.utils._pytree import TreeSpec, tree_leaves, tree_map_only

Call = tuple[tuple[Any, ...], dict[str, Any]]


class TracingCheckError(Exception):
    """Tracing again, on the inputs of the check, gave another graph with other results."""

    __module__ = "tinytensor.jit"


def is_tracing() -> bool:
    """Whether this thread's calls are being recorded, by `trace` or for an export."""
    return current() is not None


def _as_call(inputs: Any, by_keyword: bool) -> Call:
    if by_keyword:
        if not isinstance(inputs, Mapping):
            raise TypeError(f"trace: inputs by keyword must be a dict, got {type(inputs).__name__}")
        call: Call = (), dict(inputs)
    else:
        call = (tuple(inputs) if isinstance(inputs, (tuple, list)) else (inputs,)), {}
    for leaf in tree_leaves(call):
        if not isinstance(leaf, Tensor):
            raise RuntimeError(
                "trace: inputs must be tensors, or tuples, lists and dicts of them, and one is a "
                f"{type(leaf).__name__}; fix that argument in a wrapper"
            )
    return call


def _containers(structure: TreeSpec) -> Iterator[Any]:
    yield structure.type
    for child in structure.children_specs:
        yield from _containers(child)


def _check_outputs(graph: Graph, strict: bool) -> None:
    for leaf in graph.returned:
        if not isinstance(leaf, Value) and (leaf is not None or graph.structure.is_leaf()):
            raise RuntimeError(
                "trace: outputs must be tensors, or tuples, lists and dicts of them, and one is a "
                f"{type(leaf).__name__}"
            )
    kinds = [kind for kind in _containers(graph.structure) if strict and isinstance(kind, type)]
    advice = "a replay always gives the traced {}; pass strict=False if that is right"
    if any(issubclass(kind, Mapping) for kind in kinds):
        raise RuntimeError(f"trace: the output holds a dict, and {advice.format('keys')}")
    if list in kinds:
        message = f"trace: the output holds a list, and {advice.format('length')}"
        warnings.warn(message, TracerWarning, stacklevel=4)


def _copies(call: Call) -> Call:
    return tree_map_only(Tensor, lambda x: x.detach().clone().requires_grad_(x.requires_grad), call)


@contextlib.contextmanager
def undone(tensors: Sequence[Tensor]) -> Iterator[None]:
    """Afterwards these tensors, and the random generators, are as they were."""
    dense = [x for x in tensors if not isinstance(x, Hollow) and not x.is_meta]
    before = [tensor.detach().clone() for tensor in dense]
    devices = {tensor.device.index for tensor in tensors if tensor.is_cuda}
    try:
        with tinytensor.random.fork_rng(list(devices)):
            yield
    finally:
        for tensor, old in zip(dense, before, strict=True):
            if not tensor.equal(old):
                tensor.data.copy_(old)


def _differs(first: Sequence[Any], second: Sequence[Any], tolerance: float) -> str:
    """How two lists of tensors differ, or "" if they do not."""
    if len(first) != len(second):
        return f"there are {len(first)} tensors and not {len(second)}"
    for place, (ours, theirs) in enumerate(zip(first, second, strict=True)):
        if isinstance(ours, Tensor) and isinstance(theirs, Tensor) and not ours.is_meta:
            try:
                tinytensor.testing.assert_close(
                    ours, theirs, rtol=tolerance, atol=tolerance, equal_nan=True
                )
            except AssertionError as error:
                return f"number {place}: {error}"
    return ""


def _check(
    traced: ScriptFunction, function: Any, call: Call, written: Sequence[Tensor], tolerance: float
) -> None:
    """Each run gets the same inputs, state and random numbers, and leaves them as they were."""
    graph, module = traced.graph, traced._module

    def outputs(run: Callable[..., Any]) -> list[Any]:
        with undone([*written, *(x.new_empty(0) for x in tree_leaves(call) if x.is_cuda)]):
            args, kwargs = _copies(call)
            leaves = tree_leaves(run(*args, **kwargs), lambda x: isinstance(x, tinytensor.Size))
            return [x.detach().clone() if isinstance(x, Tensor) else x for x in leaves]

    expected = outputs(function)
    try:
        difference = _differs(outputs(traced), expected, tolerance)
    except (RuntimeError, IndexError) as error:
        raise TracingCheckError(f"trace: the replay fails on a check's inputs: {error}") from error
    if not difference:
        return
    with undone(written), warnings.catch_warnings():
        warnings.simplefilter("ignore", TracerWarning)
        owner = getattr(function, "__self__", function) if module is not None else None
        with Calls(tracer := Tracer(owner), owner).noted():  # as in the first trace
            again = record(tracer, function, owner, *_copies(call), graph.name)
    message = f"trace: the replay's outputs differ from the Python's ({difference})"
    if as_code(again, is_method=False) != as_code(graph, is_method=False) or _differs(
        list(again.constants.values()), list(graph.constants.values()), tolerance
    ):
        raise TracingCheckError(f"{message}, and a second trace records other calls or constants")
    warnings.warn(message, TracerWarning, stacklevel=4)


def _trace(
    function: Any,
    module: Module | None,
    name: str,
    call: Call,
    checks: list[Call] | None,
    tolerance: float,
    strict: bool,
    force_outplace: bool,
) -> tuple[Program, dict[Module, Graph]]:
    """Also gives the graphs of the submodules that can be called alone."""
    checks = [_copies(call)] if checks is None else checks  # the trace may write to its inputs
    tracer = Tracer(module)
    with (calls := Calls(tracer, module)).noted():
        graph = record(tracer, function, module, *(_copies(call) if force_outplace else call), name)
    _check_outputs(graph, strict)
    program = Program(graph)
    written = [*state_of(module).values(), *graph.constants.values()] if tracer.writes else []
    for check in checks:
        _check(ScriptFunction(program, module), function, check, written, tolerance)
    return program, calls.graphs(graph)


def trace(
    func: Any,
    example_inputs: Any = None,
    optimize: bool | None = None,
    check_trace: bool = True,
    check_inputs: Sequence[Any] | None = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    _force_outplace: bool = False,
    _module_class: Any = None,
    _compilation_unit: Any = None,
    example_kwarg_inputs: Mapping[str, Any] | None = None,
    _store_inputs: bool = True,
) -> Any:
    """Run a function or module once, and return one that repeats the operators that it called.

    A traced module shares the original's parameters. Sizes are followed, so it takes other batch
    sizes. With `check_trace`, a replay is compared with the Python on each of `check_inputs`, or on
    the examples. `strict` objects to lists and dicts among the outputs.
    """
    if not callable(func):
        raise TypeError(f"trace: expected a function or a module, got {type(func).__name__}")
    if isinstance(func, (RecursiveScriptModule, ScriptFunction)) or is_tracing():
        return func
    by_keyword = example_kwarg_inputs is not None
    if by_keyword == (example_inputs is not None):
        raise RuntimeError("trace: needs either 'example_inputs' or 'example_kwarg_inputs'")
    inputs = example_kwarg_inputs if by_keyword else example_inputs
    name = "forward" if isinstance(func, Module) else getattr(func, "__name__", "function")
    module = func if isinstance(func, Module) else getattr(func, "__self__", None)
    if isinstance(module, Module):
        if name != "forward":
            raise AttributeError(f"trace: {name!r} is not the module's forward; use trace_module")
        checks = None if check_inputs is None else [{name: each} for each in check_inputs]
        settings = (check_tolerance, strict, _force_outplace, _module_class, None, by_keyword)
        return trace_module(module, {name: inputs}, optimize, check_trace, checks, *settings)
    _check_options(optimize, _module_class)
    calls = None if check_inputs is None else [_as_call(x, by_keyword) for x in check_inputs]
    name = name if name.isidentifier() else "function"
    call, calls = _as_call(inputs, by_keyword), calls if check_trace else []
    program, _ = _trace(func, None, name, call, calls, check_tolerance, strict, _force_outplace)
    return ScriptFunction(program)


def trace_module(
    mod: Module,
    inputs: Mapping[str, Any],
    optimize: bool | None = None,
    check_trace: bool = True,
    check_inputs: Sequence[Mapping[str, Any]] | None = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
    _force_outplace: bool = False,
    _module_class: Any = None,
    _compilation_unit: Any = None,
    example_inputs_is_kwarg: bool = False,
    _store_inputs: bool = True,
) -> Any:
    """`trace` for several methods of a module. `inputs` has examples under each method's name."""
    if not isinstance(mod, Module):
        raise AttributeError(f"trace_module: expected a module, got {type(mod).__name__}")
    if not isinstance(inputs, Mapping):
        raise AttributeError("trace_module: 'inputs' must be a dict from methods' names to inputs")
    _check_options(optimize, _module_class)
    if is_tracing():
        return mod
    programs, by_keyword = {}, example_inputs_is_kwarg
    graphs: dict[Module, Graph] = {}
    for name, examples in inputs.items():
        method = mod if name == "forward" else getattr(mod, name)
        checks = [_as_call(each[name], by_keyword) for each in check_inputs or () if name in each]
        wanted = (checks or None) if check_trace else []
        call = _as_call(examples, by_keyword)
        programs[name], parts = _trace(
            method, mod, name, call, wanted, check_tolerance, strict, _force_outplace
        )
        graphs = parts | graphs
    traced = mirror(mod, graphs, {})  # only now, as a module may add members when it first runs
    traced._programs = programs
    return traced


def _check_options(optimize: bool | None, module_class: Any) -> None:
    if module_class is not None:
        raise NotImplementedError("trace: '_module_class' is not supported")
    if optimize is not None:
        warnings.warn("trace: 'optimize' has no effect", FutureWarning, stacklevel=3)
