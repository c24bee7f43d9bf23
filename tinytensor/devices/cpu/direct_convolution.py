"""Describes the three directions of any convolution to the product in _cext/simd/gathered.pyx."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from tinytensor._cext import elementwise, views
from tinytensor._cext.layout import likely_format
from tinytensor._cext.simd import gathered
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import new_like
from tinytensor.devices.windows import Window

Axis = tuple[int, int, int]  # a size, and a stride in each of two tensors


def _padded(images: Tensor, before: Sequence[int], after: Sequence[int]) -> Tensor:
    """`images` with zeros around them, so that no window needs a test for the border."""
    if max(*before, *after) <= 0:
        return images
    batch, channels, *size = images.shape
    grown = [a + old + max(b, 0) for a, old, b in zip(before, size, after, strict=True)]
    padded = new_like(images, (batch, channels, *grown), likely_format(images))
    elementwise.copy(padded, 0.0)
    inside = [slice(a, a + old) for a, old in zip(before, size, strict=True)]
    elementwise.copy(views.basic_index(padded, (..., *inside)), images)
    return padded


def _axes(sizes: Sequence[int], steps: Sequence[int], a: Tensor, other: Tensor) -> list[Axis]:
    """The spatial axes, along which `a` is walked in `steps` and `other` item by item."""
    strides = zip(sizes, steps, a.stride()[2:], other.stride()[2:], strict=True)
    return [(size, step * in_a, in_other) for size, step, in_a, in_other in strides]


def _positions(input: Tensor, output: Tensor, steps: Sequence[int]) -> list[Axis]:
    batch = (len(output), input.stride(0), output.stride(0))
    return [batch, *_axes(output.shape[2:], steps, input, output)]


def _taps(input: Tensor, weight: Tensor, channels: Axis, steps: Sequence[int]) -> list[Axis]:
    """Channels and taps in the order in which the weight has them, since that one is copied."""
    taps = _axes(weight.shape[2:], steps, input, weight)
    return [*taps, channels] if channels[2] == 1 else [channels, *taps]


def find_output(
    input: Tensor, weight: Tensor, output: Tensor, bias: Tensor | None, window: Window
) -> None:
    input = _padded(input, window.padding, window.padding_after())
    channels, filters = weight.size(1), len(weight) // window.groups
    next_filter, next_output = weight.stride(0), output.stride(1)
    gathered.product(
        output, input, weight, bias,
        _positions(input, output, window.stride),
        _taps(input, weight, (channels, input.stride(1), weight.stride(1)), window.dilation),
        (filters, next_filter, next_output),
        (window.groups, channels * input.stride(1), filters * next_filter, filters * next_output),
    )  # fmt: skip


def find_weight(input: Tensor, output: Tensor, window: Window) -> Tensor:
    input = _padded(input, window.padding, window.padding_after())
    channels, filters = input.size(1) // window.groups, output.size(1) // window.groups
    positions = _positions(input, output, window.stride)
    splits = gathered.count_splits(
        channels * math.prod(window.kernel),
        output.numel() // output.size(1),
        filters,
        window.groups,
    )
    parts = new_like(input, (splits * output.size(1), channels, *window.kernel), window.format)
    next_filter, next_output = parts.stride(0), output.stride(1)
    gathered.product(
        parts, input, output, None,
        _taps(input, parts, (channels, input.stride(1), parts.stride(1)), window.dilation),
        positions,
        (filters, next_output, next_filter),
        (window.groups, channels * input.stride(1), filters * next_output, filters * next_filter),
        (splits, output.size(1) * next_filter),
    )  # fmt: skip
    return sum_parts(parts, splits)


def sum_parts(parts: Tensor, count: int) -> Tensor:
    """The sum of `count` weights that are stacked along the first dimension."""
    total, *others = parts.chunk(count) if count > 1 else (parts,)
    for number, part in enumerate(others):
        total = total.add_(part) if number else total + part
    return total


class _Phase(NamedTuple):
    """Along one dimension, the inputs that are equal modulo the stride meet the same taps."""

    inputs: slice
    taps: slice
    first_output: int  # the one that ties the first of the inputs to the first of the taps
    step: int  # how many outputs back each further tap finds its own


def _phases(kernel: int, stride: int, padding: int, dilation: int, size: int) -> list[_Phase]:
    """The phases that some tap reaches."""
    common, phases = math.gcd(stride, dilation), []
    for tap in range(min(kernel, stride // common)):
        first_output, first = divmod(tap * dilation - padding, stride)
        if first < size:
            taps = slice(tap, None, stride // common)
            phases.append(
                _Phase(slice(first, None, stride), taps, -first_output, dilation // common)
            )
    return phases


def find_input(input: Tensor, weight: Tensor, output: Tensor, window: Window) -> None:
    """Each phase of the input is a convolution of the output with stride 1, taps running backward.

    With a stride, the phases interleave, so `input` should then have its channels last.
    """
    dims = range(len(window.kernel))
    phases = [_phases(*(field[dim] for field in window[:5])) for dim in dims]
    if any(len(phases[d]) < min(window.stride[d], window.input_size[d]) for d in dims):
        elementwise.copy(input, 0.0)
    reach = [(window.kernel[d] - 1) * window.dilation[d] - window.padding[d] for d in dims]
    before = [max(0, reach[d] // window.stride[d]) for d in dims]
    last = [(window.input_size[d] - 1 + window.padding[d]) // window.stride[d] for d in dims]
    output = _padded(output, before, [last[d] + 1 - window.output_size[d] for d in dims])
    channels, filters = weight.size(1), len(weight) // window.groups
    next_filter, next_output, next_channel = weight.stride(0), output.stride(1), input.stride(1)
    for phase in itertools.product(*phases):
        inputs = views.basic_index(input, (..., *(each.inputs for each in phase)))
        taps = views.basic_index(weight, (..., *(each.taps for each in phase)))
        steps = _axes(taps.shape[2:], [-each.step for each in phase], output, taps)
        gathered.product(
            inputs, output, taps, None,
            _positions(output, inputs, [1] * len(dims)),
            [(filters, next_output, next_filter), *steps],
            (channels, weight.stride(1), next_channel),
            (window.groups, filters * next_output, filters * next_filter, channels * next_channel),
            a_shift=sum((before[d] + phase[d].first_output) * output.stride(2 + d) for d in dims),
        )  # fmt: skip
