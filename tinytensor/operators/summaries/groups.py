"""Reducing groups of elements: all that an index sends to one place, or consecutive segments.

Each operator here gives every element of its source an index, and leaves the rest to `_fold_`.
"""

from __future__ import annotations

import math

from tinytensor._cext.dtypes import DType, bool_, int32, int64
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.devices.interface import Number
from tinytensor.operators._indices import check_range, require, row_major_copy
from tinytensor.operators._operands import conjugate, finite_range, is_inexact
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators._shapes import resized
from tinytensor.operators.declare import FUNCTION, METHOD, StrictBool, composite, mutating
from tinytensor.operators.gathering import (
    check_slices,
    scatter_elements,
    source_gradient,
    within_source,
)

# What the back end calls each reduction.
_COMBINES = {
    "sum": "sum", "mean": "sum", "prod": "prod",
    "amax": "max", "max": "max", "amin": "min", "min": "min",
}  # fmt: skip


def _combine(name: str, reduce: str, dtype: DType) -> str:
    if not isinstance(reduce, str):
        raise TypeError(f"{name}: 'reduce' must be a string, got {type(reduce).__name__}")
    if reduce not in _COMBINES:
        raise RuntimeError(
            f"{name}: reduce must be 'sum', 'prod', 'mean', 'amax' or 'amin', got {reduce!r}"
        )
    combine = _COMBINES[reduce]
    if (dtype.is_complex and combine in ("max", "min")) or (dtype is bool_ and reduce == "mean"):
        raise NotImplementedError(f"{name}: {reduce!r} is not defined for {dtype._name} tensors")
    return combine


def _neutral(combine: str, dtype: DType) -> Number:
    """The value that changes nothing that it is combined with."""
    lowest, highest = (-math.inf, math.inf) if is_inexact(dtype) else finite_range(dtype)
    return {"sum": 0, "prod": 1, "max": lowest, "min": highest}[combine]


@mutating()
def _sum_into_(
    input: Tensor, dim: int, index: Tensor, src: Tensor, include_self: bool, name: str
) -> Tensor:
    """Apart from `_fold_`, so that its gradient keeps no values alive."""
    return _fold_(input, dim, index, src, "sum", include_self, name)


@mutating()
def _fold_(
    input: Tensor, dim: int, index: Tensor, src: Tensor, combine: str, include_self: bool, name: str
) -> Tensor:
    first = None if include_self else _neutral(combine, input.dtype)
    return scatter_elements(name, input, dim, index, src, combine, first)


def _if_kept(grad: Tensor, dim: int, index: Tensor, include_self: bool) -> Tensor:
    return grad if include_self else grad.scatter(dim, index, 0)


_sum_into_.gradient(input=_if_kept, src=source_gradient)


def _tie_gradients(
    grad: Tensor, input: Tensor, dim: int, index: Tensor, src: Tensor, kept: Tensor, result: Tensor
) -> tuple[Tensor, Tensor]:
    """The elements that equal their group's extreme share its gradient evenly."""
    own = ((input == result) | input.isnan()) & kept
    sent = (src == result.gather(dim, index)) | src.isnan()
    share = grad / own.to(grad.dtype).scatter_add(dim, index, sent.to(grad.dtype))
    return share * own, share.gather(dim, index) * sent


def _product_gradients(
    grad: Tensor, input: Tensor, dim: int, index: Tensor, src: Tensor, kept: Tensor
) -> tuple[Tensor, Tensor]:
    """Each factor gets the product of the others in its group.

    Zeros cannot be divided out, so they are counted, and stay out of the product. Their sum stands
    for a lone zero among the others, which has no value but does have a second derivative.
    """
    own = input.where(kept, 1)
    own_zero, sent_zero = own == 0, src == 0
    own_rest, sent_rest = own.masked_fill(own_zero, 1), src.masked_fill(sent_zero, 1)
    product = scatter_reduce(own_rest, dim, index, sent_rest, "prod")
    count = own_zero.long().scatter_add(dim, index, sent_zero.long())
    zeros = own.where(own_zero, 0).scatter_add(dim, index, src.where(sent_zero, 0))

    def others(factor: Tensor, product: Tensor, count: Tensor, zeros: Tensor) -> Tensor:
        is_zero = factor == 0
        count, zeros = count - is_zero.long(), zeros - factor.where(is_zero, 0)
        rest = product / factor.masked_fill(is_zero, 1)
        return conjugate(rest.where(count == 0, (rest * zeros).where(count == 1, 0)))

    sent = others(src, *(part.gather(dim, index) for part in (product, count, zeros)))
    stayed = others(own, product, count, zeros).where(kept, 0)
    return grad * stayed, grad.gather(dim, index) * sent


@_fold_.inner.joint_gradient("input", "src")  # type: ignore[attr-defined]
def _(
    grad: Tensor,
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    combine: str,
    include_self: bool,
    result: Tensor,
    *,
    needs: list[bool],
) -> tuple[Tensor, Tensor]:
    if index.numel() == 0:
        return grad, grad.new_zeros(src.shape)
    kept = _if_kept(grad.new_ones(grad.shape, dtype=bool_), dim, index, include_self)
    used = src[tuple(map(slice, index.shape))] if src.ndim == index.ndim else src.flatten()[:1]
    arguments = (grad, input, dim, index, used.view(index.shape), kept)
    if combine == "prod":
        own, sent = _product_gradients(*arguments)
    else:
        own, sent = _tie_gradients(*arguments, result)
    return own, within_source(sent, src.shape)


