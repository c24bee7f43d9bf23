"""The indexing kernels at sizes where they share their work among threads."""

import pytest
import torch

import tinytensor
from tests.harness import Index, T, assert_same, check_kernel, from_torch, threads


def test_embedding_of_many_repeated_rows():
    check_kernel("nn.functional.embedding", Index(7, 301, high=50), T(50, 67))


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_whole_slices_along_each_dimension(dim):
    check_kernel("index_select", T(19, 23, 37), dim, Index(150, high=19))


@pytest.mark.parametrize("dim", [0, 1])
def test_an_index_for_every_element(dim):
    check_kernel("gather", T(211, 233), dim, Index(203, 229, high=211))


@pytest.mark.parametrize("dims", [(0,), (2,), (0, 1, 2)])
def test_flip_of_a_large_tensor(dims):
    check_kernel("flip", T(19, 67, 53), dims)


@pytest.mark.parametrize("shape", [(40000,), (300, 130), (3, 400, 40)])
@pytest.mark.parametrize("expanded", [False, True])
@pytest.mark.parametrize("combine", ["assign", "sum", "prod", "max", "min"])
def test_scatter_gives_the_reference_bits_on_any_number_of_threads(shape, expanded, combine):
    torch.manual_seed(0)
    dim = max(len(shape) - 2, 0)
    index = from_torch(torch.randint(-9, 9, shape))
    index = index[..., :1].expand(shape) if expanded else index
    source = from_torch(torch.rand(shape) * 0.02 + 0.99)

    def scattered(device):
        out = tinytensor.ones(*shape[:dim], 9, *shape[dim + 1 :], device=device)
        out._backend.scatter(out, dim, index.to(device), source.to(device), combine, True)
        return out.tolist()

    expected = scattered("reference")
    for count in (1, 2, 3):
        with threads(count):
            assert scattered("cpu") == expected


def test_one_bad_index_at_the_end_leaves_the_target_alone():
    index = tinytensor.zeros(100_000, dtype=tinytensor.int64)
    index[-1] = 2**32
    target = tinytensor.zeros(3)
    with threads(3), pytest.raises(IndexError, match="index_add: index 4294967296"):
        target.index_add_(0, index, tinytensor.ones(100_000))
    assert target.tolist() == [0, 0, 0]


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.float32])
def test_nonzero_of_a_large_tensor(count, dtype):
    torch.manual_seed(0)
    theirs = (torch.randint(0, 3, (13, 101, 29)) * 64).to(dtype)
    with threads(count):
        assert_same(from_torch(theirs).nonzero(), theirs.nonzero())


def test_elements_of_a_source_beyond_the_index_get_no_gradient():
    source = tinytensor.ones(2, 3, requires_grad=True)
    tinytensor.zeros(2, 2).scatter(1, tinytensor.tensor([[1, 0]]), source).sum().backward()
    assert source.grad.tolist() == [[1, 1, 0], [0, 0, 0]]
