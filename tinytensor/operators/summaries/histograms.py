"""Counting the elements that fall in each of several bins. No count has a gradient."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tinytensor import return_types
from tinytensor._cext.dtypes import bool_, float32, float64, int64
from tinytensor._limits import finfo
from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.operators._indices import positions, require
from tinytensor.operators._operands import check_same_dtype, is_inexact
from tinytensor.operators._precision import widen
from tinytensor.operators.declare import FUNCTION, FUNCTIONS, StrictBool, composite, fused

_Range = Sequence[float] | None


def _tally(bins: Tensor, count: int, weights: Tensor | None) -> Tensor:
    """For each of `count` bins, how often the vector `bins` names it, or with what total weight."""
    if weights is None:
        return bins.new_zeros(count).scatter_(0, bins, 1, reduce="add")
    return weights.new_zeros(count).scatter_add_(0, bins, weights.detach())


@composite()
def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2 and so on occurs in a vector, or the total of its `weights`."""
    if input.dtype is bool_ or is_inexact(input.dtype):
        raise NotImplementedError(f"bincount: needs integers, got {input.dtype._name}")
    if input.ndim != 1 or (weights is not None and weights.shape != input.shape):
        shapes = " and ".join(str(tuple(x.shape)) for x in (input, weights) if x is not None)
        raise RuntimeError(f"bincount: needs a vector, and one weight for each; got {shapes}")
    if minlength < 0:
        raise RuntimeError(f"bincount: minlength must not be negative, got {minlength}")
    if len(input) == 0:
        return input.new_zeros(minlength, dtype=int64)
    if weights is not None and weights.dtype is not float32:
        weights = weights.double()
    try:
        return _tally(input.long(), max(int(input.max()) + 1, minlength, 1), weights)
    except RuntimeError:
        require(input >= 0, "bincount: cannot count a negative number")
        raise


def _extent(name: str, values: Tensor, given: _Range, margin: float) -> tuple[Tensor, Tensor]:
    """The two ends of the bins in float64. If they meet, each moves out by `margin` or more."""
    if given is None and values.numel():
        low, high = (end.double() for end in values.aminmax())
    else:
        low, high = (values.new_full((), end, dtype=float64) for end in given or (0, 1))
    described = "that of the values" if given is None else tuple(given)
    require(
        low.isfinite() & high.isfinite() & (low <= high),
        f"{name}: the range must be finite and rising, and {described} is not",
    )
    spread = (low == high) * (low.abs() * finfo(values.dtype).eps).clamp_min(margin)
    return low - spread, high + spread


def _check_count(name: str, bins: int) -> None:
    if bins <= 0:
        raise RuntimeError(f"{name}: needs at least one bin, got {bins}")


def _unit(low: Tensor, high: Tensor, bins: int) -> Tensor:
    """1, or if the range times `bins` would overflow, a power of 2 that prevents it."""
    return low.new_ones(()).masked_fill(((high - low) * bins).isinf(), 2.0**64)


@fused()
def _even_counts(values: Tensor, bins: int, low: Tensor, high: Tensor) -> Tensor:
    """The int64 counts of `histc`, for a vector and two 0-d ends of one dtype."""
    inside = (values >= low) & (values <= high)
    unit = _unit(low, high, bins)
    values, low, high = values / unit, low / unit, high / unit
    places = ((values - low) * bins / (high - low)).nan_to_num_(0).clamp_(0, bins - 1)
    return _tally(places.long().where(inside, bins), bins + 1, None)[:bins]


@composite()
def histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    """The counts in `bins` equal bins from `min` to `max`. If those are equal, the data's own."""
    if input.dtype is bool_ or input.dtype.is_complex:
        raise NotImplementedError(f"histc: is not defined for {input.dtype._name} tensors")
    _check_count("histc", bins)
    values = input.detach().flatten()
    values = widen(values) if values.dtype.is_floating_point else values.double()
    low, high = _extent("histc", values, None if min == max else (min, max), 1)
    return _even_counts(values, bins, low.to(values.dtype), high.to(values.dtype)).to(input.dtype)


