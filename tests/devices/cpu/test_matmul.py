import itertools

import pytest
import torch

import tinytensor
from tests.harness import T, assert_same, check_kernel, from_torch, to_torch

pytestmark = pytest.mark.kernel

# (rows, depth, columns), chosen to end inside a tile, a panel, a chunk and a block of each path.
SHAPES = [
    (1, 1, 1),
    (1, 333, 130),
    (130, 333, 1),
    (3, 100, 517),
    (8, 67, 301),
    (301, 67, 7),
    (13, 1100, 70),
    (40, 1030, 203),
    (97, 33, 49),
    (203, 600, 270),
    (100, 1, 100),
    (3, 20011, 5),
]


def flipped(matrix, flip):
    return matrix.mT if flip else matrix


@pytest.mark.parametrize(("rows", "depth", "columns"), SHAPES)
@pytest.mark.parametrize(("flip_a", "flip_b"), list(itertools.product([False, True], repeat=2)))
def test_products_of_plain_and_transposed_matrices(rows, depth, columns, flip_a, flip_b):
    a = T(depth, rows) if flip_a else T(rows, depth)
    b = T(columns, depth) if flip_b else T(depth, columns)
    check_kernel(lambda lib, a, b: flipped(a, flip_a) @ flipped(b, flip_b), a, b)


@pytest.mark.parametrize(("rows", "depth", "columns"), SHAPES)
def test_linear_adds_its_bias_on_every_path(rows, depth, columns):
    check_kernel("nn.functional.linear", T(rows, depth), T(columns, depth), T(columns))


@pytest.mark.parametrize(("rows", "depth", "columns"), SHAPES)
def test_float64_products(rows, depth, columns):
    shapes = [(rows, depth), (columns, depth), (columns,)]
    theirs = [torch.randn(shape, dtype=torch.float64) for shape in shapes]
    ours = tinytensor.nn.functional.linear(*map(from_torch, theirs))
    expected = torch.nn.functional.linear(*theirs)
    torch.testing.assert_close(to_torch(ours), expected, rtol=1e-12, atol=1e-11)


def test_batches_that_broadcast_and_do_not_divide_among_threads():
    check_kernel(lambda lib, a, b: a @ b.mT, T(5, 1, 37, 40), T(7, 70, 40))
    check_kernel(lambda lib, a, b: a.transpose(0, 1) @ b, T(2, 5, 100), T(5, 100, 300))


def test_operands_with_no_unit_stride():
    check_kernel(lambda lib, a, b: a[::2, ::3] @ b[::2, ::2], T(120, 150), T(100, 180))
    check_kernel(lambda lib, a, b: a.expand(60, 70) @ b.expand(70, 80), T(), T(70, 1))


@pytest.mark.parametrize(
    ("first", "second"),
    [((3, 700, 3, 3), (700, 3, 1)), ((900, 4, 4), (900, 4, 4)), ((300, 1, 77), (300, 77, 1))],
)
def test_batches_of_tiny_products(first, second):
    check_kernel("matmul", T(*first), T(*second))


def test_a_long_dot_product():
    check_kernel("dot", T(200_003, low=0), T(200_003, low=0))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.complex64])
@pytest.mark.parametrize("rows", [1, 6, 17])
@pytest.mark.parametrize("by_columns", [False, True])
def test_few_rows_in_other_dtypes(dtype, rows, by_columns):
    first = torch.randn(2, rows, 43, dtype=dtype) / 4
    second = torch.randn(2, 43, 601, dtype=dtype)
    second = second.mT.contiguous().mT if by_columns else second
    wide = torch.promote_types(dtype, torch.float64)
    expected = (first.to(wide) @ second.to(wide)).to(dtype)
    assert_same(from_torch(first) @ from_torch(second), expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_every_half_precision_weight_is_widened_exactly(dtype):
    weights = torch.zeros(2**16, 16, dtype=dtype)
    weights[:, 5] = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    ours = from_torch(torch.ones(16, dtype=dtype)) @ from_torch(weights).t()
    assert_same(ours, weights[:, 5], 0)


@pytest.mark.parametrize("largest", [2**20, 2**28])
def test_integer_products_are_exact_beyond_float64(largest):
    first, second = torch.randint(-largest, largest, (2, 20, 20))
    assert_same(from_torch(first) @ from_torch(second), first @ second)


def test_a_large_half_precision_layer_is_widened_in_strips():
    input, weight, bias = (
        torch.randn(size).half() / 8 for size in [(17, 2100), (601, 2100), [601]]
    )
    ours = tinytensor.nn.functional.linear(*map(from_torch, (input, weight, bias)))
    assert_same(ours, torch.addmm(bias.double(), input.double(), weight.double().t()).half())
