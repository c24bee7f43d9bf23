"""Batching rules for operators that take index tensors. See `_batch_rules.py`.

If the index differs between examples, each must pick from its own slice of the input. So the
batch dimension is indexed too, by 0, 1, 2, ...
"""

from __future__ import annotations

from typing import Any, NamedTuple

from tinytensor._cext.dtypes import bool_
from tinytensor._tensor import Tensor
from tinytensor.func._batch_rules import BatchCall, rule
from tinytensor.operators._indices import as_int64, as_item, check_range, positions
from tinytensor.operators._tables import NN_FUNCTIONS
from tinytensor.operators.gathering import check_slices
from tinytensor.operators.picking import _index, _index_put_


class _Picking(NamedTuple):
    """Arguments for `_index` whose result has the dimensions (batch, *picked, *others)."""

    input: Tensor
    dims: tuple[int, ...]
    indices: tuple[Tensor, ...]
    picked: tuple[int, ...]  # where the picked dimensions are in that result
    wanted: tuple[int, ...]  # and where they belong


def _picking(call: BatchCall, input: Tensor, dims: Any, indices: Any) -> _Picking:
    rank = max(index.ndim for index in indices)
    picks = [call.padded(index, rank) for index in indices]
    order = [*dims, *(dim for dim in range(input.ndim) if dim not in dims)]
    first = 0
    if not call.is_batched(input):
        front = input.permute(order)
    else:
        front = call.unwrap(input).permute(0, *[dim + 1 for dim in order])
        if any(map(call.is_batched, indices)):
            picks.insert(0, positions(front, call.size).view(call.size, *[1] * rank))
        else:
            first = 1
    place = dims[0] if dims[-1] - dims[0] < len(dims) else 0
    spans = [tuple(range(start + 1, start + 1 + rank)) for start in (0, place)]
    return _Picking(front, tuple(range(first, first + len(picks))), tuple(picks), *spans)


@rule("_index")
def pick(call: BatchCall, input: Any, dims: Any, indices: Any) -> Any:
    plan = _picking(call, input, dims, indices)
    return _index(*plan[:3]).movedim(plan.picked, plan.wanted).contiguous()


@rule("_index_put_")
def put(call: BatchCall, input: Any, dims: Any, indices: Any, values: Any, accumulate: bool) -> Any:
    plan = _picking(call, input, dims, indices)
    rank = len(plan.picked) + input.ndim - len(dims)
    if values.ndim > rank:
        return NotImplemented
    aligned = call.padded(values, rank)
    aligned = aligned[(None,) * (rank + 1 - aligned.ndim)].movedim(plan.wanted, plan.picked)
    return _index_put_(*plan[:3], aligned, accumulate)


def _as_vector(call: BatchCall, tensor: Tensor) -> Tensor:
    return tensor if tensor.ndim else call.level.inside(tensor.unsqueeze, 0)


def _slices(call: BatchCall, input: Tensor, dim: int, index: Tensor) -> tuple[Any, Any, Any]:
    """The first three arguments of `_index`, for an operator that takes whole slices."""
    name = call.name.rstrip("_")
    input, dim = _as_vector(call, input), call.dim(dim, input.ndim) - 1
    index = call.level.inside(as_int64, name, _as_vector(call, index))
    if name != "index_fill":  # the others do not count from the end
        check_range(name, index, 0, input.shape[dim])
    return input, (dim,), (index,)


@rule("index_select")
def _(call: BatchCall, input: Any, dim: int, index: Any) -> Any:
    if index.ndim > 1 or (not input.ndim and index.numel() != 1):
        return NotImplemented
    if input.ndim and not call.is_batched(index):
        return call.run(call.unwrap, dim=call.dim(dim, input.ndim))
    result = pick(call, *_slices(call, input, dim, index))
    return result if input.ndim else result.squeeze(1)


@rule("index_add_ index_copy_")
def _(call: BatchCall, input: Any, dim: int, index: Any, source: Any, alpha: Any = 1) -> Any:
    call.level.inside(check_slices, call.name.rstrip("_"), input, dim, index, source)
    if alpha != 1:
        source = call.level.inside(lambda: source * as_item(alpha, source))
    place = _slices(call, input, dim, index)
    return put(call, *place, _as_vector(call, source), call.name == "index_add_")


@rule("index_fill_")
def _(call: BatchCall, input: Any, dim: int, index: Any, value: Any) -> Any:
    if index.ndim > 1 or getattr(value, "ndim", 0):
        return NotImplemented
    filler = call.level.inside(as_item, value, input)
    if not isinstance(value, Tensor):
        return put(call, *_slices(call, input, dim, index), filler, False)
    # By way of a mask, so that the value's gradient counts a repeated index once.
    filled = call.level.inside(lambda: input.new_zeros(input.shape, dtype=bool_))
    call.level.inside(filled.index_fill_, dim, index, True)
    return input.value.copy_(call.padded(filler, input.ndim).where(filled.value, input.value))


@rule("_embedding")
def _(call: BatchCall, weight: Any, ids: Any, padding_idx: Any, scale_grad_by_freq: bool) -> Any:
    if not (call.is_batched(weight) or scale_grad_by_freq):
        return call.run(call.unwrap)
    # One long table, in which each example has rows of its own.
    check_range("embedding", ids, 0, len(weight))
    starts = positions(call.unwrap(ids), call.size) * len(weight)
    ids = call.spread(ids)
    rows = call.run(
        weight=call.spread(weight).flatten(0, 1),
        ids=ids + starts.view(call.size, *[1] * (ids.ndim - 1)),
        padding_idx=None,
    )
    if padding_idx is None:
        return rows
    return rows.where((ids != padding_idx % len(weight)).unsqueeze(-1), rows.detach())


@rule("_sparse_embedding")
def _(call: BatchCall, weight: Any, ids: Any, padding_idx: Any) -> Any:
    """Tables that differ between the examples get a dense gradient."""
    if not call.is_batched(weight):
        return call.run(call.unwrap)
    return call.level.inside(NN_FUNCTIONS["embedding"], ids, weight, padding_idx)
