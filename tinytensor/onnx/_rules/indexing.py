"""Rules for gathering and scattering. One for an in-place operator gives the target's new value."""

from __future__ import annotations

import math
from collections.abc import Sequence

import tinytensor
from tinytensor._cext.dtypes import bool_, int64
from tinytensor.onnx import _arranging as arrange
from tinytensor.onnx._builder import Builder, Unmappable, Wire
from tinytensor.onnx._formulas import Length
from tinytensor.onnx._rules.table import Operand, rule

rule("_embedding")(lambda b, weight, ids: weight("Gather", ids))
rule("copy_")(lambda b, input, src: b.cast(src, input.dtype))
rule("fill_")(lambda b, input, value: b.cast(value, input.dtype))
rule("zero_")(lambda b, input: b.cast(0, input.dtype))


def _vector(x: Wire) -> Wire:
    """Along a dimension, a 0-d tensor acts as one element."""
    return x if x.ndim else arrange.unsqueeze(x, 0)


@rule("index_select")
def _index_select(b: Builder, input: Wire, dim: int, index: Wire) -> Wire:
    return input("Gather", _vector(index), axis=dim) if input.ndim else input


@rule("gather")
def _gather(b: Builder, input: Wire, dim: int, index: Wire) -> Wire:
    return arrange.reshape(_vector(input)("GatherElements", _vector(index), axis=dim), index.shape)


@rule("_nonzero")
def _nonzero(b: Builder, input: Wire) -> Wire:
    if input.ndim == 0:
        raise Unmappable("NonZero needs a dimension")
    return arrange.swap(input.to(bool_)("NonZero", gives=(input.ndim, None)), 0, 1)


def _coordinates(indices: Sequence[Wire]) -> Wire:
    """The indices broadcast together, and side by side in a new last dimension."""
    shape = sum(indices[1:], indices[0]).shape
    return arrange.concatenate(
        [arrange.unsqueeze(arrange.expand(x, shape), -1) for x in indices], -1
    )


def _orders(rank: int, dims: Sequence[int], count: int) -> tuple[list[int], list[int]]:
    """The order that brings `dims` to the front, and the one that then gives the result's layout.

    The `count` dimensions of the indices take the place of `dims` if those are neighbours.
    """
    front = [*dims, *(dim for dim in range(rank) if dim not in dims)]
    place = dims[0] if dims[-1] - dims[0] < len(dims) else 0
    rest = list(range(count, count + rank - len(dims)))
    return front, [*rest[:place], *range(count), *rest[place:]]


def _inverse(order: list[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


@rule("_index")
def _index(b: Builder, input: Wire, dims: Sequence[int], indices: Sequence[Wire]) -> Wire:
    if len(dims) == 1:
        return input("Gather", indices[0], axis=dims[0])
    places = _coordinates(indices)
    front, back = _orders(input.ndim, dims, places.ndim - 1)
    return arrange.permute(arrange.permute(input, front)("GatherND", places), back)


@rule("_index_put_")
def _index_put(
    b: Builder,
    input: Wire,
    dims: Sequence[int],
    indices: Sequence[Wire],
    values: Wire,
    accumulate: bool,
) -> Wire:
    places = _coordinates(indices)
    front, back = _orders(input.ndim, dims, places.ndim - 1)
    target = arrange.permute(input, front)
    shape: list[Length] = [*places.shape[:-1], *target.shape[len(dims) :]]
    values = arrange.permute(arrange.expand(values, [shape[n] for n in back]), _inverse(back))
    written = target("ScatterND", places, values, reduction="add" if accumulate else None)
    return arrange.permute(written, _inverse(front))


@rule("scatter_")
def _scatter(
    b: Builder, input: Wire, dim: int, index: Wire, src: Operand, value: Operand, reduce: str | None
) -> Wire:
    index, source = _vector(index), b.cast(value if src is None else src, input.dtype)
    if source.ndim:
        source = arrange.take_slices(source, {n: slice(size) for n, size in enumerate(index.shape)})
    else:
        source = arrange.expand(source, index.shape)
    reduction = {"multiply": "mul"}.get(reduce or "", reduce)
    written = _vector(input)("ScatterElements", index, source, axis=dim, reduction=reduction)
    return arrange.reshape(written, input.shape)


@rule("scatter_add_")
def _scatter_add(b: Builder, input: Wire, dim: int, index: Wire, src: Wire) -> Wire:
    return _scatter(b, input, dim, index, src, None, "add")


def _slices(b: Builder, input: Wire, dim: int, index: Wire, source: Wire, adds: bool) -> Wire:
    x = _vector(input)
    written = _index_put(b, x, [dim % x.ndim], [_vector(index).to(int64)], source, adds)
    return arrange.reshape(written, input.shape)


@rule("index_add_")
def _index_add(
    b: Builder, input: Wire, dim: int, index: Wire, source: Wire, alpha: Operand
) -> Wire:
    return _slices(b, input, dim, index, source if alpha == 1 else source * alpha, True)


@rule("index_copy_")
def _index_copy(b: Builder, input: Wire, dim: int, index: Wire, source: Wire) -> Wire:
    return _slices(b, input, dim, index, source, False)


@rule("index_fill_")
def _index_fill(b: Builder, input: Wire, dim: int, index: Wire, value: Operand) -> Wire:
    return _slices(b, input, dim, index, b.cast(value, input.dtype), False)


@rule("_fold_ _sum_into_")
def _scatter_reduce(
    b: Builder,
    input: Wire,
    dim: int,
    index: Wire,
    src: Wire,
    include_self: bool,
    combine: str = "sum",
) -> Wire:
    if not include_self:
        is_float = input.dtype.is_floating_point
        top = math.inf if is_float else tinytensor.iinfo(input.dtype).max
        neutral = {"sum": 0, "prod": 1, "min": top, "max": -top - (not is_float)}[combine]
        input = _scatter(b, input, dim, index, neutral, None, None)
    if combine in ("min", "max") and b.opset < 18:
        raise Unmappable(f"a scattered {combine} needs opset_version=18")
    reduction = {"sum": "add", "prod": "mul"}.get(combine, combine)
    return _scatter(b, input, dim, index, src, None, reduction)
