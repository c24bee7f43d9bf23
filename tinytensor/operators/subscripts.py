"""`x[index]` and `x[index] = value`.

An index is applied in two steps. Its ints, slices, None and `...` give a view. Its tensors, if it
has any, then pick elements from that view, and a mask does so through its `nonzero`:

    x[1, :, [0, 2], mask]    is    _index(x[1], dims=(1, 2), indices=([0, 2], mask.nonzero()))
"""

from __future__ import annotations

import operator
import warnings
from typing import Any

from tinytensor._cext import views
from tinytensor._cext.dtypes import bool_, int64, uint8
from tinytensor._cext.signature import as_number
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._indices import as_int64, as_item
from tinytensor.operators.declare import FUNCTION, FUNCTIONS, METHOD, composite
from tinytensor.operators.picking import _index, _index_put_
from tinytensor.operators.slices import _slice, select

_WHOLE = slice(None)
_Picks = dict[int, Tensor]  # index tensors and masks, by the first dimension that each applies to


def _is_mask(index: Tensor) -> bool:
    return index.dtype is bool_ or index.dtype is uint8


def _is_sequence(value: object) -> bool:
    return (
        hasattr(value, "__len__") and hasattr(value, "__getitem__") and not isinstance(value, dict)
    )


def _as_tuple(index: Any) -> tuple[Any, ...]:
    if isinstance(index, tuple):
        return tuple(index)
    # An old NumPy rule that PyTorch keeps: a short list of anything but numbers is a tuple.
    if isinstance(index, list) and len(index) < 32:
        for item in index:
            if item is None or item is ... or type(item) is slice or _is_sequence(item):
                message = "index: a list that holds indices is read as a tuple; write tuple(...)"
                warnings.warn(message, stacklevel=3)
                return tuple(index)
    return (index,)


def _normalise(item: Any) -> Any:
    """One item of an index as None, `...`, an int, a bool, a slice of ints or a tensor."""
    if item is None or item is ... or type(item) is int or type(item) is bool:
        return item
    if type(item) is slice:
        bounds = (item.start, item.stop, item.step)
        return slice(*[None if bound is None else operator.index(bound) for bound in bounds])
    if not isinstance(item, Tensor):
        if not _is_sequence(item) and hasattr(item, "__index__"):
            return operator.index(item)
        if not _is_sequence(item):
            raise IndexError(
                "index: expected ints, slices, None, ..., or tensors and sequences of ints or "
                f"bools, got {type(item).__name__}"
            )
        item = FUNCTIONS["tensor"](item, device="cpu")
        item = item if _is_mask(item) else item.to(int64)
    if item.ndim or item.dtype.is_floating_point or item.dtype.is_complex:
        return item
    if _is_mask(item):
        return bool(item)
    return item if item.is_meta or getattr(item, "_is_batched", False) else item.item()


def _split_index(input: Tensor, index: tuple[Any, ...]) -> tuple[Tensor, _Picks]:
    """The view that the basic items of `index` give, and the tensors that pick from it."""
    items = [_normalise(item) for item in index]
    widths = [_width(item) for item in items]
    skipped = input.ndim - sum(widths)
    if skipped < 0:
        raise IndexError(f"index: too many indices for {input.ndim} dimensions: {sum(widths)}")
    basic: list[Any] = []
    picks: _Picks = {}
    dim = 0  # of the view
    for item, width in zip(items, widths, strict=True):
        if isinstance(item, Tensor):
            picks[dim] = item
            basic += [_WHOLE] * width
            dim += width
        elif type(item) is bool:  # a new dimension, from which one entry or none is picked
            picks[dim] = input.new_zeros(int(item), dtype=int64)
            basic.append(None)
            dim += 1
        elif item is ...:
            basic += [_WHOLE] * skipped
            dim, skipped = dim + skipped, 0
        else:
            basic.append(item)
            dim += type(item) is not int
    if picks and basic.count(_WHOLE) == len(basic):
        return input, picks
    return _slice(input, tuple(basic)), picks


def _width(item: Any) -> int:
    """How many of the input's dimensions a normalised item uses up."""
    if isinstance(item, Tensor):
        return item.ndim if _is_mask(item) else 1
    return type(item) is int or type(item) is slice


def _checked(name: str, input: Tensor, dim: int, index: Tensor) -> Tensor:
    """An int64 index or a bool mask that suits `input`. It may still be on the cpu."""
    if index._backend is not input._backend and index.device.type != "cpu":
        raise RuntimeError(
            f"{name}: an index must be on the cpu or on {input.device}, and is on {index.device}"
        )
    if not _is_mask(index):
        return as_int64(name, index, IndexError)
    if index.shape != input.shape[dim : dim + index.ndim]:
        raise IndexError(
            f"{name}: a mask of shape {tuple(index.shape)} does not match shape "
            f"{tuple(input.shape)} from dimension {dim} on"
        )
    if index.dtype is uint8:
        warnings.warn(f"{name}: a uint8 mask is deprecated; convert it to bool", stacklevel=4)
    return index.to(bool_)


