"""Rounding to 8-bit codes, and sums and products of them."""

from __future__ import annotations

from typing import Any

from tinytensor._cext.dtypes import float32, int32, uint8
from tinytensor._cext.layout import allocate, allocate_like, is_dense
from tinytensor._cext.simd import codes as loops
from tinytensor._cext.simd import gemm_bytes, recurrent
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel
from tinytensor.devices.grid import Grid, grid_spanning

_SMALL = 2**16  # floats: fewer than would pay for a second thread in finding their range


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


def _are_usable(parts: Any, input: Tensor) -> bool:
    """`parts` are a layer's weights as `gemm_bytes.multiply` takes them, or None."""
    return (
        parts is not None and parts[0]._backend is input._backend and all_float32(input, parts[2])
    )


@kernel
def dynamic_product(values: Tensor, weights: Any, reduce_range: bool) -> Tensor:
    """For a small input, where each call in Python costs as much as the arithmetic."""
    parts, shape = weights.parts, values.shape
    if not (
        _are_usable(parts, values)
        and values.numel() <= _SMALL
        and shape[-1:] == weights.shape[1:] == (4 * parts[0].size(2),)  # no padding
    ):
        return NotImplemented
    values = dense(values)
    grid = grid_spanning("linear", *loops.extremes(values), uint8, reduce_range)
    codes = allocate(values._backend, shape, uint8)
    out = allocate(values._backend, (*shape[:-1], weights.shape[0]), float32)
    loops.encode_all(codes, values, grid)
    operands: Any = out, codes, grid.zero_point, grid.scale, *parts, False, None
    gemm_bytes.multiply(*operands)
    return out


@kernel
def byte_recurrence(
    from_inputs: Tensor,
    hidden: Tensor,
    cell: Tensor | None,
    weights: Any,
    kind: str,
    reduce_range: bool,
) -> tuple[Tensor, Tensor | None]:
    """Three calls for each step, on buffers that are made once."""
    parts = weights.parts
    if not (_are_usable(parts, from_inputs) and all_float32(hidden, cell)):
        return NotImplemented
    (steps, batch, gates), units = from_inputs.shape, hidden.size(1)
    state = hidden.new_zeros(batch, 4 * parts[0].size(2))  # padded as the weights are
    state[:, :units] = hidden
    codes, from_hidden = allocate_like(state, uint8), hidden.new_empty(batch, gates)
    cell = None if cell is None else cell.new_empty(cell.shape).copy_(cell)
    buffers = dense(from_inputs), from_hidden, hidden.new_empty(steps, batch, units), state, cell
    least, most = loops.extremes(state)
    for step in range(steps):
        grid = grid_spanning(kind, least, most, uint8, reduce_range)
        loops.encode_all(codes, state, grid)
        operands: Any = from_hidden, codes, grid.zero_point, grid.scale, *parts, False, None
        gemm_bytes.multiply(*operands)
        least, most = recurrent.advance(kind, step, *buffers)
    return buffers[2], cell
