"""Rounding to 8-bit codes, and sums and products of them."""

from __future__ import annotations

from tinytensor._cext.dtypes import float32, int32
from tinytensor._cext.layout import allocate, allocate_like, is_dense
from tinytensor._cext.simd import codes as loops
from tinytensor._cext.simd import gemm_bytes
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import all_float32, kernel
from tinytensor.devices.grid import Grid


def _without_gaps(tensor: Tensor) -> Tensor:
    return tensor if is_dense(tensor) else tensor.clone()


@kernel
def encode(values: Tensor, grid: Grid) -> Tensor:
    if not all_float32(values) or grid.dtype is int32:
        return NotImplemented
    values = _without_gaps(values)
    codes = allocate_like(values, grid.dtype)
    loops.encode_all(codes, values, grid)
    return codes


@kernel
def decode(codes: Tensor, grid: Grid) -> Tensor:
    if codes.dtype is int32:
        return NotImplemented
    codes = _without_gaps(codes)
    values = allocate_like(codes, float32)
    loops.decode_all(values, codes, grid)
    return values


@kernel
def add_codes(
    first: Tensor, first_grid: Grid, second: Tensor, second_grid: Grid, grid: Grid
) -> Tensor:
    if first.shape != second.shape or int32 in (first.dtype, second.dtype, grid.dtype):
        return NotImplemented
    first = _without_gaps(first)
    if second.stride() != first.stride():
        second = allocate_like(first, second.dtype).copy_(second)
    result = allocate_like(first, grid.dtype)
    loops.add(result, grid, first, first_grid, second, second_grid)
    return result


@kernel
def byte_product(
    windows: Tensor,
    leading: int,
    zero_point: int,
    scale: float,
    packed: Tensor,
    totals: Tensor,
    scales: Tensor | None,
    bias: Tensor | None,
    depthwise: bool,
    grid: Grid | None,
) -> Tensor:
    dtype = int32 if scales is None else float32 if grid is None else grid.dtype
    if not (windows.numel() and packed.numel()) or (grid is not None and dtype is int32):
        return NotImplemented
    out = allocate(windows._backend, (*windows.shape[:leading], len(totals)), dtype)
    gemm_bytes.multiply(
        out, windows, zero_point, scale, packed, totals, scales, bias, depthwise, grid
    )
    return out
