"""The binomial distribution."""

from __future__ import annotations

from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions._chances import Chances, over_batch
from tinytensor.distributions._numerics import softplus
from tinytensor.distributions.constraints import nonnegative_integer, real, unit_interval
from tinytensor.distributions.distribution import Shape

__all__ = ["Binomial"]


class Binomial(Chances):
    """The number of successes in `total_count` Bernoulli trials."""

    arg_constraints = {"total_count": nonnegative_integer, "probs": unit_interval, "logits": real}
    has_enumerate_support = True

    def __init__(
        self,
        total_count: Tensor | int = 1,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        shape = self._store_with_count(total_count, probs, logits)
        super().__init__(shape, validate_args=validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> Any:
        return constraints.integer_interval(0, self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def mode(self) -> Tensor:
        return ((self.total_count + 1) * self.probs).floor().minimum(self.total_count)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        count, probs = self.total_count.detach().expand(shape), self.probs.detach().expand(shape)
        return tinytensor.binomial(count, probs)

    def log_prob(self, value: Tensor) -> Tensor:
        won, lost = self._checked(value), self.total_count - value
        ways = (self.total_count + 1).lgamma() - (won + 1).lgamma() - (lost + 1).lgamma()
        return ways - won * softplus(-self.logits) - lost * softplus(self.logits)

    def entropy(self) -> Tensor:
        logs = self.log_prob(self.enumerate_support(expand=False))
        return -(logs.exp() * logs).sum(0)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        least, most = self.total_count.aminmax()
        if least != most:
            raise self._lacks("enumeration or entropy while total_count varies over the batch")
        values = tinytensor.arange(int(most) + 1, dtype=most.dtype, device=most.device)
        return over_batch(values, self._batch_shape, expand)
