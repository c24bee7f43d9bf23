"""A list of coordinates and values: the one form through which all the layouts meet."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tinytensor import _types
from tinytensor._cext.dtypes import DType, bool_, int64
from tinytensor._tensor import Tensor
from tinytensor._types import sparse_coo
from tinytensor.operators._indices import positions, require
from tinytensor.operators.declare import FUNCTIONS
from tinytensor.operators.joining import cat, stack
from tinytensor.operators.sparse._kernels import _rows_from_starts, _starts_from_rows
from tinytensor.operators.sparse._pattern import BY_COLUMNS, Pattern, flat_keys
from tinytensor.operators.sparse._tensor import SparseTensor, _unpack, pack, values_of


def group(coordinates: Tensor, shape: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The first of each set of equal columns, in ascending order; and each column's set."""
    keys, order = flat_keys(coordinates, shape), None
    if not (keys[1:] >= keys[:-1]).all():
        keys, order = keys.sort(stable=True)
    is_first = cat([keys.new_ones(min(len(keys), 1), dtype=bool_), keys[1:] != keys[:-1]])
    firsts, sets = is_first.nonzero()[:, 0], is_first.cumsum(0).sub_(1)
    if order is None:
        return firsts, sets
    return order[firsts], sets.new_empty(len(sets)).index_copy_(0, order, sets)


def sum_sets(values: Tensor, sets: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, sets, values)


def find(sorted_keys: Tensor, keys: Tensor, right: bool = False) -> Tensor:
    return FUNCTIONS["searchsorted"](sorted_keys, keys, right=right)


def spell_out(lows: Tensor, highs: Tensor) -> tuple[Tensor, Tensor]:
    """For all the numbers in each `range(lows[i], highs[i])`: the `i`, and the number."""
    starts = cat([lows.new_zeros(1), (highs - lows).cumsum(0)])
    owners = _rows_from_starts(starts, int(starts[-1]))
    return owners, (lows - starts[:-1])[owners].add_(positions(lows, len(owners)))


def pick(dense: Tensor, coordinates: Tensor, shape: Sequence[int]) -> Tensor:
    """The slices of `dense` at the coordinates. It broadcasts to `shape` without being expanded."""
    dims, count = coordinates.shape
    dense = dense[(None,) * (len(shape) - dense.ndim)]
    index = tuple(0 if dense.size(dim) == 1 else coordinates[dim] for dim in range(dims))
    if any(isinstance(item, Tensor) for item in index):
        return dense[index].expand(count, *shape[dims:])
    return dense[index].expand(count, *shape[dims:]).clone()


