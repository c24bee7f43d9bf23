"""Quantized activations. Each computes in float32, and rounds to a grid of its own."""

from __future__ import annotations

from typing import Any, ClassVar

import tinytensor
from tinytensor import nn
from tinytensor._tensor import Tensor
from tinytensor.ao.nn.quantized.modules.utils import (
    _observed_grid,
    _quantize_weight,
    _requantized,
    _Saving,
    _weight_observer,
)
from tinytensor.operators.quantized._quantized import checked

__all__ = ["ELU", "Dropout", "Hardswish", "LeakyReLU", "PReLU", "ReLU6", "Sigmoid", "Softmax"]


class _Requantizing(_Saving):
    """Comes before a float layer among the bases, and rounds what that layer gives."""

    _copied: ClassVar[tuple[str, ...]] = ()  # the arguments that `from_float` reads off the layer

    def _set_grid(self, scale: Any, zero_point: Any, device: Any = None) -> None:
        if "scale" in self._unlisted:
            self.scale, self.zero_point = float(scale), int(zero_point)
        else:
            self.register_buffer("scale", tinytensor.tensor(float(scale), device=device))
            self.register_buffer("zero_point", tinytensor.tensor(int(zero_point), device=device))

    def _in_floats(self, values: Tensor) -> Tensor:
        return super().forward(values)

    def forward(self, input: Tensor) -> Tensor:
        with tinytensor.no_grad():
            values = self._in_floats(checked(self._get_name(), input).dequantize())
        return _requantized(values, input, self.scale, self.zero_point)

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """From a float layer that `prepare` has given an observer."""
        make: Any = cls
        scale, zero_point = _observed_grid(mod)
        settings = {name: getattr(mod, name) for name in cls._copied}
        return make(scale=scale, zero_point=zero_point, **settings)


class Hardswish(_Requantizing, nn.Hardswish):
    """`nn.Hardswish` of a quantized tensor."""

    def __init__(
        self, scale: float, zero_point: int, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__()
        self._set_grid(scale, zero_point, device)


class LeakyReLU(_Requantizing, nn.LeakyReLU):
    """`nn.LeakyReLU` of a quantized tensor, which it never changes in place."""

    _copied = ("negative_slope", "inplace")

    def __init__(
        self,
        scale: float,
        zero_point: int,
        negative_slope: float = 0.01,
        inplace: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(negative_slope, inplace)
        self._set_grid(scale, zero_point, device)


class ELU(_Requantizing, nn.ELU):
    """`nn.ELU` of a quantized tensor."""

    _copied, _unlisted = ("alpha",), ("scale", "zero_point")

    def __init__(self, scale: float, zero_point: int, alpha: float = 1.0) -> None:
        super().__init__(alpha)
        self._set_grid(scale, zero_point)


class Softmax(_Requantizing, nn.Softmax):
    """`nn.Softmax` of a quantized tensor."""

    _copied, _unlisted = ("dim",), ("scale", "zero_point")

    def __init__(self, dim: int | None = None, scale: float = 1.0, zero_point: int = 0) -> None:
        super().__init__(dim)
        self._set_grid(scale, zero_point)


class Sigmoid(_Requantizing, nn.Sigmoid):
    """`nn.Sigmoid` of a quantized tensor, on a grid of one's own choosing."""

    _unlisted = ("scale", "zero_point")

    def __init__(self, output_scale: float, output_zero_point: int) -> None:
        super().__init__()
        self._set_grid(output_scale, output_zero_point)

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        return cls(*_observed_grid(mod))


class PReLU(_Requantizing):
    """`nn.PReLU` of a quantized tensor, with quantized slopes."""

    _unlisted = ("scale", "zero_point", "weight")

    def __init__(self, output_scale: float, output_zero_point: int, num_parameters: int = 1):
        super().__init__()
        self.num_parameters = num_parameters
        self._set_grid(output_scale, output_zero_point)
        slopes = tinytensor.zeros(num_parameters, dtype=tinytensor.float32)
        self.set_weight(tinytensor.quantize_per_tensor(slopes, 1.0, 0, tinytensor.quint8))

    def set_weight(self, w: Tensor) -> None:
        """Replace the slopes."""
        self.weight = w

    def _move(self, move: Any) -> None:
        self.set_weight(move(self.weight))

    def _in_floats(self, values: Tensor) -> Tensor:
        return values.prelu(self.weight.dequantize())

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        layer = cls(*_observed_grid(mod), mod.num_parameters)
        layer.set_weight(_quantize_weight(mod.weight, _weight_observer(mod)))
        return layer


class ReLU6(_Saving, nn.ReLU):
    """Clamps a quantized tensor to the codes for 0 and 6."""

    def forward(self, input: Tensor) -> Tensor:
        return input.clamp_(0, 6) if self.inplace else input.clamp(0, 6)

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> ReLU6:
        """From `nn.ReLU6`."""
        return cls(mod.inplace)


class Dropout(_Saving, nn.Dropout):
    """Does nothing, in training mode too, since a quantized model does not train."""

    def forward(self, input: Tensor) -> Tensor:
        return input

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Dropout:
        """From `nn.Dropout`."""
        return cls(mod.p, mod.inplace)