def _even_edges(name: str, values: Tensor, bins: int, given: _Range) -> Tensor:
    """As `linspace`, whose rounding decides the bin of a value on an edge. It reads no value."""
    _check_count(name, bins)
    low, high = (end.to(values.dtype) for end in _extent(name, values, given, 0.5))
    unit = _unit(low, high, 1)
    low, high = low / unit, high / unit
    step, counts = ((high - low) / bins).double(), positions(values, bins + 1).double()
    edges = (low + step * counts).where(counts < (bins + 1) // 2, high - step * (bins - counts))
    return (edges * unit).to(values.dtype)


def _edges(name: str, points: Tensor, bins: Any, range: _Range) -> tuple[Tensor, ...]:
    """The edges of the bins for each column of `points`."""
    columns = points.unbind(1)
    if not isinstance(bins, (tuple, list)):
        bins = [bins] * len(columns)
    if len(bins) != len(columns):
        raise RuntimeError(f"{name}: needs bins for {len(columns)} coordinates, got {len(bins)}")
    if all(isinstance(edges, Tensor) and (edges.ndim or is_inexact(edges.dtype)) for edges in bins):
        for edges in bins:
            check_same_dtype(name, points, bins=edges)
            if edges.ndim != 1:
                raise RuntimeError(f"{name}: edges must be a vector, got {tuple(edges.shape)}")
            _check_count(name, len(edges) - 1)
        return tuple(edges.detach().clone() for edges in bins)
    if range is not None and len(range) != 2 * len(columns):
        raise RuntimeError(f"{name}: range must have {2 * len(columns)} numbers, got {len(range)}")
    return tuple(
        _even_edges(name, column, count, range and range[2 * place : 2 * place + 2])
        for place, (column, count) in enumerate(zip(columns, Size(bins), strict=True))
    )


def _histogram(
    name: str, points: Tensor, bins: Any, range: _Range, weight: Tensor | None, density: bool
) -> tuple[Tensor, tuple[Tensor, ...]]:
    """`points` has a row for each point, and `weight` is a vector."""
    if points.dtype not in (float32, float64):
        raise NotImplementedError(f"{name}: needs float32 or float64, got {points.dtype._name}")
    if weight is not None:
        check_same_dtype(name, points, weight=weight)
    all_edges = _edges(name, points, bins, range)
    shape = [len(edges) - 1 for edges in all_edges]
    if not shape:
        return points.new_zeros(()), all_edges
    for dim, (column, edges) in enumerate(zip(points.t().contiguous(), all_edges, strict=True)):
        places = FUNCTIONS["bucketize"](column, edges[1:-1], right=True)
        within = (column >= edges[0]) & (column <= edges[-1])
        if dim == 0:
            cells, inside = places, within
        else:
            cells, inside = places.add_(cells, alpha=shape[dim]), within & inside
    spare = math.prod(shape)  # one more cell, for the points that lie outside
    counts = _tally(cells.masked_fill_(~inside, spare), spare + 1, weight)
    counts = counts[:spare].view(shape).to(points.dtype, copy=True)
    if density:
        counts /= counts.sum()
        for dim, edges in enumerate(all_edges):
            counts.movedim(dim, -1).div_(edges.diff())
    return counts, all_edges


@composite()
def histogram(
    input: Tensor,
    bins: Any = 100,
    *,
    range: _Range = None,
    weight: Tensor | None = None,
    density: StrictBool = False,
) -> Any:
    """The counts, or total `weight`, of the elements in each bin, as (hist, bin_edges).

    `bins` is a vector of rising edges, or a number of equal bins across `range` or the data. A bin
    includes its left edge, and the last both. With `density`, the histogram's area is 1.
    """
    name = "histogram"
    if range is not None and isinstance(bins, Tensor) and bins.ndim:
        raise TypeError(f"{name}: takes edges or a range, not both")
    if weight is not None and weight.numel() != input.numel():
        raise RuntimeError(f"{name}: needs {input.numel()} weights, got {weight.numel()}")
    weight = weight if weight is None else weight.flatten()
    points = input.detach().reshape(input.numel(), 1)
    counts, (edges,) = _histogram(name, points, [bins], range, weight, density)
    return return_types.histogram((counts, edges))


@composite(FUNCTION)
def histogramdd(
    input: Tensor,
    bins: Any,
    range: _Range = None,
    weight: Tensor | None = None,
    density: StrictBool = False,
) -> Any:
    """`histogram` of points, whose coordinates lie along the last dimension.

    `bins` is one number, or a number or a vector of edges for each coordinate. `range` has the two
    ends for each in turn.
    """
    name, shape = "histogramdd", input.shape[:-1]
    if input.ndim < 2:
        raise RuntimeError(f"{name}: needs 2 dimensions or more, got {input.ndim}")
    if weight is not None and (weight.shape or (1,)) != shape:
        raise RuntimeError(
            f"{name}: needs weights of shape {tuple(shape)}, got {tuple(weight.shape)}"
        )
    weight = weight if weight is None else weight.flatten()
    points = input.detach().flatten(0, -2)
    return return_types.histogramdd(_histogram(name, points, bins, range, weight, density))
