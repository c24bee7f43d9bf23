"""`ops.quantized`: the quantized layers' work as functions, with weights that are packed first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tinytensor
from tinytensor import Tensor
from tinytensor.ao.nn.quantized import QFunctional, functional
from tinytensor.ao.nn.quantized.modules.utils import _pack, _requantized
from tinytensor.nn import functional as F
from tinytensor.operators.quantized._quantized import checked
from tinytensor.operators.quantized.layers import (
    Weights,
    dynamic_linear,
    quantized_conv,
    quantized_linear,
)

_Function = Callable[..., Any]


def _weights(packed: Any, is_conv: bool = False) -> Weights:
    """A convolution's come first in a plain tuple, so that a pickle of it names nothing here."""
    found = packed[0] if is_conv and type(packed) is tuple and packed else packed
    if not isinstance(found, Weights) or is_conv != (len(found.shape) > 2):
        raise TypeError(
            f"ops.quantized: needs what {'conv' if is_conv else 'linear'}_prepack gives, got "
            f"{type(packed).__name__}"
        )
    return found


def _onto(scale: float | None, zero_point: int | None, like: Tensor) -> QFunctional:
    layer = QFunctional()
    layer.scale, layer.zero_point = functional._grid_or_own(like, scale, zero_point)
    return layer


def _arithmetic(name: str) -> _Function:
    def operator(qa: Tensor, qb: Any, scale: Any = None, zero_point: Any = None) -> Tensor:
        """Two tensors need a grid for their result. With a number, it follows from the input's."""
        is_pair = isinstance(qb, Tensor) and (qb.is_quantized or qb.ndim > 0)
        if (scale is not None, zero_point is not None) != (is_pair, is_pair):
            raise RuntimeError(
                f"ops.quantized.{name}: takes two tensors, a scale and a zero point; or a tensor "
                "and a number"
            )
        return getattr(_onto(scale, zero_point, qa), name if is_pair else f"{name}_scalar")(qa, qb)

    return operator


def _cat(qx: Sequence[Tensor], dim: int, scale: float | None, zero_point: int | None) -> Tensor:
    return _onto(scale, zero_point, qx[0]).cat(qx, dim)


def _linear_prepack(W: Tensor, B: Tensor | None = None) -> Weights:
    return _pack(checked("linear_prepack", W), B)


def _linear(X: Tensor, W_prepack: Weights, Y_scale_i: float, Y_zero_point_i: int) -> Tensor:
    return quantized_linear(X, _weights(W_prepack), Y_scale_i, Y_zero_point_i, False)


def _linear_dynamic(X: Tensor, W_prepack: Weights, reduce_range: bool = False) -> Tensor:
    return dynamic_linear(X, _weights(W_prepack), reduce_range)


def _conv_prepack(
    weight: Tensor, bias: Tensor | None, stride: Any, padding: Any, dilation: Any, groups: int
) -> tuple[Any, ...]:
    weights = Weights(checked("conv_prepack", weight), bias, groups)
    return weights, tuple(stride), tuple(padding), tuple(dilation)


def _conv(qx: Tensor, packed_weight: Any, output_scale: float, output_zero_point: int) -> Tensor:
    packed: Any = _weights(packed_weight, True), *packed_weight[1:], (0,)
    result: Any = output_scale, output_zero_point, False
    return quantized_conv(qx, *packed, *result)


def _in_floats(function: _Function) -> _Function:
    """The float function's arguments, and then the result's scale and zero point."""

    def operator(qx: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        named = [kwargs.pop(key) for key in ("output_scale", "output_zero_point") if key in kwargs]
        *settings, scale, zero_point = *args, *named
        values = function(checked(function.__name__, qx).dequantize(), *settings, **kwargs)
        return _requantized(values, qx, scale, zero_point)

    return operator


def _then_relu(function: _Function) -> _Function:
    return lambda *args, **kwargs: function(*args, **kwargs).relu_()


_CONVS = ("conv1d", "conv2d", "conv3d")
_RECTIFIABLE: dict[str, _Function] = {
    "add{}": _arithmetic("add"),
    "mul{}": _arithmetic("mul"),
    "add_scalar{}": _arithmetic("add"),
    "mul_scalar{}": _arithmetic("mul"),
    "cat{}": _cat,
    "linear{}": _linear,
    "linear{}_dynamic": _linear_dynamic,
    "linear{}_dynamic_fp16": _linear_dynamic,
    **{f"{name}{{}}": _conv for name in _CONVS},
}
_IN_FLOATS = ("hardswish", "layer_norm", "group_norm")

OPERATORS: dict[str, _Function] = {
    **{name.format(""): function for name, function in _RECTIFIABLE.items()},
    **{name.format("_relu"): _then_relu(function) for name, function in _RECTIFIABLE.items()},
    **{f"{name}_prepack": _conv_prepack for name in _CONVS},
    **{f"{name}_unpack": lambda packed: _weights(packed, True).unpack() for name in _CONVS},
    **{name: _in_floats(getattr(F, name)) for name in _IN_FLOATS},
    "linear_prepack": _linear_prepack,
    "linear_prepack_fp16": lambda W, B=None: _pack(W.float(), B),
    **{f"linear_unpack{end}": lambda packed: _weights(packed).unpack() for end in ("", "_fp16")},
    "matmul": lambda qa, qb, scale, zero_point: _onto(scale, zero_point, qa).matmul(qa, qb),
    "sigmoid": _in_floats(tinytensor.sigmoid),
    "softmax": _in_floats(tinytensor.softmax),
    "leaky_relu": functional.leaky_relu,
    "celu": functional.celu,
    "elu": functional.elu,
    "relu6": F.relu6,
}
