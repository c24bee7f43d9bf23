"""Sorting and selection on the cpu."""

from __future__ import annotations

import importlib

from tinytensor._cext import layout, lines
from tinytensor._cext.dtypes import int64
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import kernel

importlib.import_module("tinytensor._cext.simd.sorting")  # which registers its loops


def sort(values: Tensor, indices: Tensor, input: Tensor, dim: int, descending: bool) -> None:
    lines.run("descending" if descending else "ascending", values, indices, input, dim)


@kernel
def first_sorted(input: Tensor, count: int, dim: int, descending: bool) -> tuple[Tensor, Tensor]:
    shape = [count if place == dim else size for place, size in enumerate(input.shape)]
    values = layout.allocate(input._backend, shape, input.dtype)
    indices = layout.allocate(input._backend, shape, int64)
    sort(values, indices, input, dim, descending)  # the loop fills only as much as it is given
    return values, indices
