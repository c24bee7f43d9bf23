"""How a convolution's or a pooling's window slides, as fused kernels are told it."""

from __future__ import annotations

import functools
from typing import NamedTuple

from tinytensor._types import contiguous_format, memory_format

# A model asks for the same few geometries on every step, and working one out in Python takes
# longer than a small convolution.
remembered = functools.lru_cache(maxsize=512)


class Window(NamedTuple):
    """Along each spatial dimension, tap `t` of output `o` reads input `o * stride + t * dilation -
    padding`. Whatever lies outside the input is padding, at either end.
    """

    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    input_size: tuple[int, ...]
    output_size: tuple[int, ...]
    format: memory_format  # of the results
    groups: int = 1


@remembered
def padding_after(window: Window) -> tuple[int, ...]:
    """How far the last window reaches past the input; negative if it stops short."""
    return tuple(
        (outputs - 1) * stride + (kernel - 1) * dilation + 1 - before - inputs
        for kernel, stride, before, dilation, inputs, outputs in zip(*window[:6], strict=True)
    )


@remembered
def across_and_deep(window: Window) -> tuple[Window, Window]:
    """A window in a volume as two in planes: one in each layer, then one through their results.

    The second sees the volume as (layers, a layer's flattened results).
    """
    kernel, stride, padding, dilation, inputs, outputs = window[:6]
    results = outputs[1] * outputs[2]
    across = Window(
        kernel[1:],
        stride[1:],
        padding[1:],
        dilation[1:],
        inputs[1:],
        outputs[1:],
        contiguous_format,
    )
    deep = Window(
        (kernel[0], 1), (stride[0], 1), (padding[0], 0), (dilation[0], 1),
        (inputs[0], results), (outputs[0], results), contiguous_format,
    )  # fmt: skip
    return across, deep
