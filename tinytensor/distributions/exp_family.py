"""Distributions whose log density is linear in some statistics of the value."""

from __future__ import annotations

from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.autograd import enable_grad, grad
from tinytensor.distributions.distribution import Distribution
from tinytensor.distributions.utils import _sum_rightmost

__all__ = ["ExponentialFamily"]


class ExponentialFamily(Distribution):
    """The log density is `natural . statistics(x) - log_normalizer(natural) + carrier(x)`.

    A subclass that gives those parts gets its entropy and KL divergence from autograd, since the
    normalizer's gradient is the mean of the statistics (Nielsen and Nock, 2010).
    """

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        raise self._lacks("_natural_params")

    @property
    def _mean_carrier_measure(self) -> Any:
        raise self._lacks("_mean_carrier_measure")

    def _log_normalizer(self, *natural_params: Any) -> Tensor:
        raise self._lacks("_log_normalizer")

    def _surprise(self, other: ExponentialFamily) -> Tensor:
        """The mean of `-other.log_prob` over our draws, without the carrier."""
        with enable_grad():
            natural = [
                p + 0 if p.requires_grad else p.detach().requires_grad_()
                for p in self._natural_params
            ]
            tracked = any(p.requires_grad for p in self._natural_params)
            means = grad(self._log_normalizer(*natural).sum(), natural, create_graph=tracked)
        theirs = other._natural_params
        result = other._log_normalizer(*theirs)
        for weight, mean in zip(theirs, means, strict=True):
            result = result - _sum_rightmost(weight * mean, mean.dim() - len(self.batch_shape))
        return result

    def entropy(self) -> Tensor:
        return self._surprise(self) - self._mean_carrier_measure
