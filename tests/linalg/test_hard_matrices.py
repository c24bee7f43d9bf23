import math

import pytest
import torch

import tinytensor
from tests.harness import assert_same, from_torch
from tinytensor import linalg

SINGULAR = [[1.0, 2.0], [2.0, 4.0]]


@pytest.mark.parametrize(
    "function",
    [
        linalg.inv,
        linalg.cholesky,
        linalg.lu_factor,
        linalg.ldl_factor,
        lambda a: linalg.solve(a, a[0]),
    ],
)
def test_a_singular_matrix_is_refused(function):
    with pytest.raises(linalg.LinAlgError, match="the matrix is"):
        function(tinytensor.tensor(SINGULAR))


def test_a_singular_cholesky_factor_has_no_inverse():
    with pytest.raises(linalg.LinAlgError, match=r"^cholesky_inverse"):
        tinytensor.zeros(2, 2).cholesky_inverse()


@pytest.mark.parametrize("function", [linalg.svd, linalg.svdvals, linalg.eig, linalg.pinv])
def test_nan_is_refused_where_an_iteration_would_not_end(function):
    with pytest.raises(linalg.LinAlgError, match="NaN"):
        function(tinytensor.full((3, 3), math.nan))


def test_the_determinant_of_a_singular_matrix_has_a_gradient():
    matrices = tinytensor.tensor([SINGULAR, [[1.0, 2.0], [3.0, 4.0]]], requires_grad=True)
    matrices.det().sum().backward()
    assert_same(matrices.grad, torch.tensor([[[4.0, -2], [-2, 1]], [[4, -3], [-2, 1]]]))


def test_a_singular_matrix_has_an_infinite_condition_number():
    assert linalg.cond(tinytensor.tensor(SINGULAR), "nuc") == math.inf


def test_lu_can_do_without_pivoting():
    permutation, lower, upper = linalg.lu(tinytensor.tensor([[1.0, 2.0], [3.0, 4.0]]), pivot=False)
    assert permutation.numel() == 0
    assert (lower.tolist(), upper.tolist()) == ([[1, 0], [3, 1]], [[1, 2], [0, -2]])


@pytest.mark.parametrize("pivots", [[0, 1], [3, 1], [-1, 2], [1, -2]])
def test_pivots_that_would_lead_lapack_astray_are_refused(pivots):
    with pytest.raises(RuntimeError, match="pivots"):
        linalg.ldl_solve(tinytensor.eye(2), tinytensor.tensor(pivots).int(), tinytensor.eye(2))


def test_each_exponential_of_a_batch_is_scaled_by_itself():
    matrices = torch.randn(4, 3, 3, dtype=torch.float64)
    matrices = (matrices - matrices.mT) * torch.tensor([1e-9, 1, 300, math.nan]).view(4, 1, 1)
    assert_same(from_torch(matrices).matrix_exp(), matrices.matrix_exp(), 10)


def test_more_reflections_than_one_run():
    packed, scales = torch.geqrf(torch.randn(150, 140, dtype=torch.float64))
    assert_same(from_torch(packed).orgqr(from_torch(scales)), packed.orgqr(scales))
