"""Conversions and shape helpers for those who write distributions."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.autograd import enable_grad

__all__ = [
    "broadcast_all",
    "clamp_probs",
    "lazy_property",
    "logits_to_probs",
    "probs_to_logits",
    "tril_matrix_to_vec",
    "vec_to_tril_matrix",
]

euler_constant = 0.5772156649015329


def broadcast_all(*values: Any) -> tuple[Tensor, ...]:
    """Tensors of one shape. A number takes the dtype and device of the first tensor."""
    tensors = [value for value in values if isinstance(value, Tensor)]
    if len(tensors) == len(values):
        return tinytensor.broadcast_tensors(*values)
    for value in values:
        if not isinstance(value, (Tensor, numbers.Number)):
            raise ValueError(
                f"broadcast_all: takes tensors and numbers, got {type(value).__name__}"
            )
    dtype = tensors[0].dtype if tensors else tinytensor.get_default_dtype()
    device = tensors[0].device if tensors else None
    return tinytensor.broadcast_tensors(
        *(
            v if isinstance(v, Tensor) else tinytensor.tensor(v, dtype=dtype, device=device)
            for v in values
        )
    )


def _standard_normal(shape: Sequence[int], dtype: Any, device: Any) -> Tensor:
    return tinytensor.empty(shape, dtype=dtype, device=device).normal_()


def _sum_rightmost(value: Tensor, dim: int) -> Tensor:
    """The sum over the last `dim` dimensions."""
    return value.flatten(-dim).sum(-1) if dim else value


def clamp_probs(probs: Tensor) -> Tensor:
    """Keep probabilities an epsilon away from 0 and 1, so that their logarithms are finite."""
    eps = tinytensor.finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """The sigmoid of log odds if `is_binary`, or else the softmax of the last dimension."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """The inverse of `logits_to_probs`, kept finite."""
    inside = clamp_probs(probs)
    return inside.log() - (-inside).log1p() if is_binary else inside.log()


class lazy_property:
    """A property that is computed once, and always on the tape, since later uses may need that."""

    def __init__(self, wrapped: Callable[[Any], Any]) -> None:
        self.wrapped, self.__name__, self.__doc__ = wrapped, wrapped.__name__, wrapped.__doc__

    def __get__(self, instance: Any, obj_type: Any = None) -> Any:
        if instance is None:
            return self
        with enable_grad():
            value = self.wrapped(instance)
        setattr(instance, self.__name__, value)
        return value


def _triangle(caller: str, size: int, diag: int, like: Tensor) -> Tensor:
    """Where the lower triangle's elements are in a flattened matrix."""
    if not -size <= diag < size:
        raise ValueError(f"{caller}: a matrix of size {size} has no diagonal {diag}")
    rows, columns = tinytensor.tril_indices(size, size, diag, device=like.device)
    return rows * size + columns


def tril_matrix_to_vec(mat: Tensor, diag: int = 0) -> Tensor:
    """The elements of each matrix up to diagonal `diag`, row by row."""
    return mat.flatten(-2)[..., _triangle("tril_matrix_to_vec", mat.shape[-1], diag, mat)]


def vec_to_tril_matrix(vec: Tensor, diag: int = 0) -> Tensor:
    """The inverse of `tril_matrix_to_vec`, with zeros above the diagonal `diag`."""
    count, above = vec.shape[-1], max(diag, 0)
    whole = count + above * (above + 1)  # with the two corners that stick out of the matrix
    side = round((2 * whole + 0.25) ** 0.5 - 0.5)
    size = side - diag
    places = _triangle("vec_to_tril_matrix", size, diag, vec)
    if len(places) != count:
        raise ValueError(f"vec_to_tril_matrix: {count} elements do not fill a triangle")
    flat = vec.new_zeros((*vec.shape[:-1], size * size))
    return flat.index_copy(-1, places, vec).unflatten(-1, (size, size))
