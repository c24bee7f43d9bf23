"""Composites whose own bodies would fix a traced size or read values, written again for export."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tinytensor
from tinytensor._cext.dtypes import bool_, int64
from tinytensor._tensor import Tensor
from tinytensor.jit._symbols import Symbol
from tinytensor.jit._watching import current
from tinytensor.operators import subscripts
from tinytensor.operators.picking import _index, _index_put_
from tinytensor.operators.slices import _narrow, _slice


def _traced_int(item: Any) -> Any:
    if isinstance(item, Tensor) and item.ndim == 0 and not subscripts._is_mask(item):
        tracer: Any = current()
        return tracer.number_in(item)
    return item


def _item(item: Any) -> Any:
    if type(item) is slice:
        return slice(*map(_traced_int, (item.start, item.stop, item.step)))
    if isinstance(item, (list, tuple)) and item:
        item = tinytensor.tensor(item)
    item = _traced_int(item)
    return item if type(item) is Symbol else subscripts._normalise(item)


def _split_index(input: Tensor, index: Any) -> tuple[Tensor, dict[int, Tensor]]:
    """The view that the basic items give, and the tensors that pick from it, by dimension."""
    items = [_item(item) for item in subscripts._as_tuple(index)]
    widths = [1 if type(item) is Symbol else subscripts._width(item) for item in items]
    basic: list[Any] = []
    picks = {}
    for item, width in zip(items, widths, strict=True):
        dim = sum(type(each) is slice or each is None for each in basic)
        if type(item) is bool:
            picks[dim], item = input.new_zeros(int(item), dtype=int64), None
        elif isinstance(item, Tensor):
            picks[dim] = item
        if item is ... or isinstance(item, Tensor):
            basic += [slice(None)] * (input.ndim - sum(widths) if item is ... else width)
        else:
            basic.append(item)
    return _slice(input, tuple(basic)), picks


def _columns(picks: dict[int, Tensor]) -> tuple[list[int], list[Tensor]]:
    dims: list[int] = []
    indices: list[Tensor] = []
    for first, pick in picks.items():
        columns = pick.nonzero().unbind(1) if subscripts._is_mask(pick) else [pick.to(int64)]
        dims += range(first, first + len(columns))
        indices += columns
    return dims, indices


def _getitem(input: Tensor, index: Any) -> Tensor:
    view, picks = _split_index(input, index)
    return _index(view, *_columns(picks)) if picks else view


def _setitem(input: Tensor, index: Any, value: Any) -> None:
    view, picks = _split_index(input, index)
    value = value if isinstance(value, Tensor) else input.new_full((), value)
    if not picks:
        view.copy_(value.squeeze(tuple(range(value.ndim - view.ndim))))
        return
    (dim, first), *others = picks.items()
    if first.dtype is bool_ and not others and value.ndim == 0:
        view.masked_fill_(first[(..., *[None] * (view.ndim - dim - first.ndim))], value)
    else:
        dims, indices = _columns(picks)
        rank = view.ndim - len(dims) + max(index.ndim for index in indices)
        _index_put_(view, dims, indices, value.squeeze(tuple(range(value.ndim - rank))), False)


def _one_hot(input: Tensor, num_classes: int) -> Tensor:
    count = _traced_int(input.max() + 1) if num_classes == -1 else num_classes
    return (input.unsqueeze(-1) == tinytensor.arange(count, device=input.device)).to(int64)


def _masked_select(input: Tensor, mask: Tensor) -> Tensor:
    input, mask = _broadcast_tensors((input, mask))
    return input.reshape(-1)[mask.reshape(-1)]


def _broadcast_tensors(tensors: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """Comparing sizes with 1 would make an example of one row stand for no other."""
    whole: Any = sum(tinytensor.zeros_like(tensor, dtype=int64) for tensor in tensors)
    return tuple(tensor.expand_as(whole) for tensor in tensors)


def _patches(input: Tensor, kernel_size: Any, dilation: Any, padding: Any, stride: Any) -> Tensor:
    """`nn.functional.unfold`, without the strides that its own body sets."""
    kernel, gaps, pads, steps = (
        tuple(each) * (2 // len(each)) for each in (kernel_size, dilation, padding, stride)
    )
    x = tinytensor.constant_pad_nd(input, (pads[1], pads[1], pads[0], pads[0]))
    for taps, gap, step in zip(kernel, gaps, steps, strict=True):
        x = x.unfold(-2, (taps - 1) * gap + 1, step)[..., ::gap]
    return x.flatten(-2).flatten(-3, -2).transpose(-1, -2).flatten(-3, -2).clone()


# Composites whose bodies change a tensor without calling an operator.
CLOSED = {"set_", "_bag_winners"}

REWRITES: dict[str, Callable[..., Any]] = {
    "__getitem__": _getitem,
    "__setitem__": _setitem,
    "narrow": lambda input, dim, start, length: _narrow(input, dim, _traced_int(start), length),
    "one_hot": _one_hot,
    "unfold": _patches,
    "masked_select": _masked_select,
    "broadcast_tensors": _broadcast_tensors,
}
