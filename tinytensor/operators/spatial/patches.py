"""Moving entries between the channels and the positions of an image."""

from __future__ import annotations

import math

from tinytensor._cext.layout import likely_format
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format, memory_format
from tinytensor.devices.windows import Window, remembered
from tinytensor.operators._windows import check_rank, fold_windows, per_dimension, unfold_windows
from tinytensor.operators.declare import FUNCTION, NN, Ints, composite, fused


@fused()
def _unfold(input: Tensor, window: Window) -> Tensor:
    """From (..., height, width) to (..., *kernel, *output_size)."""
    return unfold_windows(input, window).contiguous()


@fused()
def _fold(patches: Tensor, window: Window) -> Tensor:
    return fold_windows(patches, window).contiguous()


_unfold.gradient(lambda grad, window: _fold(grad, window))
_fold.gradient(lambda grad, window: _unfold(grad, window))


@remembered
def _window(
    name: str, size: Ints, kernel: Ints, dilation: Ints, padding: Ints, stride: Ints
) -> Window:
    kernel = per_dimension(name, "kernel_size", kernel, 2, 1)
    dilation = per_dimension(name, "dilation", dilation, 2, 1)
    padding = per_dimension(name, "padding", padding, 2, 0)
    stride = per_dimension(name, "stride", stride, 2, 1)
    outputs = tuple(
        (size[d] + 2 * padding[d] - (kernel[d] - 1) * dilation[d] - 1) // stride[d] + 1
        for d in range(2)
    )
    if min(outputs) < 1:
        raise RuntimeError(
            f"{name}: kernel {kernel} with dilation {dilation} does not fit an image of size "
            f"{tuple(size)} with padding {padding}"
        )
    return Window(kernel, stride, padding, dilation, tuple(size), outputs, contiguous_format)


def _check_input(name: str, input: Tensor, rank: int) -> None:
    check_rank(name, input, rank)
    if 0 in input.shape[-rank - 1 :]:
        raise RuntimeError(f"{name}: only the batch may be empty, got shape {tuple(input.shape)}")


@composite(NN)
def unfold(
    input: Tensor,
    kernel_size: Ints,
    dilation: Ints = (1,),
    padding: Ints = (0,),
    stride: Ints = (1,),
) -> Tensor:
    """Copy each window of an image to a column: ([batch,] channels * taps, windows)."""
    _check_input("unfold", input, 2)
    window = _window("unfold", input.shape[-2:], kernel_size, dilation, padding, stride)
    return _unfold(input, window).flatten(-2).flatten(-4, -2)


@composite(NN)
def fold(
    input: Tensor,
    output_size: Ints,
    kernel_size: Ints,
    dilation: Ints = (1,),
    padding: Ints = (0,),
    stride: Ints = (1,),
) -> Tensor:
    """Put columns like those of `unfold` back into an image, adding where windows overlap."""
    _check_input("fold", input, 1)
    size = per_dimension("fold", "output_size", output_size, 2, 0)
    window = _window("fold", size, kernel_size, dilation, padding, stride)
    taps, windows = math.prod(window.kernel), math.prod(window.output_size)
    if input.size(-2) % taps or input.size(-1) != windows:
        raise RuntimeError(
            f"fold: needs {windows} columns whose length is a multiple of {taps}, got shape "
            f"{tuple(input.shape)}"
        )
    shape = (*input.shape[:-2], input.size(-2) // taps, *window.kernel, *window.output_size)
    return _fold(input.reshape(shape), window)


def _permuted(
    input: Tensor, parts: Ints, order: Ints, shape: Ints, format: memory_format
) -> Tensor:
    """Split the input into `parts`, and copy them in `order` to a tensor of `shape`."""
    moved = input.reshape(parts).permute(order)
    if format is contiguous_format:
        return moved.clone(memory_format=format).view(shape)
    result = input.new_empty(shape[0], *shape[2:], shape[1]).movedim(-1, 1)
    result.view(moved.shape).copy_(moved)
    return result


def _image_format(name: str, input: Tensor, factor: int) -> memory_format:
    if input.ndim < 3 or not 1 <= factor < 2**31:
        raise RuntimeError(
            f"{name}: needs at least 3 dimensions and a positive factor, got shape "
            f"{tuple(input.shape)} and {factor}"
        )
    return likely_format(input) if input.ndim == 4 else contiguous_format


@composite(FUNCTION | NN)
def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """Spread each run of `upscale_factor ** 2` channels over a square of pixels."""
    side, format = upscale_factor, _image_format("pixel_shuffle", input, upscale_factor)
    *batch, channels, height, width = input.shape
    if channels % side**2:
        raise RuntimeError(f"pixel_shuffle: {channels} channels are not a multiple of {side**2}")
    parts = (math.prod(batch), channels // side**2, side, side, height, width)
    shape = (*batch, channels // side**2, height * side, width * side)
    return _permuted(input, parts, (0, 1, 4, 2, 5, 3), shape, format)


@composite(FUNCTION | NN)
def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """Stack each square of pixels, `downscale_factor` on a side, along the channels."""
    side, format = downscale_factor, _image_format("pixel_unshuffle", input, downscale_factor)
    *batch, channels, height, width = input.shape
    if height % side or width % side:
        raise RuntimeError(f"pixel_unshuffle: squares of {side} do not tile {height} x {width}")
    parts = (math.prod(batch), channels, height // side, side, width // side, side)
    shape = (*batch, channels * side**2, height // side, width // side)
    return _permuted(input, parts, (0, 1, 3, 5, 2, 4), shape, format)


@composite(FUNCTION | NN, aliases=["native_channel_shuffle"])
def channel_shuffle(input: Tensor, groups: int) -> Tensor:
    """Cut the channels into `groups`, and take one from each group in turn."""
    if input.ndim < 3 or groups < 1 or input.size(1) % groups:
        raise RuntimeError(
            f"channel_shuffle: needs (batch, channels, ...) with channels that make {groups} "
            f"groups, got shape {tuple(input.shape)}"
        )
    parts = (len(input), groups, input.size(1) // groups, input.shape[2:].numel())
    return _permuted(input, parts, (0, 2, 1, 3), input.shape, likely_format(input))
