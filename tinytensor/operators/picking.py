"""Picking elements with several index tensors at once, or with a mask.

A back end can index only one dimension, so several become one. For a row-major `x` of shape (4, 5),
`x[i, j]` is `x.view(20)[5 * i + j]`, and other strides work in the same way.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tinytensor._cext import layout, views
from tinytensor._cext.dtypes import bool_, int64
from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.operators._indices import (
    as_item,
    check_range,
    check_same_dtype,
    gather_into,
    scatter_slices,
)
from tinytensor.operators._shapes import common_shape, resized
from tinytensor.operators.declare import (
    FUNCTION,
    IN_PLACE,
    METHOD,
    Ints,
    composite,
    fused,
    mutating,
    primitive,
)


@fused()
def _linear_index(
    indices: Sequence[Tensor], shape: Ints, sizes: Ints, steps: Ints, name: str
) -> Tensor:
    """The sum of `index * step`, of shape `shape`. A negative index counts back from its size."""
    total = indices[0].new_zeros(shape)
    for index, size, step in zip(indices, sizes, steps, strict=True):
        check_range(name, index, -size, size)
        total.add_(index.remainder(size), alpha=step)
    return total


def _as_one_dim(
    name: str, input: Tensor, dims: Ints, indices: Sequence[Tensor]
) -> tuple[Tensor, int, Tensor]:
    """An alias of `input` with one dimension in place of `dims`, where it is, and its index."""
    if input.numel() == 0 and all(input.size(dim) for dim in dims):
        indices = [index.new_zeros(index.shape) for index in indices]  # no element is reached
    if len(dims) == 1:
        return input, dims[0], indices[0]
    shape = common_shape(name, [index.shape for index in indices], IndexError)
    sizes = [input.size(dim) for dim in dims]
    strides = [input.stride(dim) if input.size(dim) > 1 else 0 for dim in dims]
    unit = math.gcd(*strides) or 1
    steps = [stride // unit for stride in strides]
    if 0 in shape:
        index = layout.allocate(input._backend, shape, int64)
    else:
        index = _linear_index(indices, shape, sizes, steps, name)
    place = dims[0]
    if dims[-1] - place >= len(dims):  # with a slice between them, the picked dimensions go first
        input = views.permute(input, [*dims, *(d for d in range(input.ndim) if d not in dims)])
        place = 0
    length = views.elements_needed(sizes, steps, 0)
    return views.replace_dims(input, place, place + len(dims), (length,), (unit,)), place, index


@primitive()
def _index(input: Tensor, dims: Ints, indices: Sequence[Tensor]) -> Tensor:
    """`input` at int64 `indices`, which broadcast together. There is one for each of `dims`."""
    source, dim, index = _as_one_dim("index", input, dims, indices)
    shape = resized(source.shape, dim, *index.shape)
    if source.is_contiguous() and len(dims) == 1 and index.is_contiguous():
        result = layout.allocate(input._backend, shape, input.dtype)
    else:  # the result's dimensions lie in memory in the order of those that they come from
        models = [views.replace_dims(source, dim, dim + 1, index.shape, (0,) * index.ndim)]
        aligned = resized((1,) * source.ndim, dim, *index.shape)
        models += [views.view(views.expand(x, index.shape), aligned) for x in indices]
        result = layout.allocate_following(tuple(models))
    return gather_into("index", result, source, dim, index, True)


@_index.gradient
def _(grad: Tensor, input_shape: Size, dims: Ints, indices: Sequence[Tensor]) -> Tensor:
    return _index_put_(grad.new_zeros(input_shape), dims, indices, grad, True)


@mutating(uniform=True)
def _index_put_(
    input: Tensor, dims: Ints, indices: Sequence[Tensor], values: Tensor, accumulate: bool
) -> Tensor:
    """Write or add `values` to the elements that `_index` reads."""
    name = "index_put"
    check_same_dtype(name, input, values)
    target, dim, index = _as_one_dim(name, input, dims, indices)
    shape = resized(target.shape, dim, *index.shape)
    if values.shape != shape and common_shape(name, [values.shape, shape]) != shape:
        raise RuntimeError(f"{name}: shape {tuple(values.shape)} does not broadcast to {shape}")
    if index.ndim != 1:
        values = values.expand(shape).reshape(resized(target.shape, dim, index.numel()))
        index = index.reshape(index.numel())
    scatter_slices(name, target, dim, index, values, "sum" if accumulate else "assign", True)
    return input


def _kept_gradient(grad: Tensor, dims: Ints, indices: Sequence[Tensor], accumulate: bool) -> Tensor:
    if accumulate:
        return grad
    return _index_put_(grad.clone(), dims, indices, as_item(0, grad), False)


_index_put_.gradient(
    input=_kept_gradient, values=lambda grad, dims, indices: _index(grad, dims, indices)
)


@composite()
def take(input: Tensor, index: Tensor) -> Tensor:
    """The elements at row-major positions `index`, in its shape."""
    if index.dtype is not int64:
        raise RuntimeError(f"take: the index must be int64, got {index.dtype._name}")
    check_range("take", index, -input.numel(), input.numel())
    return _index(input.reshape(input.numel()), (0,), (index.contiguous(),))


# Masks.


@primitive()
def _nonzero(input: Tensor) -> Tensor:
    return input._backend.nonzero(input)


@composite()
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """A row of indices for each element that is not zero, or with `as_tuple` the columns."""
    if as_tuple:
        return _nonzero(input if input.ndim else input.unsqueeze(0)).unbind(1)
    return _nonzero(input)


@composite()
def argwhere(input: Tensor) -> Tensor:
    """NumPy's name for `nonzero`."""
    return _nonzero(input)


def _broadcast_with_mask(name: str, input: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    if mask.dtype is not bool_:
        raise RuntimeError(f"{name}: the mask must be bool, got {mask.dtype._name}")
    if mask.device != input.device:
        raise RuntimeError(f"{name}: the mask is on {mask.device} and the input on {input.device}")
    shape = common_shape(name, [input.shape, mask.shape])
    return input.expand(shape), mask.expand(shape)


@composite()
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """A vector of the elements where `mask` is true. The two broadcast together."""
    input, mask = _broadcast_with_mask("masked_select", input, mask)
    return input[mask] if mask.ndim else input.view(1)[mask.view(1)]


@composite(FUNCTION | METHOD | IN_PLACE)
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """A copy that takes the elements of `source`, one after another, where `mask` is true."""
    check_same_dtype("masked_scatter", input, source)
    input, mask = _broadcast_with_mask("masked_scatter", input, mask)
    turns = mask.flatten().cumsum(0).sub_(1)  # -1 before the first true, where it does not matter
    try:
        check_range("masked_scatter", turns[-1:], -1, source.numel())
    except IndexError:
        raise RuntimeError(
            f"masked_scatter: the mask is true in more places than the source's {source.numel()}"
        ) from None
    supply = source.flatten() if source.numel() else source.sum(dtype=source.dtype).view(1)
    return _index(supply, (0,), (turns.view(mask.shape),)).where(mask, input).contiguous()
