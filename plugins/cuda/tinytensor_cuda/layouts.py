"""Describes strided tensors to a kernel, in as few dimensions as they allow."""

from __future__ import annotations

import functools
import math
import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Ints = Sequence[int]
Dimension = tuple[int, ...]  # a size, and then each tensor's stride

# Working out a launch takes far longer than making it, and programs repeat their shapes.
remembered = functools.lru_cache(maxsize=8192)

_NARROW_LIMIT = 2**31 - 2**16  # leaves room for the threads past the end of the last block


class Layout(NamedTuple):
    """The struct of common.cuh: its C type, its word in a signature, and its value."""

    type: str
    format: str
    value: bytes
    elements: int


def merged(dimensions: Iterable[Dimension]) -> list[Dimension]:
    """Innermost first. A dimension joins the one before it if every tensor runs straight on."""
    result: list[Dimension] = []
    for size, *strides in dimensions:
        if size == 1:
            continue
        if result and strides == [result[-1][0] * stride for stride in result[-1][1:]]:
            result[-1] = (result[-1][0] * size, *result[-1][1:])
        else:
            result.append((size, *strides))
    return result


def in_memory_order(shape: Ints, *strides: Ints) -> list[Dimension]:
    """The merged dimensions, at least one, in the first tensor's order in memory."""
    dimensions = sorted(zip(shape, *strides, strict=True), key=lambda d: (d[1] == 0, d[1:]))
    return merged(dimensions) or [(1, *[0] * len(strides))]


def without(values: Ints, dim: int) -> tuple[int, ...]:
    return (*values[:dim], *values[dim + 1 :])


def broadcast_strides(shape: Ints, strides: Ints, rank: int) -> tuple[int, ...]:
    own = [0 if size == 1 else stride for size, stride in zip(shape, strides, strict=True)]
    return (0,) * (rank - len(own)) + tuple(own)


def describe(dimensions: Sequence[Dimension]) -> Layout:
    """Kernels are specialised on little, so that most layouts share one."""
    sizes, *strides = zip(*dimensions, strict=True)
    count, rank = math.prod(sizes), len(sizes)
    reach = max(sum((n - 1) * step for n, step in zip(sizes, one, strict=True)) for one in strides)
    narrow = max(count, reach) < _NARROW_LIMIT
    room = 4 if rank <= 4 else -(-rank // 8) * 8
    padding = [0] * (room - rank)
    shifts = [(size - 1).bit_length() for size in sizes]
    magics = [
        2**32 * (2**shift - size) // size + 1 for size, shift in zip(sizes, shifts, strict=True)
    ]
    words = [count, rank, *sizes, *padding, *magics, *padding, *shifts, *padding]
    words += [stride for dimension in dimensions for stride in dimension[1:]]
    words += padding * len(strides)
    value = struct.pack(f"={len(words)}{'I' if narrow else 'Q'}", *words)
    name = f"Layout<{'u32' if narrow else 'u64'}, {room}, {len(strides)}>"
    return Layout(name, f"{len(value)}s", value, count)


@remembered
def layout_of(shape: Ints, *strides: Ints) -> Layout:
    """The layout of tensors of one shape that is not empty. Threads follow the first in memory."""
    return describe(in_memory_order(shape, *strides))


def is_packable(dimensions: Sequence[Dimension], tensor: int, width: int) -> bool:
    """Whether, from an aligned start, this tensor's elements come in aligned runs of `width`."""
    (size, *strides), *outer = dimensions
    if strides[tensor] != 1 or (outer and size % width):
        return False
    return all(dimension[1 + tensor] % width == 0 for dimension in outer)
