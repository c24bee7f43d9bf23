"""Distributions made by transforming the draws of another."""

from __future__ import annotations

import math
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.autograd import no_grad
from tinytensor.distributions import constraints
from tinytensor.distributions._chances import forwarded
from tinytensor.distributions.distribution import Distribution, Shape
from tinytensor.distributions.independent import Independent
from tinytensor.distributions.transforms import ComposeTransform, Transform
from tinytensor.distributions.transforms._base import widened
from tinytensor.distributions.utils import _sum_rightmost

__all__ = ["TransformedDistribution"]


class TransformedDistribution(Distribution):
    """Draws from `base_distribution`, and applies one transform or each of a list in turn."""

    arg_constraints = {}
    has_rsample = forwarded("base_dist", "has_rsample")

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | list[Any],
        validate_args: bool | None = None,
    ) -> None:
        self.transforms = [transforms] if isinstance(transforms, Transform) else transforms
        if not (
            isinstance(self.transforms, list)
            and all(isinstance(t, Transform) for t in self.transforms)
        ):
            raise ValueError("TransformedDistribution: needs a Transform or a list of them")
        whole, base = ComposeTransform(self.transforms), base_distribution
        base_shape, base_dims = base.batch_shape + base.event_shape, len(base.event_shape)
        taken, given = whole.domain.event_dim, whole.codomain.event_dim
        if len(base_shape) < taken:
            raise ValueError(
                f"TransformedDistribution: the transforms take {taken} dimensions, got {base_shape}"
            )
        shape = whole.forward_shape(base_shape)
        # Where a transform's parameters widen the batch, each member gets a draw of its own.
        if (needed := whole.inverse_shape(shape)) != base_shape:
            base = base.expand(needed[: len(needed) - base_dims])
        self.base_dist: Any = Independent(base, taken - base_dims) if taken > base_dims else base
        cut = len(shape) - given - max(base_dims - taken, 0)
        super().__init__(shape[:cut], shape[cut:], validate_args)

    @constraints.dependent_property(is_discrete=False)
    def support(self) -> Any:
        if not self.transforms:
            return self.base_dist.support
        return widened(self.transforms[-1].codomain, len(self._event_shape))

    def _forward(self, value: Tensor) -> Tensor:
        for transform in self.transforms:
            value = transform(value)
        return value

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        with no_grad():
            return self._forward(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._forward(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        after, dims = self._checked(value), len(self._event_shape)
        stretch: Any = 0
        for transform in reversed(self.transforms):
            before, dims = transform.inv(after), dims - transform.codomain.event_dim
            stretch = stretch + _sum_rightmost(transform.log_abs_det_jacobian(before, after), dims)
            after, dims = before, dims + transform.domain.event_dim
        base = self.base_dist
        return _sum_rightmost(base.log_prob(after), dims - len(base.event_shape)) - stretch

    def _monotonize_cdf(self, value: Tensor) -> Tensor:
        """A falling transform swaps the two tails."""
        sign = math.prod(transform.sign for transform in self.transforms)
        return value if isinstance(sign, int) and sign == 1 else 0.5 + sign * (value - 0.5)

    def cdf(self, value: Tensor) -> Tensor:
        for transform in reversed(self.transforms):
            value = transform.inv(value)
        return self._monotonize_cdf(self.base_dist.cdf(value))

    def icdf(self, value: Tensor) -> Tensor:
        return self._forward(self.base_dist.icdf(self._monotonize_cdf(value)))
