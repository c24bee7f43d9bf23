"""The geometric distribution."""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions._chances import Chances
from tinytensor.distributions._numerics import binary_surprise
from tinytensor.distributions.constraints import nonnegative_integer, positive, real, unit_interval
from tinytensor.distributions.distribution import Shape

__all__ = ["Geometric"]


class Geometric(Chances):
    """The number of Bernoulli trials that fail before one succeeds."""

    arg_constraints = {"probs": unit_interval, "logits": real}
    support = nonnegative_integer

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(self._store(probs, logits), validate_args=validate_args)
        if self._validate_args and probs is not None:
            self._require("probs", self.probs, positive)

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - 1

    @property
    def mode(self) -> Tensor:
        return tinytensor.zeros_like(self.probs)

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        chances = self.probs.new_empty(self._extended_shape(sample_shape))
        chances.uniform_(tinytensor.finfo(chances.dtype).tiny, 1)
        return (chances.log() / (-self.probs.detach()).log1p()).floor()

    def log_prob(self, value: Tensor) -> Tensor:
        losing = (-self.probs).masked_fill(self.probs == 1, 0)
        losing = (-self.probs).where(self._checked(value) != 0, losing)  # as 0 * log(0) counts as 0
        return value * losing.log1p() + self.probs.log()

    def entropy(self) -> Tensor:
        return binary_surprise(self.logits, self.probs) / self.probs
