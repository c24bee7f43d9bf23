"""Factors that are defined only up to signs are compared by their sizes and their product."""

import torch

from tests.harness import COMPLEXES, Row, T, Values, call

LAPACK = (torch.int64, torch.float32, torch.float64, *COMPLEXES)


def row(operator, *samples, skip=(), **flags):
    skip = {
        "scalar": "a wrong rank is a RuntimeError; PyTorch may trip on an IndexError first",
        **dict(skip),
    }
    return Row(operator, *samples, skip=skip, **{"dtypes": LAPACK, "tolerance": 20, **flags})


class Matrix(T):
    """Never expanded, which would make it singular."""

    def __init__(self, *shape):
        super().__init__(*shape, distinct=True)


class Square(Matrix):
    """Well conditioned, though its rows need swapping."""

    def draw(self, random, dtype):
        values = super().draw(random, dtype)
        return values + 7 * torch.eye(*self.shape[-2:]).numpy()[::-1] if self.shape else values


class Positive(Matrix):
    """Hermitian and positive-definite."""

    def draw(self, random, dtype):
        values = super().draw(random, dtype)
        if not self.shape:
            return values
        return values @ values.swapaxes(-1, -2).conj() + 4 * torch.eye(self.shape[-1]).numpy()


def pivots(*rows):
    return Values(rows, dtype=torch.int32)


def svd_facts(u, s, vh):
    u, vh = u[..., : s.size(-1)], vh[..., : s.size(-1), :]
    return u.abs(), s, vh.abs(), (u * s.unsqueeze(-2).sqrt()) @ vh


def older_svd_facts(lib, *args):
    u, s, v = lib.svd(*args)
    return svd_facts(u, s, v.mH)


def eigen_facts(values, vectors):
    order = (values.real + values.imag / 64 if values.is_complex() else values).argsort(-1)
    return values.gather(-1, order), vectors.abs().gather(
        -1, order.unsqueeze(-2).expand_as(vectors)
    )


def ldl_round_trip(lib, matrix, values, hermitian):
    factors, swaps = lib.linalg.ldl_factor(matrix, hermitian=hermitian)
    return lib.linalg.ldl_solve(factors, swaps, values, hermitian=hermitian)


A, AS, P = Square(2, 4, 4), Square(4, 4), Positive(2, 4, 4)
TALL, WIDE = Square(2, 5, 3), Square(3, 5)
SINGULAR = Values([[1.0, 2.0], [2.0, 4.0]])
NOT_SQUARE = [call(T(3)), call(T(3, 4))]
ANY_STRIDES = {"strides": "row-major in some cases where PyTorch's are not"}
NO_HISTORY = {"empty": "PyTorch detaches the result for an empty matrix"}

