"""Reshaping, slicing and filling of wires, with the resulting shapes worked out as formulas."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tinytensor._cext.dtypes import DType, int64
from tinytensor.onnx._builder import Builder, Wire
from tinytensor.onnx._formulas import Formula, Length, bounds, exact_quotient, is_proven

_FAR = 2**63 - 1


def floor_divide(b: Builder, first: Length, second: Length) -> Length:
    if isinstance(first, int) and isinstance(second, int):
        return first // second
    if (exact := exact_quotient(first, second)) is not None:
        return exact
    top, bottom = b.vector([first]), b.vector([second])
    is_plain = is_proven(first, "ge", 0) and is_proven(second, "ge", 0)
    quotient = top / bottom if is_plain else (top - top("Mod", bottom)) / bottom
    return b.integer(quotient, 0 if is_plain else -math.inf, f"(({first})//({second}))")


def reshape(x: Wire, sizes: Sequence[Length]) -> Wire:
    b, shape = x.builder, list(sizes)
    if -1 in shape:
        shape[shape.index(-1)] = floor_divide(b, math.prod(x.shape), -math.prod(shape))  # type: ignore[type-var]
    if tuple(shape) == x.shape:
        return x
    if 0 in shape:
        return full(b, shape, 0, x.dtype)
    if any(bounds(size)[0] <= 0 for size in shape) and b.opset >= 14:
        return x("Reshape", b.vector(shape), allowzero=1, gives=tuple(shape))
    # Where it can be, the shape is a constant: 0 keeps a size, and -1 takes what is left.
    written = [
        0 if isinstance(size, Formula) and x.shape[axis : axis + 1] == (size,) else size
        for axis, size in enumerate(shape)
    ]
    if open_axes := [axis for axis, size in enumerate(written) if isinstance(size, Formula)]:
        written[open_axes[-1]] = -1
    return x("Reshape", b.vector(written), gives=tuple(shape))


def expand(x: Wire, shape: Sequence[Length]) -> Wire:
    if tuple(shape) == x.shape:
        return x
    return x("Expand", x.builder.vector(shape), gives=tuple(shape))


def permute(x: Wire, order: Sequence[int]) -> Wire:
    order = [axis % x.ndim for axis in order]
    return x if order == sorted(order) else x("Transpose", perm=order)


def swap(x: Wire, first: int, second: int) -> Wire:
    order = list(range(x.ndim))
    if order:
        order[first], order[second] = order[second], order[first]
    return permute(x, order)


def squeeze(x: Wire, axes: Sequence[int]) -> Wire:
    return x("Squeeze", axes=sorted(axis % x.ndim for axis in axes)) if axes and x.ndim else x


def unsqueeze(x: Wire, *axes: int) -> Wire:
    return x("Unsqueeze", axes=sorted(n % (x.ndim + len(axes)) for n in axes)) if axes else x


def _clipped(bound: Length, size: Length) -> Length | None:
    """A slice's bound as a place from 0 to `size`, if that is the same formula at every size."""
    if is_proven(bound, "lt", 0):
        bound = bound + size
        return 0 if is_proven(bound, "le", 0) else bound if is_proven(bound, "ge", 0) else None
    if is_proven(bound, "ge", size):
        return size
    return bound if is_proven(bound, "ge", 0) and is_proven(bound, "le", size) else None


def _slice_length(part: slice, size: Length) -> Length | None:
    start = _clipped(part.start or 0, size)
    stop = size if part.stop is None else _clipped(part.stop, size)
    step = part.step or 1
    if start is None or stop is None:
        return None
    if isinstance(span := stop - start, int) and isinstance(step, int):
        return len(range(0, span, step))
    return span if step == 1 and is_proven(span, "ge", 0) else None


def take_slices(x: Wire, parts: dict[int, slice]) -> Wire:
    """Python's slices, with positive steps, by axis."""
    shape: list[Any] = list(x.shape)
    for axis, part in parts.items():
        shape[axis] = _slice_length(part, x.shape[axis])
    parts = {axis: part for axis, part in parts.items() if shape[axis] != x.shape[axis]}
    if not parts:
        return x
    return x(
        "Slice",
        starts=[part.start or 0 for part in parts.values()],
        ends=[_FAR if part.stop is None else part.stop for part in parts.values()],
        axes=list(parts),
        steps=[part.step or 1 for part in parts.values()],
        gives=tuple(shape),
    )


def reverse(x: Wire, axes: Sequence[int]) -> Wire:
    if not axes or not x.ndim:
        return x
    back, ends = [-1] * len(axes), [-_FAR] * len(axes)
    return x("Slice", starts=back, ends=ends, axes=list(axes), steps=back, gives=x.shape)


def concatenate(parts: Sequence[Wire], axis: int) -> Wire:
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)  # type: ignore[misc]
    return parts[0]("Concat", *parts[1:], axis=axis, gives=tuple(shape)) if parts[1:] else parts[0]


def full(b: Builder, shape: Sequence[Length], value: Any, dtype: DType) -> Wire:
    return expand(b.cast(value, dtype), shape)


def positions(b: Builder, count: Length) -> Wire:
    """0, 1, ... up to `count`."""
    return b.op("Range", b.cast(0, int64), count, 1, gives=(count,))
