import math

import pytest
import torch

import tinytensor as tt
from tests.contrib.support import DEVICES, check_gradients, close, random
from tests.harness import T, check_kernel
from tinytensor.contrib import spiking

SLOPES = {
    "sigmoid": lambda x, a: a / (2 + 2 * (a * x).cosh()),
    "atan": lambda x, a: 2 * a / (4 + (math.pi * a * x) ** 2),
    "fast_sigmoid": lambda x, a: (1 + a * x.abs()) ** -2,
    "triangle": lambda x, a: (a - a * a * x.abs()).clamp(min=0),
    "straight_through": lambda x, a: 0 * x + a,
}


class Spike(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, surrogate, alpha):
        ctx.slope = SLOPES[surrogate](x, alpha)
        return (x >= 0).to(x.dtype)

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.slope, None, None


def in_pytorch(input, v, decay, threshold, v_reset, surrogate, alpha, detach_reset):
    train, v = [], 0 if v is None else v
    for current in input:
        v = decay * v + current
        train.append(Spike.apply(v - threshold, surrogate, alpha))
        reset = train[-1].detach() if detach_reset else train[-1]
        v = v - reset * (threshold if v_reset is None else v - v_reset)
    return torch.stack(train), v


def run(library, *args):
    return in_pytorch(*args) if library is torch else spiking.lif_seq(*args)


@pytest.mark.parametrize("surrogate", SLOPES)
@pytest.mark.parametrize("detach", [True, False])
@pytest.mark.parametrize("v_reset", [None, -0.25])
def test_trains_and_gradients_match_a_loop(surrogate, detach, v_reset):
    check_kernel(run, T(6, 3, 37), T(3, 37), 0.75, 0.5, v_reset, surrogate, 1.5, detach)


@pytest.mark.parametrize("detach", [True, False])
@pytest.mark.parametrize("v_reset", [None, T(1)])
def test_each_parameter_can_be_learned(detach, v_reset):
    decay, threshold = T(37, low=0.5, high=1), T(3, 1, low=0.2, high=1)
    check_kernel(run, T(6, 3, 37), None, decay, threshold, v_reset, "atan", 2, detach)


@pytest.mark.parametrize("device", DEVICES)
def test_a_sequence_is_its_steps_and_reaching_the_threshold_fires(device):
    current = tt.full((6, 1), 0.5, device=device)
    train, last = spiking.lif_seq(current, None, 1, 1.5, 0.25)
    close(train[:, 0], [0, 0, 1, 0, 0, 1])
    v = None
    for step in range(6):
        spikes, v = spiking.lif_step(current[step], v, 1, 1.5, 0.25)
        close(spikes, train[step])
    close(v, last)
    empty, unchanged = spiking.lif_seq(current[:0], v, 1, 1)
    assert empty.shape == (0, 1) and unchanged.equal(v)


@pytest.mark.parametrize("surrogate", SLOPES)
def test_the_surrogate_is_the_derivative_of_a_spike_to_second_order(surrogate):
    x = random(20, grad=True)
    slope = spiking.surrogate_grad(x, surrogate, 0.7)
    close(slope, SLOPES[surrogate](x, 0.7))
    spikes, _ = spiking.lif_seq(x[None], None, 1, 0, None, surrogate, 0.7)
    (first,) = tt.autograd.grad(spikes.sum(), x, create_graph=True)
    close(first, slope)
    if surrogate != "straight_through":
        check_gradients(lambda x: spiking.surrogate_grad(x, surrogate, 0.7), x)
        close(*(tt.autograd.grad(y.sum(), x)[0] for y in (first, slope)))
    extreme = tt.tensor([-math.inf, -3e38, 3e38, math.inf])
    close(spiking.lif_step(extreme, None, 1, 1, None, surrogate, 4)[0], [0, 0, 1, 1])


def test_dtypes_are_kept_and_meta_has_shapes():
    for input in (tt.ones(3, 2, dtype=tt.bfloat16), tt.ones(3, 2, device="meta")):
        train, v = spiking.lif_seq(input, None, 0.9, 1)
        assert (train.shape, train.dtype, v.shape, v.dtype) == (
            (3, 2),
            input.dtype,
            (2,),
            input.dtype,
        )


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((tt.ones(3, 2), None, 1, 1, None, "step"), ValueError, "surrogates are"),
        ((tt.ones(3, 2), None, 1, 1, None, "atan", 0), ValueError, "alpha"),
        ((tt.ones(3, 2), tt.ones(3, 2), 1, 1), RuntimeError, "v_init"),
        ((tt.ones(3, 2), None, tt.ones(3), 1), RuntimeError, "broadcast"),
        ((tt.ones(3, 2), None, 1j, 1), TypeError, "real"),
        ((tt.ones(()), None, 1, 1), RuntimeError, "time"),
        ((tt.ones(3) * 1j, None, 1, 1), TypeError, "real"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=f"^lif_seq: .*{message}"):
        spiking.lif_seq(*arguments)
