"""The multinomial distribution."""

from __future__ import annotations

import math
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions.binomial import Binomial
from tinytensor.distributions.categorical import OverCategories
from tinytensor.distributions.distribution import Shape
from tinytensor.distributions.utils import broadcast_all

__all__ = ["Multinomial"]


class Multinomial(OverCategories):
    """How often each category comes up in `total_count` draws. `log_prob` takes fewer too."""

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError(
                "Multinomial: total_count must be one int for the whole batch"
            )
        self.total_count = total_count
        super().__init__(probs, logits, validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=1)
    def support(self) -> Any:
        return constraints.multinomial(self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        draws = self._categorical.sample((self.total_count, *sample_shape)).movedim(0, -1)
        counts = draws.new_zeros(self._extended_shape(sample_shape))
        return counts.scatter_add_(-1, draws, tinytensor.ones_like(draws)).type_as(self.probs)

    def log_prob(self, value: Tensor) -> Tensor:
        logits, counts = broadcast_all(self.logits, self._checked(value))
        ways = (counts.sum(-1) + 1).lgamma() - (counts + 1).lgamma().sum(-1)
        return ways + (logits.masked_fill((counts == 0) & logits.isneginf(), 0) * counts).sum(-1)

    def entropy(self) -> Tensor:
        each = Binomial(self.total_count, self.probs, validate_args=False)
        counts = each.enumerate_support(expand=False)[1:]
        repeats = (each.log_prob(counts).exp() * (counts + 1).lgamma()).sum((0, -1))
        draws = self.total_count * self._categorical.entropy()
        return draws - math.lgamma(self.total_count + 1) + repeats
