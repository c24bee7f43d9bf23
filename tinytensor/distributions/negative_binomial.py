"""The negative binomial distribution."""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions._chances import Chances
from tinytensor.distributions._numerics import softplus
from tinytensor.distributions.constraints import nonnegative_integer, real
from tinytensor.distributions.distribution import Shape
from tinytensor.distributions.gamma import Gamma

__all__ = ["NegativeBinomial"]


class NegativeBinomial(Chances):
    """The number of successes in Bernoulli trials that go on until `total_count` failures."""

    arg_constraints = {
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": real,
    }
    support = nonnegative_integer

    def __init__(
        self,
        total_count: Tensor | float,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        shape = self._store_with_count(total_count, probs, logits)
        super().__init__(shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.logits.exp()

    @property
    def mode(self) -> Tensor:
        return ((self.total_count - 1) * self.logits.exp()).floor().clamp(min=0)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 + self.logits.exp())

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        rates = Gamma(self.total_count, (-self.logits).exp(), validate_args=False)
        return tinytensor.poisson(rates.sample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        won, lost = self._checked(value), self.total_count
        ways = (won + lost).lgamma() - (won + 1).lgamma() - lost.lgamma()
        ways = ways.masked_fill(won + lost == 0, 0)
        return ways - won * softplus(-self.logits) - lost * softplus(self.logits)
