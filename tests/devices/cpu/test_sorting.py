"""The radix sort and the shortlist of topk, on either side of their thresholds."""

import pickle
from math import inf, nan

import pytest
import torch

import tinytensor
from tests.harness import T, assert_same, check_kernel, from_torch, threads, to_torch

pytestmark = pytest.mark.kernel

DTYPES = [torch.float32, torch.float64, torch.float16, torch.int64, torch.int8]


def awkward(dtype, *shape):
    """Random values with many ties, and the extremes of the dtype among them."""
    generator = torch.manual_seed(0)
    pool = torch.randn(200, generator=generator, dtype=torch.float64).mul(40).to(dtype)
    if dtype.is_floating_point:
        pool[:6] = torch.tensor([nan, -nan, inf, -inf, 0.0, -0.0])
    else:
        pool[:2] = torch.tensor([torch.iinfo(dtype).min, torch.iinfo(dtype).max])
    return pool[torch.randint(200, shape, generator=generator)]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [1, 16, 17, 48, 49, 65, 1031])
@pytest.mark.parametrize("descending", [False, True])
def test_sort_is_stable_and_topk_is_its_beginning(dtype, length, descending):
    rows = awkward(dtype, 37, length)
    for theirs, dim in ((rows, 1), (rows.t().contiguous(), 0)):
        values, indices = theirs.sort(dim=dim, descending=descending, stable=True)
        ours = from_torch(theirs)
        with threads(2 + dim):
            assert_same(ours.sort(dim, descending).values, values)
            assert_same(ours.argsort(dim, descending), indices)
            for k in {1, 4, 8, 9, 24, 25, 249, 250, length} & set(range(length + 1)):
                found = to_torch(ours.topk(k, dim, descending).indices)
                assert found.equal(indices.narrow(dim, 0, k))


def test_topk_of_lines_that_are_constant_or_in_order():
    rising = tinytensor.arange(1000.0)
    assert rising.topk(3).indices.tolist() == [999, 998, 997]
    assert rising.topk(3, largest=False).indices.tolist() == [0, 1, 2]
    assert tinytensor.zeros(1000).topk(3).indices.tolist() == [0, 1, 2]


def test_gradients_of_long_lines():
    check_kernel("sort", T(67, 1031), stable=True)
    check_kernel("topk", T(67, 1031, distinct=True), 10)


def test_results_have_named_fields_and_can_be_pickled():
    result = pickle.loads(pickle.dumps(tinytensor.tensor([3, 1, 2]).sort()))
    assert isinstance(result, tinytensor.return_types.sort)
    assert (result.values.tolist(), result.indices.tolist()) == ([1, 2, 3], [1, 2, 0])
    assert repr(result) == repr(torch.tensor([3, 1, 2]).sort())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int64])
def test_sort_of_a_line_that_outgrows_the_cache(dtype):
    generator = torch.manual_seed(0)
    spread = torch.randn(40_000, generator=generator, dtype=torch.float64).mul(1e12).to(dtype)
    theirs = torch.cat([spread, awkward(dtype, 20_000)])
    for line in (theirs, theirs.sort().values):
        assert_same(from_torch(line).argsort(), line.argsort(stable=True))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [1, 48, 49, 1031])
def test_selection_finds_what_a_stable_sort_does(dtype, length):
    theirs = awkward(dtype, length, 37)
    ours, (values, indices) = from_torch(theirs), theirs.sort(dim=0, stable=True)
    with threads(3):
        for k in {1, (length + 1) // 2, length}:
            assert_same(tuple(ours.kthvalue(k, 0)), (values[k - 1], indices[k - 1]))
        assert_same(ours.median(0).values, theirs.median(0).values)
        assert_same(ours.nanmedian(0).values, theirs.nanmedian(0).values)


def test_median_of_a_constant_line_is_its_middle():
    assert tinytensor.ones(101).median(0).indices.item() == 50


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [0, 1, 2, 64, 333])
@pytest.mark.parametrize("right", [False, True])
def test_searchsorted_in_many_rows(dtype, length, right):
    sequences = awkward(dtype, 29, length).nan_to_num(0, inf, -inf).sort().values
    values = awkward(dtype, 29, 401)
    with threads(3):
        found = tinytensor.searchsorted(from_torch(sequences), from_torch(values), right=right)
    assert_same(found, torch.searchsorted(sequences, values, right=right))


def test_a_nan_in_a_sorted_sequence_is_larger_than_any_number():
    sequence = tinytensor.tensor([1, nan, nan, nan, nan])
    assert tinytensor.searchsorted(sequence, tinytensor.tensor([0, 2, inf])).tolist() == [0, 1, 1]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_histograms_agree_on_values_that_lie_on_edges(dtype):
    theirs = torch.arange(-500, 30_500, dtype=dtype) / 1000
    with threads(3):
        assert_same(from_torch(theirs).histc(70, 0.1, 29.9), theirs.histc(70, 0.1, 29.9), 0)
        assert_same(from_torch(theirs).histogram(310).hist, theirs.histogram(310).hist, 0)


def test_histc_counts_integers_as_it_does_on_a_gpu():
    counts = tinytensor.tensor([0, 3, 3, 1, 7], dtype=tinytensor.int32).histc(4, 0, 3)
    assert (counts.dtype, counts.tolist()) == (tinytensor.int32, [1, 1, 0, 2])
