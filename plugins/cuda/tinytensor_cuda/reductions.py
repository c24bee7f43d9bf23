"""Reductions and scans: how to share lines among the threads of reduce.cu."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tinytensor._cext import dtypes
from tinytensor._cext.dtypes import DType
from tinytensor._cext.layout import allocate
from tinytensor._tensor import Tensor
from tinytensor_cuda import layouts, maps
from tinytensor_cuda.launch import BLOCK, WARP, blocks_for, c_type, kernel, power_of_two
from tinytensor_cuda.layouts import Dimension, Ints, without

_SCAN_ITEMS = 8  # as in reduce.cu
_PER_THREAD = 16  # elements that make a thread worth its part of the final tree
_MOST_PARTS = 1024


def _share(
    backend: Any, lines: list[Dimension], count: int, length: int, stride: int
) -> tuple[int, bool, int, int]:
    """Threads on a line, whether they are neighbours, blocks over the lines, and parts of a line.

    `lines` has the input's strides first, and `stride` is the input's inside a line.
    """
    along = count == 1 or (length > 1 and stride < lines[0][1])
    lanes = power_of_two(blocks_for(length, _PER_THREAD))
    if along:  # a warp should read whole 32-byte sectors
        lanes = max(min(lanes, BLOCK), min(power_of_two(length), 8))
    else:
        lanes = min(lanes, BLOCK // min(power_of_two(count), WARP))
    blocks = blocks_for(count, BLOCK // lanes)
    wanted = blocks_for(4 * backend.processors, blocks)  # enough to fill the device
    return lanes, along, blocks, max(min(wanted, length // (lanes * _PER_THREAD), _MOST_PARTS), 1)


def _scratch(backend: Any, states: int) -> Tensor:
    return allocate(backend, (states,), dtypes.complex128)  # the widest state has 16 bytes


def _out_first(lines: list[Dimension]) -> layouts.Layout:
    return layouts.describe([(size, out, input) for size, input, out in lines])


@layouts.remembered
def _plan(
    backend: Any,
    reduction: str,
    dtype: DType,
    shape: Ints,
    strides: Ints,
    out_shape: Ints,
    out_strides: Ints,
) -> Callable[[Tensor, Tensor], None]:
    line_shape = [size if kept == 1 else 1 for size, kept in zip(shape, out_shape, strict=True)]
    outer = layouts.in_memory_order(out_shape, strides, out_strides)
    inner = layouts.in_memory_order(line_shape, strides)
    lines, items = _out_first(outer), layouts.describe(inner)
    lanes, along, blocks, parts = _share(
        backend, outer, lines.elements, items.elements, inner[0][1]
    )
    width = min(16 // dtype.itemsize, 8)
    packable = layouts.is_packable(inner, 0, width) and all(d[1] % width == 0 for d in outer)
    packable &= items.elements >= lanes * width
    signature = f"{lines.format} {items.format} I I I I P P P"
    fold = kernel("reduce.cu", "reduce", signature, reduction, width, lines.type, items.type, dtype)
    both = (lines.value, items.value)
    final_lanes = min(power_of_two(parts), BLOCK)
    final_blocks = blocks_for(lines.elements, BLOCK // final_lanes)

    def run(out: Tensor, input: Tensor) -> None:
        packed = packable and not input.data_ptr() & 15
        partials = _scratch(backend, lines.elements * parts) if parts > 1 else None
        fold(backend, (blocks, parts), BLOCK, *both, lanes, along, packed, 0, out, input, partials)
        if parts > 1:
            fold(backend, final_blocks, BLOCK, *both, final_lanes, 1, 0, parts, out, None, partials)

    return run


def _run(reduction: str, out: Tensor, input: Tensor) -> None:
    geometry = input.shape, input.stride(), out.shape, out.stride()
    _plan(out._backend, reduction, input.dtype, *geometry)(out, input)


def reduce(name: str, out: Tensor, input: Tensor) -> None:
    if input.numel():
        _run(f"Value<{name.title()}, {c_type(out.dtype)}>", out, input)
    else:
        maps.copy(out, name in ("prod", "min"))  # "min" of nothing is asked of bool alone, by `all`


def arg_reduce(name: str, out: Tensor, input: Tensor, dim: int) -> None:
    if out.numel():
        _run(f"Position<{name.title()}, {c_type(input.dtype)}>", out, input)


def scan(name: str, out: Tensor, input: Tensor, dim: int) -> None:
    """Here the dtypes may differ."""
    if out.numel() <= 1:
        return maps.copy(out, input)
    backend, length, stride = out._backend, out.shape[dim], input.stride(dim)
    outer = layouts.in_memory_order(
        *(without(values, dim) for values in (out.shape, input.stride(), out.stride()))
    )
    lines = _out_first(outer)
    lanes, along, blocks, parts = _share(backend, outer, lines.elements, length, stride)
    tile = lanes * _SCAN_ITEMS
    part_length = blocks_for(length, parts * tile) * tile
    parts = blocks_for(length, part_length)
    signature = f"{lines.format} I I q q P q P q P"
    run = kernel("reduce.cu", "scan", signature, name.title(), lines.type, out.dtype, input.dtype)
    totals = _scratch(backend, lines.elements * parts) if parts > 1 else None
    plan = (lines.value, lanes, along, length, part_length)
    for target in (None, out) if parts > 1 else (out,):
        run(backend, (blocks, parts), BLOCK, *plan, target, out.stride(dim), input, stride, totals)
