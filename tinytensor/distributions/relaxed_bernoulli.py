"""A smooth stand-in for Bernoulli draws (Maddison, Mnih and Teh, 2017)."""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions._chances import Chances, forwarded
from tinytensor.distributions._numerics import softplus
from tinytensor.distributions.constraints import real, unit_interval
from tinytensor.distributions.distribution import Shape
from tinytensor.distributions.transformed_distribution import TransformedDistribution
from tinytensor.distributions.transforms import SigmoidTransform
from tinytensor.distributions.utils import probs_to_logits

__all__ = ["LogitRelaxedBernoulli", "RelaxedBernoulli"]


class LogitRelaxedBernoulli(Chances):
    """The log odds of a draw from `RelaxedBernoulli`."""

    arg_constraints = {"probs": unit_interval, "logits": real}
    support = real

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        super().__init__(self._store(probs, logits), validate_args=validate_args)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        chances = self.probs.new_empty(self._extended_shape(sample_shape)).uniform_()
        noise, odds = (probs_to_logits(p, is_binary=True) for p in (chances, self.probs))
        return (odds + noise) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        gap = self.logits - self._checked(value) * self.temperature
        return tinytensor.as_tensor(self.temperature).log() + gap - 2 * softplus(gap)


class RelaxedBernoulli(TransformedDistribution):
    """A value in (0, 1), which becomes a Bernoulli draw as `temperature` falls to 0."""

    arg_constraints = LogitRelaxedBernoulli.arg_constraints
    support, has_rsample, temperature = unit_interval, True, forwarded("base_dist", "temperature")
    probs, logits = forwarded("base_dist", "probs"), forwarded("base_dist", "logits")

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = LogitRelaxedBernoulli(temperature, probs, logits, validate_args)
        super().__init__(base, SigmoidTransform(), validate_args)
