"""Graphs by compressed rows: node `n` has the edges from `rowptr[n]` to before `rowptr[n + 1]`."""

from __future__ import annotations

from tinytensor._cext.dtypes import promote_types
from tinytensor._tensor import Tensor
from tinytensor.contrib._arguments import TensorLike, as_tensor
from tinytensor.contrib.graph._checks import check_below, check_pointers, index_vectors, reduction
from tinytensor.contrib.graph._scatter import divide
from tinytensor.contrib.graph._segments import segment_csr
from tinytensor.operators._indices import require
from tinytensor.operators._precision import widen
from tinytensor.operators.declare import HIDDEN, composite
from tinytensor.operators.sparse._kernels import (
    _csr_extremes,
    _csr_times_dense,
    _rows_from_starts,
    _starts_from_rows,
)


def _check_covers(name: str, pointer: Tensor, count: int) -> None:
    if len(pointer) == 0:
        raise RuntimeError(f"{name}: needs at least one pointer")
    check_pointers(name, pointer, count)
    is_whole = (pointer[0] == 0) & (pointer[-1] == count)
    require(is_whole, f"{name}: the pointers must start at 0 and end at {count}")


@composite(HIDDEN)
def ind2ptr(index: TensorLike, size: int) -> Tensor:
    """The `size + 1` pointers that bound the runs of 0, 1, ... in a sorted `index`."""
    (index,) = index_vectors("ind2ptr", index=index)
    if size < 0:
        raise ValueError(f"ind2ptr: 'size' must not be negative, got {size}")
    check_below("ind2ptr", index, size)
    require(index[1:] >= index[:-1], "ind2ptr: the index must be sorted")
    return _starts_from_rows(index, size).to(index.dtype)


@composite(HIDDEN)
def ptr2ind(pointer: TensorLike) -> Tensor:
    """The reverse of `ind2ptr`: each `n`, repeated `pointer[n + 1] - pointer[n]` times."""
    (pointer,) = index_vectors("ptr2ind", pointer=pointer)
    count = max(int(pointer[-1]), 0) if len(pointer) else 0
    _check_covers("ptr2ind", pointer, count)
    return _rows_from_starts(pointer, count).to(pointer.dtype)


@composite(HIDDEN)
def spmm(
    rowptr: TensorLike,
    col: TensorLike,
    value: TensorLike | None,
    dense: Tensor,
    reduce: str = "sum",
) -> Tensor:
    """For each node, the "sum", "mean", "min" or "max" of `value[e] * dense[col[e]]` on its edges.

    `dense` is (..., columns, features) or a vector, and a `value` of None means ones. A node with
    no edges gets 0. With floating-point numbers, neither direction stores a message for each edge.
    """
    if dense.ndim == 1:
        return spmm(rowptr, col, value, dense.unsqueeze(1), reduce).squeeze(1)
    rowptr, col = index_vectors("spmm", dense, rowptr=rowptr, col=col)
    reduce = reduction("spmm", reduce)
    weights = (
        dense.new_ones(len(col)) if value is None else as_tensor("spmm", "value", value, dense)
    )
    if dense.ndim < 2 or weights.shape != col.shape:
        raise RuntimeError(
            f"spmm: needs {len(col)} values and a matrix, got {tuple(weights.shape)} and "
            f"{tuple(dense.shape)}"
        )
    dtype = promote_types(weights.dtype, dense.dtype)
    weights, dense = weights.to(dtype), dense.to(dtype)
    _check_covers("spmm", rowptr, len(col))
    check_below("spmm", col, dense.size(-2))
    slices = widen(dense).movedim(-2, 0)
    edges, matrix = (rowptr, col, widen(weights)), slices.flatten(1)
    if reduce in ("sum", "mean"):
        result = _csr_times_dense(*edges, matrix)
        result = result if reduce == "sum" else divide(result, rowptr.diff().unsqueeze(1))
    elif dense.is_floating_point() and len(col):
        result = _csr_extremes(*edges, matrix, 1 if reduce == "max" else -1, True)[0]
    else:
        result = segment_csr(matrix[col] * edges[2].unsqueeze(1), rowptr, reduce=reduce)
    result = result.view(len(result), *slices.shape[1:]).movedim(0, -2)
    return result.contiguous().to(dtype)
