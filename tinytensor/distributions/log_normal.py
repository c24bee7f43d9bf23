"""The log-normal distribution."""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.distributions._chances import forwarded
from tinytensor.distributions.constraints import positive
from tinytensor.distributions.normal import Normal
from tinytensor.distributions.transformed_distribution import TransformedDistribution
from tinytensor.distributions.transforms import ExpTransform

__all__ = ["LogNormal"]


class LogNormal(TransformedDistribution):
    """The exponential of a draw from `Normal(loc, scale)`."""

    arg_constraints = Normal.arg_constraints
    support, has_rsample = positive, True
    loc, scale = forwarded("base_dist", "loc"), forwarded("base_dist", "scale")

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        super().__init__(Normal(loc, scale, validate_args), ExpTransform(), validate_args)

    @property
    def mean(self) -> Tensor:
        return (self.loc + self.scale.square() / 2).exp()

    @property
    def mode(self) -> Tensor:
        return (self.loc - self.scale.square()).exp()

    @property
    def variance(self) -> Tensor:
        return self.scale.square().expm1() * self.mean.square()

    def entropy(self) -> Tensor:
        return self.loc + self.base_dist.entropy()
