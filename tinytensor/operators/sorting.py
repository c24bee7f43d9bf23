"""Sorting, and picking elements by rank. NaN ranks above everything, and every sort is stable."""

from __future__ import annotations

import math
from typing import Any

from tinytensor import return_types
from tinytensor._cext import layout
from tinytensor._cext.dtypes import bool_, float32, int64
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.operators._dims import check_ordered, scatter_back
from tinytensor.operators._indices import row_major_copy
from tinytensor.operators.declare import StrictBool, composite, fused, primitive
from tinytensor.operators.extremes import share_among_equals

_PICKED = ("values", "indices")


def _sorted(operator: str, input: Tensor, dim: int, descending: bool) -> tuple[Tensor, Tensor]:
    if input.dtype.is_complex:
        raise RuntimeError(f"{operator}: complex numbers have no order")
    dim = wrap_dim(dim, input.ndim, operator)
    values, indices = layout.allocate_like(input), layout.allocate_like(input, int64)
    input._backend.sort(values, indices, input, dim, descending)
    return values, indices


@primitive(results=_PICKED)
def sort(
    input: Tensor, dim: int = -1, descending: StrictBool = False, *, stable: bool | None = False
) -> Any:
    """The elements in order along `dim` and where each came from, as (values, indices).

    Equal elements keep their order, whether or not `stable` asks for that.
    """
    return return_types.sort(_sorted("sort", input, dim, descending))


sort.gradient(scatter_back)


@primitive()
def argsort(
    input: Tensor, dim: int = -1, descending: StrictBool = False, *, stable: bool = False
) -> Tensor:
    """The indices that `sort` gives."""
    return _sorted("argsort", input, dim, descending)[1]


@composite()
def msort(input: Tensor) -> Tensor:
    """The values that `sort` gives along the first dimension."""
    return sort(input, 0).values


def _line_length(operator: str, input: Tensor, dim: int) -> int:
    check_ordered(operator, input)
    if input.dtype is bool_:
        raise NotImplementedError(f"{operator}: is not defined for bool tensors; try .int()")
    dim = wrap_dim(dim, input.ndim, operator)
    return input.shape[dim] if input.ndim else 1


@composite()
def topk(
    input: Tensor, k: int, dim: int = -1, largest: StrictBool = True, sorted: StrictBool = True
) -> Any:
    """The `k` largest or smallest elements along `dim`, as (values, indices).

    They come in order, the most extreme first, whether or not `sorted` asks for that.
    """
    length = _line_length("topk", input, dim)
    if not 0 <= k <= length:
        raise RuntimeError(f"topk: k must be from 0 to {length}, got {k}")
    return return_types.topk(_first_sorted(input, k, wrap_dim(dim, input.ndim, "topk"), largest))


@fused(results=_PICKED)
def _first_sorted(input: Tensor, count: int, dim: int, descending: bool) -> Any:
    whole = sort(input, dim, descending)
    if input.ndim == 0:
        return tuple(whole)
    return tuple(row_major_copy(part.narrow(dim, 0, count)) for part in whole)


_first_sorted.gradient(scatter_back)


@fused(results=_PICKED)
def _ranked(input: Tensor, rank: int, dim: int, keepdim: bool, nans: str) -> Any:
    """The element that a sort puts at `rank`, in a tensor with at least one dimension.

    `nans` is "last"; or "win", so that a line with a NaN gives its first; or "skip", for the median
    of the other elements.
    """
    values, indices = sort(input, dim)
    count = (values == values).sum(dim, keepdim=True)
    if nans == "skip":
        ranks = (count - 1).clamp_min(0) // 2
    else:
        ranks = count.where((count < input.size(dim)) & (nans == "win"), rank)
    picked = [part.gather(dim, ranks) for part in (values, indices)]
    return tuple(part if keepdim else part.squeeze(dim) for part in picked)


_ranked.gradient(scatter_back)


def _pick(input: Tensor, rank: int, dim: int, keepdim: bool, nans: str) -> Any:
    if input.ndim == 0:
        return _ranked(input.view(1), rank, 0, False, nans)
    return _ranked(input, rank, dim % input.ndim, keepdim, nans)


def _check_pick(operator: str, input: Tensor, dim: int) -> int:
    length = _line_length(operator, input, dim)
    if length == 0:
        raise IndexError(f"{operator}: dimension {dim} is empty")
    return length


@composite()
def kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: StrictBool = False) -> Any:
    """The `k`th smallest element along `dim`, counting from 1, as (values, indices)."""
    length = _check_pick("kthvalue", input, dim)
    if not 1 <= k <= length:
        raise RuntimeError(f"kthvalue: k must be from 1 to {length}, got {k}")
    return return_types.kthvalue(_pick(input, k - 1, dim, keepdim, "last"))


def _median(operator: str, input: Tensor, dim: int | None, keepdim: bool, nans: str) -> Any:
    if dim is not None:
        rank = (_check_pick(operator, input, dim) - 1) // 2
        return getattr(return_types, operator)(_pick(input, rank, dim, keepdim, nans))
    if keepdim is not False:
        raise TypeError(f"{operator}: 'keepdim' needs a 'dim'")
    return _median_of_all(input, operator, nans)


@primitive()
def _median_of_all(input: Tensor, operator: str, nans: str) -> Tensor:
    if input.numel() == 0:
        return input.new_full((), math.nan, dtype=float32).to(input.dtype)
    return _median(operator, input.reshape(-1), 0, False, nans).values


_median_of_all.gradient(share_among_equals)


@composite()
def median(input: Tensor, dim: int | None = None, keepdim: StrictBool = False) -> Any:
    """The middle element, or the lower of the two; with `dim`, (values, indices) along it.

    Any NaN makes the median NaN.
    """
    return _median("median", input, dim, keepdim, "win")


@composite()
def nanmedian(input: Tensor, dim: int | None = None, keepdim: StrictBool = False) -> Any:
    """`median`, with each NaN left out."""
    return _median("nanmedian", input, dim, keepdim, "skip")
