"""Sampling at the points of a grid, for float32."""

from __future__ import annotations

from collections.abc import Sequence

from tinytensor._cext.simd import warping as loops
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel, new_like


def _applies(input: Tensor, *others: Tensor) -> bool:
    size = input.shape[2:]
    return all_float32(input, *others) and max(size) < 2**24 and size.numel() < 2**31


@kernel
def grid_sample(
    input: Tensor, grid: Tensor, mode: str, padding: str, align_corners: bool
) -> Tensor:
    if not _applies(input, grid):
        return NotImplemented
    output = new_like(input, (*input.shape[:2], *grid.shape[1:-1]))
    loops.grid_sample(output, dense(input), dense(grid), mode, padding, align_corners)
    return output


@kernel
def grid_sample_backward(
    grad: Tensor,
    input: Tensor,
    grid: Tensor,
    mode: str,
    padding: str,
    align_corners: bool,
    needs: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None]:
    if not _applies(input, grid, grad):
        return NotImplemented
    results = new_like(input) if needs[0] else None, new_like(grid) if needs[1] else None
    loops.grid_sample(dense(grad), dense(input), dense(grid), mode, padding, align_corners, results)
    return results
