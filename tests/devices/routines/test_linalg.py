"""Each decomposition has several paths: by size, by dtype, and by whether SciPy is there."""

import sys

import numpy as np
import pytest
import threadpoolctl
import torch

import tinytensor
from tests.harness import assert_same, from_torch, threads
from tinytensor import linalg

CALLS = {
    "cholesky": lambda la, a: la.cholesky(a),
    "solve": lambda la, a: la.solve(a.flip(-1), a[..., :2]),
    "solve_triangular": lambda la, a: la.solve_triangular(a, a.mT, upper=True),
    "det": lambda la, a: (la.det(a.flip(-1) / 2), *la.slogdet(a.flip(-1))),
    "lu": lambda la, a: la.lu(a.flip(-2)),
    "qr": lambda la, a: la.qr(a),
    "svd": lambda la, a: (la.pinv(a), la.svdvals(a)),
    "eigh": lambda la, a: (la.pinv(a, hermitian=True), la.eigvalsh(a, "U")),
    "eig": lambda la, a: (la.eig(a)[0].real.sort()[0], la.eigvals(a).real.sort()[0]),
    "lstsq": lambda la, a: [la.lstsq(a, a[..., :2], driver=d) for d in ("gelsy", "gelsd")],
    "matrix_exp": lambda la, a: la.matrix_exp(a),
}


@pytest.fixture(params=["with SciPy", "without SciPy"])
def either_library(request, monkeypatch):
    if request.param == "without SciPy":
        for name in ["scipy", *(name for name in sys.modules if name.startswith("scipy."))]:
            monkeypatch.setitem(sys.modules, name, None)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64])
def test_large_matrices(either_library, name, dtype):
    torch.manual_seed(0)
    noise = torch.randn(2, 66, 66, dtype=dtype) / 32
    matrices = noise + noise.mH + 2 * torch.eye(66)
    ours = CALLS[name](linalg, from_torch(matrices).to("reference"))
    assert_same(ours, CALLS[name](torch.linalg, matrices), 30)


@pytest.mark.parametrize("size", [3, 100])
@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_one_bad_matrix_is_reported_and_spoils_no_other(either_library, size, device):
    matrices = tinytensor.eye(size, device=device).repeat(3, 1, 1) * 4
    matrices[1, 1, 1] = 0
    for function, value in [
        (linalg.cholesky_ex, 2),
        (linalg.inv_ex, 0.25),
        (linalg.lu_factor_ex, 4),
    ]:
        result, *_, info = function(matrices)
        assert info.tolist() == [0, 2, 0]
        assert result[2].equal(tinytensor.eye(size, device=device) * value)
        with pytest.raises(linalg.LinAlgError, match=r"_ex: matrix 1 of the batch is .* 2 "):
            function(matrices, check_errors=True)
    assert linalg.solve_triangular(matrices, matrices + 1, upper=True)[1, 1].isinf().all()


def test_the_pivots_of_a_long_batch_are_applied_together():
    matrices = torch.randn(40, 5, 4, dtype=torch.float64)
    assert_same(linalg.lu(from_torch(matrices)), torch.linalg.lu(matrices))


def test_blas_threads_are_bounded_for_the_call_alone(monkeypatch):
    def counts():
        pools = threadpoolctl.threadpool_info()
        return [pool["num_threads"] for pool in pools if pool["user_api"] == "blas"]

    seen, matrix = [], tinytensor.eye(512, dtype=tinytensor.float64)
    monkeypatch.setattr(np.linalg, "cholesky", lambda a: seen.extend(counts()) or a)
    with threads(1):
        linalg.cholesky(matrix)  # loads all that will be loaded
        with threadpoolctl.threadpool_limits(2, "blas"):
            before = counts()
            linalg.cholesky(matrix)
            assert counts() == before
    assert set(seen) <= {1}
