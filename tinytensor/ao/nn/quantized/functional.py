"""The quantized layers as functions. Those with a weight pack it on every call."""

from __future__ import annotations

from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.ao.nn.quantized import modules
from tinytensor.ao.nn.quantized.modules.utils import _requantized
from tinytensor.nn import functional as F
from tinytensor.nn.functional import (
    adaptive_avg_pool2d,
    adaptive_avg_pool3d,
    avg_pool2d,
    avg_pool3d,
    hardsigmoid,
    hardtanh,
    interpolate,
    max_pool1d,
    max_pool2d,
    threshold,
    upsample,
    upsample_bilinear,
    upsample_nearest,
)
from tinytensor.operators.quantized.layers import Weights, quantized_linear

__all__ = [
    "adaptive_avg_pool2d", "adaptive_avg_pool3d", "avg_pool2d", "avg_pool3d", "celu", "clamp",
    "conv1d", "conv2d", "conv3d", "elu", "hardsigmoid", "hardswish", "hardtanh", "interpolate",
    "leaky_relu", "linear", "max_pool1d", "max_pool2d", "threshold", "upsample",
    "upsample_bilinear", "upsample_nearest",
]  # fmt: skip


def _convolution(layer_class: Any) -> Any:
    def conv(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        scale: float = 1.0,
        zero_point: int = 0,
        dtype: Any = tinytensor.quint8,
    ) -> Tensor:
        """Convolve an input of `dtype` with a qint8 weight, and round to the given grid."""
        if input.dtype is not dtype:
            raise NotImplementedError(f"{conv.__name__}: needs a {dtype} input, got {input.dtype}")
        sizes = weight.size(1) * groups, len(weight), weight.shape[2:], stride, padding, dilation
        layer = layer_class(*sizes, groups, padding_mode=padding_mode)
        layer.set_weight_bias(weight, bias)
        layer.scale, layer.zero_point = scale, zero_point
        return layer(input)

    conv.__name__ = conv.__qualname__ = layer_class.__name__.lower()
    return conv


conv1d, conv2d, conv3d = map(_convolution, (modules.Conv1d, modules.Conv2d, modules.Conv3d))


def _grid_or_own(input: Tensor, scale: float | None, zero_point: int | None) -> tuple[float, int]:
    return (
        input.q_scale() if scale is None else scale,
        input.q_zero_point() if zero_point is None else zero_point,
    )


def linear(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    scale: float | None = None,
    zero_point: int | None = None,
) -> Tensor:
    """Multiply by a qint8 weight, and round to the given grid or else to the input's."""
    grid = _grid_or_own(input, scale, zero_point)
    return quantized_linear(input, Weights(weight, bias), *grid, False)


def leaky_relu(
    input: Tensor,
    negative_slope: float = 0.01,
    inplace: bool = False,
    scale: float | None = None,
    zero_point: int | None = None,
) -> Tensor:
    """`F.leaky_relu`, rounded to the given grid or else to the input's."""
    values = F.leaky_relu(input.dequantize(), negative_slope)
    result = _requantized(values, input, *_grid_or_own(input, scale, zero_point))
    return input.copy_(result) if inplace else result


def hardswish(input: Tensor, scale: float, zero_point: int) -> Tensor:
    """`F.hardswish`, rounded to the given grid."""
    return _requantized(F.hardswish(input.dequantize()), input, scale, zero_point)


def elu(input: Tensor, scale: float, zero_point: int, alpha: float = 1.0) -> Tensor:
    """`F.elu`, rounded to the given grid."""
    return _requantized(F.elu(input.dequantize(), alpha), input, scale, zero_point)


def celu(input: Tensor, scale: float, zero_point: int, alpha: float = 1.0) -> Tensor:
    """`F.celu`, rounded to the given grid."""
    return _requantized(F.celu(input.dequantize(), alpha), input, scale, zero_point)


def clamp(input: Tensor, min_: float, max_: float) -> Tensor:
    """Clamp to the codes that are nearest to the bounds."""
    return input.clamp(min_, max_)
