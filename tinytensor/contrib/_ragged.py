"""Runs of different lengths, laid end to end in one vector."""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.operators._indices import positions


def bounds_of(counts: Tensor) -> Tensor:
    """Where each run starts, and where the last one ends."""
    return tinytensor.cat([counts.new_zeros(1), counts.cumsum(0)])


def count_each(index: Tensor, size: int) -> Tensor:
    """How often each of range(size) is in the vector `index`."""
    return index.new_zeros(size).scatter_(0, index, 1, reduce="add")


def ranges(starts: Tensor | int, counts: Tensor) -> tuple[Tensor, Tensor]:
    """Every `range(start, start + count)`, joined: the run of each item, and the item itself."""
    runs = tinytensor.repeat_interleave(counts)
    shifts = starts - (counts.cumsum(0) - counts)
    return runs, shifts.index_select(0, runs).add_(positions(runs, len(runs)))
