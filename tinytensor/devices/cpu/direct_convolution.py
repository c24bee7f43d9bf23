"""Describes the three directions of any convolution to the product in _cext/simd/gathered.pyx."""

from __future__ import annotations

import itertools
import math
import operator
from typing import Any, NamedTuple

from tinytensor._cext import elementwise, views
from tinytensor._cext.layout import likely_format
from tinytensor._cext.simd import gathered
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import new_like
from tinytensor.devices.windows import Window, padding_after, remembered

Ints = tuple[int, ...]
Axis = tuple[int, int, int]  # a size, and a stride in each of two tensors


@remembered
def _frame(shape: Ints, before: Ints, after: Ints) -> tuple[Ints, tuple[Any, ...]]:
    """The padded shape, and the index of the images in it."""
    spans = list(zip(before, shape[2:], after, strict=True))
    grown = (*shape[:2], *(a + size + max(b, 0) for a, size, b in spans))
    return grown, (..., *(slice(a, a + size) for a, size, _ in spans))


def _padded(images: Tensor, before: Ints, after: Ints) -> Tensor:
    """`images` with zeros around them, so that no window needs a test for the border."""
    if max(before + after) <= 0:
        return images
    shape, inside = _frame(images.shape, before, after)
    padded = new_like(images, shape, likely_format(images))
    elementwise.copy(padded, 0.0)
    elementwise.copy(views.basic_index(padded, inside), images)
    return padded


@remembered
def _axes(sizes: Ints, steps: Ints, a: Ints, other: Ints) -> list[Axis]:
    """The spatial axes, from the shape and strides of a tensor that is walked item by item, and the
    strides of `a`, which is walked in `steps`.
    """
    each = zip(sizes[2:], steps, a[2:], other[2:], strict=True)
    return [(size, step * in_a, in_other) for size, step, in_a, in_other in each]


def _positions(input: Tensor, output: Tensor, steps: Ints) -> list[Axis]:
    a, other = input.stride(), output.stride()
    return [(len(output), a[0], other[0]), *_axes(output.shape, steps, a, other)]


def _taps(input: Tensor, weight: Tensor, steps: Ints) -> list[Axis]:
    """Channels and taps in the order in which the weight has them, since that one is copied."""
    a, other = input.stride(), weight.stride()
    channels, taps = (weight.size(1), a[1], other[1]), _axes(weight.shape, steps, a, other)
    return [*taps, channels] if other[1] == 1 else [channels, *taps]


def find_output(
    input: Tensor, weight: Tensor, output: Tensor, bias: Tensor | None, window: Window
) -> None:
    input = _padded(input, window.padding, padding_after(window))
    channels, filters = weight.size(1), len(weight) // window.groups
    next_filter, next_output = weight.stride(0), output.stride(1)
    gathered.product(
        output, input, weight, bias,
        _positions(input, output, window.stride),
        _taps(input, weight, window.dilation),
        (filters, next_filter, next_output),
        (window.groups, channels * input.stride(1), filters * next_filter, filters * next_output),
    )  # fmt: skip


def find_weight(input: Tensor, output: Tensor, window: Window) -> Tensor:
    input = _padded(input, window.padding, padding_after(window))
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
        _taps(input, parts, window.dilation),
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
    step: int  # from there to the output for the next tap; negative, as the taps run backward


def _phases(kernel: int, stride: int, padding: int, dilation: int, size: int) -> list[_Phase]:
    """The phases that some tap reaches."""
    common, phases = math.gcd(stride, dilation), []
    for tap in range(min(kernel, stride // common)):
        first_output, first = divmod(tap * dilation - padding, stride)
        if first < size:
            taps = slice(tap, None, stride // common)
            phases.append(
                _Phase(slice(first, None, stride), taps, -first_output, -dilation // common)
            )
    return phases


class _Reversal(NamedTuple):
    """A convolution run backward, as one plain convolution of the padded output for each phase."""

    before: Ints  # the output's padding
    after: Ints
    has_gaps: bool  # whether some inputs lie under no tap
    phases: list[tuple[Any, ...]]  # the fields of `_Phase`, each for all dimensions


@remembered
def _reversal(window: Window) -> _Reversal:
    before, after, has_gaps, by_dimension = [], [], False, []
    for kernel, stride, padding, dilation, inputs, outputs in zip(*window[:6], strict=True):
        before.append(max(0, ((kernel - 1) * dilation - padding) // stride))
        after.append((inputs - 1 + padding) // stride + 1 - outputs)
        by_dimension.append(_phases(kernel, stride, padding, dilation, inputs))
        has_gaps |= len(by_dimension[-1]) < min(stride, inputs)
    phases = [tuple(zip(*each, strict=True)) for each in itertools.product(*by_dimension)]
    return _Reversal(tuple(before), tuple(after), has_gaps, phases)


def find_input(input: Tensor, weight: Tensor, output: Tensor, window: Window) -> None:
    """With a stride the phases interleave, so `input` should then have its channels last."""
    before, after, has_gaps, phases = _reversal(window)
    if has_gaps:
        elementwise.copy(input, 0.0)
    output = _padded(output, before, after)
    channels, filters, spatial = weight.size(1), len(weight) // window.groups, output.stride()[2:]
    next_filter, next_output, next_channel = weight.stride(0), output.stride(1), input.stride(1)
    for which_inputs, which_taps, first_outputs, steps in phases:
        inputs = views.basic_index(input, (..., *which_inputs))
        taps = views.basic_index(weight, (..., *which_taps))
        tap_axes = _axes(taps.shape, steps, output.stride(), taps.stride())
        gathered.product(
            inputs, output, taps, None,
            _positions(output, inputs, (1,) * len(steps)),
            [(filters, next_output, next_filter), *tap_axes],
            (channels, weight.stride(1), next_channel),
            (window.groups, filters * next_output, filters * next_filter, channels * next_channel),
            a_shift=sum(map(operator.mul, map(operator.add, before, first_outputs), spatial)),
        )  # fmt: skip
