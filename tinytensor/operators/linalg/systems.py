"""Square systems of equations, inverses and determinants."""

from __future__ import annotations

import math
from typing import Any

from tinytensor import return_types
from tinytensor._tensor import Tensor
from tinytensor.operators._shapes import distinct_dims
from tinytensor.operators.declare import HIDDEN, Ints, composite, primitive
from tinytensor.operators.linalg._matrices import (
    SINGULAR,
    check_info,
    check_matrices,
    check_system,
    fill,
    fold_batch,
    identity,
    is_vectors,
    new_each,
    new_matrices,
    per_matrix,
)


@primitive(results=("result", "info"))
def _solve(matrices: Tensor, values: Tensor, checker: str | None) -> tuple[Tensor, Tensor]:
    """Both have the same leading sizes."""
    result, info = new_matrices(values, *values.shape[-2:]), new_each(matrices)
    fill("solve", [result, info], matrices, values)
    check_info(checker, info, SINGULAR)
    return result, info


@_solve.joint_gradient("matrices", "values")
def _(
    grad: Tensor, matrices: Tensor, result: Tensor, *, needs: list[bool]
) -> tuple[Tensor | None, Tensor]:
    back = _solve(matrices.mH, grad, None)[0]
    return -back @ result.mH if needs[0] else None, back


def solve(name: str, A: Tensor, B: Tensor, left: bool, checks: bool) -> tuple[Tensor, Tensor]:
    """The solutions and `info`, on behalf of a public operator."""
    vectors = is_vectors(A, B)
    B = B.unsqueeze(-1) if vectors else B
    check_system(name, A, B, left)
    matrices, values, unfold = fold_batch(name, *((A, B) if left else (A.mT, B.mT)))
    result, info = _solve(matrices, values, name if checks else None)
    result = unfold(result) if left else unfold(result).mT
    return result.squeeze(-1) if vectors else result, info.view(A.shape[:-2])


@composite(HIDDEN)
def linalg_solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    """The X for which `A @ X = B`, or unless `left`, `X @ A = B`. `B` may hold vectors."""
    return solve("linalg.solve", A, B, left, True)[0]


@composite(HIDDEN)
def linalg_solve_ex(A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False) -> Any:
    """`solve`, and for each matrix 0 or the place of its first pivot that is zero."""
    return return_types.linalg_solve_ex(solve("linalg.solve_ex", A, B, left, check_errors))


@primitive(results=("result", "info"))
def _inverse(input: Tensor, checker: str | None) -> tuple[Tensor, Tensor]:
    return _solve(input, identity(input, input.size(-1)).expand(input.shape), checker)


_inverse.gradient(lambda grad, result: -result.mH @ grad @ result.mH)


def invert(name: str, input: Tensor, checks: bool = True) -> tuple[Tensor, Tensor]:
    """The inverses and `info`, on behalf of a public operator."""
    check_matrices(name, input, square=True)
    return _inverse(input, name if checks else None)


@composite(HIDDEN)
def linalg_inv(A: Tensor) -> Tensor:
    """The inverse of each matrix. To apply it to something, `solve` is faster and more exact."""
    return invert("linalg.inv", A)[0]


@composite(HIDDEN)
def linalg_inv_ex(A: Tensor, *, check_errors: bool = False) -> Any:
    """`inv`, and for each matrix 0 or the place of its first pivot that is zero."""
    return return_types.linalg_inv_ex(invert("linalg.inv_ex", A, check_errors))


@composite()
def inverse(input: Tensor) -> Tensor:
    """The inverse of each matrix."""
    return invert("inverse", input)[0]


@composite(HIDDEN)
def linalg_tensorinv(input: Tensor, ind: int = 2) -> Tensor:
    """The inverse for `tensordot`: the first `ind` dimensions are the rows of a square matrix."""
    rows, columns = input.shape[:ind], input.shape[ind:]
    if ind < 1 or rows.numel() != columns.numel():
        raise RuntimeError(
            f"linalg.tensorinv: ind={ind} does not cut shape {tuple(input.shape)} into two parts "
            "of as many elements"
        )
    matrix = input.reshape(rows.numel(), rows.numel())
    return invert("linalg.tensorinv", matrix)[0].reshape(columns + rows)


@composite(HIDDEN)
def linalg_tensorsolve(input: Tensor, other: Tensor, dims: Ints | None = None) -> Tensor:
    """The X for which `tensordot(input, X, X.ndim)` is `other`, with `dims` moved to the end."""
    name = "linalg.tensorsolve"
    if dims:
        input = input.movedim(distinct_dims(name, dims, input.ndim), tuple(range(-len(dims), 0)))
    shape, size = input.shape[other.ndim :], other.numel()
    if shape.numel() != size or input.numel() != size * size:
        raise RuntimeError(
            f"{name}: shapes {tuple(input.shape)} and {tuple(other.shape)} are not a square system"
        )
    return solve(name, input.reshape(size, size), other.reshape(size), True, True)[0].reshape(shape)


@primitive()
def _adjugate(input: Tensor) -> Tensor:
    result = new_matrices(input, *input.shape[-2:])
    fill("adjugate", [result], input)
    return result


@_adjugate.gradient
def _(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
    back = _inverse(input, None)[0].mH
    return back * (grad * result.conj()).sum((-2, -1), keepdim=True) - result.mH @ grad @ back


@primitive()
def _det(input: Tensor) -> Tensor:
    result = new_each(input, (), input.dtype)
    fill("det", [result], input)
    return result


_det.gradient(lambda grad, input: per_matrix(grad) * _adjugate(input).mH)


@composite(HIDDEN)
def linalg_det(A: Tensor) -> Tensor:
    """The determinant of each matrix."""
    check_matrices("linalg.det", A, square=True)
    return _det(A)


@composite()
def det(input: Tensor) -> Tensor:
    """The determinant of each matrix."""
    check_matrices("det", input, square=True)
    return _det(input)


@primitive(results=("sign", "logarithm"), outputs=2)
def _slogdet(input: Tensor) -> tuple[Tensor, Tensor]:
    results = new_each(input, (), input.dtype), new_each(input, (), input.dtype.to_real())
    fill("slogdet", results, input)
    return results


@_slogdet.gradient
def _(grad: list[Tensor | None], input: Tensor, sign: Tensor) -> Tensor:
    # The complex logarithm of the determinant changes by trace(inv(A) dA).
    of_sign, of_logarithm = grad
    scale = sign.new_zeros(sign.shape) if of_logarithm is None else of_logarithm
    if of_sign is not None and sign.dtype.is_complex:
        scale = scale + 1j * (of_sign * sign.conj()).imag
    return per_matrix(scale) * _inverse(input, None)[0].mH


@composite(HIDDEN)
def linalg_slogdet(A: Tensor) -> Any:
    """The sign of each determinant, and the logarithm of its size, which cannot overflow."""
    check_matrices("linalg.slogdet", A, square=True)
    return return_types.linalg_slogdet(_slogdet(A))


@composite()
def slogdet(input: Tensor) -> Any:
    """The sign of each determinant, and the logarithm of its size, which cannot overflow."""
    check_matrices("slogdet", input, square=True)
    return return_types.slogdet(_slogdet(input))


@composite()
def logdet(input: Tensor) -> Tensor:
    """The logarithm of each determinant: NaN for a negative one."""
    check_matrices("logdet", input, square=True)
    sign, logarithm = _slogdet(input)
    if input.dtype.is_complex:
        return sign.log() + logarithm
    return logarithm.masked_fill(sign < 0, math.nan)
