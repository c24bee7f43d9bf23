"""Looking up groups of rows in a table, and reducing each group to one row.

Bag `b` holds `ids[bounds[b] : bounds[b + 1]]`, apart from any that are `skipped`.
"""

from __future__ import annotations

import math

from tinytensor._tensor import Tensor
from tinytensor.operators._indices import as_int64, check_range, positions, scatter_slices
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators.declare import FUNCTION, NN, composite, fused, primitive
from tinytensor.operators.embedding import (
    _count_uses,
    _shrink_rows,
    _sparse_embedding,
    wants_sparse_gradient,
)
from tinytensor.operators.joining import cat

MODES = ("sum", "mean", "max")


def _bag_of_each(ids: Tensor, bounds: Tensor, skipped: int | None) -> Tensor:
    """An id that belongs to no bag gets the number after the last."""
    bags = _count_uses(bounds[1:], len(ids) + 1).cumsum(0)[:-1]
    return bags if skipped is None else bags.masked_fill(ids == skipped, len(bounds) - 1)


def _rows_of_bags(sums: Tensor, ids: Tensor, bounds: Tensor, skipped: int | None) -> Tensor:
    with_spare = cat([sums, sums.new_zeros(1, sums.size(1))])
    return with_spare.index_select(0, _bag_of_each(ids, bounds, skipped))


@fused()
def _bag_sums(
    table: Tensor, ids: Tensor, bounds: Tensor, scales: Tensor | None, skipped: int | None
) -> Tensor:
    rows = widen(table.index_select(0, ids))
    if scales is not None:
        rows *= scales.unsqueeze(1)
    sums = rows.new_zeros(len(bounds), rows.size(1))
    return sums.index_add_(0, _bag_of_each(ids, bounds, skipped), rows)[:-1].to(
        table.dtype, copy=True
    )


@fused()
def _bag_spread(
    sums: Tensor, ids: Tensor, bounds: Tensor, scales: Tensor | None, skipped: int | None, rows: int
) -> Tensor:
    """The transpose of `_bag_sums`: each bag adds its value to the rows that it holds."""
    shares = _rows_of_bags(sums, ids, bounds, skipped)
    shares = shares if scales is None else shares * scales.unsqueeze(1)
    return sums.new_zeros(rows, sums.size(1)).index_add_(0, ids, shares)


_bag_sums.gradient(
    table=lambda grad, table_shape, ids, bounds, scales, skipped: _bag_spread(
        grad, ids, bounds, scales, skipped, table_shape[0]
    ),
    scales=lambda grad, table, ids, bounds, skipped: (
        _rows_of_bags(grad, ids, bounds, skipped) * table.index_select(0, ids)
    ).sum(1),
)


@fused()
def _bag_winners(table: Tensor, ids: Tensor, bounds: Tensor, skipped: int | None) -> Tensor:
    """For each bag and column, the id that first has the maximum; 0 in an empty bag."""
    rows, bags = table.index_select(0, ids), _bag_of_each(ids, bounds, skipped)
    maxima = rows.new_full((len(bounds), rows.size(1)), -math.inf)
    scatter_slices("embedding_bag", maxima, 0, bags, rows, "max")
    loses = (rows != maxima.index_select(0, bags)) & (rows == rows)
    entries = positions(ids, len(ids)).unsqueeze(1).masked_fill(loses, len(ids))
    firsts = ids.new_full(maxima.shape, len(ids))
    scatter_slices("embedding_bag", firsts, 0, bags, entries, "min")
    return cat([ids, ids.new_zeros(1)])[firsts[:-1]]


@primitive()
def _with_averaged_gradient(table: Tensor, ids: Tensor) -> Tensor:
    """The same table, each of whose rows has its gradient divided by its number of uses."""
    return table.detach()


@_with_averaged_gradient.gradient
def _(grad: Tensor, ids: Tensor) -> Tensor:
    return grad / _count_uses(ids, len(grad)).clamp_(min=1).unsqueeze(1)


def _bounds(ids: Tensor, offsets: Tensor, include_last_offset: bool) -> Tensor:
    if offsets.ndim != 1:
        raise ValueError(f"embedding_bag: offsets must be 1-d, got shape {tuple(offsets.shape)}")
    if include_last_offset and len(offsets) == 0:
        raise RuntimeError("embedding_bag: include_last_offset needs at least one offset")
    bounds = cat([as_int64("embedding_bag", offsets), ids.new_full((1,), len(ids))])
    try:
        check_range("embedding_bag", bounds[:-1][:1], 0, 1)
        check_range("embedding_bag", bounds[1:] - bounds[:-1], 0, len(ids) + 1)
    except IndexError:
        raise RuntimeError(
            f"embedding_bag: the offsets must rise from 0 to at most {len(ids)}, the number of ids"
        ) from None
    return bounds[:-1] if include_last_offset else bounds if len(offsets) else bounds * 0