def _group_sizes(shape: Size, dim: int, index: Tensor, include_self: bool) -> Tensor:
    """How many elements each mean has, in a shape that broadcasts to `shape`."""
    sizes = list(shape)
    for other in range(min(index.ndim, len(shape))):  # where the index only repeats, count once
        if other != dim and index.stride(other) == 0 and index.size(other) == shape[other]:
            index, sizes[other] = index.narrow(other, 0, 1), 1
    counts = index.new_full(sizes, int(include_self), dtype=int64)
    return counts.scatter_(dim, index, 1, reduce="add").clamp_min_(1)


def _reduce_(
    name: str, input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool
) -> Tensor:
    combine, dim = _combine(name, reduce, input.dtype), wrap_dim(dim, input.ndim, name)
    if combine != "sum":
        return _fold_(input, dim, index, src, combine, include_self, name)
    _sum_into_(input, dim, index, src, include_self, name)
    if reduce == "sum" or index.numel() == 0:
        return input
    counts = _group_sizes(input.shape, dim, index, include_self)
    return input.div_(counts, rounding_mode=None if is_inexact(input.dtype) else "floor")


@composite(METHOD)
def scatter_reduce_(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    *,
    include_self: StrictBool = True,
) -> Tensor:
    """`scatter_`, in which all that meets in one place is reduced.

    `reduce` is "sum", "prod", "mean", "amax" or "amin". What the place held takes part if
    `include_self`. A place that gets nothing stays as it is.
    """
    return _reduce_("scatter_reduce", input, dim, index, src, reduce, include_self)


@composite()
def scatter_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    *,
    include_self: StrictBool = True,
) -> Tensor:
    """`scatter_reduce_` on a copy."""
    return _reduce_("scatter_reduce", row_major_copy(input), dim, index, src, reduce, include_self)


@composite(METHOD)
def index_reduce_(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: StrictBool = True,
) -> Tensor:
    """`scatter_reduce_` with one index for each whole slice. For a sum, use `index_add_`."""
    name = "index_reduce"
    if reduce == "sum":
        raise RuntimeError(f"{name}: reduce must be 'prod', 'mean', 'amax' or 'amin', got 'sum'")
    dim, index = check_slices(name, input, dim, index, source)
    check_range(name, index, 0, input.size(dim) if input.ndim else 1)
    index = index.view(resized((1,) * source.ndim, dim, len(index))).expand(source.shape or (1,))
    return _reduce_(name, input, dim, index, source, reduce, include_self)


@composite()
def index_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: StrictBool = True,
) -> Tensor:
    """`index_reduce_` on a copy."""
    copy = row_major_copy(input)
    return index_reduce_(copy, dim, index, source, reduce, include_self=include_self)


def _segment_offsets(
    data: Tensor, axis: int, lengths: Tensor | None, offsets: Tensor | None, unsafe: bool
) -> Tensor:
    """Where each segment starts and where the last one ends, checked."""
    name, size = "segment_reduce", data.size(axis)
    given = lengths if offsets is None else offsets
    if given is None:
        raise RuntimeError(f"{name}: needs 'lengths' or 'offsets'")
    if given.dtype not in (int32, int64) or not given.ndim or given.shape[:-1] != data.shape[:axis]:
        raise RuntimeError(
            f"{name}: lengths and offsets must be int64 or int32, with shape "
            f"{tuple(data.shape[:axis])} and then one dimension more; got {given.dtype._name} of "
            f"shape {tuple(given.shape)}"
        )
    if offsets is None:
        offsets = given.new_zeros((*given.shape[:-1], given.size(-1) + 1), dtype=int64)
        offsets[..., 1:] = given.cumsum(-1)
        if not unsafe:
            require(offsets[..., -1] == size, f"{name}: the lengths must add up to {size}")
    elif offsets.size(-1) == 0:
        raise RuntimeError(f"{name}: needs at least one offset")
    require(offsets.diff() >= 0, f"{name}: no segment may have a negative length")
    require((offsets >= 0) & (offsets <= size), f"{name}: segments must lie from 0 to {size}")
    return offsets.long()


@composite(FUNCTION, aliases=["_segment_reduce"])
def segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    indices: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: StrictBool = False,
    initial: Number | None = None,
) -> Tensor:
    """The "sum", "prod", "mean", "max" or "min" of consecutive stretches along `axis`.

    They have the given `lengths`, which must use up the axis unless `unsafe`, or they lie between
    `offsets`. Each reduction starts from `initial`, which a mean does not count.
    """
    name = "segment_reduce"
    if indices is not None:
        raise RuntimeError(f"{name}: takes 'lengths' or 'offsets'; for indices, use scatter_reduce")
    check_floating(name, data)
    combine, axis = _combine(name, reduce, data.dtype), wrap_dim(axis, data.ndim, name)
    offsets = _segment_offsets(data, axis, lengths, offsets, unsafe)
    count, trailing = offsets.size(-1) - 1, (..., *[None] * (data.ndim - axis - 1))
    # The group goes up by one at each offset. The first and the last take what is in no segment.
    steps = offsets.new_zeros((*data.shape[:axis], data.size(axis) + 1))
    groups = steps.scatter_(-1, offsets, 1, reduce="add").cumsum(-1)[..., :-1]
    wide = widen(data)
    start = _neutral(combine, data.dtype) if initial is None else initial
    totals = wide.new_full(resized(data.shape, axis, count + 2), start)
    _reduce_(name, totals, axis, groups[trailing].expand(data.shape), wide, combine, True)
    totals = totals.narrow(axis, 1, count)
    if reduce == "mean":
        sizes = offsets.diff()[trailing]
        totals = totals / sizes.clamp_min(1)
        totals = totals.masked_fill(sizes == 0, math.nan) if initial is None else totals
    return row_major_copy(totals.to(data.dtype))
