"""Sorting, selection and searching on the cpu."""

from __future__ import annotations

import importlib
from typing import Any

from tinytensor._cext import axes, layout, lines, searching
from tinytensor._cext.dtypes import float32, float64, int64
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import dense, kernel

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


@kernel
def ranked(input: Tensor, rank: int, dim: int, keepdim: bool, nans: str) -> tuple[Tensor, Tensor]:
    shape = axes.kept_shape(input.shape, dim)
    values = layout.allocate(input._backend, shape, input.dtype)
    indices = layout.allocate(input._backend, shape, int64)
    lines.run("nans " + nans, values, indices, input, dim, rank)
    return axes.settle(values, dim, keepdim), axes.settle(indices, dim, keepdim)


@kernel
def bisect(sequences: Tensor, values: Tensor, right: bool) -> Tensor:
    if values.dtype not in (int64, float32, float64):
        wide = float32 if values.dtype.is_floating_point else int64
        sequences, values = sequences.to(wide), values.to(wide)
    found = layout.allocate(values._backend, values.shape, int64)
    searching.bisect(found, dense(sequences), dense(values), right)
    return found


@kernel
def even_counts(values: Tensor, bins: int, low: Tensor, high: Tensor) -> Any:
    if ((high - low) * bins).isinf():
        return NotImplemented
    counts = values.new_zeros((searching.tally_rows(len(values), bins), bins), dtype=int64)
    searching.tally(counts, dense(values), float(low), float(high))
    return counts.sum(0)
