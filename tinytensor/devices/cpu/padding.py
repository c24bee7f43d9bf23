"""Reflecting, replicating and circular borders."""

from __future__ import annotations

from collections.abc import Sequence

from tinytensor._cext.simd import padding as loops
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format, memory_format
from tinytensor.devices.cpu.kernels import all_float32, kernel, new_like


def _move(
    given: Tensor, pad: Sequence[int], mode: str, format: memory_format, backward: bool
) -> Tensor:
    channels_last = format is not contiguous_format
    if min(pad) < 0 or given.numel() == 0 or (channels_last and len(pad) // 2 != given.ndim - 2):
        return NotImplemented
    shape = list(given.shape)
    for place, amount in enumerate(pad):
        shape[-1 - place // 2] += -amount if backward else amount
    given, result = given.contiguous(memory_format=format), new_like(given, shape, format)
    output, input = (given, result) if backward else (result, given)
    loops.pad(output, input, pad[-2::-2], mode, channels_last, backward)
    return result


@kernel
def pad_from_inside(input: Tensor, pad: Sequence[int], mode: str, format: memory_format) -> Tensor:
    return _move(input, pad, mode, format, False)


@kernel
def fold_borders(grad: Tensor, pad: Sequence[int], mode: str, format: memory_format) -> Tensor:
    return _move(grad, pad, mode, format, True) if all_float32(grad) else NotImplemented
