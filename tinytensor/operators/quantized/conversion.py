"""Making quantized tensors, and asking them what they hold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinytensor import _types
from tinytensor._cext.dtypes import DType, float16, float32, float64, int32, int64
from tinytensor._tensor import Tensor
from tinytensor.devices.grid import LIMITS, Grid
from tinytensor.operators._allocation import Device, Format
from tinytensor.operators.declare import FUNCTION, FUNCTIONS, METHOD, Ints, composite
from tinytensor.operators.quantized._quantized import (
    Quantized,
    checked,
    codes_and_grid,
    in_usual_order,
)
from tinytensor.operators.quantized.codes import Channels, _encode, covering_grid


def codes_dtype(name: str, dtype: Any) -> DType:
    if type(dtype) is not _types.QuantizedDType:
        error = RuntimeError if isinstance(dtype, DType) else TypeError
        raise error(f"{name}: 'dtype' must be qint8, quint8 or qint32, got {dtype!r}")
    return dtype._codes


def _check_zero_points(name: str, least: int, most: int, dtype: DType) -> None:
    if dtype not in LIMITS:
        raise RuntimeError(f"{name}: codes must be int8, uint8 or int32, got {dtype}")
    low, high = LIMITS[dtype]
    if least < low or most > high:
        worst = least if least < low else most
        raise RuntimeError(f"{name}: a zero point must be from {low} to {high}, got {worst}")


def make_grid(name: str, scale: Any, zero_point: Any, dtype: DType) -> Grid:
    """`scale` and `zero_point` are numbers, or tensors of one."""
    zero_point = int(zero_point)
    _check_zero_points(name, zero_point, zero_point, dtype)
    return Grid(float(scale), zero_point, dtype)


def _make_channels(
    name: str, shape: Ints, scales: Tensor, zero_points: Tensor, axis: int, dtype: DType
) -> Channels:
    if not 0 <= axis < len(shape):
        raise RuntimeError(f"{name}: shape {tuple(shape)} has no axis {axis}; count from 0")
    if not (scales.shape == zero_points.shape == (shape[axis],) and scales.is_floating_point()):
        raise RuntimeError(
            f"{name}: needs {shape[axis]} floating-point scales and as many zero points, got "
            f"shapes {tuple(scales.shape)} and {tuple(zero_points.shape)}"
        )
    is_real = zero_points.is_floating_point()
    has_values = not (is_real or zero_points.is_meta) and len(zero_points)
    least, most = map(int, zero_points.aminmax()) if has_values else (0, 0)
    _check_zero_points(name, least, most, dtype)
    scales = scales.detach().to(float32 if is_real else float64, copy=True)
    return Channels(scales, zero_points.detach().to(float32 if is_real else int64, copy=True), axis)


def real_values(name: str, input: Tensor) -> Tensor:
    if input.dtype is not float32:
        raise RuntimeError(f"{name}: needs a float32 tensor, got {input.dtype}")
    return input.detach() if input.requires_grad else input


def quantized_on(name: str, input: Tensor, grid: Grid) -> Quantized:
    return Quantized._of(_encode(in_usual_order(real_values(name, input)), grid), grid)


@composite(FUNCTION)
def quantize_per_tensor(input: Any, scale: Any, zero_point: Any, dtype: Any) -> Any:
    """Store float32 values as the integers `round(input / scale + zero_point)`, clamped to `dtype`.

    A list of tensors takes a tensor of scales and one of zero points, and gives a tuple.
    """
    name = "quantize_per_tensor"
    if isinstance(input, (list, tuple)):
        if not len(input) == len(scale) == len(zero_point):
            raise RuntimeError(f"{name}: {len(input)} tensors need as many scales and zero points")
        each = zip(input, scale, zero_point, strict=True)
        return tuple(quantize_per_tensor(*arguments, dtype) for arguments in each)
    if not isinstance(input, Tensor) or isinstance(zero_point, (float, str)):
        raise TypeError(f"{name}: needs a tensor, a scale and an integer zero point")
    return quantized_on(name, input, make_grid(name, scale, zero_point, codes_dtype(name, dtype)))


@composite(FUNCTION)
def quantize_per_tensor_dynamic(input: Tensor, dtype: Any, reduce_range: bool) -> Tensor:
    """`quantize_per_tensor` with the scale and zero point that just span the input and 0.

    `reduce_range` uses 7 bits of the 8. With `dtype=float16` this is a plain cast.
    """
    name = "quantize_per_tensor_dynamic"
    if dtype is float16:
        return input.contiguous().half()
    codes = codes_dtype(name, dtype)
    if codes is int32:
        raise RuntimeError(f"{name}: 'dtype' must be qint8, quint8 or float16, got {dtype}")
    grid = covering_grid(name, real_values(name, input), codes, reduce_range)
    return quantized_on(name, input, grid)


@composite(FUNCTION)
def quantize_per_channel(
    input: Tensor, scales: Tensor, zero_points: Tensor, axis: int, dtype: Any
) -> Tensor:
    """`quantize_per_tensor` with a scale and a zero point for each index along `axis`."""
    name = "quantize_per_channel"
    codes = codes_dtype(name, dtype)
    channels = _make_channels(name, input.shape, scales, zero_points, axis, codes)
    return Quantized._of(channels.encode(in_usual_order(real_values(name, input)), codes), channels)


@composite(FUNCTION)
def _make_per_tensor_quantized_tensor(input: Tensor, scale: float, zero_point: int) -> Tensor:
    """The quantized tensor whose `int_repr` is `input`."""
    grid = make_grid("_make_per_tensor_quantized_tensor", scale, zero_point, input.dtype)
    return Quantized._of(in_usual_order(input.clone()), grid)


@composite(FUNCTION)
def _make_per_channel_quantized_tensor(
    input: Tensor, scale: Tensor, zero_point: Tensor, axis: int
) -> Tensor:
    """The tensor, quantized per channel, whose `int_repr` is `input`."""
    name = "_make_per_channel_quantized_tensor"
    channels = _make_channels(name, input.shape, scale, zero_point, axis, input.dtype)
    return Quantized._of(in_usual_order(input.clone()), channels)


@composite(FUNCTION)
def _empty_affine_quantized(
    size: Ints,
    *,
    scale: float = 1.0,
    zero_point: int = 0,
    dtype: Any = None,
    device: Device = None,
    memory_format: Format = None,
) -> Tensor:
    """A quantized tensor whose codes are not initialised."""
    name = "_empty_affine_quantized"
    grid = make_grid(name, scale, zero_point, codes_dtype(name, dtype))
    codes = FUNCTIONS["empty"](size, dtype=grid.dtype, device=device, memory_format=memory_format)
    return Quantized._of(codes, grid)


def restore(codes: Tensor, scheme: Any, scale: Any, zero_point: Any, *axis: int) -> Quantized:
    """A saved tensor, over the memory of `codes`."""
    if scheme is _types.per_tensor_affine and not axis:
        return Quantized._of(codes, make_grid("load", scale, zero_point, codes.dtype))
    if scheme not in (_types.per_channel_affine, _types.per_channel_affine_float_qparams):
        raise RuntimeError(f"load: a tensor cannot have the scheme {scheme!r}")
    lists = [FUNCTIONS["as_tensor"](each, device=codes.device) for each in (scale, zero_point)]
    (dim,), (scales, zero_points) = axis, lists
    if any(each.nbytes > len(each.untyped_storage()) for each in lists):  # they are copied
        raise RuntimeError("load: there are more scales or zero points than the file holds")
    channels = _make_channels("load", codes.shape, scales, zero_points, dim, codes.dtype)
    return Quantized._of(codes, channels)


@composite()
def dequantize(input: Tensor | Sequence[Tensor]) -> Any:
    """The float32 values that a quantized tensor stands for; a tuple of them for a list."""
    if isinstance(input, (list, tuple)):
        return tuple(map(dequantize, input))
    if not isinstance(input, Tensor):
        raise TypeError(f"dequantize: needs a tensor or a list of them, got {type(input).__name__}")
    return in_usual_order(input._values()) if isinstance(input, Quantized) else input.float()


@composite()
def int_repr(input: Tensor) -> Tensor:
    """A copy of the integers that a quantized tensor stores."""
    return in_usual_order(checked("int_repr", input)._codes.clone())


@composite(METHOD)
def qscheme(input: Tensor) -> Any:
    """How a quantized tensor shares its scales and zero points."""
    grid = checked("qscheme", input)._grid
    if not isinstance(grid, Channels):
        return _types.per_tensor_affine
    is_real = grid.zero_points.is_floating_point()
    return _types.per_channel_affine_float_qparams if is_real else _types.per_channel_affine


@composite()
def q_scale(input: Tensor) -> float:
    """The step between the values of a tensor that is quantized per tensor."""
    return codes_and_grid("q_scale", input)[1].scale


@composite()
def q_zero_point(input: Tensor) -> int:
    """The integer that stands for 0 in a tensor that is quantized per tensor."""
    return codes_and_grid("q_zero_point", input)[1].zero_point


def _channels(name: str, input: Tensor) -> Channels:
    grid = checked(name, input)._grid
    if not isinstance(grid, Channels):
        raise RuntimeError(f"{name}: the tensor has one scale for all its channels; see q_scale")
    return grid


@composite()
def q_per_channel_scales(input: Tensor) -> Tensor:
    """The scale of each channel."""
    return _channels("q_per_channel_scales", input).scales


@composite()
def q_per_channel_zero_points(input: Tensor) -> Tensor:
    """The zero point of each channel."""
    return _channels("q_per_channel_zero_points", input).zero_points


@composite()
def q_per_channel_axis(input: Tensor) -> int:
    """The dimension along which the scales vary."""
    return _channels("q_per_channel_axis", input).axis
