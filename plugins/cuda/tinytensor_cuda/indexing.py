"""Gather, scatter and nonzero. A bad index is skipped, and raises at the next wait."""

from __future__ import annotations

from typing import Any

from tinytensor._cext import dtypes, elementwise, transfer, views
from tinytensor._cext.layout import allocate
from tinytensor._settings import are_deterministic_algorithms_enabled
from tinytensor._tensor import Tensor
from tinytensor_cuda import faults, layouts, maps, reductions
from tinytensor_cuda.launch import BLOCK, blocks_for, kernel, raw_type
from tinytensor_cuda.layouts import Ints, Layout, layout_of, without

_AXIS = "qqqP"


def _launch(
    name: str, layout: Layout, signature: str, types: tuple[Any, ...], backend: Any, *values: Any
) -> None:
    """One thread for each element of `layout`."""
    run = kernel("index.cu", name, f"{layout.format} {signature}", *types)
    run(backend, blocks_for(layout.elements), BLOCK, layout.value, *values)


def _axis(tensor: Any, dim: int, wraps: bool, per_item: int = 1) -> tuple[int, int, int, int]:
    size, stride = (tensor.shape[dim], tensor.stride(dim)) if tensor.ndim else (1, 0)
    return -size if wraps else 0, size, stride // per_item, tensor._backend.faults.address


def _with(values: Ints, dim: int, value: int) -> tuple[int, ...]:
    return tuple(value if place == dim else old for place, old in enumerate(values))


def check_range(index: Tensor, low: int, high: int, code: int = faults.BAD_INDEX) -> None:
    if index.numel():
        backend: Any = index._backend
        layout = layout_of(index.shape, index.stride())
        arguments = (index, low, high, code, backend.faults.address)
        _launch("check_range", layout, "P q q q P", (layout.type, index.dtype), backend, *arguments)


@layouts.remembered
def _widest_gather(most: int, step: int, shape: Ints, *strides: Ints) -> tuple[Layout, int]:
    """Where one index serves a whole row, as in an embedding, a thread moves several elements."""
    (size, *inner), *outer = dimensions = layouts.in_memory_order(shape, *strides)
    width = most if inner == [1, 0, 1] else 1
    while any(n % width for n in (size, step, *(d[1] for d in outer), *(d[3] for d in outer))):
        width //= 2
    if width > 1:
        rest = [(n, out // width, index, source // width) for n, out, index, source in outer]
        dimensions = [(size // width, *inner), *rest]
    return layouts.describe(dimensions), width


def gather(out: Tensor, source: Tensor, dim: int, index: Tensor, wraps: bool = False) -> None:
    if not out.numel():
        return
    itemsize, addresses = out.dtype.itemsize, out.data_ptr() | source.data_ptr() | 16
    layout, width = _widest_gather(
        max((addresses & -addresses) // itemsize, 1),
        source.stride(dim) if source.ndim else 0,
        *(out.shape, out.stride(), index.stride(), _with(source.stride(), dim, 0)),
    )
    types, axis = (layout.type, raw_type(width * itemsize)), _axis(source, dim, wraps, width)
    _launch("gather", layout, f"{_AXIS} P P P", types, out._backend, *axis, out, index, source)


def _bid_for_places(index: Tensor, dim: int, axis: tuple[int, ...]) -> tuple[Tensor, Ints, Ints]:
    """For each line of `index` and each place, the position of the last item that goes there.

    Also the strides that lead from an item to the bids of its line, and to its own position.
    """
    repeats = [stride == 0 and place != dim for place, stride in enumerate(index.stride())]
    shape = tuple(1 if repeat else n for n, repeat in zip(index.shape, repeats, strict=True))
    bids = allocate(index._backend, (*_with(shape, dim, 1), axis[1]), dtypes.int64)
    maps.copy(bids, 0)
    line = layouts.broadcast_strides(bids.shape[:-1], bids.stride()[:-1], index.ndim)
    position = _with([0] * index.ndim, dim, 1)
    layout = layout_of(shape, index.stride(), line, position)
    _launch("bid", layout, f"{_AXIS} P P", (layout.type,), index._backend, *axis, index, bids)
    return bids, line, position


def _needs_order(combine: str, out: Tensor) -> bool:
    """Atomics round in any order, and there is none as wide as a complex128."""
    if combine == "prod" and out.dtype is dtypes.complex128:
        return True
    rounds = combine in ("sum", "prod") and (out.dtype.is_floating_point or out.dtype.is_complex)
    return rounds and are_deterministic_algorithms_enabled()


def scatter(
    out: Tensor, dim: int, index: Tensor, source: Tensor, combine: str, wraps: bool = False
) -> None:
    if not index.numel():
        return
    backend, axis = out._backend, _axis(out, dim, wraps)
    strides = (source.stride(), index.stride(), _with(out.stride(), dim, 0))
    length = index.shape[dim] if index.ndim else 1
    signature, values = f"{_AXIS} P P P", (*axis, source, index, out)
    types: tuple[Any, ...]
    if combine == "assign":
        nowhere: Ints = (0,) * index.ndim
        bids, *more = _bid_for_places(index, dim, axis) if length > 1 else (None, nowhere, nowhere)
        layout = layout_of(index.shape, *strides, *more)
        types = (layout.type, raw_type(out.dtype.itemsize))
        _launch("assign", layout, f"{signature} P", types, backend, *values, bids)
    elif _needs_order(combine, out):
        layout = layout_of(*(without(one, dim) for one in (index.shape, *strides)))
        steps = [one[dim] if one else 0 for one in strides[:2]]
        types = (combine.title(), layout.type, out.dtype)
        signature += " q q q"
        _launch("scatter_in_order", layout, signature, types, backend, *values, length, *steps)
    else:
        layout = layout_of(index.shape, *strides)
        types = (combine.title(), layout.type, out.dtype)
        _launch("scatter_atomically", layout, signature, types, backend, *values)


def nonzero(input: Tensor) -> Tensor:
    """This waits for the device, since the count decides the shape."""
    backend, count, found = input._backend, input.numel(), 0
    counts = allocate(backend, (count,), dtypes.int64)
    if count:
        ready = input.dtype is dtypes.bool_ and input.is_contiguous()
        mask = input if ready else maps.dense_copy(input, dtypes.bool_)
        reductions.scan("sum", counts, views.view(mask, (count,)), 0)
        found = elementwise.first_item(transfer.to_host(views.narrow(counts, 0, count - 1, 1)))
    result = allocate(backend, (input.ndim, found), dtypes.int64)
    if result.numel():
        shape = (input.ndim, *input.shape, *[0] * (64 - input.ndim))
        list_nonzero = kernel("index.cu", "list_nonzero", "65q q P q P")
        list_nonzero(backend, blocks_for(count), BLOCK, *shape, count, counts, found, result)
    return views.transpose(result, 0, 1)
