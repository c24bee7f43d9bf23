"""The loops of reduce, arg_reduce and scan, at sizes that cross vectors, tiles and threads."""

from math import inf, nan

import numpy as np
import pytest
import torch

import tinytensor
from tests.harness import T, assert_same, check_kernel, from_torch, threads

pytestmark = pytest.mark.kernel

# Many short rows, a few long ones, more outputs than a tile, narrow columns, and both at once.
CASES = [
    ((1031, 67), 1),
    ((4099, 5), 1),
    ((1, 70001), 1),
    ((5, 20011), 1),
    ((67, 3083), 0),
    ((517, 131), 0),
    ((30011, 3), 0),
    ((11, 5, 23, 57), (0, 2, 3)),
    ((300, 3, 7, 19), (0, 2)),
    ((2051, 5, 3), 1),
]


@pytest.mark.parametrize("name", ["sum", "mean", "amax", "amin", "var", "std"])
@pytest.mark.parametrize(("shape", "dim"), CASES)
def test_reductions_agree_with_float64(name, shape, dim):
    check_kernel(name, T(*shape), dim)


@pytest.mark.parametrize(("shape", "dim"), CASES)
def test_norms_agree_with_float64(shape, dim):
    check_kernel("norm", T(*shape), 2, dim)


@pytest.mark.parametrize(("shape", "dim"), CASES[:2] + CASES[4:6])
def test_products_agree_with_float64(shape, dim):
    check_kernel("prod", T(*shape, low=0.9, high=1.1), dim)


@pytest.mark.parametrize("name", ["argmax", "argmin", "cumsum"])
@pytest.mark.parametrize(("shape", "dim"), CASES[:7])
def test_loops_along_lines_agree_with_float64(name, shape, dim):
    check_kernel(name, T(*shape), dim)


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.int16, torch.bool])
@pytest.mark.parametrize("dim", [0, 1, (0, 1)])
def test_staged_inputs_are_folded_whole(dtype, dim):
    theirs = torch.randint(-3, 9, (259, 2 * 1201), generator=torch.manual_seed(0)).to(dtype)
    for view in (theirs, theirs[:, ::2], theirs[:1].expand(259, -1), theirs[:, :1].expand(-1, 99)):
        for name in ("sum", "amin", "any", "count_nonzero"):
            with threads(3):
                assert_same(getattr(from_torch(view), name)(dim), getattr(view, name)(dim))


@pytest.mark.parametrize("length", [1, 7, 8, 9, 33, 300])
def test_the_first_nan_or_tie_is_found_wherever_it_lies(length):
    places = np.arange(length)
    for marked in (nan, inf, -1.0):
        items = np.where(places >= places[:, None], marked, -2.0).astype(np.float32)
        lone = np.where(places == places[:, None], marked, -2.0).astype(np.float32)
        for array in (items, lone):
            for x, dim in ((tinytensor.tensor(array), 1), (tinytensor.tensor(array.T.copy()), 0)):
                assert x.argmax(dim).tolist() == (-x).argmin(dim).tolist() == places.tolist()
                np.testing.assert_array_equal(x.amax(dim).numpy(), marked)
                np.testing.assert_array_equal((-x).amin(dim).numpy(), -marked)


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_a_million_equal_terms_do_not_drift(device):
    x = tinytensor.full((1_000_000, 3), 0.1, device=device)
    exact = float(np.float32(0.1)) * 1_000_000
    for total in (x.sum(0), x.t().contiguous().sum(1), x.cumsum(0)[-1], x.mean(0) * 1e6):
        assert total.tolist() == pytest.approx([exact] * 3, rel=2e-7)


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_variance_ignores_a_large_offset(device):
    array = (1e6 + np.arange(1000) % 3 / 16).astype(np.float32)
    found = tinytensor.tensor(array, device=device).var().item()
    assert found == pytest.approx(array.astype(np.float64).var(ddof=1), rel=1e-5)


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize("scale", [1e25, 1e-25])
@pytest.mark.parametrize("p", [2, 3])
def test_a_norm_survives_powers_that_leave_float32(device, scale, p):
    x = tinytensor.tensor([3 * scale, -4 * scale], device=device, requires_grad=True)
    length, exact = x.norm(p), (3**p + 4**p) ** (1 / p)
    length.backward()
    assert length.item() / scale == pytest.approx(exact, rel=1e-6)
    assert x.grad.tolist() == pytest.approx(
        [(3 / exact) ** (p - 1), -((4 / exact) ** (p - 1))], 1e-5
    )


def test_the_mean_of_halves_does_not_overflow():
    assert tinytensor.full((1000,), 60000.0, dtype=tinytensor.float16).mean().item() == 60000


def test_equal_calls_give_equal_bits():
    x = from_torch(torch.randn(3001, 257, dtype=torch.float64, generator=torch.manual_seed(0)))
    with threads(3):
        assert len({(x.sum().item(), *x.sum(0).tolist()) for _ in range(10)}) == 1


@pytest.mark.kernel
@pytest.mark.parametrize("name", ["amax", "amin"])
def test_the_extreme_or_a_nan_is_found_at_every_place_of_a_long_row(name):
    for special in (7.0 if name == "amax" else -7.0, float("nan")):
        rows = tinytensor.rand(333, 333)
        rows.diagonal().fill_(special)
        found = getattr(rows, name)(1)
        assert found.isclose(tinytensor.tensor(special), equal_nan=True).all()


@pytest.mark.parametrize("dim", [0, 1])
def test_long_scans_and_their_gradients(dim):
    check_kernel("cummax", T(67, 531, distinct=True), dim)
    check_kernel("logcumsumexp", T(67, 531, low=-20, high=20), dim)
    check_kernel("cumprod", T(67, 531, low=0.9, high=1.1), dim)


def test_logcumsumexp_passes_a_gradient_round_masked_elements():
    x = tinytensor.tensor([-inf, -inf, 0.0, -inf, 0.0], requires_grad=True)
    x.logcumsumexp(0)[2:].sum().backward()
    assert x.grad.tolist() == pytest.approx([0, 0, 2.5, 0, 0.5])


def test_nansum_keeps_a_nan_that_the_sum_itself_makes():
    x = tinytensor.full((200_000,), nan)
    x[0], x[1] = inf, -inf
    with threads(3):
        assert x.nansum().isnan()
        assert x[1:].nansum().item() == -inf
