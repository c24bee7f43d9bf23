"""Reductions and softmax. Along the ragged dimension, the common ones are sums by segments."""

from __future__ import annotations

import math
from typing import Any

from tinytensor._cext.dispatch import Operator
from tinytensor._cext.dtypes import DType, float64, promote_types
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor._types import jagged
from tinytensor.nested._dimensions import along, inner_dim, one_dimension, without
from tinytensor.nested._forms import Ragged
from tinytensor.nested._tensor import NestedTensor, rewrapped, rule, values_of
from tinytensor.operators._operands import is_inexact
from tinytensor.operators._precision import widen
from tinytensor.operators.declare import FUNCTIONS

_LONG = 512  # from this many terms, a running float32 total loses digits that matter


def _rows(input: NestedTensor, dim: int, dtype: DType) -> Tensor:
    """The values as `dtype`, with the ragged dimension first, and then fit to be summed."""
    rows = widen(values_of(input).to(dtype)).movedim(dim, 0)
    if input._form.ragged.longest > _LONG and is_inexact(dtype):
        return rows.to(promote_types(dtype, float64))
    return rows


def _sums(rows: Tensor, ragged: Ragged) -> Tensor:
    """For each component, the sum of its rows."""
    totals = rows.new_zeros(len(ragged.lengths), *rows.shape[1:])
    return totals.index_add_(0, ragged.owners(rows.device), rows)


def _sum_or_mean(operator: Operator, input: NestedTensor, dim: int, dtype: Any) -> Tensor:
    dtype = operator(input.new_zeros(1), dtype=dtype).dtype  # which also checks the one given
    totals = _sums(_rows(input, dim, dtype), ragged := input._form.ragged)
    if operator.name == "mean":
        totals = totals / ragged.counts(input.device).view(-1, *[1] * (totals.ndim - 1))
    return totals.to(dtype)


@rule(
    """sum mean prod amax amin max min aminmax argmax argmin any all var std var_mean std_mean
    logsumexp nansum nanmean count_nonzero norm linalg_vector_norm median"""
)
def _(operator: Operator, input: Any, dim: Any, **rest: Any) -> Any:
    name, keepdim = operator.name, rest.get("keepdim", False)
    if (other := rest.get("other")) is not None or isinstance(dim, Tensor):  # max(x, y)
        return FUNCTIONS[f"{name}imum"](input, dim if other is None else other)
    form, is_one = input._form, hasattr(dim, "__index__") and type(dim) is not bool
    if dim is None or type(dim) is bool or (not is_one and len(dim) == 0):  # a bool: var(False)
        result = operator(values_of(input), dim=dim, **rest)
        return _with_rank(result, input.ndim) if keepdim else result
    dims = [wrap_dim(one, input.ndim, name) - 1 for one in ([dim] if is_one else dim)]
    if -1 in dims:
        dims.remove(-1)
        if form.dim not in dims:
            raise RuntimeError(f"{name}: can reduce the batch of {form} only with its ragged size")
        result = operator(values_of(input), dim=dims, **rest)
        return _with_rank(result, input.ndim) if keepdim else result
    if name in ("sum", "mean") and dims == [form.dim] and form.layout is jagged:
        totals = _sum_or_mean(operator, input, dims[0], rest["dtype"])
        return totals.unsqueeze(dims[0] + 1) if keepdim else totals
    moved = (lambda old: None if old in dims else old) if keepdim else without(dims)
    inner = dims[0] if is_one else dims
    return along(name, input, lambda x: operator(x, dim=inner, **rest), dims, moved)


def _with_rank(result: Any, rank: int) -> Any:
    if isinstance(result, tuple):
        return type(result)([_with_rank(item, rank) for item in result])
    return result[(None,) * (rank - result.ndim)]


@rule("softmax log_softmax")
def _(operator: Operator, input: NestedTensor, dim: int, **rest: Any) -> Tensor:
    form, dtype = input._form, rest["dtype"] or input.dtype
    if inner_dim(operator.name, dim, input.ndim) != form.dim or not dtype.is_floating_point:
        return one_dimension(operator, input, dim, **rest)
    assert form.dim is not None
    rows = _rows(input, form.dim, dtype)
    owners = form.ragged.owners(rows.device)
    index = owners.view(-1, *[1] * (rows.ndim - 1)).expand(rows.shape)
    peaks = rows.new_full((form.batch, *rows.shape[1:]), -math.inf)
    shifted = rows - peaks.scatter_reduce_(0, index, rows.detach(), "amax")[owners]
    powers = shifted.exp()
    totals = _sums(powers, form.ragged)[owners]
    result = powers / totals if operator.name == "softmax" else shifted - totals.log()
    return rewrapped(result.to(dtype).movedim(0, form.dim), form, form.dim)
