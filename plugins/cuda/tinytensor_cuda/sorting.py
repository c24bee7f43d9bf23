"""The launches of sort.cu: one for the tiles, and one for each doubling of the sorted runs."""

from __future__ import annotations

from tinytensor._cext import dtypes
from tinytensor._cext.layout import allocate
from tinytensor._tensor import Tensor
from tinytensor_cuda import maps
from tinytensor_cuda.launch import BLOCK, blocks_for, kernel, power_of_two
from tinytensor_cuda.layouts import layout_of, without

_TILE, _SORT_BLOCK = 2048, 512  # as in sort.cu


def sort(values: Tensor, indices: Tensor, input: Tensor, dim: int, descending: bool) -> None:
    if input.numel() <= 1:
        maps.copy(values, input)
        return maps.copy(indices, 0)
    backend, length, tensors = input._backend, input.shape[dim], (indices, values, input)
    if length > 2**31:
        raise NotImplementedError(f"sort: cuda sorts at most 2^31 items in a line, got {length}")
    lines = layout_of(without(input.shape, dim), *(without(x.stride(), dim) for x in tensors))
    common = (lines.value, *tensors, *(x.stride(dim) for x in tensors), length)
    start, types = f"{lines.format} PPPqqq I I", (input.dtype, lines.type)
    entry = dtypes.complex128 if input.dtype.itemsize == 8 else dtypes.int64  # for their widths

    def entries_unless_last(run: int) -> Tensor | None:
        return allocate(backend, (input.numel(),), entry) if run < length else None

    run = min(power_of_two(length), _TILE)
    ordered = entries_unless_last(run)
    grid = blocks_for(lines.elements, _TILE // run) * blocks_for(length, run)
    sort_tiles = kernel("sort.cu", "sort_tiles", f"{start} I P", *types)
    sort_tiles(backend, grid, _SORT_BLOCK, *common, run, descending, ordered)
    merge_runs = kernel("sort.cu", "merge_runs", f"{start} P P", *types)
    while ordered is not None:
        merged = entries_unless_last(2 * run)
        grid = lines.elements * blocks_for(length)
        merge_runs(backend, grid, BLOCK, *common, run, ordered, merged)
        ordered, run = merged, 2 * run
