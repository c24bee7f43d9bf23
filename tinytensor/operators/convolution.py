"""Convolution and transposed convolution, over 1 to 3 spatial dimensions.

A convolution ties three tensors together: input, weight and output. Given any two, one fused
operator finds the third, and the gradient of each of them is made of the other two.
"""

from __future__ import annotations

import math
import operator
from typing import Any

from tinytensor._cext.dtypes import bool_
from tinytensor._cext.layout import likely_format
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format, memory_format
from tinytensor.devices.windows import Window, remembered
from tinytensor.operators._windows import (
    check_rank,
    fold_windows,
    per_dimension,
    unfold_windows,
)
from tinytensor.operators.declare import FUNCTION, NN, Ints, composite, fused


def _input_matrices(input: Tensor, window: Window) -> Tensor:
    """(batch, groups, a group's channels and taps, positions): "im2col"."""
    depth = input.size(1) // window.groups * math.prod(window.kernel)
    positions = math.prod(window.output_size)
    return unfold_windows(input, window).reshape(len(input), window.groups, depth, positions)


def _weight_matrices(weight: Tensor, window: Window) -> Tensor:
    """(groups, a group's filters, a group's channels and taps)."""
    return weight.reshape(window.groups, len(weight) // window.groups, weight.shape[1:].numel())


def _output_matrices(output: Tensor, window: Window) -> Tensor:
    """(batch, groups, a group's filters, positions)."""
    filters, positions = output.size(1) // window.groups, math.prod(window.output_size)
    return output.reshape(len(output), window.groups, filters, positions)


def _per_channel(bias: Tensor, window: Window) -> Tensor:
    return bias.view(len(bias), *[1] * len(window.kernel))


@fused()
def _convolution(input: Tensor, weight: Tensor, bias: Tensor | None, window: Window) -> Tensor:
    product = _weight_matrices(weight, window) @ _input_matrices(input, window)
    output = product.view(len(input), len(weight), *window.output_size)
    if bias is not None:
        output += _per_channel(bias, window)
    return output.contiguous(memory_format=window.format)


@fused()
def _convolution_input(output: Tensor, weight: Tensor, window: Window) -> Tensor:
    """Each output hands its value back to the inputs under its window."""
    leading = (len(output), weight.size(1) * window.groups)
    shares = _weight_matrices(weight, window).mT @ _output_matrices(output, window)
    shares = shares.view(*leading, *window.kernel, *window.output_size)
    return fold_windows(shares, window).clone(memory_format=window.format)


@fused()
def _convolution_weight(input: Tensor, output: Tensor, window: Window) -> Tensor:
    """How much each tap's inputs and the outputs have in common."""
    products = _output_matrices(output, window) @ _input_matrices(input, window).mT
    shape = (output.size(1), input.size(1) // window.groups, *window.kernel)
    return products.sum(0, dtype=input.dtype).view(shape).contiguous(memory_format=window.format)


_convolution.gradient(
    input=lambda grad, weight, window: _convolution_input(grad, weight.conj(), window),
    weight=lambda grad, input, window: _convolution_weight(input.conj(), grad, window),
    bias=lambda grad: grad.sum([0, *range(2, grad.ndim)]),
)
_convolution_input.gradient(
    output=lambda grad, weight, window: _convolution(grad, weight.conj(), None, window),
    weight=lambda grad, output, window: _convolution_weight(grad, output.conj(), window),
)
_convolution_weight.gradient(
    input=lambda grad, output, window: _convolution_input(output.conj(), grad, window),
    output=lambda grad, input, window: _convolution(input.conj(), grad, None, window),
)


def _check_tensors(
    name: str, input: Tensor, weight: Tensor, bias: Tensor | None, filters: int
) -> None:
    if bias is not None and bias.shape != (filters,):
        raise RuntimeError(
            f"{name}: the bias must have shape ({filters},), got {tuple(bias.shape)}"
        )
    for tensor in (weight, bias):
        if tensor is not None and tensor.dtype is not input.dtype:
            raise RuntimeError(f"{name}: got {input.dtype} and {tensor.dtype}; convert one")
    if input.dtype is bool_:
        raise NotImplementedError(f"{name}: is not defined for bool tensors")


def _check_shapes(name: str, input: Ints, weight: Ints, groups: int, transposed: bool) -> None:
    """`input` has its batch dimension by now."""
    if len(weight) != len(input) or 0 in (weight[0], *weight[2:]):
        raise RuntimeError(
            f"{name}: the weight must have {len(input)} dimensions and not be empty, got shape "
            f"{tuple(weight)}"
        )
    if groups < 1 or weight[0] % groups:
        raise RuntimeError(f"{name}: a weight of {weight[0]} rows does not make {groups} groups")
    channels = weight[0] if transposed else weight[1] * groups
    if input[1] != channels:
        raise RuntimeError(
            f"{name}: a weight of shape {tuple(weight)} with groups={groups} needs {channels} "
            f"input channels, got {input[1]}"
        )
    if 0 in input[2:] and input[0]:
        raise RuntimeError(f"{name}: an input of shape {tuple(input)} has no positions")


def _result_format(input: Tensor, weight: Tensor) -> memory_format:
    chosen = likely_format(input)
    return likely_format(weight) if chosen is contiguous_format else chosen


def _total_padding(name: str, padding: Ints | str, reach: Ints, stride: Ints) -> Ints:
    """The padding at both ends together. If it is odd, the far end gets more."""
    if not isinstance(padding, str):
        return [2 * each for each in per_dimension(name, "padding", padding, len(reach), 0)]
    if padding not in ("same", "valid") or (padding == "same" and max(stride) > 1):
        raise RuntimeError(
            f"{name}: padding may be integers, 'valid', or 'same' if the stride is 1; got "
            f"{padding!r} with stride {stride}"
        )
    return [each - 1 if padding == "same" else 0 for each in reach]


@remembered
def _window(
    name: str,
    input: Ints,
    weight: Ints,
    stride: Ints,
    padding: Ints | str,
    dilation: Ints,
    groups: int,
    layout: memory_format,
) -> Window:
    _check_shapes(name, input, weight, groups, False)
    kernel, size, rank = tuple(weight[2:]), tuple(input[2:]), len(input) - 2
    stride = per_dimension(name, "stride", stride, rank, 1)
    dilation = per_dimension(name, "dilation", dilation, rank, 1)
    reach = [(taps - 1) * step + 1 for taps, step in zip(kernel, dilation, strict=True)]
    total = _total_padding(name, padding, reach, stride)
    outputs = tuple((size[d] + total[d] - reach[d]) // stride[d] + 1 for d in range(rank))
    if min(outputs) < 1:
        raise RuntimeError(
            f"{name}: a kernel that spans {tuple(reach)} does not fit an input of size {size} with "
            f"padding {padding}"
        )
    before = tuple(both // 2 for both in total)
    return Window(kernel, stride, before, dilation, size, outputs, layout, groups)


@remembered
def _transposed_window(
    name: str,
    input: Ints,
    weight: Ints,
    stride: Ints,
    padding: Ints,
    output_padding: Ints,
    groups: int,
    dilation: Ints,
    layout: memory_format,
) -> Window:
    """The convolution that would take the result back to the input."""
    _check_shapes(name, input, weight, groups, True)
    kernel, size, rank = tuple(weight[2:]), tuple(input[2:]), len(input) - 2
    stride = per_dimension(name, "stride", stride, rank, 1)
    padding = per_dimension(name, "padding", padding, rank, 0)
    extra = per_dimension(name, "output_padding", output_padding, rank, 0)
    dilation = per_dimension(name, "dilation", dilation, rank, 1)
    if any(extra[d] >= max(stride[d], dilation[d]) for d in range(rank)):
        raise RuntimeError(f"{name}: output_padding {extra} must be below the stride or dilation")
    grown = tuple(
        (size[d] - 1) * stride[d] + (kernel[d] - 1) * dilation[d] + 1 + extra[d] - 2 * padding[d]
        for d in range(rank)
    )
    if min(grown) < 1:
        raise RuntimeError(f"{name}: padding {padding} leaves an output of size {grown}")
    return Window(kernel, stride, padding, dilation, grown, size, layout, groups)


def _as_batch(name: str, input: Tensor, rank: int) -> Tensor:
    check_rank(name, input, rank)
    return input if input.ndim == rank + 2 else input.unsqueeze(0)


def _declare(rank: int) -> None:
    @composite(FUNCTION | NN, name=f"conv{rank}d")
    def conv(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Ints = (1,),
        padding: int | Ints | str = 0,
        dilation: Ints = (1,),
        groups: int = 1,
    ) -> Tensor:
        """Slide the filters in `weight`, (filters, channels / groups, *kernel), over the input.

        The input is (batch, channels, *size), or lacks the batch. `padding` adds zeros at both
        ends, or is "valid" for none or "same" to keep the size. `dilation` spaces the taps out.
        """
        name = f"conv{rank}d"
        batch = _as_batch(name, input, rank)
        if not isinstance(padding, str):
            listed: Any = padding if isinstance(padding, (tuple, list)) else [padding]
            padding = tuple(map(operator.index, listed))
        layout = _result_format(batch, weight)
        window = _window(name, batch.shape, weight.shape, stride, padding, dilation, groups, layout)
        _check_tensors(name, input, weight, bias, len(weight))
        output = _convolution(batch, weight, bias, window)
        return output if batch is input else output.squeeze(0)

    @composite(FUNCTION | NN, name=f"conv_transpose{rank}d")
    def conv_transpose(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Ints = (1,),
        padding: Ints = (0,),
        output_padding: Ints = (0,),
        groups: int = 1,
        dilation: Ints = (1,),
    ) -> Tensor:
        """The gradient of a convolution for its input, which spreads values out by `stride`.

        `weight` is (channels, filters / groups, *kernel). `output_padding` lengthens the far end.
        """
        name = f"conv_transpose{rank}d"
        batch = _as_batch(name, input, rank)
        layout = _result_format(batch, weight) if rank < 3 else contiguous_format
        window = _transposed_window(
            name,
            batch.shape,
            weight.shape,
            stride,
            padding,
            output_padding,
            groups,
            dilation,
            layout,
        )
        _check_tensors(name, input, weight, bias, weight.size(1) * groups)
        output = _convolution_input(batch, weight, window)
        if bias is not None:
            output += _per_channel(bias, window)
        return output if batch is input else output.squeeze(0)


for _rank in (1, 2, 3):
    _declare(_rank)
