"""Running extremes, and the running `logsumexp`.

The composites double their reach at each step, so a line of n elements takes log2(n) steps.
"""

from __future__ import annotations

import math
from typing import Any

from tinytensor import return_types
from tinytensor._cext.dtypes import int64
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.operators._dims import check_ordered, computing_dtype
from tinytensor.operators._indices import positions_along, row_major_copy
from tinytensor.operators._operands import is_inexact, lead
from tinytensor.operators.declare import composite, fused
from tinytensor.operators.scans import _discounted_sums, shifted


@fused(results=("values", "indices"))
def _running_extreme(input: Tensor, dim: int, largest: bool) -> tuple[Tensor, Tensor]:
    if input.ndim == 0:
        return input.clone(), input.new_zeros((), dtype=int64)
    values, places, reach = input, positions_along(input, dim), 1
    indices = places.expand(input.shape)
    while reach < input.size(dim):
        back = (places.flatten() - reach).clamp_min(0)
        earlier = values.index_select(dim, back)
        stays = (values >= earlier if largest else values <= earlier) | (values != values)
        values = values.where(stays, earlier)
        indices = indices.where(stays, indices.index_select(dim, back))
        reach *= 2
    return row_major_copy(values), row_major_copy(indices)


@_running_extreme.gradient
def _(grad: Tensor, input_shape: Size, dim: int, indices: Tensor) -> Tensor:
    return grad.new_zeros(input_shape).scatter_add_(dim, indices, grad)


@composite()
def cummax(input: Tensor, dim: int) -> Any:
    """The largest element so far along `dim` and where it last stood, as (values, indices)."""
    check_ordered("cummax", input)
    return return_types.cummax(_running_extreme(input, wrap_dim(dim, input.ndim, "cummax"), True))


@composite()
def cummin(input: Tensor, dim: int) -> Any:
    """The smallest element so far along `dim` and where it last stood, as (values, indices)."""
    check_ordered("cummin", input)
    return return_types.cummin(_running_extreme(input, wrap_dim(dim, input.ndim, "cummin"), False))


def _on_stepwise_branch(totals: Tensor, input: Tensor, dim: int) -> Tensor:
    """Complex logarithms as adding one term at a time finds them: within pi of the larger part."""
    before = shifted(totals, dim, 1, -math.inf)
    leads = input.real >= before.real
    gaps = totals.imag - input.imag.where(leads, before.imag)
    turns = (gaps / math.tau).round().nan_to_num(0, 0, 0)
    sums = turns.cumsum(dim)  # which start afresh wherever the new term is the larger
    last_lead = cummax(leads * positions_along(input, dim), dim).values
    return totals - 1j * math.tau * (sums - (sums - turns).gather(dim, last_lead))


@fused()
def _running_logsumexp(input: Tensor, dim: int) -> Tensor:
    totals, reach = input.to(computing_dtype(input.dtype)), 1
    while reach < input.size(dim):
        totals = totals.logaddexp(shifted(totals, dim, reach, -math.inf))
        reach *= 2
    if input.dtype.is_complex:
        totals = _on_stepwise_branch(totals, input, dim)
    return row_major_copy(totals.to(input.dtype))


@_running_logsumexp.gradient
def _(grad: Tensor, input: Tensor, dim: int, result: Tensor) -> Tensor:
    # Element i has the share exp(input[i] - result[j]) of each total j from i on, and from one
    # total to the next every share shrinks by the same factor.
    if result.dtype.is_complex:
        own, shrinking = (input - result).exp(), (result - shifted(result, dim, -1, math.inf)).exp()
        return own.conj() * _discounted_sums(grad, shrinking.conj(), dim)
    # As sigmoids, the shares add up to 1 even where a total is infinite or coarsely rounded.
    gaps = lead(input, shifted(result, dim, 1, -math.inf))
    return gaps.sigmoid() * _discounted_sums(grad, shifted((-gaps).sigmoid(), dim, -1, 0), dim)


@composite()
def logcumsumexp(input: Tensor, dim: int) -> Tensor:
    """`log(cumsum(exp(input)))` along `dim`, even where `exp` alone would overflow."""
    dim = wrap_dim(dim, input.ndim, "logcumsumexp")
    if not is_inexact(input.dtype):
        raise NotImplementedError(f"logcumsumexp: is not defined for {input.dtype._name} tensors")
    return _running_logsumexp(input, dim) if input.ndim else input.clone()
