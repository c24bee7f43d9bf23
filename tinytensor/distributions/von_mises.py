"""The von Mises distribution."""

from __future__ import annotations

import math

from tinytensor._tensor import Tensor
from tinytensor.distributions._numerics import LOG_2PI, scaled_bessel
from tinytensor.distributions.constraints import positive, real
from tinytensor.distributions.distribution import Distribution, Shape
from tinytensor.distributions.utils import broadcast_all

__all__ = ["VonMises"]


class VonMises(Distribution):
    """An angle near `loc`, and the nearer the larger `concentration` is."""

    arg_constraints = {"loc": real, "concentration": positive}
    support = real

    def __init__(
        self, loc: Tensor | float, concentration: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.loc, self.concentration = broadcast_all(loc, concentration)
        super().__init__(self.loc.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        """The circular variance: 1 less the mean cosine of the distance from `loc`."""
        first, zeroth = (scaled_bessel(order, self.concentration) for order in (1, 0))
        return (1 - first / zeroth).type_as(self.concentration)

    def log_prob(self, value: Tensor) -> Tensor:
        scaled = scaled_bessel(0, self.concentration).log().type_as(self.concentration)
        return self.concentration * ((self._checked(value) - self.loc).cos() - 1) - scaled - LOG_2PI

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Rejection from a wrapped Cauchy distribution (Best and Fisher, 1979), in float64."""
        kappa, shape = self.concentration.detach().double(), self._extended_shape(sample_shape)
        tau = 1 + (1 + 4 * kappa.square()).sqrt()
        rho = (tau - (2 * tau).sqrt()) / (2 * kappa)
        r = (1 / kappa + kappa).where(kappa < 1e-5, (1 + rho.square()) / (2 * rho))
        cosines = sides = kappa.new_full(shape, math.nan)
        waiting = (kappa.isfinite() & (kappa > 0)).expand(shape)
        while not waiting.is_meta and waiting.any():
            turn, test, side = kappa.new_empty((3, *shape)).uniform_()
            z = (math.pi * turn).cos()
            cosine = (1 + r * z) / (r + z)
            c = kappa * (r - cosine)
            taken = (c * (2 - c) > test) | ((c / test).log() + 1 >= c)
            cosines, sides = cosine.where(taken, cosines), side.where(taken, sides)
            waiting = waiting & ~taken
        angles = (sides - 0.5).sign() * cosines.acos()
        return ((angles + math.pi + self.loc.detach()) % (2 * math.pi) - math.pi).type_as(self.loc)
