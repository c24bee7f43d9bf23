"""The products' kernels against SciPy, and what they do with indices that have gone bad."""

import numpy as np
import pytest
import scipy.sparse

import tinytensor as tt
from tests.harness import threads

pytestmark = pytest.mark.kernel

HEIGHT, DEPTH = 1300, 700


def skewed(dtype):
    """Rows from full to empty, with a run of empty ones longer than a kernel stages at once."""
    generator = np.random.default_rng(0)
    chances = np.r_[0, 1 / np.arange(1, 600) ** 0.8, np.zeros(690), np.ones(2), np.zeros(8)]
    mask = generator.random((HEIGHT, DEPTH)) < chances[:, None]
    return scipy.sparse.csr_array((generator.standard_normal(mask.shape) * mask).astype(dtype))


def as_ours(matrix, form):
    if form == "coo":
        coo, order = matrix.tocoo(), np.random.default_rng(1).permutation(matrix.nnz)
        indices = np.stack([coo.row, coo.col])[:, order]
        return tt.sparse_coo_tensor(indices, coo.data[order], matrix.shape)
    index = (part.astype(form) for part in (matrix.indptr, matrix.indices))
    return tt.sparse_csr_tensor(*index, matrix.data.copy(), matrix.shape)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("form", ["int64", "int32", "coo"])
def test_products_and_gradients_match_scipy_at_every_width(form, dtype):
    matrix, generator = skewed(dtype), np.random.default_rng(2)
    rows, columns = matrix.nonzero()
    tolerance = {"rtol": 0, "atol": 3e-4 if dtype == "float32" else 1e-11}
    for turn, width in enumerate([0, 1, 2, 3, 4, 7, 8, 16, 23, 48, 64, 100, 203]):
        dense, seed = (generator.standard_normal((n, width)).astype(dtype) for n in (DEPTH, HEIGHT))
        leaves = as_ours(matrix, form).requires_grad_(), tt.tensor(dense, requires_grad=True)
        with threads(1 + turn % 3):
            product = tt.sparse.mm(*leaves)
            product.backward(tt.tensor(seed))
        np.testing.assert_allclose(product.detach(), matrix @ dense, **tolerance)
        np.testing.assert_allclose(leaves[1].grad, matrix.T @ seed, **tolerance)
        dots = (seed[rows] * dense[columns]).sum(1)
        np.testing.assert_allclose(leaves[0].grad.values(), dots, **tolerance)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("block", [(1, 2), (2, 1), (5, 7), (4, 700)])
def test_products_of_blocks_and_their_gradients_match_scipy(block, dtype):
    matrix, generator = skewed(dtype)[:60].tobsr(block), np.random.default_rng(2)
    tolerance = {"rtol": 0, "atol": 3e-4 if dtype == "float32" else 1e-11}
    for turn, width in enumerate([0, 1, 3, 16, 23, 70]):
        dense, seed = (generator.standard_normal((n, width)).astype(dtype) for n in (DEPTH, 60))
        ours = tt.sparse_bsr_tensor(matrix.indptr, matrix.indices, matrix.data, matrix.shape)
        leaves = ours.requires_grad_(), tt.tensor(dense, requires_grad=True)
        with threads(1 + turn % 3):
            product = tt.sparse.mm(*leaves)
            product.backward(tt.tensor(seed))
        np.testing.assert_allclose(product.detach(), matrix @ dense, **tolerance)
        np.testing.assert_allclose(leaves[1].grad, matrix.T @ seed, **tolerance)
        mask = scipy.sparse.bsr_array(
            (matrix.data * 0 + 1, matrix.indices, matrix.indptr), (60, DEPTH)
        )
        expected = seed @ dense.T * mask.toarray()
        np.testing.assert_allclose(leaves[0].grad.to_dense(), expected, **tolerance)


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_a_sum_of_compressed_matrices_matches_scipy(device):
    first = skewed("float64")
    second = scipy.sparse.random_array(first.shape, density=0.01, format="csr", rng=0)
    found = as_ours(first, "int32").to(device) - as_ours(second, "int64").to(device)
    expected = first - second
    np.testing.assert_array_equal(found.crow_indices().cpu(), expected.indptr)
    np.testing.assert_array_equal(found.col_indices().cpu(), expected.indices)
    np.testing.assert_array_equal(found.values().cpu(), expected.data)


@pytest.mark.parametrize("reduce", ["amax", "amin"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_extremes_and_their_gradients_match_the_composite(reduce, dtype):
    dense = np.random.default_rng(3).integers(-2, 3, (DEPTH, 21)).astype(dtype)  # with ties
    matrix, found = skewed(dtype).sign(), []
    for device in ("cpu", "reference"):
        leaves = [
            x.to(device).requires_grad_() for x in (as_ours(matrix, "int32"), tt.tensor(dense))
        ]
        with threads(2):
            (result := tt.sparse.mm(*leaves, reduce)).sum().backward()
        found.append([x.cpu().tolist() for x in (result, leaves[0].grad.values(), leaves[1].grad)])
    assert found[0] == found[1]


@pytest.mark.parametrize("count", [1, 3])
def test_a_product_of_sparse_matrices_matches_scipy(count):
    first = skewed("float64")
    second = scipy.sparse.random_array((DEPTH, 9000), density=0.002, format="csr", rng=0)
    with threads(count):
        found = as_ours(first, "int32") @ as_ours(second, "coo")
    (expected := first @ second).sort_indices()
    np.testing.assert_array_equal(found.crow_indices(), expected.indptr)
    np.testing.assert_array_equal(found.col_indices(), expected.indices)
    np.testing.assert_allclose(found.values(), expected.data, atol=1e-12)


@pytest.mark.parametrize("width", [1, 4, 20])
def test_a_very_long_row_does_not_drift(width):
    count = 400_000
    row = tt.sparse_csr_tensor([0, count], tt.arange(count), tt.full((count,), 0.1))
    for matrix in (row, row.to_sparse_csc()):
        assert (matrix @ tt.ones(count, width))[0, -1].item() == pytest.approx(count / 10, rel=3e-5)


@pytest.mark.parametrize("bad", [-1, 10**6, 2**62, -(2**63)])
@pytest.mark.parametrize(("form", "part"), [("int64", 0), ("int64", 1), ("coo", 0), ("coo", 1)])
def test_an_index_that_is_overwritten_later_is_an_error(form, part, bad):
    matrix = as_ours(skewed("float32")[:40], form)
    index = matrix._indices() if form == "coo" else (matrix.crow_indices(), matrix.col_indices())
    index[part].numpy()[20] = bad  # which moves no version counter
    calls = [
        *(lambda width=width: matrix @ tt.ones(DEPTH, width) for width in (1, 40)),
        lambda: tt.ones(5, 40) @ matrix,
    ]
    if form != "coo":
        calls.append(lambda: (matrix + tt.eye(40, DEPTH).to_sparse_csr()).to_dense())
        calls.append(lambda: tt.sparse.mm(matrix, tt.ones(DEPTH, 5), "amax"))
        calls.append(lambda: tt.sparse.sampled_addmm(matrix, tt.ones(40, 5), tt.ones(5, DEPTH)))
    for call in calls:
        with threads(2), pytest.raises(RuntimeError, match="sparse"):
            call()
