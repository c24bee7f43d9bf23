"""Factorisations that swap rows as they go: LU, and LDL for symmetric matrices."""

from __future__ import annotations

from typing import Any

from tinytensor import return_types
from tinytensor._cext.dtypes import int32, int64
from tinytensor._tensor import Tensor
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.declare import FUNCTION, FUNCTIONS, HIDDEN, composite, primitive
from tinytensor.operators.linalg._matrices import (
    SINGULAR,
    check_info,
    check_matrices,
    check_shape,
    check_system,
    diagonals,
    fill,
    new_each,
    new_matrices,
)
from tinytensor.operators.linalg.triangular import divide

Factors = tuple[Tensor, Tensor, Tensor]


def _new_factors(input: Tensor) -> Factors:
    shape = input.shape[-2:]
    return new_matrices(input, *shape), new_each(input, [min(shape)]), new_each(input)


def _check_pivots(name: str, factors: Tensor, pivots: Tensor) -> None:
    shape = (*factors.shape[:-2], min(factors.shape[-2:]))
    if pivots.dtype is not int32 or pivots.shape != shape:
        raise RuntimeError(
            f"{name}: the pivots must be int32 of shape {shape}, got {pivots.dtype._name} of shape "
            f"{tuple(pivots.shape)}"
        )


@primitive()
def _row_order(pivots: Tensor, rows: int, name: str) -> Tensor:
    """A column of indices: row i of `L @ U` is row `order[i]` of the matrix."""
    order = new_each(pivots.unsqueeze(-1), (rows, 1), int64)
    fill("row_order", [order.squeeze(-1)], pivots, rows, name)
    return order


def _swap_back(rows: Tensor, order: Tensor) -> Tensor:
    return rows.new_zeros(rows.shape).scatter_(-2, order.expand(rows.shape), rows)


@primitive(results=("both", "pivots", "info"))
def _lu_factor(input: Tensor, pivot: bool, checker: str | None) -> Factors:
    results = _new_factors(input)
    fill("lu_factor", results, input, pivot)
    check_info(checker, results[2], SINGULAR)
    return results


@_lu_factor.gradient
def _(grad: Tensor, both: Tensor, pivots: Tensor) -> Tensor:
    # In the leading square, inv(L) dA inv(U) has inv(L) dL below its diagonal, and dU inv(U) from
    # there up. What lies beside or below that square is a triangular solve with one of its factors.
    rows, size = both.size(-2), pivots.size(-1)
    square, beside, below = _blocks(both, size)
    of_square, of_beside, of_below = _blocks(grad, size)
    lower, upper = (factor.mH for factor in _triangles(square))
    of_beside = divide(lower, of_beside, upper=True)
    of_below = divide(upper, of_below, upper=False, left=False)
    middle = (lower @ (of_square - of_beside @ beside.mH)).tril(-1)
    middle = middle + ((of_square - below.mH @ of_below) @ upper).triu()
    of_square = divide(upper, divide(lower, middle, upper=True), upper=False, left=False)
    rest, dim = (of_below, -2) if rows > size else (of_beside, -1)
    return _swap_back(FUNCTIONS["cat"]([of_square, rest], dim), _row_order(pivots, rows, "lu"))


def _blocks(matrices: Tensor, size: int) -> Factors:
    return matrices[..., :size, :size], matrices[..., :size, size:], matrices[..., size:, :size]


def _triangles(both: Tensor) -> tuple[Tensor, Tensor]:
    both, size = both.contiguous(), min(both.shape[-2:])
    lower = both[..., :size].tril(-1)
    diagonals(lower).fill_(1)
    return lower, both[..., :size, :].triu()


def _permutation(name: str, both: Tensor, pivots: Tensor) -> Tensor:
    rows = both.size(-2)
    order = _row_order(pivots, rows, name)
    return both.new_zeros(*both.shape[:-1], rows).scatter_(-2, order.mT, 1)


def _factor(name: str, input: Tensor, pivot: bool, checks: bool) -> Factors:
    check_matrices(name, input)
    return _lu_factor(input, pivot, name if checks else None)


@composite(HIDDEN)
def linalg_lu_factor(A: Tensor, *, pivot: bool = True) -> Any:
    """L and U in one matrix, and the row, counted from 1, that each step swapped in."""
    return return_types.linalg_lu_factor(_factor("linalg.lu_factor", A, pivot, True)[:2])


@composite(HIDDEN)
def linalg_lu_factor_ex(A: Tensor, *, pivot: bool = True, check_errors: bool = False) -> Any:
    """`lu_factor`, and for each matrix 0 or the place of the first zero on U's diagonal."""
    return return_types.linalg_lu_factor_ex(_factor("linalg.lu_factor_ex", A, pivot, check_errors))


