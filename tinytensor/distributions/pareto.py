"""The Pareto distribution."""

from __future__ import annotations

from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions.constraints import positive
from tinytensor.distributions.exponential import Exponential
from tinytensor.distributions.transformed_distribution import TransformedDistribution
from tinytensor.distributions.transforms import AffineTransform, ExpTransform
from tinytensor.distributions.utils import broadcast_all

__all__ = ["Pareto"]


class Pareto(TransformedDistribution):
    """A value above `scale`, which passes x with the chance `(scale / x)**alpha`."""

    arg_constraints = {"alpha": positive, "scale": positive}

    def __init__(
        self, scale: Tensor | float, alpha: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.scale, self.alpha = broadcast_all(scale, alpha)
        steps = [ExpTransform(), AffineTransform(0, self.scale)]
        super().__init__(Exponential(self.alpha, validate_args), steps, validate_args)

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> Any:
        return constraints.greater_than_eq(self.scale)

    @property
    def mean(self) -> Tensor:
        return self.scale * self.alpha.clamp(min=1) / (self.alpha.clamp(min=1) - 1)

    @property
    def mode(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        alpha = self.alpha.clamp(min=2)
        return (self.scale / (alpha - 1)).square() * alpha / (alpha - 2)

    def entropy(self) -> Tensor:
        return 1 + 1 / self.alpha + (self.scale / self.alpha).log()
