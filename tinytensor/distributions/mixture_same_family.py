"""Mixtures of distributions of one kind."""

from __future__ import annotations

from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions.categorical import Categorical
from tinytensor.distributions.distribution import Distribution, Shape

__all__ = ["MixtureSameFamily"]


class MixtureSameFamily(Distribution):
    """Picks with a `Categorical` one of the components, along their last batch dimension."""

    arg_constraints = {}

    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: bool | None = None,
    ) -> None:
        weights, parts = mixture_distribution, component_distribution
        if not (isinstance(weights, Categorical) and isinstance(parts, Distribution)):
            raise ValueError("MixtureSameFamily: needs a Categorical, and then a distribution")
        sizes = zip(weights.batch_shape[::-1], parts.batch_shape[-2::-1], strict=False)
        if weights.param_shape[-1:] != parts.batch_shape[-1:] or any(
            a != b and 1 not in (a, b) for a, b in sizes
        ):
            raise ValueError(
                f"MixtureSameFamily: weights of shape {tuple(weights.param_shape)} do not fit "
                f"components of batch shape {tuple(parts.batch_shape)}"
            )
        self._mixture_distribution, self._component_distribution = weights, parts
        self._component_dim = -1 - len(parts.event_shape)
        super().__init__(parts.batch_shape[:-1], parts.event_shape, validate_args)

    @property
    def mixture_distribution(self) -> Categorical:
        return self._mixture_distribution

    @property
    def component_distribution(self) -> Distribution:
        return self._component_distribution

    @constraints.dependent_property
    def support(self) -> Any:
        return constraints.MixtureSameFamilyConstraint(self.component_distribution.support)

    def _pad(self, value: Tensor) -> Tensor:
        return value.unsqueeze(self._component_dim)

    def _mixed(self, values: Tensor) -> Tensor:
        weights = self.mixture_distribution.probs[(..., *[None] * len(self._event_shape))]
        return (weights * values).sum(self._component_dim)

    @property
    def mean(self) -> Tensor:
        return self._mixed(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        parts = self.component_distribution
        return self._mixed(parts.variance + (parts.mean - self._pad(self.mean)).square())

    def cdf(self, value: Tensor) -> Tensor:
        return (
            self.component_distribution.cdf(self._pad(value)) * self.mixture_distribution.probs
        ).sum(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        logs = self.component_distribution.log_prob(self._pad(self._checked(value)))
        return (logs + self.mixture_distribution.logits.log_softmax(-1)).logsumexp(-1)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        weights = self.mixture_distribution
        if weights.batch_shape != self._batch_shape:  # each member of the batch picks for itself
            weights = weights.expand(self._batch_shape)
        picks = weights.sample(sample_shape)[(..., *[None] * -self._component_dim)]
        draws, dim = self.component_distribution.sample(sample_shape), self._component_dim
        return draws.take_along_dim(picks, dim).squeeze(dim)

    def __repr__(self) -> str:
        return (
            f"MixtureSameFamily(\n  {self.mixture_distribution},\n  {self.component_distribution})"
        )
