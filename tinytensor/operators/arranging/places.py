"""Naming elements by their row-major position, or by their place in the storage."""

from __future__ import annotations

from typing import Any

from tinytensor._cext import layout, views
from tinytensor._cext.dtypes import bool_, int64
from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.operators._indices import check_range, check_same_dtype, positions, row_major_copy
from tinytensor.operators._operands import is_inexact
from tinytensor.operators.declare import (
    FUNCTION,
    FUNCTIONS,
    METHOD,
    Ints,
    StrictBool,
    composite,
    fused,
)
from tinytensor.operators.joining import stack
from tinytensor.operators.slices import replace_part


def _coordinates(places: Tensor, shape: Ints) -> list[Tensor]:
    """An index for each dimension. A position outside the shape wraps round."""
    found = []
    for size in reversed(shape):
        outer = places // size
        found.append(places.sub(outer, alpha=size))
        places = outer
    return found[::-1]


@composite(FUNCTION)
def unravel_index(indices: Tensor, shape: Any) -> tuple[Tensor, ...]:
    """Row-major positions in a tensor of `shape`, as one index for each of its dimensions."""
    if indices.dtype is bool_ or is_inexact(indices.dtype):
        raise TypeError(f"unravel_index: the indices must be integers, got {indices.dtype._name}")
    shape = Size(shape if isinstance(shape, (tuple, list)) else (shape,))
    if min(shape, default=1) <= 0:
        error = ValueError if min(shape) < 0 else RuntimeError
        raise error(f"unravel_index: every size must be positive, got {tuple(shape)}")
    return tuple(_coordinates(indices.long(), shape))


@composite(METHOD)
def put_(input: Tensor, index: Tensor, source: Tensor, accumulate: StrictBool = False) -> Tensor:
    """Write or add the elements of `source` at row-major positions: the reverse of `take`."""
    if index.dtype is not int64:
        raise RuntimeError(f"put: the index must be int64, got {index.dtype._name}")
    check_same_dtype("put", input, source)
    if index.numel() != source.numel():
        raise IndexError(f"put: got {index.numel()} indices and {source.numel()} values")
    check_range("put", index, -input.numel(), input.numel())
    if views.can_view(input, (input.numel(),), "put"):
        input.view(input.numel()).index_put_((index.flatten(),), source.flatten(), accumulate)
    else:
        input.index_put_(_coordinates(index.flatten(), input.shape), source.flatten(), accumulate)
    return input


@composite()
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: StrictBool = False) -> Tensor:
    """`put_` on a copy."""
    return put_(input.clone(), index, source, accumulate)


@fused()
def _first_nonzero(input: Tensor, size: int, fill_value: int) -> Tensor:
    so_far = (input != 0).flatten().cumsum(0)
    places = FUNCTIONS["searchsorted"](so_far, positions(input, size, 1))
    found = stack(_coordinates(places, input.shape), 1)
    return found.masked_fill((places == input.numel()).unsqueeze(1), fill_value)


@composite()
def nonzero_static(input: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    """`nonzero` with exactly `size` rows: cut short, or filled up with `fill_value`."""
    if size < 0:
        raise RuntimeError(f"nonzero_static: size must not be negative, got {size}")
    if input.ndim == 0 or input.numel() == 0:
        return input.new_full((size, input.ndim), fill_value, dtype=int64)
    return _first_nonzero(input.detach(), size, fill_value)


@composite()
def as_strided_scatter(
    input: Tensor, src: Tensor, size: Ints, stride: Ints, storage_offset: int | None = None
) -> Tensor:
    """A copy of `input` with `src` in place of `input.as_strided(size, stride, storage_offset)`."""
    if 0 in input.stride() and layout.may_overlap_itself(input):
        copy = row_major_copy(input)
    else:  # the geometry counts in the storage, so that is copied from its start
        both = input, input.as_strided(size, stride, storage_offset)
        length = max(views.elements_needed(*x._geometry[:3]) if x.numel() else 0 for x in both)
        storage = input.as_strided((length,), (1,), 0).clone()
        copy = storage.as_strided(input.shape, input.stride(), input.storage_offset())
    part = copy.as_strided(size, stride, storage_offset)
    return replace_part("as_strided_scatter", copy, part, src)
