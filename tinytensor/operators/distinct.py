"""The distinct elements of a tensor. The size of the result depends on the values."""

from __future__ import annotations

import math
from typing import Any

from tinytensor._cext.dtypes import bool_, int64
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.operators._dims import check_ordered
from tinytensor.operators.declare import composite


def _as_rows(operator: str, input: Tensor, dim: int | None) -> Tensor:
    """A matrix with one row for each of the things to compare."""
    if dim is None:
        return input.reshape(-1, 1)
    if input.ndim == 0:
        raise IndexError(f"{operator}: a 0-d tensor has no dimension {dim}")
    slices = input.movedim(wrap_dim(dim, input.ndim, operator), 0)
    if 0 in slices.shape[1:]:
        raise RuntimeError(f"{operator}: shape {tuple(input.shape)} has empty slices along {dim}")
    return slices.reshape(len(slices), math.prod(slices.shape[1:]))


def _collapse(
    operator: str, input: Tensor, dim: int | None, sorts: bool, inverse: bool, counts: bool
) -> Any:
    """Keep the first row of each run of equal ones, after sorting the rows if asked to."""
    check_ordered(operator, input)
    rows = _as_rows(operator, input.detach(), dim)
    order = None
    # Stable sorts by each column, from the last to the first, give dictionary order.
    for column in reversed(range(rows.size(1) if sorts else 0)):
        keys = rows[:, column]
        order = keys.argsort() if order is None else order[keys[order].argsort()]
    if order is not None:
        rows = rows.index_select(0, order)
    begins_run = rows.new_ones(len(rows), dtype=bool_)
    begins_run[1:] = (rows[1:] != rows[:-1]).any(1)
    starts = begins_run.nonzero().view(-1)

    firsts = starts if order is None else order[starts]
    slices = input.reshape(-1) if dim is None else input.movedim(dim, 0)
    results = [slices.index_select(0, firsts).movedim(0, dim or 0)]
    if inverse:
        runs = begins_run.cumsum(0) - 1
        if order is not None:
            runs = runs.new_empty(runs.shape).scatter_(0, order, runs)
        results.append(runs.view(input.shape) if dim is None else runs)
    if counts:
        results.append(starts.diff(append=starts.new_full((1,), len(rows), dtype=int64)))
    return results[0] if len(results) == 1 else tuple(results)


@composite()
def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct elements, or slices along `dim`, in rising order whatever `sorted` says.

    `return_inverse` adds the place of each original among them, and `return_counts` how often each
    occurs. No NaN equals another. The first of equal elements gets their gradient.
    """
    return _collapse("unique", input, dim, True, return_inverse, return_counts)


@composite()
def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """As `unique`, but nothing is sorted, so only equal neighbours become one."""
    return _collapse("unique_consecutive", input, dim, False, return_inverse, return_counts)
