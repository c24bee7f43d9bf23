"""Products of a sparse matrix and another, for float32 and float64.

A kernel that meets a bad index declines, so that the composite finds it and names it.
"""

from __future__ import annotations

from typing import Any

from tinytensor._cext import compressing, sparse_product
from tinytensor._cext.dtypes import float32, float64, int64
from tinytensor._cext.layout import allocate
from tinytensor._cext.simd import sparse, sparse_double
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.indexing import LONG_SUM
from tinytensor.devices.cpu.kernels import dense, kernel, new_like

_LOOPS: dict[Any, Any] = {float32: sparse, float64: sparse_double}


def _loops_for(first: Tensor, second: Tensor) -> Any:
    return _LOOPS.get(first.dtype) if first.dtype is second.dtype else None


@kernel
def rows_from_starts(starts: Tensor, count: int) -> Tensor:
    rows = allocate(starts._backend, (count,), int64)
    return rows if compressing.find_rows(rows, dense(starts)) else NotImplemented


@kernel
def starts_from_rows(rows: Tensor, height: int) -> Tensor:
    starts = allocate(rows._backend, (height + 1,), int64)
    return starts if compressing.find_starts(starts, dense(rows)) else NotImplemented


@kernel
def merged_lines(first: tuple[Tensor, Tensor], second: tuple[Tensor, Tensor], length: int) -> Any:
    room = len(first[1]) + len(second[1])
    outs = [allocate(first[0]._backend, (size,), int64) for size in (len(first[0]), room, room)]
    count = compressing.merge(*outs, *map(dense, (*first, *second)))
    return NotImplemented if count < 0 else (outs[0], outs[1][:count], outs[2])


@kernel
def csr_times_dense(starts: Tensor, columns: Tensor, values: Tensor, matrix: Tensor) -> Tensor:
    if (loops := _loops_for(values, matrix)) is None:
        return NotImplemented
    out = new_like(matrix, (len(starts) - 1, matrix.size(1)))
    is_sound = loops.by_rows(out, dense(starts), dense(columns), dense(values), dense(matrix))
    return out if is_sound else NotImplemented


@kernel
def bsr_times_dense(starts: Tensor, columns: Tensor, blocks: Tensor, matrix: Tensor) -> Tensor:
    if (loops := _loops_for(blocks, matrix)) is None:
        return NotImplemented
    out = new_like(matrix, ((len(starts) - 1) * blocks.size(1), matrix.size(1)))
    is_sound = loops.by_rows(out, *map(dense, (starts, columns, blocks, matrix)))
    return out if is_sound else NotImplemented


@kernel
def csr_extremes(
    starts: Tensor, columns: Tensor, values: Tensor, matrix: Tensor, sign: int, locates: bool
) -> Any:
    if (loops := _loops_for(values, matrix)) is None or len(values) >= 2**31:
        return NotImplemented
    out = new_like(matrix, (len(starts) - 1, matrix.size(1)))
    winners = allocate(out._backend, (out.numel(),), int64) if locates else None
    if not loops.by_rows(out, *map(dense, (starts, columns, values, matrix)), sign, winners):
        return NotImplemented
    return out, None if winners is None else winners.view(out.shape)


@kernel
def coo_times_dense(
    rows: Tensor, columns: Tensor, values: Tensor, matrix: Tensor, height: int
) -> Tensor:
    if (loops := _loops_for(values, matrix)) is None:
        return NotImplemented
    if values.dtype is float32 and len(values) >= LONG_SUM * height:
        wide = coo_times_dense(rows, columns, values.double(), matrix.double(), height)
        return wide if wide is NotImplemented else wide.float()
    out = new_like(matrix, (height, matrix.size(1)))
    is_sound = loops.by_entries(out, dense(rows), dense(columns), dense(values), dense(matrix))
    return out if is_sound else NotImplemented


@kernel
def row_products(
    rows: Tensor, lows: Tensor, highs: Tensor, values: Tensor, columns: Tensor, others: Tensor,
    shape: tuple[int, int],
) -> Any:  # fmt: skip
    work, (height, width) = int((highs - lows).sum()), shape
    # The kernel clears a dense row, and for each row of the result reads a word per 4096 columns.
    overhead = width + min(height, len(rows)) * width // 4096
    if not values.dtype.is_floating_point or overhead > 50 * work:
        return NotImplemented
    first = dense(rows), dense(lows), dense(highs), dense(values.double())
    second = dense(columns), dense(others.double())
    found = sparse_product.multiply(*first, *second, width, 10.0 * work + overhead)
    return NotImplemented if found is None else (found[0], found[1].to(values.dtype))


@kernel
def sampled_dots(rows: Tensor, columns: Tensor, left: Tensor, right: Tensor) -> Tensor:
    if (loops := _loops_for(left, right)) is None:
        return NotImplemented
    out = new_like(left, rows.shape)
    is_sound = loops.sample(out, dense(rows), dense(columns), dense(left), dense(right))
    return out if is_sound else NotImplemented
