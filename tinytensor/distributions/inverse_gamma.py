"""The inverse gamma distribution."""

from __future__ import annotations

import math

from tinytensor._tensor import Tensor
from tinytensor.distributions._chances import forwarded
from tinytensor.distributions.constraints import positive
from tinytensor.distributions.gamma import Gamma
from tinytensor.distributions.transformed_distribution import TransformedDistribution
from tinytensor.distributions.transforms import PowerTransform

__all__ = ["InverseGamma"]


class InverseGamma(TransformedDistribution):
    """1 over a draw from `Gamma(concentration, rate)`."""

    arg_constraints = Gamma.arg_constraints
    support, has_rsample = positive, True
    concentration, rate = forwarded("base_dist", "concentration"), forwarded("base_dist", "rate")

    def __init__(
        self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None
    ) -> None:
        base = Gamma(concentration, rate, validate_args)
        super().__init__(base, PowerTransform(base.rate.new_full((), -1)), validate_args)

    @property
    def mean(self) -> Tensor:
        return (self.rate / (self.concentration - 1)).masked_fill(self.concentration <= 1, math.inf)

    @property
    def mode(self) -> Tensor:
        return self.rate / (self.concentration + 1)

    @property
    def variance(self) -> Tensor:
        finite = (self.rate / (self.concentration - 1)).square() / (self.concentration - 2)
        return finite.masked_fill(self.concentration <= 2, math.inf)

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() + 2 * (self.rate.log() - self.concentration.digamma())
