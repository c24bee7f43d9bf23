"""Formulas for KL(p, q).

Most are a cross entropy less the entropy of p. The cross entropy is `-q.log_prob` with each
function of the value replaced by its mean under p, so one formula serves many classes of p.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions import (
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Cauchy,
    ContinuousBernoulli,
    Dirichlet,
    Exponential,
    ExponentialFamily,
    Gamma,
    Geometric,
    Gumbel,
    HalfNormal,
    Independent,
    Laplace,
    LowRankMultivariateNormal,
    MultivariateNormal,
    Normal,
    OneHotCategorical,
    Pareto,
    Poisson,
    TransformedDistribution,
    Uniform,
)
from tinytensor.distributions._gaussian import mahalanobis, whitened
from tinytensor.distributions._numerics import LOG_2PI, binary_surprise, log_beta, softplus
from tinytensor.distributions.kl import kl_divergence
from tinytensor.distributions.utils import _sum_rightmost, euler_constant

FORMULAS: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {}


def _formula(ps: Any, qs: Any = None) -> Callable[[Any], Any]:
    """For each class of p and each of q, which is by default the same."""

    def register(function: Any) -> Any:
        kinds = [each if isinstance(each, list) else [each] for each in (ps, qs or ps)]
        FORMULAS.update(dict.fromkeys(itertools.product(*kinds), function))  # type: ignore[arg-type]
        return function

    return register


def _infinite_where(outside: Tensor, divergence: Tensor) -> Tensor:
    return divergence.where(~outside, math.inf)


def _surprising(p: Tensor, log_ratio: Tensor, q: Tensor) -> Tensor:
    """`p * log(p / q)`, with its limits where either chance is 0."""
    return _infinite_where(q == 0, p * log_ratio).where(p != 0, 0)


@_formula([Exponential, Gamma], [Beta, ContinuousBernoulli, Pareto, Uniform])
@_formula(
    [Gumbel, Laplace, Normal], [Beta, ContinuousBernoulli, Exponential, Gamma, Pareto, Uniform]
)
@_formula([Beta, ContinuousBernoulli], Pareto)
@_formula(Pareto, [Beta, ContinuousBernoulli, Uniform])
@_formula(Poisson, [Bernoulli, Binomial])
def _beyond_support(p: Any, q: Any) -> Tensor:
    """p draws values that q never does."""
    return p.mean.new_full(tinytensor.broadcast_shapes(p.batch_shape, q.batch_shape), math.inf)


def _mean_log(p: Any) -> Tensor:
    """The mean of log(x)."""
    if isinstance(p, Gamma):
        return p.concentration.digamma() - p.rate.log()
    if isinstance(p, Exponential):
        return -euler_constant - p.rate.log()
    if isinstance(p, Beta):
        return p._dirichlet._mean_log()[..., 0]
    if isinstance(p, Pareto):
        return p.scale.log() + 1 / p.alpha
    return _mean_log_between(p.low, p.high)


def _mean_log_between(low: Tensor, high: Tensor) -> Tensor:
    return (high.xlogy(high) - low.xlogy(low)) / (high - low) - 1


def _mean_decay(p: Any, scale: Tensor) -> Tensor:
    """The logarithm of the mean of exp(-x / scale)."""
    if isinstance(p, Normal):
        return (p.scale / scale).square() / 2 - p.loc / scale
    if isinstance(p, Gumbel):
        return (1 + p.scale / scale).lgamma() - p.loc / scale
    if isinstance(p, Uniform):
        width = (p.high - p.low) / scale
        return (-(-width).expm1() / width).log() - p.low / scale
    return -getattr(p, "concentration", 1) * (1 / (p.rate * scale)).log1p()


def _if_uniform_beyond(p: Any, low: Any, high: Any, divergence: Tensor) -> Tensor:
    if isinstance(p, Uniform):
        return _infinite_where((p.low < low) | (p.high > high), divergence)
    return divergence


@_formula(Normal)
def _(p: Normal, q: Normal) -> Tensor:
    ratio = (p.scale / q.scale).square()
    return (((p.loc - q.loc) / q.scale).square() + ratio - 1 - ratio.log()) / 2


@_formula([Beta, ContinuousBernoulli, Exponential, Gamma, Gumbel, Laplace, Pareto, Uniform], Normal)
def _(p: Any, q: Normal) -> Tensor:
    squares = (p.variance + (p.mean - q.loc).square()) / q.variance
    return (squares + LOG_2PI) / 2 + q.scale.log() - p.entropy()


@_formula([Beta, ContinuousBernoulli, Exponential, Gamma, Pareto, Uniform], Exponential)
def _(p: Any, q: Exponential) -> Tensor:
    return _if_uniform_beyond(p, 0, math.inf, q.rate * p.mean - q.rate.log() - p.entropy())


@_formula([Beta, Exponential, Gamma, Pareto, Uniform], Gamma)
def _(p: Any, q: Gamma) -> Tensor:
    cross = q._log_normalizer(*q._natural_params) + q.rate * p.mean
    cross = cross - (q.concentration - 1) * _mean_log(p)
    return _if_uniform_beyond(p, 0, math.inf, cross - p.entropy())


@_formula([Exponential, Gamma, Gumbel, Normal, Uniform], Gumbel)
def _(p: Any, q: Gumbel) -> Tensor:
    tail = (q.loc / q.scale + _mean_decay(p, q.scale)).exp()
    return (p.mean - q.loc) / q.scale + tail + q.scale.log() - p.entropy()


@_formula([Beta, ContinuousBernoulli, Uniform], ContinuousBernoulli)
def _(p: Any, q: ContinuousBernoulli) -> Tensor:
    cross = binary_surprise(q.logits, p.mean) - q._log_constant()
    return _if_uniform_beyond(p, 0, 1, cross - p.entropy())


@_formula([Beta, ContinuousBernoulli, Uniform], Uniform)
def _(p: Any, q: Uniform) -> Tensor:
    outside = (q.low > p.support.lower_bound) | (q.high < p.support.upper_bound)
    return _infinite_where(outside, q.entropy() - p.entropy())


@_formula([Pareto, Uniform], Pareto)
def _(p: Any, q: Pareto) -> Tensor:
    cross = (q.alpha + 1) * _mean_log(p) - q.alpha.log() - q.alpha * q.scale.log()
    return _infinite_where(p.support.lower_bound < q.scale, cross - p.entropy())


@_formula(Uniform, Beta)
def _(p: Uniform, q: Beta) -> Tensor:
    a, b = q.concentration1, q.concentration0
    logs = (a - 1) * _mean_log(p) + (b - 1) * _mean_log_between(1 - p.high, 1 - p.low)
    return _if_uniform_beyond(p, 0, 1, log_beta(a, b) - logs - p.entropy())


@_formula(Laplace)
def _(p: Laplace, q: Laplace) -> Tensor:
    gap = (p.loc - q.loc).abs()
    distance = gap + p.scale * (-gap / p.scale).exp()
    return distance / q.scale - 1 - (p.scale / q.scale).log()


@_formula(Normal, Laplace)
def _(p: Normal, q: Laplace) -> Tensor:
    gap = (p.loc - q.loc) / (math.sqrt(2) * p.scale)
    distance = (
        math.sqrt(2) * p.scale * ((-gap.square()).exp() / math.sqrt(math.pi) + gap * gap.erf())
    )
    return distance / q.scale + (2 * q.scale).log() - p.entropy()


@_formula(Cauchy)
def _(p: Cauchy, q: Cauchy) -> Tensor:
    """Chyzak and Nielsen (2019)."""
    gap = (p.scale - q.scale).square() + (p.loc - q.loc).square()
    return (gap / (4 * p.scale * q.scale)).log1p()


@_formula(Dirichlet)
def _(p: Dirichlet, q: Dirichlet) -> Tensor:
    logs = ((p.concentration - q.concentration) * p._mean_log()).sum(-1)
    return logs + q._log_normalizer(q.concentration) - p._log_normalizer(p.concentration)


_formula(Beta)(lambda p, q: kl_divergence(p._dirichlet, q._dirichlet))
_formula(HalfNormal)(lambda p, q: kl_divergence(p.base_dist, q.base_dist))
_formula(OneHotCategorical)(lambda p, q: kl_divergence(p._categorical, q._categorical))
_formula(Poisson)(lambda p, q: p.rate.xlogy(p.rate) - p.rate.xlogy(q.rate) + q.rate - p.rate)
_formula(Geometric)(lambda p, q: -p.entropy() - q.probs.log() - p.mean * (-q.probs).log1p())
_formula(Bernoulli, Poisson)(lambda p, q: q.rate - p.probs * q.rate.log() - p.entropy())


@_formula(Categorical)
def _(p: Categorical, q: Categorical) -> Tensor:
    ratio = (p.logits - q.logits).where((p.probs != 0) & (q.probs != 0), 0)  # for finite gradients
    return _surprising(p.probs, ratio, q.probs).sum(-1)


@_formula(Bernoulli)
def _(p: Bernoulli, q: Bernoulli) -> Tensor:
    ones = _surprising(p.probs, softplus(-q.logits) - softplus(-p.logits), q.probs)
    return ones + _surprising(1 - p.probs, softplus(q.logits) - softplus(p.logits), 1 - q.probs)


@_formula(Binomial)
def _(p: Binomial, q: Binomial) -> Tensor:
    if (p.total_count < q.total_count).any():
        raise NotImplementedError("kl_divergence: has no formula if q has more trials than p")
    each = p.probs * (p.logits - q.logits) + softplus(q.logits) - softplus(p.logits)
    return _infinite_where(p.total_count > q.total_count, p.total_count * each)


def _covariance_terms(p: Any, q: Any) -> tuple[Tensor, Tensor]:
    """The trace of p's covariance times q's precision, and the squared distance between them."""
    low_rank = isinstance(p, LowRankMultivariateNormal)
    factor = p._factor if low_rank else p._unbroadcasted_scale_tril
    if isinstance(q, MultivariateNormal):
        root = q._unbroadcasted_scale_tril
        blocks = [factor, p._diagonal.sqrt().diag_embed()] if low_rank else [factor]
        trace: Any = sum(whitened(root, block).square().sum((-2, -1)) for block in blocks)
        return trace, mahalanobis(root, p.loc - q.loc)
    correction = q._correction()
    trace = (p.variance / q._diagonal).sum(-1) - (correction @ factor).square().sum((-2, -1))
    if low_rank:
        trace = trace - (correction.square().sum(-2) * p._diagonal).sum(-1)
    return trace, q._mahalanobis(p.loc - q.loc)


@_formula([MultivariateNormal, LowRankMultivariateNormal])
def _(p: Any, q: Any) -> Tensor:
    if p.event_shape != q.event_shape:
        raise ValueError(f"kl_divergence: the events {p.event_shape} and {q.event_shape} differ")
    trace, distance = _covariance_terms(p, q)
    return q.entropy() - p.entropy() + (trace + distance - p.event_shape[0]) / 2


@_formula(ExponentialFamily)
def _(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise p._lacks(f"KL divergence to {type(q).__name__}; add one with register_kl")
    return p._surprise(q) - p._surprise(p)


@_formula(TransformedDistribution)
def _(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    if p.transforms != q.transforms or p.event_shape != q.event_shape:
        raise p._lacks("KL divergence to a distribution with other transforms or events")
    return kl_divergence(p.base_dist, q.base_dist)


@_formula(Independent)
def _(p: Any, q: Any) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise p._lacks("KL divergence to one that joins another number of dimensions")
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)
