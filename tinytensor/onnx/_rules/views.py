"""Rules for views, copies and joins. A view's rule must work on any dtype."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from tinytensor._cext.dtypes import int64
from tinytensor.onnx import _arranging as arrange
from tinytensor.onnx._builder import Builder, Unmappable, Wire
from tinytensor.onnx._formulas import Length, is_proven
from tinytensor.onnx._rules.table import Operand, computing, rule

rule("clone contiguous detach data _alias _to_copy _pin_memory")(lambda b, input: input)
rule("_view")(lambda b, input, size: arrange.reshape(input, size))
rule("reshape _reshape_copy")(lambda b, input, shape: arrange.reshape(input, shape))
rule("t")(lambda b, input: arrange.swap(input, 0, -1))


@rule("flatten")
def _flatten(b: Builder, input: Wire, start_dim: int, end_dim: int) -> Wire:
    shape = input.shape or (1,)
    start, stop = start_dim % len(shape), end_dim % len(shape) + 1
    return arrange.reshape(input, (*shape[:start], math.prod(shape[start:stop]), *shape[stop:]))  # type: ignore[type-var]


@rule("unflatten")
def _unflatten(b: Builder, input: Wire, dim: int, sizes: Sequence[Length]) -> Wire:
    dim %= input.ndim
    return arrange.reshape(input, (*input.shape[:dim], *sizes, *input.shape[dim + 1 :]))


def _only_single(named: dict[str, Any]) -> bool:
    """Name just the dimensions that go, which records a guard for each."""
    input, dims = named["input"], named["dim"]
    dims = range(input.ndim) if isinstance(dims, range) else dims
    named["dim"] = tuple(dim for dim in dims if input.ndim and input.size(dim) == 1)
    return True


@rule("squeeze", when=_only_single)
def _squeeze(b: Builder, input: Wire, dim: Sequence[int]) -> Wire:
    return arrange.squeeze(input, dim)


@rule("unsqueeze")
def _unsqueeze(b: Builder, input: Wire, dim: int) -> Wire:
    return arrange.unsqueeze(input, dim)


@rule("transpose")
def _transpose(b: Builder, input: Wire, dim0: int, dim1: int) -> Wire:
    return arrange.swap(input, dim0, dim1)


@rule("swapaxes")
def _swapaxes(b: Builder, input: Wire, axis0: int, axis1: int) -> Wire:
    return arrange.swap(input, axis0, axis1)


@rule("permute")
def _permute(b: Builder, input: Wire, dims: Sequence[int]) -> Wire:
    return arrange.permute(input, dims)


@rule("expand")
def _expand(b: Builder, input: Wire, size: Sequence[Length]) -> Wire:
    own = (1,) * (len(size) - input.ndim) + input.shape
    return arrange.expand(
        input, [a if new == -1 else new for a, new in zip(own, size, strict=True)]
    )


@rule("select")
def select(b: Builder, input: Wire, dim: int, index: Length) -> Wire:
    return input("Gather", b.cast(index, int64), axis=dim)


@rule("_slice")
def _slice(b: Builder, input: Wire, index: Any) -> Wire:
    used = [item for item in index if item is not None and item is not ...]
    if any(item is ... for item in index):
        place = [item is ... for item in index].index(True)
        index = (*index[:place], *[slice(None)] * (input.ndim - len(used)), *index[place + 1 :])
    along = dict(enumerate(item for item in index if item is not None))
    x = arrange.take_slices(input, {n: item for n, item in along.items() if type(item) is slice})
    for axis, item in reversed(along.items()):
        x = x if type(item) is slice else select(b, x, axis, item)
    kept = [item for item in index if item is None or type(item) is slice]
    return arrange.unsqueeze(x, *[axis for axis, item in enumerate(kept) if item is None])


@rule("_narrow")
def _narrow(b: Builder, input: Wire, dim: int, start: Length, length: Length) -> Wire:
    dim %= input.ndim
    if not is_proven(start, "ge", 0):
        input, start = arrange.take_slices(input, {dim: slice(start, None)}), 0
    return arrange.take_slices(input, {dim: slice(start, start + length)})


@rule("split_with_sizes unsafe_split_with_sizes")
def _split(b: Builder, input: Wire, split_sizes: Sequence[Length], dim: int) -> list[Wire]:
    dim %= input.ndim
    if b.opset < 13:
        ends = itertools.pairwise(itertools.accumulate(split_sizes, initial=0))
        return [arrange.take_slices(input, {dim: slice(*pair)}) for pair in ends]
    shapes = [(*input.shape[:dim], size, *input.shape[dim + 1 :]) for size in split_sizes]
    return input("Split", split=split_sizes, axis=dim, outputs=len(shapes), gives=shapes)


@rule("unbind")
def _unbind(b: Builder, input: Wire, dim: int) -> list[Wire]:
    return [select(b, input, dim, place) for place in range(b.count)]


@rule("diagonal")
def _diagonal(b: Builder, input: Wire, offset: int, dim1: int, dim2: int) -> Wire:
    dim1, dim2 = dim1 % input.ndim, dim2 % input.ndim
    x = arrange.take_slices(input, {dim2 if offset > 0 else dim1: slice(abs(offset), None)})
    x = arrange.permute(x, [*(n for n in range(x.ndim) if n not in (dim1, dim2)), dim1, dim2])
    *batch, rows, columns = x.shape
    shorter = [a for a, c in ((rows, columns), (columns, rows)) if is_proven(a, "le", c)]
    count = shorter[0] if shorter else b.integer(b.vector([rows])("Min", b.vector([columns])), 0)
    places = arrange.positions(b, count) * (columns + 1)
    return arrange.reshape(x, [*batch, rows * columns])("Gather", places, axis=len(batch))


@rule("unfold")
def _windows(b: Builder, input: Wire, dimension: int, size: Length, step: Length) -> Wire:
    if input.ndim == 0:
        return arrange.expand(input, [size])
    dim = dimension % input.ndim
    count = arrange.floor_divide(b, input.shape[dim] - size, step) + 1
    starts = arrange.unsqueeze(arrange.positions(b, count) * step, 1)
    x = input("Gather", starts + arrange.positions(b, size), axis=dim)
    return arrange.permute(x, [*(n for n in range(x.ndim) if n != dim + 1), dim + 1])


# Copies.


@rule("cat")
def _cat(b: Builder, tensors: Sequence[Wire], dim: int) -> Wire:
    kept = [x.to(b.dtype) for x in tensors if x.shape != (0,)]  # these join with any shape
    return arrange.concatenate(kept, dim) if kept else tensors[0]


@rule("stack")
def stack(b: Builder, tensors: Sequence[Wire], dim: int) -> Wire:
    return arrange.concatenate([arrange.unsqueeze(x.to(b.dtype), dim) for x in tensors], dim)


@rule("_flip")
def _flip(b: Builder, input: Wire, dims: Sequence[int]) -> Wire:
    return arrange.reverse(input, dims)


@rule("repeat")
def _repeat(b: Builder, input: Wire, repeats: Sequence[Length]) -> Wire:
    x = arrange.unsqueeze(input, *range(len(repeats) - input.ndim))
    shape = tuple(size * count for size, count in zip(x.shape, repeats, strict=True))
    return x("Tile", b.vector(repeats), gives=shape) if repeats else x


@rule("repeat_interleave", when=lambda named: isinstance(named["repeats"], int))
def _repeat_each(b: Builder, input: Wire, repeats: Length, dim: int | None) -> Wire:
    x = arrange.reshape(input, [-1]) if dim is None or not input.ndim else input
    axis = (dim or 0) % x.ndim
    before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    x = arrange.expand(arrange.unsqueeze(x, axis + 1), [*before, size, repeats, *after])
    return arrange.reshape(x, [*before, size * repeats, *after])


def _pad(b: Builder, input: Wire, pad: Sequence[Length], mode: str, value: Operand = None) -> Wire:
    if not pad:
        return input
    untouched = [0] * (input.ndim - len(pad) // 2)
    before, after = [*untouched, *pad[-2::-2]], [*untouched, *pad[::-2]]
    shape = tuple(map(sum, zip(before, input.shape, after, strict=True)))  # type: ignore[arg-type]
    if mode != "constant" and not all(is_proven(size, "ge", 0) for size in pad):
        raise Unmappable("ONNX does not say what a border shows once the other side is cropped")
    return input.to(computing(input.dtype))(
        "Pad", b.vector(before + after), value, mode=mode, gives=shape
    )


rule("constant_pad_nd")(lambda b, input, pad, value: _pad(b, input, pad, "constant", value))


@rule("_pad_from_inside", when=lambda named: named["mode"] != "circular" and min(named["pad"]) >= 0)
def _pad_from_inside(b: Builder, input: Wire, pad: Sequence[Length], mode: str) -> Wire:
    return _pad(b, input, pad, "edge" if mode == "replicate" else mode)


def below(b: Builder, rows: Length, columns: Length, diagonal: Length) -> Wire:
    """A mask of the places that `tril` keeps."""
    last = arrange.unsqueeze(arrange.positions(b, rows), 1)
    return (last if diagonal == 0 else last + diagonal) >= arrange.positions(b, columns)


@rule("tril tril_")
def _tril(b: Builder, input: Wire, diagonal: Length) -> Wire:
    return b.where(below(b, *input.shape[-2:], diagonal), input.to(computing(input.dtype)), 0)  # type: ignore[call-arg]


@rule("triu triu_")
def _triu(b: Builder, input: Wire, diagonal: Length) -> Wire:
    return b.where(below(b, *input.shape[-2:], diagonal - 1), 0, input.to(computing(input.dtype)))  # type: ignore[call-arg]


@rule("diag_embed")
def _diag_embed(b: Builder, input: Wire, offset: int, dim1: int, dim2: int) -> Wire:
    x = _pad(b, input, [max(offset, 0), max(-offset, 0)], "constant")
    places = arrange.positions(b, x.shape[-1])
    x = b.where(arrange.unsqueeze(places + offset, 1).equals(places), arrange.unsqueeze(x, -2), 0)
    moved, others = {dim1 % x.ndim: -2, dim2 % x.ndim: -1}, iter(range(x.ndim))
    return arrange.permute(x, [moved[n] if n in moved else next(others) for n in range(x.ndim)])
