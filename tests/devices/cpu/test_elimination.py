import pytest
import torch

import tinytensor
from tests.harness import assert_same, from_torch

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("size", [1, 3, 16, 17, 49, 96, 130])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_sizes_around_the_vectors_and_blocks(size, dtype):
    torch.manual_seed(size)
    noise = torch.randn(3, size, size, dtype=dtype) / (4 * size**0.5)
    positive = noise + noise.mT + 2 * torch.eye(size)
    shuffled = positive[:, torch.randperm(size)] / 2
    sides = torch.randn(3, size, 67, dtype=dtype)
    for name, args, options in [
        ("cholesky", [positive], {}),
        ("lu_factor", [shuffled], {}),
        ("lu_factor", [shuffled[..., : size // 2 + 1]], {}),
        ("det", [shuffled], {}),
        ("solve", [shuffled, sides], {}),
        ("solve_triangular", [positive, sides], {"upper": False}),
        ("solve_triangular", [positive.mT, sides[..., :1]], {"upper": True, "unitriangular": True}),
    ]:
        ours = getattr(tinytensor.linalg, name)(*map(from_torch, args), **options)
        assert_same(ours, getattr(torch.linalg, name)(*args, **options), 20)
