"""Operators that rearrange dimensions, or work along some without reducing them.

Dimension d of a nested tensor is dimension d - 1 of its components and of its packed values. So an
operator that leaves the ragged dimension alone runs once, on the values.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import tinytensor as tt
from tinytensor._cext.dispatch import Operator
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor._types import jagged
from tinytensor.nested._forms import Form, Ragged
from tinytensor.nested._tensor import (
    NestedTensor,
    each,
    gathered,
    only_nested,
    pack,
    repack,
    rewrapped,
    rule,
    values_of,
)


def inner_dim(name: str, dim: int, rank: int) -> int:
    """The components' number for a dimension."""
    if dim is None or wrap_dim(dim, rank, name) == 0:
        raise RuntimeError(f"{name}: needs a dimension of the components, not that of the batch")
    return wrap_dim(dim, rank, name) - 1


def along(
    name: str,
    input: NestedTensor,
    function: Callable[[Tensor], Any],
    touched: Sequence[int],
    moved: Callable[[int], int | None] = lambda dim: dim,
    reshapes: bool = False,
) -> Any:
    """`function` of each component. It treats all dimensions but the `touched` ones as a batch.

    `moved` says where a dimension is afterwards, or None if it is gone. `reshapes` says that the
    elements stay as they are, and in their order.
    """
    form = input._form
    ragged = [new for new in map(moved, form.ragged_dims()) if new is not None]
    if form.dim is None or form.dim in touched:
        parts = each(name, function, input)
        return repack(input, parts, ragged) if reshapes else gathered(parts, form.layout, ragged)
    return rewrapped(function(values_of(input)), form, ragged[0])


def without(gone: Sequence[int]) -> Callable[[int], int | None]:
    return lambda dim: None if dim in gone else dim - sum(other < dim for other in gone)


@rule("cumsum cumprod logcumsumexp cummax cummin sort argsort topk softmin glu repeat_interleave")
def one_dimension(operator: Operator, input: NestedTensor, dim: int, **rest: Any) -> Any:
    dim = inner_dim(operator.name, dim, only_nested(operator.name, input, *rest.values()).ndim)
    return along(operator.name, input, lambda x: operator(x, dim=dim, **rest), [dim])


@rule("diff")
def _(operator: Operator, input: NestedTensor, dim: int, n: int, **ends: Any) -> Tensor:
    if any(end is not None for end in ends.values()):
        raise NotImplementedError("diff: takes no 'prepend' or 'append' with nested tensors")
    return one_dimension(operator, input, dim, n=n)


@rule("flip roll normalize")
def _(operator: Operator, input: NestedTensor, **rest: Any) -> Tensor:
    key = "dims" if "dims" in rest else "dim"
    rest[key] = [inner_dim(operator.name, dim, input.ndim) for dim in rest[key] or [0]]
    return along(operator.name, input, lambda x: operator(x, **rest), rest[key])


@rule("permute")
def _permute(operator: Operator, input: NestedTensor, dims: Sequence[int]) -> Tensor:
    name, order = operator.name, [wrap_dim(dim, input.ndim, operator.name) - 1 for dim in dims]
    if sorted(order) != list(range(-1, input.ndim - 1)):
        raise RuntimeError(f"{name}: {tuple(dims)} is no order of {input.ndim} dimensions")
    if order.pop(0) != -1:
        error = ValueError if input.layout is jagged else RuntimeError
        raise error(f"{name}: the batch dimension of a nested tensor must stay first")
    return along(name, input, lambda x: x.permute(order), [], order.index)


@rule("transpose swapaxes mT")
def _(operator: Operator, input: NestedTensor, **dims: int) -> Tensor:
    first, second = (wrap_dim(dim, input.ndim, operator.name) for dim in dims.values() or (-2, -1))
    order = list(range(input.ndim))
    order[first], order[second] = second, first
    return _permute(operator, input, order)


@rule("movedim")
def _(operator: Operator, input: NestedTensor, **dims: Any) -> Tensor:
    numbered = tt.empty(tuple(range(input.ndim)), device="meta")
    return _permute(operator, input, operator(numbered, **dims).shape)


@rule("unsqueeze")
def _(operator: Operator, input: NestedTensor, dim: int) -> Tensor:
    new = inner_dim("unsqueeze", dim, input.ndim + 1)
    return along("unsqueeze", input, lambda x: x.unsqueeze(new), [], lambda d: d + (d >= new), True)


@rule("squeeze")
def _(operator: Operator, input: NestedTensor, dim: Sequence[int]) -> Tensor:
    """Neither the batch nor a ragged dimension goes, whatever its size."""
    asked = range(input.ndim) if isinstance(dim, range) else dim
    dims = [wrap_dim(one, input.ndim, "squeeze") for one in asked]
    gone = [one - 1 for one in dims if one and input.shape[one] == 1]
    return along("squeeze", input, lambda x: x.squeeze(gone), [], without(gone), True)


@rule("flatten")
def _(operator: Operator, input: NestedTensor, start_dim: int, end_dim: int) -> Tensor:
    start, end = (inner_dim("flatten", dim, input.ndim) for dim in (start_dim, end_dim))

    def moved(dim: int) -> int:
        return dim - (end - start) if dim > end else min(dim, start)

    merged = range(start, end + 1)
    return along("flatten", input, lambda x: x.flatten(start, end), merged, moved, True)


