import pytest
import torch

import tinytensor
from tests.harness import assert_same, from_torch


def symmetric(*shape):
    torch.manual_seed(0)
    noise = torch.randn(*shape, dtype=torch.float64)
    return noise + noise.mT


@pytest.mark.parametrize("largest", [True, False])
def test_lobpcg_solves_a_generalised_problem(largest):
    a, weights = symmetric(2, 30, 30), torch.linspace(1, 3, 30, dtype=torch.float64)
    b = from_torch(weights.diag())
    values, vectors = tinytensor.lobpcg(from_torch(a), 2, b, n=3, largest=largest, tol=1e-12)
    expected = torch.linalg.eigvalsh(a / weights.outer(weights).sqrt())
    assert_same(values, (expected.flip(-1) if largest else expected)[:, :2])
    assert (from_torch(a) @ vectors - b @ vectors * values.unsqueeze(-2)).abs().max() < 1e-9


def test_lobpcg_has_the_gradient_of_eigh():
    theirs = symmetric(12, 12).requires_grad_()
    ours = from_torch(theirs.detach()).requires_grad_()
    values, vectors = tinytensor.lobpcg(ours, 2, tol=1e-13)
    (values.square().sum() + vectors.pow(4).sum()).backward()
    values, vectors = torch.linalg.eigh(theirs)
    (values[-2:].square().sum() + vectors[:, -2:].pow(4).sum()).backward()
    assert_same(ours.grad, theirs.grad, 100)
