"""Checks of the arguments that the graph operators share."""

from __future__ import annotations

from tinytensor._cext.dtypes import int32, int64
from tinytensor._tensor import Tensor
from tinytensor.operators._indices import check_range, require

_REDUCTIONS = {"sum": "sum", "add": "sum", "mean": "mean", "min": "min", "max": "max"}


def reduction(name: str, reduce: str) -> str:
    if reduce not in _REDUCTIONS:
        raise ValueError(f"{name}: reduce must be one of {', '.join(_REDUCTIONS)}; got {reduce!r}")
    return _REDUCTIONS[reduce]


def check_tensors(name: str, **tensors: object) -> None:
    for role, tensor in tensors.items():
        if not isinstance(tensor, Tensor) and not (role == "out" and tensor is None):
            raise TypeError(f"{name}: {role!r} must be a tensor, got {type(tensor).__name__}")


def check_index_vectors(name: str, **vectors: Tensor) -> None:
    check_tensors(name, **vectors)
    for role, vector in vectors.items():
        if vector.ndim != 1 or vector.dtype not in (int64, int32):
            raise RuntimeError(
                f"{name}: {role!r} must be a vector of int64 or int32, got {vector.dtype._name} of "
                f"shape {tuple(vector.shape)}"
            )


def check_below(name: str, index: Tensor, size: int) -> None:
    check_range(name, index.long(), 0, size, RuntimeError)


def check_pointers(name: str, pointers: Tensor, size: int) -> None:
    """They must not fall, nor leave a dimension of `size`."""
    if pointers.ndim == 0 or pointers.size(-1) == 0:
        raise RuntimeError(f"{name}: needs at least one pointer, got shape {tuple(pointers.shape)}")
    check_below(f"{name}: the pointers", pointers, size + 1)
    require(pointers[..., 1:] >= pointers[..., :-1], f"{name}: the pointers must not decrease")