@rule("unflatten")
def _(operator: Operator, input: NestedTensor, dim: int, sizes: Sequence[int]) -> Tensor:
    cut = inner_dim("unflatten", dim, input.ndim)

    def moved(dim: int) -> int:
        if dim == cut and -1 in sizes:
            return dim + sizes.index(-1)
        return dim + (len(sizes) - 1) * (dim > cut)

    return along("unflatten", input, lambda x: x.unflatten(cut, sizes), [cut], moved, True)


def _asked_shape(name: str, input: NestedTensor, args: Any, kwargs: Any) -> list[Any]:
    """The components' shape in a call such as `view`, which may hold a ragged size."""
    given: Any = (*args, *kwargs.values())
    if len(given) == 1 and name.endswith("_as") and isinstance(given[0], Tensor):
        given = tuple(given[0].shape)
    elif len(given) == 1 and isinstance(given[0], (tuple, list)):
        given = tuple(given[0])
    if not all(isinstance(size, Ragged) or hasattr(size, "__index__") for size in given):
        raise TypeError(f"{name}: expected a shape, got {given}")
    if len(given) < 2 or given[0] not in (-1, len(input)):
        raise RuntimeError(f"{name}: {given} does not keep the batch dimension of {input._form}")
    return [size if isinstance(size, Ragged) else size.__index__() for size in given[1:]]


@rule("view reshape view_as reshape_as", binds=False)
def _(operator: Operator, input: Any, *args: Any, **kwargs: Any) -> Tensor:
    name, form = operator.name, only_nested(operator.name, input)._form
    sizes, method = _asked_shape(name, input, args, kwargs), name.removesuffix("_as")
    if sizes.count(-1) > 1:  # each stands for the size that is there now
        for dim, old in enumerate(form.sizes[: len(sizes)]):
            sizes[dim] = old if sizes[dim] == -1 else sizes[dim]
    ragged = [dim for dim, size in enumerate(sizes) if isinstance(size, Ragged)]
    if -1 in sizes and not ragged:
        ragged = [sizes.index(-1)]
    if form.dim is not None and len(ragged) == 1 and sizes[ragged[0]] in (-1, form.ragged):
        place = ragged[0]
        before = _resolved(sizes[:place], math.prod(form.sizes[: form.dim]))
        after = _resolved(sizes[place + 1 :], math.prod(form.sizes[form.dim + 1 :]))
        if before is not None and after is not None:
            sizes = [*before, form.ragged.total, *after]
            return rewrapped(getattr(values_of(input), method)(sizes), form, place)
    if any(isinstance(size, Ragged) and len(size.lengths) != form.batch for size in sizes):
        raise RuntimeError(f"{name}: the ragged size in {(*sizes,)} is that of another batch")
    if not ragged and len(set(map(math.prod, form.shapes()))) > 1:
        raise RuntimeError(f"{name}: the shape for {form} must keep its batch and its ragged size")
    shapes = iter(Form(form.layout, form.batch, tuple(sizes)).shapes())
    return repack(input, each(name, lambda x: x.reshape(next(shapes)), input), ragged or [0])


def _resolved(sizes: Sequence[int], count: int) -> list[int] | None:
    """`sizes` with a -1 filled in, if they can hold exactly `count` elements."""
    known = math.prod(size for size in sizes if size != -1)
    resolved = [count // max(known, 1) if size == -1 else size for size in sizes]
    return resolved if math.prod(resolved) == count else None


@rule("expand expand_as", binds=False)
def _(operator: Operator, input: Any, *args: Any, **kwargs: Any) -> Tensor:
    name = operator.name
    if not isinstance(input, NestedTensor):  # a dense tensor, to the shape of a nested one
        return tt.empty_like(*args, *kwargs.values(), dtype=input.dtype).copy_(input)
    sizes, form = _asked_shape(name, input, args, kwargs), input._form
    if len(sizes) != len(form.sizes) or any(
        new not in (-1, old) and Ragged in (type(new), type(old))
        for new, old in zip(sizes, form.sizes, strict=True)
    ):
        raise RuntimeError(f"{name}: cannot expand {form} to {(form.batch, *sizes)}")
    sizes = [-1 if isinstance(size, Ragged) else size for size in sizes]
    return along(name, input, lambda x: x.expand(sizes), [])


@rule("cat stack")
def _(operator: Operator, tensors: Sequence[Any], dim: int) -> Tensor:
    name, stacks = operator.name, operator.name == "stack"
    if not all(isinstance(item, NestedTensor) for item in tensors):
        raise RuntimeError(f"{name}: cannot join nested tensors with dense ones")
    forms, rank = [item._form for item in tensors], tensors[0].ndim
    first = forms[0]
    if any(item.ndim != rank for item in tensors):
        raise RuntimeError(f"{name}: the ranks of {', '.join(map(str, forms))} differ")
    if not stacks and wrap_dim(dim, rank, name) == 0:
        parts = [part for item in tensors for part in item.unbind()]
        return pack(parts, first.layout, first.ragged_dims())
    dim = inner_dim(name, dim, rank + stacks)
    ragged = [old + (stacks and old >= dim) for old in first.ragged_dims()]
    if first.dim is None or dim in ragged or any(
        form.dim != first.dim or form.ragged != first.ragged for form in forms
    ):  # fmt: skip
        return pack(each(name, lambda *parts: operator(parts, dim), *tensors), first.layout, ragged)
    return rewrapped(operator([values_of(item) for item in tensors], dim), first, ragged[0])
