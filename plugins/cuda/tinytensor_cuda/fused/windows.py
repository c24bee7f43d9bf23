"""Launches the kernels of windows.cu. Max pooling needs nothing more."""

from __future__ import annotations

import math
import struct
from typing import Any

from tinytensor._cext.dtypes import int64
from tinytensor._cext.layout import allocate
from tinytensor._tensor import Tensor
from tinytensor.devices.windows import Window, padding_after
from tinytensor_cuda import layouts
from tinytensor_cuda.fused import offered
from tinytensor_cuda.fused.rows import LONGEST, takes
from tinytensor_cuda.launch import BLOCK, Dimensions, blocks_for, kernel
from tinytensor_cuda.layouts import Ints


@layouts.remembered
def _packed(window: Window) -> bytes | None:
    """The `Window` of windows.cu, or None if a position might not fit in its ints."""
    spans = zip(window.padding, window.input_size, padding_after(window), strict=True)
    padded = math.prod(abs(before) + size + abs(after) for before, size, after in spans)
    if not 0 < padded <= LONGEST or max(*window.stride, *window.dilation) > LONGEST:
        return None
    missing = 3 - len(window.kernel)
    fields = zip((1, 1, 0, 1, 1, 1), window[:6], strict=True)
    return struct.pack("=18i", *(n for fill, field in fields for n in (fill,) * missing + field))


def applies(window: Window, *tensors: Tensor) -> bool:
    has_elements = 0 not in window.input_size and 0 not in window.output_size
    return has_elements and all(map(takes, tensors)) and _packed(window) is not None


@layouts.remembered
def _layout(shape: Ints, strides: Ints, source_strides: Ints) -> layouts.Layout:
    """Locates TARGET to X. The last four are positions, so each has a stride of 1 in one place."""
    rank = len(shape)
    places = [1, *(dim if dim >= 2 else None for dim in range(rank - 3, rank))]
    units = [[int(dim == place) for dim in range(rank)] for place in places]
    planes = (*source_strides[:2], *[0] * (rank - 2))
    return layouts.describe(layouts.in_memory_order(shape, strides, planes, *units))


def slide(
    name: str,
    window: Window,
    target: Tensor,
    source: Tensor,
    words: str,
    *others: Any,
    grid: Dimensions | None = None,
) -> None:
    """A thread for each element of `target`. Both tensors are (batch, channels, *sizes)."""
    layout = _layout(target.shape, target.stride(), source.stride())
    strides = (0, 0, *source.stride()[2:])[-3:]
    run = kernel(
        "windows.cu", name, f"{layout.format} 72s P P qqq {words}", target.dtype, layout.type
    )
    arguments = layout.value, _packed(window), target, source, *strides, *others
    run(target._backend, grid or blocks_for(layout.elements), BLOCK, *arguments)


def _batched(tensor: Tensor, window: Window) -> Tensor:
    return tensor if tensor.ndim == len(window.kernel) + 2 else tensor.unsqueeze(0)


@offered
def max_pool(input: Tensor, window: Window, with_indices: bool) -> Any:
    if not applies(window, input):
        return NotImplemented
    backend, shape = input._backend, (*input.shape[: -len(window.kernel)], *window.output_size)
    values = allocate(backend, shape, input.dtype, window.format)
    indices = allocate(backend, shape, int64, window.format) if with_indices else None
    slide("max_pool", window, _batched(values, window), _batched(input, window), "P", indices)
    return values, indices


@offered
def max_pool_backward(grad: Tensor, indices: Tensor, window: Window) -> Any:
    if not applies(window, grad):
        return NotImplemented
    shape = (*grad.shape[: -len(window.kernel)], *window.input_size)
    out = allocate(grad._backend, shape, grad.dtype, window.format)
    grad, indices = (tensor.contiguous(memory_format=window.format) for tensor in (grad, indices))
    slide("max_pool_backward", window, _batched(out, window), _batched(grad, window), "P", indices)
    return out
