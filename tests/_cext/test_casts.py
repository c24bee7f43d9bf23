"""The cast loops, which copy between any two dtypes and stage the operands of maps."""

import numpy as np
import pytest
import torch

import tinytensor
from tests.harness import ALL, COMPLEXES, FLOATS, T, assert_same, call, from_torch, to_torch

pytestmark = [pytest.mark.kernel, pytest.mark.filterwarnings("ignore:Casting complex")]

HALVES = [torch.float16, torch.bfloat16]
DEVICES = ["cpu", "reference"]
NEAR = [(sign, step) for sign in (1, -1) for step in (-1, 0, 1)]


def converted(values, dtype, device="cpu"):
    target = from_torch(torch.zeros(values.shape, dtype=dtype), device)
    return to_torch(target.copy_(from_torch(values, device)))


def assert_same_bits(ours, theirs):
    """Signs of zero count. One NaN is as good as another."""
    assert torch.equal(ours.isnan(), theirs.isnan())
    bits = {2: torch.int16, 4: torch.int32, 8: torch.int64}[theirs.itemsize]
    numbers = ~theirs.isnan()
    assert torch.equal(ours[numbers].view(bits), theirs[numbers].view(bits))


def every_value(dtype):
    return torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("source", ALL, ids=str)
def test_every_pair_of_dtypes_converts_in_every_layout(source, device):
    for target in ALL:
        low = 0 if target == torch.uint8 else -100  # C leaves a negative float there undefined
        for shape, layout in [
            ((5, 37), None),
            ((5, 37), "permuted"),
            ((37,), "sliced"),
            ((), None),
        ]:
            sample = call(T(5, 37, dtype=target), T(*shape, low=low, high=100))
            (theirs, values), _ = sample.build(source, layout)
            ours = from_torch(theirs, device).copy_(from_torch(values, device))
            assert_same(ours, theirs.copy_(values), 0)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("half", HALVES, ids=str)
def test_every_half_precision_value_widens_and_returns_exactly(half, device):
    values = every_value(half)
    for wide in (torch.float32, torch.float64):
        assert_same_bits(converted(values, wide, device), values.to(wide))
        assert_same_bits(converted(values.to(wide), half, device), values)
    for other in HALVES:
        assert_same_bits(converted(values, other, device), values.to(other))
    assert torch.equal(converted(values, torch.bool, device), values.bool())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("half", HALVES, ids=str)
def test_narrowing_rounds_to_the_nearest_and_ties_to_even(half, device):
    steps = every_value(half).double()
    steps = steps[steps.isfinite() & (steps >= 0)].sort().values
    steps = torch.cat([steps, 2 * steps[-1:] - steps[-2:-1]])  # where the next value would be
    ties = ((steps[1:] + steps[:-1]) / 2).float()
    beside = [ties.nextafter(torch.tensor(goal)) for goal in (0.0, torch.inf)]
    values = torch.cat([ties, *beside])
    values = torch.cat([values, -values])
    assert_same_bits(converted(values, half, device), values.to(half))


@pytest.mark.parametrize("half", HALVES, ids=str)
def test_random_float32_bit_patterns_narrow_as_in_pytorch(half):
    bits = np.random.default_rng(0).integers(0, 2**32, 300_000, dtype=np.uint32)
    values = torch.from_numpy(bits.view(np.float32))
    assert_same_bits(converted(values, half), values.to(half))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("target", ALL, ids=str)
def test_large_integers_wrap_or_round(target, device):
    edges = [sign * 2**power + step for power in (7, 8, 15, 24, 31, 53, 62) for sign, step in NEAR]
    values = torch.tensor([*edges, -(2**63), 2**63 - 1])
    assert torch.equal(converted(values, target, device), values.to(target))


@pytest.mark.parametrize("device", DEVICES)
def test_anything_but_zero_is_true(device):
    values = torch.tensor([0, -0.0, 1e-300, torch.nan, torch.inf, 1e-300j], dtype=torch.complex128)
    assert converted(values, torch.bool, device).tolist() == [False] * 2 + [True] * 4
    assert converted(values.real, torch.bool, device).tolist() == [False, False, *[True] * 3, False]


def test_casts_to_complex_keep_infinite_parts_and_the_sign_of_zero():
    for dtype in (tinytensor.complex64, tinytensor.complex128):
        number = tinytensor.tensor(complex(-0.0, float("inf"))).to(dtype).item()
        assert repr(number) == "(-0+infj)"
        assert repr(tinytensor.tensor(-0.0).to(dtype).item()) == "(-0+0j)"
    assert repr(tinytensor.tensor(-0.0).item()) == "-0.0"


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("source", [*FLOATS, *COMPLEXES], ids=str)
def test_infinities_and_signed_zeros_survive(source, device):
    parts = torch.tensor([torch.inf, -torch.inf, torch.nan, -0.0, 0.0, 1e300, -1e-300], dtype=float)
    values = torch.view_as_complex(torch.cartesian_prod(parts, parts)).to(source)
    for target in (*FLOATS, *COMPLEXES):
        both = converted(values, target, device), values.to(target)
        assert_same_bits(*(torch.view_as_real(x) if target.is_complex else x for x in both))
