"""A qconfig says which observers a layer gets: one for what it puts out, and one for its weight."""

from __future__ import annotations

from collections import namedtuple
from typing import Any

import tinytensor
from tinytensor import nn
from tinytensor.ao.quantization import fake_quantize as _fake
from tinytensor.ao.quantization import observer as _observer
from tinytensor.backends.quantized import supported_engines

__all__ = [
    "QConfig",
    "QConfigDynamic",
    "default_activation_only_qconfig",
    "default_debug_qconfig",
    "default_dynamic_qconfig",
    "default_per_channel_qconfig",
    "default_per_channel_symmetric_qnnpack_qat_qconfig",
    "default_per_channel_symmetric_qnnpack_qconfig",
    "default_qat_qconfig",
    "default_qat_qconfig_v2",
    "default_qconfig",
    "default_symmetric_qnnpack_qat_qconfig",
    "default_symmetric_qnnpack_qconfig",
    "default_weight_only_qconfig",
    "float16_dynamic_qconfig",
    "float_qparams_weight_only_qconfig",
    "get_default_qat_qconfig",
    "get_default_qconfig",
    "per_channel_dynamic_qconfig",
    "qconfig_equals",
]  # fmt: skip


class QConfig(namedtuple("QConfig", ["activation", "weight"])):
    """Two makers of observers: classes, or what their `with_args` gives."""

    __slots__ = ()

    def __new__(cls, activation: Any, weight: Any) -> Any:
        if isinstance(activation, nn.Module) or isinstance(weight, nn.Module):
            raise ValueError(
                "QConfig: each layer needs an observer of its own, so give the class, or "
                "Observer.with_args(...), and not an instance"
            )
        return super().__new__(cls, activation, weight)


class QConfigDynamic(QConfig):
    """The older name for the qconfig of a dynamic layer."""

    __slots__ = ()

    def __new__(cls, activation: Any = nn.Identity, weight: Any = nn.Identity) -> Any:
        return super().__new__(cls, activation, weight)


def qconfig_equals(q1: QConfig | None, q2: QConfig | None) -> bool:
    """Whether two qconfigs make the same observers."""

    def recipe(maker: Any) -> Any:
        if not isinstance(maker, _observer._PartialWrapper):
            return maker
        return maker.p.func, {name: recipe(value) for name, value in maker.p.keywords.items()}

    return list(map(recipe, q1 or ())) == list(map(recipe, q2 or ()))


_WHOLE, _BY_ROW = _observer.default_weight_observer, _observer.default_per_channel_weight_observer
_HALF = _observer.PlaceholderObserver.with_args(dtype=tinytensor.float16)

default_qconfig = QConfig(_observer.default_observer, _WHOLE)
default_per_channel_qconfig = QConfig(_observer.default_observer, _BY_ROW)
default_debug_qconfig = QConfig(_observer.default_debug_observer, _WHOLE)
default_dynamic_qconfig = QConfig(_observer.default_dynamic_quant_observer, _WHOLE)
per_channel_dynamic_qconfig = QConfig(_observer.default_dynamic_quant_observer, _BY_ROW)
float16_dynamic_qconfig = QConfig(_HALF.with_args(is_dynamic=True), _HALF)
float_qparams_weight_only_qconfig = QConfig(
    _observer.default_placeholder_observer, _observer.default_float_qparams_observer
)
default_qat_qconfig = QConfig(_fake.default_fake_quant, _fake.default_weight_fake_quant)
default_qat_qconfig_v2 = QConfig(
    _fake.default_fused_act_fake_quant, _fake.default_fused_wt_fake_quant
)
default_weight_only_qconfig = QConfig(nn.Identity, _fake.default_weight_fake_quant)
default_activation_only_qconfig = QConfig(_fake.default_fake_quant, nn.Identity)

# Signed activations, and weights without the code -128.
_FINE = {"dtype": tinytensor.qint8, "eps": 2.0**-12}
_SIGNED = _observer.HistogramObserver.with_args(**_FINE)
_SIGNED_FAKE = _fake.default_fused_act_fake_quant.with_args(**_FINE, quant_min=-128, quant_max=127)
_EVEN = {**_FINE, "quant_min": -127, "quant_max": 127}
default_symmetric_qnnpack_qconfig = QConfig(_SIGNED, _WHOLE.with_args(**_EVEN))
default_per_channel_symmetric_qnnpack_qconfig = QConfig(_SIGNED, _BY_ROW.with_args(**_EVEN))
default_symmetric_qnnpack_qat_qconfig = QConfig(
    _SIGNED_FAKE, _fake.default_fused_wt_fake_quant.with_args(**_EVEN)
)
default_per_channel_symmetric_qnnpack_qat_qconfig = QConfig(
    _SIGNED_FAKE, _fake.default_fused_per_channel_wt_fake_quant.with_args(**_EVEN)
)


def _habits(name: str, backend: str, version: int, versions: int) -> tuple[bool, bool]:
    """Whether the engine's activations have 7 bits, and its weights a scale for each row."""
    if backend not in supported_engines or version not in range(versions):
        raise AssertionError(
            f"{name}: the backend must be in {supported_engines} and the version below {versions}, "
            f"got {backend!r} and {version!r}"
        )
    return backend in ("x86", "fbgemm"), backend != "qnnpack"


def get_default_qconfig(backend: str = "x86", version: int = 0) -> QConfig:
    """For calibration, with the settings that PyTorch's engine of this name needs."""
    reduced, by_row = _habits("get_default_qconfig", backend, version, 1)
    activation = _observer.HistogramObserver.with_args(reduce_range=reduced)
    return QConfig(activation, _BY_ROW if by_row else _WHOLE)


def get_default_qat_qconfig(backend: str = "x86", version: int = 1) -> QConfig:
    """For training with fake quantization. Version 1 has the fused fake quantizers."""
    reduced, by_row = _habits("get_default_qat_qconfig", backend, version, 2)
    activation, weight = default_qat_qconfig_v2 if version else default_qat_qconfig
    if by_row and version:
        weight = _fake.default_fused_per_channel_wt_fake_quant
    elif by_row:
        weight = _fake.default_per_channel_weight_fake_quant
    return QConfig(activation.with_args(reduce_range=reduced), weight)
