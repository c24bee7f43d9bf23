"""Convolution: some samples at a time are unfolded into columns, and cuBLAS multiplies those.

The samples stand side by side in one wide matrix for each group, so small images make a large
product too. A depthwise convolution, which average pooling is too, has direct kernels instead.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from tinytensor._cext.layout import allocate
from tinytensor._tensor import Tensor
from tinytensor.devices.windows import Window
from tinytensor_cuda import maps, reductions
from tinytensor_cuda.fused import offered
from tinytensor_cuda.fused.rows import LONGEST, SCRATCH_BYTES, compute_dtype
from tinytensor_cuda.fused.windows import applies, slide
from tinytensor_cuda.launch import BLOCK, blocks_for
from tinytensor_cuda.products import gemm

_PER_THREAD = 32  # products that make a thread worth its part of the block's sum
_MOST_PARTS = 128


def _is_depthwise(input: Tensor, output: Tensor, window: Window) -> bool:
    return input.size(1) == output.size(1) == window.groups


def _parts(input: Tensor, output: Tensor, window: Window) -> Iterator[tuple[Tensor, Tensor]]:
    """Both tensors, cut into runs of samples whose matrices fit in the scratch memory."""
    rows = input.size(1) * math.prod(window.kernel) + output.size(1)
    step = max(SCRATCH_BYTES // (rows * math.prod(window.output_size) * input.dtype.itemsize), 1)
    if step >= len(input):
        return iter([(input, output)])
    return zip(input.split(step), output.split(step), strict=True)


def _new_matrices(like: Tensor, taps: int, window: Window) -> tuple[Tensor, Tensor]:
    """Memory as (groups, a group's channels and taps, samples and positions).

    Also its first tap as (batch, channels, *output_size).
    """
    shape = (like.size(1), taps, len(like), *window.output_size)
    memory = allocate(like._backend, shape, like.dtype)
    return memory.view(window.groups, -1, math.prod(shape[2:])), memory[:, 0].transpose(0, 1)


def _unfolded(input: Tensor, window: Window) -> Tensor:
    columns, first_tap = _new_matrices(input, math.prod(window.kernel), window)
    slide("unfold", window, first_tap, input, "q", columns.size(2))
    return columns


def _side_by_side(output: Tensor, window: Window) -> Tensor:
    matrices, as_images = _new_matrices(output, 1, window)
    maps.copy(as_images, output)
    return matrices


def _filters(weight: Tensor, window: Window) -> Tensor:
    return weight.contiguous().view(window.groups, len(weight) // window.groups, -1)


@offered
def convolution(input: Tensor, weight: Tensor, bias: Tensor | None, window: Window) -> Any:
    if not applies(window, input, weight) or weight.numel() > LONGEST:
        return NotImplemented
    shape = (len(input), len(weight), *window.output_size)
    output = allocate(input._backend, shape, input.dtype, window.format)
    filters = _filters(weight, window)
    if _is_depthwise(input, output, window):
        offsets = None if bias is None else bias.contiguous()
        slide("depthwise", window, output, input, "P P", filters, offsets)
        return output
    for inputs, outputs in _parts(input, output, window):
        product, as_images = _new_matrices(outputs, 1, window)
        gemm(product, filters, _unfolded(inputs, window))
        if bias is None:
            maps.copy(outputs, as_images)
        else:
            by_channel = bias.view(len(bias), *[1] * len(window.kernel))
            maps.map("add", outputs, (as_images, by_channel), output.dtype)
    return output


@offered
def convolution_input(output: Tensor, weight: Tensor, window: Window) -> Any:
    if not applies(window, output, weight) or weight.numel() > LONGEST:
        return NotImplemented
    shape = (len(output), weight.size(1) * window.groups, *window.input_size)
    input = allocate(output._backend, shape, output.dtype, window.format)
    filters = _filters(weight, window)
    if _is_depthwise(input, output, window):
        slide("depthwise_input", window, input, output, "P", filters)
        return input
    for inputs, outputs in _parts(input, output, window):
        columns, first_tap = _new_matrices(inputs, math.prod(window.kernel), window)
        gemm(columns, filters.mT, _side_by_side(outputs, window))
        slide("fold", window, inputs, first_tap, "q", columns.size(2))
    return input


def _depthwise_weight(filters: Tensor, input: Tensor, output: Tensor, window: Window) -> None:
    count, first = filters.numel(), output[:, :1]
    part_count = min(blocks_for(first.numel(), BLOCK * _PER_THREAD), _MOST_PARTS)
    parts = allocate(input._backend, (count, part_count), compute_dtype(input))
    others = output.stride(1), input.stride(1), parts
    slide("depthwise_weight", window, first, input, "q q P", *others, grid=(count, part_count))
    totals = allocate(input._backend, (count, 1), parts.dtype)
    reductions.reduce("sum", totals, parts)
    maps.copy(filters, totals.view(filters.shape))


@offered
def convolution_weight(input: Tensor, output: Tensor, window: Window) -> Any:
    shape = (output.size(1), input.size(1) // window.groups, *window.kernel)
    if not applies(window, input, output) or math.prod(shape) > LONGEST:
        return NotImplemented
    weight = allocate(input._backend, shape, input.dtype)
    filters = _filters(weight, window)
    if _is_depthwise(input, output, window):
        _depthwise_weight(filters, input, output, window)
    else:
        for number, (inputs, outputs) in enumerate(_parts(input, output, window)):
            columns = _unfolded(inputs, window)
            gemm(filters, _side_by_side(outputs, window), columns.mT, beta=min(number, 1))
    return weight.contiguous(memory_format=window.format)
