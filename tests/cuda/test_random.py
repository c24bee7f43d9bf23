"""The GPU's random numbers are its own, so they are compared with their distributions."""

import pytest
from scipy import stats

import tinytensor as tt
from tinytensor.devices import get_backend
from tinytensor.devices.generator import CounterGenerator
from tinytensor.devices.reference import random as reference
from tinytensor_cuda import sampling

COUNT = 4001


def drawn(name, dtype, *parameters):
    out = tt.empty(COUNT, dtype=dtype, device="cuda")
    tt.manual_seed(0)
    get_backend("cuda").random(name, out, None, *parameters)
    return out.cpu().double().numpy()


def each(value):
    return tt.full((COUNT,), value, dtype=tt.float64, device="cuda")


def test_every_distribution_of_the_reference_has_a_kernel():
    assert sampling.DISTRIBUTIONS.keys() == reference.DISTRIBUTIONS.keys()


def test_philox_gives_the_published_words_for_a_zero_key_and_counter():
    out = tt.empty(2, dtype=tt.int64, device="cuda")
    get_backend("cuda").random("integers", out, CounterGenerator("cuda").manual_seed(0), 0, 2**64)
    assert [word % 2**64 for word in out.tolist()] == [0x6627E8D5E169C58D, 0xBC57AC4C9B00DBD8]


@pytest.mark.parametrize("dtype", [tt.float16, tt.float32, tt.float64], ids=str)
def test_continuous_distributions(dtype):
    for samples, law in (
        (drawn("uniform", dtype, -1, 3), stats.uniform(-1, 4)),
        (drawn("normal", dtype, 1, 2), stats.norm(1, 2)),
        (drawn("exponential", dtype, 4), stats.expon(0, 0.25)),
    ):
        assert stats.kstest(samples, law.cdf).pvalue > 1e-3
        assert abs(stats.pearsonr(samples[:-1], samples[1:])[0]) < 0.06


@pytest.mark.parametrize("shape", [0.2, 1, 30])
def test_gamma(shape):
    assert (
        stats.kstest(drawn("gamma", tt.float64, each(shape)), stats.gamma(shape).cdf).pvalue > 1e-3
    )


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda: drawn("integers", tt.int16, -3, 8, False), stats.randint(-3, 8)),
        (lambda: drawn("bernoulli", tt.bool, 0.3), stats.bernoulli(0.3)),
        *(
            (lambda n=n: drawn("poisson", tt.float64, each(n)), stats.poisson(n))
            for n in (2, 20, 1e6)
        ),
        *(
            (lambda n=n: drawn("binomial", tt.float64, each(n), each(0.3)), stats.binom(n, 0.3))
            for n in (5, 40, 10**6)
        ),
    ],
)
def test_discrete_distributions(draw, law):
    samples = draw()
    for point in law.ppf([0.05, 0.3, 0.5, 0.7, 0.95]):
        assert (samples <= point).mean() == pytest.approx(law.cdf(point), abs=0.03)


def test_a_rounded_uniform_stays_below_its_top():
    assert drawn("uniform", tt.bfloat16, 0, 1).max() < 1


def test_certain_and_impossible_events():
    assert drawn("bernoulli", tt.bool, 1).all() and not drawn("bernoulli", tt.bool, 0).any()


def test_a_permutation_has_every_number_once():
    order = tt.randperm(2500, device="cuda").tolist()
    assert sorted(order) == list(range(2500)) != order


def test_categories_follow_their_weights():
    tt.manual_seed(0)
    weights = tt.tensor([[0.0, 1, 0, 3, 0], [1, 0, 0, 0, 0]], device="cuda")
    first, second = tt.multinomial(weights, COUNT, True).cpu()
    assert set(first.tolist()) == {1, 3} and not second.any()
    assert (first == 3).float().mean().item() == pytest.approx(0.75, abs=0.03)


def test_a_strided_tensor_is_filled_and_its_gaps_are_not():
    x = tt.zeros(9, device="cuda")
    x[1::2].uniform_(1, 2)
    x[1:2].normal_(10)
    assert (x > 0).tolist() == [False, True] * 4 + [False]
