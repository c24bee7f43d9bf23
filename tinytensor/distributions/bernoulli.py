"""The Bernoulli distribution."""

from __future__ import annotations

import math

from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions._chances import Chances, over_batch
from tinytensor.distributions._numerics import binary_surprise, softplus
from tinytensor.distributions.constraints import real, unit_interval
from tinytensor.distributions.distribution import Shape
from tinytensor.distributions.exp_family import ExponentialFamily

__all__ = ["Bernoulli"]


class Bernoulli(Chances, ExponentialFamily):
    """1 with the chance `probs`, or with the log odds `logits`, and otherwise 0."""

    arg_constraints = {"probs": unit_interval, "logits": real}
    support, has_enumerate_support, _mean_carrier_measure = constraints.boolean, True, 0

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(self._store(probs, logits), validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return (self.probs > 0.5).type_as(self.probs).masked_fill(self.probs == 0.5, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self.probs.detach().expand(self._extended_shape(sample_shape)).bernoulli()

    def log_prob(self, value: Tensor) -> Tensor:
        return -binary_surprise(self.logits, self._checked(value))

    def entropy(self) -> Tensor:
        return binary_surprise(self.logits, self.probs)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return over_batch(self._param.new_tensor([0, 1]), self._batch_shape, expand)

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.probs.logit(),)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return softplus(x)
