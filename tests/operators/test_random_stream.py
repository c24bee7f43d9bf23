import threading

import pytest
import torch

import tinytensor
from tests.harness import assert_same, from_torch, threads, to_torch

DEVICES = ["cpu", "reference"]

# Long enough to cross the batches and the refills of the state, at odd places.
DRAWS = {
    "uniform": lambda x: x.uniform_(-0.3, 0.7),
    "normal": lambda x: x.normal_(1, 2),
    "strided normal": lambda x: x[::2].normal_(),
    "bernoulli": lambda x: x.bernoulli_(0.3),
    "certain": lambda x: x.bernoulli_(1.0) + x.clone().bernoulli_(0.0),
    "exponential": lambda x: x.exponential_(2),
    "small integers": lambda x: x.random_(-5, 200),
    "rounded integers": lambda x: x.random_(-3002, 3004),
    "any integers": lambda x: x.random_(),
}


@pytest.mark.kernel
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_a_seed_gives_pytorchs_numbers_draw_after_draw(device, dtype):
    tinytensor.manual_seed(7)
    torch.manual_seed(7)
    for length in (1, 15, 16, 17, 623, 2501):
        for draw in DRAWS.values():
            theirs = torch.zeros(length, dtype=getattr(torch, dtype))
            ours = tinytensor.zeros(length, dtype=getattr(tinytensor, dtype), device=device)
            torch.testing.assert_close(to_torch(draw(ours)), draw(theirs))
    assert tinytensor.rand(3).tolist() == torch.rand(3).tolist()


@pytest.mark.kernel
def test_uniform_floats_match_to_the_bit_and_normal_ones_nearly():
    ours, theirs = (
        [lib.manual_seed(1) and lib.empty(200_000).uniform_(-0.3, 0.7), lib.randn(200_000)]
        for lib in (tinytensor, torch)
    )
    assert torch.equal(to_torch(ours[0]), theirs[0])
    assert (to_torch(ours[1]) - theirs[1]).abs().max() < 3e-6


@pytest.mark.parametrize("device", DEVICES)
def test_rounding_never_leaves_the_range(device):
    assert tinytensor.rand(5000, dtype=tinytensor.bfloat16, device=device).max() < 1
    assert tinytensor.empty(50, device=device).uniform_(2**23, 2**23 + 1).max() == 2**23
    with pytest.warns(UserWarning, match="skips integers"):
        halves = tinytensor.empty(500, dtype=tinytensor.half, device=device).random_(-3003, -2996)
    assert -3003 <= halves.min().item() <= halves.max().item() < -2996


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("bounds", [(-(2**63), None), (-(2**63), 2**63 - 1), (0, 2**28), (5, None)])
def test_the_widest_ranges_of_integers(device, bounds):
    tinytensor.manual_seed(3)
    torch.manual_seed(3)
    ours = tinytensor.empty(9, dtype=tinytensor.int64, device=device).random_(*bounds)
    assert ours.tolist() == torch.empty(9, dtype=torch.int64).random_(*bounds).tolist()


@pytest.mark.kernel
@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("arrange", [lambda x: x, lambda x: x.t(), lambda x: x[:, 1::2]])
def test_dropout_and_its_gradient_at_a_size_for_threads(count, arrange):
    values, upstream = torch.randn(2, 331, 403)
    values[0, :9] = float("nan")
    results = []
    for lib, convert in ((tinytensor, from_torch), (torch, torch.clone)):
        leaf = convert(values).requires_grad_()
        lib.manual_seed(2)
        with threads(count):
            result = lib.nn.functional.dropout(arrange(leaf), 0.1)
            result.backward(arrange(convert(upstream)))
        results.append((result.detach(), leaf.grad))
    for ours, theirs in zip(*results, strict=True):
        assert_same(ours, theirs)


def test_a_generator_leaves_the_default_stream_alone():
    before = tinytensor.get_rng_state()
    ours = tinytensor.randperm(9, generator=tinytensor.Generator())
    assert ours.tolist() == torch.randperm(9, generator=torch.Generator()).tolist()
    assert tinytensor.get_rng_state().tolist() == before.tolist()


@pytest.mark.parametrize("drawn", [0, 3, 624])
def test_states_pass_to_and_from_pytorch(drawn):
    for source, target in ((tinytensor, torch), (torch, tinytensor)):
        source.manual_seed(-5)
        source.randn(drawn)
        target.set_rng_state(target.tensor(source.get_rng_state().tolist(), dtype=target.uint8))
        assert target.initial_seed() == 2**64 - 5
        assert target.randn(3).tolist() == source.randn(3).tolist()


def test_bad_seeds_states_and_draws_leave_the_stream_where_it_was():
    generator = tinytensor.manual_seed(1)
    state = generator.get_state()
    for action in (
        lambda: generator.manual_seed(2**64),
        lambda: generator.manual_seed(1.5),
        lambda: generator.set_state(state.float()),
        lambda: generator.set_state(state[1:]),
        lambda: generator.set_state(tinytensor.zeros_like(state)),
        lambda: generator.set_state(tinytensor.full_like(state, 255)),
        lambda: tinytensor.bernoulli(tinytensor.tensor([0.5, 2.0])),
    ):
        with pytest.raises((TypeError, ValueError, RuntimeError)):
            action()
    assert generator.get_state().tolist() == state.tolist()


def test_seed_picks_a_seed_that_can_be_used_again():
    seed = tinytensor.seed()
    first = tinytensor.rand(3).tolist()
    assert tinytensor.seed() != seed
    tinytensor.manual_seed(seed)
    assert tinytensor.rand(3).tolist() == first


def test_a_forked_stream_is_forgotten():
    with tinytensor.random.fork_rng():
        inside = tinytensor.rand(3).tolist()
    assert tinytensor.rand(3).tolist() == inside


def test_threads_that_share_a_generator_lose_and_repeat_nothing():
    def draw():
        drawn.extend(tinytensor.randint(2**62, (700,)).tolist() for _ in range(20))

    drawn, workers = [], [threading.Thread(target=draw) for _ in range(3)]
    tinytensor.manual_seed(0)
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    tinytensor.manual_seed(0)
    assert sorted(drawn) == sorted(tinytensor.randint(2**62, (60, 700)).tolist())
