"""The checks and small helpers that the families of linear algebra share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._cext.dtypes import DType, int32
from tinytensor._cext.layout import allocate
from tinytensor._tensor import Tensor
from tinytensor.operators._operands import is_inexact
from tinytensor.operators._precision import HALVES
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.declare import FUNCTIONS

SINGULAR = "is singular: pivot {} is zero"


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


def gaps(values: Tensor) -> Tensor:
    """`values[j] - values[i]` at (i, j), to divide by. The diagonal is ones."""
    return values.unsqueeze(-2) - values.unsqueeze(-1) + identity(values, values.size(-1))


def fill(routine: str, outs: Sequence[Tensor], *arguments: Any) -> None:
    """Run a routine of `devices/routines/linalg.py` on the device of its first argument."""
    arguments[0]._backend.routine(f"linalg.{routine}", outs, *arguments)


def check_info(name: str | None, info: Tensor, problem: str) -> None:
    """On behalf of the operator `name`, if there is one, raise for a matrix that failed."""
    if name is not None:
        fill("check_info", (), info, name, problem)


def check_system(name: str, matrices: Tensor, values: Tensor, left: bool = True) -> None:
    """`matrices @ x = values` can be posed, or unless `left`, `x @ matrices = values`."""
    check_matrices(name, matrices, square=True)
    check_shape(name, values)
    if values.dtype is not matrices.dtype:
        raise RuntimeError(
            f"{name}: got {matrices.dtype} and {values.dtype}; convert one with .to()"
        )
    if values.size(-2 if left else -1) != matrices.size(-1):
        raise RuntimeError(
            f"{name}: {'AX' if left else 'XA'} = B cannot hold for A of shape "
            f"{tuple(matrices.shape)} and B of shape {tuple(values.shape)}"
        )


def is_vectors(matrices: Tensor, values: Tensor) -> bool:
    """Whether the right-hand side of a system is a vector, or one for each matrix."""
    return values.ndim == 1 or values.shape == matrices.shape[:-1]


def fold_batch(
    name: str, matrices: Tensor, values: Tensor
) -> tuple[Tensor, Tensor, Callable[[Tensor], Tensor]]:
    """The same systems with equal leading sizes, and what gives their solutions the right shape.

    Right-hand sides that share a matrix become further columns, so that it is factored only once.
    """
    batch = common_shape(name, [matrices.shape[:-2], values.shape[:-2]])
    if values.shape[:-2] != batch:
        values = values.expand(*batch, -1, -1)
    if matrices.shape[:-2] == batch:
        return matrices, values, lambda solutions: solutions
    matrices = matrices[(None,) * (values.ndim - matrices.ndim)]
    shared = tuple(dim for dim, size in enumerate(batch) if matrices.size(dim) != size)
    behind = tuple(range(-1 - len(shared), -1))
    moved = values.movedim(shared, behind)
    shape = moved.shape
    return (
        matrices.squeeze(shared),
        moved.flatten(-1 - len(shared)),
        lambda solutions: column_major(solutions.reshape(shape).movedim(behind, shared)),
    )
