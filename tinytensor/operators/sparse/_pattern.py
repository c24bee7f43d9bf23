"""Where a sparse tensor's stored elements lie, apart from what they are."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tinytensor import _types
from tinytensor._cext.dtypes import int64
from tinytensor._tensor import Tensor
from tinytensor._types import sparse_bsc, sparse_bsr, sparse_coo, sparse_csc, sparse_csr
from tinytensor.operators._indices import check_range, positions, require
from tinytensor.operators.joining import stack
from tinytensor.operators.sparse._kernels import _rows_from_starts

BY_ROWS, BY_COLUMNS = (sparse_csr, sparse_bsr), (sparse_csc, sparse_bsc)
BLOCKED = (sparse_bsr, sparse_bsc)
TRANSPOSED = dict(zip(BY_ROWS + BY_COLUMNS, BY_COLUMNS + BY_ROWS, strict=True))


def flat_keys(coordinates: Tensor, shape: Sequence[int]) -> Tensor:
    """Each column's place in row-major order. A tensor's count of elements fits int64."""
    if len(coordinates) == 0:
        return coordinates.new_zeros(coordinates.size(1))
    keys = coordinates[0]
    for dim in range(1, len(coordinates)):
        keys = coordinates[dim].add(keys, alpha=shape[dim])
    return keys


def unflatten_keys(keys: Tensor, shape: Sequence[int]) -> list[Tensor]:
    """The reverse of `flat_keys`: a row of coordinates for each dimension."""
    rows = [keys]
    for size in reversed(shape[1:]):
        rows[:1] = rows[0] // max(size, 1), rows[0] % max(size, 1)
    return rows


@dataclass(frozen=True, eq=False)
class Pattern:
    """The dimensions of `shape` are, in order: batch (if compressed), sparse, and dense.

    COO has one index tensor, with a row for each sparse dimension. The compressed layouts have two:
    where each *line* starts, and each entry's place in its line. A line is a row or a column, of
    elements or of blocks.
    """

    layout: _types.layout
    shape: tuple[int, ...]
    indices: tuple[Tensor, ...]
    is_coalesced: bool  # the entries are in the layout's order, and none is repeated
    block: tuple[int, ...] = ()

    @property
    def nnz(self) -> int:
        return self.indices[-1].size(-1)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return () if self.layout is sparse_coo else self.shape[: self.indices[0].ndim - 1]

    @property
    def indexed_dims(self) -> int:
        """The batch and the sparse dimensions together."""
        return len(self.indices[0]) if self.layout is sparse_coo else self.indices[0].ndim + 1

    @cached_property
    def dense_shape(self) -> tuple[int, ...]:
        return self.shape[self.indexed_dims :]

    @property
    def value_shape(self) -> tuple[int, ...]:
        return (*self.batch_shape, self.nnz, *self.block, *self.dense_shape)

    @property
    def line_length(self) -> int:
        along = int(self.layout in BY_ROWS)
        return self.shape[len(self.batch_shape) + along] // (self.block or (1, 1))[along]

    @property
    def is_row_major(self) -> bool:
        """Whether `coordinates` gives distinct columns in ascending order."""
        return self.is_coalesced and self.layout in (sparse_coo, sparse_csr)

    def with_indices(self, change: Callable[[Tensor], Tensor]) -> Pattern:
        return replace(self, indices=tuple(map(change, self.indices)))

    def copy(self) -> Pattern:
        """Programs write to a tensor's indices, so a new tensor gets its own."""
        return self.with_indices(Tensor.clone)

    def matches(self, other: Pattern) -> bool:
        """Whether the values of both stand for the same elements, one by one."""
        if (self.layout, self.shape, self.block) != (other.layout, other.shape, other.block):
            return False
        pairs = zip(self.indices, other.indices, strict=True)
        return all(one is two or (not one.is_meta and one.equal(two)) for one, two in pairs)

    def lines(self) -> Tensor:
        """The line of each entry of a compressed layout, numbered through all the batches."""
        starts = self.indices[0]
        if starts.ndim == 1:
            return _rows_from_starts(starts, self.nnz)
        batches = math.prod(self.batch_shape)
        starts = starts.reshape(batches, starts.size(-1))
        is_whole = (starts[:, 0] == 0) & (starts[:, -1] == self.nnz)
        require(is_whole, f"sparse tensor: the compressed indices must run from 0 to {self.nnz}")
        joined = starts.new_zeros(batches * (starts.size(1) - 1) + 1, dtype=int64)
        joined[1:] = (starts[:, 1:] + positions(starts, batches)[:, None] * self.nnz).flatten()
        return _rows_from_starts(joined, batches * self.nnz)

    def coordinates(self) -> Tensor:
        """An int64 column for each stored element, in the order of the values.

        A program can write to its indices at any time, so they are checked again.
        """
        name = "sparse tensor"
        if self.layout is sparse_coo:
            for dim, row in enumerate(self.indices[0]):
                check_range(name, row, 0, self.shape[dim], RuntimeError)
            return self.indices[0]
        counts = (*self.batch_shape, self.indices[0].size(-1) - 1)
        *batch, lines = unflatten_keys(self.lines(), counts)
        places = self.indices[1].flatten().long()
        check_range(name, places, 0, self.line_length, RuntimeError)
        rows, columns = (lines, places) if self.layout in BY_ROWS else (places, lines)
        if not self.block:
            return stack([*batch, rows, columns])
        height, width = self.block
        parts = [part[:, None, None] for part in batch]
        parts.append(rows[:, None, None] * height + positions(rows, height)[:, None])
        parts.append(columns[:, None, None] * width + positions(rows, width))
        return stack([part.expand(len(rows), height, width) for part in parts]).flatten(1)


def empty_pattern(
    like: Tensor,
    layout: _types.layout,
    shape: Sequence[int],
    indexed_dims: int,
    block: tuple[int, ...] = (),
) -> Pattern:
    """No entries. The indices have the dtype and the device of `like`."""
    if layout is sparse_coo:
        return Pattern(layout, tuple(shape), (like.new_zeros(indexed_dims, 0),), True)
    *batch, height, width = shape[:indexed_dims]
    tall, wide = block or (1, 1)
    lines = height // tall if layout in BY_ROWS else width // wide
    indices = like.new_zeros(*batch, lines + 1), like.new_zeros((*batch, 0))
    return Pattern(layout, tuple(shape), indices, True, block)
