"""The distinct elements of a tensor. The size of the result depends on the values."""

from __future__ import annotations

import math
from typing import Any

from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.operators._dims import check_ordered
from tinytensor.operators.declare import composite


def _as_rows(operator: str, input: Tensor, dim: int) -> Tensor:
    """A matrix with one row for each slice along `dim`."""
    if input.ndim == 0:
        raise IndexError(f"{operator}: a 0-d tensor has no dimension {dim}")
    slices = input.movedim(wrap_dim(dim, input.ndim, operator), 0)
    if 0 in slices.shape[1:]:
        raise RuntimeError(f"{operator}: shape {tuple(input.shape)} has empty slices along {dim}")
    return slices.reshape(len(slices), math.prod(slices.shape[1:]))


def _sorted_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Stable sorts by each column, from the last to the first, give dictionary order."""
    order = rows[:, -1].argsort()
    for column in reversed(range(rows.size(1) - 1 if len(rows) > 1 else 0)):
        order = order[rows[:, column][order].argsort()]
    return rows.index_select(0, order), order


def _collapse(
    operator: str, input: Tensor, dim: int | None, sorts: bool, inverse: bool, counts: bool
) -> Any:
    """Keep the first of each run of equal items, after sorting them if asked to."""
    check_ordered(operator, input)
    items = input.detach().flatten() if dim is None else _as_rows(operator, input.detach(), dim)
    order = None
    if sorts:
        items, order = items.sort() if dim is None else _sorted_rows(items)
    differs = items[1:] != items[:-1]
    # There is a boundary before each run, and one more at the very end.
    boundaries = differs.new_ones(len(items) + 1)
    boundaries[1:-1] = differs if dim is None else differs.any(1)
    edges = boundaries.nonzero().view(-1)
    starts = edges[:-1]

    if dim is None and not input.requires_grad:
        results = [items.index_select(0, starts)]
    else:
        firsts = starts if order is None else order[starts]
        slices = input.flatten() if dim is None else input.movedim(dim, 0)
        results = [slices.index_select(0, firsts).movedim(0, dim or 0)]
    if inverse:
        boundaries[0] = False
        runs = boundaries[:-1].cumsum(0)
        if order is not None:
            runs = runs.new_empty(runs.shape).scatter_(0, order, runs)
        results.append(runs.view(input.shape) if dim is None else runs)
    if counts:
        results.append(edges[1:] - starts)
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
