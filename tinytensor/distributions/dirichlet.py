"""The Dirichlet distribution."""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions.constraints import positive, simplex
from tinytensor.distributions.distribution import Shape
from tinytensor.distributions.exp_family import ExponentialFamily
from tinytensor.operators.creation.distributions import _sample_dirichlet

__all__ = ["Dirichlet"]


class Dirichlet(ExponentialFamily):
    """Shares of 1, near those of `concentration` along its last dimension if that is large."""

    arg_constraints = {"concentration": constraints.independent(positive, 1)}
    support, has_rsample = simplex, True

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if concentration.dim() < 1:
            raise ValueError("Dirichlet: concentration must have at least one dimension")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, True)

    @property
    def mode(self) -> Tensor:
        excess = (self.concentration - 1).clamp(min=0)
        corner = tinytensor.eye(self.event_shape[0], dtype=excess.dtype, device=excess.device)[0]
        hollow = (self.concentration < 1).all(-1, True)  # then every corner is a mode
        return corner.where(hollow, excess / excess.sum(-1, True))

    @property
    def variance(self) -> Tensor:
        total = self.concentration.sum(-1, True)
        return self.mean * (total - self.concentration) / (total * (total + 1))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return _sample_dirichlet(self.concentration.expand(shape))

    def log_prob(self, value: Tensor) -> Tensor:
        powers = (self.concentration - 1).xlogy(self._checked(value)).sum(-1)
        return powers - self._log_normalizer(self.concentration)

    def _mean_log(self) -> Tensor:
        return self.concentration.digamma() - self.concentration.sum(-1, True).digamma()

    def entropy(self) -> Tensor:
        powers = ((self.concentration - 1) * self._mean_log()).sum(-1)
        return self._log_normalizer(self.concentration) - powers

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return (self.concentration,)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return x.lgamma().sum(-1) - x.sum(-1).lgamma()
