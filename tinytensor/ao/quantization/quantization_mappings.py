"""Which class takes the place of which. Each function gives a table that is the caller's own."""

from __future__ import annotations

from typing import Any

from tinytensor import nn
from tinytensor.ao.nn import intrinsic, qat, quantized
from tinytensor.ao.nn.intrinsic import qat as fused_qat
from tinytensor.ao.nn.intrinsic import quantized as fused_quantized
from tinytensor.ao.nn.intrinsic.quantized import dynamic as fused_dynamic
from tinytensor.ao.nn.quantized import dynamic
from tinytensor.ao.quantization.stubs import DeQuantStub, QuantStub
from tinytensor.nn.modules.linear import NonDynamicallyQuantizableLinear

__all__ = [
    "get_default_dynamic_quant_module_mappings", "get_default_qat_module_mappings",
    "get_default_qconfig_propagation_list", "get_default_static_quant_module_mappings",
    "get_dynamic_quant_module_class", "get_static_quant_module_class",
]  # fmt: skip


def _namesakes(source: Any, target: Any, names: Any, but: str = "") -> dict[Any, Any]:
    shared = [name for name in names if hasattr(source, name) and name not in but.split()]
    return {getattr(source, name): getattr(target, name) for name in shared}


def _folded(name: str) -> Any:
    """The quantized class for a fused layer once its batch normalisation is in its weight."""
    plain = name.removesuffix("Bn1d").replace("Bn", "") if name != "ConvBn1d" else "Conv1d"
    return getattr(fused_quantized if "ReLU" in name else quantized, plain)


_STATIC = {
    QuantStub: quantized.Quantize,
    DeQuantStub: quantized.DeQuantize,
    quantized.FloatFunctional: quantized.QFunctional,
    NonDynamicallyQuantizableLinear: quantized.Linear,
    **_namesakes(nn, quantized, quantized.modules.__all__, but="Sigmoid Softmax"),
    **_namesakes(intrinsic, fused_quantized, fused_quantized.__all__),
    **_namesakes(qat, quantized, qat.__all__),
    **{getattr(fused_qat, name): _folded(name) for name in fused_qat.__all__ if name[0].isupper()},
}
_QAT = {
    NonDynamicallyQuantizableLinear: qat.Linear,
    **_namesakes(nn, qat, qat.__all__, but="Conv1d"),  # as in PyTorch, for the same state dict
    **_namesakes(intrinsic, fused_qat, fused_qat.__all__, but="ConvReLU1d"),
}
_DYNAMIC = {
    NonDynamicallyQuantizableLinear: dynamic.Linear,
    intrinsic.LinearReLU: fused_dynamic.LinearReLU,
    **_namesakes(nn, dynamic, dynamic.modules.__all__),
    **_namesakes(nn, quantized, ("Embedding", "EmbeddingBag")),
}


def get_default_static_quant_module_mappings() -> dict[Any, Any]:
    """What `convert` swaps."""
    return dict(_STATIC)


def get_default_qat_module_mappings() -> dict[Any, Any]:
    """What `prepare_qat` swaps."""
    return dict(_QAT)


def get_default_dynamic_quant_module_mappings() -> dict[Any, Any]:
    """What `quantize_dynamic` swaps."""
    return dict(_DYNAMIC)


def get_default_qconfig_propagation_list() -> set[Any]:
    """The classes that `prepare` gives an observer."""
    return {*_STATIC, *_QAT, *_DYNAMIC, nn.Sequential}


def _look_up(kind: type, table: dict[Any, Any]) -> Any:
    if kind not in table:
        raise AssertionError(f"{kind} has no quantized counterpart")
    return table[kind]


def get_static_quant_module_class(
    float_module_class: type, additional_static_quant_mapping: dict[Any, Any] | None = None
) -> Any:
    """The class that `convert` puts in the place of this one."""
    return _look_up(float_module_class, _STATIC | (additional_static_quant_mapping or {}))


def get_dynamic_quant_module_class(
    float_module_class: type, additional_dynamic_quant_mapping: dict[Any, Any] | None = None
) -> Any:
    """The class that `quantize_dynamic` puts in the place of this one."""
    return _look_up(float_module_class, _DYNAMIC | (additional_dynamic_quant_mapping or {}))
