"""The singular value decomposition, and what it tells: rank, pseudoinverse and least squares."""

from __future__ import annotations

from typing import Any

from tinytensor import return_types
from tinytensor._cext.dtypes import float64, int64
from tinytensor._limits import finfo
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._operands import check_same_dtype, like
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.declare import HIDDEN, composite, primitive
from tinytensor.operators.linalg._matrices import (
    check_matrices,
    diagonals,
    fill,
    gaps,
    is_vectors,
    new_each,
    new_matrices,
)
from tinytensor.operators.linalg.eigen import linalg_eigh, linalg_eigvalsh

Factors = tuple[Tensor, Tensor, Tensor]


def _new_values(input: Tensor) -> Tensor:
    return new_each(input, [min(input.shape[-2:])], input.dtype.to_real())


@primitive(results=("u", "s", "vh"), outputs=3)
def _svd(input: Tensor, full: bool) -> Factors:
    rows, columns = input.shape[-2:]
    left, right = (rows, columns) if full else (min(rows, columns),) * 2
    results = (
        new_matrices(input, rows, left),
        _new_values(input),
        new_matrices(input, right, columns),
    )
    fill("svd", results, input, full)
    return results


@_svd.gradient
def svd_gradient(grad: list[Tensor | None], u: Tensor, s: Tensor, vh: Tensor) -> Tensor:
    """Of a loss that depends neither on the vectors' phases nor on those past the last value."""
    of_u, of_s, of_vh = grad
    size, by_column, by_row = s.size(-1), s.unsqueeze(-2), s.unsqueeze(-1)
    u, vh = u[..., :size], vh[..., :size, :]
    left: Any = 0 if of_s is None else u * of_s.unsqueeze(-2)  # the gradient is left @ vh + rest
    rest: Any = 0
    if of_u is not None:
        turns = u.mH @ of_u[..., :size]
        middle = (turns - turns.mH) * by_column / gaps(s * s)
        if u.dtype.is_complex:
            middle = middle + (1j * diagonals(turns).imag / s).diag_embed()
        left = left + u @ middle
        if u.size(-2) > size:  # the part that leaves the space of the columns
            left = left + (of_u[..., :size] - u @ turns) / by_column
    if of_vh is not None:
        turns = of_vh[..., :size, :] @ vh.mH
        left = left + u @ (by_row * (turns.mH - turns) / gaps(s * s))
        if vh.size(-1) > size:
            rest = u @ ((of_vh[..., :size, :] - turns @ vh) / by_row)
    return left @ vh + rest


@primitive()
def _svdvals(input: Tensor) -> Tensor:
    result = _new_values(input)
    fill("svdvals", [result], input)
    return result


_svdvals.gradient(lambda grad, input: svd_gradient([None, grad, None], *_svd(input, False)))


def _check_svd(name: str, input: Tensor, driver: str | None) -> None:
    check_matrices(name, input)
    if driver is not None:
        raise NotImplementedError(f"{name}: has no choice of driver, got {driver!r}")


@composite(HIDDEN)
def linalg_svd(A: Tensor, full_matrices: bool = True, *, driver: str | None = None) -> Any:
    """U, S and Vh with `U @ diag(S) @ Vh = A`: orthonormal vectors, and values that fall.

    With `full_matrices`, U and Vh have further vectors that make them square.
    """
    _check_svd("linalg.svd", A, driver)
    return return_types.linalg_svd(_svd(A, full_matrices))


@composite(HIDDEN)
def linalg_svdvals(A: Tensor, *, driver: str | None = None) -> Tensor:
    """The singular values alone, from the largest down."""
    _check_svd("linalg.svdvals", A, driver)
    return _svdvals(A)


@composite()
def svd(input: Tensor, some: bool = True, compute_uv: bool = True) -> Any:
    """The older `linalg.svd`, which gives V in place of Vh. Unless `compute_uv`, U and V are 0."""
    check_matrices("svd", input)
    if compute_uv:
        u, s, vh = _svd(input, not some)
    else:
        u, vh = (input.new_zeros(*input.shape[:-2], size, size) for size in input.shape[-2:])
        s = _svdvals(input)
    return return_types.svd((u, s, vh.mH))


def _default_rtol(input: Tensor) -> float:
    return finfo(input.dtype).eps * max(input.shape[-2:])


def _check_tolerances(name: str, older: Operand | None, *newer: Operand | None) -> None:
    if older is not None and any(item is not None for item in newer):
        raise TypeError(f"{name}: takes either its older tolerance or 'atol' and 'rtol', not both")
    for item in (older, *newer):
        if item.dtype.is_complex if isinstance(item, Tensor) else isinstance(item, complex):
            raise RuntimeError(f"{name}: a tolerance must be real")


def _significant(
    input: Tensor, sizes: Tensor, atol: Operand | None, rtol: Operand | None
) -> Tensor:
    """Which of the singular values `sizes` count as more than zero."""
    if sizes.size(-1) == 0:
        return sizes > 0
    largest = sizes.amax(-1).to(float64)
    floor = like(0 if atol is None else atol, largest)
    if rtol is None:
        rtol = (floor <= 0).to(float64) * _default_rtol(input)
    return sizes > floor.maximum(largest * rtol).unsqueeze(-1)


