"""The distance from every row of one matrix to every row of another."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator

from tinytensor._tensor import Tensor
from tinytensor.operators._operands import check_same_dtype
from tinytensor.operators._precision import widen
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.declare import FUNCTION, FUNCTIONS, NN, composite, fused, primitive
from tinytensor.operators.norms import norm_gradient, vector_norm

_MOST_DIFFERENCES = 2**20  # held at once; all of them can be far more than the inputs and result
_FEW_ROWS = 25  # up to here, PyTorch's default mode subtracts
_MODES = (
    "use_mm_for_euclid_dist_if_necessary",
    "use_mm_for_euclid_dist",
    "donot_use_mm_for_euclid_dist",
)


def _differences(first: Tensor, second: Tensor) -> Iterator[Tensor]:
    """`first[..., i, :] - second[..., j, :]` for all j and a few i at a time."""
    for rows in first.split(_rows_at_once(second), -2):
        yield rows.unsqueeze(-2) - second.unsqueeze(-3)


def _rows_at_once(second: Tensor) -> int:
    return max(1, _MOST_DIFFERENCES // second.numel()) if second.numel() else sys.maxsize


@fused()
def _distances(first: Tensor, second: Tensor, p: float) -> Tensor:
    """Both have the same leading sizes."""
    order = p if first.size(-1) else 1  # vectors without elements are 0 apart
    parts = [vector_norm("cdist", part, order, -1, False) for part in _differences(first, second)]
    return FUNCTIONS["cat"](parts, -2).contiguous()


@fused()
def _distances_backward(
    grad: Tensor, first: Tensor, second: Tensor, p: float, result: Tensor
) -> Tensor:
    """The gradient of `first`."""
    grads, lengths = (t.unsqueeze(-1).split(_rows_at_once(second), -3) for t in (grad, result))
    parts = [
        norm_gradient(part, difference, p, (-1,), length).sum(-2)
        for part, difference, length in zip(
            grads, _differences(first, second), lengths, strict=True
        )
    ]
    return FUNCTIONS["cat"](parts, -2)


_distances.gradient(
    first=lambda grad, first, second, p, result: _distances_backward(
        grad, first, second, p, result
    ),
    second=lambda grad, first, second, p, result: _distances_backward(
        grad.mT, second, first, p, result.mT
    ),
)


def _unit(first: Tensor, second: Tensor) -> Tensor:
    """A power of 2 near the largest coordinate. In such units, no square overflows."""
    sizes = [side.norm(math.inf) if side.numel() else side.sum() for side in (first, second)]
    unit = sizes[0].maximum(sizes[1]).log2().floor().exp2()
    return unit.where(unit.isfinite() & (unit > 0), 1)


@primitive()
def _euclidean_distances(first: Tensor, second: Tensor) -> Tensor:
    """|x - y|^2 is [-2x, |x|^2, 1] . [y, 1, |y|^2]: one matrix product, but it cancels digits."""
    unit = _unit(first, second)
    first, second = first / unit, second / unit
    one, two = ((side * side).sum(-1, keepdim=True) for side in (first, second))
    left = FUNCTIONS["cat"]([first * -2, one, one.new_ones(one.shape)], -1)
    right = FUNCTIONS["cat"]([second, two.new_ones(two.shape), two], -1)
    return (left @ right.mT).clamp_min_(0).sqrt_().mul_(unit)


@_euclidean_distances.joint_gradient("first", "second")
def _(
    grad: Tensor, first: Tensor, second: Tensor, result: Tensor, *, needs: list[bool]
) -> list[Tensor | None]:
    pulls = grad / result.masked_fill(result == 0, math.inf)
    sides = (first, pulls, second), (second, pulls.mT, first)
    return [
        own * pull.sum(-1, keepdim=True) - pull @ other if needed else None
        for (own, pull, other), needed in zip(sides, needs, strict=True)
    ]


def _check_points(name: str, points: Tensor, p: float) -> None:
    if not points.dtype.is_floating_point:
        raise RuntimeError(f"{name}: needs floating-point tensors, got {points.dtype}")
    if not p >= 0:
        raise RuntimeError(f"{name}: p must not be negative, got {p}")


@composite(FUNCTION)
def cdist(
    x1: Tensor,
    x2: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
) -> Tensor:
    """The p-norm of `x1[..., i, :] - x2[..., j, :]` for every i and j.

    For p = 2 and more than 25 rows it uses a matrix product, which is fast but inexact for points
    that are close together. "use_mm_for_euclid_dist" always does, and
    "donot_use_mm_for_euclid_dist" never.
    """
    if compute_mode not in _MODES:
        raise ValueError(f"cdist: compute_mode must be one of {_MODES}, got {compute_mode!r}")
    if x1.ndim < 2 or x2.ndim < 2 or x1.size(-1) != x2.size(-1):
        raise RuntimeError(
            f"cdist: needs matrices with equally long rows, got shapes {tuple(x1.shape)} and "
            f"{tuple(x2.shape)}"
        )
    _check_points("cdist", x1, p)
    check_same_dtype("cdist", x1, x2=x2)
    batch = common_shape("cdist", [x1.shape[:-2], x2.shape[:-2]])
    many = max(x1.size(-2), x2.size(-2)) > _FEW_ROWS
    if p == 2 and (many, True, False)[_MODES.index(compute_mode)]:
        return _euclidean_distances(widen(x1), widen(x2)).to(x1.dtype)
    first, second = (widen(side).expand(*batch, -1, -1) for side in (x1, x2))
    return _distances(first, second, p).to(x1.dtype)


@composite(FUNCTION | NN)
def pdist(input: Tensor, p: float = 2.0) -> Tensor:
    """The p-norm of `input[i] - input[j]` for every i < j, in row-major order."""
    if input.ndim != 2:
        raise RuntimeError(f"pdist: takes a matrix, got shape {tuple(input.shape)}")
    _check_points("pdist", input, p)
    count, points = len(input), widen(input)
    rows, columns = FUNCTIONS["triu_indices"](count, count, 1, device=input.device)
    places = columns.add(rows, alpha=count)
    return _distances(points, points, p).view(-1).gather(0, places).to(input.dtype)
