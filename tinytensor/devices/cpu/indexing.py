"""Reading and writing at the places that an index tensor names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinytensor._cext import layout, triangles
from tinytensor._cext.dtypes import int64
from tinytensor._cext.indexing import check_indices, gather, reverse, scatter, sum_offsets
from tinytensor._cext.nonzero import nonzero
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import kernel

__all__ = ["check_indices", "gather", "nonzero", "scatter"]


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
