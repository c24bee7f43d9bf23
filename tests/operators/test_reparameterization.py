"""Gamma and Dirichlet samples move with their parameters as their quantiles do."""

import numpy as np
import pytest
import scipy.special
import torch

import tinytensor
from tests.harness import to_torch

SHAPES = np.logspace(-1, 5, 37)
LEVELS = np.linspace(0.05, 0.99, 37)[np.arange(37) * 10 % 37]
DEVICES = pytest.mark.parametrize("device", ["cpu", "reference"])


def quantile_slope(quantile):
    return (quantile(SHAPES * (1 + 1e-6)) - quantile(SHAPES * (1 - 1e-6))) / (2e-6 * SHAPES)


@pytest.mark.kernel
@DEVICES
def test_a_gamma_sample_follows_its_quantile(device):
    def quantile(shapes):
        return scipy.special.gammaincinv(shapes, LEVELS)

    arguments = (tinytensor.tensor(x, device=device) for x in (SHAPES, quantile(SHAPES)))
    slopes = tinytensor._standard_gamma_grad(*arguments).tolist()
    assert slopes == pytest.approx(quantile_slope(quantile), rel=1e-3)


@pytest.mark.kernel
@DEVICES
@pytest.mark.parametrize("other", [0.7, 3, 400])
def test_a_beta_sample_follows_its_quantile(device, other):
    def quantile(shapes):
        return scipy.special.betaincinv(shapes, other, LEVELS)

    shares = quantile(SHAPES)
    arguments = (tinytensor.tensor(x, device=device) for x in (shares, SHAPES, SHAPES + other))
    slopes = tinytensor._dirichlet_grad(*arguments).tolist() * (1 - shares)
    assert slopes == pytest.approx(quantile_slope(quantile), rel=1e-3)


@pytest.mark.parametrize("name", ["Gamma", "Dirichlet"])
def test_gradients_through_samples_are_those_of_pytorch(name):
    def gradient(lib, sample):
        lib.manual_seed(0)
        shapes = lib.linspace(0.5, 9, 12).view(3, 4).requires_grad_()
        sample(shapes).square().sum().backward()
        return shapes.grad

    ours, theirs = {
        "Gamma": (tinytensor._standard_gamma, torch._standard_gamma),
        "Dirichlet": (
            tinytensor._sample_dirichlet,
            lambda shapes: torch.distributions.Dirichlet(shapes).rsample(),
        ),
    }[name]
    actual, expected = to_torch(gradient(tinytensor, ours)), gradient(torch, theirs)
    torch.testing.assert_close(actual, expected, rtol=1e-2, atol=1e-6)


@DEVICES
def test_rejection_samplers_have_the_right_means(device):
    tinytensor.manual_seed(0)
    means = tinytensor.tensor([0.5, 8.0, 300.0], device=device)
    many = means.expand(4000, 3)
    for samples in (
        tinytensor.poisson(many),
        tinytensor._standard_gamma(many),
        tinytensor.binomial(tinytensor.full_like(many, 1000), many / 1000),
    ):
        assert ((samples.mean(0) - means).abs() < 4 * (means / 4000).sqrt()).all()
