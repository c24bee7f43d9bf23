"""Parts of a nested tensor: some components, or a part of each."""

from __future__ import annotations

from operator import index as as_index
from typing import Any

import tinytensor as tt
from tinytensor._cext.dispatch import Operator
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.nested._dimensions import along, inner_dim, without
from tinytensor.nested._forms import Ragged
from tinytensor.nested._tensor import (
    NestedTensor,
    as_view,
    components,
    each,
    flat_values,
    only_nested,
    pack,
    rule,
    spans,
    values_as,
    values_of,
    wrap,
)

_ALL = slice(None)


def _component(input: NestedTensor, number: int) -> Tensor:
    form = input._form
    if not -form.batch <= number < form.batch:
        raise IndexError(f"select: index {number} is out of bounds for a batch of {form.batch}")
    number %= form.batch
    if form.dim is None:
        start, stop = form.flat_starts[number : number + 2]
        shape = [size.lengths[number] if isinstance(size, Ragged) else size for size in form.sizes]
        return values_of(input)[start:stop].view(shape)
    values, starts = spans(input)
    return values.narrow(form.dim, starts[number], form.ragged.lengths[number])


def _some_components(name: str, input: NestedTensor, index: Any) -> Tensor:
    """A run of them is a view."""
    form = input._form
    if isinstance(index, slice):
        numbers: Any = range(form.batch)[index]
    else:
        index = index.cpu() if isinstance(index, Tensor) else index
        numbers = tt.arange(form.batch, device="cpu")[index]
        if numbers.ndim != 1:
            raise IndexError(f"{name}: components are chosen by a vector of indices or of bools")
        numbers = numbers.tolist()
    if numbers == range(form.batch):
        return input
    if form.dim is None:
        if not numbers:
            return tt.nested.nested_tensor([], dtype=input.dtype, device=input.device)
        parts = components(input)
        return pack([parts[number] for number in numbers], form.layout, form.ragged_dims())
    ragged = Ragged(form.ragged.lengths[number] for number in numbers)
    starts, values = [form.ragged.starts[number] for number in numbers], values_of(input)
    if isinstance(numbers, range) and numbers.step == 1:
        values = values.narrow(form.dim, starts[0] if starts else 0, ragged.total)
    else:
        values = values.index_select(form.dim, ragged.places(starts, input.device))
    return wrap(values, form.around(values, form.dim, ragged))


def _spelled_out(input: NestedTensor, index: Any) -> list[Any]:
    items = list(index) if isinstance(index, tuple) else [index]
    for place, item in enumerate(items):
        if item is ...:
            named = sum(other is not None for other in items) - 1
            items[place : place + 1] = [_ALL] * (input.ndim - named)
            break
    return items or [_ALL]


def _is_integer(item: Any) -> bool:
    if isinstance(item, Tensor):
        return item.ndim == 0 and item.dtype is not tt.bool
    return hasattr(item, "__index__") and type(item) is not bool and not getattr(item, "ndim", 0)


def _is_mask(input: Any, index: Any) -> bool:
    return isinstance(index, NestedTensor) and input.is_nested and index.dtype is tt.bool


@rule("__getitem__")
def _get(operator: Operator, input: Any, index: Any) -> Tensor:
    part, items = _index(input, index), index if isinstance(index, tuple) else (index,)
    is_basic = all(x is None or x is ... or isinstance(x, slice) or _is_integer(x) for x in items)
    return as_view(part, input) if is_basic else part


def _index(input: Any, index: Any) -> Tensor:
    name = "index"
    if isinstance(index, NestedTensor) and not input.is_nested and index.dtype is not tt.bool:
        return along(name, index, lambda places: input[places], [])
    if _is_mask(input, index):
        mask = wrap(values_as(name, index, input._form), input._form)
        return flat_values(input)[flat_values(mask)]
    first, *rest = _spelled_out(input, index)
    input = only_nested(name, input, first, *rest)
    if _is_integer(first):
        part = _component(input, as_index(first))
        return part[tuple(rest)] if rest else part
    if first is None or not all(x is None or isinstance(x, slice) or _is_integer(x) for x in rest):
        raise NotImplementedError(
            f"{name}: a nested tensor takes ints, slices and None after its batch dimension"
        )
    input = _some_components(name, input, first)
    if all(item == _ALL for item in rest):
        return input
    places: list[int | None] = []  # where each dimension of the components goes
    touched, count = [], 0
    for item in rest:
        if item is not None:
            touched += [len(places)] * (not isinstance(item, slice) or item != _ALL)
            places.append(count if isinstance(item, slice) else None)
        count += not _is_integer(item)
    places += range(count, count + input.ndim)
    return along(name, input, lambda x: x[tuple(rest)], touched, places.__getitem__)


@rule("__setitem__")
def _(operator: Operator, input: Any, index: Any, value: Any) -> None:
    if _is_mask(input, index) and getattr(value, "ndim", 0) == 0:
        input.masked_fill_(index, value)
        return
    part = _index(only_nested("index", input), index)
    if part.untyped_storage() is not input.untyped_storage():
        raise NotImplementedError(
            "index: this part of a nested tensor is no view; assign to each component instead"
        )
    part.copy_(value)


@rule("select narrow index_select")
def _(operator: Operator, input: Any, dim: int, **rest: Any) -> Tensor:
    name = operator.name
    input = only_nested(name, input, *rest.values())
    if wrap_dim(dim, input.ndim, name) == 0:
        if name == "select":
            return _component(input, rest["index"])
        if name == "narrow":
            run = operator(tt.empty(len(input), device="meta"), 0, **rest)
            start = run.storage_offset()
            return _some_components(name, input, slice(start, start + len(run)))
        return _some_components(name, input, rest["index"].reshape(-1))
    dim = inner_dim(name, dim, input.ndim)
    moved = without([dim] if name == "select" else [])
    return along(name, input, lambda x: operator(x, dim, **rest), [dim], moved)


@rule("gather")
def _(operator: Operator, input: Any, dim: int, index: Any, **rest: Any) -> Tensor:
    form = only_nested("gather", index)._form
    dim = inner_dim("gather", dim, index.ndim)
    if input.ndim != index.ndim:
        raise RuntimeError(f"gather: the index has {index.ndim} dimensions, not {input.ndim}")
    own = input._form if isinstance(input, NestedTensor) else None
    if own and own.dim == form.dim not in (None, dim) and own.ragged == form.ragged:
        return wrap(operator(values_of(input), dim, values_of(index), **rest), form)
    parts = each("gather", lambda x, places: operator(x, dim, places, **rest), input, index)
    return pack(parts, form.layout, form.ragged_dims())


@rule("unbind chunk split split_with_sizes tensor_split")
def _(operator: Operator, dim: int, **rest: Any) -> tuple[Tensor, ...]:
    name, input = operator.name, rest.pop(next(iter(rest)))
    if wrap_dim(dim, input.ndim, name) == 0:
        if name == "unbind":
            return tuple(components(input))
        runs = operator(tt.empty(len(input), device="meta"), **rest)
        cuts = [slice(run.storage_offset(), run.storage_offset() + len(run)) for run in runs]
        return tuple(_some_components(name, input, cut) for cut in cuts)
    dim = inner_dim(name, dim, input.ndim)
    if len(set(input._form.lengths(dim))) > 1:
        raise RuntimeError(f"{name}: cannot cut {input._form} along a ragged dimension")
    moved = without([dim] if name == "unbind" else [])
    return along(name, input, lambda x: operator(x, dim=dim, **rest), [dim], moved)


@rule("__iter__")
def _(operator: Operator, input: NestedTensor) -> Any:
    return iter(input.unbind())
