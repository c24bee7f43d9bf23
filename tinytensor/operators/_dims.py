"""What operators that work along dimensions share.

A reduction's `dim` is an int, a tuple of ints, or for every dimension None or ().
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from tinytensor._cext.axes import kept_shape, reduced_dims
from tinytensor._cext.dtypes import DType, float32, int64
from tinytensor._tensor import Tensor
from tinytensor.operators._precision import HALVES

__all__ = [
    "Dims",
    "check_ordered",
    "computing_dtype",
    "kept_shape",
    "reduced_count",
    "reduced_dims",
    "scatter_back",
    "total_dtype",
    "with_dims",
]

Dims = Sequence[int] | int | None


def reduced_count(shape: Sequence[int], dim: Dims) -> int:
    """How many elements go into each result."""
    if dim is None:
        return math.prod(shape)
    return math.prod([shape[one] for one in reduced_dims("reduce", dim, len(shape))])


def with_dims(reduced: Tensor, shape: Sequence[int], dim: Dims) -> Tensor:
    """A reduction's result or its gradient, in a form that broadcasts to the input's `shape`."""
    if reduced.ndim == 0 or reduced.ndim == len(shape):
        return reduced
    return reduced.view(kept_shape(shape, dim))


def scatter_back(grad: Tensor, input_shape: Sequence[int], dim: int, indices: Tensor) -> Tensor:
    """The gradient rule of an operator whose values are the input's at `indices` along `dim`."""
    if indices.ndim < len(input_shape):
        grad, indices = grad.unsqueeze(dim), indices.unsqueeze(dim)
    return grad.new_zeros(input_shape).scatter_(dim, indices, grad)


def total_dtype(dtype: DType) -> DType:
    """Integers and booleans add up as int64."""
    return dtype if dtype.is_floating_point or dtype.is_complex else int64


def computing_dtype(dtype: DType) -> DType:
    """float16 and bfloat16 take the steps of a long formula in float32."""
    return float32 if dtype in HALVES else dtype


def check_ordered(operator: str, input: Tensor) -> None:
    if input.dtype.is_complex:
        raise NotImplementedError(f"{operator}: complex numbers have no order")
