"""The continuous Bernoulli distribution (Loaiza-Ganem and Cunningham, 2019)."""

from __future__ import annotations

import math

from tinytensor._tensor import Tensor
from tinytensor.distributions._chances import Chances
from tinytensor.distributions._numerics import binary_surprise
from tinytensor.distributions.constraints import real, unit_interval
from tinytensor.distributions.distribution import Shape
from tinytensor.distributions.exp_family import ExponentialFamily
from tinytensor.distributions.utils import clamp_probs, lazy_property

__all__ = ["ContinuousBernoulli"]


class ContinuousBernoulli(Chances, ExponentialFamily):
    """A value in [0, 1] whose density goes as `probs**x * (1 - probs)**(1 - x)`.

    The formulas are 0 / 0 at `probs` of one half, so between the `lims` their series stand in.
    """

    arg_constraints = {"probs": unit_interval, "logits": real}
    support, has_rsample, _mean_carrier_measure = unit_interval, True, 0

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        lims: tuple[float, float] = (0.499, 0.501),
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(self._store(probs, logits), validate_args=validate_args)
        self._lims = lims
        if probs is not None:
            self.probs = clamp_probs(self.probs)

    @lazy_property
    def probs(self) -> Tensor:
        return clamp_probs(self.logits.sigmoid())

    def _central(self, probs: Tensor) -> Tensor:
        return (probs > self._lims[0]) & (probs <= self._lims[1])

    def _slope(self) -> tuple[Tensor, Tensor]:
        """Where the series apply, and the slope of the log density, made harmless there."""
        central = self._central(self.probs)
        return central, self.probs.logit().masked_fill(central, 1)

    @property
    def mean(self) -> Tensor:
        central, slope = self._slope()
        off = self.probs - 0.5
        series = 0.5 + off / 3 + 16 / 45 * off**3
        return series.where(central, -1 / (-slope).expm1() - 1 / slope)

    @property
    def variance(self) -> Tensor:
        central, slope = self._slope()
        off = (self.probs - 0.5).square()
        series = 1 / 12 - off / 15 + 128 / 945 * off.square()
        return series.where(central, slope**-2 - (2 * (slope / 2).sinh()) ** -2)

    def _log_constant(self) -> Tensor:
        central, slope = self._slope()
        off = (self.probs - 0.5).square()
        series = math.log(2) + 4 / 3 * off + 104 / 45 * off.square()
        return series.where(central, (slope / (slope / 2).tanh()).log())

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.icdf(self.probs.new_empty(self._extended_shape(sample_shape)).uniform_())

    def log_prob(self, value: Tensor) -> Tensor:
        return self._log_constant() - binary_surprise(self.logits, self._checked(value))

    def cdf(self, value: Tensor) -> Tensor:
        central, slope = self._slope()
        value = self._checked(value).clamp(0, 1)
        return value.where(central, (slope * value).expm1() / slope.expm1())

    def icdf(self, value: Tensor) -> Tensor:
        central, slope = self._slope()
        return value.where(central, (value * slope.expm1()).log1p() / slope)

    def entropy(self) -> Tensor:
        return binary_surprise(self.probs.logit(), self.mean) - self._log_constant()

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.logits,)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        central = self._central(x.sigmoid())
        slope = x.masked_fill(central, 1)
        return (x / 2 + x**2 / 24 - x**4 / 2880).where(central, (slope.expm1() / slope).log())
