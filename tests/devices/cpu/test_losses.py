"""The kernels of losses and activations, at sizes that cross their vectors and thread shares."""

import math

import pytest
import torch

import tinytensor
from tests.harness import Index, T, assert_same, check_kernel, from_torch

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize(
    "name", ["elu", "softplus", "logsigmoid", "hardsigmoid", "hardshrink", "softshrink"]
)
def test_activation(name):
    check_kernel(f"nn.functional.{name}", T(131, 257, low=-25, high=25))


@pytest.mark.parametrize("reduction", ["none", "sum"])
@pytest.mark.parametrize(
    "name", ["huber_loss", "smooth_l1_loss", "binary_cross_entropy_with_logits"]
)
def test_elementwise_loss(name, reduction):
    input, target = T(131, 257, low=-9, high=9), T(131, 257, low=0, high=1)
    check_kernel(f"nn.functional.{name}", input, target, reduction=reduction)


def test_a_sure_and_right_logit_keeps_its_small_loss():
    logits, target = tinytensor.tensor([-30.0, 30.0]), tinytensor.tensor([0.0, 1.0])
    loss = tinytensor.nn.functional.binary_cross_entropy_with_logits(logits, target)
    assert loss.item() == pytest.approx(math.exp(-30), rel=1e-5, abs=0)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax_over_channels(name):
    check_kernel(name, T(5, 21, 13, 29), dim=1)
    rows = [[0, -math.inf, 1], [-math.inf] * 3, [math.inf, 0, 1], [0, math.nan, 1]] * 3
    theirs = torch.tensor(rows).T.contiguous()
    assert_same(getattr(from_torch(theirs), name)(0), getattr(theirs, name)(0))


def test_ctc_with_long_empty_and_impossible_targets():
    def run(lib, logits, targets):
        lengths = [90, 61, 5, 0, 90, 33], [37, 8, 20, 0, 0, 16]
        return lib.nn.functional.ctc_loss(logits.log_softmax(2), targets, *lengths, 0, "none", True)

    check_kernel(run, T(90, 6, 19), Index(6, 37, low=1, high=19), tolerance=30)


@pytest.mark.parametrize("kind", ["rnn_tanh", "rnn_relu"])
def test_plain_recurrent_layers(kind):
    def run(lib, input, hidden, *weights):
        return getattr(lib, kind)(input, hidden, weights, True, 1, 0.0, True, False, False)

    weights = [T(*shape, low=-0.2, high=0.2) for shape in [(37, 11), (37, 37), (37,), (37,)]]
    check_kernel(run, T(9, 17, 11), T(1, 17, 37), *weights)
