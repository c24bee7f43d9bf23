"""The quantized linear layer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.ao.nn.quantized.modules.utils import (
    _blank_weight,
    _check_shape,
    _converted_weights,
    _observed_grid,
    _pack,
    _Saving,
    _Scaled,
)
from tinytensor.operators.quantized.layers import quantized_linear

__all__ = ["Linear", "LinearPackedParams"]


class LinearPackedParams(_Saving):
    """Holds a linear layer's packed weight and its bias."""

    _version = 3
    _keys = ("dtype", "_packed_params")

    def __init__(self, dtype: Any = tinytensor.qint8) -> None:
        super().__init__()
        self.set_weight_bias(_blank_weight((1, 1), dtype), None)

    def set_weight_bias(self, weight: Tensor, bias: Tensor | None) -> None:
        """A qint8 weight, or a float one to be rounded to float16."""
        self._weights: Any = _pack(weight, bias)
        self.dtype = tinytensor.qint8 if weight.is_quantized else tinytensor.float16

    def _weight_bias(self) -> tuple[Tensor, Tensor | None]:
        return self._weights.unpack()

    @property
    def _packed_params(self) -> Any:
        """What `ops.quantized.linear` takes."""
        return self._weights

    def _entries(self) -> tuple[Any, ...]:
        return self.dtype, self._weight_bias()

    def _restore(self, *entries: Any) -> None:
        dtype, (weight, bias) = entries
        _check_shape(weight, self._weights.shape)
        if dtype is not (tinytensor.qint8 if weight.is_quantized else tinytensor.float16):
            raise RuntimeError(f"a weight of {weight.dtype} cannot be packed as {dtype}")
        self.set_weight_bias(weight, bias)

    def _move(self, move: Callable[[Any], Any]) -> None:
        self.set_weight_bias(*map(move, self._weight_bias()))


class Linear(_Scaled):
    """A linear layer from and to quantized tensors, with a qint8 weight and a float bias."""

    _version = 3
    _rectified: ClassVar[bool] = False

    def __init__(
        self, in_features: int, out_features: int, bias_: bool = True, dtype: Any = tinytensor.qint8
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self._packed_params = LinearPackedParams(dtype)
        bias = tinytensor.zeros(out_features) if bias_ else None
        self.set_weight_bias(_blank_weight((out_features, in_features), dtype), bias)

    def forward(self, x: Tensor) -> Tensor:
        weights = self._packed_params._weights
        return quantized_linear(x, weights, self.scale, self.zero_point, self._rectified)

    def weight(self) -> Tensor:
        """A copy of the weight."""
        return self._weight_bias()[0]

    def bias(self) -> Tensor | None:
        """The bias, in float32."""
        return self._packed_params._weights.bias

    def _weight_bias(self) -> tuple[Tensor, Tensor | None]:
        return self._packed_params._weight_bias()

    def set_weight_bias(self, w: Tensor, b: Tensor | None) -> None:
        """Replace both. The weight is quantized per tensor, or per channel along axis 0."""
        self._packed_params.set_weight_bias(w, b)

    @classmethod
    def _from_weights(cls, mod: Any, precomputed: bool, usual: str = "") -> Any:
        weight, bias = _converted_weights(mod, precomputed, usual)
        layer = cls(weight.size(1), len(weight))
        layer.set_weight_bias(weight, bias)
        return layer

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """From a float layer that `prepare` or `prepare_qat` has given an observer."""
        layer = cls._from_weights(mod, use_precomputed_fake_quant)
        layer.scale, layer.zero_point = _observed_grid(mod)
        return layer

    def extra_repr(self) -> str:
        settings = self._settings("in_features", "out_features", "scale", "zero_point")
        return f"{settings}, qscheme={self.weight().qscheme()}"

    def __repr__(self) -> str:
        return f"{self._get_name()}({self.extra_repr()})"
