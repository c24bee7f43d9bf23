"""Reductions and scans. Sums and products run in the widest dtype of their kind."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinytensor._cext.layout import allocate_like
from tinytensor._tensor import Tensor
from tinytensor.devices.reference.arrays import Array, read, write

_FOLDS: dict[str, Any] = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


def _widened(values: Array) -> Array:
    return values.astype({"f": np.float64, "c": np.complex128}.get(values.dtype.kind, np.int64))


def reduce(name: str, out: Tensor, input: Tensor) -> None:
    if input.numel() == 0:
        write(out, name in ("prod", "min"))  # "min" of nothing is asked of bool alone, by `all`
        return
    converted = allocate_like(input, out.dtype)
    write(converted, read(input))
    dims = tuple(dim for dim, size in enumerate(out.shape) if size == 1)
    with np.errstate(all="ignore"):
        write(out, _FOLDS[name].reduce(_widened(read(converted)), dims, keepdims=True))


def arg_reduce(name: str, out: Tensor, input: Tensor, dim: int) -> None:
    if out.numel():
        find = np.argmax if name == "max" else np.argmin
        write(out, find(np.atleast_1d(read(input)), dim).reshape(out.shape))


def scan(name: str, out: Tensor, input: Tensor, dim: int) -> None:
    with np.errstate(all="ignore"):
        totals = _FOLDS[name].accumulate(np.atleast_1d(_widened(read(input))), dim)
    write(out, totals.reshape(out.shape))
