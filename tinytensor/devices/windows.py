"""How a convolution's or a pooling's window slides, as fused kernels are told it."""

from __future__ import annotations

import functools
from typing import NamedTuple

from tinytensor._types import memory_format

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
