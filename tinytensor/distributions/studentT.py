"""Student's t distribution."""

from __future__ import annotations

import math

from tinytensor._tensor import Tensor
from tinytensor.distributions.chi2 import Chi2
from tinytensor.distributions.constraints import positive, real
from tinytensor.distributions.distribution import Distribution, Shape
from tinytensor.distributions.utils import broadcast_all

__all__ = ["StudentT"]


class StudentT(Distribution):
    """A bell around `loc`, whose tails are heavier the smaller `df` is."""

    arg_constraints = {"df": positive, "loc": real, "scale": positive}
    support, has_rsample = real, True

    def __init__(
        self,
        df: Tensor | float,
        loc: Tensor | float = 0.0,
        scale: Tensor | float = 1.0,
        validate_args: bool | None = None,
    ) -> None:
        self.df, self.loc, self.scale = broadcast_all(df, loc, scale)
        super().__init__(self.df.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc.masked_fill(self.df <= 1, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        finite = self.scale.square() * self.df / (self.df - 2).masked_fill(self.df <= 2, 1)
        return finite.masked_fill(self.df <= 2, math.inf).masked_fill(self.df <= 1, math.nan)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = self.df.new_empty(self._extended_shape(sample_shape)).normal_()
        squares = Chi2(self.df, validate_args=False).rsample(sample_shape)
        return self.loc + self.scale * (noise * (squares / self.df).rsqrt())

    def _log_peak(self) -> Tensor:
        gammas = ((self.df + 1) / 2).lgamma() - (self.df / 2).lgamma()
        return gammas - (math.pi * self.df).log() / 2 - self.scale.log()

    def log_prob(self, value: Tensor) -> Tensor:
        standard = (self._checked(value) - self.loc) / self.scale
        return self._log_peak() - (self.df + 1) / 2 * (standard.square() / self.df).log1p()

    def entropy(self) -> Tensor:
        power = (self.df + 1) / 2
        return power * (power.digamma() - (self.df / 2).digamma()) - self._log_peak()
