"""`compile`, TorchScript and their hints. Everything runs eagerly, which gives the same results."""

from __future__ import annotations

import contextlib
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tinytensor
from tinytensor.compat.registry import (
    borrow,
    defer,
    never,
    nothing_to_do,
    provide,
    provided,
    refuse,
    unchanged,
)


def _marker(fn: Any = None, *args: Any, **options: Any) -> Any:
    """A decorator, with or without options, that marks code for a compiler."""
    return fn if callable(fn) or isinstance(fn, (property, list, tuple)) else unchanged


@contextlib.contextmanager
def _region(*args: Any, **kwargs: Any) -> Iterator[None]:
    """A decorator or `with` block that sets options of a compiler."""
    yield


@provided("")
def compile(
    model: Callable[..., Any] | None = None,
    *,
    fullgraph: bool = False,
    dynamic: bool | None = None,
    backend: Any = "inductor",
    mode: str | None = None,
    options: dict[str, Any] | None = None,
    disable: bool = False,
    **other_options: Any,
) -> Any:
    """Return `model` itself: tinytensor compiles nothing."""
    if model is not None and not callable(model):
        raise TypeError(f"compile: expected a module or function, got {type(model).__name__}")
    return unchanged if model is None else model


def _each(value: Any, names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), value)


provide(
    "compiler, _dynamo, _dynamo.decorators",
    **_each(never, "is_compiling is_dynamo_compiling is_exporting"),
    **_each(_marker, "disable allow_in_graph disallow_in_graph assume_constant_result"),
    **_each(_marker, "nonstrict_trace nested_compile_region"),
    **_each(nothing_to_do, "reset graph_break cudagraph_mark_step_begin mark_static_address"),
    **_each(nothing_to_do, "mark_dynamic maybe_mark_dynamic mark_static"),
    set_stance=_region,
    list_backends=lambda *args, **options: [],
    compile=compile,
)
provide("_dynamo", optimize=lambda *args, **options: unchanged, is_dynamo_supported=never)
provide("_dynamo.eval_frame", is_dynamo_supported=never)
provide("_dynamo.utils", is_compile_supported=never)
provide("_inductor", cudagraph_mark_step_begin=nothing_to_do)
provide("_dynamo.config, _inductor.config, _inductor.config.triton", patch=_region)
# Our vmap takes a batched number as an index by itself.
provide("_dynamo._trace_wrapped_higher_order_op", TransformGetItemToIndex=_region)
provide("_functorch.config, compiler.config", patch=_region)
provide("_dynamo.config", cache_size_limit=8, recompile_limit=8, accumulated_cache_size_limit=256)
provide("_dynamo.config", **_each(False, "suppress_errors verbose capture_scalar_outputs"))
provide("_logging", set_logs=nothing_to_do)
provide("_utils", is_compiling=never)


@provided("")
def cond(pred: Any, true_fn: Any, false_fn: Any, operands: Sequence[Any] = ()) -> Any:
    return (true_fn if pred else false_fn)(*operands)


@provided("")
def while_loop(cond_fn: Any, body_fn: Any, carried_inputs: Sequence[Any]) -> Any:
    while cond_fn(*carried_inputs):
        carried_inputs = body_fn(*carried_inputs)
    return carried_inputs


provide("fx", wrap=unchanged)
provide("fx._symbolic_trace", is_fx_tracing=never, is_fx_symbolic_tracing=never)
provide("fx.experimental.symbolic_shapes", **_each(bool, "guard_or_false guard_or_true"))
provide("fx.experimental.symbolic_shapes", statically_known_true=bool)
provide("onnx.symbolic_helper", parse_args=lambda *kinds: unchanged)

provide(
    "jit, _jit_internal",
    is_scripting=never,
    **_each(_marker, "script script_method ignore unused export interface _drop"),
    **_each(_marker, "script_if_tracing _script_if_tracing _overload _overload_method"),
    _copy_to_script_wrapper=unchanged,
    **_each(nothing_to_do, "enable_onednn_fusion set_fusion_strategy"),
    **_each(_region, "optimized_execution fuser"),
    annotate=lambda the_type, the_value: the_value,
    Attribute=lambda value, type: value,
    Final=typing.Final,
)
provide("_C", _get_tracing_state=nothing_to_do)
provide("_C", **_each(nothing_to_do, "_jit_set_profiling_executor _jit_set_profiling_mode"))
provide("_C", **_each(nothing_to_do, "_jit_override_can_fuse_on_cpu _jit_override_can_fuse_on_gpu"))
provide("_C", **_each(nothing_to_do, "_jit_set_texpr_fuser_enabled _jit_set_nvfuser_enabled"))
provide("_C", **_each(never, "_jit_can_fuse_on_cpu _jit_can_fuse_on_gpu"))
provide(
    "jit.annotations, _jit_internal",
    **{name: getattr(typing, name) for name in ("Any", "Dict", "List", "Optional", "Tuple")},
    **_each(list, "BroadcastingList1 BroadcastingList2 BroadcastingList3"),
)
borrow("jit._script", "jit", "RecursiveScriptModule ScriptModule")
borrow(", _C", "jit", "ScriptFunction ScriptModule")
borrow("_jit_internal", "jit", "is_tracing")


@provided("autograd.profiler")
def emit_nvtx(enabled: bool = True, record_shapes: bool = False) -> Any:
    """Raises if it is `enabled`."""
    return refuse("emit_nvtx", "NVTX ranges") if enabled else contextlib.nullcontext()


@provided("autograd")
def _profiler_enabled() -> bool:
    return tinytensor.profiler._recorder.running.recorder is not None


borrow("autograd.profiler", "profiler", "record_function kineto_available")
borrow("autograd", "profiler", "DeviceType ProfilerActivity kineto_available")
borrow("autograd.profiler, autograd.profiler_util", "profiler._events", "EventList FunctionEvent")
borrow("_C._profiler", "profiler._profile", "_ExperimentalConfig")
defer("autograd.profiler", profile=lambda: tinytensor.profiler._profile.plain_profile)
provide("cuda.nvtx", range=_region, **_each(nothing_to_do, "range_push range_pop mark"))
