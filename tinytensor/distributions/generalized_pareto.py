"""The generalised Pareto distribution."""

from __future__ import annotations

import math
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions.constraints import positive, real
from tinytensor.distributions.distribution import Distribution, Shape
from tinytensor.distributions.utils import broadcast_all

__all__ = ["GeneralizedPareto"]


class GeneralizedPareto(Distribution):
    """Excesses over `loc`. A positive `concentration` makes the tail heavy; a negative ends it."""

    arg_constraints = {"loc": real, "scale": positive, "concentration": real}
    has_rsample = True

    def __init__(
        self,
        loc: Tensor | float,
        scale: Tensor | float,
        concentration: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        self.loc, self.scale, self.concentration = broadcast_all(loc, scale, concentration)
        super().__init__(self.loc.shape, validate_args=validate_args)

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> Any:
        end = self.loc - self.scale / self.concentration
        return constraints.interval(self.loc, end.masked_fill(self.concentration >= 0, math.inf))

    def _below(self, limit: float) -> Tensor:
        return self.concentration.masked_fill(self.concentration >= limit, math.nan)

    @property
    def mean(self) -> Tensor:
        return self.loc + self.scale / (1 - self._below(1))

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return (self.scale / (1 - self._below(0.5))).square() / (1 - 2 * self._below(0.5))

    def _bent(self, function: Any, x: Tensor) -> Tensor:
        """`function(c x) / c` for the concentration c. Its limit at 0 is x."""
        flat = self.concentration.abs() <= 1e-8
        bend = self.concentration.masked_fill(flat, 1)
        return x.where(flat, function(bend * x.masked_fill(flat, 0)) / bend)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(self.loc.new_empty(self._extended_shape(sample_shape)).uniform_())

    def log_survival_function(self, value: Tensor) -> Tensor:
        """`log(1 - cdf(value))`."""
        return -self._bent(Tensor.log1p, (self._checked(value) - self.loc) / self.scale)

    def log_cdf(self, value: Tensor) -> Tensor:
        """`log(cdf(value))`."""
        return (-self.log_survival_function(value).exp()).log1p()

    def log_prob(self, value: Tensor) -> Tensor:
        return (1 + self.concentration) * self.log_survival_function(value) - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return -self.log_survival_function(value).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * self._bent(Tensor.expm1, -(-value).log1p())

    def entropy(self) -> Tensor:
        return 1 + self.concentration + self.scale.log()
