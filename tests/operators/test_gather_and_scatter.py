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


@pytest.mark.parametrize("size", [3, 300_000])
def test_one_bad_index_at_the_end_leaves_the_target_alone(size):
    index = tinytensor.zeros(100_000, dtype=tinytensor.int64)
    index[-1] = 2**32
    target = tinytensor.zeros(size)
    with threads(3), pytest.raises(IndexError, match="index_add: index 4294967296"):
        target.index_add_(0, index, tinytensor.ones(100_000))
    assert not target.any()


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


@pytest.mark.parametrize("bad", [-301, 300, 2**40, -(2**63)])
def test_one_bad_index_among_many_is_found_while_reading(bad):
    table, index = tinytensor.ones(300, 300), tinytensor.zeros(100_000, dtype=tinytensor.int64)
    index[77_777] = bad
    with threads(3):
        for read in (
            lambda: table[index],
            lambda: table[0, index],
            lambda: table[index * 0, index],
        ):
            with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
                read()


def test_more_index_tensors_than_one_pass_takes():
    check_kernel(lambda lib, x, index: x[tuple(index)], T(2, 2, 2, 2, 2, 2, 2), Index(7, 9, high=2))


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_cat_of_many_small_pieces(dim):
    shapes = [(*(31, 29, 7)[:dim], size, *(31, 29, 7)[dim + 1 :]) for size in (1, 0, 17, 3, 40)]
    check_kernel("cat", [T(*shape) for shape in shapes * 2], dim)


@pytest.mark.parametrize("name", ["tril", "triu"])
def test_triangles_of_many_matrices(name):
    check_kernel(name, T(5, 211, 190), -3)
    check_kernel(lambda lib, x: getattr(x.clone().mT, name + "_")(2), T(5, 211, 190))


def test_an_element_that_is_left_out_shares_no_gradient_of_a_tie():
    start, source = tinytensor.zeros(1), tinytensor.zeros(2, requires_grad=True)
    start.scatter_reduce(
        0, tinytensor.tensor([0, 0]), source, "amax", include_self=False
    ).backward()
    assert source.grad.tolist() == [0.5, 0.5]


def test_second_gradient_of_a_product_with_zeros():
    source = tinytensor.tensor([0.0, 3, 0, 0, 2, 5], dtype=tinytensor.float64, requires_grad=True)
    start = tinytensor.tensor([2.0, 4, 0], dtype=tinytensor.float64, requires_grad=True)
    index = tinytensor.tensor([0, 0, 1, 1, 1, 2])
    check = tinytensor.autograd.gradgradcheck
    assert check(lambda x, y: x.scatter_reduce(0, index, y, "prod"), (start, source))


def test_as_strided_scatter_passes_the_gradient_of_what_it_keeps():
    whole, part = (tinytensor.ones(size, requires_grad=True) for size in (4, 2))
    whole.as_strided_scatter(part, (2,), (1,), 1).backward(tinytensor.arange(1.0, 5))
    assert (whole.grad.tolist(), part.grad.tolist()) == ([1, 0, 0, 4], [2, 3])


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize("dtype", [tinytensor.float16, tinytensor.bfloat16])
@pytest.mark.parametrize("rows", [3, 30_000])
def test_half_precision_totals_do_not_stop_growing(device, dtype, rows):
    totals = tinytensor.zeros(rows, 2, dtype=dtype, device=device)
    totals[0] = 7
    index = tinytensor.ones(4096, dtype=tinytensor.int64, device=device)
    totals.index_add_(0, index, totals.new_ones(4096, 2))
    assert totals[:3, 1].tolist() == [7, 4096, 0]
