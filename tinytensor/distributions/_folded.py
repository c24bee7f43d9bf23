"""What the half-normal and half-Cauchy distributions share."""

from __future__ import annotations

import math

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions._chances import forwarded
from tinytensor.distributions.constraints import nonnegative, positive
from tinytensor.distributions.transformed_distribution import TransformedDistribution


class Folded(TransformedDistribution):
    """The absolute value of a draw that is symmetric around 0."""

    arg_constraints = {"scale": positive}
    support, has_rsample, scale = nonnegative, True, forwarded("base_dist", "scale")

    @property
    def mode(self) -> Tensor:
        return tinytensor.zeros_like(self.scale)

    def log_prob(self, value: Tensor) -> Tensor:
        value = self._checked(tinytensor.as_tensor(value, device=self.scale.device))
        return (self.base_dist.log_prob(value) + math.log(2)).masked_fill(value < 0, -math.inf)

    def cdf(self, value: Tensor) -> Tensor:
        return 2 * self.base_dist.cdf(self._checked(value)) - 1

    def icdf(self, prob: Tensor) -> Tensor:
        return self.base_dist.icdf((1 + prob) / 2)

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() - math.log(2)