@composite(HIDDEN)
def linalg_matrix_rank(
    input: Tensor,
    tol: Operand | None = None,
    hermitian: bool = False,
    *,
    atol: Operand | None = None,
    rtol: Operand | None = None,
) -> Tensor:
    """How many singular values exceed both `atol` and `rtol` times the largest.

    Without a positive `atol`, `rtol` is by default the dtype's epsilon times the longer side. `tol`
    is an older `atol` that has no `rtol`.
    """
    check_matrices("linalg.matrix_rank", input, square=hermitian)
    _check_tolerances("linalg.matrix_rank", tol, atol, rtol)
    if tol is not None:
        atol, rtol = tol, 0
    sizes = linalg_eigvalsh(input.detach()).abs() if hermitian else _svdvals(input.detach())
    return _significant(input, sizes, atol, rtol).sum(-1)


@primitive()
def _pinv(input: Tensor, atol: Operand | None, rtol: Operand | None, hermitian: bool) -> Tensor:
    if hermitian:
        s, u = linalg_eigh(input)
        v = u
    else:
        u, s, v = svd(input)
    inverses = s.reciprocal().where(_significant(input, s.abs(), atol, rtol), 0)
    return (v * inverses.unsqueeze(-2)) @ u.mH


def _pinv_gradient(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
    """Golub and Pereyra's formula, which holds while the rank stays. It forms no larger matrix."""
    if input.size(-2) < input.size(-1):
        return _pinv_gradient(grad.mH, input.mH, result.mH).mH
    seen = grad @ result.mH
    outside_columns = (grad.mH - input @ seen.mH) @ (result @ result.mH)
    outside_rows = seen.mH - seen.mH @ (result @ input)
    return outside_columns + result.mH @ (outside_rows - seen)


_pinv.gradient(_pinv_gradient, atol=None, rtol=None)


@composite(HIDDEN)
def linalg_pinv(
    input: Tensor,
    rcond: Operand | None = None,
    hermitian: bool = False,
    *,
    atol: Operand | None = None,
    rtol: Operand | None = None,
) -> Tensor:
    """Moore and Penrose's pseudoinverse.

    The tolerances are those of `matrix_rank`, and `rcond` is an older name for `rtol`.
    """
    check_matrices("linalg.pinv", input, square=hermitian)
    _check_tolerances("linalg.pinv", rcond, atol, rtol)
    return _pinv(input, atol, rtol if rcond is None else rcond, hermitian)


@composite()
def pinverse(input: Tensor, rcond: float = 1e-15) -> Tensor:
    """The older `linalg.pinv`."""
    check_matrices("pinverse", input)
    return _pinv(input, None, rcond, False)


@primitive(results=("solution", "rank", "sizes"))
def _lstsq(matrices: Tensor, values: Tensor, rcond: float, driver: str) -> Factors:
    """Both have the same leading sizes."""
    solution = new_matrices(values, matrices.size(-1), values.size(-1))
    results = solution, new_each(matrices, (), int64), _new_values(matrices)
    fill("lstsq", results, matrices, values, rcond, driver)
    return results


@_lstsq.joint_gradient("matrices", "values")
def _(
    grad: Tensor, matrices: Tensor, values: Tensor, rcond: float, *, needs: list[bool]
) -> tuple[Tensor | None, Tensor]:
    inverse = _pinv(matrices, None, rcond, False)  # the solution is inverse @ values
    return _pinv_gradient(grad @ values.mH, matrices, inverse) if needs[
        0
    ] else None, inverse.mH @ grad


@composite(HIDDEN)
def linalg_lstsq(
    input: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None
) -> Any:
    """The shortest X that brings `input @ X` closest to `b`, and facts about that fit.

    `driver` decides which results are left empty. "gelsy", the default, gives the rank, and "gels"
    the residuals of a tall system. "gelsd" and "gelss" give the rank and the singular values, and
    the residuals if every matrix has full rank.
    """
    name, driver = "linalg.lstsq", "gelsy" if driver is None else driver.lower()
    check_matrices(name, input)
    check_same_dtype(name, input, b=b)
    if driver not in ("gels", "gelsy", "gelsd", "gelss"):
        raise RuntimeError(f"{name}: driver must be gels, gelsy, gelsd or gelss, got {driver!r}")
    vectors, (rows, columns) = is_vectors(input, b), input.shape[-2:]
    values = b.unsqueeze(-1) if vectors else b
    if values.ndim != input.ndim or values.size(-2) != rows:
        raise RuntimeError(
            f"{name}: shapes {tuple(input.shape)} and {tuple(b.shape)} are not systems of one rank "
            "with as many rows"
        )
    batch = common_shape(name, [input.shape[:-2], values.shape[:-2]])
    if rcond is None or rcond < 0:
        rcond = _default_rtol(input) if rcond is None else finfo(input.dtype).eps
    solution, rank, sizes = _lstsq(
        input.expand(*batch, -1, -1),
        values.expand(*batch, -1, -1),
        rcond * (driver != "gels"),
        driver,
    )
    own = tuple(slice(size) for size in input.shape[:-2])
    rank, sizes, residuals = rank[own], sizes[own], sizes.new_empty(0)
    if rows > columns and driver != "gelsy" and (driver == "gels" or (rank == columns).all()):
        residuals = (input @ solution - values).abs().square().sum(-2)
    return return_types.linalg_lstsq(
        (
            solution.squeeze(-1) if vectors else solution,
            residuals,
            rank.new_empty(0) if driver == "gels" else rank,
            sizes.new_empty(0) if driver in ("gels", "gelsy") else sizes,
        )
    )
