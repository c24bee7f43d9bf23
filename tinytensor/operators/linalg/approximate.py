"""A few singular values or eigenvalues of a large matrix, from its products with a few vectors."""

from __future__ import annotations

import math
from typing import Any

from tinytensor._limits import finfo
from tinytensor._tensor import Tensor
from tinytensor._types import strided
from tinytensor.operators.declare import FUNCTION, FUNCTIONS, composite, primitive
from tinytensor.operators.linalg._matrices import check_matrices, diagonals, identity
from tinytensor.operators.linalg.eigen import eigh_gradient, linalg_eigh
from tinytensor.operators.linalg.orthogonal import linalg_qr
from tinytensor.operators.linalg.singular import svd
from tinytensor.operators.linalg.triangular import divide, linalg_cholesky


def _random_columns(matrices: Tensor, count: int) -> Tensor:
    return FUNCTIONS["randn"](
        matrices.size(-1), count, dtype=matrices.dtype, device=matrices.device
    )


def _broadcast_product(M: Tensor, vectors: Tensor) -> Tensor:
    """`M @ vectors`, where a single column of `M` stands for as many equal ones as are needed."""
    return M @ (vectors.sum(-2, keepdim=True) if M.size(-1) == 1 else vectors)


def _randomised_svd(A: Tensor, M: Tensor | None, count: int, rounds: int) -> tuple[Tensor, ...]:
    """Halko, Martinsson and Tropp's subspace iteration on A - M, which is never formed."""
    if rounds >= 2**63:
        raise OverflowError(f"svd_lowrank: 'niter' does not fit in 64 bits: {rounds}")
    if M is not None:
        M = M[(None,) * (2 - M.ndim)]
        M.expand(A.shape)  # only to check that it broadcasts
    if A.size(-2) < A.size(-1):
        return _randomised_svd(A.mH, None if M is None else M.mH, count, rounds)[::-1]

    def forward(vectors: Tensor) -> Tensor:
        return A @ vectors if M is None else A @ vectors - _broadcast_product(M, vectors)

    def project(basis: Tensor) -> Tensor:
        return basis.mH @ A if M is None else basis.mH @ A - _broadcast_product(M.mH, basis).mH

    basis = linalg_qr(forward(_random_columns(A, count))).Q
    for _ in range(rounds):
        basis = linalg_qr(forward(linalg_qr(project(basis).mH).Q)).Q
    u, s, v = svd(project(basis))
    return basis @ u, s, v


@composite(FUNCTION)
def svd_lowrank(
    A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None
) -> tuple[Tensor, ...]:
    """U, S and V for about the `q` largest singular values of `A - M`, by a random projection.

    Each of the `niter` further rounds makes them more exact.
    """
    check_matrices("svd_lowrank", A)
    return _randomised_svd(A, M, 6 if q is None else q, 2 if niter is None else niter)


@composite(FUNCTION)
def pca_lowrank(
    A: Tensor, q: int | None = None, center: bool = True, niter: int = 2
) -> tuple[Tensor, ...]:
    """`svd_lowrank` of samples in rows, less their mean. V's columns are the principal axes."""
    check_matrices("pca_lowrank", A)
    most = min(A.shape[-2:])
    q = min(6, most) if q is None else q
    if not 0 <= q <= most or niter < 0:
        raise ValueError(f"pca_lowrank: needs 0 <= q <= {most} and 0 <= niter, got {q} and {niter}")
    if center and A.layout is not strided:  # subtracting the mean would make it dense
        return _randomised_svd(A, A.sum(-2, keepdim=True).to_dense() / A.size(-2), q, niter)
    return _randomised_svd(A - A.mean(-2, keepdim=True) if center else A, None, q, niter)


