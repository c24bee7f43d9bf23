"""Checks of the arguments that the graph operators share."""

from __future__ import annotations

from tinytensor._cext.dtypes import int32, int64
from tinytensor._tensor import Tensor
from tinytensor.contrib._arguments import TensorLike, as_indices
from tinytensor.operators._indices import check_range, require

_REDUCTIONS = {"sum": "sum", "add": "sum", "mean": "mean", "min": "min", "max": "max"}


def reduction(name: str, reduce: str) -> str:
    if reduce not in _REDUCTIONS:
        raise ValueError(f"{name}: reduce must be one of {', '.join(_REDUCTIONS)}; got {reduce!r}")
    return _REDUCTIONS[reduce]


def read_index(name: str, src: Tensor, index: TensorLike, out: Tensor | None) -> Tensor:
    """`index` as a tensor. The other two must be tensors already."""
    for role, tensor in (("src", src), ("out", src if out is None else out)):
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name}: {role!r} must be a tensor, got {type(tensor).__name__}")
    return as_indices(name, "index", index, src)


def index_vectors(name: str, like: object = None, **given: TensorLike) -> list[Tensor]:
    """Each as a tensor. Lists go to the device of `like`, or else of the first tensor."""
    like = next((value for value in (like, *given.values()) if isinstance(value, Tensor)), None)
    vectors = {role: as_indices(name, role, value, like) for role, value in given.items()}
    for role, vector in vectors.items():
        if vector.ndim != 1 or vector.dtype not in (int64, int32):
            raise RuntimeError(
                f"{name}: {role!r} must be a vector of int64 or int32, got {vector.dtype._name} of "
                f"shape {tuple(vector.shape)}"
            )
    return list(vectors.values())


def check_below(name: str, index: Tensor, size: int) -> None:
    check_range(name, index.long(), 0, size, RuntimeError)


def check_pointers(name: str, pointers: Tensor, size: int) -> None:
    """They must not fall, nor leave a dimension of `size`."""
    check_below(f"{name}: the pointers", pointers, size + 1)
    require(pointers[..., 1:] >= pointers[..., :-1], f"{name}: the pointers must not decrease")
