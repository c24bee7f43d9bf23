"""The fused operators behind sparse products. They take the plain tensors inside a sparse one.

Entry `e` of a matrix is `values[e]`, at `rows[e]` and `columns[e]`. If the rows are in order they
can be compressed: row `r` then has the entries from `starts[r]` to just before `starts[r + 1]`.
Indices are int32 or int64. Each product's gradients are the other products.
"""

from __future__ import annotations

from collections.abc import Iterator

from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.operators._indices import check_range, positions, require
from tinytensor.operators._precision import HALVES
from tinytensor.operators.declare import fused
from tinytensor.operators.embedding import _count_uses
from tinytensor.operators.joining import cat

ROOM = 1 << 22  # elements that a composite gathers at a time


def _batches(count: int, width: int) -> Iterator[slice]:
    step = max(ROOM // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, max(count, 1), step))


def _rows_at(matrix: Tensor, index: Tensor) -> Tensor:
    check_range("sparse product", index.long(), 0, len(matrix), RuntimeError)
    return matrix.index_select(0, index)


@fused()
def _rows_from_starts(starts: Tensor, count: int) -> Tensor:
    """The int64 row of each of `count` entries."""
    is_sound = (starts[1:] >= starts[:-1]).all() & (starts[0] == 0) & (starts[-1] == count)
    require(is_sound, f"sparse tensor: the compressed indices must rise from 0 to {count}")
    return _count_uses(starts[1:].long(), count + 1).cumsum(0)[:-1]


@fused()
def _starts_from_rows(rows: Tensor, height: int) -> Tensor:
    """The int64 starts, for rows that are in order."""
    check_range("sparse tensor", rows.long(), 0, height, RuntimeError)
    require(rows[1:] >= rows[:-1], "sparse tensor: is marked as coalesced, but is out of order")
    return _count_uses(rows.long() + 1, height + 1).cumsum(0)


@fused()
def _csr_times_dense(starts: Tensor, columns: Tensor, values: Tensor, matrix: Tensor) -> Tensor:
    if matrix.dtype in HALVES:
        return _csr_times_dense(starts, columns, values.float(), matrix.float()).to(matrix.dtype)
    rows = _rows_from_starts(starts, len(values))
    return _coo_times_dense(rows, columns, values, matrix, len(starts) - 1)


@fused()
def _coo_times_dense(
    rows: Tensor, columns: Tensor, values: Tensor, matrix: Tensor, height: int
) -> Tensor:
    """The entries may come in any order, and may repeat."""
    if matrix.dtype in HALVES:
        wide = _coo_times_dense(rows, columns, values.float(), matrix.float(), height)
        return wide.to(matrix.dtype)
    check_range("sparse product", rows.long(), 0, height, RuntimeError)
    result = matrix.new_zeros(height, matrix.size(1))
    for part in _batches(len(values), matrix.size(1)):
        products = _rows_at(matrix, columns[part]) * values[part, None]
        result = result.index_add(0, rows[part], products)
    return result


@fused()
def _sampled_dots(rows: Tensor, columns: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """The items of `left @ right.T` at the entries."""
    if left.dtype in HALVES:
        return _sampled_dots(rows, columns, left.float(), right.float()).to(left.dtype)
    parts = _batches(len(rows), left.size(1))
    products = (_rows_at(left, rows[part]) * _rows_at(right, columns[part]) for part in parts)
    return cat([product.sum(1, dtype=left.dtype) for product in products])


_csr_times_dense.gradient(
    values=lambda grad, starts, columns, matrix: _sampled_dots(
        _rows_from_starts(starts, len(columns)), columns, grad, matrix.conj()
    ),
    matrix=lambda grad, starts, columns, values, matrix_shape: _coo_times_dense(
        columns, _rows_from_starts(starts, len(columns)), values.conj(), grad, matrix_shape[0]
    ),
)
_coo_times_dense.gradient(
    values=lambda grad, rows, columns, matrix: _sampled_dots(rows, columns, grad, matrix.conj()),
    matrix=lambda grad, rows, columns, values, matrix_shape: _coo_times_dense(
        columns, rows, values.conj(), grad, matrix_shape[0]
    ),
)
_sampled_dots.gradient(
    left=lambda grad, rows, columns, right, left_shape: _coo_times_dense(
        rows, columns, grad, right.conj(), left_shape[0]
    ),
    right=lambda grad, rows, columns, left, right_shape: _coo_times_dense(
        columns, rows, grad, left.conj(), right_shape[0]
    ),
)


def _bands_at(matrix: Tensor, height: int, index: Tensor) -> Tensor:
    """Some of the matrices of `height` rows that `matrix` is made of."""
    return _rows_at(matrix.reshape(len(matrix) // height, height, matrix.size(1)), index)


@fused()
def _bsr_times_dense(starts: Tensor, columns: Tensor, blocks: Tensor, matrix: Tensor) -> Tensor:
    """As `_csr_times_dense`, where the entries are blocks and the indices count those."""
    if matrix.dtype in HALVES:
        return _bsr_times_dense(starts, columns, blocks.float(), matrix.float()).to(matrix.dtype)
    (count, tall, wide), width = blocks.shape, matrix.size(1)
    rows, result = _rows_from_starts(starts, count), matrix.new_zeros(len(starts) - 1, tall, width)
    for part in _batches(count, max(tall, wide) * width):
        products = blocks[part] @ _bands_at(matrix, wide, columns[part])
        result = result.index_add(0, rows[part], products)
    return result.flatten(0, 1)


def bsc_times_dense(
    starts: Tensor, rows: Tensor, blocks: Tensor, matrix: Tensor, height: int
) -> Tensor:
    """For compressed columns. The blocks are far fewer than the elements, so they are sorted."""
    rows, order = rows.sort(stable=True)
    columns = _rows_from_starts(starts, len(rows))[order]
    starts = _starts_from_rows(rows, height // blocks.size(1))
    return _bsr_times_dense(starts, columns, blocks.index_select(0, order), matrix)


def _blocks_gradient(
    grad: Tensor, starts: Tensor, columns: Tensor, blocks_shape: Size, matrix: Tensor
) -> Tensor:
    count, tall, wide = blocks_shape
    rows, grad, matrix = _rows_from_starts(starts, count), grad.contiguous(), matrix.conj()
    parts = _batches(count, max(tall, wide) * matrix.size(1))
    return cat(
        [_bands_at(grad, tall, rows[at]) @ _bands_at(matrix, wide, columns[at]).mT for at in parts]
    )


_bsr_times_dense.gradient(
    blocks=_blocks_gradient,
    matrix=lambda grad, starts, columns, blocks, matrix_shape: bsc_times_dense(
        starts, columns, blocks.mH, grad, matrix_shape[0]
    ),
)


@fused(results=("result", "winners"))
def _csr_extremes(
    starts: Tensor, columns: Tensor, values: Tensor, matrix: Tensor, sign: int, locates: bool
) -> tuple[Tensor, Tensor | None]:
    """As `_csr_times_dense`, with the maximum (`sign` 1) or minimum (-1) in place of the sum.

    An empty row gives 0. If `locates`, as the gradient needs, it also returns the first entry that
    gives each result. There must be at least one entry.
    """
    count, shape = len(values), (len(starts) - 1, matrix.size(1))
    rows, products = _rows_from_starts(starts, count), _rows_at(matrix, columns) * values[:, None]
    index, best = rows[:, None].expand(products.shape), matrix.new_full(shape, -sign * float("inf"))
    best = best.scatter_reduce(0, index, products.detach(), "amax" if sign > 0 else "amin")
    loses = (products != best.index_select(0, rows)) & (products == products)
    winners, entries = rows.new_full(shape, count - 1), positions(rows, count)[:, None]
    winners = winners.scatter_reduce(0, index, entries.masked_fill(loses, count), "amin")
    return _unless_empty(products.gather(0, winners), starts), winners if locates else None


def _unless_empty(rows: Tensor, starts: Tensor) -> Tensor:
    return rows.masked_fill((starts[1:] == starts[:-1])[:, None], 0)


def _extreme_values_gradient(
    grad: Tensor, starts: Tensor, columns: Tensor, matrix: Tensor, winners: Tensor
) -> Tensor:
    shares = _unless_empty(grad * matrix.gather(0, columns[winners].long()), starts)
    return grad.new_zeros(len(columns)).index_add(0, winners.flatten(), shares.flatten())


def _extreme_matrix_gradient(
    grad: Tensor,
    starts: Tensor,
    columns: Tensor,
    values: Tensor,
    matrix_shape: Size,
    winners: Tensor,
) -> Tensor:
    shares = _unless_empty(grad * values[winners], starts)
    return grad.new_zeros(matrix_shape).scatter_add(0, columns[winners].long(), shares)


_csr_extremes.gradient(values=_extreme_values_gradient, matrix=_extreme_matrix_gradient)
