"""Names that libraries import, for features that tinytensor lacks. Using one raises."""

from __future__ import annotations

import enum
import functools
from typing import Any

from tinytensor.compat.registry import defer, lack, provide, refuse, unchanged


def _choices(modules: str, name: str, members: str) -> None:
    """An enumeration, whose members libraries use as default arguments."""
    make: Any = enum.Enum
    defer(modules, **{name: functools.partial(make, name, members)})


class _AbsentDType:
    """Can be compared and put in tables. Any operator that is given one raises."""

    is_signed = property(lambda self: not self._name.startswith("u"))
    is_floating_point = property(lambda self: self._name.startswith("float"))
    is_complex = property(lambda self: self._name.startswith("complex"))

    def __init__(self, name: str, itemsize: int) -> None:
        self._name, self.itemsize = name, itemsize

    def __repr__(self) -> str:
        return f"torch.{self._name}"

    def __torch_function__(self, func: Any, *call: Any) -> Any:
        refuse(func.name, f"the dtype {self._name}")


for _size, _names in {
    1: """float4_e2m1fn_x2
        quint4x2 quint2x4 uint1 uint2 uint3 uint4 uint5 uint6 uint7 int1 int2 int3
        int4 int5 int6 int7""",
    4: "complex32",
}.items():
    provide("", **{name: _AbsentDType(name, _size) for name in _names.split()})


lack("_C", "a dispatcher", "_ExcludeDispatchKeyGuard")
provide("_C", DispatchKeySet=lambda key: frozenset([key]))
_choices("_C", "DispatchKey", "CPU CUDA Meta Autograd AutocastCPU AutocastCUDA AutocastXPU")
lack("utils._python_dispatch", "a dispatcher", "TorchDispatchMode")
lack("sparse", "semi-structured sparsity", "SparseSemiStructuredTensor to_sparse_semi_structured")
lack("_subclasses, _subclasses.fake_tensor", "fake tensors", "FakeTensor FakeTensorMode")
lack("utils.cpp_extension", "C++ extensions", "load load_inline BuildExtension CppExtension")
lack("utils.cpp_extension", "C++ extensions", "CUDAExtension")
lack("utils.data", "data pipes", "IterDataPipe MapDataPipe")
lack("utils.data.datapipes.iter", "data pipes", "Batcher")
provide("utils.data", functional_datapipe=lambda name, **options: unchanged)  # names a data pipe
lack("_tensor_str", "PyTorch's own printer", "PRINT_OPTS _add_suffixes _tensor_str _str_intern")
lack("hub", "a loader of code from repositories", "load list help")
lack("", "PyTorch's own reader; use load", "PyTorchFileReader")
lack("_higher_order_ops.associative_scan", "higher-order operators", "associative_scan")
lack("utils.mobile_optimizer", "TorchScript", "optimize_for_mobile")
lack("utils.benchmark", "PyTorch's timer; use timeit", "Timer Compare")
lack("cuda", "CUDA graphs", "CUDAGraph graph make_graphed_callables")

_FEATURE = "a compiler"
lack("", _FEATURE, "SymInt SymFloat SymBool")
lack("_dynamo, _dynamo.eval_frame", _FEATURE, "OptimizedModule export")
lack("_custom_ops, library", _FEATURE, "get_ctx")
lack("export", _FEATURE, "ExportedProgram export save load")
lack(", _C", "TorchScript", "ScriptObject Graph Node Value")
lack("onnx.symbolic_opset9, onnx.symbolic_opset11", "custom ONNX rules", "select squeeze unsqueeze")
lack(
    "nn.attention.flex_attention",
    "flex attention; use scaled_dot_product_attention",
    "AuxRequest BlockMask and_masks or_masks create_block_mask create_mask flex_attention",
)
provide("nn.attention.flex_attention", _DEFAULT_SPARSE_BLOCK_SIZE=128)

_FEATURE = "graph-mode quantization; use prepare and convert"
lack("ao.quantization.quantize_fx", _FEATURE, "prepare_fx prepare_qat_fx convert_fx fuse_fx")
lack(
    "ao.quantization, ao.quantization.qconfig_mapping",
    _FEATURE,
    "QConfigMapping get_default_qconfig_mapping get_default_qat_qconfig_mapping",
)

_FEATURE = "symbolic tracing"
lack("fx, fx.graph", _FEATURE, "Graph")
lack("fx, fx.graph_module", _FEATURE, "GraphModule")
lack("fx, fx.node", _FEATURE, "Node map_arg")
lack("fx, fx.proxy", _FEATURE, "Proxy")
lack("fx, fx._symbolic_trace", _FEATURE, "Tracer symbolic_trace")
lack("fx", _FEATURE, "Interpreter Transformer replace_pattern")
lack("fx.node", _FEATURE, "Argument Target")
lack("fx.graph_module", _FEATURE, "_CodeOnlyModule _copy_attr")
provide("fx.graph_module", _USER_PRESERVED_ATTRIBUTES_KEY="_user_preserved_attributes")

lack("profiler", "execution traces", "ExecutionTraceObserver")