def _sizes(ids: Tensor, bounds: Tensor, skipped: int | None) -> Tensor:
    if skipped is None:
        return bounds[1:] - bounds[:-1]
    return _count_uses(_bag_of_each(ids, bounds, skipped), len(bounds))[:-1]


def _reduce(
    table: Tensor,
    ids: Tensor,
    bounds: Tensor,
    scales: Tensor | None,
    skipped: int | None,
    mode: str,
) -> Tensor:
    if mode == "max":
        empty = (_sizes(ids, bounds, skipped) == 0).unsqueeze(1)
        winners = _bag_winners(table.detach(), ids, bounds, skipped)
        return table.gather(0, winners).masked_fill(empty, 0)
    sums = _bag_sums(table, ids, bounds, scales, skipped)
    return sums if mode == "sum" else sums / _sizes(ids, bounds, skipped).clamp(min=1).unsqueeze(1)


def _check_options(
    input: Tensor, weight: Tensor, mode: str, scales: Tensor | None, for_sums_only: bool
) -> None:
    if weight.ndim != 2:
        raise ValueError(f"embedding_bag: the weight must be a matrix, got {tuple(weight.shape)}")
    if mode not in MODES:
        raise ValueError(f"embedding_bag: mode must be one of {MODES}, got {mode!r}")
    if mode == "max" and for_sums_only:
        raise ValueError("embedding_bag: max mode has neither sparse nor scale_grad_by_freq")
    if scales is None:
        return
    if scales.shape != input.shape:
        raise ValueError(
            f"embedding_bag: per_sample_weights must have the input's shape, {tuple(input.shape)}, "
            f"got {tuple(scales.shape)}"
        )
    if mode != "sum":
        raise NotImplementedError(f"embedding_bag: per_sample_weights needs sum mode, not {mode}")
    if scales.dtype is not weight.dtype:
        raise RuntimeError(f"embedding_bag: got weights of {weight.dtype} and of {scales.dtype}")


@composite(NN)
def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The "sum", "mean" or "max" of each bag of rows of `weight`. An empty bag gives zeros.

    A bag is a row of a 2-d `input`, or the part of a 1-d one that starts at one of `offsets`, whose
    last marks only the end if `include_last_offset`. `padding_idx` is left out of every bag.
    """
    name = "embedding_bag"
    _check_options(input, weight, mode, per_sample_weights, sparse or scale_grad_by_freq)
    if (input.ndim, offsets is None) not in ((1, False), (2, True)):
        raise ValueError(f"{name}: needs a 1-d input with offsets, or a 2-d one without")
    sparse = sparse and wants_sparse_gradient(name, weight, scale_grad_by_freq)
    check_floating(name, weight)
    if padding_idx is not None:
        if not -len(weight) <= padding_idx < len(weight):
            raise RuntimeError(f"{name}: padding_idx {padding_idx} is outside {len(weight)} rows")
        padding_idx %= len(weight)
    ids = as_int64(name, input.flatten())
    if offsets is None:
        bounds = positions(ids, len(input) + 1) * input.size(1)
    else:
        bounds = _bounds(ids, offsets, include_last_offset)
    try:
        check_range(name, ids, 0, len(weight))
    except IndexError as error:
        raise RuntimeError(*error.args) from None
    if max_norm is not None:
        _shrink_rows(weight.detach(), ids, max_norm, norm_type)
    if scale_grad_by_freq:
        weight = _with_averaged_gradient(weight, ids)
    if sparse:  # the bags are then taken from a table that has a row for each id
        weight = _sparse_embedding(weight, ids, padding_idx)
        places = positions(ids, len(ids))
        if padding_idx is not None:
            places, padding_idx = places.masked_fill(ids == padding_idx, len(ids)), len(ids)
            weight = cat([weight, weight.new_zeros(1, weight.size(1))])
        ids = places
    scales = None if per_sample_weights is None else per_sample_weights.flatten()
    return _reduce(weight, ids, bounds, scales, padding_idx, mode)


@composite(FUNCTION, name="embedding_bag")
def embedding_bag_with_details(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """`nn.functional.embedding_bag`, with the modes sum, mean and max numbered from 0.

    Also returns each id's bag, each bag's size, and the winning ids or else the sizes again.
    """
    if not 0 <= mode <= 2:
        raise RuntimeError(f"embedding_bag: mode must be 0, 1 or 2, got {mode}")
    result = embedding_bag(
        indices, weight, offsets, None, 2, scale_grad_by_freq, MODES[mode], sparse,
        per_sample_weights, include_last_offset, padding_idx,
    )  # fmt: skip
    ids, skipped = indices.long(), None if padding_idx is None else padding_idx % len(weight)
    bounds = _bounds(ids, offsets, include_last_offset)
    sizes = _sizes(ids, bounds, skipped)
    last = _bag_winners(weight.detach(), ids, bounds, skipped) if mode == 2 else sizes.clone()
    return result, _bag_of_each(ids, bounds, None), sizes, last
