"""Triangular systems, and Cholesky's factorisation."""

from __future__ import annotations

from typing import Any

from tinytensor import return_types
from tinytensor._tensor import Tensor
from tinytensor.operators.declare import HIDDEN, composite, primitive
from tinytensor.operators.linalg._matrices import (
    check_info,
    check_matrices,
    check_system,
    column_major,
    diagonals,
    fill,
    fold_batch,
    identity,
    new_each,
    new_matrices,
)


@primitive()
def _solve_triangular(matrices: Tensor, values: Tensor, upper: bool, unit: bool) -> Tensor:
    """Both have the same leading sizes. With `unit` the diagonal counts as ones."""
    result = new_matrices(values, *values.shape[-2:])
    fill("solve_triangular", [result], matrices, values, upper, unit)
    return result


@_solve_triangular.joint_gradient("matrices", "values")
def _(
    grad: Tensor, matrices: Tensor, upper: bool, unit: bool, result: Tensor, *, needs: list[bool]
) -> tuple[Tensor | None, Tensor]:
    back = _solve_triangular(matrices.mH, grad, not upper, unit)
    if not needs[0]:
        return None, back
    whole = -back @ result.mH
    return whole.triu(int(unit)) if upper else whole.tril(-unit), back


def divide(
    matrices: Tensor, values: Tensor, *, upper: bool, left: bool = True, unit: bool = False
) -> Tensor:
    """`inv(matrices) @ values`, or unless `left`, `values @ inv(matrices)`, for triangles."""
    if not left:
        return divide(matrices.mT, values.mT, upper=not upper, unit=unit).mT
    matrices, values, unfold = fold_batch("linalg.solve_triangular", matrices, values)
    return unfold(_solve_triangular(matrices, values, upper, unit))


@composite(HIDDEN)
def linalg_solve_triangular(
    input: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    """The X for which `input @ X = B`, or unless `left`, `X @ input = B`.

    Only one triangle of `input` is read, and with `unitriangular` its diagonal counts as ones.
    """
    check_matrices("linalg.solve_triangular", input)
    values = B.to(input.dtype) if input.dtype.is_complex >= B.dtype.is_complex else B
    check_system("linalg.solve_triangular", input, values, left)
    return divide(input, values, upper=upper, left=left, unit=unitriangular)


@composite()
def triangular_solve(
    input: Tensor,
    A: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
) -> Any:
    """The older `linalg.solve_triangular(A, input)`. It also returns a copy of `A`."""
    check_system("triangular_solve", A, input)
    solution = divide(A.mT if transpose else A, input, upper=upper != transpose, unit=unitriangular)
    copy = A.expand(*solution.shape[:-2], -1, -1).clone()
    return return_types.triangular_solve((solution, column_major(copy)))


@primitive(results=("factor", "info"))
def _cholesky(input: Tensor, upper: bool, checker: str | None) -> tuple[Tensor, Tensor]:
    factor, info = new_matrices(input, *input.shape[-2:]), new_each(input)
    fill("cholesky", [factor, info], input.mH if upper else input)
    check_info(checker, info, "is not positive-definite: its leading minor of order {} is not")
    return column_major(factor.mH) if upper else factor, info


@_cholesky.gradient
def _(grad: Tensor, upper: bool, factor: Tensor) -> Tensor:
    if upper:
        grad, factor = grad.mH, factor.mH
    # From dA = dL L' + L dL': inv(L) dL is the lower half of inv(L) dA inv(L').
    half = (factor.mH @ grad).tril()
    middle = (half + half.tril(-1).mH) / 2
    return divide(factor, divide(factor.mH, middle, upper=True), upper=False, left=False)


def _factor(name: str, input: Tensor, upper: bool, checks: bool) -> tuple[Tensor, Tensor]:
    check_matrices(name, input, square=True)
    return _cholesky(input, upper, name if checks else None)


@composite(HIDDEN)
def linalg_cholesky_ex(input: Tensor, *, upper: bool = False, check_errors: bool = False) -> Any:
    """`cholesky`, and for each matrix 0 or the order of its first minor that is not positive."""
    return return_types.linalg_cholesky_ex(
        _factor("linalg.cholesky_ex", input, upper, check_errors)
    )


@composite(HIDDEN)
def linalg_cholesky(input: Tensor, *, upper: bool = False) -> Tensor:
    """The lower triangle L for which `L @ L.mH` is the positive-definite input, or `L.mH`."""
    return _factor("linalg.cholesky", input, upper, True)[0]


@composite()
def cholesky(input: Tensor, upper: bool = False) -> Tensor:
    """The older `linalg.cholesky`."""
    return _factor("cholesky", input, upper, True)[0]


@primitive()
def _cholesky_solve(factor: Tensor, values: Tensor, checker: str | None) -> Tensor:
    if checker is not None:
        zeros = (diagonals(factor) == 0).sum(-1)
        check_info(checker, zeros, "is singular: {} of its diagonal's elements are zero")
    return divide(factor.mH, divide(factor, values, upper=False), upper=True)


@_cholesky_solve.joint_gradient("factor", "values")
def _(
    grad: Tensor, factor: Tensor, result: Tensor, *, needs: list[bool]
) -> tuple[Tensor | None, Tensor]:
    # As in PyTorch, this is the gradient of inv(L L') B for a full L, and not only its triangle.
    back = _cholesky_solve(factor, grad, None)
    if not needs[0]:
        return None, back
    half = back @ result.mH
    return -(half + half.mH) @ factor, back


@composite()
def cholesky_solve(input: Tensor, input2: Tensor, upper: bool = False) -> Tensor:
    """The X for which `A @ X = input`, where `input2` is the Cholesky factor of A."""
    check_system("cholesky_solve", input2, input)
    factor, values, unfold = fold_batch("cholesky_solve", input2.mH if upper else input2, input)
    return unfold(_cholesky_solve(factor, values, None))


@composite()
def cholesky_inverse(input: Tensor, upper: bool = False) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is `input`."""
    check_matrices("cholesky_inverse", input, square=True)
    ones = identity(input, input.size(-1)).expand(input.shape)
    return _cholesky_solve(input.mH if upper else input, ones, "cholesky_inverse")
