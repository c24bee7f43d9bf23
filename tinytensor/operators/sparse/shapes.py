"""Reordering, selecting and joining the dimensions of sparse tensors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tinytensor._cext.dispatch import Operator
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.operators._indices import as_int64, check_range
from tinytensor.operators._shapes import resized
from tinytensor.operators.declare import Ints
from tinytensor.operators.joining import cat, stack
from tinytensor.operators.sparse._entries import Entries, entries_of, find, spell_out
from tinytensor.operators.sparse._kernels import _rows_from_starts, _starts_from_rows
from tinytensor.operators.sparse._pattern import TRANSPOSED, Pattern
from tinytensor.operators.sparse._tensor import (
    SparseTensor,
    as_sparse,
    linear_map,
    pack,
    refuse,
    values_of,
    version_of,
)


def _permuted(name: str, input: SparseTensor, dims: Sequence[int]) -> SparseTensor:
    old, values = input._pattern, values_of(input)
    split, batch = old.indexed_dims, len(old.batch_shape)
    if any(sorted(dims[:end]) != list(range(end)) for end in (batch, split)):
        raise RuntimeError(f"{name}: batch, sparse and dense dimensions cannot change places")
    shape = tuple(old.shape[dim] for dim in dims)
    outer = values.ndim - len(old.dense_shape)
    dense = [dim - split + outer for dim in dims[split:]]
    if input.is_sparse:
        order = list(dims[:split])
        is_coalesced = old.is_coalesced and (order == sorted(order) or old.nnz < 2)
        pattern = Pattern(old.layout, shape, (old.indices[0][order],), is_coalesced)
        return pack(values.permute(0, *dense).clone(), pattern)
    step, leading = 1 if dims[batch] == batch else -1, (*dims[:batch], batch)
    layout = old.layout if step == 1 else TRANSPOSED[old.layout]
    pattern = replace(old, layout=layout, shape=shape, block=old.block[::step])
    values = values.permute(*leading, *range(batch + 1, outer)[::step], *dense)
    return pack(values, pattern.with_indices(lambda index: index.permute(leading).contiguous()))


@version_of("permute")
def _permute(operator: Operator, input: SparseTensor, dims: Ints) -> Tensor:
    order = [wrap_dim(dim, input.ndim, operator.name) for dim in dims]
    if sorted(order) != list(range(input.ndim)):
        raise RuntimeError(f"permute: {dims} does not name each of {input.ndim} dimensions once")
    back = [order.index(dim) for dim in range(input.ndim)]
    return linear_map(
        [input], lambda x: _permuted(operator.name, x, order), lambda x: x.permute(back)
    )


@version_of("transpose swapaxes swapdims")
def _transpose(operator: Operator, input: SparseTensor, first: int, second: int) -> Tensor:
    first, second = (wrap_dim(dim, input.ndim, operator.name) for dim in (first, second))
    swapped = {first: second, second: first}
    return _permute(operator, input, [swapped.get(dim, dim) for dim in range(input.ndim)])


@version_of("t")
def _(operator: Operator, input: SparseTensor) -> Tensor:
    if input.ndim > 2:
        raise RuntimeError(f"t: takes at most 2 dimensions, got {input.ndim}; use transpose")
    return _transpose(operator, input, 0, -1)


def _with_row(coordinates: Tensor, dim: int, *rows: Tensor, drops: int = 1) -> Tensor:
    return cat([coordinates[:dim], *(row[None] for row in rows), coordinates[dim + drops :]])


def _between(input: SparseTensor, dim: int, start: int, stop: int) -> Entries:
    """The entries whose coordinate `dim` is in a range. Sorted rows need no pass over all."""
    pattern = input._pattern
    if dim or not pattern.is_row_major or pattern.batch_shape:
        entries = entries_of(input)
        return entries.where(
            (entries.coordinates[dim] >= start) & (entries.coordinates[dim] < stop)
        )
    if input.is_sparse:
        (indices,) = pattern.indices
        low, high = find(indices[0], indices.new_tensor([start, stop])).tolist()
        coordinates = indices[:, low:high]
    else:
        starts, columns = pattern.indices[0][start : stop + 1], pattern.indices[1]
        low, high = int(starts[0]), int(starts[-1])
        rows = _rows_from_starts(starts - low, len(columns[low:high]))
        coordinates = stack([rows + start, columns[low:high]])
    return Entries(coordinates, values_of(input)[low:high].clone(), pattern.shape, True)


def _with_dense_part(input: SparseTensor, shape: Sequence[int], values: Tensor) -> Tensor:
    return pack(values, replace(input._pattern.copy(), shape=tuple(shape)))


@version_of("select select_copy")
def _select(operator: Operator, input: SparseTensor, dim: int, index: int) -> Tensor:
    dim, old = wrap_dim(dim, input.ndim, "select"), input._pattern
    if input.ndim == 0 or not -input.size(dim) <= index < input.size(dim):
        raise IndexError(f"select: index {index} is outside dimension {dim} of {old.shape}")
    shape, index = resized(old.shape, dim), index % input.size(dim)
    if dim >= old.indexed_dims:
        return _with_dense_part(
            input, shape, values_of(input).select(dim - input.ndim, index).clone()
        )
    if dim < len(old.batch_shape):
        pattern = replace(old, shape=shape).with_indices(
            lambda x: x.select(dim, index).contiguous()
        )
        values = values_of(input).select(dim, index)
        return pack(values.clone() if operator.name == "select_copy" else values, pattern)
    kept = _between(input, dim, index, index + 1)
    kept = replace(kept, coordinates=_with_row(kept.coordinates, dim), shape=shape)
    return kept.to_coo() if kept.dims else kept.to_dense()


@version_of("unbind")
def _(operator: Operator, input: SparseTensor, dim: int) -> tuple[Tensor, ...]:
    size, dim = input.size(dim), wrap_dim(dim, input.ndim, "unbind")
    if size == 0 or not len(input._pattern.batch_shape) <= dim < input._pattern.indexed_dims:
        return tuple(input.select(dim, index) for index in range(size))
    entries = entries_of(input)  # sorted once, since each `select` would read them all
    places, order = entries.coordinates[dim].sort(stable=True)
    entries, counts = entries.at(order), _starts_from_rows(places, size).diff().tolist()
    indices, shape = _with_row(entries.coordinates, dim).split(counts, 1), resized(input.shape, dim)
    parts = (
        Entries(index.contiguous(), values.clone(), tuple(shape), entries.is_coalesced)
        for index, values in zip(indices, entries.values.split(counts), strict=True)
    )
    return tuple(part.to_coo() if part.dims else part.to_dense() for part in parts)


@version_of("index_select")
def _(operator: Operator, input: Tensor, dim: int, index: Tensor) -> Tensor:
    name = "index_select"
    entries, dim = entries_of(as_sparse(name, input)), wrap_dim(dim, input.ndim, name)
    if index.ndim != 1:
        raise IndexError(f"{name}: the index must be a vector, got shape {tuple(index.shape)}")
    index, size = as_int64(name, index, IndexError), input.size(dim)
    check_range(name, index, -size, size)
    index, shape = index % max(size, 1), resized(entries.shape, dim, len(index))
    if dim >= entries.dims:
        values = entries.values.index_select(dim - input.ndim, index)
        return Entries(entries.coordinates.clone(), values, shape, entries.is_coalesced).to_coo()
    wanted, order = index.sort(stable=True)
    own = entries.coordinates[dim]
    sources, places = spell_out(find(wanted, own), find(wanted, own, right=True))
    found = entries.at(sources)
    return Entries(_with_row(found.coordinates, dim, order[places]), found.values, shape).to_coo()


@version_of("narrow_copy")
def _(operator: Operator, input: SparseTensor, dim: int, start: int, length: int) -> Tensor:
    size, dim = input.size(dim), wrap_dim(dim, input.ndim, "narrow_copy")
    shape = resized(input._pattern.shape, dim, length)
    start += size if start < 0 else 0
    if not 0 <= start <= start + length <= size:
        raise RuntimeError(f"narrow_copy: {length} items from {start} do not fit a size of {size}")
    if dim >= input._pattern.indexed_dims:
        values = values_of(input).narrow_copy(dim - input.ndim, start, length)
        return _with_dense_part(input, shape, values)
    kept = _between(input, dim, start, start + length)
    coordinates = _with_row(kept.coordinates, dim, kept.coordinates[dim] - start)
    return replace(kept, coordinates=coordinates, shape=shape).to_coo()


def _unsqueezed(input: SparseTensor, dim: int) -> Tensor:
    entries = entries_of(input)
    shape = (*entries.shape[:dim], 1, *entries.shape[dim:])
    if dim > entries.dims:
        return _with_dense_part(input, shape, values_of(input).unsqueeze(dim - len(shape)))
    zeros = entries.coordinates.new_zeros(len(entries.values))
    coordinates = _with_row(entries.coordinates, dim, zeros, drops=0)
    return replace(entries, coordinates=coordinates, shape=shape).to_coo()


@version_of("unsqueeze")
def _(operator: Operator, input: SparseTensor, dim: int) -> Tensor:
    dim = wrap_dim(dim, input.ndim + 1, "unsqueeze")
    return linear_map([input], lambda x: _unsqueezed(x, dim), lambda grad: grad.select(dim, 0))


@version_of("__getitem__")
def _(operator: Operator, input: Any, index: Any) -> Tensor:
    items = index if isinstance(index, tuple) else (index,)
    if not isinstance(input, SparseTensor):
        refuse("index", "a sparse tensor as an index")
    used = sum(item is not None and item is not ... for item in items)
    if used > input.ndim or sum(item is ... for item in items) > 1:
        raise IndexError(f"index: too many indices for a tensor of {input.ndim} dimensions")
    dim = 0
    result: Tensor = input
    for item in items:
        if item is None:
            result, dim = result.unsqueeze(dim), dim + 1
        elif item is ...:
            dim += input.ndim - used
        elif isinstance(item, slice) and item == slice(None):
            dim += 1
        elif hasattr(item, "__index__") and type(item) is not bool and not getattr(item, "ndim", 0):
            result = result.select(dim, item)
        else:
            raise NotImplementedError(
                "index: a sparse tensor takes ints, None, ... and whole slices; use narrow_copy "
                "or index_select"
            )
    return result


def _in_window(entries: Entries, dim: int, start: int, shape: tuple[int, ...]) -> Entries:
    """The entries, as a part that starts at `start` along `dim` of a tensor of `shape`."""
    if dim < entries.dims:
        coordinates = _with_row(entries.coordinates, dim, entries.coordinates[dim] + start)
        return Entries(coordinates, entries.values, shape)
    values = entries.values.new_zeros(len(entries.values), *shape[entries.dims :])
    values.narrow(dim - len(shape), start, entries.shape[dim]).copy_(entries.values)
    return Entries(entries.coordinates, values, shape)


@version_of("cat")
def _cat(operator: Operator, tensors: Sequence[Tensor], dim: int) -> Tensor:
    name = operator.name
    parts = [entries_of(as_sparse(name, tensor)) for tensor in tensors]
    if any(not part.shape for part in parts):
        raise RuntimeError(f"{name}: cannot join 0-d tensors")
    dim = wrap_dim(dim, tensors[0].ndim, name)
    if len({(len(part.shape), resized(part.shape, dim), part.dims) for part in parts}) > 1:
        raise RuntimeError(
            f"{name}: the tensors must agree in their sparse dimensions, and in all sizes but that "
            f"of dimension {dim}; got shapes {[part.shape for part in parts]}"
        )
    shape, start = resized(parts[0].shape, dim, sum(part.shape[dim] for part in parts)), 0
    for place, part in enumerate(parts):
        parts[place], start = _in_window(part, dim, start, shape), start + part.shape[dim]
    coordinates = cat([part.coordinates for part in parts], 1)
    return Entries(coordinates, cat([part.values for part in parts]), shape).to_coo()


@version_of("stack")
def _(operator: Operator, tensors: Sequence[Tensor], dim: int) -> Tensor:
    return _cat(operator, [tensor.unsqueeze(dim) for tensor in tensors], dim)


@version_of("hstack vstack dstack")
def _(operator: Operator, tensors: Sequence[Tensor]) -> Tensor:
    dim = {"hstack": min(max(tensors[0].ndim - 1, 0), 1), "vstack": 0, "dstack": 2}[operator.name]
    rank, raised = {"hstack": 1, "vstack": 2, "dstack": 3}[operator.name], []
    for tensor in tensors:
        while tensor.ndim < rank:
            tensor = tensor.unsqueeze(0 if tensor.ndim < 2 else 2)
        raised.append(tensor)
    return _cat(operator, raised, dim)
