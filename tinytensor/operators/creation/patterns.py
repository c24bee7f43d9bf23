"""Tensors of regular patterns: closed ranges, powers, triangles' indices and orders in memory."""

from __future__ import annotations

import math
import warnings

from tinytensor._cext.dtypes import DType, get_default_dtype, int32, int64, promote_types
from tinytensor._tensor import Tensor
from tinytensor.operators._allocation import Device, Layout, as_leaf, blank
from tinytensor.operators.declare import FUNCTION, Ints, composite, primitive
from tinytensor.operators.sequences import arange


@primitive(FUNCTION, name="range")
def closed_range(
    start: float = 0,
    end: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """The numbers from `start` to `end`, both included. It is deprecated: use `arange`."""
    if end is None:
        raise TypeError("range: needs the argument 'end'")
    warnings.warn("range: is deprecated; arange is like it, but leaves out 'end'", stacklevel=2)
    dtype = dtype or get_default_dtype()
    if not dtype.is_floating_point and math.isfinite(start + end + step):
        start, end, step = int(start), int(end), int(step)
    if not (step and 0 <= (end - start) / step < 2**63):
        raise RuntimeError(f"range: steps of {step} do not lead from {start} to {end}")
    result = blank("range", (int((end - start) / step) + 1,), dtype, layout, device)
    result._backend.arange(result, start, step)
    return as_leaf(result, requires_grad, pin_memory)


@primitive(FUNCTION)
def empty_permuted(
    size: Ints,
    physical_layout: Ints,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """An uninitialised tensor whose dimensions lie in memory in this order, outermost first."""
    dims = range(len(size))
    if sorted(physical_layout) != list(dims):
        raise RuntimeError(
            f"empty_permuted: {physical_layout} is not an order of the dimensions of shape {size}"
        )
    stored = blank("empty_permuted", [size[dim] for dim in physical_layout], dtype, layout, device)
    return as_leaf(
        stored.permute([physical_layout.index(dim) for dim in dims]), requires_grad, pin_memory
    )


@composite(FUNCTION)
def vander(x: Tensor, N: int | None = None, increasing: bool = False) -> Tensor:
    """A row of the first `N` powers of each element of a vector, by default the highest first."""
    if x.ndim != 1:
        raise RuntimeError(f"vander: expected a vector, got shape {tuple(x.shape)}")
    N = len(x) if N is None else N
    if N < 0:
        raise RuntimeError(f"vander: 'N' must not be negative, got {N}")
    factors = x.to(promote_types(x.dtype, int64))[:, None].expand(-1, N).clone()
    factors[:, :1] = 1
    return factors.cumprod(1) if increasing else factors.cumprod(1).flip(1)


def _places_below(rows: int, columns: int, offset: int) -> int:
    """How many places of a matrix have `column - row <= offset`."""

    def triangle(side: int) -> int:
        return max(side, 0) * (side + 1) // 2

    corner = rows + offset
    return (
        triangle(corner)
        - triangle(offset)
        - triangle(corner - columns)
        + triangle(offset - columns)
    )


def _triangle(
    name: str,
    rows: int,
    columns: int,
    offset: int,
    dtype: DType | None,
    layout: Layout,
    device: Device,
) -> Tensor:
    """The rows and columns of a triangle, as running sums of the moves from place to place."""
    dtype, is_lower = dtype or int64, name == "tril_indices"
    if min(rows, columns) < 0:
        raise RuntimeError(f"{name}: a matrix cannot have the shape ({rows}, {columns})")
    if dtype not in (int32, int64):
        raise NotImplementedError(f"{name}: 'dtype' must be int32 or int64, got {dtype._name}")
    offset = min(max(offset, -rows), columns)
    if is_lower:
        count, used = _places_below(rows, columns, offset), (max(-offset, 0), rows)
    else:
        count, used = _places_below(columns, rows, -offset), (0, min(rows, columns - offset))
    moves = blank(name, (2, count), dtype, layout, device)
    if count:
        row = arange(*used, device=moves.device)
        diagonal = row + offset
        first = row * 0 if is_lower else diagonal.clamp(min=0)
        last = diagonal.clamp(max=columns - 1) if is_lower else row * 0 + (columns - 1)
        turns = (last - first + 1).cumsum(0)[:-1]
        moves[0], moves[1] = 0, 1
        moves[0, 0], moves[1, 0] = row[0], first[0]
        moves[0, turns], moves[1, turns] = 1, (first[1:] - last[:-1]).to(dtype)
    return moves.cumsum(1, dtype=dtype)


@primitive(FUNCTION)
def tril_indices(
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """The rows, and under them the columns, of what `tril` keeps of a `row` by `col` matrix."""
    return as_leaf(
        _triangle("tril_indices", row, col, offset, dtype, layout, device),
        requires_grad,
        pin_memory,
    )


@primitive(FUNCTION)
def triu_indices(
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """The rows, and under them the columns, of what `triu` keeps of a `row` by `col` matrix."""
    return as_leaf(
        _triangle("triu_indices", row, col, offset, dtype, layout, device),
        requires_grad,
        pin_memory,
    )
