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
    return tuple(_own_copy(part.narrow(dim, 0, count)) for part in whole)


_first_sorted.gradient(scatter_back)


def _own_copy(part: Tensor) -> Tensor:
    """A row-major copy, which does not keep the whole sorted tensor alive."""
    return layout.allocate(part._backend, part.shape, part.dtype).copy_(part)


@primitive(results=_PICKED)
def _ranked(input: Tensor, rank: int, dim: int, keepdim: bool, nan_wins: bool) -> Any:
    """The element that a sort puts at `rank`. If `nan_wins`, a line with a NaN gives its first."""
    values, indices = sort(input, dim)
    if input.ndim == 0:
        return values, indices
    value, index = values.narrow(dim, rank, 1), indices.narrow(dim, rank, 1)
    if nan_wins and input.dtype.is_floating_point:
        peak, place = input.max(dim, keepdim=True)
        value, index = peak.where(peak != peak, value), place.where(peak != peak, index)
    return tuple(_own_copy(part if keepdim else part.squeeze(dim)) for part in (value, index))


_ranked.gradient(scatter_back)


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
    return return_types.kthvalue(_ranked(input, k - 1, dim, keepdim, False))


@composite()
def median(input: Tensor, dim: int | None = None, keepdim: StrictBool = False) -> Any:
    """The middle element, or the lower of the two; with `dim`, (values, indices) along it.

    Any NaN makes the median NaN.
    """
    if dim is not None:
        length = _check_pick("median", input, dim)
        return return_types.median(_ranked(input, (length - 1) // 2, dim, keepdim, True))
    if keepdim is not False:
        raise TypeError("median: 'keepdim' needs a 'dim'")
    return _median_of_all(input)


@primitive()
def _median_of_all(input: Tensor) -> Tensor:
    if input.numel() == 0:
        return input.new_full((), math.nan, dtype=float32).to(input.dtype)
    flat = input.reshape(-1)
    return _ranked(flat, (_line_length("median", flat, 0) - 1) // 2, 0, False, True)[0]


_median_of_all.gradient(share_among_equals)
