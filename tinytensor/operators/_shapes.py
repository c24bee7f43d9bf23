"""Checks and arithmetic on shapes that the view and indexing families share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.operators.declare import Ints


def distinct_dims(name: str, dims: Ints, rank: int) -> list[int]:
    """`dims` counted from the front, in the order given. None may appear twice."""
    wrapped = [wrap_dim(dim, rank, name) for dim in dims]
    if len(wrapped) > 1 and len(set(wrapped)) < len(wrapped):
        raise RuntimeError(f"{name}: {tuple(dims)} names a dimension twice")
    return wrapped


def common_shape(
    name: str, shapes: Sequence[Ints], error: type[Exception] = RuntimeError
) -> tuple[int, ...]:
    """The shape that all of `shapes` broadcast to."""
    if shapes and shapes.count(shapes[0]) == len(shapes):
        return tuple(shapes[0])
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for dim, size in enumerate(shape, -len(shape)):
            if result[dim] == 1:
                result[dim] = size
            elif size != 1 and size != result[dim]:
                listed = ", ".join(str(tuple(shape)) for shape in shapes)
                raise error(f"{name}: shapes {listed} do not broadcast: {result[dim]} != {size}")
    return tuple(result)


def resized(shape: Ints, dim: int, *sizes: int) -> tuple[int, ...]:
    """`shape` with `sizes` in place of dimension `dim`, which counts from the front."""
    plain = tuple(shape)
    return plain[:dim] + sizes + plain[dim + 1 :]


def one_spelling(name: str, **spellings: Any) -> Any:
    """The value of an argument that has a different name in each of PyTorch's overloads."""
    given = [value for value in spellings.values() if value is not None]
    if len(given) != 1:
        raise TypeError(f"{name}: needs exactly one of {', '.join(map(repr, spellings))}")
    return given[0]


def check_ranks(name: str, tensors: tuple[Any, ...], ranks: range, wanted: str) -> None:
    """Check loose arguments, which no annotation covers."""
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name}: expected tensors, got {type(tensor).__name__}")
        if tensor.ndim not in ranks:
            raise RuntimeError(f"{name}: needs {wanted}, got shape {tuple(tensor.shape)}")