ROWS = [
    row(
        "linalg.solve",
        call(A, T(2, 4, 3)),
        call(A, T(2, 4)),
        call(Square(2, 1, 4, 4), T(3, 4, 2)),
        call(AS, T(2, 3, 4), left=False),
        bad=[call(AS, T(3, 2)), call(AS, T(4, 2, dtype=torch.float64))],
        skip=ANY_STRIDES,
        kernel=True,
    ),
    row("linalg.solve_ex", call(AS, T(2, 4, 3))),
    row("linalg.inv", call(A), bad=NOT_SQUARE, kernel=True),
    row("linalg.inv_ex", call(A)),
    row("inverse", call(AS)),
    row("linalg.tensorinv", call(AS, 1), bad=[call(T(2, 3, 4)), call(AS, 0)]),
    row("linalg.tensorsolve", call(AS, T(4), (0,)), bad=[call(T(2, 3, 4), T(2, 3))]),
    row("linalg.det", call(A), bad=NOT_SQUARE, kernel=True),
    row("det", call(AS)),
    row("linalg.slogdet", call(A), kernel=True),
    row("slogdet", call(AS)),
    row("logdet", call(P), call(Square(3, 3))),
    row(
        "linalg.solve_triangular",
        call(P, T(2, 4, 3), upper=True),
        call(Positive(4, 4), T(2, 4, 3), upper=False, unitriangular=True),
        call(P, T(3, 4), upper=False, left=False),
        bad=[call(P, T(4), upper=True), call(P, T(3, 3), upper=True)],
        skip=ANY_STRIDES,
        kernel=True,
    ),
    row("triangular_solve", call(T(2, 4, 3), Positive(4, 4)), grad=False),
    row(
        lambda lib, *args: lib.triangular_solve(*args).solution,
        call(T(4, 3), P, False, True, True),
        name="triangular_solve_solution",
    ),
    row("linalg.cholesky", call(P), call(P, upper=True), kernel=True),
    row("linalg.cholesky_ex", call(P)),
    row("cholesky", call(P, True), bad=NOT_SQUARE),
    row("cholesky_solve", call(T(2, 4, 3), P), call(T(2, 4, 3), Positive(4, 4), True)),
    row("cholesky_inverse", call(P), call(P, True)),
    row("linalg.lu_factor", call(A), call(TALL), call(WIDE), kernel=True),
    row("linalg.lu_factor_ex", call(A)),
    row("lu", call(A), call(AS, True, True)),
    row("linalg.lu", call(TALL), call(WIDE)),
    row(
        "lu_unpack",
        call(T(4, 3), pivots(3, 2, 4)),
        call(T(3, 4), pivots(3, 2, 3), unpack_data=False),
        bad=[call(T(3, 3), pivots(4, 2, 3)), call(T(3, 3), pivots(1, 2))],
        skip={"empty": "the pivots would not fit"},
    ),
    row(
        "linalg.lu_solve",
        call(Positive(3, 3), pivots(3, 3, 3), T(2, 3, 2)),
        call(Positive(3, 3), pivots(2, 3, 3), T(3, 2), adjoint=True),
        call(Positive(3, 3), pivots(2, 3, 3), T(2, 3), left=False),
        bad=[call(T(3, 3), pivots(0, 2, 3), T(3, 2))],
        skip=ANY_STRIDES,
    ),
    row("lu_solve", call(T(3, 2), Positive(3, 3), pivots(2, 3, 3))),
    row("linalg.ldl_factor_ex", call(A), call(P, hermitian=True), grad=False),
    row(
        ldl_round_trip,
        call(A, T(4, 3), False),
        call(P, T(2, 4, 3), True),
        covers=["linalg.ldl_factor", "linalg.ldl_solve"],
        grad=False,
    ),
    row(
        "linalg.qr",
        call(TALL),
        call(WIDE),
        call(A, "complete"),
        bad=[call(T(3)), call(AS, "raw")],
        kernel=True,
    ),
    row("linalg.qr", call(TALL, "r"), call(TALL, "complete"), name="qr_modes", grad=False),
    row("qr", call(TALL), call(WIDE, False)),
    row("geqrf", call(TALL), call(WIDE), grad=False),
    row(
        "linalg.householder_product",
        call(T(2, 5, 3), T(2, 2)),
        bad=[call(T(3, 5), T(3)), call(T(5, 3), T(4))],
    ),
    row("orgqr", call(T(4, 4), T(4))),
    row(
        "ormqr",
        call(T(2, 5, 3), T(2, 3), T(2, 5, 4)),
        call(T(5, 3), T(3), T(4, 5), False, True),
        call(T(5, 3), T(3), T(5, 4), True, True),
        bad=[call(T(5, 3), T(3), T(4, 5))],
        grad=1,
    ),
    row(
        lambda lib, *args: svd_facts(*lib.linalg.svd(*args)),
        call(TALL),
        call(WIDE, False),
        covers=["linalg.svd"],
        bad=[call(T(3))],
        kernel=True,
    ),
    row(older_svd_facts, call(TALL), call(WIDE, False), covers=["svd"]),
    row("svd", call(TALL, True, False), name="svd_without_vectors", grad=False),
    row("linalg.svdvals", call(TALL), kernel=True),
    row(
        "linalg.matrix_rank",
        call(TALL),
        call(SINGULAR, hermitian=True),
        call(TALL, 7.0),
        call(
            TALL,
            atol=T(2, low=5, high=9, dtype=torch.float64),
            rtol=Values(0.9, dtype=torch.float64),
        ),
        grad=False,
    ),
    row("linalg.pinv", call(TALL), call(WIDE, 0.9), call(P, hermitian=True), call(SINGULAR)),
    row("pinverse", call(WIDE)),
    row(
        "linalg.lstsq",
        call(TALL, T(2, 5, 2)),
        call(TALL, T(2, 5), driver="gels"),
        call(Square(1, 5, 3), T(2, 5, 2), driver="gelsd"),
        call(WIDE, T(3, 2), driver="gelss"),
        bad=[call(TALL, T(5)), call(TALL, T(2, 4, 2)), call(WIDE, T(3), driver="qr")],
        skip={"strides": "PyTorch's solution has gaps", "empty": "PyTorch fails inside LAPACK"},
        grad=False,
        dynamic=True,
    ),
    row(
        lambda lib, a, b: lib.linalg.lstsq(a, b, driver="gels")[: 1 + (a.size(-2) > a.size(-1))],
        call(TALL, T(2, 5, 2)),
        call(WIDE, T(3)),
        name="lstsq_gradients",
        skip={"strides": "PyTorch's solution has gaps", "empty": "PyTorch fails inside LAPACK"},
    ),
    row(
        lambda lib, *args: eigen_facts(*lib.linalg.eigh(*args)),
        call(A),
        call(AS, "U"),
        covers=["linalg.eigh"],
        bad=[*NOT_SQUARE, call(AS, "both")],
        kernel=True,
    ),
    row("linalg.eigvalsh", call(A), call(AS, "U"), kernel=True),
    row(
        lambda lib, matrices: eigen_facts(*lib.linalg.eig(matrices)),
        call(A),
        covers=["linalg.eig"],
        bad=[*NOT_SQUARE, call(Values([[float("inf")]]))],
        kernel=True,
    ),
    row(
        lambda lib, a: lib.linalg.eigvals(a).exp().sum(-1),
        call(T(2, 4, 4)),
        covers=["linalg.eigvals"],
    ),
    row(
        "linalg.cond",
        call(TALL),
        call(A, -2),
        call(A, "nuc"),
        call(A, 1),
        skip=NO_HISTORY,
        bad=[call(TALL, 1)],
    ),
    row("nuclear_norm", call(TALL), call(TALL, (0, 2), True), call(WIDE, True)),
    row("norm", call(WIDE, "nuc"), name="norm_nuc", bad=[call(TALL, "nuc")]),
    row(
        "linalg.matrix_norm", call(TALL, 2), call(TALL, -2), name="spectral_norms", skip=NO_HISTORY
    ),
    row(
        lambda lib, a, shift: lib.svd_lowrank(a, 3, M=shift)[1],
        call(TALL, T(5, 3)),
        call(WIDE, None),
        covers=["svd_lowrank"],
        random=True,
        skip=NO_HISTORY,
    ),
    row(
        lambda lib, *args: lib.pca_lowrank(*args)[1],
        call(TALL),
        covers=["pca_lowrank"],
        bad=[call(TALL, 4)],
        random=True,
        skip=NO_HISTORY,
    ),
    row(
        lambda lib, *args: lib.lobpcg(*args, tol=1e-12)[0],
        call(Positive(6, 6), 2),
        covers=["lobpcg"],
        dtypes=[torch.float64],
        random=True,
        grad=False,
        dynamic=True,
        skip={"empty": "too small"},
    ),
    row("matrix_power", *(call(A, n) for n in (0, 1, 5, -1, -2)), bad=[call(T(3, 4), 2)]),
    row("matrix_exp", call(T(2, 4, 4)), call(T(1, 1)), bad=NOT_SQUARE, kernel=True),
    row("linalg.vander", call(T(2, 3)), call(T(3), N=5), bad=[call(T(3), N=1)]),
    row("linalg.diagonal", call(T(2, 3, 4)), call(T(3, 4, 2), offset=1, dim1=0)),
]