@dataclass(frozen=True, eq=False)
class Entries:
    """`values[e]` lies at column `e` of `coordinates`, which covers the first dimensions."""

    coordinates: Tensor
    values: Tensor
    shape: tuple[int, ...]
    is_coalesced: bool = False

    @property
    def dims(self) -> int:
        return len(self.coordinates)

    @property
    def keys(self) -> Tensor:
        return flat_keys(self.coordinates, self.shape)

    def at(self, places: Tensor) -> Entries:
        """Some of the entries. Unless `places` ascend, the caller must clear `is_coalesced`."""
        coordinates = self.coordinates.index_select(1, places)
        return replace(self, coordinates=coordinates, values=self.values.index_select(0, places))

    def where(self, mask: Tensor) -> Entries:
        return self.at(mask.nonzero()[:, 0])

    def coalesced(self) -> Entries:
        if self.is_coalesced:
            return self
        firsts, sets = group(self.coordinates, self.shape)
        values = sum_sets(self.values, sets, len(firsts))
        return Entries(self.coordinates.index_select(1, firsts), values, self.shape, True)

    def with_dims(self, dims: int) -> Entries:
        """The same tensor, with `dims` dimensions in the coordinates."""
        if dims < self.dims:
            firsts, sets = group(self.coordinates[:dims], self.shape)
            spread = cat([sets[None], self.coordinates[dims:]])
            slices = Entries(spread, self.values, (len(firsts), *self.shape[dims:])).to_dense()
            return Entries(self.coordinates[:dims, firsts], slices, self.shape, True)
        if dims == self.dims:
            return self
        inner = self.coordinates.new_ones(self.shape[self.dims : dims]).nonzero().t()
        outer = self.coordinates.repeat_interleave(inner.size(1), 1)
        coordinates = cat([outer, inner.repeat(1, len(self.values))])
        values = self.values.flatten(0, dims - self.dims)
        return Entries(coordinates, values, self.shape, self.is_coalesced)

    def broadcast(self, shape: Sequence[int]) -> Entries:
        """Repeat the entries along each dimension that is new, or that grows from 1."""
        if self.shape == tuple(shape):
            return self
        new, values = len(shape) - len(self.shape), self.values
        coordinates = cat([self.coordinates.new_zeros(new, len(values)), self.coordinates])
        for dim, size in enumerate(((1,) * new + self.shape)[: len(coordinates)]):
            if size != shape[dim]:
                copies = positions(coordinates, shape[dim]).repeat_interleave(len(values))
                coordinates = coordinates.repeat(1, shape[dim])
                coordinates[dim] = copies
                values = values.repeat(shape[dim], *[1] * (values.ndim - 1))
        values = values.expand(len(values), *shape[len(coordinates) :])
        return Entries(coordinates, values, tuple(shape))

    def locate(self, coordinates: Tensor) -> tuple[Tensor, Tensor]:
        """For coalesced entries: where each column would be among them, and whether it is there."""
        own, keys = self.keys, flat_keys(coordinates, self.shape)
        places = find(own, keys)
        return places, cat([own, own.new_full((1,), -1)])[places] == keys

    def add_to(self, dense: Tensor) -> Tensor:
        if self.dims == 0:
            return dense.add_(self.values.sum(0, dtype=dense.dtype))
        if self.dims == 1:
            return dense.index_add_(0, self.coordinates[0], self.values)
        return dense.index_put_(tuple(self.coordinates), self.values, accumulate=True)

    def to_dense(self) -> Tensor:
        return self.add_to(self.values.new_zeros(self.shape))

    def to_coo(self) -> SparseTensor:
        is_coalesced = self.is_coalesced or len(self.values) < 2
        return pack(self.values, Pattern(sparse_coo, self.shape, (self.coordinates,), is_coalesced))

    def to_layout(
        self, layout: _types.layout, block: tuple[int, ...] = (), index_dtype: DType = int64
    ) -> SparseTensor:
        """For a compressed layout, all but the last two coordinates are those of batches."""
        if layout is sparse_coo:
            return self.to_coo()
        *batch, lines, _ = (cells := self._as_cells(layout, block)).shape[: self.dims]
        batches = math.prod(batch)
        nnz = len(cells.values) // max(batches, 1)
        starts = _starts_from_rows(flat_keys(cells.coordinates[:-1], cells.shape), batches * lines)
        if batch:
            numbers = positions(starts, batches)[:, None]
            starts = starts[numbers * lines + positions(starts, lines + 1)] - numbers * nnz
            message = f"{layout}: each matrix of a batch must store as many elements as the others"
            require(starts[:, -1] == nnz, message)
        indices = starts.view(*batch, lines + 1), cells.coordinates[-1].reshape((*batch, nnz))
        pattern = Pattern(layout, self.shape, indices, True, block)
        pattern = pattern.with_indices(lambda index: index.to(index_dtype).contiguous())
        return pack(cells.values.reshape(pattern.value_shape), pattern)

    def _as_cells(self, layout: _types.layout, block: tuple[int, ...]) -> Entries:
        """Coalesced elements or blocks, whose last two coordinates are the line and the place."""
        if layout not in BY_COLUMNS and not block:
            return self.coalesced()
        (*batch, rows, columns), (*sizes, height, width) = self.coordinates, self.shape[: self.dims]
        tall, wide = block or (1, 1)
        matrix = [rows // tall, columns // wide] if block else [rows, columns]
        step = -1 if layout in BY_COLUMNS else 1
        cells = stack([*batch, *matrix[::step]])
        shape = (*sizes, *(height // tall, width // wide)[::step], *block, *self.shape[self.dims :])
        if not block:
            return Entries(cells, self.values, shape).coalesced()
        inside = cat([cells, stack([rows % tall, columns % wide])])
        return Entries(inside, self.values, shape).with_dims(self.dims)

    def like(self, model: SparseTensor) -> SparseTensor:
        """In the layout of `model`."""
        return self.to_layout(model.layout, model._pattern.block, model._pattern.indices[0].dtype)


def _entries_in(pattern: Pattern, values: Tensor) -> Entries:
    coordinates = pattern.coordinates()
    if values.ndim > 1 + len(pattern.dense_shape):
        values = values.reshape(coordinates.size(1), *pattern.dense_shape)
    return Entries(coordinates, values, pattern.shape, pattern.is_row_major)


def entries_of(input: SparseTensor) -> Entries:
    return _entries_in(input._pattern, values_of(input))


def nonzero_entries(dense: Tensor, dims: int) -> Entries:
    """The slices of the first `dims` dimensions that are not all zero."""
    mask = dense if dims == dense.ndim else dense.flatten(dims).ne(0).any(-1)
    coordinates = mask.nonzero().t().contiguous()
    values = pick(dense, coordinates, dense.shape)
    return Entries(coordinates, values, tuple(dense.shape), True)


def values_at(source: Tensor, pattern: Pattern) -> Tensor:
    """The values that give `pattern` the elements of `source`, which may have any layout."""
    if not isinstance(source, SparseTensor):
        return pick(source, pattern.coordinates(), pattern.shape).reshape(pattern.value_shape)
    if source._pattern.is_coalesced and source._pattern.matches(pattern):
        return values_of(source)
    entries = entries_of(source).with_dims(pattern.indexed_dims).coalesced()
    places, is_there = entries.locate(pattern.coordinates())
    padded = cat([entries.values, entries.values.new_zeros(1, *pattern.dense_shape)])
    return padded[places.masked_fill(~is_there, -1)].reshape(pattern.value_shape)


pack.gradient(lambda grad, pattern: values_at(grad, pattern))


@_unpack.gradient
def _(grad: Tensor, pattern: Pattern) -> Tensor:
    if pattern.is_coalesced:
        return pack(grad, pattern)
    # The values that repeat an element each have that element's whole gradient, so one is kept.
    entries = _entries_in(pattern, grad)
    kept = replace(entries.at(group(entries.coordinates, entries.shape)[0]), is_coalesced=True)
    return kept.to_layout(pattern.layout, pattern.block, pattern.indices[0].dtype)