def _locate(name: str, input: Tensor, picks: _Picks) -> tuple[Tensor, list[int], list[Tensor]]:
    """A view of `input`, the dimensions of it that are indexed, and an int64 tensor for each."""
    dims: list[int] = []
    indices: list[Tensor] = []
    for dim, pick in picks.items():
        index = _checked(name, input, dim, pick)
        if index.dtype is bool_ and index.ndim > 1 and len(picks) == 1:
            # If the masked dimensions can be seen as one, then one column of indices will do.
            shape = (*input.shape[:dim], index.numel(), *input.shape[dim + index.ndim :])
            if views.can_view(input, shape, name):
                input, index = input.view(shape), index.flatten()
        for column in index.nonzero().unbind(1) if index.dtype is bool_ else (index,):
            dims.append(dim)
            indices.append(column if column._backend is input._backend else column.to(input.device))
            dim += 1
    return input, dims, indices


@composite(METHOD)
def __getitem__(input: Tensor, index: Any) -> Tensor:
    """A view for ints, slices, None and `...`. Tensors, lists and masks make it a copy."""
    if type(index) is not tuple:
        if type(index) is int:
            return select(input, 0, index)
        index = (index,) if type(index) is slice or type(index) is Tensor else _as_tuple(index)
    if views.is_basic(index):
        return _slice(input, index)
    if located := views.plain_picks(input, index):
        return _index(input, *located)
    view, picks = _split_index(input, index)
    return _index(*_locate("index", view, picks)) if picks else view


def _without_leading_ones(value: Operand) -> Operand:
    """A value may have more dimensions than its target, if their size is 1."""
    if not isinstance(value, Tensor):
        return value
    ones = next((dim for dim, size in enumerate(value.shape) if size != 1), value.ndim)
    return value.view(value.shape[ones:]) if ones else value


@composite(METHOD)
def __setitem__(input: Tensor, index: Any, value: Any) -> None:
    """Write a number, or a tensor that broadcasts, to the elements that `input[index]` reads."""
    if not isinstance(value, Tensor):
        if (number := as_number(value)) is None:
            raise TypeError(f"index: can assign a tensor or a number, not {type(value).__name__}")
        value = number
    index = _as_tuple(index)
    if located := views.plain_picks(input, index):
        _index_put_(input, *located, _as_values(_without_leading_ones(value), input), False)
        return
    view, picks = (
        (_slice(input, index), {}) if views.is_basic(index) else _split_index(input, index)
    )
    if picks:
        _put(view, picks, _without_leading_ones(value), False)
    elif not isinstance(value, Tensor) or (
        value.ndim == 0 and view.ndim and value._backend is view._backend
    ):
        view.fill_(value)
    else:
        view.copy_(_without_leading_ones(value) if value.ndim > view.ndim else value)


def _refuse_deletion(input: Tensor, index: Any) -> None:
    raise TypeError("del: a tensor cannot lose elements; index the ones to keep")


setattr(Tensor, "__delitem__", _refuse_deletion)  # noqa: B010 (the stubs need not know of it)


def _as_values(values: Operand, target: Tensor) -> Tensor:
    """A number, or a 0-d tensor from anywhere, may be written to a tensor on any device."""
    if not isinstance(values, Tensor):
        return as_item(values, target)
    return values if values.ndim else values.to(target.device)


def _put(input: Tensor, picks: _Picks, values: Operand, accumulate: bool) -> None:
    values = _as_values(values, input)
    dim, first = next(iter(picks.items()))
    if len(picks) == 1 and _is_mask(first) and values.ndim == 0 and not accumulate:
        # This needs no `nonzero`, so it never has to wait for the device.
        mask = _checked("index_put", input, dim, first).to(input.device)
        input.masked_fill_(mask[(..., *[None] * (input.ndim - dim - mask.ndim))], values)
    else:
        _index_put_(*_locate("index_put", input, picks), values, accumulate)


@composite(FUNCTION | METHOD)
def index_put_(input: Tensor, indices: Any, values: Tensor, accumulate: bool = False) -> Tensor:
    """`input[indices] = values` for a tuple of tensors. With `accumulate`, every value is added."""
    if not isinstance(indices, (tuple, list)) or not all(
        index is None or isinstance(index, Tensor) for index in indices
    ):
        raise TypeError("index_put: 'indices' must be a tuple of tensors")
    picks: _Picks = {}
    view, dim = input, 0
    for index in indices:
        if index is not None and _is_mask(index) and index.ndim == 0:
            view, index = view.unsqueeze(dim), index.view(1)
        if index is not None:
            picks[dim] = index
        dim += 1 if index is None else _width(index)
    if not picks or dim > view.ndim:
        raise IndexError(f"index_put: needs from 1 to {input.ndim} indices, got {dim}")
    _put(view, picks, values, accumulate)
    return input


@composite()
def index_put(input: Tensor, indices: Any, values: Tensor, accumulate: bool = False) -> Tensor:
    """`index_put_` on a copy."""
    return index_put_(input.clone(), indices, values, accumulate)


@composite(METHOD)
def __contains__(input: Tensor, element: Any) -> bool:
    """Whether any element equals `element`, which is broadcast if it is a tensor."""
    if not isinstance(element, Tensor) and as_number(element) is None:
        raise RuntimeError(f"in: needs a tensor or a number, got {type(element).__name__}")
    return bool((input == element).any())
