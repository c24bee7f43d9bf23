"""Max and adaptive average pooling, for float32. A volume is pooled as planes, twice."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tinytensor._cext import box_maxima
from tinytensor._cext.dtypes import int64
from tinytensor._cext.layout import allocate
from tinytensor._cext.simd import boxes
from tinytensor._cext.simd import pooling as loops
from tinytensor._tensor import Tensor
from tinytensor._types import channels_last
from tinytensor.devices.cpu.halves import widening
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel, new_like
from tinytensor.devices.windows import Window, across_and_deep, padding_after, remembered


@remembered
def fits_stage(window: Window) -> bool:
    """Whether the stage of _cext/simd/planes.pxd is not mostly padding, and 32 bits address it."""
    return (
        len(window.kernel) <= 2
        and window.stride[-1] <= 8
        and 4 * math.prod(window.input_size) < 2**31
        and all(pad <= size for pad, size in zip(window.padding, window.input_size, strict=True))
        and max(padding_after(window)) <= max(window.input_size) + 8
    )


def _max_pool_volumes(
    input: Tensor, window: Window, with_indices: bool
) -> tuple[Tensor, Tensor | None]:
    across, deep = across_and_deep(window)
    if not (fits_stage(across) and fits_stage(deep)):
        return NotImplemented
    shape, layout = (*input.shape[:-3], *window.output_size), window.format
    maxima, places = max_pool(input, across, with_indices)
    values, winners = max_pool(maxima.flatten(-2), deep, with_indices)
    values = values.view(shape).contiguous(memory_format=layout)
    if places is None or winners is None:
        return values, None
    winners = winners.flatten(-2)
    layers = winners.div(deep.input_size[1], rounding_mode="trunc")
    indices = (
        places.flatten(-3).gather(-1, winners).add_(layers, alpha=math.prod(across.input_size))
    )
    return values, indices.view(shape).contiguous(memory_format=layout)


@kernel
@widening
def max_pool(input: Tensor, window: Window, with_indices: bool) -> tuple[Tensor, Tensor | None]:
    if all_float32(input) and len(window.kernel) == 3:
        return _max_pool_volumes(input, window, with_indices)
    if not (all_float32(input) and fits_stage(window)):
        return NotImplemented
    shape, layout = (*input.shape[: -len(window.kernel)], *window.output_size), window.format
    values = new_like(input, shape, layout)
    indices = allocate(input._backend, shape, int64, layout) if with_indices else None
    input = input.contiguous(memory_format=layout)
    loops.max_pool(input, values, indices, window, layout is channels_last, False)
    return values, indices


@kernel
@widening
def max_pool_backward(grad: Tensor, indices: Tensor, window: Window) -> Tensor:
    if not all_float32(grad) or len(window.kernel) > 2:
        return NotImplemented
    layout = window.format
    result = new_like(grad, (*grad.shape[: -len(window.kernel)], *window.input_size), layout)
    grad, indices = grad.contiguous(memory_format=layout), indices.contiguous(memory_format=layout)
    loops.max_pool(result, grad, indices, window, layout is channels_last, True)
    return result


@kernel
def box_winners(
    planes: Tensor, starts: Sequence[Tensor], stops: Sequence[Tensor], longest: Sequence[int]
) -> Tensor:
    if not all_float32(planes):
        return NotImplemented
    winners = allocate(planes._backend, (len(planes), *(edge.size(1) for edge in starts)), int64)
    box_maxima.find_winners(winners, dense(planes), starts, stops)
    return winners


def _boxes(given: Tensor, size: Sequence[int], backward: bool) -> Tensor:
    if not all_float32(given):
        return NotImplemented
    if len(size) == 3:
        planes = _boxes(given, size[1:], backward).flatten(-2)
        return _boxes(planes, (size[0], planes.size(-1)), backward).unflatten(-1, size[1:])
    result = new_like(given, (*given.shape[: -len(size)], *size))
    input, output = (result, dense(given)) if backward else (dense(given), result)
    if len(size) == 1:
        input, output = input.unsqueeze(-2), output.unsqueeze(-2)
    boxes.average(input, output, backward)
    return result


@kernel
def adaptive_average(input: Tensor, size: Sequence[int]) -> Tensor:
    return _boxes(input, size, False)


@kernel
def adaptive_spread(output: Tensor, size: Sequence[int]) -> Tensor:
    return _boxes(output, size, True)
