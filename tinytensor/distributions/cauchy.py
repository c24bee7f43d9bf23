"""The Cauchy distribution."""

from __future__ import annotations

import math

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions.constraints import positive, real
from tinytensor.distributions.distribution import Distribution, Shape
from tinytensor.distributions.utils import broadcast_all

__all__ = ["Cauchy"]


class Cauchy(Distribution):
    """A ratio of two normals, with median `loc` and half its mass within `scale` of that."""

    arg_constraints = {"loc": real, "scale": positive}
    support, has_rsample = real, True

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return tinytensor.full_like(self.loc, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return tinytensor.full_like(self.loc, math.inf)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return (
            self.loc + self.loc.new_empty(self._extended_shape(sample_shape)).cauchy_() * self.scale
        )

    def log_prob(self, value: Tensor) -> Tensor:
        standard = (self._checked(value) - self.loc) / self.scale
        return -(math.pi * self.scale).log() - standard.square().log1p()

    def cdf(self, value: Tensor) -> Tensor:
        return 0.5 + ((self._checked(value) - self.loc) / self.scale).atan() / math.pi

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * (math.pi * (value - 0.5)).tan()

    def entropy(self) -> Tensor:
        return (4 * math.pi * self.scale).log()
