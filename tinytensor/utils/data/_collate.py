"""Turns samples into tensors, and keeps the dicts, tuples and lists that hold them."""

from __future__ import annotations

import copy
from collections.abc import Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

import numpy

import tinytensor
from tinytensor._tensor import Tensor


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


def default_collate(batch: Sequence[Any]) -> Any:
    """A list of samples as one, in which each tensor, array or number gains a batch dimension."""
    first = batch[0]
    if isinstance(first, Tensor):
        return tinytensor.stack(list(batch))
    if isinstance(first, numpy.ndarray) and _is_numeric(first):
        return tinytensor.stack([tinytensor.as_tensor(array) for array in batch])
    if isinstance(first, int) or _is_numeric(first):
        return tinytensor.tensor(batch)
    if isinstance(first, float):
        return tinytensor.tensor(batch, dtype=tinytensor.float64)
    if isinstance(first, (str, bytes)):
        return batch
    if isinstance(first, Mapping):
        fields = {key: default_collate([sample[key] for sample in batch]) for key in first}
        return _refilled(first, fields)
    if isinstance(first, Sequence):
        if len(lengths := set(map(len, batch))) > 1:
            raise RuntimeError(f"default_collate: the samples differ in length: {sorted(lengths)}")
        return _refilled(first, [default_collate(field) for field in zip(*batch, strict=True)])
    kind = (
        f"an array of {first.dtype}" if isinstance(first, numpy.ndarray) else type(first).__name__
    )
    raise TypeError(f"default_collate: cannot make a tensor of {kind}; pass a collate_fn")
