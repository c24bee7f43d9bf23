"""The QR factorisation, and the Householder reflections that it is made of."""

from __future__ import annotations

from typing import Any

from tinytensor import return_types
from tinytensor._tensor import Tensor
from tinytensor.operators._operands import check_same_dtype
from tinytensor.operators.declare import FUNCTIONS, HIDDEN, composite, primitive
from tinytensor.operators.linalg._matrices import (
    check_matrices,
    column_major,
    diagonals,
    fill,
    identity,
    new_each,
    new_matrices,
)
from tinytensor.operators.linalg.triangular import divide

_REFLECTIONS_AT_ONCE = 128  # enough for fast matrix products, and few enough to skip most zeros


@primitive(results=("q", "r"), outputs=2)
def _qr(input: Tensor, complete: bool) -> tuple[Tensor, Tensor]:
    rows, columns = input.shape[-2:]
    inner = rows if complete else min(rows, columns)
    results = new_matrices(input, rows, inner), new_matrices(input, inner, columns)
    fill("qr", results, input, complete)
    return results


@_qr.gradient
def _(grad: list[Tensor | None], q: Tensor, r: Tensor) -> Tensor:
    size = q.size(-1)
    if size > r.size(-1):
        raise RuntimeError(
            "linalg.qr: the complete Q of a tall matrix has no gradient; use 'reduced'"
        )
    of_q, of_r = (
        t.new_zeros(t.shape) if g is None else g for g, t in zip(grad, (q, r), strict=True)
    )
    # In a wide matrix, the leading square decides Q, and the rest of R is Q' times the rest.
    square, rest, of_rest = r[..., :size], r[..., size:], of_r[..., size:]
    if rest.size(-1):
        of_q = of_q + q @ (rest @ of_rest.mH)
    # Q' dQ is skew-Hermitian and dR inv(R) is upper triangular, which tells them apart.
    lower = (square @ of_r[..., :size].mH - of_q.mH @ q).tril()
    middle = lower + lower.mH - diagonals(lower).real.diag_embed()
    of_square = divide(square.mH, of_q + q @ middle, upper=False, left=False)
    return FUNCTIONS["cat"]([of_square, q @ of_rest], -1)


@primitive()
def _r_alone(input: Tensor) -> Tensor:
    return column_major(geqrf(input).a[..., : min(input.shape[-2:]), :].triu())


@composite(HIDDEN)
def linalg_qr(A: Tensor, mode: str = "reduced") -> Any:
    """Q with orthonormal columns and an upper triangle R whose product is `A`.

    "complete" makes Q square. "r" leaves it empty, and then there is no gradient.
    """
    check_matrices("linalg.qr", A)
    if mode not in ("reduced", "complete", "r"):
        raise RuntimeError(f"linalg.qr: mode must be 'reduced', 'complete' or 'r', got {mode!r}")
    factors = (A.new_empty(0), _r_alone(A)) if mode == "r" else _qr(A, mode == "complete")
    return return_types.linalg_qr(factors)


@composite()
def qr(input: Tensor, some: bool = True) -> Any:
    """The older `linalg.qr`. Unless `some`, Q is square."""
    check_matrices("qr", input)
    return return_types.qr(_qr(input, not some))


@primitive(outputs=2)
def geqrf(input: Tensor) -> Any:
    """QR as LAPACK packs it: R with the reflections' vectors below it, and their scales."""
    check_matrices("geqrf", input)
    shape = input.shape[-2:]
    results = new_matrices(input, *shape), new_each(input, [min(shape)], input.dtype)
    fill("geqrf", results, input)
    return return_types.geqrf(results)


def _check_reflections(name: str, vectors: Tensor, scales: Tensor) -> None:
    check_matrices(name, vectors)
    check_same_dtype(name, vectors, tau=scales)
    if (
        scales.ndim != vectors.ndim - 1
        or scales.shape[:-1] != vectors.shape[:-2]
        or scales.size(-1) > min(vectors.shape[-2:])
    ):
        raise RuntimeError(
            f"{name}: scales of shape {tuple(scales.shape)} do not fit vectors of shape "
            f"{tuple(vectors.shape)}"
        )


def _reflect(packed: Tensor, scales: Tensor, values: Tensor, adjoint: bool) -> Tensor:
    """`Q @ values` or `Q.mH @ values`, where Q is the product of all I - scale v v'.

    A run of those is I - V T V', with the triangle T = inv(I + diag(scales) triu(V'V, 1))
    diag(scales).
    """
    starts = range(0, max(scales.size(-1), 1), _REFLECTIONS_AT_ONCE)
    for start in starts if adjoint else reversed(starts):
        run = scales[..., start : start + _REFLECTIONS_AT_ONCE]
        vectors = packed[..., start:, start : start + run.size(-1)].tril(-1)
        diagonals(vectors).fill_(1)
        overlaps = run.unsqueeze(-1) * (vectors.mH @ vectors)
        triangle = divide(overlaps, run.diag_embed(), upper=True, unit=True)
        kept, moved = values[..., :start, :], values[..., start:, :]
        change = vectors @ ((triangle.mH if adjoint else triangle) @ (vectors.mH @ moved))
        values = FUNCTIONS["cat"]([kept, moved - change], -2)
    return values


def _first_columns(name: str, vectors: Tensor, scales: Tensor) -> Tensor:
    _check_reflections(name, vectors, scales)
    rows, columns = vectors.shape[-2:]
    if rows < columns:
        raise RuntimeError(
            f"{name}: needs at least as many rows as columns, got {rows} x {columns}"
        )
    ones = identity(vectors, rows, columns).expand(vectors.shape)
    return column_major(_reflect(vectors, scales, ones, False))


@composite(HIDDEN)
def linalg_householder_product(input: Tensor, tau: Tensor) -> Tensor:
    """The first columns of Q, from what `geqrf` gave."""
    return _first_columns("linalg.householder_product", input, tau)


@composite()
def orgqr(input: Tensor, input2: Tensor) -> Tensor:
    """The older `linalg.householder_product`."""
    return _first_columns("orgqr", input, input2)


@composite()
def ormqr(
    input: Tensor, input2: Tensor, input3: Tensor, left: bool = True, transpose: bool = False
) -> Tensor:
    """`Q @ input3`, or unless `left`, `input3 @ Q`, from what `geqrf` gave.

    With `transpose`, `Q.mH` takes the place of Q.
    """
    _check_reflections("ormqr", input, input2)
    check_matrices("ormqr", input3)
    check_same_dtype("ormqr", input, other=input3)
    values = input3 if left else input3.mH
    if values.shape[:-1] != input.shape[:-1]:
        raise RuntimeError(
            f"ormqr: vectors of shape {tuple(input.shape)} cannot reflect shape "
            f"{tuple(input3.shape)} from the {'left' if left else 'right'}"
        )
    result = _reflect(input, input2, values, transpose == left)
    return column_major(result if left else result.mH)
