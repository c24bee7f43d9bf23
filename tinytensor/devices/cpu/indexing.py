"""Reading and writing at the places that an index tensor names."""

from __future__ import annotations

from collections.abc import Sequence

from tinytensor._cext import elementwise, layout
from tinytensor._cext.dtypes import int64
from tinytensor._cext.indexing import add_offsets, check_indices, gather, reverse, scatter
from tinytensor._cext.nonzero import nonzero
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import kernel

__all__ = ["check_indices", "gather", "nonzero", "scatter"]


@kernel
def linear_index(
    indices: Sequence[Tensor], shape: Sequence[int], sizes: Sequence[int], steps: Sequence[int]
) -> Tensor:
    total = layout.allocate(indices[0]._backend, shape, int64)
    elementwise.copy(total, 0)
    for index, size, step in zip(indices, sizes, steps, strict=True):
        add_offsets(total, index, size, step)
    return total


@kernel
def flip(input: Tensor, dims: Sequence[int]) -> Tensor:
    result = layout.allocate_like(input)
    reverse(result, input, dims)
    return result
