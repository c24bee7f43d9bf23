"""The Laplace distribution."""

from __future__ import annotations

import math

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions.constraints import positive, real
from tinytensor.distributions.distribution import Distribution, Shape
from tinytensor.distributions.utils import broadcast_all

__all__ = ["Laplace"]


class Laplace(Distribution):
    """A density that falls by a factor of e with each `scale` of distance from `loc`."""

    arg_constraints = {"loc": real, "scale": positive}
    support, has_rsample = real, True

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return math.sqrt(2) * self.scale

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale.square()

    def _beyond(self, share: Tensor) -> Tensor:
        """Where that signed share of the mass on one side of `loc` is passed."""
        return self.loc - self.scale * share.sign() * (-share.abs()).log1p()

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shares = self.loc.new_empty(self._extended_shape(sample_shape))
        return self._beyond(shares.uniform_(tinytensor.finfo(shares.dtype).eps - 1, 1))

    def log_prob(self, value: Tensor) -> Tensor:
        return -(self._checked(value) - self.loc).abs() / self.scale - (2 * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        standard = (self._checked(value) - self.loc) / self.scale
        return (1 - standard.sign() * (-standard.abs()).expm1()) / 2

    def icdf(self, value: Tensor) -> Tensor:
        return self._beyond(2 * value - 1)

    def entropy(self) -> Tensor:
        return (2 * self.scale).log() + 1
