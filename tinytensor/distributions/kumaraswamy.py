"""The Kumaraswamy distribution."""

from __future__ import annotations

import math

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions._numerics import log_beta
from tinytensor.distributions.constraints import positive, unit_interval
from tinytensor.distributions.transformed_distribution import TransformedDistribution
from tinytensor.distributions.transforms import AffineTransform, PowerTransform
from tinytensor.distributions.uniform import Uniform
from tinytensor.distributions.utils import broadcast_all, euler_constant

__all__ = ["Kumaraswamy"]


class Kumaraswamy(TransformedDistribution):
    """Much like `Beta`, with the cdf `1 - (1 - x**concentration1)**concentration0`."""

    arg_constraints = {"concentration1": positive, "concentration0": positive}
    support, has_rsample = unit_interval, True

    def __init__(
        self,
        concentration1: Tensor | float,
        concentration0: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        self.concentration1, self.concentration0 = a, b = broadcast_all(
            concentration1, concentration0
        )
        base = Uniform(tinytensor.zeros_like(a), tinytensor.ones_like(a), validate_args)
        steps = [PowerTransform(1 / b), AffineTransform(1.0, -1.0), PowerTransform(1 / a)]
        super().__init__(base, steps, validate_args)

    def _moment(self, n: int) -> Tensor:
        return (
            self.concentration0 * log_beta(1 + n / self.concentration1, self.concentration0).exp()
        )

    @property
    def mean(self) -> Tensor:
        return self._moment(1)

    @property
    def mode(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        return (((a - 1) / (a * b - 1)) ** (1 / a)).masked_fill((a < 1) | (b < 1), math.nan)

    @property
    def variance(self) -> Tensor:
        return self._moment(2) - self._moment(1).square()

    def entropy(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        harmonic = (b + 1).digamma() + euler_constant
        return 1 - 1 / b + (1 - 1 / a) * harmonic - (a * b).log()
