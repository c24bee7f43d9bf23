"""Max pooling, for float32 over one or two dimensions."""

from __future__ import annotations

import math

from tinytensor._cext.dtypes import int64
from tinytensor._cext.layout import allocate
from tinytensor._cext.simd import pooling as loops
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel, new_like
from tinytensor.devices.windows import Window


def fits_stage(window: Window) -> bool:
    """Whether the stage of _cext/simd/planes.pxd is not mostly padding, and 32 bits address it."""
    return (
        len(window.kernel) <= 2
        and window.stride[-1] <= 8
        and 4 * math.prod(window.input_size) < 2**31
        and all(pad <= size for pad, size in zip(window.padding, window.input_size, strict=True))
    )


@kernel
def max_pool(input: Tensor, window: Window, with_indices: bool) -> tuple[Tensor, Tensor | None]:
    if not (all_float32(input) and fits_stage(window)):
        return NotImplemented
    shape = (*input.shape[: -len(window.kernel)], *window.output_size)
    values = new_like(input, shape)
    indices = allocate(input._backend, shape, int64) if with_indices else None
    loops.max_pool(dense(input), values, indices, window, False)
    if indices is not None:
        indices = indices.contiguous(memory_format=window.format)
    return values.contiguous(memory_format=window.format), indices


@kernel
def max_pool_backward(grad: Tensor, indices: Tensor, window: Window) -> Tensor:
    if not all_float32(grad) or len(window.kernel) > 2:
        return NotImplemented
    result = new_like(grad, (*grad.shape[: -len(window.kernel)], *window.input_size))
    loops.max_pool(result, dense(grad), dense(indices), window, True)
    return result.contiguous(memory_format=window.format)
