"""The Gumbel distribution."""

from __future__ import annotations

import math

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions.constraints import positive, real
from tinytensor.distributions.transformed_distribution import TransformedDistribution
from tinytensor.distributions.transforms import AffineTransform, ExpTransform
from tinytensor.distributions.uniform import Uniform
from tinytensor.distributions.utils import broadcast_all, euler_constant

__all__ = ["Gumbel"]


class Gumbel(TransformedDistribution):
    """What the largest of many draws tends to. Its mode is `loc`."""

    arg_constraints = {"loc": real, "scale": positive}
    support = real

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        limits, ones = tinytensor.finfo(self.loc.dtype), tinytensor.ones_like(self.loc)
        base, log = Uniform(ones * limits.tiny, ones - limits.eps, False), ExpTransform().inv
        steps = [log, AffineTransform(0, -1), log, AffineTransform(self.loc, -self.scale)]
        super().__init__(base, steps, validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc + euler_constant * self.scale

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return math.pi / math.sqrt(6) * self.scale

    @property
    def variance(self) -> Tensor:
        return self.stddev.square()

    def log_prob(self, value: Tensor) -> Tensor:
        below = (self.loc - self._checked(value)) / self.scale
        return below - below.exp() - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return (-((self.loc - self._checked(value)) / self.scale).exp()).exp()

    def entropy(self) -> Tensor:
        return 1 + euler_constant + self.scale.log()
