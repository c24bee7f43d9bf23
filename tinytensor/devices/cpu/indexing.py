"""Reading and writing at the places that an index tensor names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinytensor._cext import elementwise, indexing, layout, triangles
from tinytensor._cext.dtypes import bfloat16, float16, float32, float64, int64
from tinytensor._cext.indexing import check_indices, gather, reverse, sum_offsets
from tinytensor._cext.nonzero import nonzero
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import kernel

__all__ = ["check_indices", "gather", "nonzero", "scatter"]

# Totals are kept in a wider dtype: in bfloat16, 256 + 1 is 256. In float32 a running total drifts
# by a part in 100 over a million terms, so from `LONG_SUM` terms a place widening pays.
_TOTALS = {float16: float32, bfloat16: float32, float32: float64}
LONG_SUM = 2**14


def scatter(
    out: Tensor, dim: int, index: Tensor, source: Tensor, combine: str, wraps: bool = False
) -> None:
    wider = _TOTALS.get(out.dtype) if combine in ("sum", "prod") else None
    if wider is None or (wider is float64 and index.size(dim) < LONG_SUM * out.size(dim)):
        indexing.scatter(out, dim, index, source, combine, wraps)
        return
    totals = layout.allocate_like(out, wider)
    if out.numel() <= 4 * index.numel() and not layout.may_overlap_itself(out):
        elementwise.copy(totals, out)
        indexing.scatter(totals, dim, index, _widened(source), combine, wraps)
        elementwise.copy(out, totals)
        return
    # Only the places that the index names are visited, so the rest of `totals` is never filled.
    named, wide = (layout.allocate(out._backend, index.shape, x.dtype) for x in (out, totals))
    gather(named, out, dim, index, wraps)
    indexing.scatter(totals, dim, index, _widened(named), "assign", wraps)
    indexing.scatter(totals, dim, index, _widened(source), combine, wraps)
    gather(wide, totals, dim, index, wraps)
    elementwise.copy(named, wide)
    indexing.scatter(out, dim, index, named, "assign", wraps)


def _widened(narrow: Tensor) -> Tensor:
    wide = layout.allocate_like(narrow, _TOTALS[narrow.dtype])
    elementwise.copy(wide, narrow)
    return wide


@kernel
def linear_index(
    indices: Sequence[Tensor],
    shape: Sequence[int],
    sizes: Sequence[int],
    steps: Sequence[int],
    name: str,
) -> Any:
    total = layout.allocate(indices[0]._backend, shape, int64)
    return total if sum_offsets(total, indices, sizes, steps) else NotImplemented


@kernel
def first_nonzero(input: Tensor, size: int, fill_value: int) -> Tensor:
    found = nonzero(input)[:size]
    result = layout.allocate(input._backend, (size, input.ndim), int64)
    result[: len(found)], result[len(found) :] = found, fill_value
    return result


@kernel
def clear_beyond(matrices: Tensor, diagonal: int, lower: bool) -> None:
    if matrices.stride(-2) < matrices.stride(-1):  # the columns are the runs in memory
        matrices, diagonal, lower = matrices.mT, -diagonal, not lower
    triangles.clear_beyond(matrices, diagonal, lower)


@kernel
def flip(input: Tensor, dims: Sequence[int]) -> Tensor:
    result = layout.allocate_like(input)
    reverse(result, input, dims)
    return result
