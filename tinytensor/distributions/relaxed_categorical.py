"""A smooth stand-in for one-hot draws (Jang, Gu and Poole, 2017)."""

from __future__ import annotations

import math

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions._chances import forwarded
from tinytensor.distributions.categorical import OverCategories
from tinytensor.distributions.constraints import real_vector, simplex
from tinytensor.distributions.distribution import Shape
from tinytensor.distributions.transformed_distribution import TransformedDistribution
from tinytensor.distributions.transforms import ExpTransform
from tinytensor.distributions.utils import clamp_probs

__all__ = ["ExpRelaxedCategorical", "RelaxedOneHotCategorical"]


class ExpRelaxedCategorical(OverCategories):
    """The logarithm of a draw from `RelaxedOneHotCategorical`."""

    support, has_rsample = real_vector, True

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        super().__init__(probs, logits, validate_args)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        chances = clamp_probs(self.logits.new_empty(self._extended_shape(sample_shape)).uniform_())
        return ((self.logits - (-chances.log()).log()) / self.temperature).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        count, gaps = self._event_shape[0], self.logits - self._checked(value) * self.temperature
        scale = math.lgamma(count) + (count - 1) * tinytensor.as_tensor(self.temperature).log()
        return scale + gaps.log_softmax(-1).sum(-1)


class RelaxedOneHotCategorical(TransformedDistribution):
    """Shares of 1, which become a one-hot draw as `temperature` falls to 0."""

    arg_constraints = ExpRelaxedCategorical.arg_constraints
    support, has_rsample, temperature = simplex, True, forwarded("base_dist", "temperature")
    probs, logits = forwarded("base_dist", "probs"), forwarded("base_dist", "logits")

    def __init__(
        self,
        temperature: Tensor,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = ExpRelaxedCategorical(temperature, probs, logits, validate_args)
        super().__init__(base, ExpTransform(), validate_args)