@composite()
def lu(A: Tensor, pivot: bool = True, get_infos: bool = False) -> tuple[Tensor, ...]:
    """The older `linalg.lu_factor_ex`, whose last result comes only with `get_infos`."""
    factors = _factor("lu", A, pivot, False)
    return return_types.linalg_lu_factor_ex(factors) if get_infos else factors[:2]


@composite(HIDDEN)
def linalg_lu(A: Tensor, *, pivot: bool = True) -> Any:
    """A permutation, a lower and an upper triangle whose product is `A`. L's diagonal is ones."""
    both, pivots, _ = _factor("linalg.lu", A, pivot, False)
    permutation = _permutation("linalg.lu", both, pivots) if pivot else A.new_empty(0)
    return return_types.linalg_lu((permutation, *_triangles(both)))


@composite(FUNCTION)
def lu_unpack(
    LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True
) -> Any:
    """What `linalg.lu` gives, from what `linalg.lu_factor` gave. Parts not asked for are empty."""
    check_shape("lu_unpack", LU_data)
    permutation, lower, upper = (LU_data.new_empty(0) for _ in range(3))
    if unpack_pivots:
        _check_pivots("lu_unpack", LU_data, LU_pivots)
        permutation = _permutation("lu_unpack", LU_data, LU_pivots)
    if unpack_data:
        lower, upper = _triangles(LU_data)
    return return_types.lu_unpack((permutation, lower, upper))


def _lu_solve(
    name: str, both: Tensor, pivots: Tensor, values: Tensor, left: bool, adjoint: bool
) -> Tensor:
    check_system(name, both, values, left)
    _check_pivots(name, both, pivots)
    if not left:
        return _lu_solve(name, both, pivots, values.mH, True, not adjoint).mH
    values = values.expand(*common_shape(name, [both.shape[:-2], values.shape[:-2]]), -1, -1)
    order = _row_order(pivots, both.size(-1), name)
    if adjoint:
        values = divide(both.mH, divide(both.mH, values, upper=False), upper=True, unit=True)
        return _swap_back(values, order)
    values = values.gather(-2, order.expand(values.shape))
    return divide(both, divide(both, values, upper=False, unit=True), upper=True)


@composite(HIDDEN)
def linalg_lu_solve(
    LU: Tensor, pivots: Tensor, B: Tensor, *, left: bool = True, adjoint: bool = False
) -> Tensor:
    """`solve(A, B)`, or with `adjoint` `solve(A.mH, B)`, from what `lu_factor(A)` gave."""
    return _lu_solve("linalg.lu_solve", LU, pivots, B, left, adjoint)


@composite()
def lu_solve(input: Tensor, LU_data: Tensor, LU_pivots: Tensor) -> Tensor:
    """The older `linalg.lu_solve`, with the right-hand side first."""
    return _lu_solve("lu_solve", LU_data, LU_pivots, input, True, False)


@primitive()
def _ldl_factor(input: Tensor, hermitian: bool, checker: str | None) -> Factors:
    results = _new_factors(input)
    fill("ldl_factor", results, input, hermitian)
    check_info(checker, results[2], SINGULAR)
    return results


@composite(HIDDEN)
def linalg_ldl_factor(input: Tensor, *, hermitian: bool = False) -> Any:
    """The factors L D L' of a symmetric matrix and their pivots, packed as by LAPACK's `sytrf`."""
    check_matrices("linalg.ldl_factor", input, square=True)
    return return_types.linalg_ldl_factor(_ldl_factor(input, hermitian, "linalg.ldl_factor")[:2])


@composite(HIDDEN)
def linalg_ldl_factor_ex(
    input: Tensor, *, hermitian: bool = False, check_errors: bool = False
) -> Any:
    """`ldl_factor`, and for each matrix 0 or the place of the first zero on D's diagonal."""
    name = "linalg.ldl_factor_ex"
    check_matrices(name, input, square=True)
    factors = _ldl_factor(input, hermitian, name if check_errors else None)
    return return_types.linalg_ldl_factor_ex(factors)


@primitive(HIDDEN)
def linalg_ldl_solve(LD: Tensor, pivots: Tensor, B: Tensor, *, hermitian: bool = False) -> Tensor:
    """`solve(A, B)`, from what `ldl_factor(A)` gave."""
    name = "linalg.ldl_solve"
    check_system(name, LD, B)
    pivots = pivots.int() if pivots.dtype is int64 else pivots
    _check_pivots(name, LD, pivots)
    batch = common_shape(name, [LD.shape[:-2], B.shape[:-2]])
    factors, values = LD.expand(*batch, -1, -1), B.expand(*batch, -1, -1)
    result = new_matrices(values, *B.shape[-2:])
    fill("ldl_solve", [result], factors, pivots.expand(*batch, -1), values, hermitian)
    return result
