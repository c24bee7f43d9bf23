"""Marks for where a model's tensors become quantized, and where they become floats again."""

from __future__ import annotations

from typing import Any

from tinytensor import nn
from tinytensor._tensor import Tensor

__all__ = ["DeQuantStub", "QuantStub", "QuantWrapper"]


class _Stub(nn.Module):
    def __init__(self, qconfig: Any = None) -> None:
        super().__init__()
        if qconfig is not None:
            self.qconfig = qconfig

    def forward(self, x: Tensor) -> Tensor:
        return x


class QuantStub(_Stub):
    """Does nothing, until `convert` makes it quantize its input."""


class DeQuantStub(_Stub):
    """Does nothing, until `convert` makes it dequantize its input."""


class QuantWrapper(nn.Module):
    """`module` between a `QuantStub` and a `DeQuantStub`."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        qconfig = getattr(module, "qconfig", None)
        self.quant, self.dequant, self.module = QuantStub(qconfig), DeQuantStub(qconfig), module
        self.train(module.training)

    def forward(self, X: Tensor) -> Tensor:
        return self.dequant(self.module(self.quant(X)))
