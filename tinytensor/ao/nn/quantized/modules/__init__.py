"""The quantized layers, and the two that stand at the ends of a quantized model."""

from __future__ import annotations

from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.ao.nn.quantized.modules.activation import (
    ELU,
    Dropout,
    Hardswish,
    LeakyReLU,
    PReLU,
    ReLU6,
    Sigmoid,
    Softmax,
)
from tinytensor.ao.nn.quantized.modules.conv import (
    Conv1d,
    Conv2d,
    Conv3d,
    ConvTranspose1d,
    ConvTranspose2d,
    ConvTranspose3d,
)
from tinytensor.ao.nn.quantized.modules.embedding_ops import Embedding, EmbeddingBag
from tinytensor.ao.nn.quantized.modules.functional_modules import FloatFunctional, QFunctional
from tinytensor.ao.nn.quantized.modules.linear import Linear
from tinytensor.ao.nn.quantized.modules.normalization import (
    BatchNorm2d,
    BatchNorm3d,
    GroupNorm,
    InstanceNorm1d,
    InstanceNorm2d,
    InstanceNorm3d,
    LayerNorm,
)
from tinytensor.ao.nn.quantized.modules.utils import _observed_grid
from tinytensor.nn import Module
from tinytensor.nn import factory_kwargs as _merged

__all__: list[str] = [
    "ELU", "BatchNorm2d", "BatchNorm3d", "Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d",
    "ConvTranspose2d", "ConvTranspose3d", "DeQuantize", "Dropout", "Embedding", "EmbeddingBag",
    "FloatFunctional", "GroupNorm", "Hardswish", "InstanceNorm1d", "InstanceNorm2d",
    "InstanceNorm3d", "LayerNorm", "LeakyReLU", "Linear", "PReLU", "QFunctional", "Quantize",
    "ReLU6", "Sigmoid", "Softmax",
]  # fmt: skip


class Quantize(Module):
    """Quantizes its float input with a fixed scale and zero point."""

    def __init__(
        self, scale: float, zero_point: int, dtype: Any, factory_kwargs: Any = None
    ) -> None:
        super().__init__()
        options = _merged(factory_kwargs)
        self.register_buffer("scale", tinytensor.tensor([float(scale)], **options))
        self.register_buffer("zero_point", self.scale.new_tensor([int(zero_point)], dtype=int))
        self.dtype = dtype

    def forward(self, X: Tensor) -> Tensor:
        return tinytensor.quantize_per_tensor(X, self.scale, self.zero_point, self.dtype)

    @classmethod
    def from_float(cls, mod: Module, use_precomputed_fake_quant: bool = False) -> Quantize:
        """From a `QuantStub` that has been observed."""
        return cls(*_observed_grid(mod), mod.activation_post_process.dtype)

    def extra_repr(self) -> str:
        return self._settings("scale", "zero_point", "dtype")


class DeQuantize(Module):
    """Turns a quantized tensor back into float32."""

    def forward(self, Xq: Tensor) -> Tensor:
        return Xq.dequantize()

    @classmethod
    def from_float(cls, mod: Module, use_precomputed_fake_quant: bool = False) -> DeQuantize:
        """From a `DeQuantStub`."""
        return cls()
