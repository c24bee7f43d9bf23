"""The logistic-normal distribution."""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.distributions.constraints import simplex
from tinytensor.distributions.normal import Normal
from tinytensor.distributions.transformed_distribution import TransformedDistribution
from tinytensor.distributions.transforms import StickBreakingTransform

__all__ = ["LogisticNormal"]


class LogisticNormal(TransformedDistribution):
    """Shares of 1 from a normal vector, by breaking a stick. There is one share more than `loc`."""

    arg_constraints = Normal.arg_constraints
    support, has_rsample = simplex, True

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        base = Normal(loc, scale, validate_args)
        base = base if base.batch_shape else base.expand((1,))
        super().__init__(base, StickBreakingTransform(), validate_args)

    @property
    def loc(self) -> Tensor:
        return self.base_dist.base_dist.loc

    @property
    def scale(self) -> Tensor:
        return self.base_dist.base_dist.scale
