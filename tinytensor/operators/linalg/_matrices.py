"""The checks and small helpers that the families of linear algebra share."""

from __future__ import annotations

from collections.abc import Sequence

from tinytensor._cext.dtypes import DType, int32
from tinytensor._cext.layout import allocate
from tinytensor._tensor import Tensor
from tinytensor.operators._operands import is_inexact
from tinytensor.operators._precision import HALVES
from tinytensor.operators.declare import FUNCTIONS


def check_shape(name: str, input: Tensor, *, square: bool = False) -> None:
    if input.ndim < 2 or (square and input.size(-1) != input.size(-2)):
        kind = "square matrix" if square else "matrix"
        raise RuntimeError(
            f"{name}: needs a {kind} or a batch of them, got shape {tuple(input.shape)}"
        )


def check_matrices(name: str, input: Tensor, *, square: bool = False, halves: bool = False) -> None:
    """`input` is a batch of matrices, in a dtype that LAPACK has, or with `halves` any float."""
    check_shape(name, input, square=square)
    if not is_inexact(input.dtype) or (input.dtype in HALVES and not halves):
        raise RuntimeError(f"{name}: is not defined for {input.dtype._name} tensors; try .float()")


def new_matrices(model: Tensor, rows: int, columns: int, dtype: DType | None = None) -> Tensor:
    """One uninitialised matrix for each of `model`. Like LAPACK's, they are column-major."""
    return allocate(model._backend, (*model.shape[:-2], columns, rows), dtype or model.dtype).mT


def new_each(model: Tensor, shape: Sequence[int] = (), dtype: DType = int32) -> Tensor:
    """One uninitialised number, or tensor of this shape, for each matrix of `model`."""
    return allocate(model._backend, (*model.shape[:-2], *shape), dtype)


def column_major(matrices: Tensor) -> Tensor:
    return matrices.mT.contiguous().mT


def identity(model: Tensor, rows: int, columns: int | None = None) -> Tensor:
    columns = rows if columns is None else columns
    return FUNCTIONS["eye"](rows, columns, dtype=model.dtype, device=model.device)


def diagonals(matrices: Tensor) -> Tensor:
    return matrices.diagonal(0, -2, -1)


def per_matrix(numbers: Tensor) -> Tensor:
    """One number for each matrix, in a shape that scales them."""
    return numbers[..., None, None]
