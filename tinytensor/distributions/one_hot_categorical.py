"""Categorical distributions whose draws are one-hot vectors."""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions._chances import over_batch
from tinytensor.distributions.categorical import OverCategories
from tinytensor.distributions.distribution import Shape

__all__ = ["OneHotCategorical", "OneHotCategoricalStraightThrough"]


class OneHotCategorical(OverCategories):
    """A vector of zeros, with a 1 at an index drawn as by `Categorical`."""

    support, has_enumerate_support = constraints.one_hot, True

    def _one_hot(self, index: Tensor) -> Tensor:
        zeros = self._param.new_zeros((*index.shape, *self._event_shape))
        return zeros.scatter_(-1, index.unsqueeze(-1), 1)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return self._one_hot(self._categorical.mode)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self._one_hot(self._categorical.sample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        return self._categorical.log_prob(self._checked(value).max(-1).indices)

    def entropy(self) -> Tensor:
        return self._categorical.entropy()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        values = self._one_hot(self._categorical.enumerate_support(expand=False).flatten())
        return over_batch(values, self._batch_shape, expand)


class OneHotCategoricalStraightThrough(OneHotCategorical):
    """Its draws pass their gradient on to `probs` (Bengio, Leonard and Courville, 2013)."""

    has_rsample = True

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.sample(sample_shape) + (self.probs - self.probs.detach())
