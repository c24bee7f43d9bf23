"""Lists, arrays and numbers in place of the small tensors that the functions of contrib take."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.operators._operands import is_inexact

TensorLike = Tensor | numpy.ndarray | Sequence[Any] | complex


def as_tensor(name: str, role: str, value: TensorLike, like: Any = None) -> Tensor:
    """`value` if it is a tensor; otherwise a new one with the device and precision of `like`."""
    if isinstance(value, Tensor):
        return value
    items = value if isinstance(value, (tuple, list)) else ()
    if any(isinstance(item, Tensor) and item.requires_grad for item in _leaves(items)):
        raise TypeError(f"{name}: {role!r} would lose its gradient as a list; use stack")
    if (array := numpy.asarray(value)).dtype.kind not in "biufc":
        raise TypeError(f"{name}: {role!r} must be a tensor or numbers, got {type(value).__name__}")
    dtype, device = tinytensor.get_default_dtype(), None
    if isinstance(like, Tensor):
        device = like.device
        dtype = tinytensor.float64 if like.dtype.to_real() is tinytensor.float64 else dtype
    result = tinytensor.tensor(array, device=device)
    if not is_inexact(result.dtype):
        return result
    return result.to(dtype.to_complex() if result.is_complex() else dtype)


def _leaves(items: Sequence[Any]) -> list[Any]:
    rows = (_leaves(item) if isinstance(item, (tuple, list)) else [item] for item in items)
    return [leaf for row in rows for leaf in row]


def as_indices(name: str, role: str, value: TensorLike, like: Any = None) -> Tensor:
    """As `as_tensor`, but one index becomes a vector, and an empty list has integers."""
    result = as_tensor(name, role, value, like)
    result = result.long() if result is not value and result.numel() == 0 else result
    return result.view(1) if result.ndim == 0 else result


def as_ints(name: str, role: str, value: TensorLike) -> list[int]:
    listed = value.tolist() if isinstance(value, (Tensor, numpy.ndarray)) else value
    items: Any = listed if isinstance(listed, Sequence) else [listed]
    try:
        return [operator.index(item) for item in items]
    except TypeError:
        raise TypeError(f"{name}: {role!r} must be integers, got {value!r}") from None
