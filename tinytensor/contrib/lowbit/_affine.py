"""Between values and codes, where each block of a tensor has a scale of its own."""

from __future__ import annotations

from collections.abc import Sequence

import tinytensor as tt
from tinytensor import Tensor
from tinytensor._cext.dtypes import DType
from tinytensor.contrib._arguments import TensorLike, as_tensor
from tinytensor.operators.declare import HIDDEN, Ints, composite


def _in_blocks(name: str, input: Tensor, block_size: Sequence[int]) -> Tensor:
    """Each dimension as two: which block, and where in it. -1 stands for a whole dimension."""
    shape = tuple(input.shape)
    blocks = [
        max(size, 1) if block == -1 else block
        for size, block in zip(shape, block_size, strict=False)
    ]
    if len(block_size) != len(shape) or any(
        block < 1 or size % block for size, block in zip(shape, blocks, strict=True)
    ):
        raise ValueError(f"{name}: blocks of {tuple(block_size)} do not tile the shape {shape}")
    pairs = [(size // block, block) for size, block in zip(shape, blocks, strict=True)]
    return input.reshape([size for pair in pairs for size in pair])


def _per_block(name: str, what: str, given: TensorLike, blocks: Tensor) -> Tensor:
    """One value for each block in row-major order, or one for all, ready to broadcast."""
    counts, values = blocks.shape[::2], as_tensor(name, what, given, blocks)
    if values.numel() == 1:
        return values.reshape([1] * blocks.ndim if values.ndim else [])
    long = [size for size in values.shape if size != 1]
    if long not in ([counts.numel()], [count for count in counts if count != 1]):
        raise ValueError(
            f"{name}: {what!r} has shape {tuple(values.shape)}, but the blocks form a grid of "
            f"{tuple(counts)}"
        )
    return values.reshape([size for count in counts for size in (count, 1)])


def _widened(name: str, input: Tensor) -> Tensor:
    if not input.is_floating_point():
        raise TypeError(f"{name}: expected floating-point values, got {input.dtype}")
    return input if input.dtype is tt.float64 else input.float()


def _largest_float8(name: str, dtype: DType) -> float:
    if not (dtype.is_floating_point and dtype.itemsize == 1 and dtype.is_signed):
        raise TypeError(f"{name}: expected a signed float8 dtype, got {dtype}")
    return tt.finfo(dtype).max


@composite(HIDDEN)
def quantize_affine(
    input: Tensor,
    block_size: Ints,
    scales: TensorLike,
    zero_points: TensorLike | None,
    dtype: DType,
    quant_min: int | None = None,
    quant_max: int | None = None,
) -> Tensor:
    """The integer codes `round(input / scale) + zero_point`, kept within the two limits.

    The limits are by default those of `dtype`. A block whose scale is 0 gets its zero point.
    """
    name = "quantize_affine"
    if dtype.is_floating_point or dtype.is_complex or dtype is tt.bool or dtype.itemsize > 4:
        raise TypeError(f"{name}: expected an integer dtype of at most 32 bits, got {dtype}")
    limits = tt.iinfo(dtype)
    low = limits.min if quant_min is None else quant_min
    high = limits.max if quant_max is None else quant_max
    if not limits.min <= low <= high <= limits.max:
        raise ValueError(f"{name}: [{low}, {high}] is not a range of {dtype} values")
    blocks = _in_blocks(name, _widened(name, input.detach()), block_size)
    scale = _per_block(name, "scales", scales, blocks).detach().to(blocks.dtype)
    codes = (blocks * scale.reciprocal().masked_fill(scale == 0, 0)).round_()
    if dtype.itemsize == 4:  # float32 cannot hold the limits
        codes = codes.double()
    if zero_points is not None:
        codes += _per_block(name, "zero_points", zero_points, blocks).detach().to(codes.dtype)
    return codes.clamp_(low, high).to(dtype).reshape(input.shape)


@composite(HIDDEN)
def dequantize_affine(
    input: Tensor, block_size: Ints, scales: TensorLike, zero_points: TensorLike | None = None
) -> Tensor:
    """The values `(input - zero_point) * scale`: float32, or float64 if the scales are."""
    name = "dequantize_affine"
    scales = as_tensor(name, "scales", scales, input)
    scales = _widened(name, scales if scales.is_floating_point() else scales * 1.0)
    blocks = _in_blocks(name, input, block_size).to(scales.dtype)
    if zero_points is not None:
        blocks = blocks - _per_block(name, "zero_points", zero_points, blocks).to(scales.dtype)
    return (blocks * _per_block(name, "scales", scales, blocks)).reshape(input.shape)


@composite(HIDDEN)
def choose_scale_float8(
    input: Tensor,
    block_size: Ints | None,
    float8_dtype: DType,
    hp_value_lb: float | None = None,
    hp_value_ub: float | None = None,
) -> Tensor:
    """For each block, the float32 scale that takes its largest magnitude to the dtype's largest.

    That magnitude is first kept within the two bounds. No `block_size` gives one 0-d scale.
    """
    name = "choose_scale_float8"
    largest, sizes = _largest_float8(name, float8_dtype), _widened(name, input).abs()
    if block_size:
        sizes = _in_blocks(name, sizes, block_size).amax(tuple(range(1, 2 * input.ndim, 2)))
    else:
        sizes = sizes.amax()
    if hp_value_lb is not None and hp_value_ub is not None and hp_value_lb > hp_value_ub:
        raise ValueError(f"{name}: the lower bound {hp_value_lb} is above the upper, {hp_value_ub}")
    if hp_value_lb is not None or hp_value_ub is not None:
        sizes = sizes.clamp(hp_value_lb, hp_value_ub)
    return (sizes / largest).float()


def _with_scale(name: str, values: Tensor, given: TensorLike) -> tuple[Tensor, Tensor]:
    """Both in blocks, whose size follows from the shape of the scales.

    Scales with fewer dimensions broadcast if they can, and else have the first sizes of `values`.
    """
    scale = as_tensor(name, "scale", given, values)
    counts, missing = tuple(scale.shape), (1,) * (values.ndim - scale.ndim)
    if scale.numel() == 1:
        counts = (1,) * values.ndim
    elif all(a in (1, b) for a, b in zip(counts[::-1], values.shape[::-1], strict=False)):
        counts = missing + counts
    elif counts == values.shape[: len(counts)]:
        counts += missing
    if len(counts) != values.ndim or any(
        size % count if count else size for size, count in zip(values.shape, counts, strict=True)
    ):
        raise ValueError(
            f"{name}: scales of shape {tuple(scale.shape)} do not tile {tuple(values.shape)}"
        )
    sizes = [size // count if size else 1 for size, count in zip(values.shape, counts, strict=True)]
    spread = [size for count in counts for size in (count, 1)] if scale.ndim else []
    return _in_blocks(name, values, sizes), scale.reshape(spread).to(values.dtype)


@composite(HIDDEN)
def quantize_affine_float8(input: Tensor, scale: TensorLike, dtype: DType) -> Tensor:
    """`input / scale` in a float8 dtype, kept within its range. A scale of 0 gives zeros."""
    name = "quantize_affine_float8"
    largest = _largest_float8(name, dtype)
    blocks, scale = _with_scale(name, _widened(name, input), scale)
    scaled = blocks / scale.masked_fill(scale == 0, tt.inf)
    return scaled.clamp(-largest, largest).reshape(input.shape).to(dtype)


@composite(HIDDEN)
def dequantize_affine_float8(input: Tensor, scale: TensorLike, output_dtype: DType) -> Tensor:
    """`input * scale`, computed in float32 and given as `output_dtype`."""
    name = "dequantize_affine_float8"
    blocks, scale = _with_scale(name, _widened(name, input), scale)
    return (blocks * scale).reshape(input.shape).to(output_dtype)
