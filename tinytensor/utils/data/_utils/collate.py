"""Turns samples into tensors, and keeps the dicts, tuples and lists that hold them."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

import numpy

import tinytensor
from tinytensor._tensor import Tensor

Table = dict[Any, Callable[..., Any]]  # from a type, or a tuple of types, to its function

# Programs that write a collate function of their own import these two.
np_str_obj_array_pattern = re.compile("[SaUO]")
default_collate_err_msg_format = "default_collate: cannot make a tensor of {}; pass a collate_fn"


def _refilled(model: Any, items: Any) -> Any:
    """A container of the class of `model` that holds `items`, which is a dict or a list."""
    if isinstance(model, tuple):  # only a named one keeps its class
        return type(model)(*items) if hasattr(model, "_fields") else items
    if isinstance(model, (MutableMapping, MutableSequence)):
        twin = copy.copy(model)  # keeps whatever attributes a subclass has
        for key, item in items.items() if isinstance(items, dict) else enumerate(items):
            twin[key] = item
        return twin
    try:
        return type(model)(items)
    except TypeError:  # such as a range
        return items


def _is_numeric(value: object) -> bool:
    return isinstance(value, (numpy.ndarray, numpy.generic)) and value.dtype.kind in "biufc"


def default_convert(data: Any) -> Any:
    """One sample, with its NumPy values as tensors."""
    if _is_numeric(data):
        return tinytensor.as_tensor(data)
    if isinstance(data, Mapping):
        return _refilled(data, {key: default_convert(data[key]) for key in data})
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes)):
        return _refilled(data, [default_convert(item) for item in data])
    return data


def collate(batch: Sequence[Any], *, collate_fn_map: Table | None = None) -> Any:
    """Join samples by the function for their type, or field by field if they are containers."""
    first, table = batch[0], collate_fn_map or {}
    if type(first) in table:
        return table[type(first)](batch, collate_fn_map=table)
    for kind, function in table.items():
        if isinstance(first, kind):
            return function(batch, collate_fn_map=table)
    if isinstance(first, Mapping):
        columns = {key: [sample[key] for sample in batch] for key in first}
        return _refilled(first, {k: collate(v, collate_fn_map=table) for k, v in columns.items()})
    if isinstance(first, Sequence) and not isinstance(first, str):
        if len(lengths := set(map(len, batch))) > 1:
            raise RuntimeError(f"default_collate: the samples differ in length: {sorted(lengths)}")
        fields = zip(*batch, strict=True)
        return _refilled(first, [collate(field, collate_fn_map=table) for field in fields])
    raise TypeError(default_collate_err_msg_format.format(type(first).__name__))


def collate_tensor_fn(batch: Sequence[Any], *, collate_fn_map: Table | None = None) -> Any:
    return tinytensor.stack(list(batch))


def collate_numpy_array_fn(batch: Sequence[Any], *, collate_fn_map: Table | None = None) -> Any:
    if not _is_numeric(batch[0]):
        raise TypeError(default_collate_err_msg_format.format(f"an array of {batch[0].dtype}"))
    tensors = [tinytensor.as_tensor(array) for array in batch]
    return collate(tensors, collate_fn_map=collate_fn_map)


def collate_int_fn(batch: Sequence[Any], *, collate_fn_map: Table | None = None) -> Any:
    return tinytensor.tensor(batch)


def collate_float_fn(batch: Sequence[Any], *, collate_fn_map: Table | None = None) -> Any:
    return tinytensor.tensor(batch, dtype=tinytensor.float64)


def collate_str_fn(batch: Sequence[Any], *, collate_fn_map: Table | None = None) -> Any:
    return batch


collate_numpy_scalar_fn = collate_int_fn

default_collate_fn_map: Table = {
    Tensor: collate_tensor_fn,
    numpy.ndarray: collate_numpy_array_fn,
    (numpy.bool_, numpy.number, numpy.object_): collate_numpy_scalar_fn,
    float: collate_float_fn,
    int: collate_int_fn,
    str: collate_str_fn,
    bytes: collate_str_fn,
}


def default_collate(batch: Sequence[Any]) -> Any:
    """A list of samples as one, in which each tensor, array or number gains a batch dimension.

    Add to `default_collate_fn_map` to teach it another type.
    """
    return collate(batch, collate_fn_map=default_collate_fn_map)
