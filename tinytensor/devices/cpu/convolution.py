"""Convolution, for float32: picks the kernel for each call.

depthwise    one filter for each channel          _cext/simd/depthwise.pyx
1 x 1        a plain matrix product per image     _cext/simd/gemm.pyx
3 x 3        Winograd's, with enough channels     winograd.py
all else     direct                               direct_convolution.py
"""

from __future__ import annotations

import math

from tinytensor._cext import views
from tinytensor._cext.simd import depthwise, gemm
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format
from tinytensor.devices.cpu import direct_convolution as direct
from tinytensor.devices.cpu import winograd
from tinytensor.devices.cpu.halves import widening
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel, new_like
from tinytensor.devices.cpu.pooling import fits_stage
from tinytensor.devices.windows import Window, remembered


def _is_depthwise(channels: int, filters: int, window: Window) -> bool:
    return channels == filters == window.groups and fits_stage(window)


@remembered
def _is_matrix_product(window: Window) -> bool:
    """A 1 x 1 kernel, on planes that are large enough to fill the lanes."""
    return (
        window.input_size == window.output_size
        and not any(window.padding)
        and math.prod(window.kernel) == math.prod(window.stride) == window.groups == 1
        and window.format is contiguous_format
        and math.prod(window.input_size) >= 40
    )


def _mix_channels(out: Tensor, matrix: Tensor, images: Tensor, bias: Tensor | None) -> None:
    batch, channels = images.shape[:2]
    gemm.matmul(
        views.view(out, (batch, len(matrix), -1)),
        views.expand(matrix, (batch, -1, -1)),
        views.view(dense(images), (batch, channels, -1)),
        bias,
        True,
    )


def _depthwise_input(input: Tensor, weight: Tensor, output: Tensor, window: Window) -> None:
    """Without a stride, the faster forward loop does it with the taps reversed."""
    sizes = zip(window.kernel, window.dilation, window.padding, strict=True)
    padding = tuple([(taps - 1) * gap - before for taps, gap, before in sizes])
    back = window._replace(
        padding=padding, input_size=window.output_size, output_size=window.input_size
    )
    if max(window.stride) == 1 and min(padding) >= 0 and fits_stage(back):
        reversed_taps = dense(weight.flip(list(range(2, weight.ndim))))
        depthwise.convolve("output", output, reversed_taps, input, None, back)
    else:
        depthwise.convolve("input", input, weight, output, None, window)


@kernel
@widening
def convolution(input: Tensor, weight: Tensor, bias: Tensor | None, window: Window) -> Tensor:
    if not all_float32(input, weight, bias):
        return NotImplemented
    shape, bias = (len(input), len(weight), *window.output_size), dense(bias)
    if _is_depthwise(input.size(1), len(weight), window):
        output = new_like(input, shape)
        depthwise.convolve("output", dense(input), dense(weight), output, bias, window)
        return output.contiguous(memory_format=window.format)
    output = new_like(input, shape, window.format)
    if _is_matrix_product(window):
        _mix_channels(output, views.view(weight, weight.shape[:2]), input, bias)
    elif not (
        winograd.wins(len(input), input.size(1), len(weight), window)
        and winograd.find_output(input, weight, output, bias, window)
    ):
        direct.find_output(input, weight, output, bias, window)
    return output


@kernel
@widening
def convolution_input(output: Tensor, weight: Tensor, window: Window) -> Tensor:
    if not all_float32(output, weight):
        return NotImplemented
    batch, channels, size = len(output), weight.size(1) * window.groups, window.input_size
    if _is_depthwise(channels, len(weight), window):
        input = new_like(output, (batch, channels, *size))
        _depthwise_input(input, dense(weight), dense(output), window)
    elif _is_matrix_product(window):
        input = new_like(output, (batch, channels, *size))
        _mix_channels(input, views.view(weight, weight.shape[:2]).t(), output, None)
    else:
        if max(window.stride) == 1:
            input = new_like(output, (batch, channels, *size), window.format)
        else:
            input = new_like(output, (batch, *size, channels)).movedim(-1, 1)
        if not (
            winograd.wins(batch, channels, len(weight), window)
            and winograd.find_input(input, weight, output, window)
        ):
            direct.find_input(input, weight, output, window)
    return input.contiguous(memory_format=window.format)


@kernel
@widening
def convolution_weight(input: Tensor, output: Tensor, window: Window) -> Tensor:
    if not all_float32(input, output):
        return NotImplemented
    batch, channels = input.shape[:2]
    if _is_depthwise(channels, output.size(1), window):
        each_image = new_like(input, (batch, channels, 1, *window.kernel))
        depthwise.convolve("weight", dense(input), each_image, dense(output), None, window)
        return each_image.sum(0)
    weight = None
    if winograd.wins(batch, channels, output.size(1), window):
        weight = winograd.find_weight(input, output, window)
    return direct.find_weight(input, output, window) if weight is None else weight