def _best_in_span(
    A: Tensor, B: Tensor | None, spanning: Tensor, count: int, largest: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The best eigenvalues and vectors within a span, and their steps from its first columns."""
    basis = linalg_qr(spanning).Q
    if B is not None:
        basis = divide(linalg_cholesky(basis.mH @ B @ basis).mH, basis, upper=True, left=False)
    values, mix = linalg_eigh(basis.mH @ (A @ basis))
    if largest:
        values, mix = values.flip(-1), mix.flip(-1)
    mix = mix[..., :count]
    return values[..., :count], basis @ mix, basis[..., count:] @ mix[..., count:, :]


@primitive(results=("values", "vectors"), outputs=2)
def _lobpcg(
    A: Tensor,
    B: Tensor | None,
    start: Tensor,
    preconditioner: Tensor | None,
    wanted: int,
    rounds: int,
    tolerance: float,
    largest: bool,
) -> tuple[Tensor, Tensor]:
    """Knyazev's method: search the span of the vectors, their residuals and their last steps."""
    count = start.size(-1)
    values, vectors, _ = _best_in_span(A, B, start, count, largest)
    steps: list[Tensor] = []
    typical = (A @ start).norm(dim=(-2, -1)) / start.norm(dim=(-2, -1))
    while rounds:
        scaled = (vectors if B is None else B @ vectors) * values.unsqueeze(-2)
        residuals = A @ vectors - scaled
        sizes = typical.unsqueeze(-1) * vectors.norm(dim=-2) + scaled.norm(dim=-2)
        if not (residuals.norm(dim=-2) > tolerance * sizes)[..., :wanted].any():
            break
        if preconditioner is not None:
            residuals = preconditioner @ residuals
        spanning = FUNCTIONS["cat"]([vectors, residuals, *steps], -1)
        values, vectors, *steps = _best_in_span(A, B, spanning, count, largest)
        rounds -= 1
    return values[..., :wanted].contiguous(), vectors[..., :wanted].contiguous()


@_lobpcg.joint_gradient("A")
def _(
    grad: list[Tensor | None], A: Tensor, B: Any, largest: bool, vectors: Tensor, *, needs: Any
) -> tuple[Tensor]:
    # The vectors' gradient needs all the others, so it comes from the whole decomposition.
    if B is not None:
        raise ValueError("lobpcg: has a gradient only without B")
    of_values, of_vectors = grad
    result: Any = 0 if of_values is None else (vectors * of_values.unsqueeze(-2)) @ vectors.mH
    if of_vectors is not None:
        values, whole = (part.flip(-1) if largest else part for part in linalg_eigh(A))
        signs = diagonals(whole.mH @ vectors).sgn().detach().unsqueeze(-2)
        padded = (of_vectors * signs.conj()) @ identity(A, vectors.size(-1), A.size(-1))
        result = result + eigh_gradient([None, padded], values, whole)
    return (result,)


_lobpcg.gradient(start=None, preconditioner=None)


@composite(FUNCTION)
def lobpcg(
    A: Tensor,
    k: int | None = None,
    B: Tensor | None = None,
    X: Tensor | None = None,
    n: int | None = None,
    iK: Tensor | None = None,
    niter: int | None = None,
    tol: float | None = None,
    largest: bool | None = None,
    method: str | None = None,
    tracker: Any = None,
    ortho_iparams: Any = None,
    ortho_fparams: Any = None,
    ortho_bparams: Any = None,
) -> tuple[Tensor, Tensor]:
    """The `k` largest or smallest eigenvalues of `A x = value B x`, and their vectors.

    `A` is symmetric and `B` positive-definite. The search starts from `X` or from `n` random
    vectors, is preconditioned by `iK`, and ends at a relative residual of `tol` or after `niter`
    rounds; -1 means no limit. Both methods, "basic" and "ortho", keep the basis orthogonal.
    """
    check_matrices("lobpcg", A, square=True)
    if any(item is not None for item in (tracker, ortho_iparams, ortho_fparams, ortho_bparams)):
        raise NotImplementedError("lobpcg: takes no tracker and no ortho parameters")
    if method not in (None, "basic", "ortho"):
        raise ValueError(f"lobpcg: method must be 'basic' or 'ortho', got {method!r}")
    k = (1 if X is None else X.size(-1)) if k is None else k
    n = X.size(-1) if X is not None else k if n is None else n
    if not 0 < k <= n <= A.size(-1) / 3:
        raise ValueError(f"lobpcg: needs 0 < k <= n <= size / 3, got {k}, {n} and {A.size(-1)}")
    start = (_random_columns(A, n) if X is None else X).expand(*A.shape[:-1], n)
    tol = math.sqrt(finfo(A.dtype).eps) if tol is None else tol
    return _lobpcg(A, B, start, iK, k, 1000 if niter is None else niter, tol, largest is not False)
