"""The gamma distribution."""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions._numerics import gamma_below
from tinytensor.distributions.constraints import nonnegative, positive
from tinytensor.distributions.distribution import Shape
from tinytensor.distributions.exp_family import ExponentialFamily
from tinytensor.distributions.utils import broadcast_all
from tinytensor.operators.creation.distributions import _standard_gamma

__all__ = ["Gamma"]


class Gamma(ExponentialFamily):
    """The wait for `concentration` events that happen at a steady `rate`."""

    arg_constraints = {"concentration": positive, "rate": positive}
    support, has_rsample, _mean_carrier_measure = nonnegative, True, 0

    def __init__(
        self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.concentration, self.rate = broadcast_all(concentration, rate)
        super().__init__(self.concentration.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def mode(self) -> Tensor:
        return (self.concentration - 1).clamp(min=0) / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shapes = self.concentration.expand(self._extended_shape(sample_shape))
        draws = _standard_gamma(shapes) / self.rate
        draws.data.clamp_(min=tinytensor.finfo(draws.dtype).tiny)  # the gradient stays as it is
        return draws

    def log_prob(self, value: Tensor) -> Tensor:
        shape, rate = self.concentration, self.rate
        value = self._checked(tinytensor.as_tensor(value, dtype=rate.dtype, device=rate.device))
        return (shape - 1).xlogy(value) - rate * value + (shape.xlogy(rate) - shape.lgamma())

    def cdf(self, value: Tensor) -> Tensor:
        return gamma_below(self.concentration, self._checked(value) * self.rate)

    def entropy(self) -> Tensor:
        shape = self.concentration
        return shape + shape.lgamma() + (1 - shape) * shape.digamma() - self.rate.log()

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return self.concentration - 1, -self.rate

    def _log_normalizer(self, x: Tensor, y: Tensor) -> Tensor:
        return (x + 1).lgamma() - (x + 1) * (-y).log()
