"""Banded matrices, and linear systems with a sparse matrix."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from tinytensor import return_types
from tinytensor._cext.dispatch import Operator
from tinytensor._cext.dtypes import int64
from tinytensor._tensor import Tensor
from tinytensor._types import sparse_coo, sparse_csc, sparse_csr
from tinytensor.operators._allocation import Layout
from tinytensor.operators._indices import positions, require
from tinytensor.operators._precision import HALVES
from tinytensor.operators.declare import HIDDEN, Ints, composite, primitive
from tinytensor.operators.joining import cat, stack
from tinytensor.operators.sparse._entries import Entries, entries_of, spell_out
from tinytensor.operators.sparse._kernels import _sampled_dots
from tinytensor.operators.sparse._tensor import SparseTensor, as_sparse, version_of


@composite(HIDDEN)
def sparse_spdiags(
    diagonals: Tensor, offsets: Tensor, shape: Ints, layout: Layout = None
) -> Tensor:
    """A matrix with row `i` of `diagonals` along the diagonal `offsets[i]`; 0 is the main one.

    An item keeps its column, so a diagonal above the main one skips the first items of its row.
    """
    name = "sparse.spdiags"
    diagonals = diagonals[None] if diagonals.ndim == 1 else diagonals
    offsets = offsets[None] if offsets.ndim == 0 else offsets
    if diagonals.ndim != 2 or offsets.shape != diagonals.shape[:1] or offsets.dtype is not int64:
        raise RuntimeError(f"{name}: takes a matrix of diagonals, and an int64 offset for each row")
    if (
        len(shape) != 2
        or min(shape) < 0
        or layout not in (None, sparse_coo, sparse_csr, sparse_csc)
    ):
        raise RuntimeError(f"{name}: makes a COO, CSR or CSC matrix, not {layout} of shape {shape}")
    ordered = offsets.sort()[0]
    require(ordered[1:] != ordered[:-1], f"{name}: the offsets must differ")
    ends = (offsets.clamp(-shape[0], shape[1]) + shape[0]).clamp(
        max=min(shape[1], diagonals.size(1))
    )
    which, columns = spell_out(offsets.clamp(min=0).minimum(ends), ends)
    coordinates = stack([columns - offsets[which], columns])
    entries = Entries(coordinates, diagonals[which, columns], tuple(shape))
    return entries.to_layout(layout or sparse_coo)


@primitive()
def _sparse_solve(
    name: str, rows: Tensor, columns: Tensor, values: Tensor, other: Tensor
) -> Tensor:
    result = other.new_empty(other.shape)
    other._backend.routine("sparse.spsolve", [result], name, rows, columns, values, other)
    return result


@_sparse_solve.joint_gradient("values", "other")
def _(
    grad: Tensor, name: str, rows: Tensor, columns: Tensor, values: Tensor, result: Tensor, *,
    needs: list[bool],
) -> tuple[Tensor | None, Tensor]:  # fmt: skip
    adjoint = _sparse_solve(name, columns, rows, values.conj(), grad)
    return -_sampled_dots(rows, columns, adjoint, result.conj()) if needs[0] else None, adjoint


def _square(name: str, matrix: Tensor) -> Entries:
    sparse = as_sparse(name, matrix)
    if matrix.ndim != 2 or sparse.dense_dim() or matrix.size(0) != matrix.size(1):
        raise RuntimeError(f"{name}: needs a square sparse matrix, got {tuple(matrix.shape)}")
    return entries_of(sparse)


def _solve(name: str, matrix: Entries, other: Tensor) -> Tensor:
    dtype, size = matrix.values.dtype, matrix.shape[0]
    if isinstance(other, SparseTensor) or other.ndim not in (1, 2) or len(other) != size:
        raise RuntimeError(f"{name}: needs a dense vector or matrix of {size} rows to solve for")
    if (
        other.dtype is not dtype
        or dtype in HALVES
        or not (dtype.is_floating_point or dtype.is_complex)
    ):
        raise RuntimeError(
            f"{name}: needs one dtype of 32 bits or more, got {dtype}, {other.dtype}"
        )
    (rows, columns), sides = matrix.coordinates, other if other.ndim == 2 else other[:, None]
    return _sparse_solve(name, rows, columns, matrix.values, sides).view(other.shape)


@composite(HIDDEN)
def sparse_spsolve(input: Tensor, other: Tensor, *, left: bool = True) -> Tensor:
    """The dense `x` for which `input @ x` is `other`; or `x @ input`, if not `left`."""
    name = "sparse.spsolve"
    if left:
        return _solve(name, _square(name, input), other)
    return _solve(name, _square(name, input.t()), other.t()).t()


@version_of("_lobpcg")
def _(operator: Operator, *arguments: Any) -> Any:
    return operator.run_plainly(*arguments)  # it only multiplies by its matrices


@version_of("triangular_solve")
def _(
    operator: Operator, input: Tensor, A: Tensor, upper: bool, transpose: bool, unitriangular: bool
) -> tuple[Tensor, Tensor]:
    matrix = _square(operator.name, A)
    rows, columns = matrix.coordinates
    matrix = matrix.where((columns - rows if upper else rows - columns) >= int(unitriangular))
    if unitriangular:
        diagonal = positions(rows, len(A)).expand(2, -1)
        values = cat([matrix.values, matrix.values.new_ones(len(A))])
        matrix = Entries(cat([matrix.coordinates, diagonal], 1), values, matrix.shape)
    if transpose:
        matrix = replace(matrix, coordinates=matrix.coordinates.flip(0))
    return return_types.triangular_solve((_solve(operator.name, matrix, input), A.clone()))
